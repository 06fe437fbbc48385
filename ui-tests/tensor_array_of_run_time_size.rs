use tile_algebra::prelude::*;

fn main() {
    let _ = Array::<f32, _>::zeros(row_major((4, 8)));
}
