//! Memory besides the main buffer: arrays of buffers and of images, physical pointers, shared variables.
//!
//! Each holds a *record*, `struct { uint tag; uint items[4]; }`, for each invocation, or four texels.
//! An invocation touches only its own.

use spirv_fold::spirv::{Capability, Decoration, Dim, ImageFormat, MemoryAccess, Op, StorageClass};

use super::builder::{Builder, Id, Value};
use super::memory::Pointer;
use super::types::{Type, U32};
use super::{DESCRIPTORS, INVOCATIONS, PHYSICAL_ADDRESS, RECORD_WORDS, TABLES, TEXELS};

/// The declarations that a module makes when it first needs them.
#[derive(Default)]
pub struct Resources {
    /// The types of the items and of a record, with an explicit layout.
    laid_out: Option<[Id; 2]>,
    tables: Option<Id>,
    /// The variable, and the type of an image.
    images: Option<[Id; 2]>,
    shared: Option<Id>,
}

/// Where a record lies.
pub struct Record {
    /// A pointer, and the indices that lead from it to the record.
    chain: Vec<Id>,
    class: StorageClass,
    is_non_uniform: bool,
}

/// What a record, or its items, held at some time.
pub enum Snapshot {
    Value(Value),
    Variable(Pointer),
}

fn items() -> Type {
    Type::Array(Box::new(U32.into()), 4)
}

fn record() -> Type {
    Type::Struct(vec![U32.into(), items()])
}

impl Record {
    /// The memory operands of an access to it.
    fn access(&self) -> &'static [u32] {
        const ALIGNED: [u32; 2] = [MemoryAccess::ALIGNED.bits(), 4];
        if self.class == StorageClass::PhysicalStorageBuffer { &ALIGNED } else { &[] }
    }
}

impl Builder<'_> {
    fn laid_out(&mut self) -> [Id; 2] {
        let types = self.resources.laid_out.unwrap_or_else(|| {
            let word = self.type_id(U32);
            let items = self.strided_array(word, 4, 1);
            let record = self.new_type(Op::TypeStruct, &[word, items]);
            self.place_members(record, &[0, 4]);
            [items, record]
        });
        *self.resources.laid_out.insert(types)
    }

    /// A variable for an array of descriptors of the type `element`.
    fn descriptor_array(&mut self, element: Id, class: StorageClass, binding: u32) -> Id {
        let length = self.splat(U32, DESCRIPTORS.into());
        let array = self.new_type(Op::TypeArray, &[element, length]);
        let pointer = self.declare_type(Op::TypePointer, &[class as u32, array]);
        let variable = self.global(Op::Variable, pointer, &[class as u32]);
        self.bind(variable, binding);
        variable
    }

    /// An index into such an array, and whether it may differ between invocations.
    fn descriptor_index(&mut self) -> (Id, bool) {
        use Capability::*;
        self.capabilities.extend([StorageBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing]);
        if let Some(uniform) = self.function.exits.uniform.filter(|_| !self.choose.one_in(8)) {
            return (uniform, false);
        }
        if !self.choose.one_in(2) {
            let index = self.choose.below(2);
            return (self.splat(U32, index.into()), false);
        }
        self.capabilities
            .extend([StorageBufferArrayNonUniformIndexing, StorageTexelBufferArrayNonUniformIndexing]);
        let operands = [self.operand(U32), self.splat(U32, (DESCRIPTORS - 1).into())];
        (self.op(Op::BitwiseAnd, U32, &operands), self.has_several)
    }

    /// The invocation's record in one of an array of buffers.
    pub fn table_record(&mut self) -> Record {
        let class = StorageClass::StorageBuffer;
        let tables = self.resources.tables.unwrap_or_else(|| {
            let [_, record] = self.laid_out();
            let records = self.strided_array(record, INVOCATIONS, RECORD_WORDS);
            let block = self.block(records);
            self.descriptor_array(block, class, TABLES)
        });
        self.resources.tables = Some(tables);
        let (index, is_non_uniform) = self.descriptor_index();
        Record { chain: vec![tables, index, self.splat(U32, 0), self.invocation()], class, is_non_uniform }
    }

    /// Its record behind a physical pointer, of which there are several spellings.
    fn physical_record(&mut self) -> Record {
        let class = StorageClass::PhysicalStorageBuffer;
        self.capabilities.insert(Capability::PhysicalStorageBufferAddresses);
        let [_, record] = self.laid_out();
        let operands = [self.invocation(), self.splat(U32, (4 * RECORD_WORDS).into())];
        let mut low = self.op(Op::IMul, U32, &operands);
        if self.choose.one_in(2) {
            let zero = self.load_word(0);
            low = self.op(Op::IAdd, U32, &[low, zero]);
        }
        let high = self.splat(U32, PHYSICAL_ADDRESS >> 32);
        let halves = self.op(Op::CompositeConstruct, U32.of_lanes(2), &[low, high]);
        let ty = self.declare_type(Op::TypePointer, &[class as u32, record]);
        let address = self.op(Op::Bitcast, U32.of_width(64), &[halves]);
        let op = self.choose.pick(&[Op::ConvertUToPtr, Op::Bitcast]);
        Record { chain: vec![self.emit_typed(op, ty, &[address])], class, is_non_uniform: false }
    }

    /// Its record in workgroup memory, freshly written.
    fn shared_record(&mut self) -> Record {
        let class = StorageClass::Workgroup;
        let shared = self.resources.shared.unwrap_or_else(|| {
            let ty = self.pointer_type(class, Type::Array(record().into(), INVOCATIONS));
            let variable = self.global(Op::Variable, ty, &[class as u32]);
            self.interface.push(variable);
            variable
        });
        self.resources.shared = Some(shared);
        let place = Record { chain: vec![shared, self.invocation()], class, is_non_uniform: false };
        let (value, ty) = (self.input(&record()), self.type_id(record()));
        let pointer = self.point_into(&place, &[], ty);
        self.emit(Op::Store, &[pointer, value]);
        place
    }

    fn record_in(&mut self, class: StorageClass) -> Record {
        match class {
            StorageClass::Workgroup => self.shared_record(),
            // Only the interpreter's addresses are known in advance.
            StorageClass::PhysicalStorageBuffer if !self.is_portable() => self.physical_record(),
            _ => self.table_record(),
        }
    }

    fn any_record(&mut self) -> Record {
        use StorageClass::*;
        let class = self.choose.pick(&[StorageBuffer, PhysicalStorageBuffer, StorageBuffer, Workgroup]);
        self.record_in(class)
    }

    fn point_into(&mut self, record: &Record, indices: &[Id], pointee: Id) -> Id {
        let ty = self.declare_type(Op::TypePointer, &[record.class as u32, pointee]);
        let pointer = self.emit_typed(Op::AccessChain, ty, &[&record.chain, indices].concat());
        if record.is_non_uniform {
            self.decorate(pointer, Decoration::NonUniform, &[]);
        }
        pointer
    }

    /// A pointer to the tag of `record`, or to one of its items.
    fn record_word(&mut self, record: &Record) -> Id {
        let is_tag = self.choose.one_in(4);
        let indices = if is_tag { vec![self.splat(U32, 0)] } else { vec![self.splat(U32, 1), self.index(4)] };
        let word = self.type_id(U32);
        self.point_into(record, &indices, word)
    }

    /// Brings a word of `record` into scope, and observes it.
    pub fn read_record(&mut self, record: &Record) {
        let pointer = self.record_word(record);
        let id = self.op(Op::Load, U32, &[&[pointer], record.access()].concat());
        self.function.scope.values.push(Value { id, ty: U32.into() });
        self.observe(Value { id, ty: U32.into() });
    }

    /// Changes a word of `record`, or all of its items.
    fn write_record(&mut self, record: &Record) {
        let (pointer, value) = if self.choose.one_in(2) {
            let (ty, one) = (self.items_type(record), self.splat(U32, 1));
            let word = self.operand(U32);
            (self.point_into(record, &[one], ty), self.emit_typed(Op::CompositeConstruct, ty, &[word; 4]))
        } else {
            (self.record_word(record), self.operand(U32))
        };
        self.emit(Op::Store, &[&[pointer, value], record.access()].concat());
    }

    fn items_type(&mut self, record: &Record) -> Id {
        if record.class == StorageClass::Workgroup { self.type_id(items()) } else { self.laid_out()[0] }
    }

    /// Loads all of `place` or all of its items, and mostly puts that in a variable, as front ends do.
    pub fn copy_of(&mut self, place: &Record) -> Snapshot {
        let is_laid_out = place.class != StorageClass::Workgroup;
        let (ty, indices, stored) = match self.choose.one_in(2) {
            false => (items(), vec![self.splat(U32, 1)], self.items_type(place)),
            true if is_laid_out => (record(), Vec::new(), self.laid_out()[1]),
            true => (record(), Vec::new(), self.type_id(record())),
        };
        let pointer = self.point_into(place, &indices, stored);
        let mut id = self.emit_typed(Op::Load, stored, &[&[pointer], place.access()].concat());
        if is_laid_out && self.has_1_4() && !self.choose.one_in(3) {
            id = self.op(Op::CopyLogical, &ty, &[id]);
        } else if is_laid_out {
            id = self.rebuild(id, &ty, &[]);
        }
        if self.choose.one_in(4) {
            return Snapshot::Value(Value { id, ty });
        }
        let variable = self.variable(StorageClass::Function, &ty, None);
        self.emit(Op::Store, &[variable.id, id]);
        Snapshot::Variable(variable)
    }

    /// A `ty` made of the words of the part of `whole` at `path`.
    fn rebuild(&mut self, whole: Id, ty: &Type, path: &[u32]) -> Id {
        let members =
            (0..).zip(ty.members()).map(|(at, ty)| self.rebuild(whole, &ty, &[path, &[at]].concat()));
        match members.collect::<Vec<_>>()[..] {
            [] => self.op(Op::CompositeExtract, ty, &[&[whole], path].concat()),
            ref members => self.op(Op::CompositeConstruct, ty, members),
        }
    }

    /// Observes one word of a copy.
    pub fn observe_copy(&mut self, copy: &Snapshot) {
        let (Snapshot::Value(Value { ty, .. }) | Snapshot::Variable(Pointer { pointee: ty, .. })) = copy;
        let path = self.choose.pick(&ty.paths_to(&U32.into()));
        match copy {
            Snapshot::Value(value) => {
                let id = self.op(Op::CompositeExtract, U32, &[vec![value.id], path].concat());
                self.observe(Value { id, ty: U32.into() });
            }
            Snapshot::Variable(variable) => {
                let word = self.chain_to(variable, &path, true);
                self.observe_pointee(word);
            }
        }
    }

    /// Copies a record and looks at the copy, with a write or any other statements in between.
    pub fn copy_record(&mut self) {
        let record = self.any_record();
        let copy = self.copy_of(&record);
        self.next_step();
        match self.choose.below(5) {
            0 => {}
            1 => self.write_record(&record),
            2 => {
                let other = self.record_in(record.class);
                self.write_record(&other);
            }
            3 => {
                let condition = self.condition();
                self.only_if(condition, |this| this.write_record(&record));
            }
            _ => self.body(self.function.exits),
        }
        if self.function.block.is_some() {
            self.observe_copy(&copy);
        }
    }

    /// An image, and the index of one of the invocation's texels.
    fn texel(&mut self) -> [Id; 2] {
        let class = StorageClass::UniformConstant;
        let [images, image] = self.resources.images.unwrap_or_else(|| {
            let operands = [self.type_id(U32), Dim::DimBuffer as u32, 0, 0, 0, 2, ImageFormat::R32ui as u32];
            let image = self.declare_type(Op::TypeImage, &operands);
            [self.descriptor_array(image, class, TEXELS), image]
        });
        self.resources.images = Some([images, image]);
        self.capabilities.insert(Capability::ImageBuffer);
        let (index, is_non_uniform) = self.descriptor_index();
        let pointer =
            self.point_into(&Record { chain: vec![images, index], class, is_non_uniform }, &[], image);
        let image = self.emit_typed(Op::Load, image, &[pointer]);
        if is_non_uniform {
            self.decorate(image, Decoration::NonUniform, &[]);
        }
        let operands = [self.invocation(), self.splat(U32, 4)];
        let operands = [self.op(Op::IMul, U32, &operands), self.masked(U32, 3)];
        [image, self.op(Op::IAdd, U32, &operands)]
    }

    fn observe_texel(&mut self, texel: [Id; 2]) {
        let components = self.op(Op::ImageRead, U32.of_lanes(4), &texel);
        let id = self.op(Op::CompositeExtract, U32, &[components, 0]);
        self.function.scope.values.push(Value { id, ty: U32.into() });
        self.observe(Value { id, ty: U32.into() });
    }

    pub fn read_texel(&mut self) {
        let texel = self.texel();
        self.observe_texel(texel);
    }

    /// Reads a texel or a word of a record, mostly again after a write that may or may not reach it.
    pub fn use_resource(&mut self) {
        let (is_rewritten, is_same) = (!self.choose.one_in(3), self.choose.one_in(2));
        if self.choose.one_in(3) {
            let texel = self.texel();
            self.observe_texel(texel);
            if is_rewritten {
                let [image, index] = if is_same { texel } else { self.texel() };
                let value = self.operand(U32.of_lanes(4));
                self.emit(Op::ImageWrite, &[image, index, value]);
                self.observe_texel(texel);
            }
            return;
        }
        let record = self.any_record();
        let operands = [&[self.record_word(&record)], record.access()].concat();
        let read = |this: &mut Self| {
            let id = this.op(Op::Load, U32, &operands);
            this.observe(Value { id, ty: U32.into() });
        };
        read(self);
        if is_rewritten {
            let other = (!is_same).then(|| self.record_in(record.class));
            self.write_record(other.as_ref().unwrap_or(&record));
            read(self);
        }
    }
}
