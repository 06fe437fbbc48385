//! Matrix products, against `gemm` and `matrixmultiply`.

use tile_algebra::cpu::{self, MatmulElement};
use tile_algebra::prelude::*;

use crate::limits::Limit;
use crate::race::{Outcome, Row, race, values};

pub const ROWS: &[Row] = &[
    Row::new("matmul-8", Limit::MultiplyAdds(1 << 9), || small(row_major(ints!((8, 8))))),
    Row::new("matmul-16", Limit::MultiplyAdds(1 << 12), || small(row_major(ints!((16, 16))))),
    Row::new("matmul-256", Limit::MultiplyAdds(1 << 24), || plain::<f32>(256, 256, 256)),
    Row::new("matmul-1024", Limit::MultiplyAdds(1 << 30), || plain::<f32>(1024, 1024, 1024)),
    Row::new("matvec", Limit::reading(64.0), || plain::<f32>(1, 4096, 4096)),
    Row::nearby("matmul-4", || small(row_major(ints!((4, 4))))),
    Row::nearby("matmul-7", || small(row_major(ints!((7, 7))))),
    Row::nearby("matmul-12", || small(row_major(ints!((12, 12))))),
    Row::nearby("matmul-batched-4", || batched(row_major(ints!((1000, 4, 4))))),
    Row::nearby("matmul-batched-16-run-time", || {
        batched(row_major((100_usize, 16_usize, 16_usize)))
    }),
    Row::nearby("matmul-nz", || fractal(512)),
    Row::nearby("matmul-16-run-time", || plain::<f32>(16, 16, 16)),
    Row::nearby("matmul-8-run-time", || plain::<f32>(8, 8, 8)),
    Row::nearby("matmul-64", || plain::<f32>(64, 64, 64)),
    Row::nearby("matmul-odd", || plain::<f32>(255, 257, 259)),
    Row::nearby("matmul-1000", || plain::<f32>(1000, 1000, 1000)),
    Row::nearby("matmul-f64", || plain::<f64>(512, 512, 512)),
    Row::nearby("matmul-f16", || narrow::<f16>(512, 512, 512)),
    Row::nearby("matmul-i8", || narrow::<i8>(512, 512, 512)),
    Row::nearby("matmul-left-transposed", || strided::<f32>([512; 3], (1, 512), (512, 1))),
    Row::nearby("matmul-right-transposed", || strided::<f32>([512; 3], (512, 1), (1, 512))),
    Row::nearby("matmul-few-rows", || plain::<f32>(4, 4096, 4096)),
    Row::nearby("matmul-few-columns", || plain::<f32>(4096, 4096, 4)),
    Row::nearby("matmul-few-rows-cached", || plain::<f32>(3, 1000, 1000)),
    Row::nearby("matmul-few-columns-transposed", || {
        strided::<f32>([1000, 1000, 2], (1, 1000), (2, 1))
    }),
    Row::nearby("matmul-gram", || strided::<f32>([3, 10_000, 3], (1, 3), (3, 1))),
    Row::nearby("matmul-points", || plain::<f32>(10_000, 3, 3)),
    Row::nearby("matmul-outer", || plain::<f32>(10_000, 1, 100)),
    Row::nearby("matvec-transposed", || plain::<f32>(4096, 4096, 1)),
    Row::nearby("matvec-dot", || plain::<f32>(1, 20_000, 1)),
    Row::nearby("matvec-i8", || narrow::<i8>(1, 4096, 4096)),
    Row::nearby("matvec-f16", || narrow::<f16>(1, 4096, 4096)),
];

/// A matrix's elements, and its (row, column) strides.
pub type Matrix<'a, T> = (&'a [T], (isize, isize));

/// The product by `gemm`, into a row-major `out`, on the threads of the current pool.
pub fn peer<T: Number>([m, k, n]: [usize; 3], lhs: Matrix<T>, rhs: Matrix<T>, out: &mut [T]) {
    assert!(lhs.0.len() == m * k && rhs.0.len() == k * n && out.len() == m * n);
    let parallelism = match rayon::current_num_threads() {
        1 => gemm::Parallelism::None,
        threads => gemm::Parallelism::Rayon(threads),
    };
    let ((lhs, (lhs_down, lhs_across)), (rhs, (rhs_down, rhs_across))) = (lhs, rhs);
    // SAFETY: the lengths were checked, and every caller's strides are row- or column-major.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            m, n, k,
            out.as_mut_ptr(), 1, n as isize, false,
            lhs.as_ptr(), lhs_across, lhs_down,
            rhs.as_ptr(), rhs_across, rhs_down,
            T::zero(), T::one(), false, false, false, parallelism,
        );
    };
}

/// The product of row-major matrices by `gemm`.
pub fn row_major_peer<T: Number>([m, k, n]: [usize; 3], lhs: &[T], rhs: &[T], out: &mut [T]) {
    peer([m, k, n], (lhs, (k as isize, 1)), (rhs, (n as isize, 1)), out);
}

fn small(square: impl PlainLayout) -> Outcome {
    let n = square.mode_size(0);
    let (lhs, rhs) = (values::<f32>(n * n, 1), values::<f32>(n * n, 2));
    let (a, b) = (View::new(&lhs, square).unwrap(), View::new(&rhs, square).unwrap());
    let ours =
        &mut |out: &mut [f32]| cpu::matmul_into(&a, &b, &mut ViewMut::new(out, square).unwrap());
    let matrixmultiply = &mut |out: &mut [f32]| {
        let (a, b, c, pitch) = (lhs.as_ptr(), rhs.as_ptr(), out.as_mut_ptr(), n as isize);
        // SAFETY: all three are row-major squares of this size.
        unsafe { matrixmultiply::sgemm(n, n, n, 1.0, a, pitch, 1, b, pitch, 1, 0.0, c, pitch, 1) }
    };
    let gemm = &mut |out: &mut [f32]| row_major_peer([n; 3], &lhs, &rhs, out);
    race(n * n, 1e-5, ours, &mut [("gemm", gemm), ("matrixmultiply", matrixmultiply)])
}

fn batched(squares: impl PlainLayout) -> Outcome {
    let (n, size) = (squares.mode_size(1), squares.size());
    let (lhs, rhs) = (values::<f32>(size, 1), values::<f32>(size, 2));
    let (a, b) = (View::new(&lhs, squares).unwrap(), View::new(&rhs, squares).unwrap());
    let gemm = &mut |out: &mut [f32]| {
        let inputs = lhs.chunks(n * n).zip(rhs.chunks(n * n));
        for ((lhs, rhs), out) in inputs.zip(out.chunks_mut(n * n)) {
            row_major_peer([n; 3], lhs, rhs, out);
        }
    };
    race(
        size,
        1e-5,
        &mut |out| cpu::matmul_into(&a, &b, &mut ViewMut::new(out, squares).unwrap()),
        &mut [("gemm", gemm)],
    )
}

/// Our inputs are in the NZ format, and the peer's are row-major.
fn fractal(n: usize) -> Outcome {
    let (plain, square) = (values::<f32>(n * n, 1), row_major((n, n)));
    let mut blocked = Owned::<f32, _>::zeros(Nz::<f32>::layout(n, n)).unwrap();
    cpu::copy(&View::new(&plain, square).unwrap(), &mut blocked);
    race(
        n * n,
        1e-5,
        &mut |out| cpu::matmul_into(&blocked, &blocked, &mut ViewMut::new(out, square).unwrap()),
        &mut [("gemm", &mut |out| row_major_peer([n; 3], &plain, &plain, out))],
    )
}

fn plain<T: MatmulElement>(m: usize, k: usize, n: usize) -> Outcome {
    strided::<T>([m, k, n], (k as isize, 1), (n as isize, 1))
}

fn strided<T: MatmulElement>(
    [m, k, n]: [usize; 3],
    left: (isize, isize),
    right: (isize, isize),
) -> Outcome {
    let (lhs, rhs) = (values::<T>(m * k, 1), values::<T>(k * n, 2));
    let a = View::new(&lhs, Layout::new((m, k), left)).unwrap();
    let b = View::new(&rhs, Layout::new((k, n), right)).unwrap();
    race(
        m * n,
        1e-5,
        &mut |out| cpu::matmul_into(&a, &b, &mut ViewMut::new(out, row_major((m, n))).unwrap()),
        &mut [("gemm", &mut |out| peer([m, k, n], (&lhs, left), (&rhs, right), out))],
    )
}

/// The peer gets the same values as `f32`.
fn narrow<T: MatmulElement>(m: usize, k: usize, n: usize) -> Outcome {
    let (lhs, rhs) = (values::<T>(m * k, 1), values::<T>(k * n, 2));
    let (wide_lhs, wide_rhs) = (widened(&lhs), widened(&rhs));
    let a = View::new(&lhs, row_major((m, k))).unwrap();
    let b = View::new(&rhs, row_major((k, n))).unwrap();
    race(
        m * n,
        1e-5,
        &mut |out| cpu::matmul_into(&a, &b, &mut ViewMut::new(out, row_major((m, n))).unwrap()),
        &mut [("gemm", &mut |out| row_major_peer([m, k, n], &wide_lhs, &wide_rhs, out))],
    )
}

pub fn widened<T: Number>(values: &[T]) -> Vec<f32> {
    values.iter().map(|value| value.cast()).collect()
}
