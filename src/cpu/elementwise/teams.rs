//! Streams distant rows side by side, while it fetches their inputs.

use pulp::Simd;

use super::lookahead::Lookahead;
use super::mixed::write_pair;
use super::rows::{Addresses, InnerLoop, Rows, Way, advanced, each};
use super::stream::{BURST, write_lines};
use crate::cpu::cache::{Fetch, gains_from_mixing, stream_line};
use crate::cpu::plan::{OPERANDS, OUTPUT};
use crate::cpu::scratch::{Aligned, LINE, to_line};

/// About how many rows of inputs are read side by side. Memory serves several streams faster than one.
const TEAM: usize = 4;
/// The bytes that a member writes before the next one does. With a single burst, members that are
/// whole pages apart can halve the speed: each load waits for the store whose address looks the same.
pub const TURN: usize = 2 * BURST;
/// The bytes of output by which the input of a team that goes abreast is asked for early.
const FAR_AHEAD: usize = 2048;
const PAGE: usize = 4096;

/// Distant rows that advance side by side. Their outputs start at the same place in a line.
#[derive(Clone, Copy)]
struct Team {
    size: usize,
    /// The rows from one member to the next, and as many bytes of each operand.
    gap: usize,
    distances: [isize; OPERANDS],
    /// Whether it is full, and its rows suit [`Rows::go_abreast`].
    is_abreast: bool,
}

impl Team {
    #[inline(always)]
    fn next_member<L: InnerLoop>(&self, addresses: Addresses) -> Addresses {
        each::<L>(addresses, |operand, at| at.wrapping_offset(self.distances[operand]))
    }
}

/// Whether the members of a full team get a copy of the loop each. With vectors of a whole line, a
/// burst is so few instructions that those for taking turns cost up to half of its speed. With
/// narrower ones, turns of a single burst cost as much.
pub(super) const fn can_go_abreast<S: Simd, L: InnerLoop>() -> bool {
    size_of::<S::u8s>() == LINE && L::IS_LIGHT
}

/// The whole lines and the seams of any streamed rows. If it `MIXES`, so do teams that go abreast.
pub(super) struct InTeams<const MIXES: bool>;

impl<const MIXES: bool> Way for InTeams<MIXES> {
    #[inline(always)]
    unsafe fn run<S: Simd, L: InnerLoop>(rows: Rows, simd: S, inner: &L) {
        let (mut first, mut seams, has_seams) = (0, Seams::new(), rows.has_seams());
        let mut lookahead = rows.lookahead;
        // The next row's tail would wait for a late seam, whose address looks the same as its own.
        let is_prompt = rows.pitches[OUTPUT].unsigned_abs().is_multiple_of(PAGE);
        let may_go_abreast = can_go_abreast::<S, L>() && (MIXES || rows.suit_abreast());
        while first < rows.count {
            let team = rows.team(rows.count - first, may_go_abreast);
            let (mut row, end) = (rows.chunk_at(first, 0), first + team.size * team.gap);
            for left in (0..team.gap).rev() {
                // SAFETY: the team's rows exist, and so do those after them, except after the last.
                unsafe {
                    let tails =
                        rows.stream_rows::<S, L, MIXES>(simd, inner, row, team, &mut lookahead);
                    row = rows.next_row::<L>(row);
                    if has_seams {
                        let size = team.size - usize::from(left == 0 && end == rows.count);
                        seams.stream(simd);
                        seams.fill::<S, L>(inner, [tails, row], Team { size, ..team });
                        if is_prompt {
                            seams.stream(simd);
                        }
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
impl Rows<'_> {
    /// A long single row as several, which are then streamed side by side, and what is left of it.
    pub fn split(&self) -> Option<[Self; 2]> {
        let is_alone = self.streams && self.count == 1 && self.writes_edges == [true; 2];
        let gains = self.far_inputs() > 0 || gains_from_mixing(self.arch);
        (is_alone && gains && self.length / (8 * TEAM) >= self.chunk).then(|| {
            // Members that enter new pages together wait for them together.
            let chunk_bytes = self.chunk * self.steps[OUTPUT];
            let in_pages = self.chunk * (PAGE >> chunk_bytes.trailing_zeros().min(PAGE.ilog2()));
            let unit = if self.length / (8 * TEAM) >= in_pages { in_pages } else { self.chunk };
            let part = self.length / TEAM / unit * unit;
            let pitches = self.steps.map(|step| (part * step) as isize);
            let (starts, length) = (self.chunk_at(0, TEAM * part), self.length - TEAM * part);
            [Self { pitches, length: part, count: TEAM, ..*self }, Self { starts, length, ..*self }]
        })
    }

    #[inline]
    fn far_inputs(&self) -> usize {
        self.fetches.iter().filter(|&&fetch| fetch != Fetch::Plain).count()
    }

    #[inline]
    fn suit_abreast(&self) -> bool {
        self.far_inputs() > 0 && self.inputs_run_on()
    }

    /// Whether they are uncut, can form a full team, and would go faster if that mixed.
    #[inline]
    pub(super) fn suit_mixing(&self) -> bool {
        gains_from_mixing(self.arch)
            && self.writes_edges == [true; 2]
            && self.count >= TEAM * self.period()
            && self.inputs_run_on()
    }

    /// Whether what lies [`FAR_AHEAD`] in the far inputs is mostly what comes next.
    #[inline]
    fn inputs_run_on(&self) -> bool {
        let goes_on = |input: usize| {
            self.fetches[input] == Fetch::Plain
                || self.pitches[input] == (self.length * self.steps[input]) as isize
        };
        let is_long = self.length * self.steps[OUTPUT] >= 4 * FAR_AHEAD;
        is_long || (0..OPERANDS).all(goes_on)
    }

    /// The largest team that `count` rows can form.
    #[inline]
    fn team(&self, count: usize, may_go_abreast: bool) -> Team {
        let most = match self.far_inputs() {
            _ if may_go_abreast => TEAM,
            0 => 1,
            inputs => TEAM.div_ceil(inputs),
        };
        let period = self.period();
        let size = most.min(count / period).max(1);
        let gap = if size == 1 { count } else { self.gap(count / size / period * period) };
        let distances = self.pitches.map(|pitch| pitch.wrapping_mul(gap as isize));
        Team { size, gap, distances, is_abreast: may_go_abreast && size == TEAM }
    }

    /// The rows between members: `most`, or some periods fewer if members with short turns would
    /// then meet at the same place in their pages.
    #[inline]
    fn gap(&self, most: usize) -> usize {
        let is_apart = |gap: &usize| {
            let place = gap.wrapping_mul(self.pitches[OUTPUT].unsigned_abs()) % PAGE;
            (TURN..=PAGE - TURN).contains(&place)
        };
        let fewer = (most - most / 16..=most).rev().step_by(self.period()).take(4);
        let is_short = self.length * self.steps[OUTPUT] <= 2 * TURN;
        fewer.filter(|_| is_short).find(is_apart).unwrap_or(most)
    }

    /// Streams the whole lines of a team's rows, given the first row. Gives where its lines end.
    #[inline(always)]
    unsafe fn stream_rows<S: Simd, L: InnerLoop, const MIXES: bool>(
        &self,
        simd: S,
        inner: &L,
        row: Addresses,
        team: Team,
        lookahead: &mut Lookahead,
    ) -> Addresses {
        let (per_line, per_burst) = (LINE / L::SIZES[OUTPUT], BURST / L::SIZES[OUTPUT]);
        let per_turn = TURN / L::SIZES[OUTPUT];
        let head = to_line(row[OUTPUT]) / L::SIZES[OUTPUT];
        let start = advanced::<L>(row, head);
        let mut left = self.length.saturating_sub(head) / per_line * per_line;
        let (mut at, mut in_chunk) = (start, self.chunk);
        while left > 0 {
            let most = left.min(in_chunk);
            // SAFETY: these lines lie in the rows. They end less than a line past a chunk, which
            // (2) allows for.
            let length = unsafe {
                if const { can_go_abreast::<S, L>() } && team.is_abreast && most >= per_burst {
                    self.go_abreast::<S, L, MIXES>(simd, inner, at, most / per_burst, team);
                    most / per_burst * per_burst
                } else {
                    let length = if most < 2 * per_turn { most } else { per_turn };
                    let next = if length < left {
                        advanced::<L>(at, length)
                    } else {
                        self.next_row::<L>(row)
                    };
                    self.take_turns::<S, L>(simd, inner, [at, next], length, team, lookahead);
                    length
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

    /// Streams so many `bursts` of each member of a full team.
    #[inline(always)]
    unsafe fn go_abreast<S: Simd, L: InnerLoop, const MIXES: bool>(
        &self,
        simd: S,
        inner: &L,
        mut first: Addresses,
        bursts: usize,
        team: Team,
    ) {
        // With more inputs there are streams enough, and asking for them only slows them down.
        let announces = self.far_inputs() == 1;
        for _ in 0..bursts {
            let second = team.next_member::<L>(first);
            let third = team.next_member::<L>(second);
            let members: [_; TEAM] = [first, second, third, team.next_member::<L>(third)];
            // The compiler would not unroll a loop over the members.
            // SAFETY: the caller's promise.
            unsafe {
                if MIXES {
                    write_pair(simd, inner, members[0], members[1]);
                    write_pair(simd, inner, members[2], members[3]);
                } else {
                    self.stream_burst(simd, inner, members[0], announces);
                    self.stream_burst(simd, inner, members[1], announces);
                    self.stream_burst(simd, inner, members[2], announces);
                    self.stream_burst(simd, inner, members[3], announces);
                }
            }
            first = advanced::<L>(first, BURST / L::SIZES[OUTPUT]);
        }
    }

    #[inline(always)]
    unsafe fn stream_burst<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        at: Addresses,
        announces: bool,
    ) {
        if announces {
            self.announce::<L, BURST>(advanced::<L>(at, FAR_AHEAD / L::SIZES[OUTPUT]));
        }
        // SAFETY: the caller's promise.
        unsafe { write_lines::<S, L, BURST>(simd, inner, at) }
    }

    /// Streams `length` elements, which are whole lines, of each member in turn. Asks for as much
    /// of its inputs at `next`.
    #[inline(always)]
    unsafe fn take_turns<S: Simd, L: InnerLoop>(
        &self,
        simd: S,
        inner: &L,
        [mut member, mut next]: [Addresses; 2],
        length: usize,
        team: Team,
        lookahead: &mut Lookahead,
    ) {
        let (per_line, per_burst) = (LINE / L::SIZES[OUTPUT], BURST / L::SIZES[OUTPUT]);
        for _ in 0..team.size {
            let mut done = 0;
            while length - done >= per_burst {
                self.announce::<L, BURST>(advanced::<L>(next, done));
                lookahead.step();
                // SAFETY: the caller's promise.
                unsafe { write_lines::<S, L, BURST>(simd, inner, advanced::<L>(member, done)) };
                done += per_burst;
            }
            while done < length {
                self.announce::<L, LINE>(advanced::<L>(next, done));
                // SAFETY: the caller's promise.
                unsafe { write_lines::<S, L, LINE>(simd, inner, advanced::<L>(member, done)) };
                done += per_line;
            }
            member = team.next_member::<L>(member);
            next = each::<L>(next, |operand, at| at.wrapping_offset(team.distances[operand]));
        }
    }
}

/// The lines that a team's rows share with the rows after them. They are best streamed a row late,
/// as a line cannot be read until its many small writes are done.
struct Seams {
    lines: Aligned<[[u8; LINE]; TEAM]>,
    /// Where the first belongs in the output, and the members whose lines are filled.
    first: *mut u8,
    team: Team,
}

impl Seams {
    #[inline(always)]
    fn new() -> Self {
        let team = Team { size: 0, gap: 0, distances: [0; OPERANDS], is_abreast: false };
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
