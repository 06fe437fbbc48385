//! How a window moves over an image.

use super::NnError;
use super::error::expect_positive;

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

    /// How many times a window fits down and across an image:
    /// `(image + 2 * padding - dilation * (window - 1) - 1) / stride + 1`.
    ///
    /// # Panics
    /// Where [`try_output_size`](Self::try_output_size) returns an error.
    #[must_use]
    #[track_caller]
    pub fn output_size(self, image: (usize, usize), window: (usize, usize)) -> (usize, usize) {
        super::error::or_panic(self.try_output_size(image, window))
    }

    /// [`output_size`](Self::output_size), returning an error instead of panicking.
    ///
    /// # Errors
    /// If the stride, the dilation or the window is zero, the padded size overflows an `isize`, or
    /// the dilated window is larger than the padded image.
    pub fn try_output_size(
        self,
        image: (usize, usize),
        window: (usize, usize),
    ) -> Result<(usize, usize), NnError> {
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
        down.zip(across).ok_or(NnError::WindowTooLarge { window, dilation, padded })
    }

    pub(super) fn limit_padding(self, most: (usize, usize)) -> Result<(), NnError> {
        let padding = self.padding;
        if padding.0 <= most.0 && padding.1 <= most.1 {
            Ok(())
        } else {
            Err(NnError::TooMuchPadding { padding, most })
        }
    }
}
