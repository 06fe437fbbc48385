//! The leaves of a tree as plain numbers, for laws that run both at compile time and at run time.

use crate::{
    layout::{Refusal, tree::Tree},
    tuple::outline::Outline,
};

/// The most leaves in an operand of a law that compares leaves with each other.
pub const MOST_LEAVES: usize = 64;

#[derive(Clone, Copy)]
pub struct Leaves {
    /// 1 where the value is not known.
    pub extents: [isize; MOST_LEAVES],
    /// 0 where the value is not known.
    pub strides: [isize; MOST_LEAVES],
    pub count: usize,
    /// How many extents are known, from the left.
    pub known_extents: usize,
    /// How many strides are known, from the left.
    pub known_strides: usize,
}

impl Leaves {
    pub const EMPTY: Self = Self {
        extents: [1; MOST_LEAVES],
        strides: [0; MOST_LEAVES],
        count: 0,
        known_extents: 0,
        known_strides: 0,
    };

    pub const fn of_type<T: Tree>() -> Result<Self, Refusal> {
        Self::of_outline(T::SHAPE, T::STRIDE)
    }

    pub const fn of_outline(shape: Outline, stride: Outline) -> Result<Self, Refusal> {
        let mut leaves = Self::EMPTY;
        leaves.gather(shape, stride);
        leaves.within_limit()
    }

    pub fn of(tree: impl Tree) -> Result<Self, Refusal> {
        Self::gathered(|mut push| tree.for_each_leaf(&mut push))
    }

    /// The leaves that `walk` gives to its argument.
    pub fn gathered(walk: impl FnOnce(&mut dyn FnMut(usize, isize))) -> Result<Self, Refusal> {
        let mut leaves = Self::EMPTY;
        walk(&mut |extent, stride| leaves.push(extent as isize, stride));
        leaves.within_limit()
    }

    /// The offset of a flat index below the size. For known values.
    pub const fn offset_at(&self, mut index: usize) -> isize {
        let (mut offset, mut leaf) = (0isize, 0);
        while index > 0 && leaf < self.count && self.extents[leaf] > 0 {
            let extent = self.extents[leaf] as usize;
            offset =
                offset.saturating_add(self.strides[leaf].saturating_mul((index % extent) as isize));
            (index, leaf) = (index / extent, leaf + 1);
        }
        offset
    }

    pub const fn is_known(&self) -> bool {
        self.known_extents == self.count && self.known_strides == self.count
    }

    pub const fn push(&mut self, extent: isize, stride: isize) {
        self.push_if_known(Some(extent), Some(stride));
    }

    /// Without leaves of extent 1, and with contiguous neighbours merged. For known values.
    pub const fn coalesced(&self) -> Self {
        let (mut merged, mut leaf) = (Self::EMPTY, 0);
        while leaf < self.count {
            let (extent, stride, last) =
                (self.extents[leaf], self.strides[leaf], merged.count.saturating_sub(1));
            if merged.count > 0
                && merged.extents[last].saturating_mul(merged.strides[last]) == stride
            {
                merged.extents[last] = merged.extents[last].saturating_mul(extent);
            } else if extent != 1 {
                merged.push(extent, stride);
            }
            leaf += 1;
        }
        merged
    }

    /// The positions of the leaves, in order of stride.
    pub const fn by_stride(&self) -> [usize; MOST_LEAVES] {
        let (mut order, mut place) = ([0; MOST_LEAVES], 0);
        while place < self.count {
            order[place] = place;
            place += 1;
        }
        // CuTe's exchange sort, as for static leaves: it decides the order of ties.
        place = 0;
        while place < self.count {
            let mut later = place + 1;
            while later < self.count {
                if self.strides[order[later]] < self.strides[order[place]] {
                    (order[place], order[later]) = (order[later], order[place]);
                }
                later += 1;
            }
            place += 1;
        }
        order
    }

    /// The product of the extents before a leaf. For `count`, that is the size.
    pub const fn weight(&self, mut leaf: usize) -> isize {
        let mut weight = 1isize;
        while leaf > 0 {
            leaf -= 1;
            weight = weight.saturating_mul(self.extents[leaf]);
        }
        weight
    }

    pub const fn size(&self) -> isize {
        self.weight(self.count)
    }

    /// The tree with these leaves, and `1:0` for any further ones.
    pub fn into_tree<T: Tree>(self) -> T {
        let mut leaves = self.extents.into_iter().zip(self.strides).take(self.count);
        T::from_leaves(&mut || leaves.next().unwrap_or((1, 0)))
    }

    const fn gather(&mut self, shape: Outline, stride: Outline) {
        match (shape.opened(), stride) {
            (Outline::Int(extent), Outline::Int(stride)) => self.push_if_known(extent, stride),
            (Outline::Cons(first_shape, shapes), Outline::Cons(first_stride, strides)) => {
                self.gather(*first_shape, *first_stride);
                self.gather(*shapes, *strides);
            }
            _ => {}
        }
    }

    const fn push_if_known(&mut self, extent: Option<isize>, stride: Option<isize>) {
        let at = self.count;
        self.count += 1;
        if at >= MOST_LEAVES {
            return;
        }
        if let Some(extent) = extent {
            self.extents[at] = extent;
            self.known_extents += (self.known_extents == at) as usize;
        }
        if let Some(stride) = stride {
            self.strides[at] = stride;
            self.known_strides += (self.known_strides == at) as usize;
        }
    }

    const fn within_limit(self) -> Result<Self, Refusal> {
        if self.count > MOST_LEAVES {
            Err(Refusal::TooManyModes { modes: self.count, limit: MOST_LEAVES })
        } else {
            Ok(self)
        }
    }
}
