//! Tensors and slices in global memory, as operands.

use std::vec::Vec;

use super::backend::{GlobalView, Offsets};
use super::element::sealed::Bits;
use super::operand::sealed::{Erase, Fill, Sealed};
use super::state::End;
use super::{Element, ElementType, Misuse, Operand, Source, Target};
use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::layout::swizzle::Scramble;
use crate::tensor::{CacheHint, Engine, Global, OffChip, Tensor, ViewMut};

/// The longest axis that is tabulated because no stride describes it.
pub(super) const LONGEST_TABLE: usize = 1 << 28;

/// A tensor of any rank, without its types.
///
/// Invariant: [`GlobalView`]'s, for every choice of one offset from each axis.
#[derive(Debug)]
pub struct Erased<'a> {
    pub(super) axes: Vec<Offsets>,
    base: *mut u8,
    pub(super) element: ElementType,
    scramble: Option<Scramble>,
    writable: bool,
    bypasses_l2: bool,
    borrow: core::marker::PhantomData<&'a ()>,
}

impl<'a> Erased<'a> {
    /// # Safety
    /// The layout's elements from `base` on must be readable for `'a` and, if `writable`, ours alone.
    pub(super) unsafe fn new(
        base: *mut u8,
        element: ElementType,
        layout: &impl Mapping,
        hint: CacheHint,
        writable: bool,
    ) -> Result<Self, Misuse> {
        let mut parts = Vec::new();
        layout.for_each_part(|part| parts.push(part));
        let (scramble, bypasses_l2) = (layout.scramble(), hint == CacheHint::Disable);
        Ok(Self {
            axes: axes_of(&parts)?,
            base,
            element,
            scramble,
            writable,
            bypasses_l2,
            borrow: core::marker::PhantomData,
        })
    }

    /// Takes the last `N` axes. Missing ones have extent 1, and so must any before them.
    pub(super) fn take_axes<const N: usize>(
        &mut self,
        what: &'static str,
    ) -> Result<[Offsets; N], Misuse> {
        let found = self.axes.len();
        let axes = [(); N].map(|()| self.axes.pop().unwrap_or(Offsets::POINT));
        if self.axes.iter().any(|axis| axis.extent() != 1) {
            return Err(Misuse::TooLarge { what, most: N, found });
        }
        let mut axes = axes;
        axes.reverse();
        Ok(axes)
    }

    /// # Safety
    /// Each sum of one offset per axis, holes aside, must be a sum over this tensor's axes.
    pub(super) unsafe fn arranged(&self, axes: [Offsets; 3]) -> GlobalView<'a> {
        // SAFETY: the caller keeps to the elements that the invariant covers.
        let mut view =
            unsafe { GlobalView::new(self.base, self.element, axes, self.scramble, self.writable) };
        view.bypasses_l2 = self.bypasses_l2;
        view
    }

    /// The tensor as a row, a matrix or a batch of matrices.
    pub(super) fn matrices(mut self) -> Result<GlobalView<'a>, Misuse> {
        let axes = self.take_axes("the rank of a global operand")?;
        // SAFETY: these are the tensor's own axes.
        Ok(unsafe { self.arranged(axes) })
    }
}

fn axes_of(parts: &[Part]) -> Result<Vec<Offsets>, Misuse> {
    let axis = |parts: &[Part]| {
        let Part::Axis { extent, .. } = parts[0] else { unreachable!("leaves follow their axis") };
        let leaves = parts[1..].iter().filter_map(|part| {
            if let Part::Leaf { extent, stride } = *part { Some((extent, stride)) } else { None }
        });
        let too_long = Misuse::TooLarge {
            what: "the extent of a nested mode",
            most: LONGEST_TABLE,
            found: extent,
        };
        Offsets::of_leaves(extent, leaves, LONGEST_TABLE).ok_or(too_long)
    };
    parts.chunk_by(|_, next| matches!(next, Part::Leaf { .. })).map(axis).collect()
}

pub(super) mod sealed {
    use super::{Erased, Misuse};

    pub trait Read {
        fn erased(&self) -> Result<Erased<'_>, Misuse>;
    }

    pub trait Write {
        fn erased_mut(&mut self) -> Result<Erased<'_>, Misuse>;
    }
}

use sealed::{Read, Write};

impl<E, L> Sealed for Tensor<E, L> {}

impl<E: Engine, L: Mapping> Operand for Tensor<E, L> {
    type Element = E::Element;
    type Place = E::Location;
}

impl<E: Engine<Element: Element, Location: OffChip>, L: Mapping> Read for Tensor<E, L> {
    fn erased(&self) -> Result<Erased<'_>, Misuse> {
        // SAFETY: a tensor's elements are readable while it is borrowed.
        unsafe {
            Erased::new(
                self.as_ptr().cast_mut().cast(),
                E::Element::TYPE,
                self.layout(),
                self.cache_hint(),
                false,
            )
        }
    }
}

impl<T: Element, L: Mapping> Write for ViewMut<'_, T, L> {
    fn erased_mut(&mut self) -> Result<Erased<'_>, Misuse> {
        // SAFETY: a mutable view's elements are ours alone while it is borrowed mutably.
        unsafe {
            Erased::new(self.as_mut_ptr().cast(), T::TYPE, self.layout(), self.cache_hint(), true)
        }
    }
}

impl<E: Engine<Element: Element, Location: OffChip>, L: Mapping> Erase for Tensor<E, L> {
    fn erase(&self) -> Result<End<'_>, Misuse> {
        Ok(End::Global(self.erased()?.matrices()?, None))
    }
}

impl<E: Engine<Element: Element, Location: OffChip>, L: Mapping, P> Source<P> for Tensor<E, L> {}

impl<T: Element, L: Mapping> Fill<()> for ViewMut<'_, T, L> {
    fn erase_mut(&mut self) -> Result<End<'_>, Misuse> {
        Ok(End::Global(self.erased_mut()?.matrices()?, None))
    }

    fn filled(self) {}
}

impl<T: Element, L: Mapping, P> Target<P> for ViewMut<'_, T, L> {
    type Output = ();
}

/// # Safety
/// `row` must be readable for `'a` and, if `writable`, ours alone.
unsafe fn row_end<'a, T: Element>(row: *mut [T], writable: bool) -> End<'a> {
    let axes = [Offsets::POINT, Offsets::POINT, Offsets::Strided { extent: row.len(), stride: 1 }];
    // SAFETY: these are the elements of the row.
    End::Global(unsafe { GlobalView::new(row.cast(), T::TYPE, axes, None, writable) }, None)
}

macro_rules! rows {
    ($($row:ty $(where $length:ident)?),*) => {$(
        rows!(@operand &$row $(, $length)?);
        rows!(@operand &mut $row $(, $length)?);

        impl<T: Element $(, const $length: usize)?> Erase for &$row {
            fn erase(&self) -> Result<End<'_>, Misuse> {
                // SAFETY: the result keeps the row borrowed, and only reads it.
                Ok(unsafe { row_end(core::ptr::from_ref(&self[..]).cast_mut(), false) })
            }
        }

        impl<T: Element, P $(, const $length: usize)?> Source<P> for &$row {}

        impl<T: Element $(, const $length: usize)?> Fill<()> for &mut $row {
            fn erase_mut(&mut self) -> Result<End<'_>, Misuse> {
                // SAFETY: the result keeps the row borrowed mutably.
                Ok(unsafe { row_end(&raw mut self[..], true) })
            }

            fn filled(self) {}
        }

        impl<T: Element, P $(, const $length: usize)?> Target<P> for &mut $row {
            type Output = ();
        }
    )*};
    (@operand $row:ty $(, $length:ident)?) => {
        impl<T $(, const $length: usize)?> Sealed for $row {}

        impl<T $(, const $length: usize)?> Operand for $row {
            type Element = T;
            type Place = Global;
        }
    };
}

rows!([T], [T; N] where N, Vec<T>);

#[cfg(feature = "fp8")]
mod packed {
    use microfloat::f4e2m1fn;

    use super::*;
    use crate::tensor::{PackedEngine, PackedViewMut};

    /// # Safety
    /// If `writable`, the view must be a mutable one that the caller has borrowed mutably.
    unsafe fn end<Borrow>(
        view: &Tensor<PackedEngine<Borrow>, impl Mapping>,
        writable: bool,
    ) -> Result<End<'_>, Misuse> {
        let (base, shift) = view.engine().place(0);
        if shift != 0 && view.size() > 0 {
            return Err(Misuse::OddOrigin {});
        }
        // SAFETY: a packed view borrows the whole of each byte that holds one of its elements.
        let erased = unsafe {
            Erased::new(base, f4e2m1fn::TYPE, view.layout(), view.cache_hint(), writable)
        };
        Ok(End::Global(erased?.matrices()?, None))
    }

    impl<Borrow, L: Mapping> Operand for Tensor<PackedEngine<Borrow>, L> {
        type Element = f4e2m1fn;
        type Place = Global;
    }

    impl<Borrow, L: Mapping> Erase for Tensor<PackedEngine<Borrow>, L> {
        fn erase(&self) -> Result<End<'_>, Misuse> {
            // SAFETY: it is only read.
            unsafe { end(self, false) }
        }
    }

    #[diagnostic::do_not_recommend]
    impl<Borrow, L: Mapping, P> Source<P> for Tensor<PackedEngine<Borrow>, L> {}

    impl<L: Mapping> Fill<()> for PackedViewMut<'_, L> {
        fn erase_mut(&mut self) -> Result<End<'_>, Misuse> {
            // SAFETY: the view is mutable, and the result keeps it borrowed mutably.
            unsafe { end(self, true) }
        }

        fn filled(self) {}
    }

    #[diagnostic::do_not_recommend]
    impl<L: Mapping, P> Target<P> for PackedViewMut<'_, L> {
        type Output = ();
    }
}
