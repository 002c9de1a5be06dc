//! How assembly spells opcodes, enumerants and mask bits.

use bitflags::Flags;
use rspirv::grammar::{debuginfo, opencl_debuginfo_100};
use spirv::Op;

use super::enumerants::{self, with_enumerations};
use super::{Kind, OpInfo, base, newer, table};

/// Names that opcodes had before they were promoted, or have been given since rspirv's grammar. Those
/// that went from INTEL to ALTERA follow from their present names.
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

/// The opcode that `name` spells, without its `Op` prefix.
pub(crate) fn opcode(name: &str) -> Option<&'static OpInfo> {
    let older = |name: &str| {
        let name_of = |&opcode: &u16| table().get(opcode).map(|info| info.name);
        Some(base::OPCODES_BY_NAME[base::OPCODES_BY_NAME.binary_search_by_key(&Some(name), name_of).ok()?])
    };
    let opcode = older(name)
        .or_else(|| Some(newer::INSTRUCTIONS.iter().find(|newer| newer.name == name)?.opcode))
        .or_else(|| Some(OPCODE_ALIASES.iter().find(|(alias, _)| *alias == name)?.1 as u16))
        .or_else(|| older(&format!("{}ALTERA", name.strip_suffix("INTEL")?)));
    table().get(opcode?)
}

/// The name of `word` as an operand of `kind`, with `|` between the bits of a mask.
pub(crate) fn enumerant_name(kind: Kind, word: u32) -> Option<String> {
    let name = |value| older_name(kind, value).or_else(|| Some(newer::enumerant(kind, value)?.name.into()));
    match word {
        _ if !takes_bits(kind) => name(word),
        0 => Some(name(0).unwrap_or_else(|| "None".into())),
        _ => Some(enumerants::bits(word).map(name).collect::<Option<Vec<_>>>()?.join("|")),
    }
}

/// The name of one value, or one bit of a mask, that rspirv's grammar has.
fn older_name(kind: Kind, value: u32) -> Option<String> {
    match debug_values(kind) {
        Some(names) => names.get(value as usize).filter(|name| !name.is_empty()).map(|&name| name.into()),
        None if is_debug_flags(kind) => Some(debug_flags().find(|&(_, bit)| bit == value)?.0.into()),
        // rspirv prefixes these, as a Rust name cannot start with a digit.
        None if kind == Kind::Dim => Some(core_name(kind, value)?.replacen("Dim", "", 1)),
        None => core_name(kind, value),
    }
}

/// The word that `name` spells as an operand of `kind`: one value, or one bit of a mask.
pub(crate) fn enumerant(kind: Kind, name: &str) -> Option<u32> {
    match debug_values(kind) {
        Some(names) => Some(names.iter().position(|&known| known == name)? as u32),
        None if name == "None" && takes_bits(kind) => Some(0),
        None if is_debug_flags(kind) => Some(debug_flags().find(|&(known, _)| known == name)?.1),
        None if kind == Kind::Dim => core_value(kind, &format!("Dim{name}")),
        None => core_value(kind, name)
            .or_else(|| newer::value(kind, name))
            .or_else(|| core_value(kind, &present_bit_name(name).filter(|_| enumerants::is_mask(kind))?)),
    }
}

/// Whether operands of `kind` may join several names with `|`.
pub(crate) fn takes_bits(kind: Kind) -> bool {
    enumerants::is_mask(kind) || is_debug_flags(kind)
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

macro_rules! spellings {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        fn core_name(kind: Kind, word: u32) -> Option<String> {
            match kind {
                $(Kind::$mask => bit_name::<spirv::$mask>(word),)*
                $(Kind::$value => Some(format!("{:?}", spirv::$value::from_u32(word)?)),)*
                _ => None,
            }
        }

        fn core_value(kind: Kind, name: &str) -> Option<u32> {
            match kind {
                $(Kind::$mask => named_bit::<spirv::$mask>(name),)*
                $(Kind::$value => Some(name.parse::<spirv::$value>().ok()? as u32),)*
                _ => None,
            }
        }
    };
}
with_enumerations!(spellings);

/// The names of the values of an enumeration in debug information, from zero. An empty name is a gap.
fn debug_values(kind: Kind) -> Option<&'static [&'static str]> {
    use debuginfo::ExtOperandKind as Old;
    use opencl_debuginfo_100::ExtOperandKind as Cl;
    Some(match kind {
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
        _ => return None,
    })
}

fn is_debug_flags(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Debuginfo(debuginfo::ExtOperandKind::DebugInfoFlags)
            | Kind::OpenclDebuginfo100(opencl_debuginfo_100::ExtOperandKind::DebugInfoFlags)
    )
}

fn debug_flags() -> impl Iterator<Item = (&'static str, u32)> {
    let bits = "FlagIsProtected FlagIsPrivate FlagIsLocal FlagIsDefinition FlagFwdDecl FlagArtificial \
                FlagExplicit FlagPrototyped FlagObjectPointer FlagStaticMember FlagIndirectVariable \
                FlagLValueReference FlagRValueReference FlagIsOptimized FlagIsEnumClass \
                FlagTypePassByValue FlagTypePassByReference";
    bits.split(' ').enumerate().map(|(at, name)| (name, 1 << at)).chain([("FlagIsPublic", 3)])
}

fn bit_name<F: Flags<Bits = u32>>(bit: u32) -> Option<String> {
    Some(in_camel_case(F::FLAGS.iter().find(|flag| flag.value().bits() == bit)?.name()))
}

fn named_bit<F: Flags<Bits = u32>>(name: &str) -> Option<u32> {
    let letters = || name.bytes().map(|letter| letter.to_ascii_uppercase());
    let mut alike = F::FLAGS.iter().filter(|flag| flag.name().bytes().filter(|&c| c != b'_').eq(letters()));
    Some(alike.find(|flag| in_camel_case(flag.name()) == name)?.value().bits())
}

/// Turns rspirv's `MAKE_TEXEL_VISIBLE` back into the specification's `MakeTexelVisible`.
fn in_camel_case(name: &str) -> String {
    const CAPITALS: [&str; 11] =
        ["KHR", "EXT", "NV", "INTEL", "ALTERA", "ARM", "QCOM", "NSZ", "CB", "ATF32INTEL", "BTF32INTEL"];
    let word = |word: &str| match word {
        "NAN" => "NaN".into(),
        "AAB" => "AAB".into(),
        "2X2" => "2x2".into(),
        _ if word.is_empty() || CAPITALS.contains(&word) => word.into(),
        _ => format!("{}{}", &word[..1], word[1..].to_lowercase()),
    };
    name.split('_').map(word).collect()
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
