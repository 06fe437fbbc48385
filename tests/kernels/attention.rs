//! Flash attention, on the CPU and both chips.

use tile_algebra::device::VectorFloat;
use tile_algebra::kernels::{
    Mask, PagedCache, flash_attention, flash_attention_with, paged_attention,
};
use tile_algebra::prelude::*;

use crate::support::*;

const MASKS: [Mask; 3] = [Mask::None, Mask::Causal, Mask::CausalToLast];

/// With the L0C of [`on_all`], tiles are at most 32 × 32.
const UB: usize = 64 << 10;

/// Row `i` of the result, for one head.
fn attend(
    [i, queries, keys, e]: [usize; 4],
    mask: Mask,
    score: impl Fn(usize) -> f64,
    value: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let is_seen = |&j: &usize| match mask {
        Mask::None => true,
        Mask::Causal => j <= i,
        _ => j + queries <= i + keys,
    };
    let scores: Vec<f64> = (0..keys).filter(is_seen).map(score).collect();
    let max = scores.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = scores.iter().map(|score| (score - max).exp()).sum();
    let weights: Vec<f64> = scores.iter().map(|score| (score - max).exp() / sum).collect();
    (0..e)
        .map(|c| weights.iter().enumerate().map(|(j, weight)| weight * value(j, c)).sum())
        .collect()
}

/// `group` heads of queries share each of `kv_heads`.
fn check<T: VectorFloat>(
    [kv_heads, group, queries, keys, d, e]: [usize; 6],
    case: usize,
    scale: Option<f32>,
    tolerance: f64,
) {
    let heads = kv_heads * group;
    let q = Data::<T, 3>::random([heads, queries, d], ORDERS[case % 3], 1, 2.0);
    let k = Data::<T, 3>::random([kv_heads, keys, d], ORDERS[case / 3 % 3], 2, 2.0);
    let v = Data::<T, 3>::random([kv_heads, keys, e], ORDERS[case / 2 % 3], 3, 1.0);
    let factor = scale.map_or(1.0 / (d.max(1) as f64).sqrt(), f64::from);
    for mask in MASKS {
        let row = |[h, i]: [usize; 2]| {
            let score =
                |j| factor * (0..d).map(|c| q.at([h, i, c]) * k.at([h / group, j, c])).sum::<f64>();
            attend([i, queries, keys, e], mask, score, |j, c| v.at([h / group, j, c]))
        };
        let rows: Vec<_> = indices([heads, queries]).map(row).collect();
        on_all!(UB, |device| {
            let mut out = Data::<T, 3>::output([heads, queries, e], ORDERS[case % 3]);
            let (q, k, v) = (q.view(), k.view(), v.view());
            match scale {
                Some(scale) => flash_attention_with(device, q, k, v, mask, scale, out.view_mut()),
                None => flash_attention(device, q, k, v, mask, out.view_mut()),
            }
            .unwrap();
            out.assert_close(tolerance, |[h, i, c]| rows[h + heads * i][c]);
        });
    }
}

#[test]
fn at_every_size() {
    for (case, size) in SIZES.into_iter().enumerate() {
        check::<f32>([1, 2, size, size, 5, 3], case, None, 1e-5);
        check::<f16>([1, 1, size, SIZES[7 - case], 4, 6], case, None, 1e-3);
        check::<f32>([case % 3, 1, 3, 4, size, SIZES[(case + 3) % 8]], case, None, 1e-5);
        check::<f16>([1, 1, 2, 3, SIZES[(case + 3) % 8], size], case, None, 1e-3);
    }
}

#[test]
fn around_the_cpus_tile() {
    check::<f32>([1, 1, 127, 129, 2, 2], 0, None, 1e-5);
    check::<f32>([1, 1, 129, 127, 2, 2], 0, None, 1e-5);
}

#[test]
fn grouped_heads_with_few_queries() {
    for (case, [group, queries]) in [[3, 1], [4, 3], [6, 5], [17, 1]].into_iter().enumerate() {
        check::<f32>([2, group, queries, 35, 4, 3], case, None, 1e-5);
        check::<bf16>([1, group, queries, 2, 4, 3], case, None, 8e-3);
    }
}

#[test]
fn any_finite_scale() {
    check::<f32>([1, 1, 40, 70, 4, 4], 0, Some(50.0), 1e-4);
    for scale in [0.0, -0.3] {
        check::<f32>([1, 1, 5, 40, 4, 4], 0, Some(scale), 1e-5);
    }
    let (x, mut out) = (
        Data::<f32, 3>::filled([1; 3], Order::RowMajor, 0.0),
        Data::<f32, 3>::output([1; 3], Order::RowMajor),
    );
    let refused = flash_attention_with(
        &mut Cpu::new(),
        x.view(),
        x.view(),
        x.view(),
        Mask::None,
        f32::NAN,
        out.view_mut(),
    );
    assert!(refused.unwrap_err().to_string().ends_with("must be finite, but is NaN"));
}

#[test]
fn heads_shared_through_a_nested_mode() {
    // Each of two heads of keys serves three, and key `j` of head `h` holds `j + 10 h`.
    let stored: Vec<f32> = (0..12).map(|at| (at % 6 + at / 6 * 10) as f32).collect();
    let shared = View::new(&stored, layout!(((3, 2), 6, 1):((0, 6), 1, 1))).unwrap();
    let q = Data::<f32, 3>::filled([6, 2, 1], Order::RowMajor, 0.0);
    on_all!(UB, |device| {
        let mut out = Data::<f32, 3>::output(q.shape, Order::RowMajor);
        flash_attention(device, q.view(), shared, shared, Mask::CausalToLast, out.view_mut())
            .unwrap();
        out.assert_close(1e-6, |[h, i, _]| [2.0, 2.5][i] + (h / 3 * 10) as f64);
    });
}

#[test]
fn wide_heads_fit() {
    let x = Data::<f32, 3>::random([1, 2, 512], Order::RowMajor, 1, 1.0);
    let mut out = Data::output(x.shape, Order::RowMajor);
    for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
        flash_attention::<Npu, f32>(
            &mut Npu::new(chip),
            x.view(),
            x.view(),
            x.view(),
            Mask::None,
            out.view_mut(),
        )
        .unwrap();
    }
}

#[test]
fn keys_and_values_that_no_query_sees_may_hold_nan() {
    for used in [5, 32, 100] {
        let q = Data::<f32, 3>::filled([1, used, 4], Order::RowMajor, 0.0);
        let cache = Data::<f32, 3>::new([1, 130, 4], Order::RowMajor, |[_, j, _]| {
            if j < used { j as f32 } else { f32::NAN }
        });
        on_all!(UB, |device| {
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

/// The first two sequences share a block, and all that no sequence uses is NaN.
fn check_paged<T: VectorFloat>(block: usize, queries: usize, case: usize, tolerance: f64) {
    let (lengths, [kv_heads, group, d, e]) = ([37, block.min(3) as u32, 0, 18], [2, 2, 3, 5]);
    let entries = 37_usize.div_ceil(block);
    let entry = |at: usize| match (at / entries, at % entries) {
        (sequence, index) if index * block >= lengths[sequence] as usize => u32::MAX,
        (1, _) => entries as u32 * 4 - 1,
        _ => (entries * 4 - 1 - at) as u32,
    };
    let table: Vec<u32> = (0..4 * entries).map(entry).collect();
    let place = |s: usize, j: usize| [table[s * entries + j / block] as usize, j % block];
    let used: Vec<_> = (0..4)
        .flat_map(|s| (0..lengths[s] as usize).map(move |j| (s, j)))
        .map(|(s, j)| place(s, j))
        .collect();
    let [k, v] = [(d, 2), (e, 3)].map(|(width, seed)| {
        Data::<T, 4>::new(
            [4 * entries, kv_heads, block, width],
            ORDERS[case % 3],
            |at @ [b, _, j, _]| {
                if used.contains(&[b, j]) { noise(seed, &at) } else { f64::NAN }.cast()
            },
        )
    });
    let q = Data::<T, 4>::random([4, kv_heads * group, queries, d], ORDERS[case / 2 % 3], 1, 2.0);
    let (cache, mask) = (
        PagedCache { keys: k.view(), values: v.view(), table: &table, lengths: &lengths },
        MASKS[2 - case % 3],
    );
    let row = |[s, h, i]: [usize; 3]| {
        let at = |j, c| [place(s, j)[0], h / group, place(s, j)[1], c];
        let score = |j| 0.75 * (0..d).map(|c| q.at([s, h, i, c]) * k.at(at(j, c))).sum::<f64>();
        attend([i, queries, lengths[s] as usize, e], mask, score, |j, c| v.at(at(j, c)))
    };
    let rows: Vec<_> = indices([4, 4, queries]).map(row).collect();
    on_all!(UB, |device| {
        let mut out = Data::<T, 4>::output([4, 4, queries, e], ORDERS[case % 3]);
        paged_attention(device, q.view(), cache, mask, 0.75, out.view_mut()).unwrap();
        out.assert_close(tolerance, |[s, h, i, c]| rows[s + 4 * (h + 4 * i)][c]);
    });
}

#[test]
fn a_paged_cache() {
    for (case, [block, queries]) in
        [[16, 1], [5, 2], [1, 1], [7, 20], [64, 3]].into_iter().enumerate()
    {
        check_paged::<f32>(block, queries, case, 1e-5);
    }
    check_paged::<f16>(5, 2, 0, 1e-3);
    check_paged::<bf16>(16, 1, 3, 8e-3);
}

#[test]
fn a_bad_table_is_refused() {
    let (blocks, q) = (
        Data::filled([3, 1, 2, 1], Order::RowMajor, 0.0_f32),
        Data::filled([1; 4], Order::RowMajor, 0.0),
    );
    let mut out = Data::<f32, 4>::output([1; 4], Order::RowMajor);
    let cases: [(&[u32], &[u32], &str); 3] = [
        (&[0, 3], &[3], "a block in the table must be at most 2, but is 3"),
        (&[0, 1], &[5], "the length of a sequence must be at most 4, but is 5"),
        (&[0, 1], &[1, 1], "the number of lengths must be 1, but is 2"),
    ];
    for (table, lengths, expected) in cases {
        let cache = PagedCache { keys: blocks.view(), values: blocks.view(), table, lengths };
        let error =
            paged_attention(&mut Cpu::new(), q.view(), cache, Mask::None, 1.0, out.view_mut())
                .unwrap_err();
        assert!(error.to_string().ends_with(expected), "{error}");
    }
    out.assert_close(0.0, |_| 113.0);
}
