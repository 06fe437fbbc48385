//! The element types of the operators.

use crate::cpu::MatmulElement;
use crate::tensor::Float;

/// The element types of the operators: `f32` and `f64`.
#[diagnostic::on_unimplemented(message = "network operators work on `f32` and `f64`, not `{Self}`")]
pub trait Real: Float + MatmulElement<Sum = Self, Product = Self> {}
impl Real for f32 {}
impl Real for f64 {}
