//! Safe entries to the engines. Each checks the shapes, and the borrows do the rest.
//!
//! These functions are compiled for each combination of layouts, so they only describe their
//! operands and pass them on.

mod elementwise;
mod inputs;
mod reduce;

use core::marker::PhantomData;

pub use self::elementwise::{arithmetic, cast, copy, exponentials, map, update, update_arithmetic};
pub use self::reduce::{reduce, reduce_to_index, softmax};
use super::CopyElement;
use crate::cpu::OperationError;
use crate::cpu::elementwise::Access;
use crate::cpu::plan::Operand;
use crate::layout::Mapping;
use crate::tensor::{EngineMut, Owned, Tensor};

/// The output of an operation. At the offsets of `layout` from `origin` are distinct elements that
/// nothing else touches during `'a`. They are initialised unless `access` is `Initialize`.
pub struct Sink<'a, T, L> {
    origin: *mut T,
    layout: &'a L,
    access: Access,
    /// Set by an operation that has written every element.
    is_written: bool,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T: CopyElement, L: Mapping> Sink<'a, T, L> {
    #[inline(always)]
    pub fn new(tensor: &'a mut Tensor<impl EngineMut<Element = T>, L>) -> Self {
        let (origin, layout) = (tensor.as_mut_ptr(), tensor.layout());
        Self { origin, layout, access: Access::Overwrite, is_written: false, borrow: PhantomData }
    }

    /// An output whose old contents the operation reads.
    #[inline(always)]
    pub fn updating(tensor: &'a mut Tensor<impl EngineMut<Element = T>, L>) -> Self {
        Self { access: Access::Update, ..Self::new(tensor) }
    }

    #[inline]
    fn operand(&self) -> Operand {
        Operand::new(self.origin, self.layout)
    }
}

/// A new tensor, written by an operation whose shapes have been checked.
///
/// # Panics
/// If the layout has gaps, or `write` fails or leaves the tensor unwritten.
#[inline]
pub fn allocate<T: CopyElement, L: Mapping>(
    layout: L,
    write: impl FnOnce(&mut Sink<'_, T, L>) -> Result<(), OperationError>,
) -> Result<Owned<T, L>, OperationError> {
    assert!(layout.cosize() == layout.size(), "the layout of a result is compact");
    let initialize = |origin| {
        let (access, borrow) = (Access::Initialize, PhantomData);
        let mut sink = Sink { origin, layout: &layout, access, is_written: false, borrow };
        assert!(write(&mut sink).is_ok() && sink.is_written, "a result has the shape it needs");
    };
    // SAFETY: every element of the layout is written, and they fill its buffer.
    Ok(unsafe { Owned::init_with(layout.clone(), initialize) }?)
}
