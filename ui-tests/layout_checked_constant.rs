use tile_algebra::{layout::Checked, prelude::*};

const TILE: Layout!((6, 2):(1, 7)) = layout!((6, 2):(1, 7));
const _: () = Checked::of(&TILE).compose(layout!((3, 2):(2, 3))).assert();

fn main() {}
