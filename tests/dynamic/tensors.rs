//! Tensors over layouts of run-time rank, and conversions to and from typed layouts.

use std::collections::BTreeSet;

use proptest::collection::vec;
use tile_algebra::dynamic::{DynLayout, DynSwizzle, DynTiledCopy};
use tile_algebra::layout::Refusal;
use tile_algebra::prelude::*;

use crate::random::{check, layouts};
use crate::reference::{image, layout, values};

type Part<E> = Result<Tensor<E, DynLayout>, LayoutError>;

/// Applies operation number `$choice` to a shared or a mutable view.
macro_rules! derive {
    ($view:expr, $choice:expr, $tiler:expr, $n:expr) => {{
        let (view, tiler, n): (_, &DynLayout, &[usize]) = ($view, $tiler, $n);
        let (rank, size) = (view.rank(), view.size());
        let part: Part<_> = match $choice {
            0 => view.try_compose(tiler),
            1 => view.try_compose((n[0], ..)),
            2 => view.try_compose([tiler]),
            3 => view.try_logical_divide(tiler),
            4 => view.try_zipped_divide([tiler]),
            5 => view.try_flat_divide(&n[..rank.min(2)]),
            6 => view.try_local_tile([n[0]], [n[1]]),
            7 => view.try_local_partition(tiler, n[0]),
            8 => view.try_thread_partition(tiler, n[0]),
            9 => {
                view.try_slice(vec![n[0]; rank], vec![n[1]; rank]).and_then(|v| v.try_select(&[0]))
            }
            10 => view.try_tail(vec![n[0]; rank]).and_then(|v| v.try_compose([1])),
            11 => view.try_step_slice(0, n[0]..99, n[1] as isize - 2),
            12 => view.try_flip(n[0]).and_then(|v| v.try_reshape([size])),
            13 => view.try_mode(n),
            14 => view.try_local_tile(tiler, n[0]),
            15 => view.try_local_tile_projected((n[0], 5, 2), (n[1], 9, ..), (1, .., 1)),
            16 => view.try_local_partition_projected(tiler, n[0], (.., 1)),
            17 => DynTiledCopy::try_new(tiler.clone(), tiler.cosize())
                .and_then(|copy| view.try_partition(&copy, n[0])),
            _ => Ok(view.filter().transpose()),
        };
        part
    }};
}

#[test]
fn a_derived_view_stays_in_its_parent_and_a_mutable_one_never_overlaps() {
    for choice in 0..19 {
        let derived = std::cell::Cell::new(0);
        check((layouts(3), layouts(2), vec(0..4_usize, 2)), |(parent, tiler, n)| {
            let own = image(&parent);
            let lowest = *own.first().unwrap();
            let mut offsets = Vec::from_iter(lowest..=*own.last().unwrap());
            let origin = lowest.unsigned_abs();
            let shared = View::with_origin(&offsets, origin, parent.clone()).unwrap();
            if let Ok(part) = derive!(shared, choice, &tiler, &n) {
                assert!(part.iter().all(|offset| own.contains(offset)));
            }
            let Ok(exclusive) = ViewMut::with_origin(&mut offsets, origin, parent) else {
                return false;
            };
            if let Ok(part) = derive!(exclusive, choice, &tiler, &n) {
                let reached: BTreeSet<isize> = part.iter().copied().collect();
                assert!(reached.is_subset(&own) && reached.len() == part.size());
                derived.set(derived.get() + 1);
            }
            true
        });
        assert!(derived.get() >= 5, "operation {choice} made only {} views", derived.get());
    }
}

#[test]
fn views_are_checked_by_coordinate_and_not_by_span() {
    let mut data = [0; 32];
    let mut left_half = ViewMut::new(&mut data, layout("(4,4):(8,1)")).unwrap();
    let error = left_half.view_mut().try_compose((1, 8)).unwrap_err();
    assert!(matches!(error.reason(), Refusal::Overhang { reach: 7, size: 4, .. }));
    assert!(left_half.view().try_compose(layout("2:0")).is_ok());
    assert!(left_half.try_compose(layout("2:0")).is_err());
    assert!(View::new(&[0; 9], layout("8:1")).unwrap().try_logical_divide(3).is_err());
    assert!(View::<u8, _>::new(&[], layout("(3,0):(1,3)")).unwrap().try_mode(0).is_err());
}

#[test]
fn only_the_tiles_that_are_taken_must_lie_inside() {
    let matrix = View::new(&[0; 140], layout("(7,5,2):(10,1,70)")).unwrap();
    for (i, j) in (0..3).flat_map(|i| (0..3).map(move |j| (i, j))) {
        let is_interior = i < 2 && j < 2;
        assert_eq!(matrix.clone().try_local_tile((3, 2), (i, j)).is_ok(), is_interior);
        assert_eq!(matrix.clone().try_local_tile((3, 2), 9 + i + 3 * j).is_ok(), is_interior);
        assert_eq!(matrix.clone().try_local_tile((3, 5), (i, ..)).is_ok(), i < 2);
        assert!(matrix.clone().try_local_tile((3, 2), (i, ..)).is_err());
    }

    let repeats = DynTiledCopy::new(layout("(2,2):(1,0)"), 2);
    assert!(View::new(&[0; 4], layout("4:1")).unwrap().try_partition(&repeats, 1).is_ok());
    assert!(ViewMut::new(&mut [0; 4], layout("4:1")).unwrap().try_partition(&repeats, 1).is_err());
}

#[test]
fn constructors_check_a_run_time_layout_as_any_other() {
    assert!(Owned::from_vec(vec![0; 4], DynLayout::row_major((3, 3))).is_err());
    assert!(View::new(&[0; 3], layout("3:-1")).is_err());
    assert!(ViewMut::new(&mut [0; 9], layout("(3,2):(1,2)")).is_err());
    assert!(ViewMut::new(&mut [0; 9], layout("(3,2):(2,3)")).is_ok());
}

#[test]
fn from_fn_passes_an_index_for_each_mode() {
    for shape in [&[][..], &[3], &[2, 3]] {
        let tensor = Owned::from_fn(DynLayout::row_major(shape), |index| index).unwrap();
        assert_eq!(tensor.size(), shape.iter().product::<usize>());
        for index in tensor.layout().coordinates() {
            assert_eq!((index.len(), &tensor[&index]), (shape.len(), &index));
        }
    }
}

#[test]
fn indexing_takes_flat_and_nested_coordinates() {
    let nested = layout("((2,(2,2)),3,()):((1,(6,12)),2,())");
    let data = Vec::from_iter(0..24);
    let view = View::new(&data, nested.clone()).unwrap();
    assert!(view.iter().copied().eq(values(&nested)));
    assert_eq!(
        [view[21], view[[5, 2, 0]], view[((1, (0, 1)), 2, ())], view[((1, 2), 2, 0)]],
        [17; 4]
    );
    assert_eq!(
        [view.get(24), view.get((0, 0)), view.get((8, 0, 0)), view.get((0, (0, 0), 0))],
        [None; 4]
    );
    let repeated = view.fix((0, .., 0)).broadcast_to([2, 3]);
    assert!(repeated.iter().eq(&[0, 0, 2, 2, 4, 4]));
}

#[test]
fn swizzled_tensors_are_bounded_by_their_swizzled_offsets() {
    let swizzled = DynSwizzle::new(2, 1, 2).over(layout("(5,2):(2,1)"));
    let data = Vec::from_iter(0..12);
    assert!(View::new(&data[..10], swizzled.clone()).is_err());
    let view = View::new(&data, swizzled).unwrap();
    assert!(view.slice((3, 0), (2, 2)).fix((.., 1)).iter().eq(&[7, 11]));
}

#[test]
fn result_layouts_have_run_time_rank() {
    let matrix = DynLayout::col_major((4, 1));
    let common = DynLayout::row_major((5, 4, 3));
    assert_eq!(matrix.broadcast_with(&row_major((5, 1, 3))), common);
    assert_eq!(row_major((5, 1, 3)).broadcast_with(&matrix), common);
    assert_eq!(matrix.reduced_all_keeping(), DynLayout::row_major((1, 1)));
}

#[test]
fn conversions_keep_nesting_and_values() {
    let rows = 3;
    let typed = layout!((rows, (2, 2), ()):(-4, (1, 2), ()));
    let untyped = DynLayout::from(typed);
    assert_eq!(untyped, layout("(3,(2,2),()):(-4,(1,2),())"));
    assert_eq!(untyped, DynLayout::new(typed.shape(), typed.stride()));
    assert_eq!(untyped.try_into(), Ok(typed));

    type Rows = Layout<(usize, usize), (isize, Ints!(1))>;
    for (text, reason) in [
        ("(2,3):(1,2)", "the type fixes a value at 1, but it is 2"),
        ("(2,3,4):(12,4,1)", "expected 2 entries, one per mode, but found 3"),
        ("(2,(3)):(3,(1))", "a tuple of 1 entries stands where the layout has a single integer"),
        ("6:1", "a single entry stands where the layout has 2 nested modes"),
    ] {
        assert_eq!(Rows::try_from(layout(text)).unwrap_err().reason().to_string(), reason);
    }
}

/// Each call is spelled once, for a typed tensor and for one of run-time rank.
#[test]
fn both_kinds_of_tensor_take_the_same_arguments() {
    let typed = Owned::from_iter(0..24, row_major((2, 1, 3, 4))).unwrap();
    let untyped = Owned::from_iter(0..24, DynLayout::row_major((2, 1, 3, 4))).unwrap();
    macro_rules! same {
        ($($name:ident $arguments:tt),* $(,)?) => {$(
            assert_eq!(typed.$name $arguments, untyped.$name $arguments, stringify!($name));
        )*};
    }
    same!(
        transpose(),
        permute(ints!((2, 0, 3, 1))),
        select(ints!((3, 0))),
        mode(ints!(2)),
        squeeze_exact(ints!(1)),
        fix((1, 0, .., ..)),
        slice((0, 0, 1, 1), (.., 1, 5, 2)),
        tail((1, 0, 2, 1)),
        reshape((6, 4)),
        collapse(ints!(((0, 1), (2, 3)))),
        expand((2, 1, 3, (2, 2))),
        broadcast_to((5, 2, 2, 3, 4)),
    );
    assert_eq!(typed.step_slice(ints!(3), 1.., -2), untyped.step_slice(3, 1.., -2));
    assert_eq!(typed.group(ints!((1, 3))), untyped.group(1..3));
    assert_eq!(untyped.layout().mode_sizes(), typed.mode_sizes::<4>());
    assert_eq!(untyped.layout().reduced(2), typed.layout().reduced(2).into());
}
