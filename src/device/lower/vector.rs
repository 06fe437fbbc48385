//! From the operands of a vector operation to its instructions.

use smallvec::SmallVec;

use super::{Issued, is_empty, plain};
use crate::compute::formula::{Along, MOST_INPUTS};
use crate::device::state::{Local, Part, State};
use crate::isa::{
    Call, CrossLane, ElementType, Instruction, KernelError, Misuse, PipeId, Reduction, Region,
    Successor, SyncOp, Term, VectorOp, VectorWork,
};

/// An input of a vector operation.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Local(Local),
    /// The bits of one element of this type.
    Scalar(ElementType, u32),
}

/// How a vector operation's extent follows from its inputs.
#[derive(Clone, Copy, Debug)]
pub(in crate::device) enum Reach {
    /// That of the inputs, broadcast against each other.
    Common,
    /// That of the inputs, broadcast against each other and this.
    AtLeast([usize; 3]),
    /// The common one, with each line reduced. The bits are the result for an empty line.
    Reduced { along: Along, reduction: Reduction, identity: u32 },
}

/// A vector operation, as the kernel asked for it.
pub(in crate::device) struct VectorCall<'a> {
    pub(in crate::device) op: VectorOp,
    pub(in crate::device) inputs: &'a [&'a Argument],
    pub(in crate::device) reach: Reach,
    pub(in crate::device) to: &'a Local,
    pub(in crate::device) call: Call,
}

/// The extent of a scalar.
const SINGLE: Part = Part { origin: [0; 3], extent: [1; 3], unit: [true; 2], is_picked: false };

impl State<'_> {
    #[inline]
    pub(in crate::device) fn vector(
        &mut self,
        &VectorCall { mut op, inputs, reach, to, call }: &VectorCall<'_>,
    ) -> Issued {
        let (mut count, mut written) =
            (inputs.len(), if let Reach::AtLeast(extent) = reach { plain(extent) } else { SINGLE });
        if let VectorOp::CrossLane(cross_lane) = op {
            (op, count, written) = self.cross_lane(cross_lane, inputs, call)?;
        } else {
            self.broadcast(inputs, false, &mut written).map_err(|misuse| misuse.at(call))?;
        }
        let ([batches, rows, columns], mut reduced) = (written.extent, None);
        let mut extent = [rows, columns];
        if let Reach::Reduced { along, reduction, identity } = reach {
            let [one_row, one_column] = written.unit;
            written = match along {
                Along::Rows => Part::at_origin([batches, rows, 1], [one_row, true]),
                Along::Columns => Part::at_origin([batches, 1, columns], [true, one_column]),
            };
            if rows == 0 || columns == 0 {
                (op, extent, count) = (VectorOp::Repeat, [written.extent[1], written.extent[2]], 1);
                self.terms[0] = Term::Scalar(self.region(*to).element, identity);
            } else {
                reduced = Some((along, reduction));
            }
        }
        if batches > 1 {
            self.check_repeated_matrices(count, to, written.extent)
                .map_err(|misuse| misuse.at(call))?;
        }
        let buffers = inputs.iter().filter_map(|input| match input {
            Argument::Local(local) => Some(local.buffer),
            Argument::Scalar(..) => None,
        });
        let target = self.prepare_local(buffers.clone(), to, written, call)?;
        if is_empty(written.extent) {
            return Ok(());
        }
        self.order_vector_work(buffers.chain([to.buffer]), call)?;
        if matches!(op, VectorOp::Fused(fused) if fused.is_leaf)
            && [self.terms[0].element(), target.element] == [ElementType::F32; 2]
        {
            op = VectorOp::Repeat;
        }
        let between = (batches > 1 && self.needs_barrier(Successor::VectorOperation))
            .then(|| SyncOp::Barrier(Some(self.host(to.buffer).spec.unit), Some(PipeId::Vector)));
        let work = VectorWork { op, inputs: &self.terms[..count], extent, reduction: reduced };
        match batches {
            1 => self.backend.execute(&Instruction::Vector { work, target }, call),
            _ => {
                for_each_matrix(work, target, between, &mut |each| self.backend.execute(each, call))
            }
        }
    }

    /// Notes the inputs in `terms`, and gives the operation to issue, how many of them it takes, and its result.
    #[inline(never)]
    fn cross_lane(
        &mut self,
        op: CrossLane,
        inputs: &[&Argument],
        call: Call,
    ) -> Result<(VectorOp, usize, Part), KernelError> {
        let mut common = SINGLE;
        self.broadcast(inputs, op.has_table(), &mut common).map_err(|misuse| misuse.at(call))?;
        let result = result_of(op, common, self.terms[0].matrix()[1], call)?;
        Ok(match (op, common.extent) {
            (CrossLane::Scatter, [.., 0]) => (VectorOp::Repeat, 1, result),
            _ => (VectorOp::CrossLane(op), inputs.len(), result),
        })
    }

    /// Applies `op` to `from` and as much of `totals` as that covers, in place.
    pub(in crate::device) fn accumulate(
        &mut self,
        op: VectorOp,
        from: Local,
        totals: Local,
        call: Call,
    ) -> Issued {
        let (extent, valid) = (self.part(&from).extent, *self.part(&totals));
        self.room(&Local { window: Some(valid), ..totals }, extent)
            .map_err(|misuse| misuse.at(call))?;
        let part = Local { window: Some(Part { extent, ..valid }), ..totals };
        let inputs = &[&Argument::Local(part), &Argument::Local(from)];
        self.vector(&VectorCall { op, inputs, reach: Reach::Common, to: &part, call })
    }

    /// Runs two instructions whose results have one extent. The second reads `a`, and if it has a table, the first's result.
    pub(in crate::device) fn vector_pair(
        &mut self,
        a: &Argument,
        [(first, early), (second, late)]: [(CrossLane, Local); 2],
        call: Call,
    ) -> Issued {
        let input = if let Argument::Local(local) = a { Some(self.region(*local)) } else { None };
        let extent = input.map_or(SINGLE.extent, |region| region.extent);
        let extent = result_of(first, plain(extent), extent[2], call)?.extent;
        let room = |target| self.room(target, extent).map_err(|misuse| misuse.at(call));
        let (written, other) = (room(&early)?, room(&late)?);
        // Writing all of a buffer changes its extent, and so the meaning of any other operand there.
        let clashes = |region: Region| {
            (region.buffer == early.buffer && early.window.is_none())
                || self.may_overlap(&region, &written)
        };
        if input.into_iter().chain([other]).any(clashes) {
            return Err(Misuse::Overlapping { name: self.buffer(early.buffer).spec.name }.at(call));
        }
        let window = Some(Part { origin: written.origin, ..plain(extent) });
        let inputs = [a, &Argument::Local(Local { window, ..early })];
        for (op, to) in [(first, &early), (second, &late)] {
            let (inputs, op) =
                (&inputs[..1 + usize::from(op.has_table())], VectorOp::CrossLane(op));
            self.vector(&VectorCall { op, inputs, reach: Reach::Common, to, call })?;
        }
        Ok(())
    }

    /// Two views of one buffer are taken to.
    fn may_overlap(&self, a: &Region, b: &Region) -> bool {
        let host =
            |region: &Region| self.buffers[region.buffer.0].spec.view_of.unwrap_or(region.buffer);
        if a.buffer == b.buffer { a.overlaps(b) } else { host(a) == host(b) }
    }

    /// A matrix that is repeated over a batch must outlast the writing of the first results.
    #[cold]
    fn check_repeated_matrices(
        &self,
        inputs: usize,
        to: &Local,
        extent: [usize; 3],
    ) -> Result<(), Misuse> {
        let target = self.room(to, extent)?;
        let is_overwritten = |term: &Term| matches!(term, Term::Region(input) if input.extent[0] == 1 && self.may_overlap(input, &target));
        match self.terms[..inputs].iter().any(is_overwritten) {
            true => Err(Misuse::Overlapping { name: self.buffers[to.buffer.0].spec.name }),
            false => Ok(()),
        }
    }

    /// Notes the inputs of a vector operation in `terms`, and widens `common` to the extent that they broadcast to. If
    /// it `has_table`, the columns of the first take no part.
    #[inline(always)]
    fn broadcast(
        &mut self,
        inputs: &[&Argument],
        mut has_table: bool,
        common: &mut Part,
    ) -> Result<(), Misuse> {
        // Along each axis, an input whose extent is 1, and not by construction.
        let mut ragged = [None; 3];
        for (term, input) in self.terms.iter_mut().zip(inputs) {
            let is_table = core::mem::take(&mut has_table);
            let local = match input {
                Argument::Local(local) => local,
                Argument::Scalar(element, bits) => {
                    *term = Term::Scalar(*element, *bits);
                    continue;
                }
            };
            let state = &self.buffers[local.buffer.0];
            let Part { origin, extent, unit, is_picked } =
                local.window.as_ref().unwrap_or(&state.valid);
            let sides = [extent[0], extent[1], if is_table { 1 } else { extent[2] }];
            let agrees = |axis: usize| {
                sides[axis] == common.extent[axis] || sides[axis] == 1 || common.extent[axis] == 1
            };
            if !(agrees(0) && agrees(1) && agrees(2)) {
                return Err(Misuse::NoBroadcast {
                    left: common.extent.into(),
                    right: (*extent).into(),
                });
            }
            let unit = [state.spec.batches == 1 || *is_picked, unit[0], unit[1] || is_table];
            common.unit = [common.unit[0] && unit[1], common.unit[1] && unit[2]];
            for axis in 0..3 {
                match sides[axis] {
                    1 if unit[axis] => {}
                    1 => ragged[axis] = Some((&state.spec.name, extent)),
                    side => common.extent[axis] = side,
                }
            }
            *term = Term::Region(Region {
                buffer: local.buffer,
                element: state.spec.element,
                origin: *origin,
                extent: *extent,
            });
        }
        for (axis, edge) in ragged.into_iter().enumerate() {
            if let Some((&name, &extent)) = edge.filter(|_| common.extent[axis] != 1) {
                return Err(Misuse::RaggedBroadcast {
                    name,
                    extent: extent.into(),
                    wanted: common.extent.into(),
                });
            }
        }
        Ok(())
    }
}

/// Issues an instruction for each matrix of a batch. They share the room for intermediate results, so a chip may need a
/// barrier `between` them.
#[inline(never)]
fn for_each_matrix(
    work: VectorWork<'_>,
    target: Region,
    between: Option<SyncOp>,
    issue: &mut dyn FnMut(&Instruction<'_>) -> Issued,
) -> Issued {
    let mut terms = SmallVec::<[Term; MOST_INPUTS]>::from_slice(work.inputs);
    (0..target.extent[0]).try_for_each(|batch| {
        if let Some(barrier) = between.filter(|_| batch > 0) {
            issue(&Instruction::Sync(barrier))?;
        }
        for (term, whole) in terms.iter_mut().zip(work.inputs) {
            if let Term::Region(region) = whole
                && region.extent[0] > 1
            {
                *term = Term::Region(region.batch(batch));
            }
        }
        issue(&Instruction::Vector {
            work: VectorWork { inputs: &terms, ..work },
            target: target.batch(batch),
        })
    })
}

/// What `op` makes of inputs that broadcast to `common`, the first of which has `width` columns.
fn result_of(op: CrossLane, common: Part, width: usize, call: Call) -> Result<Part, KernelError> {
    let Part { extent: [batches, rows, columns], unit: [one_row, one_column], .. } = common;
    let needs_elements = match op {
        CrossLane::Gather | CrossLane::Scatter => !is_empty(common.extent),
        CrossLane::Argmax => batches > 0 && rows > 0,
        _ => false,
    };
    Misuse::within("the length of a row", width, needs_elements.into(), usize::MAX, call)?;
    let (columns, one_column) = match op {
        CrossLane::Transpose => {
            return Ok(Part::at_origin([batches, columns, rows], [one_column, one_row]));
        }
        CrossLane::Gather | CrossLane::Cumsum => (columns, one_column),
        CrossLane::TopValues => (columns, false),
        CrossLane::TopIndices(k) => (columns.min(k), false),
        CrossLane::Argmax => (1, true),
        CrossLane::Scatter => (width, false),
        CrossLane::Interleave | CrossLane::UnpackInt4 => (2 * columns, false),
        CrossLane::Dequantize { bits, group } => {
            Misuse::within("the bits of a value", bits, 4, 8, call)?;
            Misuse::multiple("the bits of a value", bits, 4, call)?;
            Misuse::within("the size of a group", group, 1, usize::MAX, call)?;
            let columns = columns * 8 / bits;
            Misuse::equal("the number of scales in a row", width, columns.div_ceil(group), call)?;
            (columns, false)
        }
        CrossLane::EvenColumns | CrossLane::OddColumns | CrossLane::PackInt4 => {
            Misuse::multiple("the length of a row", columns, 2, call)?;
            (columns / 2, false)
        }
    };
    Ok(Part::at_origin([batches, rows, columns], [one_row, one_column]))
}
