//! The inputs of an element-wise operation: a tuple of up to three borrowed tensors.

use crate::compute::map::Values;
use crate::compute::mat::{AnyRef, MatRef};
use crate::cpu::ops::CopyElement;
use crate::cpu::ops::shapes::are_alike;
use crate::erased::Erased;
use crate::layout::Mapping;
use crate::tensor::{Engine, Number, Tensor};

pub trait Inputs {
    type Values: Values;

    /// Whether every input has the shape of `layout`.
    fn are_like(&self, layout: &impl Mapping) -> bool;
    /// The elements of each, if all are row-major.
    fn slices(&self) -> Option<<Self::Values as Values>::Row<'_>>;
    /// The elements at a flat index.
    fn at(&self, index: usize) -> Self::Values;
    /// The least size among them and `layout`, if each has only its last modes.
    fn trailing_size(&self, layout: &impl Mapping) -> Option<usize>;
    /// Shows each as rows of this extent, if it has either all those elements or one row's, in row-major order.
    fn with_rows(&self, extent: [usize; 2], then: impl FnOnce(&[AnyRef<'_>])) -> Option<()>;
    fn with_erased<R>(&self, then: impl FnOnce(&[&Erased<'_>]) -> R) -> R;
}

/// A tuple of one kind of number.
pub trait Numbers<T: Number>: Values {
    type Working: Values;

    fn widen(self) -> Self::Working;
}

/// The size of `part`, if after its leading modes of size 1 it has the last modes of `whole`.
#[inline(always)]
fn trailing_size(part: &impl Mapping, whole: &impl Mapping) -> Option<usize> {
    let (lead, mut has_begun) = (whole.rank().checked_sub(part.rank())?, false);
    for mode in 0..part.rank() {
        let size = part.size_of_mode(mode);
        has_begun |= size != 1;
        if has_begun && size != whole.size_of_mode(lead + mode) {
            return None;
        }
    }
    Some(part.size())
}

#[inline(always)]
fn as_rows<T: CopyElement>(
    elements: &[T],
    extent @ [rows, columns]: [usize; 2],
) -> Option<AnyRef<'_>> {
    match elements.len() {
        length if length == rows * columns => Some(MatRef::new(elements, extent, columns).erased()),
        length if length == columns => Some(MatRef::of_row(elements).broadcast(extent).erased()),
        _ => None,
    }
}

macro_rules! repeat {
    ($_:ident, $type:ty) => {
        $type
    };
}

macro_rules! tuples {
    ($(($($E:ident $L:ident $place:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple")]
        impl<$($E: Engine<Element: CopyElement>, $L: Mapping),*> Inputs for ($(&Tensor<$E, $L>,)*) {
            type Values = ($($E::Element,)*);

            #[inline(always)]
            fn are_like(&self, layout: &impl Mapping) -> bool {
                true $(&& are_alike(self.$place.layout(), layout))*
            }

            #[inline(always)]
            fn slices(&self) -> Option<<Self::Values as Values>::Row<'_>> {
                Some(($(self.$place.as_slice()?,)*))
            }

            #[inline(always)]
            fn at(&self, index: usize) -> Self::Values {
                ($(self.$place[index],)*)
            }

            #[inline(always)]
            fn trailing_size(&self, layout: &impl Mapping) -> Option<usize> {
                Some(layout.size()$(.min(trailing_size(self.$place.layout(), layout)?))*)
            }

            #[inline(always)]
            fn with_rows(&self, extent: [usize; 2], then: impl FnOnce(&[AnyRef<'_>])) -> Option<()> {
                then(&[$(as_rows(self.$place.as_slice()?, extent)?),*]);
                Some(())
            }

            #[inline(always)]
            fn with_erased<R>(&self, then: impl FnOnce(&[&Erased<'_>]) -> R) -> R {
                then(&[$(&Erased::new(self.$place)),*])
            }
        }

        #[allow(clippy::unused_unit, reason = "the empty tuple")]
        impl<T: Number> Numbers<T> for ($(repeat!($E, T),)*) {
            type Working = ($(repeat!($E, T::Working),)*);

            #[inline(always)]
            fn widen(self) -> Self::Working {
                ($(self.$place.cast(),)*)
            }
        }
    )*};
}

tuples! { () (E0 L0 0) (E0 L0 0, E1 L1 1) (E0 L0 0, E1 L1 1, E2 L2 2) }
