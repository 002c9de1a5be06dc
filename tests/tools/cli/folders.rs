//! Every module below a folder.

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
#[cfg(unix)]
fn a_cycle_of_links_ends() {
    let sandbox = shaders();
    std::os::unix::fs::symlink("..", sandbox.path("in/deep/up")).unwrap();
    assert_eq!(sandbox.stdout("in --json").lines().count(), 3);
}

#[test]
#[cfg(unix)]
fn a_pipe_is_passed_over_and_a_broken_link_is_named() {
    let sandbox = shaders();
    assert!(
        std::process::Command::new("mkfifo").arg(sandbox.path("in/pipe.spv")).status().unwrap().success()
    );
    std::os::unix::fs::symlink("absent", sandbox.path("in/link.spv")).unwrap();
    let messages = sandbox.stderr("in -o out", 1);
    assert_has(&messages, "error: in/link.spv: ");
    assert_has(&messages, "1 of 4 modules failed");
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
