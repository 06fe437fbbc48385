//! Equality of tensors, whatever their engines and layouts.

use super::{Engine, Float, Tensor};
use crate::layout::Mapping;

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// Whether the shapes are equal, and `agree` holds at each coordinate.
    fn agrees_with<F: Engine>(
        &self,
        other: &Tensor<F, impl Mapping>,
        agree: impl Fn((&E::Element, &F::Element)) -> bool,
    ) -> bool {
        let same_size = |mode| self.mode_size(mode) == other.mode_size(mode);
        if self.rank() != other.rank() || !(0..self.rank()).all(same_size) {
            return false;
        }
        match (self.as_slice(), other.as_slice()) {
            (Some(ours), Some(theirs)) => ours.iter().zip(theirs).all(agree),
            _ => self.iter().zip(other).all(agree),
        }
    }
}

impl<T: Float, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// Whether the shapes are equal, and `|a - b| <= absolute + relative * max(|a|, |b|)` at each
    /// coordinate. An infinity is close only to itself, and NaN to nothing.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let exact = View::new(&[0.1_f64, 100.0], row_major(2))?;
    /// let rounded = View::new(&[0.1_f32, 100.0], row_major(2))?;
    /// assert!(exact.approx_eq(&rounded, 1e-7, 0.0));
    /// assert!(!exact.approx_eq(&rounded, 1e-9, 0.0));
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn approx_eq<U: Float>(
        &self,
        other: &Tensor<impl Engine<Element = U>, impl Mapping>,
        relative: f64,
        absolute: f64,
    ) -> bool {
        self.agrees_with(other, |(a, b)| {
            let (a, b): (f64, f64) = (a.cast(), b.cast());
            let gap = (a - b).abs();
            a == b || (gap.is_finite() && gap <= absolute + relative * a.abs().max(b.abs()))
        })
    }
}

/// Tensors are equal if their modes have equal sizes and they agree at each coordinate. Strides,
/// nesting, padding and location do not count.
impl<E, L, F, M> PartialEq<Tensor<F, M>> for Tensor<E, L>
where
    E: Engine<Element: PartialEq<F::Element>>,
    F: Engine,
    L: Mapping,
    M: Mapping,
{
    fn eq(&self, other: &Tensor<F, M>) -> bool {
        self.agrees_with(other, |(a, b)| a == b)
    }
}

impl<E: Engine<Element: Eq>, L: Mapping> Eq for Tensor<E, L> {}
