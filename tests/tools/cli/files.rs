//! Input by content, and output that is whole or absent.

use std::fs;
use std::process::Stdio;

use crate::sandbox::{EXAMPLE, Sandbox, assert_has, binary};

#[test]
fn input_is_recognized_by_content() {
    let sandbox = Sandbox::default();
    let expected = sandbox.pipe("in.spv -o -", b"", 0).stdout;
    let big_endian = binary(EXAMPLE).chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    let utf16 = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in [EXAMPLE.into(), big_endian, utf16] as [Vec<u8>; 3] {
        assert_eq!(sandbox.pipe("- -o -", &content, 0).stdout, expected);
        sandbox.write("my café.txt", content);
        assert_eq!(sandbox.command("-o -").arg("my café.txt").output().unwrap().stdout, expected);
    }
}

#[test]
fn bad_input_is_named_and_leaves_the_old_output() {
    let sandbox = Sandbox::default();
    let sound = binary(EXAMPLE);
    let widened: Vec<u8> = [0xff, 0xfe].into_iter().chain(sound.iter().flat_map(|&byte| [byte, 0])).collect();
    let expanded = sound.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    for (content, cause) in [
        (&b""[..], "the input is empty"),
        (b"\x7fELF\x02\x01\x01\0", "not SPIR-V"),
        (b"#version 450\n", "line 1, column 1: expected an opcode"),
        (&sound[..24], "word 5 (OpCapability): the input is truncated"),
        (&widened, "UTF-16"),
        (&expanded, "line-ending conversion"),
        (
            EXAMPLE.replace("%slot %result", "%slot %typo").as_bytes(),
            "line 56, column 1: id %typo is never defined",
        ),
    ] {
        sandbox.write("bad.spv", content);
        for output in ["in.spv", "bad.spv", "new.spv"] {
            let message = sandbox.stderr(&format!("bad.spv -o {output}"), 1);
            assert!(message.starts_with("error: bad.spv: "), "{message}");
            assert_has(&message, cause);
        }
        assert_eq!((sandbox.read("in.spv"), sandbox.read("bad.spv")), (sound.clone(), content.into()));
        assert_eq!(sandbox.list(""), ["bad.spv", "in.spv", "in.spvasm"]);
    }
}

#[test]
fn files_that_cannot_be_used_are_named() {
    let sandbox = Sandbox::default();
    assert_has(&sandbox.stderr("absent.spv -o out.spv", 1), "error: absent.spv: ");
    assert_has(&sandbox.stderr("in.spv -o absent/out.spv", 1), "error: absent/out.spv: cannot write");
    assert_has(&sandbox.stderr("dis -", 1), "error: standard input: ");
}

#[test]
fn a_module_past_a_limit_is_refused_and_stops_nothing() {
    let sandbox = Sandbox::default();
    let nops = [0, 0, 1, 0].repeat((1 << 22) + 1);
    sandbox.write("in/a-long.spv", [&binary(EXAMPLE)[..20], &nops].concat());
    fs::File::create(sandbox.path("in/b-huge.spv")).unwrap().set_len((128 << 20) + 4).unwrap();
    sandbox.write("in/c.spv", binary(EXAMPLE));
    let messages = sandbox.stderr("in -o out", 1);
    assert_has(&messages, "a-long.spv: word 4194309: the module has more than the limit of 4194304 instr");
    assert_has(&messages, "b-huge.spv: the input is larger than the limit of 128 MiB");
    assert_eq!(sandbox.list("out"), ["c.spv"]);
}

#[test]
fn the_output_may_be_the_input() {
    let sandbox = Sandbox::default();
    sandbox.stdout("in.spv -o out.spv --freeze-spec-const");
    sandbox.stdout("in.spv -o in.spv --freeze-spec-const");
    assert_eq!(sandbox.read("in.spv"), sandbox.read("out.spv"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::default();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command("dis in.spv").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn permissions_and_links_are_kept() {
        let sandbox = Sandbox::default();
        let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777;
        sandbox.write("real/old.spv", "old");
        fs::set_permissions(sandbox.path("real/old.spv"), fs::Permissions::from_mode(0o750)).unwrap();
        for name in ["old.spv", "new.spv"] {
            symlink(format!("real/{name}"), sandbox.path(name)).unwrap();
            sandbox.stdout(&format!("as in.spvasm -o {name}"));
            assert!(sandbox.path(name).is_symlink());
            assert_eq!(sandbox.read(&format!("real/{name}")), binary(EXAMPLE));
        }
        assert_eq!((mode("old.spv"), mode("new.spv")), (0o750, mode("in.spv")));
    }

    #[test]
    fn devices_are_written_in_place() {
        let sandbox = Sandbox::default();
        assert_eq!(sandbox.pipe("as in.spvasm -o /dev/stdout", b"", 0).stdout, binary(EXAMPLE));
        assert_eq!(sandbox.stdout("in.spv -o /dev/null"), "");
        assert_has(&sandbox.stderr("in.spv -o /dev/full", 1), "/dev/full: cannot write");
    }

    #[test]
    fn a_report_that_cannot_be_written_is_a_failure() {
        let sandbox = Sandbox::default();
        let full = || fs::File::create("/dev/full").unwrap();
        for args in
            ["in.spv --stats", "in.spv --spec 0=6 --explain", "in.spv --json -o -", "in.spv --print-all"]
        {
            let status = sandbox.command(args).stdout(Stdio::null()).stderr(full()).status().unwrap();
            assert_eq!(status.code(), Some(1), "{args}");
        }
        for args in ["in.spv --json", "in.spv --spec 0=6 --diff", "specs in.spv", "--help"] {
            let output = sandbox.command(args).stdout(full()).output().unwrap();
            assert_eq!(output.status.code(), Some(1), "{args}");
            assert_has(str::from_utf8(&output.stderr).unwrap(), "standard output: cannot write");
        }
    }
}
