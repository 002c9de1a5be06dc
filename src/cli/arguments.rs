//! What the command lines of spirv-opt and spirv-val have and clap cannot say: `-Os`, `-Oconfig=FILE`,
//! and the flags that we lack.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Command;
use clap::error::{ContextKind, ErrorKind};
use clap_lex::OsStrExt;
use spirv_fold::flags::{Flag, refusal};
use spirv_fold::text;

use super::failure::{Failure, InFile, Result};
use super::input;

/// spirv-val's flags for limits and sizes that we cannot change.
const LACKING_IN_VALIDATE: &str = "\
    buffer-descriptor-layout image-descriptor-layout max-access-chain-indexes max-control-flow-nesting-depth
    max-function-args max-global-variables max-id-bound max-local-variables max-struct-depth max-struct-members
    max-switch-branches sampler-descriptor-layout tensor-descriptor-layout";

/// The process's arguments, with `-Os` in its long form and each `-Oconfig` replaced by its flags.
pub fn expanded(command: &Command) -> Result<Vec<OsString>> {
    let given: Vec<OsString> = std::env::args_os().collect();
    let takes_no_pipeline = |subcommand: &Command| !matches!(subcommand.get_name(), "variants" | "link");
    if given.get(1).and_then(|first| command.find_subcommand(first)).is_some_and(takes_no_pipeline) {
        return Ok(given);
    }
    let (mut given, mut all) = (given.into_iter(), Vec::new());
    while let Some(argument) = given.next() {
        let word = argument.to_str().unwrap_or_default();
        if word == "--" {
            all.extend([argument].into_iter().chain(&mut given));
        } else if word == "-Oconfig" || argument.starts_with("-Oconfig=") {
            let path = argument.split_once("=").map(|(_, path)| path.into()).or_else(|| given.next());
            let path = path.filter(|path| !path.is_empty()).map(PathBuf::from);
            let path =
                path.ok_or_else(|| Failure::usage("-Oconfig needs a file, as in -Oconfig=passes.cfg"))?;
            all.extend(read_config(command, &path).map_err(|failure| failure.with_status(2))?);
        } else {
            all.push(level(word).map_err(Failure::usage)?.unwrap_or(argument));
        }
    }
    Ok(all)
}

/// The flag that stands for `word`, if that is `-O` with something after it.
fn level(word: &str) -> std::result::Result<Option<OsString>, String> {
    match word.strip_prefix("-O") {
        None | Some("") => Ok(None),
        Some("s") => Ok(Some(format!("--{}", Flag::SIZE).into())),
        Some(_) => Err(format!("there is no `{word}`: use -O, -Os or -Oconfig=FILE")),
    }
}

/// The flags in a file. Blanks separate them, quotes join words, and `#` starts a comment.
fn read_config(command: &Command, path: &Path) -> Result<Vec<OsString>> {
    let bytes = input::read_bytes(path).in_file(path)?;
    let text = text::decode(&bytes).in_file(path)?.replace("\r\n", "\n");
    let (mut flags, mut wants_value) = (Vec::new(), false);
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let fail = |cause: String| Failure::in_file(path, format_args!("line {number}: {cause}"));
        // A backslash belongs to a Windows path, and a no-break space to a flag copied from a web page.
        let line = line.replace('\\', "\\\\").replace(char::is_whitespace, " ");
        for word in shlex::split(&line).ok_or_else(|| fail("a quote is not closed".into()))? {
            if std::mem::take(&mut wants_value) {
                flags.push(word.into());
            } else if word.starts_with("-Oconfig") {
                return Err(fail("-Oconfig cannot be used inside such a file".into()));
            } else if let Some(flag) = level(&word).map_err(fail)? {
                flags.push(flag);
            } else {
                wants_value = leaves_value_open(command, &word).map_err(fail)?;
                flags.push(word.into());
            }
        }
    }
    if wants_value { Err(Failure::in_file(path, "the last flag lacks its value")) } else { Ok(flags) }
}

/// Whether the word after the flag `word` is its value.
fn leaves_value_open(command: &Command, word: &str) -> std::result::Result<bool, String> {
    let name = word.split('=').next().unwrap_or(word);
    for flag in command.get_arguments() {
        let longs = flag.get_long_and_visible_aliases().into_iter().flatten().map(|long| format!("--{long}"));
        let short = flag.get_short().map(|short| format!("-{short}"));
        if longs.chain(short.clone()).any(|form| form == name)
            || short.is_some_and(|form| word.starts_with(&form))
        {
            let needs_value =
                flag.get_num_args().map_or(flag.get_action().takes_values(), |count| count.min_values() > 0);
            return Ok(needs_value && name == word && (word.starts_with("--") || word.len() == 2));
        }
    }
    Err(lacking_pass(name).unwrap_or_else(|| format!("`{word}` is not a flag of spirv-fold")))
}

fn lacking_pass(flag: &str) -> Option<String> {
    refusal(flag).map(|error| error.to_string())
}

fn lacking_limit(flag: &str) -> Option<String> {
    let is_lacking = LACKING_IN_VALIDATE.split_whitespace().any(|name| flag.strip_prefix("--") == Some(name));
    is_lacking.then(|| format!("spirv-fold does not have spirv-val's `{flag}`"))
}

/// Rewords the errors in which clap's guess would mislead.
pub fn clarify(command: &mut Command, words: &[OsString], error: clap::Error) -> clap::Error {
    let lacking =
        if words.get(1).is_some_and(|word| word == "validate") { lacking_limit } else { lacking_pass };
    let context = |kind| error.get(kind).map(ToString::to_string);
    let message = match error.kind() {
        // clap takes any stray word for a subcommand, though a misspelt one or a second input is likelier.
        ErrorKind::ArgumentConflict => context(ContextKind::InvalidSubcommand).map(|word| {
            format!("unexpected argument '{word}': give one input, or start with one of the commands")
        }),
        ErrorKind::UnknownArgument => context(ContextKind::InvalidArg).and_then(|flag| lacking(&flag)),
        _ => None,
    };
    message.map_or(error, |message| command.error(ErrorKind::UnknownArgument, message))
}
