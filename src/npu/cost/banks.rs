//! Bank conflicts in the unified buffer.

/// The bytes in a row of a bank.
pub(crate) const BLOCK: usize = 32;
/// The blocks of each operand that one vector step touches.
pub(crate) const BLOCKS_PER_STEP: usize = 8;

/// How the unified buffer is divided into banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Banks {
    /// 16 groups, in which each 64 KiB of addresses has a bank. A group serves one read and one write a cycle.
    Stacked,
    /// 8 groups of 2 alternating banks. A group serves two accesses a cycle, at most one a write.
    Alternating,
}

impl Banks {
    /// The group of a block, and its bank within the group.
    fn locate(self, block: usize) -> (usize, usize) {
        match self {
            Self::Stacked => (block % 16, block * BLOCK / 65536),
            Self::Alternating => (block % 8, block / 8 % 2),
        }
    }

    /// The cycles that one step takes to read and write these blocks: 1 without conflicts.
    pub(crate) fn cycles(self, reads: &[usize], writes: &[usize]) -> usize {
        const BANKS: usize = 4;
        let (mut group_reads, mut group_writes) = ([0_u8; 16], [0; 16]);
        let (mut bank_accesses, mut cycles) = ([[0; BANKS]; 16], 1);
        for (i, &block) in reads.iter().chain(writes).enumerate() {
            let is_read = i < reads.len();
            if is_read && self == Self::Alternating && reads[..i].contains(&block) {
                continue;
            }
            let (group, bank) = self.locate(block);
            let counts = if is_read { &mut group_reads } else { &mut group_writes };
            counts[group] += 1;
            bank_accesses[group][bank % BANKS] += 1;
            let ports = match self {
                Self::Stacked => group_reads[group],
                Self::Alternating => (group_reads[group] + group_writes[group]).div_ceil(2),
            };
            cycles =
                ports.max(group_writes[group]).max(bank_accesses[group][bank % BANKS]).max(cycles);
        }
        cycles.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(first: usize, stride: usize) -> [usize; BLOCKS_PER_STEP] {
        core::array::from_fn(|i| first + i * stride)
    }

    #[test]
    fn block_strides_cost_what_2201_publishes() {
        for (stride, cycles) in [(1, 1), (8, 4), (16, 8), (144, 8), (145, 1)] {
            assert_eq!(Banks::Stacked.cycles(&[], &step(0, stride)), cycles, "stride {stride}");
            assert_eq!(Banks::Stacked.cycles(&step(0, stride), &[]), cycles, "stride {stride}");
        }
    }

    #[test]
    fn a_read_and_a_write_conflict_in_one_bank_only() {
        assert_eq!(Banks::Stacked.cycles(&[0], &[16]), 2);
        assert_eq!(Banks::Stacked.cycles(&[0], &[65536 / BLOCK]), 1);
        assert_eq!(Banks::Alternating.cycles(&[0], &[16]), 2);
        assert_eq!(Banks::Alternating.cycles(&[0], &[8]), 1);
    }

    #[test]
    fn a_group_of_3510_serves_two_accesses() {
        assert_eq!(Banks::Alternating.cycles(&[0, 8], &[]), 1);
        assert_eq!(Banks::Alternating.cycles(&[0, 0, 0], &[]), 1);
        assert_eq!(Banks::Alternating.cycles(&[0, 16], &[]), 2);
        assert_eq!(Banks::Alternating.cycles(&[0, 8], &[24]), 2);
        assert_eq!(Banks::Alternating.cycles(&[], &[0, 8]), 2);
    }
}
