use tile_algebra::{dlpark::versioned::Dlpack, dynamic::DynLayout, prelude::*};

fn import(tensor: &Dlpack) {
    let _ = unsafe { View::<usize, DynLayout>::from_dlpack(tensor) };
}

fn main() {
    let _ = import;
}
