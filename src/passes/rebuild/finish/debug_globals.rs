//! The constants and scopes that lines and debug values name.
//!
//! Which of those instructions are written is known only once the blocks have been tidied, so their operands are
//! marked last of all.

use super::layout::Layout;
use crate::grammar::Effect;
use crate::ir::Id;
use crate::passes::rebuild::draft::{BlockId, Draft, Flags};

pub(super) fn mark(draft: &mut Draft, layout: &mut Layout) {
    let mut users = Vec::new();
    for &block in layout.order.iter().filter(|&&block| !draft.blocks[block].is_removed) {
        let place = &layout.places[block];
        if !draft.is_live(draft.functions[place.function].node) {
            continue;
        }
        let code = layout.body(block).filter(|&node| !draft[node].flags.contains(Flags::UNLISTED));
        let end = (place.joined.is_none() && place.is_kept).then_some(draft.blocks[block].position);
        for position in code.clone().map(|node| draft[node].position).chain(end) {
            users.extend([position.line, position.scope].into_iter().filter_map(Id::get));
        }
        users.extend(code.filter(|&node| draft.inst(node).effect() == Effect::Describes));
    }
    while let Some(user) = users.pop() {
        let inst = draft.inst(user);
        let is_new = |&node: &Id| draft[node].block == BlockId::GLOBAL && !draft.is_live(node);
        for node in
            inst.ids().chain(inst.result_type()).filter(is_new).collect::<smallvec::SmallVec<[Id; 4]>>()
        {
            if !draft.is_live(node) {
                draft[node].flags |= Flags::LIVE;
                layout.globals.push(node);
                users.push(node);
            }
        }
    }
}
