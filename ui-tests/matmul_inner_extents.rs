use tile_algebra::prelude::*;

fn main() {
    let matrix = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let _ = matrix.matmul(&matrix);
}
