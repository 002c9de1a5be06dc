//! Replaces decoration groups with plain decorations.

use spirv::Op;

use super::edit;
use crate::ir::Module;
use crate::passes::{Changed, Context, Error};

pub(in crate::passes) fn flatten_decorations(
    module: &mut Module,
    _: &mut Context<'_>,
) -> Result<Changed, Error> {
    edit(module, |editor| {
        let mut unused = Vec::new();
        for declaration in editor.find(Op::DecorationGroup) {
            let group = editor.module().inst(declaration).result();
            let (users, module) = (editor.uses(group), editor.module());
            let insts = || users.iter().map(|&user| module.inst(user));
            let decorations: Vec<_> = insts()
                .filter(|it| matches!(it.op(), Op::Decorate | Op::DecorateId | Op::DecorateString))
                .collect();
            let targets = insts().flat_map(|inst| match inst.op() {
                Op::GroupDecorate => inst.operands()[1..].chunks(1),
                Op::GroupMemberDecorate => inst.operands()[1..].chunks(2),
                _ => [].chunks(1),
            });
            let plain = targets.flat_map(|target| {
                decorations.iter().map(move |decoration| {
                    let op = match (target.len(), decoration.op()) {
                        (1, op) => op,
                        (_, Op::Decorate) => Op::MemberDecorate,
                        (_, Op::DecorateString) => Op::MemberDecorateString,
                        _ => Op::MemberDecorateIdEXT,
                    };
                    (op, [target, &decoration.operands()[1..]].concat())
                })
            });
            for (op, operands) in plain.collect::<Vec<_>>() {
                editor.declare(op, None, &operands)?;
            }
            unused.extend(users.into_iter().chain([declaration]));
        }
        editor.remove_all(&unused)
    })
}
