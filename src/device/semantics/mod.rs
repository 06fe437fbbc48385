//! What each instruction does to data, written once so that devices cannot disagree.

mod cast;
mod epilogue;
mod matrix;
pub(crate) mod numbers;
mod vector;

use std::vec::Vec;

pub(crate) use self::vector::add;
use super::backend::{Block, Init, Instruction, Operand, Padding, Quantize, Region, VectorInput};

/// A device's on-chip memories, one matrix at a time: each region has a single batch.
pub(crate) trait Storage {
    fn read(&mut self, region: &Region) -> Block;

    /// The block has the region's type and extent.
    fn write(&mut self, region: &Region, block: &Block);
}

/// Applies an instruction to the data. Those that only order pipes do nothing.
pub(crate) fn execute(instruction: &Instruction<'_>, storage: &mut dyn Storage) {
    match *instruction {
        Instruction::Copy { source, target, padding, .. } => {
            for batch in 0..source.extent()[0] {
                let mut block = read(source, batch, storage);
                if let Some(padding) = padding {
                    block = padded(&block, padding);
                }
                if block.element != target.element() {
                    block = numbers::from_f32(
                        target.element(),
                        block.extent(),
                        &numbers::to_f32(&block),
                    );
                }
                write(target, batch, &block, storage);
            }
        }
        Instruction::Img2Col { source, size, window, origin, target } => {
            let block = matrix::img2col(&source, size, &window, origin, target.extent, storage);
            storage.write(&target, &block);
        }
        Instruction::Mma { product, init, target } => {
            let [_, rows, columns] = target.extent;
            let mut sum = match init {
                Init::Zero => Block::zeros(target.element, rows, columns),
                Init::Accumulate => storage.read(&target),
                Init::Bias(bias) => storage.read(&bias).repeated([rows, columns]),
            };
            if let Some(product) = product {
                let scales =
                    product.scales.map(|(left, right)| (storage.read(&left), storage.read(&right)));
                matrix::accumulate(
                    &mut sum,
                    &storage.read(&product.lhs),
                    &storage.read(&product.rhs),
                    scales,
                );
            }
            storage.write(&target, &sum);
        }
        Instruction::Fixpipe { source, target, relu, quantize } => {
            let words = match quantize {
                Quantize::None => None,
                Quantize::Scalar(word) => Some(std::vec![word; source.extent[2]]),
                Quantize::PerColumn(row) => Some(storage.read(&row).values().to_vec()),
            };
            for batch in 0..source.extent[0] {
                let sum = storage.read(&source.batch(batch));
                write(
                    target,
                    batch,
                    &epilogue::apply(sum, relu, words.as_deref(), target.element()),
                    storage,
                );
            }
        }
        Instruction::Vector { op, inputs, target } => {
            let input = |input: &VectorInput| match *input {
                VectorInput::Region(region) => storage.read(&region),
                VectorInput::Scalar(element, bits) => Block::scalar(element, bits),
            };
            let inputs: Vec<Block> = inputs.iter().map(input).collect();
            let [_, rows, columns] = target.extent;
            storage.write(&target, &vector::apply(op, inputs, target.element, [rows, columns]));
        }
        Instruction::SetFlag(_)
        | Instruction::WaitFlag(_)
        | Instruction::Barrier(_)
        | Instruction::Release(_) => {}
    }
}

fn read(operand: Operand<'_>, batch: usize, storage: &mut dyn Storage) -> Block {
    match operand {
        Operand::Local(region) => storage.read(&region.batch(batch)),
        Operand::Global(view) => view.read(batch),
    }
}

fn write(operand: Operand<'_>, batch: usize, block: &Block, storage: &mut dyn Storage) {
    match operand {
        Operand::Local(region) => storage.write(&region.batch(batch), block),
        Operand::Global(view) => view.write(batch, block),
    }
}

fn padded(block: &Block, Padding { left, right, value }: Padding) -> Block {
    let mut wide =
        Block::scalar(block.element, value).repeated([block.rows, left + block.columns + right]);
    let start = left * block.element.unpacked_bytes();
    for row in 0..block.rows {
        wide.row_mut(row)[start..][..block.row_bytes()].copy_from_slice(block.row(row));
    }
    wide
}
