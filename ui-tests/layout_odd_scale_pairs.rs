use tile_algebra::prelude::*;

fn main() {
    let _ = Nn::layout(ints!(3), 16);
}
