//! `--diff`: a module before and after, as a unified diff of assembly.

use std::ops::Range;
use std::path::Path;

use console::Style;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};
use spirv_fold::text::{self, Assembly};

use super::failure::{self, InFile, Result};
use super::input::Input;

/// The unchanged lines that are shown on each side of a change.
const CONTEXT: u32 = 3;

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
    let (name, hunks) = (failure::name(path), hunks(&before, &after));
    Ok(if hunks.is_empty() { hunks } else { format!("--- {name}\tbefore\n+++ {name}\tafter\n{hunks}") })
}

fn hunks(before: &str, after: &str) -> String {
    let lines = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Myers, &lines);
    diff.postprocess_lines(&lines);
    let changes: Vec<Hunk> = diff.hunks().collect();
    let show = |text: &mut String, sign: char, side: &[Token], range: Range<u32>| {
        for &line in &side[range.start as usize..range.end as usize] {
            text.push(sign);
            text.push_str(lines.interner[line]);
        }
    };
    let mut text = String::new();
    for hunk in changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let lead = first.before.start.min(CONTEXT);
        let trail = (lines.before.len() as u32 - last.before.end).min(CONTEXT);
        let span = |start: u32, end: u32| format!("{},{}", start - lead + 1, lead + end - start + trail);
        let spans = (span(first.before.start, last.before.end), span(first.after.start, last.after.end));
        text += &format!("@@ -{} +{} @@\n", spans.0, spans.1);
        let mut shown = first.before.start - lead;
        for change in hunk {
            show(&mut text, ' ', &lines.before, shown..change.before.start);
            show(&mut text, '-', &lines.before, change.before.clone());
            show(&mut text, '+', &lines.after, change.after.clone());
            shown = change.before.end;
        }
        show(&mut text, ' ', &lines.before, shown..shown + trail);
    }
    text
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
