//! The partial rules against the evaluators, on random expressions.
//!
//! A program's inputs are specialization constants. Setting them first exercises the evaluators
//! alone; folding first lets the identities at it. Both orders must store the same values.

use std::fmt::Write;

use spirv_fold::fold::Value;
use spirv_fold::spirv::Op;
use spirv_fold::{Module, Options, SpecValue, validate};

use super::kit::Draw;

const TYPES: [(&str, &str); 11] = [
    ("bool", "OpTypeBool"),
    ("u32", "OpTypeInt 32 0"),
    ("i32", "OpTypeInt 32 1"),
    ("u8", "OpTypeInt 8 0"),
    ("i16", "OpTypeInt 16 1"),
    ("u64", "OpTypeInt 64 0"),
    ("f32", "OpTypeFloat 32"),
    ("f64", "OpTypeFloat 64"),
    ("v2", "OpTypeVector %u32 2"),
    ("v3", "OpTypeVector %u32 3"),
    ("v4", "OpTypeVector %u32 4"),
];
const INTEGERS: [&str; 8] = ["u32", "u32", "u32", "i32", "i32", "u8", "i16", "u64"];
const VECTORS: [&str; 3] = ["v2", "v3", "v4"];
const FLOATS: [&str; 12] =
    ["0", "-0.0", "1", "-1", "2", "0.25", "3", "-7.5", "1e-40", "1e30", "0x1p+128", "0x1.8p+128"];
const INPUTS: [&str; 9] = ["u32", "u32", "u32", "i32", "u8", "i16", "u64", "f32", "f32"];

/// The width of an integer type, or the lanes of a vector type.
fn size(ty: &str) -> u32 {
    ty[1..].parse().unwrap()
}

struct Program {
    draw: Draw,
    declarations: String,
    code: String,
    values: Vec<(&'static str, String)>,
    ids: u32,
}

impl Program {
    fn declare(&mut self, definition: String) -> String {
        self.ids += 1;
        writeln!(self.declarations, "%k{} = {definition}", self.ids).unwrap();
        format!("%k{}", self.ids)
    }

    fn literal(&mut self, ty: &str) -> String {
        if ty.starts_with('f') {
            self.draw.pick(&FLOATS).into()
        } else {
            format!("{:#x}", self.draw.bits(size(ty)))
        }
    }

    fn constant(&mut self, ty: &str) -> String {
        let definition = match &ty[..1] {
            "b" => format!("OpConstant{} %bool", self.draw.pick(&["True", "False"])),
            "v" => {
                let first = self.constant("u32");
                let is_splat = self.draw.below(2) == 0;
                let lanes: Vec<_> = (0..size(ty))
                    .map(|_| if is_splat { first.clone() } else { self.constant("u32") })
                    .collect();
                format!("OpConstantComposite %{ty} {}", lanes.join(" "))
            }
            _ => format!("OpConstant %{ty} {}", self.literal(ty)),
        };
        self.declare(definition)
    }

    /// Mostly one of the latest values of a type, so that expressions are deep and share operands.
    fn value(&mut self, ty: &str) -> String {
        let latest: Vec<_> =
            self.values.iter().rev().filter(|each| each.0 == ty).map(|each| each.1.clone()).collect();
        match self.draw.below(8) {
            _ if latest.is_empty() => self.constant(ty),
            0 => self.draw.pick(&latest),
            _ => self.draw.pick(&latest[..latest.len().min(3)]),
        }
    }

    fn operand(&mut self, ty: &str) -> String {
        if self.draw.below(5) < 2 { self.constant(ty) } else { self.value(ty) }
    }

    fn pair(&mut self, ty: &str) -> String {
        let (a, b) = (self.value(ty), self.operand(ty));
        if self.draw.below(4) == 0 { format!("{b} {a}") } else { format!("{a} {b}") }
    }

    fn one_of(&mut self, words: &'static str) -> &'static str {
        self.draw.pick(&words.split(' ').collect::<Vec<_>>())
    }

    fn integer(&mut self) -> (&'static str, &'static str, String) {
        let ty = self.draw.pick(&INTEGERS);
        let lanes = if self.draw.below(6) == 0 { "v2" } else { ty };
        match self.draw.below(16) {
            0..6 => (
                self.one_of("IAdd IAdd ISub ISub IMul BitwiseAnd BitwiseAnd BitwiseOr BitwiseXor"),
                lanes,
                self.pair(lanes),
            ),
            6 => (self.one_of("SDiv SRem SMod"), ty, self.pair(ty)),
            7 => (self.one_of("UDiv UMod"), "u32", self.pair("u32")),
            8 | 9 => {
                let amount = self.draw.pick(&[0, 1, 4, 4, size(ty) - 4, size(ty) - 1]);
                let operands =
                    format!("{} {}", self.value(ty), self.declare(format!("OpConstant %u32 {amount}")));
                (self.one_of("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic"), ty, operands)
            }
            10 if self.draw.below(3) == 0 => {
                let field = self.draw.pick(&[[0, 8], [3, 1], [4, 28], [31, 1]]);
                let field = field.map(|number| self.declare(format!("OpConstant %u32 {number}"))).join(" ");
                match self.draw.below(2) {
                    0 => ("BitFieldInsert", "u32", format!("{} {field}", self.pair("u32"))),
                    _ => ("BitFieldUExtract", "u32", format!("{} {field}", self.value("u32"))),
                }
            }
            10 => (self.one_of("SNegate Not"), lanes, self.value(lanes)),
            11 | 12 => match self.draw.pick(&INTEGERS) {
                from if size(from) == size(ty) => ("Bitcast", ty, self.value(from)),
                from if ty.starts_with('u') => (self.one_of("UConvert SConvert"), ty, self.value(from)),
                from => ("SConvert", ty, self.value(from)),
            },
            13 => match self.one_of("UMin UMax SMin SMax UClamp SClamp") {
                name if name.ends_with("Clamp") => {
                    ("ExtInst", ty, format!("%std {name} {} {}", self.pair(ty), self.operand(ty)))
                }
                name => ("ExtInst", ty, format!("%std {name} {}", self.pair(ty))),
            },
            _ => {
                let comparisons = "IEqual INotEqual ULessThan ULessThanEqual UGreaterThan SLessThan SGreaterThan SGreaterThanEqual";
                (self.one_of(comparisons), "bool", self.pair(ty))
            }
        }
    }

    fn logical(&mut self) -> (&'static str, &'static str, String) {
        let ty = self.one_of("bool u32 u32 i32 f32 v2");
        match self.draw.below(4) {
            0 => {
                (self.one_of("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual"), "bool", self.pair("bool"))
            }
            1 => ("LogicalNot", "bool", self.value("bool")),
            _ => ("Select", ty, format!("{} {} {}", self.value("bool"), self.operand(ty), self.operand(ty))),
        }
    }

    fn float(&mut self) -> (&'static str, &'static str, String) {
        match self.draw.below(10) {
            0..3 => (self.one_of("FAdd FSub FMul FDiv"), "f32", self.pair("f32")),
            3 => ("FNegate", "f32", self.value("f32")),
            4 => ("ExtInst", "f32", format!("%std {} {}", self.one_of("FAbs Floor Ceil"), self.value("f32"))),
            5 => (
                "ExtInst",
                "f32",
                format!("%std {} {}", self.one_of("FMin FMax NMin NMax"), self.pair("f32")),
            ),
            6 => (
                "ExtInst",
                "f32",
                format!("%std {} {} {}", self.one_of("FClamp NClamp"), self.pair("f32"), self.operand("f32")),
            ),
            7 => match self.draw.pick(&["f32", "f64", "u64", "i32"]) {
                "f32" => ("FConvert", "f64", self.value("f32")),
                "f64" => ("FConvert", "f32", self.value("f64")),
                from => (self.one_of("ConvertSToF ConvertUToF"), "f32", self.value(from)),
            },
            _ => (
                self.one_of(
                    "FOrdEqual FUnordEqual FOrdNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThanEqual",
                ),
                "bool",
                self.pair("f32"),
            ),
        }
    }

    fn vector(&mut self) -> (&'static str, &'static str, String) {
        let [ty, a, b] = [(); 3].map(|()| self.draw.pick(&VECTORS));
        let lane = self.draw.below(size(ty).into());
        match self.draw.below(7) {
            0 | 1 => ("CompositeExtract", "u32", format!("{} {lane}", self.value(ty))),
            2 => ("CompositeInsert", ty, format!("{} {} {lane}", self.operand("u32"), self.operand(ty))),
            3 => {
                let picks: Vec<_> =
                    (0..size(ty)).map(|_| self.draw.below((size(a) + size(b)).into()).to_string()).collect();
                ("VectorShuffle", ty, format!("{} {} {}", self.value(a), self.operand(b), picks.join(" ")))
            }
            4 => (self.one_of("IMul IAdd ISub BitwiseAnd BitwiseOr"), ty, self.pair(ty)),
            5 => {
                let lanes = (0..size(ty)).map(|_| {
                    let lane = self.draw.pick(&[1, 2, 3, 4, 15, 16, 28]);
                    self.declare(format!("OpConstant %u32 {lane}"))
                });
                let uneven = format!("OpConstantComposite %{ty} {}", lanes.collect::<Vec<_>>().join(" "));
                let operands = format!("{} {}", self.value(ty), self.declare(uneven));
                (
                    self.one_of("ShiftLeftLogical ShiftRightLogical BitwiseAnd BitwiseAnd UDiv UMod"),
                    ty,
                    operands,
                )
            }
            _ => {
                let mut parts = if size(a) < size(ty) { vec![self.value(a)] } else { vec![] };
                let scalars = size(ty) - parts.len() as u32 * size(a);
                (0..scalars).for_each(|_| {
                    parts.insert(self.draw.below(2).min(parts.len() as u64) as usize, self.operand("u32"))
                });
                ("CompositeConstruct", ty, parts.join(" "))
            }
        }
    }

    /// A module that stores every value that it computes.
    fn generate(&mut self) -> Vec<u32> {
        (self.declarations, self.code, self.values) = Default::default();
        for (id, ty) in INPUTS.into_iter().enumerate() {
            let input = self.declare(format!("OpSpecConstant %{ty} 0"));
            writeln!(self.declarations, "OpDecorate {input} SpecId {id}").unwrap();
            self.values.push((ty, input));
        }
        let theme = self.draw.below(4);
        for at in 0..60 {
            let (op, ty, operands) = match (theme, self.draw.below(6)) {
                (_, 0) => self.logical(),
                (0, 2..) => self.float(),
                (1, 2..) => self.vector(),
                _ => self.integer(),
            };
            writeln!(self.code, "%r{at} = Op{op} %{ty} {operands}\nOpStore %out_{ty} %r{at} Volatile")
                .unwrap();
            self.values.push((ty, format!("%r{at}")));
        }
        let declare = |(name, ty)| {
            format!(
                "%{name} = {ty}\n%to_{name} = OpTypePointer Workgroup %{name}\n%out_{name} = OpVariable %to_{name} Workgroup\n"
            )
        };
        let text = format!(
            "OpCapability Shader\nOpCapability Int8\nOpCapability Int16\nOpCapability Int64\nOpCapability Float64
            %std = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"{}
            OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%signature = OpTypeFunction %void\n{}{}
            %main = OpFunction %void None %signature\n%entry = OpLabel\n{}OpReturn\nOpFunctionEnd",
            TYPES.map(|(name, _)| format!(" %out_{name}")).concat(),
            TYPES.map(declare).concat(),
            self.declarations,
            self.code,
        );
        Module::from_text(&text).unwrap().to_words()
    }
}

/// The lanes of each value that is stored, with all NaNs alike. `None` if it is not a constant.
fn stored(module: &Module) -> Vec<Option<Vec<u64>>> {
    let def = |id| module.inst(module.definition(id).unwrap());
    let bits = |id| match (Value::of(module, id)?, def(def(id).result_type()?)) {
        (Value::Bits(bits), ty)
            if ty.op() == Op::TypeFloat && ty.operands() == [32] && f32::from_bits(bits as u32).is_nan() =>
        {
            Some(!0)
        }
        (Value::Bits(bits), ty) if ty.op() == Op::TypeFloat && f64::from_bits(bits).is_nan() => Some(!0),
        (Value::Bits(bits), _) => Some(bits),
        _ => None,
    };
    let stores =
        module.functions()[0].body().map(|inst| module.inst(inst)).filter(|inst| inst.op() == Op::Store);
    let lanes = |id| {
        if def(id).op() == Op::ConstantComposite {
            def(id).ids().map(bits).collect()
        } else {
            Some(vec![bits(id)?])
        }
    };
    stores.map(|store| lanes(store.ids().nth(1).unwrap())).collect()
}

/// Which results of `words` do not depend on one that is undefined.
fn defined(words: &[u32], values: &[Option<Vec<u64>>]) -> Vec<bool> {
    let module = Module::from_words(words).unwrap();
    let results =
        module.functions()[0].body().map(|inst| module.inst(inst)).filter(|inst| inst.result_id().is_some());
    let mut spoiled = Vec::new();
    let judge = |(inst, value): (spirv_fold::ir::Inst<'_>, &Option<_>)| {
        let is_defined = value.is_some() && !inst.ids().any(|id| spoiled.contains(&id));
        spoiled.extend(inst.result_id().filter(|_| !is_defined));
        is_defined
    };
    results.zip(values).map(judge).collect()
}

#[test]
fn folding_before_the_inputs_are_known_changes_no_result() {
    let mut program = Program {
        draw: Draw::new(8),
        declarations: String::new(),
        code: String::new(),
        values: Vec::new(),
        ids: 0,
    };
    let (mut compared, mut total) = (0, 0);
    let rounds = if std::env::var_os("SPIRV_FOLD_FULL").is_some() { 10_000 } else { 300 };
    for _ in 0..rounds {
        let words = program.generate();
        let folded = spirv_fold::fold(&words, &Options::new()).unwrap();
        let listings = || {
            [&words, &folded].map(|words| spirv_fold::text::disassemble(words).unwrap()).join("\nbecame\n")
        };
        let verdict = validate::validate(&Module::from_words(&folded).unwrap(), &Default::default());
        assert!(verdict.is_ok(), "{verdict:?}\n{}", listings());
        assert!(
            spirv_fold::fold(&folded, &Options::new()).unwrap() == folded,
            "a second run changes\n{}",
            listings()
        );
        for _ in 0..4 {
            let inputs =
                INPUTS.map(|ty| program.literal(ty).replace("0x1p+128", "inf").replace("0x1.8p+128", "nan"));
            let options = (0u32..)
                .zip(&inputs)
                .fold(Options::new(), |options, (id, text)| options.specialize(id, SpecValue::text(text)));
            let [wanted, got] = [&words, &folded].map(|words| {
                stored(&Module::from_words(&spirv_fold::fold(words, &options).unwrap()).unwrap())
            });
            for (at, is_defined) in defined(&words, &wanted).into_iter().enumerate() {
                assert!(
                    !is_defined || wanted[at] == got[at],
                    "store {at} for {inputs:?} is {:x?}, not {:x?}\n{}",
                    got[at],
                    wanted[at],
                    listings()
                );
                (compared, total) = (compared + usize::from(is_defined), total + 1);
            }
        }
    }
    assert!(compared > total / 2, "only {compared} of {total} results were defined");
}
