//! Times tile-algebra against the fastest Rust peers.
//!
//! With no arguments every row that has a target runs. Arguments name rows; one that ends in `*`
//! names all rows that start with it. Each row prints `id ours_ns peer_ns speed-up peer`.
//! `--limits` adds the time of the machine's limit for that work, and the speed-up that it would give.

mod arithmetic;
mod convolution;
mod kernels;
mod limits;
mod matmul;
mod moves;
mod race;
mod reductions;
mod views;

use std::process::ExitCode;

use race::Row;

const TABLES: &[&[Row]] = &[
    moves::ROWS,
    arithmetic::ROWS,
    reductions::ROWS,
    matmul::ROWS,
    kernels::ROWS,
    convolution::ROWS,
];

fn main() -> ExitCode {
    let (flags, patterns): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|argument| argument == "--limits");
    let rows = || TABLES.iter().copied().flatten();
    if let Some(unknown) = patterns.iter().find(|pattern| !rows().any(|row| row.matches(pattern))) {
        let ids: Vec<&str> = rows().map(|row| row.id).collect();
        eprintln!("there is no row `{unknown}`; the rows are: {}", ids.join(" "));
        return ExitCode::FAILURE;
    }
    let is_chosen = |row: &&Row| match patterns.is_empty() {
        true => row.target.is_some(),
        false => patterns.iter().any(|pattern| row.matches(pattern)),
    };
    for row in rows().filter(is_chosen) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(row.threads).build();
        let race::Outcome { ours_ns, peer_ns, peer } =
            pool.expect("a thread pool").install(row.run);
        let speed_up = peer_ns / ours_ns;
        let limit = row.limit.filter(|_| !flags.is_empty()).map(limits::Limit::measure);
        let limit = limit.map_or(String::new(), |ns| format!(" {ns:.0} {:.2}", peer_ns / ns));
        println!("{} {ours_ns:.0} {peer_ns:.0} {speed_up:.2} {peer}{limit}", row.id);
        if let Some(target) = row.target.filter(|&target| speed_up < target) {
            eprintln!("  {} is short of its target, {target}", row.id);
        }
    }
    ExitCode::SUCCESS
}
