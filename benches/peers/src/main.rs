//! Times tile-algebra against the fastest Rust peers.
//!
//! Each row prints `id ours_ns peer_ns speed-up peer`. Arguments name rows; one that ends in `*`
//! names all rows that start with it. With no names, every row that has a limit runs.
//!
//! | Option | Effect |
//! |---|---|
//! | `--limits` | Adds the time of the machine's limit for the work, and the speed-up that it would give |
//! | `--kernels` | Leaves out the tensor operations. Without it, `matvec` names the tensor operation |
//! | `--threads N` | Gives both sides, and the limit, `N` threads in place of one |

mod arithmetic;
mod convolution;
mod kernels;
mod limits;
mod matmul;
mod moves;
mod race;
mod reductions;
mod transformer;
mod user_kernels;
mod views;

use std::process::ExitCode;

use race::{Outcome, Row};

const OPERATIONS: &[&[Row]] =
    &[moves::ROWS, arithmetic::ROWS, reductions::ROWS, matmul::ROWS, convolution::ROWS];
const KERNELS: &[&[Row]] = &[kernels::ROWS, transformer::ROWS, user_kernels::ROWS];

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), String> {
    let (mut with_limits, mut only_kernels, mut threads) = (false, false, 1);
    let (mut arguments, mut patterns) = (std::env::args().skip(1), Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--limits" => with_limits = true,
            "--kernels" => only_kernels = true,
            "--threads" => {
                let count = arguments.next().unwrap_or_default();
                threads = (count.parse().ok().filter(|&count| count > 0))
                    .ok_or(format!("`--threads` needs a positive number, not `{count}`"))?;
            }
            _ => patterns.push(argument),
        }
    }

    let operations = if only_kernels { &[] } else { OPERATIONS };
    let mut rows: Vec<&Row> = Vec::new();
    for row in operations.iter().chain(KERNELS).copied().flatten() {
        if rows.iter().all(|earlier| earlier.id != row.id) {
            rows.push(row);
        }
    }
    let is_unknown = |pattern: &&String| !rows.iter().any(|row| row.matches(pattern));
    if let Some(unknown) = patterns.iter().find(is_unknown) {
        let ids: Vec<&str> = rows.iter().map(|row| row.id).collect();
        return Err(format!("there is no row `{unknown}`; the rows are: {}", ids.join(" ")));
    }
    rows.retain(|row| match patterns.is_empty() {
        true => row.limit.is_some(),
        false => patterns.iter().any(|pattern| row.matches(pattern)),
    });

    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| format!("cannot start {threads} threads: {error}"))?;
    for row in rows {
        let Outcome { ours_ns, peer_ns, peer } = pool.install(row.run);
        let limit = row.limit.filter(|_| with_limits).map(|limit| pool.install(|| limit.measure()));
        let limit = limit.map_or(String::new(), |ns| format!(" {ns:.0} {:.2}", peer_ns / ns));
        println!("{} {ours_ns:.0} {peer_ns:.0} {:.2} {peer}{limit}", row.id, peer_ns / ours_ns);
    }
    Ok(())
}
