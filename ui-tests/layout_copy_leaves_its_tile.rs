use tile_algebra::{layout::TiledCopy, prelude::*};

fn main() {
    let _ = TiledCopy::new(layout!((4, 2):(1, 16)), ints!((4, 4)));
}
