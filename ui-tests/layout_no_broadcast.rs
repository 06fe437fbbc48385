use tile_algebra::prelude::*;

fn main() {
    let _ = row_major(ints!((2,))).broadcast_with(&row_major(ints!((3,))));
}
