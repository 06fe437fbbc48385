use tile_algebra::prelude::*;

fn main() {
    let local = 7;
    let _: Array<&'static i32, _> = Tensor::scalar(&local);
}
