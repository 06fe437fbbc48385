use tile_algebra::{layout::identity_layout, prelude::*};

fn main() {
    let _ = identity_layout(ints!((4, 4))).reshape(ints!(16));
}
