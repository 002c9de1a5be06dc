//! Random programs of calls, loops and every way to leave them must stay valid and compute the same.

use std::fmt::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv_fold::passes::Builtin::*;
use spirv_fold::spirv::Op;
use spirv_fold::{Level, Module, Options, Pipeline};

use super::{assemble, assert_equivalent, at, optimize, run};
use spirv_fold_testing::external;

const FUNCTIONS: usize = 4;

/// Where a statement can go from its place.
#[derive(Clone, Default)]
struct Place {
    depth: usize,
    break_to: Option<String>,
    continue_to: Option<String>,
    counters: Vec<String>,
}

struct Program {
    rng: TestRng,
    /// The function being written, which may call those before it.
    function: usize,
    variables: String,
    code: String,
    ids: usize,
}

impl Program {
    fn below(&mut self, count: usize) -> usize {
        self.rng.next_u32() as usize % count
    }

    fn fresh<const N: usize>(&mut self) -> [String; N] {
        std::array::from_fn(|_| {
            self.ids += 1;
            format!("%n{}", self.ids)
        })
    }

    fn emit(&mut self, text: &str) {
        writeln!(self.code, "{text}").unwrap();
    }

    fn value(&mut self, definition: &str) -> String {
        let [id] = self.fresh();
        self.emit(&format!("{id} = {definition}"));
        id
    }

    fn operand(&mut self, place: &Place) -> String {
        match self.below(5) {
            0 => format!("%u{}", self.below(8)),
            1 => format!("%argument{}", self.function),
            2 | 3 if !place.counters.is_empty() => {
                let counter = self.below(place.counters.len());
                self.value(&format!("OpLoad %uint {}", place.counters[counter]))
            }
            _ => self.value(&format!("OpLoad %uint %state{}", self.function)),
        }
    }

    fn low_bits(&mut self, place: &Place) -> String {
        let operand = self.operand(place);
        self.value(&format!("OpBitwiseAnd %uint {operand} %u3"))
    }

    /// Folds `value` into what `pointer` points to, so that order matters.
    fn mix(&mut self, pointer: &str, value: &str) {
        let old = self.value(&format!("OpLoad %uint {pointer}"));
        let scaled = self.value(&format!("OpIMul %uint {old} %u5"));
        let new = self.value(&format!("OpIAdd %uint {scaled} {value}"));
        self.emit(&format!("OpStore {pointer} {new}"));
    }

    fn straight(&mut self, place: &Place) {
        let mut value = self.operand(place);
        if self.function != 0 && self.below(2) == 0 {
            let callee = self.below(self.function);
            value = self.value(&format!("OpFunctionCall %uint %f{callee} {value}"));
        }
        let pointer = match self.below(3) {
            0 => self.value("OpAccessChain %word_ptr %buffer %u0 %u1"),
            _ => format!("%state{}", self.function),
        };
        self.mix(&pointer, &value);
    }

    /// Some statements, and then a branch to `next` or some other way out.
    fn block(&mut self, place: &Place, next: &str) {
        let place = &Place { depth: place.depth + 1, ..place.clone() };
        for _ in 0..self.below(3) + usize::from(place.depth == 1) {
            match self.below(if place.depth < 4 { 7 } else { 1 }) {
                0 | 1 => self.straight(place),
                2 | 3 => self.selection(place),
                4 => self.switch(place),
                _ => self.counted_loop(place),
            }
        }
        let target = match self.below(9) {
            0 | 1 => None,
            2 => place.break_to.as_deref().or(Some(next)),
            3 => place.continue_to.as_deref().or(Some(next)),
            _ => Some(next),
        };
        if let Some(target) = target {
            self.emit(&format!("OpBranch {target}"));
        } else {
            let result = self.operand(place);
            self.emit(&format!("OpReturnValue {result}"));
        }
    }

    fn selection(&mut self, place: &Place) {
        let [yes, no, merge] = self.fresh();
        let bits = self.low_bits(place);
        let condition = self.value(&format!("OpIEqual %bool {bits} %u1"));
        let arms = &[yes.clone(), no][..1 + self.below(2)];
        self.emit(&format!(
            "OpSelectionMerge {merge} None\nOpBranchConditional {condition} {yes} {}",
            arms.get(1).unwrap_or(&merge)
        ));
        for arm in arms {
            self.emit(&format!("{arm} = OpLabel"));
            self.block(place, &merge);
        }
        self.emit(&format!("{merge} = OpLabel"));
    }

    fn switch(&mut self, place: &Place) {
        let [one, two, merge] = self.fresh();
        let bits = self.low_bits(place);
        self.emit(&format!(
            "OpSelectionMerge {merge} None\nOpSwitch {bits} {merge} 1 {one} 2 {two}\n{one} = OpLabel"
        ));
        let place = Place { break_to: Some(merge.clone()), ..place.clone() };
        let falls_through = self.below(2) == 0;
        self.block(&place, if falls_through { &two } else { &merge });
        self.emit(&format!("{two} = OpLabel"));
        self.block(&place, &merge);
        self.emit(&format!("{merge} = OpLabel"));
    }

    fn counted_loop(&mut self, outer: &Place) {
        let [counter, header, first, body, latch, merge] = self.fresh();
        writeln!(self.variables, "{counter} = OpVariable %local_uint Function").unwrap();
        let bound = if self.below(3) == 0 { self.low_bits(outer) } else { format!("%u{}", self.below(4)) };
        let control = ["None", "Unroll", "Unroll", "DontUnroll"][self.below(4)];
        let mut place =
            Place { break_to: Some(merge.clone()), continue_to: Some(latch.clone()), ..outer.clone() };
        place.counters.push(counter.clone());
        let test = |program: &mut Self, again: &str| {
            let now = program.value(&format!("OpLoad %uint {counter}"));
            let condition = program.value(&format!("OpULessThan %bool {now} {bound}"));
            program.emit(&format!("OpBranchConditional {condition} {again} {merge}"));
        };
        self.emit(&format!("OpStore {counter} %u0\nOpBranch {header}\n{header} = OpLabel"));
        self.emit(&format!("OpLoopMerge {merge} {latch} {control}\nOpBranch {first}\n{first} = OpLabel"));
        let tests_first = self.below(3) != 0;
        if tests_first {
            test(self, &body);
            self.emit(&format!("{body} = OpLabel"));
        }
        self.block(&place, &latch);
        self.emit(&format!("{latch} = OpLabel"));
        if self.below(4) == 0 {
            self.straight(&place);
        }
        let now = self.value(&format!("OpLoad %uint {counter}"));
        let next = self.value(&format!("OpIAdd %uint {now} %u1"));
        self.emit(&format!("OpStore {counter} {next}"));
        if tests_first {
            self.emit(&format!("OpBranch {header}"))
        } else {
            test(self, &header)
        }
        self.emit(&format!("{merge} = OpLabel"));
    }
}

fn seeded(seed: u32) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8))
}

fn program(seed: u32) -> Module {
    let rng = seeded(seed);
    let mut program = Program { rng, function: 0, variables: String::new(), code: String::new(), ids: 0 };
    let mut text = String::new();
    for at in 0..FUNCTIONS {
        program.function = at;
        program.block(&Place::default(), &format!("%end{at}"));
        let (variables, code) = (std::mem::take(&mut program.variables), std::mem::take(&mut program.code));
        text += &format!(
            "%f{at} = OpFunction %uint None %unary_type
            %argument{at} = OpFunctionParameter %uint
            %start{at} = OpLabel
            %state{at} = OpVariable %local_uint Function %u2
            {variables}{code}%end{at} = OpLabel
            %result{at} = OpLoad %uint %state{at}
            OpReturnValue %result{at}
            OpFunctionEnd\n"
        );
    }
    assemble(&format!(
        "{text}%main = OpFunction %void None %main_type
        %entry = OpLabel
        %out = OpAccessChain %word_ptr %buffer %u0 %u0
        %x = OpLoad %uint %out
        %y = OpFunctionCall %uint %f2 %x
        %z = OpFunctionCall %uint %f3 %y
        OpStore %out %z
        OpReturn
        OpFunctionEnd"
    ))
}

fn seeds(count: u32) -> std::ops::Range<u32> {
    0..if external::is_full() { 60 * count } else { count }
}

/// `-O`, and each pass without the others to tidy up after it.
fn pipelines() -> [Pipeline; 4] {
    let options = at(Level::Speed);
    let alone = |passes: &[_]| passes.iter().copied().fold(Pipeline::empty(&options), Pipeline::then);
    [Pipeline::new(&options), alone(&[Inline]), alone(&[Fold, Inline]), alone(&[Unroll])]
}

#[test]
fn results_stay_the_same() {
    let mut removed = [(Op::FunctionCall, 0), (Op::LoopMerge, 0)];
    for module in seeds(16).map(program) {
        pipelines().iter().for_each(|pipeline| assert_equivalent(&module, &run(&module, pipeline)));
        let [folded, optimized] = [Level::Fold, Level::Speed].map(|level| optimize(&module, &at(level)));
        for (op, total) in &mut removed {
            *total += super::count(&folded, *op).saturating_sub(super::count(&optimized, *op));
        }
    }
    assert!(removed.iter().all(|&(_, total)| total >= 4), "the programs are too tame: {removed:?}");
}

/// The reader checks neither types nor dominance nor structure, so all three can be wrong.
#[test]
fn ill_formed_programs_cause_no_panic() {
    let mut accepted = 0;
    for seed in seeds(16) {
        let (sound, mut rng) = (optimize(&program(seed), &Options::new()).to_words(), seeded(seed));
        for _ in 0..60 {
            // Ids that stand near each other are often of the same kind.
            let mut words = sound.clone();
            let place = words.len() - 1 - rng.next_u32() as usize % (words.len() * 3 / 4);
            words[place] = words[place - 1 - rng.next_u32() as usize % 24];
            accepted += usize::from(spirv_fold::fold(&words, &at(Level::Speed)).is_ok());
        }
    }
    assert!(accepted >= 50, "only {accepted} got past the reader");
}

#[test]
fn for_size_is_never_larger_than_the_default() {
    for module in seeds(16).map(program) {
        let result = optimize(&module, &at(Level::Size));
        assert_equivalent(&module, &result);
        assert!(result.code_size() <= optimize(&module, &Options::new()).code_size(), "{}", module.to_text());
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_accepts_the_results() {
    for module in seeds(25).map(program) {
        for result in pipelines().map(|pipeline| run(&module, &pipeline)) {
            external::spirv_val(&result.to_words(), &[])
                .unwrap_or_else(|error| panic!("{error}\n{}", result.to_text()));
        }
    }
}
