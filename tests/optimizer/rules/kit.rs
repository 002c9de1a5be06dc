//! Folding one operation for many rows of scalar operands.

use std::collections::HashMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv_fold::Module;
use spirv_fold::fold::{Fold, Folder, Opcode, Outcome, Registry, Value};
use spirv_fold::ir::ExtSet;
use spirv_fold::spirv::Op;

/// A scalar type: its width, and its declaration in assembly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ty(pub u32, pub &'static str);

pub const BOOL: Ty = Ty(1, "OpTypeBool");
pub const UNSIGNED: [Ty; 4] =
    [Ty(8, "OpTypeInt 8 0"), Ty(16, "OpTypeInt 16 0"), Ty(32, "OpTypeInt 32 0"), Ty(64, "OpTypeInt 64 0")];
pub const SIGNED: [Ty; 4] =
    [Ty(8, "OpTypeInt 8 1"), Ty(16, "OpTypeInt 16 1"), Ty(32, "OpTypeInt 32 1"), Ty(64, "OpTypeInt 64 1")];
pub const F16: Ty = Ty(16, "OpTypeFloat 16");
pub const F32: Ty = Ty(32, "OpTypeFloat 32");
pub const F64: Ty = Ty(64, "OpTypeFloat 64");

/// An operation, and the conditions under which it runs.
#[derive(Clone, Debug)]
pub struct Operation {
    pub opcode: Opcode,
    pub result: Ty,
    pub operands: Vec<Ty>,
    /// Execution modes, such as `RoundingModeRTZ 32`.
    pub modes: Vec<String>,
}

impl Operation {
    pub fn new(opcode: impl Into<Opcode>, result: Ty, operands: &[Ty]) -> Self {
        Operation { opcode: opcode.into(), result, operands: operands.to_vec(), modes: Vec::new() }
    }

    /// The bits that each row folds to, or `None` where that is undefined.
    pub fn fold(&self, rows: &[Vec<u64>]) -> Vec<Option<u64>> {
        // The assembler numbers ids in the order in which it meets them: 1 and 2, then the types.
        let set = if matches!(self.opcode, Opcode::Extended(ExtSet::Glsl, _)) {
            "GLSL.std.450"
        } else {
            "OpenCL.std"
        };
        let mut text = format!(
            "%1 = OpExtInstImport \"{set}\"\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %2 \"main\"\n"
        );
        text.extend(self.modes.iter().map(|mode| format!("OpExecutionMode %2 {mode}\n")));
        let types = [self.result].into_iter().chain(self.operands.iter().copied());
        text.extend(types.zip(3..).map(|(ty, id)| format!("%{id} = {}\n", ty.1)));
        let mut words = spirv_fold::text::assemble(&text).unwrap();

        let emit = |words: &mut Vec<u32>, op: u32, operands: &[u32]| {
            words.push((operands.len() as u32 + 1) << 16 | op);
            words.extend(operands);
        };
        let (mut code, mut constants) = (Vec::new(), HashMap::new());
        let (void, signature, label, mut next) = (20, 21, 22, 23..);
        for row in rows {
            let (op, mut operands) = match self.opcode {
                Opcode::Core(op) => (op as u32, vec![3, next.next().unwrap()]),
                Opcode::Extended(_, number) => {
                    (Op::ExtInst as u32, vec![3, next.next().unwrap(), 1, number.into()])
                }
            };
            for ((&bits, ty), ty_id) in row.iter().zip(&self.operands).zip(4..) {
                operands.push(*constants.entry((ty_id, bits)).or_insert_with(|| {
                    let bits = if SIGNED.contains(ty) { signed(bits, ty.0) as u64 } else { bits };
                    let declaration = [ty_id, next.next().unwrap(), bits as u32, (bits >> 32) as u32];
                    emit(&mut words, Op::Constant as u32, &declaration[..2 + ty.0.div_ceil(32) as usize]);
                    declaration[1]
                }));
            }
            emit(&mut code, op, &operands);
        }
        emit(&mut words, Op::TypeVoid as u32, &[void]);
        emit(&mut words, Op::TypeFunction as u32, &[signature, void]);
        emit(&mut words, Op::Function as u32, &[void, 2, 0, signature]);
        emit(&mut words, Op::Label as u32, &[label]);
        words.extend(code);
        emit(&mut words, Op::Return as u32, &[]);
        emit(&mut words, Op::FunctionEnd as u32, &[]);
        words[3] = next.start;

        let module = Module::from_words(&words).unwrap();
        let folder = Folder::new(Registry::standard(), &module);
        let bits = |(inst, row)| match folder.fold(inst) {
            Outcome::Folded { fold: Fold::Const(Value::Bits(bits)), .. } => Some(bits),
            Outcome::Left(reason) if reason.is_undefined() => None,
            other => panic!("{self:?} of {row:x?} gives {other:?}"),
        };
        module.functions()[0].body().zip(rows).map(bits).collect()
    }

    /// Asserts that each row folds to what `reference` gives.
    pub fn check(&self, rows: &[Vec<u64>], reference: impl Fn(&[u64]) -> Option<u64>) {
        for (row, got) in rows.iter().zip(self.fold(rows)) {
            let wanted = reference(row);
            assert!(got == wanted, "{self:?} of {row:x?} gives {got:x?} and not {wanted:x?}");
        }
    }
}

pub fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

pub fn signed(bits: u64, width: u32) -> i128 {
    i128::from(bits) - (i128::from(bits >> (width - 1)) << width)
}

/// Every value of a narrow type, as rows of one operand.
pub fn every(width: u32) -> Vec<Vec<u64>> {
    (0..=mask(width)).map(|bits| vec![bits]).collect()
}

/// A seeded source of operands that favours edges.
pub struct Draw(TestRng);

impl Draw {
    pub fn new(seed: u8) -> Self {
        Draw(TestRng::from_seed(
            RngAlgorithm::XorShift,
            &std::array::from_fn::<u8, 16, _>(|at| seed ^ (37 * at + 1) as u8),
        ))
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.0.next_u64() % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    /// Zeros, ones, limits, powers of two and their neighbours, small numbers, and any bits.
    pub fn bits(&mut self, width: u32) -> u64 {
        let power = 1u64 << self.below(width.into());
        let top = 1 << (width - 1);
        let any = self.0.next_u64();
        let edges = [
            0,
            1,
            !0,
            top,
            top - 1,
            power,
            power - 1,
            power + 1,
            power.wrapping_neg(),
            any % 70,
            any % 9,
            any,
            any,
        ];
        self.pick(&edges) & mask(width)
    }

    /// Zeros, denormals, infinities, NaNs and limits, and numbers that are near each other in
    /// size or have few bits set, which makes ties.
    pub fn float(&mut self, width: u32, fraction_bits: u32) -> u64 {
        let top = mask(width - fraction_bits - 1);
        let near_one = (top / 2 + self.below(2 * u64::from(fraction_bits) + 5))
            .saturating_sub(u64::from(fraction_bits) + 2);
        let exponents = [0, 1, top, top - 1, self.below(top), top / 2, near_one, near_one, near_one];
        let exponent = self.pick(&exponents).min(top);
        self.below(2) << (width - 1) | exponent << fraction_bits | self.bits(fraction_bits)
    }

    pub fn rows(
        &mut self,
        count: usize,
        arity: usize,
        mut draw: impl FnMut(&mut Draw) -> u64,
    ) -> Vec<Vec<u64>> {
        (0..count).map(|_| (0..arity).map(|_| draw(self)).collect()).collect()
    }
}
