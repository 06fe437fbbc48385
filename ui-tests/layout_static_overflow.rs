use tile_algebra::prelude::*;

fn main() {
    let _ = row_major(ints!((4294967296, 4294967296)));
}
