//! Presents the elements of some outputs to the kernels, as matrices that suit a direction.

use smallvec::smallvec;

use super::fold::TEAM;
use super::rules::{Indices, Rule};
use super::strategy::{
    self, Direction, FOLDED_ROW_BYTES, LANES, LONGEST_RUN, STAGED_ELEMENTS, STAGED_WHOLE,
};
use super::{INDEX, Job, Partial, kernel};
use crate::cpu::cache::Fetch;
use crate::cpu::parallel::Share;
use crate::cpu::plan::{INPUT, Loop, Nest, OPERANDS, Offsets, size, walk};
use crate::cpu::port::{Area, Matrix, Port};

impl<R: Rule> Job<'_, R> {
    /// Merges a share of `piece`, at each position of `lanes`, into that position's state.
    pub(super) unsafe fn gather(
        &self,
        input: &mut Port<'_>,
        direction: Direction,
        partial: &mut Partial<R>,
        lanes: &[Loop],
        piece: Nest,
        share: Share,
    ) {
        // The kernel picks its own share of rows that it reads in place.
        let is_one_matrix = match (direction, &piece.loops[..]) {
            (Direction::Across, [_]) => input.is_direct(lanes),
            (Direction::Folded, &[rows]) => input.is_direct(&[lanes[0], rows]),
            _ => false,
        };
        let (piece, share) = match is_one_matrix {
            true => (Some(piece), share),
            false => (strategy::segment(&piece, share), Share::ALL),
        };
        let Some(piece) = piece else { return };
        let is_few_and_long = lanes[0].extent < TEAM
            && piece.loops[0].extent >= TEAM * LONGEST_RUN
            && input.is_direct(&piece.loops[..1]);
        // SAFETY: the caller's promise.
        unsafe {
            match direction {
                Direction::Along if is_few_and_long => {
                    self.in_parts(input, partial, lanes[0], piece)
                }
                Direction::Along => self.along(input, partial, lanes[0], &piece),
                Direction::Across => self.across(input, partial, lanes, &piece, share),
                Direction::Folded => self.folded(input, partial, lanes[0], piece, share),
            }
        }
    }

    unsafe fn read<'p>(&self, input: &'p mut Port<'_>, area: Area<'_>) -> Matrix<'p, R::Input> {
        let fetch = if input.is_direct(area.columns) { self.fetch } else { Fetch::Plain };
        // SAFETY: the port gives the rule's type, and stays borrowed.
        unsafe { input.read(area).of(fetch) }
    }

    /// As [`along`](Self::along), but with the parts of each long run as rows, which can form teams.
    unsafe fn in_parts(
        &self,
        input: &mut Port<'_>,
        partial: &mut Partial<R>,
        lanes: Loop,
        mut piece: Nest,
    ) {
        let (run, origin) = (piece.loops[0], piece.start);
        let whole = run.grouped(LONGEST_RUN);
        piece.loops[0].extent = LONGEST_RUN;
        for (lane, state) in partial.states.iter_mut().enumerate() {
            let mut all = Partial::<R> { states: smallvec![*state], count: partial.count };
            for (start, rows) in chunks(whole, lanes.advance(origin, lane), LANES) {
                let mut parts = Partial::new(rows.extent);
                // SAFETY: these parts lie in the piece, for this lane.
                unsafe { self.along(input, &mut parts, rows, &Nest::new(start, &piece.loops)) }
                for (row, &part) in parts.states.iter().enumerate() {
                    all.absorb(&[part], parts.count, rows.advance([0; OPERANDS], row)[INDEX]);
                }
            }
            *state = all.states[0];
        }
        partial.count += piece.size() * whole.extent;
        (piece.start, piece.loops[0].extent) =
            (whole.advance(origin, whole.extent), run.extent % LONGEST_RUN);
        if piece.loops[0].extent > 0 {
            // SAFETY: it is the rest of the piece.
            unsafe { self.along(input, partial, lanes, &piece) }
        }
    }

    unsafe fn along(
        &self,
        input: &mut Port<'_>,
        partial: &mut Partial<R>,
        lanes: Loop,
        piece: &Nest,
    ) {
        let run = piece.loops[0];
        let is_free = run.extent <= LONGEST_RUN && input.is_direct(&[run]);
        let height = if is_free { lanes.extent } else { (STAGED_ELEMENTS / run.extent).max(1) };
        for (group, states) in partial.states.chunks_mut(height).enumerate() {
            let (rows, mut count) = (lanes.with_extent(states.len()), partial.count);
            walk(&piece.loops[1..], lanes.advance(piece.start, group * height), &mut |at| {
                for (start, part) in chunks(run, at, LONGEST_RUN) {
                    // SAFETY: the area lies in the piece, for these lanes.
                    let matrix =
                        unsafe { self.read(input, Area { start, columns: &[part], rows }) };
                    kernel::along_rows::<R>(self.arch, states, count, matrix, indices(start, part));
                    count += part.extent;
                }
            });
        }
        partial.count += piece.size();
    }

    unsafe fn across(
        &self,
        input: &mut Port<'_>,
        partial: &mut Partial<R>,
        lanes: &[Loop],
        piece: &Nest,
        share: Share,
    ) {
        let staged = (STAGED_ELEMENTS / size(lanes)).max(1).next_multiple_of(kernel::ROWS);
        let all = piece.loops[0].extent;
        let is_whole = input.is_direct(lanes) || all.saturating_mul(size(lanes)) <= STAGED_WHOLE;
        let height = if is_whole { all } else { staged };
        walk(&piece.loops[1..], piece.start, &mut |at| {
            for (start, rows) in chunks(piece.loops[0], at, height) {
                let Partial { states, count } = partial;
                // SAFETY: the area lies in the piece, for these lanes.
                let matrix = unsafe { self.read(input, Area { start, columns: lanes, rows }) };
                *count += kernel::down_columns::<R>(
                    self.arch,
                    states,
                    *count,
                    matrix,
                    indices(start, rows),
                    share,
                );
            }
        });
    }

    /// Gives each output several states, one for every few steps of the piece's longest loop.
    unsafe fn folded(
        &self,
        input: &mut Port<'_>,
        partial: &mut Partial<R>,
        lanes: Loop,
        mut piece: Nest,
        share: Share,
    ) {
        let place =
            (0..piece.loops.len()).max_by_key(|&place| piece.loops[place].extent).unwrap_or(0);
        let long = piece.loops[place];
        // Each state costs a merge at the end, so there are only as many as the work repays.
        let most = FOLDED_ROW_BYTES / size_of::<R::Input>() / lanes.extent;
        let folds = most.min(piece.size() / 64).next_power_of_two();
        let whole = long.grouped(folds);
        for (folds, steps) in [(folds, whole), (long.extent % folds, Loop::ONCE)] {
            if folds > 0 && steps.extent > 0 {
                piece.loops[place] = steps;
                let mut part = Nest::new(piece.start, &piece.loops);
                part.simplify(INPUT);
                let mut wide = Partial::new(lanes.extent * folds);
                // SAFETY: whole groups and the remainder together make up the piece.
                unsafe {
                    self.across(input, &mut wide, &[lanes, long.with_extent(folds)], &part, share)
                }
                for (fold, states) in wide.states.chunks(lanes.extent).enumerate() {
                    partial.absorb(states, wide.count, long.advance([0; OPERANDS], fold)[INDEX]);
                }
                piece.start = steps.advance(piece.start, steps.extent);
            }
        }
    }
}

/// Cuts a loop from `start` into parts of at most `most` steps.
fn chunks(whole: Loop, start: Offsets, most: usize) -> impl Iterator<Item = (Offsets, Loop)> {
    let part =
        move |done| (whole.advance(start, done), whole.with_extent(most.min(whole.extent - done)));
    (0..whole.extent).step_by(most).map(part)
}

fn indices(start: Offsets, along: Loop) -> Indices {
    Indices { first: start[INDEX], step: along.strides[INDEX] }
}
