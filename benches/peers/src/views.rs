//! Our views of the rows' buffers. Every extent and stride is a run-time value.

pub use tile_algebra::cpu;
use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

pub fn row_major_strides<const N: usize>(shape: [usize; N]) -> [isize; N] {
    std::array::from_fn(|mode| shape[mode + 1..].iter().product::<usize>() as isize)
}

pub fn matrix([rows, columns]: [usize; 2]) -> impl Mapping {
    row_major((rows, columns))
}

/// The transpose of a row-major matrix, with this shape.
pub fn transposed_matrix([rows, columns]: [usize; 2]) -> impl Mapping {
    col_major((rows, columns))
}

pub fn strided(shape: &[usize], strides: &[isize]) -> DynLayout {
    DynLayout::new(shape, strides)
}

pub fn view<T, L: Mapping>(data: &[T], layout: L) -> View<'_, T, L> {
    View::new(data, layout).expect("the buffer holds the layout")
}

pub fn view_mut<T, L: Mapping>(data: &mut [T], layout: L) -> ViewMut<'_, T, L> {
    ViewMut::new(data, layout).expect("the buffer holds the layout")
}
