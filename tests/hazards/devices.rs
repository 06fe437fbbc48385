//! The CPU device, with each set of SIMD instructions, and the simulated NPU.

use crate::{Strided, at_every_level, filled, matrix};
use tile_algebra::{device::CastFrom, kernels, prelude::*};

macro_rules! on_every_backend {
    (|$device:ident| $body:block) => {{
        at_every_level(|| {
            let $device = &mut Cpu::new();
            $body
        });
        let $device = &mut Npu::default();
        $body
    }};
}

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

/// The maximum of each row, or of each column.
fn maxima(device: &mut impl Device, x: View<f32, Strided>, of_rows: bool) -> Vec<f32> {
    let [rows, columns] = x.mode_sizes();
    let mut peaks = if of_rows { filled(0.0, rows, 1) } else { filled(0.0, 1, columns) };
    let launched = device.launch_vector([peaks.view_mut()], |core, outputs| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let input = core.ring(Ub, "input", (rows, columns), 1)?;
        let output = core.ring(Ub, "output", (rows, columns), 1)?;
        for result in outputs {
            let tile = load.copy(x, input.next())?;
            let reduced = match of_rows {
                true => vector.reduce_rows(Reduction::Max, tile, output.next())?,
                false => vector.reduce_columns(Reduction::Max, tile, output.next())?,
            };
            store.copy(reduced, result)?;
        }
        Ok(())
    });
    launched.unwrap();
    peaks.into_vec()
}

#[test]
fn nan_is_the_maximum_in_every_lane() {
    for length in 1..=34 {
        // Row `i` counts up from 1, but for a NaN in place `i`. The last row is all minus infinity.
        let mut x = filled(f32::NEG_INFINITY, length + 1, length);
        for (i, j) in row_major((length, length)).coordinates() {
            x[(i, j)] = if i == j { f32::NAN } else { j as f32 + 1.0 };
        }
        on_every_backend!(|device| {
            let of_rows = maxima(device, x.view(), true);
            assert!(of_rows[..length].iter().all(|peak| peak.is_nan()), "{of_rows:?}");
            assert_eq!(of_rows[length], f32::NEG_INFINITY);
            assert!(maxima(device, x.view(), false).iter().all(|peak| peak.is_nan()));
        });
    }
}

#[test]
fn the_vector_unit_keeps_the_sign_of_zero() {
    let zeros = filled(0.0_f32, 1, 70);
    on_every_backend!(|device| {
        let mut negated = filled(1.0_f32, 1, 70);
        let launched = device.launch_vector([negated.view_mut()], |core, outputs| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let input = core.ring(Ub, "input", (1, 70), 1)?;
            let output = core.ring(Ub, "output", (1, 70), 1)?;
            for result in outputs {
                let tile = load.copy(zeros.view(), input.next())?;
                store.copy(vector.mul(-1.0, tile, output.next())?, result)?;
            }
            Ok(())
        });
        launched.unwrap();
        assert!(negated.iter().all(|zero| zero.to_bits() == (-0.0_f32).to_bits()));
    });
}
