use tile_algebra::prelude::*;

fn main() {
    let m = 3;
    let _ = layout!((m + 1, 2):(1, 4));
}
