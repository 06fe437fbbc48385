//! Runs an element-wise operation over any layouts.
//!
//! Kernels only ever see contiguous rows. A region is cut into tiles, and in each tile an operand that is not
//! contiguous along the rows is staged: copied through a buffer where it is. An output that would push itself out of
//! the cache is streamed past it.

mod schedule;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use self::schedule::Schedule;
pub(super) use self::schedule::are_worth_running;
use super::plan::{
    BlockMut, BlockRef, Buffer, Extents, INPUT, OUTPUT, Output, Region, Spacing, for_each_region,
};
use super::processor::Processor;
use crate::compute::map::{Kernel, MOST_INPUTS, Prefetch, Streamer, Target};
use crate::compute::mat::AnyRef;
use crate::compute::simd::LINE;
use crate::erased::Erased;

/// A copy that touches no more than this stays in L1d, in whatever order it goes.
const SMALL_COPY_BYTES: usize = 32 << 10;
/// About how much of a streamed output is computed at a time. Reads and writes overlap only if it is little.
const CHUNK_BYTES: usize = 3072;
/// By how many bytes of output the inputs are prefetched.
const PREFETCH_BYTES: usize = 4096;

type Inputs<T> = SmallVec<[T; MOST_INPUTS]>;

/// Runs `kernel` on every element of `output`, to which the inputs must broadcast.
pub(super) fn run(
    processor: &Processor,
    output: Output<'_>,
    inputs: &[&Erased<'_>],
    kernel: &dyn Kernel,
) {
    let sizes = inputs.iter().map(|input| (input.axes(), input.element()));
    let footprint = (sizes.chain([(output.axes(), output.element())]))
        .fold(0, |all, (axes, element)| {
            axes.size().saturating_mul(element.size()).saturating_add(all)
        });
    // The system clears new memory, and so puts it in the cache.
    let may_stream = output.is_initialized() && output.element().is_plain() && !kernel.updates();
    for_each_region(output, inputs, &mut |mut region| {
        let position: usize = (OUTPUT..region.operands()).map(|k| region.element(k).size()).sum();
        let bytes = region.nest().size().saturating_mul(position);
        if kernel.is_copy() && bytes <= SMALL_COPY_BYTES {
            return copy(region);
        }
        let schedule = Schedule::new(processor, &region, kernel, may_stream.then_some(footprint));
        let (job, element) = (Job { schedule: &schedule, kernel }, region.element(OUTPUT));
        region.for_each_tiles(&schedule.tiles, bytes, &|tiles| match schedule {
            Schedule { copies_tiles: true, .. } => tiles.for_each(copy),
            Schedule { streams: true, .. } => {
                Streamer::scope(element, |streamer| job.run(tiles, Some(streamer)))
            }
            _ => job.run(tiles, None),
        });
    });
}

fn copy(region: Region<'_>) {
    let input = region.input(INPUT);
    region.into_output().copy_from(&input);
}

struct Job<'a> {
    schedule: &'a Schedule,
    kernel: &'a dyn Kernel,
}

impl Job<'_> {
    /// One task's tiles.
    fn run<'r>(
        &self,
        tiles: &mut dyn Iterator<Item = Region<'r>>,
        mut streamer: Option<&mut Streamer<'r>>,
    ) {
        let Schedule { run, is_staged, .. } = *self.schedule;
        let [results, buffers @ ..] = &mut [(); 1 + MOST_INPUTS].map(|()| Buffer::new());
        let mut staged: [Option<BlockRef<'_>>; MOST_INPUTS] = Default::default();
        let mut tiles = tiles.peekable();
        while let Some(tile) = tiles.next() {
            let mut inputs = Inputs::new();
            for ((operand, buffer), staged) in
                (INPUT..tile.operands()).zip(&mut *buffers).zip(&mut staged)
            {
                let block = tile.input(operand);
                if !is_staged[operand] {
                    inputs.push(block);
                    continue;
                }
                // A broadcast operand is often the same from tile to tile.
                if !staged.as_ref().is_some_and(|staged| staged.coincides_with(&block)) {
                    buffer.gather(staged.insert(block), run, Spacing::Spread);
                }
                inputs.push(buffer.contents());
            }
            let (element, output) = (tile.element(OUTPUT), tile.into_output());
            if let Some(streamer) = &mut streamer {
                let next = tiles.peek().filter(|_| self.schedule.prefetches_tiles);
                // The processor foresees fewer rows by itself.
                let mut next = (next.and_then(|next| in_memory_order(next.input(INPUT))))
                    .filter(|window| window.rows() >= Prefetch::LINES)
                    .map(|window| Prefetch::of(&window, element.size()));
                self.for_each_window(output, &inputs, |target, inputs| {
                    self.stream(streamer, target, inputs, &mut next)
                });
            } else if is_staged[OUTPUT] {
                let room = match self.kernel.updates() || !element.is_plain() {
                    true => results.gather(&output.as_ref(), run, Spacing::Spread),
                    false => results.room(element, output.dims(), run, Spacing::Spread),
                };
                self.for_each_window(room, &inputs, |target, inputs| {
                    self.kernel.run(target, inputs)
                });
                output.copy_from(&results.contents());
            } else {
                self.for_each_window(output, &inputs, |target, inputs| {
                    self.kernel.run(target, inputs)
                });
            }
        }
    }

    /// Cuts a tile into matrices, whose rows are counted by the loop after the run.
    fn for_each_window<'t>(
        &self,
        output: BlockMut<'t>,
        inputs: &[BlockRef<'_>],
        mut visit: impl FnMut(Target<'t>, &[AnyRef<'_>]),
    ) {
        let run = self.schedule.run;
        let outer = output.dims().len().saturating_sub(run + 1);
        output.for_each_window(run, outer, |at, target| {
            visit(target, &inputs.iter().map(|input| input.window(run, at)).collect::<Inputs<_>>());
        });
    }

    /// Computes a matrix a chunk at a time. Meanwhile it prefetches the inputs that are read along their rows, or else
    /// what the `next` tile will read across.
    fn stream<'t>(
        &self,
        streamer: &mut Streamer<'t>,
        mut target: Target<'t>,
        inputs: &[AnyRef<'_>],
        next: &mut Option<Prefetch>,
    ) {
        let ([rows, columns], size) = (target.extent(), target.element().size());
        let chunk = CHUNK_BYTES / size;
        let is_far = |(input, is_staged): &(&AnyRef<'_>, &bool)| {
            !**is_staged && input.has_rows() && (rows == 1 || input.steps()[0] != 0)
        };
        let far = inputs.iter().zip(&self.schedule.is_staged[INPUT..]).filter(is_far);
        let mut far: Inputs<_> =
            far.map(|(input, _)| Prefetch::of(input, size).ahead(PREFETCH_BYTES)).collect();
        let ahead = if far.is_empty() { next.as_mut_slice() } else { &mut far };
        let height = match self.kernel.is_copy() {
            true if inputs[0].has_rows() => return streamer.copy(inputs[0], target, ahead),
            // A transpose takes whole lines of its source.
            true => (chunk / columns).max(1).next_multiple_of(LINE / size),
            false => (chunk / columns).max(1),
        };
        let (parts, mut top) = (&mut Inputs::from_slice(inputs)[..], 0);
        while top < rows {
            let (mut band, mut left);
            ((band, target), left) = (target.split_rows(height.min(rows - top)), 0);
            while left < columns {
                // Cuts fall between lines, and leave no sliver.
                let is_last = columns - left <= chunk + chunk / 2;
                let width = if is_last {
                    columns - left
                } else {
                    chunk - ((band.address() % LINE) >> size.ilog2())
                };
                let part;
                (part, band) = band.split_columns(width);
                for (window, input) in parts.iter_mut().zip(inputs) {
                    *window = input.slice([top, left], part.extent());
                }
                streamer.write(part, ahead, |results| self.kernel.run(results, parts));
                left += width;
            }
            top += height;
        }
    }
}

/// The elements of a block as rows of consecutive ones, if they form such a matrix in any order.
fn in_memory_order(block: BlockRef<'_>) -> Option<AnyRef<'_>> {
    let mut order: Extents = (0..block.dims().len()).collect();
    order.sort_unstable_by_key(|&dim| block.dims()[dim].stride);
    let block = block.arranged(&order);
    (1..=order.len()).rev().find(|&run| block.is_matrix(run)).map(|run| block.window(run, &[]))
}
