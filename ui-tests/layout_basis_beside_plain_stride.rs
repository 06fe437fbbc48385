use tile_algebra::{layout::{Basis, BasisLayout}, prelude::*};

fn main() {
    let _ = BasisLayout::new((0, 0), ints!((4, 4)), (Basis(ints!(1), ints!(0)), ints!(4)));
}
