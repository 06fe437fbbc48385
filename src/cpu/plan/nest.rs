//! Rectangular loop nests over several operands at once, and their tiles.

use core::ops::Range;

use smallvec::SmallVec;

/// The most operands in one operation: an output and three inputs.
pub const OPERANDS: usize = 4;

/// One offset or stride per operand, in elements.
pub type Offsets = [isize; OPERANDS];

/// Loops, fastest first.
pub type Loops = SmallVec<[Loop; 6]>;

/// The extent of a tile along each loop.
pub type Blocks = SmallVec<[usize; 6]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub extent: usize,
    pub strides: Offsets,
}

impl Loop {
    pub const ONCE: Self = Self { extent: 1, strides: [0; OPERANDS] };

    /// The offsets after `steps` steps. They wrap, as a step past the end may leave `isize`.
    #[inline]
    pub fn advance(&self, mut offsets: Offsets, steps: usize) -> Offsets {
        for (offset, stride) in offsets.iter_mut().zip(self.strides) {
            *offset = offset.wrapping_add(stride.wrapping_mul(steps as isize));
        }
        offsets
    }

    #[inline]
    pub fn with_extent(self, extent: usize) -> Self {
        Self { extent, ..self }
    }

    /// The loop over whole groups of `group` steps.
    pub fn grouped(self, group: usize) -> Self {
        Self { extent: self.extent / group, strides: self.advance([0; OPERANDS], group) }
    }

    /// Whether `outer` goes on where this loop ends, in `operand`.
    pub fn continues_in(&self, outer: &Self, operand: usize) -> bool {
        self.strides[operand].checked_mul(self.extent as isize) == Some(outer.strides[operand])
    }

    /// How far a step moves in `operand`. Standing still counts as farthest: it gains no locality.
    pub fn distance(&self, operand: usize) -> usize {
        self.strides[operand].unsigned_abs().wrapping_sub(1)
    }
}

/// The number of positions in `loops`.
#[inline]
pub fn size(loops: &[Loop]) -> usize {
    loops.iter().map(|each| each.extent).product()
}

/// Whether `loops` visit consecutive elements of `operand`, in order.
#[inline]
pub fn is_dense(loops: &[Loop], operand: usize) -> bool {
    let mut covered = 1;
    loops.iter().all(|each| {
        let follows = each.extent == 1 || each.strides[operand] == covered as isize;
        covered *= each.extent;
        follows
    })
}

/// Visits every position of `loops`.
pub fn walk(loops: &[Loop], start: Offsets, visit: &mut dyn FnMut(Offsets)) {
    match loops {
        [] => visit(start),
        [only] => (0..only.extent).for_each(|step| visit(only.advance(start, step))),
        [inner @ .., outer] => {
            (0..outer.extent).for_each(|step| walk(inner, outer.advance(start, step), visit));
        }
    }
}

/// A box of positions. No loop is empty.
#[derive(Clone, Debug, Default)]
pub struct Nest {
    pub start: Offsets,
    pub loops: Loops,
}

impl Nest {
    pub fn new(start: Offsets, loops: &[Loop]) -> Self {
        Self { start, loops: Loops::from_slice(loops) }
    }

    pub fn size(&self) -> usize {
        size(&self.loops)
    }

    /// Reverses the loops that run backwards in `operand`.
    pub fn face_forwards(&mut self, operand: usize) {
        for each in self.loops.iter_mut().filter(|each| each.strides[operand] < 0) {
            self.start = each.advance(self.start, each.extent - 1);
            each.strides = each.strides.map(isize::wrapping_neg);
        }
    }

    /// Orders the loops as `operand` lies in memory, and merges those that every operand allows.
    /// At least one loop is left.
    pub fn simplify(&mut self, operand: usize) {
        self.loops.retain(|each| each.extent > 1);
        self.loops.sort_unstable_by_key(|each| each.distance(operand));
        self.loops.dedup_by(|outer, inner| {
            let merges = (0..OPERANDS).all(|operand| inner.continues_in(outer, operand));
            if merges {
                inner.extent *= outer.extent;
            }
            merges
        });
        if self.loops.is_empty() {
            self.loops.push(Loop::ONCE);
        }
    }

    /// The places of the loops, as `operand` lies in memory.
    fn order(&self, operand: usize) -> Blocks {
        let mut order: Blocks = (0..self.loops.len()).collect();
        order.sort_unstable_by_key(|&place| self.loops[place].distance(operand));
        order
    }

    /// Enlarges `blocks` until a tile holds about `wanted` neighbouring elements of `operand`.
    /// Starting from ones, a tile never comes to hold more than `2 * wanted`.
    pub fn grow(&self, blocks: &mut [usize], operand: usize, mut wanted: usize) {
        for place in self.order(operand) {
            let extent = self.loops[place].extent;
            // Taking a little more beats leaving a sliver.
            let block = if extent <= wanted + wanted / 2 { extent } else { wanted.max(1) };
            blocks[place] = blocks[place].max(block);
            wanted /= blocks[place];
        }
    }

    /// Tiles of about `wanted` neighbouring elements of `operand`, and at most twice that.
    pub fn tiles(&self, operand: usize, wanted: usize) -> Tiles<'_> {
        let mut blocks = Blocks::from_elem(1, self.loops.len());
        self.grow(&mut blocks, operand, wanted);
        Tiles::new(self, blocks)
    }
}

/// A nest cut into boxes of the same extents, smaller at the far edges.
pub struct Tiles<'a> {
    nest: &'a Nest,
    blocks: Blocks,
    /// The places of the loops that are cut, in the order that tiles are numbered in.
    cut: Blocks,
    /// What the first block of the first loop is short by.
    skew: usize,
    /// The tiles across a panel.
    panel: usize,
}

impl<'a> Tiles<'a> {
    pub fn new(nest: &'a Nest, blocks: Blocks) -> Self {
        let cut =
            (0..blocks.len()).filter(|&place| blocks[place] < nest.loops[place].extent).collect();
        Self { nest, blocks, cut, skew: 0, panel: usize::MAX }
    }

    /// Moves the cuts of the first loop back by `skew`, which is less than its block.
    pub fn shortening_first(self, skew: usize) -> Self {
        Self { skew, ..self }
    }

    /// The skew of a loop, and the number of tiles along it.
    fn along(&self, place: usize) -> (usize, usize) {
        let skew = if place == 0 { self.skew } else { 0 };
        (skew, (self.nest.loops[place].extent + skew).div_ceil(self.blocks[place]))
    }

    /// Numbers the tiles as `operand` lies in memory: in panels that are so many tiles wide, if that
    /// is not the nest's own order.
    pub fn following(mut self, operand: usize, panel: usize) -> Self {
        let fastest = self.cut.first().copied();
        self.cut.sort_unstable_by_key(|&place| self.nest.loops[place].distance(operand));
        if self.cut.first().copied() == fastest { self } else { Self { panel, ..self } }
    }

    pub fn count(&self) -> usize {
        self.cut.iter().map(|&place| self.along(place).1).product()
    }

    /// The number of positions in a whole tile.
    pub fn volume(&self) -> usize {
        self.blocks.iter().product()
    }

    /// Tiles are visited in panels, which cut the fastest cut loop short. Then an operand that lies
    /// the other way has few pages in use at a time, however large it is.
    /// Gives the number that the tile at `index` would have without panels.
    fn without_panels(&self, index: usize) -> usize {
        let along = self.cut.first().map_or(1, |&place| self.along(place).1);
        if along <= self.panel {
            return index;
        }
        let per_panel = self.count() / along * self.panel;
        let (first, within) = (index / per_panel * self.panel, index % per_panel);
        let width = self.panel.min(along - first);
        within / width * along + first + within % width
    }

    /// The steps of the first loop that lie before tile number `index`, and those after it.
    pub fn around_first(&self, index: usize) -> (usize, usize) {
        let faster = self.cut.iter().take_while(|&&place| place != 0);
        let index =
            faster.fold(self.without_panels(index), |index, &place| index / self.along(place).1);
        let steps = self.steps(0, index);
        (steps.start, self.nest.loops[0].extent - steps.end)
    }

    /// The steps of a loop that its tile number `index` has, counting round and round.
    fn steps(&self, place: usize, index: usize) -> Range<usize> {
        let ((skew, along), block) = (self.along(place), self.blocks[place]);
        let end = (index % along + 1) * block - skew;
        end.saturating_sub(block)..end.min(self.nest.loops[place].extent)
    }

    /// The tiles in `range`, each with the distance to the next, which is 0 for the last.
    pub fn with_distances(&self, range: Range<usize>) -> impl Iterator<Item = (Nest, Offsets)> {
        let mut tiles = range.map(|index| self.get(index)).peekable();
        core::iter::from_fn(move || {
            let tile = tiles.next()?;
            let next = tiles.peek().map_or(tile.start, |next| next.start);
            let distance = core::array::from_fn(|k| next[k].wrapping_sub(tile.start[k]));
            Some((tile, distance))
        })
    }

    /// Tile number `index`, with one loop for each of the nest's.
    pub fn get(&self, index: usize) -> Nest {
        let mut index = self.without_panels(index);
        let mut tile = Nest::new(self.nest.start, &self.nest.loops);
        for &place in &self.cut {
            let (each, steps) = (&mut tile.loops[place], self.steps(place, index));
            index /= self.along(place).1;
            tile.start = each.advance(tile.start, steps.start);
            each.extent = steps.len();
        }
        tile
    }
}
