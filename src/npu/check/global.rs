//! Races on global memory, within a core and between cores.

use core::ops::Range;
use core::slice;
use std::collections::VecDeque;

use rangemap::RangeMap;

use super::shadow::{Shadow, Touch, overlap};
use super::{Access, Order};
use crate::npu::Checked;
use crate::npu::memory::Footprint;
use crate::npu::work::GlobalOperand;

/// How many loads of unshared memory wait outside the shadow. Few are ever written over, so in a short kernel this
/// spares most the cost of entering it.
const RECENT_LOADS: usize = 256;

/// What the cores of a launch did to its shared outputs. The borrow checker keeps all else apart.
pub(crate) type SharedShadow = Shadow<RangeMap<usize, Access>>;

#[derive(Debug, Default)]
pub(crate) struct GlobalChecker {
    unshared: Shadow<RangeMap<usize, Access>>,
    /// From the first to the last unshared byte that the core has written.
    written: Option<Range<usize>>,
    /// The latest unshared loads of each load pipe. One enters the shadow when a write comes near it, or when it gets too old.
    loads: [VecDeque<(Range<usize>, Footprint, Access)>; 3],
}

impl GlobalChecker {
    pub(crate) fn touch(
        &mut self,
        GlobalOperand { view, placement, footprint, .. }: &GlobalOperand<'_>,
        writes: bool,
        access: Access,
        order: &Order,
        shared: &mut SharedShadow,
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
                let loads = &mut self.loads[access.operation.unit as usize];
                if loads.len() == RECENT_LOADS
                    && let Some((_, oldest, load)) = loads.pop_front()
                {
                    oldest.runs().for_each(|run| self.unshared.record_old_read(run, load));
                }
                loads.push_back((span, footprint.clone(), access));
                return Ok(());
            }
        }
        let shadow = if is_shared { shared } else { &mut self.unshared };
        let position = |address| Footprint::position(placement, address);
        for run in footprint.runs() {
            shadow.check(slice::from_ref(&run), touch, &access, order, &position)?;
            shadow.record(&[run], touch, access);
        }
        Ok(())
    }

    /// Enters into the shadow the loads near `span` that `write` does not wait for.
    fn recall_loads(&mut self, span: &Range<usize>, write: &Access, order: &Order) {
        for loads in &self.loads {
            let waited_for = loads.partition_point(|(.., load)| write.is_after(load, order));
            for (_, footprint, load) in
                loads.range(waited_for..).filter(|(near, ..)| overlap(near, span))
            {
                footprint.runs().for_each(|run| self.unshared.record_old_read(run, *load));
            }
        }
    }
}
