//! Constants and specialization constants (§3.3.7).

use spirv::Op;

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::{BOOL, INT, NUMBER, declared_by};
use super::type_facts::{Class, Holds};
use crate::grammar;
use crate::ir::{Id, sign_extend};

fn is_specializable(opcode: u16) -> bool {
    (Op::SpecConstantTrue as u16..=Op::SpecConstantOp as u16).contains(&opcode)
        || [Op::SpecConstantCompositeReplicateEXT as u16, grammar::newer::SPEC_CONSTANT_DATA_KHR]
            .contains(&opcode)
}

impl Checker<'_> {
    /// Checks a constant or an `OpUndef`.
    pub(super) fn check_constant(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let holds = self.types[it.ty].holds;
        ensure!(
            !holds.intersects(Holds::LIMITED),
            "a constant or undefined value of an 8- or 16-bit type needs the Int8, Int16 or Float16 capability"
        );
        match it.op {
            Undef => ensure!(self.op_of(it.ty) != TypeVoid, "an undefined value cannot be void"),
            ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse => {
                self.expect_result(it, BOOL)?
            }
            Constant | SpecConstant => self.check_literal(it)?,
            ConstantNull => ensure!(!holds.contains(Holds::NO_NULL), "{} has no null value", it.ty),
            ConstantSampler => ensure!(self.op_of(it.ty) == TypeSampler, "the result type must be a sampler"),
            ConstantSizeOfEXT => {
                self.expect_result(it, INT.widths(&[32, 64]))?;
                let ty = self.op_of(it.id(0));
                ensure!(
                    matches!(
                        ty,
                        TypeImage
                            | TypeSampler
                            | TypeBufferEXT
                            | TypeAccelerationStructureKHR
                            | TypeTensorARM
                    ),
                    "{} must be the type of a descriptor",
                    it.id(0)
                );
            }
            ConstantComposite
            | SpecConstantComposite
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => {
                for id in it.ids_from(0) {
                    self.expect_constant_or_undef(id)?;
                    ensure!(
                        is_specializable(it.op as u16) || !is_specializable(self.module.def(id).opcode()),
                        "{id} is specializable, so the composite must be too"
                    );
                }
                self.check_constituents(it)?;
            }
            ConstantFunctionPointerINTEL => {
                self.expect_result(it, declared_by(TypePointer))?;
                ensure!(self.op_of(it.id(0)) == Function, "{} must be a function", it.id(0));
            }
            SpecConstantOp => self.check_spec_operation(it)?,
            _ => {}
        }
        Ok(())
    }

    fn expect_constant_or_undef(&self, id: Id) -> Checked {
        ensure!(
            self.is_constant(id)
                || self.op_of(id) == Op::Undef
                || self.module.def(id).opcode() == grammar::newer::POISON_KHR,
            "{id} must be a constant or undefined"
        );
        Ok(())
    }

    #[inline]
    fn check_literal(&self, it: Operation<'_>) -> Checked {
        self.expect_result(it, NUMBER)?;
        let facts = &self.types[it.ty];
        let words = facts.width.div_ceil(32);
        ensure!(it.operands.len() == words as usize, "the literal must have {words} words");
        self.check_literal_extension(it.ty, it.word(0))
    }

    /// Checks the bits of a literal above the width of its type (§2.2.1).
    #[inline]
    pub(super) fn check_literal_extension(&self, ty: Id, word: u32) -> Checked {
        let facts = &self.types[ty];
        if (1..32).contains(&facts.width) {
            let extended = match facts.class {
                Class::SIGNED => sign_extend(word.into(), facts.width) as u32,
                _ => word & !(u32::MAX << facts.width),
            };
            ensure!(
                word == extended,
                "the high bits of the literal must be its sign for a signed type, and otherwise 0"
            );
        }
        Ok(())
    }

    fn check_spec_operation(&self, it: Operation<'_>) -> Checked {
        let name = || grammar::opcode_name(it.word(0) as u16);
        let Some(op) = Op::from_u32(it.word(0)).filter(|&op| self.features.allows_spec_constant_op(op))
        else {
            fail!("OpSpecConstantOp cannot hold {} with these capabilities and this version", name())
        };
        let inner = Operation { op, ty: it.ty, operands: &it.operands[1..] };
        let values = match op {
            Op::CompositeExtract => 1,
            Op::CompositeInsert | Op::VectorShuffle => 2,
            _ => inner.operands.len(),
        };
        // A kernel may compute with the address of a variable.
        for id in inner.ids_from(0).take(values) {
            let def = self.op_of(id);
            if !matches!(def, Op::Variable | Op::UntypedVariableKHR) && !grammar::info(def).is_type {
                self.expect_constant_or_undef(id)?;
            }
        }
        self.check_operation(inner)
    }
}
