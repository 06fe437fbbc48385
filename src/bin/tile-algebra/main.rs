//! A calculator for layouts.

mod eval;
mod show;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// A calculator for layouts in CuTe's notation, such as '(4,8):(8,1)'.
#[derive(Parser)]
#[command(name = "tile-algebra", version)]
enum Command {
    /// Print the value of an expression, or of each line of standard input
    #[command(after_help = eval::list_of_operations())]
    Eval(eval::Arguments),
    /// Draw a layout of rank 1 or 2, an atom or a tiled copy
    #[command(after_help = show::list_of_atoms())]
    Show(show::Arguments),
}

type Outcome = Result<ExitCode, Box<dyn Error>>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Eval(arguments) => eval::run(arguments),
        Command::Show(arguments) => show::run(arguments),
    };
    outcome.unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, needs no complaint.
        if error.downcast_ref().is_none_or(|e: &io::Error| e.kind() != io::ErrorKind::BrokenPipe) {
            let _ = writeln!(io::stderr(), "error: {error}");
        }
        ExitCode::FAILURE
    })
}
