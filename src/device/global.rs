//! Tensors and slices in global memory, as operands.

use core::cell::RefCell;
use std::vec::Vec;

use super::element::sealed::Bits;
use super::operand::sealed::{Erase, Fill, Sealed};
use super::state::{End, Local};
use super::{Element, ElementType, Misuse, Operand, Source, Target};
use crate::erased::{Axes, Erased, ErasedMut, SlabMut, SlabRef};
use crate::isa::{Arrangement, Dimensions, Elements, GlobalView};
use crate::layout::Mapping;
use crate::tensor::{CacheHint, Engine, Global, OffChip, Tensor, ViewMut};
use crate::tuple::outline::Outline;

/// An operand without its types. It holds what the [`End`] of an instruction refers to.
#[expect(clippy::large_enum_variant, reason = "it lives on the stack, for one instruction")]
pub enum Erasure<'a> {
    Local(Local),
    Global(GlobalOperand<'a>),
}

pub struct GlobalOperand<'a> {
    pub(super) holder: Holder<'a>,
    pub(super) traits: Traits,
    pub(super) arrangement: Arrangement,
}

pub(super) enum Holder<'a> {
    Read(Erased<'a>, Dimensions),
    Write((RefCell<ErasedMut<'a>>, Dimensions)),
    Tile(RefCell<SlabMut<'a, 4>>),
    ReadTile(SlabRef<'a, 4>),
    #[cfg(feature = "fp8")]
    Packed(Erased<'a>, Dimensions, super::packed::Access<'a>),
    View(GlobalView<'a>),
}

/// What a tensor's type says, beside its layout.
#[derive(Clone, Copy, Debug)]
pub(super) struct Traits {
    pub(super) element: ElementType,
    pub(super) bypasses_l2: bool,
    /// Whether the rows, and the columns, are 1 by construction.
    pub(super) unit: [bool; 2],
}

impl Traits {
    pub(super) fn of<L: Mapping>(element: ElementType, axes: &Axes, hint: CacheHint) -> Self {
        const fn is_one(shape: Outline, from_end: usize) -> bool {
            match shape.rank() {
                Some(rank) if rank > from_end => {
                    matches!(shape.mode_size(rank - 1 - from_end), Some(1))
                }
                _ => false,
            }
        }
        let ([rows, columns], count) =
            (const { [is_one(L::SHAPE, 1), is_one(L::SHAPE, 0)] }, axes.axes.len());
        let is_flat = count == axes.rank();
        let unit = [count < 2 || (is_flat && rows), count < 1 || (is_flat && columns)];
        Self { element, bypasses_l2: hint == CacheHint::Disable, unit }
    }

    pub(super) fn of_row(element: ElementType) -> Self {
        Self { element, bypasses_l2: false, unit: [true, false] }
    }

    pub(super) fn view(self, elements: Elements<'_>) -> GlobalView<'_> {
        GlobalView::whole(elements, self.element, self.bypasses_l2)
    }
}

/// Each axis is a dimension, so that a batched format is a batch of matrices.
pub(super) fn dimensions(axes: &Axes) -> Result<Dimensions, Misuse> {
    let found = axes.axes.len();
    Dimensions::by_axes(axes).or_else(|| Dimensions::by_modes(axes)).ok_or(Misuse::TooLarge {
        what: "the rank of a global operand",
        most: 4,
        found,
    })
}

impl<'a> Erasure<'a> {
    #[inline]
    pub(super) fn global(holder: Holder<'a>, traits: Traits) -> Self {
        Self::Global(GlobalOperand { holder, traits, arrangement: Arrangement::Matrices })
    }

    fn reading(tensor: Erased<'a>, traits: Traits) -> Result<Self, Misuse> {
        let dimensions = dimensions(tensor.axes())?;
        Ok(Self::global(Holder::Read(tensor, dimensions), traits))
    }

    fn writing(tensor: ErasedMut<'a>, traits: Traits) -> Result<Self, Misuse> {
        let dimensions = dimensions(tensor.axes())?;
        Ok(Self::global(Holder::Write((RefCell::new(tensor), dimensions)), traits))
    }

    /// The typed interface asks this only of operands whose location is on the chip.
    #[inline]
    pub(super) fn local(&self) -> Local {
        match self {
            Self::Local(local) => *local,
            Self::Global(_) => unreachable!("the operand's type says that it is on the chip"),
        }
    }

    #[inline]
    pub(super) fn end(&self) -> Result<End<'_>, Misuse> {
        match self {
            Self::Local(local) => Ok(End::Local(*local)),
            Self::Global(operand) => Ok(End::Global(operand.view()?, operand.traits.unit)),
        }
    }
}

impl GlobalOperand<'_> {
    fn view(&self) -> Result<GlobalView<'_>, Misuse> {
        let view = match &self.holder {
            Holder::Read(tensor, dimensions) => {
                self.traits.view(Elements::Read(tensor, *dimensions))
            }
            Holder::Write(tensor) => self.traits.view(Elements::Write(tensor)),
            Holder::ReadTile(tile) => self.traits.view(Elements::Tile(tile)),
            Holder::Tile(tile) => self.traits.view(Elements::Write(tile)),
            #[cfg(feature = "fp8")]
            Holder::Packed(layout, dimensions, access) => {
                self.traits.view(Elements::Packed(layout, *dimensions, access))
            }
            Holder::View(view) => *view,
        };
        super::arrange::arranged(view, self.arrangement)
    }
}

impl<E, L> Sealed for Tensor<E, L> {}

impl<E: Engine, L: Mapping> Operand for Tensor<E, L> {
    type Element = E::Element;
    type Place = E::Location;
}

impl<E: Engine<Element: Element, Location: OffChip>, L: Mapping> Erase for Tensor<E, L> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        let tensor = Erased::of_pod(self);
        let traits = Traits::of::<L>(E::Element::TYPE, tensor.axes(), self.cache_hint());
        Erasure::reading(tensor, traits)
    }
}

impl<E: Engine<Element: Element, Location: OffChip>, L: Mapping, P> Source<P> for Tensor<E, L> {}

impl<T: Element, L: Mapping> Fill<()> for ViewMut<'_, T, L> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        let (hint, tensor) = (self.cache_hint(), ErasedMut::of_pod(self));
        let traits = Traits::of::<L>(T::TYPE, tensor.axes(), hint);
        Erasure::writing(tensor, traits)
    }

    fn filled(self) {}
}

impl<T: Element, L: Mapping, P> Target<P> for ViewMut<'_, T, L> {
    type Output = ();
}

macro_rules! rows {
    ($($row:ty $(where $length:ident)?),*) => {$(
        rows!(@operand &$row $(, $length)?);
        rows!(@operand &mut $row $(, $length)?);

        impl<T: Element $(, const $length: usize)?> Erase for &$row {
            fn erase(&self) -> Result<Erasure<'_>, Misuse> {
                Erasure::reading(Erased::of_row(&self[..]), Traits::of_row(T::TYPE))
            }
        }

        impl<T: Element, P $(, const $length: usize)?> Source<P> for &$row {}

        impl<T: Element $(, const $length: usize)?> Fill<()> for &mut $row {
            fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
                Erasure::writing(ErasedMut::of_row(&mut self[..]), Traits::of_row(T::TYPE))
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
