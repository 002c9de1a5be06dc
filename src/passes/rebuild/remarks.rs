//! What a rebuild has to say: warnings, and the explanations of `--explain`.

use spirv::Op;

use super::draft::{BlockId, Draft, Position};
use super::{Plan, Source};
use crate::analysis::DebugOp;
use crate::fold::{self, Reason};
use crate::grammar;
use crate::ir::{ExtSet, Id, Inst, Module};
use crate::passes::{Decision, Explanation, Location, Report, Warning};

/// Why `-Os` does not meet a hint.
pub(super) const NOT_SMALLER: &str = "it would make more code, and the aim is size";

/// Why an instruction stays although its value is known, or its operands are.
#[derive(Clone, Copy)]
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
    fn is_undefined(self) -> bool {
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

/// What must still be there at the end for a decision to be reported.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Nothing,
    Node(Id),
    Header(BlockId),
}

/// A point to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    changes: usize,
    explanations: usize,
    decisions: usize,
}

/// What has been noticed so far.
#[derive(Default)]
pub(super) struct Remarks {
    /// How many instructions have been folded or rewritten.
    pub changes: usize,
    /// Whether some code was not copied only for the sake of size.
    pub has_declined: bool,
    /// Whether something was decided too late for its users to fold.
    pub needs_round: bool,

    /// The array types whose length has become a constant, with that.
    pub specialized_arrays: Vec<(Id, i128)>,
    /// The folds of globals, and those in functions.
    explanations: [Vec<Explanation>; 2],
    decisions: Vec<(Anchor, Decision)>,
    /// These are reported if their node or block is still there at the end.
    left: Vec<(Id, Option<Id>, Left)>,
    unmet_hints: Vec<(BlockId, String)>,
}

impl Remarks {
    pub fn mark(&self) -> Mark {
        Mark {
            changes: self.changes,
            explanations: self.explanations[1].len(),
            decisions: self.decisions.len(),
        }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.changes = mark.changes;
        self.explanations[1].truncate(mark.explanations);
        self.decisions.truncate(mark.decisions);
    }

    pub fn note_decision(&mut self, anchor: Anchor, decision: Decision) {
        self.decisions.push((anchor, decision));
    }

    /// Notes why `node` stays.
    pub fn leave(&mut self, node: Id, why: Left) {
        self.left.push((node, None, why));
    }

    /// The same for a node that stands in for `subject`, an id of the source.
    pub fn leave_for(&mut self, node: Id, subject: Id, why: Left) {
        self.left.push((node, subject.get(), why));
    }

    /// Notes that the construct at `header` is not `done`, as its `hint` asks.
    pub fn note_unmet_hint(&mut self, header: BlockId, [construct, hint, done]: [&str; 3], reason: &str) {
        self.unmet_hints
            .push((header, format!("a {construct} that is marked {hint} is not {done}: {reason}")));
    }

    /// Explains that `rule` has made `outcome` of `node`.
    #[cold]
    pub fn explain(&mut self, draft: &Draft, node: Id, rule: &str, outcome: String) {
        if draft[node].origin != Id::NONE {
            let explanation = draft.explanation(node, Some(rule), outcome);
            self.explanations[usize::from(draft[node].block != BlockId::GLOBAL)].push(explanation);
        }
    }

    /// Explains that `value` stands for an instruction of the source that has had no node.
    #[cold]
    pub fn explain_source(
        &mut self,
        draft: &Draft,
        source: &Module,
        (inst, position): (Inst<'_>, Position),
        rule: &str,
        value: Id,
    ) {
        let show = |id| if source.is_constant(id) { fold::describe(source, id) } else { id.to_string() };
        let (operation, operands) = spell(source, inst, show);
        let (rule, outcome) = (Some(rule.into()), draft.show(value));
        self.explanations[1].push(Explanation {
            result: inst.result(),
            operation,
            operands,
            rule,
            names: Vec::new(),
            outcome,
            location: draft.location(position),
        });
    }

    /// The report on a draft whose live nodes have been marked.
    pub fn into_report(self, source: &Source<'_>, draft: &Draft, plan: &Plan<'_>) -> Report {
        let explains = plan.options.explain;
        let mut report = Report { explanations: self.explanations.concat(), ..Report::default() };
        let mut seen = rustc_hash::FxHashSet::default();
        for (node, subject, why) in self.left.into_iter().filter(|&(node, ..)| draft.is_live(node)) {
            let result = subject.unwrap_or(draft[node].origin);
            if (explains || why.is_undefined()) && seen.insert(result) {
                let left = Explanation { result, ..draft.explanation(node, None, why.to_string()) };
                if why.is_undefined() {
                    let message = Explanation { location: None, ..left.clone() }.to_string();
                    report.warnings.push(Warning {
                        message,
                        result: left.result.get(),
                        location: left.location.clone(),
                    });
                }
                report.explanations.extend(explains.then_some(left));
            }
        }
        // A later round would speak of copies, whose ids the caller does not know.
        for (header, message) in self.unmet_hints.into_iter().filter(|_| plan.is_first_round) {
            let block = &draft.blocks[header];
            let result = draft[block.label].origin.get();
            if draft.is_header(header) && seen.insert(result.unwrap_or(block.label)) {
                let message = result.map_or(String::new(), |label| format!("{label}: ")) + &message;
                let test = block.exit.edges().first().and_then(|&edge| draft.edges[edge].to);
                let location =
                    draft.location(block.position).or_else(|| draft.location(draft.blocks[test?].position));
                report.warnings.push(Warning { message, result, location });
            }
        }
        let mut said = rustc_hash::FxHashSet::default();
        for (anchor, decision) in self.decisions {
            let is_there = match anchor {
                Anchor::Nothing => true,
                Anchor::Node(node) => draft.is_live(node),
                Anchor::Header(header) => draft.is_header(header),
            };
            report.decisions.extend((is_there && said.insert(decision.clone())).then_some(decision));
        }
        let mut last = Id::NONE;
        for explanation in &mut report.explanations {
            // The second in a row is of what a rule has made of the first, which the author has not written.
            if std::mem::replace(&mut last, explanation.result) != explanation.result {
                add_names(source, explanation);
            }
        }
        report
    }
}

/// Says what the author calls the operands of an instruction that is as the source has it.
fn add_names(source: &Source<'_>, explanation: &mut Explanation) {
    let inst = source.module.def(explanation.result);
    let (operation, operands) = spell(&source.module, inst, |id| id.to_string());
    if operation == explanation.operation && operands.len() == explanation.operands.len() {
        let is_id = |at| inst.id_positions().any(|position| position == at);
        let shown = inst.operands().len() - operands.len()..inst.operands().len();
        explanation.names =
            shown.map(|at| is_id(at).then(|| source.name_of(inst.id(at))).flatten()).collect();
    }
}

/// The name of an instruction's operation, and its operands with each id as `show` gives it.
fn spell(module: &Module, inst: Inst<'_>, show: impl Fn(Id) -> String) -> (String, Vec<String>) {
    let extended = module.ext_inst(inst).and_then(|(set, number)| set.instruction(number));
    let (operation, skipped) = match extended {
        Some(info) => (info.opname.to_owned(), 2),
        None if inst.op() == Op::SpecConstantOp => (grammar::opcode_name(inst.word(0) as u16), 1),
        None => (grammar::opcode_name(inst.opcode()), 0),
    };
    let mut operands: Vec<String> = inst.operands().iter().map(u32::to_string).collect();
    inst.id_positions().for_each(|at| operands[at] = show(inst.id(at)));
    (operation, operands.split_off(skipped))
}

impl Draft {
    /// Whether the selection or the loop that `block` was made to head is still there.
    fn is_header(&self, block: BlockId) -> bool {
        let block = &self.blocks[block];
        !block.is_removed && (block.is_loop_header || block.exit.edges().len() > 1)
    }

    /// A constant as its value, and anything else as its id in the source.
    pub(super) fn show(&self, node: Id) -> String {
        match self[node].origin.get() {
            _ if self.module.is_constant(node) || self.op(node) == Op::Undef => {
                fold::describe(&self.module, node)
            }
            Some(origin) => origin.to_string(),
            None => format!("({})", grammar::opcode_name(self.inst(node).opcode())),
        }
    }

    pub(super) fn show_instruction(&self, node: Id) -> String {
        let (operation, operands) = spell(&self.module, self.inst(node), |id| self.show(id));
        operands.iter().fold(operation, |text, operand| format!("{text} {operand}"))
    }

    fn explanation(&self, node: Id, rule: Option<&str>, outcome: String) -> Explanation {
        let (operation, operands) = spell(&self.module, self.inst(node), |id| self.show(id));
        let (result, location) = (self[node].origin, self.location(self[node].position));
        Explanation {
            result,
            operation,
            operands,
            names: Vec::new(),
            rule: rule.map(Into::into),
            outcome,
            location,
        }
    }

    /// The place in the author's text that a position's line names.
    pub(super) fn location(&self, position: Position) -> Option<Location> {
        let (module, inst) = (&self.module, self.inst(position.line.get()?));
        let string =
            |id| Some(module.def(Id(id))).filter(|def| def.op() == Op::String).map(|def| def.string(0));
        let number = |id| module.int_constant(Id(id)).map(|number| number as u32);
        match *inst.operands() {
            [file, line, column] if inst.op() == Op::Line => {
                Some(Location { file: string(file)?, line, column })
            }
            [_, _, source, line, _, column, ..] => {
                let source = module.def(Id(source));
                let is_source =
                    module.ext_inst(source) == Some((ExtSet::ShaderDebugInfo, DebugOp::DebugSource as u32));
                let file = string(*source.operands().get(2).filter(|_| is_source)?)?;
                Some(Location { file, line: number(line)?, column: number(column)? })
            }
            _ => None,
        }
    }
}
