//! From operands to instructions: checks extents, then waits for buffers, then issues.
//!
//! Empty work issues no instruction, but its flags are set and awaited like any other's.

use std::vec::Vec;

use super::backend::{
    Call, Init, Instruction, Operand, Padding, Product, Quantize, Region, VectorInput, VectorOp,
};
use super::operand::sealed::Input;
use super::state::{End, Local, State};
use super::{Img2Col, KernelError, Misuse, PipeId};

type Issued = Result<(), KernelError>;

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

/// How a vector operation's extent follows from its inputs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reach {
    /// That of the inputs, broadcast against each other and this.
    AtLeast([usize; 2]),
    /// That of the input with this axis reduced; the bits are the result for an empty axis.
    Reduced { axis: usize, identity: u64 },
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

fn is_empty(extent: [usize; 3]) -> bool {
    extent.contains(&0)
}

fn expect(what: &'static str, expected: [usize; 3], found: [usize; 3]) -> Result<(), Misuse> {
    if expected == found {
        Ok(())
    } else {
        Err(Misuse::Extent { what, expected: expected.into(), found: found.into() })
    }
}

impl State<'_> {
    fn source<'a>(&self, end: &'a End<'a>) -> Operand<'a> {
        match end {
            End::Global(view, _) => Operand::Global(view),
            _ => Operand::Local(self.region(end.local())),
        }
    }

    /// Checks that `extent` fits the target, and only then waits for the sources and the target.
    fn prepare<'a>(
        &mut self,
        sources: &[Local],
        target: &'a End<'a>,
        extent: [usize; 3],
        call: Call,
    ) -> Result<Operand<'a>, KernelError> {
        let operand = match target {
            End::Global(view, _) => {
                expect("the target", extent, view.extent()).map(|()| Operand::Global(view))
            }
            _ => self.room(target.local(), extent).map(Operand::Local),
        };
        let operand = operand.map_err(|misuse| misuse.at(call))?;
        sources.iter().try_for_each(|source| self.acquire(source.buffer, call))?;
        if let End::Local(local) = target {
            self.acquire_for(*local, extent, call)?;
        }
        Ok(operand)
    }

    fn prepare_local(
        &mut self,
        sources: &[Local],
        target: Local,
        extent: [usize; 3],
        call: Call,
    ) -> Result<Region, KernelError> {
        self.prepare(sources, &End::Local(target), extent, call)?;
        Ok(Region { extent, ..self.region(target) })
    }

    pub(super) fn copy(
        &mut self,
        pipe: PipeId,
        from: &End<'_>,
        to: &End<'_>,
        padding: Option<Padding>,
        call: Call,
    ) -> Issued {
        let source = self.source(from);
        let mut extent = source.extent();
        if let Some(Padding { left, right, .. }) = padding {
            Misuse::within(
                "the padding on either side",
                left.max(right),
                0,
                source.element().c0(),
                call,
            )?;
            Misuse::within(
                "the columns of a padded copy",
                extent[2],
                1,
                usize::MAX - left - right,
                call,
            )?;
            extent[2] += left + right;
        }
        let local = if let End::Local(local) = from { Some(*local) } else { None };
        let target = self.prepare(local.as_slice(), to, extent, call)?;
        if let End::Local(Local { buffer, window }) = *to {
            self.buffer(buffer).map_size =
                if let (End::Global(_, size), None) = (from, window) { *size } else { None };
        }
        if is_empty(extent) {
            return Ok(());
        }
        if pipe == PipeId::Vector {
            self.order_vector_work(&[from.local(), to.local()], call)?;
        }
        self.issue(Instruction::Copy { pipe, source, target, padding }, call)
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
        let target = self.prepare_local(&[map], to, [1, rows, columns], call)?;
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
        let mut sources = Vec::new();
        if let (Some(factors), Some(product)) = (factors, product) {
            check_product(&product, m, n, call)?;
            sources.extend(
                [factors.lhs, factors.rhs]
                    .into_iter()
                    .chain(factors.scales.into_iter().flat_map(<[_; 2]>::from)),
            );
        }
        let init = match start {
            Start::Zero => Init::Zero,
            Start::Accumulate => Init::Accumulate,
            Start::Bias(bias) => {
                expect("the bias", [1, 1, n], self.region(bias).extent)
                    .map_err(|misuse| misuse.at(call))?;
                sources.push(bias);
                Init::Bias(self.region(bias))
            }
        };
        let target = self.prepare_local(&sources, to, extent, call)?;
        let (product, accumulates) =
            (product.filter(|product| product.lhs.extent[2] > 0), matches!(init, Init::Accumulate));
        if is_empty(extent) || (accumulates && product.is_none()) {
            return Ok(());
        }
        if accumulates && (m / 16) * (n / 16) < 10 && self.buffer(to.buffer).managed {
            self.issue(Instruction::Barrier(Some(PipeId::Cube)), call)?;
        }
        self.issue(Instruction::Mma { product, init, target }, call)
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
                expect("the row of quantizers", [1, 1, source.extent[2]], found)
                    .map_err(|misuse| misuse.at(call))?;
                (Quantize::PerColumn(self.region(row)), &[from, row][..])
            }
        };
        let target = self.prepare(sources, to, source.extent, call)?;
        if is_empty(source.extent) {
            Ok(())
        } else {
            self.issue(Instruction::Fixpipe { source, target, relu, quantize }, call)
        }
    }

    pub(super) fn vector(
        &mut self,
        mut op: VectorOp,
        ends: &[&dyn Input],
        reach: Reach,
        to: Local,
        call: Call,
    ) -> Issued {
        let mut extent =
            if let Reach::AtLeast([rows, columns]) = reach { [1, rows, columns] } else { [1; 3] };
        let (mut inputs, mut locals) = (Vec::new(), Vec::new());
        for end in ends {
            let end = end.erase_input().map_err(|misuse| misuse.at(call))?;
            if let End::Scalar(element, bits) = end {
                inputs.push(VectorInput::Scalar(element, bits));
                continue;
            }
            let region = self.region(end.local());
            extent = broadcast(extent, region.extent).map_err(|misuse| misuse.at(call))?;
            inputs.push(VectorInput::Region(region));
            locals.push(end.local());
        }
        if let Reach::Reduced { axis, identity } = reach
            && core::mem::replace(&mut extent[axis], 1) == 0
        {
            (op, inputs) = (
                VectorOp::Repeat,
                std::vec![VectorInput::Scalar(self.region(to).element, identity)],
            );
        }
        let target = self.prepare_local(&locals, to, extent, call)?;
        if is_empty(extent) {
            return Ok(());
        }
        locals.push(to);
        self.order_vector_work(&locals, call)?;
        self.issue(Instruction::Vector { op, inputs: &inputs, target }, call)
    }

    fn order_vector_work(&mut self, operands: &[Local], call: Call) -> Issued {
        if self.overlaps_vector_operations()
            && operands.iter().any(|local| self.buffer(local.buffer).managed)
        {
            self.issue(Instruction::Barrier(Some(PipeId::Vector)), call)?;
        }
        Ok(())
    }
}

fn check_product(product: &Product, m: usize, n: usize, call: Call) -> Issued {
    let k = product.lhs.extent[2];
    let check = |what, rows, columns, region: Region| {
        expect(what, [1, rows, columns], region.extent).map_err(|misuse| misuse.at(call))
    };
    check("the left operand", m, k, product.lhs)?;
    check("the right operand", k, n, product.rhs)?;
    if let Some((left, right)) = product.scales {
        Misuse::multiple("the inner extent of a scaled product", k, 64, call)?;
        check("the left operand's scales", m, k / 32, left)?;
        check("the right operand's scales", k / 32, n, right)?;
    }
    Ok(())
}

fn broadcast(left: [usize; 3], right: [usize; 3]) -> Result<[usize; 3], Misuse> {
    let side = |axis: usize| match (left[axis], right[axis]) {
        (a, b) if a == b || b == 1 => Some(a),
        (1, b) if axis > 0 => Some(b),
        _ => None,
    };
    match (side(0), side(1), side(2)) {
        (Some(batches), Some(rows), Some(columns)) => Ok([batches, rows, columns]),
        _ => Err(Misuse::NoBroadcast { left: left.into(), right: right.into() }),
    }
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
