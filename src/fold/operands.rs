//! Taking the operands of a [`Site`] apart, and putting others in their place.

use smallvec::SmallVec;
use spirv::Op;

use super::lanes::Scalar;
use super::number::Kind;
use super::{Arg, Float, Fold, Opcode, Outcome, Site, Value};
use crate::analysis::Marks;
use crate::ir::Id;

impl Site<'_> {
    /// The id of the result. The instruction need not be in the module yet.
    pub fn result(&self) -> Id {
        self.result
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Id {
        self.module.type_of(id)
    }

    /// Whether `id` is a constant that cannot be specialized.
    #[inline]
    pub fn is_constant(&self, id: Id) -> bool {
        self.module.is_constant(id)
    }

    /// Whether two operands surely have one value. `OpUndef` may differ at each use.
    #[inline]
    pub fn is_same(&self, a: Id, b: Id) -> bool {
        a == b && self.module.def(a).op() != Op::Undef
    }

    /// Whether `id` is decorated `RelaxedPrecision`, which leaves its high or last bits to the implementation.
    #[inline]
    pub fn is_relaxed(&self, id: Id) -> bool {
        self.env.decorations.marks(id).contains(Marks::RELAXED)
    }

    /// Whether `id` is an `OpTypeVector`. One lane does not make a scalar: a vector may have just one.
    #[inline]
    pub fn is_vector(&self, id: Id) -> bool {
        self.module.def(self.type_of(id)).op() == Op::TypeVector
    }

    /// The number of lanes of the vector `id`, or 1 for a scalar.
    pub fn lane_count(&self, id: Id) -> Option<u32> {
        Some(self.shape(self.type_of(id))?.1 as u32)
    }

    /// The bits in lane `index` of the constant vector `id`. A scalar has the same in every lane.
    #[inline]
    pub fn lane(&self, id: Id, index: u32) -> Option<u64> {
        match self.module.def(id).op() {
            Op::Constant => Some(Scalar::of(self.module, id)?.bits),
            op if op.is_constant() => self.lane_of_other(id, index),
            _ => None,
        }
    }

    fn lane_of_other(&self, id: Id, index: u32) -> Option<u64> {
        let lane = match Value::of(self.module, id)? {
            vector @ Value::Declared(_) if self.is_vector(id) => vector.member(self.module, index)?,
            scalar => scalar,
        };
        match lane {
            Value::Bits(bits) => Some(bits),
            Value::Null => Some(0),
            _ => None,
        }
    }

    /// Like [`operands_of`](Self::operands_of), also for an extended instruction, whose set and
    /// number are left out.
    pub fn arguments_of<const N: usize>(&self, id: Id, opcode: impl Into<Opcode>) -> Option<[Id; N]> {
        match opcode.into() {
            Opcode::Core(op) => self.operands_of(id, op),
            Opcode::Extended(set, number) => {
                let def =
                    self.inner(id).filter(|&def| self.module.ext_inst(def) == Some((set, number.into())))?;
                Some(<[u32; N]>::try_from(&def.operands()[2..]).ok()?.map(Id))
            }
        }
    }

    /// The operands of the commutative `op` that defines `id`, if one is constant: that one last.
    #[inline]
    pub fn with_constant(&self, id: Id, op: Op) -> Option<[Id; 2]> {
        let [a, b] = self.operands_of(id, op)?;
        [[a, b], [b, a]].into_iter().find(|&[_, k]| self.is_constant(k))
    }

    /// The other operand of the commutative `op` that defines `id`, if one is `x`.
    #[inline]
    pub fn partner(&self, id: Id, op: Op, x: Id) -> Option<Id> {
        let [a, b] = self.operands_of(id, op)?;
        [[a, b], [b, a]].into_iter().find(|&[ours, _]| self.is_same(ours, x)).map(|[_, other]| other)
    }

    /// An operand like the float constant `k`, with `map` applied to each lane.
    pub fn map_floats(&self, k: Id, map: impl Fn(Float) -> Option<Float>) -> Option<Arg> {
        let Kind::Float(format) = self.shape(self.type_of(k))?.0 else { return None };
        self.map_constant(self.type_of(k), k, |bits| map(Float::from_bits(format, bits)).map(Float::bits))
    }

    /// The answer "this instruction, with `id` as operand `at`". All its operands must be ids.
    pub fn with_operand(&self, at: usize, id: Id) -> Fold {
        let header = self.words.len() - self.arguments.len();
        let operand = |(index, &word)| match index {
            _ if index == header + at => Arg::Id(id),
            1 if header != 0 => Arg::Literal(word),
            _ => Arg::Id(Id(word)),
        };
        Fold::rewrite(self.op, self.words.iter().enumerate().map(operand))
    }

    /// What this instruction would give if its first operands were these `constants`.
    pub fn evaluate(&self, constants: &[Id]) -> Option<Value> {
        if !constants.iter().all(|&id| self.is_constant(id)) {
            return None;
        }
        let mut words = SmallVec::<[u32; 8]>::from_slice(self.words);
        let arguments = &mut words[self.words.len() - self.arguments.len()..];
        arguments.iter_mut().zip(constants).for_each(|(word, id)| *word = id.0);
        match self.registry.fold(self.module, self.env, self.op, self.ty, self.result, &words) {
            Outcome::Folded { fold: Fold::Const(value), .. } => Some(value),
            _ => None,
        }
    }
}
