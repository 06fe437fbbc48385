use tile_algebra::prelude::*;

fn main() {
    let a = Array::<f32, _>::zeros(row_major(ints!((2, 3))));
    let mut out = Array::<f32, _>::zeros(row_major(ints!((1, 3))));
    cpu::map_into(&a, &mut out, |x| x);
}
