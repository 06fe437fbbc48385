use tile_algebra::{nn, prelude::*};

fn main() {
    let input = Array::<f32, _>::zeros(row_major(ints!((1, 3, 5, 5))));
    let weight = Array::<f32, _>::zeros(row_major(ints!((2, 4, 3, 3))));
    let mut output = Array::<f32, _>::zeros(row_major(ints!((1, 2, 3, 3))));
    nn::conv2d(&input, &weight, nn::NoBias, nn::Sliding::new(), &mut output);
}
