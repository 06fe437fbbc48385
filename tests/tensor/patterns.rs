//! The patterns of CuTe's tutorial kernels, on ragged sizes. Loops stand for blocks and threads, and the end of a loop over
//! the threads for a barrier.

use tile_algebra::{
    layout::{TiledCopy, TiledMma, atoms::*, ceil_div, tiled_copy},
    prelude::*,
};

/// Each thread moves its share of a tile through registers, in vectors.
fn copy_kernel(
    source: View<f32, impl FixedRank>,
    target: ViewMut<f32, impl FixedRank>,
    block: impl IntTuple,
    copy: TiledCopy<impl PlainLayout, impl IntTuple>,
) {
    for ((_, from), (_, to)) in source.tiles(block).into_iter().zip(target.tiles_mut(block)) {
        for (from, mut to) in from.masked().shares(copy).zip(to.masked().shares(copy)) {
            let mut registers = Array::zeros(from.fragment_layout());
            from.load_into(&mut registers, f32::NAN);
            to.store_from(&registers);
        }
    }
}

#[test]
fn tiled_copy_of_a_ragged_matrix() {
    let source = Owned::from_fn(col_major((70, 21)), |(i, j)| (100 * i + j) as f32).unwrap();
    let mut framed = Owned::<f32, _>::zeros(row_major((72, 23))).unwrap();
    let copy = tiled_copy(layout!((8, 4):(1, 8)), layout!((4, 1):(1, 0)), ints!(4));
    copy_kernel(source.view(), framed.view_mut().slice((1, 1), (70, 21)), ints!((64, 8)), copy);
    for ((i, j), &found) in framed.indexed_iter() {
        assert_eq!(
            found,
            source.get((i.wrapping_sub(1), j.wrapping_sub(1))).copied().unwrap_or(0.0)
        );
    }
}

/// `C = A Bᵀ`, partitioned by layouts of threads.
fn sgemm_1(
    (a, b): (View<f32, impl FixedRank>, View<f32, impl FixedRank>),
    mut c: ViewMut<f32, impl FixedRank>,
    (tile_m, tile_n, tile_k): (impl Static, impl Static, impl Static),
    (loaders, computers): (impl PlainLayout, impl PlainLayout),
) {
    let (tiler, [m, n]) = ((tile_m, tile_n, tile_k), c.mode_sizes());
    let (mut shared_a, mut shared_b) =
        (Array::zeros(col_major((tile_m, tile_k))), Array::zeros(col_major((tile_n, tile_k))));
    for (i, j) in col_major((ceil_div(m, tile_m), ceil_div(n, tile_n))).coordinates() {
        let a = a.masked().local_tile_projected(tiler, (i, j, ..), ints!((1, .., 1)));
        let b = b.masked().local_tile_projected(tiler, (i, j, ..), ints!((.., 1, 1)));
        let mut c =
            c.view_mut().masked().local_tile_projected(tiler, (i, j, ..), ints!((1, 1, ..)));
        let mut sums =
            vec![
                Array::<f32, _>::zeros(c.view().local_partition(computers, 0).fragment_layout());
                computers.size()
            ];
        let [_, _, steps] = a.mode_sizes();
        for step in 0..steps {
            for thread in 0..loaders.size() {
                let (a, b) =
                    (a.local_partition(loaders, thread), b.local_partition(loaders, thread));
                a.fix((.., .., step))
                    .load_into(&mut shared_a.view_mut().local_partition(loaders, thread), 0.0);
                b.fix((.., .., step))
                    .load_into(&mut shared_b.view_mut().local_partition(loaders, thread), 0.0);
            }
            for (thread, sums) in sums.iter_mut().enumerate() {
                let a = shared_a.local_partition_projected(computers, thread, ints!((1, ..)));
                let b = shared_b.local_partition_projected(computers, thread, ints!((.., 1)));
                let [rows, columns] = sums.mode_sizes();
                for (row, column, k) in col_major((rows, columns, tile_k.get())).coordinates() {
                    sums[(row, column)] += a[(row, k)] * b[(column, k)];
                }
            }
        }
        for (thread, sums) in sums.iter().enumerate() {
            c.view_mut().local_partition(computers, thread).store_from(sums);
        }
    }
}

/// What `ldmatrix` does for one lane: `rows` gives what each lane of its warp points at.
fn load_matrices<L: FixedRank>(
    rows: &[View<f32, L>],
    lane: usize,
    mut registers: ViewMut<f32, impl FixedRank>,
) {
    for (index, register) in registers.iter_mut().enumerate() {
        let element = LdMatrixX4.destination().offset((lane, index % 8)) as usize;
        *register = rows[element / 8][index / 8 * 8 + element % 8];
    }
}

/// What `mma.m16n8k16` does for one warp, by the fragment tables of the PTX manual.
fn warp_mma(
    a: impl Fn(usize, usize) -> f32,
    b: impl Fn(usize, usize) -> f32,
    mut add: impl FnMut(usize, usize, f32),
) {
    for (row, column, k) in col_major((16, 8, 16)).coordinates() {
        let left = a(row % 8 * 4 + k % 8 / 2, k % 2 + row / 8 * 2 + k / 8 * 4);
        let right = b(column * 4 + k % 8 / 2, k % 2 + k / 8 * 2);
        add(row % 8 * 4 + column / 2, column % 2 + row / 8 * 2, left * right);
    }
}

/// `C = A Bᵀ`, through swizzled stages of shared memory, `ldmatrix` and tensor cores.
fn sgemm_sm80(
    (a, b): (View<f32, impl FixedRank>, View<f32, impl FixedRank>),
    c: ViewMut<f32, impl FixedRank>,
    swizzled_atom: impl FixedRank,
    copy: TiledCopy<impl PlainLayout, impl IntTuple>,
    mma: TiledMma<impl MmaAtom, impl PlainLayout>,
) {
    let stages = swizzled_atom.tile_to_shape(ints!((32, 32, 2)));
    let (mut shared_a, mut shared_b) = (Array::zeros(stages), Array::zeros(stages));
    let (load_a, load_b) = (mma.a(), mma.b().tile_to_shape(ints!((32, 16))));
    for ((i, j), c) in c.tiles_mut(ints!((32, 32))) {
        let (a, b) = (
            a.masked().local_tile(ints!((32, 32)), (i, ..)),
            b.masked().local_tile(ints!((32, 32)), (j, ..)),
        );
        let c = c.masked();
        let mut sums = vec![
            Array::<f32, _>::zeros(c.view().partition(mma.c(), 0).fragment_layout());
            mma.threads()
        ];
        let [_, _, steps] = a.mode_sizes();
        for step in 0..steps {
            let stage = (.., .., step % 2);
            for (from, mut to) in
                a.fix((.., .., step)).shares(copy).zip(shared_a.view_mut().fix(stage).shares(copy))
            {
                from.load_into(&mut to, 0.0);
            }
            for (from, mut to) in
                b.fix((.., .., step)).shares(copy).zip(shared_b.view_mut().fix(stage).shares(copy))
            {
                from.load_into(&mut to, 0.0);
            }
            let (a, b) = (shared_a.fix(stage), shared_b.fix(stage));
            let rows_a: Vec<_> = a.shares(load_a.source(LdMatrixX4)).collect();
            let rows_b: Vec<_> = b.shares(load_b.source(LdMatrixX4)).collect();
            for (warp, sums) in sums.chunks_mut(32).enumerate() {
                let mut a = vec![Array::zeros(a.partition(mma.a(), 0).fragment_layout()); 32];
                let mut b = vec![Array::zeros(b.partition(mma.b(), 0).fragment_layout()); 32];
                for lane in 0..32 {
                    load_matrices(
                        &rows_a[32 * warp..],
                        lane,
                        a[lane].view_mut().retile(mma.a(), load_a.destination(LdMatrixX4)),
                    );
                    load_matrices(
                        &rows_b[32 * warp..],
                        lane,
                        b[lane].view_mut().retile(mma.b(), load_b.destination(LdMatrixX4)),
                    );
                }
                for (m, n, k) in
                    col_major((a[0].mode_size(1), b[0].mode_size(1), a[0].mode_size(2)))
                        .coordinates()
                {
                    warp_mma(
                        |lane, value| a[lane][(value, m, k)],
                        |lane, value| b[lane][(value, n, k)],
                        |lane, value, product| sums[lane][(value, m, n)] += product,
                    );
                }
            }
        }
        c.shares(mma.c()).zip(&sums).for_each(|(mut share, sums)| share.store_from(sums));
    }
}

type Matrix = Layout!((?, ?):(?, 1));

/// Small integers keep every sum exact.
fn check_product(
    kernel: impl FnOnce((View<f32, Matrix>, View<f32, Matrix>), ViewMut<f32, Matrix>),
) {
    let (m, n, k) = (37, 19, 41);
    let a =
        Owned::from_fn(row_major((m, k)), |(i, l)| ((7 * i + 3 * l) % 11) as f32 - 5.0).unwrap();
    let b =
        Owned::from_fn(row_major((n, k)), |(j, l)| ((5 * j + l * l) % 13) as f32 - 6.0).unwrap();
    let mut c = Owned::from_fn(row_major((m, n)), |_| f32::NAN).unwrap();
    kernel((a.view(), b.view()), c.view_mut());
    for ((i, j), &found) in c.indexed_iter() {
        assert_eq!(found, (0..k).map(|l| a[(i, l)] * b[(j, l)]).sum::<f32>(), "at ({i}, {j})");
    }
}

#[test]
fn sgemm_1_of_ragged_matrices() {
    check_product(|operands, c| {
        sgemm_1(operands, c, ints!((16, 16, 8)), (layout!((8, 2):(1, 8)), layout!((4, 4):(4, 1))))
    });
}

#[test]
fn sgemm_sm80_of_ragged_matrices() {
    let atom = Swizzle::<2, 3, 3>.over(layout!((8, 32):(32, 1)));
    let copy = tiled_copy(layout!((32, 4):(4, 1)), layout!((1, 8):(0, 1)), ints!(8));
    check_product(|operands, c| {
        sgemm_sm80(operands, c, atom, copy, TiledMma::new(Sm80M16N8K16F16, layout!((2, 2):(1, 2))))
    });
}
