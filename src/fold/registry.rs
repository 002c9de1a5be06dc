//! The table from opcode to rules, and the search for one that applies.

use std::fmt;
use std::sync::LazyLock;

use smallvec::SmallVec;
use spirv::Op;

use super::rule::Body;
use super::{
    Environment, Fold, Opcode, Outcome, Pattern, Reason, Rule, RuleBuilder, Site, Value, evaluate, rules,
};
use crate::analysis::Marks;
use crate::ir::{Id, InstId, Module};

/// Folding rules by opcode. For each instruction, the first rule that answers wins.
#[derive(Clone)]
pub struct Registry {
    rules: Vec<Rule>,
    /// The first is empty, and serves every opcode without rules.
    entries: Vec<Entry>,
    /// The position of each opcode's entry.
    core: Vec<u16>,
    /// The same for each extended set.
    extended: Vec<Vec<u16>>,
}

/// The rules of one opcode.
#[derive(Clone, Default)]
struct Entry {
    /// How many operands the rows ask about.
    arity: usize,
    /// An opcode has either one evaluator and little else, or many identities.
    rows: SmallVec<[Row; 2]>,
}

/// One way for a rule to match.
#[derive(Clone, Copy)]
struct Row {
    patterns: [Pattern; Registry::PATTERNS],
    rule: u32,
    is_swapped: bool,
    /// Whether its rule needs fast math.
    is_inexact: bool,
}

type Facts = [Pattern; Registry::PATTERNS];

impl Row {
    #[inline]
    fn accepts(&self, facts: &Facts, fast_math: bool) -> bool {
        let [a, b, c] = self.patterns;
        a.accepts(facts[0]) && b.accepts(facts[1]) && c.accepts(facts[2]) && (fast_math || !self.is_inexact)
    }
}

impl Registry {
    /// How many operands of an instruction are matched against patterns.
    pub(super) const PATTERNS: usize = 3;

    /// The built-in rules. Clone them to add your own.
    pub fn standard() -> &'static Registry {
        static STANDARD: LazyLock<Registry> = LazyLock::new(rules::standard);
        &STANDARD
    }

    /// A registry without rules.
    pub fn empty() -> Registry {
        Registry {
            rules: Vec::new(),
            entries: vec![Entry::default()],
            core: Vec::new(),
            extended: Vec::new(),
        }
    }

    /// Makes room for this many rules, and for their opcodes.
    pub(super) fn reserve(&mut self, rules: usize) {
        self.rules.reserve(rules);
        self.entries.reserve(rules);
    }

    /// Starts a rule for `opcode`, to be tried after those that are there.
    ///
    /// # Panics
    ///
    /// Giving it a body panics if it could never be asked: if its instruction reads memory, has an effect or
    /// depends on other invocations, or if no operands match its patterns. Use a [pass](crate::edit) for those.
    pub fn on(&mut self, opcode: impl Into<Opcode>, name: &'static str) -> RuleBuilder<'_> {
        RuleBuilder::new(self, opcode.into(), name)
    }

    /// Every rule, in the order in which they were added.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Switches off the rules with this name, and says whether there were any.
    pub fn disable(&mut self, name: &str) -> bool {
        let mut count = 0;
        // Each rule's new position, if it stays.
        let positions: Vec<Option<u32>> =
            self.rules.iter().map(|rule| (rule.name != name).then(|| (count, count += 1).0)).collect();
        for entry in &mut self.entries {
            entry
                .rows
                .retain(|row| positions[row.rule as usize].map(|position| row.rule = position).is_some());
        }
        self.rules.retain(|rule| rule.name != name);
        self.rules.len() < positions.len()
    }

    pub(super) fn add(&mut self, rule: Rule, given: &[Pattern], is_commutative: bool) {
        for &opcode in &rule.opcodes {
            assert!(
                opcode.is_asked(),
                "rule {} would never be asked: {opcode} is not an operation on values",
                rule.name
            );
        }
        let is_possible = |&pattern: &Pattern| pattern.accepts(Pattern::ANY);
        let can_match = given.iter().all(is_possible) && given.first() != Some(&Pattern::SAME);
        assert!(can_match, "rule {} would never be asked: no operands match its patterns", rule.name);
        let arity = given.iter().rposition(|&pattern| pattern != Pattern::ANY).map_or(0, |last| last + 1);
        assert!(arity <= Self::PATTERNS, "rule {} has a pattern for operand {arity}", rule.name);
        let patterns = std::array::from_fn(|at| given.get(at).copied().unwrap_or(Pattern::ANY));
        let row = Row {
            patterns,
            rule: self.rules.len() as u32,
            is_swapped: false,
            is_inexact: !rule.needs.is_empty(),
        };
        for &opcode in &rule.opcodes {
            let entry = self.entry_mut(opcode);
            entry.arity = entry.arity.max(arity);
            if entry.rows.len() + usize::from(is_commutative) >= entry.rows.capacity() {
                entry.rows.grow(entry.rows.len() + 16);
            }
            entry.rows.push(row);
            if is_commutative {
                let [a, b, c] = patterns;
                entry.arity = entry.arity.max(2);
                entry.rows.push(Row { patterns: [b, a, c], is_swapped: true, ..row });
            }
        }
        self.rules.push(rule);
    }

    fn entry_mut(&mut self, opcode: Opcode) -> &mut Entry {
        fn slot<T: Default + Clone>(table: &mut Vec<T>, at: usize) -> &mut T {
            if table.len() <= at {
                table.resize(at + 1, T::default());
            }
            &mut table[at]
        }
        let position = match opcode {
            Opcode::Core(op) => slot(&mut self.core, op as usize),
            Opcode::Extended(set, number) => slot(slot(&mut self.extended, set as usize), number.into()),
        };
        if *position == 0 {
            *position = self.entries.len() as u16;
            self.entries.push(Entry::default());
        }
        &mut self.entries[usize::from(*position)]
    }

    /// Folds the instruction `result = op ty operands`, which need not be in the module.
    ///
    /// The caller checks that the module allows a constant of type `ty` before using one.
    #[inline]
    pub(crate) fn fold(
        &self,
        module: &Module,
        env: &Environment,
        op: Op,
        ty: Id,
        result: Id,
        operands: &[u32],
    ) -> Outcome {
        let (position, arguments) = match (op, operands) {
            (Op::ExtInst, [set, number, arguments @ ..]) => {
                let table = self.extended.get(module.ext_set(Id(*set)) as usize);
                (table.and_then(|table| table.get(*number as usize)), arguments)
            }
            _ => (self.core.get(op as usize), operands),
        };
        let entry = &self.entries[position.map_or(0, |&at| at.into())];

        if result == Id::NONE
            && env.is_plain
            && let Some((rule, bits)) = self.evaluate_scalars(entry, module, ty, arguments)
        {
            return Outcome::Folded { rule, fold: Fold::Const(Value::Bits(bits)) };
        }
        let facts = match *arguments.get(..entry.arity).unwrap_or(arguments) {
            [] => [Pattern::ABSENT; 3],
            [a, ref rest @ ..] => [
                Pattern::facts(module, Id(a), Id::NONE),
                if let [b, ..] = *rest { Pattern::facts(module, Id(b), Id(a)) } else { Pattern::ABSENT },
                if let [b, c, ..] = *rest { Pattern::facts(module, Id(c), Id(b)) } else { Pattern::ABSENT },
            ],
        };
        let Some(first) = entry.rows.iter().position(|row| row.accepts(&facts, env.fast_math)) else {
            return Outcome::Unchanged;
        };
        let site = Site { registry: self, module, env, op, ty, result, words: operands, arguments };
        self.try_rows(&site, &entry.rows[first..], &facts)
    }

    /// The answer of the first rule of `entry` for scalar constants, which are most of what folds, with no search.
    #[inline(always)]
    fn evaluate_scalars(
        &self,
        entry: &Entry,
        module: &Module,
        ty: Id,
        arguments: &[u32],
    ) -> Option<(&'static str, u64)> {
        let is_scalar = |&id: &u32| {
            matches!(module.def(Id(id)).op(), Op::Constant | Op::ConstantTrue | Op::ConstantFalse)
        };
        arguments.first().filter(|&id| is_scalar(id))?;
        let rule = &self.rules[entry.rows.first().filter(|row| !row.is_inexact)?.rule as usize];
        let Body::Lanes(arity, lane) = &rule.body else { return None };
        Some((rule.name, evaluate::scalar(module, ty, arguments.get(..*arity)?, &**lane)?))
    }

    /// What the core instruction `site` evaluates to with `first` as its first operand.
    pub(super) fn evaluate_with(&self, site: &Site<'_>, first: &Value) -> Option<Fold> {
        let entry = &self.entries[usize::from(*self.core.get(site.op as usize)?)];
        entry.rows.iter().find_map(|row| self.rules[row.rule as usize].body.evaluate(site, Some(first)).ok())
    }

    fn try_rows(&self, site: &Site<'_>, rows: &[Row], facts: &Facts) -> Outcome {
        // A driver's result may differ from ours in the last place, and another shader may leave it to the driver.
        if site.feeds_invariant() && site.is_approximate() {
            return Outcome::Unchanged;
        }
        // Once an evaluator has refused, no identity may give the instruction a value.
        let mut refusal = None;
        for row in rows.iter().filter(|row| row.accepts(facts, site.env.fast_math)) {
            let rule = &self.rules[row.rule as usize];
            if !rule.needs.is_empty() && !site.grants(rule.needs) || rule.skips_flush && site.may_flush() {
                continue;
            }
            match &rule.body {
                Body::Partial(_) if refusal.is_some() => {}
                Body::Partial(partial) => {
                    if let Some(fold) = partial(site, row.is_swapped)
                        && keeps_non_uniform(site, &fold)
                        && fold.suits_decorations(site)
                        && (site.env.may_regroup || !fold.regroups())
                    {
                        return Outcome::Folded { rule: rule.name, fold };
                    }
                }
                evaluator => match evaluator.evaluate(site, None) {
                    Ok(fold) => return Outcome::Folded { rule: rule.name, fold },
                    Err(Reason::NOT_CONSTANT) => {}
                    Err(reason) => refusal = refusal.or(Some(reason)),
                },
            }
        }
        refusal.map_or(Outcome::Unchanged, Outcome::Left)
    }
}

/// A `NonUniform` result can only be replaced with a constant, or with another that is so marked.
fn keeps_non_uniform(site: &Site<'_>, fold: &Fold) -> bool {
    let is_marked = |id| site.env.decorations.marks(id).contains(Marks::NON_UNIFORM);
    match *fold {
        Fold::Same(id) => !is_marked(site.result) || is_marked(id) || site.module.is_constant(id),
        _ => true,
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Registry of {} rules", self.rules.len())
    }
}

/// Folds single instructions of one module, without changing it.
#[derive(Clone, Debug)]
pub struct Folder<'a> {
    registry: &'a Registry,
    module: &'a Module,
    env: Environment,
}

impl<'a> Folder<'a> {
    /// Reads the decorations and float modes of `module`.
    pub fn new(registry: &'a Registry, module: &'a Module) -> Self {
        Folder { registry, module, env: Environment::new(module, false) }
    }

    /// Whether to use the inexact identities that the module permits. Off by default.
    pub fn fast_math(mut self, enabled: bool) -> Self {
        self.env.fast_math = enabled;
        self
    }

    /// Whether an answer may hold an [`Arg::Inner`](super::Arg::Inner). Off by default.
    pub fn regroup(mut self, enabled: bool) -> Self {
        self.env.may_regroup = enabled;
        self
    }

    /// Narrows the float modes to those of one function. Without this, an instruction folds only
    /// if every entry point would give the same result.
    pub fn enter(&mut self, function: Id) {
        self.env.enter(Some(function));
    }

    /// What `inst` folds to. `OpSpecConstantOp` folds as the operation that it names.
    pub fn fold(&self, inst: InstId) -> Outcome {
        let inst = self.module.inst(inst);
        let (op, operands) = match (inst.op(), inst.operands()) {
            _ if inst.is_opaque() => return Outcome::Unchanged,
            (Op::SpecConstantOp, [op, operands @ ..]) => (Op::from_u32(*op).unwrap_or(Op::Nop), operands),
            other => other,
        };
        self.registry.fold(self.module, &self.env, op, inst.ty(), inst.result(), operands)
    }
}
