//! Layouts and shape operations as attributes in MLIR's syntax.
//!
//! Each function needs a flat layout, since an axis of a `memref` has one stride.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::leaf::Leaf;
use super::tree::{Tree, distinct_modes};
use super::{DynLayout, DynTuple};
use crate::layout::{LayoutError, Refusal};

/// The `strided` layout attribute of `layout`, starting at `offset`.
///
/// MLIR 19 rejects a stride of 0 here, so an axis of extent 1 or of an empty layout gets 1 instead.
/// A broadcast axis keeps its 0; [`affine_map`] has no such limit.
///
/// # Errors
/// If a mode is nested, or the offsets overflow.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// assert_eq!(mlir::strided(&DynLayout::row_major((4, 6)), 8)?, "strided<[6, 1], offset: 8>");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn strided(layout: &DynLayout, offset: isize) -> Result<String, LayoutError> {
    let empty = layout.size() == 0;
    let strides = placed_axes(layout, offset, "strided")?.into_iter().map(|axis| match axis {
        Leaf { extent, stride: 0, .. } if extent == 1 || empty => 1,
        Leaf { stride, .. } => stride,
    });
    Ok(match offset {
        0 => format!("strided<[{}]>", list(strides)),
        _ => format!("strided<[{}], offset: {offset}>", list(strides)),
    })
}

/// The affine map from the coordinates of `layout` to its offsets, starting at `offset`.
///
/// # Errors
/// If a mode is nested, or the offsets overflow.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// let map = mlir::affine_map(&DynLayout::new((4, 6), (6, -1)), 5)?;
/// assert_eq!(map, "affine_map<(d0, d1) -> (d0 * 6 - d1 + 5)>");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn affine_map(layout: &DynLayout, offset: isize) -> Result<String, LayoutError> {
    let axes = placed_axes(layout, offset, "affine_map")?.into_iter().enumerate();
    let terms = axes.map(|(axis, Leaf { stride, .. })| match stride.abs() {
        1 => (stride, format!("d{axis}")),
        factor => (stride, format!("d{axis} * {factor}")),
    });
    let mut sum = String::new();
    for (sign, term) in terms.chain([(offset, offset.unsigned_abs().to_string())]) {
        sum += match (sign.signum(), sum.is_empty()) {
            (0, _) => continue,
            (1, true) => "",
            (1, false) => " + ",
            (_, true) => "-",
            (_, false) => " - ",
        };
        sum += &term;
    }
    Ok(map(layout.rank(), if sum.is_empty() { "0" } else { &sum }))
}

/// The output map of a `linalg.generic` that reduces `axes` and drops them.
///
/// # Errors
/// If a mode is nested, or as for [`DynLayout::reduced`].
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// let map = mlir::reduction_map(&DynLayout::row_major((2, 3, 4)), 1)?;
/// assert_eq!(map, "affine_map<(d0, d1, d2) -> (d0, d2)>");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn reduction_map(layout: &DynLayout, axes: impl Into<DynTuple>) -> Result<String, LayoutError> {
    output_map(layout, &axes.into(), None)
}

/// The output map of a `linalg.generic` that reduces `axes` and keeps them with extent 1.
///
/// # Errors
/// As for [`reduction_map`].
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// let map = mlir::reduction_map_keeping(&DynLayout::row_major((2, 3)), (0, 1))?;
/// assert_eq!(map, "affine_map<(d0, d1) -> (0, 0)>");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn reduction_map_keeping(
    layout: &DynLayout,
    axes: impl Into<DynTuple>,
) -> Result<String, LayoutError> {
    output_map(layout, &axes.into(), Some("0"))
}

/// The reassociation groups of the `collapse_shape` that is [`DynLayout::squeeze_exact`].
///
/// # Errors
/// If a mode is nested, or the squeeze is refused.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// let layout = DynLayout::row_major((1, 4, 1, 5));
/// assert_eq!(mlir::squeeze_groups(&layout, (0, 2))?, "[[0, 1, 2], [3]]");
/// assert_eq!(mlir::squeeze_groups(&DynLayout::row_major([1]), 0)?, "[]");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn squeeze_groups(
    layout: &DynLayout,
    axes: impl Into<DynTuple>,
) -> Result<String, LayoutError> {
    flat_axes(layout, "squeeze_groups")?;
    let dropped = layout.droppable(&axes.into()).map_err(|reason| reason.of("squeeze_groups"))?;
    // A dropped axis joins the kept one before it; leading ones join the first.
    let kept = || (0..layout.rank()).filter(|&axis| !dropped[axis]);
    let ends = kept().skip(1).chain([layout.rank()]).take(kept().count());
    Ok(groups(ends.scan(0, |start, end| Some(end - core::mem::replace(start, end)))))
}

/// The reassociation groups of the `expand_shape` that is [`DynLayout::unsqueeze`].
///
/// # Errors
/// If a mode is nested, or `axis` exceeds the rank.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// assert_eq!(mlir::unsqueeze_groups(&DynLayout::row_major((4, 5)), 2)?, "[[0], [1, 2]]");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn unsqueeze_groups(layout: &DynLayout, axis: usize) -> Result<String, LayoutError> {
    flat_axes(layout, "unsqueeze_groups")?;
    squeeze_groups(&layout.try_unsqueeze(axis)?, axis)
}

/// The reassociation groups of the `collapse_shape` that is [`DynLayout::collapse`].
///
/// # Errors
/// If a mode is nested, or the collapse is refused.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// let layout = DynLayout::row_major((2, 3, 4));
/// assert_eq!(mlir::collapse_groups(&layout, ((0, 1), 2))?, "[[0, 1], [2]]");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn collapse_groups(
    layout: &DynLayout,
    axes: impl Into<DynTuple>,
) -> Result<String, LayoutError> {
    let axes = axes.into();
    flat_axes(layout, "collapse_groups")?;
    layout.try_collapse(&axes)?;
    Ok(groups(axes.0.modes().iter().map(|group| group.leaves().len())))
}

/// The reassociation groups of the `expand_shape` that is [`DynLayout::expand`].
///
/// # Errors
/// If a mode is nested, a group is empty, or the expansion is refused.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, mlir};
/// assert_eq!(mlir::expand_groups(&DynLayout::row_major((6, 4)), (6, (2, 2)))?, "[[0], [1, 2]]");
/// # Ok::<(), tile_algebra::layout::LayoutError>(())
/// ```
pub fn expand_groups(
    layout: &DynLayout,
    shape: impl Into<DynTuple>,
) -> Result<String, LayoutError> {
    let shape = shape.into();
    flat_axes(layout, "expand_groups")?;
    layout.try_expand(&shape)?;
    let lengths = || shape.0.modes().iter().map(|group| group.leaves().len()).take(layout.rank());
    match lengths().position(|length| length == 0) {
        Some(axis) => Err(Refusal::BadGroups { axis }.of("expand_groups")),
        None => Ok(groups(lengths())),
    }
}

fn flat_axes(layout: &DynLayout, operation: &'static str) -> Result<Vec<Leaf>, LayoutError> {
    let axes = layout.root().modes().iter().enumerate().map(|(mode, axis)| match axis {
        &Tree::Leaf(leaf) => Ok(leaf),
        Tree::Tuple(_) => Err(Refusal::NestedMode { mode }.of(operation)),
    });
    axes.collect()
}

fn placed_axes(
    layout: &DynLayout,
    offset: isize,
    operation: &'static str,
) -> Result<Vec<Leaf>, LayoutError> {
    // MLIR reserves the lowest value for "unknown".
    let placed = layout.placed_at(offset, -1).and(layout.placed_at(offset, 0));
    placed.map_err(|error| error.reason().of(operation))?;
    flat_axes(layout, operation)
}

fn output_map(
    layout: &DynLayout,
    axes: &DynTuple,
    kept: Option<&str>,
) -> Result<String, LayoutError> {
    flat_axes(layout, "reduction_map")?;
    let reduced = axes.indices(layout.rank()).and_then(|axes| distinct_modes(&axes, layout.rank()));
    let reduced = reduced.map_err(|reason| reason.of("reduction_map"))?.into_iter().enumerate();
    let results = reduced.filter_map(|(axis, reduced)| match reduced {
        true => kept.map(String::from),
        false => Some(format!("d{axis}")),
    });
    Ok(map(layout.rank(), &list(results)))
}

fn map(rank: usize, results: &str) -> String {
    format!("affine_map<({}) -> ({results})>", list((0..rank).map(|axis| format!("d{axis}"))))
}

/// Numbers the axes from 0 through groups of the given lengths.
fn groups(lengths: impl Iterator<Item = usize>) -> String {
    let mut axes = 0_usize..;
    let groups = lengths.map(|length| format!("[{}]", list(axes.by_ref().take(length))));
    format!("[{}]", list(groups))
}

fn list(entries: impl Iterator<Item = impl ToString>) -> String {
    entries.map(|entry| entry.to_string()).collect::<Vec<_>>().join(", ")
}
