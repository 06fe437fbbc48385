//! One core of the CPU device: fast paths for the matrix pipeline, and the shared semantics for the rest.

use std::vec::Vec;

use half::{bf16, f16};

use super::buffer::{Buffer, Form, Store};
use crate::cpu::matmul::{self, Gather, Panels};
use crate::device::backend::{
    Block, BufferId, BufferSpec, CoreBackend, GlobalView, Init, Instruction, Operand,
};
use crate::device::backend::{Call, Product, Region};
use crate::device::semantics::{self, Storage, numbers};
use crate::device::{ElementType, FormatId, KernelError, Memory};

#[derive(Debug, Default)]
pub(super) struct Machine {
    buffers: Vec<Buffer>,
    /// The memory of earlier programs, in the order in which the same program would ask for it again.
    spare: Vec<Store>,
    /// Panels for a left and a right operand that were not packed on their way in.
    staging: [Panels<f32>; 2],
}

impl CoreBackend for Machine {
    fn allocate(&mut self, buffer: &BufferSpec, _: Call) -> Result<(), KernelError> {
        self.buffers.push(Buffer::new(*buffer, self.spare.pop().unwrap_or_default()));
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, _: Call) -> Result<(), KernelError> {
        let done = match *instruction {
            Instruction::Copy {
                source: Operand::Global(view),
                target: Operand::Local(target),
                ..
            } => self.pack(view, &target),
            Instruction::Copy {
                source: Operand::Local(source),
                target: Operand::Local(target),
                ..
            } => self.alias(source, &target),
            Instruction::Mma {
                product: Some(product @ Product { scales: None, .. }),
                init,
                target,
            } => {
                self.multiply(&product, init, &target);
                true
            }
            Instruction::Release(id) => {
                let buffer = &mut self.buffers[id.0];
                buffer.live = [0; 2];
                // Packed values stay, as an alias may still refer to them.
                if let Form::Alias(_) = buffer.form {
                    buffer.form = Form::Rows;
                }
                true
            }
            _ => false,
        };
        if !done {
            semantics::execute(instruction, self);
        }
        Ok(())
    }
}

impl Storage for Machine {
    fn read(&mut self, region: &Region) -> Block {
        self.unfold(region.buffer);
        self.buffers[region.buffer.0].read_rows(region)
    }

    fn write(&mut self, region: &Region, block: &Block) {
        self.prepare_rows(region).write_rows(region, block);
    }
}

impl Machine {
    pub(super) fn reset(&mut self) {
        self.spare.extend(self.buffers.drain(..).rev().map(|buffer| buffer.store));
    }

    /// Copies a matrix operand into L1 as panels, if it can.
    fn pack(&mut self, view: &GlobalView<'_>, target: &Region) -> bool {
        use ElementType::{Bf16, F16, F32, I8};
        let buffer = &self.buffers[target.buffer.0];
        let is_operand = buffer.spec.memory == Memory::L1
            && matches!(buffer.spec.format, FormatId::Nz | FormatId::Zn);
        if !(is_operand
            && matches!(target.element, F32 | F16 | Bf16 | I8)
            && buffer.is_replaced_by(target))
        {
            return false;
        }
        let Some((base, rows, columns)) = view.tables() else { return false };
        let buffer = self.replace(target, Form::Packed);
        let panels = &mut buffer.store.panels;
        // SAFETY: `tables` promises that each sum of offsets is a readable element of the view's type.
        unsafe {
            match view.element() {
                F32 => panels.pack(Gather::<f32>::new(base.cast(), &rows, &columns)),
                F16 => panels.pack(Gather::<f16>::new(base.cast(), &rows, &columns)),
                Bf16 => panels.pack(Gather::<bf16>::new(base.cast(), &rows, &columns)),
                I8 => panels.pack(Gather::<i8>::new(base.cast(), &rows, &columns)),
                other => unreachable!("a copy keeps its type, but this one reads {other}"),
            }
        }
        true
    }

    /// Puts off a copy into L0A or L0B until its source is overwritten, which a ring never does in time to matter.
    fn alias(&mut self, source: Region, target: &Region) -> bool {
        let buffer = &self.buffers[target.buffer.0];
        let possible = matches!(buffer.spec.memory, Memory::L0A | Memory::L0B)
            && buffer.is_replaced_by(target);
        if possible {
            self.replace(target, Form::Alias(source));
        }
        possible
    }

    fn multiply(&mut self, product: &Product, init: Init, target: &Region) {
        if let Init::Bias(_) = init {
            semantics::execute(&Instruction::Mma { product: None, init, target: *target }, self);
        }
        let (lhs, rhs) = (self.packed(product.lhs, 0), self.packed(product.rhs, 1));
        self.prepare_rows(target);
        let (before, rest) = self.buffers.split_at_mut(target.buffer.0);
        let (sums, after) = rest.split_first_mut().expect("the target has been allocated");
        let operand = |region: Option<Region>, side: usize| {
            let Some(Region { buffer: BufferId(id), origin, extent, .. }) = region else {
                return self.staging[side].block();
            };
            let buffer = before.get(id).unwrap_or_else(|| &after[id - before.len() - 1]);
            buffer.store.panels.block().slice((origin[1], origin[2]), (extent[1], extent[2]))
        };
        let (lhs, rhs, pitch, accumulate) =
            (operand(lhs, 0), operand(rhs, 1), sums.pitch(), !matches!(init, Init::Zero));
        match target.element {
            ElementType::I32 => matmul::mma_i8(sums.rows_from(target), pitch, lhs, rhs, accumulate),
            _ => matmul::mma(sums.rows_from(target), pitch, lhs, rhs, accumulate),
        }
    }

    /// Finds the packed region that holds an operand. If there is none, packs it into `staging[side]`.
    fn packed(&mut self, mut region: Region, side: usize) -> Option<Region> {
        let within = |region: &Region, (rows, columns)| {
            region.origin[1] + region.extent[1] <= rows
                && region.origin[2] + region.extent[2] <= columns
        };
        if let Form::Alias(source) = self.buffers[region.buffer.0].form
            && within(&region, (source.extent[1], source.extent[2]))
        {
            let origin = core::array::from_fn(|axis| source.origin[axis] + region.origin[axis]);
            region = Region { origin, extent: region.extent, ..source };
        }
        let buffer = &self.buffers[region.buffer.0];
        if matches!(buffer.form, Form::Packed) && within(&region, buffer.store.panels.extent()) {
            return Some(region);
        }
        let (block, panels) = (self.read(&region), &mut self.staging[side]);
        panels.reshape(block.rows, block.columns);
        numbers::to_f32(&block)
            .chunks(block.columns)
            .enumerate()
            .for_each(|(row, values)| panels.write_row(row, 0, values));
        None
    }

    /// Gives the buffer a new form for a write that leaves nothing of its contents.
    fn replace(&mut self, region: &Region, form: Form) -> &mut Buffer {
        self.detach_aliases(region.buffer);
        let buffer = &mut self.buffers[region.buffer.0];
        buffer.note_write(region);
        buffer.form = form;
        buffer
    }

    /// Readies the row-major storage for a write.
    fn prepare_rows(&mut self, region: &Region) -> &mut Buffer {
        if !self.buffers[region.buffer.0].is_replaced_by(region) {
            self.unfold(region.buffer);
        }
        self.replace(region, Form::Rows)
    }

    /// Makes the copies that were put off, before their source changes.
    fn detach_aliases(&mut self, source: BufferId) {
        for id in 0..self.buffers.len() {
            if matches!(self.buffers[id].form, Form::Alias(region) if region.buffer == source) {
                self.unfold(BufferId(id));
            }
        }
    }

    /// Moves a buffer's values into its row-major storage.
    fn unfold(&mut self, id: BufferId) {
        let buffer = &self.buffers[id.0];
        let block = match buffer.form {
            Form::Rows => return,
            Form::Alias(source) => self.read(&source),
            Form::Packed => {
                let (packed, (rows, columns)) =
                    (buffer.store.panels.block(), buffer.store.panels.extent());
                let mut values = std::vec![0.0; rows * columns];
                values
                    .chunks_mut(columns)
                    .enumerate()
                    .for_each(|(row, values)| packed.read_row(row, 0, values));
                numbers::from_f32(buffer.spec.element, [rows, columns], &values)
            }
        };
        let buffer = &mut self.buffers[id.0];
        buffer.form = Form::Rows;
        buffer.write_rows(
            &Region {
                buffer: id,
                element: block.element,
                origin: [0; 3],
                extent: [1, block.rows, block.columns],
            },
            &block,
        );
    }
}
