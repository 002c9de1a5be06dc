//! The modules below a folder, and the files that they are written to.
//!
//! Links give one file many paths. So files are told apart by their *real* paths, which hold no link.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use spirv_fold::binary;
use walkdir::WalkDir;

use super::failure::{Failure, InFile, Result, is_standard};
use super::output;

/// A file that holds a module.
pub struct Found {
    pub path: PathBuf,
    /// The links that lead to it too.
    aliases: Vec<PathBuf>,
    real: PathBuf,
}

pub fn is_folder(path: &Path) -> bool {
    !is_standard(path) && path.is_dir()
}

/// The modules below `folder`, sorted by path: the files named `.spv` or `.spvasm`, and any other
/// that starts as a binary does. The folder `except` is left out.
///
/// A folder that cannot be listed is given as if it were a module, so that reading it fails in its
/// turn without stopping the rest.
pub fn find_modules(folder: &Path, except: Option<&Path>) -> Result<Vec<Found>> {
    let real = folder.canonicalize().in_file(folder)?;
    let except = except.map(real_path).filter(|except| *except != real);
    let mut search = Search { entered: except.into_iter().collect(), ..Search::default() };
    search.walk(folder, &real);
    // Links come last, so that a file or folder goes by its own name if it has one here.
    while let Some(link) = search.links.pop_front() {
        let real = real_path(&link);
        match link.metadata() {
            Ok(target) if target.is_dir() => search.walk(&link, &real),
            // Reading a pipe or a device could wait for ever.
            Ok(target) if !target.is_file() => {}
            _ if is_module(&link) => search.add(link, real),
            _ => {}
        }
    }
    let mut modules: Vec<Found> = search.modules.into_values().collect();
    if modules.is_empty() {
        return Err(Failure::in_file(folder, "there is no SPIR-V module below this folder"));
    }
    modules.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(modules)
}

/// The files among `inputs` and the modules below the folders among them, each once.
pub fn find_all(inputs: &[PathBuf], except: Option<&Path>) -> Result<Vec<PathBuf>> {
    let (mut paths, mut seen) = (Vec::new(), HashSet::new());
    for input in inputs {
        if is_folder(input) {
            let found = find_modules(input, except)?.into_iter();
            paths.extend(found.filter_map(|Found { path, real, .. }| seen.insert(real).then_some(path)));
        } else if inputs.len() == 1 || seen.insert(real_path(input)) {
            paths.push(input.clone());
        }
    }
    Ok(paths)
}

#[derive(Default)]
struct Search {
    /// By real path.
    modules: HashMap<PathBuf, Found>,
    /// The real paths of the folders that need no further visit.
    entered: HashSet<PathBuf>,
    /// Those that have yet to be followed.
    links: VecDeque<PathBuf>,
}

impl Search {
    /// Visits what lies below `root` without following a link.
    fn walk(&mut self, root: &Path, real_root: &Path) {
        let real = |path: &Path| real_root.join(path.strip_prefix(root).expect("it lies below the root"));
        if !self.entered.insert(real_root.into()) {
            return;
        }
        let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let (kind, path) = match entry {
                Ok(entry) => (entry.file_type(), entry.into_path()),
                Err(error) => {
                    let path = error.path().unwrap_or(root);
                    self.add(path.into(), real(path));
                    continue;
                }
            };
            if kind.is_symlink() {
                self.links.push_back(path);
            } else if kind.is_dir() && !self.entered.insert(real(&path)) {
                entries.skip_current_dir();
            } else if kind.is_file() && is_module(&path) {
                let real = real(&path);
                self.add(path, real);
            }
        }
    }

    fn add(&mut self, path: PathBuf, real: PathBuf) {
        match self.modules.entry(real.clone()) {
            Entry::Occupied(found) => found.into_mut().aliases.push(path),
            Entry::Vacant(place) => _ = place.insert(Found { path, aliases: Vec::new(), real }),
        }
    }
}

fn is_module(path: &Path) -> bool {
    let starts_as_binary = || {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && binary::is_binary(&magic)
    };
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    // macOS leaves a file's attributes in `._NAME` on other systems' disks and in archives.
    let holds_attributes = name.starts_with(b"._");
    let is_named = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
        || output::names_assembly(path);
    !name.starts_with(output::TEMPORARY.as_bytes()) && (is_named && !holds_attributes || starts_as_binary())
}

/// For each of the `modules` below `input`, the files below `output` that it is written to: one for
/// each of its names, unless they too are one file.
///
/// # Errors
///
/// If a module would be written over another, or over another's result.
pub fn destinations(modules: &[Found], input: &Path, output: &Path) -> Result<Vec<Vec<PathBuf>>> {
    let inputs: HashMap<&Path, &Found> = modules.iter().map(|module| (&*module.real, module)).collect();
    let mut real_folders: HashMap<PathBuf, PathBuf> = HashMap::new();
    let mut writers: HashMap<PathBuf, &Found> = HashMap::new();
    let mut all = Vec::new();
    for module in modules {
        let mut files = Vec::new();
        for path in [&module.path].into_iter().chain(&module.aliases) {
            let file = output.join(path.strip_prefix(input).expect("it was found below the input"));
            let real = match file.parent().zip(file.file_name()) {
                Some((folder, name)) => {
                    follow(real_folders.entry(folder.into()).or_insert_with(|| real_path(folder)).join(name))
                }
                None => real_path(&file),
            };
            let clash = |what: &str, other: &Found| {
                Failure::usage(format_args!(
                    "{} would be written to {}, which is {what} {}: choose another output folder",
                    path.display(),
                    file.display(),
                    other.path.display()
                ))
            };
            if let Some(other) = inputs.get(&*real).filter(|other| other.real != module.real) {
                return Err(clash("the input", other));
            }
            match writers.insert(real, module) {
                None => files.push(file),
                Some(other) if other.real == module.real => {}
                Some(other) => return Err(clash("also the output of", other)),
            }
        }
        all.push(files);
    }
    Ok(all)
}

/// Where `path` leads, once the folders that it lacks have been made.
pub fn real_path(path: &Path) -> PathBuf {
    let resolve = || {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        absolute.components().fold(PathBuf::new(), |real, component| match component {
            Component::ParentDir => real.parent().unwrap_or(&real).into(),
            _ => follow(real.join(component)),
        })
    };
    path.canonicalize().unwrap_or_else(|_| resolve())
}

/// The real path of an entry of a real folder.
fn follow(entry: PathBuf) -> PathBuf {
    if entry.symlink_metadata().is_ok() { entry.canonicalize().unwrap_or(entry) } else { entry }
}
