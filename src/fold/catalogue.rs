//! The list of a registry's rules, as a page of the manual.

use std::fmt::Write;

use spirv::Op;

use super::rules::NEVER;
use super::{Opcode, Registry, Rule};
use crate::grammar::{self, Effect};
use crate::ir::ExtSet;

/// Why instructions with each effect have no rules.
const IMPURE: [(Effect, &str); 4] = [
    (Effect::Reads, "The result depends on memory, on the path taken, or on the instruction's own identity"),
    (Effect::Tangled, "The result depends on which invocations run it"),
    (Effect::Describes, "It has no effect on execution"),
    (Effect::Writes, "It has an effect, or it states the module's structure"),
];

/// Every instruction of the core grammar, GLSL.std.450 and OpenCL.std, less types and constants.
fn instructions() -> impl Iterator<Item = (Opcode, Effect)> {
    let core = grammar::table()
        .iter()
        .filter(|info| !info.is_declaration && !info.is_newer && info.op != Op::ExtInst);
    let extended = [ExtSet::Glsl, ExtSet::OpenCl].into_iter().flat_map(|set| {
        let numbers = set.instructions().map(|info| u32::from(info.opcode));
        numbers.map(move |number| (Opcode::Extended(set, number as u16), set.effect(number)))
    });
    core.map(|info| (Opcode::Core(info.op), info.effect)).chain(extended)
}

fn list(opcodes: impl Iterator<Item = Opcode>) -> String {
    let mut names: Vec<String> = Vec::new();
    for name in opcodes.map(|opcode| format!("`{opcode}`")) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.join(", ")
}

impl Registry {
    /// Markdown tables of the rules, and of the instructions that have none, with the reasons.
    pub fn catalogue(&self) -> String {
        let mut page = String::new();
        let is_exact = |rule: &Rule| !rule.is_evaluator() && rule.needs.is_empty();
        self.table(&mut page, "Constant operands", |rule| rule.is_evaluator() && rule.name != NEVER);
        self.table(&mut page, "Exact identities", is_exact);
        self.table(&mut page, "Fast math", |rule| !rule.needs.is_empty());

        page.push_str("## Never evaluated\n\n| Reason | Instructions |\n| --- | --- |\n");
        for rule in self.rules().iter().filter(|rule| rule.name == NEVER) {
            let (first, rest) = rule.doc.split_at(1);
            let _ =
                writeln!(page, "| {}{rest} | {} |", first.to_uppercase(), list(rule.opcodes.iter().copied()));
        }
        for (effect, reason) in IMPURE {
            let opcodes = || self.without_rules().filter(|each| each.1 == effect).map(|each| each.0);
            let names = match effect {
                Effect::Writes => {
                    list(opcodes().filter(|opcode| !matches!(opcode, Opcode::Core(_))))
                        + ", and all other core instructions"
                }
                _ => list(opcodes()),
            };
            let _ = writeln!(page, "| {reason} | {names} |");
        }
        page
    }

    /// The instructions that no rule applies to.
    fn without_rules(&self) -> impl Iterator<Item = (Opcode, Effect)> {
        instructions().filter(|(opcode, _)| !self.rules().iter().any(|rule| rule.opcodes.contains(opcode)))
    }

    /// Rules with the same name and description share a row.
    fn table(&self, page: &mut String, title: &str, includes: impl Fn(&Rule) -> bool) {
        let _ = writeln!(page, "## {title}\n\n| Rule | Instructions | Gives |\n| --- | --- | --- |");
        let rules: Vec<&Rule> = self.rules().iter().filter(|rule| includes(rule)).collect();
        for (at, rule) in rules.iter().enumerate() {
            let is_alike = |other: &&&Rule| (other.name, other.doc) == (rule.name, rule.doc);
            if rules[..at].iter().any(|earlier| is_alike(&earlier)) {
                continue;
            }
            let opcodes = list(rules.iter().filter(is_alike).flat_map(|each| each.opcodes.iter().copied()));
            let needs: Vec<&str> = rule.needs.iter_names().map(|(name, _)| name).collect();
            let needs =
                if needs.is_empty() { String::new() } else { format!(". Needs {}", needs.join(", ")) };
            let mark = if rule.skips_flush { " †" } else { "" };
            let doc = rule.doc.replace('|', "\\|").replace('~', "\\~");
            let _ = writeln!(page, "| `{}`{mark} | {opcodes} | {doc}{needs} |", rule.name);
        }
        page.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rules that need no evaluator beside them, as they settle constant operands too.
    const COMPLETE: [&str; 3] = ["copy", "expect-const", "select-const"];

    #[test]
    fn every_instruction_has_an_evaluator_or_a_reason() {
        let rules = Registry::standard().rules();
        let is_covered = |&(opcode, effect): &(Opcode, Effect)| {
            let settles = |rule: &Rule| rule.is_evaluator() || COMPLETE.contains(&rule.name);
            IMPURE.iter().any(|each| each.0 == effect)
                || rules.iter().any(|rule| rule.opcodes.contains(&opcode) && settles(rule))
        };
        assert!(instructions().count() > 900, "the walk misses part of the grammar");
        assert_eq!(list(instructions().filter(|each| !is_covered(each)).map(|each| each.0)), "");
    }

    #[test]
    fn only_memory_access_and_interpolation_go_without_rules_in_the_extended_sets() {
        let names =
            Registry::standard().without_rules().filter(|each| matches!(each.0, Opcode::Extended(..)));
        for name in names.map(|each| each.0.to_string()) {
            let prefixes = ["InterpolateAt", "vload", "vstore", "printf", "prefetch"];
            assert!(prefixes.iter().any(|prefix| name.starts_with(prefix)), "{name} has no rule");
        }
    }
}
