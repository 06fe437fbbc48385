use tile_algebra::prelude::*;

fn main() {
    let _ = View::from(&[[0; 4]; 200]).local_tile(ints!((128, 4)), ints!((1, 0)));
}
