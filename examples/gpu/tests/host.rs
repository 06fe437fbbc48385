//! The kernels and their twins on the host, with loops for threads.

use std::array::from_fn;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use tile_algebra::layout::WarpAccess;
use tile_algebra::prelude::*;
use tile_algebra_gpu::{Block, Vector, matmul, raw, transpose};

/// A block at a position. Its two instructions follow the formulas of the PTX manual, not the library's atoms.
struct Loops<const THREADS: usize>(usize, usize);

impl<const THREADS: usize> Block<THREADS> for Loops<THREADS> {
    type Registers<T> = [T; THREADS];

    fn position(&self) -> (usize, usize) {
        (self.0, self.1)
    }

    fn threads(&self) -> impl Iterator<Item = usize> {
        0..THREADS
    }

    fn registers<T>(&self, value: impl FnMut(usize) -> T) -> [T; THREADS] {
        from_fn(value)
    }

    fn sync(&self) {}

    unsafe fn ldmatrix(&self, row: impl Fn(usize) -> *const f16) -> [[f16; 8]; THREADS] {
        // SAFETY: the caller vouches for each row.
        let rows = self.registers(|thread| unsafe { *row(thread).cast::<Vector>() });
        let rows: [[f16; 8]; THREADS] = rows.map(cast);
        from_fn(|thread| {
            let (warp, group, pair) = (thread / 32 * 32, thread % 32 / 4, thread % 4 * 2);
            from_fn(|value| rows[warp + value / 2 * 8 + group][pair + value % 2])
        })
    }

    fn mma(
        &self,
        operands: impl Fn(usize) -> ([f16; 8], [f16; 4], [f32; 4]),
    ) -> [[f32; 4]; THREADS] {
        let operands = self.registers(operands);
        from_fn(|thread| {
            let (warp, group, pair) = (thread / 32 * 32, thread % 32 / 4, thread % 4 * 2);
            let lane = |group: usize, k: usize| &operands[warp + 4 * group + k % 8 / 2];
            let a = |m: usize, k| lane(m % 8, k).0[k % 2 + m / 8 * 2 + k / 8 * 4].to_f32();
            let b = |n: usize, k| lane(n, k).1[k % 2 + k / 8 * 2].to_f32();
            from_fn(|value| {
                let (m, n) = (group + value / 2 * 8, pair + value % 2);
                (0..16).fold(operands[thread].2[value], |sum, k| sum + a(m, k) * b(n, k))
            })
        })
    }
}

fn grid<const THREADS: usize>(down: usize, across: usize) -> impl Iterator<Item = Loops<THREADS>> {
    (0..down).flat_map(move |i| (0..across).map(move |j| Loops(i, j)))
}

#[test]
fn the_transpose_moves_every_element_of_a_ragged_matrix() -> Result<(), LayoutError> {
    for (rows, columns) in [(1, 1), (32, 64), (70, 33)] {
        let source = Vec::from_iter((0..rows * columns).map(|index| index as f32));
        let expected =
            Vec::from_iter((0..rows * columns).map(|at| source[at % rows * columns + at / rows]));
        let [mut target, mut twin] = [(); 2].map(|()| vec![-1.0; rows * columns]);
        let mut shared = [f32::NAN; 32 * 32];
        for block in grid(rows.div_ceil(32), columns.div_ceil(32)) {
            let from = View::new(&source, row_major((rows, columns)))?;
            let to = ViewMut::new(&mut target, row_major((columns, rows)))?;
            let tile = ViewMut::new(&mut shared, transpose::SHARED)?;
            // SAFETY: the grid has a block for each tile.
            unsafe { transpose::transpose(&block, from, to, tile) };
            let pointers = (source.as_ptr(), twin.as_mut_ptr(), shared.as_mut_ptr());
            // SAFETY: these are separate buffers of those sizes.
            unsafe { raw::transpose(&block, pointers, (rows, columns)) };
        }
        assert_eq!((&target, &twin), (&expected, &expected));
    }
    Ok(())
}

#[test]
fn the_matmul_gives_the_exact_product() -> Result<(), LayoutError> {
    let (m, n, k) = (128, 192, 128);
    let small = |seed: usize, index: usize| ((index * index / seed + index) % 9) as f32 - 4.0;
    let [a, b] = [(m, 7), (n, 11)].map(|(rows, seed)| {
        Vec::from_iter((0..rows * k / 8).map(|at| {
            cast::<[f16; 8], Vector>(from_fn(|v| f16::from_f32(small(seed, 8 * at + v))))
        }))
    });
    let (a, b): (&[f16], &[f16]) = (cast_slice(&a), cast_slice(&b));
    let product =
        |at: usize| (0..k).map(|p| small(7, at / n * k + p) * small(11, at % n * k + p)).sum();
    let expected: Vec<f32> = (0..m * n).map(product).collect();

    let [mut c, mut twin] = [(); 2].map(|()| vec![f32::NAN; m * n]);
    let mut shared = [[Vector::default(); 64 * 8]; 2];
    for block in grid(m / 64, n / 64) {
        let [first, second] =
            shared.each_mut().map(|tile| ViewMut::new(cast_slice_mut(tile), matmul::SHARED));
        let (left, right) = (View::new(a, row_major((m, k)))?, View::new(b, row_major((n, k)))?);
        let result = ViewMut::new(&mut c, row_major((m, n)))?;
        // SAFETY: the sizes are multiples of 64, and the grid has a block for each tile.
        unsafe {
            matmul::matmul(
                &block,
                left.recast::<Vector>(),
                right.recast::<Vector>(),
                result,
                [first?, second?],
            )
        };
        let tiles = shared.each_mut().map(|tile| tile.as_mut_ptr().cast());
        // SAFETY: these are separate buffers of those sizes, and those of `f16` are made of vectors.
        unsafe { raw::matmul(&block, (a.as_ptr(), b.as_ptr(), twin.as_mut_ptr()), tiles, (n, k)) };
    }
    assert!(c == expected && twin == expected);
    Ok(())
}

#[test]
fn the_shared_tiles_have_no_bank_conflicts() {
    let ways = |access: WarpAccess| access.bank_conflicts();
    for line in 0..32 {
        assert_eq!(ways(WarpAccess::new(&transpose::SHARED.fix((line, ..)).0, 0, 4)), 1);
        assert_eq!(ways(WarpAccess::new(&transpose::SHARED.fix((.., line)).0, 0, 4)), 1);
    }
    // A warp stores four whole rows, and `ldmatrix` reads 16 bytes from each of 8 rows at a time.
    assert_eq!(
        ways(WarpAccess::new(&matmul::SHARED.compose(layout!(((8, 4), 8):((512, 1), 64))), 0, 2)),
        1
    );
    assert_eq!(ways(WarpAccess::new(&matmul::SHARED.compose(layout!((32, 8):(1, 64))), 0, 2)), 1);
}
