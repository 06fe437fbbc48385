//! Slices, tails, fixed coordinates and batches, including the cases that the Ascend tensor API gets wrong.

use crate::support::{panic_message, refusal};
use tile_algebra::prelude::*;

fn fractal() -> Layout!(((16, ?), (16, ?)):((16, 256), (1, ?))) {
    Nz::<f16>::layout(32, 48).plain()
}

#[test]
fn leafwise_slices_clamp_and_stay_static() {
    assert_eq!(
        layout!((6, 8):(8, 1)).slice(ints!((4, 2)), ints!((4, 4))),
        (layout!((2, 4):(8, 1)), 34)
    );
    assert_eq!(
        layout!((6, 8):(8, 1)).slice((ints!(4), 2), (ints!(4), ..)).0.to_string(),
        "(_2,6):(_8,_1)"
    );
    assert_eq!(row_major((6, 8)).slice((1, 1), (usize::MAX, 0)).0.shape(), (5, 0));
    assert_eq!(
        layout!((3, (4, 5)):(20, (5, 1))).slice((1, (2, 3)), (9, (9, 1))).0.shape(),
        (2, (2, 1))
    );
}

#[test]
fn logical_slices_keep_inner_extents() {
    let shown = |(layout, offset): (_, isize)| format!("{offset} + {layout}");
    assert_eq!(
        shown(fractal().slice((16, 16), (16, 32))),
        "768 + ((_16,1),(_16,2)):((_16,_256),(_1,512))"
    );
    assert_eq!(
        shown(fractal().slice((16, 32), (64, 64))),
        "1280 + ((_16,1),(_16,1)):((_16,_256),(_1,512))"
    );
    assert_eq!(NdExt::layout(5, 7).plain().slice((1, 2), (3, 9)).0.mode_sizes(), [3, 5]);
}

#[test]
fn batched_slices_clamp_each_batch_mode() {
    let (window, offset) =
        Nz::<f16>::batched((3, 4), 32, 48).slice((2, 1, (16, 16)), (5, 2, (16, 20)));
    assert_eq!((window.extent(), offset), ((1, 2, (16, 20)), 9 * 1536 + 768));
    assert!(window.to_string().starts_with("NZ"));
}

#[test]
fn a_layout_lends_its_shape_as_a_window() {
    let window = Zz::<f16>::layout(16, 32).plain();
    let (sliced, offset) = fractal().slice(((0, 1), (0, 2)), window);
    assert_eq!((sliced.shape(), offset), (((16, 1), (16, 1)), 1280));
}

#[test]
fn an_origin_may_reach_the_end_but_not_pass_it() {
    assert_eq!(row_major((6, 8)).tail((6, 0)).0.size(), 0);
    assert_eq!(
        refusal(row_major((6, 8)).try_tail((7, 0))),
        "tail: index 7 is out of range for extent 6"
    );
    assert_eq!(
        panic_message(|| row_major((6, 8)).slice((0, 9), (1, 1))),
        "slice: index 9 is out of range for extent 8"
    );
}

#[test]
fn a_window_may_not_leave_a_fractal_that_it_starts_inside() {
    let nz = Nz::<f16>::layout(32, 48);
    assert_eq!(
        refusal(nz.try_slice((0, 8), (16, 16))),
        "slice: a window at 8 of extent 16 cuts across blocks of 16"
    );
    assert!(fractal().try_slice((0, 8), (16, 16)).is_err());
    let (inside, offset) = nz.slice((0, 8), (16, 8));
    assert_eq!(offset + inside.offset((3, 7)), nz.offset((3, 15)));
}

#[test]
fn an_unaligned_window_never_passes_its_parents_end() {
    let nz = Nz::<f16>::layout(32, 48);
    let (rows, offset) = nz.slice((8, 0), (32, 16));
    assert_eq!((rows.extent(), offset + rows.offset((23, 15))), ((24, 16), nz.offset((31, 15))));
    assert!(fractal().try_slice((8, 0), (32, 16)).is_err());
}

#[test]
fn a_ragged_window_does_not_grow() {
    assert_eq!(Nz::<f16>::layout(32, 48).slice((0, 0), (5, 5)).0.extent(), (5, 5));
    assert_eq!(Nz::<f16>::layout(20, 40).slice((16, 32), (16, 16)).0.extent(), (4, 8));
    assert_eq!(
        refusal(fractal().try_slice((0, 0), (5, 5))),
        "slice: a window at 0 of extent 5 cuts across blocks of 16"
    );
}

#[test]
fn shortening_every_fractal_drops_the_tag() {
    let (gapped, offset) = Nz::<f16>::layout(32, 48).tail(((4, 0), (0, 1)));
    assert_eq!(
        (gapped.plain().to_string(), offset),
        ("((12,2),(16,2)):((_16,_256),(_1,512))".into(), 576)
    );
    assert!(!gapped.to_string().contains("NZ"));
    assert!(
        Nz::<f16>::layout(20, 48).try_tail(((4, 0), (0, 1))).is_err(),
        "that would expose padding"
    );
}

#[test]
fn fixing_keeps_each_marked_part_as_a_mode() {
    let layout = layout!((8, (4, 2)):(1, (8, 32)));
    assert_eq!(layout.fix((.., (1, ..))), (layout!((8, 2):(1, 32)), 8));
    assert_eq!(layout.fix((3, ..)), (layout!(((4, 2)):((8, 32))), 3));
    assert_eq!(layout.fix((3, 5)), (layout!(():()), 43));
    assert_eq!(layout.fix(..), (layout, 0));
    assert_eq!(refusal(layout.try_fix((8, ..))), "fix: index 8 is out of range for extent 8");
    assert_eq!(Nz::<f16>::layout(20, 40).fix((17, ..)).0.size(), 40);
}

#[test]
fn batches_are_checked_and_lose_no_mode() {
    assert_eq!(layout!((4, (2, 3)):(6, (3, 1))).batch(3), (layout!((2, 3):(3, 1)), 18));
    assert_eq!(layout!((4, 2, 3):(6, 3, 1)).batch(ints!(1)), (layout!((2, 3):(3, 1)), 6));
    assert_eq!(
        layout!((2, (3, 4), 5, 6):(1, (2, 6), 24, 120)).batch(1).0,
        layout!(((3, 4), 5, 6):((2, 6), 24, 120))
    );
    assert_eq!(
        refusal(Nd::batched(4, 2, 3).try_batch(4)),
        "batch: index 4 is out of range for extent 4"
    );
}
