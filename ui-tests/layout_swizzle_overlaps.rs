use tile_algebra::prelude::*;

fn main() {
    let _ = Swizzle::<3, 3, 2>.over(layout!(64:1));
}
