//! The matrix product of two windows.

use half::{bf16, f16};

use super::mat::{MatMut, MatRef};
use crate::tensor::Number;

/// An element of the operands of a product.
pub trait Multiplicand: Number {
    /// The type that its products are summed in.
    type Sum: Number;
}

macro_rules! multiplicands {
    ($($type:ty: $sum:ty),*) => {$(
        impl Multiplicand for $type {
            type Sum = $sum;
        }
    )*};
}

multiplicands!(f64: f64, f32: f32, f16: f32, bf16: f32, i8: i32);

/// Room for packed operands. It grows to a bounded size, and can serve any number of products.
#[derive(Debug, Default)]
pub struct Workspace {}

/// Sets `sums` to `lhs · rhs`, or adds that to them. The rows of `sums` are contiguous.
pub fn mma<T: Multiplicand>(
    mut sums: MatMut<'_, T::Sum>,
    lhs: MatRef<'_, T>,
    rhs: MatRef<'_, T>,
    accumulate: bool,
    _workspace: &mut Workspace,
) {
    assert!(sums.extent() == [lhs.rows(), rhs.columns()] && lhs.columns() == rhs.rows());
    for i in 0..lhs.rows() {
        for (j, sum) in sums.row_mut(i).iter_mut().enumerate() {
            let term = |k| lhs.get([i, k]).cast::<f64>() * rhs.get([k, j]).cast::<f64>();
            let start = if accumulate { sum.cast::<f64>() } else { 0.0 };
            *sum = (start + (0..lhs.columns()).map(term).sum::<f64>()).cast();
        }
    }
}
