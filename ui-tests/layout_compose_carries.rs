use tile_algebra::prelude::*;

fn main() {
    let _ = layout!((6, 2):(1, 7)).compose(layout!((3, 2):(2, 3)));
}
