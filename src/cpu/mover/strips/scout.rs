//! Asks for the source of a plane, a block of columns before it is transposed.
//!
//! A line that it leaves out stalls the copy, so it keeps exactly one block ahead, from each plane
//! into the next. The addresses need not be valid.

use crate::cpu::cache::{STREAMS, prefetch_early};
use crate::cpu::mover::Plane;
use crate::cpu::scratch::LINE;

/// Two blocks should fit the second cache.
const BLOCK_BYTES: usize = 128 << 10;
/// The most that a block takes of each row. Memory serves longer runs no faster.
const RUN_BYTES: usize = 4096;

/// Goes along a team of rows to the end of a block, and then along the next team. It starts with a
/// plane's second block, and ends with the first block of the next plane.
pub(super) struct Scout {
    /// The present line of the team's first row, and of the row whose turn it is.
    first: *const u8,
    due: *const u8,
    /// The rows of the team, and those whose turn is still to come.
    team: usize,
    waiting: usize,
    /// The lines after the present one that each row has in this block.
    left: usize,
    pitch: isize,
    teams: Teams,
}

struct Teams {
    plane: *const u8,
    next_plane: isize,
    rows: usize,
    /// The lines in a row of the plane, and in a row of a block.
    lines: usize,
    depth: usize,
    /// Where the next one starts.
    row: usize,
    line: usize,
}

impl Scout {
    /// For a plane that is read at `from`. The next one lies `next_plane` bytes on.
    #[inline(always)]
    pub fn new(
        &Plane { cell, inner, outer, .. }: &Plane,
        from: *const u8,
        next_plane: isize,
    ) -> Self {
        let (rows, lines) = (inner.extent, (outer.extent * cell).div_ceil(LINE));
        let blocks = lines.div_ceil((BLOCK_BYTES / rows).min(RUN_BYTES) / LINE);
        // Rows may start inside a line, which the block before has then fetched.
        let (plane, depth) = (from.wrapping_add(LINE - 1), lines.div_ceil(blocks));
        let teams = Teams { plane, next_plane, rows, lines, depth, row: rows, line: 0 };
        Self { first: plane, due: plane, team: 0, waiting: 0, left: 0, pitch: inner.from, teams }
    }

    /// Asks for `N` more lines. `N` divides the plane's rows, and [`STREAMS`].
    #[inline(always)]
    pub fn advance<const N: usize>(&mut self) {
        self.advance_with::<N>(prefetch_early);
    }

    #[inline(always)]
    fn advance_with<const N: usize>(&mut self, mut ask: impl FnMut(*const u8)) {
        if self.waiting == 0 {
            self.first = self.first.wrapping_add(LINE);
            if self.left == 0 {
                (self.first, self.team, self.left) = self.teams.next(self.pitch);
            }
            (self.due, self.waiting, self.left) = (self.first, self.team, self.left - 1);
        }
        self.waiting -= N;
        for _ in 0..N {
            ask(self.due);
            self.due = self.due.wrapping_offset(self.pitch);
        }
    }
}

impl Teams {
    /// The first line of the next team, its rows, and the lines that each has in the block.
    #[inline(always)]
    fn next(&mut self, pitch: isize) -> (*const u8, usize, usize) {
        if self.row == self.rows {
            (self.row, self.line) = (0, self.line + self.depth);
            if self.line >= self.lines {
                (self.plane, self.line) = (self.plane.wrapping_offset(self.next_plane), 0);
            }
        }
        let row = self.plane.wrapping_offset(pitch.wrapping_mul(self.row as isize));
        let size = STREAMS.min(self.rows - self.row);
        self.row += size;
        (row.wrapping_add(self.line * LINE), size, self.depth.min(self.lines - self.line))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::cpu::mover::Step;

    #[test]
    fn each_line_of_the_second_plane_is_asked_for_once_and_in_good_time() {
        const START: usize = 1 << 30;
        const NEXT_PLANE: usize = 1 << 24;
        for (rows, lines, pitch) in [(64, 196, 200), (60, 33, -40), (3, 1000, 1024), (128, 9, 9)] {
            let inner = Step { extent: rows, to: 4, from: pitch * LINE as isize };
            let outer = Step { extent: lines * LINE / 4, to: rows as isize * 4, from: 4 };
            let plane = Plane { cell: 4, inner, outer, ahead: None };
            // When each line is asked for, counted in lines that have been copied.
            let mut times = BTreeMap::new();
            for from in [START, START + NEXT_PLANE].map(core::ptr::without_provenance) {
                let mut scout = Scout::new(&plane, from, NEXT_PLANE as isize);
                for _ in 0..rows * lines {
                    scout.advance_with::<1>(|address| {
                        assert_eq!(times.insert(address.addr() / LINE, times.len()), None);
                    });
                }
            }
            for (row, line) in (0..rows).flat_map(|row| (0..lines).map(move |line| (row, line))) {
                let start = ((START + NEXT_PLANE) / LINE).wrapping_add_signed(row as isize * pitch);
                let (asked, read) = (times[&(start + line)], (lines + line) * rows);
                assert!(asked < read && (read - asked) * LINE <= 2 * BLOCK_BYTES, "{row} {line}");
            }
        }
    }
}
