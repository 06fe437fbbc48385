//! The operations that an expression can call.

use alloc::vec::Vec;

use super::evaluate::{Evaluated, Value};
use super::syntax::Node;
use super::{ParseError, ParseErrorKind};
use crate::dynamic::{DynLayout, DynTiler, DynTuple, mlir};
use crate::layout::{LayoutError, ResultLayouts};

/// How to call an operation, and its code. The usage fixes the name and the number of arguments.
type Operation = (&'static str, fn(&[Node]) -> Evaluated);

#[rustfmt::skip]
const OPERATIONS: &[Operation] = &[
    ("row_major(SHAPE)", |a| plain(DynLayout::try_row_major(a[0].tuple()?))),
    ("col_major(SHAPE)", |a| plain(DynLayout::try_col_major(a[0].tuple()?))),
    ("ordered(SHAPE, ORDER)", ordered),
    ("make_ordered_layout(SHAPE, ORDER)", ordered),
    ("from_modes(LAYOUT, ...)", from_modes),

    ("size(LAYOUT)", |a| query(&a[0], DynLayout::size)),
    ("cosize(LAYOUT)", |a| integers(a[0].strided()?.0.cosize())),
    ("capacity(LAYOUT)", |a| integers(a[0].strided()?.0.capacity())),
    ("rank(LAYOUT)", |a| query(&a[0], DynLayout::rank)),
    ("depth(LAYOUT)", |a| query(&a[0], DynLayout::depth)),
    ("leaf_count(LAYOUT)", |a| query(&a[0], DynLayout::leaf_count)),
    ("shape(LAYOUT)", |a| query(&a[0], DynLayout::shape)),
    ("stride(LAYOUT)", |a| integers(a[0].strided()?.0.stride())),
    ("is_row_major(LAYOUT)", |a| Ok(Value::Bool(a[0].strided()?.0.is_row_major()))),
    ("is_col_major(LAYOUT)", |a| Ok(Value::Bool(a[0].strided()?.0.is_col_major()))),
    ("offset(LAYOUT, COORDINATE)", |a| integers(a[0].placed()?.offset(a[1].tuple()?)?)),
    ("crd2idx(COORDINATE, LAYOUT)", |a| integers(a[1].placed()?.offset(a[0].tuple()?)?)),
    ("coordinate(LAYOUT, INDEX)", |a| integers(a[0].placed()?.layout().try_coordinate(a[1].tuple()?)?)),
    ("idx2crd(INDEX, SHAPE)", |a| integers(DynLayout::try_col_major(a[1].tuple()?)?.try_coordinate(a[0].tuple()?)?)),

    ("coalesce(LAYOUT)", |a| change(&a[0], |l| Ok(l.coalesce()))),
    ("coalesce(LAYOUT, PROFILE)", coalesce_by),
    ("coalesce_by(LAYOUT, PROFILE)", coalesce_by),
    ("filter(LAYOUT)", |a| change(&a[0], |l| Ok(l.filter()))),
    ("filter(LAYOUT, PROFILE)", filter_by),
    ("filter_by(LAYOUT, PROFILE)", filter_by),
    ("flatten(LAYOUT)", |a| change(&a[0], |l| Ok(l.flatten()))),
    ("mode(LAYOUT, PATH)", |a| change(&a[0], |l| Ok(l.try_mode(a[1].counts()?)?))),
    ("group(LAYOUT, START, END)", |a| change(&a[0], |l| Ok(l.try_group(a[1].count()?..a[2].count()?)?))),
    ("select(LAYOUT, MODES)", |a| change(&a[0], |l| Ok(l.try_select(a[1].counts()?)?))),
    ("append(LAYOUT, LAYOUT)", |a| change(&a[0], |l| Ok(l.try_append(&a[1].layout()?)?))),
    ("prepend(LAYOUT, LAYOUT)", |a| change(&a[0], |l| Ok(l.try_prepend(&a[1].layout()?)?))),

    ("compose(LAYOUT, TILER)", compose),
    ("composition(LAYOUT, TILER)", compose),
    ("complement(LAYOUT)", |a| plain(a[0].layout()?.try_complement())),
    ("complement(LAYOUT, SHAPE)", complement_in),
    ("complement_in(LAYOUT, SHAPE)", complement_in),
    ("logical_divide(LAYOUT, TILER)", |a| tile(a, DynLayout::try_logical_divide)),
    ("zipped_divide(LAYOUT, TILER)", |a| tile(a, DynLayout::try_zipped_divide)),
    ("tiled_divide(LAYOUT, TILER)", |a| tile(a, DynLayout::try_tiled_divide)),
    ("flat_divide(LAYOUT, TILER)", |a| tile(a, DynLayout::try_flat_divide)),
    ("logical_product(LAYOUT, TILER)", |a| tile(a, DynLayout::try_logical_product)),
    ("zipped_product(LAYOUT, TILER)", |a| tile(a, DynLayout::try_zipped_product)),
    ("tiled_product(LAYOUT, TILER)", |a| tile(a, DynLayout::try_tiled_product)),
    ("flat_product(LAYOUT, TILER)", |a| tile(a, DynLayout::try_flat_product)),
    ("blocked_product(LAYOUT, LAYOUT)", |a| change(&a[0], |l| Ok(l.try_blocked_product(&a[1].layout()?)?))),
    ("raked_product(LAYOUT, LAYOUT)", |a| change(&a[0], |l| Ok(l.try_raked_product(&a[1].layout()?)?))),
    ("tile_to_shape(LAYOUT, SHAPE)", |a| change(&a[0], |l| Ok(l.try_tile_to_shape(a[1].tuple()?)?))),
    ("tile_to_shape(LAYOUT, SHAPE, ORDER)", tile_to_shape_ordered),
    ("tile_to_shape_ordered(LAYOUT, SHAPE, ORDER)", tile_to_shape_ordered),
    ("right_inverse(LAYOUT)", |a| Ok(Value::Layout(a[0].layout()?.right_inverse()))),
    ("left_inverse(LAYOUT)", |a| plain(a[0].layout()?.try_left_inverse())),
    ("max_common_vector(LAYOUT, LAYOUT)", |a| integers(a[0].layout()?.max_common_vector(&a[1].layout()?))),
    ("upcast(LAYOUT, FACTOR)", |a| plain(a[0].layout()?.try_upcast(a[1].count()?))),
    ("downcast(LAYOUT, FACTOR)", |a| plain(a[0].layout()?.try_downcast(a[1].count()?))),

    ("fix(LAYOUT, COORDINATE)", |a| part(&a[0], |l| Ok(l.try_fix(a[1].pattern()?)?))),
    ("slice(COORDINATE, LAYOUT)", |a| part(&a[1], |l| Ok(l.try_fix(a[0].pattern()?)?))),
    ("slice(LAYOUT, ORIGIN, EXTENT)", |a| part(&a[0], |l| Ok(l.try_slice(a[1].tuple()?, a[2].pattern()?)?))),
    ("tail(LAYOUT, ORIGIN)", |a| part(&a[0], |l| Ok(l.try_tail(a[1].tuple()?)?))),
    ("batch(LAYOUT, INDEX)", |a| part(&a[0], |l| Ok(l.try_batch(a[1].count()?)?))),
    ("local_tile(LAYOUT, TILER, POSITION)", |a| part(&a[0], |l| Ok(l.try_local_tile(a[1].tiler()?, a[2].pattern()?)?))),
    ("local_tile(LAYOUT, TILER, POSITION, PROJECTION)", projected_tile),
    ("local_partition(LAYOUT, THREADS, THREAD)", |a| part(&a[0], |l| Ok(l.try_local_partition(&a[1].layout()?, a[2].count()?)?))),
    ("thread_partition(LAYOUT, THREAD_VALUES, THREAD)", |a| part(&a[0], |l| Ok(l.try_thread_partition(&a[1].layout()?, a[2].count()?)?))),
    ("over(SWIZZLE, LAYOUT)", |a| Ok(Value::Swizzled(a[1].swizzled(a[0].read_swizzle()?)?))),
    ("swizzle(SWIZZLE, OFFSET)", |a| integers(a[0].read_swizzle()?.apply(a[1].integer()?))),
    ("swizzle(SWIZZLE, LAYOUT, COORDINATE)", |a| integers(a[1].swizzled(a[0].read_swizzle()?)?.try_offset(a[2].tuple()?)?)),

    ("permute(LAYOUT, ORDER)", |a| change(&a[0], |l| Ok(l.try_permute(a[1].counts()?)?))),
    ("transpose(LAYOUT)", |a| change(&a[0], |l| Ok(l.transpose()))),
    ("squeeze(LAYOUT, MODES)", |a| change(&a[0], |l| Ok(l.squeeze(a[1].counts()?)))),
    ("squeeze_exact(LAYOUT, MODES)", |a| change(&a[0], |l| Ok(l.try_squeeze_exact(a[1].counts()?)?))),
    ("squeeze_by(LAYOUT, PATTERN)", |a| change(&a[0], |l| Ok(l.try_squeeze_by(a[1].pattern()?)?))),
    ("unsqueeze(LAYOUT, MODE)", |a| change(&a[0], |l| Ok(l.try_unsqueeze(a[1].count()?)?))),
    ("flip(LAYOUT, MODE)", |a| part(&a[0], |l| Ok(l.try_flip(a[1].count()?)?))),
    ("step_slice(LAYOUT, MODE, START, END, STEP)", step_slice),
    ("broadcast_with(LAYOUT, LAYOUT)", |a| plain(a[0].placed()?.layout().try_broadcast_with(a[1].placed()?.layout()))),
    ("broadcast_to(LAYOUT, SHAPE)", |a| change(&a[0], |l| Ok(l.try_broadcast_to(a[1].counts()?)?))),
    ("broadcast_along(LAYOUT, MODE, COUNT)", |a| change(&a[0], |l| Ok(l.try_broadcast_along(a[1].count()?, a[2].count()?)?))),
    ("reduced(LAYOUT, AXES)", |a| plain(a[0].placed()?.layout().try_reduced(a[1].counts()?))),
    ("reduced_keeping(LAYOUT, AXES)", |a| plain(a[0].placed()?.layout().try_reduced_keeping(a[1].counts()?))),
    ("reshape(LAYOUT, SHAPE)", |a| change(&a[0], |l| Ok(l.try_reshape(a[1].counts()?)?))),
    ("collapse(LAYOUT, GROUPS)", |a| change(&a[0], |l| Ok(l.try_collapse(a[1].tuple()?)?))),
    ("expand(LAYOUT, SHAPE)", |a| change(&a[0], |l| Ok(l.try_expand(a[1].tuple()?)?))),

    ("strided(LAYOUT)", |a| attribute(&a[0], |l, offset| Ok(mlir::strided(l, offset)?))),
    ("affine_map(LAYOUT)", |a| attribute(&a[0], |l, offset| Ok(mlir::affine_map(l, offset)?))),
    ("reduction_map(LAYOUT, AXES)", |a| attribute(&a[0], |l, _| Ok(mlir::reduction_map(l, a[1].counts()?)?))),
    ("reduction_map_keeping(LAYOUT, AXES)", |a| attribute(&a[0], |l, _| Ok(mlir::reduction_map_keeping(l, a[1].counts()?)?))),
    ("squeeze_groups(LAYOUT, AXES)", |a| attribute(&a[0], |l, _| Ok(mlir::squeeze_groups(l, a[1].counts()?)?))),
    ("unsqueeze_groups(LAYOUT, AXIS)", |a| attribute(&a[0], |l, _| Ok(mlir::unsqueeze_groups(l, a[1].count()?)?))),
    ("collapse_groups(LAYOUT, GROUPS)", |a| attribute(&a[0], |l, _| Ok(mlir::collapse_groups(l, a[1].tuple()?)?))),
    ("expand_groups(LAYOUT, SHAPE)", |a| attribute(&a[0], |l, _| Ok(mlir::expand_groups(l, a[1].tuple()?)?))),
];

/// How to call each operation that [`evaluate`](super::evaluate) knows.
///
/// ```
/// assert!(tile_algebra::dynamic::operations().any(|usage| usage == "compose(LAYOUT, TILER)"));
/// ```
pub fn operations() -> impl Iterator<Item = &'static str> {
    OPERATIONS.iter().map(|&(usage, _)| usage)
}

pub(super) fn call(call: &Node, name: &str, arguments: &[Node]) -> Evaluated {
    let found = arguments.len();
    let named = || OPERATIONS.iter().filter(|(usage, _)| usage.split('(').next() == Some(name));
    let fits = |usage: &str| usage.ends_with("...)") || usage.split(',').count() == found;
    if let Some((_, run)) = named().find(|(usage, _)| fits(usage)) {
        return run(arguments);
    }
    let usages: Vec<&str> = named().map(|&(usage, _)| usage).collect();
    let error: ParseError = call.error(match usages[..] {
        [] => ParseErrorKind::UnknownOperation { name: name.into() },
        _ => ParseErrorKind::ArgumentCount { usage: usages.join(" or "), found },
    });
    Err(error.into())
}

fn integers(value: impl Into<DynTuple>) -> Evaluated {
    Ok(Value::Tuple(value.into()))
}

fn plain(layout: Result<DynLayout, LayoutError>) -> Evaluated {
    Ok(Value::Layout(layout?))
}

/// A question about the shape, which an offset or a swizzle does not change.
fn query<T: Into<DynTuple>>(subject: &Node, ask: fn(&DynLayout) -> T) -> Evaluated {
    integers(ask(subject.placed()?.layout()))
}

/// An operation that keeps the origin.
fn change(subject: &Node, apply: impl FnOnce(&DynLayout) -> Evaluated<DynLayout>) -> Evaluated {
    let placed = subject.placed()?;
    placed.replaced(apply(placed.layout())?, None)
}

/// An operation that moves the origin.
fn part(
    subject: &Node,
    apply: impl FnOnce(&DynLayout) -> Evaluated<(DynLayout, isize)>,
) -> Evaluated {
    let placed = subject.placed()?;
    let (layout, offset) = apply(placed.layout())?;
    placed.replaced(layout, Some(offset))
}

fn tile(
    a: &[Node],
    apply: fn(&DynLayout, DynTiler) -> Result<DynLayout, LayoutError>,
) -> Evaluated {
    change(&a[0], |layout| Ok(apply(layout, a[1].tiler()?)?))
}

fn attribute(
    subject: &Node,
    print: impl FnOnce(&DynLayout, isize) -> Evaluated<alloc::string::String>,
) -> Evaluated {
    let (layout, offset) = subject.strided()?;
    print(&layout, offset).map(Value::Mlir)
}

fn ordered(a: &[Node]) -> Evaluated {
    plain(DynLayout::try_ordered(a[0].tuple()?, a[1].tuple()?))
}

fn from_modes(a: &[Node]) -> Evaluated {
    plain(DynLayout::try_from_modes(&a.iter().map(Node::layout).collect::<Evaluated<Vec<_>>>()?))
}

fn coalesce_by(a: &[Node]) -> Evaluated {
    change(&a[0], |layout| Ok(layout.try_coalesce_by(a[1].tuple()?)?))
}

fn filter_by(a: &[Node]) -> Evaluated {
    change(&a[0], |layout| Ok(layout.try_filter_by(a[1].tuple()?)?))
}

/// As in CuTe, the outer function may be a swizzle.
fn compose(a: &[Node]) -> Evaluated {
    match a[0].value()? {
        Value::Swizzle(swizzle) => Ok(Value::Swizzled(a[1].swizzled(swizzle)?)),
        outer => {
            let placed = a[0].place(outer)?;
            placed.replaced(placed.layout().try_compose(a[1].tiler()?)?, None)
        }
    }
}

fn complement_in(a: &[Node]) -> Evaluated {
    plain(a[0].layout()?.try_complement_in(a[1].tuple()?))
}

fn tile_to_shape_ordered(a: &[Node]) -> Evaluated {
    change(&a[0], |block| Ok(block.try_tile_to_shape_ordered(a[1].tuple()?, a[2].tuple()?)?))
}

fn step_slice(a: &[Node]) -> Evaluated {
    let (mode, range, step) = (a[1].count()?, a[2].count()?..a[3].count()?, a[4].integer()?);
    part(&a[0], |layout| Ok(layout.try_step_slice(mode, range, step)?))
}

fn projected_tile(a: &[Node]) -> Evaluated {
    let (tiler, position, projection) = (a[1].tiler()?, a[2].pattern()?, a[3].pattern()?);
    part(&a[0], |layout| Ok(layout.projected_tile(&tiler, &position, &projection)?))
}
