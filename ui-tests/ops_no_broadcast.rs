use tile_algebra::prelude::*;

fn main() {
    let a = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let b = Array::<f32, _>::zeros(row_major(ints!(4)));
    let _ = &a + &b;
}
