//! Telling which findings are one bug.

use std::collections::BTreeSet;

use spirv::Op;

use super::Fault;
use crate::ir::Module;

/// What is left of a finding without its ids, numbers and file names: a guess at the bug behind it.
#[derive(Clone, Debug)]
pub struct Cause {
    fault: Fault,
    gist: String,
    /// The opcodes that the reduced module still needs, less those that any module has. `None` if the
    /// evidence is a message from the optimizer or the validator, which says more.
    opcodes: Option<BTreeSet<Op>>,
}

impl Cause {
    /// The cause of a `fault` that `evidence` shows for `module`, which should be [reduced](super::reduce).
    pub fn new(fault: Fault, evidence: &str, module: &Module) -> Self {
        // An exit status alone tells no two crashes apart.
        let has_message = fault == Fault::Invalid || fault == Fault::Crash && evidence.contains(MESSAGES);
        let lines = evidence.lines().take(if fault == Fault::Crash { 3 } else { 1 });
        let code = module.functions().iter().flat_map(|function| function.body());
        let opcodes = code.map(|inst| module.inst(inst).op()).filter(|&op| !is_scaffolding(op));
        Cause { fault, gist: gist(lines), opcodes: (!has_message).then(|| opcodes.collect()) }
    }

    /// Whether the two are likely to be one bug: they are the same fault with the same message, or,
    /// where there is no message, one needs all the opcodes that the other does and at most as many
    /// again.
    pub fn is_like(&self, other: &Cause) -> bool {
        let is_within = |a: &BTreeSet<Op>, b: &BTreeSet<Op>| a.is_subset(b) && b.len() <= 2 * a.len();
        self.fault == other.fault
            && match (&self.opcodes, &other.opcodes) {
                (Some(a), Some(b)) if !a.is_empty() => is_within(a, b) || is_within(b, a),
                (a, b) => a == b && self.gist == other.gist,
            }
    }

    /// Whether it rests on a message, and is therefore known before the module is reduced.
    pub fn has_message(&self) -> bool {
        self.opcodes.is_none()
    }
}

/// In the evidence of a crash, this parts the exit status from what the optimizer wrote.
const MESSAGES: char = '\n';

/// The words of a message that do not vary from module to module. A place in source code, such as
/// that of a panic, is one of them.
fn gist<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let is_place = |word: &str| word.split(':').nth(1).is_some_and(|line| line.parse::<u32>().is_ok());
    let varies = |word: &str| word.contains(|c: char| c.is_ascii_digit() || matches!(c, '%' | '/' | '\\'));
    lines
        .flat_map(str::split_whitespace)
        .filter(|word| is_place(word) || !varies(word))
        .collect::<Vec<_>>()
        .join(" ")
}

fn is_scaffolding(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Load | Store | AccessChain | Branch | Return | ReturnValue | CompositeConstruct | CompositeExtract
    )
}
