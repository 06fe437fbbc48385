//! Between typed layouts and those of run-time rank.

use alloc::vec::Vec;

use super::leaf::{Leaf, Mode};
use super::tree::{Outcome, Tree};
use super::{DynLayout, DynTiler};
use crate::layout::kind::{Structured, TreeOf};
use crate::layout::sealed::TRUSTED;
use crate::layout::tree::Tree as TypedTree;
use crate::layout::{Layout, LayoutError, PlainLayout, Refusal};
use crate::tuple::outline::Outline;

/// Keeps the nesting and the values, and forgets which of them were static.
///
/// ```
/// # use tile_algebra::{dynamic::DynLayout, prelude::*};
/// assert_eq!(DynLayout::from(layout!((4, (2, 3)):(1, (4, 8)))), DynLayout::col_major((4, (2, 3))));
/// ```
#[diagnostic::do_not_recommend]
impl<L: PlainLayout> From<L> for DynLayout {
    fn from(layout: L) -> Self {
        let mut leaves = Vec::new();
        layout.tree().for_each_leaf(&mut |extent, stride| {
            // Only a leaf that takes no step can have the one stride without a magnitude.
            leaves.push(Leaf::new(extent as isize, if stride == isize::MIN { 0 } else { stride }));
        });
        Self::rearranged(nested(TreeOf::<L>::SHAPE, &mut leaves.into_iter()))
    }
}

impl<S, D> From<Layout<S, D>> for DynTiler
where
    Layout<S, D>: PlainLayout,
{
    fn from(layout: Layout<S, D>) -> Self {
        DynLayout::from(layout).into()
    }
}

/// Succeeds if the nesting is the type's, and each value that the type fixes is the same.
///
/// ```
/// # use tile_algebra::{dynamic::DynLayout, prelude::*};
/// type Rows = Layout<(usize, Ints!(4)), (isize, Ints!(1))>;
/// assert_eq!(Rows::try_from(&DynLayout::row_major((3, 4)))?.to_string(), "(3,_4):(4,_1)");
/// assert!(Rows::try_from(&DynLayout::col_major((3, 4))).is_err());
/// # Ok::<(), LayoutError>(())
/// ```
impl<S, D> TryFrom<&DynLayout> for Layout<S, D>
where
    Self: PlainLayout + Structured<Tree: TypedTree<Layout = Self>>,
{
    type Error = LayoutError;

    fn try_from(layout: &DynLayout) -> Result<Self, LayoutError> {
        let checked = conforms(layout.root(), TreeOf::<Self>::SHAPE, TreeOf::<Self>::STRIDE);
        checked.map_err(|reason| reason.of("try_from"))?;
        let mut leaves = layout.root().leaves().into_iter().map(|leaf| (leaf.extent, leaf.stride));
        let tree =
            TreeOf::<Self>::from_leaves(&mut || leaves.next().expect("the nesting is equal"));
        // The values are those of `layout`, which has passed the same measure as a typed one must.
        Ok(tree.layout(TRUSTED))
    }
}

impl<S, D> TryFrom<DynLayout> for Layout<S, D>
where
    Self: for<'a> TryFrom<&'a DynLayout, Error = LayoutError>,
{
    type Error = LayoutError;

    fn try_from(layout: DynLayout) -> Result<Self, LayoutError> {
        Self::try_from(&layout)
    }
}

fn nested(shape: Outline, leaves: &mut impl Iterator<Item = Leaf>) -> Mode {
    if shape.is_tuple() {
        (0..shape.modes()).map(|mode| nested(shape.mode(mode), leaves)).collect()
    } else {
        Tree::Leaf(leaves.next().expect("the outline has an integer for each leaf"))
    }
}

fn conforms(mode: &Mode, shape: Outline, stride: Outline) -> Outcome<()> {
    match mode {
        Tree::Leaf(_) if shape.is_tuple() => Err(Refusal::LeafForTuple { modes: shape.modes() }),
        Tree::Leaf(leaf) => equals(shape, leaf.extent).and(equals(stride, leaf.stride)),
        Tree::Tuple(modes) if !shape.is_tuple() => {
            Err(Refusal::TupleForLeaf { entries: modes.len() })
        }
        Tree::Tuple(modes) if modes.len() != shape.modes() => {
            Err(Refusal::RankMismatch { expected: shape.modes(), found: modes.len() })
        }
        Tree::Tuple(modes) => {
            let mut modes = modes.iter().enumerate();
            modes.try_for_each(|(k, mode)| conforms(mode, shape.mode(k), stride.mode(k)))
        }
    }
}

fn equals(typed: Outline, found: isize) -> Outcome<()> {
    match typed {
        Outline::Int(Some(expected)) if expected != found => {
            Err(Refusal::StaticMismatch { expected, found: found as i128 })
        }
        _ => Ok(()),
    }
}
