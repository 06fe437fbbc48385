//! Softmax and layer norm.

use tile_algebra::device::VectorFloat;
use tile_algebra::kernels::{layer_norm, softmax};
use tile_algebra::prelude::*;

use crate::support::*;

/// The small chip takes from 96 to 160 columns at a time.
fn shapes() -> impl Iterator<Item = [usize; 2]> {
    let square = indices([5, 5]).map(|[i, j]| [SIZES[i], SIZES[j]]);
    square.chain([[2, 111], [3, 112], [2, 113], [3, 1100], [63, 3], [65, 3]])
}

fn check_softmax<T: VectorFloat>(
    device: &mut impl Device,
    x: &Data<T, 2>,
    order: Order,
    tolerance: f64,
) {
    let [rows, columns] = x.shape;
    let max: Vec<f64> = (0..rows)
        .map(|i| (0..columns).map(|j| x.at([i, j])).fold(f64::NEG_INFINITY, f64::max))
        .collect();
    let sum: Vec<f64> =
        (0..rows).map(|i| (0..columns).map(|j| (x.at([i, j]) - max[i]).exp()).sum()).collect();
    let mut y = Data::<T, 2>::output(x.shape, order);
    softmax(device, x.view(), y.view_mut()).unwrap();
    y.assert_close(tolerance, |[i, j]| (x.at([i, j]) - max[i]).exp() / sum[i]);
}

fn check_layer_norm<T: VectorFloat>(
    device: &mut impl Device,
    x: &Data<T, 2>,
    order: Order,
    tolerance: f64,
) {
    let [rows, columns] = x.shape;
    let [gamma, beta] =
        [3, 4].map(|seed| (0..columns).map(|j| noise(seed, &[j]).cast()).collect::<Vec<T>>());
    let average =
        |term: &dyn Fn(usize) -> f64| (0..columns).map(term).sum::<f64>() / columns as f64;
    let mean: Vec<f64> = (0..rows).map(|i| average(&|j| x.at([i, j]))).collect();
    let variance: Vec<f64> =
        (0..rows).map(|i| average(&|j| (x.at([i, j]) - mean[i]).powi(2))).collect();
    let mut y = Data::<T, 2>::output(x.shape, order);
    layer_norm(device, x.view(), &gamma, &beta, 1e-3, y.view_mut()).unwrap();
    y.assert_close(tolerance, |[i, j]| {
        (x.at([i, j]) - mean[i]) / (variance[i] + 1e-3).sqrt() * gamma[j].cast::<f64>()
            + beta[j].cast::<f64>()
    });
}

#[test]
fn at_every_size() {
    for (case, shape) in shapes().enumerate() {
        let (order, out) = (ORDERS[case % 3], ORDERS[case / 3 % 3]);
        let (single, half) = (
            Data::<f32, 2>::random(shape, order, 1, 8.0),
            Data::<f16, 2>::random(shape, order, 2, 8.0),
        );
        on_both!(small_npu(), |device| {
            check_softmax(device, &single, out, 1e-6);
            check_softmax(device, &half, out, 5e-4);
            check_layer_norm(device, &single, out, 1e-5);
            check_layer_norm(device, &half, out, 5e-4);
        });
    }
}

#[test]
fn a_row_longer_than_ub_on_every_chip() {
    let x = Data::<f32, 2>::new([1, 70_000], Order::RowMajor, |at| {
        (noise(1, &at).powi(999) * 20.0) as f32
    });
    on_both!(|device| check_softmax(device, &x, Order::RowMajor, 1e-6));
    on_both!(Npu::new(Chip::ascend_2201()), |device| check_layer_norm(
        device,
        &x,
        Order::RowMajor,
        1e-5
    ));
}

#[test]
fn softmax_of_extreme_rows() {
    let x = Data::new([4, 300], Order::RowMajor, |[i, j]| match (i, j) {
        (0, _) => 1e30 * (j % 7) as f32,
        (1, 250..) => -3e4 + (j % 3) as f32,
        (2, 130) => f32::NAN,
        (2, _) => 1.0,
        _ => f32::NEG_INFINITY,
    });
    on_both!(small_npu(), |device| check_softmax(device, &x, Order::RowMajor, 1e-6));
}

#[test]
fn layer_norm_survives_a_large_mean() {
    // The mean of squares would lose every digit of this variance.
    let x = Data::<f32, 2>::new([2, 500], Order::RowMajor, |at| (1e4 + noise(1, &at)) as f32);
    on_both!(small_npu(), |device| check_layer_norm(device, &x, Order::RowMajor, 5e-3));
}

#[test]
fn bands_of_rows_do_not_cut_fractals() {
    // On the CPU these widths leave room for 60, 24 and 12 rows.
    for columns in [200, 500, 1000] {
        let x = Data::<f32, 2>::random([70, columns], Order::RowMajor, 1, 8.0);
        let nz = Owned::from_fn(Nz::<f32>::layout(70, columns), |(i, j)| x.get([i, j])).unwrap();
        let (mut plain, mut y) = (x.clone(), nz.clone());
        softmax(&mut Cpu::new(), x.view(), plain.view_mut()).unwrap();
        softmax(&mut Cpu::new(), nz.view(), y.view_mut()).unwrap();
        assert!(indices(x.shape).all(|[i, j]| y[(i, j)] == plain.get([i, j])));
    }
}

#[test]
fn layer_norm_of_a_constant_row_is_beta() {
    for (value, epsilon) in [(734.4315, 1e-12), (12345.678, 1e-5), (-3e38, 1e-5), (1e-30, 1e-30)] {
        let x = Data::<f32, 2>::filled([2, 768], Order::RowMajor, value);
        on_both!(small_npu(), |device| {
            let mut y = Data::<f32, 2>::output(x.shape, Order::RowMajor);
            layer_norm(device, x.view(), &[3.0; 768], &[0.5; 768], epsilon, y.view_mut()).unwrap();
            y.assert_close(0.0, |_| 0.5);
        });
    }
}

#[test]
fn layer_norm_is_right_or_nan_at_the_ends_of_the_range() {
    for exponent in (-44..39).step_by(2) {
        let size = 10_f64.powi(exponent);
        let x =
            Data::<f32, 2>::new([1, 300], Order::RowMajor, |[_, j]| [size, -size][j % 2] as f32);
        on_both!(small_npu(), |device| {
            let mut y = Data::<f32, 2>::output(x.shape, Order::RowMajor);
            layer_norm(device, x.view(), &[1.0; 300], &[0.0; 300], 0.0, y.view_mut()).unwrap();
            let fits = (-18..=16).contains(&exponent);
            y.assert_close(1e-5, |[_, j]| {
                if fits || !y.at([0, 0]).is_nan() { [1.0, -1.0][j % 2] } else { f64::NAN }
            });
        });
    }
}

#[test]
fn a_row_that_fits_is_loaded_once() {
    let (x, mut y) = (
        Data::<f32, 2>::random([3, 4096], Order::RowMajor, 1, 1.0),
        Data::output([3, 4096], Order::RowMajor),
    );
    let npu = &mut Npu::new(Chip::default().builder().vector_cores(1).build().unwrap());
    let loaded = |profile: tile_algebra::npu::Profile| {
        profile.bytes(Memory::Global, Memory::Ub) / (4 * 4096)
    };
    assert_eq!(loaded(softmax(npu, x.view(), y.view_mut()).unwrap()), 3);
    assert_eq!(
        loaded(layer_norm(npu, x.view(), &[1.0; 4096], &[0.0; 4096], 1e-5, y.view_mut()).unwrap()),
        3 + 2
    );
}
