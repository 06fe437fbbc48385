//! Network operators, forward and backward, with PyTorch's semantics.
//!
//! These are plain functions: there is no autograd. Any tensor is an [`Input`], and any writable one
//! an [`Output`]. Images have shape `(images, channels, height, width)` whatever their order in
//! memory, so NCHW and NHWC differ only in their strides.
//!
//! Outputs come last, are overwritten, and must have exactly the right shape. Shapes are checked at
//! run time, and a refused call has written nothing.
//!
//! ```
//! use tile_algebra::{nn, prelude::*};
//!
//! let sliding = nn::Sliding::new().padding((1, 1));
//! let image = Owned::from_vec(vec![1.0_f32; 2 * 4 * 4], row_major((1, 2, 4, 4)))?;
//! let weight = Owned::from_vec(vec![0.5; 3 * 2 * 3 * 3], row_major((3, 2, 3, 3)))?;
//! let mut nhwc = Owned::zeros(layout!((1, 3, 4, 4):(48, 1, 12, 3)))?;
//! nn::conv2d(&image, &weight, None, sliding, &mut nhwc);
//! assert_eq!((nhwc[(0, 2, 0, 0)], nhwc[(0, 2, 1, 1)]), (4.0, 9.0));
//! # Ok::<(), LayoutError>(())
//! ```

mod activation;
mod arguments;
mod batch_norm;
mod convolution;
mod error;
mod grid;
mod linear;
mod loss;
mod pooling;
mod sliding;
mod unfolding;

pub use activation::*;
pub use arguments::{Input, Output, Real};
pub use batch_norm::*;
pub use convolution::*;
pub use error::NnError;
pub use linear::*;
pub use loss::*;
pub use pooling::*;
pub use sliding::Sliding;

/// Declares an operator and its `try_` form from one body.
macro_rules! operator {
    (
        $(#[$documentation:meta])*
        pub fn $name:ident / $try_name:ident <$($Type:ident: $bound:path),+>($($argument:ident: $type:ty),* $(,)?)
            $(-> $Output:ty)?,
        errors $errors:literal,
        $body:block
    ) => {
        $(#[$documentation])*
        ///
        /// # Panics
        #[doc = $errors]
        #[track_caller]
        pub fn $name<$($Type: $bound),+>($($argument: $type),*) $(-> $Output)? {
            $crate::nn::error::or_panic($try_name($($argument),*))
        }

        #[doc = concat!("[`", stringify!($name), "`], returning an error instead of panicking.")]
        ///
        /// # Errors
        #[doc = $errors]
        pub fn $try_name<$($Type: $bound),+>(
            $($argument: $type),*
        ) -> Result<$crate::nn::operator!(@output $($Output)?), $crate::nn::NnError> $body
    };
    (@output) => { () };
    (@output $Output:ty) => { $Output };
}
use operator;
