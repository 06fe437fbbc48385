use tile_algebra::prelude::*;

fn main() {
    let _ = <Layout!((?, 8):(8, 1))>::SIZE;
}
