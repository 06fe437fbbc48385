//! Which pixels of an image each output of a pool covers.

use std::vec::Vec;

use super::Sliding;
use super::checks::{Named, expect_images, expect_positive, expect_shape};
use super::error::ArgumentError;

/// The rows or the columns under a window.
#[derive(Clone, Copy)]
struct Taps {
    first: usize,
    count: usize,
    step: usize,
}

impl Taps {
    fn between(first: usize, end: usize, step: usize) -> Self {
        Self { first, count: end.saturating_sub(first).div_ceil(step), step }
    }
}

/// The pixels under one output.
#[derive(Clone, Copy)]
pub(super) struct Window {
    rows: Taps,
    columns: Taps,
    width: usize,
}

impl Window {
    /// The row-major index of its first pixel. A dilated window may cover nothing but padding.
    #[inline(always)]
    pub(super) fn first(self) -> Option<usize> {
        (self.area() > 0).then(|| self.rows.first * self.width + self.columns.first)
    }

    #[inline(always)]
    pub(super) fn area(self) -> usize {
        self.rows.count * self.columns.count
    }

    /// Visits the row-major index of each pixel, in order.
    #[inline(always)]
    pub(super) fn for_each_pixel(self, mut visit: impl FnMut(usize)) {
        let Self { rows, columns, width } = self;
        for row in 0..rows.count {
            let start = (rows.first + row * rows.step) * width;
            for column in 0..columns.count {
                visit(start + columns.first + column * columns.step);
            }
        }
    }
}

/// The windows of every output pixel.
pub(super) struct Windows {
    rows: Vec<Taps>,
    columns: Vec<Taps>,
    width: usize,
}

impl Windows {
    pub(super) fn sliding(
        input: Named,
        window: (usize, usize),
        sliding: Sliding,
        output: Named,
    ) -> Result<Self, ArgumentError> {
        let [images, channels, height, width] = expect_images(input.0, input.1)?;
        expect_positive("image's size", (height, width))?;
        let (down, across) = sliding.positions((height, width), window)?;
        let most = |taps: usize| if sliding.padding_after.is_some() { taps - 1 } else { taps / 2 };
        sliding.limit_padding((most(window.0), most(window.1)))?;
        expect_shape(output.0, output.1, &[images, channels, down, across])?;

        let Sliding { stride, padding, dilation, .. } = sliding;
        let clipped = |start: usize, taps: usize, dilation: usize, padding: usize, size: usize| {
            let first = start + padding.saturating_sub(start).next_multiple_of(dilation);
            let end = start + (taps - 1) * dilation + 1;
            Taps::between(first - padding, size.min(end.saturating_sub(padding)), dilation)
        };
        Ok(Self::new(
            width,
            [images, channels, down, across],
            |row| clipped(row * stride.0, window.0, dilation.0, padding.0, height),
            |column| clipped(column * stride.1, window.1, dilation.1, padding.1, width),
        ))
    }

    pub(super) fn adaptive(input: Named, (argument, found): Named) -> Result<Self, ArgumentError> {
        let [images, channels, height, width] = expect_images(input.0, input.1)?;
        expect_positive("image's size", (height, width))?;
        let [.., down, across] = expect_images(argument, found.clone())?;
        let output = [images, channels, down, across];
        expect_shape(argument, found, &output)?;

        let share = |index: usize, count: usize, size: usize| {
            let [index, count, size] = [index, count, size].map(|value| value as u128);
            let (first, end) = (index * size / count, ((index + 1) * size).div_ceil(count));
            Taps::between(first as usize, end as usize, 1)
        };
        let rows = |row| share(row, down, height);
        Ok(Self::new(width, output, rows, |column| share(column, across, width)))
    }

    fn new(
        width: usize,
        output: [usize; 4],
        rows: impl Fn(usize) -> Taps,
        columns: impl Fn(usize) -> Taps,
    ) -> Self {
        let [.., down, across] = if output.contains(&0) { [0; 4] } else { output };
        let (rows, columns) = ((0..down).map(rows).collect(), (0..across).map(columns).collect());
        Self { rows, columns, width }
    }

    /// Visits the row-major index of each output pixel, in order, with its window.
    #[inline(always)]
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize, Window)) {
        for (row, &rows) in self.rows.iter().enumerate() {
            for (column, &columns) in self.columns.iter().enumerate() {
                let window = Window { rows, columns, width: self.width };
                visit(row * self.columns.len() + column, window);
            }
        }
    }
}
