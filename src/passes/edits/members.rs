//! Removes the members of structs that nothing uses.
//!
//! A member is used if an index names it, or if a value of its struct is seen as a whole by anything that is not
//! rewritten here: memory outside the module, another stage, or an instruction that we do not look into.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Op, StorageClass};

use super::{Edited, edit};
use crate::analysis::{Features, class_of};
use crate::edit::Editor;
use crate::grammar::Effect;
use crate::ir::{Id, IdSet, Inst, InstId, Module, Type};
use crate::passes::{Changed, Context, Error};

/// An operand that picks a member of a struct.
struct Pick {
    at: usize,
    of: Id,
    member: u32,
    /// Whether the operand is a constant's id, and not the number itself.
    is_id: bool,
}

struct Survey<'m> {
    module: &'m Module,
    /// For each struct, whether each member is used.
    used: FxHashMap<Id, Vec<bool>>,
    /// The types that must stay as they are, with all that is in them.
    whole: IdSet,
    picks: Vec<(InstId, SmallVec<[Pick; 2]>)>,
}

pub(in crate::passes) fn remove_dead_members(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    // A kernel's structs have their layout from their members, and a linked module shares its types.
    let features = Features::new(module);
    if !features.is_shader() || features.has(spirv::Capability::Linkage) || !module.opaque.is_empty() {
        return Ok(Changed::NOTHING);
    }
    let mut survey =
        Survey { module, used: Default::default(), whole: Default::default(), picks: Vec::new() };
    for inst in module.globals().iter().map(|&inst| module.inst(inst)).filter(|it| it.op() == Op::TypeStruct)
    {
        survey.used.insert(inst.result(), vec![false; inst.operands().len()]);
    }
    module.instructions().for_each(|inst| survey.visit(inst));
    let Survey { mut used, whole, picks, .. } = survey;
    for members in used.values_mut().filter(|members| !members.contains(&true)) {
        members.iter_mut().take(1).for_each(|first| *first = true);
    }
    used.retain(|&ty, members| !whole.contains(ty) && members.contains(&false));
    let number = |members: Vec<bool>| {
        let mut next = 0..;
        members.into_iter().map(|is_used| if is_used { next.next() } else { None }).collect()
    };
    let numbers: FxHashMap<Id, Vec<Option<u32>>> =
        used.into_iter().map(|(ty, it)| (ty, number(it))).collect();
    edit(module, |editor| {
        picks.into_iter().try_for_each(|(inst, picks)| renumber(editor, &numbers, inst, &picks))?;
        drop_members(editor, &numbers)
    })
}

impl Survey<'_> {
    fn visit(&mut self, handle: InstId) {
        use StorageClass::*;
        let (module, inst) = (self.module, self.module.inst(handle));
        let pointee = |at| module.pointee(module.type_of(inst.id(at))).unwrap_or(Id::NONE);
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain => self.follow(handle, pointee(0), 1, true),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.follow(handle, pointee(0), 2, true),
            Op::ArrayLength => self.follow(handle, pointee(0), 1, false),
            Op::CompositeExtract => self.follow(handle, module.type_of(inst.id(0)), 1, false),
            Op::CompositeInsert => self.follow(handle, inst.ty(), 2, false),
            Op::Store if matches!(class_of(module, inst.id(0)), Some(Function | Private)) => {}
            Op::TypePointer => match StorageClass::from_u32(inst.word(0)) {
                Some(Function | Private | Uniform | StorageBuffer | PushConstant) => {}
                _ => self.keep_whole(inst.id(1)),
            },
            Op::Variable | Op::Load | Op::CopyObject | Op::Phi | Op::Select | Op::Undef => {}
            Op::Function | Op::FunctionParameter | Op::FunctionCall | Op::ReturnValue | Op::EntryPoint => {}
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite | Op::ConstantNull => {
            }
            Op::Name | Op::MemberName | Op::Decorate | Op::DecorateString | Op::GroupDecorate => {}
            Op::MemberDecorate | Op::MemberDecorateString => {}
            _ if inst.is_type() || inst.effect() == Effect::Describes => {}
            _ => self.keep_all_of(inst),
        }
    }

    /// Takes in the indices of an instruction from the operand `first` on, which lead into a `ty`.
    fn follow(&mut self, handle: InstId, mut ty: Id, first: usize, is_id: bool) {
        let (module, inst) = (self.module, self.module.inst(handle));
        let mut picks = SmallVec::new();
        for (at, &word) in inst.operands().iter().enumerate().skip(first) {
            let member = if is_id { module.int_constant(Id(word)).unwrap_or(0) as u32 } else { word };
            if let Some(is_used) = self.used.get_mut(&ty).and_then(|members| members.get_mut(member as usize))
            {
                *is_used = true;
                picks.push(Pick { at, of: ty, member, is_id });
            }
            ty = module.member_type(ty, member).unwrap_or(Id::NONE);
        }
        self.picks.extend((!picks.is_empty()).then_some((handle, picks)));
    }

    fn keep_all_of(&mut self, inst: Inst<'_>) {
        let module = self.module;
        let types = inst.ids().map(|id| if module.def(id).is_type() { id } else { module.type_of(id) });
        types.chain(inst.result_type()).for_each(|ty| self.keep_whole(ty));
    }

    fn keep_whole(&mut self, ty: Id) {
        let mut pending: SmallVec<[Id; 8]> = smallvec::smallvec![ty];
        while let Some(ty) = pending.pop() {
            if self.module.def(ty).is_type() && self.whole.insert(ty) {
                pending.extend(self.module.def(ty).ids());
            }
        }
    }
}

/// For each struct that loses members, the new number of each that stays.
type Numbers = FxHashMap<Id, Vec<Option<u32>>>;

fn renumber(editor: &mut Editor<'_>, numbers: &Numbers, inst: InstId, picks: &[Pick]) -> Edited {
    let (op, mut operands) =
        (editor.module().inst(inst).op(), editor.module().inst(inst).operands().to_vec());
    for &Pick { at, of, member, is_id } in picks {
        if let Some(new) = numbers.get(&of).and_then(|all| all[member as usize]).filter(|&new| new != member)
        {
            operands[at] = if is_id { editor.uint(new).word() } else { new };
        }
    }
    if operands == editor.module().inst(inst).operands() {
        Ok(())
    } else {
        editor.rewrite(inst, op, &operands)
    }
}

/// Rewrites the structs, what puts them together, and the names and decorations of their members.
fn drop_members(editor: &mut Editor<'_>, numbers: &Numbers) -> Edited {
    let mut unused = Vec::new();
    for handle in editor.module().instructions().collect::<Vec<_>>() {
        let inst = editor.module().inst(handle);
        let (op, is_annotation) = (inst.op(), inst.result_id().is_none());
        let ty = match op {
            Op::TypeStruct => inst.result(),
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => inst.ty(),
            Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString => inst.id(0),
            _ => continue,
        };
        let Some(new) = numbers.get(&ty).filter(|_| matches!(editor.ty(ty), Type::Struct(_))) else {
            continue;
        };
        let mut operands = inst.operands().to_vec();
        if !is_annotation {
            operands = operands.into_iter().zip(new).filter_map(|(word, new)| new.and(Some(word))).collect();
        } else if let Some(&Some(member)) = new.get(operands[1] as usize) {
            operands[1] = member;
        } else {
            unused.push(handle);
            continue;
        }
        editor.rewrite(handle, op, &operands)?;
    }
    editor.remove_all(&unused)
}
