use tile_algebra::prelude::*;

fn main() {
    let mut data = [0; 16];
    let mut tiles = ViewMut::new(&mut data, row_major((4, 4))).unwrap().tiles_mut((2, 2));
    let mut first = tiles.tile_mut((0, 0));
    let mut second = tiles.tile_mut((0, 0));
    std::mem::swap(&mut first[0], &mut second[0]);
}
