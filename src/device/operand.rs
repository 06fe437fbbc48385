//! What pipes read and write.

use half::{bf16, f16};

use super::element::sealed::Bits;
use super::global::Erasure;
use super::lower::Argument;
use super::pipe::local;
use super::place::In;
use super::rules::SameElement;
use super::{Misuse, Vector};
use crate::tensor::Ub;

pub(super) mod sealed {
    use crate::device::Misuse;
    use crate::device::global::Erasure;
    use crate::device::lower::Argument;

    pub trait Sealed {}

    pub trait Erase {
        /// The operand without its types. A global one is writable only if `Self` is a target.
        fn erase(&self) -> Result<Erasure<'_>, Misuse>;
    }

    pub trait Fill<Output> {
        /// Like [`Erase::erase`], for writing.
        fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse>;

        /// Called once the write has been issued.
        fn filled(self) -> Output;
    }

    pub trait Input {
        fn argument(&self) -> Argument;
    }
}

/// Something that pipes read or write. It is sealed.
#[diagnostic::on_unimplemented(
    message = "an operand must be a view, a slice, a slot, a tile or a buffer"
)]
pub trait Operand: sealed::Sealed {
    /// The type of the elements.
    type Element;
    /// Where they are: [`Global`](crate::tensor::Global), or one of the [places](super::place).
    type Place;
}

/// What pipe `P` can read: a global view, a filled tile meant for `P`, a raw buffer, or a window of these. A borrowed
/// slice, array or `Vec` is one row of global memory.
#[diagnostic::on_unimplemented(
    message = "a pipe cannot read this: it needs a global view, a slice, a filled tile or a buffer",
    label = "not a source",
    note = "a sum is read after `finish`"
)]
pub trait Source<P>: Operand + sealed::Erase {}

/// What pipe `P` can write: a mutable global view or slice, a ring's slot meant for `P`, a raw buffer, or a window of
/// one. The vector pipe may also overwrite its own tiles.
#[diagnostic::on_unimplemented(
    message = "this pipe cannot write here: it needs a mutable view, an empty slot from `ring.next()` or a buffer",
    label = "not a target",
    note = "only the vector pipe may overwrite a tile, given as `&tile`"
)]
pub trait Target<P>: Operand + sealed::Fill<<Self as Target<P>>::Output> {
    /// The filled tile if this is a slot, and otherwise `()`.
    type Output;
}

/// An input of a vector operation: a row-major tile of `T` in UB, or a single `T`.
#[diagnostic::on_unimplemented(
    message = "this input of a vector operation must be a `{T}`, or a tile of them in UB",
    note = "`number.cast::<{T}>()` converts a scalar"
)]
pub trait VectorInput<T>: sealed::Input {}

/// The target of a vector operation: a row-major slot, tile or buffer of `T` in UB.
#[diagnostic::on_unimplemented(
    message = "the target of a vector operation must be in UB: `ring.next()`, `&tile` or a buffer"
)]
pub trait VectorTarget<T>: Target<Vector> {}

impl<S: Source<Vector>> sealed::Input for S {
    fn argument(&self) -> Argument {
        Argument::Local(local(self))
    }
}

#[doc(hidden)]
impl<T, S: Source<Vector, Place: In<Ub>>> VectorInput<T> for S where (): SameElement<T, S::Element> {}

#[doc(hidden)]
impl<T, D: Target<Vector, Place: In<Ub>>> VectorTarget<T> for D where (): SameElement<T, D::Element> {}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl sealed::Input for $type {
            #[inline]
            fn argument(&self) -> Argument {
                Argument::Scalar(Self::TYPE, self.raw_bits() as u32)
            }
        }

        impl VectorInput<$type> for $type {}
    )*};
}

scalars!(i8, u8, i16, u16, i32, u32, f16, bf16, f32);

impl<S: Operand> sealed::Sealed for &S {}

impl<S: Operand> Operand for &S {
    type Element = S::Element;
    type Place = S::Place;
}

impl<S: sealed::Erase> sealed::Erase for &S {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        S::erase(self)
    }
}

impl<P, S: Source<P>> Source<P> for &S {}
