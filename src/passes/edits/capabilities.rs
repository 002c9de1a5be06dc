//! Removing the capabilities that a module no longer needs, and their extensions.
//!
//! The grammar says which capabilities an opcode or an enumerant needs. Others are needed by a type, or by a use
//! that only the specification's text or Vulkan's names. So a capability goes only if it is in [`UNDERSTOOD`], whose
//! every use is found here. Where any one of several would do, all of them stay.

use rustc_hash::FxHashSet;
use spirv::Capability::{self, *};
use spirv::{Decoration, Dim, ImageFormat, Op, Scope, StorageClass};

use crate::grammar::{self, ExtSet, Kind, Section, enumerants, newer};
use crate::ir::{Id, IdMap, Inst, Module, Type};
use crate::passes::Changed;

#[rustfmt::skip]
const UNDERSTOOD: &[&[Capability]] = &[
    &[Float16, Float16Buffer, Float64, Int8, Int16, Int64, Int64Atomics, Int64ImageEXT],
    STORAGE_8, STORAGE_16, NON_UNIFORM, DOT_INPUTS, ANY_SUBGROUP,
    &[GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle],
    &[GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad, GroupNonUniformRotateKHR],
    &[AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT],
    &[AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT],
    &[Sampled1D, Image1D, SampledBuffer, ImageBuffer, SampledCubeArray, ImageCubeArray, InputAttachment],
    &[ImageMSArray, StorageImageMultisample, StorageImageExtendedFormats],
    &[StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat, RuntimeDescriptorArray],
    &[ImageQuery, ImageGatherExtended, MinLod, SparseResidency, DerivativeControl, InterpolationFunction],
    &[ClipDistance, CullDistance, DrawParameters, SampleRateShading, StencilExportEXT],
    &[FragmentBarycentricKHR, FragmentShadingRateKHR, DemoteToHelperInvocation, ShaderClockKHR],
    &[FragmentShaderPixelInterlockEXT, FragmentShaderSampleInterlockEXT, FragmentShaderShadingRateInterlockEXT],
    &[RayQueryKHR, CooperativeMatrixKHR, DotProduct],
];

const STORAGE_8: &[Capability] =
    &[StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8];
const STORAGE_16: &[Capability] = &[
    StorageBuffer16BitAccess,
    UniformAndStorageBuffer16BitAccess,
    StoragePushConstant16,
    StorageInputOutput16,
];
const DOT_INPUTS: &[Capability] = &[DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked];
/// Those that let a module speak of subgroups at all.
const ANY_SUBGROUP: &[Capability] = &[GroupNonUniform, SubgroupBallotKHR, SubgroupVoteKHR];
const NON_UNIFORM: &[Capability] = &[
    ShaderNonUniform,
    UniformBufferArrayNonUniformIndexing,
    SampledImageArrayNonUniformIndexing,
    StorageBufferArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing,
    InputAttachmentArrayNonUniformIndexing,
    UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayNonUniformIndexing,
];

/// A module with an instruction that we do not know keeps all that it declares.
pub(in crate::passes) fn trim_capabilities(module: &mut Module) -> Changed {
    let is_plain = |it: Inst<'_>| it.op() == Op::Capability;
    let is_known = |&(_, set): &(Id, ExtSet)| set != ExtSet::Unknown;
    if !module.opaque.is_empty()
        || !module.insts_in(Section::Capabilities).all(is_plain)
        || !module.imports.iter().all(is_known)
    {
        return Changed::NOTHING;
    }
    let mut needs = Needs {
        module,
        capabilities: FxHashSet::default(),
        extensions: FxHashSet::default(),
        narrow_widths: IdMap::default(),
    };
    module.instructions().for_each(|inst| needs.visit(module.inst(inst)));
    let Needs { capabilities: needed, mut extensions, .. } = needs;

    let declared: Vec<u32> = module.insts_in(Section::Capabilities).map(|it| it.word(0)).collect();
    let is_understood = |number| UNDERSTOOD.iter().copied().flatten().any(|&it| it as u32 == number);
    let mut kept = with_implied(declared.iter().copied());
    kept.retain(|&number| needed.contains(&number) || !is_understood(number));
    // One that has only been implied is now declared, unless something that stays implies it.
    let implied = with_implied(kept.iter().flat_map(|&number| enumerants::implied(number)));
    kept.retain(|number| declared.contains(number) || !implied.contains(number));

    let of = |numbers: &[u32]| -> Vec<&str> {
        numbers.iter().flat_map(|&it| extensions_of(Kind::Capability, it)).collect()
    };
    extensions.extend(of(&with_implied(kept.iter().copied())));
    let mut spare = of(&with_implied(declared.iter().copied()));
    spare.retain(|name| !extensions.contains(name));

    module.retain_in(Section::Capabilities, |module, it| kept.contains(&module.inst(it).word(0)));
    for &number in kept.iter().filter(|number| !declared.contains(number)) {
        let inst = module.create_statement(Op::Capability, &[number]);
        module.section_mut(Section::Capabilities).push(inst);
    }
    module.retain_in(Section::Extensions, |module, it| {
        module.inst(it).op() != Op::Extension || !spare.contains(&&*module.inst(it).string(0))
    });
    Changed::count(declared.iter().filter(|number| !kept.contains(number)).count())
}

/// `capabilities` and all that they imply, each once.
fn with_implied(capabilities: impl Iterator<Item = u32>) -> Vec<u32> {
    let (mut all, mut pending) = (Vec::new(), Vec::from_iter(capabilities));
    while let Some(number) = pending.pop() {
        if !all.contains(&number) {
            all.push(number);
            pending.extend(enumerants::implied(number));
        }
    }
    all
}

fn extensions_of(kind: Kind, word: u32) -> Vec<&'static str> {
    let older = enumerants::typed(kind, word).map(|value| value.required_extensions()).unwrap_or_default();
    older
        .into_iter()
        .chain(newer::enumerant(kind, word).into_iter().flat_map(|it| it.extensions).copied())
        .collect()
}

/// What the instructions of a module may need.
struct Needs<'m> {
    module: &'m Module,
    capabilities: FxHashSet<u32>,
    extensions: FxHashSet<&'static str>,
    /// For each type so far, the widths of 8 and 16 bits that it holds, as a mask.
    narrow_widths: IdMap<u8>,
}

impl Needs<'_> {
    fn add(&mut self, capabilities: &[Capability]) {
        self.capabilities.extend(capabilities.iter().map(|&it| it as u32));
    }

    fn add_if(&mut self, condition: bool, capabilities: &[Capability]) {
        self.add(if condition { capabilities } else { &[] });
    }

    fn add_named(&mut self, names: &[&str]) {
        self.capabilities
            .extend(names.iter().filter_map(|name| grammar::names::enumerant(Kind::Capability, name)));
    }

    fn visit(&mut self, inst: Inst<'_>) {
        let (module, Some(info)) = (self.module, inst.info().filter(|_| inst.op() != Op::Capability)) else {
            return;
        };
        self.add(info.capabilities);
        self.add_named(newer::capabilities(inst.opcode()));
        self.extensions.extend(info.extensions);
        let extended = module.ext_inst(inst).and_then(|(set, number)| set.instruction(number));
        self.add(extended.map_or(&[], |it| it.capabilities));
        // The reader has seen that the operands follow the grammar.
        let _ = grammar::walk(
            info,
            inst.operands(),
            module.layout_context(inst.op(), inst.operands()),
            |operand| match (operand.kind, operand.words[0]) {
                (Kind::IdScope, id) => self.add_if(
                    module.int_constant(Id(id)).is_none_or(|it| it == Scope::Subgroup as u64),
                    ANY_SUBGROUP,
                ),
                (kind, mask) if enumerants::is_mask(kind) => {
                    enumerants::bits(mask).for_each(|bit| self.enumerant(kind, bit))
                }
                (kind, word) => self.enumerant(kind, word),
            },
        );
        if inst.is_type() && inst.result() != Id::NONE && !module.is_pointer_type(inst.result()) {
            self.narrow_widths[inst.result()] = match (inst.op(), inst.operands()) {
                (Op::TypeInt | Op::TypeFloat, &[width @ (8 | 16), ..]) => width as u8,
                _ => inst.ids().fold(0, |all, part| all | self.narrow_widths[part]),
            };
        }
        self.visit_beyond_grammar(inst);
    }

    fn enumerant(&mut self, kind: Kind, word: u32) {
        self.add(
            &enumerants::typed(kind, word).map(|value| value.required_capabilities()).unwrap_or_default(),
        );
        self.add_named(newer::enumerant(kind, word).map_or(&[], |it| it.capabilities));
        self.extensions.extend(extensions_of(kind, word));
    }

    fn visit_beyond_grammar(&mut self, inst: Inst<'_>) {
        let module = self.module;
        let has_no_format = |image| {
            module.def(module.type_of(image)).operands().get(6) == Some(&(ImageFormat::Unknown as u32))
        };
        match (inst.op(), inst.operands()) {
            (Op::TypeInt, [8, ..]) => self.narrow_type(Int8, STORAGE_8),
            (Op::TypeInt, [16, ..]) => self.narrow_type(Int16, STORAGE_16),
            (Op::TypeInt, [64, ..]) => self.add(&[Int64]),
            (Op::TypeFloat, [8, ..]) => self.add(STORAGE_8),
            (Op::TypeFloat, [16, ..]) => {
                self.add(&[Float16Buffer]);
                self.narrow_type(Float16, STORAGE_16);
            }
            (Op::TypeFloat, [64, ..]) => self.add(&[Float64]),
            (Op::TypePointer, &[class, pointee]) => self.pointer_type(class, Id(pointee)),
            (Op::TypeUntypedPointerKHR, _) => {
                self.add(&[STORAGE_8, STORAGE_16, &[RuntimeDescriptorArray]].concat())
            }
            (Op::TypeImage, _) => self.image_type(inst),
            (Op::Variable, _) => {
                let pointee = module.ty(module.pointee(inst.ty()).unwrap_or(Id::NONE));
                self.add_if(matches!(pointee, Type::RuntimeArray { .. }), &[RuntimeDescriptorArray]);
            }
            (Op::Decorate, &[_, kind]) if kind == Decoration::NonUniform as u32 => self.add(NON_UNIFORM),
            (Op::ImageRead | Op::ImageSparseRead, _) => {
                self.add_if(has_no_format(inst.id(0)), &[StorageImageReadWithoutFormat])
            }
            (Op::ImageWrite, _) => self.add_if(has_no_format(inst.id(0)), &[StorageImageWriteWithoutFormat]),
            (Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat, _) => {
                self.add(DOT_INPUTS)
            }
            (op, _) if module.facts(inst).contains(crate::grammar::Facts::ATOMIC) => {
                let ty = if op == Op::AtomicStore { module.type_of(inst.id(3)) } else { inst.ty() };
                self.add_if(matches!(module.ty(ty), Type::Int { width: 64, .. }), &[Int64Atomics]);
            }
            _ => {}
        }
    }

    /// Without the capability for `arithmetic`, one for `storage` is what allows a narrow type.
    fn narrow_type(&mut self, arithmetic: Capability, storage: &[Capability]) {
        self.add(&[arithmetic]);
        self.add_if(!self.module.declares(arithmetic), storage);
    }

    fn pointer_type(&mut self, class: u32, pointee: Id) {
        use StorageClass as Class;
        let (of_8, of_16): (&[_], &[_]) = match Class::from_u32(class) {
            Some(Class::Function | Class::Private) => return,
            Some(Class::StorageBuffer | Class::PhysicalStorageBuffer) => {
                (&[StorageBuffer8BitAccess], &[StorageBuffer16BitAccess])
            }
            Some(Class::PushConstant) => (&[StoragePushConstant8], &[StoragePushConstant16]),
            Some(Class::Input | Class::Output) => (&[], &[StorageInputOutput16]),
            Some(Class::Uniform) => (&STORAGE_8[..2], &STORAGE_16[..2]),
            Some(Class::Workgroup) => (&[], &[]),
            _ => (STORAGE_8, STORAGE_16),
        };
        let widths = self.narrow_widths[pointee];
        self.add_if(widths & 8 != 0, of_8);
        self.add_if(widths & 16 != 0, of_16);
    }

    fn image_type(&mut self, image: Inst<'_>) {
        let [is_arrayed, is_multisampled, may_be_storage] =
            [image.word(3) != 0, image.word(4) != 0, image.word(5) != 1];
        let (sampled, storage): (&[_], &[_]) = match Dim::from_u32(image.word(1)) {
            Some(Dim::Dim1D) => (&[Sampled1D], &[Image1D]),
            Some(Dim::DimBuffer) => (&[SampledBuffer], &[ImageBuffer]),
            Some(Dim::DimCube) if is_arrayed => (&[SampledCubeArray], &[ImageCubeArray]),
            _ => (&[], &[]),
        };
        self.add(sampled);
        self.add_if(may_be_storage, storage);
        self.add_if(may_be_storage && is_multisampled, &[StorageImageMultisample]);
        self.add_if(may_be_storage && is_multisampled && is_arrayed, &[ImageMSArray]);
        self.add_if(matches!(self.module.ty(image.id(0)), Type::Int { width: 64, .. }), &[Int64ImageEXT]);
    }
}
