//! The operands that a launch lends to all its cores.

use std::sync::Mutex;
use std::vec::Vec;

use super::global::{Traits, dimensions};
use super::{Element, Input, Misuse, Shared};
use crate::erased::{Erased, ErasedMut};
use crate::isa::{Arrangement, Dimensions, Elements, GlobalView, Writable};
use crate::layout::Mapping;
use crate::tensor::{View, ViewMut};

/// What [`launch_shared`](super::Device::launch_shared) can lend to every core. It is sealed.
///
/// | Operand | A core gets |
/// |---|---|
/// | A `View`, or a `&[T]` as one row | An [`Input`] |
/// | A `ViewMut` | A [`Shared`] output |
/// | An `Option` or a tuple of these | The same of their handles |
#[diagnostic::on_unimplemented(
    message = "a launch cannot share `{Self}` among its cores",
    note = "pass a view, a mutable view, a slice, or an `Option` or a tuple of these"
)]
pub trait SharedOperands: sealed::Lend {
    /// What a core gets.
    type Handles<'c>;

    #[doc(hidden)]
    fn handles<'c>(loans: &mut sealed::Cursor<'c>) -> Self::Handles<'c>;
}

pub(super) mod sealed {
    use super::*;

    pub trait Lend {
        fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse>;
    }

    /// The operands without their types.
    #[derive(Default)]
    pub struct Loans<'a> {
        pub(in crate::device) inputs: Vec<Erased<'a>>,
        pub(in crate::device) outputs: Vec<(Mutex<ErasedMut<'a>>, Dimensions)>,
        pub(in crate::device) entries: Vec<Entry>,
    }

    /// The operands that have no handles yet, in the order in which they were lent.
    pub struct Cursor<'c> {
        pub(in crate::device) inputs: &'c [Erased<'c>],
        pub(in crate::device) outputs: &'c [&'c (dyn Writable + Sync)],
        pub(in crate::device) entries: core::slice::Iter<'c, Entry>,
    }
}

use sealed::{Cursor, Lend, Loans};

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Input(usize, Dimensions, Traits),
    Output(usize, Traits),
    /// Whether an `Option` holds anything.
    Present(bool),
}

impl<'a> Loans<'a> {
    fn input(&mut self, tensor: Erased<'a>, traits: Traits) -> Result<(), Misuse> {
        self.entries.push(Entry::Input(self.inputs.len(), dimensions(tensor.axes())?, traits));
        self.inputs.push(tensor);
        Ok(())
    }

    fn output(&mut self, tensor: ErasedMut<'a>, traits: Traits) -> Result<(), Misuse> {
        let dimensions = dimensions(tensor.axes())?;
        let tensor = (Mutex::new(tensor), dimensions);
        super::arrange::arranged(traits.view(Elements::Write(&tensor)), Arrangement::Matrices)?;
        self.entries.push(Entry::Output(self.outputs.len(), traits));
        self.outputs.push(tensor);
        Ok(())
    }
}

const IN_ORDER: &str = "handles are made in the order of their loans";

impl<'c> Cursor<'c> {
    fn input<T>(&mut self) -> Input<'c, T> {
        let Some(&Entry::Input(index, dimensions, traits)) = self.entries.next() else {
            unreachable!("{IN_ORDER}")
        };
        Input::new(Elements::Read(&self.inputs[index], dimensions), traits)
    }
}

impl<T: Element, L: Mapping> Lend for View<'_, T, L> {
    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse> {
        let (hint, tensor) = (self.cache_hint(), Erased::of_pod(self));
        let traits = Traits::of::<L>(T::TYPE, tensor.axes(), hint);
        loans.input(tensor, traits)
    }
}

impl<T: Element, L: Mapping> SharedOperands for View<'_, T, L> {
    type Handles<'c> = Input<'c, T>;

    fn handles<'c>(loans: &mut Cursor<'c>) -> Input<'c, T> {
        loans.input()
    }
}

impl<T: Element> Lend for &[T] {
    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse> {
        loans.input(Erased::of_row(self), Traits::of_row(T::TYPE))
    }
}

impl<T: Element> SharedOperands for &[T] {
    type Handles<'c> = Input<'c, T>;

    fn handles<'c>(loans: &mut Cursor<'c>) -> Input<'c, T> {
        loans.input()
    }
}

impl<T: Element, L: Mapping> Lend for ViewMut<'_, T, L> {
    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse> {
        let (hint, tensor) = (self.cache_hint(), ErasedMut::of_pod(self));
        let traits = Traits::of::<L>(T::TYPE, tensor.axes(), hint);
        loans.output(tensor, traits)
    }
}

impl<T: Element, L: Mapping> SharedOperands for ViewMut<'_, T, L> {
    type Handles<'c> = Shared<'c, T>;

    fn handles<'c>(loans: &mut Cursor<'c>) -> Shared<'c, T> {
        let Some(&Entry::Output(index, traits)) = loans.entries.next() else {
            unreachable!("{IN_ORDER}")
        };
        let view = traits.view(Elements::Write(loans.outputs[index]));
        Shared::new(GlobalView { shared: Some(index), ..view }, traits)
    }
}

impl<O: Lend> Lend for Option<O> {
    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse> {
        loans.entries.push(Entry::Present(self.is_some()));
        self.as_mut().map_or(Ok(()), |operand| operand.lend(loans))
    }
}

impl<O: SharedOperands> SharedOperands for Option<O> {
    type Handles<'c> = Option<O::Handles<'c>>;

    fn handles<'c>(loans: &mut Cursor<'c>) -> Self::Handles<'c> {
        matches!(loans.entries.next(), Some(Entry::Present(true))).then(|| O::handles(loans))
    }
}

macro_rules! tuples {
    ($($($operand:ident $index:tt)*;)*) => {$(
        #[allow(unused_variables, reason = "the empty tuple lends nothing")]
        impl<$($operand: Lend),*> Lend for ($($operand,)*) {
            fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) -> Result<(), Misuse> {
                $(self.$index.lend(loans)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "the empty tuple lends nothing")]
        impl<$($operand: SharedOperands),*> SharedOperands for ($($operand,)*) {
            type Handles<'c> = ($($operand::Handles<'c>,)*);

            fn handles<'c>(loans: &mut Cursor<'c>) -> Self::Handles<'c> {
                ($($operand::handles(loans),)*)
            }
        }
    )*};
}

tuples! {
    ;
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
}
