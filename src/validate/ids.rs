//! Where each id is defined, and what may name it (§2.4, §2.16.1).

use spirv::{Decoration, Op, StorageClass};

use super::checker::Checker;
use super::error::{Checked, at};
use super::operation::Operation;
use super::type_facts::Holds;
use crate::analysis::BlockIndex;
use crate::grammar::{self, Section};
use crate::ir::{ExtSet, Id, Inst, InstId, Module};

/// Where an id is defined.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site {
    /// The instruction's place in the module, counted from one; 0 if it is in no list.
    pub place: u32,
    /// The function's position among the functions, counted from one; 0 outside them.
    pub function: u32,
    /// A parameter counts as part of the entry block.
    pub block: BlockIndex,
    pub op: Op,
    /// Whether it is a value that any instruction may use.
    pub is_plain: bool,
}

impl Default for Site {
    fn default() -> Self {
        Site { place: 0, function: 0, block: BlockIndex::ENTRY, op: Op::Nop, is_plain: false }
    }
}

/// The definitions that are in the module's lists.
pub(super) struct Sites<'m> {
    module: &'m Module,
    /// The site of each instruction, by handle.
    sites: Vec<Site>,
    /// The pointer types that `OpTypeForwardPointer` announces, with its place.
    announced: rustc_hash::FxHashMap<Id, u32>,
}

impl<'m> Sites<'m> {
    pub fn new(checker: &Checker<'m>) -> Checked<Self> {
        let module = checker.module;
        let mut sites = vec![Site::default(); module.records.len()];
        let mut announced = rustc_hash::FxHashMap::default();
        let (mut next, mut functions, mut blocks) = (Site::default(), 0, 0);
        let mut repeated = None;
        module.visit_instructions(|handles| {
            for &handle in handles {
                let inst = module.inst(handle);
                next.place += 1;
                match inst.op() {
                    Op::Function => {
                        (functions, blocks) = (functions + 1, 0);
                        (next.function, next.block) = (functions, BlockIndex::ENTRY);
                    }
                    Op::FunctionEnd => next.function = 0,
                    Op::Label => (next.block, blocks) = (BlockIndex::new(blocks), blocks + 1),
                    Op::TypeForwardPointer => _ = announced.entry(inst.id(0)).or_insert(next.place),
                    _ => {}
                }
                (next.op, next.is_plain) = (inst.op(), checker.is_plain_value(inst));
                let is_listed_twice = std::mem::replace(&mut sites[handle.index()], next).place != 0;
                if inst.result_id().is_some_and(|id| is_listed_twice || module.def_id(id) != handle) {
                    repeated.get_or_insert(handle);
                }
            }
        });
        match repeated {
            Some(handle) => at(handle, || fail!("{} is defined twice", module.inst(handle).result())),
            None => Ok(Sites { module, sites, announced }),
        }
    }

    #[inline]
    pub fn place(&self, inst: InstId) -> u32 {
        self.sites[inst.index()].place
    }

    pub fn is_in_function(&self, inst: InstId) -> bool {
        self.sites[inst.index()].function != 0
    }

    pub fn is_after_globals(&self, inst: InstId) -> bool {
        self.module.globals().last().is_some_and(|&last| self.place(inst) > self.place(last))
    }

    #[inline]
    pub fn get(&self, id: Id) -> Site {
        self.sites[self.module.def_id(id).index()]
    }

    /// The site of `id`, which must have one.
    #[inline]
    pub fn of(&self, id: Id) -> Checked<Site> {
        let site = self.get(id);
        ensure!(site.place != 0, "{id} is not defined");
        Ok(site)
    }
}

impl Checker<'_> {
    /// Checks the ids of an instruction outside all blocks.
    #[inline(always)]
    pub(super) fn check_global_ids(&self, sites: &Sites, inst: Inst<'_>, handle: InstId) -> Checked {
        // A name or a decoration may be for any id, wherever it is defined.
        let is_annotation =
            matches!(inst.op(), Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate);
        if is_annotation && inst.all_ids(|id| sites.get(id).place != 0) {
            return Ok(());
        }
        self.check_declaration_ids(sites, inst, handle)
    }

    fn check_declaration_ids(&self, sites: &Sites, inst: Inst<'_>, handle: InstId) -> Checked {
        let place = sites.place(handle);
        let is_earlier_data_type = |id| {
            let site = sites.get(id);
            (1..place).contains(&site.place) && site.op != Op::TypeFunction && grammar::info(site.op).is_type
        };
        if inst.is_type() && inst.all_ids(is_earlier_data_type) {
            return Ok(());
        }
        let is_plain = |id| (1..place).contains(&sites.get(id).place) && sites.get(id).is_plain;
        let has_earlier_type = (1..place).contains(&sites.get(inst.ty()).place);
        self.check_forward_references(sites, inst, place)?;
        if has_earlier_type && inst.all_ids(is_plain) {
            return self.check_result_type(inst.ty());
        }
        let may_look_ahead = self.may_look_ahead(inst);
        for id in inst.result_type().into_iter().chain(inst.ids()) {
            let is_announced = || sites.announced.get(&id).is_some_and(|&announced| announced <= place);
            ensure!(
                sites.of(id)?.place < place || may_look_ahead || is_announced(),
                "{id} is used before its definition"
            );
        }
        self.check_operand_kinds(inst.into(), inst.ids())
    }

    /// The opcode for forward references is only for those who need it (SPV_KHR_relaxed_extended_instruction).
    #[inline]
    pub(super) fn check_forward_references(&self, sites: &Sites, inst: Inst<'_>, place: u32) -> Checked {
        ensure!(
            inst.op() != Op::ExtInstWithForwardRefsKHR || inst.any_id(|id| sites.get(id).place >= place),
            "the instruction has no forward reference, so it must be an OpExtInst"
        );
        Ok(())
    }

    /// Whether the operands of `inst` may be defined after it.
    pub(super) fn may_look_ahead(&self, inst: Inst<'_>) -> bool {
        match inst.op() {
            Op::ExtInstWithForwardRefsKHR | Op::ConstantFunctionPointerINTEL | Op::GraphEntryPointARM => true,
            Op::ExtInst => match self.module.ext_set(inst.id(0)) {
                ExtSet::OpenClDebugInfo => super::debug_info::may_look_ahead(inst.word(1)),
                set => set == ExtSet::DebugInfo,
            },
            Op::Source => false,
            op => grammar::info(op).section.is_some_and(|section| section != Section::Globals),
        }
    }

    /// Checks that the result type is a type, and that each of `ids` is a type, a function or a
    /// value as the opcode requires.
    #[inline]
    pub(super) fn check_operand_kinds(&self, it: Operation<'_>, ids: impl Iterator<Item = Id>) -> Checked {
        it.ty.get().map_or(Ok(()), |ty| self.check_result_type(ty))?;
        for id in ids {
            let def = self.module.def(id);
            if !self.is_plain_value(def) {
                self.check_special_operand(it, id, def)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_result_type(&self, ty: Id) -> Checked {
        ensure!(self.types[ty].element != Id::NONE, "the result type {ty} is not a type");
        ensure!(self.op_of(ty) != Op::TypeFunction, "no result can have a function type");
        Ok(())
    }

    #[inline(never)]
    pub(super) fn check_special_operand(&self, it: Operation<'_>, id: Id, def: Inst<'_>) -> Checked {
        use Op::*;
        let op = if it.op == SpecConstantOp { Op::from_u32(it.word(0)).unwrap_or(Nop) } else { it.op };
        let (info, is_extended) = (grammar::info(op), matches!(op, ExtInst | ExtInstWithForwardRefsKHR));
        if def.op() == Label && grammar::names_code(info.op) {
            return Ok(());
        }
        let set = if is_extended { self.module.ext_set(it.id(0)) } else { ExtSet::Unknown };
        let only_describes = matches!(op, Line | TypeForwardPointer)
            || info.section.is_some_and(|section| section != Section::Globals)
            || set.is_non_semantic()
            || set.is_debug_info()
            || op == GraphEntryPointARM;
        // The vendors' instructions that no rule of ours knows take types and more as operands.
        let is_foreign = (op >= SubgroupShuffleINTEL || op == Nop) && super::signatures::of(op).is_none();
        if only_describes || is_foreign {
            return Ok(());
        }
        match def.op() {
            TypeFunction => ensure!(
                op == Function || self.features.has(spirv::Capability::FunctionPointersINTEL),
                "only OpFunction may use the function type {id}"
            ),
            Function => ensure!(
                takes_function(op) && (op != FunctionCall || id == it.id(0)),
                "the function {id} is not a value"
            ),
            kind if grammar::info(kind).is_type => {
                ensure!(info.is_type || takes_type(op), "{id} is a type, but a value is needed")
            }
            _ if def.ty() == Id::NONE => {
                ensure!(matches!(def.op(), ExtInstImport | AliasScopeListDeclINTEL), "{id} is not a value")
            }
            _ => self.check_special_value(Operation { op, ..it }, set, def)?,
        }
        Ok(())
    }

    /// Whether `def` gives a value that any instruction may use.
    #[inline]
    fn is_plain_value(&self, def: Inst<'_>) -> bool {
        def.ty() != Id::NONE
            && !self.types[def.ty()].holds.intersects(Holds::LIMITED | Holds::ENCODED_FLOAT)
            && match def.op() {
                Op::Function | Op::SampledImage => false,
                Op::FConvert => !self.is_rounded(def),
                _ => !self.is_non_semantic(def),
            }
    }

    /// Whether `def` is a conversion in a shader with a rounding mode of its own.
    fn is_rounded(&self, def: Inst<'_>) -> bool {
        self.is_decorated(def.result(), Decoration::FPRoundingMode) && self.features.is_shader()
    }

    /// Checks that `it`, which may be of the extended set `set`, can use a value that is not plain.
    fn check_special_value(&self, it: Operation<'_>, set: ExtSet, def: Inst<'_>) -> Checked {
        use Op::*;
        let (id, holds) = (def.result(), self.types[def.ty()].holds);
        ensure!(!self.is_non_semantic(def), "{id} is non-semantic, so only its like may use it");
        ensure!(
            !holds.intersects(Holds::LIMITED)
                || matches!(it.op, Store | CopyObject | FConvert | UConvert | SConvert),
            "{id} has an 8- or 16-bit type that may only be loaded, stored, copied and converted in width, \
             unless the Int8, Int16 or Float16 capability is declared"
        );
        if holds.contains(Holds::ENCODED_FLOAT) {
            if it.op == Dot && self.types[def.ty()].width == 16 {
                return self.require_capability(
                    format_args!("this product"),
                    &[spirv::Capability::BFloat16DotProductKHR],
                );
            }
            ensure!(
                !matches!(set, ExtSet::Glsl | ExtSet::OpenCl) && !computes(it.op),
                "{id} has a float encoding that is for conversions, and has no arithmetic"
            );
        }
        ensure!(
            def.op() != SampledImage
                || !matches!(
                    it.op,
                    Phi | Select | CompositeConstruct | CompositeInsert | FunctionCall | ReturnValue
                ),
            "the sampled image {id} must go straight to an image instruction"
        );
        if def.op() == FConvert && it.op != FConvert && self.is_rounded(def) {
            use StorageClass::*;
            let target = (it.op == Store).then(|| self.pointer_type(self.module.type_of(it.id(0)))).flatten();
            ensure!(
                self.types[def.ty()].width == 16
                    && matches!(
                        target,
                        Some((
                            StorageBuffer | PhysicalStorageBuffer | Uniform | PushConstant | Input | Output,
                            _
                        ))
                    ),
                "{id} has an FPRoundingMode, so it may only be stored, as 16 bits, to a buffer or an output"
            );
        }
        Ok(())
    }
}

/// Whether `op` computes with its float operands, or across invocations.
fn computes(op: Op) -> bool {
    use Op::*;
    [
        SNegate..=SMulExtended,
        IsNan..=Unordered,
        FOrdEqual..=FUnordGreaterThanEqual,
        AtomicLoad..=AtomicXor,
        GroupNonUniformElect..=GroupNonUniformQuadSwap,
    ]
    .iter()
    .any(|range| range.contains(&op))
        || matches!(op, FmaKHR | GroupNonUniformRotateKHR | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT)
}

fn takes_function(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        FunctionCall
            | GetKernelLocalSizeForSubgroupCount
            | GetKernelMaxNumSubgroups
            | CooperativeMatrixPerElementOpNV
            | CooperativeMatrixReduceNV
            | CooperativeMatrixLoadTensorNV
            | ConstantFunctionPointerINTEL
    ) || (EnqueueKernel..=GetKernelPreferredWorkGroupSizeMultiple).contains(&op)
}

fn takes_type(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Function
            | SizeOf
            | ConstantSizeOfEXT
            | CooperativeMatrixLengthKHR
            | CooperativeMatrixLengthNV
            | UntypedImageTexelPointerEXT
            | UntypedVariableKHR
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR
            | UntypedArrayLengthKHR
            | IsNodePayloadValidAMDX
            | AllocateNodePayloadsAMDX
    )
}
