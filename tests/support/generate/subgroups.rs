//! What invocations do together: subgroup operations, atomics, and loops that serve them in turn.
//!
//! A module with several invocations asks for maximal reconvergence, so each of these has one result.

use spirv_fold::spirv::{Capability, Decoration, GroupOperation, MemoryAccess, Op, Scope};

use super::EXACT;
use super::builder::{Builder, Id, Value};
use super::control::Exits;
use super::loops::{MAX_REPEATS, MAX_TRIPS};
use super::resources::Snapshot;
use super::types::{BOOL, Shape, U32};

/// The atomics that give one result in any order. Each has a shared word of its own.
const COMMUTING: [Op; 5] = [Op::AtomicIAdd, Op::AtomicXor, Op::AtomicUMax, Op::AtomicSMin, Op::AtomicOr];

/// The shared word that invocations count in, one at a time.
const TURNS: u32 = COMMUTING.len() as u32;

impl Builder<'_> {
    fn collective(&mut self, op: Op, shape: Shape, operands: &[u32]) -> Id {
        use Capability::*;
        self.capabilities.extend([GroupNonUniformVote, GroupNonUniformBallot]);
        self.capabilities.extend([GroupNonUniformArithmetic, GroupNonUniformShuffle]);
        let scope = self.splat(U32, Scope::Subgroup as u64);
        self.op(op, shape, &[&[scope], operands].concat())
    }

    /// A word that is likely to differ between invocations, or at times a constant.
    fn contribution(&mut self) -> Id {
        match self.choose.below(4) {
            0 => self.invocation(),
            1 => self.input(&U32.into()),
            _ => self.operand(U32),
        }
    }

    /// A condition that is likely to part the invocations.
    fn divergent_condition(&mut self) -> Id {
        if self.choose.one_in(3) {
            return self.condition();
        }
        let bound = self.choose.below(4);
        let operands = [self.invocation(), self.splat(U32, bound.into())];
        self.comparison(U32, operands)
    }

    /// A subgroup operation that is defined whoever runs it: its opcode, result and operands.
    fn subgroup_operation(&mut self) -> (Op, Shape, Vec<u32>) {
        use GroupOperation::{ExclusiveScan, InclusiveScan, Reduce};
        use Op::*;
        let ballot = U32.of_lanes(4);
        let kind = self.choose.pick(&[Reduce, InclusiveScan, ExclusiveScan]) as u32;
        match self.choose.below(9) {
            0 => (GroupNonUniformElect, BOOL, Vec::new()),
            1 => (GroupNonUniformBallot, ballot, vec![self.condition()]),
            2 => (self.choose.pick(&[GroupNonUniformAll, GroupNonUniformAny]), BOOL, vec![self.condition()]),
            3 => (GroupNonUniformAllEqual, BOOL, vec![self.contribution()]),
            4 => (GroupNonUniformBroadcastFirst, U32, vec![self.contribution()]),
            5 => {
                let vote = self.condition();
                (
                    GroupNonUniformBallotBitCount,
                    U32,
                    vec![kind, self.collective(GroupNonUniformBallot, ballot, &[vote])],
                )
            }
            6 => {
                let yes = self.splat(BOOL, 1);
                let present = self.collective(GroupNonUniformBallot, ballot, &[yes]);
                let end = self.choose.pick(&[GroupNonUniformBallotFindMSB, GroupNonUniformBallotFindLSB]);
                let lane = self.collective(end, U32, &[present]);
                (GroupNonUniformShuffle, U32, vec![self.contribution(), lane])
            }
            _ => {
                let sums = [GroupNonUniformIAdd, GroupNonUniformIMul, GroupNonUniformBitwiseXor];
                let others = [GroupNonUniformUMin, GroupNonUniformSMax, GroupNonUniformBitwiseAnd];
                (self.choose.pick([sums, others].as_flattened()), U32, vec![kind, self.contribution()])
            }
        }
    }

    /// Observes a subgroup operation. It may come again where fewer invocations run, or only there.
    pub fn subgroup_statement(&mut self) {
        let (op, shape, operands) = self.subgroup_operation();
        let run = |this: &mut Self| Value { id: this.collective(op, shape, &operands), ty: shape.into() };
        // The lane that a shuffle reads might not be among the fewer.
        let form = if op == Op::GroupNonUniformShuffle { 0 } else { self.choose.below(4) };
        if form < 3 {
            let value = run(self);
            self.function.scope.values.push(value.clone());
            self.observe(value);
        }
        if form >= 2 {
            let condition = self.divergent_condition();
            let value = self.value_if(condition, run);
            self.observe(value);
        }
    }

    /// A value that is decorated `Uniform` in the one branch where it is so.
    pub fn uniform_in_branch(&mut self) {
        let (index, [one, two]) = (self.invocation(), [1, 2].map(|bits| self.splat(U32, bits)));
        let is_high = self.op(Op::UGreaterThanEqual, BOOL, &[index, two]);
        let value = self.value_if(is_high, |this| {
            let id = this.op(Op::ShiftRightLogical, U32, &[index, one]);
            this.decorate(id, Decoration::Uniform, &[]);
            Value { id, ty: U32.into() }
        });
        self.observe(value);
    }

    /// An atomic on one of the invocation's own words, or on a shared one whose old value goes unused.
    pub fn atomic(&mut self) {
        let is_shared = self.has_several && self.choose.one_in(2);
        let (op, pointer) = if is_shared {
            let at = self.choose.below(COMMUTING.len() as u32);
            (COMMUTING[at as usize], self.shared_word_pointer(at))
        } else {
            let others =
                [Op::AtomicExchange, Op::AtomicISub, Op::AtomicAnd, Op::AtomicLoad, Op::AtomicIIncrement];
            let index = EXACT.start + self.choose.below(2);
            (self.choose.pick([COMMUTING, others].as_flattened()), self.word_pointer(index))
        };
        let mut operands = vec![pointer, self.splat(U32, Scope::Device as u64), self.splat(U32, 0)];
        if !matches!(op, Op::AtomicLoad | Op::AtomicIIncrement) {
            operands.push(self.operand(U32));
        }
        let id = self.op(op, U32, &operands);
        if !is_shared && self.choose.one_in(2) {
            self.observe(Value { id, ty: U32.into() });
        }
    }

    /// `for (;;) if (my turn) { ...; break; }`. A turn goes to the first invocation that is left, or to
    /// all that want the same descriptor as it does, so that the index is uniform in the block that breaks.
    pub fn waterfall(&mut self) {
        if self.function.repeats * MAX_TRIPS > MAX_REPEATS {
            return;
        }
        let wanted = (!self.choose.one_in(3)).then(|| {
            let operands = [self.contribution(), self.splat(U32, 3)];
            self.op(Op::BitwiseAnd, U32, &operands)
        });
        let [header, turn, continuing, merge] = [(); 4].map(|()| self.fresh());
        self.jump(header);
        self.label(header);
        self.function.repeats *= MAX_TRIPS;
        // glslang gives the test a block and a selection of its own.
        let rest = self.choose.one_in(2).then(|| self.fresh());
        if rest.is_some() {
            let tester = self.fresh();
            self.emit(Op::LoopMerge, &[merge, continuing, 0]);
            self.jump(tester);
            self.label(tester);
        }
        let served = wanted.map(|wanted| self.collective(Op::GroupNonUniformBroadcastFirst, U32, &[wanted]));
        let is_mine = match served.zip(wanted) {
            Some((served, wanted)) => self.op(Op::IEqual, BOOL, &[served, wanted]),
            None => self.collective(Op::GroupNonUniformElect, BOOL, &[]),
        };
        match rest {
            Some(rest) => self.emit(Op::SelectionMerge, &[rest, 0]),
            None => self.emit(Op::LoopMerge, &[merge, continuing, 0]),
        }
        self.branch(is_mine, [turn, rest.unwrap_or(continuing)]);
        let in_header = self.function.scope.clone();

        self.label(turn);
        let outer = self.function.exits;
        let exits = Exits { selection: None, switch: None, innermost_loop: None, uniform: served, ..outer };
        self.function.exits = exits;
        let copy = self.take_turn();
        if self.choose.one_in(3) {
            self.body(exits);
        }
        self.function.exits = outer;
        self.jump(merge);

        self.function.scope = in_header.clone();
        if let Some(rest) = rest {
            self.label(rest);
            self.jump(continuing);
        }
        self.label(continuing);
        self.jump(header);
        self.function.repeats /= MAX_TRIPS;
        self.merge(merge, &in_header);
        if let Some(copy) = copy.filter(|_| self.function.block.is_some()) {
            self.observe_copy(&copy);
        }
    }

    /// What is only right while the others wait. It may leave a copy to look at afterwards.
    fn take_turn(&mut self) -> Option<Snapshot> {
        if self.function.exits.uniform.is_none() {
            let (pointer, one) = (self.shared_word_pointer(TURNS), self.splat(U32, 1));
            let count = self.op(Op::Load, U32, &[pointer, MemoryAccess::VOLATILE.bits()]);
            let count = self.op(Op::IAdd, U32, &[count, one]);
            self.emit(Op::Store, &[pointer, count, MemoryAccess::VOLATILE.bits()]);
            return None;
        }
        match self.choose.below(3) {
            0 => {
                let record = self.table_record();
                self.read_record(&record);
            }
            1 => self.read_texel(),
            _ => {
                let record = self.table_record();
                return Some(self.copy_of(&record));
            }
        }
        None
    }
}
