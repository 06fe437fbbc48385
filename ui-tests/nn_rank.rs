use tile_algebra::{nn, prelude::*};

fn main() {
    let image = Owned::<f32, _>::zeros(row_major((3, 8, 8))).unwrap();
    let mut output = image.clone();
    nn::adaptive_avg_pool2d(&image, &mut output);
}
