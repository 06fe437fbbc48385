use tile_algebra::prelude::*;

fn main() {
    let view = {
        let data = vec![0; 6];
        View::new(&data, row_major((2, 3))).unwrap().fix((1, ..))
    };
    println!("{}", view[0]);
}
