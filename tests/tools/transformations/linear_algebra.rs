//! `replace-linear-algebra`

use spirv_fold::fuzz::{Descriptor, Transformation};
use spirv_fold::interp::{RunOptions, run};
use spirv_fold::ir::Id;
use spirv_fold::spirv::{Decoration, Op};
use spirv_fold::{Module, Options, Pipeline};

use super::{Subject, fresh};

/// Columns and rows. A scalar is (1, 1), and a vector one column.
type Size = (u32, u32);

/// A shader that stores each element of `%r = op operands`. The operands are constants whose sums
/// and products round, so that their order shows.
fn subject(op: Op, result: Size, operands: &[Size], decorations: &str) -> Subject {
    let mut types = String::new();
    for rows in 2..=4 {
        types += &format!("%t1x{rows} = OpTypeVector %t1x1 {rows}\n");
        types.extend(
            (2..=4).map(|columns| format!("%t{columns}x{rows} = OpTypeMatrix %t1x{rows} {columns}\n")),
        );
    }
    for (name, &(columns, rows)) in ["a", "b"].iter().zip(operands) {
        let list = |count, item: &dyn Fn(u32) -> String| (0..count).map(item).collect::<Vec<_>>().join(" ");
        for column in 0..columns {
            for row in 0..rows {
                let position = (types.len() as u32 + 7 * row) % 23;
                let value = (position as f32 - 11.3) * 3.7f32.powi(position as i32 % 7 - 3);
                types += &format!("%{name}{column}{row} = OpConstant %t1x1 {value:?}\n");
            }
            if rows > 1 {
                let lanes = list(rows, &|row| format!("%{name}{column}{row}"));
                types += &format!("%{name}{column} = OpConstantComposite %t1x{rows} {lanes}\n");
            }
        }
        if columns > 1 {
            let members = list(columns, &|column| format!("%{name}{column}"));
            types += &format!("%{name} = OpConstantComposite %t{columns}x{rows} {members}\n");
        }
    }
    let suffix = |size: Size| {
        if size == (1, 1) {
            "00"
        } else if size.0 == 1 {
            "0"
        } else {
            ""
        }
    };
    let names: Vec<_> =
        ["a", "b"].iter().zip(operands).map(|(name, &size)| format!("%{name}{}", suffix(size))).collect();
    let mut code = format!("%r = Op{op:?} %t{}x{} {}\n", result.0, result.1, names.join(" "));
    for at in 0..result.0 * result.1 {
        types += &format!("%u{at} = OpConstant %uint {at}\n");
        let element = match result {
            (1, 1) => "OpCopyObject %t1x1 %r".into(),
            (1, _) => format!("OpCompositeExtract %t1x1 %r {at}"),
            (_, rows) => format!("OpCompositeExtract %t1x1 %r {} {}", at / rows, at % rows),
        };
        code += &format!(
            "%e{at} = {element}\n%p{at} = OpAccessChain %ptr %buffer %u0 %u{at}\nOpStore %p{at} %e{at}\n"
        );
    }
    Subject::new(format!(
        "OpCapability Shader
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\" %buffer
         OpExecutionMode %main LocalSize 1 1 1
         OpDecorate %floats ArrayStride 4
         OpDecorate %block Block
         OpMemberDecorate %block 0 Offset 0
         OpDecorate %buffer DescriptorSet 0
         OpDecorate %buffer Binding 0
         {decorations}
         %void = OpTypeVoid
         %fn = OpTypeFunction %void
         %uint = OpTypeInt 32 0
         %t1x1 = OpTypeFloat 32
         {types}
         %floats = OpTypeRuntimeArray %t1x1
         %block = OpTypeStruct %floats
         %block_ptr = OpTypePointer StorageBuffer %block
         %ptr = OpTypePointer StorageBuffer %t1x1
         %buffer = OpVariable %block_ptr StorageBuffer
         %main = OpFunction %void None %fn
         %entry = OpLabel
         {code}
         OpReturn
         OpFunctionEnd"
    ))
}

fn expand(subject: &Subject, op: Op, fresh: Vec<Id>) -> Option<Module> {
    subject.after(&Transformation::replace_linear_algebra(Descriptor::new(subject.id("r"), op, 0), fresh))
}

/// Every form: the opcode, the sizes of the result and of the operands, and the number of fresh ids.
fn forms() -> Vec<(Op, Size, Vec<Size>, u32)> {
    let mut forms = Vec::new();
    for r in 2..=4 {
        forms.push((Op::Dot, (1, 1), vec![(1, r), (1, r)], 4 * r - 2));
        forms.push((Op::VectorTimesScalar, (1, r), vec![(1, r), (1, 1)], 2 * r));
        for c in 2..=4 {
            let matrix = c * (1 + r);
            forms.push((Op::MatrixTimesScalar, (c, r), vec![(c, r), (1, 1)], 2 * matrix));
            forms.push((Op::VectorTimesMatrix, (1, c), vec![(1, r), (c, r)], r + matrix + c * (2 * r - 1)));
            forms.push((Op::MatrixTimesVector, (1, r), vec![(c, r), (1, c)], matrix + c + r * (2 * c - 1)));
            forms.push((Op::OuterProduct, (c, r), vec![(1, r), (1, c)], r + c + matrix));
            forms.push((Op::Transpose, (r, c), vec![(c, r)], matrix + r));
            for k in 2..=4 {
                let count = k * (1 + r) + c * (1 + k) + c * (r * (2 * k - 1) + 1);
                forms.push((Op::MatrixTimesMatrix, (c, r), vec![(k, r), (c, k)], count));
            }
        }
    }
    forms
}

fn opcodes(module: &Module) -> Vec<Op> {
    module.functions()[0].body().map(|inst| module.inst(inst).op()).collect()
}

#[test]
fn a_folded_expansion_has_the_bits_of_the_folded_instruction() {
    let stored = |module: &Module| {
        run(module, &RunOptions::new().buffer(0, 0, [0; 16])).unwrap().buffer(0, 0).unwrap().to_vec()
    };
    let stored_after_folding = |mut module: Module| {
        Pipeline::new(&Options::new()).run(&mut module).unwrap();
        assert!(
            opcodes(&module).iter().all(|op| matches!(op, Op::AccessChain | Op::Store | Op::Return)),
            "{module:?}"
        );
        stored(&module)
    };
    for (op, result, operands, count) in forms() {
        let subject = subject(op, result, &operands, "");
        let expanded = expand(&subject, op, fresh(count)).unwrap_or_else(|| panic!("{op:?} of {operands:?}"));
        assert!(!opcodes(&expanded).contains(&op));
        let expected = stored(&subject.module);
        assert_eq!(stored(&expanded), expected, "{op:?} of {operands:?}");
        assert_eq!(stored_after_folding(expanded), expected, "{op:?} of {operands:?}");
        assert_eq!(stored_after_folding(subject.module), expected, "{op:?} of {operands:?}");
    }
}

#[test]
fn it_needs_exactly_its_number_of_fresh_ids() {
    for (op, result, operands, count) in forms() {
        let subject = subject(op, result, &operands, "");
        let with_last = |id| [fresh(count - 1), vec![id]].concat();
        let unfit = [
            subject.id("uint"),
            subject.id("e0"),
            Id::new(1000),
            Id::new(0),
            Id::new(4_194_303),
            Id::new(!0),
        ];
        for ids in unfit.map(with_last).into_iter().chain([fresh(count - 1), fresh(count + 1), Vec::new()]) {
            assert!(expand(&subject, op, ids.clone()).is_none(), "{op:?} of {operands:?} with {ids:?}");
        }
    }
}

#[test]
fn it_applies_to_no_other_instruction() {
    let subject = subject(Op::FMul, (1, 2), &[(1, 2), (1, 2)], "");
    for count in 0..10 {
        assert!(expand(&subject, Op::FMul, fresh(count)).is_none());
        assert!(expand(&subject, Op::Dot, fresh(count)).is_none());
    }
}

#[test]
fn a_descriptor_counts_from_its_base() {
    let subject = Subject::new(super::SHOWCASE.into());
    let last_rewritten = |base, skip| {
        let record = Transformation::replace_linear_algebra(
            Descriptor::new(subject.id(base), Op::Dot, skip),
            fresh(10),
        );
        let module = subject.after(&record)?;
        ["dot", "length"]
            .into_iter()
            .find(|name| module.inst(module.definition(subject.id(name)).unwrap()).op() == Op::FAdd)
    };
    assert_eq!(last_rewritten("entry", 0), Some("dot"));
    assert_eq!(last_rewritten("dot", 0), Some("dot"));
    assert_eq!(last_rewritten("dot", 1), Some("length"));
    assert_eq!(last_rewritten("scaled", 0), Some("length"));
    assert_eq!(last_rewritten("scaled", 1), None);
    assert_eq!(last_rewritten("float", 0), None);
}

#[test]
fn a_dot_product_multiplies_each_lane_and_then_sums_first_to_last() {
    let subject = subject(Op::Dot, (1, 1), &[(1, 3), (1, 3)], "");
    let module = expand(&subject, Op::Dot, fresh(10)).unwrap();
    let code: Vec<_> =
        module.functions()[0].body().take(11).map(|inst| format!("{:?}", module.inst(inst))).collect();
    let [float, a, b, r] = ["t1x1", "a0", "b0", "r"].map(|name| subject.id(name));
    let lane = |lane: u32| {
        let [x, y, product] = [0, 1, 2].map(|at| 1000 + 3 * lane + at);
        [
            format!("%{x} = OpCompositeExtract {float} {a} {lane}"),
            format!("%{y} = OpCompositeExtract {float} {b} {lane}"),
            format!("%{product} = OpFMul {float} %{x} %{y}"),
        ]
    };
    let sums = [format!("%1009 = OpFAdd {float} %1002 %1005"), format!("{r} = OpFAdd {float} %1009 %1008")];
    assert_eq!(code, (0..3).flat_map(lane).chain(sums).collect::<Vec<_>>());
}

#[test]
fn float_decorations_carry_over_to_the_arithmetic() {
    let decorations = "OpDecorate %r NoContraction\nOpDecorate %r RelaxedPrecision";
    for (op, result, operands, count) in forms() {
        let module = expand(&subject(op, result, &operands, decorations), op, fresh(count)).unwrap();
        let all = || module.instructions().map(|inst| module.inst(inst));
        for inst in module.functions()[0].body().map(|inst| module.inst(inst)) {
            let has = |decoration: Decoration| {
                let words = [inst.result_id().map_or(0, Id::word), decoration as u32];
                all().any(|each| each.op() == Op::Decorate && each.operands() == words)
            };
            let is_arithmetic = matches!(inst.op(), Op::FMul | Op::FAdd);
            assert_eq!(has(Decoration::NoContraction), is_arithmetic, "{inst:?}");
            assert!(has(Decoration::RelaxedPrecision) || !is_arithmetic, "{inst:?}");
        }
    }
}
