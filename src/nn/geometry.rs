//! The shapes of a convolution.

use core::ops::Range;

use super::checks::{Named, expect_images, expect_rank, expect_shape};
use super::declared::FILTERS;
use super::grid::CHANNEL;
use super::{ArgumentError, Sliding};

/// Shapes that fit together.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub(super) input: [usize; 4],
    pub(super) weight: [usize; 4],
    pub(super) output: [usize; 4],
    pub(super) sliding: Sliding,
}

/// Filters, and the channels of the input that they see.
pub(super) struct Group {
    pub(super) filters: Range<usize>,
    pub(super) channels: Range<usize>,
}

impl Geometry {
    pub(super) fn new(
        input: Named,
        weight: Named,
        sliding: Sliding,
        output: Named,
    ) -> Result<Self, ArgumentError> {
        let input @ [images, channels, height, width] = expect_images(input.0, input.1)?;
        let weight @ [filters, seen, high, wide] = expect_rank(weight.0, weight.1, FILTERS)?;
        let groups = sliding.groups;
        if groups == 0 || !channels.is_multiple_of(groups) || !filters.is_multiple_of(groups) {
            return Err(ArgumentError::Groups { groups, channels, filters });
        }
        if channels / groups != seen {
            return Err(ArgumentError::Channels {
                input: channels,
                weight: seen.saturating_mul(groups),
            });
        }
        let (down, across) = sliding.positions((height, width), (high, wide))?;
        let shape = [images, filters, down, across];
        expect_shape(output.0, output.1, &shape)?;
        Ok(Self { input, weight, output: shape, sliding })
    }

    /// Whether there are several channels, each with one filter of its own.
    pub(super) fn is_depthwise(&self) -> bool {
        let groups = self.sliding.groups;
        groups > 1 && self.input[CHANNEL] == groups && self.output[CHANNEL] == groups
    }

    /// The groups that have filters.
    pub(super) fn groups(&self) -> impl Iterator<Item = Group> {
        let (count, [filters, channels, ..]) = (self.sliding.groups, self.weight);
        let share = |index: usize, size: usize| index * size..(index + 1) * size;
        (0..count.min(filters)).map(move |index| Group {
            filters: share(index, filters / count),
            channels: share(index, channels),
        })
    }
}
