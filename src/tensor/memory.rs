//! The memory that engines are made of. Each type here is sound by itself, whatever layout is put over it.
#![allow(unsafe_code)]

use super::element::Number;
use crate::int::natural::Natural;
#[cfg(feature = "alloc")]
use alloc::{alloc::Layout, vec::Vec};
use core::slice;

/// A pointer that leaves it to the borrow beside it to say which threads may have it.
#[derive(Debug)]
pub(super) struct Address<T>(pub(super) *const T);

// SAFETY: an address gives no access. Whoever follows it answers for the thread that does so.
unsafe impl<T> Send for Address<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Address<T> {}

impl<T> Copy for Address<T> {}
impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// `[T; N]`, for a type-level `N`.
///
/// Invariant: `N::Array<T>` consists of `N` adjacent `T`s, and nothing else.
pub struct InlineBuffer<T, N: Natural>(N::Array<T>);

impl<T, N: Natural<Array<T>: Copy>> Copy for InlineBuffer<T, N> {}
impl<T, N: Natural<Array<T>: Copy>> Clone for InlineBuffer<T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

// SAFETY: by the invariant, which generic code cannot see through the array's type.
unsafe impl<T: Send, N: Natural> Send for InlineBuffer<T, N> {}
// SAFETY: as above.
unsafe impl<T: Sync, N: Natural> Sync for InlineBuffer<T, N> {}

impl<T, N: Natural> InlineBuffer<T, N> {
    /// Calls `next` in memory order.
    #[inline(always)]
    pub(super) fn from_fn(mut next: impl FnMut() -> T) -> Self {
        Self(N::array(&mut next))
    }

    #[inline(always)]
    pub(super) fn zeros() -> Self
    where
        T: Number,
    {
        // SAFETY: by the invariant it holds only `T`s, and a `Number` is `Pod`, so zero bytes are a value.
        unsafe { core::mem::zeroed() }
    }

    #[inline(always)]
    pub(super) fn as_slice(&self) -> &[T] {
        // SAFETY: by the invariant. A saturated length is shorter than the array.
        unsafe { slice::from_raw_parts((&raw const self.0).cast(), N::SATURATED as usize) }
    }

    #[inline(always)]
    pub(super) fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: as in `as_slice`.
        unsafe { slice::from_raw_parts_mut((&raw mut self.0).cast(), N::SATURATED as usize) }
    }
}

#[cfg(feature = "alloc")]
pub(super) type AlignedBuffer<T> = aligned_vec::AVec<T, aligned_vec::RuntimeAlign>;

/// An empty buffer with room for `length` elements, if there is memory for them.
#[cfg(feature = "alloc")]
pub(super) fn reserve<T>(length: usize) -> Option<AlignedBuffer<T>> {
    /// A cache line, and the widest SIMD register.
    const ALIGNMENT: usize = 64;
    // `aligned-vec` would ask the allocator for more than `isize::MAX` bytes, which is undefined behaviour.
    let bytes = Layout::array::<T>(length).ok()?.align_to(ALIGNMENT).ok()?;
    let mut buffer = AlignedBuffer::new(bytes.align());
    buffer.try_reserve_exact(length).ok().map(|()| buffer)
}

/// Makes the buffer `length` zeros, for which it must have room.
#[cfg(feature = "alloc")]
pub(super) fn set_to_zeros<T: Number>(buffer: &mut AlignedBuffer<T>, length: usize) {
    assert!(length <= buffer.capacity());
    // SAFETY: there is room, and a `Number` is `Pod`, so zero bytes are a value.
    unsafe {
        buffer.as_mut_ptr().write_bytes(0, length);
        buffer.set_len(length);
    }
}

#[cfg(feature = "alloc")]
pub(super) fn move_to_vec<T>(mut buffer: AlignedBuffer<T>) -> Vec<T> {
    let length = buffer.len();
    let mut data = Vec::<T>::with_capacity(length);
    // SAFETY: `data` has room for the elements, and `buffer` gives them up.
    unsafe {
        buffer.set_len(0);
        data.as_mut_ptr().copy_from_nonoverlapping(buffer.as_ptr(), length);
        data.set_len(length);
    }
    data
}
