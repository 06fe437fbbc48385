//! Each element of a view is its parent's element at the matching coordinate.

use crate::support::{numbered, refusal, seeded};
use proptest::prelude::*;
use tile_algebra::prelude::*;

type Pair = (usize, usize);

/// Slices a matrix and checks the result, if there is one.
fn slice_matches(parent: View<isize, impl FixedRank>, origin: Pair, extent: Pair) -> bool {
    let Ok(window) = parent.try_slice(origin, extent) else { return false };
    let [rows, columns] = parent.mode_sizes();
    let expected = (extent.0.min(rows - origin.0), extent.1.min(columns - origin.1));
    assert_eq!(window.mode_sizes(), [expected.0, expected.1]);
    let at = col_major(expected).coordinates();
    assert!(window.iter().eq(at.clone().map(|(i, j)| &parent[(origin.0 + i, origin.1 + j)])));
    assert!(window.iter().copied().collect::<Vec<_>>().into_iter().eq(at.map(|at| window[at])));
    assert_eq!(
        window.iter().sum::<isize>(),
        (0..window.size()).map(|index| window[index]).sum::<isize>()
    );
    true
}

fn lines_match(parent: View<isize, impl FixedRank>) {
    let [rows, columns] = parent.mode_sizes();
    for row in 0..rows {
        assert!(parent.fix((row, ..)).iter().eq((0..columns).map(|column| &parent[(row, column)])));
    }
    assert!(
        parent
            .transpose()
            .iter()
            .eq(col_major((columns, rows)).coordinates().map(|(j, i)| &parent[(i, j)]))
    );
}

fn pair(limit: usize) -> impl Strategy<Value = Pair> {
    (0..limit, 0..limit)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn flat_slices(shape in pair(7), stride in (-9..10isize, -9..10isize), origin in pair(8), extent in pair(8)) {
        let (data, zero) = numbered();
        let parent = View::with_origin(&data, zero, Layout::new(shape, stride)).unwrap();
        prop_assert_eq!(slice_matches(parent, origin, extent), origin.0 <= shape.0 && origin.1 <= shape.1);
        lines_match(parent);
    }

    #[test]
    fn nested_slices(
        shape in ((1..4usize, 1..4usize, 1..3usize), 0..4usize),
        stride in ((-3..4isize, -4..7isize, 0..13isize), -9..10isize),
        origin in (0..8usize, 0..2usize),
        extent in (0..13usize, 1..4usize),
    ) {
        let (data, zero) = numbered();
        let parent = View::with_origin(&data, zero, Layout::new(shape, stride)).unwrap();
        slice_matches(parent, origin, extent);
        prop_assert!(slice_matches(parent, (0, 0), (usize::MAX, usize::MAX)));
        lines_match(parent);
    }

    #[test]
    fn slices_of_fractal_slices(shape in (1..40usize, 1..14usize), first in pair(9), second in pair(6), extent in pair(20)) {
        let (data, zero) = numbered();
        let data: Vec<i64> = data[zero..].iter().map(|&x| x as i64).collect();
        let parent = View::new(&data, Nz::<i64>::layout(shape.0, shape.1)).unwrap();
        let aligned = first.0 <= shape.0 && first.1 <= shape.1 && first.1 % 4 == 0;
        let outer = parent.try_tail(first);
        prop_assert!(outer.is_ok() || !aligned);
        if let Ok(inner) = outer.and_then(|outer| outer.try_slice(second, extent)) {
            for ((i, j), element) in inner.indexed_iter() {
                prop_assert_eq!(element, &parent[(first.0 + second.0 + i, first.1 + second.1 + j)]);
            }
        }
    }

    #[test]
    fn swizzled_slices(origin in pair(9), extent in pair(9)) {
        let (data, zero) = numbered();
        let parent = View::with_origin(&data, zero, Swizzle::<2, 1, 3>.over(layout!((8, 8):(8, 1)))).unwrap();
        prop_assert!(slice_matches(parent, origin, extent));
        lines_match(parent.slice(origin, extent));
    }

    #[test]
    fn slice_squeeze_batch_chains(shape in (1..4usize, 1..5usize, 1..5usize), batch in 0..4usize, origin in pair(4)) {
        let (data, zero) = numbered();
        let (batches, rows, columns) = shape;
        let layout = layout!((batches, 1, rows, columns):({ -50 }, 7, 1, rows));
        let parent = View::with_origin(&data, zero, layout).unwrap();
        let chain = parent.squeeze(ints!(1)).try_batch(batch).and_then(|matrix| matrix.try_tail(origin));
        prop_assert_eq!(chain.is_ok(), batch < batches && origin.0 <= rows && origin.1 <= columns);
        for ((i, j), element) in chain.iter().flat_map(|tail| tail.indexed_iter()) {
            prop_assert_eq!(element, &parent[(batch, 0, origin.0 + i, origin.1 + j)]);
        }
    }

    #[test]
    fn compositions_stay_among_their_parents_coordinates(
        shape in (0..5usize, 1..5usize),
        tiler in ((0..5usize, 1..4usize), (-1..7isize, 0..9isize)),
    ) {
        let (mut data, zero) = numbered();
        let mut parent = ViewMut::with_origin(&mut data, zero, Layout::new(shape, (8, 1))).unwrap();
        let tiler = Layout::new(tiler.0, tiler.1);
        let mut indices = crate::support::offsets(tiler);
        if let Ok(composed) = parent.view().try_compose(tiler) {
            prop_assert!(composed.iter().eq(indices.iter().map(|&index| &parent[index as usize])));
        }
        let accepted = parent.view_mut().try_compose(tiler).is_ok();
        indices.sort();
        indices.dedup();
        prop_assert!(!accepted || indices.len() == tiler.size());
    }
}

#[test]
fn a_derived_view_cannot_reach_a_sibling() {
    let mut data = [0; 32];
    let mut left = ViewMut::new(&mut data, layout!((4, 4):(8, 1))).unwrap();
    assert_eq!(
        refusal(left.view().try_compose((1, 8))),
        "compose: the result reaches index 7, outside the 4 elements it was cut from"
    );
    assert!(
        left.view().try_zipped_divide((3, 2)).is_err()
            && left.view().try_local_tile((3, 2), (1, 0)).is_err()
    );
    assert!(left.view().try_compose(Layout::new(2, 0)).is_ok());
    assert!(left.view_mut().try_compose(Layout::new(2, 0)).is_err());
    assert!(left.view_mut().try_logical_divide(Layout::new((2, 2), (1, 0))).is_err());
    left.view_mut()
        .local_partition(col_major((2, 2)), 3)
        .iter_mut()
        .for_each(|element| *element = 1);
    assert_eq!((0..32).filter(|&at| data[at] == 1).collect::<Vec<_>>(), [9, 11, 25, 27]);
}

#[test]
fn an_empty_view_has_no_part_with_elements() {
    let empty = View::<u8, _>::new(&[], layout!((3, { 0 }):(1, 0))).unwrap();
    assert_eq!(refusal(empty.try_mode(ints!(0))), "mode: an extent of 0 leaves nothing to work on");
    assert!(
        empty.try_select(ints!((0))).is_err()
            && empty.try_compose((3,)).is_err()
            && empty.try_filter().is_err()
    );
    assert!(empty.try_fix((.., 0)).is_err() && empty.try_broadcast_to((3, 1)).is_err());
    assert!(View::<u8, _>::new(&[], row_major((0, 2, 2))).unwrap().try_batch(0).is_err());
}

#[test]
fn views_keep_their_location_and_hint() {
    let data = [0.0f32; 24];
    let global = View::new(&data, row_major(ints!((1, 2, 3, 4)))).unwrap();
    let before = global.batch(0);
    let after = global
        .with_cache_hint(CacheHint::Persistent)
        .squeeze(ints!(0))
        .batch(1)
        .tiles((2, 2))
        .tile((1, 1));
    assert_eq!(
        (before.cache_hint(), after.view().cache_hint()),
        (CacheHint::Normal, CacheHint::Persistent)
    );

    let local =
        global.into_local(Ub).squeeze(ints!(0)).batch(1).tiles((2, 2)).tile((1, 1)).fix((0, ..));
    let _: View<f32, _, Ub> = local;
    assert_eq!(format!("{local:?}"), "UB (2) of (2) in (2):(_1) [0.0, 0.0]");
}

#[test]
fn owners_lend_views_directly() {
    let matrix = Owned::from_iter(0.., row_major((3, 4))).unwrap();
    assert!(matrix.fix((1, ..)).iter().eq(&[4, 5, 6, 7]));
    assert_eq!(matrix.transpose()[(3, 2)], matrix[(2, 3)]);
}
