//! Combines the values of a run in independent lanes. The order is the same at every SIMD level,
//! and whether or not runs are taken side by side.

use crate::cpu::cache::Fetch;

/// The values in a common vector.
pub const GROUP: usize = 8;
/// The values that a fold takes at a time.
pub const BLOCK: usize = 4 * GROUP;
/// The runs that are read side by side. Memory serves several streams faster than one.
pub const TEAM: usize = 4;

/// Reduces values of `V`, a block at a time.
pub trait Fold<V>: Sized {
    type Lanes: Copy;
    type Output: Copy;

    fn start(&self) -> Self::Lanes;
    fn add(&self, lanes: &mut Self::Lanes, block: &[V; BLOCK]);
    /// Joins the lanes, and `rest`, which is less than a block.
    fn finish(&self, lanes: Self::Lanes, rest: &[V]) -> Self::Output;

    #[inline(always)]
    fn of_run(&self, values: &[V], fetch: Fetch) -> Self::Output {
        resume(self, self.start(), values, fetch)
    }

    /// [`of_run`](Self::of_run), where the order does not matter.
    #[inline(always)]
    fn in_any_order(&self, values: &[V], fetch: Fetch) -> Self::Output {
        self.of_run(values, fetch)
    }

    /// [`of_run`](Self::of_run) for equally long runs that are far away. `take` is given the
    /// place of each in the team, and its result.
    #[inline(always)]
    fn of_team(&self, runs: [&[V]; TEAM], fetch: Fetch, mut take: impl FnMut(usize, Self::Output)) {
        const TURN_BYTES: usize = 256;
        const AHEAD: isize = 1024;
        let turn = (TURN_BYTES / size_of::<[V; BLOCK]>()).max(1) * BLOCK;
        let (mut team, mut done) = ([self.start(); TEAM], 0);
        let length = runs[0].len();
        // One length means one check of the bounds, so that nothing interrupts the turns.
        let runs = [&runs[0][..length], &runs[1][..length], &runs[2][..length], &runs[3][..length]];
        while length - done >= turn {
            for (lanes, run) in team.iter_mut().zip(runs) {
                let values = &run[done..][..turn];
                fetch.beyond(values, AHEAD);
                // Writing last of all spares the compiler any doubt about overlaps.
                let mut held = *lanes;
                for block in values.as_chunks().0 {
                    self.add(&mut held, block);
                }
                *lanes = held;
            }
            done += turn;
        }
        for (member, (lanes, run)) in team.into_iter().zip(runs).enumerate() {
            take(member, resume(self, lanes, &run[done..], fetch));
        }
    }
}

#[inline(always)]
fn resume<V, F: Fold<V>>(fold: &F, mut lanes: F::Lanes, values: &[V], fetch: Fetch) -> F::Output {
    let ((blocks, rest), fetch) = (values.as_chunks(), fetch.alone());
    for block in blocks {
        fetch.beyond(block, Fetch::AHEAD as isize);
        fold.add(&mut lanes, block);
    }
    fold.finish(lanes, rest)
}

/// Combines `term` of each value in 32 lanes, and then the lanes in pairs.
pub struct Combining<T, Term, Combine> {
    pub identity: T,
    pub term: Term,
    pub combine: Combine,
}

impl<V: Copy, T: Copy, Term, Combine> Fold<V> for Combining<T, Term, Combine>
where
    Term: Fn(V) -> T,
    Combine: Fn(T, T) -> T,
{
    type Lanes = [T; BLOCK];
    type Output = T;

    #[inline(always)]
    fn start(&self) -> [T; BLOCK] {
        [self.identity; BLOCK]
    }

    #[inline(always)]
    fn add(&self, lanes: &mut [T; BLOCK], block: &[V; BLOCK]) {
        for (lane, &value) in lanes.iter_mut().zip(block) {
            *lane = (self.combine)(*lane, (self.term)(value));
        }
    }

    #[inline(always)]
    fn finish(&self, lanes: [T; BLOCK], rest: &[V]) -> T {
        let Self { identity, term, combine } = self;
        let mut group = [*identity; GROUP];
        for (index, lane) in group.iter_mut().enumerate() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|quarter| lanes[quarter * GROUP + index]);
            *lane = combine(combine(a, c), combine(b, d));
        }
        let (groups, rest) = rest.as_chunks::<GROUP>();
        for values in groups {
            for (lane, &value) in group.iter_mut().zip(values) {
                *lane = combine(*lane, term(value));
            }
        }
        // Were the compiler to see the last steps, it would use their narrow vectors throughout.
        let [a, b, c, d, e, f, g, h] = core::hint::black_box(group);
        let all =
            combine(combine(combine(a, e), combine(c, g)), combine(combine(b, f), combine(d, h)));
        rest.iter().fold(all, |all, &value| combine(all, term(value)))
    }

    /// The compiler finds a better order, but not in a loop that fetches ahead.
    #[inline(always)]
    fn in_any_order(&self, values: &[V], fetch: Fetch) -> T {
        if fetch.alone() != Fetch::Plain {
            return self.of_run(values, fetch);
        }
        let mut all = self.identity;
        for &value in values {
            all = (self.combine)(all, (self.term)(value));
        }
        all
    }
}
