use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &LocalTile<f32>, y: &LocalTile<i32>) -> Result<(), KernelError> {
    core.pipes().vector.add(x, y, x)
}

fn main() {}
