//! Rectangular loop nests over several operands at once, and their tiles.

use smallvec::SmallVec;

/// The most operands in one operation: an output and three inputs.
pub const OPERANDS: usize = 4;

/// One offset or stride per operand, in elements.
pub type Offsets = [isize; OPERANDS];

/// Loops, fastest first.
pub type Loops = SmallVec<[Loop; 6]>;

/// The extent of a tile along each loop.
pub type Extents = SmallVec<[usize; 6]>;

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    fn order(&self, operand: usize) -> Extents {
        let mut order: Extents = (0..self.loops.len()).collect();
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

    /// Tiles of at most `block` steps along the first loop, and of one along the others.
    pub fn tiles_along_first(&self, block: usize) -> Tiles {
        let mut blocks = Extents::from_elem(1, self.loops.len());
        blocks[0] = block.min(self.loops[0].extent);
        Tiles::new(self, blocks)
    }

    /// Tiles of about `wanted` neighbouring elements of `operand`, and at most twice that.
    pub fn tiles(&self, operand: usize, wanted: usize) -> Tiles {
        let mut blocks = Extents::from_elem(1, self.loops.len());
        self.grow(&mut blocks, operand, wanted);
        Tiles::new(self, blocks)
    }
}

/// A nest cut into disjoint boxes of the same extents, smaller at the far edges.
pub struct Tiles {
    nest: Nest,
    blocks: Extents,
    /// The place of each loop that is cut and the tiles along it, in the order that tiles are numbered in.
    cuts: SmallVec<[(usize, usize); 6]>,
}

impl Tiles {
    pub fn new(nest: &Nest, blocks: Extents) -> Self {
        let counts =
            nest.loops.iter().zip(&blocks).map(|(each, &block)| each.extent.div_ceil(block));
        let cuts = counts.enumerate().filter(|&(_, count)| count > 1).collect();
        Self { nest: Nest::new(nest.start, &nest.loops), blocks, cuts }
    }

    /// Numbers the tiles as `operand` lies in memory.
    pub fn following(mut self, operand: usize) -> Self {
        self.cuts.sort_unstable_by_key(|&(place, _)| self.nest.loops[place].distance(operand));
        self
    }

    pub fn are_of(&self, nest: &Nest) -> bool {
        self.nest == *nest
    }

    pub fn count(&self) -> usize {
        self.cuts.iter().map(|&(_, count)| count).product()
    }

    /// The number of positions in a whole tile.
    pub fn volume(&self) -> usize {
        self.blocks.iter().product()
    }

    /// Tile number `index`, with one loop for each of the nest's.
    pub fn get(&self, mut index: usize) -> Nest {
        let mut tile = Nest::new(self.nest.start, &self.nest.loops);
        for &(place, count) in &self.cuts {
            let (each, first) = (&mut tile.loops[place], index % count * self.blocks[place]);
            index /= count;
            tile.start = each.advance(tile.start, first);
            each.extent = self.blocks[place].min(each.extent - first);
        }
        assert!(index == 0, "there is no such tile");
        tile
    }
}
