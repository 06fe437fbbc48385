use tile_algebra::{layout::{TiledMma, atoms::*}, prelude::*};

fn main() {
    let _ = TiledMma::new(Sm80M16N8K16F16, layout!((2, 2):(1, 1)));
}
