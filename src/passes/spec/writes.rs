//! The bytes of its buffers that a shader may write, whose values nobody can know beforehand.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, StorageClass};

use super::buffer_blocks::{Block, Blocks, Buffer, Field};
use crate::analysis::{Decorations, chain_indices};
use crate::grammar::{Effect, Section};
use crate::ir::{Function, Id, Inst, Module};

const EVERYTHING: Range<u64> = 0..u64::MAX;

/// Where a pointer into a storage buffer leads.
#[derive(Clone, Copy)]
struct Target {
    block: Block,
    field: Field,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// To an array of descriptors, each of which holds the field.
    Descriptors,
    Exact,
    /// To somewhere inside the field.
    Inside,
}

impl Blocks {
    /// Whether the shader may write one of `bytes` in `buffer`, or in another of the same array.
    pub(super) fn may_write(
        &self,
        (module, decorations): (&Module, &Decorations),
        buffer: Buffer,
        bytes: Range<u64>,
    ) -> bool {
        let writes = self.writes.get_or_init(|| self.find_writes(module, decorations));
        writes.iter().any(|(own, range)| {
            *own == buffer.element(0) && range.start < bytes.end && bytes.start < range.end
        })
    }

    fn find_writes(&self, module: &Module, decorations: &Decorations) -> Vec<(Buffer, Range<u64>)> {
        let (mut writes, mut targets) = (Vec::new(), FxHashMap::default());
        let is_variable = |inst: &Inst<'_>| matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR);
        for variable in module.insts_in(Section::Globals).filter(is_variable) {
            let Some(buffer) = Buffer::of(module, decorations, variable) else { continue };
            let (id, block) = (variable.result(), self.of_variable(variable.result()));
            writes.extend(block.into_iter().flat_map(|it| self.volatile_bytes(module, decorations, it)));
            match block {
                _ if !is_writable(module, decorations, variable, block) => {}
                Some(block) if !module.is_pinned(id) => {
                    let reach = if block.array.is_some() { Reach::Descriptors } else { Reach::Exact };
                    targets.insert(id, Target { block, field: Field::whole(block.ty), reach });
                }
                _ => writes.push((buffer, EVERYTHING)),
            }
        }
        let code = || module.functions().iter().flat_map(Function::body).map(|inst| module.inst(inst));
        for inst in code() {
            if let Some(indices) = chain_indices(module, inst).filter(|_| !module.is_pinned(inst.result()))
                && let Some(&base) = targets.get(&inst.id(0))
            {
                let step = |target, &index: &u32| self.step(module, target, Id(index));
                targets.insert(inst.result(), indices.iter().fold(base, step));
            }
        }
        for inst in
            code().filter(|it| !targets.contains_key(&it.result()) && it.effect() != Effect::Describes)
        {
            for (at, target) in inst.id_positions().filter_map(|at| Some((at, targets.get(&inst.id(at))?))) {
                let bytes = match (inst.op(), at) {
                    (Op::Load | Op::AtomicLoad | Op::ArrayLength | Op::CooperativeMatrixLoadKHR, 0)
                    | (Op::CopyMemory, 1) => continue,
                    (op, 0) if writes_pointee(op) => target.field.offset..self.end(module, target.field),
                    _ => EVERYTHING,
                };
                writes.push((target.block.buffer, bytes));
            }
        }
        writes
    }

    fn step(&self, module: &Module, target: Target, index: Id) -> Target {
        let known = module.int_value(index).and_then(|index| u32::try_from(index).ok());
        match (
            target.reach,
            known.and_then(|index| self.member(module, target.field, target.field.ty, index)),
        ) {
            (Reach::Descriptors, _) => Target { reach: Reach::Exact, ..target },
            (Reach::Exact, Some(field)) => Target { field, ..target },
            _ => Target { reach: Reach::Inside, ..target },
        }
    }

    /// What is declared to change while the shader runs.
    fn volatile_bytes(
        &self,
        module: &Module,
        decorations: &Decorations,
        block: Block,
    ) -> Vec<(Buffer, Range<u64>)> {
        let stated = decorations.of(module, block.variable).chain(decorations.of(module, block.ty));
        let bytes = |member: Option<u32>| {
            let field = member.and_then(|index| self.member(module, Field::whole(block.ty), block.ty, index));
            (block.buffer, field.map_or(EVERYTHING, |field| field.offset..self.end(module, field)))
        };
        stated.filter(|it| it.kind == Some(Decoration::Volatile)).map(|it| bytes(it.member)).collect()
    }
}

/// Whether `op` may write what its first operand points to, and nothing else.
fn writes_pointee(op: Op) -> bool {
    matches!(op, Op::Store | Op::CopyMemory)
        || crate::grammar::facts(op).contains(crate::grammar::Facts::ATOMIC) && op != Op::AtomicLoad
}

fn is_writable(module: &Module, decorations: &Decorations, variable: Inst<'_>, block: Option<Block>) -> bool {
    let has = |id, kind| decorations.get(module, id, kind).is_some();
    let is_read_only = |block: Block| {
        let marked = decorations.of(module, block.ty).filter(|it| it.kind == Some(Decoration::NonWritable));
        let members: rustc_hash::FxHashSet<u32> = marked.filter_map(|it| it.member).collect();
        members.len() == module.def(block.ty).operands().len()
    };
    let is_storage = variable.word(0) == StorageClass::StorageBuffer as u32
        || block.is_some_and(|block| has(block.ty, Decoration::BufferBlock));
    is_storage && !has(variable.result(), Decoration::NonWritable) && !block.is_some_and(is_read_only)
}
