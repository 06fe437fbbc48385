use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, ids: &LocalTile<i64>, x: &LocalTile<f32>) -> Result<(), KernelError> {
    core.pipes().vector.cast(ids, x)
}

fn main() {}
