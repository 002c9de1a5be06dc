//! How the cost grows with the input.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use spirv_fold::binary::bytes_from_words;
use spirv_fold::{Level, Options};
use tempfile::NamedTempFile;

use crate::Bench;
use crate::measure::{COMMAND, cpu_seconds, race, succeed, table};
use crate::shapes::SHAPES;

pub fn run(bench: &Bench) {
    table(&[
        "Shape",
        "Size",
        "ms",
        "Times a tenth of it",
        "ms with -O",
        "Times a tenth of it",
        "The command, by default",
    ]);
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
        let [small, large] = [small, large].map(|words| {
            let file = NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes_from_words(&words)).unwrap();
            file
        });
        let time = |file: &NamedTempFile| {
            let start = Instant::now();
            succeed(Command::new(COMMAND).arg(file.path()).args(["-o", "/dev/null"]));
            start.elapsed().as_secs_f64()
        };
        let [small, large] = race(bench.repeats, [&mut || time(&small), &mut || time(&large)]);
        println!(" {:.1} |", large / small);
    }
}
