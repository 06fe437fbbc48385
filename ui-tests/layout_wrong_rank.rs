use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((4, 2):(1, 4)).offset((1, 1, 0));
}
