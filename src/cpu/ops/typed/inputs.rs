//! The inputs of an elementwise operation: a tuple of up to three borrowed tensors.

use crate::cpu::elementwise::kernel::Values;
use crate::cpu::ops::CopyElement;
use crate::cpu::ops::shapes::are_alike;
use crate::cpu::plan::{INPUT, OPERANDS, Operand};
use crate::layout::Mapping;
use crate::tensor::{Engine, Number, Tensor};

/// Unsafe code believes that the methods describe tensors that stay borrowed while `self` lives.
pub trait Inputs {
    type Values: Values;
    const COUNT: usize;

    /// Whether every input has the shape of `layout`.
    fn are_like(&self, layout: &impl Mapping) -> bool;
    fn are_row_major(&self) -> bool;
    /// The size of each operand, or else that of `layout`, if all are its last modes.
    fn trailing_sizes(&self, layout: &impl Mapping) -> Option<[usize; OPERANDS]>;
    /// The origin of each input, and the size of its elements, at its place among the operands.
    fn origins(&self) -> ([*mut u8; OPERANDS], [usize; OPERANDS]);
    /// The elements at a flat index.
    fn at(&self, index: usize) -> Self::Values;
    /// Describes the inputs, after `output`.
    fn with_operands<R>(&self, output: &Operand, then: impl FnOnce(&[&Operand]) -> R) -> R;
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

macro_rules! tuples {
    ($($count:literal: ($($E:ident $L:ident $place:tt),*))*) => {$(
        impl<$($E: Engine<Element: CopyElement>, $L: Mapping),*> Inputs for ($(&Tensor<$E, $L>,)*) {
            type Values = ($($E::Element,)*);
            const COUNT: usize = $count;

            #[inline(always)]
            fn are_like(&self, layout: &impl Mapping) -> bool {
                $(are_alike(self.$place.layout(), layout))&&*
            }

            #[inline(always)]
            fn are_row_major(&self) -> bool {
                $(self.$place.layout().is_row_major())&&*
            }

            #[inline(always)]
            fn trailing_sizes(&self, layout: &impl Mapping) -> Option<[usize; OPERANDS]> {
                let mut sizes = [layout.size(); OPERANDS];
                $(sizes[INPUT + $place] = trailing_size(self.$place.layout(), layout)?;)*
                Some(sizes)
            }

            #[inline(always)]
            fn origins(&self) -> ([*mut u8; OPERANDS], [usize; OPERANDS]) {
                let (mut origins, mut sizes) = ([core::ptr::null_mut(); OPERANDS], [0; OPERANDS]);
                $(
                    origins[INPUT + $place] = self.$place.as_ptr().cast_mut().cast();
                    sizes[INPUT + $place] = size_of::<$E::Element>();
                )*
                (origins, sizes)
            }

            #[inline(always)]
            fn at(&self, index: usize) -> Self::Values {
                ($(self.$place[index],)*)
            }

            #[inline(always)]
            fn with_operands<R>(&self, output: &Operand, then: impl FnOnce(&[&Operand]) -> R) -> R {
                then(&[output, $(&Operand::new(self.$place.as_ptr(), self.$place.layout())),*])
            }
        }

        impl<T: Number> Numbers<T> for ($(repeat!($E, T),)*) {
            type Working = ($(repeat!($E, T::Working),)*);

            #[inline(always)]
            fn widen(self) -> Self::Working {
                ($(self.$place.cast(),)*)
            }
        }
    )*};
}

/// An operation in place may have no other input.
impl Inputs for () {
    type Values = ();
    const COUNT: usize = 0;

    fn are_like(&self, _: &impl Mapping) -> bool {
        true
    }

    fn are_row_major(&self) -> bool {
        true
    }

    #[inline(always)]
    fn trailing_sizes(&self, layout: &impl Mapping) -> Option<[usize; OPERANDS]> {
        Some([layout.size(); OPERANDS])
    }

    #[inline(always)]
    fn origins(&self) -> ([*mut u8; OPERANDS], [usize; OPERANDS]) {
        ([core::ptr::null_mut(); OPERANDS], [0; OPERANDS])
    }

    #[inline(always)]
    fn at(&self, _: usize) {}

    fn with_operands<R>(&self, output: &Operand, then: impl FnOnce(&[&Operand]) -> R) -> R {
        then(&[output])
    }
}

impl<T: Number> Numbers<T> for () {
    type Working = ();

    #[inline(always)]
    fn widen(self) {}
}

macro_rules! repeat {
    ($_:ident, $type:ty) => {
        $type
    };
}

tuples! {
    1: (E0 L0 0)
    2: (E0 L0 0, E1 L1 1)
    3: (E0 L0 0, E1 L1 1, E2 L2 2)
}
