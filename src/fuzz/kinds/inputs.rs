//! Constants replaced by loads from inputs whose values we know and a folder does not.
//!
//! Two kinds of input are known: the words that the user promises for a read-only buffer, and the
//! local invocation id along an axis on which the workgroup has size one.

use serde::{Deserialize, Serialize};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::Rewrite;
use super::constant_use::ConstantUse;
use crate::fuzz::context::Context;
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::Operand;
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::grammar::Section;
use crate::ir::{Id, Inst, Type};

record! {
    /// Takes the user's word that a read-only buffer starts with `words`. It changes no instruction.
    AssumeInput { set: u32, binding: u32, words: Vec<u32> }
}

impl Rewrite for AssumeInput {
    fn propose(_: &mut Picker<'_>) -> Option<Self> {
        None
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        read_only_buffer(edit.cx, self.set, self.binding)?;
        edit.learn(Fact::Input { set: self.set, binding: self.binding, words: self.words.clone() });
        Some(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(in crate::fuzz) enum Input {
    LocalInvocationId { axis: u32 },
    Buffer { set: u32, binding: u32, word: u32 },
}

record! {
    /// Replaces a constant by a load that gives it, or else guards it with a test of the load.
    LoadKnownInput { operand: Operand, input: Input }
}

impl Rewrite for LoadKnownInput {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let axes = (0..3).filter(|&axis| is_flat(cx, axis)).map(|axis| Input::LocalInvocationId { axis });
        let words = cx.facts.inputs.iter().flat_map(|(&(set, binding), words)| {
            (0..words.len() as u32).map(move |word| Input::Buffer { set, binding, word })
        });
        Some(Self { input: pick.one_of(axes.chain(words))?, operand: ConstantUse::pick(pick)? })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let constant = ConstantUse::find(edit, self.operand)?;
        let (variable, path, ty, bits) = match self.input {
            Input::LocalInvocationId { axis } => {
                require(axis < 3 && is_flat(cx, axis))?;
                let variable = local_invocation_id(edit)?;
                let module = edit.module();
                (variable, vec![axis], module.lanes(module.pointee(module.type_of(variable))?).0, 0)
            }
            Input::Buffer { set, binding, word } => {
                let bits = *cx.facts.inputs.get(&(set, binding))?.get(word as usize)?;
                let (variable, block) = read_only_buffer(cx, set, binding)?;
                let (path, ty) = path_to(cx, block, word.checked_mul(4)?)?;
                (variable, path, ty, bits.into())
            }
        };
        let scalar = match edit.module().ty(ty) {
            Type::Int { width: 32, signed } => Scalar::Int { width: 32, signed },
            Type::Float(format) if format.width() == 32 => Scalar::F32,
            _ => return None,
        };
        let class = edit.module().def(variable).word(0);
        if class == StorageClass::Input as u32 || cx.features.is_at_least(4) {
            edit.add_to_interfaces(variable)?;
        }
        let indices = path.iter().map(|&index| edit.scalar(Scalar::U32, index.into()).map(Id::word));
        let chain: Vec<u32> = [Some(variable.0)].into_iter().chain(indices).collect::<Option<_>>()?;
        let pointer_ty = edit.declare(Op::TypePointer, Id::NONE, &[class, ty.0])?;
        let pointer = edit.value(Op::AccessChain, pointer_ty, &chain)?;
        let loaded = edit.value(Op::Load, ty, &[pointer.0])?;
        if (ty, &[bits][..]) == (constant.ty, &constant.lanes) {
            constant.replace(edit, loaded)
        } else {
            constant.guard_equal(edit, loaded, scalar, bits)
        }
    }
}

fn find_built_in<'c>(cx: &'c Context<'_>, built_in: BuiltIn) -> Option<Inst<'c>> {
    let is_it = |id| cx.decorations().literal(cx.module, id, Decoration::BuiltIn) == Some(built_in as u32);
    cx.module.insts_in(Section::Globals).find(|inst| is_it(inst.result()))
}

/// Whether every entry point is a compute shader whose workgroups have size one along `axis`.
fn is_flat(cx: &Context<'_>, axis: u32) -> bool {
    let module = cx.module();
    let is_one = |size: Option<&u32>| size.and_then(|&size| module.int_constant(Id(size))) == Some(1);
    let overriding = find_built_in(cx, BuiltIn::WorkgroupSize);
    let is_flat = |entry: Inst<'_>| match overriding {
        _ if entry.op() != Op::EntryPoint || entry.word(0) != ExecutionModel::GLCompute as u32 => false,
        Some(size) => {
            matches!(size.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                && is_one(size.operands().get(axis as usize))
        }
        None => module.execution_modes().filter(|mode| mode.id(0) == entry.id(1)).any(|mode| {
            let size = mode.operands().get(2 + axis as usize);
            match ExecutionMode::from_u32(mode.word(1)) {
                Some(ExecutionMode::LocalSize) => size == Some(&1),
                Some(ExecutionMode::LocalSizeId) => is_one(size),
                _ => false,
            }
        }),
    };
    !module.section(Section::EntryPoints).is_empty() && module.insts_in(Section::EntryPoints).all(is_flat)
}

/// Finds or adds the variable. As with a type, it takes its fresh ids either way.
fn local_invocation_id(edit: &mut Edit<'_>) -> Option<Id> {
    let (vector, class) = (edit.ty(Scalar::U32, 3)?, StorageClass::Input as u32);
    let pointer = edit.declare(Op::TypePointer, Id::NONE, &[class, vector.0])?;
    if let Some(existing) = find_built_in(edit.cx, BuiltIn::LocalInvocationId) {
        require(existing.op() == Op::Variable)?;
        return edit.fresh().map(|_| existing.result());
    }
    let variable = edit.global(Op::Variable, pointer, &[class])?;
    edit.annotate(&[variable.0, Decoration::BuiltIn as u32, BuiltIn::LocalInvocationId as u32]);
    Some(variable)
}

/// The variable and block type at a set and binding, if no variable there can be written.
fn read_only_buffer(cx: &Context<'_>, set: u32, binding: u32) -> Option<(Id, Id)> {
    let (module, decorations) = (cx.module(), cx.decorations());
    let has = |id, member, kind| decorations.find(module, id, member, kind).is_some();
    let bound = module.insts_in(Section::Globals).filter(|inst| {
        let literal = |kind| decorations.literal(module, inst.result(), kind);
        (literal(Decoration::DescriptorSet), literal(Decoration::Binding)) == (Some(set), Some(binding))
    });
    let read_only = |variable: Inst<'_>| {
        require(variable.op() == Op::Variable)?;
        let block = module.pointee(variable.ty())?;
        let Type::Struct(members) = module.ty(block) else { return None };
        let is_read_only = variable.word(0) == StorageClass::Uniform as u32
            && has(block, None, Decoration::Block)
            || has(variable.result(), None, Decoration::NonWritable)
            || (0..members.len() as u32).all(|member| has(block, Some(member), Decoration::NonWritable));
        is_read_only.then_some((variable.result(), block))
    };
    bound.map(read_only).collect::<Option<Vec<_>>>()?.first().copied()
}

/// The indices and the type of the scalar that starts `offset` bytes into `ty`.
fn path_to(cx: &Context<'_>, mut ty: Id, mut offset: u32) -> Option<(Vec<u32>, Id)> {
    /// The specification's limit on the indices of a chain (§2.17).
    const MOST_INDICES: usize = 255;
    let (module, decorations) = (cx.module(), cx.decorations());
    let mut path = Vec::new();
    while path.len() < MOST_INDICES {
        let (start, index) = match module.ty(ty) {
            Type::Int { .. } | Type::Float(_) => return (offset == 0).then_some((path, ty)),
            Type::Struct(members) => {
                let start =
                    |member| decorations.find(module, ty, Some(member), Decoration::Offset)?.first().copied();
                let members = (0..members.len() as u32).filter_map(|member| Some((start(member)?, member)));
                members.filter(|&(start, _)| start <= offset).max()?
            }
            // The caller takes no scalar of another width.
            Type::Vector { .. } => (offset & !3, offset / 4),
            Type::Array { .. } | Type::RuntimeArray { .. } => {
                let stride = decorations.literal(module, ty, Decoration::ArrayStride)?;
                (offset - offset.checked_rem(stride)?, offset / stride)
            }
            _ => return None,
        };
        require(
            matches!(module.ty(ty), Type::RuntimeArray { .. })
                || u64::from(index) < module.member_count(ty)?,
        )?;
        path.push(index);
        (ty, offset) = (module.member_type(ty, index)?, offset - start);
    }
    None
}
