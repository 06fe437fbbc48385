use tile_algebra::{layout::TiledCopy, prelude::*};

fn main() {
    let both = TiledCopy::new(layout!((2, 4):(0, 1)), ints!((4)));
    let _ = ViewMut::from(&mut [0; 4]).shares(both);
}
