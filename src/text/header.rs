//! The module header as the comments that open a listing.

use std::fmt::Write;

use super::AssembleError;
use super::lex::Lexer;
use super::number::parse_word;
use crate::ir::{Header, TargetEnv, Version};

/// Tools that are common in the wild, by their number in Khronos' registry of generators.
const GENERATORS: [(u32, &str); 13] = [
    (0, "Khronos"),
    (6, "Khronos LLVM/SPIR-V Translator"),
    (7, "Khronos SPIR-V Tools Assembler"),
    (8, "Khronos Glslang Reference Front End"),
    (13, "Google Shaderc over Glslang"),
    (14, "Google spiregg"),
    (15, "Google rspirv"),
    (17, "Khronos SPIR-V Tools Linker"),
    (21, "Google Clspv"),
    (23, "Google Tint Compiler"),
    (27, "Embark Studios Rust GPU Compiler Backend"),
    (28, "gfx-rs community Naga"),
    (40, "Khronos Slang Compiler"),
];

/// Writes the comments for the header of `words`.
pub(super) fn write(words: &[u32], out: &mut String) -> std::fmt::Result {
    let (version, tool, revision) = (words[1], words[2] >> 16, words[2] & 0xffff);
    out.push_str("; SPIR-V\n");
    match version & 0xff00_00ff {
        0 => writeln!(out, "; Version: {}", Version(version))?,
        _ => writeln!(out, "; Version: {version:#010x}")?,
    }
    match GENERATORS.iter().find(|(number, _)| *number == tool) {
        Some((_, name)) => writeln!(out, "; Generator: {name}; {revision}")?,
        None => writeln!(out, "; Generator: Unknown({tool}); {revision}")?,
    }
    writeln!(out, "; Bound: {}\n; Schema: {}", words[3], words[4])
}

/// The header that the comments before the first instruction give. They are free text, so one
/// that does not parse is passed over, but for a misspelt environment.
pub(super) fn read(text: &str) -> Result<Header, AssembleError> {
    let mut header = Header { version: Version::new(1, 6), generator: 0, bound: 1, schema: 0 };
    let mut version = None;
    for (at, comment) in Lexer::new(text).map_while(|token| Some((token.at, token.comment()?))) {
        let Some((key, value)) = comment.split_once(':') else { continue };
        let value = value.trim();
        match key {
            "Version" => version = parse_version(value).or(version),
            "Generator" => header.generator = parse_generator(value).unwrap_or(header.generator),
            "Bound" => header.bound = parse_word(value).unwrap_or(header.bound),
            "Schema" => header.schema = parse_word(value).unwrap_or(header.schema),
            "env" => {
                let env = value.parse::<TargetEnv>();
                header.version =
                    env.map_err(|error| AssembleError::new(text, at, error.to_string()))?.version();
            }
            _ => {}
        }
    }
    Ok(Header { version: version.unwrap_or(header.version), ..header })
}

fn parse_version(text: &str) -> Option<Version> {
    match text.split_once('.') {
        Some((major, minor)) => Some(Version::new(major.parse().ok()?, minor.parse().ok()?)),
        None => parse_word(text).filter(|_| text.starts_with("0x")).map(Version),
    }
}

fn parse_generator(text: &str) -> Option<u32> {
    let (name, revision) = text.rsplit_once(';')?;
    let tool = match name.strip_prefix("Unknown(") {
        Some(number) => number.strip_suffix(')')?.parse::<u16>().ok()?.into(),
        None => GENERATORS.iter().find(|(_, known)| *known == name)?.0,
    };
    Some(tool << 16 | u32::from(revision.trim().parse::<u16>().ok()?))
}
