use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, words: &LocalTile<u32>, x: &LocalTile<f32>) -> Result<(), KernelError> {
    core.pipes().vector.unpack_int4(words, x)
}

fn main() {}
