use tile_algebra::prelude::*;

fn kernel(core: Core<'_>, c: &mut [f32]) -> Result<(), KernelError> {
    let Pipes { cube, fix, .. } = core.pipes();
    let c0 = core.ring(L0C, "c0", (1, 16), 1)?;
    let sum = cube.zeroed::<f32>(c0.next(), (1, 16));
    fix.store(sum, c, Epilogue::cast())
}

fn main() {}
