//! Bad text gets an error with a place and a cause.

use proptest::prelude::*;
use proptest::sample::Index;
use spirv_fold::Module;
use spirv_fold::text::assemble;

use spirv_fold_testing::damage;

#[test]
fn each_fault_is_named_where_it_stands() {
    let long = format!("%s = OpTypeStruct{}", " %t".repeat(65_534));
    for (text, line, column, cause) in [
        ("OpNop\r\n  OpFoo", 2, 3, "unknown opcode `OpFoo`"),
        ("#version 450", 1, 1, "expected an opcode, found `#version`"),
        ("OpNop\nopReturn", 2, 1, "expected an opcode"),
        ("\x1b[32mOpNop", 1, 1, "colour code"),
        ("OpTypeVoid", 1, 1, "needs a result"),
        ("%x = OpReturn", 1, 1, "has no result"),
        ("%x OpTypeVoid", 1, 1, "expected `=`"),
        ("%x =", 1, 1, "expected `=` and an opcode"),
        ("%x = OpIAdd %t %a\nOpReturn", 1, 6, "OpIAdd lacks an operand: expected an id"),
        ("%x = OpUndef\n%y = OpLabel", 1, 6, "expected a result type"),
        ("OpReturn %x", 1, 10, "takes no more operands"),
        ("OpCapability Shady", 1, 14, "expected a value of Capability, found `Shady`"),
        ("OpStore %a %b Volatile|", 1, 15, "MemoryAccess"),
        ("OpStore %a %b Aligned", 1, 1, "expected a number"),
        ("OpBranch label", 1, 10, "expected an id"),
        ("OpName %a \"é\" 1", 1, 15, "takes no more operands"),
        ("OpName %a \"open\nOpNop", 1, 11, "no closing quote"),
        ("OpName %a \"open\\", 1, 11, "no closing quote"),
        ("OpNop !-1", 1, 7, "unsigned integer"),
        ("OpUnknown(9, 3) 1", 1, 1, "the word count is 3, but the instruction has 2"),
        ("OpUnknown(65536, 1)", 1, 1, "expected `OpUnknown(opcode, word count)`"),
        ("%c = OpConstant %t 1", 1, 20, "not an integer or float type"),
        ("%s = OpExtInstImport \"GLSL.std.450\"\n%x = OpExtInst %t %s Sine", 2, 22, "extended set"),
        ("\n; env: vulkan9", 2, 1, "`vulkan9` is not a target environment"),
        (&long, 1, 1, "65536 words"),
    ] {
        let error = assemble(text).unwrap_err();
        assert_eq!((error.line(), error.column()), (line, column), "{error}");
        assert!(error.to_string().contains(cause), "`{error}` lacks `{cause}`");
    }
}

#[test]
fn a_number_must_fit_its_type() {
    for (ty, values) in [
        ("Int 8 0", &["256", "-1", "0x100", "1.0", "08", "0x", "++1"][..]),
        ("Int 8 1", &["128", "-129", "0x100"]),
        ("Int 64 0", &["18446744073709551616"]),
        ("Float 16", &["65536", "0x1p+17", "inf", "nan", "0x10", "1f"]),
        ("Float 32", &["1e39", "0x1p+129", "0xp0", "0x1p99999999999"]),
        ("Float 64", &["1e309", "--1"]),
    ] {
        for value in values {
            let error = assemble(&format!("%t = OpType{ty} %c = OpConstant %t {value}")).expect_err(value);
            assert!(error.to_string().contains("fits its type"), "{error}");
        }
    }
}

#[test]
fn the_reader_speaks_of_lines_and_names() {
    let error = Module::from_text("OpMemoryModel Logical GLSL450\n  OpName %misspelt \"x\"\n%t = OpTypeVoid");
    assert_eq!(error.unwrap_err().to_string(), "line 2, column 3: id %misspelt is never defined");
}

/// A sound text with a few pieces cut out or put in.
fn damaged_text() -> impl Strategy<Value = String> {
    const PIECES: [&str; 20] = [
        "",
        " ",
        "\n",
        "\r",
        "\"",
        "\\",
        ";",
        "%",
        "!",
        "=",
        "|",
        "-",
        "é",
        "\0",
        "0x",
        "p+9999",
        " !0 ",
        "4194302",
        " OpUnknown(",
        " ; %3\n",
    ];
    let texts = damage::texts();
    let edits = proptest::collection::vec((any::<Index>(), 0..12usize, 0..PIECES.len()), 1..4);
    (0..texts.len() * 2, edits).prop_map(move |(choice, edits)| {
        let mut text: Vec<char> = texts[choice.min(texts.len() - 1)].chars().collect();
        for (at, cut, piece) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + cut.saturating_sub(4)), PIECES[piece].chars());
        }
        text.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(damage::seeded(4000))]

    #[test]
    fn damaged_text_gives_a_module_or_a_place_in_it(text in damaged_text()) {
        match Module::from_text(&text) {
            Ok(module) => prop_assert_eq!(assemble(&module.to_text()).unwrap(), module.to_words()),
            Err(error) => {
                let line = text.split('\n').nth(error.line() - 1).unwrap();
                prop_assert!(error.column() <= line.chars().count() + 1);
            }
        }
    }
}
