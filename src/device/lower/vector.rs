//! From the operands of a vector operation to its instruction.

use super::{Issued, is_empty, plain};
use crate::compute::formula::Along;
use crate::device::state::{Local, Part, State};
use crate::isa::{
    Call, ElementType, Instruction, Misuse, Reduction, Region, Term, VectorOp, VectorWork,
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
    AtLeast([usize; 2]),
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

impl State<'_> {
    #[inline]
    pub(in crate::device) fn vector(
        &mut self,
        &VectorCall { mut op, inputs, reach, to, call }: &VectorCall<'_>,
    ) -> Issued {
        let mut written = match reach {
            Reach::AtLeast([rows, columns]) => plain([1, rows, columns]),
            _ => Part::at_origin([1; 3], [true; 2]),
        };
        self.gather(inputs, &mut written).map_err(|misuse| misuse.at(call))?;
        let (mut count, mut extent, mut reduced) =
            (inputs.len(), [written.extent[1], written.extent[2]], None);
        if let Reach::Reduced { along, reduction, identity } = reach {
            let ([rows, columns], [one_row, one_column]) = (extent, written.unit);
            written = match along {
                Along::Rows => Part::at_origin([1, rows, 1], [one_row, true]),
                Along::Columns => Part::at_origin([1, 1, columns], [true, one_column]),
            };
            if rows == 0 || columns == 0 {
                (op, extent, count) = (VectorOp::Repeat, [written.extent[1], written.extent[2]], 1);
                self.terms[0] = Term::Scalar(self.region(*to).element, identity);
            } else {
                reduced = Some((along, reduction));
            }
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
        let work = VectorWork { op, inputs: &self.terms[..count], extent, reduction: reduced };
        self.backend.execute(&Instruction::Vector { work, target }, call)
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

    /// Notes the inputs of a vector operation in `terms`, and widens `common` to the extent that they broadcast to.
    #[inline]
    fn gather(&mut self, inputs: &[&Argument], common: &mut Part) -> Result<(), Misuse> {
        // Along each axis, an input whose extent is 1, and not by construction.
        let mut ragged = [None; 2];
        for (term, input) in self.terms.iter_mut().zip(inputs) {
            let local = match input {
                Argument::Local(local) => local,
                Argument::Scalar(element, bits) => {
                    *term = Term::Scalar(*element, *bits);
                    continue;
                }
            };
            let state = &self.buffers[local.buffer.0];
            let Part { origin, extent, unit } = local.window.as_ref().unwrap_or(&state.valid);
            let agrees = |axis: usize| {
                extent[axis] == common.extent[axis] || extent[axis] == 1 || common.extent[axis] == 1
            };
            if !(extent[0] == 1 && agrees(1) && agrees(2)) {
                return Err(Misuse::NoBroadcast {
                    left: common.extent.into(),
                    right: (*extent).into(),
                });
            }
            for axis in 0..2 {
                common.unit[axis] &= unit[axis];
                match extent[axis + 1] {
                    1 if unit[axis] => {}
                    1 => ragged[axis] = Some((&state.spec.name, extent)),
                    side => common.extent[axis + 1] = side,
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
            if let Some((&name, &extent)) = edge.filter(|_| common.extent[axis + 1] != 1) {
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
