//! The kernels that are mutated, each on a problem just large enough to go round its rings.

use tile_algebra::device::Memory;
use tile_algebra::kernels::{self, Activation, Mask, PagedCache, Pairs, Quantization, Quantized};
use tile_algebra::npu::{Chip, Npu};
use tile_algebra::prelude::*;

use super::mutate;
use crate::support::{Outcome, matrix, numbers, tiny};

fn on_both_chips(name: &str, mut kernel: impl FnMut(&mut Npu) -> Outcome) {
    mutate(name, [Chip::ascend_3510(), Chip::ascend_2201()].map(|chip| tiny(chip, 1)), &mut kernel);
}

/// With so little UB that a row comes in parts.
fn on_small_ubs(name: &str, mut kernel: impl FnMut(&mut Npu) -> Outcome) {
    let shrunk = |chip| tiny(chip, 1).builder().capacity(Memory::Ub, 1024).build().unwrap();
    mutate(name, [Chip::ascend_3510(), Chip::ascend_2201()].map(shrunk), &mut kernel);
}

#[test]
fn matmul() {
    let (a, b, mut c) = (matrix::<f16>(17, 130), matrix::<f16>(130, 3), matrix::<f32>(17, 3));
    let mut tiling = Tiling::new(16, 16, 32);
    tiling.l1_k = 64;
    on_both_chips("matmul", |npu| {
        kernels::matmul_with(npu, a.view(), b.view(), c.view_mut(), tiling)
    });
}

#[cfg(feature = "cpu")]
#[test]
fn matmul_with_raw_flags() {
    let (a, b, mut c) = (matrix::<f32>(33, 70), matrix::<f32>(70, 3), matrix::<f32>(33, 3));
    let chips = [Chip::ascend_3510(), Chip::ascend_2201()]
        .map(|chip| chip.builder().cores(1).build().unwrap());
    mutate("raw flags", chips, &mut |npu| {
        crate::raw_flags::matmul(npu, a.view(), b.view(), c.view_mut())
    });
}

#[test]
fn quantized_batched_matmul() {
    let batch = |rows, columns| {
        Owned::from_vec(numbers::<i8>(2 * rows * columns), row_major((2, rows, columns))).unwrap()
    };
    let (a, b, mut c, words) =
        (batch(2, 130), batch(130, 3), batch(2, 3), [Quantizer::new(0.5); 3]);
    on_both_chips("batched matmul", |npu| {
        kernels::quantized_batched_matmul(npu, a.view(), b.view(), &[1, 2, 3], &words, c.view_mut())
    });
}

#[test]
fn softmax() {
    let (x, mut y) = (matrix::<f32>(1, 40), matrix::<f32>(1, 40));
    on_small_ubs("softmax", |npu| kernels::softmax(npu, x.view(), y.view_mut()));
}

#[test]
fn layer_norm() {
    let (x, mut y, row) = (matrix::<f32>(1, 40), matrix::<f32>(1, 40), numbers(40));
    on_small_ubs("layer norm", |npu| {
        kernels::layer_norm(npu, x.view(), &row, &row, 1e-5, y.view_mut())
    });
}

#[test]
fn conv2d() {
    let images = |count, channels, side| {
        Owned::from_vec(
            numbers::<f16>(count * channels * side * side),
            row_major((count, channels, side, side)),
        )
        .unwrap()
    };
    let (x, filters, mut y) = (images(3, 1, 3), images(2, 1, 2), images(3, 2, 2));
    on_both_chips("conv2d", |npu| {
        kernels::conv2d(
            npu,
            x.view(),
            filters.view(),
            Some(&[1.0, 2.0]),
            Img2Col::new((2, 2)),
            y.view_mut(),
        )
    });
}

#[test]
fn flash_attention() {
    let heads = || Owned::from_vec(numbers::<f16>(17 * 2), row_major((1, 17, 2))).unwrap();
    let (x, mut y) = (heads(), heads());
    on_both_chips("flash attention", |npu| {
        kernels::flash_attention(npu, x.view(), x.view(), x.view(), Mask::Causal, y.view_mut())
    });
}

/// With a second vector core for the kernel to share its work with.
fn on_whole_groups(name: &str, mut kernel: impl FnMut(&mut Npu) -> Outcome) {
    let whole =
        |chip| tiny(chip, 1).builder().vector_cores(2).capacity(Memory::L0C, 4096).build().unwrap();
    mutate(name, [Chip::ascend_3510(), Chip::ascend_2201()].map(whole), &mut kernel);
}

#[test]
fn paged_attention() {
    let four = |shape: (usize, usize, usize, usize)| {
        Owned::from_vec(numbers::<f16>(row_major(shape).size()), row_major(shape)).unwrap()
    };
    let (q, blocks, mut out) = (four((1, 2, 2, 2)), four((3, 1, 4, 2)), four((1, 2, 2, 2)));
    let cache =
        PagedCache { keys: blocks.view(), values: blocks.view(), table: &[2, 0], lengths: &[7] };
    on_both_chips("paged attention", |npu| {
        kernels::paged_attention(npu, q.view(), cache, Mask::CausalToLast, 1.0, out.view_mut())
    });
}

#[test]
fn rms_norm() {
    let (x, mut residual, mut y, gamma) =
        (matrix::<f32>(1, 40), matrix::<f32>(1, 20), matrix::<f32>(1, 40), numbers(40));
    on_small_ubs("RMS norm", |npu| kernels::rms_norm(npu, x.view(), &gamma, 1e-5, y.view_mut()));
    let (x, mut y) = (matrix::<f32>(1, 20), matrix::<f32>(1, 20));
    on_small_ubs("RMS norm with a residual", |npu| {
        kernels::add_rms_norm(npu, x.view(), residual.view_mut(), &gamma[..20], 1e-5, y.view_mut())
    });
}

#[test]
fn rotary() {
    let heads = || Owned::from_vec(numbers::<f32>(2 * 5), row_major((1, 2, 5))).unwrap();
    let (x, mut y) = (heads(), heads());
    for (name, pairs) in
        [("rotary, halves", Pairs::Halves), ("rotary, interleaved", Pairs::Interleaved)]
    {
        on_both_chips(name, |npu| {
            kernels::rotary(npu, x.view(), &[0, 1], &[1.0, 0.1], pairs, y.view_mut())
        });
    }
}

#[test]
fn embedding() {
    let (table, mut y) = (matrix::<f32>(2, 150), matrix(1, 150));
    on_small_ubs("embedding", |npu| kernels::embedding(npu, table.view(), &[1], y.view_mut()));
}

#[test]
fn linear() {
    let (x, weights, mut y) = (matrix::<f32>(17, 2), matrix(3, 2), matrix::<f32>(17, 3));
    on_both_chips("linear", |npu| {
        kernels::linear(
            npu,
            x.view(),
            weights.view(),
            Some(&[1.0; 3]),
            Activation::Gelu,
            y.view_mut(),
        )
    });
    on_both_chips("gated linear", |npu| {
        kernels::gated_linear(
            npu,
            x.view(),
            weights.view(),
            weights.view(),
            Activation::Silu,
            y.view_mut(),
        )
    });
}

#[test]
fn quantized_weights() {
    // One strip wide, so that the two vector cores' rows do not interleave in L1.
    let (x, values, scales, mut y) =
        (matrix::<f16>(1, 16), matrix(17, 8), matrix::<f16>(17, 2), matrix::<f32>(1, 17));
    let format = Quantization::int4(8);
    let weights = Quantized::new(values.view(), scales.view(), format);
    on_whole_groups("quantised linear", |npu| {
        kernels::linear(npu, x.view(), weights, None, Activation::None, y.view_mut())
    });
    let (mut values, mut scales) = (matrix(1, 8), matrix::<f16>(1, 2));
    on_both_chips("quantise", |npu| {
        kernels::quantize(npu, x.view(), format, values.view_mut(), scales.view_mut())
    });
}

#[test]
fn sampling() {
    let (long, short) = (matrix::<f32>(1, 400), matrix::<f32>(1, 9));
    on_both_chips("argmax", |npu| kernels::argmax(npu, long.view(), &mut [0]));
    on_both_chips("top-k sampling", |npu| {
        kernels::sample_top_k(npu, short.view(), 3, 1.0, &[0.5], &mut [0])
    });
}

#[test]
fn both_vector_cores() {
    let (a, mut c) = (matrix::<f16>(32, 16), matrix::<f32>(32, 16));
    on_both_chips("both vector cores", |npu| {
        crate::cores::relu_between_products(npu, a.view(), c.view_mut(), 2)
    });
}

#[test]
fn phases_that_reuse_memory() {
    let mut y = [0.0; 24];
    on_both_chips("phases", |npu| crate::reuse::phases(npu, &mut y));
}

#[test]
fn scalar_reads_and_writes() {
    let mut y = [0; 8];
    on_both_chips("scalar reads and writes", |npu| crate::scalar::count_down(npu, 3, &mut y));
}
