use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &[f32]) -> Result<(), KernelError> {
    let Pipes { load, vector, .. } = core.pipes();
    let ring = core.ring(Ub, "x", (1, 16), 2)?;
    let tile = load.copy(x, ring.next())?;
    let result = vector.exp(tile, ring.next())?;
    vector.add(&result, 1.0, &result)
}

fn main() {}
