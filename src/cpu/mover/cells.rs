//! Plane copies that are right for any type, as they never look at the bytes they move.

use core::mem::MaybeUninit;

use pulp::Arch;

use super::transpose::LANE;
use super::{Plane, PlaneCopy, SHORTEST_LOOP};
use crate::cpu::cache::prefetch_run;
use crate::cpu::simd::vectorize_narrow;

/// The best copy for a plane that is no SIMD transpose.
pub(super) fn choose(plane: &Plane) -> PlaneCopy {
    match plane.cell {
        1 => choose_for::<u8>(plane),
        2 => choose_for::<u16>(plane),
        4 => choose_for::<u32>(plane),
        8 => choose_for::<u64>(plane),
        16 => exact::<[u8; 16]>,
        32 => exact::<[u8; 32]>,
        3 => overlapping::<[u8; 2]>,
        5..8 => overlapping::<[u8; 4]>,
        9..16 => overlapping::<[u8; 8]>,
        17..32 => overlapping::<[u8; 16]>,
        33..=64 => overlapping::<[u8; 32]>,
        65..=128 => overlapping::<[u8; 64]>,
        _ => long,
    }
}

/// Picks out the patterns that the compiler vectorises once it knows their strides.
fn choose_for<C>(plane: &Plane) -> PlaneCopy {
    let (&Plane { inner, outer, .. }, cell) = (plane, plane.cell as isize);
    let writes_rows = inner.to == cell;
    let weaves = plane.is_transpose() && outer.to == cell * inner.extent as isize;
    let unweaves = plane.is_transpose() && inner.from == cell * outer.extent as isize;
    match (inner.extent, outer.extent) {
        (2, _) if weaves => weave::<C, 2>,
        (3, _) if weaves => weave::<C, 3>,
        (4, _) if weaves => weave::<C, 4>,
        (_, 2) if unweaves => unweave::<C, 2>,
        (_, 3) if unweaves => unweave::<C, 3>,
        (_, 4) if unweaves => unweave::<C, 4>,
        (8.., _) if writes_rows && inner.from == 0 => stepping::<C, 0>,
        (8.., _) if writes_rows && inner.from == -cell => stepping::<C, -1>,
        (8.., _) if writes_rows && inner.from == 2 * cell => stepping::<C, 2>,
        _ => exact::<C>,
    }
}

/// # Safety
/// As `copy_nonoverlapping` of `size_of::<C>()` bytes.
#[inline(always)]
unsafe fn copy_as<C>(to: *mut u8, from: *const u8) {
    // SAFETY: the caller's promise; `MaybeUninit` carries padding and pointers unchanged.
    unsafe {
        to.cast::<MaybeUninit<C>>().write_unaligned(from.cast::<MaybeUninit<C>>().read_unaligned());
    }
}

/// # Safety
/// As `copy_nonoverlapping` of `size` bytes.
#[inline]
pub(super) unsafe fn copy_one(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: each arm copies `size` bytes.
    unsafe {
        match size {
            2 => copy_as::<u16>(to, from),
            4 => copy_as::<u32>(to, from),
            _ => to.copy_from_nonoverlapping(from, size),
        }
    }
}

/// Calls `copy` with the addresses of each cell.
#[inline(always)]
fn each_cell(plane: &Plane, to: *mut u8, from: *const u8, copy: impl Fn(*mut u8, *const u8)) {
    let (mut inner, mut outer, ahead) = (plane.inner, plane.outer, plane.ahead);
    // A tile that is being staged goes in the order of its source, as scratch memory is near.
    let follows_source = ahead.is_some() && outer.from.unsigned_abs() < inner.from.unsigned_abs();
    if (inner.extent < SHORTEST_LOOP && inner.extent < outer.extent)
        || (follows_source && outer.extent >= SHORTEST_LOOP)
    {
        (inner, outer) = (outer, inner);
    }
    for row in 0..outer.extent as isize {
        let mut to = to.wrapping_offset(row * outer.to);
        let mut from = from.wrapping_offset(row * outer.from);
        if let Some(ahead) = ahead
            && inner.from == plane.cell as isize
        {
            prefetch_run(from.wrapping_offset(ahead), inner.extent * plane.cell);
        }
        for _ in 0..inner.extent {
            copy(to, from);
            (to, from) = (to.wrapping_offset(inner.to), from.wrapping_offset(inner.from));
        }
    }
}

/// Runs `work` with wide vectors if a `C` needs more than one narrow one.
#[inline(always)]
fn with_vectors_for<C>(arch: Arch, work: impl FnOnce()) {
    if const { size_of::<C>() > LANE } { vectorize_narrow(arch, work) } else { work() }
}

/// A [`PlaneCopy`] for cells as large as `C`.
unsafe fn exact<C>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    // SAFETY: these are the addresses of a cell.
    let copy = |to, from| unsafe { copy_as::<C>(to, from) };
    with_vectors_for::<C>(
        arch,
        #[inline(always)]
        move || each_cell(plane, to, from, copy),
    );
}

/// A [`PlaneCopy`] for cells between once and twice as large as `C`.
unsafe fn overlapping<C>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let last = plane.cell - size_of::<C>();
    // SAFETY: both copies lie within the cell.
    let copy = move |to: *mut u8, from: *const u8| unsafe {
        copy_as::<C>(to, from);
        copy_as::<C>(to.add(last), from.add(last));
    };
    with_vectors_for::<C>(
        arch,
        #[inline(always)]
        move || each_cell(plane, to, from, copy),
    );
}

/// A [`PlaneCopy`] for any cell.
unsafe fn long(_: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    // SAFETY: these are the addresses of a cell.
    each_cell(plane, to, from, |to, from| unsafe { to.copy_from_nonoverlapping(from, plane.cell) });
}

/// A [`PlaneCopy`] into contiguous rows, from cells that lie `STEP` cells apart.
unsafe fn stepping<C, const STEP: isize>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let (Plane { inner, outer, .. }, cell) = (*plane, size_of::<C>() as isize);
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for row in 0..outer.extent as isize {
                // SAFETY: the offsets are those of the plane's cells.
                unsafe {
                    let (to, from) = (to.offset(row * outer.to), from.offset(row * outer.from));
                    for column in 0..inner.extent as isize {
                        copy_as::<C>(to.offset(column * cell), from.offset(column * STEP * cell));
                    }
                }
            }
        },
    );
}

/// A [`PlaneCopy`] from `N` contiguous rows into one that takes a cell from each in turn.
unsafe fn weave<C, const N: isize>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let (Plane { inner, outer, .. }, cell) = (*plane, size_of::<C>() as isize);
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for group in 0..outer.extent as isize {
                for row in 0..N {
                    let (target, source) =
                        ((group * N + row) * cell, row * inner.from + group * cell);
                    // SAFETY: the offsets are those of a cell of the plane.
                    unsafe { copy_as::<C>(to.offset(target), from.offset(source)) }
                }
            }
        },
    );
}

/// The inverse of [`weave`].
unsafe fn unweave<C, const N: isize>(arch: Arch, plane: &Plane, to: *mut u8, from: *const u8) {
    let (Plane { inner, outer, .. }, cell) = (*plane, size_of::<C>() as isize);
    vectorize_narrow(
        arch,
        #[inline(always)]
        move || {
            for group in 0..inner.extent as isize {
                // Reading the group before any write lets the compiler merge the reads.
                let mut cells = [const { MaybeUninit::<C>::uninit() }; 4];
                let cells = cells.as_mut_ptr().cast::<u8>();
                // SAFETY: the offsets are those of the plane's cells, and `N` is at most 4.
                unsafe {
                    for row in 0..N {
                        copy_as::<C>(
                            cells.offset(row * cell),
                            from.offset((group * N + row) * cell),
                        );
                    }
                    for row in 0..N {
                        copy_as::<C>(
                            to.offset(row * outer.to + group * cell),
                            cells.offset(row * cell),
                        );
                    }
                }
            }
        },
    );
}
