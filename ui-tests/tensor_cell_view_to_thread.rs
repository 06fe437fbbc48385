use tile_algebra::prelude::*;

fn main() {
    let cells = [std::cell::Cell::new(0u8)];
    let view = View::new(&cells, row_major(1)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || view[0].set(1));
    });
}
