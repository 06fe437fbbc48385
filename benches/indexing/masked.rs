//! Threads at a ragged edge: masked partitions, beside a mask by hand.
//!
//! A matrix of run-time size is cut into tiles of 32 by 32, for 8 by 8 threads. Each thread is a call, as on a GPU.

use super::{Case, Loop, view, view_mut, written};
use ndarray::{ArrayView2, ArrayViewMut2};
use std::hint::black_box;
use tile_algebra::{layout::tiled_copy, prelude::*};

type Matrix = Layout!((?, ?):(?, 1));
type Pair = (usize, usize);

fn size() -> Pair {
    black_box((100, 118))
}

#[inline(always)]
fn launch(mut thread: impl FnMut(Pair, usize) -> u32) -> u32 {
    let ((rows, columns), mut total) = (size(), 0u32);
    for i in 0..rows.div_ceil(32) {
        for j in 0..columns.div_ceil(32) {
            (0..64).for_each(|index| total = total.wrapping_add(thread((i, j), index)));
        }
    }
    total
}

#[inline(always)]
fn total(element: impl Fn(usize, usize) -> Option<u32>) -> u32 {
    super::cases::total([4, 4], |i, j| element(i, j).unwrap_or(0))
}

/// A thread's element `(i, j)`, where the threads are interleaved.
#[inline(always)]
fn raked(block: Pair, thread: usize, i: usize, j: usize) -> Pair {
    (32 * block.0 + thread / 8 + 8 * i, 32 * block.1 + thread % 8 + 8 * j)
}

/// The same, where each holds 4 adjacent elements of a row.
#[inline(always)]
fn in_vectors(block: Pair, thread: usize, i: usize, j: usize) -> Pair {
    (32 * block.0 + thread / 8 + 8 * i, 32 * block.1 + 4 * (thread % 8) + j)
}

#[inline(always)]
fn offset((rows, columns, pitch): (usize, usize, usize), (row, column): Pair) -> Option<usize> {
    (row < rows && column < columns).then(|| row * pitch + column)
}

#[inline(never)]
fn typed_sum(matrix: &View<u32, Matrix>, block: Pair, thread: usize) -> u32 {
    let share = matrix
        .masked()
        .local_tile(ints!((32, 32)), block)
        .local_partition(layout!((8, 8):(8, 1)), thread);
    total(|i, j| share.get((i, j)).copied())
}

#[inline(never)]
unsafe fn by_hand_sum(
    from: *const u32,
    shape: &(usize, usize, usize),
    block: Pair,
    thread: usize,
) -> u32 {
    // SAFETY: the caller's buffer holds the matrix, and the mask keeps to it.
    total(|i, j| offset(*shape, raked(block, thread, i, j)).map(|at| unsafe { *from.add(at) }))
}

#[inline(never)]
fn ndarray_sum(matrix: &ArrayView2<u32>, block: Pair, thread: usize) -> u32 {
    total(|i, j| matrix.get(raked(block, thread, i, j)).copied())
}

#[inline(never)]
fn typed_copy(from: &View<u32, Matrix>, to: &mut ViewMut<u32, Matrix>, block: Pair, thread: usize) {
    let copy = tiled_copy(layout!((8, 8):(8, 1)), layout!((1, 4):(0, 1)), ints!(4));
    let from = from.masked().local_tile(ints!((32, 32)), block).partition(copy, thread);
    let mut registers = Array::zeros(from.fragment_layout());
    from.load_into(&mut registers, 0);
    to.view_mut()
        .masked()
        .local_tile(ints!((32, 32)), block)
        .partition(copy, thread)
        .store_from(&registers);
}

/// Loads all of a thread's elements, and then stores them.
#[inline(always)]
fn through_registers(
    block: Pair,
    thread: usize,
    load: impl Fn(Pair) -> Option<u32>,
    mut store: impl FnMut(Pair, u32),
) {
    let (place, mut registers) = (|index| in_vectors(block, thread, index / 4, index % 4), [0; 16]);
    (0..16).for_each(|index| registers[index] = load(place(index)).unwrap_or(0));
    (0..16).for_each(|index| store(place(index), registers[index]));
}

#[inline(never)]
unsafe fn by_hand_copy(
    from: *const u32,
    to: *mut u32,
    shapes: &[(usize, usize, usize); 2],
    block: Pair,
    thread: usize,
) {
    let shapes = *shapes;
    through_registers(
        block,
        thread,
        // SAFETY: the caller's buffers hold the matrices, and the masks keep to them.
        |place| offset(shapes[0], place).map(|at| unsafe { *from.add(at) }),
        // SAFETY: as above.
        |place, value| _ = offset(shapes[1], place).map(|at| unsafe { *to.add(at) = value }),
    );
}

#[inline(never)]
fn ndarray_copy(from: &ArrayView2<u32>, to: &mut ArrayViewMut2<u32>, block: Pair, thread: usize) {
    through_registers(
        block,
        thread,
        |place| from.get(place).copied(),
        |place, value| _ = to.get_mut(place).map(|to| *to = value),
    );
}

fn shape() -> (usize, usize, usize) {
    (size().0, size().1, size().1)
}

pub fn cases() -> [Case; 2] {
    [
        Case {
            name: "masked_sum/run-time",
            typed: |from, _| {
                let matrix = black_box(view(from, row_major(size())));
                launch(|block, thread| typed_sum(&matrix, block, thread))
            },
            by_hand: |from, _| {
                let shape = black_box(shape());
                // SAFETY: the input is larger than the matrix.
                launch(|block, thread| unsafe { by_hand_sum(from.as_ptr(), &shape, block, thread) })
            },
        },
        Case {
            name: "masked_copy/run-time",
            typed: |from, to| {
                let (from, mut to) =
                    black_box((view(from, row_major(size())), view_mut(to, row_major(size()))));
                launch(|block, thread| written(|| typed_copy(&from, &mut to, block, thread)))
            },
            by_hand: |from, to| {
                let (from, to, shapes) = black_box((from.as_ptr(), to.as_mut_ptr(), [shape(); 2]));
                launch(|block, thread| {
                    // SAFETY: both buffers are larger than the matrix.
                    written(|| unsafe { by_hand_copy(from, to, &shapes, block, thread) })
                })
            },
        },
    ]
}

pub const NDARRAY_SUM: Loop = |from, _| {
    let matrix = black_box(ArrayView2::from_shape(size(), from).unwrap());
    launch(|block, thread| ndarray_sum(&matrix, block, thread))
};

pub const NDARRAY_COPY: Loop = |from, to| {
    let from = black_box(ArrayView2::from_shape(size(), from).unwrap());
    let mut to = black_box(ArrayViewMut2::from_shape(size(), to).unwrap());
    launch(|block, thread| written(|| ndarray_copy(&from, &mut to, block, thread)))
};
