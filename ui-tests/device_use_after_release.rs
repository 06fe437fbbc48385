use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &[f32]) -> Result<(), KernelError> {
    let Pipes { load, vector, .. } = core.pipes();
    let (ring, y) = (core.ring(Ub, "x", (1, 16), 2)?, core.scratch("y", (1, 16))?);
    let tile = load.copy(x, ring.next())?;
    vector.exp(tile, &y)?;
    vector.add(&tile, &y, &y)
}

fn main() {}
