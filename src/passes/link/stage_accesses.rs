//! What a stage does with its inputs or its outputs.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::locations::Variable;
use crate::analysis::{chain_indices, has_plain_operands};
use crate::grammar::Effect;
use crate::ir::{Function, Id, Inst, InstId, Module, literal_bits};

/// How many instructions back the origin of a scalar is looked for.
const LONGEST_TRACE: usize = 64;

/// What a pointer leads to, or what a value is a copy of.
#[derive(Clone)]
pub(super) struct Part {
    /// Its position among the variables.
    pub variable: usize,
    pub path: Vec<u32>,
    /// Whether it is all at `path`, and not something in there that an index picks at run time.
    pub is_exact: bool,
    /// Whether the vertex is still to be chosen.
    pub is_arrayed: bool,
}

impl Part {
    fn step(mut self, index: Option<u32>) -> Self {
        match index {
            _ if self.is_arrayed => self.is_arrayed = false,
            Some(index) if self.is_exact => self.path.push(index),
            _ => self.is_exact = false,
        }
        self
    }

    /// The positions of the scalars that it may cover. A constant index that is out of range may lead to any.
    pub fn scalars(&self, variables: &[Variable]) -> Range<usize> {
        let variable = &variables[self.variable];
        Some(variable.scalars_at(&self.path)).filter(|it| !it.is_empty()).unwrap_or(0..variable.scalars.len())
    }

    /// Whether it is one value, of just those scalars.
    pub fn is_whole(&self, variables: &[Variable]) -> bool {
        self.is_exact && !self.is_arrayed && !variables[self.variable].scalars_at(&self.path).is_empty()
    }
}

/// The instructions that touch some variables.
#[derive(Default)]
pub(super) struct Accesses {
    /// Plain loads, and extractions from what those give.
    pub copies: Vec<(InstId, Part)>,
    pub stores: Vec<(InstId, Part)>,
    /// The operands of shuffles, each with its position and the lanes that are taken from it.
    pub swizzles: Vec<(InstId, usize, Part, Vec<u32>)>,
    /// What is used: by another instruction than these, as a value or through a pointer.
    pub used: Vec<Part>,
}

impl Accesses {
    pub fn new(module: &Module, variables: &[Variable]) -> Self {
        let whole = |(variable, it): (usize, &Variable)| {
            (it.id, Part { variable, path: Vec::new(), is_exact: true, is_arrayed: it.is_arrayed })
        };
        let mut parts: FxHashMap<Id, Part> = variables.iter().enumerate().map(whole).collect();
        let mut accesses = Accesses::default();
        let code = || module.functions().iter().flat_map(Function::body).map(|it| (it, module.inst(it)));
        for (handle, inst) in code() {
            let Some(base) = inst.ids().next().and_then(|id| parts.get(&id)).cloned() else { continue };
            let constant = |&id: &u32| module.int_value(Id(id)).and_then(|it| u32::try_from(it).ok());
            let part = match (inst.op(), chain_indices(module, inst)) {
                (_, Some(indices)) => indices.iter().map(constant).fold(base, Part::step),
                (Op::Load, _) if has_plain_operands(inst) => base,
                (Op::CompositeExtract, _) => {
                    inst.operands()[1..].iter().copied().map(Some).fold(base, Part::step)
                }
                _ => continue,
            };
            accesses.copies.extend((!module.is_pointer_type(inst.ty())).then(|| (handle, part.clone())));
            parts.insert(inst.result(), part);
        }
        for (handle, inst) in
            code().filter(|(_, it)| !parts.contains_key(&it.result()) && it.effect() != Effect::Describes)
        {
            for (at, part) in
                inst.id_positions().filter_map(|at| Some((at, parts.get(&inst.id(at))?.clone())))
            {
                match (inst.op(), at) {
                    (Op::Store, 0) if has_plain_operands(inst) => accesses.stores.push((handle, part)),
                    (Op::VectorShuffle, _) => {
                        let first = if at == 0 { 0 } else { module.lanes(module.type_of(inst.id(0))).1 };
                        let count = module.lanes(module.type_of(inst.id(at))).1;
                        let lanes = inst.operands()[2..].iter().filter_map(|it| it.checked_sub(first));
                        let lanes: Vec<u32> = lanes.filter(|&it| it < count).collect();
                        accesses.used.extend(lanes.iter().map(|&it| part.clone().step(Some(it))));
                        accesses.swizzles.push((handle, at, part, lanes));
                    }
                    _ => accesses.used.push(part),
                }
            }
        }
        accesses.used.extend(module.pinned.iter().filter_map(|id| parts.get(&id).cloned()));
        accesses
    }
}

/// The bits of the scalar at `path` in `value`, if they are constant.
pub(super) fn constant_at(module: &Module, mut value: Id, path: &[u32]) -> Option<u64> {
    let mut path = path.to_vec();
    for _ in 0..LONGEST_TRACE {
        let inst = module.def(value);
        value = match (inst.op(), &path[..]) {
            (Op::Constant, []) => return Some(literal_bits(inst.operands())),
            (Op::ConstantNull, _) => return Some(0),
            (Op::CopyObject, _) => inst.id(0),
            (Op::CompositeInsert, _) => match path.strip_prefix(&inst.operands()[2..]) {
                Some(rest) => {
                    path = rest.to_vec();
                    inst.id(0)
                }
                None => inst.id(1),
            },
            (Op::VectorShuffle, &[lane]) => {
                pick_lane(module, inst, *inst.operands()[2..].get(lane as usize)?, &mut path)?
            }
            (Op::CompositeConstruct, &[lane]) if module.def(inst.ty()).op() == Op::TypeVector => {
                pick_lane(module, inst, lane, &mut path)?
            }
            (Op::CompositeConstruct | Op::ConstantComposite, [_, ..]) => {
                inst.ids().nth(path.remove(0) as usize)?
            }
            _ => return None,
        };
    }
    None
}

/// The operand of `inst` that holds `lane` of them all in a row. `path` becomes its place in that one.
fn pick_lane(module: &Module, inst: Inst<'_>, mut lane: u32, path: &mut Vec<u32>) -> Option<Id> {
    for operand in inst.ids() {
        let (ty, (component, count)) = (module.type_of(operand), module.lanes(module.type_of(operand)));
        if lane < count {
            *path = Vec::from_iter((ty != component).then_some(lane));
            return Some(operand);
        }
        lane -= count;
    }
    None
}
