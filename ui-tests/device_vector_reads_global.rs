use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: View<'_, f32, impl FixedRank>) -> Result<(), KernelError> {
    let y = core.scratch("y", (1, 16))?;
    core.pipes().vector.exp(x, &y)
}

fn main() {}
