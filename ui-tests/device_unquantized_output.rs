use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, c: ViewMut<'_, i8, impl FixedRank>) -> Result<(), KernelError> {
    let c0 = core.buffer::<i32, _>(L0C, "c0", (16, 16))?;
    core.pipes().fix.store(&c0, c, Epilogue::cast())
}

fn main() {}
