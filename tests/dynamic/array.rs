//! The array operations, against index arithmetic.

use proptest::collection::vec;
use proptest::prelude::*;
use tile_algebra::dynamic::DynLayout;
use tile_algebra::layout::ResultLayouts;

use crate::random::{check, flat_layouts, layouts};
use crate::reference::{layout, moved_values, values};
use crate::windows::gather;

fn in_row_major_order(layout: &DynLayout) -> Vec<isize> {
    values(&layout.transpose())
}

#[test]
fn permutations_move_coordinates() {
    check((layouts(4), Just(vec![0, 1, 2, 3]).prop_shuffle()), |(a, mut axes)| {
        axes.retain(|&axis| axis < a.rank());
        let coord: Vec<usize> = a.mode_sizes_vec().iter().map(|size| size / 2).collect();
        let permuted: Vec<usize> = axes.iter().map(|&axis| coord[axis]).collect();
        assert_eq!(a.permute(&axes).offset(permuted), a.offset(coord));
        assert!(a.try_permute(&axes[1..]).is_err());
        true
    });
}

#[test]
fn flips_and_stepped_slices() {
    let inputs = (layouts(3), 0..2_usize, 0..4_usize, 0..20_usize, -4..5_isize);
    check(inputs, |(a, axis, start, end, step)| {
        let Ok(flipped) = a.try_flip(axis) else { return false };
        let mut indices: Vec<Vec<_>> =
            a.mode_sizes_vec().iter().map(|&n| (0..n).collect()).collect();
        indices[axis].reverse();
        assert_eq!(moved_values(&flipped), gather(&a, &indices));

        let size = indices[axis].len();
        let Ok(stepped) = a.try_step_slice(axis, start..end, step) else {
            assert!(step == 0 || start > size.min(end) || a.depth() > 1);
            return false;
        };
        assert!(start <= end);
        let range = start..end.min(size);
        let ordered: Vec<_> = if step < 0 { range.rev().collect() } else { range.collect() };
        indices[axis] = ordered.into_iter().step_by(step.unsigned_abs()).collect();
        assert_eq!(moved_values(&stepped), gather(&a, &indices));
        true
    });
}

#[test]
fn broadcasts_repeat_extents_of_one() {
    check((flat_layouts(2), vec(1..3_usize, 0..4)), |(a, other)| {
        let common = a.try_broadcast_with(&DynLayout::row_major(&other));
        let Ok(shape) = common.map(|common| common.mode_sizes_vec()) else {
            return false;
        };
        let repeated = a.broadcast_to(&shape);
        let last: Vec<usize> = shape.iter().map(|size| size - 1).collect();
        assert_eq!(repeated.mode_sizes_vec(), shape);
        assert_eq!(repeated.offset(last), a.offset(a.size() - 1));
        assert_eq!(repeated.filter(), a.filter());
        true
    });
}

#[test]
fn reshape_finds_a_view_exactly_when_one_exists() {
    check((layouts(4), vec(1..7_usize, 0..3)), |(a, mut shape)| {
        let given: usize = shape.iter().product();
        if a.size() % given != 0 {
            assert!(a.try_reshape(&shape).is_err());
            return false;
        }
        shape.insert(shape.len() / 2, a.size() / given);
        // The only possible stride of an axis is the offset of its index 1.
        let offsets = in_row_major_order(&a);
        let steps = DynLayout::row_major(&shape[..]).leaves().into_iter();
        let strides = steps.map(|(_, step)| offsets.get(step as usize).copied().unwrap_or(0));
        let candidate = DynLayout::new(&shape[..], strides.collect::<Vec<_>>());
        let expected =
            (in_row_major_order(&candidate) == offsets).then_some((shape.clone(), offsets));
        let found =
            a.try_reshape(&shape).ok().map(|r| (r.mode_sizes_vec(), in_row_major_order(&r)));
        assert_eq!(found, expected);
        found.is_some()
    });
}

#[test]
fn collapse_and_expand_undo_each_other() {
    check(flat_layouts(3), |a| {
        let a = a.append(&DynLayout::new(2, 100));
        let sizes = a.mode_sizes_vec();
        let (last, axes) = (a.rank() - 1, Vec::from_iter(0..a.rank() - 1));
        let shape = [sizes[..last].iter().product(), 2];
        let collapsed = a.try_collapse((axes, last));
        assert_eq!(collapsed.is_ok(), a.try_reshape(shape).is_ok());
        let Ok(collapsed) = collapsed else { return false };
        assert_eq!(collapsed.mode_sizes_vec(), shape);
        assert_eq!(in_row_major_order(&collapsed), in_row_major_order(&a));
        assert_eq!(values(&collapsed.expand((&sizes[..last], 2))), values(&a));
        true
    });
}

#[test]
fn groups_must_list_the_axes_in_order() {
    let a = DynLayout::row_major((2, 3, 4));
    for groups in ["((1,0),2)", "((0,1))", "((0,1),(),2)", "(0,1,2,3)", "()"] {
        let groups: tile_algebra::dynamic::DynTuple = groups.parse().unwrap();
        assert!(a.try_collapse(&groups).is_err(), "{groups}");
    }
    assert!(a.try_expand((2, 3)).is_err() && a.try_expand((2, 3, (2, 3))).is_err());
    assert_eq!(layout("(1,1):(5,7)").collapse(()), layout("():()"));
    assert_eq!(layout("():()").expand((1, 1)).mode_sizes_vec(), [1, 1]);
}

#[test]
fn contiguity() {
    check(layouts(3), |a| {
        let counting = Vec::from_iter(0..a.size() as isize);
        assert_eq!(a.is_col_major(), values(&a) == counting);
        assert_eq!(a.is_row_major(), in_row_major_order(&a) == counting);
        true
    });
}
