use tile_algebra::prelude::*;

fn main() {
    let staged = View::new(&[0.0; 8], layout!(8:1)).unwrap().into_local(L1);
    let _ = staged.into_local(L0A);
}
