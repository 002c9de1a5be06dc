//! The largest shapes fit the default stack of a thread, and keep their meaning.

use spirv_fold::{Module, Options, interp};

use crate::shapes::SHAPES;

#[test]
fn extreme_shapes_fold_to_the_same_results() {
    for shape in SHAPES {
        // Nesting is what could exhaust the stack, so it goes to its limit. The benchmark has the rest.
        let words = shape.words(shape.size.min(1_020));
        let folded = spirv_fold::fold(&words, &Options::new()).unwrap();
        assert_eq!(spirv_fold::fold(&folded, &Options::new()).unwrap(), folded, "{}", shape.name);
        let [before, after] = [&words, &folded].map(|words| Module::from_words(words).unwrap());
        assert!(after.code_size() < before.code_size(), "{}", shape.name);
        let comparison = interp::check(&before, &after, &interp::CheckOptions::new().runs(1)).unwrap();
        assert_eq!(comparison.difference(), None, "{}", shape.name);
    }
}
