//! Arrays that specialization has made longer than the room that their offsets or locations leave them.

use spirv::{Op, StorageClass};

use crate::ir::{Id, Module, TargetEnv};
use crate::passes::rebuild::Source;
use crate::passes::rebuild::draft::Draft;
use crate::passes::spec::Cause;
use crate::validate::{self, validate};

/// Checks the result `words`, whose live `globals` are listed newest first. `arrays` has the array types whose
/// lengths have become constants.
///
/// The validator knows the rules. It is slow beside a variant, so it is asked only about an array that may have
/// grown, and that something follows.
pub(super) fn check(
    source: &Source<'_>,
    draft: &Draft,
    globals: &[Id],
    arrays: &[(Id, i128)],
    words: &[u32],
) -> Result<(), Cause> {
    let module = &*source.module;
    let length_of = |array: Id| module.def(module.def(draft[array].origin).id(1));
    let may_have_grown = |&&(array, length): &&(Id, i128)| match length_of(array).operands() {
        &[default] if length_of(array).op() == Op::SpecConstant => length > default.into(),
        _ => true,
    };
    // The types that hold such an array, in rising order, each with one that it holds.
    let mut holders: Vec<(Id, Id)> = Vec::new();
    let mut grown = arrays.iter().filter(may_have_grown).filter(|it| draft.is_live(it.0)).peekable();
    let Some(&&(first, _)) = grown.peek() else { return Ok(()) };
    let mut suspects = Vec::new();
    for &node in globals.iter().rev().filter(|&&node| node >= first && draft.inst(node).is_type()) {
        let (inst, is_decorated) = (draft.inst(node), !source.marks(draft[node].origin).is_empty());
        let held = |id| holders.binary_search_by_key(&id, |it| it.0).ok().map(|at| holders[at].1);
        let is_interface =
            |class| class == StorageClass::Input as u32 || class == StorageClass::Output as u32;
        let followed = match (inst.op(), inst.operands()) {
            (Op::TypeStruct, [followed @ .., _]) if is_decorated => followed,
            (Op::TypeArray | Op::TypeRuntimeArray, operands) if is_decorated => &operands[..1],
            (Op::TypePointer, [class, pointee @ ..]) if is_interface(*class) => pointee,
            _ => &[],
        };
        suspects.extend(followed.iter().filter_map(|&id| held(Id(id))));
        let array = grown.next_if(|it| it.0 == node).map(|it| it.0).or_else(|| inst.ids().find_map(held));
        holders.extend(array.map(|array| (node, array)));
    }
    if suspects.is_empty() {
        return Ok(());
    }
    // Whatever layout a device allows, it allows no overlap.
    let options = validate::Options {
        scalar_block_layout: true,
        workgroup_scalar_block_layout: true,
        ..validate::Options::new(TargetEnv::Vulkan1_4)
    };
    match Module::from_words(words).map(|result| validate(&result, &options)) {
        Ok(Err(error)) if validate(module, &options).is_ok() => Err(Cause::NoRoom {
            constants: source.constants_behind(suspects.into_iter().map(|array| length_of(array).result())),
            error: Box::new(error),
        }),
        _ => Ok(()),
    }
}
