//! Refuses an integer product whose totals do not fit. Sums wrap on the way, which is exact for any total that fits.

use super::tiles::Scaling;
use crate::cpu::{self, OperationError};
use crate::layout::{LayoutError, Mapping, ResultLayouts, results::Dense};
use crate::tensor::{Engine, Number, Owned, Tensor};

/// Whether the depth and the old output show that no total can overflow, whatever the factors are.
#[inline]
fn surely_fits<S: Number, U: Number>(
    Scaling { alpha, beta }: Scaling<S>,
    lhs: &impl Mapping,
    out: &Tensor<impl Engine<Element = U>, impl Mapping>,
) -> bool {
    const LARGEST_TERM: f64 = 128.0 * 128.0;
    if out.size() == 0 || lhs.rank() == 0 {
        return true;
    }
    let [alpha, beta] = [alpha, beta].map(|factor| factor.cast::<f64>().abs());
    let old = match beta {
        0.0 => 0.0,
        _ => out.max().cast::<f64>().max(-out.min().cast::<f64>()),
    };
    let depth = lhs.mode_size(lhs.rank() - 1) as f64;
    alpha * depth * LARGEST_TERM + beta * old <= S::max_value().cast()
}

/// Where a total might not fit, `multiply` finds them all in `f64`.
#[inline]
pub(super) fn check<S: Number, T: Number, U: Number, A: Mapping, B: Mapping, C: Mapping>(
    scaling @ Scaling { alpha, beta }: Scaling<S>,
    lhs: &Tensor<impl Engine<Element = T>, A>,
    rhs: &Tensor<impl Engine<Element = T>, B>,
    out: &Tensor<impl Engine<Element = U>, C>,
    multiply: impl FnOnce(f64, &Wide<A>, &Wide<B>, f64, &mut Wide<C>) -> Result<(), OperationError>,
) -> Result<(), OperationError> {
    if surely_fits(scaling, lhs.layout(), out) {
        return Ok(());
    }
    let check = |totals: &Wide<C>| {
        let range = S::min_value().cast::<f64>()..=S::max_value().cast();
        let extremes = [totals.min(), totals.max()].into_iter();
        match extremes
            .filter(|total| !range.contains(total))
            .max_by(|a, b| a.abs().total_cmp(&b.abs()))
        {
            Some(total) => Err(OperationError::SumOverflow {
                operation: "matmul",
                total: total as i128,
                element: S::TYPE_NAME,
            }),
            None => Ok(()),
        }
    };
    let mut totals = Owned::zeros(out.layout().dense())?;
    if !beta.is_zero() {
        cpu::map_into(out, &mut totals, |old| old.cast::<i64>() as f64);
        check(&totals)?;
    }
    multiply(alpha.cast(), &widened(lhs)?, &widened(rhs)?, beta.cast(), &mut totals)?;
    check(&totals)
}

type Wide<L> = Owned<f64, Dense<L>>;

fn widened<L: Mapping>(
    tensor: &Tensor<impl Engine<Element: Number>, L>,
) -> Result<Wide<L>, LayoutError> {
    let mut wide = Owned::zeros(tensor.layout().dense())?;
    cpu::cast_into(tensor, &mut wide);
    Ok(wide)
}
