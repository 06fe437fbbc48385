//! Fetches what will be transposed next, while earlier results are written.
//!
//! Streamed stores leave the way from memory idle, and transposing would otherwise wait for it.

use std::vec::Vec;

use crate::cpu::cache::{STREAMS, prefetch_early};
use crate::cpu::parallel::Share;
use crate::cpu::plan::{Loop, Loops, Memory, Nest, OPERANDS, walk};
use crate::cpu::scratch::LINE;

/// Longer runs are listed in parts, so that even one forms a team.
const LONGEST_RUN_BYTES: usize = 4096;
/// The price of asking for one line of each run in a team.
const TURN_COST: usize = 256;

/// The equally long runs of bytes that an input has in a tile.
#[derive(Default)]
pub struct Footprint {
    /// The loops that they were listed for.
    loops: Loops,
    /// Where each begins, from the start of the tile. They are whole teams.
    starts: Vec<isize>,
    /// The most lines that one can touch.
    lines: usize,
}

impl Footprint {
    /// Spreads what `input` has in `tile` over so many `steps`.
    pub fn lookahead(
        &mut self,
        tile: &Nest,
        (input, memory): (usize, &Memory),
        steps: usize,
    ) -> Lookahead<'_> {
        if self.loops != tile.loops {
            self.list(tile, input, memory.size);
        }
        let teams = self.starts.as_chunks().0;
        Lookahead {
            origin: memory.address(tile.start[input]),
            teams,
            length: self.lines * LINE,
            income: (teams.len() * self.lines * TURN_COST).div_ceil(steps.max(1)),
            ..Lookahead::NONE
        }
    }

    fn list(&mut self, tile: &Nest, input: usize, element_size: usize) {
        let moves = tile.loops.iter().filter(|each| each.strides[input] != 0);
        let alone = moves.map(|each| Loop { strides: [each.strides[input], 0, 0, 0], ..*each });
        let mut own = Nest { start: [0; OPERANDS], loops: alone.collect() };
        own.face_forwards(0);
        own.simplify(0);
        self.loops.clone_from(&tile.loops);
        self.starts.clear();
        let step = own.loops[0].strides[0].unsigned_abs().saturating_mul(element_size);
        // Scattered elements would need a run each.
        if step > LINE || element_size == 0 {
            return;
        }
        let bytes = (own.loops[0].extent - 1) * step + element_size;
        let part = bytes.div_ceil(bytes.div_ceil(LONGEST_RUN_BYTES));
        self.lines = (part - 1).div_ceil(LINE) + 1;
        walk(&own.loops[1..], own.start, &mut |at| {
            let start = at[0].wrapping_mul(element_size as isize);
            let parts = (0..bytes).step_by(part);
            self.starts.extend(parts.map(|done| start.wrapping_add_unsigned(done)));
        });
        self.starts.resize(self.starts.len().next_multiple_of(STREAMS), self.starts[0]);
    }
}

/// Asks for the lines of some runs, a few at a time. The addresses need not be valid.
#[derive(Clone, Copy)]
pub struct Lookahead<'a> {
    origin: *const u8,
    /// Those that are not finished.
    teams: &'a [[isize; STREAMS]],
    /// The bytes to ask for in each run, and how many of them are done in the first team.
    length: usize,
    done: usize,
    /// What each step adds to the savings, from which turns are paid.
    income: usize,
    savings: usize,
}

impl Lookahead<'_> {
    pub const NONE: Self =
        Self { origin: core::ptr::null(), teams: &[], length: 0, done: 0, income: 0, savings: 0 };

    /// Only a share of the runs, at the same pace.
    pub fn share(self, share: Share) -> Self {
        Self { teams: &self.teams[share.of(self.teams.len())], ..self }
    }

    #[inline(always)]
    pub fn step(&mut self) {
        self.step_with(prefetch_early);
    }

    #[inline(always)]
    fn step_with(&mut self, mut ask: impl FnMut(*const u8)) {
        self.savings += self.income;
        while self.savings >= TURN_COST {
            self.savings -= TURN_COST;
            let [team, rest @ ..] = self.teams else { return };
            let column = self.origin.wrapping_add(self.done);
            team.iter().for_each(|&start| ask(column.wrapping_offset(start)));
            self.done += LINE;
            if self.done == self.length {
                (self.teams, self.done) = (rest, 0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cpu::plan::INPUT;

    /// The lines that each of `parts` shares asks for, in its part of the steps.
    fn asked(lookahead: Lookahead<'_>, steps: usize, parts: usize) -> BTreeSet<usize> {
        let mut lines = BTreeSet::new();
        for index in 0..parts {
            let mut share = lookahead.share(Share { index, parts });
            for _ in 0..steps / parts {
                share.step_with(|address| _ = lines.insert(address.addr() / LINE));
            }
        }
        lines
    }

    #[test]
    fn steps_ask_for_every_line_of_a_tile_and_few_others() {
        let mut memory = Memory::NONE.moved_to(core::ptr::without_provenance_mut((1 << 30) + 20));
        memory.size = 4;
        let mut footprint = Footprint::default();
        let cases: [(&[(usize, isize)], usize); 5] = [
            (&[(128, 4096), (256, 1)], 4),
            (&[(13, -5000), (301, -1)], 2),
            (&[(64, 300), (300, 1)], 1),
            (&[(5, 90_000), (7, 0), (200, 3), (3, 1000)], 1),
            (&[(1, 1), (3000, 1)], 1),
        ];
        for (loops, parts) in cases {
            let loops = loops.iter().map(|&(extent, by)| Loop { extent, strides: [1, by, 0, 0] });
            let tile = Nest { start: [0, 77, 0, 0], loops: loops.collect() };
            let mut needed = BTreeSet::new();
            walk(&tile.loops, tile.start, &mut |at| {
                needed.insert(memory.address(at[INPUT]).addr() / LINE);
            });
            let lookahead = footprint.lookahead(&tile, (INPUT, &memory), 200);
            let all = asked(lookahead, 200, parts);
            assert!(all.is_superset(&needed) && all.len() <= needed.len() * 9 / 8, "{tile:?}");
            assert!(asked(lookahead, 100, 1).len() <= all.len() * 2 / 3, "{tile:?}");
        }
    }
}
