//! Every flag: its name, its help and its meaning.

use std::borrow::Cow;

use super::steps::Step;
use super::{Flags, values};
use crate::passes::Builtin::{self, *};
use crate::passes::Level;
use crate::validate;

/// One flag.
#[derive(Debug)]
#[non_exhaustive]
pub struct Flag {
    /// Its long name, without the dashes.
    pub name: &'static str,
    /// Whether it has a value.
    pub takes: Takes,
    /// What it is about.
    pub group: Group,
    help: &'static str,
    meaning: Meaning,
}

/// What follows a flag. A value has a name for help texts, such as `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// No value.
    Nothing,
    /// A value, after `=` or as the next word.
    Value(&'static str),
    /// Perhaps a value, after `=`.
    Optional(&'static str),
}

/// What a flag is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Group {
    /// Values, levels and options for all passes.
    Pipeline,
    /// Options of spirv-opt that seldom make a difference here.
    Compatibility,
    /// Passes, which run in order and replace the default pipeline.
    Pass,
    /// When modules are validated.
    Validation,
    /// What is valid. These are spirv-val's.
    Rules,
}

#[derive(Debug)]
enum Meaning {
    Passes(&'static [Builtin]),
    Switch(fn(&mut Flags)),
    Setting(fn(&mut Flags, &str) -> Result<(), String>),
    Rule(fn(&mut validate::Options)),
}

const fn passes(name: &'static str, passes: &'static [Builtin]) -> Flag {
    Flag { name, takes: Takes::Nothing, group: Group::Pass, help: "", meaning: Meaning::Passes(passes) }
}

const fn switch(name: &'static str, help: &'static str, set: fn(&mut Flags)) -> Flag {
    Flag { name, takes: Takes::Nothing, group: Group::Pipeline, help, meaning: Meaning::Switch(set) }
}

const fn setting(
    name: &'static str,
    value: &'static str,
    help: &'static str,
    set: fn(&mut Flags, &str) -> Result<(), String>,
) -> Flag {
    Flag { name, takes: Takes::Value(value), group: Group::Pipeline, help, meaning: Meaning::Setting(set) }
}

const fn rule(name: &'static str, help: &'static str, loosen: fn(&mut validate::Options)) -> Flag {
    Flag { name, takes: Takes::Nothing, group: Group::Rules, help, meaning: Meaning::Rule(loosen) }
}

impl Flag {
    /// The long form of `-O`.
    pub const SPEED: &str = "optimize";
    /// The long form of `-Os`.
    pub const SIZE: &str = "optimize-size";

    /// Every flag, in the order of a help text.
    pub fn all() -> impl Iterator<Item = &'static Flag> {
        [OPTIONS, PASSES, RULES].into_iter().flatten()
    }

    /// The flag that is written so, with its dashes and without a value.
    pub fn find(written: &str) -> Option<&'static Flag> {
        let name = match written {
            "-O" => Self::SPEED,
            "-Os" => Self::SIZE,
            _ => written.strip_prefix("--")?,
        };
        Self::all().find(|flag| flag.name == name)
    }

    /// What it does: a line, and perhaps more after an empty one.
    pub fn help(&self) -> Cow<'static, str> {
        match self.meaning {
            Meaning::Passes(passes) => {
                format!("Runs {}", passes.iter().map(|pass| pass.name()).collect::<Vec<_>>().join(", "))
                    .into()
            }
            _ => self.help.into(),
        }
    }

    const fn among(self, group: Group) -> Self {
        Flag { group, ..self }
    }

    /// Lets a number follow, which is ignored: our passes choose their own limits.
    const fn with_limit(self) -> Self {
        Flag { takes: Takes::Optional("LIMIT"), ..self }
    }

    pub(super) fn apply(&self, flags: &mut Flags, value: Option<&str>) -> Result<(), String> {
        match (self.takes, value) {
            (Takes::Nothing, Some(_)) => return Err("it takes no value".into()),
            (Takes::Value(name), None) => return Err(format!("it needs a value, {name}")),
            (Takes::Optional(_), Some(limit)) => _ = values::parse::<f64>(limit)?,
            _ => {}
        }
        match self.meaning {
            Meaning::Passes(passes) => flags.steps.push(Step::Passes(passes.into())),
            Meaning::Switch(set) => set(flags),
            Meaning::Setting(set) => set(flags, value.unwrap_or_default())?,
            Meaning::Rule(loosen) => loosen(&mut flags.rules),
        }
        Ok(())
    }
}

const OPTIONS: &[Flag] = &[
    setting(
        "spec",
        "KEY=VALUE",
        "Set a specialization constant and freeze it\n\n\
         KEY is a SpecId or a name. VALUE is read by the constant's type: 7, -7, 0xff, 1.5, true.",
        |flags, text| values::parse_spec(text).map(|pair| flags.specs.push(pair)),
    ),
    setting(
        "known",
        "PLACE=VALUE",
        "Say what a buffer will hold, so that loads from there become constants\n\n\
         PLACE is a variable or a block and a path, such as state.lights[0].kind, with a VALUE for each scalar. Or it \
         is SET:BINDING or push, and perhaps +OFFSET in bytes, with words in hexadecimal: 0:1+12=3f800000,2.",
        |flags, text| values::parse_known(text).map(|pair| flags.known.push(pair)),
    ),
    switch("freeze-spec-const", "Freeze all other specialization constants at their defaults", |flags| {
        flags.steps.push(Step::Freeze)
    }),
    setting(
        "set-spec-const-default-value",
        "\"ID:VALUE ...\"",
        "Change defaults, and leave the constants specializable",
        |flags, text| values::defaults(text).map(|pairs| flags.steps.push(Step::SetDefaults(pairs))),
    ),
    switch(Flag::SPEED, "Also inline, unroll, split aggregates and reuse values", |flags| {
        flags.steps.push(Step::Level(Level::Speed))
    }),
    switch(Flag::SIZE, "Or -Os: as -O, without growing the code", |flags| {
        flags.steps.push(Step::Level(Level::Size))
    }),
    setting(
        "unroll-budget",
        "N",
        "How many instructions unrolling may add to a module [default: 1024, or 16384 for loops marked Unroll]",
        |flags, text| values::parse(text).map(|budget| flags.options.unroll_budget = Some(budget)),
    ),
    setting(
        "disable-rule",
        "NAME",
        "Switch off the folding rule with this name, as --explain shows it",
        |flags, text| values::rule_name(text).map(|name| flags.disabled_rules.push(name)),
    ),
    switch("fast-math", "Also use the inexact float identities that the module itself permits", |flags| {
        flags.options.fast_math = true
    }),
    setting("entry", "NAME", "Keep only this entry point, and what it uses", |flags, name| {
        flags.options.entry_point = Some(name.into());
        Ok(())
    }),
    switch(
        "remove-unused-bindings",
        "At the end, remove the buffers, images and samplers that no code uses",
        |flags| flags.last_passes.push(RemoveUnusedBindings),
    ),
    switch(
        "remove-unused-interface-variables",
        "At the end, remove the inputs and outputs that no code uses",
        |flags| flags.last_passes.push(RemoveUnusedInterface),
    ),
    switch(
        "trim-capabilities",
        "At the end, remove the capabilities and extensions that nothing needs",
        |flags| flags.last_passes.push(TrimCapabilities),
    ),
    switch(
        "canonicalize-ids",
        "At the end, number ids by the code, so that equal code is equal bytes",
        |flags| flags.last_passes.push(CanonicalizeIds),
    ),
    switch(
        "preserve-interface",
        "Keep unused inputs and outputs even with --remove-unused-interface-variables",
        |flags| flags.preserves_interface = true,
    )
    .among(Group::Compatibility),
    switch("preserve-bindings", "Keep unused bindings even with --remove-unused-bindings", |flags| {
        flags.preserves_bindings = true
    })
    .among(Group::Compatibility),
    switch("preserve-spec-constants", "Keep unused specialization constants, as is always done", |_| {})
        .among(Group::Compatibility),
    setting(
        "max-id-bound",
        "N",
        "Raise the limit on ids, which is never needed: they are renumbered to stay below 4194303",
        |_, text| values::id_bound(text).map(drop),
    )
    .among(Group::Compatibility),
    switch(
        "validate",
        "Check that the input and the output are valid, and write nothing if either is not",
        |flags| flags.validates_both = true,
    )
    .among(Group::Validation),
    switch("skip-validation", "Do not validate the input, which --target-env otherwise does", |flags| {
        flags.skips_validation = true
    })
    .among(Group::Validation),
    switch("validate-after-all", "Validate the input, and the module after each pass", |flags| {
        flags.validates_each_pass = true
    })
    .among(Group::Validation),
];

/// spirv-opt's flags for passes, and those of ours that do their work.
const PASSES: &[Flag] = &[
    passes("ccp", &[Propagate]),
    passes("cfg-cleanup", &[Simplify]),
    passes("combine-access-chains", &[Simplify]),
    passes("compact-ids", &[CompactIds]),
    passes("convert-local-access-chains", &[SplitAggregates]),
    passes("copy-propagate-arrays", &[SplitAggregates]),
    passes("descriptor-array-scalar-replacement", &[SplitResourceArrays]),
    passes("descriptor-composite-scalar-replacement", &[SplitResourceStructs]),
    passes("descriptor-scalar-replacement", &[SplitResources]),
    passes("eliminate-dead-branches", &[Simplify]),
    passes("eliminate-dead-code-aggressive", &[RemoveDeadCode, RemoveDeadFunctions, RemoveDeadGlobals]),
    passes("eliminate-dead-const", &[RemoveDeadConstants]),
    passes("eliminate-dead-functions", &[RemoveDeadFunctions]),
    passes("eliminate-dead-inserts", &[TrimLanes]),
    passes("eliminate-dead-members", &[RemoveDeadMembers]),
    passes("eliminate-dead-variables", &[RemoveDeadGlobals]),
    passes("eliminate-insert-extract", &[Simplify]),
    passes("eliminate-local-multi-store", &[Promote]),
    passes("eliminate-local-single-block", &[Promote]),
    passes("eliminate-local-single-store", &[Promote]),
    passes("fix-opextinst-opcodes", &[FixForwardReferences]),
    passes("fix-storage-class", &[FixStorageClasses]),
    passes("flatten-decorations", &[FlattenDecorations]),
    passes("fold-spec-const-op-composite", &[FoldSpecConstants]),
    passes("if-conversion", &[FlattenSelections]),
    passes("inline-entry-points-exhaustive", &[InlineExhaustively]),
    passes("interpolate-fixup", &[FixInterpolants]),
    passes("legalize-hlsl", &[Legalize]),
    passes("legalize-multidim-array", &[FlattenResourceArrays]),
    passes("local-redundancy-elimination", &[Reuse]),
    passes("loop-invariant-code-motion", &[HoistInvariants]),
    passes("loop-unroll", &[Unroll]),
    passes("merge-blocks", &[MergeBlocks]),
    passes("merge-return", &[MergeReturns]),
    passes("private-to-local", &[LocalizePrivate]),
    passes("reduce-load-size", &[NarrowLoads]).with_limit(),
    passes("redundancy-elimination", &[Reuse]),
    passes("remove-dont-inline", &[RemoveDontInline]),
    passes("remove-duplicates", &[RemoveDuplicates]),
    passes("replace-invalid-opcode", &[ReplaceInvalidOpcodes]),
    passes("scalar-replacement", &[SplitAggregates]).with_limit(),
    passes("simplify-instructions", &[Simplify]),
    passes("spread-volatile-semantics", &[SpreadVolatile]),
    passes("ssa-rewrite", &[Promote]),
    passes("strip-debug", &[StripDebug]),
    passes("strip-nonsemantic", &[StripNonSemantic]),
    passes("strip-reflect", &[StripNonSemantic]),
    passes("unify-const", &[FoldSpecConstants]),
    passes("vector-dce", &[TrimLanes]),
    passes("wrap-opkill", &[WrapKills]),
];

const RULES: &[Flag] = &[
    setting(
        "target-env",
        "ENV",
        "The client API, such as vulkan1.3, opencl2.2 or spv1.4 [default: spv1.6]",
        |flags, text| values::parse(text).map(|env| (flags.rules.target_env, flags.has_target) = (env, true)),
    )
    .among(Group::Rules),
    rule(
        "relax-block-layout",
        "Let vectors in blocks be aligned as their components, as Vulkan 1.1 and later do",
        |rules| rules.relax_block_layout = true,
    ),
    rule("scalar-block-layout", "Let everything in a block be aligned as its scalars", |rules| {
        rules.scalar_block_layout = true
    }),
    rule("workgroup-scalar-block-layout", "The same for Workgroup blocks", |rules| {
        rules.workgroup_scalar_block_layout = true
    }),
    rule(
        "uniform-buffer-standard-layout",
        "Let uniform buffers be laid out as storage buffers are",
        |rules| rules.uniform_buffer_standard_layout = true,
    ),
    rule("skip-block-layout", "Do not check the offsets and strides in blocks", |rules| {
        rules.skip_block_layout = true
    }),
    rule("allow-localsizeid", "Allow the LocalSizeId execution mode before Vulkan 1.3", |rules| {
        rules.allow_local_size_id = true
    }),
    rule("allow-offset-texture-operand", "Allow the Offset image operand outside gathers", |rules| {
        rules.allow_offset_texture_operand = true
    }),
    rule("allow-vulkan-32-bit-bitwise", "Allow bit-field instructions on integers of any width", |rules| {
        rules.allow_vulkan_32_bit_bitwise = true
    }),
    rule(
        "relax-logical-pointer",
        "Let logical pointers be held in variables, passed and returned",
        |rules| rules.relax_logical_pointer = true,
    ),
    rule(
        "relax-struct-store",
        "Let a struct be stored as another with the same members and offsets",
        |rules| rules.relax_struct_store = true,
    ),
    rule("before-hlsl-legalization", "Allow what HLSL compilers leave to legalization", |rules| {
        rules.before_hlsl_legalization = true
    }),
];
