//! The storage orders of on-chip buffers, as types.
//!
//! A buffer has its location's usual format unless a method such as [`L1::zn`] picks another. These markers only
//! select routes: the storage behind them belongs to the device.

use core::marker::PhantomData;

use super::{FormatId, Memory};
use crate::tensor::{BiasTable, FixpipeBuffer, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Ub};

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {}
    )*};
}

formats! {
    /// Row-major.
    Nd,
    /// Column-major.
    Dn,
    /// The fractal format of left operands and of sums.
    Nz,
    /// The fractal format of right operands.
    Zn,
    /// The format of a left operand's scales.
    Zz,
    /// The format of a right operand's scales.
    Nn,
    /// A feature map, ready for img2col.
    Nc1hwc0,
    /// A matrix in global memory, whose strides are looked at when it is copied.
    Strided,
    /// A feature map in global memory: see [`Pixels`](super::Pixels).
    Map,
}

pub(super) mod sealed {
    pub trait Place {
        const MEMORY: super::Memory;
        const FORMAT: super::FormatId;
    }
}

/// Where and how a buffer is stored: a location such as [`L1`], or one with a format, such as `L1.zn()`.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot be placed in `{Self}`",
    note = "name an on-chip memory"
)]
pub trait Place: sealed::Place {
    /// The memory.
    type Location;
    /// The storage order.
    type Format;
}

/// A location with a format other than its usual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InFormat<Loc, F>(PhantomData<(Loc, F)>);

macro_rules! places {
    ($($location:ident: $usual:ident $(, $method:ident $format:ident)*;)*) => {$(
        places!(@place $location, $location, $usual);
        $(
            places!(@place InFormat<$location, $format>, $location, $format);

            impl $location {
                #[doc = concat!("This memory, for a buffer in [`", stringify!($format), "`] format.")]
                #[must_use]
                pub const fn $method(self) -> InFormat<Self, $format> {
                    InFormat(PhantomData)
                }
            }
        )*
    )*};
    (@place $place:ty, $location:ident, $format:ident) => {
        impl sealed::Place for $place {
            const MEMORY: Memory = Memory::$location;
            const FORMAT: FormatId = FormatId::$format;
        }

        impl Place for $place {
            type Location = $location;
            type Format = $format;
        }
    };
}

places! {
    L1: Nz, zn Zn, nd Nd, dn Dn, zz Zz, nn Nn, nc1hwc0 Nc1hwc0;
    Ub: Nd, dn Dn, nz Nz, zn Zn;
    L0A: Nz;
    L0B: Zn;
    L0C: Nz;
    L0ScaleA: Zz;
    L0ScaleB: Nn;
    BiasTable: Nd;
    FixpipeBuffer: Nd;
}
