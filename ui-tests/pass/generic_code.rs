//! Generic code needs one bound per parameter, and compiles for every layout.
use tile_algebra::prelude::*;

fn transpose<T: Copy, M: Extent, N: Extent>(from: View<T, impl FixedRank>, to: ViewMut<T, impl FixedRank>, tile: (M, N)) {
    let from = from.transpose().tiles(tile);
    for (position, mut to) in to.tiles_mut(tile) {
        let (from, (rows, columns)) = (from.tile(position), to.extent());
        for i in 0..rows {
            for j in 0..columns {
                to[(i, j)] = from[(i, j)];
            }
        }
    }
}

fn main() -> Result<(), LayoutError> {
    let from = Owned::from_fn(Nz::<f32>::layout(20, 9), |(i, j)| (100 * i + j) as f32)?;
    let mut to = Owned::zeros(row_major((9, 20)))?;
    transpose(from.view(), to.view_mut(), ints!((4, 8)));
    assert_eq!(to[(8, 19)], 1908.0);
    Ok(())
}
