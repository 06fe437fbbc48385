//! The way out of L0C.

use super::example::{kernel_end, kernel_start};
use super::lower::Words;
use super::pipe::local;
use super::place::{In, TakesSums};
use super::{CastFrom, Fix, KernelError, Pipe, QuantizedFrom, Quantizer, Source, Target};
use crate::isa::Call;
use crate::tensor::{FixpipeBuffer, L0C};

/// What happens to sums as they leave L0C: an optional ReLU, then a cast or a quantisation.
///
/// `By` is what it quantises by: nothing, one [`Quantizer`], or a row of them in the fixpipe buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Epilogue<By = ()> {
    by: By,
    relu: bool,
}

impl Epilogue {
    /// Rounds to the target's type: to nearest, ties to even.
    #[doc = kernel_start!(f32; 2)]
    /// # let (staged, table) = (core.ring(L1.nd(), "staged", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
    /// # let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// # let bias = feed.copy(load.copy(&[-1.5_f32, 2.0], staged.next())?, table.next())?;
    /// # let sums = cube.biased(c0.next(), (1, 2), bias).finish();
    /// // `sums` holds [-1.5, 2.0].
    /// fix.store(sums, y, Epilogue::cast())?;
    #[doc = kernel_end!("[-1.5, 2.0]")]
    pub const fn cast() -> Self {
        Self { by: (), relu: false }
    }
}

impl Epilogue<Quantizer> {
    /// Quantises every element alike; [`Quantizer`] gives the rounding and the saturation.
    #[doc = kernel_start!(i8; 2)]
    /// # let (staged, table) = (core.ring(L1.nd(), "staged", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
    /// # let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// # let bias = feed.copy(load.copy(&[10, 1000], staged.next())?, table.next())?;
    /// # let sums = cube.biased(c0.next(), (1, 2), bias).finish();
    /// // `sums` holds [10, 1000].
    /// fix.store(sums, y, Epilogue::quantize(Quantizer::new(0.5).with_offset(1)))?;
    #[doc = kernel_end!("[6, 127]")]
    pub const fn quantize(quantizer: Quantizer) -> Self {
        Self { by: quantizer, relu: false }
    }
}

impl<Row: Source<Fix, Element = Quantizer, Place = FixpipeBuffer>> Epilogue<Row> {
    /// Quantises each column by its own entry of a row in the fixpipe buffer.
    #[doc = kernel_start!(i8; 2)]
    /// # let (staged, table) = (core.ring(L1.nd(), "staged", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
    /// # let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// # let bias = feed.copy(load.copy(&[10, 1000], staged.next())?, table.next())?;
    /// # let sums = cube.biased(c0.next(), (1, 2), bias).finish();
    /// // `sums` holds [10, 1000].
    /// let words1 = core.ring(L1.nd(), "words1", (1, 2), 1)?;
    /// let words = core.ring(FixpipeBuffer, "words", (1, 2), 1)?;
    /// let row = load.copy(&[2.0, 0.125].map(Quantizer::new), words1.next())?;
    /// fix.store(sums, y, Epilogue::quantize_columns(fix.copy(row, words.next())?))?;
    #[doc = kernel_end!("[20, 125]")]
    pub const fn quantize_columns(row: Row) -> Self {
        Self { by: row, relu: false }
    }
}

impl<By> Epilogue<By> {
    /// Also turns negative sums into zero, first.
    #[doc = kernel_start!(f32; 2)]
    /// # let (staged, table) = (core.ring(L1.nd(), "staged", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
    /// # let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// # let bias = feed.copy(load.copy(&[-1.5_f32, 2.0], staged.next())?, table.next())?;
    /// # let sums = cube.biased(c0.next(), (1, 2), bias).finish();
    /// // `sums` holds [-1.5, 2.0].
    /// fix.store(sums, y, Epilogue::cast().relu())?;
    #[doc = kernel_end!("[0.0, 2.0]")]
    pub fn relu(self) -> Self {
        Self { relu: true, ..self }
    }
}

mod sealed {
    pub trait Sealed {
        fn words(&self) -> super::Words;
    }
}

/// The parameter of an [`Epilogue`] that turns sums of type `S` into `Out`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "this epilogue cannot store `{S}` sums as `{Out}`",
    label = "wrong epilogue for the target",
    note = "`Epilogue::cast()` stores `f32` as `f32`, `f16` or `bf16`, and `i32` as `i32`",
    note = "`Epilogue::quantize` stores either as `i8`, `u8`, `f16` or `bf16`"
)]
pub trait Conversion<S, Out>: sealed::Sealed {}

impl sealed::Sealed for () {
    fn words(&self) -> Words {
        Words::None
    }
}

impl sealed::Sealed for Quantizer {
    fn words(&self) -> Words {
        Words::Scalar(self.to_bits())
    }
}

impl<Row: Source<Fix>> sealed::Sealed for Row {
    fn words(&self) -> Words {
        Words::PerColumn(local(self))
    }
}

impl<S, Out: CastFrom<S>> Conversion<S, Out> for () {}
impl<S, Out: QuantizedFrom<S>> Conversion<S, Out> for Quantizer {}
impl<S, Out: QuantizedFrom<S>, Row: Source<Fix>> Conversion<S, Out> for Row {}

impl Pipe<'_, Fix> {
    /// Copies sums out of L0C to global memory, UB or L1, through the epilogue. See
    /// [`Accumulator`](super::Accumulator) for an example.
    #[doc = kernel_start!(f32; 2)]
    /// let c0 = core.ring(L0C, "c0", (1, 2), 1)?;
    /// let (sums, output) = (core.ring(Ub, "sums", (1, 2), 1)?, core.ring(Ub, "output", (1, 2), 1)?);
    /// let zeros = cube.zeroed::<f32>(c0.next(), (1, 2)).finish();
    /// let tile = fix.store(zeros, sums.next(), Epilogue::cast())?;
    /// store.copy(vector.exp(tile, output.next())?, y)?;
    #[doc = kernel_end!("[1.0, 1.0]")]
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
        S: Source<Fix, Place: In<L0C>>,
        D: Target<Fix, Place: TakesSums>,
    {
        let (from, words, call) = (local(&sums), epilogue.by.words(), Call::here("store"));
        self.fill(target, call, &mut |state, to| {
            state.fixpipe(from, to, epilogue.relu, words, call)
        })
    }
}
