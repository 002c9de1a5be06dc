//! New values that equal old ones, and uses that move to them.
//!
//! A synonym is computed from a value that dominates it. Wherever both are available, the latest
//! instance of the one therefore comes from the latest of the other, also in a loop. Floats only
//! pass through moves, since even `x * 1` may flush a denormal or change a NaN.

use spirv::{Op, StorageClass};

use super::Rewrite;
use crate::analysis::BlockIndex;
use crate::fuzz::context::{Context, Home, Point};
use crate::fuzz::edit::{Edit, require};
use crate::fuzz::facts::Fact;
use crate::fuzz::fields::{Bits, Descriptor, Opcode, Operand};
use crate::fuzz::pick::Picker;
use crate::fuzz::values::Scalar;
use crate::ir::Id;

/// A value that can have synonyms, and the gap before one of its uses. `accept` sees its type.
fn pick_used(pick: &mut Picker<'_>, accept: impl Fn(Id) -> bool) -> Option<(Id, Point)> {
    let cx = pick.cx;
    let (_, used) =
        pick.operand(|value, _| accept(cx.module.type_of(value)) && !cx.facts.irrelevant.contains(&value))?;
    Some((used.value, used.point))
}

/// An irrelevant value has no synonyms, since any use of it may be replaced by anything.
fn can_have_synonyms(cx: &Context<'_>, value: Id, point: Point) -> bool {
    cx.is_available(value, point) && cx.is_movable(value) && !cx.facts.irrelevant.contains(&value)
}

/// Records what `build` makes before an instruction as a synonym of `value`, whose type it gets.
fn add_synonym(
    edit: &mut Edit<'_>,
    value: Id,
    before: Descriptor,
    build: impl FnOnce(&mut Edit<'_>, Id) -> Option<Id>,
) -> Option<()> {
    let cx = edit.cx;
    edit.seek(cx.gap(before).filter(|&point| can_have_synonyms(cx, value, point))?);
    let synonym = build(edit, cx.module.type_of(value))?;
    edit.learn(Fact::Synonym { synonym, value });
    Some(())
}

record! {
    /// Copies a value.
    AddCopySynonym { value: Id, before: Descriptor }
}

impl Rewrite for AddCopySynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        pick_used(pick, |_| true).map(|(value, point)| Self { value, before: pick.cx.describe(point) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        add_synonym(edit, self.value, self.before, |edit, ty| edit.value(Op::CopyObject, ty, &[self.value.0]))
    }
}

record! {
    /// Applies `opcode` to a value, with `key` as its other operand, and undoes it.
    AddIdentitySynonym { value: Id, before: Descriptor, opcode: Opcode, key: Bits }
}

impl Rewrite for AddIdentitySynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        use Op::*;
        let cx = pick.cx;
        let (value, point) = pick_used(pick, |ty| cx.shape(ty).is_some())?;
        let opcode = pick.opcode(match cx.shape(cx.module.type_of(value))?.0 {
            Scalar::Bool => &[LogicalAnd, LogicalOr, LogicalNot, LogicalEqual, LogicalNotEqual, Select],
            Scalar::Int { .. } => &[
                IAdd,
                ISub,
                IMul,
                SNegate,
                Not,
                BitwiseAnd,
                BitwiseOr,
                BitwiseXor,
                ShiftLeftLogical,
                Select,
                Bitcast,
            ],
            Scalar::Float { .. } => &[Select, Bitcast],
        })?;
        Some(Self { value, before: cx.describe(point), opcode, key: pick.bits() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        use Op::*;
        let Self { value: x, before, opcode: Opcode(op), key: Bits(key) } = *self;
        add_synonym(edit, x, before, |edit, ty| {
            let (scalar, lanes) = edit.cx.shape(ty)?;
            let key = scalar.truncate(key);
            let with = |edit: &mut Edit<'_>, op, x: Id, bits: u64| {
                let constant = edit.constant(ty, scalar.truncate(bits))?;
                edit.value(op, ty, &[x.0, constant.0])
            };
            let undone = |edit: &mut Edit<'_>, key, inverse, inverse_key| {
                let there = with(edit, op, x, key)?;
                with(edit, inverse, there, inverse_key)
            };
            let joined = |edit: &mut Edit<'_>, join, (op_a, a), (op_b, b)| {
                let (a, b) = (with(edit, op_a, x, a)?, with(edit, op_b, x, b)?);
                edit.value(join, ty, &[a.0, b.0])
            };
            match (op, scalar) {
                (IAdd, Scalar::Int { .. }) => undone(edit, key, ISub, key),
                (ISub, Scalar::Int { .. }) => undone(edit, key, IAdd, key),
                (IMul, Scalar::Int { .. }) => undone(edit, key | 1, IMul, odd_inverse(key | 1)),
                (BitwiseXor, Scalar::Int { .. }) | (LogicalEqual | LogicalNotEqual, Scalar::Bool) => {
                    undone(edit, key, op, key)
                }
                (BitwiseAnd, Scalar::Int { .. }) => joined(edit, BitwiseOr, (op, key), (op, !key)),
                (BitwiseOr, Scalar::Int { .. }) => joined(edit, BitwiseAnd, (op, key), (op, !key)),
                (LogicalAnd, Scalar::Bool) => with(edit, op, x, 1),
                (LogicalOr, Scalar::Bool) => with(edit, op, x, 0),
                (ShiftLeftLogical, Scalar::Int { width, .. }) => {
                    let amount = key % u64::from(width);
                    let high = with(edit, ShiftRightLogical, x, amount)?;
                    let (high, low) =
                        (with(edit, op, high, amount)?, with(edit, BitwiseAnd, x, (1 << amount) - 1)?);
                    edit.value(BitwiseOr, ty, &[high.0, low.0])
                }
                (SNegate | Not, Scalar::Int { .. }) | (LogicalNot, Scalar::Bool) => {
                    let there = edit.value(op, ty, &[x.0])?;
                    edit.value(op, ty, &[there.0])
                }
                (Bitcast, Scalar::Int { width, .. } | Scalar::Float { width }) => {
                    let signed = scalar == Scalar::unsigned(width);
                    let other = edit.ty(Scalar::Int { width, signed }, lanes)?;
                    let there = edit.value(op, other, &[x.0])?;
                    edit.value(op, ty, &[there.0])
                }
                (Select, _) => {
                    let booleans = edit.ty(Scalar::Bool, lanes)?;
                    let (condition, junk) = (edit.constant(booleans, key & 1)?, edit.junk(ty)?);
                    let (yes, no) = if key & 1 == 1 { (x, junk) } else { (junk, x) };
                    edit.value(op, ty, &[condition.0, yes.0, no.0])
                }
                _ => None,
            }
        })
    }
}

/// The inverse of an odd number modulo 2^64. Each of Newton's steps doubles the three right bits.
fn odd_inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

record! {
    /// Puts a scalar into lane `index` of a vector of four and takes it out, or takes a composite
    /// apart and puts it together. With `insert`, by `OpCompositeInsert` of member `index`.
    AddCompositeSynonym { value: Id, before: Descriptor, index: u32, insert: bool }
}

impl Rewrite for AddCompositeSynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (value, point) = pick_used(pick, |_| true)?;
        let count = cx.members(cx.module.type_of(value)).map_or(4, |members| members.len());
        Some(Self { value, before: cx.describe(point), index: pick.below(count), insert: pick.flip() })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let Self { value, before, index, insert } = *self;
        add_synonym(edit, value, before, |edit, ty| {
            if let Some(members) = edit.cx.members(ty) {
                require((index as usize) < members.len())?;
                if insert {
                    let (member, junk) = (edit.extract(value, index)?, edit.junk(members[index as usize])?);
                    let spoilt = edit.value(Op::CompositeInsert, ty, &[junk.0, value.0, index])?;
                    return edit.value(Op::CompositeInsert, ty, &[member.0, spoilt.0, index]);
                }
                let members = (0..members.len() as u32).map(|index| edit.extract(value, index).map(Id::word));
                let members: Vec<u32> = members.collect::<Option<_>>()?;
                return edit.value(Op::CompositeConstruct, ty, &members);
            }
            require(index < 4)?;
            let vector_ty = edit.declare(Op::TypeVector, Id::NONE, &[ty.0, 4])?;
            let vector = if insert {
                let junk = edit.junk(vector_ty)?;
                edit.value(Op::CompositeInsert, vector_ty, &[value.0, junk.0, index])?
            } else {
                let mut lanes = [edit.junk(ty)?.0; 4];
                lanes[index as usize] = value.0;
                edit.value(Op::CompositeConstruct, vector_ty, &lanes)?
            };
            edit.extract(vector, index)
        })
    }
}

record! {
    /// Shuffles a vector together with an irrelevant one, and back. Lane `i` of the pair goes to
    /// lane `i - rotation` of two new vectors.
    AddShuffleSynonym { value: Id, before: Descriptor, rotation: u32 }
}

impl Rewrite for AddShuffleSynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (value, point) = pick_used(pick, |ty| matches!(cx.shape(ty), Some((_, 2..))))?;
        Some(Self { value, before: cx.describe(point), rotation: pick.below(8) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        add_synonym(edit, self.value, self.before, |edit, ty| {
            let (_, lanes @ 2..) = edit.cx.shape(ty)? else { return None };
            let (junk, rotation) = (edit.junk(ty)?, self.rotation % (2 * lanes));
            let mut window = |a: Id, b: Id, start: u32| {
                let picked = (start..start + lanes).map(|lane| lane % (2 * lanes));
                edit.value(Op::VectorShuffle, ty, &[a.0, b.0].into_iter().chain(picked).collect::<Vec<_>>())
            };
            let (low, high) =
                (window(self.value, junk, rotation)?, window(self.value, junk, rotation + lanes)?);
            window(low, high, 2 * lanes - rotation)
        })
    }
}

record! {
    /// Adds a phi to `block`. Each edge brings the newest synonym of `value` that is available on it.
    AddPhiSynonym { value: Id, block: Id }
}

impl Rewrite for AddPhiSynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (_, used) = pick.operand(|value, point| {
            point.block != 0 && can_have_synonyms(cx, value, Point { at: 0, ..point })
        })?;
        Some(Self { value: used.value, block: cx.block(used.point).label })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, value) = (edit.cx, self.value);
        let Home::Label(start) = cx.home(self.block) else { return None };
        let (function, cfg) = (cx.function(start), &cx.flow(start).cfg);
        require(function.is_editable() && start.block != 0 && cfg.is_reachable(start.block))?;
        require(can_have_synonyms(cx, value, start))?;
        let mut operands = Vec::new();
        for &source in cfg.predecessors(start.block) {
            let label = function.blocks[source.index()].label;
            let end = cx.end_of(label)?;
            let synonym = cx.facts.synonyms(value).filter(|&synonym| cx.is_available(synonym, end)).last();
            operands.extend([synonym.unwrap_or(value).0, label.0]);
        }
        edit.seek(start);
        let synonym = edit.value(Op::Phi, cx.module.type_of(value), &operands)?;
        edit.learn(Fact::Synonym { synonym, value });
        Some(())
    }
}

record! {
    /// Stores a value in a new `Function` or `Private` variable, and later loads it.
    PushThroughVariable { value: Id, store_before: Descriptor, load_before: Descriptor, private: bool }
}

impl Rewrite for PushThroughVariable {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        let (value, load) = pick_used(pick, |_| true)?;
        let store = pick
            .point(|store| cx.dominates(store, load) && cx.is_available(value, store) && cx.is_gap(store))?;
        let private = cx.features.is_shader() && pick.below(4) == 0;
        Some(Self { value, store_before: cx.describe(store), load_before: cx.describe(load), private })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let (cx, value) = (edit.cx, self.value);
        let (store, load) = (cx.gap(self.store_before)?, cx.gap(self.load_before)?);
        require(
            cx.dominates(store, load)
                && cx.is_available(value, store)
                && (!self.private || cx.features.is_shader()),
        )?;
        add_synonym(edit, value, self.load_before, |edit, ty| {
            let class = if self.private { StorageClass::Private } else { StorageClass::Function } as u32;
            let pointer = edit.declare(Op::TypePointer, Id::NONE, &[class, ty.0])?;
            let variable =
                if self.private { edit.global(Op::Variable, pointer, &[class])? } else { edit.fresh()? };
            // Last to first, so that each point is still where it was.
            let loaded = edit.value(Op::Load, ty, &[variable.0])?;
            edit.seek(store);
            edit.statement(Op::Store, &[variable.0, value.0])?;
            if !self.private {
                edit.seek(Point { block: BlockIndex::ENTRY, at: 0, ..store });
                edit.define(variable, Op::Variable, pointer, &[class])?;
            } else if cx.features.is_at_least(4) {
                edit.add_to_interfaces(variable)?;
            }
            Some(loaded)
        })
    }
}

record! {
    /// Replaces one use of a value by a synonym of it.
    ReplaceWithSynonym { operand: Operand, synonym: Id }
}

impl Rewrite for ReplaceWithSynonym {
    fn propose(pick: &mut Picker<'_>) -> Option<Self> {
        let cx = pick.cx;
        // Only newer ones, since going back would undo earlier work.
        let newer = |value: Id, point: Point| {
            cx.facts
                .synonyms(value)
                .filter(move |&synonym| synonym > value && cx.is_available(synonym, point))
        };
        let (operand, used) = pick.operand(|value, point| newer(value, point).next().is_some())?;
        Some(Self { operand, synonym: pick.one_of(newer(used.value, used.point)).unwrap_or(used.value) })
    }

    fn perform(&self, edit: &mut Edit<'_>) -> Option<()> {
        let cx = edit.cx;
        let used = cx.find_use(self.operand)?;
        require(cx.facts.synonyms(used.value).any(|other| other == self.synonym))?;
        require(cx.is_available(self.synonym, used.point))?;
        edit.replace(used, self.synonym)
    }
}
