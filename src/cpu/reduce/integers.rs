//! Integer sums, which are exact or refused.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::rules::{IntegerSum, PerLane, widened};
use super::tiles::{Old, Operands};
use crate::cpu::OperationError;
use crate::tensor::Number;
use crate::tensor::element::sealed::Kind;

/// The largest output whose checked sums wait in memory. Those of a larger one are added again.
const MOST_KEPT_BYTES: usize = 128 << 10;

#[inline(always)]
fn fits<U: Number>(total: i128) -> bool {
    U::IS_FLOAT || (widened(U::LOWEST) <= total) & (total <= widened(U::HIGHEST))
}

/// A total that [`fits`].
#[inline(always)]
fn narrowed<U: Number>(total: i128) -> U {
    match U::KIND {
        _ if U::IS_FLOAT => (total as f64).cast(),
        Kind::U64 => (total as u64).cast(),
        _ => (total as i64).cast(),
    }
}

/// What the tiles have found.
#[derive(Default)]
struct Findings<U> {
    /// The farthest total that does not fit, which is the same in whatever order the tiles come.
    misfit: Option<i128>,
    /// The sums of each tile that is checked, but not written.
    kept: BTreeMap<isize, PerLane<U>>,
    is_writing: bool,
}

/// A refusal must leave the output alone. So if a total may not fit, and there are several tiles, a first pass only
/// checks.
pub fn sum_integers<T: Number, U: Number>(
    mut operands: Operands<'_>,
) -> Result<(), OperationError> {
    let (outputs, adds) = (operands.output.axes().size(), operands.old == Old::AddedTo);
    let length = (operands.input.axes().size() / outputs.max(1)) as i128;
    let all_fit = |bound: T| fits::<U>(widened(bound).saturating_mul(length));
    let is_harmless =
        operands.old == Old::Unseen || !adds && all_fit(T::LOWEST) && all_fit(T::HIGHEST);
    let findings = Mutex::new(Findings::<U::Working>::default());
    let findings = || findings.lock().unwrap_or_else(PoisonError::into_inner);
    for writes in [is_harmless, true] {
        operands.compute::<U>(!is_harmless, &|lanes, results| {
            if let Some(sums) = findings().kept.remove(&lanes.id) {
                return results.copy_from_slice(&sums);
            }
            let totals = &mut lanes.fold::<T, IntegerSum<T::Working>>(1.0)[..];
            if adds {
                totals.iter_mut().zip(&*results).for_each(|(total, &old)| *total += widened(old));
            }
            let sums = totals.iter().map(|&total| narrowed(total));
            if !totals.iter().all(|&total| fits::<U>(total)) {
                let misfits = totals.iter().copied().filter(|&total| !fits::<U>(total));
                let farthest = &mut findings().misfit;
                *farthest =
                    misfits.chain(*farthest).max_by_key(|&total| (total.unsigned_abs(), total));
            } else if writes || results.len() == outputs {
                results.iter_mut().zip(sums).for_each(|(result, sum)| *result = sum);
                findings().is_writing = true;
            } else if outputs <= MOST_KEPT_BYTES / size_of::<U>() {
                findings().kept.insert(lanes.id, sums.collect());
            }
        });
        let Findings { misfit, is_writing, .. } = *findings();
        if let Some(total) = misfit {
            let (operation, element) = (operands.operation, U::TYPE_NAME);
            return Err(OperationError::SumOverflow { operation, total, element });
        }
        if is_writing {
            break;
        }
    }
    Ok(())
}
