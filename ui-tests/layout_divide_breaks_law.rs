use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((6, 4):(1, 8)).logical_divide(layout!(4:1));
}
