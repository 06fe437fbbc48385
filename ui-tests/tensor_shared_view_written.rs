use tile_algebra::prelude::*;

fn main() {
    let mut matrix = View::new(&[0; 6], row_major((2, 3))).unwrap();
    let _ = matrix.iter_mut();
    let _ = matrix.tiles_mut((2, 2));
}
