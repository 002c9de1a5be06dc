//! `--diff`: a module before and after, as a unified diff of assembly.

use std::path::Path;
use std::time::Duration;

use console::Style;
use similar::{Algorithm, TextDiff};
use spirv_fold::text::{self, Assembly};

use super::failure::{self, InFile, Result};
use super::input::Input;

/// After this long, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(5);

/// What has changed between `input` and the words made from it, which keep its ids. Each id has one
/// name on both sides: the author's, if the input is assembly. The diff is empty if nothing has changed.
pub fn unified(path: &Path, input: &Input, after: &[u32]) -> Result<String> {
    let [before, after] = match input.text() {
        None => text::disassemble_pair(input.words(), after).in_file(path)?,
        Some(source) => {
            let assembly = Assembly::new(source).in_file(path)?;
            let listing = |words| -> Result<String> {
                let raw = text::disassemble_raw(words).in_file(path)?;
                Ok(raw.lines().map(|line| assembly.with_names(line.trim_start()) + "\n").collect())
            };
            [listing(input.words())?, listing(after)?]
        }
    };
    let name = failure::name(path);
    let diff =
        TextDiff::configure().algorithm(Algorithm::Patience).timeout(PATIENCE).diff_lines(&before, &after);
    Ok(diff.unified_diff().header(&format!("{name}\tbefore"), &format!("{name}\tafter")).to_string())
}

/// `diff` without its last line break, in colour if `stream` is the style of a terminal.
pub fn coloured(diff: &str, stream: &Style) -> String {
    let paint = |(number, line): (usize, &str)| {
        let style = match line.chars().next() {
            _ if number < 2 => stream.clone().bold(),
            Some('-') => stream.clone().red(),
            Some('+') => stream.clone().green(),
            Some('@') => stream.clone().cyan(),
            _ => stream.clone(),
        };
        style.apply_to(line).to_string()
    };
    diff.lines().enumerate().map(paint).collect::<Vec<_>>().join("\n")
}
