use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((3, 4):(4, 1)).permute(ints!((0, 0)));
}
