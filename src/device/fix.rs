//! The way out of L0C.

use core::panic::Location;

use super::format::Nz;
use super::lower::Words;
use super::pipe::local;
use super::route::Converts;
use super::{CastFrom, Fix, KernelError, Pipe, QuantizedFrom, Quantizer, Source, Target};
use crate::tensor::{FixpipeBuffer, L0C};

/// What happens to sums as they leave L0C: an optional ReLU, then a cast or a quantisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Epilogue<How> {
    how: How,
    relu: bool,
}

/// The [`Epilogue`] that only casts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cast;

/// The [`Epilogue`] that takes a [`Quantizer`] per column from `Row`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PerColumn<Row>(Row);

impl Epilogue<Cast> {
    /// Rounds to the target's type: to nearest, ties to even.
    pub const fn cast() -> Self {
        Self { how: Cast, relu: false }
    }
}

impl Epilogue<Quantizer> {
    /// Quantises every element alike; [`Quantizer`] gives the rounding and the saturation.
    pub const fn quantize(quantizer: Quantizer) -> Self {
        Self { how: quantizer, relu: false }
    }
}

impl<Row: Source<Fix, Element = Quantizer, Location = FixpipeBuffer>> Epilogue<PerColumn<Row>> {
    /// Quantises each column by its own entry of a row in the fixpipe buffer.
    pub const fn quantize_columns(row: Row) -> Self {
        Self { how: PerColumn(row), relu: false }
    }
}

impl<How> Epilogue<How> {
    /// Also turns negative sums into zero, first.
    pub fn relu(self) -> Self {
        self.relu_if(true)
    }

    /// As [`relu`](Self::relu), if `wanted`.
    pub fn relu_if(self, wanted: bool) -> Self {
        Self { relu: wanted, ..self }
    }
}

mod sealed {
    pub trait Sealed {
        fn words(&self) -> super::Words;
    }
}

/// A kind of [`Epilogue`] that turns sums of type `S` into `Out`.
pub trait Conversion<S, Out>: sealed::Sealed {}

impl sealed::Sealed for Cast {
    fn words(&self) -> Words {
        Words::None
    }
}

impl sealed::Sealed for Quantizer {
    fn words(&self) -> Words {
        Words::Scalar(self.to_bits())
    }
}

impl<Row: Source<Fix>> sealed::Sealed for PerColumn<Row> {
    fn words(&self) -> Words {
        Words::PerColumn(local(&self.0))
    }
}

impl<S, Out: CastFrom<S>> Conversion<S, Out> for Cast {}
impl<S, Out: QuantizedFrom<S>> Conversion<S, Out> for Quantizer {}
impl<S, Out: QuantizedFrom<S>, Row: Source<Fix>> Conversion<S, Out> for PerColumn<Row> {}

impl Pipe<'_, Fix> {
    /// Copies sums out of L0C to global memory, UB or L1, through the epilogue. See
    /// [`Accumulator`](super::Accumulator) for an example.
    ///
    /// # Errors
    /// Also if a row of quantizers is not as wide as the sums.
    #[track_caller]
    pub fn store<S, D>(
        &self,
        sums: S,
        target: D,
        epilogue: Epilogue<impl Conversion<S::Element, D::Element>>,
    ) -> Result<D::Output, KernelError>
    where
        S: Source<Fix, Location = L0C>,
        D: Target<Fix>,
        (L0C, D::Location): Converts<Nz, D::Format>,
    {
        let (from, words, site) = (local(&sums), epilogue.how.words(), Location::caller());
        self.fill(target, site, &mut |state, to| {
            state.fixpipe(from, to, epilogue.relu, words, site)
        })
    }
}
