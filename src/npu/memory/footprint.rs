//! The bytes of global memory that an operand covers.

use core::ops::Range;
use std::prelude::rust_2024::*;

use super::placement::{Placement, Stretch};
use crate::isa::Memory;
use crate::npu::Position;

/// `count` runs of `length` bytes, `pitch` bytes apart.
#[derive(Clone, Copy, Debug)]
struct Stripe {
    start: usize,
    length: usize,
    count: usize,
    pitch: usize,
}

/// Runs of host addresses. A strided tile takes one entry, however many rows it has.
#[derive(Clone, Debug)]
pub(crate) struct Footprint(Vec<Stripe>);

impl Footprint {
    pub(crate) fn of(view: &Placement) -> Self {
        let mut footprint = Self(Vec::new());
        let [batches, rows, columns] = view.extent();
        let lines = view.strides().and_then(|[batch_stride, down, across]| {
            let (count, length, pitch) = match (down, across) {
                (1.., 1) => (rows, columns, down),
                (1, 1..) => (columns, rows, across),
                _ => return None,
            };
            // The stride of a single line may be anything, and 4-bit lines may start inside a byte.
            let pitch_bits = (pitch as usize).checked_mul(view.element.bits())?;
            pitch_bits.is_multiple_of(8).then_some((batch_stride, count, length, pitch_bits / 8))
        });
        for batch in 0..batches {
            match lines {
                Some((batch_stride, count, length, pitch)) => {
                    let first = bytes(view, batch as isize * batch_stride, length);
                    footprint.push_lines(first, count, pitch);
                }
                None => view.for_each_run(batch, |run| {
                    footprint.push(bytes(view, run.offset, run.length));
                }),
            }
        }
        footprint
    }

    fn push_lines(&mut self, first: Range<usize>, count: usize, pitch: usize) {
        if count == 1 || pitch == first.len() {
            self.push(first.start..first.start + count * first.len());
        } else {
            self.0.push(Stripe { start: first.start, length: first.len(), count, pitch });
        }
    }

    fn push(&mut self, run: Range<usize>) {
        match self.0.last_mut() {
            Some(last) if last.count == 1 && last.start + last.length == run.start => {
                last.length += run.len();
            }
            Some(last) if last.count == 1 && last.length == run.len() && last.start < run.start => {
                (last.count, last.pitch) = (2, run.start - last.start);
            }
            Some(last)
                if last.length == run.len()
                    && last.start + last.count * last.pitch == run.start =>
            {
                last.count += 1;
            }
            _ => self.0.push(Stripe { start: run.start, length: run.len(), count: 1, pitch: 0 }),
        }
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().flat_map(|&Stripe { start, length, count, pitch }| {
            (0..count).map(move |index| start + index * pitch..start + index * pitch + length)
        })
    }

    /// From the first byte to the last, gaps included.
    pub(crate) fn span(&self) -> Range<usize> {
        let (mut start, mut end) = (usize::MAX, 0);
        for stripe in &self.0 {
            start = start.min(stripe.start);
            end = end.max(stripe.start + (stripe.count - 1) * stripe.pitch + stripe.length);
        }
        start.min(end)..end
    }

    /// The bytes moved, if each run moves in whole pieces of `piece` bytes.
    pub(crate) fn bytes_in_pieces(&self, piece: usize) -> usize {
        self.0.iter().map(|stripe| stripe.count * stripe.length.next_multiple_of(piece)).sum()
    }

    /// The element of `view` that holds the byte at `address`, which the view must cover.
    pub(crate) fn position(view: &Placement, address: usize) -> Position {
        let [batches, ..] = view.extent();
        let mut found = None;
        for batch in 0..batches {
            view.for_each_run(batch, |Stretch { offset, length, mut coordinate, axis }| {
                let run = bytes(view, offset, length);
                if found.is_none() && run.contains(&address) {
                    coordinate[axis] += (address - run.start) * 8 / view.element.bits();
                    found = Some(coordinate);
                }
            });
        }
        let [batch, row, column] = found.expect("the address came from this view");
        let batch = (batches > 1).then_some(batch);
        Position { buffer: None, memory: Memory::Global, batch, row, column }
    }
}

/// The addresses of `length` elements from `offset` on. A byte counts even if only half of it does.
fn bytes(view: &Placement, offset: isize, length: usize) -> Range<usize> {
    let end = offset + length as isize;
    let (start, end) = match view.element.bits() as isize {
        4 => (offset.div_euclid(2), (end + 1).div_euclid(2)),
        bits => (offset * (bits / 8), end * (bits / 8)),
    };
    view.address.wrapping_add_signed(start)..view.address.wrapping_add_signed(end)
}
