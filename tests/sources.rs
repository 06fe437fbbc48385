//! Rules for the source code that the compiler cannot hold.

use std::fs;
use std::path::{Path, PathBuf};

/// A module imports only from those before it.
const LAYERS: [&str; 16] = [
    "int", "tuple", "layout", "dynamic", "tensor", "compute", "erased", "isa", "device", "exec",
    "backend", "tune", "kernels", "cpu", "npu", "nn",
];

/// An associated type cannot be generic over its bound, so a truth value that chooses between trees names their trait.
const EXCEPTION: (&str, &str) = ("src/int/boolean.rs", "layout");

/// Each Rust file under a path, without its comments.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    // A package under `examples` builds into its own folder.
    if path.ends_with("target") {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let code: Vec<&str> =
        text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(path.to_owned(), code.join("\n"))]
}

/// The first name of each path that starts at `crate::`, within braces too.
fn roots(code: &str) -> Vec<&str> {
    let name = |path: &'_ str| {
        path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap().len()
    };
    let mut roots = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut starts, mut depth) = (vec![0], 0);
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(at + 1),
                _ => {}
            }
        }
        roots.extend(
            starts.into_iter().map(|start| &path[start..].trim_start()[..name(&path[start..])]),
        );
    }
    roots.retain(|root| !root.is_empty());
    roots
}

#[test]
fn paths_are_found_within_braces() {
    assert_eq!(
        roots("use crate::{a::{b, c},\n d, e::f}; $crate::g::h { i, j }"),
        ["a", "d", "e", "g"]
    );
}

#[test]
fn a_layer_imports_only_from_those_before_it() {
    let rank = |name: &str| LAYERS.iter().position(|&layer| layer == name);
    let mut faults = Vec::new();
    for (path, code) in sources(Path::new("src")) {
        let module = Path::new(path.iter().nth(1).unwrap()).file_stem().unwrap().to_str().unwrap();
        if ["lib", "manual", "prelude", "bin"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        for root in roots(&code) {
            let is_later = rank(root).is_some_and(|other| other > own);
            if is_later && (path.as_path(), root) != (Path::new(EXCEPTION.0), EXCEPTION.1) {
                faults.push(format!("{} imports {root}", path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn files_with(folder: &str, words: &[&str]) -> Vec<PathBuf> {
    let files = sources(Path::new(folder)).into_iter();
    files
        .filter(|(_, code)| words.iter().any(|word| code.contains(word)))
        .map(|(path, _)| path)
        .collect()
}

/// They wrap, while the arithmetic in types is exact. `Natural::SATURATED` agrees with it.
#[test]
fn the_constants_of_typenum_are_not_read() {
    let files = files_with("src", &["::USIZE", "::ISIZE", "::to_usize()", "::to_isize()"]);
    assert!(files.is_empty(), "{files:?}");
}

#[test]
fn few_files_have_unsafe_code() {
    let files = files_with("src", &["unsafe"]);
    assert!(files.len() <= 15, "{files:#?}");
}

/// `println!` panics when its reader has seen enough, as `head` soon has.
#[test]
fn programs_survive_a_closed_pipe() {
    let files = ["src/bin", "examples"]
        .map(|folder| files_with(folder, &["print!(", "println!("]))
        .concat();
    assert!(files.is_empty(), "{files:?}");
}
