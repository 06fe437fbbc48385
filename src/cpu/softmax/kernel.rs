//! The three passes of softmax, over a panel with a lane in each row or in each column.

use core::mem::MaybeUninit;

use pulp::{Arch, Simd, WithSimd};

use super::rows;
use crate::cpu::cache::Fetch;
use crate::cpu::exp::{NEGATIVE, exp, write_exponentials};
use crate::cpu::port::Panel;
use crate::cpu::reduce::fold::{BLOCK, Combining, Fold, GROUP};
use crate::cpu::reduce::rules::adding;
use crate::cpu::simd::vectorize;
use crate::cpu::veil::Veil;
use crate::tensor::Number;

/// What is known of a lane so far.
#[derive(Clone, Copy)]
pub struct Lane {
    peak: f64,
    sum: f64,
}

impl Lane {
    pub const EMPTY: Self = Self { peak: f64::NEG_INFINITY, sum: 0.0 };
}

/// The passes for one working type. Each needs panels of that type and of equal extents, which hold
/// the given lanes in rows if the flag is set, else in columns.
#[derive(Clone, Copy)]
pub struct Passes {
    /// Raises each lane's peak.
    pub peak: unsafe fn(Arch, bool, &mut [Lane], Panel),
    /// Writes `exp(x - peak)` to the first panel, and adds it to the lane's sum.
    pub exponentials: unsafe fn(Arch, bool, &mut [Lane], Panel, Panel),
    /// Divides by the sum, in place.
    pub scale: unsafe fn(Arch, bool, &[Lane], Panel),
    /// All three at once, from the second panel into the first, if each row is a whole lane.
    pub whole_rows: unsafe fn(Arch, Panel, Panel),
}

impl Passes {
    pub fn of<T: Number>() -> Self {
        Self {
            peak: peak::<T>,
            exponentials: exponentials::<T>,
            scale: scale::<T>,
            whole_rows: rows::normalize::<T>,
        }
    }
}

/// How many columns are worked on side by side, with what their lanes need in the working type.
const BAND: usize = 1024;
/// How many terms are added in the working type before their sum moves on to `f64`.
const ROW_TERMS: usize = BLOCK * COLUMN_TERMS;
const COLUMN_TERMS: usize = 32;
/// How many bytes early a row of the output is asked for, so that its stores do not wait.
pub const OUTPUT_AHEAD: isize = 1024;

/// NaN may be passed over, as it will spoil the sum anyway.
#[inline(always)]
pub fn greater<T: Number>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn peak_of<T: Number>(row: &[T]) -> T {
    Combining { identity: T::LOWEST, term: |value| value, combine: greater }
        .of_run(row, Fetch::Plain)
}

#[inline(always)]
fn per_column<T: Number>(lanes: &[Lane], value: impl Fn(&Lane) -> f64) -> [T; BAND] {
    let mut values = [T::zero(); BAND];
    values.iter_mut().zip(lanes).for_each(|(place, lane)| *place = value(lane).cast());
    values
}

unsafe fn peak<T: Number>(arch: Arch, in_rows: bool, lanes: &mut [Lane], from: Panel) {
    vectorize(
        arch,
        #[inline(always)]
        move || {
            // SAFETY: only rows of the panel are asked for.
            let row = |row: usize| unsafe { from.of::<T>(Fetch::Plain).row(row) };
            if in_rows {
                for (index, lane) in lanes[..from.height].iter_mut().enumerate() {
                    lane.peak = greater(lane.peak, peak_of(row(index)).cast());
                }
                return;
            }
            let veil = Veil::new();
            for (band, lanes) in lanes.chunks_mut(BAND).enumerate() {
                let mut peaks = per_column::<T>(lanes, |lane| lane.peak);
                for index in 0..from.height {
                    for (peak, &value) in peaks.iter_mut().zip(&row(index)[band * BAND..]) {
                        *peak = greater(veil.over(*peak), value);
                    }
                }
                lanes.iter_mut().zip(&peaks).for_each(|(lane, peak)| lane.peak = peak.cast());
            }
        },
    );
}

unsafe fn exponentials<T: Number>(
    arch: Arch,
    in_rows: bool,
    lanes: &mut [Lane],
    to: Panel,
    from: Panel,
) {
    let element = core::marker::PhantomData::<T>;
    arch.dispatch(Exponentials { in_rows, lanes, to, from, element });
}

/// Only [`exponentials`] makes one, so the panels are as [`Passes`] asks.
struct Exponentials<'a, T> {
    in_rows: bool,
    lanes: &'a mut [Lane],
    to: Panel,
    from: Panel,
    element: core::marker::PhantomData<T>,
}

impl<T: Number> WithSimd for Exponentials<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { in_rows, lanes, to, from, .. } = self;
        // SAFETY: only rows of the panels are asked for, one at a time.
        let rows =
            |row: usize| unsafe { (to.row_mut::<T>(row), from.of::<T>(Fetch::Plain).row(row)) };
        if in_rows {
            // This pass is the slow one, so the next tile arrives during it.
            let ahead = from.distance_to(from.height);
            for (index, lane) in lanes[..from.height].iter_mut().enumerate() {
                let (to, from) = rows(index);
                for (to, from) in to.chunks_mut(ROW_TERMS).zip(from.chunks(ROW_TERMS)) {
                    let peak = lane.peak.cast();
                    lane.sum += along_row::<T, S>(to, from, peak, ahead).cast::<f64>();
                }
            }
            return;
        }
        for (band, lanes) in lanes.chunks_mut(BAND).enumerate() {
            let peaks = per_column::<T>(lanes, |lane| lane.peak);
            for first in (0..from.height).step_by(COLUMN_TERMS) {
                let mut sums = [T::zero(); BAND];
                for index in first..from.height.min(first + COLUMN_TERMS) {
                    let (to, from) = rows(index);
                    let (to, from) = (&mut to[band * BAND..], &from[band * BAND..]);
                    across_columns::<T, S>(to, from, &peaks, &mut sums);
                }
                lanes.iter_mut().zip(&sums).for_each(|(lane, sum)| lane.sum += sum.cast::<f64>());
            }
        }
    }
}

/// Gives the sum of the exponentials, and asks for the input that lies `ahead` bytes on.
#[inline(always)]
fn along_row<T: Number, S: Simd>(
    to: &mut [MaybeUninit<T>],
    from: &[T],
    peak: T,
    ahead: isize,
) -> T {
    let sum = adding(|value: T| value);
    let mut sums = sum.start();
    let (to_blocks, to) = to[..from.len()].as_chunks_mut::<BLOCK>();
    let (blocks, from) = from.as_chunks::<BLOCK>();
    for (to, block) in to_blocks.iter_mut().zip(blocks) {
        Fetch::Keep.beyond(block, ahead);
        Fetch::Keep.beyond(to, OUTPUT_AHEAD);
        let mut values = *block;
        for value in &mut values {
            *value -= peak;
        }
        let results = exp::<T, S, NEGATIVE, BLOCK>(values);
        to.write_copy_of_slice(&results);
        sum.add(&mut sums, &results);
    }
    // SAFETY: only indices of `to` are asked for, and all of it is written.
    let rest = unsafe {
        write_exponentials::<T, S, NEGATIVE>(to, |index| *from.get_unchecked(index) - peak);
        to.assume_init_ref()
    };
    if const { size_of::<S::u8s>() > size_of::<[T; GROUP]>() } {
        // Were the compiler to see the lanes joined in groups, it would use no wider vector above.
        sums = core::hint::black_box(sums);
    }
    sum.finish(sums, rest)
}

#[inline(always)]
fn across_columns<T: Number, S: Simd>(
    to: &mut [MaybeUninit<T>],
    from: &[T],
    peaks: &[T],
    sums: &mut [T],
) {
    let length = from.len().min(peaks.len());
    let to = &mut to[..length];
    // SAFETY: only indices of `to` are asked for, and all of it is written.
    let written = unsafe {
        let argument = |index: usize| *from.get_unchecked(index) - *peaks.get_unchecked(index);
        write_exponentials::<T, S, NEGATIVE>(to, argument);
        to.assume_init_ref()
    };
    for (sum, &value) in sums.iter_mut().zip(written) {
        *sum += value;
    }
}

unsafe fn scale<T: Number>(arch: Arch, in_rows: bool, lanes: &[Lane], panel: Panel) {
    vectorize(
        arch,
        #[inline(always)]
        move || {
            // SAFETY: only rows of the panel are asked for, one at a time, and they were written.
            let row = |row: usize| unsafe { panel.row_mut::<T>(row).assume_init_mut() };
            if in_rows {
                for (index, lane) in lanes[..panel.height].iter().enumerate() {
                    let factor: T = lane.sum.recip().cast();
                    for value in row(index) {
                        *value *= factor;
                    }
                }
                return;
            }
            for (band, lanes) in lanes.chunks(BAND).enumerate() {
                let factors = per_column::<T>(lanes, |lane| lane.sum.recip());
                for index in 0..panel.height {
                    for (value, &factor) in row(index)[band * BAND..].iter_mut().zip(&factors) {
                        *value *= factor;
                    }
                }
            }
        },
    );
}
