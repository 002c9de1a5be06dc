//! Inserting, rewriting, replacing and removing instructions.

use rustc_hash::FxHashSet;
use spirv::Op;

use super::{EditError, Editor, Home, Point};
use crate::grammar::{self, Facts, Places, Section};
use crate::ir::{Id, InstId, Module};

impl Editor<'_> {
    pub(super) fn misplaced(op: Op) -> EditError {
        EditError::Misplaced(grammar::opcode_name(op as u16))
    }

    /// Checks that such an instruction could be read.
    pub(super) fn check(
        &mut self,
        op: Op,
        ty: Option<Id>,
        has_result: bool,
        operands: &[u32],
    ) -> Result<(), EditError> {
        let info = grammar::info(op);
        let has_shape = (info.has_type, info.has_result) == (ty.is_some(), has_result)
            && operands.len() <= Module::MAX_OPERANDS;
        let classified =
            self.module.classify(info, operands).ok().filter(|it| has_shape && it.unknown.is_none());
        let ids = classified.ok_or_else(|| EditError::Operands(grammar::opcode_name(op as u16)))?.ids;
        let listed =
            if op == Op::EntryPoint { operands.len().min(grammar::IdMask::WORDS) } else { operands.len() };
        let mut named = (0..listed).filter(|&at| ids.contains(at)).map(|at| Id(operands[at])).chain(ty);
        named.try_for_each(|id| self.check_defined(id))
    }

    pub(super) fn check_defined(&mut self, id: Id) -> Result<(), EditError> {
        self.home(self.module.def_id(id)).map(drop).ok_or(EditError::Undefined(id))
    }

    /// The position of the function and of the block that hold `inst`, and its own.
    pub(super) fn locate(&mut self, inst: InstId) -> Result<(usize, usize, Option<usize>), EditError> {
        let Some(Home::Block(function, label)) = self.home(inst) else {
            return Err(Self::misplaced(self.module.inst(inst).op()));
        };
        let block = self.index().blocks[&label];
        Ok((
            function,
            block,
            self.module.functions[function].blocks[block].insts.iter().position(|&it| it == inst),
        ))
    }

    pub(super) fn resolve(&mut self, point: Point) -> Result<(usize, usize, usize), EditError> {
        let anchor = match point {
            Point::Before(inst) | Point::After(inst) => inst,
            Point::StartOf(label) => self.module.definition(label).ok_or(EditError::Undefined(label))?,
        };
        let (function, block, at) = self.locate(anchor)?;
        let own = &self.module.functions[function].blocks[block];
        let at = at.map_or(0, |at| at + usize::from(matches!(point, Point::After(_))));
        Ok((function, block, at.max(own.body_start(self.module)).min(own.body_end(self.module))))
    }

    /// Inserts an instruction that has a result, and gives that. A phi or a variable goes to the top of the block.
    ///
    /// # Errors
    ///
    /// If the opcode has no result or may not stand inside a block, or the operands do not suit it.
    pub fn insert_value(&mut self, point: Point, op: Op, ty: Id, operands: &[u32]) -> Result<Id, EditError> {
        self.insert(point, op, Some(ty), operands).map(|inst| self.module.inst(inst).result())
    }

    /// Inserts an instruction that has no result. A merge instruction goes right before the terminator.
    ///
    /// # Errors
    ///
    /// As for [`Editor::insert_value`].
    pub fn insert_statement(&mut self, point: Point, op: Op, operands: &[u32]) -> Result<InstId, EditError> {
        self.insert(point, op, None, operands)
    }

    fn insert(
        &mut self,
        point: Point,
        op: Op,
        ty: Option<Id>,
        operands: &[u32],
    ) -> Result<InstId, EditError> {
        if !grammar::info(op).places.intersects(Places::BLOCK) {
            return Err(Self::misplaced(op));
        }
        self.check(op, ty, ty.is_some(), operands)?;
        let (function, block, at) = self.resolve(point)?;
        let result = if ty.is_some() { self.module.fresh_id() } else { Id::NONE };
        let inst = self.module.create(op, ty.unwrap_or(Id::NONE), result, operands);
        self.place(inst, (function, block, at));
        Ok(inst)
    }

    fn place(&mut self, inst: InstId, (function, block, at): (usize, usize, usize)) {
        let op = self.module.inst(inst).op();
        let block = &mut self.module.functions[function].blocks[block];
        let at = match op {
            Op::Phi | Op::Variable | Op::UntypedVariableKHR => 0,
            Op::SelectionMerge | Op::LoopMerge => block.insts.len() - 1,
            _ => at,
        };
        block.insts.insert(at, inst);
        let home = Home::Block(function, block.label);
        self.note(inst, home);
    }

    /// Inserts a copy of `inst`, with a result of its own that has the same decorations.
    ///
    /// # Errors
    ///
    /// If `inst` could not be inserted at `point`.
    pub fn duplicate(&mut self, inst: InstId, point: Point) -> Result<InstId, EditError> {
        self.check_movable(inst)?;
        let (place, original) = (self.resolve(point)?, self.module.inst(inst).result_id());
        let result = original.map_or(Id::NONE, |_| self.module.fresh_id());
        let copy = self.module.duplicate(inst, result);
        self.place(copy, place);
        original.map_or(Ok(()), |original| self.copy_decorations(original, result))?;
        Ok(copy)
    }

    /// Takes instructions out of their blocks, and puts them at `point` in this order.
    ///
    /// # Errors
    ///
    /// If one of them must stay in its place, as a phi or a terminator must, or `point` is at one of them.
    pub fn move_to(&mut self, insts: &[InstId], point: Point) -> Result<(), EditError> {
        insts.iter().try_for_each(|&inst| self.check_movable(inst))?;
        if let Point::Before(anchor) | Point::After(anchor) = point
            && insts.contains(&anchor)
        {
            return Err(Self::misplaced(self.module.inst(anchor).op()));
        }
        self.resolve(point)?;
        self.take_out(&insts.iter().copied().collect());
        let (function, block, at) = self.resolve(point)?;
        let block = &mut self.module.functions[function].blocks[block];
        block.insts.splice(at..at, insts.iter().copied());
        let home = Home::Block(function, block.label);
        insts.iter().for_each(|&inst| self.note(inst, home));
        Ok(())
    }

    fn check_movable(&mut self, handle: InstId) -> Result<(), EditError> {
        let is_in_block = matches!(self.home(handle), Some(Home::Block(..)));
        let inst = self.module.inst(handle);
        let is_tied = inst.is_terminator()
            || grammar::names_code(inst.op()) && inst.op() != Op::FunctionCall
            || matches!(inst.op(), Op::Label | Op::Phi | Op::Variable | Op::UntypedVariableKHR);
        if is_in_block && !is_tied && !inst.is_opaque() { Ok(()) } else { Err(Self::misplaced(inst.op())) }
    }

    /// Takes `insts` out of their lists, with one sweep over each.
    fn take_out(&mut self, insts: &FxHashSet<InstId>) {
        let mut homes = FxHashSet::default();
        for &inst in insts {
            let Some(home) = self.index().homes.remove(&inst) else { continue };
            self.drop_answers(inst, home);
            homes.insert(home);
        }
        for home in homes {
            match home {
                Home::Section(section) => _ = self.module.retain_in(section, |_, it| !insts.contains(&it)),
                Home::Block(function, label) => {
                    let block = self.index().blocks[&label];
                    self.module.functions[function].blocks[block].insts.retain(|it| !insts.contains(it));
                }
                Home::Function(_) => {}
            }
        }
    }

    /// Gives `inst` another opcode and operands. It keeps its place, its result and its type.
    ///
    /// # Errors
    ///
    /// If the new instruction could not stand in its place, or the operands do not suit it.
    pub fn rewrite(&mut self, inst: InstId, op: Op, operands: &[u32]) -> Result<(), EditError> {
        let (old, info) = (self.module.inst(inst), grammar::info(op));
        let (ty, has_result, was_terminator) =
            (old.result_type(), old.result_id().is_some(), old.is_terminator());
        let is_same = old.op() == op && !old.is_opaque();
        let home = self.home(inst).filter(|home| match *home {
            _ if is_same => true,
            Home::Section(section) => info.places.intersects(Places::only(section)),
            Home::Block(..) if was_terminator => info.facts.contains(Facts::TERMINATOR),
            Home::Block(..) => info.places.intersects(Places::BLOCK),
            Home::Function(_) => false,
        });
        let home = home.ok_or_else(|| Self::misplaced(op))?;
        self.check(op, ty, has_result, operands)?;
        self.drop_answers(inst, home);
        self.module.rewrite(inst, op, operands);
        self.note_rewritten(inst, home);
        Ok(())
    }

    fn note_rewritten(&mut self, inst: InstId, home: Home) {
        self.note(inst, home);
        if home == Home::Section(Section::Globals) {
            self.module.reset_interner();
            self.follow_operands(inst);
        }
    }

    /// Moves what the global `user` names to before it, where a new constant or type is not.
    fn follow_operands(&mut self, user: InstId) {
        let mut pending = vec![user];
        while let Some(user) = pending.pop() {
            let inst = self.module.inst(user);
            let is_movable =
                |&id: &Id| self.module.def(id).op().is_constant() || self.module.def(id).is_type();
            let named: Vec<InstId> = inst
                .ids()
                .chain(inst.result_type())
                .filter(is_movable)
                .map(|id| self.module.def_id(id))
                .collect();
            let globals = &mut self.module.sections[Section::Globals as usize];
            for operand in named.into_iter().filter(|operand| operand.0 >= self.first_new) {
                let [at, from] = [user, operand].map(|inst| globals.iter().position(|&it| it == inst));
                if let Some((at, from)) = at.zip(from).filter(|(at, from)| from > at) {
                    globals[at..=from].rotate_right(1);
                    pending.push(operand);
                }
            }
        }
    }

    /// Gives `inst` another result type.
    ///
    /// # Errors
    ///
    /// If it has none, or `ty` is not a type.
    pub fn set_type(&mut self, inst: InstId, ty: Id) -> Result<(), EditError> {
        self.check_defined(ty)?;
        let suits = self.module.inst(inst).result_type().is_some() && self.module.def(ty).is_type();
        let home =
            self.home(inst).filter(|_| suits).ok_or_else(|| Self::misplaced(self.module.inst(inst).op()))?;
        self.module.set_type(inst, ty);
        self.note_rewritten(inst, home);
        Ok(())
    }

    /// Has `inst` name `new` wherever it names `old` as an operand.
    ///
    /// # Errors
    ///
    /// If `new` is not defined, or `inst` has been removed.
    pub fn replace_operand(&mut self, inst: InstId, old: Id, new: Id) -> Result<(), EditError> {
        self.check_defined(new)?;
        let home = self.home(inst).ok_or_else(|| Self::misplaced(self.module.inst(inst).op()))?;
        if self.module.map_ids(inst, |id| if id == old { new } else { id }) {
            self.note_rewritten(inst, home);
        }
        Ok(())
    }

    /// Has every user of `old` name `new`. The names and decorations of `old` stay with it.
    ///
    /// # Errors
    ///
    /// If `new` is not defined, or an unknown instruction may name `old`.
    pub fn replace_uses(&mut self, old: Id, new: Id) -> Result<(), EditError> {
        self.check_defined(new)?;
        if self.module.is_pinned(old) {
            return Err(EditError::StillUsed(old));
        }
        for user in self.uses(old) {
            if self.module.inst(user).ty() == old {
                self.set_type(user, new)?;
            }
            if !self.annotates(user, old) {
                self.replace_operand(user, old, new)?;
            }
        }
        Ok(())
    }

    /// Whether `inst` gives `id` a name or a decoration.
    pub(super) fn annotates(&mut self, inst: InstId, id: Id) -> bool {
        let is_annotation =
            matches!(self.home(inst), Some(Home::Section(Section::Names | Section::Annotations)));
        let inst = self.module.inst(inst);
        let is_group = matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
        is_annotation && (inst.ids().next() == Some(id)) != is_group
    }

    /// Removes an instruction, with the names and decorations of its result.
    ///
    /// # Errors
    ///
    /// If its result is still used, or it is a label, a terminator or a part of a function's frame.
    pub fn remove(&mut self, inst: InstId) -> Result<(), EditError> {
        self.remove_all(&[inst])
    }

    /// Removes instructions, which may use each other. This is quicker than one by one.
    ///
    /// # Errors
    ///
    /// As for [`Editor::remove`].
    pub fn remove_all(&mut self, insts: &[InstId]) -> Result<(), EditError> {
        let mut going: FxHashSet<InstId> = insts.iter().copied().collect();
        let (mut results, mut groups) = (FxHashSet::default(), Vec::new());
        for &inst in insts {
            let (op, result) = (self.module.inst(inst).op(), self.module.inst(inst).result_id());
            let may_go = op != Op::Label && !self.module.inst(inst).is_terminator();
            if !may_go || matches!(self.home(inst), None | Some(Home::Function(_))) {
                return Err(Self::misplaced(op));
            }
            let Some(result) = result else { continue };
            results.insert(result.0);
            if self.module.is_pinned(result) {
                return Err(EditError::StillUsed(result));
            }
            for user in self.uses(result) {
                match self.module.inst(user).op() {
                    _ if going.contains(&user) => {}
                    _ if !self.annotates(user, result) => return Err(EditError::StillUsed(result)),
                    Op::GroupDecorate | Op::GroupMemberDecorate => groups.push(user),
                    _ => _ = going.insert(user),
                }
            }
        }
        groups.sort_unstable();
        groups.dedup();
        for user in groups {
            let (op, operands) = (self.module.inst(user).op(), self.module.inst(user).operands());
            let targets = operands[1..].chunks(if op == Op::GroupDecorate { 1 } else { 2 });
            let kept = targets.filter(|target| !results.contains(&target[0])).flatten();
            let operands: Vec<u32> = operands[..1].iter().chain(kept).copied().collect();
            self.rewrite(user, op, &operands)?;
        }
        self.take_out(&going);
        self.changes += going.len();
        Ok(())
    }
}
