//! Making composites and taking them apart (§3.3.12).

use spirv::Op;

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::type_facts::{Form, Holds};
use crate::ir::{Id, Type};

/// The specification's limit on the indices of one instruction (§2.17).
pub(super) const MAX_INDICES: usize = 255;

impl Checker<'_> {
    /// The type of member `index` of the composite type `ty`. Only a struct checks the index.
    #[inline]
    pub(super) fn member(&self, ty: Id, index: u32) -> Checked<Id> {
        match (self.module.member_type(ty, index), self.module.def(ty)) {
            (Some(member), _) => Ok(member),
            (_, def)
                if matches!(
                    def.op(),
                    Op::TypeVectorIdEXT | Op::TypeNodePayloadArrayAMDX | Op::TypeTensorARM
                ) =>
            {
                Ok(def.id(0))
            }
            (_, def) if def.op() == Op::TypeStruct => fail!("the struct {ty} has no member {index}"),
            _ => fail!("{ty} is not a composite type"),
        }
    }

    /// Checks the operands of a constructed or constant composite against its type.
    pub(super) fn check_constituents(&self, it: Operation<'_>) -> Checked {
        let facts = &self.types[it.ty];
        let is_replicated = matches!(
            it.op,
            Op::CompositeConstructReplicateEXT
                | Op::ConstantCompositeReplicateEXT
                | Op::SpecConstantCompositeReplicateEXT
        );
        let expected = match self.module.ty(it.ty) {
            Type::CooperativeMatrix { .. } => Some(1),
            Type::Struct(_) | Type::Array { .. } | Type::Matrix { .. } => self.module.member_count(it.ty),
            _ if facts.form == Form::VECTOR => Some(facts.lanes.into()).filter(|&lanes| lanes != 0),
            _ if self.op_of(it.ty) == Op::TypeTensorARM => {
                return self.check_tensor_constituents(it, is_replicated);
            }
            Type::RuntimeArray { .. } if it.op != Op::CompositeConstruct => return Ok(()),
            _ => fail!("the result type must be a composite"),
        };
        let joins_vectors = it.op == Op::CompositeConstruct && facts.form == Form::VECTOR;
        ensure!(
            !joins_vectors
                || it.operands.len() >= 2
                || self.op_of(it.ty) == Op::TypeVectorIdEXT
                || self.may_have_long_vectors(),
            "a vector needs at least two constituents"
        );
        let mut count = 0;
        for (index, id) in (0..).zip(it.ids_from(0)) {
            let (given, member) = (self.module.type_of(id), self.member(it.ty, index)?);
            let part = &self.types[given];
            ensure!(
                !self.is_logical_pointer(given) || self.relaxes_pointers() || it.op != Op::CompositeConstruct,
                "the logical pointer {id} cannot be put in a composite"
            );
            let is_part = joins_vectors && part.form == Form::VECTOR && part.scalar == member;
            ensure!(given == member || is_part, "the constituent {id} must have the type {member}");
            count += if is_part { u64::from(part.lanes) } else { 1 };
        }
        match expected {
            Some(expected) if !is_replicated => {
                ensure!(count == expected, "the type has {expected} members, but {count} are given")
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn check_composite(&self, it: Operation<'_>) -> Checked {
        let first = self.module.type_of(it.id(0));
        match it.op {
            Op::CompositeExtract => {
                let member = self.walk_literals(first, &it.operands[1..])?;
                ensure!(member == it.ty, "the result type must be that of the member, {member}");
            }
            Op::CompositeInsert => {
                let member = self.walk_literals(it.ty, &it.operands[2..])?;
                ensure!(member == first, "the object must have the type of the member, {member}");
            }
            Op::VectorShuffle => {
                let (components, lanes) = (&it.operands[2..], self.types[it.ty].lanes);
                ensure!(
                    components.len() == lanes as usize || lanes == 0,
                    "the result type needs {lanes} components"
                );
                let count = self.types[first].lanes.saturating_add(self.facts_of(it.id(1)).lanes);
                let has_id_count = it
                    .ids_from(0)
                    .take(2)
                    .any(|id| self.op_of(self.module.type_of(id)) == Op::TypeVectorIdEXT);
                for &component in components {
                    ensure!(
                        component < count || has_id_count || component == u32::MAX,
                        "the vectors have no component {component}"
                    );
                }
            }
            Op::CopyLogical => {
                ensure!(first != it.ty, "the result type must differ from the operand's");
                ensure!(
                    !self.types[it.ty].holds.intersects(Holds::LIMITED),
                    "8- and 16-bit storage types cannot be copied"
                );
                ensure!(
                    self.match_logically(first, it.ty),
                    "the result type must logically match the operand's"
                );
            }
            _ => ensure!(self.op_of(it.ty) != Op::TypeVoid, "a void value cannot be copied"),
        }
        Ok(())
    }

    fn walk_literals(&self, mut ty: Id, indices: &[u32]) -> Checked<Id> {
        ensure!((1..=MAX_INDICES).contains(&indices.len()), "there must be 1 to {MAX_INDICES} indices");
        for &index in indices {
            let is_inside = self.module.member_count(ty).is_none_or(|count| u64::from(index) < count);
            ensure!(is_inside, "the index {index} is out of the bounds of {ty}");
            ty = self.member(ty, index)?;
        }
        Ok(ty)
    }

    /// Whether two types differ only in the identity of their arrays and structs (§2.2.2).
    pub(super) fn match_logically(&self, one: Id, other: Id) -> bool {
        self.match_pairwise(one, other, |one, other, pending| {
            match (self.module.ty(one), self.module.ty(other)) {
                (Type::Array { element: a, length: m }, Type::Array { element: b, length: n }) if m == n => {
                    pending.push((a, b))
                }
                (Type::Struct(a), Type::Struct(b)) if a.len() == b.len() => {
                    pending.extend(a.iter().zip(b).map(|(&a, &b)| (Id(a), Id(b))))
                }
                _ => return false,
            }
            true
        })
    }

    /// Whether two types are the same or `agree`, which may add pairs of their parts that must too.
    pub(super) fn match_pairwise(
        &self,
        one: Id,
        other: Id,
        agree: impl Fn(Id, Id, &mut Vec<(Id, Id)>) -> bool,
    ) -> bool {
        let (mut pending, mut seen) = (vec![(one, other)], rustc_hash::FxHashSet::default());
        while let Some((one, other)) = pending.pop() {
            if one != other && seen.insert((one, other)) && !agree(one, other, &mut pending) {
                return false;
            }
        }
        true
    }
}
