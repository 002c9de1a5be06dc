//! Plants one fault in a module.

use spirv_fold::spirv::Op::{self, *};

/// Opcodes that take the same operands.
const SWAPS: [(Op, Op); 12] = [
    (IAdd, ISub),
    (IMul, IAdd),
    (UDiv, UMod),
    (FAdd, FSub),
    (FMul, FDiv),
    (BitwiseAnd, BitwiseOr),
    (ShiftLeftLogical, ShiftRightLogical),
    (LogicalAnd, LogicalOr),
    (IEqual, INotEqual),
    (ULessThan, UGreaterThanEqual),
    (SLessThan, SGreaterThanEqual),
    (FOrdLessThan, FOrdGreaterThan),
];

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Opcode,
    /// One operand of one such instruction becomes another constant.
    Constant,
    BranchOrder,
}

/// `words` with a fault at the place that `random` selects, if there is any place for it.
pub fn plant(words: &[u32], fault: Fault, random: usize) -> Option<Vec<u32>> {
    let starts = std::iter::successors(Some(5), |&at| {
        Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len())
    });
    let op = |at: usize| Op::from_u32(words[at] & 0xffff).unwrap_or(Nop);
    let swap =
        |at| SWAPS.iter().find_map(|&(x, y)| (op(at) == x).then_some(y).or((op(at) == y).then_some(x)));
    let choose = |places: Vec<usize>| places.get(random % places.len().max(1)).copied();
    let mut planted = words.to_vec();
    match fault {
        Fault::Opcode => {
            let at = choose(starts.filter(|&at| swap(at).is_some()).collect())?;
            planted[at] = words[at] & !0xffff | swap(at)? as u32;
        }
        Fault::BranchOrder => {
            let at = choose(starts.filter(|&at| op(at) == BranchConditional).collect())?;
            planted.swap(at + 2, at + 3);
        }
        Fault::Constant => {
            let constants: std::collections::HashMap<u32, usize> =
                starts.clone().filter(|&at| op(at) == Constant).map(|at| (words[at + 2], at)).collect();
            let operands = starts.clone().filter(|&at| swap(at).is_some()).flat_map(|at| [at + 3, at + 4]);
            let operand = choose(operands.filter(|&at| constants.contains_key(&words[at])).collect())?;
            let at = constants[&words[operand]];
            let mut twin = words[at..at + (words[at] >> 16) as usize].to_vec();
            let ty = starts
                .clone()
                .find(|&ty| matches!(op(ty), TypeInt | TypeFloat) && words[ty + 1] == twin[1])?;
            // An integer changes by one, and a float in the top bit of its exponent.
            let (word, bit) =
                if op(ty) == TypeFloat { (twin.len() - 1, (words[ty + 2] - 2) % 32) } else { (3, 0) };
            twin[word] ^= 1 << bit;
            (twin[2], planted[operand], planted[3]) = (words[3], words[3], words[3] + 1);
            planted.splice(at..at, twin);
        }
    }
    Some(planted)
}
