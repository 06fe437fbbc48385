use tile_algebra::prelude::*;

fn main() {
    let _ = layout!(2:1099511627776);
}
