//! Inputs on which other libraries' kernels have gone wrong.

use crate::strided::*;
use tile_algebra::{device::CastFrom, kernels, prelude::*};

/// The product, written over `old` values.
fn product<T: MatrixInput, U: CastFrom<T::Accumulator> + Copy>(
    device: &mut impl Device,
    [a, b]: [View<T, Strided>; 2],
    old: U,
) -> Vec<U> {
    let mut c = filled(old, a.mode_size(0), b.mode_size(1));
    kernels::matmul(device, a, b, c.view_mut()).unwrap();
    c.into_vec()
}

#[test]
fn a_dot_product_in_every_type() {
    fn dot<T: MatrixInput + Number, U: CastFrom<T::Accumulator> + Number>() {
        let (a, b) = ([1, 2].map(i32::cast::<T>), [3, 4].map(i32::cast::<T>));
        on_every_backend!(|device| {
            let sum = product(device, [matrix(&a, 1, 2), matrix(&b, 2, 1)], U::zero());
            assert_eq!(sum, [11.cast()]);
        });
    }
    dot::<i8, i32>();
    dot::<f16, f32>();
    dot::<bf16, f32>();
    dot::<f32, f32>();
}

#[test]
fn a_product_replaces_nans_up_to_its_ragged_edges() {
    for (m, k, n) in [(19, 5, 37), (3, 0, 2)] {
        let (a, b) = (filled(1.0_f32, m, k), filled(1.0, k, n));
        on_every_backend!(|device| {
            assert_eq!(product(device, [a.view(), b.view()], f32::NAN), vec![k as f32; m * n]);
        });
    }
}

#[test]
fn kernels_ignore_the_stride_of_a_single_row() {
    for (columns, stride) in [(2048, 16_384), (4, 99)] {
        let ones = vec![1.0_f32; columns];
        let layout = Layout::new((1, columns), (stride, 1));
        let row = View::new(&ones, layout).unwrap();
        on_every_backend!(|device| {
            let column = View::new(&ones, Layout::new((columns, 1), (1, stride))).unwrap();
            assert_eq!(product(device, [row, column], 0.0_f32), [columns as f32]);
            let mut shares = Owned::zeros(layout).unwrap();
            kernels::softmax(device, row, shares.view_mut()).unwrap();
            assert_eq!(shares.storage(), vec![1.0 / columns as f32; columns]);
        });
        let gathered = |row| {
            let mut shares = filled(0.0, 1, columns);
            kernels::softmax(&mut Npu::default(), row, shares.view_mut()).unwrap().gathered_bytes()
        };
        assert_eq!(gathered(row), gathered(matrix(&ones, 1, columns)));
    }
}
