//! The sources of the library's kernels, compiled as a user's own code. They can reach nothing private here.
#![allow(dead_code, reason = "compiling all of them is most of the test")]

#[path = "../../src/kernels/attention.rs"]
mod attention;
#[path = "../../src/kernels/batched.rs"]
mod batched;
#[path = "../../src/kernels/conv.rs"]
mod conv;
#[path = "../../src/kernels/embedding.rs"]
mod embedding;
#[path = "../../src/kernels/linear.rs"]
mod linear;
#[path = "../../src/kernels/matmul.rs"]
mod matmul;
#[path = "../../src/kernels/normalize.rs"]
mod normalize;
#[path = "../../src/kernels/online_softmax.rs"]
mod online_softmax;
#[path = "../../src/kernels/quantize.rs"]
mod quantize;
#[path = "../../src/kernels/rms_norm.rs"]
mod rms_norm;
#[path = "../../src/kernels/rotary.rs"]
mod rotary;
#[path = "../../src/kernels/sampling.rs"]
mod sampling;
#[path = "../../src/kernels/staging.rs"]
mod staging;
#[path = "../../src/kernels/weights.rs"]
mod weights;

use tile_algebra::kernels;
use tile_algebra::prelude::*;

use crate::support::*;

#[test]
fn a_copied_kernel_is_the_same_kernel() {
    let x = Data::<f32, 2>::random([20, 20], Order::RowMajor, 1, 3.0);
    let [mut ours, mut theirs] = [(); 2].map(|()| Data::<f32, 2>::output(x.shape, Order::RowMajor));
    let npu = &mut Npu::default();
    let reports = (
        normalize::softmax(npu, x.view(), ours.view_mut()),
        kernels::softmax(npu, x.view(), theirs.view_mut()),
    );
    assert!(reports.0.unwrap() == reports.1.unwrap() && ours == theirs);
    let reports = (
        matmul::matmul(npu, x.view(), x.view(), ours.view_mut()),
        kernels::matmul(npu, x.view(), x.view(), theirs.view_mut()),
    );
    assert!(reports.0.unwrap() == reports.1.unwrap() && ours == theirs);
}
