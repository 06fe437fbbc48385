//! Sums that undo a broadcast.

use super::reduction::{Empty, Modes, Reduction};
use super::shapes::{check_stretch, must_stretch, shape_of};
use crate::cpu::OperationError;
use crate::cpu::plan::ModeUse;
use crate::cpu::reduce::{self, Old};
use crate::erased::ErasedMut;
use crate::layout::fallible::fallible;
use crate::layout::mapping::Addressing;
use crate::layout::results::RowMajor;
use crate::layout::{IntTuple, Mapping, try_row_major};
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

fallible! {
    /// Undoes a broadcast: sums `a` over the axes along which the shape of `out` stretches to its own.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::zeros(row_major((2, 1)))?;
    /// cpu::sum_to_into(&gradient, &mut out);
    /// assert_eq!(out.storage(), [3, 7]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_to_into / try_sum_to_into [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the output's shape does not broadcast to that of the input, or an integer total does not fit." => OperationError,
    checks { must_stretch!(O => A); }
    { write_sums(a, out, Old::Replaced) }
}

fallible! {
    /// As [`sum_to_into`], but adds the sums to what `out` holds.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
    /// let mut out = Owned::from_vec(vec![100, 200], row_major(2))?;
    /// cpu::sum_to_accumulate(&gradient, &mut out);
    /// assert_eq!(out.storage(), [104, 206]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn sum_to_accumulate / try_sum_to_accumulate [T: Number, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = T>, O>,
    ) -> (),
    errors "If the output's shape does not broadcast to that of the input, or an integer total does not fit." => OperationError,
    checks { must_stretch!(O => A); }
    { write_sums(a, out, Old::AddedTo) }
}

impl<T: Number, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// [`sum_to_into`], into a new row-major tensor of this shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let gradient = View::new(&[1, 2, 3, 4], row_major((2, 2)))?;
        /// assert_eq!(gradient.sum_to((1, 2)).storage(), [4, 6]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn sum_to / try_sum_to [S: IntTuple] (&self, shape: S) -> Owned<T, RowMajor<S>>,
        errors "If the shape does not broadcast to that of the tensor or cannot be allocated, or an integer total does not fit." => OperationError,
        checks { must_stretch!(RowMajor<S> => L); }
        {
            let layout = try_row_major(shape).map_err(|error| error.reason().of("sum_to"))?;
            let modes = unbroadcast(&shape_of(self.layout()), &shape_of(&layout))?;
            Reduction::new("sum_to", self, Empty::Allowed, reduce::sum::<T, T>).allocate(&modes, layout)
        }
    }
}

#[inline]
fn write_sums<T: Number>(
    a: &Tensor<impl Engine<Element = T>, impl Mapping>,
    out: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    old: Old,
) -> Result<(), OperationError> {
    let modes = unbroadcast(&shape_of(a.layout()), &shape_of(out.layout()))?;
    Reduction::new("sum_to", a, Empty::Allowed, reduce::sum::<T, T>).write(
        &modes,
        ErasedMut::new(out),
        old,
    )
}

/// The modes of `output` that those of `input` become, unless `output` stretches along them.
fn unbroadcast(input: &[usize], output: &[usize]) -> Result<Modes, OperationError> {
    check_stretch("sum_to", output, input)?;
    let target = |mode: usize| mode.checked_sub(input.len() - output.len());
    let kept = |mode: usize| target(mode).filter(|&at| output[at] == input[mode]);
    Ok((0..input.len()).map(|mode| kept(mode).map_or(ModeUse::Reduced, ModeUse::Kept)).collect())
}
