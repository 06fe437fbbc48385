use tile_algebra::prelude::*;

fn main() {
    let tensor = Owned::<f32, _>::zeros(row_major((4, 4))).unwrap().into_dlpack().unwrap();
    let _ = unsafe { View::<f32, Layout!(((?, ?), ?):((?, ?), ?))>::from_dlpack(&tensor) };
}
