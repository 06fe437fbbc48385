//! The checks that kernels make of their arguments' shapes, before they write anything.

use crate::device::backend::Call;
use crate::device::{Img2Col, KernelError, Misuse};
use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::tensor::{Engine, Tensor};
use crate::tuple::outline::Outline;

/// Whether two modes are both static, and differ in size.
const fn differ(a: Outline, mode_of_a: usize, b: Outline, mode_of_b: usize) -> bool {
    matches!((a.mode_size(mode_of_a), b.mode_size(mode_of_b)), (Some(x), Some(y)) if x != y)
}

const fn is_matrix(shape: Outline) -> bool {
    matches!(shape.rank(), Some(2))
}

/// Whether the types already rule out `c = a · b`.
pub(super) const fn cannot_multiply(a: Outline, b: Outline, c: Outline) -> bool {
    !(is_matrix(a) && is_matrix(b) && is_matrix(c))
        || differ(a, 1, b, 0)
        || differ(a, 0, c, 0)
        || differ(b, 1, c, 1)
}

/// Whether the types already rule out that these are matrices of one shape.
pub(super) const fn cannot_be_alike(x: Outline, y: Outline) -> bool {
    !(is_matrix(x) && is_matrix(y)) || differ(x, 0, y, 0) || differ(x, 1, y, 1)
}

/// Refuses static shapes that cannot be multiplied. It must stand in the public function, whose caller the compiler shows.
macro_rules! require_product {
    ($a:ident, $b:ident, $c:ident) => {
        $crate::layout::verdict::refuse!(
            if $crate::kernels::shapes::cannot_multiply($a::SHAPE, $b::SHAPE, $c::SHAPE),
            "cannot multiply shapes {} and {} into {}: they must be (m,k), (k,n) and (m,n)",
            $a::SHAPE,
            $b::SHAPE,
            $c::SHAPE
        )
    };
}

/// As [`require_product`], for an input and an output of one shape.
macro_rules! require_alike {
    ($x:ident, $y:ident) => {
        $crate::layout::verdict::refuse!(
            if $crate::kernels::shapes::cannot_be_alike($x::SHAPE, $y::SHAPE),
            "the input {} and the output {} must be matrices of one shape",
            $x::SHAPE,
            $y::SHAPE
        )
    };
}

pub(super) use {require_alike, require_product};

/// The batches, rows and columns of a view of rank 3 or of a batched format.
pub(super) fn batch_sizes(
    call: Call,
    tensor: &Tensor<impl Engine, impl Mapping>,
) -> Result<[usize; 3], KernelError> {
    let (mut sizes, mut axes) = ([0; 3], 0);
    tensor.layout().for_each_part(|part| {
        if let Part::Axis { extent, .. } = part {
            sizes[axes.min(2)] = extent;
            axes += 1;
        }
    });
    equal(call, [("the rank of an operand", axes, 3)]).map(|()| sizes)
}

/// Each entry is a name, its value, and the value it must have.
fn equal<const N: usize>(
    call: Call,
    entries: [(&'static str, usize, usize); N],
) -> Result<(), KernelError> {
    entries
        .into_iter()
        .try_for_each(|(what, found, expected)| Misuse::equal(what, found, expected, call))
}

pub(super) fn one_each<T>(
    call: Call,
    what: &'static str,
    values: Option<&[T]>,
    count: usize,
) -> Result<(), KernelError> {
    equal(call, [(what, values.map_or(count, <[T]>::len), count)])
}

pub(super) fn alike(call: Call, x: [usize; 2], y: [usize; 2]) -> Result<[usize; 2], KernelError> {
    let unlike = Misuse::Extent {
        what: "the output",
        expected: (x[0], x[1]).into(),
        found: (y[0], y[1]).into(),
    };
    if x == y { Ok(x) } else { Err(unlike.at(call)) }
}

/// Returns `[m, k, n]`.
pub(super) fn product(
    call: Call,
    [m, k]: [usize; 2],
    [inner, n]: [usize; 2],
    c: [usize; 2],
) -> Result<[usize; 3], KernelError> {
    if inner != k {
        return Err(Misuse::InnerSizes { lhs: (m, k).into(), rhs: (inner, n).into() }.at(call));
    }
    alike(call, [m, n], c).map(|_| [m, k, n])
}

/// Returns the number of batches and `[m, k, n]`.
pub(super) fn batched_product(
    call: Call,
    a: [usize; 3],
    b: [usize; 3],
    c: [usize; 3],
) -> Result<(usize, [usize; 3]), KernelError> {
    equal(
        call,
        [
            ("the number of batches of `b`", b[0], a[0]),
            ("the number of batches of `c`", c[0], a[0]),
        ],
    )?;
    Ok((a[0], product(call, [a[1], a[2]], [b[1], b[2]], [c[1], c[2]])?))
}

/// Returns the number of keys, and the widths of a key and of a value.
pub(super) fn attention(
    call: Call,
    q: [usize; 3],
    k: [usize; 3],
    v: [usize; 3],
    out: [usize; 3],
) -> Result<[usize; 3], KernelError> {
    equal(
        call,
        [
            ("the number of heads of `k`", k[0], q[0]),
            ("the number of heads of `v`", v[0], q[0]),
            ("the number of heads of `out`", out[0], q[0]),
            ("the width of a key", k[2], q[2]),
            ("the number of values", v[1], k[1]),
            ("the number of rows of `out`", out[1], q[1]),
            ("the width of `out`", out[2], v[2]),
        ],
    )?;
    Ok([k[1], q[2], v[2]])
}

pub(super) fn convolution(
    call: Call,
    input: [usize; 4],
    filters: [usize; 4],
    window: Img2Col,
    output: [usize; 4],
) -> Result<(), KernelError> {
    window.check(call)?;
    let padded = |size: usize, (before, after): (usize, usize)| size.saturating_add(before + after);
    Misuse::within(
        "the padded height of the input",
        padded(input[2], window.pad_rows),
        window.reach().0,
        usize::MAX,
        call,
    )?;
    Misuse::within(
        "the padded width of the input",
        padded(input[3], window.pad_columns),
        window.reach().1,
        usize::MAX,
        call,
    )?;
    let (height, width) = window.positions((input[2], input[3]));
    equal(
        call,
        [
            ("the number of channels of the filters", filters[1], input[1]),
            ("the height of the filters", filters[2], window.filter.0),
            ("the width of the filters", filters[3], window.filter.1),
            ("the number of images of the output", output[0], input[0]),
            ("the number of channels of the output", output[1], filters[0]),
            ("the height of the output", output[2], height),
            ("the width of the output", output[3], width),
        ],
    )
}
