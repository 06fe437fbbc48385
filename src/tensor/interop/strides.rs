//! Between layouts and the form that other libraries use: one extent and one stride for each mode.

#[cfg(feature = "alloc")]
use crate::{dynamic::DynLayout, layout::mapping::Part};
use crate::{
    layout::{
        Layout, Mapping, PlainLayout, Refusal,
        kind::{Structured, TreeOf},
        measure::{Measure, representable},
        modes::is_flat,
        sealed::{TRUSTED, Trusted},
        tree::Tree,
    },
    tuple::outline::Outline,
};
#[cfg(feature = "alloc")]
use alloc::{vec, vec::Vec};

/// A layout that can be made from a list of extents and a list of strides: a [`Layout`](struct@Layout) without
/// nested modes, or a `DynLayout`. [`View::from_raw_parts`](crate::tensor::View::from_raw_parts) takes either.
#[diagnostic::on_unimplemented(
    message = "a shape and strides cannot describe `{Self}`",
    note = "use `DynLayout`, or a flat layout such as `Layout!((?, ?):(?, 1))`"
)]
pub trait StridedLayout: Mapping + Assemble {}

#[diagnostic::do_not_recommend]
impl<L: Mapping + Assemble> StridedLayout for L {}

pub trait Assemble: Sized {
    /// The layout with these modes. A stride that no coordinate uses is not asked for: it is 0, or what the type says.
    /// The token stands for the promise that `stride` gives the same answer each time.
    fn assemble(
        _: Trusted,
        shape: &[usize],
        stride: impl Fn(usize) -> Result<isize, Refusal>,
    ) -> Result<Self, Refusal>;
}

/// Other libraries leave any value in a stride that takes no step.
fn takes_steps(shape: &[usize], mode: usize) -> bool {
    shape[mode] > 1 && !shape.contains(&0)
}

/// The stride of a mode in a row-major layout. It wraps only if the size overflows, for which the shape is refused.
pub(super) fn row_major_stride(shape: &[usize], mode: usize) -> isize {
    shape[mode + 1..].iter().fold(1, |stride, &next| stride.wrapping_mul(next as isize))
}

impl<S, D> Assemble for Layout<S, D>
where
    Self: PlainLayout + Structured<Tree: Tree<Layout = Self>>,
{
    fn assemble(
        _: Trusted,
        shape: &[usize],
        stride: impl Fn(usize) -> Result<isize, Refusal>,
    ) -> Result<Self, Refusal> {
        let (extents, strides) = (TreeOf::<Self>::SHAPE, TreeOf::<Self>::STRIDE);
        const { is_flat(TreeOf::<Self>::SHAPE).and(representable::<TreeOf<Self>>()) }
            .into_result()?;
        if shape.len() != extents.modes() {
            return Err(Refusal::RankMismatch { expected: extents.modes(), found: shape.len() });
        }
        let leaf = |mode: usize| {
            let stride = match (takes_steps(shape, mode), strides.mode(mode)) {
                (true, _) => stride(mode)?,
                (false, Outline::Int(Some(fixed))) => fixed,
                (false, _) => 0,
            };
            agrees(extents.mode(mode), shape[mode] as i128)?;
            agrees(strides.mode(mode), stride as i128)?;
            Ok((shape[mode], stride))
        };
        (0..shape.len()).try_fold(Measure::POINT, |measure, mode| {
            leaf(mode).and_then(|(extent, stride)| measure.with(extent, stride))
        })?;
        let mut leaves = (0..shape.len()).flat_map(leaf);
        let tree = TreeOf::<Self>::from_leaves(&mut || {
            let (extent, stride) = leaves.next().expect("each leaf has been checked");
            (extent as isize, stride)
        });
        // The leaves agree with the type, and have been measured.
        Ok(tree.layout(TRUSTED))
    }
}

fn agrees(typed: Outline, found: i128) -> Result<(), Refusal> {
    match typed {
        Outline::Int(Some(expected)) if expected as i128 != found => {
            Err(Refusal::StaticMismatch { expected, found })
        }
        _ => Ok(()),
    }
}

#[cfg(feature = "alloc")]
impl Assemble for DynLayout {
    fn assemble(
        _: Trusted,
        shape: &[usize],
        stride: impl Fn(usize) -> Result<isize, Refusal>,
    ) -> Result<Self, Refusal> {
        let strides = (0..shape.len())
            .map(|mode| if takes_steps(shape, mode) { stride(mode) } else { Ok(0) })
            .collect::<Result<Vec<_>, _>>()?;
        Self::try_new(shape, strides).map_err(|error| error.reason())
    }
}

/// The size of each mode, and the distance between its neighbouring elements, which is 0 if it has none.
#[cfg(feature = "alloc")]
pub(super) fn disassemble(layout: &impl Mapping) -> Result<(Vec<usize>, Vec<isize>), Refusal> {
    let shape: Vec<_> = (0..layout.rank()).map(|mode| layout.mode_size(mode)).collect();
    let mut strides = vec![0; shape.len()];
    if layout.scramble().is_some() {
        return Err(Refusal::Swizzled {});
    }
    if layout.size() == 0 {
        return Ok((shape, strides));
    }
    let mut outcome = Ok(());
    let mut mode = usize::MAX;
    // The indices that take one step along the next leaf and the next axis, and the indices left in this axis.
    let (mut index, mut next_axis, mut left) = (1, 1, 1);
    layout.for_each_part(|part| match part {
        Part::Axis { mode: current, extent } => {
            index = if current == mode { next_axis } else { 1 };
            (mode, next_axis, left) = (current, index * extent, extent);
        }
        Part::Leaf { extent, stride: offset } if extent > 1 && left > 1 => {
            if index == 1 {
                strides[mode] = offset;
            }
            let stride = strides[mode];
            if stride.checked_mul(index as isize) != Some(offset) {
                outcome = outcome.and(Err(Refusal::UnevenMode { mode, stride, index, offset }));
            }
            (index, left) = (index * extent.min(left), left.div_ceil(extent));
        }
        Part::Leaf { .. } => {}
    });
    outcome.map(|()| (shape, strides))
}
