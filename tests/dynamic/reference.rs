//! What layouts mean, by enumeration and without the library's arithmetic.

use std::collections::BTreeSet;

use tile_algebra::dynamic::{DynLayout, evaluate};

pub fn layout(text: &str) -> DynLayout {
    text.parse().unwrap()
}

/// The value at any index: the last leaf extends, and division truncates toward zero.
pub fn extended(layout: &DynLayout, mut index: isize) -> isize {
    let leaves = layout.leaves();
    let Some((&(_, last_stride), bounded)) = leaves.split_last() else { return 0 };
    let mut offset = 0;
    for &(extent, stride) in bounded {
        offset += index % extent as isize * stride;
        index /= extent as isize;
    }
    offset + index * last_stride
}

/// The offsets in the order of their indices.
pub fn values(layout: &DynLayout) -> Vec<isize> {
    layout.leaves().into_iter().fold(vec![0], |faster, (extent, stride)| {
        let shifted = |step| faster.iter().map(move |offset| offset + step * stride);
        (0..extent as isize).flat_map(shifted).collect()
    })
}

pub fn moved_values((layout, origin): &(DynLayout, isize)) -> Vec<isize> {
    values(layout).into_iter().map(|offset| origin + offset).collect()
}

pub fn image(layout: &DynLayout) -> BTreeSet<isize> {
    values(layout).into_iter().collect()
}

pub fn is_injective(layout: &DynLayout) -> bool {
    image(layout).len() == layout.size()
}

/// The same offsets and, unless both are flat, the same modes apart from those of size 1.
pub fn same_function(left: &DynLayout, right: &DynLayout) -> bool {
    let sizes = |layout: &DynLayout| layout.mode_sizes_vec().into_iter().filter(|&size| size != 1);
    let same_modes = left.depth().max(right.depth()) <= 1 || sizes(left).eq(sizes(right));
    same_modes && values(left) == values(right)
}

pub fn sorted(mut values: Vec<isize>) -> Vec<isize> {
    values.sort_unstable();
    values
}

/// The index along each mode at which a bijection takes `value`.
pub fn position(layout: &DynLayout, value: usize) -> Vec<usize> {
    let index = values(layout).iter().position(|&found| found == value as isize).unwrap();
    let digit = |rest: &mut usize, size| Some(std::mem::replace(rest, *rest / size) % size);
    layout.mode_sizes_vec().into_iter().scan(index, digit).collect()
}

/// What the calculator prints.
pub fn printed(expression: &str) -> String {
    evaluate(expression).map_or_else(|error| format!("error: {error}"), |value| value.to_string())
}
