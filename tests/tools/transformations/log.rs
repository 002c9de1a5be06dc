//! The log is a stored format: old ones must open, and no log or module may cause a panic.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use proptest::prelude::*;
use serde_json::Value;
use spirv_fold::Module;
use spirv_fold::fuzz::{Judgement, Kind, Log, Mutation};
use spirv_fold::interp::{RunOptions, run};

use super::{fragment, judge, showcase};
use spirv_fold_testing::damage;

/// Written by the first release, for [`showcase`]. Never change either: a new kind or version gets a
/// file of its own.
const VERSION_1: &str = include_str!("version-1.json");

/// The same for [`fragment`], with the kinds that came after the first release, and the variant of each.
const LATER: [(&str, &str); 2] = [
    (include_str!("fragment.json"), include_str!("fragment-variant.spvasm")),
    (include_str!("hidden.json"), include_str!("hidden-variant.spvasm")),
];

/// What the first release made of it. A saved finding must give the same module in every release.
const VARIANT_1: &str = include_str!("version-1.spvasm");

#[test]
fn the_stored_logs_have_every_kind() {
    let logs = [VERSION_1, LATER[0].0, LATER[1].0].map(|json| Log::from_bytes(json.as_bytes()).unwrap());
    let kinds: BTreeSet<Kind> = logs.iter().flat_map(Log::transformations).map(|each| each.kind()).collect();
    assert_eq!(kinds, Kind::ALL.iter().copied().collect());
}

#[test]
fn a_log_of_the_later_kinds_still_replays() {
    for (json, expected) in LATER {
        let (log, mut variant) = (Log::from_bytes(json.as_bytes()).unwrap(), fragment());
        assert_eq!(log.replay(&mut variant), log);
        assert_eq!(variant.to_text(), Module::from_text(expected).unwrap().to_text());
        assert_eq!(judge(&fragment(), &variant), Judgement::Passed);
    }
}

#[test]
fn a_log_of_the_first_release_still_replays() {
    let log = Log::from_bytes(VERSION_1.as_bytes()).unwrap();
    let mut variant = showcase();
    assert_eq!(log.replay(&mut variant), log);
    assert_eq!(variant.to_text(), Module::from_text(VARIANT_1).unwrap().to_text());
    // The buffer at binding 1 is as the log assumes.
    let options =
        RunOptions::new().buffer(0, 0, [12, 200, 0, 0]).buffer(0, 1, [3, 0, 0x3f00_0000, 0x4040_0000]);
    let output = |module| run(module, &options).unwrap().buffer(0, 0).unwrap().to_vec();
    assert_eq!(output(&variant), output(&showcase()));
}

#[test]
fn it_is_read_as_people_save_it() {
    let expected = Log::from_bytes(VERSION_1.as_bytes()).unwrap();
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    // This also sorts the keys, which puts the version last.
    let pretty = serde_json::to_vec_pretty(&VERSION_1.parse::<Value>().unwrap()).unwrap();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), pretty] {
        assert_eq!(Log::from_bytes(&bytes).unwrap(), expected);
    }
}

#[test]
fn an_error_names_the_cause() {
    let with = |record: &str| format!("{{\"version\": 1, \"transformations\": [\n{record}]}}");
    for (text, cause) in [
        (r#"{"version": 2, "transformations": [{"kind": "new"}]}"#.into(), "has version 2"),
        (r#"{"transformations": []}"#.into(), "missing field `version`"),
        (String::new(), "EOF"),
        ("\x03\x02\x23\x07\0\0\x01\0".into(), "line 1 is not text"),
        (with(r#"{"kind": "new"}"#), "unknown variant `new`"),
        (with(r#"{"kind": "split-block"}"#), "missing field `before` at line 2"),
        (with(r#"{"kind": "add-phi-synonym", "value": 1, "block": 2, "frsh": [3]}"#), "unknown field `frsh`"),
        (
            with(r#"{"kind": "split-block", "before": {"base": 1, "opcode": "OpNop", "skip": 0, "n": 1}}"#),
            "unknown field `n`",
        ),
        (with(r#"{"kind": "add-phi-synonym", "value": -1, "block": 2}"#), "-1"),
        (
            with(r#"{"kind": "split-block", "before": {"base": 1, "opcode": "OpNo", "skip": 0}}"#),
            "`OpNo` is not an opcode",
        ),
    ] {
        let error = Log::from_bytes(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn shrinking_that_breaks_off_keeps_the_last_log_that_was_accepted() {
    let log = Mutation::new(1, 20).apply(&mut showcase());
    // The whole log, not the empty one, and then the first half.
    let mut answers = [true, false, true].into_iter();
    let shrunk =
        log.try_shrink(&showcase(), |_| answers.next().map_or(ControlFlow::Break(()), ControlFlow::Continue));
    assert_eq!(shrunk.unwrap().transformations(), &log.transformations()[..10]);
    assert_eq!(log.try_shrink(&showcase(), |_| ControlFlow::Break(())), None);
}

/// Every field of a record, at any depth, but for its kind.
fn fields<'v>(value: &'v mut Value, found: &mut Vec<&'v mut Value>) {
    match value {
        Value::Object(object) => {
            object.iter_mut().filter(|(key, _)| *key != "kind").for_each(|(_, field)| fields(field, found))
        }
        Value::Array(items) => items.iter_mut().take(3).for_each(|item| fields(item, found)),
        field => found.push(field),
    }
}

proptest! {
    #![proptest_config(damage::seeded(80))]

    #[test]
    fn any_field_values_give_a_variant(seed: u64, edits in proptest::collection::vec(any::<(u32, u32)>(), 20..80)) {
        let original = if seed % 2 == 0 { showcase() } else { fragment() };
        let mut json: Value = Mutation::new(seed, 40).apply(&mut original.clone()).to_json().parse().unwrap();
        let mut all = Vec::new();
        json["transformations"].as_array_mut().unwrap().iter_mut().for_each(|record| fields(record, &mut all));
        for (at, noise) in edits {
            let (at, choice) = (at as usize % all.len(), noise as usize >> 8);
            let op = spirv_fold::spirv::Op::from_u32(noise % 256).map_or("OpLabel".into(), |op| format!("Op{op:?}"));
            *all[at] = match &*all[at] {
                Value::Bool(flag) => (!flag).into(),
                Value::String(text) if text.starts_with("Op") => op.into(),
                Value::String(_) => format!("{:#x}", [0, u64::MAX, 1 << 63, 1 << 31, 0x7fc0_0000][choice % 5]).into(),
                _ => [noise % 4, noise % 200, noise % 200, noise % 500, u32::MAX, 4_194_303][choice % 6].into(),
            };
        }
        let mut variant = original.clone();
        let applied = Log::from_bytes(json.to_string().as_bytes()).unwrap().replay(&mut variant);
        prop_assert_eq!(judge(&original, &variant), Judgement::Passed, "{}", applied.to_json());
    }
}

proptest! {
    #![proptest_config(damage::seeded(400))]

    #[test]
    fn any_module_that_reads_can_be_transformed(words in damage::damaged_words(), seed: u64) {
        if let Ok(mut module) = Module::from_words(&words) {
            let mut replayed = module.clone();
            let log = Mutation::new(seed, 30).apply(&mut module);
            prop_assert_eq!(log.replay(&mut replayed), log);
            prop_assert_eq!(replayed.to_words(), module.to_words());
        }
    }
}
