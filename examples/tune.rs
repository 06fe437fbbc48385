//! Tunes the tiling of an `f16` matmul of `M × K` by `K × N`.
//!
//! ```text
//! cargo run --release --example tune -- M K N [--device cpu|npu]
//! ```

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use tile_algebra::kernels;
use tile_algebra::layout::try_row_major;
use tile_algebra::prelude::*;
use tile_algebra::tune::{Plan, Planned, Progress, Tuner};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "expected: M K N [--device cpu|npu]";
/// The default tiling must run once to its end, which bounds the sizes that can be tuned in seconds.
const MOST_ELEMENTS: usize = 1 << 28;

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    match run(&arguments, &mut io::stdout()) {
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) =>
        {
            _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Does what the command line asks.
pub fn run(arguments: &[String], out: &mut dyn Write) -> Result<()> {
    let words: Vec<&str> = arguments.iter().flat_map(|word| word.split('=')).collect();
    let (sizes, device) = match words[..] {
        [m, k, n] => ([m, k, n], "cpu"),
        [m, k, n, "--device", device] | ["--device", device, m, k, n] => ([m, k, n], device),
        _ => return Err(USAGE.into()),
    };
    let [m, k, n] = sizes.map(|size| {
        size.parse()
            .ok()
            .filter(|&size| size > 0)
            .ok_or(format!("`{size}` is no positive size; {USAGE}"))
    });
    match device {
        "cpu" => tune(Cpu::new(), [m?, k?, n?], out),
        "npu" => tune(Npu::default().timing_only(), [m?, k?, n?], out),
        _ => Err(format!("`{device}` is no device; {USAGE}").into()),
    }
}

fn matrix(rows: usize, columns: usize) -> Result<Owned<f16, impl FixedRank>> {
    match rows.checked_mul(columns).filter(|&size| size <= MOST_ELEMENTS) {
        Some(size) => {
            Ok(Owned::from_vec(vec![f16::from_f32(0.01); size], try_row_major((rows, columns))?)?)
        }
        None => Err(format!("{rows}×{columns} is more than {MOST_ELEMENTS} elements").into()),
    }
}

fn tune<D: Device>(device: D, [m, k, n]: [usize; 3], out: &mut dyn Write) -> Result<()> {
    let (a, b, mut c) = (matrix(m, k)?, matrix(k, n)?, matrix(m, n)?);
    let mut matmul =
        |device: &mut Planned<D>| kernels::matmul(device, a.view(), b.view(), c.view_mut());
    let show =
        |text: &str| _ = io::stderr().is_terminal().then(|| write!(io::stderr(), "\r{text:<40}\r"));
    let progress =
        |Progress { tried, candidates, .. }| show(&format!("tried {tried} of {candidates}"));

    let mut tuner = Tuner::new(device).budget(Duration::from_secs(10)).progress(progress);
    let plans = tuner.plans(&mut matmul)?;
    let ranking = tuner.rank(plans, |device, &plan| matmul(device.with(plan)));
    show("");

    writeln!(out, "{ranking}")?;
    let default = ranking.ranked.iter().find(|(plan, _)| *plan == Plan::default());
    writeln!(
        out,
        "default {:.9}",
        default.ok_or("the default tiling was dropped")?.1.as_secs_f64()
    )?;
    Ok(writeln!(out, "tuned {:.9}", ranking.ranked[0].1.as_secs_f64())?)
}
