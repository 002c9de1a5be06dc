//! The specialization constants that a module has.

use spirv::{Decoration, Op};

use crate::analysis::Decorations;
use crate::fold;
use crate::grammar::Section;
use crate::ir::{FloatFormat, Id, IdMap, Inst, InstId, Module, Type, literal_bits};

/// A scalar specialization constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its result id in the module.
    pub result: Id,
    /// The `SpecId` by which an application sets it. Several constants may share one.
    pub spec_id: Option<u32>,
    /// Its `OpName`.
    pub name: Option<String>,
    /// Its type: `bool`, `u32`, `i64`, `f16` and so on.
    pub ty: String,
    /// The number of bytes that Vulkan takes for its value.
    pub size: usize,
    /// Its default value, as text that [`SpecValue::text`](super::SpecValue::text) reads.
    pub default: String,
}

/// The scalar specialization constants of `module`, in the order of their declarations.
pub fn specialization_constants(module: &Module) -> Vec<SpecConstant> {
    let decorations = Decorations::new(module);
    let names = names(module);
    let mut scratch = module.clone();
    let describe = |inst: InstId| {
        let inst = module.inst(inst);
        let default = scratch.scalar_constant(inst.ty(), default_bits(inst));
        SpecConstant {
            result: inst.result(),
            spec_id: decorations.literal(module, inst.result(), Decoration::SpecId),
            name: names[inst.result()].map(|name| module.inst(name).string(1)),
            ty: type_name(module, inst.ty()),
            size: size(module, inst),
            default: default
                .map_or_else(|| format!("{:#x}", default_bits(inst)), |id| fold::describe(&scratch, id)),
        }
    };
    scalars(module).map(describe).collect()
}

/// The declarations of the scalar specialization constants.
pub(super) fn scalars(module: &Module) -> impl Iterator<Item = InstId> + '_ {
    module.globals().iter().copied().filter(|&inst| crate::analysis::is_settable(module.inst(inst)))
}

/// The declarations of those that have names, each with its name.
pub(super) fn named(module: &Module) -> Vec<(InstId, String)> {
    let names = names(module);
    scalars(module)
        .filter_map(|it| Some((it, module.inst(names[module.inst(it).result()]?).string(1))))
        .collect()
}

/// The `OpName` of each id.
fn names(module: &Module) -> IdMap<Option<InstId>> {
    let mut names = IdMap::default();
    for &name in module.section(Section::Names).iter().filter(|&&inst| module.inst(inst).op() == Op::Name) {
        names[module.inst(name).id(0)] = Some(name);
    }
    names
}

fn size(module: &Module, constant: Inst<'_>) -> usize {
    match module.ty(constant.ty()) {
        Type::Bool => 4,
        Type::Int { width, .. } => width as usize / 8,
        Type::Float(format) => format.width() as usize / 8,
        _ => 4 * constant.operands().len(),
    }
}

fn default_bits(inst: Inst<'_>) -> u64 {
    if inst.op() == Op::SpecConstantTrue { 1 } else { literal_bits(inst.operands()) }
}

pub(in crate::passes) fn type_name(module: &Module, ty: Id) -> String {
    match module.ty(ty) {
        Type::Bool => "bool".into(),
        Type::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
        Type::Float(FloatFormat::BF16) => "bf16".into(),
        Type::Float(FloatFormat::E4M3) => "f8e4m3".into(),
        Type::Float(FloatFormat::E5M2) => "f8e5m2".into(),
        Type::Float(format) => format!("f{}", format.width()),
        _ => ty.to_string(),
    }
}
