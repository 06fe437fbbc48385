//! Streams distant rows side by side, while it fetches their inputs.

use pulp::Simd;

use super::rows::{Addresses, Aligned, InnerLoop, Rows, Way, advanced, each};
use super::stream::{BURST, write_lines};
use crate::cpu::cache::{Fetch, stream_line};
use crate::cpu::plan::{INPUT, OPERANDS, OUTPUT};
use crate::cpu::scratch::{LINE, to_line};

/// The most rows that are read from memory side by side. It serves several streams faster than one.
const TEAM: usize = 4;

/// Distant rows that advance side by side. Their outputs start at the same place in a line.
#[derive(Clone, Copy)]
struct Team {
    size: usize,
    /// The rows from one member to the next, and as many bytes of each operand.
    gap: usize,
    distances: [isize; OPERANDS],
}

impl Team {
    #[inline(always)]
    fn next_member<L: InnerLoop>(&self, addresses: Addresses) -> Addresses {
        each::<L>(addresses, |operand, at| at.wrapping_offset(self.distances[operand]))
    }
}

/// The whole lines and the seams of any streamed rows.
pub(super) struct InTeams;

impl Way for InTeams {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        let (mut first, mut seams, has_seams) = (0, Seams::new(), rows.has_seams());
        while first < rows.count {
            let team = rows.team(rows.count - first);
            let (mut row, end) = (rows.chunk_at(first, 0), first + team.size * team.gap);
            for left in (0..team.gap).rev() {
                // SAFETY: the team's rows exist, and so do those after them, except after the last.
                unsafe {
                    let tails = rows.stream_rows(simd, inner, row, team);
                    row = rows.next_row::<L>(row);
                    if has_seams {
                        let size = team.size - usize::from(left == 0 && end == rows.count);
                        seams.stream(simd);
                        seams.fill::<S, L>(inner, [tails, row], Team { size, ..team });
                    }
                }
            }
            first = end;
        }
        // SAFETY: they are seams of these rows.
        unsafe { seams.stream(simd) }
    }
}

/// The unsafe methods need the type's invariants to hold, with `streams` set.
impl Rows {
    /// A long single row as several, which are then streamed side by side, and what is left of it.
    pub fn split(&self) -> Option<[Self; 2]> {
        let is_alone = self.streams && self.count == 1 && self.writes_edges == [true; 2];
        let parts = self.team_size();
        (is_alone && parts > 1 && self.length / (8 * parts) >= self.chunk).then(|| {
            let part = self.length / parts / self.chunk * self.chunk;
            let pitches = self.steps.map(|step| (part * step) as isize);
            let (starts, length) = (self.chunk_at(0, parts * part), self.length - parts * part);
            [
                Self { pitches, length: part, count: parts, ..*self },
                Self { starts, length, ..*self },
            ]
        })
    }

    #[inline]
    fn team_size(&self) -> usize {
        if self.fetches == [Fetch::Plain; OPERANDS] { 1 } else { TEAM }
    }

    /// The largest team that `count` rows can form.
    #[inline]
    fn team(&self, count: usize) -> Team {
        let period = self.period();
        let size = self.team_size().min(count / period).max(1);
        let gap = if size == 1 { count } else { count / size / period * period };
        Team { size, gap, distances: self.pitches.map(|pitch| pitch.wrapping_mul(gap as isize)) }
    }

    /// Streams the whole lines of a team's rows, given the first row. Gives where its lines end.
    #[inline(always)]
    unsafe fn stream_rows<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        row: Addresses,
        team: Team,
    ) -> Addresses {
        let (per_line, per_burst) = (LINE / L::SIZES[OUTPUT], BURST / L::SIZES[OUTPUT]);
        let head = to_line(row[OUTPUT]) / L::SIZES[OUTPUT];
        let start = advanced::<L>(row, head);
        let mut left = self.length.saturating_sub(head) / per_line * per_line;
        let widest = L::SIZES[INPUT..].iter().fold(1, |widest, &size| size.max(widest));
        let lead = (Fetch::AHEAD / widest).max(per_burst).min(self.length);
        let (mut at, mut in_chunk) = (start, self.chunk);
        while left > 0 {
            let (mut ahead, mut stretch) = (advanced::<L>(at, lead), left.min(in_chunk));
            if left > lead {
                stretch = stretch.min((left - lead).next_multiple_of(per_burst));
            } else {
                // What is due soon lies in the next row.
                let back = |k: usize, at: *mut u8| at.wrapping_sub(self.length * L::SIZES[k]);
                ahead = each::<L>(self.next_row::<L>(ahead), back);
            }
            // SAFETY: these lines lie in the rows. They end less than a line past a chunk, which
            // (2) allows for.
            let length = unsafe {
                if stretch >= per_burst {
                    self.take_turns::<S, L, BURST>(simd, inner, [at, ahead], stretch, team)
                } else {
                    self.take_turns::<S, L, LINE>(simd, inner, [at, ahead], stretch, team)
                }
            };
            (at, left, in_chunk) = (advanced::<L>(at, length), left - length, in_chunk - length);
            if in_chunk == 0 {
                at = each::<L>(at, |k, at| {
                    if k != OUTPUT && L::SIZES[k] > 0 && self.steps[k] == 0 { start[k] } else { at }
                });
                in_chunk = self.chunk;
            }
        }
        at
    }

    /// Does [`write_lines`] for each member in turn, as often as fits in `length` elements, and asks
    /// for as much of its inputs at `ahead`. Gives the number of elements that each has done.
    #[inline(always)]
    unsafe fn take_turns<S: Simd, L: InnerLoop, const BYTES: usize>(
        &self,
        simd: S,
        inner: &L,
        [mut at, mut ahead]: [Addresses; 2],
        length: usize,
        team: Team,
    ) -> usize {
        let per_turn = BYTES / L::SIZES[OUTPUT];
        for _ in 0..length / per_turn {
            let (mut member, mut later) = (at, ahead);
            for _ in 0..team.size {
                later = each::<L>(later, |operand, later| {
                    if operand != OUTPUT {
                        self.fetches[operand].run(later, per_turn * L::SIZES[operand]);
                    }
                    later.wrapping_offset(team.distances[operand])
                });
                // SAFETY: the caller's promise.
                unsafe { write_lines::<S, L, BYTES>(simd, inner, member) };
                member = team.next_member::<L>(member);
            }
            (at, ahead) = (advanced::<L>(at, per_turn), advanced::<L>(ahead, per_turn));
        }
        length / per_turn * per_turn
    }
}

/// The lines that a team's rows share with the rows after them. They are streamed a row late, as a
/// line cannot be read until its many small writes are done.
struct Seams {
    lines: Aligned<[[u8; LINE]; TEAM]>,
    /// Where the first belongs in the output, and the members whose lines are filled.
    first: *mut u8,
    team: Team,
}

impl Seams {
    #[inline(always)]
    fn new() -> Self {
        let team = Team { size: 0, gap: 0, distances: [0; OPERANDS] };
        Self { lines: Aligned::new(), first: core::ptr::null_mut(), team }
    }

    /// Computes them from the first member's tail, and the head that follows it.
    ///
    /// # Safety
    /// The team's tails and heads exist, in rows that [have seams](Rows::has_seams).
    #[inline(always)]
    unsafe fn fill<S: Simd, L: InnerLoop>(&mut self, inner: &L, ends: [Addresses; 2], team: Team) {
        let cut = ends[1][OUTPUT].addr() % LINE;
        let size = if cut == 0 { 0 } else { team.size };
        (self.first, self.team) = (ends[0][OUTPUT], Team { size, ..team });
        for side in 0..2 {
            let (mut at, bytes) = if side == 0 { (ends[0], 0..cut) } else { (ends[1], cut..LINE) };
            for member in 0..size {
                let place = self.lines.start().wrapping_add(member * LINE + bytes.start);
                // SAFETY: a tail or a head starts in a chunk and is shorter than a line, as (2) allows.
                unsafe {
                    inner.run::<S>([place, at[1], at[2], at[3]], bytes.len() / L::SIZES[OUTPUT])
                };
                at = team.next_member::<L>(at);
            }
        }
    }

    /// # Safety
    /// The rows of the last [`fill`](Self::fill) may still be streamed.
    #[inline(always)]
    unsafe fn stream<S: Simd>(&mut self, simd: S) {
        for member in 0..core::mem::take(&mut self.team.size) {
            let line = self.first.wrapping_offset(member as isize * self.team.distances[OUTPUT]);
            // SAFETY: a tail and a head have filled the line, and it is theirs in the output.
            unsafe { stream_line(simd, line, self.lines.start().add(member * LINE)) };
        }
    }
}
