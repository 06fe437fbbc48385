//! A transpose through shared memory, so that both its loads and its stores run along rows.

use core::hint::assert_unchecked;

use tile_algebra::layout::Swizzled;
use tile_algebra::prelude::*;

use crate::Block;

/// The threads of a block.
pub const THREADS: usize = 256;

/// The tile in shared memory. Neither a row nor a column of it has a bank conflict.
pub const SHARED: Shared = Swizzle.over(layout!((32, 32):(32, 1)));

/// The type of [`SHARED`].
pub type Shared = Swizzled<Swizzle<5, 0, 5>, Layout!((32, 32):(32, 1))>;

/// Transposes the block's 32×32 tile of `source` into `target`. The edges may be ragged.
///
/// # Safety
/// Both are matrices, `source` has a tile at the block's position, and `target` one at the mirrored position.
#[inline(always)]
pub unsafe fn transpose(
    block: &impl Block<THREADS>,
    source: View<f32, impl FixedRank>,
    target: ViewMut<f32, impl FixedRank>,
    mut shared: ViewMut<f32, impl FixedRank>,
) {
    let (tile, threads) = (ints!((32, 32)), layout!((8, 32):(32, 1)));
    let (i, j) = block.position();
    // SAFETY: the caller vouches for the tiles, which spares each thread the checks.
    unsafe {
        assert_unchecked(source.masked().try_local_tile(tile, (i, j)).is_ok());
        assert_unchecked(target.view().masked().try_local_tile(tile, (j, i)).is_ok());
    }
    let source = source.masked().local_tile(tile, (i, j));
    let mut target = target.masked().local_tile(tile, (j, i));

    for thread in block.threads() {
        let mut staged = shared.view_mut().local_partition(threads, thread);
        source.local_partition(threads, thread).load_into(&mut staged, 0.0);
    }
    block.sync();
    for thread in block.threads() {
        let staged = shared.view().transpose().local_partition(threads, thread);
        target.view_mut().local_partition(threads, thread).store_from(&staged);
    }
}
