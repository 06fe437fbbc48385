use tile_algebra::prelude::*;

fn main() {
    let _ = row_major([2, 3]);
}
