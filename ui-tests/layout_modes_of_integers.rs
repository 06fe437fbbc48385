use tile_algebra::{layout::make_layout, prelude::*};

fn main() {
    let _ = make_layout(ints!((4, 8)));
}
