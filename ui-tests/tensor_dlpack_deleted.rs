use tile_algebra::{dynamic::DynLayout, prelude::*};

fn main() {
    let tensor = Owned::<f32, _>::zeros(row_major(4)).unwrap().into_dlpack().unwrap();
    let view = unsafe { View::<f32, DynLayout>::from_dlpack(&tensor) }.unwrap();
    drop(tensor);
    let _ = view.size();
}
