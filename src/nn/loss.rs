//! Softmax cross-entropy, averaged over the batch.

use std::vec::Vec;

use num_traits::PrimInt;
use typenum::U1;

use super::arguments::{Folding::Rows, Input, Output};
use super::checks::{expect_rank, expect_shape};
use super::declared::{Declared, declared};
use super::error::Outcome;
use super::grid::{CHANNEL, Grid, GridView};
use super::{ArgumentError, NnError, Real};
use crate::cpu::{self, CopyElement};
use crate::layout::fallible::fallible;
use crate::layout::results::Reduced;
use crate::layout::{LayoutError, Mapping, ResultLayouts, Squeezing};
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

const LOGITS: &str = "(samples,classes), with at least one class";

#[track_caller]
const fn declared_logits<L: Mapping>() -> Declared {
    declared::<L>("logits").with_rank(2, 2, LOGITS)
}

/// The numbers of samples and of classes.
fn check_logits(found: Vec<usize>) -> Result<[usize; 2], ArgumentError> {
    match expect_rank("logits", found, LOGITS)? {
        found @ [_, 0] => {
            Err(ArgumentError::Rank { argument: "logits", expected: LOGITS, found: found.into() })
        }
        shape => Ok(shape),
    }
}

fn check_labels<N: PrimInt + CopyElement>(
    labels: Input<'_, N>,
    [samples, classes]: [usize; 2],
) -> Outcome<Vec<usize>> {
    let checked = |(sample, label): (usize, N)| {
        let refusal = || ArgumentError::Label {
            label: label.to_i128().unwrap_or(i128::MAX),
            sample,
            classes,
        };
        label.to_usize().filter(|&label| label < classes).ok_or_else(|| refusal().into())
    };
    labels.vector("labels", samples)?.into_iter().enumerate().map(checked).collect()
}

fn one_per_sample<T: Real>(
    logits: &GridView<'_, T>,
) -> Result<Owned<T, Reduced<Grid, usize>>, LayoutError> {
    Owned::zeros(logits.layout().reduced(CHANNEL))
}

/// `-ln softmax(logits)` at a sample and a class. It stays finite where the softmax underflows.
/// The last argument is a power of two that scales it.
fn surprise<T: Real>(
    logits: GridView<'_, T>,
) -> Result<impl Fn(usize, usize, f64) -> f64, LayoutError> {
    let (mut top_logit, mut top_chance) = (one_per_sample(&logits)?, one_per_sample(&logits)?);
    let mut chances = Owned::<T, _>::zeros(logits.layout().dense())?;
    cpu::softmax_into(&logits, CHANNEL, &mut chances);
    cpu::max_into(&logits, CHANNEL, &mut top_logit);
    cpu::max_into(&chances, CHANNEL, &mut top_chance);
    let least: Vec<f64> = top_chance.iter().map(|chance| -chance.cast::<f64>().ln()).collect();
    Ok(move |sample: usize, class, scale: f64| {
        let (top, own) =
            (top_logit[sample].cast::<f64>(), logits[[sample, class, 0, 0]].cast::<f64>());
        top * scale - own * scale + least[sample] * scale
    })
}

/// The mean of `loss(sample, 1.0)`. If a sum overflows, it is taken again with a smaller scale.
fn mean_loss<T: Real>(samples: usize, loss: impl Fn(usize, f64) -> f64) -> T {
    let mean = |scale: f64| {
        (0..samples).map(|sample| loss(sample, scale)).sum::<f64>() / samples as f64 / scale
    };
    let usual = mean(1.0);
    if usual.is_finite() { usual } else { mean(0.5_f64.powi(64)) }.cast()
}

fallible! {
    /// The mean over the samples of `-Σ target * ln softmax(logits)`. Both have shape
    /// `(samples, classes)`. Large logits do not overflow, and no samples give NaN. A target of 0 adds nothing,
    /// so a logit of minus infinity masks its class.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let logits = View::new(&[1000.0, 0.0], row_major((1, 2)))?;
    /// assert_eq!(nn::cross_entropy(&logits, &View::new(&[0.5, 0.5], row_major((1, 2)))?), 500.0);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn cross_entropy / try_cross_entropy [T: Real, I: Mapping, Y: Mapping] (
        logits: &Tensor<impl Engine<Element = T>, I>,
        targets: &Tensor<impl Engine<Element = T>, Y>,
    ) -> T,
    errors "If the shapes do not fit, or there are no classes." => NnError,
    checks { const { declared::<Y>("targets").like(declared_logits::<I>()) } }
    { loss(logits.into(), targets.into()) }
}

fn loss<T: Real>(logits: Input<'_, T>, targets: Input<'_, T>) -> Outcome<T> {
    let shape @ [samples, classes] = check_logits(logits.shape())?;
    expect_shape("targets", targets.shape(), &shape)?;
    let (logits, targets) = (logits.reading(Rows)?, targets.reading(Rows)?);
    let (surprise, targets) = (surprise(logits.view())?, targets.view());
    let term = |sample, class, scale| match targets[[sample, class, 0, 0]].cast::<f64>() {
        0.0 => 0.0,
        target => target * surprise(sample, class, scale),
    };
    Ok(mean_loss(samples, |sample, scale| {
        (0..classes).map(|class| term(sample, class, scale)).sum()
    }))
}

fallible! {
    /// The gradient of [`cross_entropy`] for the logits, times `grad_loss`, which is usually 1.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let logits = View::new(&[3.0, 3.0], row_major((1, 2)))?;
    /// let mut grad_logits = logits.zeros_like()?;
    /// nn::cross_entropy_backward(1.0, &logits, &View::new(&[0.25, 0.75], row_major((1, 2)))?, &mut grad_logits);
    /// assert_eq!(grad_logits.storage(), [0.25, -0.25]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn cross_entropy_backward / try_cross_entropy_backward [T: Real, I: Mapping, Y: Mapping, DI: Mapping] (
        grad_loss: T,
        logits: &Tensor<impl Engine<Element = T>, I>,
        targets: &Tensor<impl Engine<Element = T>, Y>,
        grad_logits: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "As for [`cross_entropy`]." => NnError,
    checks {
        const {
            declared::<Y>("targets").like(declared_logits::<I>());
            declared::<DI>("grad_logits").like(declared_logits::<I>());
        }
    }
    { gradient(grad_loss, logits.into(), targets.into(), grad_logits.into()) }
}

fn gradient<T: Real>(
    grad_loss: T,
    logits: Input<'_, T>,
    targets: Input<'_, T>,
    grad_logits: Output<'_, T>,
) -> Outcome {
    let shape @ [samples, _] = check_logits(logits.shape())?;
    expect_shape("targets", targets.shape(), &shape)?;
    expect_shape("grad_logits", grad_logits.shape(), &shape)?;
    let (logits, targets) = (logits.reading(Rows)?, targets.reading(Rows)?);
    let mut grad_logits = grad_logits.writing(Rows)?;

    let (logits, targets, mut grad_logits) =
        (logits.view(), targets.view(), grad_logits.view_mut());
    // Targets need not add up to 1.
    let mut totals = one_per_sample(&logits)?;
    cpu::sum_into(&targets, CHANNEL, &mut totals);
    cpu::softmax_into(&logits, CHANNEL, &mut grad_logits);
    let totals = totals.unsqueeze(U1::new());
    let scale = grad_loss / (samples as u64).cast();
    cpu::zip3_in_place(&mut grad_logits, &totals, &targets, |chance, total, target| {
        // A sample without targets may have every class masked, and then no softmax.
        (if total == T::zero() { total } else { chance * total } - target) * scale
    });
    Ok(())
}

fallible! {
    /// [`cross_entropy`] where each sample has one right class. `labels` has shape `(samples)`, and
    /// any integer type.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let logits = View::new(&[1000.0, 0.0], row_major((1, 2)))?;
    /// assert_eq!(nn::cross_entropy_labels(&logits, &View::new(&[1], row_major(1))?), 1000.0);
    /// assert!(nn::try_cross_entropy_labels(&logits, &View::new(&[2], row_major(1))?).is_err());
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    pub fn cross_entropy_labels / try_cross_entropy_labels [T: Real, N: PrimInt + CopyElement, I: Mapping, Y: Mapping] (
        logits: &Tensor<impl Engine<Element = T>, I>,
        labels: &Tensor<impl Engine<Element = N>, Y>,
    ) -> T,
    errors "If the shapes do not fit, there are no classes, or a label is not in `0..classes`." => NnError,
    checks { const { declared::<Y>("labels").one_for_each(declared_logits::<I>(), 0, "samples") } }
    { labelled_loss(logits.into(), labels.into()) }
}

fn labelled_loss<T: Real, N: PrimInt + CopyElement>(
    logits: Input<'_, T>,
    labels: Input<'_, N>,
) -> Outcome<T> {
    let labels = check_labels(labels, check_logits(logits.shape())?)?;
    let logits = logits.reading(Rows)?;
    let surprise = surprise(logits.view())?;
    Ok(mean_loss(labels.len(), |sample, scale| surprise(sample, labels[sample], scale)))
}

fallible! {
    /// The gradient of [`cross_entropy_labels`] for the logits, times `grad_loss`, which is usually 1.
    ///
    /// ```
    /// # use tile_algebra::{nn, prelude::*};
    /// let logits = View::new(&[3.0, 3.0], row_major((1, 2)))?;
    /// let mut grad_logits = logits.zeros_like()?;
    /// nn::cross_entropy_labels_backward(1.0, &logits, &View::new(&[1], row_major(1))?, &mut grad_logits);
    /// assert_eq!(grad_logits.storage(), [0.5, -0.5]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn cross_entropy_labels_backward / try_cross_entropy_labels_backward [T: Real, N: PrimInt + CopyElement, I: Mapping, Y: Mapping, DI: Mapping] (
        grad_loss: T,
        logits: &Tensor<impl Engine<Element = T>, I>,
        labels: &Tensor<impl Engine<Element = N>, Y>,
        grad_logits: &mut Tensor<impl EngineMut<Element = T>, DI>,
    ) -> (),
    errors "As for [`cross_entropy_labels`]." => NnError,
    checks {
        const {
            declared::<Y>("labels").one_for_each(declared_logits::<I>(), 0, "samples");
            declared::<DI>("grad_logits").like(declared_logits::<I>());
        }
    }
    { labelled_gradient(grad_loss, logits.into(), labels.into(), grad_logits.into()) }
}

fn labelled_gradient<T: Real, N: PrimInt + CopyElement>(
    grad_loss: T,
    logits: Input<'_, T>,
    labels: Input<'_, N>,
    grad_logits: Output<'_, T>,
) -> Outcome {
    let shape = check_logits(logits.shape())?;
    expect_shape("grad_logits", grad_logits.shape(), &shape)?;
    let labels = check_labels(labels, shape)?;
    let (logits, mut grad_logits) = (logits.reading(Rows)?, grad_logits.writing(Rows)?);

    let mut grad_logits = grad_logits.view_mut();
    cpu::softmax_into(&logits.view(), CHANNEL, &mut grad_logits);
    for (sample, &label) in labels.iter().enumerate() {
        grad_logits[[sample, label, 0, 0]] -= T::one();
    }
    let scale = grad_loss / (labels.len() as u64).cast();
    cpu::map_in_place(&mut grad_logits, |error| error * scale);
    Ok(())
}
