//! The bytes that a launch moves, and the least time that global memory and L2 need for them.

use std::collections::BTreeMap;
use std::string::String;

use rangemap::RangeSet;

use crate::isa::Memory;
use crate::npu::Chip;
use crate::npu::work::GlobalOperand;

/// The most separate spans that are remembered. Bytes of forgotten ones count as new when touched again.
const MOST_SPANS: usize = 4096;

/// Accesses through L2, of which only the first to each byte reaches global memory.
#[derive(Debug, Default)]
struct Cached {
    bytes: u64,
    spans: RangeSet<usize>,
    /// The bytes of the spans that had to be forgotten.
    forgotten: u64,
}

impl Cached {
    /// An upper bound on the distinct bytes, which is exact when whole tensors are covered.
    fn distinct(&self) -> u64 {
        let spanned: u64 = self.spans.iter().map(|span| span.len() as u64).sum();
        self.bytes.min(spanned + self.forgotten)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) routes: BTreeMap<(Memory, Memory), u64>,
    pub(crate) gathered_bytes: u64,
    pub(crate) bank_conflict_cycles: u64,
    /// How often each missing instruction was built from others.
    pub(crate) built: BTreeMap<String, u64>,
    /// What passed through the workspace, which stays in L2.
    pub(super) workspace_bytes: u64,
    reads: Cached,
    writes: Cached,
    uncached_bytes: u64,
}

impl Traffic {
    pub(super) fn add(&mut self, route: (Memory, Memory), bytes: usize) {
        *self.routes.entry(route).or_default() += bytes as u64;
    }

    pub(super) fn add_built(&mut self, what: &str) {
        match self.built.get_mut(what) {
            Some(count) => *count += 1,
            None => _ = self.built.insert(what.into(), 1),
        }
    }

    pub(super) fn add_global(&mut self, global: &GlobalOperand<'_>, writes: bool, gathers: bool) {
        let (bytes, span) = (global.footprint.bytes_in_pieces(1) as u64, global.footprint.span());
        if gathers {
            self.gathered_bytes += bytes;
        }
        if global.view.bypasses_l2 {
            self.uncached_bytes += bytes;
        } else if !span.is_empty() {
            let cached = if writes { &mut self.writes } else { &mut self.reads };
            cached.bytes += bytes;
            cached.spans.insert(span);
            if cached.spans.len() > MOST_SPANS {
                cached.forgotten = cached.distinct();
                cached.spans.clear();
            }
        }
    }

    /// Written bytes stay in L2, except for their share of what it has to evict.
    pub(crate) fn global_seconds(&self, chip: &Chip) -> f64 {
        let (read, written) = (self.reads.distinct() as f64, self.writes.distinct() as f64);
        let evicted_share =
            (1.0 - chip.global.l2_bytes as f64 / (read + written).max(1.0)).max(0.0);
        (self.uncached_bytes as f64 + read + written * evicted_share) / chip.global.rate
    }

    pub(crate) fn l2_seconds(&self, chip: &Chip) -> f64 {
        (self.reads.bytes + self.writes.bytes + self.workspace_bytes) as f64 / chip.global.l2_rate
    }
}
