//! Races on global memory, within a core and between cores.

use core::ops::Range;
use core::slice;
use std::collections::VecDeque;

use rangemap::RangeMap;

use super::shadow::{Shadow, Touch};
use super::{Access, Order};
use crate::npu::memory::Footprint;
use crate::npu::work::GlobalOperand;
use crate::npu::{Checked, FaultKind, Operation};

/// How many loads of unshared memory wait outside the shadow. Few are ever written over, so in a short kernel this
/// spares most the cost of entering it.
const RECENT_LOADS: usize = 256;

/// What the finished cores of a launch did to its shared output. The borrow checker keeps all else apart.
#[derive(Debug, Default)]
pub(crate) struct OtherCores([RangeMap<usize, (usize, Operation)>; 3]);

#[derive(Debug, Default)]
pub(crate) struct GlobalChecker {
    shared: Shadow<RangeMap<usize, Access>>,
    unshared: Shadow<RangeMap<usize, Access>>,
    /// From the first to the last unshared byte that the core has written.
    written: Option<Range<usize>>,
    /// The latest unshared loads. One enters the shadow when a write comes near it, or when it gets too old.
    loads: VecDeque<(Range<usize>, Footprint, Access)>,
}

impl GlobalChecker {
    pub(crate) fn touch(
        &mut self,
        GlobalOperand { view, placement, footprint, .. }: &GlobalOperand<'_>,
        writes: bool,
        access: Access,
        order: &Order,
        others: &OtherCores,
    ) -> Checked {
        if view.is_input {
            return Ok(());
        }
        let touch = match (writes, view.adds) {
            (false, _) => Touch::Read,
            (true, false) => Touch::Write,
            (true, true) => Touch::Add,
        };
        let (span, is_shared) = (footprint.span(), view.shared.is_some());
        if !is_shared {
            if writes {
                self.recall_loads(&span, &access, order);
                let written = self.written.get_or_insert(span.clone());
                *written = written.start.min(span.start)..written.end.max(span.end);
            } else if !self.written.as_ref().is_some_and(|written| overlap(written, &span)) {
                if self.loads.len() == RECENT_LOADS
                    && let Some((_, oldest, load)) = self.loads.pop_front()
                {
                    oldest.runs().for_each(|run| self.unshared.record_old_read(run, load));
                }
                self.loads.push_back((span, footprint.clone(), access));
                return Ok(());
            }
        }
        let shadow = if is_shared { &mut self.shared } else { &mut self.unshared };
        let position = |address| Footprint::position(placement, address);
        for run in footprint.runs() {
            shadow.check(slice::from_ref(&run), touch, &access, order, &position)?;
            for &(earlier_touch, hazard) in if is_shared { touch.hazards() } else { &[] } {
                let mut met = others.0[earlier_touch as usize].overlapping(&run);
                if let Some((range, &(other_core, theirs))) = met.next() {
                    let (position, ours) = (position(range.start.max(run.start)), access.operation);
                    return Err(FaultKind::CoreConflict {
                        hazard,
                        position,
                        ours,
                        other_core,
                        theirs,
                    }
                    .into());
                }
            }
            shadow.record(&[run], touch, access);
        }
        Ok(())
    }

    /// Enters into the shadow the loads near `span` that `write` does not wait for.
    fn recall_loads(&mut self, span: &Range<usize>, write: &Access, order: &Order) {
        let waited_for = self.loads.partition_point(|(.., load)| write.is_after(load, order));
        for (near, footprint, load) in self.loads.range(waited_for..) {
            if overlap(near, span) {
                footprint.runs().for_each(|run| self.unshared.record_old_read(run, *load));
            }
        }
    }

    /// Makes what `core` did to the shared output known to the cores after it.
    pub(crate) fn finish(&self, core: usize, others: &mut OtherCores) {
        for touch in [Touch::Read, Touch::Write, Touch::Add] {
            for (range, access) in self.shared.maps(touch).iter().flat_map(RangeMap::iter) {
                others.0[touch as usize].insert(range.clone(), (core, access.operation));
            }
        }
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
