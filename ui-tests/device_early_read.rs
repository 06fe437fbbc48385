use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &[f32], y: &mut [f32]) -> Result<(), KernelError> {
    let Pipes { load, store, .. } = core.pipes();
    let ring = core.ring(Ub, "x", (1, 16), 2)?;
    let _tile = load.copy(x, ring.next())?;
    store.copy(ring.next(), y)
}

fn main() {}
