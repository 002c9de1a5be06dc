//! Extended instructions: GLSL.std.450 and OpenCL.std.

use spirv::{Capability, GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::limits::Limit;
use super::operation::Operation;
use super::pattern::*;
use super::stages::Stages;
use super::type_facts::Form;
use crate::ir::{ExtSet, Id, Inst, Type};

const INTS32: Pattern = INTS.widths(&[32]);
/// The storage classes that OpenCL.std writes to, and those that it reads from.
const WRITABLE: &[StorageClass] =
    &[StorageClass::Generic, StorageClass::CrossWorkgroup, StorageClass::Workgroup, StorageClass::Function];
const READABLE: &[StorageClass] = &[
    StorageClass::UniformConstant,
    StorageClass::Generic,
    StorageClass::CrossWorkgroup,
    StorageClass::Workgroup,
    StorageClass::Function,
];
const VECTOR: Pattern = NUMBER.only(Form::VECTOR);
const HALF: Pattern = FLOAT.widths(&[16]);

fn glsl(op: Glsl) -> Option<&'static Signature> {
    use Glsl::*;
    signatures! { op, else None;
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt | FMin | FMax | FClamp
        | FMix | Step | SmoothStep | Fma | Normalize | FaceForward | Reflect | NMin | NMax | NClamp => FLOATS, [SAME];
        Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Atan2
        | Pow | Exp | Log | Exp2 | Log2 => FLOATS.widths(&[16, 32]), [SAME];
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb => INTS, [INTS.tied(Tie::SHAPE)];
        FindSMsb | FindUMsb => INTS32, [INTS.tied(Tie::SHAPE)];
        Determinant => FLOAT, [MATRIX.tied(Tie::SCALAR)];
        MatrixInverse => MATRIX, [SAME];
        Modf => FLOATS, [SAME, SAME.pointer()];
        Frexp => FLOATS, [SAME, INTS.tied(Tie::LANES).pointer()];
        ModfStruct | FrexpStruct => declared_by(Op::TypeStruct), [FLOATS];
        Ldexp => FLOATS, [SAME, INTS.tied(Tie::LANES)];
        PackSnorm4x8 | PackUnorm4x8 => INT32, [FLOAT32.vector(4)];
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => INT32, [FLOAT32.vector(2)];
        PackDouble2x32 => FLOAT.widths(&[64]), [INT32.vector(2)];
        UnpackSnorm4x8 | UnpackUnorm4x8 => FLOAT32.vector(4), [INT32];
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => FLOAT32.vector(2), [INT32];
        UnpackDouble2x32 => INT32.vector(2), [FLOAT.widths(&[64])];
        Length | Distance => FLOAT, [FLOATS.tied(Tie::SCALAR), same_as(0)];
        Cross => FLOAT.vector(3), [SAME];
        Refract => FLOATS, [SAME, SAME, FLOAT];
        InterpolateAtCentroid | InterpolateAtSample => FLOATS, [SAME.pointer(), INT32];
        InterpolateAtOffset => FLOATS, [SAME.pointer(), FLOAT.vector(2)];
    }
}

fn is_interpolation(op: Glsl) -> bool {
    matches!(op, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)
}

fn opencl(op: Cl) -> Option<&'static Signature> {
    use Cl::*;
    signatures! { op;
        acos | acosh | acospi | asin | asinh | asinpi | atan | atan2 | atanh | atanpi | atan2pi | cbrt | ceil | copysign
        | cos | cosh | cospi | erfc | erf | exp | exp2 | exp10 | expm1 | fabs | fdim | floor | fma | fmax | fmin | fmod
        | hypot | lgamma | log | log2 | log10 | log1p | logb | mad | maxmag | minmag | nextafter | pow | powr
        | remainder | rint | round | rsqrt | sin | sinh | sinpi | sqrt | tan | tanh | tanpi | tgamma | trunc | half_cos
        | half_divide | half_exp | half_exp2 | half_exp10 | half_log | half_log2 | half_log10 | half_powr | half_recip
        | half_rsqrt | half_sin | half_sqrt | half_tan | native_cos | native_divide | native_exp | native_exp2
        | native_exp10 | native_log | native_log2 | native_log10 | native_powr | native_recip | native_rsqrt
        | native_sin | native_sqrt | native_tan | fclamp | degrees | fmax_common | fmin_common | mix | radians | step
        | smoothstep | sign | normalize | fast_normalize => FLOATS, [SAME];
        fract | modf | sincos => FLOATS, [SAME, SAME.pointer_in(WRITABLE)];
        frexp | lgamma_r => FLOATS, [SAME, INTS32.tied(Tie::LANES).pointer_in(WRITABLE)];
        remquo => FLOATS, [SAME, SAME, INTS32.tied(Tie::LANES).pointer_in(WRITABLE)];
        ilogb => INTS32, [FLOATS.tied(Tie::LANES)];
        ldexp | pown | rootn => FLOATS, [SAME, INTS32.tied(Tie::LANES)];
        nan => FLOATS, [INTS.tied(Tie::SHAPE)];
        cross => FLOAT_VECTOR, [SAME];
        distance | length | fast_distance | fast_length => FLOAT, [FLOATS.tied(Tie::SCALAR), same_as(0)];
        s_abs | s_abs_diff | s_add_sat | u_add_sat | s_hadd | u_hadd | s_rhadd | u_rhadd | s_clamp | u_clamp | clz | ctz
        | s_mad_hi | u_mad_sat | s_mad_sat | s_max | u_max | s_min | u_min | s_mul_hi | rotate | s_sub_sat | u_sub_sat
        | popcount | u_abs | u_abs_diff | u_mul_hi | u_mad_hi => INTS, [SAME];
        s_mad24 | u_mad24 | s_mul24 | u_mul24 => INTS32, [SAME];
        u_upsample | s_upsample => INTS.widths(&[16, 32, 64]), [INTS.tied(Tie::LANES).tied(Tie::OTHER_WIDTH), same_as(0)];
        bitselect => NUMBERS, [SAME];
        select => NUMBERS, [SAME, SAME, INTS.tied(Tie::SHAPE)];
        vloadn => VECTOR, [SIZE, COMPONENT.pointer_in(READABLE), UNCHECKED];
        vstoren => declared_by(Op::TypeVoid), [VECTOR, SIZE, SCALAR.tied_to(0, Tie::SCALAR).pointer_in(WRITABLE)];
        vload_half => FLOAT, [SIZE, HALF.pointer_in(READABLE)];
        vload_halfn | vloada_halfn => FLOAT_VECTOR, [SIZE, HALF.pointer_in(READABLE), UNCHECKED];
        vstore_half | vstore_half_r => declared_by(Op::TypeVoid), [FLOAT.widths(&[32, 64]), SIZE, HALF.pointer_in(WRITABLE), UNCHECKED];
        vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r
            => declared_by(Op::TypeVoid), [FLOAT_VECTOR.widths(&[32, 64]), SIZE, HALF.pointer_in(WRITABLE), UNCHECKED];
        shuffle => VECTOR, [VECTOR.tied(Tie::SCALAR), INTS.tied(Tie::SHAPE)];
        shuffle2 => VECTOR, [VECTOR.tied(Tie::SCALAR), same_as(0), INTS.tied(Tie::SHAPE)];
        printf => INT32, [ANY.pointer_in(READABLE), UNCHECKED];
        prefetch => declared_by(Op::TypeVoid), [NUMBERS.pointer_in(&[StorageClass::CrossWorkgroup]), SIZE];
    }
}

impl Checker<'_> {
    pub(super) fn check_extended_outside_block(&self, inst: Inst<'_>) -> Checked {
        let set = self.module.ext_set(inst.id(0));
        ensure!(set.is_non_semantic() || set.is_debug_info(), "the instruction must be in a block");

        self.check_extended(inst.into())
    }

    pub(super) fn check_extended(&self, whole: Operation<'_>) -> Checked {
        let (import, number) = (whole.id(0), whole.word(1));
        ensure!(self.op_of(import) == Op::ExtInstImport, "{import} must be an OpExtInstImport");
        let set = self.module.ext_set(import);
        ensure!(
            set.is_non_semantic() || set.instruction(number).is_some(),
            "the set has no instruction {number}"
        );
        ensure!(
            whole.op == Op::ExtInst || set.is_non_semantic(),
            "only a non-semantic set may have forward references"
        );
        let it = Operation { operands: &whole.operands[2..], ..whole };
        match (set, Glsl::from_u32(number), Cl::from_u32(number)) {
            (ExtSet::Glsl, Some(op), _) => {
                let Some(signature) = glsl(op) else { fail!("{op:?} is reserved") };
                // HLSL front ends interpolate a value, and leave finding its pointer to legalization.
                if is_interpolation(op) && self.is_before_legalization() && self.op_of(it.id(0)) == Op::Load {
                    let operands: Vec<u32> = [self.module.def(it.id(0)).word(0)]
                        .into_iter()
                        .chain(it.operands[1..].iter().copied())
                        .collect();
                    return self.check_signature(Operation { operands: &operands, ..it }, signature);
                }
                self.check_signature(it, signature)?;
                self.check_glsl(op, it)?;
            }
            (ExtSet::OpenCl, _, Some(op)) => {
                opencl(op).map_or(Ok(()), |signature| self.check_signature(it, signature))?;
                let (result, first) =
                    (&self.types[it.ty], self.facts_of(it.ids_from(0).next().unwrap_or_default()));
                match op {
                    Cl::cross => {
                        ensure!(matches!(result.lanes, 3 | 4), "the vectors must have 3 or 4 components")
                    }
                    Cl::distance
                    | Cl::length
                    | Cl::normalize
                    | Cl::fast_distance
                    | Cl::fast_length
                    | Cl::fast_normalize => {
                        ensure!(first.lanes <= 4, "the vectors may have 4 components at most")
                    }
                    Cl::shuffle | Cl::shuffle2 => ensure!(
                        result.lanes != 3 && first.lanes != 3,
                        "the vectors must have 2, 4, 8 or 16 components"
                    ),
                    Cl::u_upsample | Cl::s_upsample => ensure!(
                        result.width == 2 * first.width,
                        "the result must be twice as wide as the operands"
                    ),
                    Cl::printf => {
                        let (class, format) = self.pointer(it.id(0))?;
                        ensure!(
                            class == StorageClass::UniformConstant
                                || self.has_extension("SPV_EXT_relaxed_printf_string_address_space"),
                            "the format must be in UniformConstant storage"
                        );
                        format.map_or(Ok(()), |format| {
                            self.expect_type(
                                self.types[format].element,
                                INT.widths(&[8]),
                                "a character of the format",
                            )
                        })?
                    }
                    _ => {}
                }
                if matches!(op, Cl::vloadn | Cl::vload_halfn | Cl::vloada_halfn) {
                    ensure!(
                        it.word(2) == self.types[it.ty].lanes,
                        "n must be the number of components of the result"
                    );
                }
            }
            (ExtSet::ClspvReflection, ..) => self.check_reflection(import, number, it)?,
            (ExtSet::DebugPrintf, ..) if number == 1 => {
                self.expect_result(it, declared_by(Op::TypeVoid))?;
                ensure!(
                    it.ids_from(0).next().is_some_and(|format| self.op_of(format) == Op::String),
                    "the format must be an OpString"
                );
            }
            (ExtSet::OpenClDebugInfo | ExtSet::ShaderDebugInfo, ..) => {
                self.expect_result(it, declared_by(Op::TypeVoid))?;
                self.check_debug_info(set, number, it)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn check_glsl(&self, op: Glsl, it: Operation<'_>) -> Checked {
        let x = self.module.type_of(it.id(0));
        let widened = |pattern: Pattern, extension| {
            pattern.widths(if self.has_extension(extension) { &[16, 32] } else { &[32] })
        };
        let exponents = || widened(INTS, "SPV_AMD_gpu_shader_int16");
        match op {
            Glsl::Frexp => self.expect(it.id(1), exponents().pointer(), "the exponent")?,
            Glsl::Determinant | Glsl::MatrixInverse => {
                ensure!(self.rows(x) == self.types[x].lanes, "the matrix must be square");
            }
            Glsl::ModfStruct => self.expect_pair_of(it, x)?,
            Glsl::FrexpStruct => ensure!(
                matches!(self.module.ty(it.ty), Type::Struct(&[significand, exponent])
                    if significand == x.0
                        && self.fits(Id(exponent), exponents())
                        && self.types[Id(exponent)].lanes == self.types[x].lanes),
                "the result must be a struct of the operand's type and as many 32-bit integers"
            ),
            _ if is_interpolation(op) => {
                self.require_capability(format_args!("{op:?}"), &[Capability::InterpolationFunction])?;
                let floats = widened(FLOATS, "SPV_AMD_gpu_shader_half_float");
                self.expect_result(it, floats)?;
                if op == Glsl::InterpolateAtOffset {
                    self.expect(it.id(1), floats, "the offset")?;
                }
                self.limit(Limit::only(Stages::FRAGMENT, "interpolation"));
                ensure!(self.pointer(it.id(0))?.0 == StorageClass::Input, "the interpolant must be an Input");
            }
            _ => {}
        }
        Ok(())
    }
}
