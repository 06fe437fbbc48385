//! Where an operand is: a memory and a storage order, as one type.
//!
//! A memory's own name stands for its usual order: ND in [`Ub`] and the two tables, NZ in [`L1`], [`L0A`] and [`L0C`],
//! ZN in [`L0B`], and ZZ and NN in the scale memories. Methods such as [`L1::zn`] give the other places. A place only
//! selects routes: the storage behind it belongs to the device.
//!
//! ```
//! use tile_algebra::device::{Buffer, place::L1Zn};
//! use tile_algebra::prelude::*;
//!
//! fn right_operand(core: Core<'_>) -> Result<Buffer<'_, f16, L1Zn>, KernelError> {
//!     core.buffer(L1.zn(), "b1", (64, 64))
//! }
//! ```

use super::{FormatId, Memory};
use crate::layout::sealed::{TRUSTED, Trusted};
use crate::tensor::{BiasTable, FixpipeBuffer, Global, L0A, L0B, L0C, L0ScaleA, L0ScaleB, L1, Ub};

mod sealed {
    pub trait Place {
        const MEMORY: super::Memory;
        const FORMAT: super::FormatId;
    }
}

/// Where and how a buffer is stored: a memory such as [`L1`], or one with a format, such as `L1.zn()`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a buffer must be placed in an on-chip memory, such as `Ub`, `L1` or `L1.zn()`",
    label = "this is `{Self}`"
)]
pub trait Place: sealed::Place + Copy {}

/// The place `At` itself. The bound `Place: In<L0A>` is `Place = L0A`, with a clearer message when it fails.
pub trait In<At> {
    #[doc(hidden)]
    const SEAL: Trusted;
}

/// A place that [`fix.store`](super::Pipe::store) writes: global memory, UB in ND, DN or NZ, or L1 in NZ.
#[diagnostic::on_unimplemented(
    message = "`fix.store` writes only to global memory, to UB in ND, DN or NZ, and to L1 in NZ",
    label = "this is in `{Self}`"
)]
pub trait TakesSums {
    #[doc(hidden)]
    const SEAL: Trusted;
}

macro_rules! take_sums {
    ($($place:ident),*) => {$(
        impl TakesSums for $place {
            const SEAL: Trusted = TRUSTED;
        }
    )*};
}

take_sums!(Global, GlobalMap, Ub, UbDn, UbNz, L1);

/// The place of [`Pixels`](super::Pixels): a feature map in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GlobalMap {}

macro_rules! places {
    ($($memory:ident: $usual:ident { $($(#[$doc:meta])* $method:ident -> $place:ident: $format:ident,)* })*) => {$(
        places!(@place $memory, $memory, $usual);
        $(
            $(#[$doc])*
            #[doc = concat!("\nIt is made by [`", stringify!($memory), "::", stringify!($method), "`].")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[non_exhaustive]
            pub struct $place;

            places!(@place $place, $memory, $format);

            impl $memory {
                $(#[$doc])*
                #[must_use]
                pub const fn $method(self) -> $place {
                    $place
                }
            }
        )*
    )*};
    (@place $place:ident, $memory:ident, $format:ident) => {
        impl sealed::Place for $place {
            const MEMORY: Memory = Memory::$memory;
            const FORMAT: FormatId = FormatId::$format;
        }

        impl Place for $place {}
    };
}

places! {
    L1: Nz {
        /// L1 in ZN, the format of right operands.
        zn -> L1Zn: Zn,
        /// L1 in row-major order.
        nd -> L1Nd: Nd,
        /// L1 in column-major order.
        dn -> L1Dn: Dn,
        /// L1 in ZZ, the format of a left operand's scales.
        zz -> L1Zz: Zz,
        /// L1 in NN, the format of a right operand's scales.
        nn -> L1Nn: Nn,
        /// L1 in NC1HWC0: a feature map, ready for img2col.
        nc1hwc0 -> L1Nc1hwc0: Nc1hwc0,
    }
    Ub: Nd {
        /// UB in column-major order.
        dn -> UbDn: Dn,
        /// UB in NZ, the format of left operands and of sums.
        nz -> UbNz: Nz,
        /// UB in ZN, the format of right operands.
        zn -> UbZn: Zn,
    }
    L0A: Nz {}
    L0B: Zn {}
    L0C: Nz {}
    L0ScaleA: Zz {}
    L0ScaleB: Nn {}
    BiasTable: Nd {}
    FixpipeBuffer: Nd {}
}
