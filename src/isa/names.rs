//! The parts of a device as run-time values, for reports and chip descriptions.

use core::fmt;

use half::{bf16, f16};

use crate::compute::mat::ElementInfo;

/// Declares an enum whose variants print as the given names.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $enum {
            /// Every value, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name that reports use.
            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl fmt::Display for $enum {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

named! {
    /// An instruction queue of a core. Pipes run concurrently unless flags order them.
    PipeId {
        /// Copies out of global memory.
        Load = "load (MTE2)",
        /// Copies out of L1.
        Feed = "feed (MTE1)",
        /// Matrix multiplication.
        Cube = "cube (M)",
        /// Copies out of L0C.
        Fix = "fix (FIX)",
        /// Arithmetic in UB.
        Vector = "vector (V)",
        /// Copies out of UB.
        Store = "store (MTE3)",
        /// The kernel's own code, which issues all the rest, and can read and write elements in UB.
        Scalar = "scalar (S)",
    }
}

named! {
    /// A memory that a core can reach.
    Memory {
        /// Global memory, shared by all cores.
        Global = "GM",
        /// The staging memory of matrix operands.
        L1 = "L1",
        /// The left operand of a matrix multiplication.
        L0A = "L0A",
        /// The right operand of a matrix multiplication.
        L0B = "L0B",
        /// The accumulator of a matrix multiplication.
        L0C = "L0C",
        /// The block scales of a left operand.
        L0ScaleA = "L0ScaleA",
        /// The block scales of a right operand.
        L0ScaleB = "L0ScaleB",
        /// The bias row of a matrix multiplication.
        BiasTable = "bias table",
        /// Per-column quantisation words.
        FixpipeBuffer = "fixpipe buffer",
        /// The unified buffer, which holds vector operands.
        Ub = "UB",
    }
}

named! {
    /// The storage order of an on-chip buffer.
    FormatId {
        /// Row-major.
        Nd = "ND",
        /// Column-major.
        Dn = "DN",
        /// Row-major fractals in column-major order.
        Nz = "NZ",
        /// Column-major fractals in row-major order.
        Zn = "ZN",
        /// Row-major fractals in row-major order, for the scales of a left operand.
        Zz = "ZZ",
        /// Column-major fractals in column-major order, for the scales of a right operand.
        Nn = "NN",
        /// A feature map, with a row per pixel and a column per channel, in strips of 32 bytes of channels.
        Nc1hwc0 = "NC1HWC0",
    }
}

named! {
    /// The type of the elements that a device operation moves or computes.
    #[allow(missing_docs, reason = "the variants are named after their types")]
    ElementType {
        I8 = "i8",
        U8 = "u8",
        I16 = "i16",
        U16 = "u16",
        I32 = "i32",
        U32 = "u32",
        I64 = "i64",
        U64 = "u64",
        F16 = "f16",
        Bf16 = "bf16",
        F32 = "f32",
        Fp8E4M3 = "fp8 e4m3",
        Fp8E5M2 = "fp8 e5m2",
        Fp4E2M1 = "fp4 e2m1",
        ScaleE8M0 = "e8m0",
    }
}

impl PipeId {
    /// The name that the hardware's documentation uses.
    pub(crate) fn mnemonic(self) -> &'static str {
        self.name().split(['(', ')']).nth(1).unwrap_or_default()
    }
}

impl ElementType {
    /// The width of one element.
    pub(crate) const fn bits(self) -> usize {
        match self {
            Self::Fp4E2M1 => 4,
            Self::I8 | Self::U8 | Self::Fp8E4M3 | Self::Fp8E5M2 | Self::ScaleE8M0 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 => 64,
        }
    }

    /// The number of elements in 32 bytes.
    pub(crate) const fn c0(self) -> usize {
        256 / self.bits()
    }

    /// The type of an element in a buffer. Those without arithmetic are plain bits, and fp4 takes a byte.
    #[inline]
    pub(crate) fn info(self) -> &'static ElementInfo {
        match self {
            Self::F32 => ElementInfo::of_pod::<f32>(),
            Self::F16 => ElementInfo::of_pod::<f16>(),
            Self::Bf16 => ElementInfo::of_pod::<bf16>(),
            Self::I8 => ElementInfo::of_pod::<i8>(),
            Self::I16 => ElementInfo::of_pod::<i16>(),
            Self::U16 => ElementInfo::of_pod::<u16>(),
            Self::I32 => ElementInfo::of_pod::<i32>(),
            Self::U32 => ElementInfo::of_pod::<u32>(),
            Self::I64 | Self::U64 => ElementInfo::of_pod::<u64>(),
            Self::U8 | Self::Fp8E4M3 | Self::Fp8E5M2 | Self::Fp4E2M1 | Self::ScaleE8M0 => {
                ElementInfo::of_pod::<u8>()
            }
        }
    }

    /// Whether it is a float of 8 bits or fewer, which the vector unit only casts.
    #[cfg(feature = "fp8")]
    pub(crate) const fn is_microfloat(self) -> bool {
        self.bits() <= 8 && !self.is_integer()
    }

    pub(crate) const fn is_integer(self) -> bool {
        matches!(
            self,
            Self::I8
                | Self::U8
                | Self::I16
                | Self::U16
                | Self::I32
                | Self::U32
                | Self::I64
                | Self::U64
        )
    }
}
