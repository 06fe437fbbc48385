//! From operands to instructions: checks extents, then waits for buffers, then issues.
//!
//! Empty work issues no instruction, but its flags are set and awaited like any other's.

mod vector;

use smallvec::SmallVec;

pub use self::vector::Argument;
pub(super) use self::vector::{Reach, VectorCall};
use super::life::{Life, Users};
use super::state::{End, Issued, Local, Part, State};
use super::{Img2Col, KernelError, Misuse, PipeId};
use crate::isa::{
    Arrangement, BufferId, Call, Endpoint, Init, Instruction, Padding, Product, Quantize, Region,
    Successor, SyncOp, Unit,
};

/// What a sum starts from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Start {
    Zero,
    Accumulate,
    Bias(Local),
}

/// The operands of a matrix multiplication.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factors {
    pub(super) lhs: Local,
    pub(super) rhs: Local,
    pub(super) scales: Option<(Local, Local)>,
}

/// How the columns of a sum are quantised.
#[derive(Clone, Copy, Debug)]
pub enum Words {
    None,
    Scalar(u64),
    PerColumn(Local),
}

impl End<'_> {
    /// The typed interface asks this only of operands whose location is on the chip.
    pub(super) fn local(&self) -> Local {
        match self {
            Self::Local(local) => *local,
            _ => unreachable!("the operand's type says that it is on the chip"),
        }
    }
}

#[inline]
fn is_empty([batches, rows, columns]: [usize; 3]) -> bool {
    batches == 0 || rows == 0 || columns == 0
}

impl State<'_> {
    /// Checks that `written` fits the target, and only then waits for the sources and the target.
    fn prepare<'a>(
        &mut self,
        by: PipeId,
        sources: &[Local],
        target: &'a End<'a>,
        written: Part,
        call: Call,
    ) -> Result<Endpoint<'a>, KernelError> {
        match target {
            End::Local(local) => {
                let filled = if by == PipeId::Vector { *local } else { self.staged(*local) };
                let sources = sources.iter().map(|source| source.buffer);
                self.prepare_local(sources, &filled, written, call).map(Endpoint::Local)
            }
            End::Global(view, _) => {
                Misuse::extent("the target", view.extent(), written.extent, call)?;
                sources.iter().try_for_each(|source| self.acquire(source.buffer, call))?;
                Ok(Endpoint::Global(view))
            }
        }
    }

    #[inline(always)]
    fn prepare_local(
        &mut self,
        sources: impl IntoIterator<Item = BufferId>,
        target: &Local,
        written: Part,
        call: Call,
    ) -> Result<Region, KernelError> {
        let region = self.room(target, written.extent).map_err(|misuse| misuse.at(call))?;
        if self.is_concurrent {
            sources.into_iter().try_for_each(|source| self.acquire(source, call))?;
        }
        self.acquire_for(target, written, call)?;
        Ok(region)
    }

    pub(super) fn copy(
        &mut self,
        pipe: PipeId,
        from: &End<'_>,
        to: &End<'_>,
        padding: Option<Padding>,
        call: Call,
    ) -> Issued {
        let (source, mut unit) = match from {
            End::Global(view, unit) => (Endpoint::Global(view), *unit),
            End::Local(local) => (Endpoint::Local(self.region(*local)), self.part(local).unit),
        };
        let mut extent = source.extent();
        if let Some(Padding { left, right, .. }) = padding {
            Misuse::within("the columns of a padded copy", extent[2], 1, usize::MAX, call)?;
            (extent[2], unit[1]) = (
                extent[2].saturating_add(left).saturating_add(right),
                unit[1] && left.max(right) == 0,
            );
        }
        let local = if let End::Local(local) = from { Some(*local) } else { None };
        let target =
            self.prepare(pipe, local.as_slice(), to, Part::at_origin(extent, unit), call)?;
        if let End::Local(Local { buffer, window }) = *to {
            self.buffer(buffer).map_size = match (from, window) {
                (End::Global(view, _), None) if view.arrangement == Arrangement::Pixels => {
                    Some([view.shape()[2], view.shape()[3]])
                }
                _ => None,
            };
        }
        if is_empty(extent) {
            return Ok(());
        }
        if pipe == PipeId::Vector {
            self.order_vector_work([from.local().buffer, to.local().buffer], call)?;
        }
        let into_window = matches!(to, End::Local(Local { window: Some(_), .. }));
        self.issue(
            Instruction::Copy { pipe, source, target, padding, into_window, transposes: false },
            call,
        )
    }

    pub(super) fn copy_transposed(&mut self, from: Local, to: Local, call: Call) -> Issued {
        let source = self.region(from);
        let [batches, rows, columns] = source.extent;
        let target =
            self.prepare_local([from.buffer], &to, plain([batches, columns, rows]), call)?;
        if is_empty(target.extent) {
            return Ok(());
        }
        let copy = Instruction::Copy {
            pipe: PipeId::Feed,
            source: Endpoint::Local(source),
            target: Endpoint::Local(target),
            padding: None,
            into_window: to.window.is_some(),
            transposes: true,
        };
        self.issue(copy, call)
    }

    pub(super) fn gather_rows(
        &mut self,
        from: &End<'_>,
        indices: &[usize],
        to: Local,
        call: Call,
    ) -> Issued {
        let End::Global(view, unit) = from else {
            unreachable!("the source's type says that it is global")
        };
        let [batches, count, columns] = view.extent();
        Misuse::equal("the number of matrices", batches, 1, call)?;
        if let Some(&index) = indices.iter().find(|&&index| index >= count) {
            return Err(Misuse::NoSuchLine { line: "row", index, count }.at(call));
        }
        let written = Part::at_origin([1, indices.len(), columns], [false, unit[1]]);
        let mut target = self.prepare_local([], &to, written, call)?;
        for run in indices.chunk_by(|row, next| row + 1 == *next).filter(|_| columns > 0) {
            target.extent[1] = run.len();
            let rows = view.rows(run[0], run.len());
            let copy = Instruction::Copy {
                pipe: PipeId::Load,
                source: Endpoint::Global(&rows),
                target: Endpoint::Local(target),
                padding: None,
                into_window: true,
                transposes: false,
            };
            self.issue(copy, call)?;
            target.origin[1] += run.len();
        }
        Ok(())
    }

    pub(super) fn img2col(
        &mut self,
        map: Local,
        window: Img2Col,
        origin: [usize; 2],
        extent: [usize; 2],
        to: Local,
        call: Call,
    ) -> Issued {
        window.check(call)?;
        let (source, state) = (self.region(map), self.buffer(map.buffer));
        let Some(size) =
            state.map_size.filter(|_| map.window.is_none() && !is_empty(source.extent))
        else {
            return Err(Misuse::NoMap { name: state.spec.name }.at(call));
        };
        let (c0, positions) = (source.element.c0(), window.positions(size.into()));
        Misuse::multiple("the first column of img2col", origin[1], c0, call)?;
        let whole = [
            positions.0.saturating_mul(positions.1),
            source.extent[2].next_multiple_of(c0).saturating_mul(window.filter.0 * window.filter.1),
        ];
        let [_, rows, columns] =
            clamp([1, whole[0], whole[1]], origin, extent).map_err(|misuse| misuse.at(call))?;
        let target = self.prepare_local([map.buffer], &to, plain([1, rows, columns]), call)?;
        if is_empty(target.extent) {
            Ok(())
        } else {
            self.issue(Instruction::Img2Col { source, size, window, origin, target }, call)
        }
    }

    /// `extent` is that of the sum, unless the factors decide it.
    pub(super) fn mma(
        &mut self,
        factors: Option<Factors>,
        start: Start,
        to: Local,
        extent: Option<[usize; 3]>,
        call: Call,
    ) -> Issued {
        let product = factors.map(|Factors { lhs, rhs, scales }| Product {
            lhs: self.region(lhs),
            rhs: self.region(rhs),
            scales: scales.map(|(left, right)| (self.region(left), self.region(right))),
        });
        let of_product = product.map(|product| [1, product.lhs.extent[1], product.rhs.extent[2]]);
        let extent = extent.or(of_product).unwrap_or_default();
        let [_, m, n] = extent;
        let mut sources = SmallVec::<[BufferId; 5]>::new();
        if let Some(product) = &product {
            check_product(product, m, n, call)?;
            sources.extend(product.regions().map(|region| region.buffer));
        }
        let init = match start {
            Start::Zero => Init::Zero,
            Start::Accumulate => Init::Accumulate,
            Start::Bias(bias) => {
                Misuse::extent("the bias", self.region(bias).extent, [1, n], call)?;
                sources.push(bias.buffer);
                Init::Bias(self.region(bias))
            }
        };
        let target = self.prepare_local(sources, &to, plain(extent), call)?;
        let (product, accumulates) =
            (product.filter(|product| product.lhs.extent[2] > 0), matches!(init, Init::Accumulate));
        if is_empty(extent) || (accumulates && product.is_none()) {
            return Ok(());
        }
        if accumulates
            && self.is_concurrent
            && self.buffer(to.buffer).life != Life::Raw
            && self.needs_barrier(Successor::Accumulation([m, n]))
        {
            self.sync(SyncOp::Barrier(Some(Unit::Cube), Some(PipeId::Cube)), call)?;
        }
        self.issue(
            Instruction::Mma { product, init, target, into_window: to.window.is_some() },
            call,
        )
    }

    pub(super) fn fixpipe(
        &mut self,
        from: Local,
        to: &End<'_>,
        relu: bool,
        words: Words,
        call: Call,
    ) -> Issued {
        let source = self.region(from);
        let (quantize, sources) = match words {
            Words::None => (Quantize::None, &[from][..]),
            Words::Scalar(word) => (Quantize::Scalar(word), &[from][..]),
            Words::PerColumn(row) => {
                let found = self.region(row).extent;
                Misuse::extent("the row of quantizers", found, [1, source.extent[2]], call)?;
                (Quantize::PerColumn(self.region(row)), &[from, row][..])
            }
        };
        let target = self.prepare(
            PipeId::Fix,
            sources,
            to,
            Part::at_origin(source.extent, self.part(&from).unit),
            call,
        )?;
        if is_empty(source.extent) {
            Ok(())
        } else {
            self.issue(Instruction::Fixpipe { source, target, relu, quantize }, call)
        }
    }

    #[inline]
    fn order_vector_work(
        &mut self,
        operands: impl IntoIterator<Item = BufferId>,
        call: Call,
    ) -> Issued {
        if !self.is_concurrent && !self.has_two_ubs {
            return Ok(());
        }
        let (mut first, mut is_managed) = (None, false);
        for id in operands {
            let host = self.host(id);
            let (unit, name) = *first.get_or_insert((host.spec.unit, host.spec.name));
            if unit != host.spec.unit {
                return Err(Misuse::TwoUbs { first: name, second: host.spec.name }.at(call));
            }
            is_managed |= host.life != Life::Raw;
        }
        let Some((unit, _)) = first.filter(|_| self.is_concurrent) else { return Ok(()) };
        // Its intermediate results may go where a freed buffer was.
        self.outlast(unit, Users::VectorPipe, call)?;
        if is_managed && self.needs_barrier(Successor::VectorOperation) {
            self.sync(SyncOp::Barrier(Some(unit), Some(PipeId::Vector)), call)?;
        }
        Ok(())
    }
}

/// A result that is 1 by construction only where its buffer is.
fn plain(extent: [usize; 3]) -> Part {
    Part::at_origin(extent, [false; 2])
}

fn check_product(product: &Product, m: usize, n: usize, call: Call) -> Issued {
    let k = product.lhs.extent[2];
    Misuse::extent("the left operand", product.lhs.extent, [m, k], call)?;
    Misuse::extent("the right operand", product.rhs.extent, [k, n], call)?;
    if let Some((left, right)) = product.scales {
        Misuse::multiple("the inner extent of a scaled product", k, 64, call)?;
        Misuse::extent("the left operand's scales", left.extent, [m, k / 32], call)?;
        Misuse::extent("the right operand's scales", right.extent, [k / 32, n], call)?;
    }
    Ok(())
}

/// The extent of a window of each matrix in `whole`, cut short at the edges.
pub(super) fn clamp(
    whole: [usize; 3],
    origin: [usize; 2],
    extent: [usize; 2],
) -> Result<[usize; 3], Misuse> {
    match (whole[1].checked_sub(origin[0]), whole[2].checked_sub(origin[1])) {
        (Some(rows), Some(columns)) => Ok([whole[0], rows.min(extent[0]), columns.min(extent[1])]),
        _ => Err(Misuse::Outside { origin: origin.into(), extent: whole.into() }),
    }
}
