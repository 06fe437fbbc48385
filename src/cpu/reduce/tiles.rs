//! Hands the tiles of a reduction to threads.

use super::gather::Lanes;
use super::strategy::Strategy;
use crate::cpu::plan::{self, BlockMut, ModeUse, Nest, Staging};
use crate::erased::{Erased, ErasedMut};
use crate::tensor::Number;

/// What becomes of the values that the output holds beforehand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Old {
    /// Nobody sees them, even if the operation is refused.
    Unseen,
    Replaced,
    AddedTo,
}

pub struct Operands<'a> {
    pub operation: &'static str,
    pub output: ErasedMut<'a>,
    pub input: Erased<'a>,
    /// One for each mode of the input.
    pub modes: &'a [ModeUse],
    pub old: Old,
}

impl Operands<'_> {
    /// Gives `compute` the lanes of each tile and a result for each, which starts as the old value if it `reads`.
    pub(super) fn compute<U: Number>(
        &mut self,
        reads: bool,
        compute: &(dyn Fn(&mut Lanes<'_>, &mut [U::Working]) + Sync),
    ) {
        self.for_each_tile(false, &|lanes, output, staging| {
            let run = output.dims().len();
            staging.update::<U>(output, run, reads, |results| compute(lanes, results.into_row(0)));
        });
    }

    /// As [`compute`](Self::compute), for results that are flat indices over the reduced modes.
    pub(super) fn compute_indices(
        &mut self,
        compute: &(dyn Fn(&mut Lanes<'_>, &mut [usize]) + Sync),
    ) {
        self.for_each_tile(true, &|lanes, output, staging| {
            let run = output.dims().len();
            staging.write_as::<usize>(output, run, |results| compute(lanes, results.into_row(0)));
        });
    }

    fn for_each_tile(&mut self, with_index: bool, visit: &Visit<'_>) {
        let size = self.input.element().size();
        plan::for_each_lanes(
            &mut self.output,
            &self.input,
            self.modes,
            with_index,
            &mut |mut all| {
                let count: usize = all.pieces().iter().map(Nest::size).sum();
                let strategy = Strategy::new(all.nest(), all.pieces().first(), count, size);
                let bytes = all.nest().size().saturating_mul(count).saturating_mul(size);
                all.for_each_tiles(&strategy.tiles, bytes, &|tiles| {
                    let (mut input, mut output) = (Staging::new(), Staging::new());
                    for mut tile in tiles {
                        visit(
                            &mut Lanes::new(&tile, &strategy, &mut input),
                            tile.output(),
                            &mut output,
                        );
                    }
                });
            },
        );
    }
}

type Visit<'a> = dyn Fn(&mut Lanes<'_>, BlockMut<'_>, &mut Staging) + Sync + 'a;
