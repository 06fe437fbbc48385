//! Bad arguments get an error with the numbers, and nothing is written.

use tile_algebra::nn::{self, NnError, Sliding};
use tile_algebra::prelude::*;

use crate::support::{Any, Data, Order};

fn ones(shape: &[usize]) -> Any<f32> {
    Data::filled(shape, 1.0).tensor(Order::RowMajor)
}

/// The reason that `operation` gives, which leaves an output of this shape as it was.
#[track_caller]
fn refusal<R>(
    operation: &str,
    shape: &[usize],
    call: impl FnOnce(&mut Any<f32>) -> Result<R, NnError>,
) -> String {
    let mut output = Data::filled(shape, 7.0).tensor(Order::RowMajor);
    let error = call(&mut output).err().expect("a refusal");
    assert!(output.iter().all(|&value| value == 7.0));
    error.to_string().strip_prefix(&format!("{operation}: ")).expect("the operator's name").into()
}

#[test]
fn convolution() {
    let (plain, input) = (Sliding::new(), ones(&[1, 3, 5, 5]));
    let refused = |weight: &[usize], bias: usize, sliding: Sliding| {
        let (weight, bias) = (ones(weight), ones(&[bias]));
        let text = refusal("conv2d", &[1, 2, 3, 3], |out| {
            nn::try_conv2d(&input, &weight, &bias, sliding, out)
        });
        let launched = |out: &mut Any<f32>| {
            nn::conv2d_on(&mut Cpu::new(), &input, &weight, &bias, sliding, out)
        };
        assert_eq!(refusal("conv2d_on", &[1, 2, 3, 3], launched), text);
        text
    };
    let good = [2, 3, 3, 3];
    assert_eq!(
        refused(&good, 2, plain.stride((1, 0))),
        "the stride must be positive, but is (1, 0)"
    );
    assert_eq!(
        refused(&good, 2, plain.dilation((0, 1))),
        "the dilation must be positive, but is (0, 1)"
    );
    assert_eq!(refused(&[2, 3, 0, 3], 2, plain), "the window must be positive, but is (0, 3)");
    assert_eq!(
        refused(&[2, 4, 3, 3], 2, plain),
        "the input has 3 channels, but the weight is for 4"
    );
    assert_eq!(
        refused(&[2, 3, 8, 3], 2, plain.padding((1, 0))),
        "a window of (8, 3) with dilation (1, 1) is larger than the padded image, (7, 5)"
    );
    assert!(
        refused(&good, 2, plain.dilation((usize::MAX, 1))).contains("larger than the padded image")
    );
    assert!(refused(&good, 2, plain.padding((usize::MAX, 0))).contains("too much"));
    assert!(refused(&good, 2, plain.padding_after((0, usize::MAX))).contains("too much"));
    for groups in [0, 2, 3] {
        let text = format!("3 channels and 2 filters do not make {groups} equal groups");
        assert_eq!(refused(&good, 2, plain.groups(groups)), text);
    }
    assert_eq!(
        refused(&[3, 3, 3, 3], 3, plain.groups(3)),
        "the input has 3 channels, but the weight is for 9"
    );
    assert_eq!(refused(&good, 3, plain), "`bias` must have shape (2), but has (3)");
    assert_eq!(
        refused(&[2, 3, 2, 3], 2, plain),
        "`output` must have shape (1,2,4,3), but has (1,2,3,3)"
    );
    assert_eq!(
        refused(&[2, 27], 2, plain),
        "`weight` must have shape (filters,channels,height,width), but has (2,27)"
    );
}

#[test]
fn convolution_backward() {
    let (plain, grad, weight) = (Sliding::new(), ones(&[1, 2, 3, 3]), ones(&[2, 3, 3, 3]));
    let text = refusal("conv2d_backward_data", &[1, 3, 6, 5], |out| {
        nn::try_conv2d_backward_data(&grad, &weight, plain, out)
    });
    assert_eq!(text, "`grad_output` must have shape (1,2,4,3), but has (1,2,3,3)");
    let text = refusal("conv2d_backward_weight", &[2, 4, 3, 3], |out| {
        nn::try_conv2d_backward_weight(&grad, &ones(&[1, 3, 5, 5]), plain, out)
    });
    assert_eq!(text, "the input has 3 channels, but the weight is for 4");
    assert_eq!(
        refusal("conv2d_backward_bias", &[3], |out| nn::try_conv2d_backward_bias(&grad, out)),
        "`grad_bias` must have shape (2), but has (3)"
    );
}

#[test]
fn padding_that_cannot_be_allocated() {
    let (one, huge) = (ones(&[1, 1, 1, 1]), usize::MAX >> 8);
    let sliding = Sliding::new().padding((huge, huge)).stride((usize::MAX, usize::MAX));
    assert!(
        refusal("conv2d", &[1, 1, 1, 1], |out| nn::try_conv2d(
            &one,
            &one,
            Some(&ones(&[1])),
            sliding,
            out
        ))
        .contains("overflows")
    );
}

#[test]
fn linear_and_relu() {
    let text = refusal("linear", &[2, 4], |out| {
        nn::try_linear(&ones(&[2, 3]), &ones(&[4, 5]), nn::NoBias, out)
    });
    assert_eq!(text, "the input has 3 features, but the weight is for 5");
    let text = refusal("relu", &[2, 3], |out| nn::try_relu(&ones(&[1, 3]), out));
    assert_eq!(text, "`output` must have shape (1,3), but has (2,3)");
}

#[test]
fn pools() {
    let (input, sliding) = (ones(&[1, 1, 4, 4]), Sliding::new().padding((2, 0)));
    let text = refusal("max_pool2d", &[1, 1, 6, 2], |out| {
        nn::try_max_pool2d(&input, (3, 3), sliding, out)
    });
    assert_eq!(text, "padding of (2, 0) is too much: the most is (1, 1)");
    let text = refusal("adaptive_avg_pool2d", &[1, 1, 1, 1], |out| {
        nn::try_adaptive_avg_pool2d(&ones(&[1, 1, 0, 4]), out)
    });
    assert_eq!(text, "the image's size must be positive, but is (0, 4)");
    let text = refusal("adaptive_avg_pool2d", &[1, 2, 1, 1], |out| {
        nn::try_adaptive_avg_pool2d(&input, out)
    });
    assert_eq!(text, "`output` must have shape (1,1,1,1), but has (1,2,1,1)");
}

#[test]
fn batch_norm_leaves_the_running_statistics_alone_too() {
    let refused = |shape: &[usize], variances: usize, epsilon: f32| {
        let (each, mut mean, mut variance) =
            (ones(&[2]), Data::filled(&[2], 7.0).tensor(Order::RowMajor), ones(&[variances]));
        let running = Some(nn::RunningStatistics::new(&mut mean, &mut variance, 0.5));
        let text = refusal("batch_norm_training", shape, |out| {
            nn::try_batch_norm_training(&ones(shape), &each, &each, running, epsilon, out)
        });
        assert_eq!(mean.storage(), [7.0; 2]);
        text
    };
    assert_eq!(
        refused(&[1, 2], 2, 0.1),
        "batch statistics need at least 2 values in each channel, but there are 1"
    );
    assert_eq!(refused(&[4, 2], 3, 0.1), "`running variance` must have shape (2), but has (3)");
    assert_eq!(refused(&[4, 2], 2, -0.5), "epsilon must be 0 or more, but is -0.5");
    assert_eq!(refused(&[4, 2], 2, 0.0), "epsilon must be positive in training, but is 0");
    assert_eq!(refused(&[0, 2], 3, 0.1), "`running variance` must have shape (2), but has (3)");
    assert_eq!(refused(&[4, 3], 2, 0.1), "`gamma` must have shape (3), but has (2)");
}

#[test]
fn labels_out_of_range() {
    for label in [3_i64, -1] {
        let labels = Owned::from_vec(vec![0, label], row_major(2)).unwrap();
        let text = refusal("cross_entropy_labels_backward", &[2, 3], |out| {
            nn::try_cross_entropy_labels_backward(1.0, &ones(&[2, 3]), &labels, out)
        });
        assert_eq!(text, format!("label {label} of sample 1 is out of range for 3 classes"));
        assert_eq!(
            nn::try_cross_entropy_labels(&ones(&[2, 3]), &labels).unwrap_err().to_string(),
            format!("cross_entropy_labels: {text}")
        );
    }
}

#[test]
#[should_panic(expected = "cross_entropy: `targets` must have shape (2,3), but has (3,2)")]
fn the_plain_form_panics_with_the_same_text() {
    let _ = nn::cross_entropy(&ones(&[2, 3]), &ones(&[3, 2]));
}

#[test]
fn groups_on_a_device_and_unequal_padding_as_wide_as_a_pool() {
    let (input, weight) = (ones(&[1, 2, 3, 3]), ones(&[2, 1, 1, 1]));
    let text = refusal("conv2d_on", &[1, 2, 3, 3], |out| {
        nn::conv2d_on(&mut Cpu::new(), &input, &weight, nn::NoBias, Sliding::new().groups(2), out)
    });
    assert!(text.starts_with("a launch computes one group, not 2"), "{text}");
    let text = refusal("max_pool2d", &[1, 2, 1, 4], |out| {
        nn::try_max_pool2d(&input, (3, 3), Sliding::new().padding_after((0, 3)), out)
    });
    assert_eq!(text, "padding of (0, 3) is too much: the most is (2, 2)");
}
