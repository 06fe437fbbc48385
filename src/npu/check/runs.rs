//! A value for each byte of a memory, kept by runs of bytes.

use core::ops::Range;
use std::vec::Vec;

use rangemap::RangeMap;

/// The `runs` that its methods take are not empty, and ascend without overlap.
pub(crate) trait RunMap<V>: Default {
    /// The first byte of `runs` that has a value which is `wanted`, with that value.
    fn find(&self, runs: &[Range<usize>], wanted: impl Fn(&V) -> bool) -> Option<(usize, &V)>;

    fn assign(&mut self, runs: &[Range<usize>], value: V);
}

/// For global memory, which may have any number of runs.
impl<V: Clone + PartialEq> RunMap<V> for RangeMap<usize, V> {
    fn find(&self, runs: &[Range<usize>], wanted: impl Fn(&V) -> bool) -> Option<(usize, &V)> {
        runs.iter().take_while(|_| !self.is_empty()).find_map(|run| {
            let (range, value) = self.overlapping(run).find(|(_, value)| wanted(value))?;
            Some((range.start.max(run.start), value))
        })
    }

    fn assign(&mut self, runs: &[Range<usize>], value: V) {
        runs.iter().for_each(|run| self.insert(run.clone(), value.clone()));
    }
}

/// For an on-chip memory, whose size bounds the number of runs. It takes all the rows of a tile in one sweep.
#[derive(Debug)]
pub(super) struct SortedRuns<V> {
    /// Ascending, and no two that could be one.
    entries: Vec<(Range<usize>, V)>,
    /// The new entries, while they are made.
    fresh: Vec<(Range<usize>, V)>,
}

impl<V> Default for SortedRuns<V> {
    fn default() -> Self {
        Self { entries: Vec::new(), fresh: Vec::new() }
    }
}

impl<V: Copy + PartialEq> SortedRuns<V> {
    /// The entries that end after `address`.
    pub(super) fn from(&self, address: usize) -> &[(Range<usize>, V)] {
        &self.entries[self.entries.partition_point(|(range, _)| range.end <= address)..]
    }

    /// The first byte of `runs` whose value is not `expected`, with the value that it has, if any.
    pub(super) fn find_other(
        &self,
        runs: &[Range<usize>],
        expected: V,
    ) -> Option<(usize, Option<V>)> {
        let mut entries = self.from(runs[0].start);
        for run in runs {
            let mut address = run.start;
            while address < run.end {
                match entries {
                    [(range, _), rest @ ..] if range.end <= address => entries = rest,
                    [(range, value), ..] if range.start <= address && *value == expected => {
                        address = range.end
                    }
                    [(range, value), ..] if range.start <= address => {
                        return Some((address, Some(*value)));
                    }
                    _ => return Some((address, None)),
                }
            }
        }
        None
    }

    /// Gives `runs` this value, or none.
    pub(super) fn set(&mut self, runs: &[Range<usize>], value: Option<V>) {
        let Self { entries, fresh } = self;
        // Entries that only touch the runs are taken too, so that they can be joined.
        let first = entries.partition_point(|(range, _)| range.end < runs[0].start);
        let last = entries.partition_point(|(range, _)| range.start <= runs[runs.len() - 1].end);
        let mut push = |range: Range<usize>, value: V| match fresh.last_mut() {
            _ if range.is_empty() => {}
            Some((before, same)) if before.end == range.start && *same == value => {
                before.end = range.end
            }
            _ => fresh.push((range, value)),
        };
        let (mut old, mut done) = (&entries[first..last], 0);
        for run in runs {
            while let [(range, value), rest @ ..] = old {
                push(range.start.max(done)..range.end.min(run.start), *value);
                if range.end > run.end {
                    break;
                }
                old = rest;
            }
            value.inspect(|&value| push(run.clone(), value));
            done = run.end;
        }
        old.iter().for_each(|(range, value)| push(range.start.max(done)..range.end, *value));
        entries.splice(first..last, fresh.drain(..));
    }
}

impl<V: Copy + PartialEq> RunMap<V> for SortedRuns<V> {
    fn find(&self, mut runs: &[Range<usize>], wanted: impl Fn(&V) -> bool) -> Option<(usize, &V)> {
        let end = runs[runs.len() - 1].end;
        let near = self.from(runs[0].start).iter().take_while(|(range, _)| range.start < end);
        near.filter(|(_, value)| wanted(value)).find_map(|(range, value)| {
            runs = &runs[runs.partition_point(|run| run.end <= range.start)..];
            (runs[0].start < range.end).then(|| (range.start.max(runs[0].start), value))
        })
    }

    fn assign(&mut self, runs: &[Range<usize>], value: V) {
        self.set(runs, Some(value));
    }
}
