use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &LocalTile<f32>, at: &LocalTile<f32>) -> Result<(), KernelError> {
    core.pipes().vector.gather(x, at, x)
}

fn main() {}
