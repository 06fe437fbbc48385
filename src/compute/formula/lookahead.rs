//! Prefetching beside arithmetic.
//!
//! A kernel's first pass over a tile would wait for memory, and its later passes would leave memory idle. So every
//! loop prefetches a little of what is to come.

use core::ops::Range;
use core::ptr;

use crate::compute::simd::{LINE, prefetch_l2};

/// The next tile to be read, and the next to be written.
#[derive(Debug, Default)]
pub struct Lookahead {
    pub reads: Stream,
    pub writes: Stream,
}

/// Addresses that will be needed soon. They are only ever prefetched, so any will do.
#[derive(Debug, Default)]
pub struct Stream {
    left: Range<usize>,
    /// The bytes to prefetch for each [`STRIDE`] that a loop passes over: at most a line.
    pace: usize,
    /// The strides that loops have passed over since `left` was set.
    strides: usize,
}

/// The bytes of a loop between its prefetches.
const STRIDE: usize = 2 * LINE;

/// Where a loop over one row prefetches, and how fast that moves.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher([(usize, usize); 2]);

impl Stream {
    /// Spreads `addresses` over as much work as there was since the last call.
    pub fn expect(&mut self, addresses: Range<usize>) {
        let pace = addresses.len().div_ceil(self.strides.max(1)).min(LINE);
        *self = Self { left: addresses, pace, strides: 0 };
    }

    /// With nothing left, it stays on the row's own `address`.
    #[inline(always)]
    fn take(&mut self, address: usize, strides: usize) -> (usize, usize) {
        let start = self.left.start;
        self.strides = self.strides.wrapping_add(strides);
        self.left.start = start.saturating_add(strides * self.pace);
        if start < self.left.end { (start, self.pace) } else { (address, 0) }
    }
}

impl Lookahead {
    /// The share of a row of so many `bytes`.
    #[inline(always)]
    pub(super) fn for_row(&mut self, address: usize, bytes: usize) -> Prefetcher {
        Prefetcher([
            self.reads.take(address, bytes / STRIDE),
            self.writes.take(address, bytes / STRIDE),
        ])
    }
}

impl Prefetcher {
    /// Keeps up with so many `bytes` of the row.
    #[inline(always)]
    pub(super) fn advance(&mut self, bytes: usize) {
        for _ in 0..bytes / STRIDE {
            for (address, pace) in &mut self.0 {
                prefetch_l2::<u8>(ptr::without_provenance(*address));
                *address = address.wrapping_add(*pace);
            }
        }
    }
}
