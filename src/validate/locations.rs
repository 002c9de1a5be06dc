//! The locations of a Vulkan shader's inputs and outputs (Vulkan, "Shader Input and Output Interfaces").

use rustc_hash::{FxBuildHasher, FxHashMap};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};

use super::builtins::Declared;
use super::checker::Checker;
use super::error::{Checked, at};
use super::stages::Stages;
use super::type_facts::{Class, Form, Holds, Marks};
use super::variables::Variable;
use crate::ir::{Id, Type};

/// Locations from this one on are not compared. No device has as many, and it bounds the work.
const MAX_LOCATIONS: u32 = 4096;

/// The variables whose locations must not overlap: a storage class, `Patch` or not, and an `Index` or a `Stream`.
type Space = (StorageClass, bool, u32);

/// The components that are taken of each location in each space, a bit for each.
type Taken = FxHashMap<(Space, u32), u8>;

impl Checker<'_> {
    pub(super) fn check_locations(&self, model: ExecutionModel, interface: &[Variable]) -> Checked {
        let is_graphics = Stages::GRAPHICS.contains(Stages::of_model(model));
        let mut taken =
            Taken::with_capacity_and_hasher(if is_graphics { interface.len() } else { 0 }, FxBuildHasher);
        let mut builtins = FxHashMap::default();
        for &variable in
            interface.iter().filter(|each| matches!(each.class, StorageClass::Input | StorageClass::Output))
        {
            at(self.module.def_id(variable.id), || {
                let has = |decoration| self.is_decorated(variable.id, decoration);
                self.check_interpolation(model, variable)?;
                ensure!(
                    !self.types[variable.data.unwrap_or_default()].holds.contains(Holds::PHYSICAL_POINTER),
                    "an input or output must not hold a PhysicalStorageBuffer pointer"
                );

                let is_array = variable.data.is_some_and(|data| self.types[data].element != data);
                ensure!(
                    !has(Decoration::PerVertexKHR)
                        || !is_graphics
                        || model == ExecutionModel::Fragment && is_array,
                    "PerVertexKHR is only for arrays in a fragment shader"
                );
                let mut is_builtin = false;
                for Declared { builtin, member, .. } in self.builtins_of(variable) {
                    ensure!(
                        member.is_none() || !is_graphics || !is_array || self.is_per_vertex(model, variable),
                        "a block of built-ins can be in an array only where there is one for each vertex"
                    );
                    let first = *builtins.entry((variable.class, builtin)).or_insert((variable.id, member));
                    ensure!(first == (variable.id, member), "the entry point has {builtin:?} twice");
                    is_builtin = true;
                }
                if is_builtin {
                    ensure!(
                        !has(Decoration::Location) && !has(Decoration::Component),
                        "a built-in has no Location or Component"
                    );
                } else if is_graphics {
                    self.assign_locations(model, variable, &mut taken)?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn check_interpolation(&self, model: ExecutionModel, variable: Variable) -> Checked {
        let has = |decoration| self.is_decorated(variable.id, decoration);
        match (model, variable.class) {
            (ExecutionModel::Vertex, StorageClass::Input)
            | (ExecutionModel::Fragment, StorageClass::Output) => ensure!(
                ![Decoration::Flat, Decoration::NoPerspective, Decoration::Sample, Decoration::Centroid]
                    .into_iter()
                    .any(has),
                "a vertex shader's inputs and a fragment shader's outputs are not interpolated"
            ),
            (ExecutionModel::Fragment, _) => {
                let facts = &self.types[variable.data.unwrap_or_default()];
                ensure!(
                    !(facts.class.intersects(Class::INT) || facts.width == 64 && facts.form == Form::SCALAR)
                        || has(Decoration::Flat)
                        || has(Decoration::PerVertexKHR),
                    "a fragment shader's integer and 64-bit inputs must be Flat"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether `variable` has an element for each vertex.
    fn is_per_vertex(&self, model: ExecutionModel, variable: Variable) -> bool {
        let (has, is_input) =
            (|kind| self.is_decorated(variable.id, kind), variable.class == StorageClass::Input);
        match model {
            ExecutionModel::TessellationControl => !has(Decoration::Patch),
            ExecutionModel::TessellationEvaluation => is_input && !has(Decoration::Patch),
            ExecutionModel::Geometry => is_input,
            _ => has(Decoration::PerVertexKHR),
        }
    }

    fn assign_locations(&self, model: ExecutionModel, variable: Variable, taken: &mut Taken) -> Checked {
        let Some(mut ty) = variable.data else { return Ok(()) };
        let literal = |decoration| self.decorations.literal(self.module, variable.id, decoration);
        let is_patch = self.is_decorated(variable.id, Decoration::Patch);
        if self.is_per_vertex(model, variable)
            && let Type::Array { element, .. } | Type::RuntimeArray { element } = self.module.ty(ty)
        {
            ty = element;
        }
        ensure!(
            model == ExecutionModel::Fragment || literal(Decoration::Index).is_none(),
            "Index is only for fragment shaders"
        );
        let space = (
            variable.class,
            is_patch,
            literal(Decoration::Index).map(|index| index.min(1)).or(literal(Decoration::Stream)).unwrap_or(0),
        );
        if let Some(location) = literal(Decoration::Location) {
            ensure!(
                !self.is_marked(variable, Marks::LOCATION),
                "the variable has a Location, so its members cannot"
            );
            return self.take(ty, space, location, literal(Decoration::Component).unwrap_or(0), taken);
        }
        ensure!(self.types[ty].marks.contains(Marks::BLOCK), "the variable needs a Location");
        let literals: FxHashMap<_, _> = self
            .decorations
            .of(self.module, ty)
            .filter_map(|each| Some(((each.member?, each.kind?), *each.parameters.first()?)))
            .collect();
        for (index, member) in (0..).zip(self.module.def(ty).ids()) {
            let literal = |decoration| literals.get(&(index, decoration)).copied();
            let space = (space.0, space.1, literal(Decoration::Stream).unwrap_or(space.2));
            let Some(location) = literal(Decoration::Location) else {
                fail!("member {index} needs a Location, as the variable has none")
            };
            self.take(member, space, location, literal(Decoration::Component).unwrap_or(0), taken)?;
        }
        Ok(())
    }

    /// Marks the components that a value of type `ty` takes from `location` on.
    fn take(&self, ty: Id, space: Space, mut location: u32, component: u32, taken: &mut Taken) -> Checked {
        let mut pending = smallvec::SmallVec::<[Id; 8]>::from_elem(ty, 1);
        // Empty structs take no location, so the count of steps is bounded too.
        for _ in 0..4 * MAX_LOCATIONS {
            let Some(ty) = pending.pop().filter(|_| location < MAX_LOCATIONS) else { break };
            let (def, facts) = (self.module.def(ty), &self.types[ty]);
            let components = match def.op() {
                Op::TypeStruct => {
                    pending.extend(def.operands().iter().take(MAX_LOCATIONS as usize).rev().copied().map(Id));
                    continue;
                }
                Op::TypeArray | Op::TypeMatrix => {
                    let count = self.module.member_count(ty).unwrap_or(1).min(MAX_LOCATIONS.into());
                    pending.extend(std::iter::repeat_n(def.id(0), count as usize));
                    continue;
                }
                Op::TypePointer => 2,
                _ if facts.is(Class::NUMBER, Form::SCALAR | Form::VECTOR) => {
                    facts.lanes.min(4) * facts.width.div_ceil(32).min(2)
                }
                _ => fail!("a value of type {ty} cannot have a location"),
            };
            ensure!(
                component == 0 || component < 4 && component + components <= 4,
                "the components run past the end of the location"
            );
            let mut wanted = ((1u32 << components) - 1) << component;
            while wanted != 0 {
                let (known, here) = (taken.entry((space, location)).or_default(), wanted as u8 & 0xf);
                let twice = std::mem::replace(known, *known | here) & here;
                ensure!(
                    twice == 0,
                    "component {} of location {location} is taken twice",
                    twice.trailing_zeros()
                );
                (wanted, location) = (wanted >> 4, location + 1);
            }
        }
        Ok(())
    }
}
