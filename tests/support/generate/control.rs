//! Statements, selections, and the ways out of a construct (SPIR-V 2.11).

use std::collections::HashMap;

use spirv_fold::ir::TargetEnv;
use spirv_fold::spirv::{Op, SelectionControl, StorageClass};

use super::builder::{Builder, FILE, Id, Value};
use super::choices::Choices;
use super::constants::literal;
use super::memory::Pointer;
use super::operands::Leaves;
use super::types::{BOOL, Shape, U32};

const MAX_NESTING: u32 = 6;

/// What is defined, or written, on every path to some point. Both lists are in dominance order.
#[derive(Clone, Default)]
pub struct Scope {
    pub values: Vec<Value>,
    pub pointers: Vec<Pointer>,
}

impl Scope {
    fn intersect(&mut self, other: &Scope) {
        self.values.retain(|value| other.values.iter().any(|other| other.id == value.id));
        self.pointers.retain(|pointer| other.pointers.iter().any(|other| other.id == pointer.id));
    }
}

/// For each block that is not begun yet, the blocks that branch to it, with their scopes.
pub type Edges = HashMap<Id, Vec<(Id, Scope)>>;

/// Where a branch may go that leaves the innermost construct.
#[derive(Clone, Copy, Default)]
pub struct Exits {
    pub nesting: u32,
    /// The merge block of the innermost construct, if that is an `if`.
    pub selection: Option<Id>,
    pub switch: Option<Id>,
    /// The merge block and the continue target.
    pub innermost_loop: Option<[Id; 2]>,
    /// Within a continue construct, every path must reach the back edge.
    pub is_continuing: bool,
    /// An index of a descriptor that is the same in all the invocations that get here together.
    pub uniform: Option<Id>,
}

type Statement<'a> = fn(&mut Builder<'a>);

impl<'a> Builder<'a> {
    /// Statements, up to a step that ends them or one that no path gets past.
    pub fn body(&mut self, exits: Exits) {
        let (choices, outer) = (self.choose, self.function.exits);
        self.function.exits = Exits { nesting: outer.nesting + 1, ..exits };
        while self.function.block.is_some() {
            let Some(step) = self.steps.next() else { break };
            self.choose = Choices(step);
            if self.is_idiomatic {
                self.idioms();
                continue;
            }
            let nests = u32::from(outer.nesting < MAX_NESTING);
            let ends = u32::from(outer.nesting > 0);
            let several = u32::from(self.has_several);
            let initializes = self.function.undescribed.is_some();
            let statements: [(u32, Option<Statement<'a>>); 15] = [
                (44, Some(Self::simple_statement)),
                (14 * ends, None),
                (7 * nests, Some(Self::selection)),
                (3 * nests, Some(Self::switch)),
                (7 * nests, Some(Self::repetition)),
                (if initializes { 80 } else { 5 } * nests, Some(Self::call)),
                (nests, Some(Self::never_run)),
                (4 * ends, Some(Self::leave_if)),
                (3 * ends, Some(Self::leave)),
                (3 * ends, Some(Self::trace)),
                (3 * nests, Some(Self::copy_record)),
                (10 * several, Some(Self::subgroup_statement)),
                (several, Some(Self::uniform_in_branch)),
                (4 * several * nests, Some(Self::waterfall)),
                (5 * nests, Some(Self::ranged_input)),
            ];
            let Some(statement) = self.choose.weighted(&statements) else { break };
            self.locate();
            statement(self);
        }
        (self.choose, self.function.exits) = (choices, outer);
    }

    /// A statement that stays in its block.
    pub fn simple_statement(&mut self) {
        let statements: [(u32, Statement<'a>); 10] = [
            (12, |this| this.compute(Leaves::Any)),
            (3, Self::idioms),
            (4, |this| this.compute(Leaves::Constant)),
            (1, |this| this.compute(Leaves::Specialized)),
            (7, |this| {
                let class = this.choose.weighted(&[(4, StorageClass::Function), (1, StorageClass::Private)]);
                let ty = this.choose.any_type();
                this.declare_variable(class, &ty);
            }),
            (12, Self::store),
            (5, Self::observe_place),
            (3, Self::use_resource),
            (1, Self::atomic),
            (1, |this| {
                this.leaves = this.choose.pick(&[Leaves::Constant, Leaves::Any]);
                this.approximate();
                this.leaves = Leaves::Any;
            }),
        ];
        let statement = self.choose.weighted(&statements);
        if self.choose.one_in(16) {
            let line = self.steps.len() as u32;
            self.emit(Op::Line, &[FILE, line, 0]);
        }
        statement(self);
    }

    fn compute(&mut self, leaves: Leaves) {
        let (ty, is_observed) = (self.choose.any_type(), !self.choose.one_in(4));
        let value = Value { id: self.with_leaves(leaves, |this| this.expression(&ty)), ty };
        self.function.scope.values.push(value.clone());
        self.describe_local(value.id, false);
        if is_observed {
            self.observe(value);
        }
    }

    /// Shows that this point was reached.
    pub fn trace(&mut self) {
        let mark = self.fresh();
        let id = self.splat(U32, mark.into());
        self.observe(Value { id, ty: U32.into() });
    }

    /// Ends the current block, if there is one, with a branch to `targets`.
    pub fn terminate(&mut self, op: Op, operands: &[u32], targets: &[Id]) {
        let Some(block) = self.function.block.take() else { return };
        self.define_described();
        self.emit(op, operands);
        for &target in targets {
            let edges = self.function.edges.entry(target).or_default();
            if edges.iter().all(|(from, _)| *from != block) {
                edges.push((block, self.function.scope.clone()));
            }
        }
    }

    pub fn jump(&mut self, target: Id) {
        self.terminate(Op::Branch, &[target], &[target]);
    }

    pub fn branch(&mut self, condition: Id, targets: [Id; 2]) {
        self.terminate(Op::BranchConditional, &[condition, targets[0], targets[1]], &targets);
    }

    /// Branches to one of `targets`, either way round.
    fn branch_on_something(&mut self, merge: Option<Id>, mut targets: [Id; 2]) {
        let condition = self.condition();
        targets.rotate_left(self.choose.below(2) as usize);
        if let Some(merge) = merge {
            self.selection_merge(merge);
        }
        self.branch(condition, targets);
    }

    fn selection_merge(&mut self, merge: Id) {
        use SelectionControl as Hint;
        let hint = self.choose.weighted(&[(5, Hint::NONE), (2, Hint::FLATTEN), (1, Hint::DONT_FLATTEN)]);
        self.emit(Op::SelectionMerge, &[merge, hint.bits()]);
    }

    /// `if (condition)`, around what `then` adds. Gives the edges into the block after it.
    pub fn only_if(&mut self, condition: Id, then: impl FnOnce(&mut Self)) -> Vec<(Id, Scope)> {
        let ([arm, merge], header) = ([(); 2].map(|()| self.fresh()), self.function.scope.clone());
        self.selection_merge(merge);
        self.branch(condition, [arm, merge]);
        self.label(arm);
        then(self);
        self.jump(merge);
        self.function.scope = header;
        self.label(merge)
    }

    /// What `make` gives if `condition` holds, and a constant if not.
    pub fn value_if(&mut self, condition: Id, make: impl FnOnce(&mut Self) -> Value) -> Value {
        let mut made = None;
        let edges = self.only_if(condition, |this| made = Some(make(this)));
        let Value { id, ty } = made.expect("the arm was built");
        let otherwise = self.constant(&ty);
        Value { id: self.op(Op::Phi, &ty, &[otherwise, edges[0].0, id, edges[1].0]), ty }
    }

    /// Begins the block `label`, and returns the edges that lead there.
    pub fn label(&mut self, label: Id) -> Vec<(Id, Scope)> {
        self.emit(Op::Label, &[label]);
        self.function.block = Some(label);
        self.function.edges.remove(&label).unwrap_or_default()
    }

    /// Begins the block `label`, with some phis. `header` is its scope if nothing leads there.
    /// Returns whether anything does.
    pub fn begin(&mut self, label: Id, header: &Scope) -> bool {
        let edges = self.label(label);
        let mut scope = edges.first().map_or(header, |(_, scope)| scope).clone();
        edges.iter().for_each(|(_, other)| scope.intersect(other));
        let phis = if edges.len() > 1 { self.choose.below(3) } else { self.choose.one_in(12).into() };
        for _ in 0..phis * u32::from(!edges.is_empty()) {
            let last = self.choose.pick(&edges).1.values.pop().filter(|_| self.choose.one_in(2));
            let ty = last.map_or_else(|| self.choose.pick(&[U32, BOOL, U32]).into(), |value| value.ty);
            let (mut operands, shared) = (Vec::new(), self.constant(&ty));
            for (block, scope) in &edges {
                let value = match self.choose.below(4) {
                    0 | 1 => self.among(&scope.values, &ty),
                    2 => Some(shared),
                    _ => None,
                };
                operands.extend([value.unwrap_or_else(|| self.constant(&ty)), *block]);
            }
            scope.values.push(Value { id: self.op(Op::Phi, &ty, &operands), ty });
        }
        self.function.scope = scope;
        !edges.is_empty()
    }

    /// Begins a merge block, and shows its last value at times. One that nothing leads to ends at
    /// once, or holds code like any other, as older front ends leave it.
    pub fn merge(&mut self, label: Id, header: &Scope) {
        let is_reached = self.begin(label, header);
        if !is_reached && !self.function.exits.is_continuing && !self.choose.one_in(3) {
            self.terminate(Op::Unreachable, &[], &[]);
        } else if let Some(value) = self.function.scope.values.last().filter(|_| self.choose.one_in(2)) {
            self.observe(value.clone());
        }
    }

    fn selection(&mut self) {
        let [then, otherwise, merge] = [(); 3].map(|()| self.fresh());
        let arms: &[Id] = match self.choose.below(32) {
            31 if self.env != TargetEnv::Vulkan1_3 && !self.has_several => &[then, then],
            0..14 => &[then, merge],
            _ => &[then, otherwise],
        };
        self.branch_on_something(Some(merge), [arms[0], arms[1]]);
        let header = self.function.scope.clone();
        for arm in [then, otherwise].into_iter().filter(|arm| arms.contains(arm)) {
            self.begin(arm, &header);
            self.body(Exits { selection: Some(merge), ..self.function.exits });
            self.jump(merge);
        }
        self.merge(merge, &header);
    }

    /// `if (buffer[0] != 0)`, around undefined behaviour.
    fn never_run(&mut self) {
        let [then, merge] = [(); 2].map(|()| self.fresh());
        let operands = [self.load_word(0), self.splat(U32, 0)];
        let condition = self.op(Op::INotEqual, BOOL, &operands);
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.branch(condition, [then, merge]);
        let header = self.function.scope.clone();
        self.begin(then, &header);
        self.misbehave();
        if !self.function.exits.is_continuing && self.choose.one_in(3) {
            self.terminate(Op::Unreachable, &[], &[]);
        }
        self.jump(merge);
        self.merge(merge, &header);
    }

    fn switch(&mut self) {
        let shape = self.choose.integer(1);
        let selector = if self.choose.one_in(3) { self.operand(shape) } else { self.masked(shape, 3) };
        self.switch_on(selector, shape, |_| ());
    }

    /// A switch, each of whose cases begins with `start`.
    pub fn switch_on(&mut self, selector: Id, shape: Shape, start: Statement<'a>) {
        let merge = self.fresh();
        let cases: Vec<_> = (0..1 + self.choose.below(4)).map(|_| self.fresh()).collect();
        let default = self.choose.pick(&[&cases[..], &[merge]].concat());

        let (mut operands, mut targets) = (vec![selector, default], vec![default]);
        let mut unused = vec![0, 1, 2, 3, 4, 5, 7, 8, shape.mask(), 1 << (shape.width - 1)];
        for &case in cases.iter().chain([&merge]) {
            // A case needs a literal, unless it is the default.
            let least = u32::from(case != default && case != merge);
            for _ in 0..least + u32::from(self.choose.one_in(4)) {
                let bound = if self.choose.one_in(4) { unused.len() } else { unused.len().min(2) };
                operands.extend(literal(shape, unused.remove(self.choose.below(bound as u32) as usize)));
                operands.push(case);
                targets.push(case);
            }
        }
        self.selection_merge(merge);
        self.terminate(Op::Switch, &operands, &targets);

        let header = self.function.scope.clone();
        for (index, &case) in cases.iter().enumerate() {
            self.begin(case, &header);
            start(self);
            let outer = self.function.exits;
            self.function.exits = Exits { selection: None, switch: Some(merge), ..outer };
            self.body(self.function.exits);
            // Whether invocations reconverge where one case falls into another is left open.
            self.end_case(cases.get(index + 1).copied().filter(|_| !self.has_several), merge);
            self.function.exits = outer;
        }
        self.merge(merge, &header);
    }

    /// Breaks, falls into the `next` case or leaves some other way, perhaps on a condition.
    fn end_case(&mut self, next: Option<Id>, merge: Id) {
        match (self.choose.below(8), next) {
            _ if self.function.block.is_none() => {}
            (2..4, Some(next)) => self.jump(next),
            (4..6, Some(next)) => {
                let (rest, header) = (self.fresh(), self.function.scope.clone());
                self.branch_on_something(None, [next, rest]);
                self.begin(rest, &header);
                self.trace();
            }
            (6, _) => self.leave(),
            (7, _) => self.leave_if(),
            _ => {}
        }
        self.jump(merge);
    }

    /// The blocks that a `break` or a `continue` can go to.
    fn ways_out(&self) -> Vec<Id> {
        let Exits { switch, innermost_loop, .. } = self.function.exits;
        innermost_loop.into_iter().flatten().chain(switch).collect()
    }

    /// `break`, `continue` or `return`.
    fn leave(&mut self) {
        let ways = self.ways_out();
        if !ways.is_empty() && (self.function.exits.is_continuing || !self.choose.one_in(4)) {
            let target = self.choose.pick(&ways);
            self.jump(target);
        } else if !self.function.exits.is_continuing {
            self.finish();
        }
    }

    /// Leaves on a condition, with a selection of its own or without.
    pub fn leave_if(&mut self) {
        let ways = [self.ways_out(), Vec::from_iter(self.function.exits.selection)].concat();
        let (next, header) = (self.fresh(), self.function.scope.clone());
        if ways.is_empty() || self.choose.one_in(2) {
            let then = self.fresh();
            self.branch_on_something(Some(next), [then, next]);
            self.begin(then, &header);
            self.leave();
            self.jump(next);
        } else {
            let [way, other] = [(); 2].map(|()| self.choose.pick(&ways));
            if way != other && self.choose.one_in(4) {
                return self.branch_on_something(None, [way, other]);
            }
            self.branch_on_something(None, [way, next]);
        }
        self.begin(next, &header);
    }
}
