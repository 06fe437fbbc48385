//! PyTorch's results, forward and backward.

use serde_json::{Value, from_value};
use tile_algebra::cpu::SimdLevel;
use tile_algebra::nn::{self, Sliding};

use crate::operators::{Named, Operator, run};
use crate::support::{Data, Order};

fn data(tensor: &Value) -> Data {
    Data {
        shape: from_value(tensor["shape"].clone()).unwrap(),
        values: from_value(tensor["data"].clone()).unwrap(),
    }
}

fn named(tensors: &Value) -> Named {
    tensors.as_object().unwrap().iter().map(|(name, tensor)| (name.clone(), data(tensor))).collect()
}

fn operator(case: &Value) -> Operator {
    let number = |name: &str| case["params"][name].as_f64().unwrap();
    let pair = |name: &str| (number(name) as usize, number(name) as usize);
    let sliding = || Sliding::new().stride(pair("stride")).padding(pair("padding"));
    match case["op"].as_str().unwrap() {
        "conv2d" => Operator::Conv2d(sliding().dilation(pair("dilation"))),
        "relu" => Operator::Relu,
        "max_pool2d" => Operator::MaxPool(pair("kernel_size"), sliding()),
        "adaptive_avg_pool2d" => Operator::AveragePool,
        "batch_norm_training" => {
            Operator::BatchNormTraining { momentum: number("momentum"), epsilon: number("eps") }
        }
        "batch_norm_inference" => Operator::BatchNormInference { epsilon: number("eps") },
        "cross_entropy" => Operator::CrossEntropy,
        "cross_entropy_labels" => Operator::CrossEntropyLabels,
        other => panic!("unknown operator {other}"),
    }
}

fn check_all<T: nn::Real>(tolerance: f64) {
    let lines = include_str!("../data/nn-vectors.jsonl").lines();
    assert_eq!(lines.clone().count(), 48);
    for (line, text) in (1..).zip(lines) {
        let case: Value = serde_json::from_str(text).unwrap();
        let (inputs, grad_output) = (named(&case["inputs"]), data(&case["grad_output"]));
        for (level, order) in
            SimdLevel::available().flat_map(|level| Order::ALL.map(|order| (level, order)))
        {
            let results = level.force(|| run::<T>(operator(&case), &inputs, &grad_output, order));
            for (kind, found) in [("outputs", results.outputs), ("grads", results.grads)] {
                let expected = named(&case[kind]);
                assert!(found.keys().eq(expected.keys()));
                for (name, expected) in expected {
                    let what = format!("line {line}, {kind} `{name}`, {order:?}, {level}");
                    found[&name].assert_close(&expected, tolerance, &what);
                }
            }
        }
    }
}

#[test]
fn f64_matches_pytorch_in_every_memory_order() {
    check_all::<f64>(1e-10);
}

#[test]
fn f32_matches_pytorch_in_every_memory_order() {
    check_all::<f32>(1e-4);
}
