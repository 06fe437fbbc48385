//! The layout that operators work on, and the windows and matrices that they see in it.

use core::ops::Range;
use std::vec::Vec;

use super::Real;
use crate::cpu;
use crate::layout::arranged::Arranged;
use crate::layout::sealed::TRUSTED;
use crate::layout::{Layout, LayoutError, Mapping, PlainLayout, Refusal, Slicing, row_major};
use crate::tensor::{View, ViewMut};

/// Images, channels, rows and columns, with any strides.
pub(super) use crate::erased::Grid;
pub(super) type GridView<'a, T> = View<'a, T, Grid>;
pub(super) type GridMut<'a, T> = ViewMut<'a, T, Grid>;

type Triple<T> = (T, T, T);
/// A matrix whose rows and columns each run over three leaves.
pub(super) type Matrix = Layout<(Triple<usize>, Triple<usize>), (Triple<isize>, Triple<isize>)>;

pub(super) const IMAGE: usize = 0;
pub(super) const CHANNEL: usize = 1;
pub(super) const ROW: usize = 2;
pub(super) const COLUMN: usize = 3;

pub(super) fn grid(shape: [usize; 4], strides: [isize; 4]) -> Grid {
    Layout::new(shape.into(), <(isize, isize, isize, isize)>::from(strides))
}

pub(super) fn dense_grid(shape: [usize; 4]) -> Grid {
    grid(shape, core::array::from_fn(|mode| shape[mode + 1..].iter().product::<usize>() as isize))
}

/// `count` copies of `value`, or an error if there is no memory for them.
pub(super) fn repeated<T: Copy>(value: T, count: usize) -> Result<Vec<T>, LayoutError> {
    let mut list = Vec::new();
    let too_large = Refusal::TooManyBytes { elements: count, element_size: size_of::<T>() };
    list.try_reserve_exact(count).map_err(|_| too_large.of("allocation"))?;
    list.resize(count, value);
    Ok(list)
}

/// A part of a grid, which is again a grid.
pub(super) fn part<V: Arranged<Layout = Grid>>(
    view: V,
    origin: [usize; 4],
    shape: [usize; 4],
) -> V::At<Grid> {
    let (layout, offset) =
        view.arrangement().slice(<(_, _, _, _)>::from(origin), <(_, _, _, _)>::from(shape));
    view.at(layout, offset, TRUSTED)
}

/// The part with some indices of one mode.
pub(super) fn narrowed<V: Arranged<Layout = Grid>>(
    view: V,
    mode: usize,
    indices: &Range<usize>,
) -> V::At<Grid> {
    let (mut origin, mut shape) = ([0; 4], view.arrangement().mode_sizes());
    (origin[mode], shape[mode]) = (indices.start, indices.len());
    part(view, origin, shape)
}

/// A value for each channel, which broadcasts over images and pixels.
pub(super) fn per_channel<T>(values: &[T]) -> GridView<'_, T> {
    View::new(values, grid([1, values.len(), 1, 1], [0, 1, 0, 0])).expect("one value for each")
}

/// The planes along one of the first two modes as channels, repeated for `images` images.
///
/// # Panics
/// Unless the other of those modes has one index.
pub(super) fn for_each_image<T>(
    view: GridView<'_, T>,
    mode: usize,
    images: usize,
) -> GridView<'_, T> {
    let ([_, _, height, width], strides) =
        (view.mode_sizes(), <[isize; 4]>::from(view.layout().stride()));
    assert_eq!(view.mode_size(CHANNEL - mode), 1);
    let shape = [images, view.mode_size(mode), height, width];
    // Each coordinate stands for one of the view's, which is shared.
    view.with(grid(shape, [0, strides[mode], strides[ROW], strides[COLUMN]]), TRUSTED)
}

/// Sets each channel to its value.
pub(super) fn fill_channels<T: Real>(values: &[T], target: &mut GridMut<'_, T>) {
    cpu::map_into(&per_channel(values), target, |value| value);
}

/// A leaf that visits `extent` indices of one of a grid's modes, `step` apart.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    mode: usize,
    extent: usize,
    step: usize,
}

impl Walk {
    const STILL: Self = Self::along(IMAGE, 1);

    pub(super) const fn along(mode: usize, extent: usize) -> Self {
        Self { mode, extent, step: 1 }
    }

    pub(super) const fn by(self, step: usize) -> Self {
        Self { step, ..self }
    }

    pub(super) const fn alone(self) -> [Self; 3] {
        [self, Self::STILL, Self::STILL]
    }
}

/// The walks over every pixel of every image.
pub(super) fn pixels([images, _, height, width]: [usize; 4]) -> [Walk; 3] {
    [Walk::along(COLUMN, width), Walk::along(ROW, height), Walk::along(IMAGE, images)]
}

/// The matrix whose rows and columns take these walks from `origin`. In a shared view two walks may
/// follow the same mode, which makes overlapping windows.
///
/// # Panics
/// If the walks leave the grid, or could meet in a mutable view.
pub(super) fn matrix<V: Arranged<Layout = Grid>>(
    view: V,
    origin: [usize; 4],
    walks: [[Walk; 3]; 2],
) -> V::At<Matrix> {
    let (shape, strides) =
        (view.arrangement().mode_sizes::<4>(), <[isize; 4]>::from(view.arrangement().stride()));
    let is_empty = walks.as_flattened().iter().any(|walk| walk.extent == 0);
    let moves = |walk: &Walk| !is_empty && walk.extent > 1;
    let mut offset = 0;
    for mode in (0..4).filter(|_| !is_empty) {
        let along =
            || walks.as_flattened().iter().filter(move |walk| walk.mode == mode && moves(walk));
        let last = along().fold(origin[mode], |last, walk| {
            last.strict_add(walk.step.strict_mul(walk.extent - 1))
        });
        let is_injective = along().count() <= 1 && along().all(|walk| walk.step > 0);
        assert!(last < shape[mode] && (is_injective || !V::ACCESS.is_exclusive()));
        offset += origin[mode] as isize * strides[mode];
    }
    let stride =
        |walk: Walk| if moves(&walk) { walk.step as isize * strides[walk.mode] } else { 0 };
    let shape: (Triple<usize>, Triple<usize>) =
        walks.map(|walks| walks.map(|walk| walk.extent).into()).into();
    let strides: (Triple<isize>, Triple<isize>) =
        walks.map(|walks| walks.map(stride).into()).into();
    // The assertion showed that each coordinate stands for one of the grid's, and that in a mutable
    // view no two stand for the same.
    view.at(Layout::new(shape, strides), offset, TRUSTED)
}

/// A row for each channel, and a column for each pixel of each image.
pub(super) fn by_channel<V: Arranged<Layout = Grid>>(view: V) -> V::At<Matrix> {
    let shape = view.arrangement().mode_sizes();
    matrix(view, [0; 4], [Walk::along(CHANNEL, shape[CHANNEL]).alone(), pixels(shape)])
}

/// A row for each channel of each image, and a column for each pixel.
pub(super) fn by_plane<V: Arranged<Layout = Grid>>(view: V) -> V::At<Matrix> {
    let shape: [usize; 4] = view.arrangement().mode_sizes();
    let [images, channels, rows, columns] =
        [IMAGE, CHANNEL, ROW, COLUMN].map(|mode| Walk::along(mode, shape[mode]));
    matrix(view, [0; 4], [[channels, images, Walk::STILL], [columns, rows, Walk::STILL]])
}

/// The sum of each channel.
pub(super) fn channel_sums<T: Real>(view: GridView<'_, T>) -> Result<Vec<T>, LayoutError> {
    let channels = view.mode_size(CHANNEL);
    let mut sums = repeated(T::zero(), channels)?;
    cpu::sum_into(&by_channel(view), 1, &mut ViewMut::new(&mut sums, row_major(channels))?);
    Ok(sums)
}
