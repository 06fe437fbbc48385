//! How a window moves over an image.

use super::checks::expect_positive;
use super::{ArgumentError, NnError};
use crate::layout::fallible::fallible;

/// The stride, padding and dilation of a convolution or a pool. Pairs are (vertical, horizontal).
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
    /// The step between a window's taps.
    pub dilation: (usize, usize),
}

impl Default for Sliding {
    fn default() -> Self {
        Self::new()
    }
}

impl Sliding {
    /// Stride 1, no padding, and dilation 1.
    #[must_use]
    pub const fn new() -> Self {
        Self { stride: (1, 1), padding: (0, 0), dilation: (1, 1) }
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

    /// Sets the dilation.
    #[must_use]
    pub const fn dilation(self, dilation: (usize, usize)) -> Self {
        Self { dilation, ..self }
    }

    fallible! {
        /// How many times a window fits down and across an image:
        /// `(image + 2 * padding - dilation * (window - 1) - 1) / stride + 1`.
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
        let Self { stride, padding, dilation } = self;
        expect_positive("stride", stride)?;
        expect_positive("dilation", dilation)?;
        expect_positive("window", window)?;
        let room = |size: usize| (isize::MAX as usize).saturating_sub(size) / 2;
        self.limit_padding((room(image.0), room(image.1)))?;

        let padded = (image.0 + 2 * padding.0, image.1 + 2 * padding.1);
        let count = |padded: usize, window: usize, dilation: usize, stride: usize| {
            Some(
                padded.checked_sub(dilation.checked_mul(window - 1)?)?.checked_sub(1)? / stride + 1,
            )
        };
        let down = count(padded.0, window.0, dilation.0, stride.0);
        let across = count(padded.1, window.1, dilation.1, stride.1);
        down.zip(across).ok_or(ArgumentError::WindowTooLarge { window, dilation, padded })
    }

    pub(super) fn limit_padding(self, most: (usize, usize)) -> Result<(), ArgumentError> {
        let padding = self.padding;
        if padding.0 <= most.0 && padding.1 <= most.1 {
            Ok(())
        } else {
            Err(ArgumentError::TooMuchPadding { padding, most })
        }
    }
}
