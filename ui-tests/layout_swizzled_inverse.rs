use tile_algebra::prelude::*;

fn main() {
    let _ = Swizzle::<3, 0, 3>.over(layout!((8, 8):(8, 1))).right_inverse();
}
