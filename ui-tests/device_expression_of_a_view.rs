use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &LocalTile<f32>, gamma: &[f32]) -> Result<(), KernelError> {
    core.pipes().vector.eval(x.expr() * gamma, x)
}

fn main() {}
