use tile_algebra::prelude::*;

fn main() {
    let mut row = Array::<f32, _>::zeros(layout!((3):(1)));
    let _ = row.view_mut().broadcast_to(ints!((2, 3)));
}
