use tile_algebra::prelude::*;

fn main() {
    let _ = Nz::<f16>::layout(32, 48).batch(0);
}
