use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((1, (1, 4)):(0, (0, 1))).squeeze_by((ints!(1), ..));
}
