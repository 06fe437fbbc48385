use tile_algebra::prelude::*;

fn main() {
    let matrix = Array::<f32, _>::zeros(row_major(ints!((4, 8))));
    println!("{}", matrix[ints!((4, 0))]);
}
