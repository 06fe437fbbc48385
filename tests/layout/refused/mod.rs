//! Each reference case that static values rule out is a compile error that names the caller's line.
//!
//! This asks the compiler itself, because a snapshot of that many errors would change with every edit.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The builds of the library in `directory`, newest first.
fn libraries(directory: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libtile_algebra-") && name.ends_with(".rlib")
    };
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut libraries: Vec<_> = paths.filter(is_library).collect();
    libraries.sort_by_key(|path| std::cmp::Reverse(path.metadata().unwrap().modified().unwrap()));
    libraries
}

fn compiler_messages(directory: &Path, library: &Path) -> String {
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["--edition=2024", "--emit=obj", "--color=never", "tests/layout/refused/cases.rs"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", directory.display()))
        .arg(format!("--extern=tile_algebra={}", library.display()))
        .output()
        .unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn static_refusals_do_not_compile() {
    let test = env::current_exe().unwrap();
    let directory = test.parent().unwrap();
    // A build with `--target` may need flags that are not known here.
    let platform = directory.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
    if platform.to_string_lossy().starts_with(env::consts::ARCH) {
        return;
    }
    let other_compiler = |messages: &String| messages.contains("error[E0514]");
    let mut attempts = libraries(directory).into_iter().map(|l| compiler_messages(directory, &l));
    let messages = attempts.find(|messages| !other_compiler(messages)).unwrap();

    let refusals: Vec<_> = messages.split("error[E0080]").skip(1).collect();
    let lines = include_str!("cases.rs").lines().zip(1..);
    let cases: Vec<_> = lines.filter(|(line, _)| line.contains("let _")).collect();
    assert_eq!(refusals.len(), cases.len(), "{messages}");
    for (case, number) in cases {
        let place = format!("cases.rs:{number}:");
        assert!(refusals.iter().any(|refusal| refusal.contains(&place)), "compiles: {case}");
    }
}
