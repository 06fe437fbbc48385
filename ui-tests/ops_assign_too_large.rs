use tile_algebra::prelude::*;

fn main() {
    let mut row = Array::<f32, _>::zeros(row_major(ints!((1, 3))));
    row += &Array::<f32, _>::zeros(row_major(ints!((2, 3))));
}
