use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &[f32], y: View<'_, f32, impl FixedRank>) -> Result<(), KernelError> {
    let Pipes { load, store, .. } = core.pipes();
    let ring = core.ring(Ub, "x", (1, 16), 2)?;
    store.copy(load.copy(x, ring.next())?, y)?;
    Ok(())
}

fn main() {}
