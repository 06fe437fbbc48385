//! Transposes a few long rows into consecutive memory, a strip of columns at a time.
//!
//! A strip stays in the first cache, and is streamed out before the next one is read.

#[forbid(unsafe_code)]
mod scout;
#[cfg(target_arch = "x86_64")]
mod unbuffered;

use pulp::{Arch, Simd, WithSimd};

use self::scout::Scout;
use super::{Plane, Side, Step, choose};
use crate::cpu::cache::stream_line;
use crate::cpu::scratch::{Aligned, LINE, to_line};
use crate::cpu::simd;

/// With further rows, a block would have too little of each for memory to serve it quickly.
const MOST_ROWS: usize = 128;
/// A strip has as many lines of each row as fit in so many bytes, and at least one.
const STRIP_BYTES: usize = 4096;
const _: () = assert!(STRIP_BYTES <= MOST_ROWS * LINE, "any strip must fit the buffer");
/// The shortest rows that make up for the work at the ends of a plane.
const LEAST_ROW_BYTES: usize = 2048;

/// The columns of a strip.
fn width(rows: usize, cell: usize) -> usize {
    (STRIP_BYTES / LINE / rows).max(1) * (LINE / cell)
}

/// Whether [`copy`] can take the first two loops of a nest that is ordered as its target is.
pub fn suits(to: Side<'_>, from: Side<'_>) -> bool {
    let [rows, along, ..] = to.nest.loops.as_slice() else { return false };
    (rows.strides[to.operand] == 1 && rows.continues_in(along, to.operand))
        && (rows.extent <= MOST_ROWS && along.strides[from.operand] == 1)
        && (1..=LINE).contains(&to.memory.size)
        && along.extent >= LEAST_ROW_BYTES / to.memory.size
        && !(to.memory.is_swizzled() || from.memory.is_swizzled())
}

/// As [`transfer_streaming`](super::transfer_streaming).
///
/// # Safety
/// Also, the sides are part of a nest that [`suits`]. Only their first two loops move, and they have
/// all of the first.
pub unsafe fn copy(arch: Arch, to: Side<'_>, from: Side<'_>, ahead: isize) {
    let (cell, rows, columns) = (to.memory.size, to.nest.loops[0], to.nest.loops[1].extent);
    debug_assert!(rows.continues_in(&to.nest.loops[1], to.operand));
    let pitch = rows.strides[from.operand].wrapping_mul(cell as isize);
    let inner = Step { extent: rows.extent, to: cell as isize, from: pitch };
    let outer = Step { extent: columns, to: (rows.extent * cell) as isize, from: cell as isize };
    let plane = Plane { cell, inner, outer, ahead: None };
    let [to, from] = [to, from].map(|side| side.memory.address(side.nest.start[side.operand]));
    let next_plane = ahead.wrapping_mul(cell as isize);
    let strips = Strips { arch, plane, to, from, next_plane };
    #[cfg(target_arch = "x86_64")]
    if strips.copy_unbuffered() {
        return;
    }
    simd::dispatch(arch, strips);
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

impl WithSimd for Strips {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { arch, plane: Plane { cell, inner, outer, .. }, mut to, from, .. } = self;
        let width = width(inner.extent, cell);
        // The line before the strip ends with the bytes that the previous strip has `left` over.
        let mut buffer = Aligned::<[u8; LINE + MOST_ROWS * LINE]>::new();
        let (start, mut left) = (buffer.start().wrapping_add(LINE), 0);
        let mut scout = Scout::new(&self.plane, from, self.next_plane);
        for column in (0..outer.extent).step_by(width) {
            let outer = Step { extent: width.min(outer.extent - column), ..outer };
            let strip = Plane { outer, ..self.plane };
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
                    scout.advance::<1>();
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
