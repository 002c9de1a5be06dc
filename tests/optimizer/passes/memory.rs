//! Random programs that move values through variables of every kind must compute the same after `-O`.
//!
//! Each has few variables, so that its accesses often meet.

use std::fmt::Write;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv_fold::interp::{RunOptions, run};
use spirv_fold::passes::{Builtin, Level};
use spirv_fold::{Module, Options, Pipeline, validate};

const DECLARATIONS: &str = "
OpDecorate %row ArrayStride 16
OpDecorate %constants Block
OpMemberDecorate %constants 0 Offset 0
OpDecorate %uniforms DescriptorSet 0
OpDecorate %uniforms Binding 1
%row = OpTypeArray %uint %u4
%constants = OpTypeStruct %row
%record = OpTypeStruct %uint %uvec2 %list
%Uniform_constants = OpTypePointer Uniform %constants
%Uniform_uint = OpTypePointer Uniform %uint
%StorageBuffer_uint = OpTypePointer StorageBuffer %uint
%uniforms = OpVariable %Uniform_constants Uniform
%semantics = OpConstant %uint 264
%some_uint = OpConstant %uint 9
%some_uvec2 = OpConstantComposite %uvec2 %u5 %u6
%some_list = OpConstantComposite %list %u4 %u3 %u7 %u1
%some_record = OpConstantComposite %record %u2 %some_uvec2 %some_list
";
const TYPES: [&str; 4] = ["uint", "uvec2", "list", "record"];
const CLASSES: [&str; 3] = ["Function", "Private", "Workgroup"];

#[derive(Clone)]
struct Pointer {
    id: String,
    class: &'static str,
    ty: &'static str,
}

struct Program {
    rng: TestRng,
    text: String,
    ids: usize,
    variables: Vec<Pointer>,
    /// The integers that dominate the end of the text.
    values: Vec<String>,
}

impl Program {
    fn below(&mut self, count: usize) -> usize {
        self.rng.next_u32() as usize % count
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn fresh(&mut self) -> String {
        self.ids += 1;
        format!("%v{}", self.ids)
    }

    fn define(&mut self, definition: String) -> String {
        let id = self.fresh();
        self.line(format!("{id} = {definition}"));
        id
    }

    /// One of the last few integers.
    fn value(&mut self) -> String {
        let back = self.below(self.values.len().min(4));
        self.values[self.values.len() - 1 - back].clone()
    }

    fn index(&mut self) -> String {
        if self.below(4) != 0 {
            return format!("%u{}", self.below(4));
        }
        let value = self.value();
        self.define(format!("OpBitwiseAnd %uint {value} %u3"))
    }

    /// A pointer to a `ty`, if the variable that it picks has one.
    fn pointer(&mut self, ty: &'static str) -> Option<Pointer> {
        let nth = self.below(self.variables.len());
        let whole = self.variables[nth].clone();
        let path = match (whole.ty, ty, self.below(3)) {
            _ if whole.ty == ty => return Some(whole),
            ("block", "uint", _) => format!("%u0 {}", self.index()),
            ("list", "uint", _) => self.index(),
            ("uvec2", "uint", 0) => {
                let value = self.value();
                self.define(format!("OpBitwiseAnd %uint {value} %u1"))
            }
            ("uvec2", "uint", _) => format!("%u{}", self.below(2)),
            ("record", "uint", 0) => "%u0".into(),
            ("record", "uint", 1) => format!("%u1 %u{}", self.below(2)),
            ("record", "uint", _) => format!("%u2 {}", self.index()),
            ("record", "uvec2", _) => "%u1".into(),
            ("record", "list", _) => "%u2".into(),
            _ => return None,
        };
        let id = self.define(format!("OpAccessChain %{}_{ty} {} {path}", whole.class, whole.id));
        Some(Pointer { id, class: whole.class, ty })
    }

    fn load(&mut self, ty: &'static str) -> Option<String> {
        let pointer = self.pointer(ty)?.id;
        Some(self.define(format!("OpLoad %{ty} {pointer}")))
    }

    /// A list with the contents of the uniform buffer.
    fn uniform_list(&mut self) -> String {
        let members = [0, 1, 2, 3].map(|index| {
            let pointer = self.define(format!("OpAccessChain %Uniform_uint %uniforms %u0 %u{index}"));
            self.define(format!("OpLoad %uint {pointer}"))
        });
        self.define(format!("OpCompositeConstruct %list {}", members.join(" ")))
    }

    fn computed(&mut self, ty: &'static str) -> Option<String> {
        let (a, b) = (self.value(), self.value());
        let definition = match (ty, self.below(4)) {
            (_, 0) => return Some(format!("%some_{ty}")),
            ("uint", _) => format!("OpIAdd %uint {a} {b}"),
            ("list", 1) => return Some(self.uniform_list()),
            ("uvec2", 1) => {
                let (first, second) = (self.load(ty)?, self.computed(ty)?);
                format!("OpVectorShuffle %uvec2 {first} {second} {} {}", self.below(4), self.below(4))
            }
            ("uvec2", 2) => {
                let pair = self.define(format!("OpCompositeConstruct %uvec2 {a} {b}"));
                format!("OpIMul %uvec2 {pair} {}", self.load(ty)?)
            }
            ("record", _) => format!("OpCompositeInsert %record {a} {} 2 {}", self.load(ty)?, self.below(4)),
            _ => format!("OpCompositeInsert %{ty} {a} {} {}", self.load(ty)?, self.below(2)),
        };
        Some(self.define(definition))
    }

    /// Adds a statement, or gives up part of the way through one.
    fn statement(&mut self, depth: usize) -> Option<()> {
        let ty = TYPES[self.below(7).saturating_sub(3)];
        match self.below(if depth == 0 { 13 } else { 17 }) {
            0..=5 => {
                let mut value = self.load(ty)?;
                if ty != "uint" {
                    let path = if ty == "record" {
                        ["0", "1 1", "2 2"][self.below(3)]
                    } else {
                        ["0", "1"][self.below(2)]
                    };
                    value = self.define(format!("OpCompositeExtract %uint {value} {path}"));
                }
                let sum = self.define("OpLoad %uint %sum".into());
                let sum = self.define(format!("OpIMul %uint {sum} %u7"));
                let sum = self.define(format!("OpIAdd %uint {sum} {value}"));
                self.line(format!("OpStore %sum {sum}"));
                self.values.push(value);
            }
            6..=9 => {
                let (target, value) = (self.pointer(ty)?.id, self.computed(ty)?);
                self.line(format!("OpStore {target} {value}"));
            }
            10 | 11 => {
                let (target, source) = (self.pointer(ty)?.id, self.pointer(ty)?.id);
                self.line(format!("OpCopyMemory {target} {source}"));
            }
            12 => match self.pointer("uint")? {
                Pointer { id, class: "Function", .. }
                    if self.variables.iter().any(|whole| whole.id == id) =>
                {
                    self.define(format!("OpFunctionCall %void %bump {id}"));
                }
                Pointer { id, class: "Workgroup" | "StorageBuffer", .. } => {
                    self.define(format!("OpAtomicIAdd %uint {id} %u2 %u0 %u1"));
                }
                _ => self.line("OpControlBarrier %u2 %u2 %semantics".into()),
            },
            13 | 14 => self.selection(depth - 1),
            _ => self.repetition(depth - 1),
        }
        Some(())
    }

    fn statements(&mut self, most: usize, depth: usize) {
        let outer = self.values.len();
        (0..self.below(most)).for_each(|_| _ = self.statement(depth));
        self.values.truncate(outer);
    }

    fn condition(&mut self) -> String {
        let value = self.value();
        let bit = self.define(format!("OpBitwiseAnd %uint {value} %u1"));
        self.define(format!("OpIEqual %bool {bit} %u0"))
    }

    fn selection(&mut self, depth: usize) {
        let (condition, [yes, no, join]) = (self.condition(), [(); 3].map(|()| self.fresh()));
        self.line(format!("OpSelectionMerge {join} None\nOpBranchConditional {condition} {yes} {no}"));
        for arm in [yes, no] {
            self.line(format!("{arm} = OpLabel"));
            self.statements(4, depth);
            self.line(format!("OpBranch {join}"));
        }
        self.line(format!("{join} = OpLabel"));
    }

    /// A loop of up to three trips, with an early exit and statements in its continue construct.
    fn repetition(&mut self, depth: usize) {
        let [before, head, body, rest, latch, end, done, count, next] = [(); 9].map(|()| self.fresh());
        let control = ["None", "DontUnroll"][self.below(2)];
        self.line(format!("OpBranch {before}\n{before} = OpLabel\nOpBranch {head}\n{head} = OpLabel"));
        self.line(format!("{count} = OpPhi %uint %u0 {before} {next} {end}"));
        let more = self.define(format!("OpULessThan %bool {count} %u3"));
        self.line(format!("OpLoopMerge {done} {latch} {control}\nOpBranchConditional {more} {body} {done}"));
        self.line(format!("{body} = OpLabel"));
        self.values.push(count.clone());
        self.statements(5, depth);
        let (stays, other) = (self.condition(), [&done, &latch, &latch][self.below(3)]);
        self.line(format!("OpBranchConditional {stays} {rest} {other}\n{rest} = OpLabel"));
        self.statements(3, depth);
        self.line(format!("OpBranch {latch}\n{latch} = OpLabel"));
        self.statements(3, 0);
        self.line(format!("OpBranch {end}\n{end} = OpLabel\n{next} = OpIAdd %uint {count} %u1"));
        self.line(format!("OpBranch {head}\n{done} = OpLabel"));
    }

    fn declare_variables(&mut self) {
        self.line("%sum = OpVariable %Function_uint Function %u1".into());
        let mut globals = String::new();
        for _ in 0..=self.below(3) {
            let (id, class, ty) =
                (self.fresh(), CLASSES[self.below(5).saturating_sub(2)], TYPES[self.below(4)]);
            let text = if class == "Function" { &mut self.text } else { &mut globals };
            writeln!(text, "{id} = OpVariable %{class}_{ty} {class}").unwrap();
            self.variables.push(Pointer { id, class, ty });
        }
        self.text.insert_str(0, &(globals + "%main = OpFunction %void None %main_type\n%entry = OpLabel\n"));
        for Pointer { id, ty, .. } in self.variables.clone() {
            let value =
                if ty == "list" && self.below(2) == 0 { self.uniform_list() } else { format!("%some_{ty}") };
            self.line(format!("OpStore {id} {value}"));
        }
        if self.below(3) == 0 {
            self.variables.push(Pointer { id: "%buffer".into(), class: "StorageBuffer", ty: "block" });
        }
    }
}

fn rng(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4))
}

fn generate(seed: u64) -> String {
    let rng = rng(seed);
    let mut program =
        Program { rng, text: String::new(), ids: 0, variables: Vec::new(), values: vec!["%x".into()] };
    program.declare_variables();
    program.line("%out = OpAccessChain %word_ptr %buffer %u0 %u4\n%x = OpLoad %uint %out".into());
    program.statements(20, 2);
    let pointers = CLASSES
        .iter()
        .flat_map(|class| TYPES.map(|ty| format!("%{class}_{ty} = OpTypePointer {class} %{ty}\n")));
    format!(
        "; Version: 1.3\n{}{DECLARATIONS}{}%bump_type = OpTypeFunction %void %Function_uint\n{}
        %total = OpLoad %uint %sum\nOpStore %out %total\nOpReturn\nOpFunctionEnd
        %bump = OpFunction %void DontInline %bump_type\n%target = OpFunctionParameter %Function_uint\n%start = OpLabel
        %old = OpLoad %uint %target\n%new = OpIAdd %uint %old %u1\nOpStore %target %new\nOpReturn\nOpFunctionEnd\n",
        include_str!("../../support/prelude.spvasm"),
        pointers.collect::<String>(),
        program.text,
    )
}

fn results(module: &Module) -> [Result<Vec<u32>, String>; 4] {
    [0, 1, 2, 7].map(|x| {
        let options =
            RunOptions::new().buffer(0, 0, [x + 3, 8, 5, 2, x]).buffer(0, 1, Vec::from_iter(10 + x..26 + x));
        let output = run(module, &options).map_err(|error| error.to_string())?;
        Ok(output.buffer(0, 0).unwrap().to_vec())
    })
}

fn count() -> u64 {
    if std::env::var_os("SPIRV_FOLD_FULL").is_some() { 10_000 } else { 150 }
}

fn pipelines() -> [Pipeline; 3] {
    use Builtin::*;
    let only =
        |passes: &[Builtin]| passes.iter().copied().fold(Pipeline::empty(&Options::new()), Pipeline::then);
    [
        Pipeline::new(&Options::new().level(Level::Speed)),
        only(&[Reuse, TrimLanes, FlattenSelections]),
        only(&[LocalizePrivate, SplitAggregates, TrimLanes, FlattenSelections]),
    ]
}

#[test]
fn programs_compute_the_same() {
    let pipelines = pipelines();
    for seed in 0..count() {
        let text = generate(seed);
        let original = Module::from_words(&Module::from_text(&text).unwrap().to_words()).unwrap();
        let expected = results(&original);
        assert!(expected.iter().all(Result::is_ok), "seed {seed}: {expected:?}\n{text}");
        for pipeline in &pipelines {
            let mut module = original.clone();
            pipeline.run(&mut module).unwrap();
            let module = Module::from_words(&module.to_words()).unwrap();
            let verdict =
                validate::validate(&module, &validate::Options::default()).map_err(|error| error.to_string());
            assert_eq!(
                (verdict, results(&module)),
                (Ok(()), expected.clone()),
                "seed {seed}, {pipeline:?}:\n{text}"
            );
        }
    }
}

/// The reader does not check types, so passes meet operands of any kind.
#[test]
fn ill_typed_programs_do_not_panic() {
    let pipelines = pipelines();
    let mut accepted = 0;
    for seed in 0..count() {
        let (text, mut rng) = (generate(seed), rng(seed));
        let mut words: Vec<&str> = text.split_whitespace().collect();
        let start = words.iter().rposition(|&word| word == "%main").unwrap();
        let ids: Vec<usize> = (start..words.len() - 1).filter(|&at| words[at].starts_with('%')).collect();
        for _ in 0..2 {
            let nth = 1 + rng.next_u32() as usize % (ids.len() - 1);
            if words[ids[nth] + 1] != "=" {
                words[ids[nth]] = words[ids[rng.next_u32() as usize % nth]];
            }
        }
        let mut words = words.into_iter();
        let lines = text
            .lines()
            .map(|line| Vec::from_iter(words.by_ref().take(line.split_whitespace().count())).join(" "));
        let Ok(module) = Module::from_text(&Vec::from_iter(lines).join("\n")) else { continue };
        accepted += 1;
        for pipeline in &pipelines {
            let mut module = module.clone();
            pipeline.run(&mut module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
    }
    assert!(accepted > count() / 4, "the reader accepted only {accepted}");
}
