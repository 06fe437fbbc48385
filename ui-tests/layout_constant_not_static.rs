use tile_algebra::prelude::*;

const TILE: Layout!((?, 8):(8, 1)) = FixedRank::STATIC;

fn main() {
    let _ = TILE;
}
