//! Every module below a folder.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;

use crate::sandbox::{EXAMPLE, Sandbox, assert_has, binary};

fn shaders() -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("in/a.spv", binary(EXAMPLE));
    sandbox.write("in/deep/er/b.spvasm", EXAMPLE);
    sandbox.write("in/deep/c.bin", binary(EXAMPLE));
    sandbox.write("in/notes.txt", "not a module");
    sandbox.write("in/._a.spv", b"\0\x05\x16\x07");
    sandbox
}

#[test]
fn modules_keep_their_names_and_forms() {
    let sandbox = shaders();
    sandbox.stdout("in -o out --freeze-spec-const");
    sandbox.stdout("in.spv -o one.spv --freeze-spec-const");
    assert_eq!(sandbox.list("out"), ["a.spv", "deep"]);
    assert_eq!(sandbox.read("out/a.spv"), sandbox.read("one.spv"));
    assert_eq!(sandbox.read("out/deep/c.bin"), sandbox.read("one.spv"));
    assert_eq!(
        binary(str::from_utf8(&sandbox.read("out/deep/er/b.spvasm")).unwrap()),
        sandbox.read("one.spv")
    );

    sandbox.stdout("in -o in --freeze-spec-const");
    assert_eq!(sandbox.read("in/a.spv"), sandbox.read("one.spv"));
}

#[test]
fn bad_files_stop_nothing_and_messages_keep_their_order() {
    let sandbox = shaders();
    for number in 0..40 {
        sandbox.write(&format!("in/{number:02}.spv"), if number % 2 == 0 { EXAMPLE } else { "" });
    }
    let messages = sandbox.stderr("in -o out --spec 77=1 -j1", 1);
    assert!(messages.ends_with("error: 20 of 43 modules failed\n"), "{messages}");
    assert_eq!(messages.lines().count(), 44);
    assert_eq!(sandbox.list("out").len(), 22);
    assert_eq!(sandbox.stderr("in -o out --spec 77=1 -j8", 1), messages);
}

#[test]
fn an_output_folder_inside_the_input_is_not_read() {
    let sandbox = shaders();
    sandbox.stdout("in -o in/out");
    sandbox.stdout("in -o in/out");
    assert_eq!(sandbox.list("in/out"), ["a.spv", "deep"]);
}

#[test]
fn no_module_is_written_over_another() {
    let sandbox = Sandbox::default();
    let inner = EXAMPLE.replace("GAIN", "LOSS");
    sandbox.write("p/spv/x.spv", EXAMPLE);
    sandbox.write("p/spv/spv/x.spv", &inner);
    for output in ["p", "p/absent/.."] {
        assert_has(&sandbox.stderr(&format!("p/spv -o {output} -j1"), 2), "which is the input p/spv/x.spv");
        assert_eq!(sandbox.read("p/spv/x.spv"), EXAMPLE.as_bytes());
        assert_eq!(sandbox.list("p"), ["spv"]);
    }
}

#[test]
fn what_a_kill_has_left_is_no_module() {
    let sandbox = shaders();
    sandbox.write("in/.spirv-fold-a1B2c3", &binary(EXAMPLE)[..100]);
    assert_eq!(sandbox.stdout("in --json").lines().count(), 3);
}

#[test]
fn an_output_that_would_not_change_is_left_untouched() {
    let sandbox = shaders();
    sandbox.stdout("in -o out --spec 0=6");
    let file = || File::options().write(true).open(sandbox.path("out/a.spv")).unwrap();
    let long_ago = UNIX_EPOCH + Duration::from_secs(1 << 30);
    file().set_modified(long_ago).unwrap();
    for (value, is_untouched) in [(6, true), (10, false)] {
        sandbox.stdout(&format!("in -o out --spec 0={value}"));
        assert_eq!(file().metadata().unwrap().modified().unwrap() == long_ago, is_untouched);
    }
}

#[test]
fn a_name_must_be_in_one_module_and_not_in_each() {
    let sandbox = Sandbox::default();
    sandbox.write("in/a.spv", binary(&EXAMPLE.replace("GAIN", "LOSS")));
    sandbox.write("in/b.spv", binary(EXAMPLE));
    assert_has(&sandbox.stderr("in -o out --spec GAIN=6 --spec GIAN=6", 1), "constant named `GIAN`");
    assert!(!sandbox.path("out").exists());

    assert_eq!(sandbox.stderr("in -o out --spec GAIN=6 --spec CLAMP=true --verify", 0), "");
    assert_eq!(sandbox.read("out/a.spv"), sandbox.pipe("in/a.spv -o - --spec 1=true", b"", 0).stdout);
    assert_eq!(sandbox.read("out/b.spv"), sandbox.pipe("in/b.spv -o - --spec 0=6 --spec 1=1", b"", 0).stdout);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn each_folder_is_visited_once_and_by_its_own_name() {
        let sandbox = Sandbox::default();
        for from in 0..9 {
            sandbox.write(&format!("in/{from}/x.spv"), binary(EXAMPLE));
            for to in 0..9 {
                symlink(format!("../{to}"), sandbox.path(&format!("in/{from}/to-{to}"))).unwrap();
            }
            symlink("..", sandbox.path(&format!("in/{from}/up"))).unwrap();
        }
        let file = |line| serde_json::from_str::<Value>(line).unwrap()["file"].as_str().unwrap().to_owned();
        let report = sandbox.stdout("in --json");
        let expected: Vec<_> = (0..9).map(|folder| format!("in/{folder}/x.spv")).collect();
        assert_eq!(report.lines().map(file).collect::<Vec<_>>(), expected);
        assert_eq!(sandbox.stdout("in/0 --json").lines().count(), 9);
    }

    #[test]
    fn a_file_that_is_reached_twice_is_folded_once() {
        let sandbox = Sandbox::default();
        sandbox.write("in/real.spv", binary(EXAMPLE));
        symlink("real.spv", sandbox.path("in/link.spv")).unwrap();
        let expected = sandbox.pipe("in.spv -o - --spec GAIN=6", b"", 0).stdout;
        for output in ["out", "in"] {
            assert_eq!(sandbox.stdout(&format!("in -o {output} --spec GAIN=6 --json")).lines().count(), 1);
            for name in ["real.spv", "link.spv"] {
                assert_eq!(sandbox.read(&format!("{output}/{name}")), expected);
            }
        }
    }

    #[test]
    fn a_link_in_the_output_leads_over_no_other_module() {
        for (target, cause) in [("../in/deep/c.bin", "the input"), ("deep/c.bin", "also the output of")] {
            let sandbox = shaders();
            sandbox.write("out/deep/c.bin", "old");
            symlink(target, sandbox.path("out/a.spv")).unwrap();
            assert_has(&sandbox.stderr("in -o out --freeze-spec-const", 2), cause);
            assert_eq!(sandbox.read("in/deep/c.bin"), binary(EXAMPLE));
        }
    }

    #[test]
    fn a_pipe_is_passed_over_and_a_broken_link_is_named() {
        let sandbox = shaders();
        assert!(Command::new("mkfifo").arg(sandbox.path("in/pipe.spv")).status().unwrap().success());
        symlink("absent", sandbox.path("in/link.spv")).unwrap();
        let messages = sandbox.stderr("in -o out", 1);
        assert_has(&messages, "error: in/link.spv: ");
        assert_has(&messages, "1 of 4 modules failed");
    }

    #[test]
    fn a_signal_leaves_only_whole_modules() {
        let sandbox = Sandbox::default();
        let module = binary(EXAMPLE);
        (0..400).for_each(|number| sandbox.write(&format!("in/{number}.spv"), &module));
        // Standard output fills up, so the run cannot end before the signal comes.
        for round in 0..10 {
            let (signal, output) = ([2, 15][round % 2], format!("out{round}"));
            let mut command = sandbox.command(&format!("in -o {output} -j8 --spec 0=6 --diff"));
            let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
            while !sandbox.path(&output).exists() {
                assert_eq!(child.try_wait().unwrap(), None);
            }
            let kill = format!("kill -{signal} {}", child.id());
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            let names = sandbox.list(&output);
            assert!(names.iter().all(|name| name.ends_with(".spv")), "{names:?}");
        }
    }
}

#[test]
fn statistics_end_with_a_summary() {
    let messages = shaders().stderr("in --stats", 0);
    let summary: Vec<Vec<_>> =
        messages.lines().rev().take(3).map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(summary[2], ["3", "modules", "before", "after", "change"]);
    assert_eq!(summary[1][..2], ["instructions", "57"]);
    assert_eq!(summary[0][..2], ["bytes", &(3 * binary(EXAMPLE).len()).to_string()]);
}

#[test]
fn json_has_a_line_for_a_bad_file_too() {
    let sandbox = shaders();
    sandbox.write("in/0.spv", "");
    let lines = String::from_utf8(sandbox.pipe("in --json", b"", 1).stdout).unwrap();
    let has_error = |line| serde_json::from_str::<Value>(line).unwrap()["error"].is_string();
    assert_eq!(lines.lines().map(has_error).collect::<Vec<_>>(), [true, false, false, false]);
}

#[test]
fn a_folder_needs_modules_and_a_folder_to_write_to() {
    let sandbox = shaders();
    sandbox.write("none/notes.txt", "");
    assert_has(&sandbox.stderr("none -o out", 1), "no SPIR-V module");
    assert_has(&sandbox.stderr("in -o in.spv", 2), "must be one too");
    assert_has(&sandbox.stderr("in -o -", 2), "must be one too");
}
