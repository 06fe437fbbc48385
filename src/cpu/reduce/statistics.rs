//! The result of each reduction, from the states of its lanes.
//!
//! Floats are first reduced as they are. The rare lanes whose states show a loss are then done again with more care.

use super::gather::Lanes;
use super::integers::sum_integers;
use super::rules::{ArgExtreme, Extreme, FloatSum, Moments, PerLane, Rule, Variance};
use super::tiles::{Old, Operands};
use crate::compute::reduce::{DEPTH, Greatest, Order};
use crate::cpu::OperationError;
use crate::tensor::Number;
use crate::tensor::element::sealed::Arithmetic;

type Outcome = Result<(), OperationError>;

/// The limits of a working type.
struct Limits {
    epsilon: f64,
    min_positive: f64,
    /// Around a larger mean, no distance but 0 is so small that its square underflows. A smaller one, once rescued,
    /// has a rounding error whose square does not overflow.
    small_mean: f64,
    /// A power of two. Scaling by it, or by its inverse, brings sums and squares that left the range well inside it.
    rescue: f64,
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const fn limits<T: Number>() -> Limits {
    let [epsilon, min_positive, small_mean, rescue] = match size_of::<T::Working>() {
        4 => [-23, -126, -16, 90],
        _ => [-52, -1022, -300, 717],
    };
    Limits {
        epsilon: power_of_two(epsilon),
        min_positive: power_of_two(min_positive),
        small_mean: power_of_two(small_mean),
        rescue: power_of_two(rescue),
    }
}

/// How a state shows that the range of its type was too narrow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loss {
    Overflow,
    Underflow,
}

/// Sets each result to `finish(state, factor, old result)`. The state is that of the lane's elements divided by
/// `factor`, which is 1 unless that state has a `loss`.
fn fold_in_range<T: Number, R: Rule>(
    lanes: &mut Lanes<'_>,
    results: &mut [R::Input],
    loss: impl Fn(R::State) -> Option<Loss>,
    finish: impl Fn(R::State, f64, f64) -> f64,
) {
    let mut states = lanes.fold::<T, R>(1.0);
    if !states.iter().fold(false, |any, &state| any | loss(state).is_some()) {
        for (result, &state) in results.iter_mut().zip(&states) {
            *result = finish(state, 1.0, result.cast()).cast();
        }
        return;
    }
    let losses: PerLane<_> = states.iter().map(|&state| loss(state)).collect();
    let (mut factors, rescue) =
        (PerLane::from_elem(1.0, states.len()), limits::<R::Input>().rescue);
    for (kind, factor) in [(Loss::Overflow, rescue), (Loss::Underflow, rescue.recip())] {
        if losses.contains(&Some(kind)) {
            let scaled = lanes.fold::<T, R>(factor.recip());
            for lane in (0..states.len()).filter(|&lane| losses[lane] == Some(kind)) {
                (states[lane], factors[lane]) = (scaled[lane], factor);
            }
        }
    }
    for ((result, state), factor) in results.iter_mut().zip(states).zip(factors) {
        *result = finish(state, factor, result.cast()).cast();
    }
}

fn loss_of_sum(sum: impl Number) -> Option<Loss> {
    (!sum.cast::<f64>().is_finite()).then_some(Loss::Overflow)
}

/// Sums `T`s into `U`s, which hold every `T`.
pub fn sum<T: Number, U: Number>(operands: Operands<'_>) -> Outcome {
    if const { T::IS_FLOAT } {
        sum_floats::<T, U>(operands)
    } else {
        sum_integers::<T, U>(operands)
    }
}

fn sum_floats<T: Number, U: Number>(mut operands: Operands<'_>) -> Outcome {
    let adds = operands.old == Old::AddedTo;
    operands.compute::<U>(adds, &|lanes, sums| {
        // The sum of negative zeros is one too, but not that of nothing.
        let start = if lanes.length == 0 { 0.0 } else { -0.0 };
        fold_in_range::<T, FloatSum<U::Working>>(lanes, sums, loss_of_sum, |sum, factor, old| {
            (sum.cast::<f64>() + if adds { old / factor } else { start }) * factor
        });
    });
    Ok(())
}

pub fn mean<T: Number>(mut operands: Operands<'_>) -> Outcome {
    operands.compute::<T>(false, &|lanes, means| {
        let count = lanes.length as f64;
        let finish =
            |sum: <T::Working as Arithmetic>::Total, factor, _| sum.cast::<f64>() / count * factor;
        fold_in_range::<T, FloatSum<T::Working>>(lanes, means, loss_of_sum, finish);
        // Rounding to 16 bits hides the error of a sum.
        if const { size_of::<T>() == size_of::<T::Working>() } {
            clamp_doubtful::<T>(lanes, means);
        }
    });
    Ok(())
}

/// A mean that misses one of its elements by only the error of a sum may be that of a constant lane. Keeping it between
/// the lane's extremes makes it exact then, and also keeps it from rounding up to infinity.
fn clamp_doubtful<T: Number>(lanes: &mut Lanes<'_>, means: &mut [T::Working]) {
    let (samples, count) = (lanes.samples::<T>(), lanes.length as f64);
    let error = count.min(DEPTH as f64) * limits::<T>().epsilon + count * f64::EPSILON;
    let is_doubtful = |mean: T::Working, sample: T::Working| {
        let (mean, sample) = (mean.cast::<f64>(), sample.cast::<f64>());
        (mean != sample) & (((mean - sample).abs() <= error * sample.abs()) | mean.is_infinite())
    };
    if !means
        .iter()
        .zip(&samples)
        .fold(false, |any, (&mean, &sample)| any | is_doubtful(mean, sample))
    {
        return;
    }
    let [highest, negated] =
        [1.0, -1.0].map(|sign| lanes.fold::<T, Extreme<T::Working, false>>(sign));
    for (lane, mean) in means.iter_mut().enumerate() {
        if is_doubtful(*mean, samples[lane]) {
            let [highest, negated] =
                [highest[lane], negated[lane]].map(Greatest::value::<T::Working>);
            *mean = num_traits::clamp(*mean, negated.neg_wrapping(), highest);
        }
    }
}

pub fn variance<T: Number>(operands: Operands<'_>, correction: usize) -> Outcome {
    spread::<T>(operands, correction, false)
}

pub fn std<T: Number>(operands: Operands<'_>, correction: usize) -> Outcome {
    spread::<T>(operands, correction, true)
}

fn spread<T: Number>(mut operands: Operands<'_>, correction: usize, takes_root: bool) -> Outcome {
    let Limits { min_positive, small_mean, .. } = limits::<T>();
    operands.compute::<T>(false, &|lanes, results| {
        let count = lanes.length;
        let freedom = if count > correction { (count - correction) as f64 } else { f64::NAN };
        let loss = |Moments { mean, squares }| {
            let is_tiny = squares < count as f64 * min_positive && mean.abs() < small_mean;
            loss_of_sum(squares).or(is_tiny.then_some(Loss::Underflow))
        };
        fold_in_range::<T, Variance<T::Working>>(lanes, results, loss, |moments, factor, _| {
            let variance = moments.squares / freedom;
            if takes_root { variance.sqrt() * factor } else { variance * factor * factor }
        });
    });
    Ok(())
}

pub fn extreme<T: Number, const LEAST: bool>(mut operands: Operands<'_>) -> Outcome {
    operands.compute::<T>(false, &|lanes, results| {
        let keys = lanes.fold::<T, Extreme<T::Working, LEAST>>(1.0);
        results
            .iter_mut()
            .zip(&keys)
            .for_each(|(result, &key)| *result = Order::<LEAST>::value(key));
    });
    Ok(())
}

pub fn arg_extreme<T: Number, const LEAST: bool>(mut operands: Operands<'_>) -> Outcome {
    operands.compute_indices(&|lanes, results| {
        let states = lanes.fold::<T, ArgExtreme<T::Working, LEAST>>(1.0);
        results.iter_mut().zip(&states).for_each(|(result, state)| *result = state.1 as usize);
    });
    Ok(())
}
