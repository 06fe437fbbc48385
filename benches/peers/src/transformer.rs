//! The kernels of a language model, against `gemm`, `rten-vecmath` and plain loops.

use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Silu, Softmax, SumSquare};
use tile_algebra::kernels::{self, Activation, Mask, PagedCache, Pairs, Quantization, Quantized};
use tile_algebra::prelude::*;

use crate::kernels::for_each_row;
use crate::limits::Limit;
use crate::matmul::peer;
use crate::race::{Outcome, Row, race, values};

const LAYER: usize = 256 * 1024 * 1024;
const GROUP: usize = 32;

pub const ROWS: &[Row] = &[
    Row::new("add-rms-norm", Limit::copying(32.0), || rms_norm([4096, 1024], true)),
    Row::new("rotary", Limit::copying(16.0), || rotary([32, 1024, 128], Pairs::Halves)),
    Row::new("embedding", Limit::copying(16.0), || embedding([32768, 1024], 4096)),
    Row::new("linear", Limit::MultiplyAdds(LAYER), || linear([256, 1024, 1024], false)),
    Row::new("gated-linear", Limit::MultiplyAdds(2 * LAYER), || linear([256, 1024, 1024], true)),
    Row::new("matmul-q8", Limit::MultiplyAdds(LAYER), || quantized::<f32>([256, 1024, 1024], 8)),
    Row::new("matvec-q8", Limit::reading(17.0), || quantized::<f32>([1, 4096, 4096], 8)),
    Row::new("matvec-q4", Limit::reading(9.0), || quantized::<f32>([1, 4096, 4096], 4)),
    Row::new("attention-paged", Limit::reading(16.0), || paged([4, 32, 8, 1024, 64], 16)),
    Row::new("argmax", Limit::reading(12.0), || argmax([64, 49152])),
    Row::new("top-k", Limit::reading(12.0), || top_k([64, 49152], 50)),
    Row::nearby("kernel-rms-norm", || rms_norm([4096, 1024], false)),
    Row::nearby("kernel-rotary-interleaved", || rotary([32, 1024, 128], Pairs::Interleaved)),
    Row::nearby("kernel-matvec-q8-bf16", || quantized::<bf16>([1, 4096, 4096], 8)),
    Row::nearby("kernel-matmul-q8-4-rows", || quantized::<f32>([4, 4096, 4096], 8)),
    Row::nearby("kernel-quantize", || quantize([4096, 1024])),
];

fn matrix<T>(all: &[T], columns: usize) -> View<'_, T, impl FixedRank> {
    View::new(all, row_major((all.len() / columns, columns))).unwrap()
}

fn matrix_mut<T>(all: &mut [T], columns: usize) -> ViewMut<'_, T, impl FixedRank> {
    let layout = row_major((all.len() / columns, columns));
    ViewMut::new(all, layout).unwrap()
}

/// `out = x · weightsᵀ`.
fn product(sizes @ [_, k, _]: [usize; 3], x: &[f32], weights: &[f32], out: &mut [f32]) {
    peer(sizes, (x, (k as isize, 1)), (weights, (1, k as isize)), out);
}

fn rms_norm([rows, width]: [usize; 2], adds: bool) -> Outcome {
    let (x, gamma, cpu) =
        (values::<f32>(rows * width, 1), values::<f32>(width, 2), &mut Cpu::new());
    let [mut ours, mut theirs] = [(); 2].map(|()| values::<f32>(rows * width, 3));
    race::<f32>(
        x.len(),
        1e-5,
        &mut |out| {
            let (x, y) = (matrix(&x, width), matrix_mut(out, width));
            match adds {
                true => {
                    kernels::add_rms_norm(cpu, x, matrix_mut(&mut ours, width), &gamma, 1e-5, y)
                }
                false => kernels::rms_norm(cpu, x, &gamma, 1e-5, y),
            }
            .unwrap();
        },
        &mut [("rten-vecmath", &mut |out| {
            if adds {
                let rows = theirs.par_chunks_mut(width).zip(x.par_chunks(width));
                rows.for_each(|(sums, x)| sums.iter_mut().zip(x).for_each(|(sum, x)| *sum += x));
            }
            // SAFETY: `rten` writes only initialised values.
            unsafe {
                for_each_row(if adds { &theirs } else { &x }, out, width, |row, out| {
                    let scale =
                        (SumSquare::new(row).dispatch() / width as f32 + 1e-5).sqrt().recip();
                    let options = NormalizeOptions {
                        scale,
                        element_scale: Some(&gamma),
                        ..Default::default()
                    };
                    Normalize::new(row, out, options).dispatch();
                });
            }
        })],
    )
}

/// The peer has its sines and cosines in a table already.
fn rotary([heads, tokens, width]: [usize; 3], pairs: Pairs) -> Outcome {
    let (x, layout, n) =
        (values::<f32>(heads * tokens * width, 1), row_major((heads, tokens, width)), width / 2);
    let (positions, cpu) = (Vec::from_iter(0..tokens as u32), &mut Cpu::new());
    let frequencies: Vec<f32> = (0..n).map(|j| 1e4_f32.powf(-(j as f32) / n as f32)).collect();
    let (sines, cosines): (Vec<f32>, Vec<f32>) =
        (0..tokens * n).map(|at| ((at / n) as f32 * frequencies[at % n]).sin_cos()).unzip();
    race::<f32>(
        x.len(),
        1e-5,
        &mut |out| {
            let (x, y) = (View::new(&x, layout).unwrap(), ViewMut::new(out, layout).unwrap());
            kernels::rotary(cpu, x, &positions, &frequencies, pairs, y).unwrap();
        },
        &mut [("loop", &mut |out| {
            out.par_chunks_mut(width).zip(x.par_chunks(width)).enumerate().for_each(
                |(row, (y, x))| {
                    let [sin, cos] = [&sines, &cosines].map(|all| &all[row % tokens * n..][..n]);
                    let turn = |j: usize, a: f32, b: f32| {
                        (a * cos[j] - b * sin[j], b * cos[j] + a * sin[j])
                    };
                    if pairs == Pairs::Halves {
                        let ((low, high), (a, b)) = (y.split_at_mut(n), x.split_at(n));
                        (0..n).for_each(|j| (low[j], high[j]) = turn(j, a[j], b[j]));
                    } else {
                        (0..n).for_each(|j| {
                            (y[2 * j], y[2 * j + 1]) = turn(j, x[2 * j], x[2 * j + 1])
                        });
                    }
                },
            );
        })],
    )
}

fn embedding([entries, width]: [usize; 2], count: usize) -> Outcome {
    let (table, cpu) = (values::<f32>(entries * width, 1), &mut Cpu::new());
    let ids: Vec<u32> = (0..count).map(|index| (index * 7919 % entries) as u32).collect();
    race::<f32>(
        count * width,
        0.0,
        &mut |out| {
            kernels::embedding(cpu, matrix(&table, width), &ids, matrix_mut(out, width)).unwrap()
        },
        &mut [("loop", &mut |out| {
            let rows = out.par_chunks_mut(width).zip(&ids);
            rows.for_each(|(row, &id)| row.copy_from_slice(&table[id as usize * width..][..width]));
        })],
    )
}

/// With a bias and GELU, or gated with SiLU.
fn linear(sizes @ [m, k, n]: [usize; 3], is_gated: bool) -> Outcome {
    let (x, bias, mut ups, cpu) =
        (values::<f32>(m * k, 1), values::<f32>(n, 2), vec![0.0; m * n], &mut Cpu::new());
    let [gate, up] = [3, 4].map(|seed| values::<f32>(n * k, seed));
    race::<f32>(
        m * n,
        1e-5,
        &mut |out| {
            let ([x, gate, up], y) =
                ([&x, &gate, &up].map(|all| matrix(all, k)), matrix_mut(out, n));
            match is_gated {
                true => kernels::gated_linear(cpu, x, gate, up, Activation::Silu, y),
                false => kernels::linear(cpu, x, gate, Some(&bias), Activation::Gelu, y),
            }
            .unwrap();
        },
        &mut [("gemm+rten-vecmath", &mut |out| {
            product(sizes, &x, &gate, out);
            if is_gated {
                product(sizes, &x, &up, &mut ups);
            }
            out.par_chunks_mut(n).zip(ups.par_chunks(n)).for_each(|(row, ups)| {
                if is_gated {
                    Silu {}.map_mut(row);
                    row.iter_mut().zip(ups).for_each(|(y, up)| *y *= up);
                } else {
                    row.iter_mut().zip(&bias).for_each(|(y, bias)| *y += bias);
                    Gelu {}.map_mut(row);
                }
            });
        })],
    )
}

/// The peer has the same weights as `f32`.
fn quantized<T: VectorFloat>(sizes @ [m, k, n]: [usize; 3], bits: usize) -> Outcome {
    let format = if bits == 8 { Quantization::int8(GROUP) } else { Quantization::int4(GROUP) };
    let ((bytes, groups), cpu) = (format.columns(k), &mut Cpu::new());
    let (x, whole, scales) =
        (values::<T>(m * k, 1), values::<i8>(n * bytes, 2), values::<f16>(n * groups, 3));
    let value =
        |at: usize| if bits == 8 { whole[at] } else { whole[at / 2] << (4 - at % 2 * 4) >> 4 };
    let weight =
        |at: usize| (f32::from(value(at)) * scales[at / GROUP].to_f32()).cast::<T>().cast();
    let (wide_x, weights): (Vec<f32>, Vec<f32>) =
        (x.iter().map(|x| x.cast()).collect(), (0..n * k).map(weight).collect());
    let packed = Quantized::new(matrix(&whole, bytes), matrix(&scales, groups), format);
    race::<f32>(
        m * n,
        1e-5,
        &mut |out| {
            kernels::linear(cpu, matrix(&x, k), packed, None, Activation::None, matrix_mut(out, n))
                .unwrap()
        },
        &mut [("gemm", &mut |out| product(sizes, &wide_x, &weights, out))],
    )
}

fn quantize([rows, columns]: [usize; 2]) -> Outcome {
    let (weights, cpu) = (values::<f32>(rows * columns, 1), &mut Cpu::new());
    let [mut ours, mut theirs] = [(); 2].map(|()| vec![0.0_f32; weights.len() / GROUP]);
    race::<i8>(
        weights.len(),
        0.0,
        &mut |out| {
            let (whole, scales) =
                (matrix_mut(out, columns), matrix_mut(&mut ours, columns / GROUP));
            kernels::quantize(
                cpu,
                matrix(&weights, columns),
                Quantization::int8(GROUP),
                whole,
                scales,
            )
            .unwrap();
        },
        &mut [("loop", &mut |out| {
            out.par_chunks_mut(GROUP).zip(weights.par_chunks(GROUP)).zip(&mut theirs).for_each(
                |((out, group), scale)| {
                    *scale = group.iter().fold(0.0, |most, weight| weight.abs().max(most)) / 127.0;
                    out.iter_mut()
                        .zip(group)
                        .for_each(|(out, weight)| *out = (weight / *scale).round_ties_even() as i8);
                },
            );
        })],
    )
}

/// One query for each sequence. The peer gathers the blocks, and multiplies.
fn paged([sequences, heads, kv_heads, length, width]: [usize; 5], block: usize) -> Outcome {
    let (blocks, group, cpu) = (sequences * length / block, heads / kv_heads, &mut Cpu::new());
    let q = values::<f32>(sequences * heads * width, 1);
    let [k, v] = [2, 3].map(|seed| values::<f32>(blocks * kv_heads * block * width, seed));
    let (table, lengths) = (
        Vec::from_iter((0..blocks).map(|at| (at * 101 % blocks) as u32)),
        vec![length as u32; sequences],
    );
    let [keys, stored] =
        [&k, &v].map(|all| View::new(all, row_major((blocks, kv_heads, block, width))).unwrap());
    let (cache, layout) = (
        PagedCache { keys, values: stored, table: &table, lengths: &lengths },
        row_major((sequences, heads, 1_usize, width)),
    );
    race::<f32>(
        q.len(),
        1e-4,
        &mut |out| {
            let (q, out) = (View::new(&q, layout).unwrap(), ViewMut::new(out, layout).unwrap());
            kernels::paged_attention(cpu, q, cache, Mask::CausalToLast, 1.0, out).unwrap();
        },
        &mut [("gemm+rten-vecmath", &mut |out| {
            out.par_chunks_mut(group * width)
                .zip(q.par_chunks(group * width))
                .enumerate()
                .for_each(|(index, (out, q))| {
                    let used = &table[index / kv_heads * length / block..][..length / block];
                    let gather = |all: &[f32]| {
                        let part = |&at: &u32| {
                            &all[(at as usize * kv_heads + index % kv_heads) * block * width..]
                                [..block * width]
                        };
                        used.iter().map(part).collect::<Vec<_>>().concat()
                    };
                    let mut scores = vec![0.0; group * length];
                    product([group, width, length], q, &gather(&k), &mut scores);
                    scores.chunks_mut(length).for_each(|row| _ = Softmax::new_mut(row).dispatch());
                    peer(
                        [group, length, width],
                        (&scores, (length as isize, 1)),
                        (&gather(&v), (width as isize, 1)),
                        out,
                    );
                });
        })],
    )
}

fn argmax([rows, columns]: [usize; 2]) -> Outcome {
    let (logits, cpu) = (values::<f32>(rows * columns, 1), &mut Cpu::new());
    let best = |row: &[f32]| {
        let most = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter().position(|&logit| logit == most).unwrap() as u32
    };
    race::<u32>(
        rows,
        0.0,
        &mut |ids| kernels::argmax(cpu, matrix(&logits, columns), ids).unwrap(),
        &mut [("loop", &mut |ids| {
            ids.par_iter_mut().zip(logits.par_chunks(columns)).for_each(|(id, row)| *id = best(row))
        })],
    )
}

fn top_k([rows, columns]: [usize; 2], k: usize) -> Outcome {
    let (logits, draws, cpu) =
        (values::<f32>(rows * columns, 1), vec![0.37; rows], &mut Cpu::new());
    let draw = |row: &[f32]| {
        let least = *row.to_vec().select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1;
        let kept: Vec<(u32, f32)> =
            (0..).zip(row).filter(|(_, x)| **x >= least).map(|(id, x)| (id, x.exp())).collect();
        let mut left = draws[0] * kept.iter().map(|(_, weight)| weight).sum::<f32>();
        kept.iter().find_map(|&(id, weight)| {
            left -= weight;
            (left < 0.0).then_some(id)
        })
    };
    race::<u32>(
        rows,
        0.0,
        &mut |ids| {
            kernels::sample_top_k(cpu, matrix(&logits, columns), k, 1.0, &draws, ids).unwrap()
        },
        &mut [("select_nth", &mut |ids| {
            ids.par_iter_mut()
                .zip(logits.par_chunks(columns))
                .for_each(|(id, row)| *id = draw(row).unwrap())
        })],
    )
}
