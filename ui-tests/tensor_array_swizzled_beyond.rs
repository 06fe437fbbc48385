use tile_algebra::prelude::*;

fn main() {
    let _ = Array::<f32, _>::zeros(Swizzle::<3, 3, 3>.over(layout!((8, 8):(64, 1))));
}
