//! The library's portable kernels on both devices, against `gemm`, `rten` and compositions of them.

use std::mem::MaybeUninit;

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::{Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use tile_algebra::device::MatrixInput;
use tile_algebra::kernels::{self, Mask};
use tile_algebra::npu::Npu;
use tile_algebra::prelude::*;

use crate::limits::Limit;
use crate::matmul::{Matrix, peer, row_major_peer, widened};
use crate::race::{Outcome, Row, race, values};

const CUBE: Limit = Limit::MultiplyAdds(1 << 30);
/// Two products for each query and each key that it sees.
const CAUSAL: Limit = Limit::MultiplyAdds(8 * (1024 * 1025 / 2) * 2 * 64);

pub const ROWS: &[Row] = &[
    Row::new("softmax", Limit::copying(16.0), || softmax(Cpu::new(), [4096, 1024])),
    Row::new("layer-norm", Limit::copying(16.0), || layer_norm([4096, 1024])),
    Row::new("attention", CAUSAL, || attention(Cpu::new(), [8, 1024, 1024, 64], Mask::Causal)),
    Row::new("attention-decode", Limit::reading(8.0), || {
        attention(Cpu::new(), [8, 1, 2048, 64], Mask::None)
    }),
    Row::new("conv", Limit::MultiplyAdds(25088 * 576 * 64), || convolve([8, 64, 56], 64)),
    Row::new("matmul", CUBE, || matmul::<f32>(Cpu::new(), [1024; 3], Right::Plain)),
    Row::new("matvec", Limit::reading(64.0), || {
        matmul::<f32>(Cpu::new(), [1, 4096, 4096], Right::Transposed)
    }),
    // An instruction multiplies twice as many 16-bit integers as floats.
    Row::new("matmul-i8", Limit::MultiplyAdds(1 << 29), || integer_matmul([1024; 3])),
    Row::new("simulated-matmul", CUBE, || matmul::<f32>(Npu::default(), [1024; 3], Right::Plain)),
    Row::new("simulated-softmax", Limit::copying(16.0), || softmax(Npu::default(), [4096, 1024])),
    Row::new("simulated-attention", CAUSAL, || {
        attention(Npu::default(), [8, 1024, 1024, 64], Mask::Causal)
    }),
    Row::nearby("kernel-softmax-large", || softmax(Cpu::new(), [40960, 1024])),
    Row::nearby("kernel-softmax-long", || softmax(Cpu::new(), [64, 65536])),
    Row::nearby("kernel-layer-norm-large", || layer_norm([40960, 1024])),
    Row::nearby("kernel-layer-norm-odd", || layer_norm([4099, 577])),
    Row::nearby("kernel-attention-large", || {
        attention(Cpu::new(), [8, 3240, 3240, 64], Mask::Causal)
    }),
    Row::nearby("kernel-attention-decode-large", || {
        attention(Cpu::new(), [8, 1, 20480, 64], Mask::None)
    }),
    Row::nearby("kernel-conv-large", || convolve([8, 64, 177], 64)),
    Row::nearby("kernel-matmul-large", || matmul::<f32>(Cpu::new(), [2208; 3], Right::Plain)),
    Row::nearby("kernel-matmul-256", || matmul::<f32>(Cpu::new(), [256; 3], Right::Plain)),
    Row::nearby("kernel-matmul-odd", || {
        matmul::<f32>(Cpu::new(), [1001, 1023, 1025], Right::Plain)
    }),
    Row::nearby("kernel-matmul-f16", || matmul::<f16>(Cpu::new(), [1024; 3], Right::Plain)),
    Row::nearby("kernel-matmul-bf16", || {
        matmul::<bf16>(Cpu::new(), [256, 576, 1536], Right::Transposed)
    }),
    Row::nearby("kernel-matvec-bf16", || {
        matmul::<bf16>(Cpu::new(), [1, 576, 49152], Right::Transposed)
    }),
];

/// Shares the rows of `input` and `out` among the threads, and has `work` write each row of `out`.
///
/// # Safety
/// `work` writes only initialised values.
pub unsafe fn for_each_row(
    input: &[f32],
    out: &mut [f32],
    width: usize,
    work: impl Fn(&[f32], &mut [MaybeUninit<f32>]) + Sync,
) {
    // SAFETY: the two types have one layout, and the caller promises that the values stay valid.
    let out = unsafe { &mut *(std::ptr::from_mut(out) as *mut [MaybeUninit<f32>]) };
    input.par_chunks(width).zip(out.par_chunks_mut(width)).for_each(|(row, out)| work(row, out));
}

fn softmax(mut device: impl Device, [rows, width]: [usize; 2]) -> Outcome {
    let (input, layout) = (values::<f32>(rows * width, 1), row_major((rows, width)));
    let x = View::new(&input, layout).unwrap();
    race::<f32>(
        rows * width,
        1e-5,
        &mut |out| {
            kernels::softmax(&mut device, x, ViewMut::new(out, layout).unwrap()).unwrap();
        },
        // SAFETY: `rten` writes only initialised values.
        &mut [("rten-vecmath", &mut |out| unsafe {
            for_each_row(&input, out, width, |row, out| {
                Softmax::new(row, out).dispatch();
            });
        })],
    )
}

fn layer_norm([rows, width]: [usize; 2]) -> Outcome {
    const EPSILON: f32 = 1e-5;
    let (input, layout) = (values::<f32>(rows * width, 1), row_major((rows, width)));
    let (gamma, beta) = (values::<f32>(width, 2), values::<f32>(width, 3));
    let (mut device, x) = (Cpu::new(), View::new(&input, layout).unwrap());
    let normalize = |row: &[f32], out: &mut [MaybeUninit<f32>]| {
        let mean = Sum::new(row).dispatch() / width as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + EPSILON).sqrt().recip(),
            element_scale: Some(&gamma),
            element_bias: Some(&beta),
            ..NormalizeOptions::default()
        };
        Normalize::new(row, out, options).dispatch();
    };
    race::<f32>(
        rows * width,
        1e-5,
        &mut |out| {
            let y = ViewMut::new(out, layout).unwrap();
            kernels::layer_norm(&mut device, x, &gamma, &beta, EPSILON, y).unwrap();
        },
        // SAFETY: `rten` writes only initialised values.
        &mut [("rten-vecmath", &mut |out| unsafe { for_each_row(&input, out, width, normalize) })],
    )
}

/// A peer's product, into a row-major output.
type Product = fn([usize; 3], Matrix<f32>, Matrix<f32>, &mut [f32]);

fn rten_product([m, k, n]: [usize; 3], lhs: Matrix<f32>, rhs: Matrix<f32>, out: &mut [f32]) {
    thread_local!(static EXECUTOR: GemmExecutor = GemmExecutor::new());
    let view = |shape, (data, (down, across))| {
        NdTensorView::from_slice_with_strides(shape, data, [down as usize, across as usize])
    };
    let lhs = GemmInputA::Unpacked(view([m, k], lhs).unwrap());
    let rhs = GemmInputB::Unpacked(view([k, n], rhs).unwrap());
    EXECUTOR.with(|executor| executor.gemm(out, lhs, rhs, GemmOptions::default())).unwrap();
}

/// The peer takes a band of queries at a time, with only the keys that the band sees.
fn attention(
    mut device: impl Device,
    [heads, queries, keys, width]: [usize; 4],
    mask: Mask,
) -> Outcome {
    const BAND: usize = 96;
    let q = values::<f32>(heads * queries * width, 1);
    let [k, v] = [2, 3].map(|seed| values::<f32>(heads * keys * width, seed));
    let layout = |rows: usize| row_major((heads, rows, width));
    let view = |data, rows| View::new(data, layout(rows)).unwrap();
    let visible = |query: usize| if mask == Mask::Causal { keys.min(query + 1) } else { keys };
    let (scale, pitch) = ((width as f32).sqrt().recip(), width as isize);

    let composed = |product: Product, out: &mut [f32]| {
        out.par_chunks_mut(queries * width).enumerate().for_each(|(head, out)| {
            let mut scores = vec![0.0; BAND.min(queries) * keys];
            for (first, out) in (0..).step_by(BAND).zip(out.chunks_mut(BAND * width)) {
                let rows = out.len() / width;
                let seen = visible(first + rows - 1);
                let band = &q[(head * queries + first) * width..][..out.len()];
                let band: Vec<f32> = band.iter().map(|value| value * scale).collect();
                let [k, v] = [&k, &v].map(|all| &all[head * keys * width..][..seen * width]);
                let scores = &mut scores[..rows * seen];
                product([rows, width, seen], (&band, (pitch, 1)), (k, (1, pitch)), scores);
                for (query, row) in (first..).zip(scores.chunks_mut(seen)) {
                    let (shown, hidden) = row.split_at_mut(visible(query));
                    Softmax::new_mut(shown).dispatch();
                    hidden.fill(0.0);
                }
                product([rows, seen, width], (scores, (seen as isize, 1)), (v, (pitch, 1)), out);
            }
        });
    };
    race::<f32>(
        q.len(),
        1e-4,
        &mut |out| {
            let out = ViewMut::new(out, layout(queries)).unwrap();
            let (q, k, v) = (view(&q[..], queries), view(&k, keys), view(&v, keys));
            kernels::flash_attention(&mut device, q, k, v, mask, out).unwrap();
        },
        &mut [
            ("gemm+rten-vecmath", &mut |out| composed(peer, out)),
            ("rten-gemm+rten-vecmath", &mut |out| composed(rten_product, out)),
        ],
    )
}

/// 3×3 filters with a padding of 1, in NCHW. The peer unfolds each image, and multiplies.
fn convolve([images, channels, size]: [usize; 3], filters: usize) -> Outcome {
    let (depth, plane) = (9 * channels, size * size);
    let pixels = values::<f32>(images * channels * plane, 1);
    let taps = values::<f32>(filters * depth, 2);
    let input = View::new(&pixels, row_major((images, channels, size, size))).unwrap();
    let weights = View::new(&taps, row_major((filters, channels, 3_usize, 3_usize))).unwrap();
    let (mut device, window) = (Cpu::new(), Img2Col::new((3, 3)).padding((1, 1), (1, 1)));

    let composed = |product: Product| {
        // The places of the padding are never written, and stay zero.
        let mut unfolded = vec![0.0; depth * plane];
        let (pixels, taps) = (&pixels, &taps);
        move |out: &mut [f32]| {
            for (image, out) in pixels.chunks(channels * plane).zip(out.chunks_mut(filters * plane))
            {
                unfolded.par_chunks_mut(plane).enumerate().for_each(|(tap, shifted)| {
                    let (channel, i, j) = (&image[tap / 9 * plane..], tap / 3 % 3, tap % 3);
                    let (to, from) = (usize::from(j == 0), usize::from(j == 2));
                    let length = size - to - from;
                    for y in (0..size).filter(|y| (1..=size).contains(&(y + i))) {
                        shifted[y * size + to..][..length]
                            .copy_from_slice(&channel[(y + i - 1) * size + from..][..length]);
                    }
                });
                let rhs = (&unfolded[..], (plane as isize, 1));
                product([filters, depth, plane], (taps, (depth as isize, 1)), rhs, out);
            }
        }
    };
    race::<f32>(
        images * filters * plane,
        1e-5,
        &mut |out| {
            let out = ViewMut::new(out, row_major((images, filters, size, size))).unwrap();
            kernels::conv2d(&mut device, input, weights, None, window, out).unwrap();
        },
        &mut [
            ("im2col+gemm", &mut composed(peer)),
            ("im2col+rten-gemm", &mut composed(rten_product)),
        ],
    )
}

#[derive(Clone, Copy)]
enum Right {
    Plain,
    Transposed,
}

/// The peers get the same values as `f32`.
fn matmul<T: MatrixInput<Accumulator = f32> + Number>(
    mut device: impl Device,
    [m, k, n]: [usize; 3],
    right: Right,
) -> Outcome {
    let (lhs, rhs) = (values::<T>(m * k, 1), values::<T>(k * n, 2));
    let strides = match right {
        Right::Plain => (n as isize, 1),
        Right::Transposed => (1, k as isize),
    };
    let (wide_lhs, wide_rhs) = (widened(&lhs), widened(&rhs));
    let (left, right) = ((&wide_lhs[..], (k as isize, 1)), (&wide_rhs[..], strides));
    let a = View::new(&lhs, row_major((m, k))).unwrap();
    let b = View::new(&rhs, Layout::new((k, n), strides)).unwrap();
    race::<f32>(
        m * n,
        1e-5,
        &mut |out| {
            let c = ViewMut::new(out, row_major((m, n))).unwrap();
            kernels::matmul(&mut device, a, b, c).unwrap();
        },
        &mut [
            ("gemm", &mut |out| peer([m, k, n], left, right, out)),
            ("rten-gemm", &mut |out| rten_product([m, k, n], left, right, out)),
        ],
    )
}

/// The peer multiplies in `f32`, as the integer kernel of `rten-gemm` saturates on AVX2.
fn integer_matmul([m, k, n]: [usize; 3]) -> Outcome {
    let (lhs, rhs) = (values::<i8>(m * k, 1), values::<i8>(k * n, 2));
    let (wide_lhs, wide_rhs) = (widened(&lhs), widened(&rhs));
    let a = View::new(&lhs, row_major((m, k))).unwrap();
    let b = View::new(&rhs, row_major((k, n))).unwrap();
    let mut device = Cpu::new();
    let mut ours = |out: &mut [i32]| {
        kernels::matmul(&mut device, a, b, ViewMut::new(out, row_major((m, n))).unwrap()).unwrap();
    };

    // The outputs differ in type, so they are compared here. These sums are exact in `f32`.
    let (mut found, mut expected) = (vec![0; m * n], vec![0.0; m * n]);
    ours(&mut found);
    row_major_peer([m, k, n], &wide_lhs, &wide_rhs, &mut expected);
    assert!(widened(&found) == expected);
    let gemm = &mut |_: &mut [i32]| row_major_peer([m, k, n], &wide_lhs, &wide_rhs, &mut expected);
    race(m * n, f64::INFINITY, &mut ours, &mut [("gemm", gemm)])
}
