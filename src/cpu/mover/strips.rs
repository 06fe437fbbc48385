//! Transposes a few long rows into consecutive memory, a strip of columns at a time.
//!
//! A strip stays in the first cache, and is streamed out before the next one is read.

use pulp::{Arch, Simd, WithSimd};

use super::{Ahead, Plane, Side, Step, choose};
use crate::cpu::cache::{PAGE, stream_line};
use crate::cpu::scratch::{Aligned, LINE, to_line};
use crate::cpu::simd;

/// Further rows would push each other's prefetched lines out of the second cache.
const MOST_ROWS: usize = 128;
/// The same, if they lie whole pages apart.
const MOST_COMPETING_ROWS: usize = 16;
/// A strip has as many lines of each row as fit in so many bytes, and at least one.
const STRIP_BYTES: usize = 4096;
/// A smaller plane spends too much of its time on starting and ending.
const LEAST_PLANE_BYTES: usize = 32 << 10;
/// How far along the rows their lines are asked for.
const DISTANCE: usize = 512;

/// Whether [`copy`] can take the first two loops of a nest that is ordered as its target is.
pub fn suits(to: Side<'_>, from: Side<'_>) -> bool {
    let [rows, along, ..] = to.nest.loops.as_slice() else { return false };
    let pitch = rows.strides[from.operand].unsigned_abs().wrapping_mul(from.memory.size);
    let most_rows = if pitch.is_multiple_of(PAGE) { MOST_COMPETING_ROWS } else { MOST_ROWS };
    (rows.strides[to.operand] == 1 && rows.continues_in(along, to.operand))
        && (rows.extent <= most_rows && along.strides[from.operand] == 1)
        && rows.extent * along.extent * to.memory.size >= LEAST_PLANE_BYTES
        && to.memory.size <= LINE
        && !(to.memory.is_swizzled() || from.memory.is_swizzled())
}

/// As [`transfer_streaming`](super::transfer_streaming).
///
/// # Safety
/// Also, the sides are part of a nest that [`suits`], and only their first two loops move.
pub unsafe fn copy(arch: Arch, to: Side<'_>, from: Side<'_>, ahead: isize) {
    let (cell, rows, columns) = (to.memory.size, to.nest.loops[0], to.nest.loops[1].extent);
    let pitch = rows.strides[from.operand].wrapping_mul(cell as isize);
    let inner = Step { extent: rows.extent, to: cell as isize, from: pitch };
    let outer = Step { extent: columns, to: (rows.extent * cell) as isize, from: cell as isize };
    let plane = Plane { cell, inner, outer, ahead: Ahead::Nothing };
    let [to, from] = [to, from].map(|side| side.memory.address(side.nest.start[side.operand]));
    let next_plane = ahead.wrapping_mul(cell as isize);
    simd::dispatch(arch, Strips { arch, plane, to, from, next_plane });
}

/// Only [`copy`] makes one, so the plane is as that asks.
struct Strips {
    arch: Arch,
    plane: Plane,
    to: *mut u8,
    from: *const u8,
    /// The bytes from this plane's source to that of the next.
    next_plane: isize,
}

impl Strips {
    /// At most `width` columns, from `column` on.
    #[inline(always)]
    fn strip(&self, column: usize, width: usize) -> Plane {
        let Plane { cell, outer, .. } = self.plane;
        let (length, left) = (outer.extent * cell, (outer.extent - column) * cell);
        let distance = DISTANCE.min(length);
        let turn = if left > distance { 0 } else { self.next_plane.wrapping_sub_unsigned(length) };
        let outer = Step { extent: width.min(outer.extent - column), ..outer };
        Plane { outer, ahead: Ahead::Later(turn.wrapping_add_unsigned(distance)), ..self.plane }
    }
}

impl WithSimd for Strips {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { arch, plane: Plane { cell, inner, outer, .. }, mut to, from, .. } = self;
        let width = (STRIP_BYTES / LINE / inner.extent).max(1) * (LINE / cell);
        // The line before the strip ends with the bytes that the previous strip has `left` over.
        let mut buffer = Aligned::<[u8; LINE + MOST_ROWS * LINE]>::new();
        let (start, mut left) = (buffer.start().wrapping_add(LINE), 0);
        for column in (0..outer.extent).step_by(width) {
            let strip = self.strip(column, width);
            let bytes = strip.outer.extent * inner.extent * cell;
            // SAFETY: the strip is part of the plane, and fits the buffer. The `left` bytes from
            // `next` on are then those that the target needs from `to` on.
            unsafe {
                choose(arch, &strip, true)(arch, &strip, start, from.add(column * cell));
                let mut next = start.sub(left);
                left += bytes;
                if to_line(to) > 0 {
                    let head = to_line(to).min(left);
                    to.copy_from_nonoverlapping(next, head);
                    (to, next, left) = (to.add(head), next.add(head), left - head);
                }
                while left >= LINE {
                    stream_line(simd, to, next);
                    (to, next, left) = (to.add(LINE), next.add(LINE), left - LINE);
                }
                start.sub(LINE).copy_from(start.add(bytes).sub(LINE), LINE);
            }
        }
        // SAFETY: these are the last bytes of the plane.
        unsafe { to.copy_from_nonoverlapping(start.sub(left), left) }
    }
}
