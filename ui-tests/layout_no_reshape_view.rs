use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((4, 6):(1, 4)).reshape(ints!((2, 12)));
}
