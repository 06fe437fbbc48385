//! One core of the CPU device. It runs each instruction with `exec`, except for the copies that it can do without.

use core::ops::Range;
use core::ptr;

use smallvec::SmallVec;

use super::shared::{Partials, SharedOutputs};
use crate::compute::formula::{Lookahead, MOST_INPUTS, Stream};
use crate::compute::mat::{AnyRef, ElementInfo, Mat};
use crate::compute::mma::Scaled;
use crate::erased::Erased;
use crate::exec::schedule::Turns;
use crate::exec::{self, Buffers, Workspace};
use crate::isa::{
    Arrangement, BufferId, BufferSpec, Call, CoreBackend, CrossLane, Elements, Endpoint,
    GlobalView, Instruction, KernelError, Memory, Misuse, PipeId, Quantize, Region, SyncOp, Term,
    VectorOp, VectorWork,
};

/// A result of fewer elements is quicker to make than to do without.
const LEAST_ELIDED: usize = 256;

pub(super) struct CpuCore<'l> {
    pub(super) index: usize,
    pub(super) turns: &'l dyn Turns,
    pub(super) buffers: Buffers<'l>,
    pub(super) workspace: &'l mut Workspace,
    pub(super) inputs: &'l [Erased<'l>],
    pub(super) outputs: &'l SharedOutputs<'l>,
    pub(super) partials: Partials,
    pub(super) deferred: Deferred,
    /// Told of each instruction's size before it runs, if other threads are yet to be called.
    pub(super) on_work: Option<&'l dyn Fn(usize)>,
}

/// A vector instruction whose result is bound for the store pipe, which may run it straight into global memory.
#[derive(Default)]
pub(super) struct Deferred {
    instruction: Option<(VectorOp, Region)>,
    inputs: SmallVec<[Term; MOST_INPUTS]>,
    /// Buffers that have been freed since. The instruction may still have to read them.
    released: SmallVec<[BufferId; 8]>,
}

impl Deferred {
    /// The instruction and its target.
    fn work(&self) -> Option<(VectorWork<'_>, Region)> {
        let (op, target) = self.instruction?;
        let work =
            VectorWork { op, inputs: &self.inputs, extent: target.matrix(), reduction: None };
        Some((work, target))
    }
}

impl CoreBackend for CpuCore<'_> {
    fn allocate(&mut self, id: BufferId, buffer: &BufferSpec, _: Call) -> Result<(), KernelError> {
        // It may still have to read the buffer that had this number.
        self.run_deferred();
        self.buffers.allocate(id, buffer);
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        match instruction {
            Instruction::Sync(op) => return self.meet(*op, call),
            Instruction::Release(id) | Instruction::Free(id) => {
                self.release(*id);
                return Ok(());
            }
            _ => self.on_work.inspect(|tell| tell(elements(instruction))),
        };
        if self.deferred.instruction.is_some() {
            if self.store_deferred(instruction) {
                return Ok(());
            }
            self.run_deferred();
        }
        exec::check_indices(instruction, &mut self.buffers).map_err(|misuse| misuse.at(call))?;
        match instruction {
            Instruction::Vector { work, target } if self.elide_vector(work, target) => Ok(()),
            Instruction::Vector { work, target } => {
                exec::vector::execute(work, target, &mut self.buffers, self.workspace);
                Ok(())
            }
            _ => self.run(instruction, call),
        }
    }

    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
        self.run_deferred();
        self.buffers.peek(region, bytes);
        true
    }
}

impl<'l> CpuCore<'l> {
    /// Only what involves all the cores of the launch means anything here.
    fn meet(&mut self, op: SyncOp, call: Call) -> Result<(), KernelError> {
        let core = self.index;
        let before_pause = &mut || self.outputs.hand_in(core, core::mem::take(&mut self.partials));
        let met = self.turns.meet(core, op, before_pause);
        met.map_err(|stop| stop.into_error(|other| Misuse::Stranded { core, other }.at(call)))
    }

    /// Runs an instruction of any pipe but the vector one.
    fn run(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        if let Some(view) = instruction.global().filter(|view| view.shared.is_some()) {
            let writes =
                !matches!(instruction, Instruction::Copy { source: Endpoint::Global(_), .. });
            self.outputs.claim(view, writes, self.index).map_err(|misuse| misuse.at(call))?;
            if writes && view.adds {
                self.partials.add(view, instruction, &mut self.buffers, self.workspace);
                return Ok(());
            }
            self.partials.settle(view);
        }
        if !self.elide_copy(instruction) {
            exec::execute(instruction, &mut self.buffers, self.workspace);
        }
        if let Instruction::Copy { source, target, .. } = instruction {
            let Lookahead { reads, writes } = &mut self.workspace.strips.lookahead;
            match (source, target) {
                (Endpoint::Global(view), Endpoint::Local(tile))
                    if self.buffers.spec(tile.buffer).memory == Memory::Ub =>
                {
                    expect_next(view, reads);
                }
                (_, Endpoint::Global(view)) => expect_next(view, writes),
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether the target could be made an alias of the source.
    fn elide_copy(&mut self, instruction: &Instruction<'_>) -> bool {
        match instruction {
            Instruction::Copy {
                source: Endpoint::Global(view),
                target: Endpoint::Local(target),
                padding: None,
                ..
            } => self.lent(view).is_some_and(|window| self.buffers.alias_global(window, target)),
            Instruction::Copy {
                source: Endpoint::Local(source),
                target: Endpoint::Local(target),
                transposes,
                ..
            } => self.buffers.alias_local(source, *transposes, target),
            Instruction::Fixpipe {
                source,
                target: Endpoint::Local(target),
                relu: false,
                quantize: Quantize::None,
            } => self.buffers.alias_local(source, false, target),
            _ => false,
        }
    }

    /// Whether the instruction only copies and need not, or is put off.
    #[inline]
    fn elide_vector(&mut self, work: &VectorWork<'_>, target: &Region) -> bool {
        if work.extent[0] * work.extent[1] < LEAST_ELIDED || work.reduction.is_some() {
            return false;
        }
        if let (VectorOp::Repeat | VectorOp::Cast { saturate: false, .. }, [Term::Region(source)]) =
            (work.op, work.inputs)
            && source.extent == target.extent
            && self.buffers.alias_local(source, false, target)
        {
            return true;
        }
        if self.elide_dequantize(work, target) {
            return true;
        }
        let defers = self.buffers.spec(target.buffer).consumer == Some(PipeId::Store);
        if defers {
            self.deferred.instruction = Some((work.op, *target));
            self.deferred.inputs.clear();
            self.deferred.inputs.extend_from_slice(work.inputs);
        }
        defers
    }

    /// Whether it dequantises inputs of the launch, which can wait.
    #[inline]
    fn elide_dequantize(&mut self, work: &VectorWork<'_>, target: &Region) -> bool {
        let (
            VectorOp::CrossLane(CrossLane::Dequantize { bits, group }),
            [Term::Region(scales), Term::Region(values)],
        ) = (work.op, work.inputs)
        else {
            return false;
        };
        let lent = |region: &Region| {
            self.buffers.lent(region).filter(|_| region.extent[..2] == target.extent[..2])
        };
        let scaled = lent(values)
            .zip(lent(scales))
            .map(|(values, scales)| Scaled::new(values, scales, bits, group));
        scaled.is_some_and(|scaled| self.buffers.alias_scaled(scaled, target))
    }

    /// The view as one window, if it is part of an input that stays borrowed for the whole launch.
    fn lent(&self, view: &GlobalView<'_>) -> Option<AnyRef<'l>> {
        let Elements::Read(tensor, dimensions) = view.elements else { return None };
        let tensor = self.inputs.iter().find(|&input| ptr::eq(input, tensor))?;
        let is_matrix = view.arrangement == Arrangement::Matrices && view.extent()[0] == 1;
        is_matrix.then(|| {
            view.cut(tensor.slab(dimensions.ranges())).matrix([2, 3], [0; 4]).strided().ok()
        })?
    }

    fn release(&mut self, id: BufferId) {
        match self.deferred.instruction {
            Some((_, target)) if target.buffer != id => return self.deferred.released.push(id),
            Some(_) => self.end_deferral(),
            None => {}
        }
        self.buffers.release(id);
    }

    /// Runs the deferred instruction into the target of a store of its result. It stays deferred, as the tile may be
    /// read again.
    fn store_deferred(&mut self, instruction: &Instruction<'_>) -> bool {
        let (
            Some((work, result)),
            Instruction::Copy {
                source: Endpoint::Local(source),
                target: Endpoint::Global(view),
                ..
            },
        ) = (self.deferred.work(), instruction)
        else {
            return false;
        };
        let (Elements::Write(tensor), None, true) = (view.elements, view.shared, *source == result)
        else {
            return false;
        };
        work.regions().for_each(|region| self.buffers.prepare(region));
        let mut is_done = false;
        tensor.lend(&mut |slab| {
            if let Some(to) =
                view.cut(slab).matrix([2, 3], [0; 4]).strided().ok().filter(|to| to.has_rows())
            {
                let next = following(&to);
                exec::vector::run(
                    &work,
                    |region| Some(self.buffers.window(region)),
                    to,
                    self.workspace,
                );
                self.workspace.strips.lookahead.writes.expect(next);
                is_done = true;
            }
        });
        is_done
    }

    fn run_deferred(&mut self) {
        if let Some((work, target)) = self.deferred.work() {
            exec::vector::execute(&work, &target, &mut self.buffers, self.workspace);
            self.end_deferral();
        }
    }

    fn end_deferral(&mut self) {
        self.deferred.instruction = None;
        self.deferred.released.drain(..).for_each(|id| self.buffers.release(id));
    }
}

/// Notes that the tile after a large `view` is likely to come next.
fn expect_next(view: &GlobalView<'_>, stream: &mut Stream) {
    if view.arrangement == Arrangement::Matrices && view.sizes[2] * view.sizes[3] >= LEAST_ELIDED {
        view.with_slab(&mut |slab| {
            stream.expect(
                slab.matrix([2, 3], [0; 4]).strided().map_or(0..0, |tile| following(&tile)),
            );
        });
    }
}

/// As many bytes as a contiguous tile has, from its end on.
fn following<Borrow>(tile: &Mat<Borrow, &'static ElementInfo>) -> Range<usize> {
    let row = tile.columns() * tile.element().size();
    if !tile.has_rows() || (tile.rows() > 1 && tile.steps()[0] != row.cast_signed()) {
        return 0..0;
    }
    let end = tile.address([0, 0]).addr() + tile.rows() * row;
    end..end.saturating_add(tile.rows() * row)
}

/// About how many elements an instruction passes over.
fn elements(instruction: &Instruction<'_>) -> usize {
    /// The multiply-adds that take as long as copying an element.
    const MULTIPLY_ADDS: usize = 8;
    match instruction {
        Instruction::Copy { source, .. } => source.extent().iter().product(),
        Instruction::Vector { work, .. } => work.extent.iter().product(),
        Instruction::Mma { product: Some(product), target, .. } => {
            target.extent.iter().product::<usize>().saturating_mul(product.lhs.extent[2])
                / MULTIPLY_ADDS
        }
        _ => 0,
    }
}
