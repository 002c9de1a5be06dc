//! Functions, blocks, dominance, phis and branches (§2.4, §2.16.1, §3.3.9, §3.3.17).

use spirv::{Capability, Decoration, FPFastMathMode, LoopControl, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::ids::Sites;
use super::limits::{Limit, Traits};
use super::operation::Operation;
use super::structure::Structure;
use super::table::Table;
use crate::analysis::{BlockIndex, Cfg, Dominators, Edges};
use crate::grammar::{self, Effect, Places};
use crate::ir::{Block, Function, Id, Inst, InstId};

/// What a function means for the entry points that reach it.
#[derive(Default)]
pub(super) struct Summary {
    /// The functions and global variables that it names, each once.
    pub uses: Vec<Id>,
    /// The functions that it calls.
    pub calls: Vec<Id>,
    /// The limits on its code, each with the first instruction that has it.
    pub limits: Vec<(Limit, InstId)>,
}

/// The walk over the functions. Its tables are reused from one to the next.
struct Walk<'c, 'm> {
    checker: &'c Checker<'m>,
    sites: &'c Sites<'m>,
    /// The traits of any entry point.
    traits: Traits,
    cfg: Cfg,
    dominators: Dominators,
    /// The current function, as in [`super::ids::Site::function`].
    number: u32,
    summary: Summary,
    /// For a variable or function, the last function that named it. For a label, the place of
    /// the last phi that did.
    last_user: Table<'m, u32>,
}

impl<'m> Checker<'m> {
    /// Checks every function, and gives their summaries in the same order.
    pub(super) fn check_functions(&self, sites: &Sites<'m>) -> Checked<Vec<Summary>> {
        let mut walk = Walk {
            checker: self,
            sites,
            cfg: Cfg::default(),
            dominators: Dominators::default(),
            number: 0,
            summary: Summary::default(),
            last_user: Table::new(self.module),
            traits: self.all_traits(),
        };
        // Declarations have no limits: only their uses do.
        self.limits.borrow_mut().clear();
        let mut structure = Structure::default();
        let mut summaries = Vec::with_capacity(self.module.functions().len());
        let mut follows_definition = false;
        for function in self.module.functions() {
            walk.number += 1;
            if self.excused.is_some() && (function.opaque || self.is_excused(self.module.def(function.id))) {
                summaries.push(Summary::default());
                continue;
            }
            at(self.module.def_id(function.id), || {
                ensure!(
                    !function.blocks.is_empty() || !follows_definition,
                    "declarations of functions must precede definitions"
                );
                self.check_function_head(sites, function)
            })?;
            follows_definition |= !function.blocks.is_empty();
            walk.check_body(function)?;
            structure.check(self.module, function, self.features.is_shader())?;
            summaries.push(std::mem::take(&mut walk.summary));
        }
        self.check_callees(sites, &summaries).map(|()| summaries)
    }

    /// Checks that the functions which are called have all the parameters of their types.
    fn check_callees(&self, sites: &Sites<'m>, summaries: &[Summary]) -> Checked {
        for &callee in summaries.iter().flat_map(|summary| &summary.calls) {
            let function = self.module.functions().get((sites.get(callee).function as usize).wrapping_sub(1));
            let count = self.function_type(callee)?.1.len();
            at(self.module.def_id(callee), || {
                let is_whole = function.is_none_or(|it| it.opaque || it.params.len() == count);
                ensure!(is_whole, "the function type has {count} parameters");
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The return type and parameter types of `function`, which must be one.
    pub(super) fn function_type(&self, function: Id) -> Checked<(Id, &[u32])> {
        let def = self.module.def(function);
        ensure!(def.op() == Op::Function, "{function} must be a function");
        let ty = self.module.def(def.id(1));
        ensure!(ty.op() == Op::TypeFunction, "the type of {function} must be an OpTypeFunction");
        Ok((ty.id(0), &ty.operands()[1..]))
    }

    fn check_function_head(&self, sites: &Sites, function: &Function) -> Checked {
        let (result, parameters) = self.function_type(function.id)?;
        let head = self.module.def(function.id);
        self.check_requirements(head)?;
        self.check_global_ids(sites, head, self.module.def_id(function.id))?;
        ensure!(head.ty() == result, "the result type must be the return type of the function type");
        // One that is never called may leave out its last parameters.
        ensure!(
            function.params.len() <= parameters.len(),
            "the function type has {} parameters",
            parameters.len()
        );
        for (&handle, &ty) in function.params.iter().zip(parameters) {
            let parameter = self.module.inst(handle);
            at(handle, || {
                ensure!(
                    parameter.op() == Op::FunctionParameter && parameter.ty() == Id(ty),
                    "this must be a parameter of type {}",
                    Id(ty)
                );
                Ok(())
            })?;
        }
        ensure!(
            function.blocks.is_empty() == self.is_imported(function.id),
            "imported functions, and only those, have no body"
        );
        Ok(())
    }

    pub(super) fn check_call(&self, it: Operation<'_>) -> Checked {
        use StorageClass::*;
        let (result, parameters) = self.function_type(it.id(0))?;
        ensure!(it.ty == result, "the result type must be the function's return type, {result}");
        ensure!(
            it.ids_from(1).len() == parameters.len(),
            "the function takes {} arguments",
            parameters.len()
        );
        for (argument, &ty) in it.ids_from(1).zip(parameters) {
            ensure!(
                self.module.type_of(argument) == Id(ty) || self.may_pass_unlegalized(argument, Id(ty)),
                "the argument {argument} must have the type {}",
                Id(ty)
            );
            let Some((class, _)) = self
                .pointer_type(Id(ty))
                .filter(|&(class, _)| self.is_logical(class) && !self.relaxes_pointers())
            else {
                continue;
            };
            let is_variable_pointer = self.expect_variable_pointer(class).is_ok();
            ensure!(
                is_variable_pointer
                    || matches!(
                        class,
                        UniformConstant | Function | Private | Workgroup | AtomicCounter | TileImageEXT
                    ),
                "a logical pointer to {class:?} storage cannot be an argument"
            );
            ensure!(
                is_variable_pointer
                    || class == UniformConstant
                    || matches!(
                        self.op_of(argument),
                        Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter
                    ),
                "the pointer argument {argument} must be a variable or a parameter"
            );
        }
        Ok(())
    }

    /// Before legalization, a pointer may be passed as one to a like type in another storage class.
    fn may_pass_unlegalized(&self, argument: Id, parameter: Id) -> bool {
        let pointees = self.module.pointee(self.module.type_of(argument)).zip(self.module.pointee(parameter));
        self.is_before_legalization()
            && pointees.is_some_and(|(given, wanted)| self.match_logically(given, wanted))
    }

    /// Checks a merge instruction or a terminator of a function that returns `result`.
    fn check_control(&self, inst: Inst<'_>, result: Id) -> Checked {
        match inst.op() {
            Op::Return => ensure!(self.op_of(result) == Op::TypeVoid, "the function must return a value"),
            Op::ReturnValue => {
                ensure!(
                    self.module.type_of(inst.id(0)) == result && self.op_of(result) != Op::TypeVoid,
                    "the value must have the function's return type, {result}, which must not be void"
                );
                if let Some((class, _)) = self
                    .pointer_type(result)
                    .filter(|&(class, _)| self.is_logical(class) && !self.relaxes_pointers())
                {
                    self.expect_variable_pointer(class)?;
                }
            }
            Op::BranchConditional => {
                ensure!(matches!(inst.operands().len(), 3 | 5), "there must be two branch weights or none");
                ensure!(
                    inst.id(1) != inst.id(2) || !self.features.is_at_least(6),
                    "from SPIR-V 1.6, the two labels must differ"
                );
                if inst.id(1) == inst.id(2) {
                    self.limit(Limit::never(Traits::RECONVERGES, "a branch with two equal labels"));
                }
            }
            Op::Switch => {
                ensure!(inst.cases().count() <= 16_383, "a switch may have 16383 cases at most");
                let selector = self.module.type_of(inst.id(0));
                inst.cases()
                    .try_for_each(|(literal, _)| self.check_literal_extension(selector, literal as u32))?;
            }
            Op::LoopMerge => {
                let control = LoopControl::from_bits_retain(inst.word(2));
                let unrolling = LoopControl::UNROLL | LoopControl::PEEL_COUNT | LoopControl::PARTIAL_COUNT;
                ensure!(
                    !(control.contains(LoopControl::DONT_UNROLL) && control.intersects(unrolling)),
                    "DontUnroll excludes Unroll, PeelCount and PartialCount"
                );
                let earlier = LoopControl::DEPENDENCY_LENGTH
                    | LoopControl::MIN_ITERATIONS
                    | LoopControl::MAX_ITERATIONS;
                ensure!(
                    !control.contains(LoopControl::ITERATION_MULTIPLE)
                        || inst.word(3 + (control & earlier).bits().count_ones() as usize) != 0,
                    "IterationMultiple must be above 0"
                );
            }
            _ => {}
        }
        Ok(())
    }
}

impl Walk<'_, '_> {
    fn check_body(&mut self, function: &Function) -> Checked {
        let module = self.checker.module;
        function.blocks.iter().try_for_each(|block| self.check_edges(block))?;
        // No rule asks about the graph of a single block that leads nowhere.
        let has_graph =
            function.blocks.iter().any(|block| module.inst(block.terminator()).targets().next().is_some())
                || function.blocks.len() > 1;
        if has_graph {
            self.cfg.rebuild(module, function, Edges::Branches);
            self.dominators.rebuild(&self.cfg);
        }
        self.summary.uses.reserve(16);
        for (index, block) in BlockIndex::all().zip(&function.blocks) {
            if has_graph {
                at(module.def_id(block.label), || self.check_block_order(function, index))?;
            }
            let mut is_head = true;
            for (position, &handle) in block.insts.iter().enumerate() {
                let inst = module.inst(handle);
                if self.checker.is_excused(inst) {
                    continue;
                }
                at(handle, || {
                    self.checker.check_requirements(inst)?;
                    self.check_operands(handle, inst, index)?;
                    // Most instructions are of these few kinds, which have no rule but their own.
                    let is_plain = match inst.op() {
                        Op::Load | Op::Store => self.checker.check_transfer(inst.into()).map(|()| true)?,
                        Op::AccessChain => self.checker.check_access_chain(inst.into()).map(|()| true)?,
                        Op::CompositeExtract => self.checker.check_composite(inst.into()).map(|()| true)?,
                        _ => self.checker.check_operation(inst.into()).map(|()| false)?,
                    };
                    self.checker.check_pointer_result(inst.into())?;
                    if is_plain {
                        is_head = false;
                        return Ok(());
                    }
                    self.check_place(inst, index, &block.insts[position + 1..], &mut is_head)?;
                    self.check_in_function(handle, index, function)
                })?;
                if self.traits.contains(Traits::FAST_MATH_DEFAULT) {
                    self.limit_float_decorations(inst);
                }
                if !self.checker.limits.borrow().is_empty() {
                    self.keep_limits(handle);
                }
            }
        }
        if has_graph && self.traits.contains(Traits::RECONVERGES) {
            self.limit_joins(function);
        }
        Ok(())
    }

    /// Checks the rules that set an instruction of `block` against the rest of its function.
    #[inline(always)]
    fn check_in_function(&mut self, handle: InstId, block: BlockIndex, function: &Function) -> Checked {
        let (checker, inst) = (self.checker, self.checker.module.inst(handle));
        match inst.op() {
            Op::Phi => self.check_phi(handle, inst, block, function),
            Op::FunctionCall => {
                self.summary.calls.push(inst.id(0));
                Ok(())
            }
            Op::Variable | Op::UntypedVariableKHR => checker.check_variable(inst.into(), true),
            Op::Nop => checker.check_newer(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                checker.check_forward_references(self.sites, inst, self.sites.place(handle))?;
                checker.check_debug_definition(inst, function.id, block)
            }
            op if (Op::LoopMerge..=Op::ReturnValue).contains(&op) => {
                checker.check_control(inst, checker.module.type_of(function.id))
            }
            _ => Ok(()),
        }
    }

    fn check_block_order(&self, function: &Function, index: BlockIndex) -> Checked {
        ensure!(
            index != BlockIndex::ENTRY || self.cfg.predecessors(index).is_empty(),
            "nothing may branch to the entry block"
        );
        match self.dominators.parent(index).filter(|&parent| parent > index) {
            Some(late) => {
                fail!("the block must follow its dominator {}", function.blocks[late.index()].label)
            }
            None => Ok(()),
        }
    }

    /// Checks what building the graph relies on: the block ends, and leads to blocks of its function.
    fn check_edges(&self, block: &Block) -> Checked {
        let module = self.checker.module;
        ensure!(
            self.checker.op_of(block.label) == Op::Label,
            "the label {} of a block is not defined",
            block.label
        );
        let Some(&last) = block.insts.last() else { fail!("the block {} is empty", block.label) };
        let terminator = module.inst(last);
        at(last, || {
            self.checker.check_requirements(terminator)?;
            ensure!(terminator.is_terminator(), "a block must end with a terminator");
            terminator.targets().try_for_each(|label| self.block_of(label).map(drop))
        })?;
        match block.merge(module) {
            Some(merge) => {
                at(merge, || module.inst(merge).ids().try_for_each(|label| self.block_of(label).map(drop)))
            }
            None => Ok(()),
        }
    }

    #[inline]
    fn block_of(&self, label: Id) -> Checked<BlockIndex> {
        let site = self.sites.of(label)?;
        ensure!(
            site.function == self.number && site.op == Op::Label,
            "{label} must be a block of this function"
        );
        Ok(site.block)
    }

    /// Checks that each operand is defined where the instruction, which is in `block`, can use it.
    #[inline]
    fn check_operands(&mut self, handle: InstId, inst: Inst<'_>, block: BlockIndex) -> Checked {
        let (checker, place) = (self.checker, self.sites.place(handle));
        if let Some(ty) = inst.result_type() {
            self.sites.of(ty)?;
            checker.check_result_type(ty)?;
        }
        // Most operands are constants, or come from just before.
        let is_at_hand = |id| {
            let site = self.sites.get(id);
            site.is_plain
                && match site.function {
                    0 => !matches!(site.op, Op::Variable | Op::UntypedVariableKHR),
                    function => (function, site.block) == (self.number, block) && site.place < place,
                }
        };
        if inst.all_ids(is_at_hand) {
            return Ok(());
        }
        for id in inst.ids() {
            let site = self.sites.of(id)?;
            let def = site.op;
            if !(site.is_plain || def == Op::Label && grammar::names_code(inst.op())) {
                checker.check_special_operand(inst.into(), id, checker.module.def(id))?;
            }
            if site.function == 0 || def == Op::Function {
                let is_shared = matches!(def, Op::Function | Op::Variable | Op::UntypedVariableKHR);
                if is_shared
                    && !checker.is_non_semantic(inst)
                    && inst.effect() != Effect::Describes
                    && std::mem::replace(&mut self.last_user[id], self.number) != self.number
                {
                    self.summary.uses.push(id);
                }
                continue;
            }
            ensure!(site.function == self.number, "{id} belongs to another function");
            if def == Op::Label || inst.op() == Op::Phi {
                continue;
            }
            ensure!(site.place < place || checker.may_look_ahead(inst), "{id} is used before its definition");
            if site.block != block {
                ensure!(
                    self.is_available(site.block, block),
                    "the definition of {id} does not dominate this use"
                );
                ensure!(
                    def != Op::SampledImage,
                    "the sampled image {id} must be used in the block that makes it"
                );
            }
        }
        Ok(())
    }

    #[inline]
    fn is_available(&self, defined: BlockIndex, used: BlockIndex) -> bool {
        self.dominators.dominates(defined, used) || !self.cfg.is_reachable(used)
    }

    /// Checks the instruction's place in `block`, where `rest` follows it. `is_head` says whether
    /// only phis, variables, lines and the older kinds of debug information have come so far.
    #[inline]
    fn check_place(&self, inst: Inst<'_>, block: BlockIndex, rest: &[InstId], is_head: &mut bool) -> Checked {
        let next = || match *rest {
            [last] => self.checker.module.inst(last).op(),
            _ => Op::Nop,
        };
        match inst.op() {
            Op::Phi => {
                ensure!(*is_head && block != 0, "phis must come first in a block, which is not the entry")
            }
            Op::Variable | Op::UntypedVariableKHR => {
                ensure!(*is_head && block == 0, "variables must come first in the entry block")
            }
            Op::SelectionMerge => ensure!(
                matches!(next(), Op::BranchConditional | Op::Switch),
                "OpSelectionMerge must come just before an OpBranchConditional or OpSwitch"
            ),
            Op::LoopMerge => ensure!(
                matches!(next(), Op::Branch | Op::BranchConditional),
                "OpLoopMerge must come just before an OpBranch or OpBranchConditional"
            ),
            Op::Line | Op::NoLine => {}
            _ if inst.effect() == Effect::Describes => {
                // An instruction that we do not know may belong anywhere.
                let set = self.checker.module.ext_set(inst.id(0));
                let is_known = set.instruction(inst.word(1)).is_some();
                *is_head &= !set.is_non_semantic();
                ensure!(
                    !is_known || super::debug_info::is_local(inst.word(1)),
                    "the instruction must stand among the types and constants"
                );
            }
            op => {
                if !grammar::info(op).places.intersects(Places::BLOCK) {
                    ensure!(grammar::is_terminator(op), "the instruction cannot stand in a block");
                    ensure!(rest.is_empty(), "a terminator must be the last of its block");
                }
                *is_head = false;
            }
        }
        Ok(())
    }

    fn check_phi(
        &mut self,
        handle: InstId,
        phi: Inst<'_>,
        block: BlockIndex,
        function: &Function,
    ) -> Checked {
        let checker = self.checker;
        let is_handle =
            matches!(checker.op_of(phi.ty()), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
        ensure!(checker.op_of(phi.ty()) != Op::TypeVoid, "a phi cannot be void");
        ensure!(
            !is_handle
                || !checker.features.is_shader()
                || checker.is_before_legalization()
                || checker.features.has(Capability::BindlessTextureNV),
            "a phi cannot be an image or a sampler"
        );
        ensure!(
            checker.addressing != spirv::AddressingModel::Logical
                || !checker.module.is_pointer_type(phi.ty())
                || checker.features.variable_pointers(),
            "a phi of pointers needs the capability VariablePointers or VariablePointersStorageBuffer"
        );
        let predecessors = self.cfg.predecessors(block);
        let place = self.sites.place(handle);
        for (value, label) in phi.incoming() {
            ensure!(checker.module.type_of(value) == phi.ty(), "the value {value} must have the result type");
            let parent = self.block_of(label)?;
            ensure!(predecessors.binary_search(&parent).is_ok(), "{label} is not a predecessor of the block");
            ensure!(std::mem::replace(&mut self.last_user[label], place) != place, "{label} is listed twice");
            let site = self.sites.of(value)?;
            ensure!(
                site.function == 0 || self.is_available(site.block, parent),
                "the definition of {value} does not dominate the predecessor {label}"
            );
        }
        let mut labels = predecessors.iter().map(|&parent| function.blocks[parent.index()].label);
        match labels.find(|&label| self.last_user[label] != place) {
            Some(missing) => fail!("the phi has no value for the predecessor {missing}"),
            None => Ok(()),
        }
    }

    /// Moves the limits that rules have noted to the summary.
    fn keep_limits(&mut self, handle: InstId) {
        while let Some(limit) = self.checker.limits.borrow_mut().pop() {
            if self.summary.limits.iter().all(|&(other, _)| other != limit) {
                self.summary.limits.push((limit, handle));
            }
        }
    }

    /// The older ways to control float arithmetic do not mix with a default (SPV_KHR_float_controls2).
    fn limit_float_decorations(&self, inst: Inst<'_>) {
        let (checker, id) = (self.checker, inst.result());
        let mode = checker.decorations.literal(checker.module, id, Decoration::FPFastMathMode).unwrap_or(0);
        if checker.is_decorated(id, Decoration::NoContraction) || mode & FPFastMathMode::FAST.bits() != 0 {
            checker.limit(Limit::never(Traits::FAST_MATH_DEFAULT, "NoContraction or FPFastMathMode Fast"));
        }
    }

    /// Paths may join only where the structure says so (SPV_KHR_maximal_reconvergence).
    fn limit_joins(&mut self, function: &Function) {
        let module = self.checker.module;
        let mut may_join = vec![false; function.blocks.len()];
        for (index, block) in function.blocks.iter().enumerate() {
            let (merge, terminator) =
                (block.merge(module).map(|merge| module.inst(merge)), module.inst(block.terminator()));
            may_join[index] |= merge.is_some_and(|merge| merge.op() == Op::LoopMerge);
            let cases = terminator.targets().filter(|_| terminator.op() == Op::Switch);
            for label in merge.into_iter().flat_map(Inst::ids).chain(cases) {
                may_join[self.cfg.index(label).index()] = true;
            }
        }
        for ((index, block), may_join) in BlockIndex::all().zip(&function.blocks).zip(may_join) {
            if !may_join && self.cfg.predecessors(index).len() > 1 {
                let what = "a block with several predecessors that is no loop header, merge block, continue target or case";
                self.checker.limit(Limit::never(Traits::RECONVERGES, what));
                self.keep_limits(module.def_id(block.label));
            }
        }
    }
}
