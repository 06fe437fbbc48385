//! Array shape operations, against ndarray and their definitions.

use crate::support::{numbered, refusal, seeded};
use ndarray::{ArrayD, Axis, IxDyn, Slice};
use proptest::prelude::*;
use tile_algebra::prelude::*;

type Triple = (usize, usize, usize);

/// The same logical array.
fn oracle(view: View<isize, impl FixedRank>) -> ArrayD<isize> {
    let shape: Vec<usize> = (0..view.rank()).map(|mode| view.mode_size(mode)).collect();
    ArrayD::from_shape_fn(IxDyn(&shape), |at| view[ndarray::Dimension::slice(&at)])
}

fn strided() -> impl Strategy<Value = Layout<Triple, (isize, isize, isize)>> {
    let stride = || prop::sample::select(vec![-6, -2, -1, 0, 1, 1, 2, 3, 4, 6, 12]);
    ((0..5usize, 1..5usize, 1..5usize), (stride(), stride(), stride()))
        .prop_map(|(shape, stride)| Layout::new(shape, stride))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..seeded() })]

    #[test]
    fn rearrangements_match_ndarray(layout in strided(), range in (0..3usize, 0..3usize), step in -3..4isize) {
        let (data, zero) = numbered();
        let view = View::with_origin(&data, zero, layout).unwrap();
        let array = oracle(view);
        prop_assert_eq!(oracle(view.permute(ints!((2, 0, 1)))), array.view().permuted_axes(IxDyn(&[2, 0, 1])));
        prop_assert_eq!(oracle(view.transpose()), array.t());
        prop_assert_eq!(oracle(view.unsqueeze(ints!(3))), array.view().insert_axis(Axis(3)));
        prop_assert_eq!(oracle(view.flip(ints!(0))), array.slice_axis(Axis(0), Slice::new(0, None, -1)));

        let (start, end) = (range.0, (range.0 + range.1).min(layout.mode_size(1)));
        let stepped = view.try_step_slice(ints!(1), (start, range.0 + range.1), step);
        prop_assert_eq!(stepped.is_ok(), step != 0 && start <= end);
        if let Ok(stepped) = stepped {
            prop_assert_eq!(oracle(stepped), array.slice_axis(Axis(1), Slice::from(start..end).step_by(step)));
        }
    }

    #[test]
    fn broadcasts_match_ndarray(shape in (0..3usize, 1..3usize), target in (0..3usize, 0..3usize, 1..4usize)) {
        let (data, zero) = numbered();
        let view = View::with_origin(&data, zero, Layout::new(shape, (-5, 2))).unwrap();
        let expected = oracle(view).broadcast(IxDyn(&[target.0, target.1, target.2])).map(|view| view.to_owned());
        prop_assert_eq!(view.try_broadcast_to(target).ok().map(oracle), expected);
    }

    #[test]
    fn a_reshape_is_given_exactly_when_one_exists(layout in strided(), rows in 1..9usize) {
        prop_assume!(layout.size() % rows == 0);
        let (data, zero) = numbered();
        let view = View::with_origin(&data, zero, layout).unwrap();
        let expected = oracle(view).into_shape_with_order((rows, layout.size() / rows)).unwrap();
        let step = |at| expected.get(at).copied().unwrap_or(0);
        let exists = expected.indexed_iter().all(|((i, j), &x)| x == i as isize * step((1, 0)) + j as isize * step((0, 1)));
        let reshaped = view.try_reshape(expected.dim()).ok().map(oracle);
        prop_assert_eq!(reshaped, exists.then(|| expected.clone().into_dyn()));
    }
}

#[test]
fn static_extents_give_static_results() {
    let layout = layout!((2, 3, 4):(24, 8, 1));
    assert_eq!(
        layout.step_slice(ints!(2), ints!((1, 9)), ints!(-2)),
        (layout!((2, 3, 2):(24, 8, -2)), 3)
    );
    assert_eq!(layout.reshape(ints!((3, 2, 1, 2, 2))), layout!((3, 2, 1, 2, 2):(16, 8, 0, 2, 1)));
    assert_eq!(layout.collapse(ints!(((0, 1), 2))).expand(ints!(((2, 3), 4))), layout);
    assert_eq!(
        layout!(((2, 3), 4):((1, 8), 2)).flip(ints!(0)),
        (layout!(((2, 3), 4):((-1, -8), 2)), 17)
    );
    let rows = 6;
    assert_eq!(
        layout!((rows, 8):(8, 1)).expand((rows, ints!((2, 4)))).to_string(),
        "(6,_2,_4):(_8,_4,_1)"
    );
}

#[test]
fn result_shapes_follow_numpy() {
    let matrix = row_major((2, 3));
    assert_eq!(
        refusal(row_major((2,)).try_broadcast_with(&row_major((3,)))),
        "broadcast_with: extents 2 and 3 do not broadcast"
    );
    assert_eq!(row_major((0,)).broadcast_with(&row_major((1,))).shape(), (0,));
    assert_eq!(
        matrix.broadcast_with(&row_major(ints!((5, 1, 3)))).shape(),
        (ints!(5), 2, ints!(3))
    );
    assert_eq!(matrix.broadcast_with(&layout!(():())), matrix);
    assert_eq!(refusal(matrix.try_reduced(5)), "reduced: there is no mode 5 in a layout of rank 2");
    assert!(matrix.try_reduced_keeping(5).is_err());
    assert_eq!(matrix.reduced_all_keeping().mode_sizes(), [1, 1]);
    assert_eq!(row_major((3,)).reduced(0), layout!(():()));
}

#[test]
fn mutable_views_do_not_broadcast() {
    let mut row = Owned::<u8, _>::zeros(row_major((1, 3))).unwrap();
    assert!(refusal(row.view_mut().try_broadcast_to((2, 3))).contains("mode 2:0 revisits"));
    assert!(row.view_mut().try_broadcast_along(ints!(0), 2).is_err());
    assert!(
        row.view_mut().try_broadcast_to((1, 1, 3)).is_ok()
            && row.view().try_broadcast_along(ints!(0), 2).is_ok()
    );
}

#[test]
fn every_kind_of_range_steps_as_on_a_slice() {
    let data: Vec<i32> = (0..7).collect();
    let row = View::new(&data, layout!(7:1)).unwrap();
    assert!(row.step_slice(ints!(0), 2..6, 3).iter().eq(data[2..6].iter().step_by(3)));
    assert!(row.step_slice(ints!(0), 2.., 2).iter().eq(data[2..].iter().step_by(2)));
    assert!(row.step_slice(ints!(0), ..5, -2).iter().eq(data[..5].iter().rev().step_by(2)));
    assert!(row.step_slice(ints!(0), 1..usize::MAX, 1).iter().eq(&data[1..]));
    assert_eq!(*row.step_slice(ints!(0), .., ints!(-3)).layout(), layout!((3):(-3)));
    assert!(row.try_step_slice(ints!(0), 8.., 1).is_err());
}
