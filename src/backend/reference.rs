//! The plainest core.

use crate::exec::{self, Buffers, Workspace};
use crate::isa::{
    BufferId, BufferSpec, Call, CoreBackend, Instruction, KernelError, Region, SyncOp,
};

/// A core that does what each instruction means, at once and with no shortcuts. See the [module](super) for an example.
///
/// Its memories have no limit. It does not look for cores that collide, and adds to a shared output in the order of the
/// calls. It refuses a wait for all cores, which only its device can arrange.
#[derive(Debug, Default)]
pub struct ReferenceCore {
    buffers: Buffers<'static>,
    workspace: Workspace,
}

impl ReferenceCore {
    /// The inverse of [`peek`](CoreBackend::peek), for the result of an instruction that a device does by itself.
    ///
    /// ```
    /// use tile_algebra::backend::*;
    ///
    /// /// Does any instruction with a result of `f32`, and halves that.
    /// fn halve(core: &mut ReferenceCore, target: &Region) {
    ///     let mut values = vec![0.0_f32; target.extent.iter().product()];
    ///     core.peek(target, bytemuck::cast_slice_mut(&mut values));
    ///     values.iter_mut().for_each(|value| *value /= 2.0);
    ///     core.poke(target, bytemuck::cast_slice(&values));
    /// }
    /// ```
    ///
    /// # Panics
    /// Unless the region lies in a buffer, and the bytes are its elements, aligned.
    pub fn poke(&mut self, region: &Region, bytes: &[u8]) {
        self.buffers.poke(region, bytes);
    }
}

impl CoreBackend for ReferenceCore {
    fn allocate(&mut self, id: BufferId, buffer: &BufferSpec, _: Call) -> Result<(), KernelError> {
        self.buffers.allocate(id, buffer);
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        let waits_for_all = match instruction {
            Instruction::Sync(SyncOp::CrossWait(op)) => op.flag.route.mode() == 0,
            other => matches!(other, Instruction::Sync(SyncOp::AllCoreBarrier)),
        };
        if waits_for_all {
            let Call { operation, site } = call;
            return Err(KernelError::other(std::format!(
                "`{operation}` at {site}: this device cannot wait for all its cores"
            )));
        }
        exec::check_indices(instruction, &mut self.buffers).map_err(|misuse| misuse.at(call))?;
        exec::execute(instruction, &mut self.buffers, &mut self.workspace);
        Ok(())
    }

    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
        self.buffers.peek(region, bytes);
        true
    }
}
