//! Instructions that a group of threads issues together, described by which thread holds which element.
//!
//! An atom here only describes an instruction; issuing it is the kernel's business. The layouts are those of CuTe.

use crate::{
    Layout,
    int::{
        Extent,
        arithmetic::{CeilDiv, Int, ceil_div},
    },
    layout::{FixedRank, Layout, PlainLayout},
};
use typenum::{U0, U1, U2, U4, U8, U16, U64, U128, U512};

/// Multiplies A (M×K) by B (N×K) into C (M×N). Each layout maps `(thread, value)` to its operand's column-major index,
/// and reaches every element. [`TiledMma`](crate::layout::TiledMma) checks that.
///
/// An atom of your own needs only its types:
///
/// ```
/// # use tile_algebra::{layout::{TiledMma, atoms::MmaAtom}, prelude::*};
/// /// Each of four threads holds one row of A and of C, and all of B.
/// #[derive(Clone, Copy)]
/// struct Rows;
///
/// impl MmaAtom for Rows {
///     type M = Ints!(4);
///     type N = Ints!(2);
///     type K = Ints!(1);
///     type A = Layout!((4, 1):(1, 0));
///     type B = Layout!((4, 2):(0, 1));
///     type C = Layout!((4, 2):(1, 4));
/// }
/// let mma = TiledMma::new(Rows, layout!(2:1));
/// assert_eq!(layout!((8, 2):(2, 1)).partition(mma.c(), 5), (layout!((2, 1, 1):(1, 0, 0)), 10));
/// ```
pub trait MmaAtom: Copy {
    /// The rows of A and of C.
    type M: Extent;
    /// The rows of B, and the columns of C.
    type N: Extent;
    /// The columns of A and of B.
    type K: Extent;
    /// The thread-value layout of A.
    type A: PlainLayout;
    /// The thread-value layout of B.
    type B: PlainLayout;
    /// The thread-value layout of C.
    type C: PlainLayout;

    /// M, N and K.
    #[must_use]
    fn shape(self) -> (Self::M, Self::N, Self::K) {
        Layout::<(Self::M, Self::N, Self::K), (U0, U0, U0)>::STATIC.shape()
    }
    /// The thread-value layout of A.
    #[must_use]
    fn layout_a(self) -> Self::A {
        Self::A::STATIC
    }
    /// The thread-value layout of B.
    #[must_use]
    fn layout_b(self) -> Self::B {
        Self::B::STATIC
    }
    /// The thread-value layout of C.
    #[must_use]
    fn layout_c(self) -> Self::C {
        Self::C::STATIC
    }
}

/// Moves numbered elements between threads. Each layout maps `(thread, value)` to an element's number.
///
/// ```
/// # use tile_algebra::{layout::atoms::{CopyAtom, LdMatrixX1}, prelude::*};
/// assert_eq!((LdMatrixX1.source().offset((5, 0)), LdMatrixX1.destination().offset((5, 0))), (40, 10));
/// ```
pub trait CopyAtom: Copy {
    /// The elements that each thread points at. Together they are all of them.
    type Source: PlainLayout;
    /// The elements that each thread receives. Each is received once.
    type Destination: PlainLayout;

    /// The thread-value layout of the source.
    #[must_use]
    fn source(self) -> Self::Source {
        Self::Source::STATIC
    }
    /// The thread-value layout of the destination.
    #[must_use]
    fn destination(self) -> Self::Destination {
        Self::Destination::STATIC
    }
}

macro_rules! atoms {
    ($($(#[$documentation:meta])* $Atom:ident: $Trait:ident { $($Name:ident = $Type:ty),* $(,)? })*) => {$(
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $Atom;

        impl $Trait for $Atom {
            $(type $Name = $Type;)*
        }
    )*};
}

/// The accumulator of every `m16n8` instruction.
type M16N8 = Layout!(((4, 8), (2, 2)):((32, 1), (16, 8)));

atoms! {
    /// One thread's multiply-add.
    UniversalFma: MmaAtom {
        M = U1, N = U1, K = U1,
        A = Layout!((1, 1):(0, 0)),
        B = Layout!((1, 1):(0, 0)),
        C = Layout!((1, 1):(0, 0)),
    }
    /// `mma.sync.m16n8k8` on 16-bit floats.
    Sm80M16N8K8F16: MmaAtom {
        M = U16, N = U8, K = U8,
        A = M16N8,
        B = Layout!(((4, 8), 2):((16, 1), 8)),
        C = M16N8,
    }
    /// `mma.sync.m16n8k16` on 16-bit floats.
    Sm80M16N8K16F16: MmaAtom {
        M = U16, N = U8, K = U16,
        A = Layout!(((4, 8), (2, 2, 2)):((32, 1), (16, 8, 128))),
        B = Layout!(((4, 8), (2, 2)):((16, 1), (8, 64))),
        C = M16N8,
    }
    /// `mma.sync.m16n8k8` on TF32.
    Sm80M16N8K8Tf32: MmaAtom {
        M = U16, N = U8, K = U8,
        A = Layout!(((4, 8), (2, 2)):((16, 1), (8, 64))),
        B = Layout!(((4, 8), 2):((8, 1), 32)),
        C = M16N8,
    }
    /// `mma.sync.m16n8k32` on 8-bit integers.
    Sm80M16N8K32S8: MmaAtom {
        M = U16, N = U8, K = typenum::U32,
        A = Layout!(((4, 8), (4, 2, 2)):((64, 1), (16, 8, 256))),
        B = Layout!(((4, 8), (4, 2)):((32, 1), (8, 128))),
        C = M16N8,
    }
    /// `mma.sync.m8n8k4` on `f64`.
    Sm80M8N8K4F64: MmaAtom {
        M = U8, N = U8, K = U4,
        A = Layout!(((4, 8), 1):((8, 1), 0)),
        B = Layout!(((4, 8), 1):((8, 1), 0)),
        C = Layout!(((4, 8), 2):((16, 1), 8)),
    }
    /// AMD CDNA's 16×16×16 MFMA on 16-bit floats, for a wavefront of 64.
    CdnaM16N16K16F16: MmaAtom {
        M = U16, N = U16, K = U16,
        A = Layout!(((16, 4), 4):((1, 64), 16)),
        B = Layout!(((16, 4), 4):((1, 64), 16)),
        C = Layout!(((16, 4), 4):((16, 4), 1)),
    }

    /// `ldmatrix.x1`. All six number their 16-bit elements `64 * matrix + 8 * row + column`.
    LdMatrixX1: CopyAtom { Source = Layout!(((8, 4), 8):((8, 0), 1)), Destination = Layout!((32, 2):(2, 1)) }
    /// `ldmatrix.x2`.
    LdMatrixX2: CopyAtom { Source = Layout!(((16, 2), 8):((8, 0), 1)), Destination = Layout!((32, (2, 2)):(2, (1, 64))) }
    /// `ldmatrix.x4`.
    LdMatrixX4: CopyAtom { Source = Layout!((32, 8):(8, 1)), Destination = Layout!((32, (2, 4)):(2, (1, 64))) }
    /// `ldmatrix.x1.trans`.
    LdMatrixX1Trans: CopyAtom { Source = <LdMatrixX1 as CopyAtom>::Source, Destination = Layout!(((4, 8), 2):((16, 1), 8)) }
    /// `ldmatrix.x2.trans`.
    LdMatrixX2Trans: CopyAtom { Source = <LdMatrixX2 as CopyAtom>::Source, Destination = Layout!(((4, 8), (2, 2)):((16, 1), (8, 64))) }
    /// `ldmatrix.x4.trans`.
    LdMatrixX4Trans: CopyAtom { Source = <LdMatrixX4 as CopyAtom>::Source, Destination = Layout!(((4, 8), (2, 4)):((16, 1), (8, 64))) }
}

/// `wgmma.m64nNk16` on 16-bit floats, with A in registers and B in shared memory. The instruction exists for N = 8, 16
/// and so on up to 256. A [`TiledMma`](crate::layout::TiledMma) needs a static N.
///
/// ```
/// # use tile_algebra::{layout::atoms::{MmaAtom, Sm90M64NK16F16}, prelude::*};
/// assert_eq!(Sm90M64NK16F16(ints!(32)).layout_b(), layout!((128, (32, 16)):(0, (1, 32))));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sm90M64NK16F16<N>(pub N);

impl<N: Extent> MmaAtom for Sm90M64NK16F16<N> {
    type M = U64;
    type N = N;
    type K = U16;
    type A = Layout!(((4, 8, 4), (2, 2, 2)):((128, 1, 16), (64, 8, 512)));
    type B = Layout<(U128, (N, U16)), (U0, (U1, N::AsStride))>;
    type C = Layout<
        ((U4, U8, U4), (U2, U2, <CeilDiv<N, U8> as Int>::AsExtent)),
        ((U128, U1, U16), (U64, U8, U512)),
    >;

    fn shape(self) -> (U64, N, U16) {
        (Int::BLANK, self.0, Int::BLANK)
    }
    fn layout_b(self) -> Self::B {
        Layout::new((Int::BLANK, (self.0, Int::BLANK)), (Int::BLANK, (Int::BLANK, self.0.cast())))
    }
    fn layout_c(self) -> Self::C {
        let blocks = ceil_div(self.0, U8::BLANK).cast();
        Layout::new(
            (crate::ints!((4, 8, 4)), (U2::BLANK, U2::BLANK, blocks)),
            crate::ints!(((128, 1, 16), (64, 8, 512))),
        )
    }
}
