use tile_algebra::{device::Input, prelude::*};

fn kernel(core: Core<'_>, x: Input<f32>) -> Result<(), KernelError> {
    core.pipes().store.copy(core.buffer::<f32, _>(Ub, "tile", (1, 8))?, x)
}

fn main() {}
