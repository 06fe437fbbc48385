use tile_algebra::prelude::*;

fn main() {
    let a = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let _ = a.sum_over(ints!(5));
}
