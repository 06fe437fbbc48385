use tile_algebra::prelude::*;

fn halve<T: VectorFloat>(core: Core<'_>, x: &LocalTile<T>) -> Result<(), KernelError> {
    core.pipes().vector.mul(x, 0.5, x)
}

fn main() {}
