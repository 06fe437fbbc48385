use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, a: View<'_, f32, impl FixedRank>) -> Result<(), KernelError> {
    let a0 = core.buffer(L0A, "a0", (16, 16))?;
    core.pipes().load.copy(a, a0)
}

fn main() {}
