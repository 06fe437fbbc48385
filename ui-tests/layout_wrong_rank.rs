use tile_algebra::prelude::*;

fn main() {
    layout!((4, 2):(1, 4)).offset((1, 1, 0));
}
