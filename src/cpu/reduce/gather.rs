//! Folds the elements of a tile's lanes, as windows that suit a direction.

use core::marker::PhantomData;
use std::sync::OnceLock;
use std::vec::Vec;

use pulp::{Simd, WithSimd};
use smallvec::SmallVec;

use super::rules::{Indices, PerLane, Rule};
use super::strategy::{Direction, STAGED_ELEMENTS, STAGED_WHOLE, Strategy, for_each_part};
use crate::compute::mat::MatRef;
use crate::compute::reduce::run_length;
use crate::compute::simd::{arch, vectorize};
use crate::cpu::parallel::{self, Share};
use crate::cpu::plan::{BlockRef, Extents, INDEX, Nest, OUTPUT, Region, Staging};
use crate::tensor::Number;

/// About how long a row is made by folding.
const FOLDED_ROW_BYTES: usize = 1024;

/// A box of the input. Its first `lane_dims` dimensions tell the lanes apart, and at least one more follows.
#[derive(Clone)]
struct Piece<'a> {
    block: BlockRef<'a>,
    lane_dims: usize,
    /// The flat index of the first element, and its step along each dimension.
    index: isize,
    steps: SmallVec<[isize; 6]>,
}

impl Piece<'_> {
    fn extents(&self) -> Extents {
        self.block.dims().iter().map(|dim| dim.extent).collect()
    }

    fn narrow(mut self, dim: usize, start: usize, extent: usize) -> Self {
        self.index += start as isize * self.steps[dim];
        Self { block: self.block.narrow(dim, start, extent), ..self }
    }

    /// The dimensions `lanes`, and then `others`. Any that are left out stay at index 0.
    fn arranged(self, lanes: &[usize], others: impl Iterator<Item = usize>) -> Self {
        let dims: Extents = lanes.iter().copied().chain(others).collect();
        let steps = dims.iter().map(|&dim| self.steps[dim]).collect();
        Self { block: self.block.arranged(&dims), lane_dims: lanes.len(), steps, ..self }
    }

    /// A share of each lane's elements, unless that is empty.
    fn segment(self, share: Share) -> Option<Self> {
        // Of the dimensions that are long enough, the slowest keeps each part's elements together.
        let dims = self.block.dims();
        let dim = (self.lane_dims..dims.len())
            .max_by_key(|&dim| dims[dim].extent.min(4 * share.parts))?;
        let range = share.of(dims[dim].extent);
        (!range.is_empty()).then(|| self.narrow(dim, range.start, range.len()))
    }

    /// Visits parts of at most `blocks` along the first dimensions, and of 1 along the others. Each comes with its
    /// start along dimension 0.
    fn for_each_part(self, mut blocks: Extents, visit: &mut dyn FnMut(usize, Self)) {
        let extents = self.extents();
        blocks.resize(extents.len(), 1);
        if blocks == extents {
            return visit(0, self);
        }
        for_each_part(&extents, &blocks, &mut |starts, lengths| {
            let cut = (0..starts.len()).filter(|&dim| lengths[dim] < extents[dim]);
            visit(
                starts[0],
                cut.fold(self.clone(), |part, dim| part.narrow(dim, starts[dim], lengths[dim])),
            );
        });
    }

    fn indices(&self) -> Indices {
        Indices { first: self.index, step: self.steps[self.lane_dims] }
    }
}

/// The input of one tile.
pub struct Lanes<'a> {
    pieces: SmallVec<[Piece<'a>; 1]>,
    strategy: &'a Strategy,
    staging: &'a mut Staging,
    lanes: usize,
    /// Tells this tile from the others of its reduction.
    pub id: isize,
    /// The elements in a lane.
    pub length: usize,
}

impl<'a> Lanes<'a> {
    pub fn new(tile: &Region<'a>, strategy: &'a Strategy, staging: &'a mut Staging) -> Self {
        let lane_dims = tile.nest().loops.len();
        let piece = |(number, nest): (usize, &Nest)| {
            let mut steps = SmallVec::from_elem(0, lane_dims);
            steps.extend(nest.loops.iter().map(|each| each.strides[INDEX]));
            Piece { block: tile.piece(number), lane_dims, index: nest.start[INDEX], steps }
        };
        let pieces = tile.pieces().iter().enumerate().map(piece).collect();
        let length = tile.pieces().iter().map(Nest::size).sum();
        Self {
            pieces,
            strategy,
            staging,
            lanes: tile.nest().size(),
            id: tile.nest().start[OUTPUT],
            length,
        }
    }

    /// One element of each lane, or none if the lanes are empty.
    pub fn samples<T: Number>(&mut self) -> PerLane<T::Working> {
        let Some(Piece { block, lane_dims, .. }) = self.pieces.first() else {
            return PerLane::new();
        };
        let first = block.clone().arranged(&(0..*lane_dims).collect::<Extents>());
        PerLane::from_slice(self.staging.read::<T>(&first, *lane_dims).row(0))
    }

    /// The state of each lane, whose elements are `T`s that are cast and multiplied by `scale`.
    pub fn fold<T: Number, R: Rule>(&mut self, scale: f64) -> PerLane<R::State> {
        let Strategy { direction, segments, .. } = *self.strategy;
        let (pieces, lanes) = (&self.pieces, self.lanes);
        let segment = |index: usize, staging: &mut Staging| {
            let mut reader =
                Reader::<T, R> { staging, scale, scaled: Vec::new(), stored: PhantomData };
            let mut partial = Partial::<R>::new(lanes);
            let share = Share { index, parts: segments };
            for piece in pieces.iter().filter_map(|piece| piece.clone().segment(share)) {
                match direction {
                    Direction::Along => reader.along(&mut partial, piece),
                    Direction::Across => reader.across(&mut partial, piece),
                    Direction::Folded => reader.folded(&mut partial, piece),
                }
            }
            partial
        };
        if segments == 1 {
            return segment(0, self.staging).states;
        }
        let mut all = Partial::<R>::new(lanes);
        if parallel::threads() == 1 {
            for index in 0..segments {
                let partial = segment(index, self.staging);
                all.absorb(&partial.states, partial.count, 0);
            }
            return all.states;
        }
        let partials: Vec<_> = (0..segments).map(|_| OnceLock::new()).collect();
        let bytes = lanes.saturating_mul(self.length).saturating_mul(size_of::<T>());
        parallel::for_each_range(segments, bytes, &|range| {
            let staging = &mut Staging::new();
            range.for_each(|index| _ = partials[index].set(segment(index, staging)));
        });
        for partial in partials.iter().filter_map(OnceLock::get) {
            all.absorb(&partial.states, partial.count, 0);
        }
        all.states
    }
}

/// The states of some lanes, each of which has seen `count` elements.
struct Partial<R: Rule> {
    states: PerLane<R::State>,
    count: usize,
}

impl<R: Rule> Partial<R> {
    fn new(lanes: usize) -> Self {
        Self { states: PerLane::from_elem(R::empty(), lanes), count: 0 }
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

/// Gives a rule its input, from stored `T`s.
struct Reader<'a, T, R: Rule> {
    staging: &'a mut Staging,
    scale: f64,
    scaled: Vec<R::Input>,
    stored: PhantomData<T>,
}

impl<T: Number, R: Rule> Reader<'_, T, R> {
    fn only_stages(&self) -> bool {
        size_of::<T::Working>() == size_of::<R::Input>() && self.scale == 1.0
    }

    fn reads_in_place(&self, block: &BlockRef<'_>, run: usize) -> bool {
        self.only_stages() && size_of::<T>() == size_of::<R::Input>() && block.is_matrix(run)
    }

    fn read<'r>(&'r mut self, block: &'r BlockRef<'_>, run: usize) -> MatRef<'r, R::Input> {
        let only_stages = self.only_stages();
        let staged = self.staging.read::<T>(block, run);
        if only_stages {
            return staged.erased().typed();
        }
        let scale: R::Input = self.scale.cast();
        self.scaled.clear();
        for row in 0..staged.rows() {
            self.scaled
                .extend(staged.row(row).iter().map(|value| value.cast::<R::Input>() * scale));
        }
        MatRef::new(&self.scaled, staged.extent(), staged.columns())
    }

    /// With a lane in each row.
    fn along(&mut self, partial: &mut Partial<R>, piece: Piece<'_>) {
        let others = piece.lane_dims..piece.steps.len();
        let piece = piece.arranged(&[0], others);
        let extents = piece.extents();
        let is_whole = extents[0].saturating_mul(extents[1]) <= STAGED_ELEMENTS
            || self.reads_in_place(&piece.block.clone().arranged(&[1, 0]), 1);
        let blocks = match is_whole {
            true => [extents[0], extents[1]],
            false => [(STAGED_ELEMENTS / extents[1]).max(1), STAGED_ELEMENTS],
        };
        piece.for_each_part(Extents::from_slice(&blocks), &mut |first, part| {
            let (indices, block) = (part.indices(), part.block.arranged(&[1, 0]));
            let from = self.read(&block, 1);
            let states = &mut partial.states[first..][..from.rows()];
            arch().dispatch(MergeRows::<R> { states, count: partial.count, from, indices });
            // The parts go through all the lanes before they move on along them.
            if first + from.rows() == extents[0] {
                partial.count += from.columns();
            }
        });
    }

    /// With a lane in each column.
    fn across(&mut self, partial: &mut Partial<R>, piece: Piece<'_>) {
        let (run, lanes) = (piece.lane_dims, partial.states.len());
        let (matrix, mut blocks): (Extents, _) = ((0..=run).collect(), piece.extents());
        blocks.truncate(run + 1);
        if blocks[run].saturating_mul(lanes) > STAGED_WHOLE
            && !self.reads_in_place(&piece.block.clone().arranged(&matrix), run)
        {
            blocks[run] = (STAGED_ELEMENTS / lanes).max(1).next_multiple_of(4);
        }
        piece.for_each_part(blocks, &mut |_, part| {
            let (indices, block) = (part.indices(), part.block.arranged(&matrix));
            let from = self.read(&block, run);
            merge_columns::<R>(&mut partial.states, partial.count, from, indices);
            partial.count += from.rows();
        });
    }

    /// Gives each lane several columns, one for every few steps of the piece's longest dimension.
    fn folded(&mut self, partial: &mut Partial<R>, piece: Piece<'_>) {
        let (extents, lanes) = (piece.extents(), partial.states.len());
        let reduced = piece.lane_dims..extents.len();
        let long = reduced.clone().max_by_key(|&dim| extents[dim]).unwrap_or(reduced.start);
        // Each column costs a merge at the end, so there are only as many as the work repays.
        let most = FOLDED_ROW_BYTES / size_of::<T::Working>() / lanes;
        let length: usize = extents[reduced.clone()].iter().product();
        let folds = most.min(length / 64).next_power_of_two();
        let (step, rest) = (piece.steps[long], extents[long] % folds);
        let whole = extents[long] - rest;
        for (start, extent, folds) in [(0, whole, folds), (whole, rest, rest)] {
            if extent > 0 {
                let mut part = piece.clone().narrow(long, start, extent);
                part.block = part.block.grouped(long, folds);
                part.steps.push(step * folds as isize);
                let others =
                    reduced.clone().map(|dim| if dim == long { extents.len() } else { dim });
                let mut wide = Partial::new(lanes * folds);
                self.across(&mut wide, part.arranged(&[0, long], others));
                for (fold, states) in wide.states.chunks(lanes).enumerate() {
                    partial.absorb(states, wide.count, fold as isize * step);
                }
            }
        }
    }
}

fn merge_columns<R: Rule>(
    states: &mut [R::State],
    count: usize,
    from: MatRef<'_, R::Input>,
    indices: Indices,
) {
    vectorize(
        arch(),
        #[inline(always)]
        move || R::merge_columns(states, count, from, indices),
    );
}

/// Merges each row into its state, which stood for `count` elements. The columns have the `indices`.
struct MergeRows<'a, R: Rule> {
    states: &'a mut [R::State],
    count: usize,
    from: MatRef<'a, R::Input>,
    indices: Indices,
}

impl<R: Rule> WithSimd for MergeRows<'_, R> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (row, state) in self.states.iter_mut().enumerate() {
            let (mut count, mut indices) = (self.count, self.indices);
            for run in self.from.row(row).chunks(run_length::<R::Input>()) {
                let counts = [count as f64, run.len() as f64];
                *state = R::merge(*state, R::of_run(simd, run, indices), counts);
                count += run.len();
                indices.first =
                    indices.first.wrapping_add(indices.step.wrapping_mul(run.len() as isize));
            }
        }
    }
}
