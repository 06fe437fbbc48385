use tile_algebra::prelude::*;

fn run_on_another_thread(_: impl FnOnce() + Send) {}

fn main() {
    let cells = [std::cell::Cell::new(0u8)];
    let view = View::new(&cells, row_major(1)).unwrap();
    run_on_another_thread(move || view[0].set(1));
}
