//! The simulator's own cost at ten times the work, counted in heap use, which does not depend on the machine.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tile_algebra::kernels;
use tile_algebra::npu::{Chip, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, matrix, numbers, run};

#[derive(Clone, Copy, Debug)]
struct Heap {
    allocations: usize,
    live: isize,
    peak: isize,
}

const UNUSED: Heap = Heap { allocations: 0, live: 0, peak: 0 };

thread_local!(static HEAP: Cell<Heap> = const { Cell::new(UNUSED) });

struct Counting;

fn count(allocations: usize, bytes: isize) {
    let heap = HEAP.get();
    let live = heap.live + bytes;
    HEAP.set(Heap { allocations: heap.allocations + allocations, live, peak: heap.peak.max(live) });
}

// SAFETY: every call goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The cores of a launch run on the caller's thread.
fn measure(launch: impl FnOnce() -> Outcome) -> (Heap, u64) {
    HEAP.set(UNUSED);
    let operations = launch().unwrap().operations();
    (HEAP.get(), operations)
}

#[track_caller]
fn assert_scales(at: impl Fn(usize) -> (Heap, u64)) {
    let ((once, work), (tenfold, more_work)) = (at(1), at(10));
    println!("{work} operations: {once:?}; {more_work} operations: {tenfold:?}");
    assert!(more_work >= 9 * work);
    assert!(tenfold.peak <= once.peak + once.peak / 50);
    assert!(tenfold.allocations <= 10 * once.allocations);
}

#[test]
fn a_longer_product_takes_no_more_memory() {
    assert_scales(|times| {
        let k = times * 150 * 16;
        let (a, b, mut c) = (matrix::<f16>(3, k), matrix::<f16>(k, 2), matrix::<f32>(3, 2));
        let mut npu = Npu::new(Chip::default());
        measure(|| {
            kernels::matmul_with(
                &mut npu,
                a.view(),
                b.view(),
                c.view_mut(),
                Tiling::new(16, 16, 16),
            )
        })
    });
}

#[test]
fn more_passes_over_ragged_windows_take_no_more_memory() {
    let x = matrix::<f32>(3, 5);
    assert_scales(|times| {
        measure(|| {
            run(|core, Pipes { load, vector, .. }| {
                let tile = core.buffer(Ub, "tile", (8, 32))?;
                (0..times * 300).try_for_each(|pass| {
                    let window = tile.window((pass % 5, pass % 4 * 8), (3, 5))?;
                    load.copy(x.view(), window).and(core.barrier())?;
                    vector.abs(window, window).and(core.barrier())
                })
            })
        })
    });
}

/// With one item, the launch stays on this thread.
#[cfg(feature = "cpu")]
#[test]
fn no_instruction_allocates_on_the_cpu() {
    use tile_algebra::device::{Filters, Pixels};

    let (x, mut y) = (matrix::<f16>(24, 40), matrix::<f16>(40, 24));
    let image = Owned::from_vec(numbers::<f16>(2 * 16 * 9), row_major((2, 16, 3, 3))).unwrap();
    let mut allocations = |passes: usize| {
        HEAP.set(UNUSED);
        let launched = Cpu::new().launch([y.view_mut()], |core, mut outputs| {
            let (Pipes { load, feed, cube, fix, vector, store, .. }, mut y) =
                (core.pipes(), outputs.next().unwrap());
            let (input, output) =
                (core.ring(Ub, "in", (40, 24), 1)?, core.ring(Ub, "out", (40, 24), 1)?);
            let (x1, x0) =
                (core.ring(L1.nc1hwc0(), "x1", (9, 16), 1)?, core.ring(L0A, "x0", (1, 144), 1)?);
            let (w1, w0) =
                (core.ring(L1.zn(), "w1", (144, 2), 1)?, core.ring(L0B, "w0", (144, 2), 1)?);
            let (c0, sums) = (core.ring(L0C, "c0", (1, 2), 1)?, core.ring(Ub, "sums", (1, 2), 1)?);
            let (max, bytes) =
                (core.scratch::<f32>("max", (40, 1))?, core.scratch::<i8>("bytes", (40, 24))?);
            for _ in 0..passes {
                let tile = load.copy(x.view().transpose(), input.next())?;
                vector.eval(tile.expr().abs().reduce_rows(Reduction::Max), &max)?;
                vector.cast(&tile, &bytes)?;
                vector.add(&bytes, bytes.row(0)?, &bytes)?;
                store
                    .copy(vector.eval((tile.expr() - &max).exp(), output.next())?, y.view_mut())?;

                let map =
                    load.copy(Pixels(image.view().slice((0, 0, 0, 0), (1, 16, 3, 3))), x1.next())?;
                let lhs = feed.img2col(map, Img2Col::new((3, 3)), (0, 0), (1, 144), x0.next())?;
                let rhs = feed
                    .copy(load.copy(Filters::rows(image.view(), 0, 144), w1.next())?, w0.next())?;
                let mut sum = cube.zeroed(c0.next(), (1, 2));
                cube.mma(&mut sum, lhs, rhs)?;
                let _: LocalTile<i8> =
                    fix.store(sum.finish(), sums.next(), Epilogue::quantize(Quantizer::new(0.5)))?;
            }
            Ok(())
        });
        launched.unwrap();
        HEAP.get().allocations
    };
    allocations(1);
    assert_eq!(allocations(20), allocations(1));
}

#[cfg(all(feature = "cpu", feature = "rayon"))]
#[test]
fn more_adds_to_a_shared_output_take_no_more_memory_on_the_cpu() {
    let (x, mut y) = (matrix::<f32>(8, 300), matrix::<f32>(8, 300));
    let mut peak = |adds: usize| {
        HEAP.set(UNUSED);
        let launched =
            Cpu::new().launch_shared(vec![(); adds], y.view_mut(), |core, mut items, y| {
                let (Pipes { load, store, .. }, ring) =
                    (core.pipes(), core.ring(Ub, "ring", (8, 300), 1)?);
                items.try_for_each(|()| store.copy(load.copy(x.view(), ring.next())?, y.adding()))
            });
        launched.unwrap();
        HEAP.get().peak
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (once, tenfold) = pool.install(|| (peak(64), peak(640)));
    assert!(tenfold <= once, "{once} and {tenfold} bytes");
}
