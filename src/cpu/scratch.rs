//! Working memory for a tile.
#![allow(dead_code)]

use core::mem::MaybeUninit;
use std::vec::Vec;

/// The size of a cache line, as far as blocking and alignment care.
pub(super) const LINE: usize = 64;

/// The bytes from `address` to the next start of a line.
#[inline(always)]
pub(super) fn to_line(address: *const u8) -> usize {
    address.addr().wrapping_neg() % LINE
}

/// Uninitialised bytes. They lie outside `Self`, so that borrowing it leaves pointers to them valid.
pub(super) struct Scratch(Vec<u8>);

impl Scratch {
    #[inline]
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    /// Room for `bytes`, aligned to `align` and to a cache line. The pointer is valid until a call
    /// asks for more.
    pub(super) fn reserve(&mut self, bytes: usize, align: usize) -> *mut u8 {
        let align = align.max(LINE);
        self.0.reserve(bytes + align);
        let start = self.0.as_mut_ptr();
        start.wrapping_add(start.addr().wrapping_neg() & (align - 1))
    }
}

/// A distance between rows of `length` elements that keeps them out of each other's cache sets.
pub(super) fn padded_pitch(length: usize, element_size: usize) -> usize {
    let crowds = element_size > 0 && (length * element_size).is_multiple_of(4 * LINE);
    if crowds { length + LINE.div_ceil(element_size) } else { length }
}

/// A distance between rows of `length` elements: an odd number of the widest vectors of `f32`, which
/// keeps them out of each other's cache sets.
#[inline]
pub(super) fn odd_pitch(length: usize) -> usize {
    const LANES: usize = LINE / size_of::<f32>();
    (length.div_ceil(LANES) | 1) * LANES
}

/// Working memory that starts with a cache line.
#[repr(align(64))]
pub struct Aligned<T>(MaybeUninit<T>);

impl<T> Aligned<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    #[inline(always)]
    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}
