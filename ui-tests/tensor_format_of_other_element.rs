use tile_algebra::prelude::*;

fn main() {
    let _ = View::new(&[0.0f32; 256], Nz::<f16>::layout(16, 16));
}
