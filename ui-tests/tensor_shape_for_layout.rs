use tile_algebra::prelude::*;

fn main() {
    let _ = View::new(&[0; 6], (2, 3));
}
