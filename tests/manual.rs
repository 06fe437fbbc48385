//! The parts of the manual that are not Rust: its pictures, links and length.
#![cfg(feature = "cli")]

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Each file in `docs/pictures`, and the arguments of `tile-algebra show` that draw it.
const PICTURES: [(&str, &[&str]); 5] = [
    ("row-major", &["(4,6):(6,1)"]),
    ("blocked", &["((2,2),(2,3)):((2,12),(1,4))", "--tile", "(2,2)"]),
    ("tiles", &["(5,7):(7,1)", "--tile", "(2,3)"]),
    ("threads", &["(4,6):(6,1)", "--threads", "(2,2):(2,1)"]),
    ("swizzle", &["Sw<2,0,2> o (4,4):(4,1)", "--banks", "4"]),
];

/// To redraw them, run this with `PICTURES=overwrite`.
#[test]
fn pictures_are_what_the_calculator_draws() {
    for (name, arguments) in PICTURES {
        let stored = PathBuf::from(format!("docs/pictures/{name}.svg"));
        let drawn = match std::env::var_os("PICTURES") {
            Some(mode) if mode == "overwrite" => stored.clone(),
            _ => Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.svg")),
        };
        let mut show = Command::new(env!("CARGO_BIN_EXE_tile-algebra"));
        assert!(
            show.arg("show").args(arguments).arg("--svg").arg(&drawn).status().unwrap().success()
        );
        assert!(fs::read(drawn).unwrap() == fs::read(stored).unwrap(), "{name}.svg is out of date");
    }
}

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
}

#[test]
fn links_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(["./README.md".into()]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|prose| prose.split('`').step_by(2));
        let links = prose.flat_map(|prose| prose.split("](").skip(1));
        for link in links.map(|rest| rest.split_once(')').unwrap().0) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            let exists = match section {
                "" => target.exists(),
                _ => fs::read_to_string(target).is_ok_and(has_section),
            };
            if !exists && !link.starts_with("https://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string("README.md").unwrap();
    let unlisted: Vec<_> = pages()
        .into_iter()
        .filter(|page| !readme.contains(&format!("]({})", page.display())))
        .collect();
    assert!(unlisted.is_empty(), "{unlisted:?}");
}

#[test]
fn the_reference_includes_every_page_and_its_pictures() {
    let modules = fs::read_to_string("src/manual.rs").unwrap();
    for page in pages().into_iter().chain(["README.md".into()]) {
        let entry = modules.lines().find(|line| line.contains(&format!("\"{}\"", page.display())));
        let (entry, text) =
            (entry.unwrap_or_else(|| panic!("{page:?}")), fs::read_to_string(&page).unwrap());
        let mut pictures =
            text.split("pictures/").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        assert!(pictures.all(|picture| entry.contains(picture)), "{entry}");
    }
}

#[test]
fn the_manual_stays_short() {
    let pages = pages().into_iter().chain(["README.md".into()]);
    let words: usize =
        pages.map(|page| fs::read_to_string(page).unwrap().split_whitespace().count()).sum();
    assert!(words <= 17_000, "{words} words");
}
