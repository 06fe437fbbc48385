//! The memories that a tensor can live in.

use core::fmt::Debug;

/// A memory, as a type. A tensor's location is part of its engine, and every view of it keeps that location.
pub trait Location: sealed::Properties {
    /// The name in messages, such as `"L0A"`.
    const NAME: &'static str;
}

/// A memory on the chip, private to one core.
#[diagnostic::on_unimplemented(message = "expected an on-chip memory, such as `L1` or `Ub`")]
pub trait Local: Location {}

/// A memory off the chip, behind the L2 cache: [`Global`] alone.
#[diagnostic::on_unimplemented(
    message = "this needs a tensor in global memory, but this one is on the chip",
    label = "only a global tensor has a cache hint, is an operand of a pipe, or can be declared to be elsewhere"
)]
pub trait OffChip: Location {
    #[doc(hidden)]
    fn read(hint: Self::Hint) -> CacheHint;
    #[doc(hidden)]
    fn write(place: &mut Self::Hint, hint: CacheHint);
}

/// How copies should treat the L2 cache. Results never depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheHint {
    /// Cache as usual.
    #[default]
    Normal = 0,
    /// Bypass the cache.
    Disable = 4,
    /// Evict this data last. Its effect on hardware is unconfirmed.
    Last = 5,
    /// Keep this data cached. Its effect on hardware is unconfirmed.
    Persistent = 6,
}

/// Global memory, which all cores share. On a CPU, ordinary memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Global;

impl Location for Global {
    const NAME: &'static str = "GM";
}
impl sealed::Properties for Global {
    type Hint = CacheHint;
}
#[diagnostic::do_not_recommend]
impl OffChip for Global {
    fn read(hint: CacheHint) -> CacheHint {
        hint
    }
    fn write(place: &mut CacheHint, hint: CacheHint) {
        *place = hint;
    }
}

macro_rules! local_memories {
    ($($(#[$documentation:meta])* $Memory:ident = $name:literal $(, c0 = $c0:literal)?;)*) => {$(
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $Memory;

        impl Location for $Memory {
            const NAME: &'static str = $name;
        }
        impl Local for $Memory {}
        impl sealed::Properties for $Memory {
            type Hint = ();
            $(const C0: Option<usize> = Some($c0);)?
        }
    )*};
}

local_memories! {
    /// The unified buffer, which holds the vector unit's operands.
    Ub = "UB";
    /// The buffer in which matrix operands are staged.
    L1 = "L1";
    /// The matrix unit's left operand.
    L0A = "L0A";
    /// The matrix unit's right operand.
    L0B = "L0B";
    /// The matrix unit's accumulator.
    L0C = "L0C", c0 = 16;
    /// The block scales of the left operand.
    L0ScaleA = "L0ScaleA", c0 = 2;
    /// The block scales of the right operand.
    L0ScaleB = "L0ScaleB", c0 = 2;
    /// The bias row that a matrix product starts from.
    BiasTable = "bias table";
    /// The quantisation words for results on their way out of L0C.
    FixpipeBuffer = "fixpipe buffer";
}

pub(crate) mod sealed {
    use super::Debug;

    pub trait Properties: Copy + Debug + Default + Send + Sync + 'static {
        /// The one C0 that fractals in this memory have, whatever their elements.
        const C0: Option<usize> = None;
        type Hint: Copy + Debug + Default + Send + Sync;
    }
}
