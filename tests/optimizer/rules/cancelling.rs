//! Every sum and product of up to four terms under fast math, on values for which any order is exact.

use std::fmt::Write;

use spirv_fold::fold::Value;
use spirv_fold::spirv::Op;
use spirv_fold::{Module, Options, fold};

/// Powers of two, so close that their sums are exact too.
const INPUTS: [f32; 3] = [2.0, 16.0, 1024.0];

type Operation = (&'static str, fn(f32, f32) -> f32);

/// A module that stores each expression over `operations`, and what the stores must hold.
fn expressions(operations: [Operation; 2]) -> (Vec<u32>, Vec<f32>) {
    let mut values: Vec<(String, f32)> = (0..).zip(INPUTS).map(|(at, x)| (format!("%x{at}"), x)).collect();
    let (mut code, mut expected) = (String::new(), Vec::new());
    for _depth in 0..2 {
        let operands = values.clone();
        for ((a, x), (b, y)) in operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b))) {
            for (name, apply) in operations {
                let id = format!("%r{}", values.len());
                writeln!(code, "{id} = {name} %float {a} {b}\nOpStore %out {id} Volatile").unwrap();
                expected.push(apply(*x, *y));
                values.push((id, apply(*x, *y)));
            }
        }
    }
    let inputs = (0..INPUTS.len())
        .map(|at| format!("OpDecorate %x{at} SpecId {at}\n%x{at} = OpSpecConstant %float 0\n"));
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\" %out
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%signature = OpTypeFunction %void
        %float = OpTypeFloat 32\n%pointer = OpTypePointer Workgroup %float\n%out = OpVariable %pointer Workgroup
        {}%main = OpFunction %void None %signature\n%entry = OpLabel\n{code}OpReturn\nOpFunctionEnd",
        inputs.collect::<String>(),
    );
    (Module::from_text(&text).unwrap().to_words(), expected)
}

#[test]
fn what_is_left_has_the_same_value() {
    let sums: [Operation; 2] = [("OpFAdd", |a, b| a + b), ("OpFSub", |a, b| a - b)];
    let products: [Operation; 2] = [("OpFMul", |a, b| a * b), ("OpFDiv", |a, b| a / b)];
    for (words, expected) in [sums, products].map(expressions) {
        let cancelled = fold(&words, &Options::new().fast_math(true)).unwrap();
        assert!(cancelled.len() < fold(&words, &Options::new()).unwrap().len());
        let inputs = (0u32..).zip(INPUTS).fold(Options::new(), |options, (id, x)| options.specialize(id, x));
        let module = Module::from_words(&fold(&cancelled, &inputs).unwrap()).unwrap();
        let body = module.functions()[0].body().map(|inst| module.inst(inst));
        let stored = body.filter(|inst| inst.op() == Op::Store).map(|store| {
            let Some(Value::Bits(bits)) = Value::of(&module, store.ids().nth(1).unwrap()) else {
                panic!("not folded")
            };
            f32::from_bits(bits as u32)
        });
        assert_eq!(stored.collect::<Vec<_>>(), expected);
    }
}
