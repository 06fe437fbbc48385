use tile_algebra::prelude::*;

fn main() {
    let matrix = View::new(&[0; 60], layout!((10, 6):(6, 1))).unwrap();
    let _ = matrix.zipped_divide(ints!((4, 2)));
}
