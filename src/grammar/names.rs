//! How assembly spells opcodes, enumerants and mask bits.

use std::sync::LazyLock;

use bitflags::Flags;
use rspirv::grammar::{debuginfo, opencl_debuginfo_100};
use rustc_hash::FxHashMap;
use spirv::{Capability, Op};

use super::enumerants::{self, with_enumerations};
use super::{Kind, OpInfo};

/// Names that opcodes had before they were promoted, or have been given since our grammar. Those that
/// went from INTEL to ALTERA follow from their present names.
const OPCODE_ALIASES: &[(&str, Op)] = &[
    ("SDotKHR", Op::SDotKHR),
    ("UDotKHR", Op::UDotKHR),
    ("SUDotKHR", Op::SUDotKHR),
    ("SDotAccSatKHR", Op::SDotAccSatKHR),
    ("UDotAccSatKHR", Op::UDotAccSatKHR),
    ("SUDotAccSatKHR", Op::SUDotAccSatKHR),
    ("TypeCooperativeVectorNV", Op::TypeCooperativeVectorNV),
    ("GroupNonUniformPartitionNV", Op::GroupNonUniformPartitionNV),
    ("ReportIntersectionNV", Op::ReportIntersectionNV),
    ("TypeAccelerationStructureNV", Op::TypeAccelerationStructureNV),
    ("RayQueryGetClusterIdNV", Op::RayQueryGetClusterIdNV),
    ("DemoteToHelperInvocationEXT", Op::DemoteToHelperInvocationEXT),
    ("DecorateStringGOOGLE", Op::DecorateStringGOOGLE),
    ("MemberDecorateStringGOOGLE", Op::MemberDecorateStringGOOGLE),
    ("CooperativeMatrixConvertUseEXT", Op::CooperativeMatrixConvertNV),
    ("CooperativeMatrixReduceEXT", Op::CooperativeMatrixReduceNV),
    ("CooperativeMatrixPerElementOpEXT", Op::CooperativeMatrixPerElementOpNV),
    ("ControlBarrierArriveEXT", Op::ControlBarrierArriveINTEL),
    ("ControlBarrierWaitEXT", Op::ControlBarrierWaitINTEL),
];

/// Names that capabilities have been given since our grammar.
const CAPABILITY_ALIASES: &[(&str, Capability)] = &[
    ("CooperativeMatrixReductionsEXT", Capability::CooperativeMatrixReductionsNV),
    ("CooperativeMatrixPerElementOperationsEXT", Capability::CooperativeMatrixPerElementOperationsNV),
    ("RayTracingOpacityMicromapKHR", Capability::RayTracingOpacityMicromapEXT),
    ("SplitBarrierEXT", Capability::SplitBarrierINTEL),
];

/// The opcode that `name` spells, without its `Op` prefix.
pub(crate) fn opcode(name: &str) -> Option<&'static OpInfo> {
    static BY_NAME: LazyLock<FxHashMap<&str, &OpInfo>> = LazyLock::new(|| {
        let aliases = OPCODE_ALIASES.iter().map(|&(name, op)| (name, super::info(op)));
        super::table().iter().map(|info| (info.name, info)).chain(aliases).collect()
    });
    let renamed = || BY_NAME.get(format!("{}ALTERA", name.strip_suffix("INTEL")?).as_str());
    BY_NAME.get(name).or_else(renamed).copied()
}

/// The name of `word` as an operand of `kind`, with `|` between the bits of a mask.
pub(crate) fn enumerant_name(kind: Kind, word: u32) -> Option<String> {
    match vocabulary(kind) {
        Some(Vocabulary::Values(names)) => {
            names.get(word as usize).filter(|name| !name.is_empty()).map(|&name| name.into())
        }
        Some(Vocabulary::Bits(names)) if word == 0 => {
            Some(names.iter().find(|(_, bit)| *bit == 0).map_or("None", |(name, _)| name).into())
        }
        Some(Vocabulary::Bits(names)) => {
            let bits =
                enumerants::bits(word).map(|bit| Some(names.iter().find(|(_, of)| *of == bit)?.0.as_str()));
            Some(bits.collect::<Option<Vec<_>>>()?.join("|"))
        }
        // rspirv prefixes these, as a Rust name cannot start with a digit.
        None if kind == Kind::Dim => Some(value_name(kind, word)?.replacen("Dim", "", 1)),
        None => value_name(kind, word),
    }
}

/// The word that `name` spells as an operand of `kind`: one value, or one bit of a mask.
pub(crate) fn enumerant(kind: Kind, name: &str) -> Option<u32> {
    match vocabulary(kind) {
        Some(Vocabulary::Values(names)) => Some(names.iter().position(|&known| known == name)? as u32),
        Some(Vocabulary::Bits(_)) if name == "None" => Some(0),
        Some(Vocabulary::Bits(names)) => {
            let find = |name: &str| names.iter().find(|(known, _)| known == name).map(|&(_, bit)| bit);
            find(name).or_else(|| find(&present_bit_name(name)?))
        }
        None if kind == Kind::Dim => value(kind, &format!("Dim{name}")),
        None if kind == Kind::Capability => {
            let alias = || CAPABILITY_ALIASES.iter().find(|(alias, _)| *alias == name);
            value(kind, name).or_else(|| Some(alias()?.1 as u32))
        }
        None => value(kind, name),
    }
}

/// Whether operands of `kind` may join several names with `|`.
pub(crate) fn takes_bits(kind: Kind) -> bool {
    matches!(vocabulary(kind), Some(Vocabulary::Bits(_)))
}

/// What messages call an operand of `kind`.
pub(crate) fn describe(kind: Kind) -> String {
    match kind {
        Kind::IdResultType => "a result type".into(),
        _ if super::layout::is_id(kind) => "an id".into(),
        Kind::LiteralInteger | Kind::LiteralFloat | Kind::LiteralContextDependentNumber => "a number".into(),
        Kind::LiteralString => "a string".into(),
        Kind::LiteralExtInstInteger => "an instruction of the extended set".into(),
        Kind::LiteralSpecConstantOpInteger => "an opcode without its `Op`".into(),
        Kind::Debuginfo(kind) => format!("a value of {kind:?}"),
        Kind::OpenclDebuginfo100(kind) => format!("a value of {kind:?}"),
        _ => format!("a value of {kind:?}"),
    }
}

/// The names of a kind that rspirv does not spell as assembly does.
#[derive(Clone, Copy)]
enum Vocabulary {
    /// Values that count from zero. An empty name is a gap.
    Values(&'static [&'static str]),
    Bits(&'static [(String, u32)]),
}

macro_rules! spellings {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        fn mask_bits(kind: Kind) -> Option<&'static [(String, u32)]> {
            match kind {
                $(Kind::$mask => {
                    static BITS: LazyLock<Vec<(String, u32)>> = LazyLock::new(bit_names::<spirv::$mask>);
                    Some(&BITS)
                })*
                _ => None,
            }
        }

        fn value_name(kind: Kind, word: u32) -> Option<String> {
            match kind {
                $(Kind::$value => Some(format!("{:?}", spirv::$value::from_u32(word)?)),)*
                _ => None,
            }
        }

        fn value(kind: Kind, name: &str) -> Option<u32> {
            match kind {
                $(Kind::$value => Some(name.parse::<spirv::$value>().ok()? as u32),)*
                _ => None,
            }
        }
    };
}
with_enumerations!(spellings);

fn vocabulary(kind: Kind) -> Option<Vocabulary> {
    use debuginfo::ExtOperandKind as Old;
    use opencl_debuginfo_100::ExtOperandKind as Cl;
    let names: &[&str] = match kind {
        Kind::Debuginfo(Old::DebugInfoFlags) | Kind::OpenclDebuginfo100(Cl::DebugInfoFlags) => {
            return Some(Vocabulary::Bits(&DEBUG_FLAGS));
        }
        Kind::Debuginfo(Old::DebugBaseTypeAttributeEncoding) => &[
            "Unspecified",
            "Address",
            "Boolean",
            "",
            "Float",
            "Signed",
            "SignedChar",
            "Unsigned",
            "UnsignedChar",
        ],
        Kind::OpenclDebuginfo100(Cl::DebugBaseTypeAttributeEncoding) => &[
            "Unspecified",
            "Address",
            "Boolean",
            "Float",
            "Signed",
            "SignedChar",
            "Unsigned",
            "UnsignedChar",
        ],
        Kind::Debuginfo(Old::DebugCompositeType) | Kind::OpenclDebuginfo100(Cl::DebugCompositeType) => {
            &["Class", "Structure", "Union"]
        }
        Kind::Debuginfo(Old::DebugTypeQualifier) | Kind::OpenclDebuginfo100(Cl::DebugTypeQualifier) => {
            &["ConstType", "VolatileType", "RestrictType", "AtomicType"]
        }
        Kind::Debuginfo(Old::DebugOperation) | Kind::OpenclDebuginfo100(Cl::DebugOperation) => &[
            "Deref",
            "Plus",
            "Minus",
            "PlusUconst",
            "BitPiece",
            "Swap",
            "Xderef",
            "StackValue",
            "Constu",
            "Fragment",
        ],
        Kind::OpenclDebuginfo100(Cl::DebugImportedEntity) => &["ImportedModule", "ImportedDeclaration"],
        _ => return mask_bits(kind).map(Vocabulary::Bits),
    };
    Some(Vocabulary::Values(names))
}

static DEBUG_FLAGS: LazyLock<Vec<(String, u32)>> = LazyLock::new(|| {
    let bits = "IsProtected IsPrivate IsLocal IsDefinition FwdDecl Artificial Explicit Prototyped \
                ObjectPointer StaticMember IndirectVariable LValueReference RValueReference IsOptimized \
                IsEnumClass TypePassByValue TypePassByReference";
    let bits = bits.split(' ').enumerate().map(|(at, name)| (format!("Flag{name}"), 1 << at));
    bits.chain([("FlagIsPublic".into(), 3)]).collect()
});

/// Turns rspirv's `MAKE_TEXEL_VISIBLE` back into the specification's `MakeTexelVisible`.
fn bit_names<F: Flags<Bits = u32>>() -> Vec<(String, u32)> {
    const CAPITALS: [&str; 11] =
        ["KHR", "EXT", "NV", "INTEL", "ALTERA", "ARM", "QCOM", "NSZ", "CB", "ATF32INTEL", "BTF32INTEL"];
    let word = |word: &str| match word {
        "NAN" => "NaN".into(),
        "AAB" => "AAB".into(),
        "2X2" => "2x2".into(),
        _ if word.is_empty() || CAPITALS.contains(&word) => word.into(),
        _ => format!("{}{}", &word[..1], word[1..].to_lowercase()),
    };
    F::FLAGS.iter().map(|flag| (flag.name().split('_').map(word).collect(), flag.value().bits())).collect()
}

/// What a mask bit with the former name `name` is called now.
fn present_bit_name(name: &str) -> Option<String> {
    Some(match name {
        "AllowContractFastINTEL" => "AllowContract".into(),
        "AllowReassocINTEL" => "AllowReassoc".into(),
        "OptNoneINTEL" => "OptNoneEXT".into(),
        _ => match name.strip_suffix("KHR") {
            Some(promoted) => promoted.into(),
            None => format!("{}ALTERA", name.strip_suffix("INTEL")?),
        },
    })
}
