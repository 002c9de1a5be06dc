//! The largest shapes fit the default stack of a thread, and keep their meaning.

use spirv_fold::{Level, Module, Options, Prepared, Specialization, interp};

use spirv_fold_testing::shapes::SHAPES;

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

/// A thread keeps its buffers from module to module, and the shapes give the same ids other meanings.
#[test]
fn a_result_does_not_depend_on_what_the_thread_did_before() {
    let modules: Vec<Vec<u32>> =
        SHAPES.iter().flat_map(|shape| [7, 3].map(|size| shape.words(size))).collect();
    for level in [Level::Fold, Level::Speed] {
        let options = Options::new().level(level);
        let results = |words: &[u32]| {
            let prepared = Prepared::new(words, &options).unwrap();
            (spirv_fold::fold(words, &options).unwrap(), prepared.specialize(&Specialization::new()).unwrap())
        };
        for words in modules.iter().chain(modules.iter().rev()) {
            let fresh = std::thread::scope(|scope| scope.spawn(|| results(words)).join().unwrap());
            assert_eq!(results(words), fresh);
        }
    }
}
