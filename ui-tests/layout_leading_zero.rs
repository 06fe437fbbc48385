use tile_algebra::{prelude::*, typenum::*};

type LongOne = UInt<UInt<UTerm, B0>, B1>;

fn main() {
    let _ = row_major((2, 0)).permute((U0::new(), LongOne::new()));
}
