//! Sums, maxima, standard deviations and softmax, along one axis of a matrix.

use ndarray::{ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis, NdFloat};
use num_traits::FromPrimitive;
use strided_basic::{
    ErasedRawStridedMut, ErasedRawStridedRef, ErasedReducePlan, Exec, KernelStorageElement,
    ReduceOp,
};
use tile_algebra::layout::row_major;
use tile_algebra::tensor::Float;

use crate::limits::Limit;
use crate::race::{Outcome, Row, race, values};
use crate::views::{self, *};

pub const ROWS: &[Row] = &[
    Row::new("sum-axis0", Limit::reading(16.0), || sum::<f32>([4096, 1024], 0)),
    Row::new("sum-axis1", Limit::reading(16.0), || sum::<f32>([4096, 1024], 1)),
    Row::new("max-axis1", Limit::reading(16.0), || max::<f32>([4096, 1024], 1)),
    Row::new("sum-narrow", Limit::reading(16.0), || sum::<f32>([1 << 20, 4], 0)),
    Row::new("std-axis0", Limit::reading(16.0), || deviation::<f32>([4096, 1024], 0)),
    Row::new("softmax-into", Limit::copying(16.0), || softmax::<f32>([4096, 1024], 1)),
    Row::nearby("near-sum-large", || sum::<f32>([40960, 1024], 0)),
    Row::nearby("near-sum-all", || sum::<f64>([1, 1 << 21], 1)),
    Row::nearby("near-sum-odd", || sum::<f64>([4099, 501], 0)),
    Row::nearby("near-sum-narrow-3", || sum::<f32>([1_400_001, 3], 0)),
    Row::nearby("near-sum-short-rows", || sum::<f32>([1 << 20, 4], 1)),
    Row::nearby("near-sum-rows-20", || sum::<f32>([200_000, 20], 1)),
    Row::nearby("near-sum-rows-50", || sum::<f32>([80_000, 50], 1)),
    Row::nearby("near-max-axis0", || max::<f32>([4096, 1024], 0)),
    Row::nearby("near-max-f64", || max::<f64>([4099, 501], 1)),
    Row::nearby("near-std-axis1", || deviation::<f32>([4096, 1024], 1)),
    Row::nearby("near-softmax-large", || softmax::<f32>([40960, 1024], 1)),
    Row::nearby("near-softmax-axis0", || softmax::<f32>([4096, 1024], 0)),
    Row::nearby("near-softmax-narrow", || softmax::<f32>([400_000, 10], 1)),
    Row::nearby("near-softmax-f64", || softmax::<f64>([2001, 1001], 1)),
];

/// An element that every contender takes.
trait Real: Float + NdFloat + FromPrimitive + KernelStorageElement {}
impl Real for f32 {}
impl Real for f64 {}

/// The peers add in one running `f32`, which drifts by this much over a million terms.
const DRIFT: f64 = 1e-4;

fn sum<T: Real>(shape: [usize; 2], axis: usize) -> Outcome {
    let data = values::<T>(shape[0] * shape[1], 1);
    let (matrix, length) = (ArrayView2::from_shape(shape, &data).unwrap(), shape[1 - axis]);
    race(
        length,
        DRIFT,
        &mut |out| {
            cpu::sum_into(
                &view(&data, views::matrix(shape)),
                axis,
                &mut view_mut(out, row_major(length)),
            )
        },
        &mut [
            ("ndarray", &mut |out| ArrayViewMut1::from(out).assign(&matrix.sum_axis(Axis(axis)))),
            ("strided-basic", &mut strided_reduce(ReduceOp::Sum, &data, shape, axis)),
        ],
    )
}

fn max<T: Real>(shape: [usize; 2], axis: usize) -> Outcome {
    let data = values::<T>(shape[0] * shape[1], 1);
    let (matrix, length) = (ArrayView2::from_shape(shape, &data).unwrap(), shape[1 - axis]);
    race(
        length,
        0.0,
        &mut |out| {
            cpu::max_into(
                &view(&data, views::matrix(shape)),
                axis,
                &mut view_mut(out, row_major(length)),
            )
        },
        &mut [
            ("ndarray", &mut |out| {
                let peaks = matrix.fold_axis(Axis(axis), T::neg_infinity(), |&a, &b| a.max(b));
                ArrayViewMut1::from(out).assign(&peaks);
            }),
            ("strided-basic", &mut strided_reduce(ReduceOp::Max, &data, shape, axis)),
        ],
    )
}

/// The peer's fastest form: a plan that is compiled ahead of the timing.
fn strided_reduce<T: Real>(
    op: ReduceOp,
    data: &[T],
    shape: [usize; 2],
    axis: usize,
) -> impl FnMut(&mut [T]) {
    let (strides, kept) = (row_major_strides(shape), [shape[1 - axis]]);
    let plan = ErasedReducePlan::compile_axes(T::DTYPE, op, &shape, &strides, &kept, &[1], &[axis])
        .unwrap();
    move |out| {
        let source = ErasedRawStridedRef::from_slice(data, &shape, &strides, 0).unwrap();
        let mut target = ErasedRawStridedMut::from_slice_mut(out, &kept, &[1], 0).unwrap();
        plan.execute(&mut target, &source, Exec::serial()).unwrap();
    }
}

fn deviation<T: Real>(shape: [usize; 2], axis: usize) -> Outcome {
    let data = values::<T>(shape[0] * shape[1], 1);
    let (matrix, length) = (ArrayView2::from_shape(shape, &data).unwrap(), shape[1 - axis]);
    race(
        length,
        DRIFT,
        &mut |out| {
            cpu::std_into(
                &view(&data, views::matrix(shape)),
                axis,
                0,
                &mut view_mut(out, row_major(length)),
            )
        },
        &mut [("ndarray", &mut |out| {
            ArrayViewMut1::from(out).assign(&matrix.std_axis(Axis(axis), T::zero()));
        })],
    )
}

fn softmax<T: Real>(shape: [usize; 2], axis: usize) -> Outcome {
    let data = values::<T>(shape[0] * shape[1], 1);
    let matrix = ArrayView2::from_shape(shape, &data).unwrap();
    race(
        data.len(),
        1e-5,
        &mut |out| {
            cpu::softmax_into(
                &view(&data, views::matrix(shape)),
                axis,
                &mut view_mut(out, views::matrix(shape)),
            )
        },
        &mut [("ndarray", &mut |out| {
            let mut out = ArrayViewMut2::from_shape(shape, out).unwrap();
            for (mut out, lane) in
                out.lanes_mut(Axis(axis)).into_iter().zip(matrix.lanes(Axis(axis)))
            {
                let peak = lane.fold(T::neg_infinity(), |a, &b| a.max(b));
                out.zip_mut_with(&lane, |out, &value| *out = (value - peak).exp());
                out *= out.sum().recip();
            }
        })],
    )
}
