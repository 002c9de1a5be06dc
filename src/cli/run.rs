//! `spirv-fold run`: executes a compute shader on given buffers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use spirv_fold::interp::{self, Buffer, RunOptions};

use super::failure::{Failure, InFile, Result};
use super::input::{self, Input};
use super::output;
use super::values::Specs;

#[derive(clap::Args)]
pub struct Args {
    /// A module, binary or assembly, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Bind a buffer: words in hexadecimal, or @FILE for the bytes of a file
    ///
    /// WORD*N repeats a word N times. Each buffer is printed afterwards, one a line.
    /// SET:BINDING[N] is element N of an array of descriptors.
    #[arg(long = "buffer", value_name = "SET:BINDING=WORD,WORD...", value_parser = parse_element)]
    buffers: Vec<([u32; 3], Contents)>,

    /// Set the push constants, in the same way
    #[arg(long, value_name = "WORD,WORD...", value_parser = parse_contents, alias = "push")]
    push_constants: Option<Contents>,

    #[command(flatten)]
    specs: Specs,

    /// The number of workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_workgroups, default_value = "1")]
    workgroups: [u32; 3],

    /// The number of lanes in a subgroup: a power of two, up to 64
    #[arg(long, value_name = "N", default_value_t = RunOptions::DEFAULT_SUBGROUP_SIZE)]
    subgroup_size: u32,

    /// The entry point, if there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,

    /// Give up after about this many instructions
    #[arg(long, value_name = "N", default_value_t = RunOptions::DEFAULT_FUEL)]
    fuel: u64,
}

/// The most words that a buffer may have.
const WORD_LIMIT: usize = 1 << 26;

#[derive(Clone)]
pub enum Contents {
    Words(Vec<u32>),
    File(PathBuf),
}

impl Contents {
    pub fn words(&self) -> Result<Vec<u32>> {
        match self {
            Contents::Words(words) => Ok(words.clone()),
            Contents::File(path) => read_words(path),
        }
    }
}

fn read_words(path: &Path) -> Result<Vec<u32>> {
    use std::io::Read;
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(4 * WORD_LIMIT as u64 + 4).read_to_end(&mut bytes))
        .in_file(path)?;
    match bytes.as_chunks() {
        (words, _) if words.len() > WORD_LIMIT => Err(format!("a buffer has at most {WORD_LIMIT} words")),
        (words, []) => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(format!("{} bytes are not a whole number of words", bytes.len())),
    }
    .in_file(path)
}

fn parse_contents(text: &str) -> std::result::Result<Contents, String> {
    if let Some(path) = text.strip_prefix('@') {
        return Ok(Contents::File(path.into()));
    }
    let mut words = Vec::new();
    for item in text.split_terminator(',').map(str::trim) {
        let (word, count) = item.split_once('*').unwrap_or((item, "1"));
        let digits = word.strip_prefix("0x").unwrap_or(word);
        let word =
            (u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8 && !digits.starts_with('+')))
                .ok_or_else(|| format!("`{word}` is not a word of up to 8 hexadecimal digits"))?;
        let count = (count.parse().ok().filter(|&count: &usize| count <= WORD_LIMIT - words.len()))
            .ok_or_else(|| {
                format!("`{count}` is not a count that keeps the buffer within {WORD_LIMIT} words")
            })?;
        words.resize(words.len() + count, word);
    }
    Ok(Contents::Words(words))
}

pub fn parse_buffer(text: &str) -> std::result::Result<(u32, u32, Contents), String> {
    let parts = text.split_once('=').and_then(|(place, contents)| {
        let (set, binding) = place.split_once(':')?;
        Some((set.trim().parse().ok()?, binding.trim().parse().ok()?, contents))
    });
    let (set, binding, contents) =
        parts.ok_or("expected SET:BINDING=WORD,WORD..., such as 0:0=3f800000,00000000")?;
    Ok((set, binding, parse_contents(contents)?))
}

/// Gives the set, the binding and the element.
fn parse_element(text: &str) -> std::result::Result<([u32; 3], Contents), String> {
    let indexed = text.split_once('=').and_then(|(place, contents)| {
        let (binding, element) = place.trim().strip_suffix(']')?.split_once('[')?;
        Some((format!("{binding}={contents}"), element.trim().parse().ok()?))
    });
    let (plain, element) = indexed.unwrap_or((text.into(), 0));
    parse_buffer(&plain).map(|(set, binding, contents)| ([set, binding, element], contents))
}

/// A buffer's place, as `--buffer` takes it.
fn name([set, binding, element]: [u32; 3]) -> String {
    if element == 0 { format!("{set}:{binding}") } else { format!("{set}:{binding}[{element}]") }
}

fn parse_workgroups(text: &str) -> std::result::Result<[u32; 3], &'static str> {
    let counts: Option<Vec<u32>> = text.split(',').map(|count| count.trim().parse().ok()).collect();
    match counts.as_deref() {
        Some(&[x]) => Ok([x, 1, 1]),
        Some(&[x, y]) => Ok([x, y, 1]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected up to three counts, such as 4,2"),
    }
}

pub fn run(args: &Args) -> Result {
    let mut options = RunOptions::new()
        .specialization(args.specs.specialization())
        .workgroups(args.workgroups)
        .subgroup_size(args.subgroup_size)
        .fuel(args.fuel);
    for (position, (place, contents)) in args.buffers.iter().enumerate() {
        if args.buffers[..position].iter().any(|other| other.0 == *place) {
            return Err(Failure::usage(format_args!("buffer {} is given twice", name(*place))));
        }
        let [set, binding, element] = *place;
        options = options.buffer_element(set, binding, element, contents.words()?);
    }
    if let Some(contents) = &args.push_constants {
        options = options.push_constants(contents.words()?);
    }
    if let Some(name) = &args.entry {
        options = options.entry_point(name);
    }
    let input = Input::read(&args.input)?;
    let result = interp::run(&input.module()?, &options).map_err(|error| match error.word_offset() {
        Some(offset) => input::locate(input.text(), offset, &error.to_string()),
        None => error.to_string(),
    });
    for buffer in result.in_file(&args.input)?.buffers() {
        output::print(buffer)?;
        warn_of_undefined(buffer);
    }
    Ok(ExitCode::SUCCESS)
}

fn warn_of_undefined(buffer: &Buffer) {
    const LISTED: usize = 16;
    let words = buffer.undefined_words();
    if !words.is_empty() {
        let listed = words.iter().take(LISTED).map(usize::to_string).collect::<Vec<_>>().join(", ");
        let rest =
            if words.len() > LISTED { format!(" and {} more", words.len() - LISTED) } else { String::new() };
        let name = name([buffer.set(), buffer.binding(), buffer.element()]);
        output::message(format_args!(
            "warning: buffer {name} holds undefined values, at word {listed}{rest}"
        ));
    }
}
