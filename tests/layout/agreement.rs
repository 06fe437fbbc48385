//! With run-time and mixed leaves, the typed algebra obeys each law and agrees with `DynLayout`.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::law;
use crate::operands::{AtZero, Law, Moved, Trial, trials};
use crate::reference::{image, values};

/// The tests of `DynLayout` check these laws, and agreeing with it carries them over.
const BY_AGREEMENT: Law = |_, _, _, _| {};

#[test]
fn coalesce_and_filter() {
    trials!(|a, _, _, result| assert_eq!(values(result), values(a)), |a, _b, _n| a.try_coalesce(), by_value Ok(a.coalesce());
        ((?, ?, ?):(?, ?, ?)), (1:0);
        ((2, (?, 1), 3, ?):(1, (2, ?), 0, 0)), (1:0);
    );
    // A run-time stride of 0 survives a typed filter, so these strides are static.
    trials!(|a, _, _, result| assert_eq!(image(result), image(a)), |a, _b, _n| a.try_filter_by((1, 1));
        (((3, ?), (4, ?)):((0, 8), (1, 4))), (1:0);
    );
}

#[test]
fn compose() {
    trials!(|a, b, _, result| law::compose(a, b, result), |a, b, _n| a.try_compose(b);
        ((?, ?, ?):(?, ?, ?)), ((?, ?):(?, ?));
        ((?, ?):(?, ?)), (4:2);
        ((4, 3):(3, 1)), ((?, ?):(?, ?));
        ((4, ?, 1):(1, 4, ?)), ((?, 2):(1, ?));
        ((2, (?, 3)):(?, (1, 8))), ((2, (?, 1)):(?, (0, ?)));
    );
    trials!(BY_AGREEMENT, |a, b, n| a.try_compose((b, .., n));
        (((?, 2), 3, ?, 2):((1, ?), ?, ?, 5)), (?:?);
    );
}

#[test]
fn complement() {
    trials!(|a, _, n, result| law::complement(a, n.saturating_mul(7), result), |a, _b, n| a.try_complement_in(n.saturating_mul(7));
        ((?, ?, ?):(?, ?, ?)), (1:0);
        ((2, ?, ?):(1, 2, 0)), (1:0);
        ((?, 2):(1, 12)), (1:0);
    );
    trials!(|a, _, _, result| law::complement(a, a.cosize(), result), |a, _b, _n| a.try_complement();
        ((?, 2, ?):(?, ?, ?)), (1:0);
    );
}

#[test]
fn divides() {
    trials!(|a, b, _, result| law::divide(a, b, result), |a, b, _n| a.try_logical_divide(b);
        ((?, ?):(?, ?)), ((?, ?):(?, ?));
        ((?, ?, ?):(?, ?, ?)), (?:1);
        ((4, ?):(1, 4)), ((2, ?):(?, 1));
        ((?, 6):(?, 1)), (2:2);
    );
    trials!(BY_AGREEMENT, |a, b, n| a.try_zipped_divide((n, b));
        (((?, 2), ?, 3):((?, ?), 1, ?)), (?:?);
    );
    trials!(BY_AGREEMENT, |a, _b, n| a.try_tiled_divide((n, ints!(2))); ((?, ?):(?, 1)), (1:0););
    trials!(BY_AGREEMENT, |a, _b, n| a.try_flat_divide((n, ints!(2))); ((?, ?):(?, 1)), (1:0););
}

#[test]
fn products() {
    trials!(|a, b, _, result| law::product(a, b, result), |a, b, _n| a.try_logical_product(b);
        ((?, ?):(?, ?)), ((?, ?):(?, ?));
        ((2, 2):(2, 6)), (?:?);
        ((?, ?):(1, 0)), ((2, ?):(?, 1));
    );
    trials!(BY_AGREEMENT, |a, b, n| a.try_zipped_product((n, b)); ((?, 2, 3):(?, ?, 1)), (?:?););
    trials!(BY_AGREEMENT, |a, b, _n| a.try_tiled_product(b); (?:1), ((?, 2):(?, ?)););
    trials!(BY_AGREEMENT, |a, b, _n| a.try_flat_product(b); (?:1), ((?, 2):(?, ?)););
    trials!(BY_AGREEMENT, |a, b, _n| a.try_blocked_product(b); ((?, 2):(?, 1)), (?:?););
    trials!(BY_AGREEMENT, |a, b, _n| a.try_raked_product(b); (?:?), ((?, ?):(1, ?)););
    trials!(BY_AGREEMENT, |a, _b, n| a.try_tile_to_shape_ordered((12, 4, n), ints!((2, 0, 1)));
        ((?, 2):(?, 1)), (1:0);
    );
}

#[test]
fn inverses() {
    trials!(|a, _, _, result| law::right_inverse(a, result), |a, _b, _n| a.try_right_inverse(), by_value Ok(a.right_inverse());
        ((?, ?, ?, ?):(?, ?, ?, ?)), (1:0);
        ((2, (?, 3)):(?, (1, ?))), (1:0);
    );
    trials!(|a, _, _, result| law::left_inverse(a, result), |a, _b, _n| a.try_left_inverse();
        ((?, ?, ?):(?, ?, ?)), (1:0);
        ((?, 2, ?):(1, 12, 0)), (1:0);
    );
}

#[test]
fn common_vectors() {
    type Three = Layout!((?, ?, 2):(?, ?, ?));
    let operand = || crate::random::leaves(3..=3);
    crate::random::check((operand(), operand()), |(a, b)| {
        let [a, b] = [a, b].map(|l| DynLayout::new((l[0].0, l[1].0, 2), (l[0].1, l[1].1, l[2].1)));
        let typed = Three::try_from(&a).unwrap().max_common_vector(Three::try_from(&b).unwrap());
        law::common_vector(&a, &b, typed);
        if crate::reference::is_injective(&a) && crate::reference::is_injective(&b) {
            assert_eq!(typed, a.max_common_vector(&b));
        }
        true
    });
}

#[test]
fn recasts() {
    trials!(|a, _, n, result| law::upcast(a, n, result), |a, _b, n| a.try_upcast(n);
        ((?, ?, ?):(?, ?, ?)), (1:0);
        ((4, (?, 2)):(1, (?, 0))), (1:0);
    );
    trials!(|a, _, _, result| law::upcast(a, 4, result), |a, _b, _n| a.try_upcast(ints!(4)), by_value a.try_upcast(4);
        ((?, 3):(1, ?)), (1:0);
    );
    trials!(|a, _, n, result| law::downcast(a, n, result), |a, _b, n| a.try_downcast(n);
        ((?, ?, ?):(?, ?, ?)), (1:0);
        ((4, (?, 2)):(1, (?, 0))), (1:0);
    );
}

#[test]
fn partitions() {
    trials!(BY_AGREEMENT, |a, _b, n| a.try_local_tile((n, ints!(2)), (n / 3, ..));
        (((?, ?), ?, 2):((?, ?), ?, 1)), (1:0);
    );
    trials!(BY_AGREEMENT, |a, b, n| a.try_local_partition(b, n);
        ((?, ?):(?, ?)), ((?, ?):(?, ?));
        (((2, ?), 6):((1, ?), ?)), ((2, 3):(3, 1));
    );
    trials!(BY_AGREEMENT, |a, b, n| a.try_thread_partition(b, n);
        ((?, ?):(?, ?)), (((?, 2), ?):((?, ?), ?));
    );
}
