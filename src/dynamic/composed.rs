//! Chains of functions over a layout, as CuTe prints its tensors and composed layouts.

use alloc::vec::Vec;
use core::fmt;

use super::basis::{Operation, add_tuple};
use super::tree::{Outcome, Tree};
use super::{DynBasisLayout, DynLayout, DynSwizzle, DynSwizzled, DynTuple};
use crate::layout::fallible::fallible;
use crate::layout::{LayoutError, Refusal};

/// A layout whose values pass through further layouts, swizzles and sums, from right to left.
///
/// [`evaluate`](super::evaluate) gives one for a text that no simpler value can hold.
///
/// ```
/// use tile_algebra::dynamic::DynComposed;
/// let gather: DynComposed = "(_6,_6):(_10,_1) o 3 o (_4,_3):(_2,_9)".parse()?;
/// assert_eq!((gather.shape(), gather.offset((2, 2))), ((4, 3).into(), 14.into()));
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynComposed {
    /// In the order in which they apply. The first is no sum, since that is the origin of `inner`.
    pub(super) outer: Vec<Stage>,
    pub(super) inner: DynBasisLayout,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Stage {
    Add(DynTuple),
    Swizzle(DynSwizzle),
    /// Without an origin.
    Layout(DynBasisLayout),
}

impl DynComposed {
    pub(super) fn of(inner: DynBasisLayout) -> Self {
        Self { outer: Vec::new(), inner }
    }

    pub(super) fn of_swizzled(swizzled: &DynSwizzled) -> Self {
        let inner = DynBasisLayout::plain(swizzled.layout().clone(), Some(swizzled.origin()));
        Self { outer: [Stage::Swizzle(swizzled.swizzle())].into(), inner }
    }

    /// Passes the values through `stage` as well.
    pub(super) fn push(&mut self, stage: Stage) -> Outcome<()> {
        match stage {
            Stage::Add(offset) if self.outer.is_empty() => {
                self.inner = self.inner.moved(&offset.0)?
            }
            stage => self.outer.push(stage),
        }
        Ok(())
    }

    /// All of it, as stages of another chain.
    pub(super) fn into_stages(self) -> Vec<Stage> {
        let (layout, origin) = self.inner.split();
        [Stage::Layout(layout)]
            .into_iter()
            .chain(origin.map(Stage::Add))
            .chain(self.outer)
            .collect()
    }

    /// The innermost layout, for questions about the shape.
    pub(super) fn layout(&self) -> &DynLayout {
        self.inner.factors()
    }

    pub(super) fn map<E: From<LayoutError>>(&self, operation: Operation<E>) -> Result<Self, E> {
        Ok(Self { outer: self.outer.clone(), inner: self.inner.map(operation)? })
    }

    /// The shape of the innermost layout.
    #[must_use]
    pub fn shape(&self) -> DynTuple {
        self.inner.shape()
    }

    fallible! {
        /// The value at a coordinate: an integer or, from basis strides, a tuple.
        ///
        /// An index beyond an outer layout extends its last leaf, as in [`DynLayout::compose`].
        pub fn offset / try_offset(&self, coordinate: impl Into<DynTuple>) -> DynTuple,
        errors "If the coordinate does not fit the shape, or a value does not fit the function that takes it.",
        { self.at(&coordinate.into().0).map(DynTuple) }
    }

    fn at(&self, coordinate: &Tree<i128>) -> Outcome<Tree<i128>> {
        self.outer.iter().try_fold(self.inner.value(coordinate)?, |mut value, stage| {
            match (stage, &value) {
                (Stage::Add(offset), _) => add_tuple(&mut value, &offset.0).map(|()| value),
                (Stage::Swizzle(swizzle), _) => {
                    Ok(Tree::Leaf(swizzle.apply(integer(&value)?) as i128))
                }
                (Stage::Layout(layout), &Tree::Leaf(index)) => layout.extended(index),
                (Stage::Layout(layout), _) => layout.value(&value),
            }
        })
    }

    /// The value at an index, which must be an integer.
    pub(super) fn offset_at(&self, index: usize) -> Outcome<isize> {
        integer(&self.at(&Tree::Leaf(index as i128))?)
    }
}

fn integer(value: &Tree<i128>) -> Outcome<isize> {
    match *value {
        Tree::Leaf(value) => Ok(value as isize),
        Tree::Tuple(_) => Err(Refusal::BasisStrides {}),
    }
}

impl fmt::Display for DynComposed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, stage) in self.clone().into_stages().iter().rev().enumerate() {
            f.write_str(if position == 0 { "" } else { " o " })?;
            match stage {
                Stage::Add(offset) => offset.fmt(f),
                Stage::Swizzle(swizzle) => swizzle.fmt(f),
                Stage::Layout(layout) => layout.fmt(f),
            }?;
        }
        Ok(())
    }
}

impl fmt::Debug for DynComposed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
