use tile_algebra::prelude::*;

fn main() {
    let matrix = Owned::<f32, _>::zeros(row_major((4, 8))).unwrap();
    println!("{}", matrix[(1, 1, 0)]);
}
