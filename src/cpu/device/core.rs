//! One core of the CPU device. It runs each instruction with `exec`, except for the copies that it can do without.

use core::ptr;

use smallvec::SmallVec;

use super::shared::{Partials, SharedOutputs};
use crate::compute::formula::MOST_INPUTS;
use crate::compute::mat::AnyRef;
use crate::erased::Erased;
use crate::exec::{self, Buffers, Workspace};
use crate::isa::{
    Arrangement, BufferId, BufferSpec, Call, CoreBackend, Elements, Endpoint, GlobalView,
    Instruction, KernelError, Overlap, PipeId, Quantize, Region, Term, VectorOp, VectorWork,
};

/// A result of fewer elements is quicker to copy than to put off.
const LEAST_DEFERRED: usize = 256;

pub(super) struct CpuCore<'l> {
    pub(super) index: usize,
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

impl CoreBackend for CpuCore<'_> {
    fn allocate(&mut self, buffer: &BufferSpec, _: Call) -> Result<(), KernelError> {
        self.buffers.allocate(buffer);
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        match *instruction {
            Instruction::SetFlag(_) | Instruction::WaitFlag(_) | Instruction::Barrier(_) => {
                return Ok(());
            }
            Instruction::Release(id) => {
                self.release(id);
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
        if !self.elide(instruction) {
            exec::execute(instruction, &mut self.buffers, self.workspace);
        }
        Ok(())
    }

    fn overlap(&self) -> Overlap {
        Overlap::None
    }
}

impl<'l> CpuCore<'l> {
    /// Whether the instruction need not run now.
    fn elide(&mut self, instruction: &Instruction<'_>) -> bool {
        match *instruction {
            Instruction::Copy {
                source, target: Endpoint::Local(target), padding: None, ..
            } => match source {
                Endpoint::Local(source) => self.buffers.alias_local(&source, &target),
                Endpoint::Global(view) => {
                    self.lent(view).is_some_and(|window| self.buffers.alias_global(window, &target))
                }
            },
            Instruction::Fixpipe {
                source,
                target: Endpoint::Local(target),
                relu: false,
                quantize: Quantize::None,
            } => self.buffers.alias_local(&source, &target),
            Instruction::Vector {
                work: VectorWork { op, inputs, extent, reduction: None },
                target,
            } => {
                if let (
                    VectorOp::Repeat | VectorOp::Cast { saturate: false, .. },
                    [Term::Region(source)],
                ) = (op, inputs)
                    && source.extent == target.extent
                    && self.buffers.alias_local(source, &target)
                {
                    return true;
                }
                let defers = self.buffers.spec(target.buffer).consumer == Some(PipeId::Store)
                    && extent[0] * extent[1] >= LEAST_DEFERRED;
                if defers {
                    self.deferred.instruction = Some((op, target));
                    self.deferred.inputs.clear();
                    self.deferred.inputs.extend_from_slice(inputs);
                }
                defers
            }
            _ => false,
        }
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
            Some((op, result)),
            Instruction::Copy {
                source: Endpoint::Local(source),
                target: Endpoint::Global(view),
                ..
            },
        ) = (self.deferred.instruction, instruction)
        else {
            return false;
        };
        let (Elements::Write(tensor), None, true) = (view.elements, view.shared, *source == result)
        else {
            return false;
        };
        let work = VectorWork {
            op,
            inputs: &self.deferred.inputs,
            extent: result.matrix(),
            reduction: None,
        };
        work.regions().for_each(|region| self.buffers.prepare(region));
        let mut is_done = false;
        tensor.lend(&mut |slab| {
            if let Some(to) =
                view.cut(slab).matrix([2, 3], [0; 4]).strided().ok().filter(|to| to.has_rows())
            {
                exec::run_vector(
                    &work,
                    &|region| Some(self.buffers.window(region)),
                    to,
                    self.workspace,
                );
                is_done = true;
            }
        });
        is_done
    }

    fn run_deferred(&mut self) {
        if let Some((op, target)) = self.deferred.instruction {
            let work = VectorWork {
                op,
                inputs: &self.deferred.inputs,
                extent: target.matrix(),
                reduction: None,
            };
            exec::execute(&Instruction::Vector { work, target }, &mut self.buffers, self.workspace);
            self.end_deferral();
        }
    }

    fn end_deferral(&mut self) {
        self.deferred.instruction = None;
        self.deferred.released.drain(..).for_each(|id| self.buffers.release(id));
    }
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
