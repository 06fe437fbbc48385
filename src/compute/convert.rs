//! Casts, by the rules of [`Number::cast`].

use super::mat::{MatMut, MatRef};
use crate::tensor::Number;

/// `to[i, j] = from[i, j].cast()`, for windows of one extent and any strides.
pub fn convert<A: Number, U: Number>(from: MatRef<'_, A>, mut to: MatMut<'_, U>) {
    assert_eq!(from.extent(), to.extent());
    for i in 0..from.rows() {
        (0..from.columns()).for_each(|j| *to.get_mut([i, j]) = from.get([i, j]).cast());
    }
}
