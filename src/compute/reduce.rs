//! The sum, the least or the greatest of each row or column of a window.

use super::mat::MatRef;
use crate::tensor::Number;

/// How numbers combine. Integer sums wrap, and a NaN wins a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

/// Sets `results[i]` to the fold of row `i`. The rows are contiguous, and not empty.
pub fn reduce_rows<T: Number>(fold: Fold, from: MatRef<'_, T>, results: &mut [T]) {
    assert_eq!(from.rows(), results.len());
    for (i, result) in results.iter_mut().enumerate() {
        let values = (0..from.columns()).map(|j| *from.get([i, j]));
        *result = match fold {
            Fold::Sum if T::IS_FLOAT => values.map(T::cast::<f64>).sum::<f64>().cast(),
            Fold::Sum => {
                let total = values.map(T::cast::<i64>).fold(0, i64::wrapping_add);
                bytemuck::pod_read_unaligned(&total.to_le_bytes()[..size_of::<T>()])
            }
            Fold::Max => values.max_by_key(|x| x.sort_key()).unwrap_or_default(),
            Fold::Min => values.max_by_key(|x| x.mirrored().sort_key()).unwrap_or_default(),
        };
    }
}

/// Sets `results[j]` to the fold of column `j`. The rows are contiguous, and there is at least one.
pub fn reduce_columns<T: Number>(fold: Fold, from: MatRef<'_, T>, results: &mut [T]) {
    reduce_rows(fold, from.transposed(), results);
}
