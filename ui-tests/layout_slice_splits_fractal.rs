use tile_algebra::prelude::*;

fn main() {
    let _ = Nz::<f16>::layout(ints!(32), ints!(48)).slice(ints!((0, 8)), ints!((16, 16)));
}
