//! Partitions among threads, against the coordinates that their laws give.

use crate::support::{refusal, seeded};
use proptest::prelude::*;
use tile_algebra::{
    layout::{TiledCopy, TiledMma, atoms::*, identity_layout, tiled_copy},
    prelude::*,
};

fn name(row: usize, column: usize) -> u32 {
    (1000 * row + column) as u32
}

/// Each element names its own coordinate.
fn named<L: FixedRank>(layout: L) -> Owned<u32, L> {
    let mut tensor = Owned::zeros(layout).unwrap();
    let rows = tensor.mode_size(0);
    tensor
        .iter_mut()
        .enumerate()
        .for_each(|(index, element)| *element = name(index % rows, index / rows));
    tensor
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_tile_of_a_view_is_refused_only_if_it_overhangs(size in (0..12_usize, 0..12_usize), tile in (1..6_usize, 1..6_usize), at in (0..4_usize, 0..4_usize)) {
        let matrix = named(row_major(size));
        let rows_fit = (at.0 + 1) * tile.0 <= size.0;
        let fits = rows_fit && (at.1 + 1) * tile.1 <= size.1;
        let corner = |view: Result<u32, _>| view.ok() == fits.then_some(name(at.0 * tile.0, at.1 * tile.1));
        prop_assert!(corner(matrix.try_local_tile(tile, at).map(|tile| tile[0])));
        if at.0 < size.0.div_ceil(tile.0) {
            prop_assert!(corner(matrix.try_local_tile(tile, at.0 + at.1 * size.0.div_ceil(tile.0)).map(|tile| tile[0])));
        }
        prop_assert_eq!(matrix.try_local_tile(tile, (at.0, ..)).is_ok(), rows_fit && size.1 % tile.1 == 0);
    }

    #[test]
    fn a_masked_share_holds_what_lies_inside(size in (1..40_usize, 1..20_usize), thread in 0..6_usize, pick in 0..99_usize) {
        fn check(matrix: View<u32, impl FixedRank>, thread: usize, pick: usize) {
            let [rows, columns] = matrix.mode_sizes();
            let at = (pick % rows.div_ceil(16), pick % columns.div_ceil(12));
            let copy = tiled_copy(layout!((2, 3):(3, 1)), layout!((4, 2):(2, 1)), ints!(2));
            let share = matrix.masked().local_tile(ints!((16, 12)), at).partition(copy, thread);
            assert_eq!(share.mode_sizes(), [8, 2, 2]);
            for (value, i, j) in row_major((8, 2, 2)).coordinates() {
                let row = 16 * at.0 + 8 * i + 4 * (thread / 3) + value / 2;
                let column = 12 * at.1 + 6 * j + 2 * (thread % 3) + value % 2;
                assert_eq!(share.get((value, i, j)), (row < rows && column < columns).then_some(&name(row, column)));
            }
        }
        check(named(row_major(size)).view(), thread, pick);
        check(named(Nz::<u32>::layout(size.0, size.1)).view(), thread, pick);
        check(named(Swizzle::<2, 0, 3>.over(col_major(size))).view(), thread, pick);
    }

    #[test]
    fn masked_shares_of_edge_tiles_write_each_element_once(size in (0..25_usize, 0..25_usize)) {
        // Neither do the threads divide the tile, nor the tiles the matrix.
        let copy = tiled_copy(layout!((3, 2):(1, 3)), layout!((1, 2):(0, 1)), ints!(1));
        let mut counts = Owned::<u8, _>::zeros(row_major(size)).unwrap();
        for (_, tile) in counts.tiles_mut(ints!((10, 7))) {
            for mut share in tile.masked().shares(copy).collect::<Vec<_>>() {
                (0..share.size()).for_each(|index| _ = share.get_mut(index).map(|count| *count += 1));
            }
        }
        prop_assert!(counts.iter().all(|&count| count == 1));
    }
}

#[test]
fn a_masked_tile_does_not_reach_into_the_next() {
    let matrix = named(row_major((20, 4)));
    let tile = matrix.view().masked().local_tile((10, 4), (0, 0));
    assert!(
        refusal(tile.try_local_partition(layout!((4, 1):(1, 0)), 3))
            .contains("outside the 10 elements")
    );
}

#[test]
fn all_mutable_shares_of_an_accumulator_are_live_at_once() {
    let mma = TiledMma::new(Sm80M16N8K8F16, layout!((2, 2):(2, 1)));
    let mut owners = Owned::from_fn(col_major((64, 16)), |_| None).unwrap();
    let mut shares: Vec<_> = owners.view_mut().shares(mma.c()).collect();
    for (thread, share) in shares.iter_mut().enumerate() {
        share.iter_mut().for_each(|owner| assert_eq!(owner.replace(thread), None));
    }
    for ((row, column), &owner) in owners.indexed_iter() {
        assert_eq!(
            owner,
            Some(32 * (2 * (row / 16 % 2) + column / 8) + 4 * (row % 8) + column % 8 / 2)
        );
    }
}

#[test]
fn ldmatrix_fills_the_registers_of_an_operand() {
    fn check(
        operand: TiledCopy<impl PlainLayout, impl IntTuple>,
        tile: impl IntTuple,
        atom: impl CopyAtom,
    ) {
        let (matrix, load) = (named(layout!((64, 32):(32, 1))), operand.tile_to_shape(tile));
        for thread in (0..load.threads()).step_by(7) {
            let expected = matrix.partition(operand, thread);
            let mut registers = Array::from_fn(expected.fragment_layout(), |_| u32::MAX);
            let mut received = registers.view_mut().retile(operand, load.destination(atom));
            let (per_issue, per_row) =
                (atom.destination().mode_size(1), atom.source().mode_size(1));
            for index in 0..received.size() {
                let element = atom.destination().offset((thread % 32, index % per_issue));
                let place = (0..).find(|&place| atom.source().offset(place) == element).unwrap();
                let rows = matrix.partition(load.source(atom), thread / 32 * 32 + place % 32);
                received[index] = rows[index / per_issue * per_row + place / 32];
            }
            assert!(registers.iter().eq(expected));
        }
    }
    let mma = TiledMma::new(Sm80M16N8K16F16, layout!((2, 2):(1, 2)));
    check(mma.a(), ints!((32, 16)), LdMatrixX1);
    check(mma.b(), ints!((32, 16)), LdMatrixX4);
    check(mma.b(), ints!((16, 32)), LdMatrixX2Trans);
}

#[test]
fn basis_strides_merge_only_within_an_entry() {
    let split = identity_layout(ints!((8, 8))).logical_divide(ints!((2, 2)));
    assert_eq!(split.coalesce().to_string(), "(_8,_8):(_1@0,_1@1)");
    // As numbers, the strides 1 and 2 would continue each other.
    let mixed = split.fix(((.., 0), (0, ..)));
    assert_eq!(mixed.coalesce().to_string(), "(_2,_4):(_1@0,_2@1)");
    assert!(refusal(identity_layout(8).compose(layout!(2:-1)).try_at(1)).ends_with("index -1"));
}
