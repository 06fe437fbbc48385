//! Flash attention.

use tile_algebra::device::VectorFloat;
use tile_algebra::kernels::{Mask, flash_attention};
use tile_algebra::prelude::*;

use crate::support::*;

/// Its L0C makes the tiles 32 × 32.
fn npu(case: usize) -> Npu {
    let chip = if case.is_multiple_of(2) { Chip::ascend_3510() } else { Chip::ascend_2201() };
    Npu::new(chip.builder().cores(2).capacity(Memory::L0C, 10 << 10).build().unwrap())
}

fn check<T: VectorFloat>(
    [heads, queries, keys, d, e]: [usize; 5],
    case: usize,
    amplitude: f64,
    tolerance: f64,
) {
    let q = Data::<T, 3>::random([heads, queries, d], ORDERS[case % 3], 1, amplitude);
    let k = Data::<T, 3>::random([heads, keys, d], ORDERS[case / 3 % 3], 2, amplitude);
    let v = Data::<T, 3>::random([heads, keys, e], ORDERS[case / 2 % 3], 3, 1.0);
    for mask in [Mask::None, Mask::Causal] {
        let weights = |[h, i]: [usize; 2]| {
            let visible = if mask == Mask::Causal { keys.min(i + 1) } else { keys };
            let score =
                |j| (0..d).map(|c| q.at([h, i, c]) * k.at([h, j, c]) / (d as f64).sqrt()).sum();
            let scores: Vec<f64> = (0..visible).map(score).collect();
            let max = scores.iter().copied().fold(f64::MIN, f64::max);
            let sum: f64 = scores.iter().map(|score| (score - max).exp()).sum();
            scores.iter().map(|score| (score - max).exp() / sum).collect::<Vec<f64>>()
        };
        let weights: Vec<_> = indices([heads, queries]).map(weights).collect();
        on_both!(npu(case), |device| {
            let mut out = Data::<T, 3>::output([heads, queries, e], ORDERS[case % 3]);
            flash_attention(device, q.view(), k.view(), v.view(), mask, out.view_mut()).unwrap();
            out.assert_close(tolerance, |[h, i, c]| {
                weights[h + heads * i].iter().enumerate().map(|(j, w)| w * v.at([h, j, c])).sum()
            });
        });
    }
}

#[test]
fn at_every_size() {
    for (case, size) in SIZES.into_iter().enumerate() {
        check::<f32>([2, size, size, 5, 3], case, 2.0, 1e-5);
        check::<f16>([1, size, SIZES[7 - case], 4, 6], case, 2.0, 1e-3);
        check::<f32>([case % 3, 3, 4, size, SIZES[(case + 3) % 8]], case, 2.0, 1e-5);
        check::<f16>([1, 2, 3, SIZES[(case + 3) % 8], size], case, 2.0, 1e-3);
    }
}

#[test]
fn around_the_cpus_tile() {
    check::<f32>([1, 127, 129, 2, 2], 0, 2.0, 1e-5);
    check::<f32>([1, 129, 127, 2, 2], 0, 2.0, 1e-5);
}

#[test]
fn large_scores_do_not_overflow() {
    check::<f32>([1, 40, 70, 4, 4], 0, 20.0, 1e-4);
}

#[test]
fn wide_heads_fit_on_both_chips() {
    let x = Data::<f32, 3>::random([1, 2, 512], Order::RowMajor, 1, 1.0);
    let [first, second] = [Chip::ascend_3510(), Chip::ascend_2201()].map(|chip| {
        let mut out = Data::<f32, 3>::output(x.shape, Order::RowMajor);
        flash_attention(
            &mut Npu::new(chip),
            x.view(),
            x.view(),
            x.view(),
            Mask::None,
            out.view_mut(),
        )
        .unwrap();
        out
    });
    assert_eq!(first, second);
}

#[test]
fn keys_and_values_that_no_query_sees_may_hold_nan() {
    for used in [5, 32, 100] {
        let q = Data::<f32, 3>::filled([1, used, 4], Order::RowMajor, 0.0);
        let cache = Data::<f32, 3>::new([1, 130, 4], Order::RowMajor, |[_, j, _]| {
            if j < used { j as f32 } else { f32::NAN }
        });
        on_both!(npu(used), |device| {
            let mut out = Data::<f32, 3>::output(q.shape, Order::RowMajor);
            flash_attention(
                device,
                q.view(),
                cache.view(),
                cache.view(),
                Mask::Causal,
                out.view_mut(),
            )
            .unwrap();
            out.assert_close(1e-6, |[_, i, _]| i as f64 / 2.0);
        });
    }
}
