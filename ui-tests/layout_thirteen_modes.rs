use tile_algebra::prelude::*;

fn main() {
    let _ = row_major(ints!((1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, (2, 2)))).flatten();
}
