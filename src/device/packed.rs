//! Views of packed fp4 elements, as operands.

use core::cell::RefCell;

use microfloat::f4e2m1fn;

use super::global::{Erasure, Holder, Traits, dimensions};
use super::operand::sealed::{Erase, Fill};
use super::{ElementType, Misuse, Operand, Source, Target};
use crate::erased::Erased;
use crate::isa::Nibbles;
use crate::layout::Mapping;
use crate::tensor::{Global, PackedEngine, PackedViewMut, Tensor};

/// A packed view without its types.
pub(super) struct Access<'a> {
    address: usize,
    view: Borrowed<'a>,
}

enum Borrowed<'a> {
    Read(&'a dyn Read),
    Write(RefCell<&'a mut dyn Write>),
}

trait Read {
    fn bits(&self, index: usize) -> u8;
}

trait Write {
    fn set_bits(&mut self, index: usize, bits: u8);
}

const INSIDE: &str = "an instruction stays within its operands";

impl<Borrow, L: Mapping> Read for Tensor<PackedEngine<Borrow>, L> {
    fn bits(&self, index: usize) -> u8 {
        self.get(index).expect(INSIDE).to_bits()
    }
}

impl<L: Mapping> Write for PackedViewMut<'_, L> {
    fn set_bits(&mut self, index: usize, bits: u8) {
        self.set(index, f4e2m1fn::from_bits(bits & 0xf)).expect(INSIDE);
    }
}

impl Nibbles for Access<'_> {
    fn address(&self) -> usize {
        self.address
    }

    fn get(&self, index: usize) -> u8 {
        let Borrowed::Read(view) = self.view else {
            unreachable!("a copy does not read its target")
        };
        view.bits(index)
    }

    fn set(&self, index: usize, bits: u8) {
        let Borrowed::Write(view) = &self.view else {
            unreachable!("a copy does not write its source")
        };
        view.borrow_mut().set_bits(index, bits);
    }
}

/// All of a packed view but the way to its elements.
struct Description {
    layout: Erased<'static>,
    traits: Traits,
    address: usize,
}

impl Description {
    fn of<Borrow, L: Mapping>(view: &Tensor<PackedEngine<Borrow>, L>) -> Result<Self, Misuse> {
        let ((base, shift), layout) = (view.engine().place(0), Erased::of_layout(view.layout()));
        if shift != 0 && view.size() > 0 {
            return Err(Misuse::OddOrigin {});
        }
        let traits = Traits::of::<L>(ElementType::Fp4E2M1, layout.axes(), view.cache_hint());
        Ok(Self { layout, traits, address: base.addr() })
    }

    fn with(self, view: Borrowed<'_>) -> Result<Erasure<'_>, Misuse> {
        let (dimensions, access) =
            (dimensions(self.layout.axes())?, Access { address: self.address, view });
        Ok(Erasure::global(Holder::Packed(self.layout, dimensions, access), self.traits))
    }
}

impl<Borrow, L: Mapping> Operand for Tensor<PackedEngine<Borrow>, L> {
    type Element = f4e2m1fn;
    type Place = Global;
}

impl<Borrow, L: Mapping> Erase for Tensor<PackedEngine<Borrow>, L> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Description::of(self)?.with(Borrowed::Read(self))
    }
}

#[diagnostic::do_not_recommend]
impl<Borrow, L: Mapping, P> Source<P> for Tensor<PackedEngine<Borrow>, L> {}

impl<L: Mapping> Fill<()> for PackedViewMut<'_, L> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Description::of(self)?.with(Borrowed::Write(RefCell::new(self)))
    }

    fn filled(self) {}
}

#[diagnostic::do_not_recommend]
impl<L: Mapping, P> Target<P> for PackedViewMut<'_, L> {
    type Output = ();
}
