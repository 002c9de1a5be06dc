//! The critical section of a fragment shader (SPV_EXT_fragment_shader_interlock).
//!
//! A front end puts one around each access to a rasterizer-ordered view, but an invocation must run exactly one,
//! outside all selections and loops. So there is to be one that spans them all.

use spirv::Op;

use crate::edit::{Editor, Point};
use crate::ir::{Id, IdSet, InstId, Module};
use crate::passes::edits::{self, Edited, edit};
use crate::passes::{Changed, Context, Error};

const ENDS: [Op; 2] = [Op::BeginInvocationInterlockEXT, Op::EndInvocationInterlockEXT];

pub(super) fn place_once(module: &mut Module, context: &mut Context<'_>) -> Result<Changed, Error> {
    if Editor::new(module).find(ENDS[0]).is_empty() {
        return Ok(Changed::NOTHING);
    }
    let mut changed = edits::merge_returns(module, context)?;
    let entries: Vec<Id> =
        module.functions().iter().filter_map(|it| Some(it.blocks.first()?.label)).collect();
    changed += edit(module, |editor| entries.into_iter().try_for_each(|entry| place_in(editor, entry)))?;
    Ok(changed)
}

/// The blocks that are in no construct, from `entry` on. A loop's header is in its loop.
fn spine(editor: &mut Editor<'_>, entry: Id) -> Vec<Id> {
    let (mut spine, mut seen, mut next) = (Vec::new(), IdSet::default(), Some(entry));
    while let Some(block) = next.filter(|&block| seen.insert(block)) {
        let before_end = editor.block(block).iter().rev().nth(1).copied();
        let merge = before_end.map(|inst| editor.module().inst(inst));
        let merge = merge.filter(|inst| matches!(inst.op(), Op::SelectionMerge | Op::LoopMerge));
        spine.extend(merge.is_none_or(|inst| inst.op() != Op::LoopMerge).then_some(block));
        next = merge.map(|inst| inst.id(0)).or_else(|| editor.successors(block).pop());
    }
    spine
}

fn place_in(editor: &mut Editor<'_>, entry: Id) -> Edited {
    let function = editor.function_of(editor.module().def_id(entry));
    let mut marks = editor.module().instructions().collect::<Vec<InstId>>();
    marks.retain(|&inst| {
        ENDS.contains(&editor.module().inst(inst).op()) && editor.function_of(inst) == function
    });
    let blocks: Vec<Id> = marks.iter().filter_map(|&inst| editor.block_of(inst)).collect();
    let spine = spine(editor, entry);
    // For each mark, the last block of the spine that comes before it or holds it.
    let places = blocks.iter().filter_map(|&block| spine.iter().rposition(|&it| editor.dominates(it, block)));
    let places: Vec<usize> = places.collect();
    let (Some(&first), Some(&last)) = (places.iter().min(), places.iter().max()) else { return Ok(()) };
    let is_nested_in =
        |place| blocks.iter().zip(&places).any(|(&block, &it)| it == place && block != spine[place]);
    if marks.len() == 2 && !is_nested_in(first) && !is_nested_in(last) {
        return Ok(());
    }
    let mut marks_in = |place: usize| {
        let insts = editor.block(spine[place]);
        (
            insts.iter().copied().filter(|inst| marks.contains(inst)).collect::<Vec<_>>(),
            insts[insts.len() - 1],
        )
    };
    let ((opening, terminator), (closing, _)) = (marks_in(first), marks_in(last));
    let begin = Point::Before(opening.first().copied().unwrap_or(terminator));
    let end = match (closing.last(), spine.get(last + 1)) {
        (Some(&mark), _) if !is_nested_in(last) => Point::After(mark),
        (_, Some(&after)) => Point::StartOf(after),
        _ => return Ok(()),
    };
    editor.insert_statement(begin, ENDS[0], &[])?;
    editor.insert_statement(end, ENDS[1], &[])?;
    editor.remove_all(&marks)
}
