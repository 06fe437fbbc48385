use tile_algebra::prelude::*;

fn main() {
    let _ = layout!(8:1).step_slice(ints!(0), 1..=5, 2);
}
