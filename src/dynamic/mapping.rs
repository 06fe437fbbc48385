//! What lets a tensor have a layout of run-time rank.

use alloc::vec::Vec;
use core::slice;

use super::leaf::{Leaf, Mode};
use super::tree::{Outcome, Tree};
use super::{DynLayout, DynSwizzled, DynTuple};
use crate::int::arithmetic::Int;
use crate::layout::extents::Extents;
use crate::layout::locate::{Locate, Token};
use crate::layout::mapping::{Addressing, Part};
use crate::layout::measure::injective;
use crate::layout::swizzle::Scramble;
use crate::layout::{Refusal, tree};
use crate::tuple::outline::Outline;

/// The extents of a mapping whose type does not know its rank. Nor does any result's.
pub struct AnyRank;

impl Extents for AnyRank {
    type Dense = DynLayout;
    type Broadcast<Other: Extents> = Self;
    type BroadcastFixed<Sizes: tree::Tree> = Self;
    type Without<Axis: Int> = Self;
    type OneAt<Axis: Int> = Self;
    type Ones = Self;
    type Product<Other: Extents> = Self;
    type ProductFixed<Sizes: tree::Tree> = Self;

    fn dense(rank: usize, size_of_mode: impl Fn(usize) -> usize) -> Result<DynLayout, Refusal> {
        let shape: DynTuple = (0..rank).map(size_of_mode).collect();
        DynLayout::try_row_major(shape).map_err(|error| error.reason())
    }
}

macro_rules! addressing {
    ($($Layout:ty: |$this:ident| $root:expr, $scramble:expr;)*) => {$(
        impl Addressing for $Layout {
            const SHAPE: Outline = Outline::Unknown;

            /// An index for each mode.
            type Coordinate = Vec<usize>;
            type Extents = AnyRank;

            fn mode_count(&$this) -> usize {
                $root.rank()
            }
            fn element_count(&$this) -> usize {
                $root.size().unsigned_abs()
            }
            fn size_of_mode(&$this, mode: usize) -> usize {
                $root.modes()[mode].size().unsigned_abs()
            }
            fn height(&$this) -> usize {
                $root.depth()
            }
            fn for_each_part(&$this, mut visit: impl FnMut(Part)) {
                $root.for_each_part(&mut visit);
            }
            fn sum_at<C: Locate>(&$this, coordinate: &C) -> Outcome<isize> {
                $root.locate(coordinate)
            }
            fn sum_at_index(&$this, index: usize) -> isize {
                $root.offset(index as isize)
            }
            fn coordinate_at(&$this, index: usize) -> Vec<usize> {
                $root.mode_indices(index)
            }
            fn check_injective(&$this) -> Outcome<()> {
                $root.check_injective()
            }
            fn scramble(&$this) -> Option<Scramble> {
                $scramble
            }
        }
    )*};
}

addressing! {
    DynLayout: |self| self.root(), None;
    DynSwizzled: |self| self.layout().root(), Some(self.placed_scramble());
}

impl Mode {
    fn for_each_part(&self, visit: &mut dyn FnMut(Part)) {
        for (position, mode) in self.modes().iter().enumerate() {
            visit(Part::Axis { mode: position, extent: mode.size().unsigned_abs() });
            mode.for_each(&mut |&Leaf { extent, stride, .. }| {
                visit(Part::Leaf { extent: extent.unsigned_abs(), stride });
            });
        }
    }

    fn locate(&self, coordinate: &impl Locate) -> Outcome<isize> {
        let mut cursor = Cursor { next: slice::from_ref(self), outer: Vec::new() };
        let mut sum = Ok(0);
        coordinate.for_each_token(&mut |token| {
            sum = sum.and_then(|sum: isize| Ok(sum + cursor.step(token)?));
        });
        sum
    }

    pub(super) fn mode_indices(&self, mut index: usize) -> Vec<usize> {
        let sizes = self.modes().iter().map(|mode| mode.size().unsigned_abs().max(1));
        let digits = sizes.map(|size| {
            let digit = index % size;
            index /= size;
            digit
        });
        digits.collect()
    }

    pub(super) fn check_injective(&self) -> Outcome<()> {
        if self.size() == 0 {
            return Ok(());
        }
        let moving = self.leaves().into_iter().filter(|leaf| leaf.extent > 1);
        let (extents, strides): (Vec<_>, Vec<_>) = moving.map(|l| (l.extent, l.stride)).unzip();
        injective(&extents, &strides).into_result()
    }
}

/// The modes that the rest of a coordinate will meet. A flat coordinate leaves `outer` unallocated.
struct Cursor<'a> {
    next: &'a [Mode],
    outer: Vec<&'a [Mode]>,
}

impl Cursor<'_> {
    /// What the next token adds to the offset.
    fn step(&mut self, token: Token) -> Outcome<isize> {
        if self.next.is_empty() {
            self.next = self.outer.pop().expect("a tuple has as many entries as it announces");
        }
        let mode = &self.next[0];
        self.next = &self.next[1..];
        match (token, mode) {
            (Token::Index(index), &Tree::Leaf(leaf)) if index < leaf.extent.unsigned_abs() => {
                Ok(index as isize * leaf.stride)
            }
            (Token::Index(index), _) => Ok(mode.offset(mode.index(index as i128)?)),
            (Token::Tuple(entries), _) => {
                if !self.next.is_empty() {
                    self.outer.push(self.next);
                }
                self.next = mode.modes_for(entries)?;
                Ok(0)
            }
        }
    }
}
