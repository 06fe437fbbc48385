//! The functions of one float. On `f32` and narrower types they run the code of the vector unit.

use super::shapes::must_stretch;
use super::typed::{self, Sink};
use super::{allocate, or_panic};
use crate::compute::formula::operations;
use crate::cpu::OperationError;
use crate::layout::fallible::fallible;
use crate::layout::results::Dense;
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Engine, EngineMut, Float, Owned, Tensor};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident, $into:ident, $try_into:ident = $operation:ident, $row:literal => $expected:literal;)*) => {
        $(fallible! {
            $(#[$doc])*
            ///
            /// ```
            /// # use tile_algebra::prelude::*;
            /// let mut out = Owned::<f32, _>::zeros(row_major(2))?;
            #[doc = concat!("cpu::", stringify!($into), "(&View::new(&", $row, ", row_major(2))?, &mut out);")]
            #[doc = concat!("assert_eq!(out.storage(), ", $expected, ");")]
            #[doc = concat!("assert_eq!(View::<f32, _>::new(&", $row, ", row_major(2))?.", stringify!($name), "(), out);")]
            /// # Ok::<(), LayoutError>(())
            /// ```
            pub fn $into / $try_into [T: Float, A: Mapping, O: Mapping] (
                a: &Tensor<impl Engine<Element = T>, A>,
                out: &mut Tensor<impl EngineMut<Element = T>, O>,
            ) -> (),
            errors "If the input does not broadcast to the shape of the output." => OperationError,
            checks { must_stretch!(A => O); }
            { typed::function(stringify!($name), operations::$operation, &mut Sink::new(out), a) }
        })*

        impl<T: Float, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {$(
            #[doc = concat!("[`", stringify!($into), "`], which has an example, into a new row-major tensor.")]
            ///
            /// # Panics
            /// If the result cannot be allocated.
            #[must_use]
            #[track_caller]
            pub fn $name(&self) -> Owned<T, Dense<L>> {
                or_panic(allocate(stringify!($name), self.layout().dense(), |sink| {
                    typed::function(stringify!($name), operations::$operation, sink, self)
                }))
            }
        )*}
    };
}

functions! {
    /// The exponential of each element, within two units in the last place.
    exp, exp_into, try_exp_into = Exp, "[0.0, f32::NEG_INFINITY]" => "[1.0, 0.0]";
    /// The natural logarithm of each element, within two units in the last place.
    ln, ln_into, try_ln_into = Ln, "[1.0, 0.0]" => "[0.0, f32::NEG_INFINITY]";
    /// `1 / x` for each element, rounded once.
    recip, recip_into, try_recip_into = Recip, "[2.0, -0.25]" => "[0.5, -4.0]";
    /// `1 / √x` for each element, within two units in the last place.
    rsqrt, rsqrt_into, try_rsqrt_into = Rsqrt, "[4.0, 0.0]" => "[0.5, f32::INFINITY]";
    /// The hyperbolic tangent of each element, within two units in the last place.
    tanh, tanh_into, try_tanh_into = Tanh, "[0.0, -20.0]" => "[0.0, -1.0]";
    /// The error function of each element, within two units in the last place.
    erf, erf_into, try_erf_into = Erf, "[0.0, -5.0]" => "[0.0, -1.0]";
    /// `1 / (1 + exp(-x))` for each element, within three units in the last place.
    sigmoid, sigmoid_into, try_sigmoid_into = Sigmoid, "[0.0, 100.0]" => "[0.5, 1.0]";
    /// The sine of each element, within three units in the last place.
    sin, sin_into, try_sin_into = Sin, "[0.0, 1e-5]" => "[0.0, 1e-5]";
    /// The cosine of each element, within three units in the last place.
    cos, cos_into, try_cos_into = Cos, "[0.0, std::f32::consts::PI]" => "[1.0, -1.0]";
}
