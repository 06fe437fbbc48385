//! Races and unwritten reads in the on-chip memories of one core.

use core::ops::Range;

use rangemap::RangeMap;

use super::shadow::{Shadow, Touch};
use super::{Access, Order};
use crate::isa::Region;
use crate::npu::memory::{Buffer, Window};
use crate::npu::tables::PerMemory;
use crate::npu::work::Spill;
use crate::npu::{Checked, FaultKind, Operation};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Contents {
    Value,
    Padding(Operation),
}

#[derive(Debug, Default)]
pub(crate) struct LocalChecker {
    shadows: PerMemory<Shadow>,
    /// Bytes that were never written, or have been released, have no entry.
    contents: PerMemory<RangeMap<usize, Contents>>,
}

impl LocalChecker {
    pub(crate) fn read(
        &mut self,
        buffer: &Buffer,
        region: &Region,
        access: Access,
        order: &Order,
    ) -> Checked {
        let runs = buffer.runs(&buffer.geometry.window(region));
        self.touch(buffer, &runs, Touch::Read, access, order)?;
        let contents = &self.contents[buffer.spec.memory];
        match runs.iter().find_map(|run| first_undefined(contents, run)) {
            None => Ok(()),
            Some((address, padded_by)) => Err(FaultKind::Unwritten {
                position: buffer.position_of_byte(address),
                read: access.operation,
                allocated: buffer.site,
                padded_by,
            }
            .into()),
        }
    }

    pub(crate) fn write(
        &mut self,
        buffer: &Buffer,
        region: &Region,
        spill: Spill,
        access: Access,
        order: &Order,
    ) -> Checked {
        let geometry = &buffer.geometry;
        let exact = geometry.window(region);
        let (lanes, fractals) = (geometry.whole_lanes(&exact), geometry.whole_fractals(&exact));
        let (written, spoilt) = match spill {
            Spill::None => (&exact, &exact),
            Spill::Blocks => (&lanes, &lanes),
            Spill::BlocksOfFractals => (&lanes, &fractals),
            Spill::Fractals => (&fractals, &fractals),
        };
        self.touch(buffer, &buffer.runs(written), Touch::Write, access, order)?;
        if *spoilt != exact {
            self.mark(buffer, spoilt, Contents::Padding(access.operation));
        }
        self.mark(buffer, &exact, Contents::Value);
        Ok(())
    }

    /// Forgets the contents of a buffer, so that its next user cannot rely on them.
    pub(crate) fn release(&mut self, buffer: &Buffer) {
        if !buffer.bytes.is_empty() {
            self.contents[buffer.spec.memory].remove(buffer.bytes.clone());
        }
    }

    fn touch(
        &mut self,
        buffer: &Buffer,
        runs: &[Range<usize>],
        touch: Touch,
        access: Access,
        order: &Order,
    ) -> Checked {
        let shadow = &mut self.shadows[buffer.spec.memory];
        for run in runs {
            shadow
                .check(run, touch, &access, order, &|address| buffer.position_of_byte(address))?;
            shadow.record(run.clone(), touch, access);
        }
        Ok(())
    }

    fn mark(&mut self, buffer: &Buffer, window: &Window, contents: Contents) {
        for run in buffer.runs(window) {
            self.contents[buffer.spec.memory].insert(run, contents);
        }
    }
}

/// The first of `bytes` without a value, and the operation that left it as padding, if one did.
fn first_undefined(
    contents: &RangeMap<usize, Contents>,
    bytes: &Range<usize>,
) -> Option<(usize, Option<Operation>)> {
    // The map merges adjacent equal entries, so whatever follows a value is no value.
    let address = match contents.get_key_value(&bytes.start) {
        Some((values, Contents::Value)) if values.end >= bytes.end => return None,
        Some((values, Contents::Value)) => values.end,
        _ => bytes.start,
    };
    match contents.get(&address) {
        Some(&Contents::Padding(operation)) => Some((address, Some(operation))),
        _ => Some((address, None)),
    }
}
