//! Merges declarations that say the same, as linking modules leaves them.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::{Edited, edit};
use crate::edit::Editor;
use crate::grammar::Section;
use crate::ir::{Id, IdSet, InstId, Module};
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn remove_duplicates(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    edit(module, |editor| {
        let module = editor.module();
        let forward = module.insts_in(Section::Globals).filter(|inst| inst.op() == Op::TypeForwardPointer);
        let forward: IdSet = forward.map(|inst| inst.id(0)).collect();
        let is_type =
            |&inst: &InstId| module.inst(inst).is_type() && !forward.contains(module.inst(inst).result());
        let types = module.globals().iter().copied().filter(is_type);
        let declarations: Vec<InstId> =
            module.section(Section::Imports).iter().copied().chain(types).collect();
        merge(editor, &declarations)?;

        // A logical copy must change the type.
        for copy in editor.find(Op::CopyLogical) {
            let (ty, value) = (editor.module().inst(copy).ty(), editor.module().inst(copy).id(0));
            if editor.type_of(value) == Some(ty) {
                editor.rewrite(copy, Op::CopyObject, &[value.word()])?;
            }
        }

        let (module, mut seen) = (editor.module(), FxHashSet::default());
        let statements = [Section::Capabilities, Section::Extensions, Section::Annotations];
        let is_repeated = |&inst: &InstId| {
            let inst = module.inst(inst);
            inst.result_id().is_none() && !inst.is_opaque() && !seen.insert((inst.opcode(), inst.operands()))
        };
        let repeated: Vec<InstId> = statements
            .into_iter()
            .flat_map(|section| module.section(section))
            .copied()
            .filter(is_repeated)
            .collect();
        editor.remove_all(&repeated)
    })
}

/// Has the first of `declarations` with some operands and decorations stand for the later ones.
fn merge(editor: &mut Editor<'_>, declarations: &[InstId]) -> Edited {
    let (mut firsts, mut merged) = (FxHashMap::<_, Id>::default(), Vec::new());
    for &handle in declarations {
        let (inst, module) = (editor.module().inst(handle), editor.module());
        let Some(id) = inst.result_id().filter(|&id| !inst.is_opaque() && !module.is_pinned(id)) else {
            continue;
        };
        let content = (inst.opcode(), inst.operands().to_vec());
        // A decoration that we do not know is like no other.
        let decorations =
            editor.decorations(id).into_iter().map(|it| Some((it.member, it.kind?, it.parameters)));
        let Some(mut decorations) = decorations.collect::<Option<Vec<_>>>() else { continue };
        decorations.sort_unstable();
        decorations.dedup();
        match firsts.entry((content, decorations)) {
            Entry::Vacant(place) => _ = place.insert(id),
            Entry::Occupied(first) => {
                editor.replace_uses(id, *first.get())?;
                merged.push(handle);
            }
        }
    }
    editor.remove_all(&merged)
}
