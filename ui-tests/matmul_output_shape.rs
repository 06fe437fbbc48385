use tile_algebra::{cpu, prelude::*};

fn main() {
    let matrix = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let mut out = Array::<f32, _>::zeros(row_major(ints!((3, 3))));
    cpu::matmul_into(&matrix, &matrix.transpose(), &mut out);
}
