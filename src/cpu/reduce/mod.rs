//! Runs a reduction over any layouts.
//!
//! The outputs are cut into tiles. A tile's states gather all pieces of the reduced modes, and are
//! written once. Large work with few tiles is also cut into segments, merged in a fixed order.

#[forbid(unsafe_code)]
pub(super) mod extreme;
#[forbid(unsafe_code)]
pub(super) mod fold;
mod gather;
#[forbid(unsafe_code)]
mod kernel;
#[forbid(unsafe_code)]
pub(super) mod rules;
#[forbid(unsafe_code)]
pub(super) mod spread;
#[forbid(unsafe_code)]
pub(super) mod strategy;

use std::sync::OnceLock;
use std::vec::Vec;

use pulp::Arch;
use smallvec::SmallVec;

use self::rules::Rule;
use self::strategy::Strategy;
use super::cache::Fetch;
use super::parallel::Share;
use super::plan::{INPUT, Loop, Nest, OUTPUT, Operand};
use super::port::{Area, Port, Widening};
use super::{SimdLevel, parallel, simd};

/// The place of the flat index among the operands.
const INDEX: usize = 2;

/// The operands of a reduction.
pub(super) struct Reduction<'a> {
    pub output: &'a Operand,
    pub input: &'a Operand,
    /// For each mode of the input, the mode of the output that it becomes, unless it is reduced.
    pub targets: &'a [Option<usize>],
    /// From the input's stored type to the rule's.
    pub widening: Option<Widening>,
    /// Whether the output holds indices. Otherwise it has the input's type.
    pub gives_index: bool,
    /// Whether the rule is given the output's old contents.
    pub updates: bool,
}

impl Reduction<'_> {
    /// # Safety
    /// 1. A kept mode is as long as its target, and the output's other modes have size 1.
    /// 2. The input's elements are readable. The output's are distinct, writable, no part of the
    ///    input, and initialised if `updates`.
    /// 3. After widening, their types are the rule's.
    pub unsafe fn run<R: Rule>(&self, rule: &R) {
        let (kept, pieces) =
            strategy::divide(self.output, self.input, self.targets, self.gives_index);
        // It comes first, as asking for it also detects the processor that `Fetch` goes by.
        let arch = simd::arch();
        let mut fetch = Fetch::for_reading(self.input.bytes());
        if SimdLevel::current() == SimdLevel::Avx512 {
            // With one load for each line, several streams look as far ahead as a lone one.
            fetch = fetch.alone();
        }
        let job = Job { reduction: self, rule, pieces: &pieces, fetch, arch };
        // SAFETY: the plan visits each output once.
        kept.for_each_nest(&mut |outputs| unsafe { job.run_nest(outputs) });
    }
}

/// The states of some outputs, each of which has seen `count` elements.
struct Partial<R: Rule> {
    states: SmallVec<[R::State; 16]>,
    count: usize,
}

impl<R: Rule> Partial<R> {
    fn new(outputs: usize) -> Self {
        Self { states: SmallVec::from_elem(R::empty(), outputs), count: 0 }
    }

    /// Merges in states of `count` further elements, whose indices were `distance` too low.
    fn absorb(&mut self, others: &[R::State], count: usize, distance: isize) {
        if count > 0 {
            let counts = [self.count as f64, count as f64];
            for (state, &other) in self.states.iter_mut().zip(others) {
                *state = R::merge(*state, R::shifted(other, distance), counts);
            }
            self.count += count;
        }
    }
}

/// The methods are unsafe as [`Reduction::run`] is, and their nests must lie within the operands.
struct Job<'a, R> {
    reduction: &'a Reduction<'a>,
    rule: &'a R,
    pieces: &'a [Nest],
    fetch: Fetch,
    arch: Arch,
}

impl<R: Rule> Job<'_, R> {
    unsafe fn run_nest(&self, mut outputs: Nest) {
        outputs.simplify(INPUT);
        let count: usize = self.pieces.iter().map(Nest::size).sum();
        let element_size = self.reduction.input.memory.size;
        let Strategy { direction, tiles, segments } =
            Strategy::new(&outputs, self.pieces.first(), count, element_size, R::SHORTEST_RUN);
        let tasks = tiles.count() * segments;
        let bytes = (outputs.size() * count).saturating_mul(element_size);

        let mut partials = Vec::new();
        partials.resize_with(if segments > 1 { tasks } else { 0 }, OnceLock::new);
        parallel::for_each_range(tasks, bytes, &|range| {
            let (mut input, mut output) = (self.input_port(), self.output_port());
            for task in range {
                let tile = tiles.get(task / segments);
                let mut partial = Partial::new(tile.size());
                let share = Share { index: task % segments, parts: segments };
                for piece in self.pieces {
                    let mut piece = Nest::new(piece.start, &piece.loops);
                    piece.start[INPUT] += tile.start[INPUT];
                    // SAFETY: these are the tile's elements of the input.
                    unsafe {
                        self.gather(&mut input, direction, &mut partial, &tile.loops, piece, share)
                    }
                }
                match partials.get(task) {
                    Some(slot) => drop(slot.set(partial)),
                    // SAFETY: no other task has this tile.
                    None => unsafe { self.store(&mut output, &tile, &mut partial) },
                }
            }
        });
        for (index, parts) in partials.chunks(segments).enumerate() {
            let tile = tiles.get(index);
            let mut all = Partial::new(tile.size());
            for part in parts.iter().filter_map(OnceLock::get) {
                all.absorb(&part.states, part.count, 0);
            }
            // SAFETY: the tasks have ended.
            unsafe { self.store(&mut self.output_port(), &tile, &mut all) }
        }
    }

    fn input_port(&self) -> Port<'_> {
        let Reduction { input, widening, .. } = *self.reduction;
        let mut port = Port::new(self.arch, &input.memory, INPUT, widening);
        port.set_fetch(self.fetch);
        port
    }

    fn output_port(&self) -> Port<'_> {
        let widening = self.reduction.widening.filter(|_| !self.reduction.gives_index);
        Port::new(self.arch, &self.reduction.output.memory, OUTPUT, widening)
    }

    unsafe fn store(&self, output: &mut Port<'_>, tile: &Nest, partial: &mut Partial<R>) {
        self.rule.settle(&mut partial.states, partial.count as f64);
        let area = Area { start: tile.start, columns: &tile.loops, rows: Loop::ONCE };
        let updates = self.reduction.updates;
        // SAFETY: the panel's one row has an element for each state, and was read if `updates`.
        unsafe {
            let panel = if updates { output.read(area) } else { output.room(area) };
            for (result, &state) in panel.row_mut(0).iter_mut().zip(&partial.states) {
                let old = updates.then(|| result.assume_init());
                result.write(R::finish(state, old));
            }
            output.write(area);
        }
    }
}
