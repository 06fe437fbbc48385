//! Which copies compile: those of the 3510.

#[cfg(feature = "fp8")]
use microfloat::f8e8m0fnu;

use super::place::{GlobalMap, L1Dn, L1Nc1hwc0, L1Nd, L1Nn, L1Zn, L1Zz, UbDn, UbNz, UbZn};
use super::rules::SameElement;
use super::{Bias, Cube, Factor, Feed, Fix, Load, Operand, Quantizer, Storable, Store, Vector};
use crate::layout::sealed::{TRUSTED, Trusted};
use crate::tensor::{BiasTable, FixpipeBuffer, Global, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Ub};

/// A pipe that can [`copy`](super::Pipe::copy) the operand `S` to the operand `D`.
///
/// | Pipe | From | To |
/// |---|---|---|
/// | `load` | A global view | `L1`, `L1.zn()`, `L1.nd()`, UB in any format; scales to `L1.zz()`, `L1.nn()` |
/// | `load` | [`Pixels`](super::Pixels) | `L1.nc1hwc0()` |
/// | `feed` | `L1`, `L1.zn()` | `L0A`, `L0B` |
/// | `feed` | `L1.zz()`; `L1.nn()`; `L1.nd()` | `L0ScaleA`; `L0ScaleB`; `BiasTable` |
/// | `feed` | L1 in ND, DN or NZ | UB in the same format |
/// | `fix` | `L1.nd()` | `FixpipeBuffer` |
/// | `vector` | UB | UB in the same format |
/// | `store` | UB in ND, DN or NZ | A mutable global view |
/// | `store` | UB | L1 in the same format |
///
/// Both ends have one element type, except that the bias table widens 16-bit floats to `f32`. These are the routes of
/// the 3510, and a chip that lacks one refuses it at run time.
pub trait Route<S, D> {
    #[doc(hidden)]
    const SEAL: Trusted;
}

/// A blanket impl would be listed on the page of every type.
macro_rules! pipes {
    ($($pipe:ident),*) => {$(
        #[doc(hidden)]
        impl<S: Operand, D: Operand> Route<S, D> for $pipe where
            D::Place: Receives<$pipe, S::Place> + Holds<S::Element, D::Element>
        {
            const SEAL: Trusted = TRUSTED;
        }
    )*};
}

pipes!(Load, Feed, Cube, Fix, Vector, Store);

/// A place that pipe `P` can fill from the place `From`.
pub trait Receives<P, From> {}

/// Each memory has a trait of its own, so that its message can name its routes. The compiler would print the types
/// of a generic message with their full paths.
macro_rules! routes {
    ($($rule:ident, $message:tt { $($to:ident: $($pipe:ident from $from:ident),*;)* })*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = "the source is in `{Self}`")]
        pub trait $rule<P, To> {}
        $(
            impl<P, From: $rule<P, $to>> Receives<P, From> for $to {}
            $(
                #[diagnostic::do_not_recommend]
                impl $rule<$pipe, $to> for $from {}
            )*
        )*
    )*};
}

routes! {
    ReachesGlobal, "no such copy: global memory is written by `store.copy` from UB in ND, DN or NZ, and by `fix.store` from L0C" {
        Global: Store from Ub, Store from UbDn, Store from UbNz;
    }
    ReachesPixels, "no such copy: `Pixels` are written only by `fix.store`" {
        GlobalMap: ;
    }
    ReachesL1, "no such copy: L1 is filled by `load.copy` from global memory (not as DN), and by `store.copy` from UB in the same format" {
        L1: Load from Global, Store from UbNz;
        L1Zn: Load from Global, Store from UbZn;
        L1Nd: Load from Global, Store from Ub;
        L1Dn: Store from UbDn;
    }
    ReachesL1Scales, "no such copy: `L1.zz()` and `L1.nn()` are filled only by `load.copy`, from global memory" {
        L1Zz: Load from Global;
        L1Nn: Load from Global;
    }
    ReachesL1Map, "no such copy: `L1.nc1hwc0()` is filled only by `load.copy`, from `Pixels(view)`" {
        L1Nc1hwc0: Load from GlobalMap;
    }
    ReachesUb, "no such copy: UB is filled by `load.copy` from global memory, and in the same format by `vector.copy` from UB or `feed.copy` from L1 (not as ZN)" {
        Ub: Load from Global, Vector from Ub, Feed from L1Nd;
        UbDn: Load from Global, Vector from UbDn, Feed from L1Dn;
        UbNz: Load from Global, Vector from UbNz, Feed from L1;
        UbZn: Load from Global, Vector from UbZn;
    }
    ReachesL0A, "no such copy: L0A is filled only by `feed.copy`, from a buffer in `L1` or `L1.zn()`" {
        L0A: Feed from L1, Feed from L1Zn;
    }
    ReachesL0B, "no such copy: L0B is filled only by `feed.copy`, from a buffer in `L1` or `L1.zn()`" {
        L0B: Feed from L1, Feed from L1Zn;
    }
    ReachesL0C, "no such copy: L0C is written only by the cube; start a sum with `cube.zeroed` or `cube.biased`" {
        L0C: ;
    }
    ReachesL0Scales, "no such copy: L0ScaleA and L0ScaleB are filled only by `feed.copy`, from `L1.zz()` and `L1.nn()`" {
        L0ScaleA: Feed from L1Zz;
        L0ScaleB: Feed from L1Nn;
    }
    ReachesBiasTable, "no such copy: the bias table is filled only by `feed.copy`, from a buffer in `L1.nd()`" {
        BiasTable: Feed from L1Nd;
    }
    ReachesFixpipeBuffer, "no such copy: the fixpipe buffer is filled only by `fix.copy`, from a buffer in `L1.nd()`" {
        FixpipeBuffer: Fix from L1Nd;
    }
}

/// A place where elements of type `T` can arrive, as `U`.
#[diagnostic::on_unimplemented(
    message = "this buffer cannot hold `{T}`",
    note = "the fixpipe buffer holds `Quantizer`s, and the places for scales hold e8m0"
)]
pub trait Holds<T, U> {}

macro_rules! holds {
    (any $bound:ident: $($place:ident),*) => {$(
        impl<T: $bound, U> Holds<T, U> for $place where (): SameElement<T, U> {}
    )*};
    (just $type:ident: $($place:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Holds<$type, $type> for $place {}
    )*};
}

holds!(any Storable: Global, GlobalMap, Ub, UbDn, UbNz, UbZn, L1, L1Zn, L1Nd, L1Dn, L1Nc1hwc0, L0C);
holds!(any Factor: L0A, L0B);
holds!(just Quantizer: FixpipeBuffer);
#[cfg(feature = "fp8")]
holds!(just f8e8m0fnu: L1Zz, L1Nn, L0ScaleA, L0ScaleB);

impl<T: Bias, U> Holds<T, U> for BiasTable where (): SameElement<T::Accumulator, U> {}

/// L0A or L0B.
#[diagnostic::on_unimplemented(
    message = "only a copy into L0A or L0B can transpose",
    label = "the target is in `{Self}`"
)]
pub trait FactorPlace {}

#[diagnostic::do_not_recommend]
impl FactorPlace for L0A {}
#[diagnostic::do_not_recommend]
impl FactorPlace for L0B {}
