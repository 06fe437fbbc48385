use tile_algebra::{nn, prelude::*};

fn main() {
    let input = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let mut output = Array::<f32, _>::zeros(row_major(ints!((3, 2))));
    nn::relu(&input, &mut output);
}
