use tile_algebra::{kernels, prelude::*};

fn main() {
    let a = Owned::<f32, _>::zeros(layout!((4, 8):(8, 1))).unwrap();
    let b = Owned::<f32, _>::zeros(layout!((6, 4):(4, 1))).unwrap();
    let mut c = Owned::<f32, _>::zeros(layout!((4, 4):(4, 1))).unwrap();
    kernels::matmul(&mut Cpu::new(), a.view(), b.view(), c.view_mut()).unwrap();
}
