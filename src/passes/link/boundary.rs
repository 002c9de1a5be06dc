//! Where one stage hands its outputs to the next.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

use super::Shader;
use super::locations::{self, Scalar, Slot, Variable};
use super::stage_accesses::{Accesses, Part, constant_at};
use crate::analysis::Features;
use crate::fold::Value;
use crate::ir::{FloatFormat, Id, InstId, Module, Type};
use crate::passes::edits::remove_unused_variables;
use crate::passes::spec::type_name;

/// What a stage gives to a slot. Where it writes nothing, the next stage may find anything there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Given {
    Nothing,
    Constant(u64),
    Varying,
}

impl Given {
    fn add(&mut self, bits: Option<u64>) {
        *self = match bits.map(Given::Constant) {
            Some(new) if *self == Given::Nothing || *self == new => new,
            _ => Given::Varying,
        };
    }
}

/// The inputs or the outputs of a stage.
struct Side {
    variables: Vec<Variable>,
    accesses: Accesses,
}

impl Side {
    fn new(shader: &Shader, class: StorageClass) -> Result<Self, String> {
        let variables = locations::variables(&shader.module, shader.model, class)?;
        Ok(Side { accesses: Accesses::new(&shader.module, &variables), variables })
    }

    fn scalars(&self) -> impl Iterator<Item = &Scalar> {
        self.variables.iter().flat_map(|variable| &variable.scalars)
    }

    fn scalars_of(&self, part: &Part) -> &[Scalar] {
        &self.variables[part.variable].scalars[part.scalars(&self.variables)]
    }
}

/// Makes the edits that the two stages call for as they are now. The error says how they do not match.
pub(super) fn tighten(writer: &mut Shader, reader: &mut Shader) -> Result<(), String> {
    let (outputs, inputs) =
        (Side::new(writer, StorageClass::Output)?, Side::new(reader, StorageClass::Input)?);
    let unmatched = check_match((writer, &outputs), (reader, &inputs))?;
    let given = given(&writer.module, &outputs);
    reader.is_edited |= take_constants(&mut reader.module, &inputs, &given);

    let is_idle =
        |it: &&Variable| unmatched.contains(&it.id) || !it.scalars.iter().any(|it| it.qualifiers.has_effect);
    let idle: FxHashSet<Id> = inputs.variables.iter().filter(is_idle).map(|it| it.id).collect();
    reader.is_edited |=
        remove_unused_variables(&mut reader.module, |_, it| idle.contains(&it.result())).any();

    let read =
        inputs.accesses.used.iter().flat_map(|part| inputs.scalars_of(part)).map(|it| it.slot).collect();
    writer.is_edited |= remove_unread_stores(&mut writer.module, &outputs, &read);

    // What the next stage declares must be there, read or not.
    let declared: FxHashSet<Slot> = inputs.scalars().map(|it| it.slot).collect();
    let is_idle =
        |it: &&Variable| !it.scalars.iter().any(|it| it.qualifiers.has_effect || declared.contains(&it.slot));
    let idle: FxHashSet<Id> = outputs.variables.iter().filter(is_idle).map(|it| it.id).collect();
    writer.is_edited |=
        remove_unused_variables(&mut writer.module, |_, it| idle.contains(&it.result())).any();
    Ok(())
}

/// Fails if an input that is used has no output of its type. Gives the unused inputs that have none.
fn check_match(
    (writer, outputs): (&Shader, &Side),
    (reader, inputs): (&Shader, &Side),
) -> Result<FxHashSet<Id>, String> {
    let declared: FxHashSet<(Slot, String)> =
        outputs.scalars().map(|it| (it.slot, type_name(&writer.module, it.ty))).collect();
    let used: FxHashSet<usize> = inputs.accesses.used.iter().map(|part| part.variable).collect();
    let mut unmatched = FxHashSet::default();
    for (position, variable) in inputs.variables.iter().enumerate() {
        let mut wanted = variable.scalars.iter().map(|it| (it.slot, type_name(&reader.module, it.ty)));
        let Some((slot, ty)) = wanted.find(|it| !declared.contains(it)) else { continue };
        if used.contains(&position) {
            let found =
                outputs.scalars().find(|it| it.slot == slot).map(|it| type_name(&writer.module, it.ty));
            let name = reader.module.name(variable.id).filter(|name| !name.is_empty());
            return Err(format!(
                "the {:?} shader reads {ty} at {slot}{}, where the {:?} shader has {}",
                reader.model,
                name.map_or(String::new(), |name| format!(" (`{name}`)")),
                writer.model,
                found.unwrap_or("no output".into())
            ));
        }
        unmatched.insert(variable.id);
    }
    Ok(unmatched)
}

fn given(module: &Module, outputs: &Side) -> FxHashMap<Slot, Given> {
    let mut given = FxHashMap::default();
    let mut add = |scalar: &Scalar, bits| given.entry(scalar.slot).or_insert(Given::Nothing).add(bits);
    for variable in &outputs.variables {
        if let Some(initializer) = module.def(variable.id).ids().next() {
            let bits =
                |it: &Scalar| constant_at(module, initializer, &it.path).filter(|_| !variable.is_arrayed);
            variable.scalars.iter().for_each(|scalar| add(scalar, bits(scalar)));
        }
    }
    for (store, part) in &outputs.accesses.stores {
        let (value, is_whole) = (module.inst(*store).id(1), part.is_whole(&outputs.variables));
        for scalar in outputs.scalars_of(part) {
            add(
                scalar,
                is_whole.then(|| constant_at(module, value, &scalar.path[part.path.len()..])).flatten(),
            );
        }
    }
    // Whatever has a pointer may write through it.
    outputs
        .accesses
        .used
        .iter()
        .flat_map(|part| outputs.scalars_of(part))
        .for_each(|scalar| add(scalar, None));
    given
}

/// Makes a constant of each copy of inputs that are all constant, and of each vector whose constant lanes are all
/// that a shuffle takes. Says whether there was one.
fn take_constants(module: &mut Module, inputs: &Side, given: &FxHashMap<Slot, Given>) -> bool {
    let (features, mut has_changed) = (Features::new(module), false);
    // The constant of type `ty` for `part`, in which the scalars that do not `matter` are zero.
    let constant = |module: &mut Module, ty: Id, part: &Part, matter: &dyn Fn(u32) -> bool| {
        let arriving = |(position, scalar): (u32, &Scalar)| match given.get(&scalar.slot) {
            _ if scalar.qualifiers.has_effect || features.is_limited_use(module.ty(scalar.ty)) => None,
            _ if !matter(position) => Some(0),
            Some(&Given::Constant(bits))
                if scalar.qualifiers.is_flat || survives_interpolation(module.ty(scalar.ty), bits) =>
            {
                Some(bits)
            }
            _ => None,
        };
        let scalars = part.is_whole(&inputs.variables).then(|| inputs.scalars_of(part))?;
        let bits = (0..).zip(scalars).map(arriving).collect::<Option<Vec<u64>>>()?;
        assemble(module, ty, &mut bits.into_iter())?.intern(module, ty)
    };
    for (shuffle, at, part, lanes) in inputs.accesses.swizzles.iter().filter(|it| !it.3.is_empty()) {
        let mut operands = module.inst(*shuffle).operands().to_vec();
        let ty = module.type_of(Id(operands[*at]));
        if let Some(constant) = constant(module, ty, part, &|lane| lanes.contains(&lane)) {
            operands[*at] = constant.0;
            module.rewrite(*shuffle, Op::VectorShuffle, &operands);
            has_changed = true;
        }
    }
    for (copy, part) in &inputs.accesses.copies {
        if let Some(constant) = constant(module, module.inst(*copy).ty(), part, &|_| true) {
            module.rewrite(*copy, Op::CopyObject, &[constant.0]);
            has_changed = true;
        }
    }
    has_changed
}

/// Whether a weighted mean of this value is the value. Zero times infinity is not a number, a sum may lose the
/// sign of a zero, and a denormal may be flushed.
fn survives_interpolation(ty: Type<'_>, bits: u64) -> bool {
    bits == 0
        || match ty {
            Type::Float(FloatFormat::F16) => half::f16::from_bits(bits as u16).is_normal(),
            Type::Float(FloatFormat::F32) => f32::from_bits(bits as u32).is_normal(),
            _ => false,
        }
}

/// A value of type `ty` that is made of the next of `scalars`.
fn assemble(module: &Module, ty: Id, scalars: &mut impl ExactSizeIterator<Item = u64>) -> Option<Value> {
    let Some(count) = module.member_count(ty) else { return scalars.next().map(Value::Bits) };
    let count = (1..=scalars.len() as u64).contains(&count).then_some(count as u32)?;
    let members = (0..count).map(|index| assemble(module, module.member_type(ty, index)?, scalars));
    members.collect::<Option<_>>().map(Value::Composite)
}

/// Removes the stores of which nobody sees a scalar, and says whether there was one.
fn remove_unread_stores(module: &mut Module, outputs: &Side, read: &FxHashSet<Slot>) -> bool {
    let read_back: FxHashSet<usize> = outputs.accesses.used.iter().map(|part| part.variable).collect();
    let is_seen = |part: &Part| {
        read_back.contains(&part.variable)
            || outputs.scalars_of(part).iter().any(|it| it.qualifiers.has_effect || read.contains(&it.slot))
    };
    let unread: FxHashSet<InstId> =
        outputs.accesses.stores.iter().filter(|(_, part)| !is_seen(part)).map(|it| it.0).collect();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.insts.retain(|inst| !unread.contains(inst));
    }
    !unread.is_empty()
}
