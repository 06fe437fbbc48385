//! The `tile-algebra` program, as a user runs it.
#![cfg(feature = "cli")]

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

/// The program, behind the emulator that runs this test, if there is one.
fn program() -> Command {
    let prefix = format!("CARGO_TARGET_{}_", env::consts::ARCH.to_uppercase());
    let runner =
        env::vars().find(|(name, _)| name.starts_with(&prefix) && name.ends_with("_RUNNER"));
    let runner = runner.unwrap_or_default().1;
    let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_tile-algebra")]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// The exit status, standard output and standard error.
fn run(arguments: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut child = program()
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn one_expression() {
    let composed = run(&["eval", "composition((6,2):(8,2), (4,3):(3,1))"], b"");
    assert_eq!(composed, (0, "((2,2),3):((24,2),8)\n".into(), String::new()));
    assert_eq!(run(&["eval", "-3 + 4:1"], b"").1, "-3 + 4:1\n");
    let refusal = "error: complement: stride -1 is negative\n";
    assert_eq!(run(&["eval", "complement(4:-1)"], b""), (1, String::new(), refusal.into()));
}

#[test]
fn standard_input_carries_on_after_a_bad_line() {
    let long = "1".repeat(100_000);
    let input = [b"\xef\xbb\xbfsize(4:1)\r\n\r\nsize(\xff)\n", long.as_bytes(), b"\nflip(3:1, 0)"];
    let expected = "4
error: column 6: expected an integer or `(`, but found '\u{fffd}'
error: column 65537: the text is longer than the limit of 65536 bytes
2 + 3:-1
";
    assert_eq!(run(&["eval"], &input.concat()), (1, expected.into(), String::new()));
    assert_eq!(run(&["eval"], b"size(4:1)\r \nrank(4:1)\n"), (0, "4\n1\n".into(), String::new()));
    assert!(run(&["eval"], b"\xff\xfe4\0").2.contains("UTF-16"));
}

#[test]
fn show_draws_text_or_writes_an_svg() {
    let (status, grid, _) = run(&["show", "flip(2:1, 0)", "--tile", "1"], b"");
    assert_eq!((status, grid.lines().nth(3)), (0, Some("0 | 1 #0 | 0 #1 |")));

    let path = format!("{}/show.svg", env!("CARGO_TARGET_TMPDIR"));
    assert_eq!(run(&["show", "(2,2):(2,1)", "--banks", "2", "--svg", &path], b"").0, 0);
    let svg = std::fs::read_to_string(&path).unwrap();
    assert_eq!(svg.matches(">B1<").count(), 2);

    for refused in ["(2,2,2):(1,2,4)", "(1000,1000):(1,1000)", "(2,2)"] {
        let (status, _, error) = run(&["show", refused, "--svg", &path], b"");
        assert_eq!((status, error.lines().count()), (1, 1), "{error}");
    }
    assert_eq!(std::fs::read_to_string(&path).unwrap(), svg, "a refusal writes nothing");
    assert!(
        run(&["show", "4:1", "--svg", &format!("{path}/below")], b"").2.contains("cannot write")
    );
}

#[test]
fn show_draws_atoms_and_tiled_copies_by_name() {
    let (status, grids, _) = run(&["show", "sm80_m16n8k16_f16"], b"");
    let titles: Vec<_> =
        grids.lines().filter(|line| line.contains(" of ")).map(|line| &line[..1]).collect();
    assert_eq!((status, titles), (0, vec!["A", "B", "C"]));

    let (_, grid, _) = run(&["show", "make_tiled_copy((2,2):(2,1), (1,2):(0,1))"], b"");
    assert_eq!(grid.lines().nth(5), Some("1 | 1 T2V0 | 3 T2V1 | 5 T3V0 | 7 T3V1 |"));
    let marked = run(
        &["show", "(2,4):(1,2)", "--thread-values", "layout_TV((2,2):(2,1), (1,2):(0,1))"],
        b"",
    );
    assert!(marked.1.lines().skip(1).eq(grid.lines().skip(1)));

    let path = format!("{}/atom.svg", env!("CARGO_TARGET_TMPDIR"));
    assert_eq!(run(&["show", "ldmatrix_x1", "--svg", &path], b"").0, 0);
    let svg = std::fs::read_to_string(&path).unwrap();
    assert_eq!((svg.matches("<svg").count(), svg.matches(">T5V0<").count()), (1, 2));
}
