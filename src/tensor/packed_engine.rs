//! The engine of 4-bit elements.

use core::marker::PhantomData;

use super::memory::Address;
use super::{BorrowingEngine, CacheHint};
use crate::layout::arranged::Access;
use crate::layout::mapping::Part;
use crate::layout::sealed::Trusted;
use crate::layout::{IntTuple, Mapping, Refusal};
use crate::tuple::nth_integer;

/// The engine of a [`PackedView`](super::PackedView) or a [`PackedViewMut`](super::PackedViewMut).
/// `Borrow` is the reference that it was made from.
///
/// Half a byte has no address, so this is not an [`Engine`](super::Engine): elements are read and written by value.
//
// Invariants of a tensor with this engine, for each offset of its layout:
// 1. The byte at `(origin + offset) / 2` from `bytes` is in the borrowed buffer.
// 2. The whole of that byte is borrowed as `Borrow` says, even if its other half is not an element of this view.
#[derive(Clone, Copy, Debug)]
pub struct PackedEngine<Borrow> {
    bytes: Address<u8>,
    /// In elements, so that odd steps add up.
    origin: isize,
    pub(super) hint: CacheHint,
    borrow: PhantomData<Borrow>,
}

impl<Borrow> PackedEngine<Borrow> {
    /// An engine alone gives no access: pairing it with a layout is what needs a proof.
    pub(super) fn new(bytes: *const u8) -> Self {
        Self { bytes: Address(bytes), origin: 0, hint: CacheHint::Normal, borrow: PhantomData }
    }

    pub(super) fn lent<Other>(&self) -> PackedEngine<Other> {
        let Self { bytes, origin, hint, .. } = *self;
        PackedEngine { bytes, origin, hint, borrow: PhantomData }
    }

    /// The byte that holds an offset, and the element's place in it.
    pub(crate) fn place(&self, offset: isize) -> (*mut u8, u32) {
        let position = self.origin.wrapping_add(offset);
        (
            self.bytes.0.cast_mut().wrapping_offset(position >> 1),
            if position & 1 == 0 { 0 } else { 4 },
        )
    }
}

impl BorrowingEngine for PackedEngine<&[u8]> {
    const ACCESS: Access = Access::Shared;

    fn shifted(&self, offset: isize, _: Trusted) -> Self {
        Self { origin: self.origin.wrapping_add(offset), ..*self }
    }
}

impl BorrowingEngine for PackedEngine<&mut [u8]> {
    const ACCESS: Access = Access::Exclusive;

    fn shifted(&self, offset: isize, _: Trusted) -> Self {
        Self { origin: self.origin.wrapping_add(offset), ..*self }
    }

    /// `shape` is flat.
    fn check_tiles(&self, layout: &impl Mapping, shape: impl IntTuple) -> Result<(), Refusal> {
        check_whole_bytes(layout, self.origin, |mode| nth_integer(shape, mode))
    }
}

/// A sufficient test that no byte is shared by two tiles: the halves of each byte must be indices `2i` and `2i + 1` of
/// one mode, along which tiles are even.
fn check_whole_bytes(
    layout: &impl Mapping,
    origin: isize,
    tile_along: impl Fn(usize) -> usize,
) -> Result<(), Refusal> {
    let mut odd_step = if origin & 1 == 1 { Some(origin) } else { layout.scramble().map(|_| 1) };
    let (mut tile, mut size, mut is_first, mut last_mode) = (0, 0, false, None);
    layout.for_each_part(|part| match part {
        Part::Axis { mode, extent } => {
            (tile, size, is_first) = (
                tile_along(mode),
                layout.mode_size(mode),
                last_mode != Some(mode) && extent == layout.mode_size(mode),
            );
            last_mode = Some(mode);
        }
        Part::Leaf { extent: 0 | 1, .. } => {}
        Part::Leaf { extent, stride } => {
            let pairs_up = stride == 1 && is_first && (extent % 2 == 0 || extent >= size);
            if stride % 2 != 0 && size > 1 && !pairs_up {
                odd_step = Some(stride);
            } else if pairs_up && tile % 2 == 1 && tile < size {
                odd_step = Some(tile as isize);
            }
            is_first = false;
        }
    });
    odd_step.map_or(Ok(()), |step| Err(Refusal::SplitsByte { step }))
}
