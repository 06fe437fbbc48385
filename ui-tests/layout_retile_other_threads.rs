use tile_algebra::{layout::TiledCopy, prelude::*};

fn main() {
    let blocked = TiledCopy::new(layout!((4, 2):(2, 1)), ints!((8)));
    let raked = TiledCopy::new(layout!((4, 2):(1, 4)), ints!((8)));
    let _ = layout!((2, 3):(1, 2)).retile(blocked, raked);
}
