#![recursion_limit = "256"]
use tile_algebra::{prelude::*, typenum::*};

type WrapsToZero = UInt<U9223372036854775808, B0>;

fn main() {
    let _ = row_major((1, 2)).group((WrapsToZero::new(), U1::new()));
}
