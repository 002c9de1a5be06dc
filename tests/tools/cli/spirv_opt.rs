//! spirv-opt's command line.

use crate::sandbox::{EXAMPLE, Sandbox, assert_has};
use spirv_fold_testing::external;

const EXTRAS: &str = include_str!("extras.spvasm");

/// The passes of spirv-opt that our default pipeline is compared with.
pub const FOLD_PIPELINE: &str = "--freeze-spec-const --fold-spec-const-op-composite \
    --eliminate-local-single-block --eliminate-local-single-store --ssa-rewrite --ccp --simplify-instructions \
    --eliminate-dead-branches --merge-blocks --simplify-instructions --eliminate-dead-code-aggressive --unify-const";

/// The listing of `source` after `flags`, each of whose passes must leave it valid.
#[track_caller]
fn after(source: &str, flags: &str) -> String {
    let sandbox = Sandbox::default();
    sandbox.pipe(&format!("{flags} --validate-after-all -o out.spvasm"), source.as_bytes(), 0);
    String::from_utf8(sandbox.read("out.spvasm")).unwrap()
}

#[track_caller]
fn assert_removes(flags: &str, gone: &[&str], kept: &[&str]) {
    let (before, text) = (after(EXTRAS, "--wrap-opkill"), after(EXTRAS, flags));
    for part in gone {
        assert_has(&before, part);
        assert!(!text.contains(part), "`{part}` is still in:\n{text}");
    }
    kept.iter().for_each(|part| assert_has(&text, part));
}

/// The flags for passes that `--help` lists.
pub fn pass_flags() -> Vec<String> {
    let help = Sandbox::default().stdout("--help");
    let section = help.lines().skip_while(|line| !line.starts_with("spirv-opt's passes")).skip(1);
    let words = section.take_while(|line| line.is_empty() || line.starts_with(' ')).map(str::trim);
    let flags: Vec<String> = words
        .filter(|word| word.starts_with("--"))
        .map(|word| word.split('[').next().unwrap().into())
        .collect();
    assert!(flags.len() > 30, "{help}");
    flags
}

#[test]
fn only_the_named_passes_run() {
    let text = after(EXAMPLE, "--freeze-spec-const --strip-debug");
    assert_has(&text, "OpConvertUToF");
    assert!(!text.contains("OpName") && !text.contains("SpecId"), "{text}");
    assert!(!after(EXAMPLE, "--freeze-spec-const --ccp").contains("OpBranchConditional"));
    assert_has(&after(EXAMPLE, "--ccp --freeze-spec-const"), "OpBranchConditional");
    assert_eq!(after(EXAMPLE, "-O --freeze-spec-const"), after(EXAMPLE, "--freeze-spec-const -O"));
}

#[test]
fn defaults_are_set_at_their_place() {
    assert_has(&after(EXAMPLE, "--set-spec-const-default-value 0:6"), "%GAIN = OpSpecConstant %uint 6");
    let frozen = |flags| after(EXAMPLE, &format!("{flags} --verify"));
    assert_has(&frozen("--set-spec-const-default-value=0:6 --freeze-spec-const"), "OpConstant %float 3 ");
    assert_eq!(
        frozen("--freeze-spec-const --set-spec-const-default-value=0:6"),
        frozen("--freeze-spec-const")
    );
    assert_eq!(frozen("--spec 0=8 --set-spec-const-default-value=0:6"), frozen("--spec 0=8"));
    assert_has(
        &Sandbox::default().stderr("in.spv -o - --set-spec-const-default-value 0=6", 2),
        "`0=6` is not ID:",
    );
}

#[test]
fn the_fold_pipeline_is_the_default_one() {
    assert_eq!(after(EXAMPLE, FOLD_PIPELINE), after(EXAMPLE, "--freeze-spec-const"));
}

#[test]
fn each_flag_works_alone_and_is_documented() {
    for flag in pass_flags() {
        after(EXTRAS, &flag);
        assert_has(include_str!("../../../docs/spirv-opt.md"), &format!("`{flag}"));
    }
    after(
        EXTRAS,
        "--scalar-replacement=0 --reduce-load-size=0.9 -Os --preserve-bindings --preserve-bindings",
    );
}

#[test]
fn strip_debug_leaves_what_printf_needs() {
    let gone =
        ["OpName", "OpMemberName", "OpLine", "OpSource", "OpModuleProcessed", "extras.hlsl", "DebugInfo"];
    assert_removes("--strip-debug", &gone, &["index %u", "SPV_KHR_non_semantic_info", "UserSemantic"]);
}

#[test]
fn strip_nonsemantic_leaves_names_and_lines() {
    let gone = ["OpExtInst", "OpExtension", "UserSemantic", "UserTypeGOOGLE"];
    assert_removes("--strip-nonsemantic", &gone, &["OpName", "OpLine", "Binding 0"]);
}

#[test]
fn dead_constants_go_but_not_the_workgroup_size() {
    let kept = ["BuiltIn WorkgroupSize", "OpConstant %uint 32", "SpecId 4", "OpTypeFloat"];
    assert_removes("--eliminate-dead-const", &["777"], &kept);
}

#[test]
fn the_interface_is_trimmed_only_on_request() {
    let (whole, flag) = ("\"main\" %used %unused %buffer\n", "--remove-unused-interface-variables");
    assert_removes(flag, &[whole, "%unused = OpVariable"], &["\"main\" %used\n", "%buffer = OpVariable"]);
    assert_removes(&format!("{flag} --preserve-interface"), &[], &[whole]);
    assert_removes("-O --eliminate-dead-code-aggressive", &[], &[whole, "SpecId 4"]);
}

#[test]
fn what_we_lack_is_named() {
    let sandbox = Sandbox::default();
    for (flag, cause) in [
        ("--loop-fusion=4", "does not have spirv-opt's `--loop-fusion`"),
        ("--loop-unroll-partial=2", "`--loop-unroll-partial`: use --loop-unroll"),
        ("--cpp", "'--cpp'"),
        ("--set-spec-const-default-value=0:010", "octal"),
        ("-O3", "there is no `-O3`"),
    ] {
        assert_has(&sandbox.stderr(&format!("in.spv {flag} -o out.spv"), 2), cause);
    }
    assert!(!sandbox.path("out.spv").exists());
}

#[test]
fn a_target_environment_has_the_input_validated() {
    let sandbox = Sandbox::default();
    assert_has(&sandbox.stderr("--target-env=vulkan1.0 in.spv -o out.spv", 1), "error: in.spv: ");
    sandbox.stdout("--target-env vulkan1.0 --skip-validation in.spv -o out.spv");
    sandbox.write("tight.spvasm", EXAMPLE.replace("Offset 0", "Offset 2"));
    sandbox.stderr("--target-env=vulkan1.2 tight.spvasm -o out.spv", 1);
    sandbox.stdout("--target-env=vulkan1.2 --skip-block-layout tight.spvasm -o out.spv");
}

#[test]
fn passes_can_be_watched_and_timed() {
    let text =
        Sandbox::default().stderr("in.spv -o out.spv --merge-blocks --ccp --print-all --time-report", 0);
    let titles: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("; IR ")).collect();
    assert_eq!(titles[1..], ["before pass merge-blocks", "before pass propagate", "after last pass"]);
    assert_has(&text, "\ntotal ");
}

#[test]
fn config_files_are_read_as_people_save_them() {
    let sandbox = Sandbox::default();
    let run = |args: &[&str]| {
        let output =
            sandbox.command("in.spv -o - --strip-debug").args(args).arg("--compact-ids").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let expected = run(&["--set-spec-const-default-value", "0:6 1:true", "--freeze-spec-const", "-Os"]);
    let clean =
        "# Don't edit.\n--set-spec-const-default-value \"0:6 1:true\"\n\n--freeze-spec-const -Os # small\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    for content in [
        clean.into(),
        clean.replace(' ', "\t").into(),
        clean.replace('\n', "\r").into(),
        clean.trim_end_matches(" # small\n").into(),
        windows.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        sandbox.write("mes réglages/a b.cfg", content);
        assert_eq!(run(&["-Oconfig=mes réglages/a b.cfg"]), expected);
    }
    assert_eq!(run(&["-Oconfig", "mes réglages/a b.cfg"]), expected);
}

#[test]
#[cfg(target_os = "linux")]
fn the_name_of_a_config_file_need_not_be_unicode() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::default();
    std::fs::write(sandbox.path("").join(OsStr::from_bytes(b"caf\xe9")), "--strip-debug").unwrap();
    let output = sandbox.command("in.spv -o -").arg(OsStr::from_bytes(b"-Oconfig=caf\xe9")).output().unwrap();
    assert_eq!(output, sandbox.pipe("in.spv -o - --strip-debug", b"", 0));
}

#[test]
fn a_fault_in_a_config_file_has_its_line() {
    let sandbox = Sandbox::default();
    for (content, cause) in [
        ("--ccp\r\nmerge-blocks", "line 2: `merge-blocks` is not a flag"),
        ("--loop-peeling", "line 1: spirv-fold does not have"),
        ("\n-Oconfig=a.cfg", "line 2: -Oconfig cannot"),
        ("--spec \"0=1", "line 1: a quote"),
        ("--spec", "the last flag lacks its value"),
    ] {
        sandbox.write("a.cfg", content);
        assert_has(&sandbox.stderr("-Oconfig=a.cfg in.spv -o out.spv", 2), &format!("a.cfg: {cause}"));
    }
    assert_has(&sandbox.stderr("-Oconfig=absent.cfg in.spv -o out.spv", 2), "absent.cfg: ");
}

#[test]
#[ignore = "needs spirv-opt"]
fn each_flag_of_spirv_opt_is_ours_or_named_as_lacking() {
    let sandbox = Sandbox::default();
    let ours = sandbox.stdout("--help");
    let theirs =
        String::from_utf8(external::tool("spirv-opt").arg("--help").output().unwrap().stdout).unwrap();
    let names = theirs.lines().filter_map(|line| line.strip_prefix("  --")?.split([' ', '=', '[']).next());
    let others: Vec<_> = names.filter(|name| !ours.contains(&format!("--{name}"))).collect();
    assert!(others.contains(&"loop-fusion"));
    for name in others {
        let output = sandbox.command(&format!("in.spv -o out.spv --{name}")).output().unwrap();
        if !output.status.success() {
            assert_has(&String::from_utf8_lossy(&output.stderr), "does not have spirv-opt's");
            assert_has(include_str!("../../../docs/spirv-opt.md"), &format!("`--{name}`"));
        }
    }
}

#[test]
fn a_default_that_empties_the_workgroup_is_an_error() {
    let sandbox = Sandbox::default();
    let source = EXTRAS
        .replace("%size = OpConstantComposite %uvec3 %width", "%size = OpSpecConstantComposite %uvec3 %idle");
    sandbox.write("size.spvasm", source);
    let message =
        sandbox.stderr("size.spvasm -o out.spv --set-spec-const-default-value 4:0 --freeze-spec-const", 1);
    assert_has(&message, "workgroup size");
}
