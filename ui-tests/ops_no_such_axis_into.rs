use tile_algebra::prelude::*;

fn main() {
    let a = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let mut out = Array::<f32, _>::zeros(row_major(ints!(3)));
    cpu::max_into(&a, ints!(2), &mut out);
}
