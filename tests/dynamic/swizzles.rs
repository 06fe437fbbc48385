//! The operations that a swizzle changes, by enumeration.

use proptest::prelude::*;
use tile_algebra::dynamic::{DynLayout, DynSwizzle, DynSwizzled};

use crate::random::{check, layouts};
use crate::reference::{printed, values};

fn swizzled(inner: impl Strategy<Value = DynLayout>) -> impl Strategy<Value = DynSwizzled> {
    (0..3_usize, 0..3_usize, 0..2_isize, any::<bool>(), -4..12_isize, inner).prop_map(
        |(bits, base, gap, up, origin, inner)| {
            let shift = (bits as isize + gap) * if up { -1 } else { 1 };
            let swizzled = DynSwizzle::new(bits, base, shift).over(inner);
            swizzled.try_map(|inner| Ok((inner.clone(), 2 * origin))).unwrap()
        },
    )
}

fn offsets(swizzled: &DynSwizzled) -> Vec<isize> {
    let sums = values(swizzled.layout()).into_iter().map(|sum| sum + swizzled.origin());
    sums.map(|sum| swizzled.swizzle().apply(sum)).collect()
}

#[test]
fn cosize_counts_from_zero_or_below_to_the_largest_value() {
    check(swizzled(layouts(4)), |swizzled| {
        let offsets = offsets(&swizzled).into_iter();
        let end = offsets.clone().max().unwrap() + 1 - offsets.fold(0, isize::min);
        assert_eq!(printed(&format!("cosize({swizzled})")), end.to_string());
        true
    });
    assert_eq!(printed("cosize(Sw<3,3,3> o (8,8):(64,1))"), "512");
    assert_eq!(
        printed("cosize(Sw<3,3,3> o (100000000,8):(64,1))"),
        (100_000_000_i64 * 64).to_string()
    );
}

#[test]
fn recasts_keep_the_parts_of_each_element() {
    let rows =
        (1..5_usize, 1..5_usize).prop_map(|(rows, n)| DynLayout::new((4 * n, rows), (1, 20)));
    check((swizzled(rows), 1..=4_usize), |(narrow, factor)| {
        let Ok(wide) = narrow.try_upcast(factor) else { return false };
        let n = factor as isize;
        let parts = offsets(&wide).into_iter().flat_map(|w| (0..n).map(move |part| n * w + part));
        assert_eq!(Vec::from_iter(parts), offsets(&narrow));
        assert_eq!(offsets(&wide.downcast(factor)), offsets(&narrow));
        true
    });
}

#[test]
fn a_common_vector_is_consecutive_in_both() {
    let rows = || {
        (1..4_usize, 0..3_isize).prop_map(|(n, gap)| DynLayout::new((8 * n, 3), (1, 24 + 8 * gap)))
    };
    check((swizzled(rows()), swizzled(rows())), |(left, right)| {
        let run = left.max_common_vector(&right);
        for offsets in [offsets(&left), offsets(&right)].iter().filter(|_| left != right) {
            assert!(
                offsets.chunks(run).all(|run| run.windows(2).all(|pair| pair[1] == pair[0] + 1))
            );
        }
        run > 1
    });
}
