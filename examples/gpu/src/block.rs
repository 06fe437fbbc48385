//! What a kernel asks of the hardware.

use core::ops::IndexMut;

use tile_algebra::f16;

/// What one thread loads or stores at once: 16 bytes, aligned to 16.
pub type Vector = u128;

/// A block of `THREADS` threads. On a GPU each thread runs the body, and sees itself alone.
pub trait Block<const THREADS: usize> {
    /// A `T` for each thread, indexed by the thread.
    type Registers<T>: IndexMut<usize, Output = T>;

    /// The block's place in the grid.
    fn position(&self) -> (usize, usize);

    /// The threads to act for.
    fn threads(&self) -> impl Iterator<Item = usize>;

    /// Gives each thread a value.
    fn registers<T>(&self, value: impl FnMut(usize) -> T) -> Self::Registers<T>;

    /// Waits for all threads, and for their stores to shared memory.
    fn sync(&self);

    /// `ldmatrix.x4`: each thread names a row of 8 elements in shared memory, and receives 8 elements.
    ///
    /// # Safety
    /// Each row is readable shared memory, aligned to 16 bytes.
    unsafe fn ldmatrix(&self, row: impl Fn(usize) -> *const f16) -> Self::Registers<[f16; 8]>;

    /// `mma.m16n8k16`: each thread gives its values of A, B and C, and receives those of `A * B + C`.
    fn mma(
        &self,
        operands: impl Fn(usize) -> ([f16; 8], [f16; 4], [f32; 4]),
    ) -> Self::Registers<[f32; 4]>;
}
