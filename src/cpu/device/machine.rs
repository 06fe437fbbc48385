//! One core of the CPU device.

use std::vec::Vec;

use super::buffer::{Buffer, Store};
use crate::device::KernelError;
use crate::device::backend::{Block, BufferSpec, Call, CoreBackend, Instruction, Region};
use crate::device::semantics::{self, Storage};

#[derive(Debug, Default)]
pub(super) struct Machine {
    buffers: Vec<Buffer>,
    /// The memory of earlier programs, in the order in which the same program would ask for it again.
    spare: Vec<Store>,
}

impl CoreBackend for Machine {
    fn allocate(&mut self, buffer: &BufferSpec, _: Call) -> Result<(), KernelError> {
        self.buffers.push(Buffer::new(*buffer, self.spare.pop().unwrap_or_default()));
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, _: Call) -> Result<(), KernelError> {
        semantics::execute(instruction, self);
        Ok(())
    }
}

impl Storage for Machine {
    fn read(&mut self, region: &Region) -> Block {
        self.buffers[region.buffer.0].read_rows(region)
    }

    fn write(&mut self, region: &Region, block: &Block) {
        self.buffers[region.buffer.0].write_rows(region, block);
    }
}

impl Machine {
    pub(super) fn reset(&mut self) {
        self.spare.extend(self.buffers.drain(..).rev().map(|buffer| buffer.store));
    }
}
