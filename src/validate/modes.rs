//! Execution modes: their operands, and which go together (§2.16, §3.2.5).

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, FPFastMathMode, Op};

use super::checker::Checker;
use super::error::{Checked, at};
use super::limits::{Limit, Traits};
use super::operation::Operation;
use super::pattern::{FLOAT, INT, INT32};
use super::stages::Stages;
use crate::grammar::Section;
use crate::ir::{Id, Inst, InstId};

/// The execution modes of one function.
#[derive(Default)]
pub(super) struct Modes<'m> {
    /// The first statement of each mode, with its operands.
    stated: Vec<(ExecutionMode, InstId, &'m [u32])>,
    pub traits: Traits,
    /// Whether a `WorkgroupSize` constant overrides the size that the modes give.
    is_overridden: bool,
}

impl Modes<'_> {
    /// The operands of `mode`, if it is stated.
    pub fn get(&self, mode: ExecutionMode) -> Option<&[u32]> {
        self.stated.iter().find(|stated| stated.0 == mode).map(|stated| stated.2)
    }

    fn count(&self, any_of: &[ExecutionMode]) -> usize {
        self.stated.iter().filter(|stated| any_of.contains(&stated.0)).count()
    }
}

/// Whether `mode` may be stated once for each width or type, which is its first operand.
fn is_per_type(mode: ExecutionMode) -> bool {
    use ExecutionMode::*;
    (DenormPreserve..=RoundingModeRTZ).contains(&mode)
        || (RoundingModeRTPINTEL..=FloatingPointModeIEEEINTEL).contains(&mode)
        || mode == FPFastMathDefault
}

/// The groups of modes that exclude each other in `model`, and whether one of each is needed.
fn groups(model: ExecutionModel) -> &'static [(&'static [ExecutionMode], bool)] {
    use ExecutionMode::*;
    match model {
        ExecutionModel::Fragment => &[
            (&[OriginUpperLeft, OriginLowerLeft], true),
            (&[DepthGreater, DepthLess, DepthUnchanged], false),
            (&[StencilRefUnchangedFrontAMD, StencilRefGreaterFrontAMD, StencilRefLessFrontAMD], false),
            (&[StencilRefUnchangedBackAMD, StencilRefGreaterBackAMD, StencilRefLessBackAMD], false),
            (
                &[
                    PixelInterlockOrderedEXT,
                    PixelInterlockUnorderedEXT,
                    SampleInterlockOrderedEXT,
                    SampleInterlockUnorderedEXT,
                    ShadingRateInterlockOrderedEXT,
                    ShadingRateInterlockUnorderedEXT,
                ],
                false,
            ),
        ],
        ExecutionModel::TessellationControl | ExecutionModel::TessellationEvaluation => &[
            (&[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd], false),
            (&[Triangles, Quads, Isolines], false),
            (&[VertexOrderCw, VertexOrderCcw], false),
        ],
        ExecutionModel::Geometry => &[
            (&[InputPoints, InputLines, InputLinesAdjacency, Triangles, InputTrianglesAdjacency], true),
            (&[OutputPoints, OutputLineStrip, OutputTriangleStrip], true),
        ],
        ExecutionModel::MeshEXT => &[
            (&[OutputPoints, OutputLinesEXT, OutputTrianglesEXT], true),
            (&[OutputVertices], true),
            (&[OutputPrimitivesEXT], true),
        ],
        _ => &[],
    }
}

impl<'m> Checker<'m> {
    /// Checks each statement of a mode, and files it under its entry point's function.
    pub(super) fn collect_modes(&self, all: &mut FxHashMap<Id, Modes<'m>>) -> Checked {
        let is_overridden = self.check_workgroup_size()?;
        all.values_mut().for_each(|modes| modes.is_overridden = is_overridden);
        let mut per_type = FxHashSet::default();
        for &handle in self.module.section(Section::ExecutionModes) {
            let inst = self.module.inst(handle);
            let &[function, mode, ref operands @ ..] = inst.operands() else { continue };
            let Some(mode) =
                ExecutionMode::from_u32(mode).filter(|_| !inst.is_opaque() && !self.is_excused(inst))
            else {
                continue;
            };
            at(handle, || {
                let Some(modes) = all.get_mut(&Id(function)) else {
                    fail!("{} must be an entry point", Id(function))
                };
                let is_new = modes.get(mode).is_none();
                ensure!(
                    if is_per_type(mode) { per_type.insert((function, mode, operands[0])) } else { is_new },
                    "the mode is given twice"
                );
                modes.stated.extend(is_new.then_some((mode, handle, operands)));
                modes.traits |= Traits::of(mode);
                self.check_mode_operands(inst, mode, is_overridden)
            })?;
        }
        Ok(())
    }

    /// Checks the constants that are decorated `WorkgroupSize`, and says whether there are any.
    fn check_workgroup_size(&self) -> Checked<bool> {
        let mut has_size = false;
        for inst in self.module.insts_in(Section::Annotations) {
            if inst.op() == Op::Decorate
                && inst.operands()[1..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
            {
                has_size = true;
                let size = self.module.def(inst.id(0));
                if size.op() == Op::ConstantComposite
                    && size.ids().any(|id| self.module.int_constant(id) == Some(0))
                {
                    return at(self.module.def_id(inst.id(0)), || {
                        fail!("the workgroup size must not have a zero")
                    });
                }
            }
        }
        Ok(has_size)
    }

    fn check_mode_operands(&self, inst: Inst<'_>, mode: ExecutionMode, is_overridden: bool) -> Checked {
        use ExecutionMode::*;
        let takes_ids = inst.ids().nth(1).is_some();
        ensure!(
            takes_ids == (inst.op() == Op::ExecutionModeId),
            "modes that take ids, and only those, use OpExecutionModeId"
        );
        match mode {
            OriginLowerLeft | PixelCenterInteger => {
                ensure!(!self.features.is_vulkan(), "Vulkan does not have {mode:?}")
            }
            LocalSize => {
                ensure!(
                    is_overridden || !inst.operands()[2..].contains(&0),
                    "the workgroup size must not have a zero"
                )
            }
            LocalSizeId => {
                ensure!(
                    self.features.local_size_id(),
                    "LocalSizeId needs Vulkan 1.3, or --allow-localsizeid"
                );
                for id in inst.ids().skip(1) {
                    self.expect(id, INT.constant(), "each size")?;
                    ensure!(
                        is_overridden || self.module.int_constant(id) != Some(0),
                        "the workgroup size must not have a zero"
                    );
                }
            }
            TileShadingRateQCOM => ensure!(
                !self.features.is_vulkan()
                    || inst.word(2).is_power_of_two() && inst.word(3).is_power_of_two(),
                "the rates in x and y must be powers of two"
            ),
            FPFastMathDefault => {
                self.expect_type(inst.id(2), FLOAT, "the target type")?;
                self.expect(inst.id(3), INT32.constant(), "the flags")?;
                let Some(flags) = self.module.int_constant(inst.id(3)) else {
                    fail!("the flags must not be specializable")
                };
                ensure!(flags >> 19 == 0, "{flags:#x} is not a fast-math mode");
                let flags = FPFastMathMode::from_bits_retain(flags as u32);
                ensure!(!flags.contains(FPFastMathMode::FAST), "the default must not include Fast");
                super::decorations::check_fast_math_mode(flags)?;
            }
            _ => {
                for id in inst.ids().skip(1) {
                    ensure!(self.is_constant(id), "the parameter {id} must be a constant");
                }
            }
        }
        Ok(())
    }

    /// Checks the modes of an entry point against its model and each other.
    pub(super) fn check_modes(&self, model: ExecutionModel, modes: &Modes<'_>) -> Checked {
        use ExecutionMode::*;
        let stage = Stages::of_model(model);
        let is_vulkan_mesh = stage == Stages::MESH_EXT && self.features.is_vulkan();
        for &(mode, inst, operands) in &modes.stated {
            at(inst, || {
                ensure!(
                    Stages::of_mode(mode, self.features.is_vulkan()).contains(stage),
                    "{mode:?} is not a mode of the {model:?} execution model"
                );
                ensure!(
                    !(is_vulkan_mesh
                        && matches!((mode, operands), (OutputVertices | OutputPrimitivesEXT, [0]))),
                    "in Vulkan, {mode:?} must be above 0"
                );
                Ok(())
            })?;
        }
        for &(group, is_needed) in groups(model) {
            let count = modes.count(group);
            ensure!(count <= 1, "the modes {group:?} exclude each other");
            ensure!(count == 1 || !is_needed, "a {model:?} entry point needs one of the modes {group:?}");
        }
        ensure!(
            !modes.traits.contains(Traits::FAST_MATH_DEFAULT)
                || modes.count(&[ContractionOff, SignedZeroInfNanPreserve]) == 0,
            "FPFastMathDefault excludes ContractionOff and SignedZeroInfNanPreserve"
        );
        ensure!(
            !(self.features.is_vulkan() && Stages::WORKGROUP.contains(stage))
                || modes.is_overridden
                || modes.count(&[LocalSize, LocalSizeId, TileShadingRateQCOM]) > 0,
            "in Vulkan, a {model:?} entry point needs LocalSize, LocalSizeId or a WorkgroupSize constant"
        );
        ensure!(
            !self.features.is_vulkan()
                || modes.get(TileShadingRateQCOM).is_none()
                || modes.count(&[LocalSize, LocalSizeId]) == 0,
            "in Vulkan, TileShadingRateQCOM excludes LocalSize and LocalSizeId"
        );
        if let Some([x, y, z]) = self.local_size(modes) {
            ensure!(
                modes.get(DerivativeGroupQuadsKHR).is_none() || (x | y) & 1 == 0,
                "derivatives in quads need a workgroup of even width and height"
            );
            ensure!(
                modes.get(DerivativeGroupLinearKHR).is_none() || x.wrapping_mul(y).wrapping_mul(z) & 3 == 0,
                "linear derivatives need a multiple of 4 invocations in a workgroup"
            );
        }
        Ok(())
    }

    /// The size of a workgroup, if the modes settle it.
    fn local_size(&self, modes: &Modes<'_>) -> Option<[u64; 3]> {
        match (modes.get(ExecutionMode::LocalSize), modes.get(ExecutionMode::LocalSizeId)) {
            _ if modes.is_overridden => None,
            (Some(&[x, y, z]), _) => Some([x, y, z].map(u64::from)),
            (_, Some(&[x, y, z])) => {
                let value = |id| self.module.int_constant(Id(id));
                Some([value(x)?, value(y)?, value(z)?])
            }
            _ => None,
        }
    }

    /// Keeps mesh shaders from setting more outputs than any of them declares.
    pub(super) fn limit_mesh_outputs(&self, it: Operation<'_>) {
        let modes = [ExecutionMode::OutputVertices, ExecutionMode::OutputPrimitivesEXT];
        let most = self.mesh_outputs.get_or_init(|| {
            let stated = |mode| self.module.execution_modes().filter(move |inst| inst.word(1) == mode as u32);
            modes.map(|mode| stated(mode).map(|inst| inst.word(2)).max().unwrap_or(0))
        });
        if it.ids_from(0).zip(most).any(|(count, &most)| self.module.int_constant(count) > Some(most.into()))
        {
            self.limit(Limit::only(
                !Stages::MESH_EXT,
                "more outputs than OutputVertices and OutputPrimitivesEXT allow",
            ));
        }
    }
}
