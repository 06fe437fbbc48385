use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((8, 6):(6, 1)).local_tile_projected(ints!((4, 5, 3)), (1, 0, ..), ints!((1, ..)));
}
