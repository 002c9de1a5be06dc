//! Rules, and how to declare one.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use spirv::{FPFastMathMode as Flags, GlslStd450Op, Op, OpenclStd100Op};

use super::lanes::{FromLane, IntoLane, LaneFn, Scalar, Target};
use super::{Constants, Fold, Pattern, Reason, Registry, Site, Value};
use crate::grammar;
use crate::ir::{ExtSet, Id};

/// What a rule is registered under. `Op`, `GlslStd450Op` and `OpenclStd100Op` convert into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// A core instruction.
    Core(Op),
    /// An instruction of an extended set, by its number.
    Extended(ExtSet, u16),
}

impl Opcode {
    /// Whether rules are asked about such an instruction.
    pub(super) fn is_asked(self) -> bool {
        use grammar::Effect;
        match self {
            Opcode::Core(op) => {
                let info = grammar::info(op);
                info.effect == Effect::Pure && info.has_type && !op.is_constant()
            }
            // Some give a second result through a pointer.
            Opcode::Extended(set, number) => {
                matches!(set.effect(number.into()), Effect::Pure | Effect::Writes)
            }
        }
    }
}

impl From<Op> for Opcode {
    fn from(op: Op) -> Self {
        Opcode::Core(op)
    }
}

impl From<GlslStd450Op> for Opcode {
    fn from(op: GlslStd450Op) -> Self {
        Opcode::Extended(ExtSet::Glsl, op as u16)
    }
}

impl From<OpenclStd100Op> for Opcode {
    fn from(op: OpenclStd100Op) -> Self {
        Opcode::Extended(ExtSet::OpenCl, op as u16)
    }
}

/// As assembly spells it: `OpIAdd`, `FMix`, `fmin`.
impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Opcode::Core(op) => f.write_str(&grammar::opcode_name(op as u16)),
            Opcode::Extended(set, number) => match set.instruction(number.into()) {
                Some(info) => f.write_str(info.opname),
                None => write!(f, "{set:?} {number}"),
            },
        }
    }
}

pub(super) type Evaluator = dyn Fn(&Constants<'_>) -> Result<Fold, Reason> + Send + Sync;
/// Gives one lane of the result from that lane of each operand.
pub(super) type LaneRule = dyn Fn(&[Scalar; 4], &Target) -> Result<u64, Reason> + Send + Sync;
type Partial = dyn Fn(&Site<'_>, bool) -> Option<Fold> + Send + Sync;

#[derive(Clone)]
pub(super) enum Body {
    /// An evaluator that works lane by lane, on this many operands.
    Lanes(usize, Arc<LaneRule>),
    Evaluator(Arc<Evaluator>),
    /// The flag tells it to swap the first two operands.
    Partial(Arc<Partial>),
}

impl Body {
    /// What it makes of `site` as an evaluator. `first` stands in for the first operand.
    pub fn evaluate(&self, site: &Site<'_>, first: Option<&Value>) -> Result<Fold, Reason> {
        use super::evaluate::{run, run_lanes};
        match self {
            Body::Lanes(arity, lane) => run_lanes(site, first, *arity, &**lane),
            Body::Evaluator(evaluator) => run(site, first, &**evaluator),
            Body::Partial(_) => Err(Reason::NOT_CONSTANT),
        }
    }
}

/// A named rule of a [`Registry`].
#[derive(Clone)]
pub struct Rule {
    pub(super) name: &'static str,
    pub(super) doc: &'static str,
    pub(super) opcodes: SmallVec<[Opcode; 2]>,
    pub(super) needs: Flags,
    pub(super) skips_flush: bool,
    pub(super) body: Body,
}

impl Rule {
    /// The name under which its folds are reported.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, in a line.
    pub fn doc(&self) -> &'static str {
        self.doc
    }

    /// The instructions that it applies to.
    pub fn opcodes(&self) -> &[Opcode] {
        &self.opcodes
    }

    /// The float freedoms that it needs. An exact rule needs none.
    pub fn needs(&self) -> Flags {
        self.needs
    }

    /// Whether it computes the result of constant operands, as opposed to being a partial rule.
    pub fn is_evaluator(&self) -> bool {
        !matches!(self.body, Body::Partial(_))
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.doc)
    }
}

/// A rule being declared. [`lanes`](Self::lanes), [`evaluate`](Self::evaluate) or
/// [`partial`](Self::partial) gives it a body and adds it to the registry.
#[must_use = "a rule is added when it gets a body"]
pub struct RuleBuilder<'r> {
    registry: &'r mut Registry,
    name: &'static str,
    doc: &'static str,
    opcodes: SmallVec<[Opcode; 2]>,
    needs: Flags,
    skips_flush: bool,
    is_commutative: bool,
}

impl<'r> RuleBuilder<'r> {
    pub(super) fn new(registry: &'r mut Registry, opcode: Opcode, name: &'static str) -> Self {
        let opcodes = SmallVec::from_elem(opcode, 1);
        RuleBuilder {
            registry,
            name,
            doc: "",
            opcodes,
            needs: Flags::empty(),
            skips_flush: false,
            is_commutative: false,
        }
    }

    /// Applies the rule to these instructions as well.
    pub fn also<O: Into<Opcode>>(mut self, opcodes: impl IntoIterator<Item = O>) -> Self {
        self.opcodes.extend(opcodes.into_iter().map(Into::into));
        self
    }

    /// Says what the rule does, in a line.
    pub fn doc(self, doc: &'static str) -> Self {
        RuleBuilder { doc, ..self }
    }

    /// Tries a partial rule with its first two operands in both orders.
    pub fn commutative(self) -> Self {
        RuleBuilder { is_commutative: true, ..self }
    }

    /// Makes the rule inexact: it runs only under fast math, and only on an instruction to which
    /// the module grants all of these freedoms.
    pub fn needs(self, needs: Flags) -> Self {
        RuleBuilder { needs, ..self }
    }

    /// Says that the rule can drop a float operation, and with it the flushing of a denormal. It
    /// does not run where `DenormFlushToZero` may hold.
    pub fn skips_flush(self) -> Self {
        RuleBuilder { skips_flush: true, ..self }
    }

    /// Adds an evaluator that computes each lane of a scalar, vector or cooperative matrix from
    /// the same lane of each operand. A scalar operand serves every lane.
    ///
    /// `lane` takes one to four arguments, whose types say how to read the operands: `bool`,
    /// `u64` (extended with zeros), `i64` (extended with its sign), [`Int`](super::Int),
    /// [`Float`](super::Float), or `f64` (the exact value of any float).
    ///
    /// It returns a `bool`; a `u64`, `i64` or `i128`, which is cut to the result's width; a
    /// `Float`; an `f64`, which is rounded to nearest; or a `Result` of one with a [`Reason`].
    pub fn lanes<Args, F: LaneFn<Args>>(self, lane: F) {
        self.add_on_constants(
            F::ARITY,
            Body::Lanes(F::ARITY, Arc::new(move |lanes, to| lane.call(lanes, to))),
        );
    }

    /// Like [`lanes`](Self::lanes), for a conversion, which needs to know its target.
    pub(super) fn converts<A: FromLane, R: IntoLane>(
        self,
        lane: impl Fn(A, &Target) -> R + Send + Sync + 'static,
    ) {
        let lane =
            move |lanes: &[Scalar; 4], to: &Target| lane(A::from_lane(lanes[0], to)?, to).into_lane(to);
        self.add_on_constants(1, Body::Lanes(1, Arc::new(lane)));
    }

    /// Adds an evaluator that sees its first `arity` operands whole. They are all constant.
    ///
    /// It is called once for each float mode that the instruction may run under, and the
    /// instruction folds if the results agree.
    pub fn evaluate(
        self,
        arity: usize,
        evaluate: impl Fn(&Constants<'_>) -> Result<Value, Reason> + Send + Sync + 'static,
    ) {
        self.add_evaluator(arity, Arc::new(move |constants| evaluate(constants).map(Fold::Const)));
    }

    /// Like [`evaluate`](Self::evaluate), for an instruction that only moves parts around, so that
    /// `OpUndef` is as good an operand as a constant. [`Constants::part`] reads those.
    pub fn moves(self, arity: usize, evaluate: fn(&Constants<'_>) -> Result<Value, Reason>) {
        let patterns = [Pattern::CONSTANT | Pattern::UNDEF; Registry::PATTERNS];
        self.add(
            &patterns[..arity.min(patterns.len())],
            Body::Evaluator(Arc::new(move |constants| evaluate(constants).map(Fold::Const))),
        );
    }

    /// Adds a rule that is called with the first `N` operands if they match `patterns`. Only the
    /// first three operands can have a pattern other than [`Pattern::ANY`].
    pub fn partial<const N: usize>(
        self,
        patterns: [Pattern; N],
        rule: impl Fn(&Site<'_>, [Id; N]) -> Option<Fold> + Send + Sync + 'static,
    ) {
        let body = move |site: &Site<'_>, is_swapped: bool| {
            let operands = site.operands();
            if operands.len() < N && patterns[operands.len()] != Pattern::ABSENT {
                return None;
            }
            let mut ids = std::array::from_fn(|at| operands.get(at).map_or(Id::NONE, |&id| Id(id)));
            if let (true, [a, b, ..]) = (is_swapped, &mut ids[..]) {
                std::mem::swap(a, b);
            }
            rule(site, ids)
        };
        self.add(&patterns, Body::Partial(Arc::new(body)));
    }

    pub(super) fn add_evaluator(self, arity: usize, evaluator: Arc<Evaluator>) {
        self.add_on_constants(arity, Body::Evaluator(evaluator));
    }

    fn add_on_constants(self, arity: usize, body: Body) {
        let patterns = [Pattern::CONSTANT; Registry::PATTERNS];
        self.add(&patterns[..arity.min(patterns.len())], body);
    }

    fn add(self, patterns: &[Pattern], body: Body) {
        let RuleBuilder { registry, name, doc, opcodes, needs, skips_flush, is_commutative } = self;
        registry.add(Rule { name, doc, opcodes, needs, skips_flush, body }, patterns, is_commutative);
    }
}
