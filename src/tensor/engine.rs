//! Engines: what holds a tensor's elements. This file has the traits, and the two engines that borrow.

use super::{Location, location::sealed::Properties, memory::Address};
use crate::layout::{IntTuple, Mapping, Refusal, arranged::Access, sealed::Trusted};
use core::{
    fmt::{self, Debug},
    marker::PhantomData,
};

pub(crate) type HintOf<E> = <<E as Engine>::Location as Properties>::Hint;

/// Holds the elements of a [`Tensor`](super::Tensor), and knows where they live. It knows no shape.
///
/// A bound on the engine lets a function take views and owned tensors alike:
///
/// ```
/// # use tile_algebra::prelude::*;
/// fn trace(matrix: &Tensor<impl Engine<Element = i32>, impl Mapping>) -> i32 {
///     (0..matrix.mode_size(0)).map(|i| matrix[(i, i)]).sum()
/// }
/// let owned = Owned::from_iter(1.., row_major((2, 2)))?;
/// assert_eq!((trace(&owned), trace(&owned.transpose())), (5, 5));
/// # Ok::<(), LayoutError>(())
/// ```
pub trait Engine: sealed::Sealed {
    /// The type of the elements.
    type Element;
    /// The memory that they are in.
    type Location: Location;

    /// Whether `hint_mut` may be called.
    #[doc(hidden)]
    const HOLDS_HINT: bool = true;

    /// Points at offset 0, and may reach all that the engine holds.
    #[doc(hidden)]
    fn origin(&self) -> *const Self::Element;
    #[doc(hidden)]
    fn hint(&self) -> HintOf<Self>;
    #[doc(hidden)]
    fn hint_mut(&mut self) -> &mut HintOf<Self>;
}

/// An [`Engine`] whose elements can be written.
//
// Methods carry this bound themselves: on their `impl`, the compiler would not print the message.
#[diagnostic::on_unimplemented(
    message = "this tensor is a shared view, so it cannot be written",
    note = "make it with `ViewMut::new` or `view_mut`"
)]
pub trait EngineMut: Engine {
    #[doc(hidden)]
    fn origin_mut(&mut self) -> *mut Self::Element;
}

/// An engine that borrows its elements, so that a view of it can be cut into further views.
pub trait BorrowingEngine: Sized {
    #[doc(hidden)]
    const ACCESS: Access;

    /// A second engine for the same borrow, `offset` elements on. The caller keeps the two apart.
    /// The token also seals the trait.
    #[doc(hidden)]
    fn shifted(&self, offset: isize, trusted: Trusted) -> Self;

    /// Refuses tiles that would share memory although they share no element.
    #[doc(hidden)]
    #[inline(always)]
    fn check_tiles(&self, _layout: &impl Mapping, _shape: impl IntTuple) -> Result<(), Refusal> {
        Ok(())
    }
}

/// An engine that owns a buffer: that of an [`Array`](super::Array) or an `Owned` tensor.
#[diagnostic::on_unimplemented(
    message = "a view does not own its storage",
    note = "`as_slice` gives a row-major view's elements"
)]
pub trait OwningEngine: EngineMut {
    #[doc(hidden)]
    fn storage(&self) -> &[Self::Element];
    #[doc(hidden)]
    fn storage_mut(&mut self) -> &mut [Self::Element];
    /// The place of offset 0 in the storage.
    #[doc(hidden)]
    fn origin_index(&self) -> usize;
}

/// An engine that can be [declared](super::Tensor::into_local) to be in another memory.
pub trait Relocatable: Engine {
    /// The same engine in `Memory`.
    type In<Memory: Location>: Engine<Element = Self::Element, Location = Memory>;

    #[doc(hidden)]
    fn relocated<Memory: Location>(self) -> Self::In<Memory>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// The engine of a [`View`](super::View): a shared borrow of elements that need not be adjacent.
pub struct ViewEngine<'a, T, Memory: Location> {
    origin: Address<T>,
    hint: Memory::Hint,
    borrow: PhantomData<&'a T>,
}

/// The engine of a [`ViewMut`](super::ViewMut): an exclusive borrow of elements that need not be adjacent.
pub struct ViewMutEngine<'a, T, Memory: Location> {
    origin: Address<T>,
    hint: Memory::Hint,
    borrow: PhantomData<&'a mut T>,
}

macro_rules! borrowing_engine {
    ($Engine:ident, $Pointer:ty, $access:ident) => {
        impl<T, Memory: Location> $Engine<'_, T, Memory> {
            /// An engine alone gives no access: pairing it with a layout is what needs a proof.
            #[inline(always)]
            pub(crate) fn new(origin: $Pointer, hint: Memory::Hint) -> Self {
                Self { origin: Address(origin), hint, borrow: PhantomData }
            }
        }

        impl<T, Memory: Location> Debug for $Engine<'_, T, Memory> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:p} in {})", stringify!($Engine), self.origin.0, Memory::NAME)
            }
        }

        impl<T, Memory: Location> sealed::Sealed for $Engine<'_, T, Memory> {}

        impl<T, Memory: Location> Engine for $Engine<'_, T, Memory> {
            type Element = T;
            type Location = Memory;

            #[inline(always)]
            fn origin(&self) -> *const T {
                self.origin.0
            }
            #[inline(always)]
            fn hint(&self) -> Memory::Hint {
                self.hint
            }
            #[inline(always)]
            fn hint_mut(&mut self) -> &mut Memory::Hint {
                &mut self.hint
            }
        }

        impl<T, Memory: Location> BorrowingEngine for $Engine<'_, T, Memory> {
            const ACCESS: Access = Access::$access;

            #[inline(always)]
            fn shifted(&self, offset: isize, _: Trusted) -> Self {
                // The origin of an empty view may lie outside the buffer.
                Self { origin: Address(self.origin.0.wrapping_offset(offset)), ..*self }
            }
        }

        impl<'a, T, Own: Location> Relocatable for $Engine<'a, T, Own> {
            type In<Memory: Location> = $Engine<'a, T, Memory>;

            fn relocated<Memory: Location>(self) -> Self::In<Memory> {
                $Engine { origin: self.origin, hint: Default::default(), borrow: PhantomData }
            }
        }
    };
}
borrowing_engine!(ViewEngine, *const T, Shared);
borrowing_engine!(ViewMutEngine, *mut T, Exclusive);

#[diagnostic::do_not_recommend]
impl<T, Memory: Location> EngineMut for ViewMutEngine<'_, T, Memory> {
    #[inline(always)]
    fn origin_mut(&mut self) -> *mut T {
        self.origin.0.cast_mut()
    }
}

impl<T, Memory: Location> Copy for ViewEngine<'_, T, Memory> {}
impl<T, Memory: Location> Clone for ViewEngine<'_, T, Memory> {
    fn clone(&self) -> Self {
        *self
    }
}
