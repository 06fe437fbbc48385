//! The shapes and the outputs of reductions.

use smallvec::SmallVec;

use super::allocate;
use super::axes::Axes;
use super::shapes::{check_axis, check_match};
use super::typed::Sink;
use crate::cpu::OperationError;
use crate::cpu::plan::ModeUse;
use crate::cpu::reduce::{Old, Operands};
use crate::erased::{Erased, ErasedMut, Shape};
use crate::layout::Mapping;
use crate::layout::sealed::TRUSTED;
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

/// What each mode of a reduction's input becomes.
pub type Modes = SmallVec<[ModeUse; 6]>;

/// An element of a result: a number or an index.
pub trait Value: bytemuck::Pod + Send + Sync {}

impl<T: bytemuck::Pod + Send + Sync> Value for T {}

/// Whether a reduction has a result for no elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Empty {
    Allowed,
    Refused,
}

/// A reduction of `input`, which `run` computes.
pub struct Reduction<'a, Run> {
    operation: &'static str,
    input: Erased<'a>,
    empty: Empty,
    run: Run,
}

impl<'a, Run: FnOnce(Operands<'_>) -> Result<(), OperationError>> Reduction<'a, Run> {
    #[inline]
    pub fn new<T: Number>(
        operation: &'static str,
        input: &'a Tensor<impl Engine<Element = T>, impl Mapping>,
        empty: Empty,
        run: Run,
    ) -> Self {
        Self { operation, input: Erased::new(input), empty, run }
    }

    /// Over `axes` of an input with the layout `L`, into `out`.
    #[inline]
    pub fn over_into<L: Mapping, X: Axes>(
        self,
        axes: X,
        out: &mut Tensor<impl EngineMut<Element: Value>, impl Mapping>,
    ) -> Result<(), OperationError> {
        let (layout, modes) = self.resolve::<L, X>(axes)?;
        check_match(self.operation, &layout, out.layout())?;
        self.write(&modes, ErasedMut::new(out), Old::Replaced)
    }

    /// As [`over_into`](Self::over_into), into a new tensor.
    #[inline]
    pub fn over<L: Mapping, X: Axes, U: Value>(
        self,
        axes: X,
    ) -> Result<Owned<U, X::Reduced<L>>, OperationError> {
        let (layout, modes) = self.resolve::<L, X>(axes)?;
        self.allocate(&modes, layout)
    }

    #[inline]
    pub fn over_all<U: Value>(self) -> Result<U, OperationError> {
        let (_, modes) = resolve(self.operation, &self.input, None, false, self.empty)?;
        let mut result = Tensor::scalar(U::zeroed());
        self.write(&modes, ErasedMut::new(&mut result), Old::Unseen)?;
        Ok(result.storage()[0])
    }

    #[inline]
    pub fn allocate<U: Value, O: Mapping>(
        self,
        modes: &[ModeUse],
        layout: O,
    ) -> Result<Owned<U, O>, OperationError> {
        let mut outcome = Ok(());
        let result = allocate(self.operation, layout, |sink: &mut Sink<'_, U, O>| {
            outcome = self.write(modes, sink.erased(), Old::Unseen);
            Ok(())
        })?;
        outcome.map(|()| result)
    }

    #[inline]
    pub fn write(
        self,
        modes: &[ModeUse],
        output: ErasedMut<'_>,
        old: Old,
    ) -> Result<(), OperationError> {
        (self.run)(Operands { operation: self.operation, output, input: self.input, modes, old })
    }

    #[inline]
    fn resolve<L: Mapping, X: Axes>(
        &self,
        axes: X,
    ) -> Result<(X::Reduced<L>, Modes), OperationError> {
        let (shape, modes) =
            resolve(self.operation, &self.input, axes.axis(), X::KEEPS, self.empty)?;
        Ok((X::layout::<L>(&shape, TRUSTED).map_err(|refusal| refusal.of(self.operation))?, modes))
    }
}

/// The shape of the result of reducing `axis`, or else all axes, and what each mode of the input becomes.
fn resolve(
    operation: &'static str,
    input: &Erased<'_>,
    axis: Option<usize>,
    keeps: bool,
    empty: Empty,
) -> Result<(Shape, Modes), OperationError> {
    let shape = input.axes().shape();
    axis.map_or(Ok(()), |axis| check_axis(operation, axis, &shape))?;
    let (mut result, mut modes) = (Shape::new(), Modes::new());
    for (mode, &size) in shape.iter().enumerate() {
        if axis.is_some_and(|axis| axis != mode) {
            modes.push(ModeUse::Kept(result.len()));
            result.push(size);
        } else if size == 0 && empty == Empty::Refused {
            return Err(OperationError::EmptyAxis { operation, axis: mode, shape: shape.to_vec() });
        } else {
            modes.push(ModeUse::Reduced);
            result.extend(keeps.then_some(1));
        }
    }
    Ok((result, modes))
}
