//! The output of an operation, which may be a tensor that is not initialised yet.
#![allow(unsafe_code)]

use core::marker::PhantomData;

use bytemuck::Pod;

use crate::compute::map::{Kernel, Target};
use crate::compute::mat::{AnyRef, ElementInfo};
use crate::cpu::ops::CopyElement;
use crate::cpu::plan::Output;
use crate::cpu::processor::Processor;
use crate::cpu::{OperationError, elementwise};
use crate::erased::{Axes, Erased, ErasedMut};
use crate::layout::Mapping;
use crate::tensor::{EngineMut, Owned, Tensor};

/// Invariants: (1) at the offsets of `layout` from `origin` are distinct elements that nothing else touches during
/// `'a`; (2) they are valid if `is_initialized`, and otherwise they are the `layout.size()` first from `origin`.
pub struct Sink<'a, T, L> {
    origin: *mut T,
    layout: &'a L,
    is_initialized: bool,
    updates: bool,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: CopyElement, L: Mapping> Sink<'a, T, L> {
    #[inline(always)]
    pub fn new(tensor: &'a mut Tensor<impl EngineMut<Element = T>, L>) -> Self {
        let (origin, layout) = (tensor.as_mut_ptr(), tensor.layout());
        Self { origin, layout, is_initialized: true, updates: false, borrow: PhantomData }
    }

    /// An output whose old contents the operation reads.
    #[inline(always)]
    pub fn updating(tensor: &'a mut Tensor<impl EngineMut<Element = T>, L>) -> Self {
        Self { updates: true, ..Self::new(tensor) }
    }

    #[inline(always)]
    pub fn layout(&self) -> &'a L {
        self.layout
    }

    /// The tensor, which holds zeros if it is new.
    #[inline]
    pub fn erased(&mut self) -> ErasedMut<'_>
    where
        T: Pod,
    {
        let zeros = if self.is_initialized { 0 } else { self.layout.size() };
        self.is_initialized = true;
        // SAFETY: by invariant 2 the zeros make every element valid, and invariant 1 lends them.
        unsafe {
            self.origin.write_bytes(0, zeros);
            ErasedMut::from_raw(self.origin.cast(), ElementInfo::of::<T>(), Axes::of(self.layout))
        }
    }

    /// Sets each element to `value` of its old one, if it updates, and of its index: in memory if `is_row_major`, which
    /// the layout must then be, and otherwise its flat index.
    #[inline(always)]
    pub(super) fn write_each(&mut self, is_row_major: bool, value: impl Fn(Option<T>, usize) -> T) {
        let layout = self.layout;
        assert!(!is_row_major || layout.is_row_major());
        for index in 0..layout.size() {
            let offset = if is_row_major {
                index as isize
            } else {
                layout.offset_of_sum(layout.sum_at_index(index))
            };
            let place = self.origin.wrapping_offset(offset);
            // SAFETY: it is an offset of the layout, and only an initialised sink updates.
            unsafe { place.write(value(self.updates.then(|| place.read()), index)) }
        }
        self.is_initialized = true;
    }

    /// Runs `kernel` on a row-major output, seen as rows of this extent.
    #[inline(always)]
    pub(super) fn write_rows(
        &mut self,
        extent: [usize; 2],
        inputs: &[AnyRef<'_>],
        kernel: &dyn Kernel,
    ) {
        assert!(
            self.layout.is_row_major()
                && extent[0].checked_mul(extent[1]) == Some(self.layout.size())
        );
        let (steps, element) =
            ([extent[1], 1].map(|step| (step * size_of::<T>()) as isize), ElementInfo::of::<T>());
        // SAFETY: these are the offsets of a row-major layout, so invariants 1 and 2 cover them.
        let target = unsafe {
            Target::from_raw(self.origin.cast(), extent, steps, element, self.is_initialized)
        };
        kernel.run(target, inputs);
        self.is_initialized = true;
    }

    /// Runs `kernel` on any layouts, if the inputs broadcast to the output.
    #[inline]
    pub(super) fn write_planned(&mut self, inputs: &[&Erased<'_>], kernel: &dyn Kernel) {
        let (axes, element) = (&Axes::of(self.layout), ElementInfo::of::<T>());
        // SAFETY: invariants 1 and 2 are those of an output.
        let output =
            unsafe { Output::from_raw(self.origin.cast(), element, axes, self.is_initialized) };
        elementwise::run(Processor::current(), output, inputs, kernel);
        self.is_initialized = true;
    }
}

/// A new tensor, written by an operation whose shapes have been checked.
///
/// # Panics
/// If the layout has gaps, or `write` fails or leaves the tensor unwritten.
#[inline]
pub fn allocate<T: CopyElement, L: Mapping>(
    operation: &'static str,
    layout: L,
    write: impl FnOnce(&mut Sink<'_, T, L>) -> Result<(), OperationError>,
) -> Result<Owned<T, L>, OperationError> {
    assert!(layout.cosize() == layout.size(), "the layout of a result is compact");
    let initialize = |origin| {
        let mut sink = Sink {
            origin,
            layout: &layout,
            is_initialized: false,
            updates: false,
            borrow: PhantomData,
        };
        let is_written = write(&mut sink).is_ok() && sink.is_initialized && sink.origin == origin;
        assert!(is_written, "a result has the shape it needs");
    };
    // SAFETY: by invariant 2 every element of the layout is written, and they fill its buffer.
    let result = unsafe { Owned::init_with(layout.clone(), initialize) };
    Ok(result.map_err(|error| error.reason().of(operation))?)
}
