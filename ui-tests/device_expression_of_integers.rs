use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: &LocalTile<f32>, counts: &LocalTile<i32>) -> Result<(), KernelError> {
    core.pipes().vector.eval(counts.expr() + x, x)
}

fn main() {}
