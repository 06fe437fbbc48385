//! Sees images as a matrix with a column for each window of a convolution.
//!
//! That matrix is only ever a layout: the product packs its blocks straight from the images.

use core::ops::Range;

use super::Real;
use super::geometry::{Geometry, Group};
use super::grid::{
    CHANNEL, COLUMN, Grid, GridMut, GridView, IMAGE, Matrix, ROW, Walk, grid, matrix, narrowed,
    part,
};
use crate::cpu;
use crate::layout::arranged::Arranged;
use crate::layout::{LayoutError, PlainLayout, try_row_major};
use crate::tensor::{Owned, View};

impl Geometry {
    /// The images of one product: enough to pay for reading the weights, and few enough to stay in
    /// the cache once they are padded.
    fn batch_size(&self) -> usize {
        const PIXELS: usize = 512;
        (PIXELS / (self.output[ROW] * self.output[COLUMN])).min(self.input[IMAGE]).max(1)
    }

    pub(super) fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        let (images, size) = (self.input[IMAGE], self.batch_size());
        (0..images).step_by(size).map(move |first| first..images.min(first + size))
    }

    /// The walks over one window, in the order that is most nearly contiguous in `image`.
    fn taps(&self, image: &Grid, dilation: (usize, usize)) -> [Walk; 3] {
        let [channels, rows, columns] =
            [CHANNEL, ROW, COLUMN].map(|mode| Walk::along(mode, self.weight[mode]));
        let (rows, columns) = (rows.by(dilation.0), columns.by(dilation.1));
        if has_channels_last(image) { [channels, columns, rows] } else { [columns, rows, channels] }
    }

    /// The walks over the first tap of every window of some images.
    pub(super) fn positions(&self, images: usize) -> [Walk; 3] {
        let ([_, _, down, across], stride) = (self.output, self.sliding.stride);
        [
            Walk::along(COLUMN, across).by(stride.1),
            Walk::along(ROW, down).by(stride.0),
            Walk::along(IMAGE, images),
        ]
    }

    /// The weight with a row for each filter of a group, and the columns that match [`unfolded`](Self::unfolded).
    pub(super) fn filters<V: Arranged<Layout = Grid>>(
        &self,
        weight: V,
        group: &Group,
        image: &Grid,
    ) -> V::At<Matrix> {
        matrix(
            weight,
            [group.filters.start, 0, 0, 0],
            [Walk::along(0, group.filters.len()).alone(), self.taps(image, (1, 1))],
        )
    }

    /// Padded images with a column for each window.
    fn unfolded<'a, T>(&self, padded: GridView<'a, T>, image: &Grid) -> View<'a, T, Matrix> {
        let walks =
            [self.taps(image, self.sliding.dilation), self.positions(padded.mode_size(IMAGE))];
        matrix(padded, [0; 4], walks)
    }
}

fn has_channels_last(image: &Grid) -> bool {
    let ((_, channels, _, _), (_, channel_stride, _, _)) = (image.shape(), image.stride());
    channels > 1 && channel_stride == 1
}

/// Some channels of some images.
pub(super) fn planes_of<V: Arranged<Layout = Grid>>(
    view: V,
    images: &Range<usize>,
    channels: &Range<usize>,
) -> V::At<Grid> {
    let (_, _, height, width) = view.arrangement().shape();
    part(view, [images.start, channels.start, 0, 0], [images.len(), channels.len(), height, width])
}

/// Room for a batch of images with zeros around them.
pub(super) struct Frame<T> {
    pub(super) padded: Owned<T, Grid>,
    padding: (usize, usize),
    image: [usize; 4],
}

impl<T: Real> Frame<T> {
    /// Keeps the channels first or last, as `like` has them.
    pub(super) fn new(geometry: &Geometry, like: &Grid) -> Result<Self, LayoutError> {
        let (image @ [_, c, height, width], padding) = (geometry.input, geometry.sliding.padding);
        let (n, (h, w)) = (geometry.batch_size(), geometry.sliding.padded((height, width)));
        let strides = if has_channels_last(like) {
            let (per_image, per_row, per_column, _) = try_row_major((n, h, w, c))?.stride();
            [per_image, 1, per_row, per_column]
        } else {
            let (per_image, per_channel, per_row, _) = try_row_major((n, c, h, w))?.stride();
            [per_image, per_channel, per_row, 1]
        };
        Ok(Self { padded: Owned::zeros(grid([n, c, h, w], strides))?, padding, image })
    }

    pub(super) fn interior(&mut self, images: usize) -> GridMut<'_, T> {
        let ([_, channels, height, width], (top, left)) = (self.image, self.padding);
        part(self.padded.view_mut(), [0, 0, top, left], [images, channels, height, width])
    }
}

/// Calls `product` with each batch of images, each group, and their unfolded matrix.
pub(super) fn for_each_unfolded<T: Real>(
    geometry: &Geometry,
    input: GridView<'_, T>,
    mut product: impl FnMut(&Range<usize>, &Group, View<'_, T, Matrix>),
) -> Result<(), LayoutError> {
    let is_padded = [geometry.sliding.padding, geometry.sliding.trailing()] != [(0, 0); 2];
    let mut frame = is_padded.then(|| Frame::new(geometry, input.layout())).transpose()?;
    for batch in geometry.batches() {
        let mut images = narrowed(input, IMAGE, &batch);
        if let Some(frame) = &mut frame {
            cpu::copy(&images, &mut frame.interior(batch.len()));
            images = narrowed(frame.padded.view(), IMAGE, &(0..batch.len()));
        }
        for group in geometry.groups() {
            let seen = narrowed(images, CHANNEL, &group.channels);
            product(&batch, &group, geometry.unfolded(seen, input.layout()));
        }
    }
    Ok(())
}
