//! Real modules, in memory.

use std::path::{Path, PathBuf};

use spirv_fold::spirv::Op;
use tempfile::TempDir;

use crate::external;

pub struct Corpus {
    pub name: String,
    pub files: Vec<File>,
}

pub struct File {
    pub path: PathBuf,
    pub words: Vec<u32>,
}

impl Corpus {
    pub fn load(name: &str, every: usize) -> Self {
        let load = |path: PathBuf| File { words: external::read_words(&path), path };
        Corpus {
            name: name.into(),
            files: external::corpus(name).into_iter().step_by(every).map(load).collect(),
        }
    }

    /// The files in runs of about two megabytes, short enough for the machine's mood to hold.
    pub fn batches(&self) -> impl Iterator<Item = &[File]> {
        let batches = (megabytes(&self.files) / 2.0).ceil() as usize;
        self.files.chunks(self.files.len().div_ceil(batches))
    }
}

impl File {
    /// Its place in a copy of its corpus at `folder`.
    pub fn path_in(&self, folder: &Path) -> PathBuf {
        folder.join(self.path.file_name().unwrap())
    }
}

pub fn megabytes<'a>(files: impl IntoIterator<Item = &'a File>) -> f64 {
    files.into_iter().map(|file| 4 * file.words.len()).sum::<usize>() as f64 / 1e6
}

/// A temporary folder with copies of `files`.
pub fn copy(files: &[File]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in files {
        std::fs::copy(&file.path, file.path_in(folder.path())).unwrap();
    }
    folder
}

/// The number of instructions in functions, less `OpLine` and `OpNoLine`. It is counted from the
/// words, as spirv-opt's output is not always a sound module.
pub fn size(words: &[u32]) -> usize {
    let starts = std::iter::successors(Some(5), |&at| Some(at + (*words.get(at)? >> 16) as usize));
    let ops = starts.map_while(|at| words.get(at)).map(|word| Op::from_u32(word & 0xffff));
    ops.skip_while(|&op| op != Some(Op::Function))
        .filter(|op| !matches!(op, Some(Op::Line | Op::NoLine)))
        .count()
}
