//! The kernels that are mutated, each on a problem just large enough to go round its rings.

use tile_algebra::device::Memory;
use tile_algebra::kernels::{self, Mask};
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
