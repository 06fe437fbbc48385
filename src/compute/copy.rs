//! Copies between windows of any strides.

use bytemuck::Pod;

use super::mat::{MatMut, MatRef};

/// `to[i, j] = from[i, j]`, for windows of one extent.
pub fn copy<T: Pod>(from: MatRef<'_, T>, mut to: MatMut<'_, T>) {
    assert_eq!(from.extent(), to.extent());
    for i in 0..from.rows() {
        if from.has_rows() && to.has_rows() {
            to.row_mut(i).copy_from_slice(from.row(i));
        } else {
            (0..from.columns()).for_each(|j| *to.get_mut([i, j]) = *from.get([i, j]));
        }
    }
}
