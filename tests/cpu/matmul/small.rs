//! The unrolled products of small static shapes.

use tile_algebra::cpu;
use tile_algebra::prelude::*;

use super::support::{Random, check};
use crate::allocator::bytes_allocated_by;

macro_rules! check_static {
    ($T:ty => $U:ty, $order:ident, $m:literal, $k:literal, $n:literal) => {
        let mut random = Random($m + $n);
        let lhs = random.tensor::<$T, _>(row_major(ints!(($m, $k))));
        let rhs = random.tensor::<$T, _>($order(ints!(($k, $n))));
        let out = random.tensor::<$U, _>($order(ints!(($m, $n))));
        check((1, 0), &lhs, &rhs, &out);
        check((-2, 3), &lhs, &rhs, &out);
    };
}

#[test]
fn every_width_of_vector_and_every_remainder() {
    check_static!(f32 => f32, row_major, 1, 1, 1);
    check_static!(f32 => f32, row_major, 3, 3, 3);
    check_static!(f32 => f32, row_major, 8, 8, 8);
    check_static!(f32 => f32, row_major, 16, 16, 16);
    check_static!(f32 => f32, col_major, 11, 2, 13);
    check_static!(f64 => f64, row_major, 5, 4, 11);
    check_static!(f16 => f16, row_major, 9, 3, 5);
    check_static!(i8 => i32, col_major, 4, 4, 4);
}

#[test]
fn run_time_strides_and_batches() {
    let mut random = Random(1);
    let (batches, pitch, backwards) = (5_usize, 7_isize, -1_isize);
    let lhs = random.tensor::<f32, _>(layout!((batches, 2, 4):(20, pitch, backwards)));
    let rhs = random.tensor::<f32, _>(layout!((4, 3):(pitch, 1)));
    check((1, 1), &lhs, &rhs, &random.tensor::<f32, _>(row_major((5, 2, 3))));
}

#[test]
fn a_run_time_output_is_still_checked() {
    let square = Array::<f32, _>::zeros(row_major(ints!((3, 3))));
    let mut out = Owned::<f32, _>::zeros(row_major((3, 2))).unwrap();
    let error = cpu::try_matmul_into(&square, &square, &mut out).unwrap_err();
    assert_eq!(error.to_string(), "matmul: the result has shape (3,3), but the output (3,2)");
}

#[test]
fn static_shapes_allocate_nothing() {
    let square = Random(2).tensor::<f32, _>(row_major(ints!((8, 8))));
    let mut out = square.clone();
    assert_eq!(bytes_allocated_by(|| cpu::gemm(1.0, &square, &square, 0.0, &mut out)), 0);
}

#[test]
fn small_run_time_shapes_of_whole_vectors_allocate_nothing() {
    for side in [8, 16, 24] {
        let square = Random(2).tensor::<f32, _>(row_major((side, side)));
        let mut out = square.clone();
        assert_eq!(bytes_allocated_by(|| cpu::gemm(1.0, &square, &square, 0.0, &mut out)), 0);
    }
}

#[test]
fn run_time_shapes_reuse_their_buffers() {
    let square = Random(3).tensor::<f32, _>(row_major((43, 43)));
    let mut out = square.clone();
    let mut multiply = || bytes_allocated_by(|| cpu::gemm(1.0, &square, &square, 0.0, &mut out));
    assert!(multiply() > 0);
    assert_eq!(multiply(), 0);
}
