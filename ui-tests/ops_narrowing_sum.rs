use tile_algebra::prelude::*;

fn main() {
    let a = Array::<f32, _>::zeros(row_major(ints!(4)));
    let _ = a.sum_as::<i32>();
}
