//! Image types and instructions (§3.2.13, §3.3.10).

use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass};

use super::checker::Checker;
use super::error::Checked;
use super::limits::Limit;
use super::operation::Operation;
use super::pattern::*;
use super::stages::Stages;
use super::type_facts::Class;
use crate::analysis::Api;
use crate::grammar::enumerants;
use crate::ir::{Id, Inst, Type};

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
struct Image {
    texel: Id,
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    /// 1 for use with a sampler, 2 for use without, 0 if only known at run time.
    sampled: u32,
    format: Option<ImageFormat>,
}

impl Image {
    fn of(inst: Inst<'_>) -> Option<Self> {
        let (Op::TypeImage, &[texel, dim, _, arrayed, multisampled, sampled, format, ..]) =
            (inst.op(), inst.operands())
        else {
            return None;
        };
        Some(Image {
            texel: Id(texel),
            dim: Dim::from_u32(dim)?,
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            sampled,
            format: ImageFormat::from_u32(format).filter(|&format| format != ImageFormat::Unknown),
        })
    }

    /// The number of coordinates within one layer.
    fn plane(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    fn has_levels(self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimCube)
    }
}

bitflags::bitflags! {
    /// What an instruction that reads or writes texels does.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Does: u16 {
        const IMPLICIT = 1;
        const EXPLICIT = 1 << 1;
        const DREF = 1 << 2;
        const PROJ = 1 << 3;
        const GATHER = 1 << 4;
        const FETCH = 1 << 5;
        const READ = 1 << 6;
        const WRITE = 1 << 7;
        const SAMPLE = Self::IMPLICIT.bits() | Self::EXPLICIT.bits() | Self::GATHER.bits();
    }
}

impl Does {
    fn of(op: Op) -> Self {
        use Op::*;
        match op {
            ImageSampleImplicitLod | ImageSparseSampleImplicitLod => Self::IMPLICIT,
            ImageSampleExplicitLod | ImageSparseSampleExplicitLod => Self::EXPLICIT,
            ImageSampleDrefImplicitLod | ImageSparseSampleDrefImplicitLod => Self::IMPLICIT | Self::DREF,
            ImageSampleDrefExplicitLod | ImageSparseSampleDrefExplicitLod => Self::EXPLICIT | Self::DREF,
            ImageSampleProjImplicitLod => Self::IMPLICIT | Self::PROJ,
            ImageSampleProjExplicitLod => Self::EXPLICIT | Self::PROJ,
            ImageSampleProjDrefImplicitLod => Self::IMPLICIT | Self::PROJ | Self::DREF,
            ImageSampleProjDrefExplicitLod => Self::EXPLICIT | Self::PROJ | Self::DREF,
            ImageGather | ImageSparseGather => Self::GATHER,
            ImageDrefGather | ImageSparseDrefGather => Self::GATHER | Self::DREF,
            ImageFetch | ImageSparseFetch => Self::FETCH,
            ImageRead | ImageSparseRead => Self::READ,
            ImageWrite => Self::WRITE,
            _ => Self::empty(),
        }
    }
}

/// Whether `op` takes the level of detail from the derivatives of its coordinate.
pub(super) fn has_implicit_lod(op: Op) -> bool {
    op == Op::ImageQueryLod || Does::of(op).contains(Does::IMPLICIT)
}

impl Checker<'_> {
    pub(super) fn check_image_type(&self, inst: Inst<'_>) -> Checked {
        let Some(image) = Image::of(inst) else { return Ok(()) };
        let texel = &self.types[image.texel];
        if self.features.is_vulkan() {
            let pattern = if texel.class == Class::FLOAT { FLOAT32 } else { INT.widths(&[32, 64]) };
            ensure!(
                self.fits(image.texel, pattern)
                    || texel.width == 16 && self.features.has(Capability::Float16ImageAMD),
                "in Vulkan, the sampled type must be a 32-bit float or a 32- or 64-bit integer"
            );
            ensure!(image.sampled != 0, "in Vulkan, Sampled must be 1 or 2");
            ensure!(image.dim != Dim::DimRect, "Vulkan has no Rect images");
            ensure!(
                image.dim != Dim::DimSubpassData || !image.is_arrayed,
                "in Vulkan, subpass data cannot be arrayed"
            );
            self.check_image_format(inst.word(6), texel.class, texel.width)?;
        } else if self.features.options().target_env.api() == Api::OpenCl {
            ensure!(
                self.op_of(image.texel) == Op::TypeVoid
                    && image.sampled == 0
                    && !image.is_multisampled
                    && inst.operands().len() > 7,
                "in OpenCL, an image has a void sampled type, MS 0, Sampled 0 and an access qualifier"
            );
            ensure!(
                !image.is_arrayed || matches!(image.dim, Dim::Dim1D | Dim::Dim2D),
                "in OpenCL, only 1D and 2D images can be arrayed"
            );
        } else if self.op_of(image.texel) != Op::TypeVoid {
            self.expect_type(image.texel, NUMBER, "unless it is void, the sampled type")?;
        }
        for (at, name, most) in [(2, "Depth", 2), (3, "Arrayed", 1), (4, "MS", 1), (5, "Sampled", 2)] {
            ensure!(inst.word(at) <= most, "{name} must be {most} at most");
        }
        if image.dim == Dim::DimSubpassData {
            ensure!(
                image.sampled == 2 && image.format.is_none(),
                "subpass data must have Sampled 2 and an Unknown format"
            );
        } else if image.dim == Dim::DimTileImageDataEXT {
            ensure!(
                self.op_of(image.texel) != Op::TypeVoid
                    && image.sampled == 2
                    && image.format.is_none()
                    && inst.word(2) == 0
                    && !image.is_arrayed,
                "a tile image must have a sampled type, Depth 0, Arrayed 0, Sampled 2 and an Unknown format"
            );
        } else if image.is_multisampled && image.sampled == 2 {
            self.require_capability(
                format_args!("a multisampled storage image"),
                &[Capability::StorageImageMultisample],
            )?;
        }
        Ok(())
    }

    fn check_image_format(&self, format: u32, texel: Class, width: u32) -> Checked {
        let is_float =
            (spirv::ImageFormat::Rgba32f as u32..=spirv::ImageFormat::R8Snorm as u32).contains(&format);
        ensure!(
            format == 0
                || is_float == (texel == Class::FLOAT)
                    && (format >= ImageFormat::R64ui as u32) == (width == 64),
            "in Vulkan, the format must match the sampled type"
        );
        Ok(())
    }

    pub(super) fn check_sampled_image_type(&self, inst: Inst<'_>) -> Checked {
        let Some(image) = Image::of(self.module.def(inst.id(0))) else {
            fail!("{} must be an image type", inst.id(0))
        };
        ensure!(image.sampled != 2, "the image type must have Sampled 0 or 1");
        ensure!(
            image.dim != Dim::DimBuffer || !self.features.is_at_least(6),
            "from SPIR-V 1.6, a buffer cannot be sampled"
        );
        Ok(())
    }

    /// The Dim of `ty`, if it is an image type.
    pub(super) fn dim_of(&self, ty: Id) -> Option<Dim> {
        Image::of(self.module.def(ty)).map(|image| image.dim)
    }

    /// `pattern` with the width that coordinates and image operands have.
    fn operand_width(&self, pattern: Pattern) -> Pattern {
        pattern.widths(if self.features.has(Capability::Float16ImageAMD) { &[16, 32] } else { &[32] })
    }

    /// The type of the value `id`, which must be an image, or a sampled image if `with_sampler`.
    fn image(&self, id: Id, with_sampler: bool) -> Checked<(Id, Image)> {
        let mut ty = self.module.type_of(id);
        if with_sampler {
            self.expect(id, declared_by(Op::TypeSampledImage), "the sampled image")?;
            ty = self.module.def(ty).id(0);
        }
        match Image::of(self.module.def(ty)) {
            Some(image) => Ok((ty, image)),
            None => fail!("{id} must be an image"),
        }
    }

    pub(super) fn check_image_instruction(&self, it: Operation<'_>) -> Checked {
        let does = Does::of(it.op);
        let with_sampler = does.intersects(Does::SAMPLE) || matches!(it.op, Op::Image | Op::ImageQueryLod);
        let (ty, image) = self.image(it.id(0), with_sampler)?;
        match it.op {
            Op::SampledImage => {
                self.expect_result(it, declared_by(Op::TypeSampledImage))?;
                self.expect(it.id(1), declared_by(Op::TypeSampler), "the sampler")?;
                // Only Depth may differ.
                let [given, wanted] =
                    [ty, self.module.def(it.ty).id(0)].map(|ty| self.module.def(ty).operands());
                ensure!(
                    given[..2] == wanted[..2] && given[3..] == wanted[3..],
                    "the image must have the image type of the result"
                );
                Ok(())
            }
            Op::Image => {
                ensure!(it.ty == ty, "the result type must be the image type of the operand");
                Ok(())
            }
            _ if does.is_empty() => self.check_image_query(it, image),
            _ => self.check_texel_access(it, does, image),
        }
    }

    fn check_image_query(&self, it: Operation<'_>, image: Image) -> Checked {
        let is_allowed = match it.op {
            Op::ImageQuerySizeLod => image.has_levels() && !image.is_multisampled,
            Op::ImageQuerySize => {
                if image.has_levels() {
                    image.is_multisampled || image.sampled != 1
                } else {
                    matches!(image.dim, Dim::DimBuffer | Dim::DimRect)
                }
            }
            Op::ImageQueryLod | Op::ImageQueryLevels => image.has_levels(),
            Op::ImageQuerySamples => image.dim == Dim::Dim2D && image.is_multisampled,
            _ => true,
        };
        ensure!(is_allowed, "this query is not for an image with these Dim, MS and Sampled operands");
        if self.features.is_vulkan()
            && matches!(it.op, Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQueryLod)
        {
            ensure!(image.sampled == 1, "in Vulkan, this query needs an image with Sampled 1");
        }
        match it.op {
            Op::ImageQuerySizeLod | Op::ImageQuerySize => {
                let sizes =
                    image.plane() - u32::from(image.dim == Dim::DimCube) + u32::from(image.is_arrayed);
                self.expect_result(it, INTS)?;
                ensure!(self.types[it.ty].lanes == sizes, "the result must have {sizes} components");
                it.ids_from(1).try_for_each(|lod| self.expect(lod, INT32, "the level of detail"))
            }
            Op::ImageQueryLod => {
                self.expect_result(it, FLOAT.vector(2))?;
                self.check_coordinate(
                    it.id(1),
                    if self.features.is_shader() { FLOATS } else { NUMBERS },
                    image.plane(),
                )
            }
            _ => self.expect_result(it, INT),
        }
    }

    fn check_coordinate(&self, id: Id, pattern: Pattern, needed: u32) -> Checked {
        self.expect(id, self.operand_width(pattern), "the coordinate")?;
        ensure!(self.facts_of(id).lanes >= needed, "the coordinate must have at least {needed} components");
        Ok(())
    }

    fn check_texel_access(&self, it: Operation<'_>, does: Does, image: Image) -> Checked {
        self.check_texel(it, does, image)?;
        self.check_image_kind(does, image)?;
        if image.dim == Dim::DimSubpassData {
            ensure!(it.op != Op::ImageSparseRead, "subpass data is not sparse");
            self.limit(Limit::only(Stages::FRAGMENT, "subpass data"));
            let coordinate = self.module.def(it.id(1));
            let is_zero = |id| self.module.int_constant(id) == Some(0);
            ensure!(
                coordinate.op() == Op::ConstantNull
                    || coordinate.op() == Op::ConstantComposite && coordinate.ids().all(is_zero),
                "the coordinate of subpass data must be the constant (0, 0)"
            );
        }
        let coordinate = match does {
            Does::EXPLICIT => NUMBERS,
            _ if does.intersects(Does::SAMPLE) => FLOATS,
            Does::FETCH => INTS,
            _ => NUMBERS,
        };
        let is_face = image.dim == Dim::DimCube && does.intersects(Does::READ | Does::WRITE);
        let more = u32::from(image.is_arrayed && !is_face) + u32::from(does.contains(Does::PROJ));
        self.check_coordinate(it.id(1), coordinate, image.plane() + more)?;
        if does.contains(Does::DREF) {
            self.expect(it.id(2), FLOAT32, "the depth reference")?;
            ensure!(
                !self.features.is_vulkan() || image.dim != Dim::Dim3D,
                "in Vulkan, a 3D image has no depth to compare"
            );
        } else if does == Does::GATHER {
            self.expect(
                it.id(2),
                if self.features.is_vulkan() { INT32.constant() } else { INT32 },
                "the component",
            )?;
        }
        let fixed = 2 + usize::from(does.intersects(Does::DREF | Does::GATHER | Does::WRITE));
        let foreign = match self.types[it.ty].class {
            Class::FLOAT => ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND,
            Class::SIGNED => ImageOperands::ZERO_EXTEND,
            _ => ImageOperands::empty(),
        };
        ensure!(
            it.operands.get(fixed).is_none_or(|mask| mask & foreign.bits() == 0),
            "SignExtend is for integer texels, and ZeroExtend for unsigned ones"
        );
        self.check_signedness(image, it.operands.get(fixed).copied().unwrap_or(0))?;
        self.check_image_operands(&it.operands[fixed..], does, image)
    }

    /// In Vulkan, an access with the image operands `mask` must be as signed as the image's format.
    fn check_signedness(&self, image: Image, mask: u32) -> Checked {
        use ImageFormat::*;
        let Some(format) = image.format.filter(|&format| format >= Rgba32i && self.features.is_vulkan())
        else {
            return Ok(());
        };
        let mask = ImageOperands::from_bits_retain(mask);
        let is_signed = mask.contains(ImageOperands::SIGN_EXTEND)
            || self.types[image.texel].class == Class::SIGNED && !mask.contains(ImageOperands::ZERO_EXTEND);
        ensure!(
            is_signed == (format <= R8i || format == R64i),
            "in Vulkan, the access must be as signed as the format {format:?}"
        );
        Ok(())
    }

    /// SPV_EXT_shader_tile_image.
    pub(super) fn check_attachment_read(&self, it: Operation<'_>) -> Checked {
        let (_, image) = self.image(it.id(0), false)?;
        ensure!(image.dim == Dim::DimTileImageDataEXT, "the attachment must be a tile image");
        ensure!(self.types[it.ty].scalar == image.texel, "the result must have the image's sampled type");
        Ok(())
    }

    /// Checks the type of the texel that is read or written.
    fn check_texel(&self, it: Operation<'_>, does: Does, image: Image) -> Checked {
        let texel = match self.module.ty(it.ty) {
            _ if does == Does::WRITE => self.module.type_of(it.id(2)),
            _ if it.op < Op::ImageSparseSampleImplicitLod => it.ty,
            Type::Struct(&[code, texel]) if self.fits(Id(code), INT) => Id(texel),
            _ => fail!("the result must be a struct of an integer and a texel"),
        };
        let pattern = match does {
            Does::WRITE => NUMBERS,
            Does::READ if !self.features.is_vulkan() => NUMBERS,
            _ if does.contains(Does::DREF) && !does.contains(Does::GATHER) => NUMBER,
            _ => NUMBER.vector(4),
        };
        self.expect_type(texel, pattern, "the type of the texel")?;
        ensure!(
            self.types[texel].scalar == image.texel
                || self.op_of(image.texel) == Op::TypeVoid && !does.contains(Does::DREF),
            "the components of the texel must have the image's sampled type"
        );
        Ok(())
    }

    /// Checks that the image is of a kind that the access is for.
    fn check_image_kind(&self, does: Does, image: Image) -> Checked {
        if does.intersects(Does::SAMPLE) {
            ensure!(!image.is_multisampled, "a multisampled image cannot be sampled");
            ensure!(
                !does.contains(Does::PROJ)
                    || !image.is_arrayed && !matches!(image.dim, Dim::DimCube | Dim::DimBuffer),
                "projection needs a 1D, 2D, 3D or Rect image that is not arrayed"
            );
            ensure!(
                !does.contains(Does::GATHER) || matches!(image.dim, Dim::Dim2D | Dim::DimCube | Dim::DimRect),
                "gathering needs a 2D, Cube or Rect image"
            );
            return Ok(());
        }
        if does == Does::FETCH {
            ensure!(
                image.sampled == 1 && image.dim != Dim::DimCube,
                "fetching needs an image with Sampled 1 that is no cube"
            );
            return Ok(());
        }
        ensure!(image.sampled != 1, "reading and writing need an image with Sampled 0 or 2");
        ensure!(does == Does::READ || image.dim != Dim::DimSubpassData, "subpass data cannot be written");
        ensure!(image.dim != Dim::DimTileImageDataEXT, "a tile image is read with OpColorAttachmentReadEXT");
        let needed: &[_] = match image.dim {
            _ if image.sampled != 2 => &[],
            Dim::Dim1D => &[Capability::Image1D],
            Dim::DimRect => &[Capability::ImageRect],
            Dim::DimBuffer => &[Capability::ImageBuffer],
            Dim::DimCube if image.is_arrayed => &[Capability::ImageCubeArray],
            _ if image.is_multisampled && image.is_arrayed => &[Capability::ImageMSArray],
            _ => &[],
        };
        self.require_capability(format_args!("access to this storage image"), needed)?;
        if self.features.is_vulkan() && image.format.is_none() && image.dim != Dim::DimSubpassData {
            let needed = match does {
                Does::READ => Capability::StorageImageReadWithoutFormat,
                _ => Capability::StorageImageWriteWithoutFormat,
            };
            self.require_capability(format_args!("access to an image of Unknown format"), &[needed])?;
        }
        Ok(())
    }

    fn check_image_operands(&self, words: &[u32], does: Does, image: Image) -> Checked {
        use ImageOperands as I;
        let mask = I::from_bits_retain(words.first().copied().unwrap_or(0));
        ensure!(
            mask.contains(I::SAMPLE) == image.is_multisampled,
            "multisampled images, and only those, take the Sample operand"
        );
        ensure!(!mask.contains(I::LOD | I::GRAD), "Lod and Grad exclude each other");

        let offsets = mask & (I::CONST_OFFSET | I::OFFSET | I::CONST_OFFSETS | I::OFFSETS);
        ensure!(offsets.bits().count_ones() <= 1, "there may be one kind of offset at most");
        ensure!(offsets.is_empty() || image.dim != Dim::DimCube, "a cube takes no offset");

        let gathers_levels = does == Does::GATHER && self.features.has(Capability::ImageGatherBiasLodAMD);
        let stores_levels = does.intersects(Does::READ | Does::WRITE)
            && self.features.has_any(&[Capability::ImageReadWriteLodAMD, Capability::ImageMipmap]);
        let plane =
            |pattern: Pattern| if image.plane() == 1 { pattern } else { pattern.vector(image.plane() as u8) };
        let mut parameters = words.iter().skip(1).copied().map(Id);
        for bit in enumerants::bits(mask.bits()).map(I::from_bits_retain) {
            let (name, is_allowed, patterns): (_, _, &[Pattern]) = match bit {
                I::BIAS => (
                    "Bias",
                    (does.contains(Does::IMPLICIT) || gathers_levels) && image.has_levels(),
                    &[FLOAT],
                ),
                I::LOD if does.intersects(Does::SAMPLE) => {
                    ("Lod", (does.contains(Does::EXPLICIT) || gathers_levels) && image.has_levels(), &[FLOAT])
                }
                I::LOD => (
                    "Lod",
                    (does == Does::FETCH || stores_levels) && image.has_levels() && !image.is_multisampled,
                    &[INT],
                ),
                I::GRAD => ("Grad", does.contains(Does::EXPLICIT), &[plane(FLOAT); 2]),
                I::CONST_OFFSET => ("ConstOffset", true, &[plane(INT).constant()]),
                I::OFFSET => {
                    let is_loosened =
                        self.features.options().allow_offset_texture_operand || self.is_before_legalization();
                    ensure!(
                        does.contains(Does::GATHER) || !self.features.is_vulkan() || is_loosened,
                        "in Vulkan without --allow-offset-texture-operand, the Offset operand is only for gathers"
                    );
                    ("Offset", true, &[plane(INT)])
                }
                I::CONST_OFFSETS => {
                    ("ConstOffsets", does.contains(Does::GATHER), &[INT.vector(2).array_of(4).constant()])
                }
                I::SAMPLE => ("Sample", true, &[INT]),
                I::MIN_LOD => (
                    "MinLod",
                    (does.contains(Does::IMPLICIT) || mask.contains(I::GRAD)) && image.has_levels(),
                    &[FLOAT],
                ),
                I::MAKE_TEXEL_AVAILABLE => (
                    "MakeTexelAvailable",
                    does == Does::WRITE && mask.contains(I::NON_PRIVATE_TEXEL),
                    &[INT32],
                ),
                I::MAKE_TEXEL_VISIBLE => {
                    ("MakeTexelVisible", does == Does::READ && mask.contains(I::NON_PRIVATE_TEXEL), &[INT32])
                }
                _ => continue,
            };
            ensure!(is_allowed, "the {name} operand is not for this instruction, image and mask");
            for (&pattern, id) in patterns.iter().zip(&mut parameters) {
                self.expect(id, self.operand_width(pattern), name)?;
                if bit.intersects(I::MAKE_TEXEL_AVAILABLE | I::MAKE_TEXEL_VISIBLE) {
                    self.check_memory_scope(id)?;
                }
            }
        }
        Ok(())
    }

    /// Checks that the images of SPV_QCOM_image_processing come from variables that are marked for it.
    pub(super) fn check_image_processing(&self, it: Operation<'_>) -> Checked {
        let (operands, decoration): (&[usize], _) = match it.op {
            Op::ImageSampleWeightedQCOM => (&[2], Decoration::WeightTextureQCOM),
            _ => (&[0, 2], Decoration::BlockMatchTextureQCOM),
        };
        for &at in operands {
            let given = self.module.def(it.id(at));
            let load = if given.op() == Op::SampledImage { self.module.def(given.id(0)) } else { given };
            ensure!(
                load.op() == Op::Load && self.is_decorated(self.root(load.id(0)), decoration),
                "{} must be loaded from a variable that is decorated {decoration:?}",
                it.id(at)
            );
        }
        Ok(())
    }

    pub(super) fn check_texel_pointer(&self, it: Operation<'_>) -> Checked {
        let Some((StorageClass::Image, texel)) = self.pointer_type(it.ty) else {
            fail!("the result type must be an Image pointer")
        };
        let is_untyped = it.op == Op::UntypedImageTexelPointerEXT;
        let [pointer, coordinate, sample] = [0, 1, 2].map(|at| it.id(at + usize::from(is_untyped)));
        let pointee = self.pointer(pointer)?.1;
        let Some(image) =
            (if is_untyped { Some(it.id(0)) } else { pointee }).and_then(|ty| Image::of(self.module.def(ty)))
        else {
            fail!("{pointer} must point to an image")
        };
        let halves = match image.format {
            Some(ImageFormat::Rg16f) => 2,
            Some(ImageFormat::Rgba16f) => 4,
            _ => 0,
        };
        let is_halves = halves != 0
            && self.features.has(Capability::AtomicFloat16VectorNV)
            && texel.is_some_and(|texel| self.fits(texel, FLOAT.widths(&[16]).vector(halves)));
        ensure!(
            is_halves || texel.is_none_or(|texel| texel == image.texel),
            "the result must point to the image's sampled type"
        );
        ensure!(
            !matches!(image.dim, Dim::DimSubpassData | Dim::DimTileImageDataEXT),
            "subpass data and tile images have no texel pointers"
        );
        use ImageFormat::{R32f, R32i, R32ui, R64i, R64ui};
        ensure!(
            !self.features.is_vulkan()
                || is_halves
                || matches!(image.format, Some(R32f | R32i | R32ui | R64i | R64ui)),
            "in Vulkan, an atomic image must have a format of one 32- or 64-bit component"
        );
        let needed = image.plane() + u32::from(image.is_arrayed && image.dim != Dim::DimCube);
        self.expect(coordinate, self.operand_width(INTS), "the coordinate")?;
        ensure!(self.facts_of(coordinate).lanes == needed, "the coordinate must have {needed} components");
        self.expect(sample, INT, "the sample")?;
        ensure!(
            image.is_multisampled || self.module.int_constant(sample) == Some(0),
            "the sample must be 0 unless the image is multisampled"
        );
        Ok(())
    }
}
