//! Gathers a run's warnings, explanations and statistics.

use std::collections::BTreeMap;
use std::time::Duration;

use spirv::Op;

use super::debug_info::Lines;
use super::{Changed, Explanation, Location, PassStats, Report, Warning};
use crate::fold::{self, Arg, Fold, Reason};
use crate::grammar;
use crate::ir::{Id, IdMap, Inst, InstId, Module};

/// Why an instruction stays although its value is known, or its operands are.
pub(super) enum Left {
    /// The rules said so.
    Declined(Reason),
    /// The module may store its type, but not declare constants of it.
    StorageOnly,
    /// It is an index that is negative.
    NegativeIndex,
    /// It is an array length or a workgroup size below one, or a size of zero.
    BadSize,
    /// It is a count, a size, a scope or memory semantics that would not be valid as a constant.
    ForbiddenConstant,
}

impl Left {
    fn is_undefined(&self) -> bool {
        match self {
            Left::Declined(reason) => reason.is_undefined(),
            Left::StorageOnly | Left::ForbiddenConstant => false,
            Left::NegativeIndex | Left::BadSize => true,
        }
    }
}

impl std::fmt::Display for Left {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Left::Declined(reason) => reason.fmt(f),
            Left::StorageOnly => f.write_str("the module's capabilities allow no constant of this type"),
            Left::NegativeIndex => f.write_str("its value is negative, and is used as an index"),
            Left::BadSize => f.write_str("its value is below one, and is used as a size"),
            Left::ForbiddenConstant => {
                f.write_str("it is used where a constant of its value may not be valid")
            }
        }
    }
}

/// The report in the making.
pub(super) struct Notes {
    report: Report,
    pub explain: bool,
    /// Reported at the end, if the instruction is still there.
    left: BTreeMap<Id, Left>,
}

impl Notes {
    pub fn new(explain: bool) -> Self {
        Notes { report: Report::default(), explain, left: BTreeMap::new() }
    }

    pub fn warn(&mut self, message: String) {
        self.report.warnings.push(Warning { message, result: None, location: None });
    }

    /// Warns once for each opcode that is, or has an operand that is, newer than our grammar.
    pub fn opaque_instructions(&mut self, module: &Module) {
        let mut firsts = BTreeMap::new();
        for &inst in &module.opaque {
            firsts.entry(module.inst(inst).opcode()).or_insert(inst);
        }
        for (opcode, inst) in firsts {
            let name = grammar::opcode_name(opcode);
            let what = if module.inst(inst).info().is_none() {
                format!("unknown {name}")
            } else {
                format!("{name} has an unknown operand")
            };
            let place = module.word_offset(inst).map(|offset| format!("word {offset}: ")).unwrap_or_default();
            self.warn(format!("{place}{what}; it is kept, with every id that it may name"));
        }
    }

    /// Notes why the instruction that defines `id` stays.
    pub fn left(&mut self, id: Id, why: Left) {
        if self.explain || why.is_undefined() {
            self.left.insert(id, why);
        }
    }

    /// Explains a fold that is about to be applied. `outcome` is what the instruction becomes.
    #[cold]
    pub fn folded(&mut self, module: &Module, inst: InstId, rule: &str, outcome: String, lines: &Lines) {
        let explanation = explain(module, module.inst(inst), Some(rule), outcome, lines.location(module));
        self.report.explanations.push(explanation);
    }

    /// Follows a change of ids. `numbers` has the new number of each that is left.
    pub fn renumber(&mut self, numbers: &IdMap<Id>) {
        let left = std::mem::take(&mut self.left).into_iter();
        self.left = left.filter_map(|(id, why)| Some((numbers[id].get()?, why))).collect();
    }

    pub fn add_stats(&mut self, name: &str, changed: Changed, time: Duration) {
        let passes = &mut self.report.passes;
        let position = passes.iter().position(|pass| pass.name == name).unwrap_or_else(|| {
            passes.push(PassStats { name: name.into(), ..PassStats::default() });
            passes.len() - 1
        });
        passes[position].changes += changed.get();
        passes[position].time += time;
    }

    /// Adds the instructions that were left and are still in `module`.
    pub fn finish(mut self, module: &Module) -> Report {
        if self.left.is_empty() {
            return self.report;
        }
        let mut lines = Lines::default();
        for handle in module.instructions() {
            lines.pass(module, handle);
            let inst = module.inst(handle);
            let Some(why) = self.left.get(&inst.result()) else { continue };
            let left = explain(module, inst, None, why.to_string(), lines.location(module));
            if why.is_undefined() {
                let message = Explanation { location: None, ..left.clone() }.to_string();
                self.report.warnings.push(Warning {
                    message,
                    result: inst.result_id(),
                    location: left.location.clone(),
                });
            }
            if self.explain {
                self.report.explanations.push(left);
            }
        }
        self.report
    }
}

fn explain(
    module: &Module,
    inst: Inst<'_>,
    rule: Option<&str>,
    outcome: String,
    location: Option<Location>,
) -> Explanation {
    let extended = module.ext_inst(inst).and_then(|(set, number)| set.instruction(number));
    let (operation, skipped) = match extended {
        Some(info) => (info.opname.to_owned(), 2),
        None if inst.op() == Op::SpecConstantOp => (grammar::opcode_name(inst.word(0) as u16), 1),
        None => (grammar::opcode_name(inst.opcode()), 0),
    };
    let mut operands: Vec<String> = inst.operands().iter().map(u32::to_string).collect();
    inst.id_positions().for_each(|at| operands[at] = show(module, inst.id(at)));
    Explanation {
        result: inst.result(),
        operation,
        operands: operands.split_off(skipped),
        rule: rule.map(Into::into),
        outcome,
        location,
    }
}

/// A constant as its value, and anything else as its id.
pub(super) fn show(module: &Module, id: Id) -> String {
    if module.is_constant(id) { fold::describe(module, id) } else { id.to_string() }
}

/// What a rule's answer makes of an instruction of type `ty`. It may add constants to the module.
#[cold]
pub(super) fn show_fold(module: &mut Module, ty: Id, fold: &Fold) -> String {
    let mut constant =
        |ty, value: &fold::Value| value.intern(module, ty).map_or("?".into(), |id| show(module, id));
    match fold {
        Fold::Const(value) | Fold::ConstAndStore { result: value, .. } => constant(ty, value),
        Fold::Same(id) => show(module, *id),
        Fold::Rewrite(op, args) => args.iter().fold(grammar::opcode_name(*op as u16), |text, arg| {
            let arg = match arg {
                Arg::Id(id) => show(module, *id),
                Arg::Literal(word) => word.to_string(),
                Arg::Const(ty, value) => value.intern(module, *ty).map_or("?".into(), |id| show(module, id)),
            };
            format!("{text} {arg}")
        }),
    }
}
