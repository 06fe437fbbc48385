use tile_algebra::prelude::*;

fn main() {
    Cpu::new().launch_shared([()], vec![1.0_f32], |_, _, _| Ok(())).unwrap();
}
