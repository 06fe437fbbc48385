//! Each misuse in `ui-tests/` is refused by the compiler, with the message in its `.stderr` file.
#![cfg(all(feature = "dlpack", feature = "nn", feature = "npu"))]

use std::{fs, process::Command};

/// The compiler that made the snapshots. Others word their notes differently.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

/// Refreshing a snapshot must not let an unreadable message in.
#[test]
fn messages_speak_the_users_language() {
    let mut faults = Vec::new();
    let mut cases = 0;
    for entry in fs::read_dir("ui-tests").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "stderr") {
            continue;
        }
        let (case, message) =
            (path.file_stem().unwrap().display(), fs::read_to_string(&path).unwrap());
        let first_line = message.lines().next().unwrap();
        if ["UInt", "UTerm", "tile_algebra::", "trait bound", "mismatch", "warning"]
            .iter()
            .any(|noise| first_line.contains(noise))
        {
            faults.push(format!("{case} starts with: {first_line}"));
        }
        if !message.contains(&format!("ui-tests/{case}.rs:")) {
            faults.push(format!("{case} does not show the user's line"));
        }
        cases += 1;
    }
    assert!(cases > 0 && faults.is_empty(), "{faults:#?}");
}

#[test]
fn ui() {
    let compiler = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .arg("--version")
        .output()
        .unwrap();
    if compiler.stdout.starts_with(SNAPSHOT_COMPILER.as_bytes()) {
        let cases = trybuild::TestCases::new();
        // With a passing case trybuild builds, and does not just check, so refusals that need arithmetic fire too.
        cases.pass("ui-tests/pass/*.rs");
        cases.compile_fail("ui-tests/*.rs");
    } else {
        eprintln!("skipped: the snapshots are those of {SNAPSHOT_COMPILER}x");
    }
}
