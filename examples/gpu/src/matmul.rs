//! A matmul on tensor cores: vector loads into swizzled shared memory, `ldmatrix`, and `mma`.

use core::array::from_fn;

use tile_algebra::layout::atoms::{LdMatrixX4, Sm80M16N8K16F16};
use tile_algebra::layout::results::{FragmentLayout, Partition};
use tile_algebra::layout::{Swizzled, TiledCopy, TiledMma, tiled_copy};
use tile_algebra::prelude::*;

use crate::{Block, Vector};

/// The threads of a block: 2×2 warps.
pub const THREADS: usize = 128;

/// A tile of A or B in shared memory. The swizzle keeps rows of 16 bytes together.
pub const SHARED: Shared = Swizzle.over(layout!((64, 64):(64, 1)));

/// The type of [`SHARED`].
pub type Shared = Swizzled<Swizzle<3, 3, 3>, Layout!((64, 64):(64, 1))>;

/// Sets the block's 64×64 tile of `c` to that of `a` (M×K) times the transpose of `b` (N×K). Those two hold `f16`s,
/// [recast](View::recast) to vectors along K.
///
/// # Safety
/// The sizes agree and are multiples of 64, and `c` has a tile at the block's position. The last argument is
/// in shared memory.
#[inline(always)]
pub unsafe fn matmul(
    block: &impl Block<THREADS>,
    a: View<Vector, impl FixedRank>,
    b: View<Vector, impl FixedRank>,
    c: ViewMut<f32, impl FixedRank>,
    [mut shared_a, mut shared_b]: [ViewMut<f16, Shared>; 2],
) {
    let mma = TiledMma::new(Sm80M16N8K16F16, layout!((2, 2):(1, 2)));
    let (row, column) = block.position();
    // SAFETY: the caller vouches for the tile, which spares each thread the checks.
    let mut c = unsafe { c.try_local_tile(ints!((64, 64)), (row, column)).unwrap_unchecked() };

    let registers = c.view().partition(mma.c(), 0).fragment_layout();
    let mut sums = block.registers(|_| Array::<f32, _>::zeros(registers));
    for step in 0..a.mode_size(1) / 8 {
        // SAFETY: as above.
        let (tile_a, tile_b) = unsafe {
            (
                a.try_local_tile(ints!((64, 8)), (row, step)).unwrap_unchecked(),
                b.try_local_tile(ints!((64, 8)), (column, step)).unwrap_unchecked(),
            )
        };
        stage(block, tile_a, shared_a.view_mut().recast::<Vector>());
        stage(block, tile_b, shared_b.view_mut().recast::<Vector>());
        block.sync();

        for depth in 0..4 {
            let from_a =
                fragments(block, shared_a.view().local_tile(ints!((64, 16)), (0, depth)), mma.a());
            let from_b =
                fragments(block, shared_b.view().local_tile(ints!((64, 16)), (0, depth)), mma.b());
            for j in 0..4 {
                for i in 0..2 {
                    let sum = block.mma(|thread| {
                        let (a, b, c) = (&from_a[thread], &from_b[thread], &sums[thread]);
                        (
                            from_fn(|v| a[(v, i, 0)]),
                            from_fn(|v| b[(v, j, 0)]),
                            from_fn(|v| c[(v, i, j)]),
                        )
                    });
                    for thread in block.threads() {
                        (0..4).for_each(|v| sums[thread][(v, i, j)] = sum[thread][v]);
                    }
                }
            }
        }
        block.sync();
    }
    for thread in block.threads() {
        let mut share = c.view_mut().partition(mma.c(), thread);
        for j in 0..4 {
            for i in 0..2 {
                (0..4).for_each(|v| share[(v, i, j)] = sums[thread][(v, i, j)]);
            }
        }
    }
}

/// Copies a tile to shared memory.
#[inline(always)]
fn stage(
    block: &impl Block<THREADS>,
    tile: View<Vector, impl FixedRank>,
    mut shared: ViewMut<Vector, impl FixedRank>,
) {
    let copy = tiled_copy(layout!((16, 8):(8, 1)), layout!((1, 1):(0, 0)), ints!(1));
    for thread in block.threads() {
        let (from, mut to) =
            (tile.partition(copy, thread), shared.view_mut().partition(copy, thread));
        (0..to.size()).for_each(|index| to[index] = from[index]);
    }
}

/// Registers indexed like a share with the layout `L`.
type Fragment<L> = Array<f16, FragmentLayout<L>>;

/// Loads each thread's share of `strip`, which is one instruction deep, into registers.
#[inline(always)]
fn fragments<B: Block<THREADS>, L: FixedRank, Tv: PlainLayout, Tile: IntTuple>(
    block: &B,
    strip: View<f16, L>,
    operand: TiledCopy<Tv, Tile>,
) -> B::Registers<Fragment<Partition<L, Tv, Tile>>> {
    // One `ldmatrix` of all four warps covers this much.
    let load = operand.tile_to_shape(ints!((32, 16)));
    let mut registers =
        block.registers(|thread| Array::zeros(strip.partition(operand, thread).fragment_layout()));
    for part in 0..2 {
        let row = |thread| {
            let rows = strip.partition(load.source(LdMatrixX4), thread);
            rows.as_ptr().wrapping_offset(rows.layout().offset((0, part, 0)))
        };
        // SAFETY: `strip` is part of a shared tile, which was recast to vectors and so is aligned.
        let loaded = unsafe { block.ldmatrix(row) };
        for thread in block.threads() {
            let mut retiled =
                registers[thread].view_mut().retile(operand, load.destination(LdMatrixX4));
            (0..8).for_each(|v| retiled[(v, part, 0)] = loaded[thread][v]);
        }
    }
    registers
}
