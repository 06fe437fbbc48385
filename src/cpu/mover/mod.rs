//! Moves a box of elements from one arrangement to another, knowing only their size.

mod cells;
mod narrow;
mod transpose;

use core::ops::Range;

use pulp::Arch;

use super::cache::prefetch;
use super::plan::{Loop, Memory, Nest, Offsets, walk};
use super::scratch::LINE;
use crate::tensor::Number;

/// Cells are copied across a shorter loop, not along it.
pub(super) const SHORTEST_LOOP: usize = 8;

const TO: usize = 0;
const FROM: usize = 1;

/// One operand of a nest.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub memory: &'a Memory,
    pub nest: &'a Nest,
    pub operand: usize,
}

/// A loop with its strides in bytes.
#[derive(Clone, Copy)]
struct Step {
    extent: usize,
    to: isize,
    from: isize,
}

impl Step {
    /// The steps that are left after some are `done`.
    fn without(self, done: usize) -> Self {
        Self { extent: self.extent - done, ..self }
    }
}

/// Two loops over cells, a cell being one element or a contiguous run of them.
#[derive(Clone, Copy)]
struct Plane {
    cell: usize,
    inner: Step,
    outer: Step,
    /// If the source is prefetched, the bytes from it to that of the next plane.
    ahead: Option<isize>,
}

impl Plane {
    /// Whether the target is contiguous along `inner`, and the source along `outer`.
    fn is_transpose(&self) -> bool {
        self.inner.to == self.cell as isize && self.outer.from == self.cell as isize
    }

    /// For a source that is read in bands of `rows`, each row being a step of `inner`. The next
    /// plane lies `ahead` bytes on.
    #[inline(always)]
    fn band(&self, from: *const u8, rows: Range<usize>, ahead: isize) -> Band {
        const DISTANCE: usize = 256;
        let (pitch, width) = (self.inner.from, self.outer.extent * self.cell);
        let row = |row: usize| from.wrapping_offset((row as isize).wrapping_mul(pitch));
        let next =
            if rows.end < self.inner.extent { row(rows.end) } else { from.wrapping_offset(ahead) };
        let distance = DISTANCE.min(width);
        Band { later: row(rows.start).wrapping_add(distance), next, turn: width - distance, pitch }
    }
}

/// Finds what a band of rows reads soon: further along them, or else at the start of the next band.
#[derive(Clone, Copy)]
struct Band {
    later: *const u8,
    next: *const u8,
    /// The first byte of a row for which that lies in the next band.
    turn: usize,
    pitch: isize,
}

impl Band {
    /// The line of the first row that is due soon after the one at byte `column`.
    #[inline(always)]
    fn due_after(&self, column: usize) -> *const u8 {
        let start = match column.checked_sub(self.turn) {
            None => self.later.wrapping_add(column),
            Some(column) => self.next.wrapping_add(column),
        };
        start.wrapping_add(LINE - 1)
    }

    /// Asks for the line at `address`, and those below it in `count` rows. Gives the row after them.
    #[inline(always)]
    fn fetch(&self, address: *const u8, count: usize) -> *const u8 {
        (0..count).fold(address, |address, _| {
            prefetch(address);
            address.wrapping_offset(self.pitch)
        })
    }

    /// A row may start inside a line, and then has one more than its length tells.
    #[inline(always)]
    fn fetch_first_lines(&self, column: usize, count: usize) {
        if column.wrapping_sub(self.turn) < LINE {
            self.fetch(self.next, count);
        }
    }
}

/// Copies the cells of a plane, given the addresses of its first cell.
///
/// # Safety
/// Every cell must be readable at `from` and writable at `to`, and the two must not overlap. The
/// plane must be the one that the function was chosen for.
type PlaneCopy = unsafe fn(Arch, &Plane, to: *mut u8, from: *const u8);

/// Copies each position of `from` to the same position of `to`. A loop that stands still in `to`
/// is taken once.
///
/// # Safety
/// The nests have equal extents, and the memories one element type. Every position is readable in
/// `from` and writable in `to`, and no element belongs to both.
pub(super) unsafe fn transfer(arch: Arch, to: Side<'_>, from: Side<'_>) {
    // SAFETY: the caller's promise.
    unsafe { transfer_ahead(arch, to, from, 0) }
}

/// As [`transfer`], and may prefetch the box that lies `ahead` elements further on in the source.
pub(super) unsafe fn transfer_ahead(arch: Arch, to: Side<'_>, from: Side<'_>, ahead: isize) {
    // SAFETY: the caller's promise.
    unsafe { move_planes(arch, to, from, ahead) }
}

/// A nest of the two sides alone, ordered as the target is, with no loop that stands still in that.
#[inline(always)]
fn paired(to: Side<'_>, from: Side<'_>) -> Nest {
    let mut nest = Nest::default();
    (nest.start[TO], nest.start[FROM]) = (to.nest.start[to.operand], from.nest.start[from.operand]);
    for (target, source) in to.nest.loops.iter().zip(&from.nest.loops) {
        let strides = [target.strides[to.operand], source.strides[from.operand], 0, 0];
        if strides[TO] != 0 {
            nest.loops.push(Loop { extent: target.extent, strides });
        }
    }
    nest.face_forwards(TO);
    nest.simplify(TO);
    nest
}

/// # Safety
/// As [`transfer_streaming`] if `streams`, else as [`transfer`].
unsafe fn move_planes(arch: Arch, to: Side<'_>, from: Side<'_>, ahead: isize) {
    let mut nest = paired(to, from);
    let (to, from) = (to.memory, from.memory);
    if to.size == 0 {
        return;
    }
    if to.is_swizzled() || from.is_swizzled() {
        return walk(&nest.loops, nest.start, &mut |at| {
            // SAFETY: the caller vouches for each position.
            unsafe { cells::copy_one(to.address(at[TO]), from.address(at[FROM]), to.size) }
        });
    }
    let mut plane = take_plane(&mut nest, to.size);
    plane.ahead = (ahead != 0).then_some(0);
    nest.loops.sort_unstable_by_key(|each| each.distance(FROM));
    let copy = choose(arch, &plane, from.is_plain);
    let mut copy = |at: Offsets, next: isize| {
        let (target, source) = (to.address(at[TO]), from.address(at[FROM]));
        if let Some(ahead) = &mut plane.ahead {
            *ahead = from.address(next).addr().wrapping_sub(source.addr()) as isize;
        }
        // SAFETY: the plane and the remaining loops together span the caller's positions.
        unsafe { copy(arch, &plane, target, source) }
    };
    // Each plane waits until the place of the next is known.
    let mut waiting = None;
    walk(&nest.loops, nest.start, &mut |next| {
        if let Some(at) = waiting.replace(next) {
            copy(at, next[FROM]);
        }
    });
    if let Some(at) = waiting {
        copy(at, nest.start[FROM].wrapping_add(ahead));
    }
}

/// Sets `to[i * to_pitch + j]` to `from[j * from_pitch + i]`, for `i < rows` and `j < columns`.
///
/// # Safety
/// Those elements are readable in `from` and writable in `to`, and none belongs to both.
pub(super) unsafe fn transpose_plane<T: Number>(
    arch: Arch,
    to: *mut T,
    to_pitch: isize,
    from: *const T,
    from_pitch: isize,
    (rows, columns): (usize, usize),
) {
    let size = size_of::<T>() as isize;
    let inner = Step { extent: columns, to: size, from: from_pitch.wrapping_mul(size) };
    let outer = Step { extent: rows, to: to_pitch.wrapping_mul(size), from: size };
    let plane = Plane { cell: size_of::<T>(), inner, outer, ahead: None };
    // SAFETY: the plane spans the caller's elements, and numbers are plain.
    unsafe { choose(arch, &plane, true)(arch, &plane, to.cast(), from.cast()) }
}

fn choose(arch: Arch, plane: &Plane, is_plain: bool) -> PlaneCopy {
    let in_registers = || if is_plain { transpose::choose(arch, plane) } else { None };
    narrow::choose_splat(plane).or_else(in_registers).unwrap_or_else(|| cells::choose(plane))
}

/// Removes the loops that make the best plane: the target's fastest, and the source's.
fn take_plane(nest: &mut Nest, size: usize) -> Plane {
    let is_run = nest.loops[0].strides[..=FROM] == [1, 1];
    let cell = if is_run { size * nest.loops.remove(0).extent } else { size };
    let mut take = |operand| {
        let places = 0..nest.loops.len();
        let fastest = places.min_by_key(|&place| nest.loops[place].distance(operand));
        let Loop { extent, strides } = fastest.map_or(Loop::ONCE, |place| nest.loops.remove(place));
        Step { extent, to: strides[TO] * size as isize, from: strides[FROM] * size as isize }
    };
    Plane { cell, inner: take(TO), outer: take(FROM), ahead: None }
}
