//! Resources that are chosen at run time.
//!
//! A *choice* is a phi or a select of a resource. Its *sources* are the values that it may give, through any
//! number of other choices. A resource is *derived* from its variable by access chains, loads and the like, and
//! can be derived again anywhere, given the same indices.
//!
//! So each choice gets twins that carry integers in its place: the number of the source, and that source's
//! indices. An instruction that uses the choice is then copied into a switch, with a case for each source.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, SelectionControl, StorageClass};

use crate::analysis::{Features, class_of};
use crate::edit::{Editor, Point};
use crate::fold::Value;
use crate::ir::{Id, Inst, InstId, Module, Type};
use crate::passes::edits::Edited;

/// The most instructions in the derivation of one resource.
const LONGEST_DERIVATION: usize = 256;

/// What the twin of a choice carries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cargo {
    /// The number of the source.
    Number,
    /// The value that this index had when the source was derived.
    Index(Id),
}

/// One way to derive a resource.
#[derive(Default)]
struct Derivation {
    /// Equal for the same steps from the same variables with the same indices.
    key: Vec<u32>,
    /// Those that are computed.
    indices: Vec<Id>,
}

/// What a use of a choice becomes in one case of its switch.
struct Case {
    number: u32,
    source: Id,
    /// Each index of the source, and the twin that carries it.
    indices: Vec<(Id, Id)>,
}

struct Resolver<'e, 'm> {
    editor: &'e mut Editor<'m>,
    features: &'e Features,
    keys: FxHashMap<Vec<u32>, u32>,
    numbers: FxHashMap<Id, u32>,
    twins: FxHashMap<(Id, Cargo), Id>,
}

pub(super) fn resolve(editor: &mut Editor<'_>, features: &Features) -> Edited {
    let choices = [Op::Phi, Op::Select].map(|op| editor.find(op)).concat();
    let (keys, numbers, twins) = Default::default();
    let mut resolver = Resolver { editor, features, keys, numbers, twins };
    for choice in choices {
        let inst = resolver.module().inst(choice);
        if resolver.is_resource(inst.result()) {
            resolver.resolve(inst.result())?;
        }
    }
    Ok(())
}

/// The positions of the operands that a phi or a select chooses among.
fn options(choice: Inst<'_>) -> impl Iterator<Item = usize> + use<> {
    let (first, step) = if choice.op() == Op::Phi { (0, 2) } else { (1, 1) };
    (first..choice.operands().len()).step_by(step)
}

impl Resolver<'_, '_> {
    fn module(&self) -> &Module {
        self.editor.module()
    }

    fn is_resource(&self, value: Id) -> bool {
        self.features.is_resource(self.module(), self.module().type_of(value))
    }

    /// Whether `inst` is a step of a derivation.
    fn derives(&self, inst: Inst<'_>) -> bool {
        use Op::*;
        self.is_resource(inst.result())
            && match inst.op() {
                AccessChain | InBoundsAccessChain | CopyObject | SampledImage | Image | ImageTexelPointer => {
                    true
                }
                Load => class_of(self.module(), inst.id(0)) == Some(StorageClass::UniformConstant),
                _ => false,
            }
    }

    /// What `value` is a copy of, if anything.
    fn original(&self, mut value: Id) -> Inst<'_> {
        while self.module().def(value).op() == Op::CopyObject {
            value = self.module().def(value).id(0);
        }
        self.module().def(value)
    }

    fn derivation(&self, source: Id) -> Option<Derivation> {
        let (mut derivation, mut pending) = (Derivation::default(), vec![source]);
        for _ in 0..LONGEST_DERIVATION {
            let Some(inst) = pending.pop().map(|value| self.original(value)) else { return Some(derivation) };
            if self.derives(inst) {
                derivation.key.extend([0, inst.op() as u32, inst.operands().len() as u32]);
                pending.extend(inst.ids());
                continue;
            }
            derivation.key.push(inst.result().word());
            match inst.op() {
                Op::Variable | Op::FunctionParameter | Op::Undef => {}
                _ if self.is_resource(inst.result()) => return None,
                op => derivation.indices.extend((!op.is_constant()).then_some(inst.result())),
            }
        }
        None
    }

    /// One source of `choice` for each derivation, by number, if all of them can be derived again.
    fn sources(&mut self, choice: Id) -> Option<Vec<(u32, Id)>> {
        let (mut sources, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![choice]);
        while let Some(value) = pending.pop() {
            let inst = self.original(value);
            match inst.op() {
                Op::Phi | Op::Select if seen.insert(inst.result()) => {
                    pending.extend(options(inst).map(|at| inst.id(at)))
                }
                Op::Phi | Op::Select | Op::Undef | Op::ConstantNull => {}
                _ => {
                    let (key, next) = (self.derivation(value)?.key, self.keys.len() as u32);
                    let number = *self.numbers.entry(value).or_insert(*self.keys.entry(key).or_insert(next));
                    sources.push((number, value));
                }
            }
        }
        sources.sort_unstable();
        sources.dedup_by_key(|&mut (number, _)| number);
        Some(sources)
    }

    /// The instructions that access the resource that `choice` gives, or one that is derived from it.
    fn accesses(&mut self, choice: Id) -> Vec<InstId> {
        let (mut accesses, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![choice]);
        while let Some(value) = pending.pop() {
            for user in self.editor.consumers(value).into_iter().filter(|&user| seen.insert(user)) {
                let inst = self.module().inst(user);
                match inst.op() {
                    _ if self.derives(inst) => pending.push(inst.result()),
                    // These only hand it on.
                    Op::Phi | Op::Select | Op::CompositeConstruct | Op::CompositeInsert | Op::ReturnValue => {
                    }
                    Op::Store if inst.id(0) != value => {}
                    _ => accesses.push(user),
                }
            }
        }
        accesses
    }

    fn resolve(&mut self, choice: Id) -> Edited {
        let accesses = self.accesses(choice);
        let Some(sources) = (!accesses.is_empty()).then(|| self.sources(choice)).flatten() else {
            return Ok(());
        };
        if sources.is_empty() {
            let undefined = self.editor.undef(self.module().type_of(choice));
            return self.editor.replace_uses(choice, undefined);
        }
        for access in accesses {
            // An index may be the result of an access, and so have been replaced since the last one.
            let mut cases = Vec::new();
            for &(number, source) in &sources {
                let indices = self.derivation(source).unwrap_or_default().indices.into_iter();
                let indices = indices.map(|index| Ok((index, self.twin(choice, Cargo::Index(index))?)));
                cases.push(Case { number, source, indices: indices.collect::<Edited<_>>()? });
            }
            match &cases[..] {
                [only] => self.derive_operands(access, choice, only)?,
                _ => self.switch_around(access, choice, &cases)?,
            }
        }
        Ok(())
    }

    /// The phi or select that gives `cargo` whenever `choice` gives a resource.
    fn twin(&mut self, choice: Id, cargo: Cargo) -> Edited<Id> {
        let example = match cargo {
            Cargo::Number => self.editor.uint(0),
            Cargo::Index(index) => index,
        };
        let ty = self.module().type_of(example);
        let unused = self.editor.constant(ty, &Value::Null).unwrap_or(example);
        // Choices form cycles, so all twins are made before any gets its operands.
        let (mut made, mut pending) = (Vec::new(), vec![choice]);
        while let Some(value) = pending.pop() {
            let inst = self.original(value);
            let (op, id, mut operands) = (inst.op(), inst.result(), inst.operands().to_vec());
            if matches!(op, Op::Phi | Op::Select) && !self.twins.contains_key(&(id, cargo)) {
                pending
                    .extend(options(inst).map(|at| Id(std::mem::replace(&mut operands[at], unused.word()))));
                let twin =
                    self.editor.insert_value(Point::After(self.module().def_id(id)), op, ty, &operands)?;
                self.twins.insert((id, cargo), twin);
                made.push((id, twin));
            }
        }
        for (id, twin) in made {
            let (op, mut operands) = (self.module().def(id).op(), self.module().def(id).operands().to_vec());
            for at in options(self.module().def(id)) {
                operands[at] = self.cargo_of(Id(operands[at]), cargo).unwrap_or(unused).word();
            }
            self.editor.rewrite(self.module().def_id(twin), op, &operands)?;
        }
        Ok(self.twins[&(choice, cargo)])
    }

    /// What stands for an operand of a choice in its twin, unless that does not matter.
    fn cargo_of(&mut self, option: Id, cargo: Cargo) -> Option<Id> {
        let twin = self.twins.get(&(self.original(option).result(), cargo)).copied();
        twin.or_else(|| match cargo {
            Cargo::Number => self.numbers.get(&option).copied().map(|number| self.editor.uint(number)),
            Cargo::Index(index) => self.derivation(option)?.indices.contains(&index).then_some(index),
        })
    }

    /// Derives the resources that `access` uses again, right before it, from the source of `case`.
    fn derive_operands(&mut self, access: InstId, choice: Id, case: &Case) -> Edited {
        // Each entry is an instruction whose operands are still the old ones, and whether it is from the source.
        let mut pending = vec![(access, false)];
        while let Some((user, is_in_source)) = pending.pop() {
            for operand in self.module().inst(user).ids().collect::<Vec<_>>() {
                let is_chosen = operand == choice && !is_in_source;
                let mut value = if is_chosen { case.source } else { operand };
                let carried = case.indices.iter().find(|&&(index, _)| index == self.original(value).result());
                if let Some(&(_, twin)) = carried.filter(|_| is_in_source) {
                    value = twin;
                } else if self.derives(self.module().def(value)) {
                    let copy = self.editor.duplicate(self.module().def_id(value), Point::Before(user))?;
                    pending.push((copy, is_in_source || is_chosen));
                    value = self.module().inst(copy).result();
                } else if is_in_source {
                    value = self.original(value).result();
                }
                self.editor.replace_operand(user, operand, value)?;
            }
        }
        Ok(())
    }

    /// Replaces `access` with a switch that has a copy of it in each case.
    fn switch_around(&mut self, access: InstId, choice: Id, cases: &[Case]) -> Edited {
        let number = self.twin(choice, Cargo::Number)?;
        let mut header = self.editor.block_of(access).unwrap_or(Id::NONE);
        let before_end = self.editor.block(header).iter().rev().nth(1).copied();
        if before_end.is_some_and(|inst| self.module().inst(inst).op() == Op::LoopMerge) {
            header = self.editor.empty_loop_header(header)?;
        }
        let merge = self.editor.split_block(Point::Before(access))?;
        let (mut targets, mut results, mut last) = (Vec::new(), Vec::new(), header);
        for case in cases {
            last = self.editor.add_block(last)?;
            let end = self.editor.block(last)[0];
            self.editor.rewrite(end, Op::Branch, &[merge.word()])?;
            let copy = self.editor.duplicate(access, Point::Before(end))?;
            self.derive_operands(copy, choice, case)?;
            targets.extend([case.number, last.word()]);
            results.extend([self.module().inst(copy).result().word(), last.word()]);
        }
        let end = self.editor.block(header).last().copied().unwrap_or(access);
        // The first case is the default.
        targets[0] = number.word();
        self.editor.rewrite(end, Op::Switch, &targets)?;
        let control = [merge.word(), SelectionControl::NONE.bits()];
        self.editor.insert_statement(Point::Before(end), Op::SelectionMerge, &control)?;
        let inst = self.module().inst(access);
        if let Some((result, ty)) = inst.result_id().zip(inst.result_type())
            && self.editor.ty(ty) != Type::Void
        {
            let phi = self.editor.insert_value(Point::StartOf(merge), Op::Phi, ty, &results)?;
            self.editor.replace_uses(result, phi)?;
        }
        self.editor.remove(access)
    }
}
