//! What signatures leave to say about arithmetic, conversions and selection (§3.3.11 to §3.3.15).

use spirv::{AddressingModel, Capability, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::operation::Operation;
use super::pattern::{INT, INT32, INTS, NUMBERS, UINT, UINTS};
use super::type_facts::{Class, Form, Holds};
use crate::ir::{Id, Type};

impl Checker<'_> {
    /// The number of rows of a matrix type.
    pub(super) fn rows(&self, matrix: Id) -> u32 {
        self.module.member_type(matrix, 0).map_or(0, |column| self.types[column].lanes)
    }

    pub(super) fn expect_pair_of(&self, it: Operation<'_>, member: Id) -> Checked {
        ensure!(
            self.module.ty(it.ty) == Type::Struct(&[member.0; 2]),
            "the result must be a struct of two members of the operand's type"
        );
        Ok(())
    }

    /// Checks that `ty` is a 64-bit unsigned integer, or a vector of its two halves.
    pub(super) fn expect_64_bits(&self, ty: Id) -> Checked {
        ensure!(
            self.fits(ty, UINT.widths(&[64])) || self.fits(ty, UINT.widths(&[32]).vector(2)),
            "{ty} must be a 64-bit unsigned integer, or a vector of two 32-bit ones"
        );
        Ok(())
    }

    pub(super) fn check_arithmetic(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let operand = |at| self.module.type_of(it.id(at));
        let (result, left) = (it.ty, operand(0));
        let (rows, count) = (|ty| self.rows(ty), |ty: Id| self.types[ty].lanes);
        let agree = match it.op {
            VectorTimesMatrix => count(left) == rows(operand(1)),
            MatrixTimesVector => rows(left) == count(result),
            MatrixTimesMatrix => rows(left) == rows(result) && count(left) == rows(operand(1)),
            OuterProduct => count(left) == rows(result),
            Transpose => (rows(left), count(left)) == (count(result), rows(result)),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => return self.expect_pair_of(it, left),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract | BitReverse | BitCount
                if self.features.is_vulkan() && !self.features.options().allow_vulkan_32_bit_bitwise =>
            {
                return self.expect(
                    it.id(0),
                    INTS.widths(&[32]),
                    "in Vulkan without --allow-vulkan-32-bit-bitwise, the base",
                );
            }
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => return self.check_integer_dot(it),
            _ => true,
        };
        ensure!(agree, "the numbers of rows and columns of the operands and the result do not agree");
        Ok(())
    }

    fn check_integer_dot(&self, it: Operation<'_>) -> Checked {
        let vector = self.facts_of(it.id(0));
        if matches!(it.op, Op::UDot | Op::UDotAccSat) {
            self.expect_result(it, UINT)?;
        }
        if vector.form == Form::SCALAR {
            let values = if it.op >= Op::SDotAccSat { 3 } else { 2 };
            ensure!(it.operands.len() > values, "scalar operands need a packed vector format");
            self.require_capability(
                format_args!("a packed vector"),
                &[Capability::DotProductInput4x8BitPacked],
            )?;
            return self.expect(it.id(0), INT32, "a packed vector");
        }
        let is_bytes = (vector.lanes, vector.width) == (4, 8);
        let needed = [Capability::DotProductInputAll, Capability::DotProductInput4x8Bit];
        self.require_capability(
            format_args!("a product of these vectors"),
            &needed[..1 + usize::from(is_bytes)],
        )?;
        let unsigned = match it.op {
            Op::UDot | Op::UDotAccSat => 0..2,
            Op::SUDot | Op::SUDotAccSat => 1..2,
            _ => 0..0,
        };
        unsigned.into_iter().try_for_each(|at| self.expect(it.id(at), UINTS, "this vector"))?;
        ensure!(self.types[it.ty].width >= vector.width, "the result must be as wide as the components");
        Ok(())
    }

    pub(super) fn check_select(&self, it: Operation<'_>) -> Checked {
        let (result, condition) = (&self.types[it.ty], self.facts_of(it.id(0)));
        let is_simple = result.form.intersects(Form::SCALAR | Form::VECTOR);
        match self.op_of(it.ty) {
            _ if is_simple => {}
            Op::TypePointer | Op::TypeUntypedPointerKHR => ensure!(
                self.addressing != AddressingModel::Logical || self.features.variable_pointers(),
                "selecting a pointer needs the capability VariablePointers or VariablePointersStorageBuffer"
            ),
            Op::TypeMatrix | Op::TypeArray | Op::TypeStruct => {
                ensure!(self.features.select_between_composites(), "selecting a composite needs SPIR-V 1.4")
            }
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => self.require_capability(
                format_args!("selecting an image or sampler"),
                &[Capability::BindlessTextureNV],
            )?,
            _ => fail!("the result must be a scalar, a composite or a pointer"),
        }
        let fits = match condition.form {
            Form::SCALAR => result.form != Form::VECTOR || self.features.select_between_composites(),
            _ => result.form == Form::VECTOR && result.has_lanes_of(condition),
        };
        ensure!(
            fits,
            "the condition must have as many components as the result, or from SPIR-V 1.4 be a scalar"
        );
        Ok(())
    }

    pub(super) fn check_conversion(&self, it: Operation<'_>) -> Checked {
        use Op::*;
        let from = self.module.type_of(it.id(0));
        ensure!(
            matches!(it.op, UConvert | SConvert | FConvert)
                || !self.types[it.ty].holds.intersects(Holds::LIMITED),
            "only a change of width may give an 8- or 16-bit type without the Int8, Int16 or Float16 capability"
        );
        if self.features.is_vulkan() && it.op != Bitcast {
            let is_microscaled = |ty| self.types[ty].holds.contains(Holds::MICROSCALED);
            ensure!(
                !is_microscaled(it.ty) && (it.op == FConvert || !is_microscaled(from)),
                "in Vulkan, a microscaling type can only be converted to another kind of float"
            );
        }
        match it.op {
            GenericCastToPtrExplicit
                if self.pointer_type(it.ty).is_some_and(|(class, _)| class as u32 != it.word(1)) =>
            {
                fail!("the result must be in the stated storage class")
            }
            Bitcast => self.check_bitcast(from, it.ty),
            ConvertPtrToU => self.check_address(from, it.ty),
            ConvertUToPtr => self.check_address(it.ty, from),
            PtrCastToGeneric => self.check_generic_cast(from, it.ty),
            GenericCastToPtr | GenericCastToPtrExplicit => self.check_generic_cast(it.ty, from),
            _ => Ok(()),
        }
    }

    fn check_bitcast(&self, from: Id, to: Id) -> Checked {
        let (source, result) = (&self.types[from], &self.types[to]);
        match (self.pointer_type(from), self.pointer_type(to)) {
            (Some((class, _)), _) | (_, Some((class, _))) if self.is_logical(class) => {
                fail!("a logical pointer has no bits to cast")
            }
            (Some(_), Some(_)) => {}
            (None, None) if source.form == Form::COOPERATIVE || result.form == Form::COOPERATIVE => {
                ensure!(
                    self.have_same_dimensions(from, to),
                    "both types must be cooperative matrices of one shape"
                )
            }
            (None, None) => {
                self.expect_type(to, NUMBERS, "the result type")?;
                self.expect_type(from, NUMBERS, "the operand's type")?;
                let bits = [source, result].map(|facts| u64::from(facts.width) * u64::from(facts.lanes));
                ensure!(
                    bits[0] == bits[1] || bits.contains(&0),
                    "the operand and the result must have as many bits"
                );
            }
            (pointer, _) => {
                let number = if pointer.is_some() { to } else { from };
                let takes_vector =
                    self.features.is_at_least(5) || self.has_extension("SPV_KHR_physical_storage_buffer");
                let pattern = if takes_vector && self.types[number].is(Class::INT, Form::VECTOR) {
                    INTS.widths(&[32])
                } else {
                    INT
                };
                self.expect_type(number, pattern, "the type that a pointer is cast to or from")?;
            }
        }
        Ok(())
    }

    fn check_address(&self, pointer: Id, integer: Id) -> Checked {
        let Some((class, _)) = self.pointer_type(self.module.lanes(pointer).0) else {
            fail!("{pointer} must be a pointer type")
        };
        ensure!(
            self.addressing != AddressingModel::Logical && !self.is_logical(class),
            "a logical pointer has no address"
        );
        ensure!(
            self.types[integer].is(Class::INT, Form::SCALAR | Form::VECTOR)
                && self.types[integer].lanes == self.module.lanes(pointer).1,
            "an address must be an integer"
        );
        ensure!(
            !self.features.is_vulkan() || self.types[integer].width == 64,
            "in Vulkan, an address has 64 bits"
        );
        Ok(())
    }

    fn check_generic_cast(&self, specific: Id, generic: Id) -> Checked {
        use StorageClass::*;
        let (Some((Workgroup | CrossWorkgroup | Function | CodeSectionINTEL, one)), Some((Generic, other))) =
            (self.pointer_type(specific), self.pointer_type(generic))
        else {
            fail!(
                "the cast must be between a Generic pointer and a Workgroup, CrossWorkgroup or Function one"
            )
        };
        ensure!(one == other, "both pointers must point to the same type");
        Ok(())
    }
}
