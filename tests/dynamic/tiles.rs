//! Tiles of views whose layout has a run-time rank.

use proptest::collection::vec;
use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::random::{check, layouts};
use crate::reference::{image, layout};

#[test]
fn tiles_hold_each_element_once_and_in_its_place() {
    check((layouts(4), vec(1..9_usize, 4)), |(parent, extents)| {
        let own = image(&parent);
        let lowest = own.first().copied().unwrap_or(0);
        let offsets = Vec::from_iter(lowest..=own.last().copied().unwrap_or(0));
        let view = View::with_origin(&offsets, lowest.unsigned_abs(), parent.clone()).unwrap();
        let shape = Vec::from_iter(extents.into_iter().cycle().take(parent.rank()));
        let Ok(tiles) = view.try_tiles(&shape) else { return false };
        let mut count = 0;
        for (position, tile) in tiles.clone() {
            assert_eq!(tiles.tile(&position).layout(), tile.layout());
            for (inside, &offset) in tile.indexed_iter() {
                let at = (0..shape.len()).map(|mode| position[mode] * shape[mode] + inside[mode]);
                assert_eq!(offset, parent.offset(Vec::from_iter(at)));
                count += 1;
            }
        }
        assert_eq!(count, parent.size());
        true
    });
}

#[test]
fn tiles_agree_with_those_of_a_typed_view() {
    let data = Vec::from_iter(0..120);
    let typed = View::new(&data, row_major(((4, 6), 5))).unwrap();
    for rows in 1..26 {
        let Ok(expected) = typed.try_tiles((rows, 2)) else {
            assert!(rows % 4 != 0 && 4 % rows != 0, "{rows}");
            continue;
        };
        let found = typed.into_dyn().tiles((rows, 2));
        assert_eq!(found.len(), expected.len());
        for ((position, tile), ((i, j), same)) in
            found.into_iter().rev().zip(expected.into_iter().rev())
        {
            assert!(position == [i, j] && tile == same);
        }
    }
    let (nested, same) = (typed.into_dyn().tiles(((3, 4), 2)), typed.tiles(((3, 4), 2)));
    assert_eq!(nested.grid(), [2, 2, 3]);
    assert_eq!(nested.tile(((1, 1), 2)), same.tile(((1, 1), 2)));
}

#[test]
fn mutable_tiles_go_to_other_threads() {
    let mut data = [0; 15];
    let view = ViewMut::new(&mut data, DynLayout::col_major((5, 3))).unwrap();
    std::thread::scope(|scope| {
        for (number, (_, mut tile)) in view.tiles_mut((3, 2)).into_iter().enumerate() {
            scope.spawn(move || tile.iter_mut().for_each(|element| *element += number + 1));
        }
    });
    assert_eq!(data, [1, 1, 1, 2, 2, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4]);
}

#[test]
fn refusals_name_the_numbers() {
    let view = || View::new(&[0; 64], layout("((4,3),2):((1,8),32)")).unwrap();
    let tiles = view().tiles((2, 2));
    for (error, text) in [
        (view().try_tiles((0, 1)).err(), "tiles: expected a positive number, but found 0"),
        (view().try_tiles([2]).err(), "tiles: expected 2 entries, one per mode, but found 1"),
        (
            view().try_tiles((3, 1)).err(),
            "tiles: tiles of 3 cut across blocks of 4: one must be a multiple of the other",
        ),
        (tiles.try_tile((6, 0)).err(), "tile: index 6 is out of range for extent 6"),
        (tiles.try_tile((0, -1)).err(), "tile: index -1 is out of range for extent 1"),
        (tiles.try_tile(0).err(), "tile: expected 2 entries, one per mode, but found 1"),
    ] {
        assert_eq!(error.unwrap().to_string(), text);
    }
    assert!(View::<u8, _>::new(&[], layout("(0,4):(4,1)")).unwrap().tiles((2, 2)).is_empty());
}
