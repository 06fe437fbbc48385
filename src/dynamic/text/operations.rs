//! The operations that an expression can call.

use alloc::string::String;
use alloc::vec::Vec;

use super::evaluate::{Evaluated, Value};
use super::syntax::Node;
use super::{EvalError, ParseErrorKind};
use crate::dynamic::composed::Stage;
use crate::dynamic::leaf::Mode;
use crate::dynamic::{
    DynBasisLayout, DynComposed, DynLayout, DynSwizzle, DynSwizzled, DynTiledCopy, DynTiledMma,
    DynTiler, DynTuple, mlir,
};
use crate::layout::{LayoutError, Mapping, Refusal, ResultLayouts, WarpAccess};

/// How to call an operation, and its code. The usage fixes the name and the number of arguments.
type Operation = (&'static str, fn(&[Node]) -> Evaluated);

#[rustfmt::skip]
const OPERATIONS: &[Operation] = &[
    ("row_major(SHAPE)", |a| plain(DynLayout::try_row_major(a[0].tuple()?))),
    ("col_major(SHAPE)", |a| plain(DynLayout::try_col_major(a[0].tuple()?))),
    ("ordered(SHAPE, ORDER)", ordered),
    ("make_ordered_layout(SHAPE, ORDER)", ordered),
    ("from_modes(LAYOUT, ...)", from_modes),
    ("make_layout(LAYOUT, ...)", make_layout),
    ("make_layout(SHAPE)", make_layout),
    ("make_layout(SHAPE, STRIDE)", make_layout),
    ("make_identity_layout(SHAPE)", |a| simplest(DynBasisLayout::try_identity(a[0].tuple()?)?)),

    ("product_each(SHAPE)", |a| integers(a[0].tuple()?.try_product_each()?)),
    ("ceil_div(SHAPE, DIVISOR)", |a| integers(a[0].tuple()?.try_ceil_div(a[1].tuple()?)?)),
    ("shape_div(SHAPE, DIVISOR)", |a| integers(a[0].tuple()?.try_shape_div(a[1].tuple()?)?)),

    ("size(LAYOUT)", |a| query(&a[0], DynLayout::size)),
    ("cosize(LAYOUT)", cosize),
    ("capacity(LAYOUT)", |a| integers(a[0].strided()?.0.capacity())),
    ("rank(LAYOUT)", |a| query(&a[0], DynLayout::rank)),
    ("depth(LAYOUT)", |a| query(&a[0], DynLayout::depth)),
    ("leaf_count(LAYOUT)", |a| query(&a[0], DynLayout::leaf_count)),
    ("shape(LAYOUT)", |a| query(&a[0], DynLayout::shape)),
    ("stride(LAYOUT)", |a| integers(a[0].strided()?.0.stride())),
    ("is_row_major(LAYOUT)", |a| Ok(Value::Bool(a[0].strided()?.0.is_row_major()))),
    ("is_col_major(LAYOUT)", |a| Ok(Value::Bool(a[0].strided()?.0.is_col_major()))),
    ("offset(LAYOUT, COORDINATE)", |a| integers(a[0].placed()?.try_offset(a[1].tuple()?)?)),
    ("crd2idx(COORDINATE, LAYOUT)", |a| integers(a[1].placed()?.try_offset(a[0].tuple()?)?)),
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
    ("max_common_vector(LAYOUT, LAYOUT)", max_common_vector),
    ("upcast(LAYOUT, FACTOR)", |a| recast(a, DynLayout::try_upcast, DynSwizzled::try_upcast)),
    ("downcast(LAYOUT, FACTOR)", |a| recast(a, DynLayout::try_downcast, DynSwizzled::try_downcast)),

    ("fix(LAYOUT, COORDINATE)", |a| part(&a[0], |l| Ok(l.try_fix(a[1].pattern()?)?))),
    ("slice_(LAYOUT, COORDINATE)", |a| part(&a[0], |l| Ok(l.try_fix(a[1].pattern()?)?))),
    ("slice(COORDINATE, LAYOUT)", |a| part(&a[1], |l| Ok(l.try_fix(a[0].pattern()?)?))),
    ("slice(LAYOUT, ORIGIN, EXTENT)", |a| part(&a[0], |l| Ok(l.try_slice(a[1].tuple()?, a[2].pattern()?)?))),
    ("tail(LAYOUT, ORIGIN)", |a| part(&a[0], |l| Ok(l.try_tail(a[1].tuple()?)?))),
    ("batch(LAYOUT, INDEX)", |a| part(&a[0], |l| Ok(l.try_batch(a[1].count()?)?))),
    ("local_tile(LAYOUT, TILER, POSITION)", |a| part(&a[0], |l| Ok(l.try_local_tile(a[1].tiler()?, a[2].pattern()?)?))),
    ("local_tile(LAYOUT, TILER, POSITION, PROJECTION)", |a| part(&a[0], |l| Ok(l.try_local_tile_projected(a[1].tiler()?, a[2].pattern()?, a[3].pattern()?)?))),
    ("local_partition(LAYOUT, THREADS, THREAD)", |a| part(&a[0], |l| Ok(l.try_local_partition(&a[1].layout()?, a[2].count()?)?))),
    ("local_partition(LAYOUT, THREADS, THREAD, PROJECTION)", |a| part(&a[0], |l| Ok(l.try_local_partition_projected(&a[1].layout()?, a[2].count()?, a[3].pattern()?)?))),
    ("thread_partition(LAYOUT, THREAD_VALUES, THREAD)", |a| part(&a[0], |l| Ok(l.try_thread_partition(&a[1].layout()?, a[2].count()?)?))),
    ("over(SWIZZLE, LAYOUT)", |a| Ok(Value::simplest(over(a)?)?)),
    ("swizzle(SWIZZLE, OFFSET)", |a| integers(a[0].swizzle()?.apply(a[1].integer()?))),
    ("swizzle(SWIZZLE, LAYOUT, COORDINATE)", |a| integers(over(a)?.try_offset(a[2].tuple()?)?)),

    ("TiledCopy(TV, SHAPE)", |a| Ok(Value::TiledCopy(DynTiledCopy::try_new(a[0].layout()?, a[1].tuple()?)?))),
    ("make_tiled_copy(THREADS, VALUES)", |a| tiled_copy(a).map(Value::TiledCopy)),
    ("make_tiled_copy(THREADS, VALUES, VECTOR)", |a| tiled_copy(a).map(Value::TiledCopy)),
    ("make_tiled_copy_A(ATOM, ATOMS)", |a| Ok(Value::TiledCopy(tiled_mma(a)?.a().clone()))),
    ("make_tiled_copy_B(ATOM, ATOMS)", |a| Ok(Value::TiledCopy(tiled_mma(a)?.b().clone()))),
    ("make_tiled_copy_C(ATOM, ATOMS)", |a| Ok(Value::TiledCopy(tiled_mma(a)?.c().clone()))),
    ("tiler_MN(THREADS, VALUES)", |a| integers(tiled_copy(a)?.tile())),
    ("layout_TV(THREADS, VALUES)", |a| plain(Ok(tiled_copy(a)?.thread_values().clone()))),
    ("partition(LAYOUT, COPY, THREAD)", |a| partition(a, &a[1].tiled_copy()?)),
    ("partition_S(LAYOUT, THREADS, VALUES, VECTOR, THREAD)", |a| partition(a, &tiled_copy(&a[1..4])?)),
    ("partition_D(LAYOUT, THREADS, VALUES, VECTOR, THREAD)", |a| partition(a, &tiled_copy(&a[1..4])?)),
    ("shape_MNK(ATOM)", |a| integers(a[0].mma_atom()?.shape())),
    ("layoutA_TV(ATOM)", |a| plain(Ok(a[0].mma_atom()?.layout_a().clone()))),
    ("layoutB_TV(ATOM)", |a| plain(Ok(a[0].mma_atom()?.layout_b().clone()))),
    ("layoutC_TV(ATOM)", |a| plain(Ok(a[0].mma_atom()?.layout_c().clone()))),
    ("layoutS_TV(ATOM)", |a| plain(Ok(a[0].copy_atom()?.source().clone()))),
    ("layoutD_TV(ATOM)", |a| plain(Ok(a[0].copy_atom()?.destination().clone()))),
    ("partition_A(LAYOUT, ATOM, ATOMS, THREAD)", |a| partition(a, tiled_mma(&a[1..])?.a())),
    ("partition_B(LAYOUT, ATOM, ATOMS, THREAD)", |a| partition(a, tiled_mma(&a[1..])?.b())),
    ("partition_C(LAYOUT, ATOM, ATOMS, THREAD)", |a| partition(a, tiled_mma(&a[1..])?.c())),
    ("bank_conflicts(TV, ELEMENT_BYTES)", |a| integers(access("bank_conflicts", &a[0], &a[1])?.bank_conflicts())),
    ("sectors(TV, ELEMENT_BYTES)", |a| integers(access("sectors", &a[0], &a[1])?.sectors())),
    ("find_swizzle(TV, ELEMENT_BYTES)", find_swizzle),
    ("find_swizzle(TV, TV, ELEMENT_BYTES)", find_swizzle),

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

fn named(name: &str) -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(move |(usage, _)| usage.split('(').next() == Some(name))
}

/// All the ways to call `name`, if it is an operation.
pub(super) fn usage_of(name: &str) -> Option<String> {
    let usages: Vec<&str> = named(name).map(|&(usage, _)| usage).collect();
    (!usages.is_empty()).then(|| usages.join(" or "))
}

pub(super) fn call(call: &Node, name: &str, arguments: &[Node]) -> Evaluated {
    let found = arguments.len();
    let exact = named(name)
        .find(|(usage, _)| usage.split(',').count() == found && !usage.ends_with("...)"));
    let Some(&(usage, run)) =
        exact.or_else(|| named(name).find(|(usage, _)| usage.ends_with("...)")))
    else {
        let kind = match usage_of(name) {
            None => ParseErrorKind::UnknownOperation { name: name.into() },
            Some(usage) => ParseErrorKind::ArgumentCount { usage, found },
        };
        return Err(call.error(kind).into());
    };
    let mut parameters = usage.split(['(', ',', ')']).skip(1).map(str::trim);
    for argument in arguments {
        let parameter = parameters.next().unwrap_or_default();
        if let Some(keyword) = argument.keyword.filter(|&keyword| !names(keyword, parameter)) {
            return Err(argument
                .error(ParseErrorKind::WrongKeyword { name: keyword.into(), usage })
                .into());
        }
    }
    run(arguments)
}

/// Whether `keyword` is our name for a parameter, or that of CuTe's Python DSL.
fn names(keyword: &str, parameter: &str) -> bool {
    keyword.eq_ignore_ascii_case(parameter)
        || matches!(
            (keyword, parameter),
            ("coord", "COORDINATE" | "POSITION")
                | ("proj", "PROJECTION")
                | ("target_profile", "PROFILE")
                | ("mode", "MODES")
        )
}

fn simplest(layout: DynBasisLayout) -> Evaluated {
    Ok(Value::simplest(DynComposed::of(layout))?)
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
fn change(subject: &Node, apply: impl Fn(&DynLayout) -> Evaluated<DynLayout>) -> Evaluated {
    Ok(Value::simplest(subject.placed()?.map(&|layout| apply(layout).map(|new| (new, None)))?)?)
}

/// An operation that moves the origin.
fn part(subject: &Node, apply: impl Fn(&DynLayout) -> Evaluated<(DynLayout, isize)>) -> Evaluated {
    let moved = subject.placed()?.map(&|layout| apply(layout).map(|(new, by)| (new, Some(by))));
    Ok(Value::simplest(moved?)?)
}

fn tile(
    a: &[Node],
    apply: fn(&DynLayout, DynTiler) -> Result<DynLayout, LayoutError>,
) -> Evaluated {
    change(&a[0], |layout| Ok(apply(layout, a[1].tiler()?)?))
}

fn attribute(
    subject: &Node,
    print: impl FnOnce(&DynLayout, isize) -> Evaluated<String>,
) -> Evaluated {
    let (layout, offset) = subject.strided()?;
    print(&layout, offset).map(Value::Mlir)
}

fn ordered(a: &[Node]) -> Evaluated {
    plain(DynLayout::try_ordered(a[0].tuple()?, a[1].tuple()?))
}

fn from_modes(a: &[Node]) -> Evaluated {
    let modes = a.iter().map(|mode| match mode.value()? {
        Value::Basis(layout) if !layout.has_origin() => Ok(layout.factors().clone()),
        _ => mode.layout(),
    });
    let layout = DynLayout::try_from_modes(&modes.collect::<Evaluated<Vec<_>>>()?)?;
    simplest(DynBasisLayout::checked(layout, None).map_err(|reason| reason.of("from_modes"))?)
}

/// A shape without strides gets CuTe's default: column-major, with stride 0 for an extent of 1.
fn make_layout(a: &[Node]) -> Evaluated {
    let is_shape = |node: &Node| Ok::<_, EvalError>(matches!(node.value()?, Value::Tuple(_)));
    match a {
        [shape] if is_shape(shape)? => plain(DynLayout::try_ordered(shape.tuple()?, 0)),
        [shape, stride] if is_shape(shape)? => {
            simplest(shape.paired([shape, stride], Node::tuple)?)
        }
        modes => from_modes(modes),
    }
}

fn cosize(a: &[Node]) -> Evaluated {
    match a[0].value()? {
        Value::Swizzled(swizzled) => integers(swizzled.cosize()),
        _ => integers(a[0].strided()?.0.cosize()),
    }
}

fn max_common_vector(a: &[Node]) -> Evaluated {
    integers(match (a[0].value()?, a[1].value()?) {
        (Value::Swizzled(left), Value::Swizzled(right)) => left.max_common_vector(&right),
        (Value::Swizzled(left), _) => left.max_common_vector(&a[1].layout()?),
        (_, Value::Swizzled(right)) => {
            right.kept_together(a[0].layout()?.max_common_vector(right.layout()))
        }
        _ => a[0].layout()?.max_common_vector(&a[1].layout()?),
    })
}

type Recast<L> = fn(&L, usize) -> Result<L, LayoutError>;

fn recast(a: &[Node], of_plain: Recast<DynLayout>, of_swizzled: Recast<DynSwizzled>) -> Evaluated {
    match a[0].value()? {
        Value::Swizzled(swizzled) => Ok(Value::Swizzled(of_swizzled(&swizzled, a[1].count()?)?)),
        _ => plain(of_plain(&a[0].layout()?, a[1].count()?)),
    }
}

fn over(a: &[Node]) -> Evaluated<DynComposed> {
    let mut composed = a[1].placed()?;
    composed.outer.push(Stage::Swizzle(a[0].swizzle()?));
    Ok(composed)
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
        Value::Swizzle(_) => Ok(Value::simplest(over(a)?)?),
        _ => tile(a, DynLayout::try_compose),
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
    part(&a[0], |layout| Ok(layout.try_step_slice(mode, range.clone(), step)?))
}

fn tiled_copy(a: &[Node]) -> Evaluated<DynTiledCopy> {
    let vector = a.get(2).map(Node::count).transpose()?;
    let copy = DynTiledCopy::of_blocks(&a[0].layout()?, &a[1].layout()?, vector);
    Ok(copy.map_err(|reason| reason.of("make_tiled_copy"))?)
}

fn tiled_mma(a: &[Node]) -> Evaluated<DynTiledMma> {
    let mma = DynTiledMma::try_new(&a[0].mma_atom()?, &a[1].layout()?);
    Ok(mma.map_err(|error| error.reason().of("make_tiled_mma"))?)
}

/// The first argument is the layout, and the last the thread.
fn partition(a: &[Node], copy: &DynTiledCopy) -> Evaluated {
    part(&a[0], |layout| Ok(layout.try_partition(copy, a[a.len() - 1].count()?)?))
}

fn access(
    operation: &'static str,
    thread_values: &Node,
    element_bytes: &Node,
) -> Evaluated<WarpAccess> {
    let (placed, element_bytes) = (thread_values.placed()?, element_bytes.count()?);
    let access = placed.layout().root().mode(0).map(Mode::size).and_then(|threads| {
        let size = placed.layout().size();
        WarpAccess::of(threads.unsigned_abs(), size, element_bytes, &|index| {
            placed.offset_at(index)
        })
    });
    Ok(access.map_err(|reason| reason.of(operation))?)
}

fn find_swizzle(a: &[Node]) -> Evaluated {
    let (element_bytes, layouts) = a.split_last().expect("the usage has two arguments or more");
    let accesses = layouts.iter().map(|layout| {
        layout.strided()?;
        access("find_swizzle", layout, element_bytes)
    });
    let accesses = accesses.collect::<Evaluated<Vec<_>>>()?;
    let ways = accesses.iter().map(WarpAccess::bank_conflicts).fold(1, usize::max);
    Ok(Value::Swizzle(
        DynSwizzle::find(&accesses).ok_or(Refusal::NoSwizzle { ways }.of("find_swizzle"))?,
    ))
}
