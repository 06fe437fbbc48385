//! Each misuse in `ui-tests/` is refused by the compiler, with the message in its `.stderr` file.
#![cfg(all(feature = "cpu", feature = "npu"))]

use std::process::Command;

/// The compiler that made the snapshots. Others word their notes differently.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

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
