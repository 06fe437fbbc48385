use tile_algebra::prelude::*;

fn main() {
    let a = Array::<i32, _>::zeros(row_major(ints!(4)));
    let mut out = a.clone();
    cpu::softmax_into(&a, 0, &mut out);
}
