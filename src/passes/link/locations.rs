//! The inputs or the outputs of a stage, scalar by scalar (Vulkan, "Location Assignment").

use std::fmt;
use std::ops::Range;

use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::analysis::{Decorations, without_arrays};
use crate::grammar::Section;
use crate::ir::{Id, Inst, Module, Type};

/// No device has as many locations, and it bounds the work.
const MOST_LOCATIONS: u32 = 1024;
const DEEPEST: usize = 32;

/// One component of one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    is_patch: bool,
    location: u32,
    component: u32,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}location {}", if self.is_patch { "patch " } else { "" }, self.location)?;
        if self.component == 0 { Ok(()) } else { write!(f, ", component {}", self.component) }
    }
}

/// What the decorations of a variable or of a member say of all that is in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Qualifiers {
    is_patch: bool,
    /// Whether it arrives as it was written.
    pub is_flat: bool,
    /// Whether it does something besides passing a value: transform feedback records it, or reading it makes the
    /// fragment shader run for each sample.
    pub has_effect: bool,
}

/// One scalar of a variable.
pub(super) struct Scalar {
    /// The indices that lead to it, after that of the vertex.
    pub path: Vec<u32>,
    pub ty: Id,
    pub slot: Slot,
    pub qualifiers: Qualifiers,
}

/// An input or an output that is not built in.
pub(super) struct Variable {
    pub id: Id,
    /// Whether it is an array with an element for each vertex or primitive, which all have the same locations.
    pub is_arrayed: bool,
    /// In the order of their paths.
    pub scalars: Vec<Scalar>,
}

impl Variable {
    /// The positions of the scalars whose paths start with `path`.
    pub fn scalars_at(&self, path: &[u32]) -> Range<usize> {
        let start = self.scalars.partition_point(|it| it.path[..] < *path);
        start..start + self.scalars[start..].partition_point(|it| it.path.starts_with(path))
    }
}

/// The variables of `class` that the only entry point of `module` lists.
pub(super) fn variables(
    module: &Module,
    model: ExecutionModel,
    class: StorageClass,
) -> Result<Vec<Variable>, String> {
    let decorations = Decorations::new(module);
    let mut listed: Vec<Id> =
        module.insts_in(Section::EntryPoints).flat_map(|entry| entry.ids().skip(1)).collect();
    listed.sort_unstable();
    listed.dedup();
    let declared = listed.into_iter().map(|id| module.def(id));
    let mut variables = Vec::new();
    for inst in declared.filter(|it| it.op() == Op::Variable && it.word(0) == class as u32) {
        let in_it = |why| {
            let name = module.name(inst.result()).filter(|name| !name.is_empty());
            let name = name.map_or(inst.result().to_string(), |name| format!("`{name}`"));
            format!("the {model:?} shader's {name} cannot be linked: {why}")
        };
        variables.extend(describe(module, &decorations, model, inst).map_err(in_it)?);
    }
    Ok(variables)
}

/// `None` for a built-in.
fn describe(
    module: &Module,
    decorations: &Decorations,
    model: ExecutionModel,
    inst: Inst<'_>,
) -> Result<Option<Variable>, &'static str> {
    let (id, whole) = (inst.result(), module.pointee(inst.ty()).ok_or("it has no type")?);
    let stated = || decorations.of(module, id).chain(decorations.of(module, without_arrays(module, whole).0));
    let has = |kind| stated().any(|it| it.kind == Some(kind));
    if has(Decoration::BuiltIn) {
        return Ok(None);
    }
    if [Decoration::PassthroughNV, Decoration::PerViewNV, Decoration::PerTaskNV].into_iter().any(has) {
        return Err("PassthroughNV, PerViewNV and PerTaskNV are not supported");
    }
    let is_input = inst.word(0) == StorageClass::Input as u32;
    let is_arrayed = match model {
        ExecutionModel::TessellationControl => !has(Decoration::Patch),
        ExecutionModel::TessellationEvaluation => is_input && !has(Decoration::Patch),
        ExecutionModel::Geometry => is_input,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => !is_input,
        _ => has(Decoration::PerVertexKHR),
    };
    let ty = if is_arrayed { module.member_type(whole, 0).ok_or("it should be an array")? } else { whole };
    let mut layout =
        Layout { module, decorations, location: None, path: Vec::new(), scalars: Vec::new(), steps: 0 };
    let is_flat = model != ExecutionModel::Fragment || is_arrayed;
    layout.add_decorated((id, None), ty, 0, Qualifiers { is_flat, ..Qualifiers::default() })?;
    Ok(Some(Variable { id, is_arrayed, scalars: layout.scalars }))
}

/// Hands out the locations of one variable.
struct Layout<'m> {
    module: &'m Module,
    decorations: &'m Decorations,
    /// The next one.
    location: Option<u32>,
    path: Vec<u32>,
    scalars: Vec<Scalar>,
    steps: u32,
}

impl Layout<'_> {
    /// Adds a variable, or a member of a struct.
    fn add_decorated(
        &mut self,
        (target, member): (Id, Option<u32>),
        ty: Id,
        component: u32,
        outer: Qualifiers,
    ) -> Result<(), &'static str> {
        use Decoration::*;
        let (module, decorations) = (self.module, self.decorations);
        let get = |kind| decorations.find(module, target, member, kind);
        let number = |kind| get(kind)?.first().copied();
        self.location = number(Location).or(self.location);
        let qualifiers = Qualifiers {
            is_patch: outer.is_patch || get(Patch).is_some(),
            is_flat: outer.is_flat || get(Flat).is_some() || get(PerPrimitiveEXT).is_some(),
            has_effect: outer.has_effect
                || [Offset, Sample, Volatile].into_iter().any(|it| get(it).is_some()),
        };
        self.add(ty, number(Component).unwrap_or(component), qualifiers)
    }

    fn add(&mut self, ty: Id, component: u32, qualifiers: Qualifiers) -> Result<(), &'static str> {
        self.steps += 1;
        if self.path.len() > DEEPEST || self.steps > 4 * MOST_LOCATIONS {
            return Err("it is too large");
        }
        if !matches!(self.module.ty(ty), Type::Struct(_) | Type::Array { .. } | Type::Matrix { .. }) {
            return self.add_lanes(ty, component, qualifiers);
        }
        let count = self.module.member_count(ty).ok_or("the length of an array is not frozen")?;
        for index in 0..count.min(u32::MAX.into()) as u32 {
            let member = self.module.member_type(ty, index).unwrap_or(Id::NONE);
            self.path.push(index);
            match self.module.ty(ty) {
                Type::Struct(_) => self.add_decorated((ty, Some(index)), member, 0, qualifiers)?,
                _ => self.add(member, component, qualifiers)?,
            }
            self.path.pop();
        }
        Ok(())
    }

    fn add_lanes(&mut self, whole: Id, first: u32, qualifiers: Qualifiers) -> Result<(), &'static str> {
        let ((ty, lanes), location) = (self.module.lanes(whole), self.location.ok_or("it has no Location")?);
        let size = crate::passes::spec::scalar_size(self.module, ty).ok_or("it holds more than numbers")?;
        if location >= MOST_LOCATIONS || lanes > 4 || first > 3 {
            return Err("it is too large");
        }
        let components = size.div_ceil(4);
        for lane in 0..lanes {
            let at = first + lane * components;
            let slot = Slot { is_patch: qualifiers.is_patch, location: location + at / 4, component: at % 4 };
            let path = self.path.iter().copied().chain((whole != ty).then_some(lane)).collect();
            self.scalars.push(Scalar { path, ty, slot, qualifiers });
        }
        self.location = Some(location + (first + lanes * components).div_ceil(4));
        Ok(())
    }
}
