//! Which copies compile: those of the 3510.

#[cfg(feature = "fp8")]
use microfloat::f8e8m0fnu;

use super::format::{Dn, Map, Nc1hwc0, Nd, Nn, Nz, Strided, Zn, Zz};
use super::{Bias, Element, Factor, Feed, Fix, Load, Quantizer, Storable, Store, Vector};
use crate::tensor::{BiasTable, FixpipeBuffer, Global, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Ub};

/// A pipe that copies from the location `From` to the location `To`.
#[diagnostic::on_unimplemented(
    message = "the `{Self}` pipe has no copy route from `{From}` to `{To}`",
    label = "no such route",
    note = "`load` copies from global memory to L1 and UB; `feed` from L1 to L0A, L0B, their scales, the bias table and UB",
    note = "`store` copies from UB to global memory and L1; `vector` within UB; `fix` from L1 to the fixpipe buffer",
    note = "sums leave L0C through `fix.store`"
)]
pub trait Route<From, To> {
    /// `(From, To)`. Formats are checked through it so that a missing route is reported once.
    type Ends;
}

/// A route that can turn the format `From` into the format `To`.
#[diagnostic::on_unimplemented(
    message = "the route `{Self}` cannot turn format `{From}` into format `{To}`",
    label = "wrong format",
    note = "matrix operands wait in L1 as `Nz` (plain `L1`) or `Zn` (`L1.zn()`); copies to and from UB keep their format"
)]
pub trait Converts<From, To> {}

/// A location that a copy can fill with elements of type `T`, in format `F`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot hold `{T}` in format `{F}`")]
pub trait Holds<T, F> {
    /// The type that arrives: `T`, except that the bias table widens.
    type Stored;
}

macro_rules! routes {
    ($($pipe:ident: $from:ident -> $to:ident { $($formats:tt)* })*) => {$(
        #[diagnostic::do_not_recommend]
        impl Route<$from, $to> for $pipe {
            type Ends = ($from, $to);
        }

        conversions!($from -> $to { $($formats)* });
    )*};
}

macro_rules! conversions {
    ($from:ident -> $to:ident { $($old:ident -> $new:ident),* }) => {$(
        #[diagnostic::do_not_recommend]
        impl Converts<$old, $new> for ($from, $to) {}
    )*};
}

routes! {
    Load: Global -> L1 { Strided -> Nd, Strided -> Nz, Strided -> Zn, Strided -> Zz, Strided -> Nn, Map -> Nc1hwc0 }
    Load: Global -> Ub { Strided -> Nd, Strided -> Dn, Strided -> Nz, Strided -> Zn }
    Feed: L1 -> L0A { Nz -> Nz, Zn -> Nz }
    Feed: L1 -> L0B { Zn -> Zn, Nz -> Zn }
    Feed: L1 -> L0ScaleA { Zz -> Zz }
    Feed: L1 -> L0ScaleB { Nn -> Nn }
    Feed: L1 -> BiasTable { Nd -> Nd }
    Feed: L1 -> Ub { Nd -> Nd, Dn -> Dn, Nz -> Nz }
    Fix: L1 -> FixpipeBuffer { Nd -> Nd }
    Store: Ub -> Global { Nd -> Strided, Dn -> Strided, Nz -> Strided }
    Store: Ub -> L1 { Nd -> Nd, Dn -> Dn, Nz -> Nz, Zn -> Zn }
    Vector: Ub -> Ub { Nd -> Nd, Dn -> Dn, Nz -> Nz, Zn -> Zn }
}

conversions!(L0C -> Global { Nz -> Strided, Nz -> Map });
conversions!(L0C -> Ub { Nz -> Nd, Nz -> Dn, Nz -> Nz });
conversions!(L0C -> L1 { Nz -> Nz });

macro_rules! holds {
    ($($location:ident: $bound:ident in $($format:ident),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<T: $bound> Holds<T, $format> for $location {
            type Stored = T;
        }
    )*)*};
    ($($location:ident: just $type:ident in $format:ident;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Holds<$type, $format> for $location {
            type Stored = $type;
        }
    )*};
}

holds! {
    Global: Storable in Strided;
    Ub: Storable in Nd, Dn, Nz, Zn;
    L1: Storable in Nd, Dn, Nz, Zn;
    L1: Element in Nc1hwc0;
    L0A: Factor in Nz;
    L0B: Factor in Zn;
}

holds!(FixpipeBuffer: just Quantizer in Nd;);

#[cfg(feature = "fp8")]
holds! {
    L1: just f8e8m0fnu in Zz;
    L1: just f8e8m0fnu in Nn;
    L0ScaleA: just f8e8m0fnu in Zz;
    L0ScaleB: just f8e8m0fnu in Nn;
}

impl<T: Bias> Holds<T, Nd> for BiasTable {
    type Stored = T::Accumulator;
}
