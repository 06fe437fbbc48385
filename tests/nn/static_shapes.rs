//! Static shapes that fit pass the checks at build time. `ui-tests/nn_*` has those that do not.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::nn::{self, NnError, Sliding};
use tile_algebra::prelude::*;

static_assertions::assert_impl_all!(NnError: Clone, PartialEq, Send, Sync, std::error::Error);
static_assertions::assert_impl_all!(nn::RunningStatistics<'static, f32>: Send, Sync);

macro_rules! ones {
    ($($size:literal),*) => { Owned::from_fn(row_major(ints!(($($size),*))), |_| 1.0_f32)? };
}

#[test]
fn a_static_network_runs_forward_and_backward() -> Result<(), NnError> {
    let (plain, mut image, mut sums) = (Sliding::new(), ones!(2, 3, 5, 6), ones!(2, 4, 3, 5));
    let (mut filters, mut bias) = (ones!(4, 3, 3, 2), ones!(4));
    nn::try_conv2d(&image, &filters, &bias, plain, &mut sums)?;
    assert_eq!(sums.try_max()?, 19.0);

    let (mut mean, mut variance, mut normal) = (ones!(4), ones!(4), sums.clone());
    let running = Some(nn::RunningStatistics::new(&mut mean, &mut variance, 1.0));
    let saved = nn::try_batch_norm_training(&sums, &bias, &bias, running, 1.0, &mut normal)?;
    assert_eq!((mean.sum(), normal.mean()), (76.0, 1.0));

    let (mut pooled, mut weight, mut logits) = (ones!(2, 4, 1, 1), ones!(7, 4), ones!(2, 7));
    nn::try_max_pool2d(&normal, (3, 5), plain, &mut pooled)?;
    nn::try_linear(&pooled.reshape(ints!((2, 4))), &weight, &ones!(7), &mut logits)?;
    let labels = View::new(&[0, 6], row_major(ints!(2)))?;
    assert!((nn::try_cross_entropy_labels(&logits, &labels)? - 7.0_f32.ln()).abs() < 1e-6);

    nn::try_linear_backward_weight(&logits, &ones!(2, 4), &mut weight)?;
    nn::try_batch_norm_backward(
        &normal,
        &sums,
        &bias,
        &saved,
        &mut sums.clone(),
        &mut mean,
        &mut variance,
    )?;
    nn::try_conv2d_backward_bias(&normal, &mut bias)?;
    nn::try_conv2d_backward_weight(&normal, &image, plain, &mut filters)?;
    nn::try_conv2d_backward_data(&normal, &filters, plain, &mut image)?;
    assert_eq!(
        [weight[0], variance[0], bias[0], filters[0], image[0]],
        [10.0, 30.0, 30.0, 30.0, 120.0]
    );
    Ok(())
}

/// A user's layer: one bound for each parameter, and one error type for three layers of the crate.
fn centred_layer<T: nn::Real>(
    input: View<T, impl Mapping>,
    weight: View<T, impl Mapping>,
    bias: impl nn::Bias<T>,
) -> Result<Owned<T, DynLayout>, NnError> {
    let shape = [input.mode_size(0), weight.mode_size(0)];
    let mut output = Owned::zeros(DynLayout::try_row_major(shape)?)?;
    nn::try_linear(&input, &weight, bias, &mut output)?;
    Ok(output.try_sub(&output.try_mean_over(KeepDims(1))?)?)
}

#[test]
fn generic_code_mixes_static_and_run_time_shapes() -> Result<(), NnError> {
    let (input, bias) = (ones!(1, 3), View::new(&[1.0, 5.0], row_major(2))?);
    let weight = ones!(2, 3);
    assert_eq!(
        centred_layer(input.view(), weight.view().into_dyn(), &bias)?.storage(),
        [-2.0, 2.0]
    );
    let error = centred_layer(input.view(), weight.transpose().into_dyn(), nn::NoBias).unwrap_err();
    assert!(matches!(error, NnError::Argument { operation: "linear", .. }));
    Ok(())
}
