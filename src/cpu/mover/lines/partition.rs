//! Sorts the lines of a target by where their cells come from.

use smallvec::SmallVec;

use crate::cpu::mover::{FROM, TO};
use crate::cpu::plan::{Loop, Nest, Offsets, is_dense};

/// Whole lines of the target that are gathered alike.
pub struct Lines {
    /// The first cell of each.
    pub firsts: Nest,
    /// The source's step from one cell to the next, and its leap before cell number `cut`.
    pitch: isize,
    cut: usize,
    leap: isize,
}

impl Lines {
    /// How far a line's cell lies from its first, in the source.
    pub fn distance(&self, cell: usize) -> isize {
        let leap = if cell < self.cut { 0 } else { self.leap };
        (cell as isize).wrapping_mul(self.pitch).wrapping_add(leap)
    }
}

/// Each position of a nest is in just one part.
#[derive(Default)]
pub struct Partition {
    pub lines: SmallVec<[Lines; 2]>,
    /// The cells that fill no line.
    pub edges: SmallVec<[Nest; 2]>,
}

impl Partition {
    /// `nest` is ordered as its target is. There its first loop is contiguous, at least a line of
    /// `per_line` cells long, and `head` cells short of a line. The others step by whole lines.
    pub fn new(nest: &Nest, per_line: usize, head: usize) -> Self {
        let (row, loops) = (nest.loops[0], &nest.loops);
        let (whole, tail) = ((row.extent - head) / per_line, (row.extent - head) % per_line);
        let part = |start: Offsets, first: Loop, rest: usize| {
            let loops = [first].into_iter().chain(loops[rest..].iter().copied()).collect();
            (first.extent > 0).then_some(Nest { start, loops })
        };
        let pitch = row.strides[FROM];
        let mut parts = Self::default();
        let within =
            part(row.advance(nest.start, head), row.grouped(per_line).with_extent(whole), 1);
        parts.lines.extend(within.map(|firsts| Lines { firsts, pitch, cut: per_line, leap: 0 }));

        // Where the target goes on after a row, its tail shares a line with the next head.
        let mut last_tail = row.advance(nest.start, row.extent - tail);
        let mut joined = 1;
        while tail > 0 && joined < loops.len() && is_dense(&loops[..=joined], TO) {
            let each = loops[joined];
            joined += 1;
            let leap =
                each.advance(nest.start, 1)[FROM].wrapping_sub(row.advance(last_tail, tail)[FROM]);
            let seams = part(last_tail, each.with_extent(each.extent - 1), joined);
            parts.lines.extend(seams.map(|firsts| Lines { firsts, pitch, cut: tail, leap }));
            last_tail = each.advance(last_tail, each.extent - 1);
        }
        parts.edges.extend(part(nest.start, row.with_extent(head), joined));
        parts.edges.extend(part(last_tail, row.with_extent(tail), joined));
        parts
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use super::*;
    use crate::cpu::plan::walk;

    fn positions(nest: &Nest) -> Vec<[isize; 2]> {
        let mut all = Vec::new();
        walk(&nest.loops, nest.start, &mut |at| all.push([at[TO], at[FROM]]));
        all
    }

    #[test]
    fn the_parts_have_each_position_once() {
        let cases: [&[(usize, isize, isize)]; 5] = [
            &[(8, 1, 5), (5, 8, 1)],
            &[(4, 1, -90), (3, 4, 20), (2, 12, 7), (5, 24, 1)],
            &[(12, 1, 90), (3, 12, 1), (4, 40, -9)],
            &[(11, 1, 0), (6, 12, 1)],
            &[(5, 1, 7), (6, 8, 1), (2, 48, 100)],
        ];
        for (loops, head) in cases.into_iter().flat_map(|it| (0..4).map(move |head| (it, head))) {
            let loops =
                loops.iter().map(|&(extent, to, from)| Loop { extent, strides: [to, from, 0, 0] });
            let nest = Nest { start: [4 - head as isize, 1000, 0, 0], loops: loops.collect() };
            let Partition { lines, edges } = Partition::new(&nest, 4, head);
            let mut found: Vec<_> = edges.iter().flat_map(positions).collect();
            for lines in &lines {
                for [to, from] in positions(&lines.firsts) {
                    assert_eq!(to % 4, 0, "{nest:?}");
                    found.extend(
                        (0..4).map(|cell| [to + cell as isize, from + lines.distance(cell)]),
                    );
                }
            }
            found.sort_unstable();
            assert_eq!(found, positions(&nest));
        }
    }
}
