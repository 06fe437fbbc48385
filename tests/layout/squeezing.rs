//! Squeezing never drops an element.

use crate::support::refusal;
use tile_algebra::prelude::*;

#[test]
fn by_index_only_static_ones_go() {
    let (one, five) = (1, 5);
    let layout = layout!((1, 4, one, five, (1, 1), (1, 2)):(9, 1, 4, 4, (0, 0), (0, 20)));
    assert_eq!(
        layout.squeeze(ints!((5, 4, 3, 2, 1, 0, 0, 11))),
        layout!((4, one, five, (1, 2)):(1, 4, 4, (0, 20)))
    );
    assert_eq!(layout.squeeze(ints!(1)), layout);
}

#[test]
fn a_lone_nested_mode_is_unwrapped() {
    assert_eq!(layout!((1, (2, 3)):(6, (3, 1))).squeeze(ints!(0)), layout!((2, 3):(3, 1)));
    assert_eq!(layout!((4, 1):(1, 4)).squeeze(ints!(1)), layout!((4):(1)));
    assert_eq!(layout!((1, 1):(1, 1)).squeeze(ints!((0, 1))), layout!(():()));
}

#[test]
fn exact_squeezing_checks_run_time_sizes() {
    assert_eq!(row_major((1, 4, (1, 1))).squeeze_exact(ints!((0, 2))).shape(), (4,));
    assert_eq!(
        refusal(row_major((3, 4)).try_squeeze_exact(ints!(0))),
        "squeeze_exact: mode 0 has size 3, not 1"
    );
    assert_eq!(
        refusal(row_major((3, (1, 2))).try_squeeze_exact(ints!(1))),
        "squeeze_exact: mode 1 has size 2, not 1"
    );
    assert!(row_major((0, 4)).try_squeeze_exact(ints!(0)).is_err());
}

#[test]
fn by_pattern_tuples_shrink_from_the_inside() {
    let layout = layout!((1, (1, (2, 3))):(0, (0, (3, 1))));
    assert_eq!(layout.squeeze_by(ints!((1, (1, (.., ..))))), layout!((2, 3):(3, 1)));
    assert_eq!(layout!((1, 4):(0, 1)).squeeze_by((ints!(1), ..)), layout!((4):(1)));
    assert_eq!(layout!((2, (4)):(4, (1))).squeeze_by(ints!((1, (1)))), layout!((2, 4):(4, 1)));
    assert_eq!(row_major((3, 4)).squeeze_by(ints!((1, 1))), row_major((3, 4)));
}

#[test]
fn no_empty_mode_remains() {
    assert_eq!(
        layout!(((1, 1), 4, 5):((0, 0), 5, 1)).squeeze_by(ints!(((1, 1), .., ..))),
        layout!((4, 5):(5, 1))
    );
}

#[test]
fn a_tag_stays_only_with_its_matrix() {
    assert_eq!(Nz::<f16>::batched(ints!(1), 20, 40).squeeze(ints!(0)), Nz::<f16>::layout(20, 40));
    assert_eq!(Nz::<f16>::batched(1, 20, 40).squeeze_exact(ints!(0)), Nz::<f16>::layout(20, 40));
    assert_eq!(
        Nz::<f16>::batched(ints!(1), 20, 40).squeeze_by(ints!((1, (.., ..)))),
        Nz::<f16>::layout(20, 40)
    );
    let row = Nz::<f16>::layout(ints!(1), 40).squeeze(ints!(0));
    assert_eq!(
        (row.mode_sizes(), row.offset(39), row.to_string().contains("NZ")),
        ([40], 519, false)
    );
}
