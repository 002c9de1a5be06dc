//! The float modes under which each function may run (SPV_KHR_float_controls and its sequel).
//!
//! Modes are declared per entry point and per width. A function has those of every entry point
//! that reaches it, and an exported function has callers that we cannot see.

use std::collections::BTreeMap;

use spirv::{
    Capability, Decoration, ExecutionMode, FPFastMathMode as Flags, FPRoundingMode, LinkageType, Op,
};

use super::Decorations;
use crate::grammar::Section;
use crate::ir::{FloatFormat, Id, Inst, Module, Type};

/// How one execution rounds, and what it does with denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mode {
    pub rounding: FPRoundingMode,
    pub flush: bool,
}

impl Mode {
    /// What we use where the module leaves the choice open.
    pub const DEFAULT: Mode = Mode { rounding: FPRoundingMode::RTE, flush: false };
}

/// A set of modes. It is empty for code that nothing reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ModeSet(u8);

impl ModeSet {
    pub const DEFAULT: ModeSet = ModeSet::of(Mode::DEFAULT);
    const ALL: ModeSet = ModeSet(u8::MAX);

    const fn of(mode: Mode) -> Self {
        ModeSet(1 << (mode.rounding as u8 + 4 * mode.flush as u8))
    }

    pub fn union(self, other: Self) -> Self {
        ModeSet(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Mode> {
        (0..8)
            .filter(move |bit| self.0 >> bit & 1 != 0)
            .filter_map(|bit| Some(Mode { rounding: FPRoundingMode::from_u32(bit % 4)?, flush: bit >= 4 }))
    }
}

/// What holds for one float format in one piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Controls {
    /// Every mode that it may run under.
    pub modes: ModeSet,
    /// The flags that every caller grants to an undecorated instruction.
    pub granted: Flags,
    /// Those of them that every caller states with `FPFastMathDefault`.
    pub stated: Flags,
}

/// [`Controls`] for f16, f32, f64, and the formats that execution modes do not govern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Regime([Controls; 4]);

impl Regime {
    fn uniform(modes: ModeSet, granted: Flags) -> Self {
        let controls = Controls { modes, granted, stated: Flags::empty() };
        let other = Controls { modes: ModeSet::DEFAULT, granted: Flags::empty(), ..controls };
        Regime([controls, controls, controls, other])
    }

    fn slot(format: FloatFormat) -> usize {
        match format {
            FloatFormat::F16 => 0,
            FloatFormat::F32 => 1,
            FloatFormat::F64 => 2,
            _ => 3,
        }
    }

    #[inline]
    pub fn of(&self, format: FloatFormat) -> Controls {
        self.0[Self::slot(format)]
    }

    /// Whether every format has the default mode alone, and no stated flags.
    pub fn is_plain(&self) -> bool {
        self.0.iter().all(|each| each.modes == ModeSet::DEFAULT && each.stated.is_empty())
    }

    /// What holds for code that runs under either.
    fn join(mut self, other: Regime) -> Regime {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.modes = ours.modes.union(theirs.modes);
            ours.granted &= theirs.granted;
            ours.stated &= theirs.stated;
        }
        self
    }

    /// This regime as changed by the execution modes of one entry point.
    fn with_modes(mut self, module: &Module, declared: &[Inst<'_>]) -> Regime {
        use ExecutionMode::*;
        let kind = |inst: &Inst<'_>| ExecutionMode::from_u32(inst.word(1));
        let has_defaults = declared.iter().any(|inst| kind(inst) == Some(FPFastMathDefault));
        for (controls, format) in
            self.0.iter_mut().zip([FloatFormat::F16, FloatFormat::F32, FloatFormat::F64])
        {
            let mut mode = Mode::DEFAULT;
            for inst in declared {
                match (kind(inst), &inst.operands()[2..]) {
                    (Some(ContractionOff), _) => controls.granted -= Flags::ALLOW_CONTRACT,
                    (Some(FPFastMathDefault), &[ty, flags]) if module.ty(Id(ty)) == Type::Float(format) => {
                        let flags = module.int_constant(Id(flags)).unwrap_or(0);
                        controls.stated = expand_flags(flags as u32);
                    }
                    (Some(kind), &[width]) if width == format.width() => match kind {
                        DenormFlushToZero => mode.flush = true,
                        RoundingModeRTZ => mode.rounding = FPRoundingMode::RTZ,
                        RoundingModeRTPINTEL => mode.rounding = FPRoundingMode::RTP,
                        RoundingModeRTNINTEL => mode.rounding = FPRoundingMode::RTN,
                        SignedZeroInfNanPreserve => {
                            controls.granted -= Flags::NSZ | Flags::NOT_INF | Flags::NOT_NAN
                        }
                        _ => {}
                    },
                    _ => {}
                }
            }
            controls.modes = ModeSet::of(mode);
            if has_defaults {
                controls.granted = controls.stated;
            }
        }
        self
    }
}

/// The flags that a mask stands for: `Fast` implies all.
pub(crate) fn expand_flags(mask: u32) -> Flags {
    let flags = Flags::from_bits_truncate(mask);
    if flags.contains(Flags::FAST) { Flags::all() } else { flags }
}

/// The regime of each function of a module.
#[derive(Clone, Debug)]
pub(crate) struct FloatModes {
    /// The join over all callers: it holds at module scope, and in functions not listed.
    overall: Regime,
    /// Empty if all callers agree.
    functions: BTreeMap<Id, Regime>,
}

impl FloatModes {
    pub fn new(module: &Module, decorations: &Decorations) -> Self {
        let is_kernel = module.declares(Capability::Kernel);
        let granted = if is_kernel { Flags::ALLOW_CONTRACT } else { Flags::all() };
        let default = Regime::uniform(ModeSet::DEFAULT, granted);
        let unknown = Regime::uniform(ModeSet::ALL, Flags::empty());
        if module.declares(Capability::FunctionFloatControlINTEL) {
            return FloatModes { overall: unknown, functions: BTreeMap::new() };
        }

        let mut declared: Vec<_> = module.execution_modes().filter(is_float_mode).collect();
        let has_exports = module.declares(Capability::Linkage);
        if declared.is_empty() && !has_exports {
            return FloatModes { overall: default, functions: BTreeMap::new() };
        }
        declared.sort_by_key(|inst| inst.id(0));

        let entry_points = module.insts_in(Section::EntryPoints).filter(|inst| inst.op() == Op::EntryPoint);
        let mut entries: Vec<Id> = entry_points.map(|inst| inst.id(1)).collect();
        entries.sort();
        entries.dedup();
        let regime_of = |entry| {
            let own = &declared[declared.partition_point(|inst| inst.id(0) < entry)..];
            (entry, default.with_modes(module, &own[..own.partition_point(|inst| inst.id(0) == entry)]))
        };
        let mut roots: Vec<(Id, Regime)> = entries.into_iter().map(regime_of).collect();
        if has_exports {
            // OpenCL fixes the mode of a kernel, unless the module opts into float controls.
            let controls = [Capability::DenormFlushToZero, Capability::RoundingModeRTZ];
            let is_fixed = is_kernel && !controls.into_iter().any(|each| module.declares(each));
            let callers = if is_fixed { Regime::uniform(ModeSet::DEFAULT, Flags::empty()) } else { unknown };
            let is_exported = |&id: &Id| {
                let linkage = decorations.get(module, id, Decoration::LinkageAttributes);
                linkage.is_some_and(|words| words.last() != Some(&(LinkageType::Import as u32)))
            };
            roots.extend(module.functions().iter().map(|f| f.id).filter(is_exported).map(|id| (id, callers)));
        }

        let overall = roots.iter().map(|&(_, regime)| regime).reduce(Regime::join).unwrap_or(default);
        let all_agree = roots.iter().all(|&(_, regime)| regime == overall);
        FloatModes { overall, functions: if all_agree { BTreeMap::new() } else { propagate(module, roots) } }
    }

    /// The regime of a function, or of module scope.
    pub fn of(&self, function: Option<Id>) -> Regime {
        function.and_then(|id| self.functions.get(&id).copied()).unwrap_or(self.overall)
    }
}

fn is_float_mode(inst: &Inst<'_>) -> bool {
    use ExecutionMode::*;
    matches!(
        ExecutionMode::from_u32(inst.word(1)),
        Some(
            ContractionOff
                | FPFastMathDefault
                | DenormFlushToZero
                | RoundingModeRTZ
                | RoundingModeRTPINTEL
                | RoundingModeRTNINTEL
                | SignedZeroInfNanPreserve
        )
    )
}

/// Carries regimes from callers to callees. A regime can weaken only a few dozen times.
fn propagate(module: &Module, mut work: Vec<(Id, Regime)>) -> BTreeMap<Id, Regime> {
    let callees = |function: &crate::ir::Function| {
        let named = function.body().flat_map(|inst| module.inst(inst).ids());
        (function.id, named.filter(|&id| module.def(id).op() == Op::Function).collect())
    };
    let calls: BTreeMap<Id, Vec<Id>> = module.functions().iter().map(callees).collect();
    let mut regimes: BTreeMap<Id, Regime> = BTreeMap::new();
    while let Some((function, caller)) = work.pop() {
        let joined = regimes.get(&function).map_or(caller, |known| known.join(caller));
        if regimes.insert(function, joined) != Some(joined) {
            work.extend(calls.get(&function).into_iter().flatten().map(|&callee| (callee, joined)));
        }
    }
    regimes
}
