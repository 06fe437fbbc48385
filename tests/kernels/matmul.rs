//! `matmul` and the batched, quantised product.

use tile_algebra::device::CastFrom;
use tile_algebra::kernels::{matmul, matmul_bias, matmul_with, quantized_batched_matmul};
use tile_algebra::prelude::*;

use crate::support::*;

#[path = "../../examples/raw_flags.rs"]
#[allow(dead_code, reason = "only its kernel is tested")]
mod raw_flags;

/// Every pair of sizes occurs for every pair of dimensions.
fn size_triples() -> impl Iterator<Item = [usize; 3]> {
    indices([8, 8]).map(|[i, j]| [SIZES[i], SIZES[j], SIZES[(i + j) % 8]])
}

fn check<T: MatrixInput + Number, Out: CastFrom<T::Accumulator> + Number>(
    [m, k, n]: [usize; 3],
    case: usize,
    amplitude: f64,
    tolerance: f64,
    tiling: Tiling,
) {
    let a = Data::<T, 2>::random([m, k], ORDERS[case % 3], 1, amplitude);
    let b = Data::<T, 2>::random([k, n], ORDERS[case / 3 % 3], 2, amplitude);
    let expected = Data::new([m.max(1), n.max(1)], Order::RowMajor, |at| {
        if m * n > 0 { dot(&a, &b, at) } else { 0.0 }
    });
    on_both!(small_npu(), |device| {
        let mut c = Data::<Out, 2>::output([m, n], ORDERS[case / 9 % 3]);
        matmul_with(device, a.view(), b.view(), c.view_mut(), tiling).unwrap();
        c.assert_close(tolerance, |at| expected.at(at));
    });
}

fn check_all_sizes<T: MatrixInput + Number, Out: CastFrom<T::Accumulator> + Number>(
    amplitude: f64,
    tolerance: f64,
) {
    for (case, sizes) in size_triples().enumerate() {
        check::<T, Out>(sizes, case, amplitude, tolerance, Tiling::new(32, 32, 32));
    }
}

#[test]
fn f32_at_every_size() {
    check_all_sizes::<f32, f32>(1.0, 1e-5);
}

#[test]
fn f16_at_every_size() {
    check_all_sizes::<f16, f16>(1.0, 5e-4);
}

#[test]
fn bf16_at_every_size_sums_in_f32() {
    check_all_sizes::<bf16, f32>(1.0, 1e-5);
}

#[test]
fn i8_at_every_size_is_exact() {
    check_all_sizes::<i8, i32>(128.0, 0.0);
    check::<i8, i32>([2, 2500, 3], 0, 1e6, 0.0, Tiling::new(16, 16, 64));
}

#[test]
fn slabs_blocks_and_depths() {
    for depth in 1..=3 {
        let mut tiling = Tiling::new(16, 16, 16);
        (tiling.l1_k, tiling.l1_depth, tiling.l0_depth, tiling.accumulators) =
            (48, depth, 4 - depth, depth);
        tiling.block_tiles = (depth, 2);
        check::<f32, f32>([35, 101, 40], depth, 1.0, 1e-5, tiling);
    }
}

#[test]
fn around_each_devices_own_tile() {
    fn check_default(device: &mut impl Device) {
        let tiling = device.tiling::<f32>();
        let around = |tile: usize| [tile - 1, tile + 1];
        let sizes = [
            around(tiling.m).map(|m| [m, 3, 2]),
            around(tiling.l1_k).map(|k| [2, k, 3]),
            around(tiling.n).map(|n| [3, 2, n]),
        ];
        for [m, k, n] in sizes.into_iter().flatten() {
            let (a, b) = (
                Data::<f32, 2>::random([m, k], Order::RowMajor, 1, 1.0),
                Data::random([k, n], Order::RowMajor, 2, 1.0),
            );
            let bias: Vec<f32> = (0..n).map(|j| j as f32).collect();
            let mut c = Data::<f32, 2>::output([m, n], Order::RowMajor);
            matmul_bias(device, a.view(), b.view(), &bias, c.view_mut()).unwrap();
            c.assert_close(1e-5, |at| dot(&a, &b, at) + at[1] as f64);
        }
    }
    on_both!(|device| check_default(device));
    check_default(&mut Npu::new(Chip::ascend_2201()));
}

#[test]
fn every_simd_level() {
    for level in tile_algebra::cpu::SimdLevel::available() {
        level.force(|| check::<f32, f32>([19, 37, 70], 1, 1.0, 1e-5, Tiling::new(32, 32, 16)));
    }
}

#[test]
fn fractal_and_static_layouts() {
    let a = Owned::from_fn(Nz::<f16>::layout(20, 40), |(i, k)| f16::from_f64(noise(1, &[i, k])))
        .unwrap();
    let b = Owned::from_fn(Zn::<f16>::layout(40, 35), |(k, j)| f16::from_f64(noise(2, &[k, j])))
        .unwrap();
    on_both!(small_npu(), |device| {
        let mut c = Owned::<f32, _>::zeros(layout!(((4, 5), 35):((1, 140), 4))).unwrap();
        matmul(device, a.view(), b.view(), c.view_mut()).unwrap();
        for [i, j] in indices([20, 35]) {
            let expected: f64 = (0..40).map(|k| a[(i, k)].to_f64() * b[(k, j)].to_f64()).sum();
            assert!((f64::from(c[(i, j)]) - expected).abs() < 1e-5, "at ({i}, {j})");
        }
    });
}

#[test]
fn raw_flags_example() {
    let (a, b) = (
        Data::random([40, 100], Order::RowMajor, 1, 1.0),
        Data::random([100, 33], Order::ColumnMajor, 2, 1.0),
    );
    on_both!(small_npu(), |device| {
        let mut c = Data::output([40, 33], Order::RowMajor);
        raw_flags::matmul(device, a.view(), b.view(), c.view_mut()).unwrap();
        c.assert_close(1e-5, |at| dot(&a, &b, at));
    });
}

#[test]
fn batched_and_quantized_at_every_size() {
    for (case, [m, k, n]) in size_triples().enumerate() {
        let batches = [2, 1, 3, 2, 0][case % 5];
        let a = Data::<i8, 3>::random([batches, m, k], ORDERS[case % 3], 1, 128.0);
        let b = Data::<i8, 3>::random([batches, k, n], ORDERS[case / 3 % 3], 2, 128.0);
        let bias: Vec<i32> = (0..n).map(|j| (noise(3, &[j]) * 5000.0) as i32).collect();
        // Powers of two, so that the reference needs no model of the scale's precision.
        let (scale, offset) = (|j: usize| 0.5_f64.powi(6 + j as i32 % 4), |j: usize| j as i16 - 9);
        let quantizers: Vec<_> =
            (0..n).map(|j| Quantizer::new(scale(j) as f32).with_offset(offset(j))).collect();
        on_both!(small_npu(), |device| {
            let mut c = Data::<i8, 3>::output([batches, m, n], ORDERS[case / 9 % 3]);
            quantized_batched_matmul(device, a.view(), b.view(), &bias, &quantizers, c.view_mut())
                .unwrap();
            c.assert_close(0.0, |[p, i, j]| {
                let sum = f64::from(bias[j])
                    + (0..k).map(|k| a.at([p, i, k]) * b.at([p, k, j])).sum::<f64>();
                ((sum * scale(j)).round_ties_even() + f64::from(offset(j))).clamp(-128.0, 127.0)
            });
        });
    }
}

#[test]
fn default_tiles_do_not_cut_fractals_of_bytes() {
    let a = Owned::from_fn(Zn::<i8>::layout(600, 1), |(i, _)| i as i8).unwrap();
    let b = Data::filled([1, 1], Order::RowMajor, 3_i8);
    on_both!(|device| {
        let mut c = Data::<i32, 2>::output([600, 1], Order::RowMajor);
        matmul(device, a.view(), b.view(), c.view_mut()).unwrap();
        c.assert_close(0.0, |[i, _]| 3.0 * f64::from(i as i8));
    });
}

#[test]
fn a_one_row_product_is_bound_by_memory_on_the_npu() {
    let a = Owned::<f16, _>::zeros(row_major((1, 4096))).unwrap();
    let (b, mut c) = (
        Owned::zeros(row_major((4096, 1024))).unwrap(),
        Owned::<f16, _>::zeros(row_major((1, 1024))).unwrap(),
    );
    let profile = tile_algebra::kernels::matmul(
        &mut Npu::default().timing_only(),
        a.view(),
        b.view(),
        c.view_mut(),
    )
    .unwrap();
    assert_eq!(profile.bottleneck(), tile_algebra::npu::Bottleneck::GlobalMemory, "{profile}");
}

#[test]
fn an_integer_sum_that_could_overflow_is_refused() {
    let run = |factor: i8, bias: i32| {
        let (x, mut c) = ([factor; 4], [7]);
        let (a, c_view) = (
            View::new(&x, row_major((1, 4))).unwrap(),
            ViewMut::new(&mut c, row_major((1, 1))).unwrap(),
        );
        let outcome = matmul_bias(&mut Cpu::new(), a, a.transpose(), &[bias], c_view);
        (outcome.map_err(|error| error.to_string()), c[0])
    };
    assert_eq!(run(-2, i32::MAX - 16), (Ok(()), i32::MAX));
    let (refusal, untouched) = run(-2, i32::MAX - 15);
    assert!(refusal.unwrap_err().contains("may reach 2147483648") && untouched == 7);
}
