//! `tile-algebra eval`.

use std::io::{self, BufRead, Read, Write};
use std::process::ExitCode;

use tile_algebra::dynamic::{MAX_TEXT_BYTES, evaluate, operations};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as 'composition((6,2):(8,2), (4,3):(3,1))'. Without it, each line of standard input that
    /// is not blank gets one line of output, and the exit status is 1 if any failed
    #[arg(allow_hyphen_values = true)]
    expression: Option<String>,
}

pub fn list_of_operations() -> String {
    operations().fold("Operations:".to_owned(), |list, usage| list + "\n  " + usage)
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut output = io::stdout().lock();
    if let Some(expression) = arguments.expression {
        writeln!(output, "{}", evaluate(&expression)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut input = io::stdin().lock();
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = input.fill_buf()? {
        return Err("standard input is UTF-16; save it as UTF-8".into());
    }
    let mut status = ExitCode::SUCCESS;
    while let Some(line) = read_line(&mut input)? {
        if line.len() <= MAX_TEXT_BYTES && line.trim_start_matches('\u{feff}').trim().is_empty() {
            continue;
        }
        match evaluate(&line) {
            Ok(value) => writeln!(output, "{value}")?,
            Err(error) => {
                writeln!(output, "error: {error}")?;
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

/// The text up to the next CR or LF. Of a line that is too long, just enough is kept to be refused.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    for byte in input.bytes() {
        match byte? {
            b'\r' | b'\n' if line.is_empty() => {}
            b'\r' | b'\n' => break,
            byte if line.len() <= MAX_TEXT_BYTES => line.push(byte),
            _ => {}
        }
    }
    Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()))
}
