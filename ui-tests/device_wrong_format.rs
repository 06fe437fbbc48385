use tile_algebra::prelude::*;

fn kernel(core: Core<'_>) -> Result<(), KernelError> {
    let row_major = core.buffer::<f32, _>(L1.nd(), "a1", (16, 16))?;
    let a0 = core.buffer::<f32, _>(L0A, "a0", (16, 16))?;
    core.pipes().feed.copy(&row_major, &a0)
}

fn main() {}
