//! Runs any operator forward and backward on named tensors.

use std::collections::BTreeMap;

use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::support::{Any, Data, Order, unwritten};

pub type Named = BTreeMap<String, Data>;

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Conv2d(Sliding),
    Linear,
    Relu,
    MaxPool((usize, usize), Sliding),
    AveragePool,
    BatchNormTraining { momentum: f64, epsilon: f64 },
    BatchNormInference { epsilon: f64 },
    CrossEntropy,
    CrossEntropyLabels,
}

pub struct Results {
    pub outputs: Named,
    pub grads: Named,
}

/// The output has the shape of `grad_output`.
pub fn run<T: nn::Real>(
    operator: Operator,
    inputs: &Named,
    grad_output: &Data,
    order: Order,
) -> Results {
    let given = |name: &str| -> Any<T> { inputs[name].tensor(order) };
    let like = |name: &str| -> Any<T> { unwritten(&inputs[name].shape, order) };
    let main = if inputs.contains_key("logits") { "logits" } else { "input" };
    let (input, mut grad_input) = (given(main), like(main));
    let (grad, mut output) =
        (grad_output.tensor::<T>(order), unwritten::<T>(&grad_output.shape, order));
    let (mut outputs, mut grads) = (Vec::new(), Vec::new());

    match operator {
        Operator::Conv2d(_) | Operator::Linear => {
            let (weight, bias) = (given("weight"), given("bias"));
            let (mut grad_weight, mut grad_bias) = (like("weight"), like("bias"));
            if let Operator::Conv2d(sliding) = operator {
                nn::conv2d(&input, &weight, &bias, sliding, &mut output);
                nn::conv2d_backward_data(&grad, &weight, sliding, &mut grad_input);
                nn::conv2d_backward_weight(&grad, &input, sliding, &mut grad_weight);
                nn::conv2d_backward_bias(&grad, &mut grad_bias);
            } else {
                nn::linear(&input, &weight, &bias, &mut output);
                nn::linear_backward_data(&grad, &weight, &mut grad_input);
                nn::linear_backward_weight(&grad, &input, &mut grad_weight);
                nn::linear_backward_bias(&grad, &mut grad_bias);
            }
            grads.extend([("weight", grad_weight), ("bias", grad_bias)]);
        }
        Operator::Relu => {
            nn::relu(&input, &mut output);
            nn::relu_backward(&grad, &input, &mut grad_input);
        }
        Operator::MaxPool(window, sliding) => {
            nn::max_pool2d(&input, window, sliding, &mut output);
            nn::max_pool2d_backward(&grad, &input, window, sliding, &mut grad_input);
        }
        Operator::AveragePool => {
            nn::adaptive_avg_pool2d(&input, &mut output);
            nn::adaptive_avg_pool2d_backward(&grad, &mut grad_input);
        }
        Operator::BatchNormTraining { epsilon, .. } | Operator::BatchNormInference { epsilon } => {
            let [gamma, beta, mut mean, mut variance] =
                ["gamma", "beta", "running_mean", "running_var"].map(given);
            let saved = if let Operator::BatchNormTraining { momentum, .. } = operator {
                let running =
                    Some(nn::RunningStatistics::new(&mut mean, &mut variance, momentum.cast()));
                let saved = nn::batch_norm_training(
                    &input,
                    &gamma,
                    &beta,
                    running,
                    epsilon.cast(),
                    &mut output,
                );
                outputs.extend([("running_mean", mean), ("running_var", variance)]);
                saved
            } else {
                nn::batch_norm_inference(
                    &input,
                    &gamma,
                    &beta,
                    &mean,
                    &variance,
                    epsilon.cast(),
                    &mut output,
                )
            };
            let (mut grad_gamma, mut grad_beta) = (like("gamma"), like("beta"));
            nn::batch_norm_backward(
                &grad,
                &input,
                &gamma,
                &saved,
                &mut grad_input,
                &mut grad_gamma,
                &mut grad_beta,
            );
            grads.extend([("gamma", grad_gamma), ("beta", grad_beta)]);
        }
        Operator::CrossEntropy => {
            output[0] = nn::cross_entropy(&input, &given("targets"));
            nn::cross_entropy_backward(grad[0], &input, &given("targets"), &mut grad_input);
        }
        Operator::CrossEntropyLabels => {
            let labels = inputs["labels"].tensor::<i64>(order);
            output[0] = nn::cross_entropy_labels(&input, &labels);
            nn::cross_entropy_labels_backward(grad[0], &input, &labels, &mut grad_input);
        }
    }
    outputs.push(("output", output));
    grads.push((main, grad_input));
    let named = |list: Vec<(&str, Any<T>)>| {
        list.iter().map(|(name, tensor)| (name.to_string(), Data::of(tensor))).collect()
    };
    Results { outputs: named(outputs), grads: named(grads) }
}
