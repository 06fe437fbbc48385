use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, x: View<'_, f64, impl FixedRank>) -> Result<(), KernelError> {
    core.pipes().load.copy(x, core.buffer(Ub, "x", (16, 16))?)
}

fn main() {}
