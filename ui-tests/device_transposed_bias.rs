use tile_algebra::prelude::*;

fn kernel(core: Core<'_>) -> Result<(), KernelError> {
    let (staged, bias) = (core.buffer::<f32, _>(L1.nd(), "staged", (16, 1))?, core.buffer(BiasTable, "bias", (1, 16))?);
    core.pipes().feed.copy_transposed(staged, bias)
}

fn main() {}
