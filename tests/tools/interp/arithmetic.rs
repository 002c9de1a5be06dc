//! Single instructions. The expected values are worked out from the specifications.

use spirv_fold::interp::RunErrorKind;

use super::shader::execute;

const NAN: u32 = 0x7fc0_0000;
const MIN: u32 = 0x8000_0000;

fn f(x: f32) -> u32 {
    x.to_bits()
}

fn int(x: i32) -> u32 {
    x as u32
}

/// The value that `lines` give to `%r`.
#[track_caller]
fn result(lines: &str, operands: &[u32]) -> Option<u32> {
    let mut input = operands.to_vec();
    input.resize(3, 0);
    execute(&format!("{lines}; store %u0 %r"), &input).unwrap_or_else(|error| panic!("{lines}: {error}"))[0]
}

#[track_caller]
fn assert_results(rows: &[(&str, &[u32], Option<u32>)]) {
    for &(lines, operands, expected) in rows {
        assert_eq!(result(lines, operands), expected, "{lines} on {operands:x?}");
    }
}

#[test]
fn integers() {
    assert_results(&[
        ("%r = OpSMod %uint %x %y", &[5, int(-3)], Some(int(-1))),
        ("%r = OpSMod %uint %x %y", &[4, int(-2)], Some(0)),
        ("%r = OpSRem %uint %x %y", &[int(-5), 3], Some(int(-2))),
        ("%r = OpShiftRightArithmetic %uint %x %y", &[MIN, 31], Some(u32::MAX)),
        ("%r = OpShiftLeftLogical %uint %x %y", &[1, 32], None),
        ("%r = OpBitFieldSExtract %uint %x %y %z", &[0xa0, 4, 4], Some(int(-6))),
        ("%r = OpBitFieldUExtract %uint %x %y %z", &[7, 0, 32], Some(7)),
        ("%r = OpBitFieldUExtract %uint %x %y %z", &[7, 1, 32], None),
        ("%r = OpBitFieldInsert %uint %x %y %z %u4", &[0xffff, 0x12, 4], Some(0xff2f)),
        ("%b = OpUConvert %u8 %x; %c = OpBitReverse %u8 %b; %r = OpSConvert %uint %c", &[1], Some(int(-128))),
        (
            "%s = OpTypeStruct %uint %uint; %p = OpSMulExtended %s %x %y; %r = OpCompositeExtract %uint %p 1",
            &[MIN, 4],
            Some(int(-2)),
        ),
        (
            "%s = OpTypeStruct %uint %uint; %p = OpIAddCarry %s %x %y; %r = OpCompositeExtract %uint %p 1",
            &[MIN, MIN],
            Some(1),
        ),
        ("%r = OpSUDot %uint %x %y PackedVectorFormat4x8Bit", &[0x02ff, 0x03ff], Some(int(-249))),
        ("%r = OpUDotAccSat %uint %x %y %z PackedVectorFormat4x8Bit", &[2, 3, int(-2)], Some(u32::MAX)),
        ("%r = OpExtInst %uint %glsl FindSMsb %x", &[int(-1)], Some(u32::MAX)),
        ("%r = OpExtInst %uint %glsl FindSMsb %x", &[int(-5)], Some(2)),
        ("%r = OpExtInst %uint %glsl SClamp %x %y %z", &[int(-1), 1, 5], Some(1)),
        ("%r = OpExtInst %uint %glsl UClamp %x %y %z", &[3, 5, 1], None),
        ("%r = OpExtInst %uint %cl rotate %x %y", &[MIN | 1, 33], Some(3)),
        ("%r = OpExtInst %uint %cl s_mad_sat %x %y %z", &[MIN, 2, 5], Some(MIN)),
        ("%r = OpExtInst %uint %cl u_rhadd %x %y", &[u32::MAX, u32::MAX - 1], Some(u32::MAX)),
        ("%r = OpExtInst %uint %cl clz %x", &[0], Some(32)),
    ]);
}

#[test]
fn floats() {
    assert_results(&[
        ("%r = OpFDiv %float %fx %fy", &[0xffc0_0001, 0], Some(NAN)),
        ("%r = OpFMod %float %fx %fy", &[f(-1e-10), f(1.0)], Some(f(1.0))),
        ("%r = OpFRem %float %fx %fy", &[f(1.0), 0], None),
        ("%r = OpConvertUToF %float %x", &[u32::MAX], Some(f(4_294_967_296.0))),
        ("%r = OpConvertFToU %uint %fx", &[f(-0.9)], Some(0)),
        ("%c = OpConstant %u64 0x1000001000000001; %r = OpConvertUToF %float %c", &[], Some(0x5d80_0001)),
        (
            "%c = OpConstant %double 0x1.0020000001p0; %h = OpFConvert %half %c; %b = OpBitcast %u16 %h; %r = OpUConvert %uint %b",
            &[],
            Some(0x3c01),
        ),
        ("%r = OpQuantizeToF16 %float %fx", &[f(-1.0 / 32768.0)], Some(MIN)),
        ("%r = OpQuantizeToF16 %float %fx", &[f(65520.0)], Some(f(f32::INFINITY))),
        ("%r = OpExtInst %float %glsl Fract %fx", &[f(-0.25)], Some(f(0.75))),
        ("%r = OpExtInst %float %glsl Round %fx", &[f(2.5)], Some(f(2.0))),
        ("%r = OpExtInst %float %cl round %fx", &[f(2.5)], Some(f(3.0))),
        ("%r = OpExtInst %float %glsl FMix %fx %fy %fz", &[f(1e8), f(1.0), f(1.0)], Some(f(1.0))),
        ("%r = OpExtInst %float %cl mix %fx %fy %fz", &[f(1e8), f(1.0), f(1.0)], Some(0)),
        ("%r = OpExtInst %float %glsl FMin %fx %fy", &[0, MIN], Some(MIN)),
        ("%r = OpExtInst %float %glsl FMin %fx %fy", &[0, NAN], None),
        ("%r = OpExtInst %float %glsl NMax %fx %fy", &[NAN, f(-1.0)], Some(f(-1.0))),
        ("%r = OpExtInst %float %glsl Pow %fx %fy", &[f(-2.0), f(2.0)], None),
        ("%r = OpExtInst %float %cl pow %fx %fy", &[f(-2.0), f(3.0)], Some(f(-8.0))),
        ("%r = OpExtInst %float %cl rootn %fx %y", &[f(-27.0), 3], Some(f(-3.0))),
        ("%r = OpExtInst %float %cl sinpi %fx", &[f(-3.0)], Some(MIN)),
        ("%r = OpExtInst %float %cl cospi %fx", &[f(1.5)], Some(0)),
        ("%r = OpExtInst %float %cl tanpi %fx", &[f(1.0)], Some(MIN)),
        ("%r = OpExtInst %float %cl nextafter %fx %fy", &[0, f(-1.0)], Some(MIN | 1)),
        ("%r = OpExtInst %float %glsl Ldexp %fx %y", &[f(1.5), int(-149)], Some(2)),
        ("%r = OpExtInst %float %glsl Ldexp %fx %y", &[f(1.0), 128], None),
        ("%r = OpExtInst %float %glsl SmoothStep %fx %fy %fz", &[0, f(4.0), f(1.0)], Some(f(0.15625))),
        (
            "%e = OpVariable %local_ptr Function; %m = OpExtInst %float %glsl Frexp %fx %e; %r = OpLoad %uint %e",
            &[1],
            Some(int(-148)),
        ),
    ]);
}

#[test]
fn vectors_and_matrices() {
    // The columns are (x, y) and (z, 1).
    let with = |lines: &str| {
        format!(
            "%a = OpCompositeConstruct %vec2 %fx %fy; %b = OpCompositeConstruct %vec2 %fz %f1
             %m = OpCompositeConstruct %mat2 %a %b; {lines}"
        )
    };
    let operands = [f(3.0), f(4.0), f(2.0)];
    for (lines, expected) in [
        ("%r = OpExtInst %float %glsl Length %a", f(5.0)),
        ("%r = OpExtInst %float %glsl Determinant %m", f(-5.0)),
        ("%n = OpExtInst %mat2 %glsl MatrixInverse %m; %r = OpCompositeExtract %float %n 0 1", f(0.8)),
        ("%n = OpMatrixTimesVector %vec2 %m %a; %r = OpCompositeExtract %float %n 0", f(17.0)),
        ("%n = OpVectorTimesMatrix %vec2 %a %m; %r = OpCompositeExtract %float %n 1", f(10.0)),
        ("%n = OpOuterProduct %mat2 %a %b; %r = OpCompositeExtract %float %n 0 1", f(8.0)),
        ("%n = OpTranspose %mat2 %m; %r = OpCompositeExtract %float %n 0 1", f(2.0)),
        ("%n = OpExtInst %vec2 %glsl Reflect %a %b; %r = OpCompositeExtract %float %n 0", f(-37.0)),
        ("%r = OpExtInst %uint %glsl PackHalf2x16 %a", 0x4400_4200),
    ] {
        assert_eq!(result(&with(lines), &operands), Some(expected), "{lines}");
    }
    assert_eq!(result(&with("%r = OpDot %float %a %b"), &[MIN, MIN, f(1.0)]), Some(MIN));
    assert_eq!(result(&with("%r = OpExtInst %float %cl length %a"), &[f(3e30), 0]), Some(f(3e30)));
}

#[test]
fn float_modes() {
    const RTZ: &str = "OpExecutionMode %main RoundingModeRTZ 32";
    const FLUSH: &str = "OpExecutionMode %main DenormFlushToZero 32";
    assert_results(&[
        (&format!("{RTZ}; %r = OpFSub %float %fx %fy"), &[f(1.0), f(1e-30)], Some(f(1.0) - 1)),
        (&format!("{RTZ}; %r = OpFMul %float %fx %fx"), &[f(1e30)], Some(f(f32::MAX))),
        (&format!("{RTZ}; %r = OpExtInst %float %glsl Sqrt %fx"), &[f(5.0)], Some(0x400f_1bbc)),
        ("%r = OpExtInst %float %glsl Sqrt %fx", &[f(5.0)], Some(0x400f_1bbd)),
        (&format!("{FLUSH}; %r = OpFMul %float %fx %f1"), &[MIN | 1], Some(MIN)),
        (&format!("{FLUSH}; %r = OpCopyObject %float %fx"), &[1], Some(1)),
        ("OpDecorate %r FPRoundingMode RTN; %r = OpConvertFToS %uint %fx", &[f(-0.5)], Some(int(-1))),
        ("OpDecorate %r SaturatedConversion; %r = OpConvertFToS %uint %fx", &[f(1e20)], Some(MIN - 1)),
        ("OpDecorate %r FPFastMathMode NotInf; %r = OpFDiv %float %f1 %fx", &[0], None),
    ]);
}

#[test]
fn the_modes_of_f16_govern_packed_halves() {
    const PACK: &str = "%v = OpCompositeConstruct %vec2 %fx %fy; %r = OpExtInst %uint %glsl PackHalf2x16 %v";
    const UNPACK: &str = "%v = OpExtInst %vec2 %glsl UnpackHalf2x16 %x; %r = OpCompositeExtract %float %v 0";
    let under = |mode: &str, code: &str| format!("OpExecutionMode %main {mode} 16; {code}");
    // The least f16, and three quarters of the way from 1 to the next.
    let (least, between) = (f(2f32.powi(-24)), f(1.0 + 0.75 / 1024.0));
    assert_results(&[
        (UNPACK, &[0x3c00_0001], Some(least)),
        (&under("DenormFlushToZero", UNPACK), &[0x3c00_0001], Some(0)),
        (PACK, &[least, between], Some(0x3c01_0001)),
        (&under("DenormFlushToZero", PACK), &[least, between], Some(0x3c01_0000)),
        (&under("RoundingModeRTZ", PACK), &[least, between], Some(0x3c00_0001)),
    ]);
}

#[test]
fn undefined_behaviour_names_the_instruction() {
    for (lines, operands, opcode) in [
        ("%r = OpUDiv %uint %x %y", [1, 0, 0], "OpUDiv"),
        ("%r = OpSRem %uint %x %y", [MIN, u32::MAX, 0], "OpSRem"),
        ("%r = OpConvertFToS %uint %fx", [f(2_147_483_648.0), 0, 0], "OpConvertFToS"),
        ("OpDecorate %r NoSignedWrap; %r = OpIAdd %uint %x %y", [MIN - 1, 1, 0], "OpIAdd"),
        ("store %x %y", [3, 0, 0], "OpStore"),
        ("OpSwitch %undef %next; %next = OpLabel", [0; 3], "OpSwitch"),
    ] {
        let error = execute(lines, &operands).unwrap_err();
        assert_eq!(error.kind(), RunErrorKind::UndefinedBehavior, "{error}");
        assert!(error.to_string().contains(opcode) && error.word_offset().is_some(), "{error}");
    }
}
