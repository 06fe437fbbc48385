//! Cuts a batch of products into blocks that fit the caches, and shares them among threads.
//!
//! Only the cuts along the inner extent affect a result, and those depend on the shapes alone.

use core::marker::PhantomData;
use core::ops::Range;

use pulp::Arch;

use super::dots::Dots;
use super::kernel::{ROWS, Update, level_for_rows, panel_width, pieces};
use super::operand::{Matrix, Operand, Tables, Window};
use super::panels::{Aligned, Block, Panels};
use super::product::{FEW_ROWS, Operands, threads_for};
use super::real::{MOST_LANES, Widen};
use super::sum::{Finish, Scaling, Sum};
use super::vector::Sweep;
use crate::cpu::scratch::odd_pitch;
use crate::cpu::{SimdLevel, parallel};
use crate::tensor::Number;

/// Bytes in a row of a left block. Six of them stay in the first-level cache.
const DEPTH_BYTES: usize = 2048;
/// Rows of the left operand that are packed at a time.
const PACKED_ROWS: usize = 8 * ROWS;
/// Sums that wait for an output which the micro-kernel cannot write in place.
const STAGED_SUMS: usize = 128 << 10;
/// A right operand of this many bytes is in the first-level cache already.
const IN_PLACE_BYTES: usize = 24 << 10;

/// Rows of the right operand that lie so close together are read as one stream.
const NARROW_BYTES: usize = 256;
/// Columns whose dot products are taken at a time.
const DOTTED_COLUMNS: usize = 1024;

/// Bytes in a packed right block: about half of the second-level cache.
fn block_bytes() -> usize {
    if SimdLevel::current() == SimdLevel::Avx512 { 512 << 10 } else { 256 << 10 }
}

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Workspace<S: Sum> {
    packing: Packing<S::Real>,
    sums: Aligned<S>,
    partial: Aligned<S::Real>,
}

#[derive(Default)]
struct Packing<F> {
    lhs: Panels<F>,
    rhs: Panels<F>,
    tables: Tables,
}

/// Computes the products.
///
/// # Safety
/// The inputs must hold `T`s, and the output the type that `finish` was made for.
pub(super) unsafe fn multiply<T: Widen, S: Sum<Real = T::Wide>>(
    operands: &mut Operands,
    finish: Finish<S>,
) {
    // SAFETY: the caller's promise.
    if let Some((arch, update)) = unsafe { single_block::<T, S>(operands, finish) } {
        return arch.dispatch(update);
    }
    let Operand { rows, columns, .. } = &operands.out;
    if operands.batch_count() > 0 && rows.extent() > 0 && columns.extent() > 0 {
        operands.simplify();
        Plan::<T, S>::new(operands, finish).run();
    }
}

/// The whole of a small product that the micro-kernel can take as it lies. A plan would take longer.
///
/// # Safety
/// As [`multiply`].
unsafe fn single_block<T: Widen, S: Number>(
    Operands { lhs, rhs, out }: &Operands,
    finish: Finish<S>,
) -> Option<(Arch, Update<'_, T::Wide>)> {
    const MOST_EXTENT: usize = 32;
    let (m, k, n) = (out.rows.extent(), lhs.columns.extent(), out.columns.extent());
    let suits = (T::IS_WIDE && finish.same_type && out.batches.is_empty())
        && [m, k, n].iter().all(|extent| (1..=MOST_EXTENT).contains(extent));
    if !suits {
        return None;
    }
    let arch = level_for_rows::<T::Wide>(n)?;
    let Scaling { alpha, beta } = finish.scaling;
    // SAFETY: by the invariants of `Operands`. All three hold `T::Wide`, in contiguous rows.
    unsafe {
        let left = Block::from_raw(lhs.base.cast(), (m, k), lhs.row_pitch()?);
        let right = Block::from_raw(rhs.base.cast(), (k, n), rhs.row_pitch()?);
        let (start, pitch) = (out.base.cast(), out.row_pitch()?);
        Some((arch, Update::new(start, pitch, left, right, alpha.cast(), beta.cast())))
    }
}

/// Invariants: (1) to (3) of [`Operands`], and (4) the element types are those that [`multiply`] asks for.
struct Plan<'a, T, S> {
    operands: &'a Operands,
    finish: Finish<S>,
    method: Method,
    /// The most rows, depth and columns in a block.
    block: (usize, usize, usize),
    batches: usize,
    threads: usize,
    element: PhantomData<T>,
}

#[derive(Clone, Copy)]
enum Method {
    /// The micro-kernel writes the output, whose rows have this pitch.
    InPlace(isize),
    /// The micro-kernel writes a buffer, which is then stored.
    Staged,
    /// There is one row, and the right operand is read once, where it lies.
    Vector(Sweep),
    /// Each sum is a dot product.
    Dots(Dots),
}

/// The size of the fewest equal pieces of at most about `most`, rounded up to a multiple of `unit`.
fn even_piece(extent: usize, most: usize, unit: usize) -> usize {
    if extent <= most {
        return extent.max(1);
    }
    extent.div_ceil(extent.div_ceil(most)).next_multiple_of(unit)
}

/// The most depth and columns that the micro-kernel takes at a time.
fn kernel_block<T: Widen>(lhs: &Operand, rhs: &Operand) -> (usize, usize) {
    let size = size_of::<T::Wide>();
    let is_one_stream =
        rhs.row_pitch().is_some_and(|pitch| pitch.unsigned_abs() <= NARROW_BYTES / size_of::<T>());
    let has_few_rows = lhs.rows.extent() <= FEW_ROWS;
    let depth = if has_few_rows && rhs.columns.starts_contiguous() && !is_one_stream {
        // Reading the right operand is most of the work, so read long rows of it.
        32
    } else if T::IS_WIDE && lhs.row_pitch().is_some() {
        DEPTH_BYTES / size
    } else {
        // Wider blocks mean that the left operand is packed less often.
        DEPTH_BYTES / size / 2
    };
    let depth = even_piece(lhs.columns.extent(), depth, MOST_LANES);
    (depth, (block_bytes() / size / depth).min(2048))
}

impl<'a, T: Widen, S: Sum<Real = T::Wide>> Plan<'a, T, S> {
    fn new(operands: &'a Operands, finish: Finish<S>) -> Self {
        let Operands { lhs, rhs, out } = operands;
        let (m, k, n) = (out.rows.extent(), lhs.columns.extent(), out.columns.extent());
        let batches = operands.batch_count();
        let (sweep, dots) = (Sweep::of(rhs).filter(|_| m == 1 && k > 0), Dots::of::<T>(lhs, rhs));
        let method = match (sweep, dots, out.row_pitch()) {
            (Some(sweep), _, _) if dots.is_none() || n >= MOST_LANES => Method::Vector(sweep),
            (_, Some(dots), _) => Method::Dots(dots),
            (.., Some(pitch)) if finish.same_type && S::IS_FLOAT && k > 0 => Method::InPlace(pitch),
            _ => Method::Staged,
        };

        let (depth, mut columns) = match method {
            Method::Vector(sweep) => sweep.block::<T>(),
            Method::Dots(_) => (even_piece(k, Dots::depth::<T>(), MOST_LANES), DOTTED_COLUMNS),
            Method::InPlace(_) | Method::Staged => kernel_block::<T>(lhs, rhs),
        };
        columns = columns.min(n);
        let mut rows =
            if let Method::InPlace(_) = method { m } else { STAGED_SUMS / columns.max(MOST_LANES) };

        // A single row is bound by memory, and takes as long as several.
        let work = (batches * n).saturating_mul(m.max(FEW_ROWS)).saturating_mul(k);
        let threads = threads_for(work);
        let unit = panel_width::<T::Wide>();
        if threads > 1 {
            // Cutting columns costs nothing, while each cut of the rows packs the right block again.
            let wanted = threads.div_ceil(batches);
            let across = n.div_ceil(columns).next_multiple_of(wanted);
            columns = n.div_ceil(across).max(columns.min(2 * unit));
            let across = n.div_ceil(even_piece(n, columns, unit));
            if !across.is_multiple_of(wanted) && across < 4 * wanted {
                rows = rows.min(m.div_ceil(wanted).max(PACKED_ROWS));
            }
        }
        let block = (even_piece(m, rows, ROWS), depth, even_piece(n, columns, unit));
        Self { operands, finish, method, block, batches, threads, element: PhantomData }
    }

    fn run(&self) {
        let out = &self.operands.out;
        let (m, n, (high, _, wide)) = (out.rows.extent(), out.columns.extent(), self.block);
        let (down, across) = (m.div_ceil(high), n.div_ceil(wide));
        let blocks = self.batches * down * across;
        let per_task = if self.threads == 1 { blocks } else { blocks.div_ceil(8 * self.threads) };
        parallel::for_each_task(blocks.div_ceil(per_task), &|task| {
            // During a thread's shutdown there is no workspace to borrow or to hand back.
            let mut workspace =
                S::WORKSPACE.try_with(|kept| kept.take()).ok().flatten().unwrap_or_default();
            for index in piece(task, per_task, blocks) {
                let (batch, index) = (index / (down * across), index % (down * across));
                let window = Window {
                    rows: piece(index / across, high, m),
                    columns: piece(index % across, wide, n),
                };
                // SAFETY: each block of the output has one index, and each index one task.
                unsafe { self.compute(batch, &window, &mut workspace) };
            }
            let _ = S::WORKSPACE.try_with(|kept| kept.set(Some(workspace)));
        });
    }

    /// # Safety
    /// The batch and the window must exist in the output, and no other thread may compute them.
    unsafe fn compute(&self, batch: usize, window: &Window, workspace: &mut Workspace<S>) {
        let Operands { lhs, rhs, out } = self.operands;
        let (lhs, rhs) = (lhs.matrix::<T>(batch), rhs.matrix::<T>(batch));
        let target = out.matrix::<T::Wide>(batch);
        let Workspace { packing, sums, partial } = workspace;
        let (rows, columns) = window.extent();
        let depth = lhs.operand.columns.extent();

        let pitch = odd_pitch(columns);
        let staged = if let Method::InPlace(_) = self.method { 0 } else { rows * pitch };
        sums.grow(staged);
        let sums = &mut sums.as_mut_slice()[..staged];
        if depth == 0 || matches!(self.method, Method::Vector(_) | Method::Dots(_)) {
            sums.fill(S::zero());
        }

        for (k, deep) in pieces(depth, self.block.1) {
            let right = Window { rows: k..k + deep, columns: window.columns.clone() };
            // SAFETY: by (1) the windows exist, and by (2) and (4) they hold readable `T`s. The
            // output's is the caller's.
            unsafe {
                match self.method {
                    Method::Vector(sweep) => {
                        sweep.add_product(&lhs, &rhs, &right, partial, &mut packing.tables, sums);
                    }
                    Method::Dots(dots) => {
                        dots.add_product([&lhs, &rhs], window, right.rows, partial, (sums, pitch));
                    }
                    Method::InPlace(_) | Method::Staged => {
                        let matrices = (&lhs, &rhs, &target);
                        self.add_product(matrices, &window.rows, &right, packing, (sums, pitch));
                    }
                }
            }
        }
        if staged > 0 {
            // SAFETY: by (3), (4) and the caller's promise.
            unsafe { self.finish.store(out, batch, window, &mut packing.tables, sums, pitch) };
        }
    }

    /// Multiplies some `rows` of the left operand by a window of the right one, with the
    /// micro-kernel. The first window along the inner extent starts the sums, and the others add.
    ///
    /// # Safety
    /// As [`compute`](Self::compute), for those rows and the window's columns. The matrices
    /// are those of one batch.
    unsafe fn add_product(
        &self,
        (lhs, rhs, out): (&Matrix<'_, T>, &Matrix<'_, T>, &Matrix<'_, T::Wide>),
        rows: &Range<usize>,
        window: &Window,
        Packing { lhs: lhs_panels, rhs: rhs_panels, tables }: &mut Packing<T::Wide>,
        (sums, staged_pitch): (&mut [S], usize),
    ) {
        let (Range { start, end }, adds) = (window.columns.clone(), window.rows.start > 0);
        let cut = start + self.columns_in_place(rhs, window);
        let step = if lhs.pitch_in_place().is_some() { rows.len() } else { PACKED_ROWS };
        for (columns, in_place) in [(start..cut, true), (cut..end, false)] {
            if columns.is_empty() {
                continue;
            }
            let part = Window { columns: columns.clone(), ..window.clone() };
            // SAFETY: by (1) the window exists, and by (2) and (4) it holds readable `T`s.
            let right = unsafe { rhs.block(&part, in_place, tables, rhs_panels) };
            for (row, high) in pieces(rows.len(), step) {
                let rows = rows.start + row..rows.start + row + high;
                let left = Window { rows: rows.clone(), columns: window.rows.clone() };
                // SAFETY: as above.
                let left = unsafe { lhs.block(&left, true, tables, lhs_panels) };
                if let Method::InPlace(pitch) = self.method {
                    let corner = out.corner(&Window { rows, ..part.clone() });
                    let Scaling { alpha, beta } = self.finish.scaling;
                    let (alpha, beta) = (alpha.cast(), if adds { S::one() } else { beta }.cast());
                    // SAFETY: by (3) and the caller's promise the window is ours to write. The
                    // method says that it holds `T::Wide`, in contiguous rows of this pitch.
                    unsafe { Update::new(corner, pitch, left, right, alpha, beta) }.run();
                } else {
                    let sums = &mut sums[row * staged_pitch + columns.start - start..];
                    S::mma(sums, staged_pitch, left, right, adds);
                }
            }
        }
    }

    /// How many of a window's columns the micro-kernel reads where they lie. They are whole vectors.
    fn columns_in_place(&self, rhs: &Matrix<'_, T>, window: &Window) -> usize {
        let Some(pitch) = rhs.pitch_in_place() else { return 0 };
        let (depth, columns) = window.extent();
        let whole = columns / MOST_LANES * MOST_LANES;
        let bytes = pitch.unsigned_abs().saturating_mul(depth * size_of::<T>());
        let has_few_rows = self.operands.out.rows.extent() <= FEW_ROWS;
        let is_as_packed = bytes <= IN_PLACE_BYTES || pitch.unsigned_abs() <= MOST_LANES;
        if has_few_rows || (is_as_packed && whole == columns) { whole } else { 0 }
    }
}

/// Piece `index` of `0..extent`, cut every `step`.
fn piece(index: usize, step: usize, extent: usize) -> Range<usize> {
    index * step..extent.min((index + 1) * step)
}
