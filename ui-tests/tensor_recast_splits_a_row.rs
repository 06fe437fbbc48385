use tile_algebra::prelude::*;

fn main() {
    let _ = View::from(&[[0_f32; 6]; 1]).recast::<[f32; 4]>();
}
