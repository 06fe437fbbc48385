//! Transposes, permutations, repacking and casts.

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::{ArrayView, ArrayViewMut, Dim, Dimension, IntoDimension};
use strided_basic::{Exec, StridedView, StridedViewMut};
use tile_algebra::tensor::{FractalElement, MatrixFormat, Number, Nz};

use crate::limits::Limit;
use crate::race::{Outcome, Row, race, values};
use crate::views::*;

pub const ROWS: &[Row] = &[
    Row::new("transpose-1024", Limit::copying(4.0), || transposed::<f32>(1024, 1024)),
    Row::new("transpose-4096", Limit::copying(64.0), || transposed::<f32>(4096, 4096)),
    Row::new("transpose-odd", Limit::copying(64.0), || transposed::<f32>(4097, 4095)),
    Row::new("nchw-nhwc", Limit::copying(24.5), || {
        permuted::<f32, 4>([32, 64, 56, 56], [0, 2, 3, 1])
    }),
    Row::new("permute-6d", Limit::copying(59.0), || {
        permuted::<f32, 6>([16, 12, 10, 14, 18, 32], [5, 3, 1, 4, 2, 0])
    }),
    Row::new("nz-repack", Limit::copying(32.0), || repacked::<u16, 16>(4096, 4096)),
    Row::new("cast-transposed", Limit::Stream { read: 64.0, written: 32.0 }, || {
        cast_transposed(4096, 4096)
    }),
    Row::nearby("near-transpose-64", || transposed::<f32>(64, 64)),
    Row::nearby("near-transpose-256", || transposed::<f32>(256, 256)),
    Row::nearby("near-transpose-300", || transposed::<f32>(300, 500)),
    Row::nearby("near-transpose-513", || transposed::<f32>(513, 513)),
    Row::nearby("near-transpose-1000", || transposed::<f32>(1000, 1000)),
    Row::nearby("near-transpose-tall", || transposed::<f32>(840_000, 5)),
    Row::nearby("near-transpose-tall-u8", || transposed::<u8>(500_000, 8)),
    Row::nearby("near-transpose-flat-u8", || transposed::<u8>(7, 500_000)),
    Row::nearby("near-transpose-large", || transposed::<f32>(12_952, 12_952)),
    Row::nearby("near-transpose-u8", || transposed::<u8>(4096, 4096)),
    Row::nearby("near-transpose-u16", || transposed::<u16>(4001, 3003)),
    Row::nearby("near-transpose-f64", || transposed::<f64>(2048, 2048)),
    Row::nearby("near-transpose-f64-cached", || transposed::<f64>(200, 200)),
    Row::nearby("near-nchw-cached", || permuted::<f32, 4>([2, 256, 14, 14], [0, 2, 3, 1])),
    Row::nearby("near-nhwc-nchw", || permuted::<f32, 4>([32, 56, 56, 64], [0, 3, 1, 2])),
    Row::nearby("near-nchw-rgb", || permuted::<f32, 4>([32, 3, 224, 224], [0, 2, 3, 1])),
    Row::nearby("near-nhwc-rgb-u8", || permuted::<u8, 4>([32, 224, 224, 3], [0, 3, 1, 2])),
    Row::nearby("near-permute-5d", || permuted::<f32, 5>([21, 13, 30, 17, 27], [3, 4, 0, 2, 1])),
    Row::nearby("near-permute-rows-20", || permuted::<f32, 3>([100, 100, 20], [1, 0, 2])),
    Row::nearby("near-nz-cached", || repacked::<u16, 16>(512, 512)),
    Row::nearby("near-cast-i8", || quantized(100_000)),
    Row::nearby("near-nz-f32", || repacked::<f32, 8>(2000, 3000)),
];

fn transposed<T: Number>(rows: usize, columns: usize) -> Outcome {
    let data = values::<T>(rows * columns, 1);
    let (shape, strides) = ([columns, rows], [1, columns as isize]);
    race(
        data.len(),
        0.0,
        &mut |out| {
            cpu::copy(&view(&data, transposed_matrix(shape)), &mut view_mut(out, matrix(shape)))
        },
        &mut [
            ("transpose", &mut |out| transpose::transpose(&data, out, columns, rows)),
            ("strided-perm", &mut |out| strided_perm_copy(&data, shape, strides, out)),
        ],
    )
}

fn permuted<T: Number, const N: usize>(shape: [usize; N], order: [usize; N]) -> Outcome
where
    [usize; N]: IntoDimension<Dim = Dim<[usize; N]>>,
    Dim<[usize; N]>: Dimension,
{
    let data = values::<T>(shape.iter().product(), 1);
    let source = ArrayView::from_shape(shape, &data).unwrap().permuted_axes(order);
    let strides = order.map(|mode| row_major_strides(shape)[mode]);
    let shape = order.map(|mode| shape[mode]);
    race(
        data.len(),
        0.0,
        &mut |out| {
            cpu::copy(
                &view(&data, strided(&shape, &strides)),
                &mut view_mut(out, strided(&shape, &row_major_strides(shape))),
            )
        },
        &mut [
            ("ndarray", &mut |out| ArrayViewMut::from_shape(shape, out).unwrap().assign(&source)),
            ("strided-perm", &mut |out| strided_perm_copy(&data, shape, strides, out)),
        ],
    )
}

fn strided_perm_copy<T: Number, const N: usize>(
    data: &[T],
    shape: [usize; N],
    strides: [isize; N],
    out: &mut [T],
) {
    let source = StridedView::new(data, &shape, &strides, 0).unwrap();
    let mut target = StridedViewMut::new(out, &shape, &row_major_strides(shape), 0).unwrap();
    strided_perm::copy_into(&mut target, &source, Exec::serial()).unwrap();
}

/// Without padding, NZ is the transpose of a matrix whose elements are `C0` numbers each.
fn repacked<T: Number + FractalElement, const C0: usize>(rows: usize, columns: usize) -> Outcome {
    let data = values::<T>(rows * columns, 1);
    race(
        data.len(),
        0.0,
        &mut |out| {
            cpu::copy(
                &view(&data, matrix([rows, columns])),
                &mut view_mut(out, Nz::<T>::layout(rows, columns)),
            )
        },
        &mut [("transpose", &mut |out| {
            transpose::transpose(
                data.as_chunks::<C0>().0,
                out.as_chunks_mut().0,
                columns / C0,
                rows,
            );
        })],
    )
}

fn cast_transposed(rows: usize, columns: usize) -> Outcome {
    let data = values::<f32>(rows * columns, 1);
    let mut narrowed = vec![f16::ZERO; data.len()];
    let shape = [columns, rows];
    race(
        data.len(),
        0.0,
        &mut |out| {
            cpu::cast_into(
                &view(&data, transposed_matrix(shape)),
                &mut view_mut(out, matrix(shape)),
            )
        },
        &mut [("half+transpose", &mut |out| {
            narrowed.convert_from_f32_slice(&data);
            transpose::transpose(&narrowed, out, columns, rows);
        })],
    )
}

fn quantized(length: usize) -> Outcome {
    let data: Vec<f32> = values::<f32>(length, 1).iter().map(|value| 150.0 * value).collect();
    race(
        length,
        0.0,
        &mut |out| {
            cpu::cast_into(
                &view(&data, matrix([1, length])),
                &mut view_mut(out, matrix([1, length])),
            )
        },
        &mut [("ndarray", &mut |out: &mut [i8]| {
            ndarray::Zip::from(out).and(&data).for_each(|out, &value| *out = value as i8);
        })],
    )
}
