use tile_algebra::{nn, prelude::*};

fn main() {
    let (input, weight) = (Array::zeros(row_major(ints!(3))), Array::zeros(row_major(ints!((2, 3)))));
    let mut output = Array::<f32, _>::zeros(row_major(ints!(2)));
    nn::linear(&input, &weight, &input, &mut output);
}
