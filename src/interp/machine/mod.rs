//! Executes a [`Program`]: the subgroups of a workgroup take turns, each up to its next barrier.

mod access;
mod endless;
mod races;
mod registers;
mod subgroup;

use self::races::Races;
pub(super) use self::registers::evaluate;
use self::subgroup::Subgroup;
use super::host::Host;
use super::math::Noise;
use super::memory::{Address, Bytes, State};
use super::program::{EdgeIndex, MEMORY_LIMIT, Move, Program, Root, Step};
use super::stop::{Cause, Stop};
use super::types::DESCRIPTOR_STRIDE;
use super::value::{Cell, Register, Scalar, Slot, mix};
use super::workgroup::Workgroup;

type Result<T = ()> = std::result::Result<T, Cause>;

/// The state of one invocation.
#[derive(Clone, Default)]
struct Invocation {
    registers: Vec<Cell>,
    memory: Bytes,
    /// The position of the next step.
    next: usize,
    calls: Vec<Call>,
    /// Its local index.
    index: u32,
    /// The number of its effects so far, and of those that later reads may see.
    effects: u64,
    state: u64,
}

#[derive(Clone, PartialEq)]
struct Call {
    /// The cell that says that the callee is running.
    busy: Slot,
    result: Register,
    resume: usize,
}

/// What the runs of one program hand on, so that none has to allocate it anew. No run sees
/// another's values, since a valid module defines each before it uses it.
#[derive(Default)]
pub(super) struct Workspace {
    idle: Vec<Invocation>,
    shared: Bytes,
    /// How often each edge has been taken, and the edges for which that is not zero.
    counts: Vec<u32>,
    taken: Vec<EdgeIndex>,
}

/// How to run.
#[derive(Clone, Default)]
pub(super) struct Manner {
    /// The number of steps allowed. A step on a large value counts for several.
    pub fuel: u64,
    pub noise: Noise,
    /// Whether an undefined condition or pointer stands for its bits, and does not stop the run.
    pub is_lenient: bool,
    /// Whether a load through an undefined pointer gives an undefined value, as under robust buffer
    /// access. Tiled shaders look up rows that nobody has listed, and never use them.
    pub is_robust: bool,
    /// Whether to ask, when the fuel runs out, if the loop is endless.
    pub suspects_loops: bool,
    /// Whether the host invents what other shaders and invocations do.
    pub is_invented: bool,
    pub sharing: Sharing,
    pub schedule: Schedule,
}

/// How the invocations of a subgroup share their time.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Schedule {
    /// In lockstep. Where the order is open, the lower index goes first.
    #[default]
    Forward,
    /// Likewise, with the higher index first.
    Backward,
    /// Each runs alone from barrier to barrier, and the host invents what the others contribute.
    Apart,
}

/// What comes after a step.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    /// A branch, a call or a return has chosen the next step.
    Jump,
    /// The step is still to be done, by all the invocations that run it together.
    Shared,
    Barrier,
    End,
}

/// What becomes of the workgroup's variables.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Sharing {
    /// They are undefined until written.
    #[default]
    Real,
    /// They hold what the invocations that do not run might have left there.
    Invented,
    /// Likewise, and the host keeps those that are watchable in this region.
    Watched(Address),
}

/// One run of a program.
pub(super) struct Machine<'a> {
    program: &'a Program,
    workspace: &'a mut Workspace,
    host: &'a mut dyn Host,
    pub manner: Manner,
    /// A hash of the branches taken, and of the addresses used.
    pub path: u64,
    /// Whether something was computed from an undefined operand.
    pub has_gambled: bool,
    /// Whether an undefined condition or pointer stood for its bits.
    pub has_guessed: bool,
    /// An edge after which to stop as if out of fuel. It becomes `None` then.
    pause: Option<EdgeIndex>,
    /// Only a run with [`Schedule::Backward`] looks for them.
    races: Option<Box<Races>>,
    cells: Vec<Cell>,
    values: Vec<(Scalar, Cell)>,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        workspace: &'a mut Workspace,
        host: &'a mut dyn Host,
        manner: Manner,
    ) -> Self {
        workspace.counts.resize(program.edges.len(), 0);
        workspace.shared.grow(program.shared_size);
        let (cells, values) = Default::default();
        Machine {
            program,
            workspace,
            host,
            races: (manner.schedule == Schedule::Backward).then(Box::default),
            manner,
            path: 0,
            has_gambled: false,
            has_guessed: false,
            pause: None,
            cells,
            values,
        }
    }

    /// Runs the invocations of `workgroup` that have these local indices. In lockstep those must
    /// be the first of their subgroups.
    pub fn run(
        &mut self,
        root: &Root,
        workgroup: &Workgroup,
        indices: impl ExactSizeIterator<Item = u32>,
    ) -> std::result::Result<(), Stop> {
        let (mut active, fuel) = (Vec::new(), self.manner.fuel);
        let started = indices.len() as u64;
        let mut outcome = self.schedule(root, workgroup, indices, &mut active);
        // The last is the one that stopped, and it has stepped past the culprit.
        let at = active.last().map_or(0, |subgroup: &Subgroup| subgroup.next().saturating_sub(1));
        if let (Err(Cause::OutOfFuel), Some(subgroup)) = (outcome, active.last_mut())
            && self.manner.suspects_loops
            && self.manner.schedule == Schedule::Apart
        {
            self.take_counts();
            // One invocation's share of the fuel is enough to go round any of its loops.
            if self.is_endless(&mut subgroup.invocations[0], 2 * fuel / started.max(1)) {
                outcome = Err(Cause::Endless);
            }
        }
        self.workspace.idle.extend(active.into_iter().flat_map(|subgroup| subgroup.invocations));
        outcome.map_err(|cause| Stop { cause, inst: self.program.origins[at] })
    }

    /// Whether invocations that had diverged were seen to race.
    pub fn has_raced(&self) -> bool {
        self.races.as_ref().is_some_and(|races| races.is_found)
    }

    /// How often each edge was taken since this was last asked, in the order of the first time.
    pub fn take_counts(&mut self) -> Vec<(EdgeIndex, u32)> {
        let Workspace { counts, taken, .. } = self.workspace;
        taken.drain(..).map(|edge| (edge, std::mem::take(&mut counts[edge as usize]))).collect()
    }

    fn schedule(
        &mut self,
        root: &Root,
        workgroup: &Workgroup,
        indices: impl Iterator<Item = u32>,
        waiting: &mut Vec<Subgroup>,
    ) -> Result {
        let footprint =
            size_of_val(&self.program.registers[..]) + 2 * self.program.own_size + size_of::<Subgroup>();
        let size = if self.manner.schedule == Schedule::Apart { 1 } else { workgroup.subgroup_size };
        let (mut indices, mut is_first) = (indices.peekable(), true);
        while let Some(number) = indices.peek().map(|index| index / size) {
            let (mut subgroup, mut ready) = (Subgroup::default(), Ok(()));
            while let Some(index) = indices.next_if(|index| index / size == number && ready.is_ok()) {
                let others = waiting.len() * size as usize + subgroup.invocations.len();
                let own = subgroup.push(self.workspace.idle.pop().unwrap_or_default());
                ready = self.start(own, root, workgroup, index, std::mem::take(&mut is_first));
                if footprint.saturating_mul(others) > MEMORY_LIMIT {
                    ready = Err(Cause::OutOfMemory);
                }
            }
            self.take_turn(subgroup, size, ready, waiting)?;
        }
        while let Some(first) = waiting.first() {
            if !self.manner.is_invented && waiting.iter().any(|other| other.next() != first.next()) {
                return Err(Cause::OTHER_BARRIER);
            }
            let mut turns = std::mem::take(waiting);
            if self.manner.schedule == Schedule::Backward {
                turns.reverse();
            }
            for subgroup in turns {
                self.take_turn(subgroup, size, Ok(()), waiting)?;
            }
        }
        Ok(())
    }

    /// Runs `subgroup`, of `size` lanes, if it is `ready`. It goes to `waiting` unless it comes to its end.
    fn take_turn(
        &mut self,
        mut subgroup: Subgroup,
        size: u32,
        ready: Result,
        waiting: &mut Vec<Subgroup>,
    ) -> Result {
        let has_ended = ready.and_then(|()| match self.manner.schedule {
            Schedule::Apart => self.resume(&mut subgroup.invocations[0]),
            _ => self.advance(&mut subgroup, size),
        });
        match has_ended {
            Ok(true) => self.workspace.idle.extend(subgroup.invocations),
            _ => waiting.push(subgroup),
        }
        has_ended.map(drop)
    }

    fn start(
        &mut self,
        own: &mut Invocation,
        root: &Root,
        workgroup: &Workgroup,
        index: u32,
        is_first: bool,
    ) -> Result {
        own.registers.extend_from_slice(&self.program.registers[own.registers.len()..]);
        own.memory.grow(self.program.own_size);
        own.calls.drain(..).for_each(|call| own.registers[call.busy as usize].bits = 0);
        (own.index, own.effects, own.state) = (index, 0, 0);
        for &slot in &root.stage_variables {
            let first = Address(self.program.registers[slot as usize].bits);
            own.registers[slot as usize] = Cell::new(first.plus(u64::from(index) * DESCRIPTOR_STRIDE).0);
        }
        // Until it runs, a fault is blamed on its first step.
        own.next = self.program.blocks[root.block as usize] as usize + 1;
        for &number in &root.variables {
            let variable = &self.program.variables[number as usize];
            if is_first || !variable.is_shared {
                self.initialize(own, number)?;
            }
            if let Some((built_in, leaves)) = &variable.built_in {
                for (leaf, bits) in
                    leaves.iter().zip(workgroup.built_in(*built_in, index).unwrap_or_default())
                {
                    own.memory.write(
                        variable.start.saturating_add(leaf.offset as usize),
                        leaf.scalar,
                        Cell::new(bits),
                    )?;
                }
            }
        }
        for (position, &(slot, scalar)) in (0..).zip(&root.parameters) {
            own.registers[slot as usize] = Cell::new(self.host.argument(position, scalar)?);
        }
        own.next -= 1;
        Ok(())
    }

    /// Gives a variable its first contents.
    fn initialize(&mut self, own: &mut Invocation, number: u32) -> Result {
        let variable = &self.program.variables[number as usize];
        self.burn(variable.size as u64 / 256)?;
        let memory = if variable.is_shared { &mut self.workspace.shared } else { &mut own.memory };
        let is_foreign = variable.is_foreign
            && if variable.is_shared {
                self.manner.sharing != Sharing::Real
            } else {
                self.manner.is_invented
            };
        memory.fill(
            variable.start..variable.start + variable.size,
            if is_foreign { State::Foreign } else { State::Undefined },
        );
        if let Some((value, leaves)) = &variable.initializer {
            for (leaf, &cell) in leaves.iter().zip(&own.registers[value.range()]) {
                memory.write(variable.start.saturating_add(leaf.offset as usize), leaf.scalar, cell)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn burn(&mut self, fuel: u64) -> Result {
        self.manner.fuel = self.manner.fuel.checked_sub(fuel).ok_or(Cause::OutOfFuel)?;
        Ok(())
    }

    /// Runs `own` alone up to a barrier or its end, and says whether it has ended.
    fn resume(&mut self, own: &mut Invocation) -> Result<bool> {
        loop {
            match self.step(own)? {
                Flow::Next | Flow::Jump => {}
                Flow::Shared => self.alone(&self.program.steps[own.next - 1], own)?,
                flow => return Ok(flow == Flow::End),
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, own: &mut Invocation) -> Result<Flow> {
        let (step, cost) = (&self.program.steps[own.next], self.program.costs[own.next]);
        own.next += 1;
        self.burn(cost.into())?;
        match *step {
            Step::Word(ref word) => self.has_gambled |= word.execute(&mut own.registers),
            Step::Load { to, pointer, ref leaves }
                if self.manner.is_robust && own.registers[pointer as usize].undefined =>
            {
                self.load_anywhere(own, to, Address(own.registers[pointer as usize].bits), leaves);
            }
            Step::Load { to, pointer, ref leaves } => {
                let address = self.pointer(own, pointer)?;
                for (slot, leaf) in (to as usize..).zip(leaves.iter()) {
                    own.registers[slot] = self.read(own, address.plus(leaf.offset), leaf.scalar)?;
                }
            }
            Step::Store { pointer, from, ref leaves } => {
                let address = self.pointer(own, pointer)?;
                for (slot, leaf) in (from as usize..).zip(leaves.iter()) {
                    self.write(own, address.plus(leaf.offset), leaf.scalar, own.registers[slot])?;
                }
            }
            Step::Variable(number) => self.initialize(own, number)?,
            Step::CopyBytes { target, source, size } => self.copy_bytes(own, [target, source], size)?,
            Step::ArrayLength { to, pointer, offset, stride } => {
                let address = self.pointer(own, pointer)?.plus(offset);
                let length = self.host.array_length(address, stride)?;
                own.registers[to.slot as usize] = Cell::new(length & to.scalar.mask());
            }
            Step::Opaque(ref opaque) => self.opaque(own, opaque)?,
            Step::Tile(ref tile) => self.tile(own, tile)?,
            Step::Texel(ref texel) => self.texel(own, texel)?,
            Step::Collective(_) | Step::Uniform(_) | Step::UniformDescriptor(_) => return Ok(Flow::Shared),

            Step::Branch(edge) => return self.follow(own, edge),
            Step::BranchConditional { condition, edges } => {
                let edge = edges[self.decide(own, condition)? as usize & 1];
                return self.choose(own, edge);
            }
            Step::Switch { selector, ref cases, default } => {
                let value = self.decide(own, selector)?;
                let found = cases.binary_search_by_key(&value, |case| case.0);
                return self.choose(own, found.map_or(default, |at| cases[at].1));
            }
            Step::Call { edge, result, busy } => {
                if std::mem::replace(&mut own.registers[busy as usize].bits, 1) != 0 {
                    return Err(Cause::Unsupported("the call is recursive"));
                }
                own.calls.push(Call { busy, result, resume: own.next });
                return self.follow(own, edge);
            }
            Step::Return(value) => {
                let Some(call) = own.calls.pop() else { return Ok(Flow::End) };
                own.registers[call.busy as usize].bits = 0;
                if value.map_or(0, |value| value.cells) != call.result.cells {
                    return Err(Cause::ILL_TYPED);
                }
                if let Some(from) = value {
                    registers::copy(&mut own.registers, Move { to: call.result.slot, from });
                }
                own.next = call.resume;
                return Ok(Flow::Jump);
            }
            Step::Barrier => return Ok(Flow::Barrier),
            Step::Exit => return Ok(Flow::End),
            Step::Fail(cause) => return Err(cause),
            _ => self.has_gambled |= evaluate(step, &mut own.registers, &mut self.manner.noise)?,
        }
        Ok(Flow::Next)
    }

    /// The bits of a value on which control depends.
    #[inline]
    fn decide(&mut self, own: &Invocation, slot: Slot) -> Result<u64> {
        let cell = own.registers[slot as usize];
        if cell.undefined {
            if !self.manner.is_lenient {
                return Err(Cause::Undefined("it depends on an undefined value"));
            }
            self.has_guessed = true;
        }
        Ok(cell.bits)
    }

    #[inline]
    fn choose(&mut self, own: &mut Invocation, edge: EdgeIndex) -> Result<Flow> {
        self.path = mix(self.path, edge.into());
        self.follow(own, edge)
    }

    #[inline]
    fn follow(&mut self, own: &mut Invocation, index: EdgeIndex) -> Result<Flow> {
        let count = &mut self.workspace.counts[index as usize];
        if *count == 0 {
            self.workspace.taken.push(index);
        }
        *count = count.saturating_add(1);
        let edge = &self.program.edges[index as usize];
        if let [one @ Move { from: Register { cells: 1, .. }, .. }] = edge.moves[..] {
            registers::copy(&mut own.registers, one);
        } else if !edge.moves.is_empty() {
            self.cells.clear();
            edge.moves
                .iter()
                .for_each(|one| self.cells.extend(own.registers[one.from.range()].iter().copied()));
            self.burn(self.cells.len() as u64 / 4)?;
            let mut cells = self.cells.iter();
            for one in &edge.moves {
                let to = Register { slot: one.to, ..one.from };
                own.registers[to.range()].iter_mut().zip(&mut cells).for_each(|(to, from)| *to = *from);
            }
        }
        own.next = self.program.blocks[edge.block as usize] as usize;
        self.pause.take_if(|pause| *pause == index).map_or(Ok(Flow::Jump), |_| Err(Cause::OutOfFuel))
    }
}
