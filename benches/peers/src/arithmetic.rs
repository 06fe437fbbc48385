//! Addition: plain, broadcast and transposed. And maps with closures.

use mdarray::expr::{self, Expression};
use ndarray::{ArrayView2, ArrayViewMut2, Zip};
use strided_basic::{Exec, StridedView, StridedViewMut};
use tile_algebra::f16;
use tile_algebra::tensor::Number;

use crate::limits::Limit;
use crate::race::{Outcome, Row, race, values};
use crate::views::*;

pub const ROWS: &[Row] = &[
    Row::new("add", Limit::Stream { read: 32.0, written: 16.0 }, || {
        broadcast::<f32>([4096, 1024], [4096, 1024])
    }),
    Row::new("add-transposed", Limit::Stream { read: 32.0, written: 16.0 }, || {
        transposed::<f32>(2048)
    }),
    Row::new("add-row", Limit::copying(16.0), || broadcast::<f32>([4096, 1024], [1, 1024])),
    Row::new("add-column", Limit::copying(16.0), || broadcast::<f32>([4096, 1024], [4096, 1])),
    Row::new("add-narrow", Limit::copying(12.0), || broadcast::<f32>([1 << 20, 3], [1, 3])),
    Row::nearby("near-add-tiny", || broadcast::<f32>([8, 8], [8, 8])),
    Row::nearby("near-add-cached", || broadcast::<f32>([100, 100], [1, 100])),
    Row::nearby("near-add-column-cached", || broadcast::<f32>([100, 100], [100, 1])),
    Row::nearby("near-add-large", || broadcast::<f32>([40960, 1024], [40960, 1024])),
    Row::nearby("near-add-f16", || broadcast::<f16>([4096, 1024], [4096, 1024])),
    Row::nearby("near-add-i16", || broadcast::<i16>([4096, 2048], [1, 2048])),
    Row::nearby("near-add-row-odd", || broadcast::<f32>([4099, 1001], [1, 1001])),
    Row::nearby("near-add-column-f64", || broadcast::<f64>([4099, 501], [4099, 1])),
    Row::nearby("near-add-column-200", || broadcast::<f32>([20_000, 200], [20_000, 1])),
    Row::nearby("near-add-column-80", || broadcast::<f32>([1 << 16, 80], [1 << 16, 1])),
    Row::nearby("near-add-column-16", || broadcast::<f32>([1 << 18, 16], [1 << 18, 1])),
    Row::nearby("near-add-column-narrow", || broadcast::<f32>([1 << 20, 3], [1 << 20, 1])),
    Row::nearby("near-add-narrow-5", || broadcast::<f32>([700_001, 5], [1, 5])),
    Row::nearby("near-add-narrow-u8", || broadcast::<u8>([1 << 22, 3], [1, 3])),
    Row::nearby("near-add-transposed", || transposed::<f64>(1501)),
    Row::nearby("near-add-column-u8", || broadcast::<u8>([100_000, 7], [100_000, 1])),
    Row::nearby("near-raise-in-place", || raised::<f32>([200, 200])),
    Row::nearby("near-map-smoothstep", || smoothstep([4096, 1024])),
];

/// `shape` plus `other`, which may have extents of 1.
fn broadcast<T: Number>(shape: [usize; 2], other: [usize; 2]) -> Outcome {
    let (a, b) = (values::<T>(shape[0] * shape[1], 1), values::<T>(other[0] * other[1], 2));
    let strides = row_major_strides(shape);
    race(
        a.len(),
        0.0,
        &mut |out| {
            let (a, b) = (view(&a, matrix(shape)), view(&b, matrix(other)));
            cpu::add_into(&a, &b, &mut view_mut(out, matrix(shape)));
        },
        &mut [
            ("ndarray", &mut |out| {
                Zip::from(ArrayViewMut2::from_shape(shape, out).unwrap())
                    .and(ArrayView2::from_shape(shape, &a).unwrap())
                    .and_broadcast(ArrayView2::from_shape(other, &b).unwrap())
                    .for_each(|out, &a, &b| *out = a + b);
            }),
            ("strided-basic", &mut |out| {
                let a = StridedView::<T>::new(&a, &shape, &strides, 0).unwrap();
                let b = StridedView::<T>::new(&b, &other, &row_major_strides(other), 0).unwrap();
                let mut out = StridedViewMut::new(out, &shape, &strides, 0).unwrap();
                let (b, serial) = (b.broadcast(&shape).unwrap(), Exec::serial());
                strided_basic::zip_map2_into(&mut out, &a, &b, |a: T, b: T| a + b, serial).unwrap();
            }),
            ("mdarray", &mut |out| mdarray_add(&a, &b, shape, other, out)),
        ],
    )
}

/// mdarray broadcasts only along leading modes, so a column takes a loop.
fn mdarray_add<T: Number>(a: &[T], b: &[T], shape: [usize; 2], other: [usize; 2], out: &mut [T]) {
    let (a, b) = (mdarray::View::from(a).into_shape(shape), mdarray::View::from(b));
    let mut out = mdarray::ViewMut::from(out).into_shape(shape);
    if other == shape {
        expr::zip(out, a).zip(b.into_shape(shape)).for_each(|((out, &a), &b)| *out = a + b);
    } else if other[0] == 1 {
        expr::zip(out, a).zip(b).for_each(|((out, &a), &b)| *out = a + b);
    } else {
        expr::zip(out.rows_mut(), a.rows()).zip(b).for_each(|((out, a), &b)| {
            expr::zip(out, a).for_each(|(out, &a)| *out = a + b);
        });
    }
}

fn transposed<T: Number>(side: usize) -> Outcome {
    let (a, b) = (values::<T>(side * side, 1), values::<T>(side * side, 2));
    let shape = [side, side];
    race(
        a.len(),
        0.0,
        &mut |out| {
            let (a, b) = (view(&a, matrix(shape)), view(&b, transposed_matrix(shape)));
            cpu::add_into(&a, &b, &mut view_mut(out, matrix(shape)));
        },
        &mut [("transpose+add", &mut |out| {
            transpose::transpose(&b, out, side, side);
            out.iter_mut().zip(&a).for_each(|(out, &a)| *out += a);
        })],
    )
}

/// As ReLU, but with a floor above whatever the outputs start with.
fn raised<T: Number>(shape: [usize; 2]) -> Outcome {
    let floor: T = std::hint::black_box(2.0_f64.cast());
    let raise = move |x: T| if x < floor { floor } else { x };
    race(
        shape[0] * shape[1],
        0.0,
        &mut |out| cpu::map_in_place(&mut view_mut(out, matrix(shape)), raise),
        &mut [("ndarray", &mut |out| {
            ArrayViewMut2::from_shape(shape, out).unwrap().mapv_inplace(raise);
        })],
    )
}

/// A closure of several steps, which the compiler has to vectorise in every way of writing.
fn smoothstep(shape: [usize; 2]) -> Outcome {
    let data = values::<f32>(shape[0] * shape[1], 1);
    let smooth = |x: f32| if x > 0.0 { x * x * (3.0 - 2.0 * x) } else { 0.0 };
    race(
        data.len(),
        0.0,
        &mut |out| {
            cpu::map_into(&view(&data, matrix(shape)), &mut view_mut(out, matrix(shape)), smooth);
        },
        &mut [("ndarray", &mut |out| {
            Zip::from(ArrayViewMut2::from_shape(shape, out).unwrap())
                .and(ArrayView2::from_shape(shape, &data).unwrap())
                .for_each(|out, &x| *out = smooth(x));
        })],
    )
}
