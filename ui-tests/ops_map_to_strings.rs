use tile_algebra::prelude::*;

fn main() {
    let a = Array::<i32, _>::zeros(row_major(ints!(4)));
    let _ = a.map(|x| x.to_string());
}
