//! What a variant depends on, and that equal code is equal words.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::select;
use spirv_fold::passes::Builtin::CanonicalizeIds;
use spirv_fold::passes::{Role, SpecKey, constant_roles};
use spirv_fold::{Level, Options, Pipeline, Prepared, Specialization, text};
use spirv_fold_testing::generate::{Floats, programs};
use spirv_fold_testing::oracle::{assert_equivalent, specialization};
use spirv_fold_testing::{damage, external};

use super::{LEVELS, compile, compile_with, file, fold_then, read, valid_text};

proptest! {
    #![proptest_config(damage::seeded(150))]

    #[test]
    fn values_that_agree_in_what_was_read_give_the_same_words(
        program in programs(Floats::All),
        level in select(&LEVELS),
        noise in 1..=u8::MAX,
    ) {
        let prepared = Prepared::new(&program.words, &Options::new().level(level)).unwrap();
        let (words, report) = prepared.specialize_with_report(&specialization(&program.specs).freeze_rest(true)).unwrap();
        let mut others = program.specs.clone();
        for (_, bytes) in others.iter_mut().filter(|(id, _)| !report.constants_read().contains(&SpecKey::Id(*id))) {
            bytes[0] ^= noise;
        }
        prop_assert_eq!(prepared.specialize(&specialization(&others).freeze_rest(true)).unwrap(), words);
    }

    #[test]
    fn canonical_ids_keep_meaning_and_stay(program in programs(Floats::All)) {
        let canonical = |words: &[u32]| Pipeline::empty(&Options::new()).then(CanonicalizeIds).fold(words).unwrap().0;
        let once = canonical(&program.words);
        assert_equivalent(&program, &program.specs, &once);
        prop_assert_eq!(text::disassemble(&canonical(&once)).unwrap(), text::disassemble(&once).unwrap());
    }

    #[test]
    fn the_smallest_code_keeps_its_canonical_ids(program in programs(Floats::All)) {
        let smallest = |words: &[u32]| fold_then(words, &Options::new().level(Level::Size), &[CanonicalizeIds]);
        let once = smallest(&program.words);
        prop_assert_eq!(text::disassemble(&smallest(&once)).unwrap(), text::disassemble(&once).unwrap());
    }
}

/// Each combination of a few values for the constants of uber.frag. Some equal a constant of the code.
fn settings() -> impl Iterator<Item = (bool, Specialization)> {
    let pairs = (0..5).flat_map(|lights| [false, true].map(|fog| (lights, fog)));
    pairs.flat_map(|(lights, fog)| {
        [0.0, 0.1, 0.7, 4.0]
            .map(|density| (fog, Specialization::new().set(0, lights).set(1, fog).set(2, density)))
    })
}

#[test]
#[ignore = "needs glslangValidator and spirv-val"]
fn variants_that_differ_in_what_is_switched_off_are_the_same_words() {
    for (flags, level) in
        [(&[][..], Level::Fold), (&[], Level::Size), (&[], Level::Speed), (&["-g"], Level::Speed)]
    {
        let words = compile_with("frag", flags, &file("examples/shaders/uber.frag"));
        let options = Options::new().level(level);
        let prepared = Prepared::new(&words, &options).unwrap();
        let (mut variants, mut folded) = (HashSet::new(), HashSet::new());
        for (fog, values) in settings() {
            let (variant, report) = prepared.specialize_with_report(&values).unwrap();
            assert_eq!(report.constants_read(), &[0, 1, 2].map(SpecKey::Id)[..if fog { 3 } else { 2 }]);
            variants.insert(variant);
            folded.insert(fold_then(&words, &options.clone().specialization(values), &[CanonicalizeIds]));
        }
        // For each number of lights, one without fog and one for each density.
        assert_eq!((variants.len(), folded.len()), (5 * 5, 5 * 5), "{flags:?} {level:?}");
        valid_text(variants.iter().min().unwrap());
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn a_value_that_is_read_and_then_dead_leaves_no_trace() {
    let words = compile(
        "comp",
        "layout(constant_id = 0) const uint SCALE = 1;
        layout(constant_id = 1) const bool SCALES = false;
        layout(binding = 0) buffer Data { uint words[]; };
        void main() {
            uint scaled = words[0] * SCALE + (SCALE + 4u);
            words[1] = SCALES ? scaled : words[1] * 3u + 7u;
        }",
    );
    let prepared = Prepared::new(&words, &Options::new()).unwrap();
    let variant =
        |scale| prepared.specialize(&Specialization::new().set(0, scale).freeze_rest(true)).unwrap();
    assert_eq!((0..9).map(variant).collect::<HashSet<_>>().len(), 1);
}

#[test]
#[ignore = "needs glslangValidator, spirv-opt and spirv-val"]
fn canonical_ids_do_not_depend_on_numbers_or_on_the_order_of_declarations() {
    let source = |declarations: [&str; 2]| {
        format!("{}\nvoid main() {{ a = b * 3.0 + 1.0; }}", declarations.join("\n"))
    };
    let [input, output] = ["layout(location = 0) in float b;", "layout(location = 0) out float a;"];
    let first = compile("frag", &source([input, output]));
    // This names the constants and the variables in another order, in code that goes.
    let second = compile("frag", &source([output, input]).replace("{ a", "{ float dead = 1.0 - b; a"));
    let renumbered = external::filter(
        "spirv-opt",
        &["--compact-ids", "-o", "-"],
        &spirv_fold::binary::bytes_from_words(&second),
    );
    let renumbered = spirv_fold::binary::words_from_bytes(&renumbered.unwrap()).unwrap();
    let canonical = |words: &[u32]| fold_then(words, &Options::new(), &[CanonicalizeIds]);
    assert_eq!(valid_text(&canonical(&second)), valid_text(&canonical(&first)));
    assert_eq!([canonical(&second), canonical(&renumbered)], [canonical(&first), canonical(&first)]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn each_constant_has_the_roles_that_the_source_gives_it() {
    let words = compile(
        "comp",
        "layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const uint FLAGS = 0;
        layout(constant_id = 2) const uint COUNT = 2;
        layout(constant_id = 3) const uint LENGTH = 2;
        layout(constant_id = 4) const uint LIMIT = 2;
        layout(constant_id = 5) const uint UNUSED = 2;
        layout(constant_id = 6) const uint END = 2;
        layout(constant_id = 7) const uint MODE = 2;
        layout(binding = 0) buffer Data { uint words[]; };
        shared uint table[LENGTH * 2];
        uint field(uint word, uint at) { return word >> at & 1u; }
        void main() {
            uint dead = UNUSED * words[0];
            if (field(FLAGS, 2u) != 0u) table[words[0]] = 1u;
            for (uint i = 0u; i < COUNT; i++) words[i] += table[i];
            for (uint i = words[1]; i < END; i++) words[i]++;
            if (words[2] > field(LIMIT, 0u)) words[3] = 0u;
            switch (MODE) { case 1u: words[4] = MODE; }
        }",
    );
    let mut roles: Vec<_> = constant_roles(&read(&words))
        .unwrap()
        .into_iter()
        .map(|(it, roles)| (it.spec_id.unwrap(), roles))
        .collect();
    roles.sort_by_key(|&(id, _)| id);
    roles.dedup_by_key(|&mut (id, _)| id);
    use Role::*;
    let expected = [
        &[WorkgroupSize][..],
        &[Branches],
        &[Loops],
        &[ArraySizes],
        &[Values],
        &[],
        &[Loops],
        &[Branches, Values],
    ];
    assert_eq!(roles.iter().map(|(_, roles)| &roles[..]).collect::<Vec<_>>(), expected);
}
