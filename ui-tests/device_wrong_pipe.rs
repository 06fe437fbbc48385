use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &[f32], y: &mut [f32]) -> Result<(), KernelError> {
    let Pipes { load, vector, store, .. } = core.pipes();
    let ring = core.ring(Ub, "x", (1, 16), 2)?;
    let tile = load.copy(x, ring.next())?;
    vector.exp(&tile, &tile)?;
    store.copy(tile, y)
}

fn main() {}
