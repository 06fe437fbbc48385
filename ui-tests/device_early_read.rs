use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, y: ViewMut<'_, f32, impl FixedRank>) -> Result<(), KernelError> {
    let ring = core.ring::<f32, _, Load, Store>(Ub, "x", (1, 16), 2)?;
    core.pipes().store.copy(ring.next(), y)
}

fn main() {}
