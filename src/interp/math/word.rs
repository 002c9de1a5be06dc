//! A short cut for the operations on 32-bit scalars that compute addresses, which are most of all
//! that a shader executes.

use spirv::Op;

use super::Computation;
use crate::interp::value::{Cell, Scalar, Slot};

/// An operation on two words that is defined for all of them.
#[derive(Clone, Copy)]
pub(in crate::interp) struct Word {
    operation: Operation,
    to: Slot,
    operands: [Slot; 2],
}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Less,
    Equal,
}

impl Word {
    /// What does the same as `computation`, which is an `op`, if anything does.
    pub fn of(op: Op, computation: &Computation) -> Option<Word> {
        const WORD: Scalar = Scalar::Int(32);
        let (operation, scalar) = match op {
            Op::IAdd => (Operation::Add, WORD),
            Op::ISub => (Operation::Subtract, WORD),
            Op::IMul => (Operation::Multiply, WORD),
            Op::BitwiseAnd => (Operation::And, WORD),
            Op::BitwiseOr => (Operation::Or, WORD),
            Op::ULessThan => (Operation::Less, Scalar::Bool),
            Op::IEqual => (Operation::Equal, Scalar::Bool),
            _ => return None,
        };
        let (Computation { result, rules, .. }, &[x, y]) = (computation, &computation.operands[..]) else {
            return None;
        };
        let fits = (result.cells, result.scalar, x.scalar, y.scalar) == (1, scalar, WORD, WORD);
        (fits && !rules.no_signed_wrap && !rules.no_unsigned_wrap).then_some(Word {
            operation,
            to: result.slot,
            operands: [x.slot, y.slot],
        })
    }

    /// Computes the result, and says whether an operand was undefined.
    #[inline]
    pub fn execute(&self, registers: &mut [Cell]) -> bool {
        let (left, right) = (registers[self.operands[0] as usize], registers[self.operands[1] as usize]);
        let (x, y, undefined) = (left.bits as u32, right.bits as u32, left.undefined | right.undefined);
        let word = match self.operation {
            Operation::Add => x.wrapping_add(y),
            Operation::Subtract => x.wrapping_sub(y),
            Operation::Multiply => x.wrapping_mul(y),
            Operation::And => x & y,
            Operation::Or => x | y,
            Operation::Less => (x < y).into(),
            Operation::Equal => (x == y).into(),
        };
        registers[self.to as usize] = Cell { bits: word.into(), undefined };
        undefined
    }
}
