//! Writing files, results and messages. `-` is standard output.
//!
//! A file is written whole or not at all, so a failed run leaves the old one, also when it is the
//! input. A reader that closes its pipe has seen enough, which is no error.

use std::fmt::Display;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use spirv_fold::{binary, text};

use super::failure::{Failure, InFile, Result, is_standard};
use super::{folder, interrupt};

/// What the name of a file starts with until it is whole. Only a kill leaves one behind.
pub const TEMPORARY: &str = ".spirv-fold-";

/// The progress bars, which make way for whatever else is printed.
static BARS: OnceLock<MultiProgress> = OnceLock::new();

static IS_MESSAGE_LOST: AtomicBool = AtomicBool::new(false);

/// A bar of `steps` steps. It shows if standard error is a terminal, until it is dropped.
pub fn progress_bar(steps: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("the template is sound");
    BARS.get_or_init(MultiProgress::new).add(ProgressBar::new(steps as u64).with_style(style))
}

/// Writes `bytes` to a standard stream, with the progress bars out of the way.
fn write_stream(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    let mut write = || stream.write_all(bytes).and_then(|()| stream.flush());
    match BARS.get() {
        Some(bars) => bars.suspend(write),
        None => write(),
    }
}

/// Writes a line to standard error.
pub fn message(line: impl Display) {
    // One write keeps the line whole.
    if unless_closed(write_stream(io::stderr(), format!("{line}\n").as_bytes())).is_err() {
        IS_MESSAGE_LOST.store(true, Ordering::Relaxed);
    }
}

/// Whether a message could not be written, which only the exit status can tell the user.
pub fn is_message_lost() -> bool {
    IS_MESSAGE_LOST.load(Ordering::Relaxed)
}

/// Writes a line to standard output.
pub fn print(line: impl Display) -> Result<()> {
    write(Path::new("-"), format!("{line}\n").as_bytes())
}

/// Whether the name of `path` asks for assembly.
pub fn names_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spvasm"))
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    !is_standard(a) && !is_standard(b) && folder::real_path(a) == folder::real_path(b)
}

/// Refuses to write a log over the module that it is made from, or where its variant goes.
pub fn keep_log_apart(log: &Path, module: &Path, variant: Option<&Path>) -> Result<()> {
    if is_same_file(log, module)
        || variant.is_some_and(|variant| variant == log || is_same_file(variant, log))
    {
        return Err(Failure::usage("the log needs a file of its own"));
    }
    Ok(())
}

/// Fails if `path` cannot be a file, as far as that shows before writing it.
pub fn check_place(path: &Path) -> Result<()> {
    if folder::is_folder(path) {
        Err(Failure::in_file(path, "cannot write: this is a folder"))
    } else if path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
        Err(Failure::in_file(path, "cannot write: its folder does not exist"))
    } else {
        Ok(())
    }
}

/// Fails if `path` cannot be a folder for several outputs.
pub fn check_folder(path: &Path) -> Result<()> {
    match is_standard(path) || path.exists() && !path.is_dir() {
        true => Err(Failure::usage("there are several outputs, so -o must name a folder")),
        false => Ok(()),
    }
}

/// Writes a module: as assembly if the name ends in `.spvasm`, and else as a binary.
pub fn write_module(path: &Path, words: &[u32]) -> Result<()> {
    if is_standard(path) && io::stdout().is_terminal() {
        return Err(Failure::usage(
            "a binary would garble the terminal: name a file, or pipe it to `spirv-fold dis -`",
        ));
    }
    write(path, &encode(path, words)?)
}

/// Writes a module below an output folder, with the folders that it needs. A file that would not
/// change is left untouched, so that a build does not redo what depends on it.
pub fn update_module(path: &Path, words: &[u32]) -> Result<()> {
    let bytes = encode(path, words)?;
    let could_be_same = path.metadata().is_ok_and(|old| old.is_file() && old.len() == bytes.len() as u64);
    if could_be_same && fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    // Looking takes no lock, whereas trying to make a folder that exists holds up the other threads.
    if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
        fs::create_dir_all(folder).in_file(folder)?;
    }
    write(path, &bytes)
}

fn encode(path: &Path, words: &[u32]) -> Result<Vec<u8>> {
    if names_assembly(path) {
        text::disassemble(words).map(String::into_bytes).in_file(path)
    } else {
        Ok(binary::bytes_from_words(words))
    }
}

/// Writes `bytes` to a file, a device or a pipe.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_standard(path) {
        check_standard(write_stream(io::stdout(), bytes))
    } else {
        check(path, write_file(path, bytes))
    }
}

/// The failure, if any, of a write to standard output.
pub fn check_standard(written: io::Result<()>) -> Result<()> {
    check(Path::new("standard output"), written)
}

fn check(name: &Path, written: io::Result<()>) -> Result<()> {
    unless_closed(written).map_err(|error| Failure::in_file(name, format_args!("cannot write: {error}")))
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opening what is there checks that we may write to it, which renaming over it would not.
    let permissions = match OpenOptions::new().append(true).open(path) {
        Ok(mut file) => match file.metadata() {
            Ok(metadata) if metadata.is_file() && !is_descriptor(path) => Some(metadata.permissions()),
            _ => return file.write_all(bytes),
        },
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    replace(&follow_links(path), bytes, permissions)
}

/// Whether `path` names a file that the shell has opened, and whose identity must stay.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix))
}

/// The file that `path` leads to, whether it exists or not. Opening `path` has ruled out a cycle.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_path_buf();
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}

/// Writes a neighbour of `path`, and renames it to `path`.
fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let _hold = interrupt::hold();
    let folder = path.parent().unwrap_or(Path::new(""));
    // Unlike a temporary file of the usual kind, this one gets the permissions of any new file.
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let mut neighbour = tempfile::Builder::new().prefix(TEMPORARY).make_in(folder, create)?;
    if let Some(permissions) = permissions {
        neighbour.as_file().set_permissions(permissions)?;
    }
    neighbour.as_file_mut().write_all(bytes)?;
    neighbour.persist(path).map(drop).map_err(|failed| failed.error)
}
