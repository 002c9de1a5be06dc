//! How the cost grows with the input.

use std::hint::black_box;

use spirv_fold::{Level, Options};

use crate::Bench;
use crate::measure::{cpu_seconds, race, table};
use crate::shapes::SHAPES;

pub fn run(bench: &Bench) {
    table(&["Shape", "Size", "ms", "Times a tenth of it", "ms with -O", "Times a tenth of it"]);
    for shape in SHAPES {
        let (small, large) = (shape.words(shape.size / 10), shape.words(shape.size));
        print!("| {} | {} |", shape.name, shape.size);
        for level in [Level::Fold, Level::Speed] {
            let options = Options::new().level(level);
            let time =
                |words: &[u32]| cpu_seconds(|| drop(black_box(spirv_fold::fold(words, &options).unwrap())));
            let [small, large] = race(bench.repeats, [&mut || time(&small), &mut || time(&large)]);
            print!(" {:.1} | {:.1} |", large * 1e3, large / small);
        }
        println!();
    }
}
