//! What pipes read and write.

use half::{bf16, f16};

use super::Vector;
use super::element::sealed::Bits;
use super::format::Nd;
use super::state::End;
use crate::tensor::Ub;

pub(super) mod sealed {
    use crate::device::Misuse;
    use crate::device::state::End;

    pub trait Erase {
        /// The operand without its types. A global one is writable only if `Self` is a target.
        fn erase(&self) -> Result<End<'_>, Misuse>;
    }

    pub trait Fill<Output> {
        /// Like [`Erase::erase`], for writing.
        fn erase_mut(&mut self) -> Result<End<'_>, Misuse>;

        /// Called once the write has been issued.
        fn filled(self) -> Output;
    }

    pub trait Input {
        fn erase_input(&self) -> Result<End<'_>, Misuse>;
    }
}

/// Something with elements, a location and a format.
pub trait Operand {
    /// The type of the elements.
    type Element;
    /// The memory, such as [`L1`](crate::tensor::L1).
    type Location;
    /// The storage order, from [`format`](super::format).
    type Format;
}

/// What pipe `P` can read: a global view, a filled tile meant for `P`, a raw buffer, or a window of these.
#[diagnostic::on_unimplemented(
    message = "the `{P}` pipe cannot read `{Self}`",
    note = "a ring's tiles are read by one pipe only, and a slot must be filled before it is read"
)]
pub trait Source<P>: Operand + sealed::Erase {}

/// What pipe `P` can write: a mutable global view, a ring's slot meant for `P`, a raw buffer, or a window of one. The
/// vector pipe may also overwrite its own tiles.
#[diagnostic::on_unimplemented(
    message = "the `{P}` pipe cannot write `{Self}`",
    note = "a ring's slots are filled by one pipe only, and global memory is written through a mutable view"
)]
pub trait Target<P>: Operand + sealed::Fill<<Self as Target<P>>::Output> {
    /// The filled tile if this is a slot, and otherwise `()`.
    type Output;
}

/// An input of a vector operation: a row-major tile of `T` in UB, or a single `T`.
#[diagnostic::on_unimplemented(
    message = "the vector pipe cannot read `{Self}` as `{T}`",
    note = "its inputs are scalars and row-major tiles in UB, all of one type"
)]
pub trait VectorInput<T>: sealed::Input {}

/// The target of a vector operation: a row-major slot, tile or buffer of `T` in UB.
#[diagnostic::on_unimplemented(message = "the vector pipe cannot write `{T}` to `{Self}`")]
pub trait VectorTarget<T>: Target<Vector> {}

impl<S: Source<Vector>> sealed::Input for S {
    fn erase_input(&self) -> Result<End<'_>, super::Misuse> {
        self.erase()
    }
}

impl<S: Source<Vector, Location = Ub, Format = Nd>> VectorInput<S::Element> for S {}

impl<D: Target<Vector, Location = Ub, Format = Nd>> VectorTarget<D::Element> for D {}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl sealed::Input for $type {
            fn erase_input(&self) -> Result<End<'_>, super::Misuse> {
                Ok(End::Scalar(Self::TYPE, self.raw_bits()))
            }
        }

        impl VectorInput<$type> for $type {}
    )*};
}

scalars!(i8, u8, i16, u16, i32, u32, f16, bf16, f32);

impl<S: Operand> Operand for &S {
    type Element = S::Element;
    type Location = S::Location;
    type Format = S::Format;
}

impl<S: sealed::Erase> sealed::Erase for &S {
    fn erase(&self) -> Result<End<'_>, super::Misuse> {
        S::erase(self)
    }
}

#[diagnostic::do_not_recommend]
impl<P, S: Source<P>> Source<P> for &S {}
