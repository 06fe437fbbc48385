use tile_algebra::prelude::*;

fn main() {
    let local = View::new(&[0.0_f32; 8], row_major(8)).unwrap().into_local(L1);
    let _ = Cpu::new().launch([()], |core, _| {
        core.pipes().load.copy(local.tail(4), core.buffer(Ub, "row", (1, 4))?)
    });
}
