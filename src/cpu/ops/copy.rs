//! Copies between layouts, casts and fills.

use super::shapes::{check_match, must_match};
use super::typed::{self, Sink};
use super::{CopyElement, allocate, formulas, or_panic};
use crate::cpu::OperationError;
use crate::layout::fallible::fallible;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Castable, Engine, EngineMut, Owned, Tensor};

fallible! {
    /// `out[c] = source[c]` for each coordinate `c`.
    ///
    /// The two need modes of equal sizes, but may nest them differently. Gaps and padding in `out` are
    /// left as they are.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let source = View::new(&[1, 2, 3, 4, 5, 6], row_major((2, 3)))?;
    /// let mut out = Owned::zeros(col_major((2, 3)))?;
    /// cpu::copy(&source, &mut out);
    /// assert_eq!(out.storage(), [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[doc(alias = "assign")]
    pub fn copy / try_copy [T: CopyElement, A: Mapping, O: Mapping] (
        source: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes differ." => OperationError,
    checks { must_match!(A, O); }
    {
        check_match("copy", source.layout(), out.layout())?;
        typed::copy("copy", &mut Sink::new(out), source)
    }
}

fallible! {
    /// [`copy`], with each element converted by [`Number::cast`](crate::tensor::Number::cast) on the way. Either side
    /// may be an 8-bit float.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut out = Owned::<u8, _>::zeros(row_major(3))?;
    /// cpu::cast_into(&View::new(&[-1.0, 2.9, 300.0], row_major(3))?, &mut out);
    /// assert_eq!(out.storage(), [0, 2, 255]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn cast_into / try_cast_into [T: Castable, U: Castable, A: Mapping, O: Mapping] (
        source: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = U>, O>,
    ) -> (),
    errors "If the shapes differ." => OperationError,
    checks { must_match!(A, O); }
    {
        check_match("cast", source.layout(), out.layout())?;
        typed::cast("cast", &mut Sink::new(out), source)
    }
}

fallible! {
    /// [`copy`] for elements that are only `Clone`: one by one, on this thread.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let source = Owned::from_fn(row_major((2, 2)), |(i, j)| format!("{i}{j}"))?;
    /// let mut out = Owned::from_fn(col_major((2, 2)), |_| String::new())?;
    /// cpu::copy_cloned(&source, &mut out);
    /// assert_eq!(out.storage(), ["00", "10", "01", "11"]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn copy_cloned / try_copy_cloned [T: Clone, A: Mapping, O: Mapping] (
        source: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the shapes differ." => OperationError,
    checks { must_match!(A, O); }
    {
        check_match("copy_cloned", source.layout(), out.layout())?;
        out.iter_mut().zip(source).for_each(|(place, value)| place.clone_from(value));
        Ok(())
    }
}

/// Sets every element to `value`. Gaps and padding are left as they are.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let mut data = [0; 5];
/// cpu::fill(&mut ViewMut::new(&mut data, layout!(3:2))?, 7);
/// assert_eq!(data, [7, 0, 7, 0, 7]);
/// # Ok::<(), LayoutError>(())
/// ```
#[inline]
pub fn fill<T: CopyElement>(
    target: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    value: T,
) {
    or_panic(typed::map("fill", &mut Sink::new(target), (), formulas::constant(value)));
}

impl<T: Castable, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// [`cast_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[1, 2], row_major(2))?.cast::<f32>().storage(), [1.0, 2.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn cast<U: Castable>(&self) -> Owned<U, Dense<L>> {
        or_panic(allocate("cast", self.layout().dense(), |sink| typed::cast("cast", sink, self)))
    }
}
