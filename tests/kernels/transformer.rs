//! The kernels of a language model, other than attention, on the CPU and both chips.

use tile_algebra::device::VectorFloat;
use tile_algebra::kernels::{self, Activation, Pairs, Quantization, Quantized};
use tile_algebra::prelude::*;

use crate::support::*;

/// Small, so that rows take several chunks, and cores several items.
const UB: usize = 24 << 10;

fn rms_norm<X: VectorFloat, T: VectorFloat>(
    shape @ [_, columns]: [usize; 2],
    order: Order,
    tolerance: f64,
) {
    let (x, start) = (
        Data::<X, 2>::random(shape, order, 1, 3.0),
        Data::<T, 2>::random(shape, Order::RowMajor, 2, 3.0),
    );
    let gamma: Vec<T> = (0..columns).map(|j| (2.0 * noise(3, &[j])).cast()).collect();
    let normalised = |x: &Data<T, 2>| {
        let roots: Vec<f64> = (0..shape[0])
            .map(|i| {
                ((0..columns).map(|j| x.at([i, j]).powi(2)).sum::<f64>() / columns as f64 + 0.5)
                    .sqrt()
            })
            .collect();
        Data::new(shape, order, |[i, j]| {
            if shape.contains(&0) { 0.0 } else { x.at([i, j]) / roots[i] * gamma[j].cast::<f64>() }
        })
    };
    on_all!(UB, |device| {
        let (mut y, mut residual, expected) =
            (Data::<X, 2>::output(shape, order), start.clone(), normalised(&start));
        kernels::rms_norm(device, start.view(), &gamma, 0.5, y.view_mut()).unwrap();
        y.assert_close(tolerance, |at| expected.get(at));

        kernels::add_rms_norm(device, x.view(), residual.view_mut(), &gamma, 0.5, y.view_mut())
            .unwrap();
        assert!(indices(shape).all(|at| residual.get(at) == (start.at(at) + x.at(at)).cast()));
        let expected = normalised(&residual);
        y.assert_close(tolerance, |at| expected.get(at));
    });
}

#[test]
fn rms_norm_with_and_without_a_residual() {
    for (case, size) in SIZES.into_iter().enumerate() {
        rms_norm::<f32, f32>([SIZES[7 - case], size], ORDERS[case % 3], 1e-6);
    }
    rms_norm::<f32, f32>([3, 1300], Order::RowMajor, 1e-6);
    rms_norm::<f16, f16>([2, 700], Order::Scattered, 1e-3);
    rms_norm::<bf16, f32>([5, 700], Order::ColumnMajor, 8e-3);
}

#[test]
fn rms_norm_shows_an_overflow() {
    let (x, mut y) = (
        Data::filled([1, 2], Order::RowMajor, 1e30_f32),
        Data::<f32, 2>::output([1, 2], Order::RowMajor),
    );
    kernels::rms_norm(&mut Cpu::new(), x.view(), &[1.0; 2], 0.0, y.view_mut()).unwrap();
    y.assert_close(0.0, |_| f64::NAN);
}

fn rotary<T: VectorFloat>(
    shape @ [_, tokens, _]: [usize; 3],
    n: usize,
    order: Order,
    tolerance: f64,
) {
    let x = Data::<T, 3>::random(shape, order, 1, 1.0);
    let positions: Vec<u32> = (0..tokens as u32).map(|token| token * 7919 % 100_000).collect();
    let frequencies: Vec<f32> = (0..n).map(|j| 1e4_f32.powf(-(j as f32) / n as f32)).collect();
    for pairs in [Pairs::Halves, Pairs::Interleaved] {
        on_all!(UB, |device| {
            let mut y = Data::<T, 3>::output(shape, order);
            kernels::rotary(device, x.view(), &positions, &frequencies, pairs, y.view_mut())
                .unwrap();
            y.assert_close(tolerance, |at @ [h, t, c]| {
                let (j, other) = match pairs {
                    _ if c >= 2 * n => return x.at(at),
                    Pairs::Halves => (c % n, (c + n) % (2 * n)),
                    _ => (c / 2, c ^ 1),
                };
                let (sin, cos) = f64::from(positions[t] as f32 * frequencies[j]).sin_cos();
                x.at(at) * cos + x.at([h, t, other]) * if c < other { -sin } else { sin }
            });
        });
    }
}

#[test]
fn rotary_in_both_conventions() {
    for (case, size) in SIZES.into_iter().enumerate() {
        rotary::<f32>([case % 3 + 1, SIZES[7 - case], size], size / 2, ORDERS[case % 3], 1e-6);
    }
    rotary::<f32>([1, 2, 700], 200, Order::RowMajor, 1e-6);
    rotary::<f32>([30, 2, 4], 0, Order::RowMajor, 0.0);
    rotary::<f16>([3, 9, 20], 5, Order::Scattered, 1e-3);
    rotary::<bf16>([30, 2, 6], 3, Order::ColumnMajor, 8e-3);
}

/// Weights in a format, and the floats that they stand for.
struct Packed<T> {
    values: Data<i8, 2>,
    scales: Data<f16, 2>,
    format: Quantization,
    floats: Data<T, 2>,
}

impl<T: VectorFloat> Packed<T> {
    fn new(
        [rows, columns]: [usize; 2],
        (bits, group): (usize, usize),
        order: Order,
        seed: usize,
    ) -> Self {
        let format = if bits == 8 { Quantization::int8(group) } else { Quantization::int4(group) };
        let (bytes, groups) = format.columns(columns);
        let values = Data::random([rows, bytes], order, seed, 128.0);
        Self::of(
            values,
            Data::random([rows, groups], order, seed + 1, 2.0 / f64::from(1 << bits)),
            columns,
            (bits, group),
        )
    }

    fn of(
        values: Data<i8, 2>,
        scales: Data<f16, 2>,
        columns: usize,
        (bits, group): (usize, usize),
    ) -> Self {
        let floats = Data::new([values.shape[0], columns], Order::RowMajor, |[i, j]| {
            let byte = i32::from(values.get([i, j * bits / 8]));
            let half = (byte >> (j % 2 * 4)) & 15;
            (f64::from(if bits == 8 { byte } else { (half ^ 8) - 8 }) * scales.at([i, j / group]))
                .cast()
        });
        Self {
            values,
            scales,
            floats,
            format: if bits == 8 { Quantization::int8(group) } else { Quantization::int4(group) },
        }
    }

    fn view(&self) -> Quantized<'_, f16, Strided, Strided> {
        Quantized::new(self.values.view(), self.scales.view(), self.format)
    }
}

type Strided = Layout<(usize, usize), (isize, isize)>;

/// The bits and the group: whole chunks, odd sizes, one weight, and more than a slab.
const FORMATS: [(usize, usize); 7] =
    [(8, 32), (4, 32), (8, 21), (4, 6), (8, 1), (4, 64), (8, usize::MAX)];

fn embedding<T: VectorFloat>(columns: usize, case: usize) {
    let (ids, order) = ([4, 0, 1, 2, 4, 4, 3].repeat(case % 4), ORDERS[case % 3]);
    let (table, shape) =
        (Packed::<T>::new([5, columns], FORMATS[case % 7], order, 1), [ids.len(), columns]);
    on_all!(UB, |device| {
        let [mut plain, mut packed] = [(); 2].map(|()| Data::<T, 2>::output(shape, order));
        kernels::embedding(device, table.floats.view(), &ids, plain.view_mut()).unwrap();
        kernels::embedding(device, table.view(), &ids, packed.view_mut()).unwrap();
        plain.assert_close(0.0, |[i, j]| table.floats.at([ids[i] as usize, j]));
        assert_eq!(packed, plain);
    });
}

#[test]
fn embedding_of_floats_and_of_quantised_rows() {
    for (case, size) in SIZES.into_iter().enumerate() {
        embedding::<f32>(size, case + 2);
    }
    embedding::<f16>(3301, 1);
    embedding::<bf16>(1500, 6);
}

const ACTIVATIONS: [Activation; 5] =
    [Activation::None, Activation::Relu, Activation::Silu, Activation::Gelu, Activation::GeluTanh];

fn activate(activation: Activation, x: f64) -> f64 {
    // Simpson's rule on the normal density.
    let normal = |x: f64| {
        let term = |i: i32| {
            (-(x * f64::from(i) / 64.0).powi(2) / 2.0).exp()
                * if i % 64 == 0 { 1.0 } else { f64::from(2 + i % 2 * 2) }
        };
        0.5 + (0..=64).map(term).sum::<f64>() * x / 192.0 / std::f64::consts::TAU.sqrt()
    };
    match activation {
        Activation::None => x,
        Activation::Relu => x.max(0.0),
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Gelu => x * normal(x.clamp(-7.0, 7.0)),
        _ => {
            x / 2.0
                * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
    }
}

fn layers<T: VectorFloat>([m, k, n]: [usize; 3], case: usize, tolerance: f64) {
    let (activation, order) = (ACTIVATIONS[case % 5], ORDERS[case / 2 % 3]);
    let x = Data::<T, 2>::random([m, k], ORDERS[case % 3], 1, 1.0);
    let [gate, up] = [2, 4].map(|seed| Packed::<T>::new([n, k], FORMATS[case % 7], order, seed));
    let bias: Vec<f32> = (0..n).map(|j| noise(6, &[j]) as f32).collect();
    let bias = (case % 4 < 3).then_some(&bias[..]);
    let dot = |w: &Packed<T>, [i, j]: [usize; 2]| {
        (0..k).map(|p| x.at([i, p]) * w.floats.at([j, p])).sum::<f64>()
    };
    let table = |value: &dyn Fn([usize; 2]) -> f64| {
        Data::new([m, n], Order::RowMajor, |at| if m * n == 0 { 0.0 } else { value(at) })
    };
    let plain = table(&|at| {
        activate(activation, dot(&gate, at) + bias.map_or(0.0, |bias| bias[at[1]].into()))
    });
    let gated = table(&|at| activate(activation, dot(&gate, at)) * dot(&up, at));
    on_all!(UB, |device| {
        let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| Data::<T, 2>::output([m, n], order));
        kernels::linear(device, x.view(), gate.floats.view(), bias, activation, a.view_mut())
            .unwrap();
        kernels::linear(device, x.view(), gate.view(), bias, activation, b.view_mut()).unwrap();
        kernels::gated_linear(
            device,
            x.view(),
            gate.floats.view(),
            up.floats.view(),
            activation,
            c.view_mut(),
        )
        .unwrap();
        kernels::gated_linear(device, x.view(), gate.view(), up.view(), activation, d.view_mut())
            .unwrap();
        for (found, expected) in [(a, &plain), (b, &plain), (c, &gated), (d, &gated)] {
            found.assert_close(tolerance, |at| expected.get(at));
        }
    });
}

#[test]
fn linear_layers_at_every_size() {
    for (case, size) in SIZES.into_iter().enumerate() {
        layers::<f32>([size, SIZES[(case + 3) % 8], 3], case, 1e-5);
        layers::<f32>([case % 3 + 1, SIZES[(case + 5) % 8], size], case + 3, 1e-5);
    }
}

#[test]
fn linear_layers_in_every_format() {
    for case in 0..FORMATS.len() {
        layers::<f32>([1, 131, 18], case + 42 * (case % 2), 2e-5);
        layers::<f16>([2, 67, 5], case + 7, 1e-3);
        layers::<bf16>([1 + case % 2 * 16, 70, 3], case + 14, 8e-3);
    }
}

/// The CPU reads these weights where they lie, and dequantises them within the product.
#[test]
fn contiguous_quantised_weights_on_the_cpu() {
    for ([m, k, n], format) in [[1, 163, 300], [3, 96, 40], [20, 64, 17]]
        .into_iter()
        .flat_map(|sizes| FORMATS.map(|format| (sizes, format)))
    {
        let (x, w) = (
            Data::<f32, 2>::random([m, k], Order::RowMajor, 1, 1.0),
            Packed::<f32>::new([n, k], format, Order::RowMajor, 2),
        );
        let run = || {
            let mut y = Data::<f32, 2>::output([m, n], Order::RowMajor);
            kernels::linear(
                &mut Cpu::new(),
                x.view(),
                w.view(),
                None,
                Activation::None,
                y.view_mut(),
            )
            .unwrap();
            y
        };
        let y = on_threads(1, run);
        y.assert_close(1e-5, |[i, j]| (0..k).map(|p| x.at([i, p]) * w.floats.at([j, p])).sum());
        assert_eq!(y, on_threads(3, run));
    }
}

fn quantize<T: VectorFloat>(
    shape @ [rows, columns]: [usize; 2],
    (bits, group): (usize, usize),
    order: Order,
) {
    let weights = Data::<T, 2>::new(shape, order, |[i, j]| {
        if i == 1 { 0.0 } else { noise(1, &[i, j]) }.cast()
    });
    let like = Packed::<f32>::new(shape, (bits, group), order, 0);
    let largest = f64::from((1 << (bits - 1)) - 1);
    on_all!(UB, |device| {
        let (mut values, mut scales) =
            (like.values.clone(), Data::<f16, 2>::output(like.scales.shape, order));
        kernels::quantize(
            device,
            weights.view(),
            like.format,
            values.view_mut(),
            scales.view_mut(),
        )
        .unwrap();
        let most = |[i, g]: [usize; 2]| {
            (g * group..columns).take(group).map(|j| weights.at([i, j]).abs()).fold(0.0, f64::max)
        };
        let back = Packed::<f32>::of(values, scales.clone(), columns, (bits, group));
        assert!(
            indices(scales.shape)
                .all(|at| (scales.at(at) - most(at) / largest).abs()
                    <= scales.at(at) / 2000.0 + 3e-8)
        );
        for at @ [i, j] in indices([rows, columns]) {
            let error = (back.floats.at(at) - weights.at(at)).abs();
            assert!(
                error <= 0.5001 * scales.at([i, j / group]) + 4e-6,
                "{error} at {at:?}, {bits} bits in groups of {group}"
            );
        }
    });
}

#[test]
fn quantising_gives_the_nearest_step() {
    for (case, format) in FORMATS.into_iter().enumerate() {
        quantize::<f32>([SIZES[case], SIZES[7 - case]], format, ORDERS[case % 3]);
        quantize::<bf16>([3, 71], format, ORDERS[(case + 1) % 3]);
    }
    quantize::<f16>([3, 1001], (4, 900), Order::RowMajor);
}

fn argmax<T: VectorFloat>(logits: &Data<T, 2>) {
    let [rows, columns] = logits.shape;
    let best = |i| {
        (0..columns).rev().max_by(|&a, &b| logits.at([i, a]).total_cmp(&logits.at([i, b]))).unwrap()
            as u32
    };
    on_all!(UB, |device| {
        let mut ids = vec![u32::MAX; rows];
        kernels::argmax(device, logits.view(), &mut ids).unwrap();
        assert_eq!(ids, (0..rows).map(best).collect::<Vec<_>>());
    });
}

#[test]
fn greedy_sampling_takes_the_first_of_the_best() {
    for (case, size) in SIZES.into_iter().enumerate() {
        argmax(&Data::<f32, 2>::random(
            [size, SIZES[7 - case].max(1)],
            ORDERS[case % 3],
            case,
            9.0,
        ));
    }
    argmax(&Data::<f16, 2>::random([3, 2000], Order::Scattered, 1, 9.0));
    argmax(&Data::<bf16, 2>::new([3, 2000], Order::RowMajor, |at| {
        (4.0 * noise(1, &at)).floor().cast()
    }));
    argmax(&Data::<f32, 2>::new([2, 2000], Order::RowMajor, |[i, j]| match j {
        900 | 1900 if i == 0 => f32::NAN,
        _ => f32::NEG_INFINITY,
    }));
}

fn sample<T: VectorFloat>(logits: &Data<T, 2>, k: usize, temperature: f32) {
    let [rows, columns] = logits.shape;
    let draws: Vec<f32> =
        (0..rows).map(|i| [0.0, 1.0 - f32::EPSILON / 2.0, 0.37, 0.81][(i + k % 4) % 4]).collect();
    on_all!(UB, |device| {
        let mut ids = vec![u32::MAX; rows];
        kernels::sample_top_k(device, logits.view(), k, temperature, &draws, &mut ids).unwrap();
        for (i, (id, &draw)) in ids.into_iter().zip(&draws).enumerate() {
            let row: Vec<f64> = (0..columns).map(|j| logits.at([i, j])).collect();
            let mut sorted = row.clone();
            sorted.sort_by(|a, b| b.total_cmp(a));
            let weight = |&x: &f64| {
                if x < sorted[k.min(columns) - 1] {
                    0.0
                } else {
                    ((x - sorted[0]) / f64::from(temperature)).exp()
                }
            };
            let total: f64 = row.iter().map(weight).sum();
            let (start, share) = (
                row[..id as usize].iter().map(weight).sum::<f64>() / total,
                weight(&row[id as usize]) / total,
            );
            assert!(
                share > 0.0 && (start - 1e-5..start + share + 1e-5).contains(&draw.into()),
                "{id} for {draw}, top {k} of {columns}"
            );
        }
    });
}

#[test]
fn top_k_sampling_gives_each_token_its_share() {
    for (case, size) in SIZES.into_iter().enumerate() {
        sample(
            &Data::<f32, 2>::random([case % 5, size.max(1)], ORDERS[case % 3], case, 3.0),
            [1, 5, 16, usize::MAX][case % 4],
            0.7,
        );
    }
    // A chunk of the small chips is below 300.
    for k in [1, 50, 300, 499] {
        sample(&Data::<f32, 2>::random([2, 500], Order::RowMajor, 1, 3.0), k, 5.0);
    }
    sample(&Data::<f16, 2>::random([4, 300], Order::Scattered, 2, 60_000.0), 7, 1e-30);
    let ties = |at: [usize; 2]| {
        let level = (2.0 * noise(1, &at)).floor();
        bf16::from_f64(if at[1].is_multiple_of(7) { f64::NEG_INFINITY } else { level })
    };
    for k in [3, 260, 590] {
        sample(&Data::<bf16, 2>::new([2, 600], Order::RowMajor, ties), k, 2.0);
    }
}

#[test]
fn a_row_with_no_distribution_gives_no_token() {
    let logits = [
        1.0,
        f32::NAN,
        0.0,
        f32::INFINITY,
        1.0,
        0.0,
        f32::NEG_INFINITY,
        f32::NEG_INFINITY,
        f32::NEG_INFINITY,
    ];
    let logits = Data::new([3, 3], Order::RowMajor, |[i, j]| logits[3 * i + j]);
    on_all!(UB, |device| {
        let mut ids = [0; 3];
        kernels::sample_top_k(device, logits.view(), 2, 1.0, &[0.5; 3], &mut ids).unwrap();
        assert_eq!(ids, [u32::MAX; 3]);
    });
}

#[test]
fn bad_arguments_are_refused_before_anything_is_written() {
    let (cpu, x, w) = (
        &mut Cpu::new(),
        Data::<f32, 2>::random([2, 4], Order::RowMajor, 1, 1.0),
        Packed::<f32>::new([4, 4], (8, 2), Order::RowMajor, 2),
    );
    let (mut y, mut heads, mut ids) = (
        Data::<f32, 2>::output([2, 4], Order::RowMajor),
        Data::<f32, 3>::output([1, 2, 4], Order::RowMajor),
        [7; 2],
    );
    let (q, none) = (heads.clone(), Activation::None);
    let as_format = |format| Quantized::new(w.values.view(), w.scales.view(), format);
    let refusals = [
        (
            kernels::rms_norm(cpu, x.view(), &[1.0; 3], 0.0, y.view_mut()),
            "the length of gamma must be 4, but is 3",
        ),
        (
            kernels::rotary(cpu, q.view(), &[0], &[1.0], Pairs::Halves, heads.view_mut()),
            "positions must be 2, but is 1",
        ),
        (
            kernels::rotary(cpu, q.view(), &[0, 1], &[1.0; 3], Pairs::Halves, heads.view_mut()),
            "frequencies must be at most 2, but is 3",
        ),
        (
            kernels::embedding(cpu, w.floats.view(), &[0, 4], y.view_mut()),
            "an id must be at most 3, but is 4",
        ),
        (
            kernels::linear(cpu, x.view(), w.view(), Some(&[0.0]), none, y.view_mut()),
            "the bias must be 4, but is 1",
        ),
        (
            kernels::linear(cpu, x.view(), x.view(), None, none, y.view_mut()),
            "the output must be 2×2, but is 2×4",
        ),
        (
            kernels::linear(
                cpu,
                x.view(),
                as_format(Quantization::int8(0)),
                None,
                none,
                y.view_mut(),
            ),
            "a group must be at least 1, but is 0",
        ),
        (
            kernels::linear(
                cpu,
                x.view(),
                as_format(Quantization::int4(3)),
                None,
                none,
                y.view_mut(),
            ),
            "a multiple of 2, but is 3",
        ),
        (
            kernels::linear(
                cpu,
                x.view(),
                as_format(Quantization::int8(4)),
                None,
                none,
                y.view_mut(),
            ),
            "the scales must be 4×1, but is 4×2",
        ),
        (
            kernels::gated_linear(
                cpu,
                x.view(),
                w.view(),
                as_format(Quantization::int8(3)),
                none,
                y.view_mut(),
            ),
            "group of `up` must be 2, but is 3",
        ),
        (kernels::argmax(cpu, x.view(), &mut ids[..1]), "the number of ids must be 2, but is 1"),
        (
            kernels::sample_top_k(cpu, x.view(), 0, 1.0, &[0.0; 2], &mut ids),
            "k must be at least 1, but is 0",
        ),
        (
            kernels::sample_top_k(cpu, x.view(), 1, 0.0, &[0.0; 2], &mut ids),
            "positive and finite, but is 0",
        ),
        (
            kernels::sample_top_k(cpu, x.view(), 1, 1.0, &[0.0, 1.0], &mut ids),
            "in 0.0..1.0, but is 1",
        ),
    ];
    for (outcome, expected) in refusals {
        let text = outcome.unwrap_err().to_string();
        assert!(text.ends_with(expected), "{text}");
    }
    y.assert_close(0.0, |_| 113.0);
    assert!(heads == q && ids == [7; 2]);
}
