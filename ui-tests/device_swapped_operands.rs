use tile_algebra::device::Start;
use tile_algebra::prelude::*;

fn kernel(core: Core<'_>) -> Result<(), KernelError> {
    let a0 = core.buffer::<f32, _>(L0A, "a0", (16, 16))?;
    let c0 = core.buffer(L0C, "c0", (16, 16))?;
    core.pipes().cube.mma_into(&a0, &a0, &c0, Start::Zero)
}

fn main() {}
