//! How a window moves over an image.

use super::checks::expect_positive;
use super::{ArgumentError, NnError};
use crate::layout::fallible::fallible;

/// The stride, padding and dilation of a convolution or a pool, and a convolution's groups. Pairs are (vertical, horizontal).
///
/// ```
/// use tile_algebra::nn::Sliding;
///
/// let sliding = Sliding::new().stride((2, 2)).padding((3, 3));
/// assert_eq!(sliding.output_size((224, 224), (7, 7)), (112, 112));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sliding {
    /// The step between windows.
    pub stride: (usize, usize),
    /// The rows added above and below the image, and the columns added left and right of it.
    pub padding: (usize, usize),
    /// The rows below the image and the columns right of it, if they are not those of `padding`.
    pub padding_after: Option<(usize, usize)>,
    /// The step between a window's taps.
    pub dilation: (usize, usize),
    /// The number of equal groups of channels, each with its own filters. A pool never mixes channels, and ignores it.
    pub groups: usize,
}

impl Default for Sliding {
    fn default() -> Self {
        Self::new()
    }
}

impl Sliding {
    /// Stride 1, no padding, dilation 1, and one group.
    #[must_use]
    pub const fn new() -> Self {
        Self { stride: (1, 1), padding: (0, 0), padding_after: None, dilation: (1, 1), groups: 1 }
    }

    /// Sets the stride.
    #[must_use]
    pub const fn stride(self, stride: (usize, usize)) -> Self {
        Self { stride, ..self }
    }

    /// Sets the padding.
    #[must_use]
    pub const fn padding(self, padding: (usize, usize)) -> Self {
        Self { padding, ..self }
    }

    /// Makes the padding unequal. This sets the rows below the image and the columns right of it, and
    /// [`padding`](Self::padding()) those above and left.
    ///
    /// ```
    /// # use tile_algebra::nn::Sliding;
    /// let same = Sliding::new().padding((1, 1)).padding_after((2, 2));
    /// assert_eq!(same.output_size((8, 8), (4, 4)), (8, 8));
    /// ```
    #[must_use]
    pub const fn padding_after(self, padding: (usize, usize)) -> Self {
        Self { padding_after: Some(padding), ..self }
    }

    /// Sets the groups: the `g`-th share of the filters sees only the `g`-th share of the channels, so a weight has
    /// `channels / groups` of them. With a group for each channel, a convolution is depthwise.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let input = View::new(&[1.0, 2.0, 3.0, 5.0], row_major((1, 2, 1, 2)))?;
    /// let weight = View::new(&[1.0, 1.0, -1.0, 1.0], row_major((2, 1, 1, 2)))?;
    /// let mut output = Owned::zeros(row_major((1, 2, 1, 1)))?;
    /// nn::conv2d(&input, &weight, nn::NoBias, nn::Sliding::new().groups(2), &mut output);
    /// assert_eq!(output.storage(), [3.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[doc(alias = "depthwise")]
    pub const fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Sets the dilation.
    #[must_use]
    pub const fn dilation(self, dilation: (usize, usize)) -> Self {
        Self { dilation, ..self }
    }

    fallible! {
        /// How many times a window fits down and across an image:
        /// `(image + padding + padding_after - dilation * (window - 1) - 1) / stride + 1`.
        ///
        /// ```
        /// # use tile_algebra::nn::Sliding;
        /// assert_eq!(Sliding::new().dilation((2, 1)).output_size((8, 8), (3, 3)), (4, 6));
        /// ```
        #[must_use]
        pub fn output_size / try_output_size [] (self, image: (usize, usize), window: (usize, usize)) -> (usize, usize),
        errors "If the stride, the dilation or the window is zero, the padded size overflows an `isize`, or \
            the dilated window is larger than the padded image." => NnError,
        checks {}
        { Ok(self.positions(image, window)?) }
    }

    pub(super) fn positions(
        self,
        image: (usize, usize),
        window: (usize, usize),
    ) -> Result<(usize, usize), ArgumentError> {
        let Self { stride, dilation, .. } = self;
        expect_positive("stride", stride)?;
        expect_positive("dilation", dilation)?;
        expect_positive("window", window)?;
        let room = |size: usize| (isize::MAX as usize).saturating_sub(size) / 2;
        self.limit_padding((room(image.0), room(image.1)))?;

        let padded = self.padded(image);
        let count = |padded: usize, window: usize, dilation: usize, stride: usize| {
            Some(
                padded.checked_sub(dilation.checked_mul(window - 1)?)?.checked_sub(1)? / stride + 1,
            )
        };
        let down = count(padded.0, window.0, dilation.0, stride.0);
        let across = count(padded.1, window.1, dilation.1, stride.1);
        down.zip(across).ok_or(ArgumentError::WindowTooLarge { window, dilation, padded })
    }

    pub(super) fn trailing(self) -> (usize, usize) {
        self.padding_after.unwrap_or(self.padding)
    }

    pub(super) fn padded(self, image: (usize, usize)) -> (usize, usize) {
        let (before, after) = (self.padding, self.trailing());
        (before.0 + image.0 + after.0, before.1 + image.1 + after.1)
    }

    pub(super) fn limit_padding(self, most: (usize, usize)) -> Result<(), ArgumentError> {
        let mut sides = [self.padding, self.trailing()].into_iter();
        match sides.find(|padding| padding.0 > most.0 || padding.1 > most.1) {
            Some(padding) => Err(ArgumentError::TooMuchPadding { padding, most }),
            None => Ok(()),
        }
    }
}
