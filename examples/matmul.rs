//! Runs one matmul kernel on the CPU and on the simulated NPU, and checks both against an `f64` reference.
//!
//! ```text
//! cargo run --release --example matmul                          built-in ragged matrices
//! cargo run --release --example matmul -- a.npy b.npy [c.npy]   NumPy files; the product goes to c.npy
//! ```
//!
//! Files may be in C or Fortran order. Two `f16` files are multiplied as they are; any other pair of `f16`, `f32` and
//! `f64` is converted to `f32`. The product is `f32`. A value that `f32` cannot hold to its usual precision, in a
//! file or in the product, is refused.

use std::error::Error;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use npyz::{NpyFile, Order, WriterBuilder};
use tile_algebra::kernels;
use tile_algebra::layout::try_row_major;
use tile_algebra::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match run(&paths, &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Prints a line. A reader that has seen enough, such as `head`, does not stop the work.
fn say(out: &mut dyn Write, line: fmt::Arguments<'_>) -> io::Result<()> {
    writeln!(out, "{line}").or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// Does what the command line asks.
pub fn run(paths: &[PathBuf], out: &mut dyn Write) -> Result<()> {
    let (a, b) = match paths {
        [] => (Matrix::generated(701, 517, 1), Matrix::generated(517, 903, 2)),
        [a, b] | [a, b, _] => (Matrix::load(a)?, Matrix::load(b)?),
        _ => return Err("expected no arguments, or: a.npy b.npy [c.npy]".into()),
    };
    if a.columns != b.rows {
        let shapes = format!("{}×{} by {}×{}", a.rows, a.columns, b.rows, b.columns);
        return Err(format!("cannot multiply {shapes}: the inner sizes differ").into());
    }
    let product = if a.is_half && b.is_half {
        multiply::<f16>(&a, &b, out)?
    } else {
        multiply::<f32>(&a, &b, out)?
    };
    if let [_, _, path] = paths {
        save(path, &product, [a.rows, b.columns])
            .map_err(|error| format!("{}: {error}", path.display()))?;
        say(out, format_args!("saved the product to {}", path.display()))?;
    }
    Ok(())
}

/// Returns the CPU's product, row by row.
fn multiply<T: MatrixInput<Accumulator = f32> + Number>(
    a: &Matrix,
    b: &Matrix,
    out: &mut dyn Write,
) -> Result<Vec<f32>> {
    let (m, k, n) = (a.rows, a.columns, b.columns);
    let (lhs, rhs) = (a.to_tensor::<T>()?, b.to_tensor::<T>()?);
    let layout = try_row_major((m, n))?;
    let (mut on_cpu, mut on_npu) =
        (Owned::<f32, _>::zeros(layout)?, Owned::<f32, _>::zeros(layout)?);
    let reference = Reference::new(a, b)?;
    say(
        out,
        format_args!(
            "{m}×{k} by {k}×{n}, in {}",
            std::any::type_name::<T>().rsplit("::").next().unwrap_or_default()
        ),
    )?;

    let (mut cpu, mut best) = (Cpu::new(), Duration::MAX);
    for _ in 0..5 {
        let start = Instant::now();
        kernels::matmul(&mut cpu, lhs.view(), rhs.view(), on_cpu.view_mut())?;
        best = best.min(start.elapsed());
    }
    let speed = 2e-9 * m as f64 * n as f64 * k as f64 / best.as_secs_f64().max(1e-9);
    let product: Vec<f32> = (0..m * n).map(|at| on_cpu[(at / n, at % n)]).collect();
    say(
        out,
        format_args!(
            "CPU: largest error {:.2e}, {speed:.1} GFLOP/s",
            reference.check(product.iter().copied())?
        ),
    )?;

    let mut npu = Npu::default();
    let profile = kernels::matmul(&mut npu, lhs.view(), rhs.view(), on_npu.view_mut())?;
    let error = reference.check((0..m * n).map(|at| on_npu[(at / n, at % n)]))?;
    say(out, format_args!("NPU: largest error {error:.2e}, no fault found, peak use per core:"))?;
    for &memory in Memory::ALL.iter().filter(|&&memory| memory != Memory::Global) {
        say(
            out,
            format_args!(
                "  {memory:<15}{:>7} of {:>6} bytes",
                profile.peak_bytes(memory),
                npu.capacity(memory)
            ),
        )?;
    }
    Ok(product)
}

struct Matrix {
    rows: usize,
    columns: usize,
    /// In the file's order, which the kernel takes as it is.
    values: Vec<f32>,
    column_major: bool,
    is_half: bool,
}

impl Matrix {
    fn generated(rows: usize, columns: usize, seed: usize) -> Self {
        let values = (0..rows * columns)
            .map(|at| (at as f64 * 0.7 + seed as f64).powi(2).sin() as f32)
            .collect();
        Self { rows, columns, values, column_major: false, is_half: false }
    }

    fn load(path: &Path) -> Result<Self> {
        Self::read(path).map_err(|error| {
            let is_cut = error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
            let reason =
                if is_cut { "the file is truncated".to_owned() } else { error.to_string() };
            format!("{}: {}", path.display(), reason.lines().next().unwrap_or_default()).into()
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let file = NpyFile::new(BufReader::new(File::open(path)?))?;
        let &[rows, columns] = file.shape() else {
            return Err(format!("expected a matrix, but the shape is {:?}", file.shape()).into());
        };
        let (rows, columns) = (usize::try_from(rows)?, usize::try_from(columns)?);
        try_row_major((rows, columns))?;
        let (column_major, kind) = (file.order() == Order::Fortran, file.dtype().descr());
        let (values, is_half) = match kind.trim_matches(['\'', '<', '>', '=']) {
            "f2" => (narrowed::<f16>(file)?, true),
            "f4" => (narrowed::<f32>(file)?, false),
            "f8" => (narrowed::<f64>(file)?, false),
            _ => {
                return Err(
                    format!("expected f16, f32 or f64 elements, but the dtype is {kind}").into()
                );
            }
        };
        Ok(Self { rows, columns, values, column_major, is_half })
    }

    fn strides(&self) -> (usize, usize) {
        if self.column_major { (1, self.rows) } else { (self.columns, 1) }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.strides().0 + column * self.strides().1].into()
    }

    fn to_tensor<T: Number>(&self) -> Result<Owned<T, impl FixedRank + use<T>>> {
        let (down, across) = self.strides();
        let layout = Layout::try_new((self.rows, self.columns), (down as isize, across as isize))?;
        Ok(Owned::from_vec(self.values.iter().map(|value| value.cast()).collect(), layout)?)
    }
}

/// Refuses a value that overflows `f32`, or whose rounding is not small beside `scale`.
fn check_range(value: f64, scale: f64) -> Result<()> {
    let rounded = f64::from(value as f32);
    if value.is_finite() && (rounded - value).abs() > f64::from(f32::EPSILON) * scale {
        let side = if rounded.is_infinite() { "large" } else { "small" };
        return Err(format!("{value:e} is too {side} for f32").into());
    }
    Ok(())
}

fn narrowed<T: npyz::Deserialize + Float>(file: NpyFile<impl io::Read>) -> Result<Vec<f32>> {
    // No room is reserved up front, as a damaged header can claim any size.
    let mut values = Vec::new();
    for value in file.data::<T>()? {
        let value = value?.cast::<f64>();
        check_range(value, value.abs())?;
        values.push(value as f32);
    }
    Ok(values)
}

fn save(path: &Path, values: &[f32], shape: [usize; 2]) -> io::Result<()> {
    let options = npyz::WriteOptions::new().default_dtype().shape(&shape.map(|side| side as u64));
    let mut writer = options.writer(BufWriter::new(File::create(path)?)).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()
}

/// The product in `f64`, with the sum of the magnitudes of each element's terms.
struct Reference {
    elements: Vec<(f64, f64)>,
    terms: usize,
}

impl Reference {
    /// Refuses a product that `f32` cannot hold.
    fn new(a: &Matrix, b: &Matrix) -> Result<Self> {
        let mut elements = vec![(0.0, 0.0); a.rows * b.columns];
        let by_rows: Vec<f64> =
            (0..b.rows * b.columns).map(|at| b.at(at / b.columns, at % b.columns)).collect();
        for (i, row) in elements.chunks_mut(b.columns.max(1)).enumerate() {
            for (k, factors) in by_rows.chunks(b.columns.max(1)).enumerate() {
                let x = a.at(i, k);
                for ((sum, magnitude), y) in row.iter_mut().zip(factors) {
                    *sum += x * y;
                    *magnitude += (x * y).abs();
                }
            }
        }
        for (at, &(exact, magnitude)) in elements.iter().enumerate() {
            let (row, column) = (at / b.columns, at % b.columns);
            check_range(exact, magnitude)
                .map_err(|error| format!("element ({row}, {column}) of the product: {error}"))?;
        }
        Ok(Self { elements, terms: a.columns })
    }

    /// Returns the largest error, unless one is beyond what summing in `f32` can explain.
    fn check(&self, product: impl Iterator<Item = f32>) -> Result<f64> {
        let mut largest = 0.0_f64;
        for (found, &(exact, magnitude)) in product.zip(&self.elements) {
            let error = (f64::from(found) - exact).abs();
            let bound = self.terms as f64
                * (f64::from(f32::EPSILON) * magnitude + f64::from(f32::MIN_POSITIVE));
            if error <= bound && error.is_finite() {
                largest = largest.max(error);
            } else if exact.is_finite() && !found.is_finite() {
                return Err(format!("the terms of {exact:e} are too large to sum in f32").into());
            } else if exact.is_finite() || found.is_finite() {
                return Err(
                    format!("the kernel gave {found} where the reference has {exact}").into()
                );
            }
        }
        Ok(largest)
    }
}
