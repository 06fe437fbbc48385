use tile_algebra::prelude::*;

fn main() {
    let _ = ViewMut::new(&mut [0; 5], layout!((3, 2):(1, 2)));
}
