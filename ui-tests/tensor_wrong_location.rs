use tile_algebra::prelude::*;

fn main() {
    fn from_l1(_: View<f32, impl FixedRank, L1>) {}
    let global = View::new(&[0.0; 8], row_major(8)).unwrap();
    from_l1(global.tail(4));
}
