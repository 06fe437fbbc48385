use tile_algebra::{cpu, prelude::*};

fn main() {
    let matrix = Array::<u64, _>::zeros(row_major(ints!((2, 2))));
    let mut out = matrix.clone();
    cpu::matmul_into(&matrix, &matrix, &mut out);
}
