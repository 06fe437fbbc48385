use tile_algebra::prelude::*;

fn main() {
    View::from(&[0; 5]).masked().load_into(&mut Array::zeros(layout!(4:1)), 0);
}
