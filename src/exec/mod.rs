//! What each instruction does to data, written once so that devices cannot disagree.
#![cfg_attr(
    not(feature = "cpu"),
    allow(
        dead_code,
        reason = "only the CPU elides copies, and only the two devices schedule cores"
    )
)]

mod buffers;
mod cast;
mod cube;
mod epilogue;
mod lanes;
#[cfg(feature = "fp8")]
mod microfloats;
pub(crate) mod schedule;
mod transfer;
pub(crate) mod vector;

use std::vec::Vec;

pub(crate) use self::buffers::{Buffers, Storage};
pub(crate) use self::epilogue::for_each_addend;
pub(crate) use self::lanes::check_indices;
use self::transfer::copy_any;
#[cfg(feature = "cpu")]
pub(crate) use self::transfer::fill;
pub(crate) use self::vector::Adder;
use crate::compute::formula::Strips;
use crate::compute::mat::AnyMut;
use crate::compute::mma;
use crate::isa::{Endpoint, Instruction};

/// Working memory, which grows to its largest use and can serve any number of instructions.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) strips: Strips,
    packed: mma::Workspace,
    /// For the values between the two halves of a cast.
    wide: Vec<f64>,
    /// For an epilogue's results, and for operands that are widened before a product.
    pub(crate) staging: [Storage; 3],
    adder: Adder,
    /// For the best of a row so far.
    candidates: Vec<u64>,
    pub(crate) modes: vector::Modes,
}

/// Applies an instruction to the data. Those that only order pipes do nothing.
pub(crate) fn execute(
    instruction: &Instruction<'_>,
    buffers: &mut Buffers<'_>,
    workspace: &mut Workspace,
) {
    match *instruction {
        Instruction::Copy { source: Endpoint::Global(view), target, padding, .. } => {
            let Endpoint::Local(target) = target else { unreachable!("no route is that short") };
            transfer::load(view, padding, &target, buffers);
        }
        Instruction::Copy {
            source: Endpoint::Local(source),
            target: Endpoint::Local(target),
            transposes: true,
            ..
        } => {
            transfer::transpose(&source, &target, buffers);
        }
        Instruction::Copy { .. } | Instruction::Fixpipe { .. } => match instruction.global() {
            Some(view) if view.adds => {
                let Workspace { staging, adder, modes, .. } = workspace;
                for_each_addend(
                    instruction,
                    buffers,
                    staging,
                    modes.saturates,
                    &mut |batch, origin, added| {
                        adder.add_at(view, batch, origin, added);
                    },
                );
            }
            _ => epilogue::store(
                instruction,
                buffers,
                &mut workspace.staging[0],
                workspace.modes.saturates,
            ),
        },
        Instruction::Img2Col { source, size, window, origin, target } => {
            buffers.write(&target, &[source], |sources, to| {
                let unfold =
                    |to: AnyMut<'_>| cube::img2col(sources.get(&source), size, &window, origin, to);
                if to.as_ref().has_rows() {
                    return unfold(to);
                }
                // An earlier copy left the buffer column-major.
                let mut rows = workspace.staging[0].matrix(target.element.info(), to.extent());
                unfold(rows.reborrow());
                copy_any(rows.as_ref(), to);
            });
        }
        Instruction::Mma { product, init, target, .. } => {
            cube::multiply(product.as_ref(), init, &target, buffers, workspace);
        }
        Instruction::Vector { ref work, ref target } => {
            vector::execute(work, target, buffers, workspace)
        }
        Instruction::ScalarWrite { target, bits } => {
            buffers.write(&target, &[], |_, to| transfer::fill(bits, to));
        }
        Instruction::Release(id) | Instruction::Free(id) => buffers.release(id),
        Instruction::ScalarRead { .. } | Instruction::Sync(_) => {}
    }
}
