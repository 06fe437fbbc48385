//! Long chains in generic code need no `where` clause, and their types stay small enough to compile quickly.

use tile_algebra::prelude::*;

fn through_views(batches: View<usize, impl FixedRank>, tile: (impl Extent, impl Extent)) -> usize {
    let matrix = batches.squeeze(ints!(0)).batch(1).slice((1, 1), (9, 9));
    let corner = matrix.tiles(tile).tile((1, 0)).transpose().tiles(tile).tile((0, 0));
    corner.tail((1, 1)).fix((0, ..))[0]
}

fn through_the_algebra(layout: impl PlainLayout, tiler: impl Tiler) -> impl PlainLayout {
    let divided =
        layout.slice((0, 0), (8, 8)).0.zipped_divide(tiler).flatten().select(ints!((0, 1)));
    divided.blocked_product(layout!((1, 2):(0, 4))).coalesce().right_inverse()
}

/// The tile shape alone tells that coordinates are pairs.
fn diagonal_sum(matrix: View<usize, impl FixedRank>, tile: (impl Extent, impl Extent)) -> usize {
    let corner = matrix.tiles(tile).tile((0, 0));
    corner.indexed_iter().filter(|((row, column), _)| row == column).map(|(_, x)| x).sum()
}

/// The extent and the grid of any tile shape are shapes again.
fn elements_and_tiles(tensor: View<usize, impl FixedRank>, tile: impl IntTuple) -> (usize, usize) {
    let tiles = tensor.tiles(tile);
    let grid = row_major(tiles.grid());
    (tiles.into_iter().map(|(_, tile)| row_major(tile.extent()).size()).sum(), grid.size())
}

#[test]
fn tiles_of_an_unknown_layout() {
    let matrix = Owned::from_fn(Nz::<u64>::layout(20, 9), |(i, j)| 100 * i + j).unwrap();
    assert_eq!(diagonal_sum(matrix.view(), (ints!(4), 8)), 606);
    assert_eq!(elements_and_tiles(matrix.view(), ints!((16, 4))), (180, 6));
}

#[test]
fn chains_of_views() {
    let tensor = Owned::from_iter(0.., row_major((ints!(1), 2, 10, 10))).unwrap();
    assert_eq!(through_views(tensor.view(), ints!((4, 4))), tensor[(0, 1, 6, 2)]);
}

#[test]
fn chains_of_the_algebra() {
    let inverse = through_the_algebra(col_major((8, 8)), ints!((4, 2)));
    assert_eq!(crate::support::offsets(inverse), [0, 1, 2, 3]);
}
