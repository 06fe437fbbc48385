//! The simulator's own cost at ten times the work, counted in heap use, which does not depend on the machine.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tile_algebra::kernels;
use tile_algebra::npu::{Chip, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, matrix, run};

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
