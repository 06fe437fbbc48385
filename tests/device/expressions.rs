//! Fused expressions, and the loops under every vector operation.

use tile_algebra::device::{Expr, Node, OutOfRange, PipeId, Rounding, VectorElement};
use tile_algebra::npu::{FaultKind, Profile};
use tile_algebra::prelude::*;

use crate::support::*;

/// Around a vector, a block of four, and a strip.
const WIDTHS: [usize; 8] = [1, 3, 8, 17, 64, 67, 130, 1030];

fn silu(x: Expr<impl Node>) -> Expr<impl Node> {
    x / (1.0 + (-x).exp())
}

fn check_types<T: VectorFloat, U: VectorFloat>(tolerance: f64) {
    for (width, rows) in WIDTHS.into_iter().zip([70, 5, 1, 3, 2, 3, 9, 2]) {
        let x = Data::<T, 2>::random([rows, width], Order::RowMajor, 1, 3.0);
        let (row, column) = (
            Data::<U, 2>::random([1, width], Order::RowMajor, 2, 1.0),
            Data::<f32, 2>::random([rows, 1], Order::RowMajor, 3, 1.0),
        );
        let value = |[i, j]: [usize; 2]| {
            let centred = x.at([i, j]) - column.at([i, 0]);
            centred / (1.0 + (-centred).exp()) * row.at([0, j])
                + (x.at([i, j]).abs() + 1.0).ln().min(0.5)
        };
        for (shape, along) in [
            ([rows, width], None),
            ([rows, 1], Some(1)),
            ([1, width], Some(0)),
            ([rows, 1], Some(2)),
        ] {
            let expected = |[i, j]: [usize; 2]| match along {
                None => value([i, j]),
                Some(1) => (0..width).map(|j| value([i, j])).fold(f64::MIN, f64::max),
                Some(2) => (0..width).map(|j| value([i, j]).abs()).sum(),
                _ => (0..rows).map(|i| value([i, j])).sum(),
            };
            assert_writes::<U>(shape, tolerance, expected, |core, out| {
                let Pipes { load, vector, store, .. } = core.pipes();
                let (tiles, output) =
                    (core.ring(Ub, "x", (rows, width + 5), 1)?, core.ring(Ub, "y", shape, 1)?);
                let (rows, columns) =
                    (core.ring(Ub, "row", (1, width), 1)?, core.ring(Ub, "column", (rows, 1), 1)?);
                let (x, row, column) = (
                    load.copy(x.view(), tiles.next())?,
                    load.copy(row.view(), rows.next())?,
                    load.copy(column.view(), columns.next())?,
                );
                let y = silu(x.expr() - &column) * &row + (x.expr().abs() + 1.0).ln().min(0.5);
                let result = match along {
                    None => vector.eval(y, output.next())?,
                    Some(1) => vector.eval(y.reduce_rows(Reduction::Max), output.next())?,
                    Some(2) => vector.eval(y.abs().reduce_rows(Reduction::Sum), output.next())?,
                    _ => vector.eval(y.reduce_columns(Reduction::Sum), output.next())?,
                };
                store.copy(result, out)
            });
        }
    }
}

#[test]
fn tiles_rows_columns_and_scalars_of_mixed_types_at_every_simd_level() {
    SimdLevel::available().for_each(|level| level.force(|| check_types::<f32, f32>(2e-6)));
    check_types::<f16, f32>(2e-6);
    check_types::<bf16, f16>(1e-3);
    check_types::<f32, bf16>(8e-3);
}

/// `(x - 0.25) · x / 3`, in place, by one expression or by three operations.
fn in_place<D: Device, T: VectorFloat>(
    device: &mut D,
    x: &Data<T, 2>,
    fused: bool,
) -> (Result<D::Report, KernelError>, Data<T, 2>) {
    let mut y = Data::output(x.shape, Order::RowMajor);
    let report = device.launch_vector([y.view_mut()], |core, mut outputs| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) = (core.ring(Ub, "in", x.shape, 1)?, core.ring(Ub, "out", x.shape, 1)?);
        let tile = load.copy(x.view(), input.next())?;
        if fused {
            vector.eval((tile.expr() - 0.25) * &tile / 3.0, &tile)?;
        } else {
            let other = core.scratch::<T>("other", x.shape)?;
            vector.sub(&tile, 0.25.cast::<T>(), &other)?;
            vector.mul(&other, &tile, &other)?;
            vector.div(&other, 3.cast::<T>(), &tile)?;
        }
        store.copy(vector.copy(tile, output.next())?, outputs.next().unwrap())
    });
    (report, y)
}

#[test]
fn an_expression_gives_the_bits_of_its_operations_and_rounds_once() {
    let x = Data::<f32, 2>::random([5, 67], Order::RowMajor, 1, 3.0);
    on_both!(|device| assert_eq!(in_place(device, &x, true).1, in_place(device, &x, false).1));
    let x = Data::<f16, 2>::random([5, 1030], Order::RowMajor, 1, 3.0);
    let exact = |x: f32| f16::from_f32((x - 0.25) * x / 3.0).to_f64();
    on_both!(|device| in_place(device, &x, true)
        .1
        .assert_close(0.0, |at| exact(x.get(at).to_f32())));
}

#[test]
fn the_simulator_charges_the_instructions_that_an_expression_stands_for() {
    let x = Data::<f32, 2>::random([16, 256], Order::RowMajor, 1, 3.0);
    for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
        let keeps_results_in_ub = chip == Chip::ascend_2201();
        let npu = &mut Npu::new(chip);
        let [fused, apart]: [Profile; 2] =
            [true, false].map(|fused| in_place(npu, &x, fused).0.unwrap());
        assert_eq!(fused.operations(), apart.operations());
        let [ours, theirs] =
            [&fused, &apart].map(|profile| profile.busy_time(PipeId::Vector).as_secs_f64());
        // Intermediate results have no bank conflicts.
        let conflicts = apart.bank_conflict_cycles() as f64 / npu.chip().clock_hz();
        assert!((theirs - conflicts - 2e-9..=theirs + 2e-9).contains(&ours), "{ours} and {theirs}");
        assert_eq!(
            fused.peak_bytes(Memory::Ub),
            (2 + usize::from(keeps_results_in_ub)) * 16 * 256 * 4
        );

        // Each narrow operand is widened, and the result narrowed.
        let halves = Data::<f16, 2>::random([16, 256], Order::RowMajor, 1, 3.0);
        assert_eq!(in_place(npu, &halves, true).0.unwrap().operations(), fused.operations() + 3);
    }
    let tight = Chip::ascend_2201().builder().capacity(Memory::Ub, 40 << 10).build().unwrap();
    let error = in_place(&mut Npu::new(tight), &x, true).0.unwrap_err();
    assert!(
        matches!(error.fault().unwrap().kind, FaultKind::Overflow { needed: 49152, .. }),
        "{error}"
    );
}

#[test]
fn the_simulator_checks_each_operand_of_an_expression() {
    let error = on_one_core(true, (), |core, ()| {
        let (written, unwritten) =
            (core.scratch::<f32>("written", (1, 8))?, core.scratch::<f32>("unwritten", (1, 8))?);
        core.pipes().vector.broadcast(1.0, (1, 8), &written)?;
        core.pipes().vector.eval(written.expr().exp() + &unwritten, &written)
    });
    assert!(
        error.unwrap_err().to_string().contains("unwritten bytes at element (0, 0) of `unwritten`")
    );
}

/// Runs one operation on a row, on the CPU.
fn map_row<T: VectorElement, U: VectorElement>(
    values: &[T],
    operation: impl Fn(Core<'_>, &LocalTile<T>, &LocalTile<U>) -> Result<(), KernelError> + Sync,
) -> Vec<U> {
    let mut results = vec![U::zero(); values.len()];
    let launched = on_one_core(false, &mut results, |core, out| {
        let (Pipes { load, vector, store, .. }, room) = (core.pipes(), (1, values.len()));
        let (input, output, result) = (
            core.ring(Ub, "in", room, 1)?,
            core.ring(Ub, "out", room, 1)?,
            core.scratch("result", room)?,
        );
        operation(core, &load.copy(values, input.next())?, &result)?;
        store.copy(vector.copy(&result, output.next())?, out)
    });
    launched.unwrap();
    results
}

#[test]
fn exp_and_ln_are_within_two_units_in_the_last_place() {
    let mut values: Vec<f32> = (0..=u32::MAX).step_by(700_001).map(f32::from_bits).collect();
    values.extend((0..2000).flat_map(|i| [0.5 + i as f32 / 1000.0, i as f32 / 10.0 - 105.0]));
    values.extend([0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::from_bits(1)]);
    for level in SimdLevel::available() {
        let exps = level
            .force(|| map_row::<f32, f32>(&values, |core, a, out| core.pipes().vector.exp(a, out)));
        let logs = level
            .force(|| map_row::<f32, f32>(&values, |core, a, out| core.pipes().vector.ln(a, out)));
        for ((&x, exp), ln) in values.iter().zip(exps).zip(logs) {
            for (found, exact) in [(exp, f64::from(x).exp() as f32), (ln, f64::from(x).ln() as f32)]
            {
                let is_close = found.to_bits().abs_diff(exact.to_bits())
                    <= if exact.is_finite() { 2 } else { 0 };
                assert!(
                    is_close || (found.is_nan() && exact.is_nan()),
                    "{level}: {found} for {exact} at {x}"
                );
            }
        }
    }
}

#[test]
fn min_and_max_put_minus_zero_below_zero() {
    for level in SimdLevel::available() {
        for other in [0.0_f32, -0.0] {
            let least = level.force(|| {
                map_row::<f32, f32>(&[-other; 9], |core, a, out| {
                    core.pipes().vector.min(a, other, out)
                })
            });
            let most = level.force(|| {
                map_row::<f32, f32>(&[-other; 9], |core, a, out| {
                    core.pipes().vector.max(a, other, out)
                })
            });
            assert!(
                least.iter().all(|x| x.is_sign_negative())
                    && most.iter().all(|x| x.is_sign_positive())
            );
        }
    }
}

fn check_integers<T: VectorElement + tile_algebra::device::VectorInteger>() {
    let (lowest, count) = (T::min_value().cast::<i64>(), 1_i64 << (8 * size_of::<T>()));
    let wrapped = |x: i64| ((x - lowest).rem_euclid(count) + lowest).cast::<T>();
    let values: Vec<T> =
        (0..1100).map(|i| wrapped((noise(1, &[i]) * 3e9) as i64 + i as i64)).collect();
    let expect =
        |law: fn(i64) -> i64| values.iter().map(|x| wrapped(law(x.cast()))).collect::<Vec<T>>();
    let seven = 7.cast::<T>();
    assert_eq!(
        map_row::<T, T>(&values, |core, a, out| core.pipes().vector.mul_add(a, seven, a, out)),
        expect(|x| 8 * x)
    );
    assert_eq!(
        map_row::<T, T>(&values, |core, a, out| core.pipes().vector.div(a, seven, out)),
        expect(|x| x / 7)
    );
    assert_eq!(
        map_row::<T, T>(&values, |core, a, out| core.pipes().vector.abs(a, out)),
        expect(i64::abs)
    );
    assert_eq!(
        map_row::<T, T>(&values, |core, a, out| core.pipes().vector.min(a, seven, out)),
        expect(|x| x.min(7))
    );
    assert_eq!(
        map_row::<T, T>(&values, |core, a, out| core.pipes().vector.shift_right(a, seven, out)),
        expect(|x| x >> 7)
    );
    let greater = map_row::<T, u8>(&values, |core, a, out| {
        core.pipes().vector.compare(a, Comparison::Greater, seven, out)
    });
    assert!(greater.iter().zip(&values).all(|(&holds, &x)| holds == u8::from(x > seven)));
    for (reduction, total) in [
        (Reduction::Sum, wrapped(values.iter().map(|x| x.cast::<i64>()).sum())),
        (Reduction::Max, wrapped(values.iter().map(|x| x.cast::<i64>()).max().unwrap())),
    ] {
        let totals = map_row::<T, T>(&values, |core, a, out| {
            core.pipes().vector.reduce_rows(reduction, a, a)?;
            core.pipes().vector.broadcast(a, (1, 1100), out)
        });
        assert_eq!(totals, [total; 1100]);
    }
}

#[test]
fn every_integer_type_at_every_simd_level() {
    let checks = [
        check_integers::<i8>,
        check_integers::<u8>,
        check_integers::<i16>,
        check_integers::<u16>,
        check_integers::<i32>,
        check_integers::<u32>,
    ];
    SimdLevel::available()
        .for_each(|level| checks.into_iter().for_each(|check| level.force(check)));
}

#[test]
fn directed_roundings_pick_a_neighbour_among_all_the_values_of_f16() {
    let mut all: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|x| !x.is_nan()).collect();
    all.sort_by(f16::total_cmp);
    let values: Vec<f32> = (0..3000)
        .map(|i| (noise(1, &[i]) * 2_f64.powf(noise(2, &[i]) * 25.0 - 5.0)) as f32)
        .collect();
    for rounding in [Rounding::Floor, Rounding::Ceil, Rounding::Truncate, Rounding::Odd] {
        let found = map_row::<f32, f16>(&values, |core, a, out| {
            core.pipes().vector.cast_with(rounding, OutOfRange::Overflow, a, out)
        });
        for (&x, found) in values.iter().zip(found) {
            let (below, above) = (
                all[all.partition_point(|y| y.to_f32() <= x) - 1],
                all[all.partition_point(|y| y.to_f32() < x)],
            );
            let goes_down = match rounding {
                Rounding::Floor => true,
                Rounding::Ceil => false,
                Rounding::Truncate => x > 0.0,
                _ => below.to_bits() % 2 == 1,
            };
            assert_eq!(found, if goes_down { below } else { above }, "{rounding:?} of {x}");
        }
    }
}

/// The tensor operations are tested against `f64`.
#[test]
fn each_function_gives_the_bits_of_its_tensor_operation_alone_and_fused() {
    let mut values: Vec<f32> = (0..=u32::MAX).step_by(40_000_003).map(f32::from_bits).collect();
    values.extend((-50..51).map(|i| i as f32 / 9.0));
    let view = View::new(&values, row_major(values.len())).unwrap();
    let bits =
        |values: &[f32]| Vec::from_iter(values.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())));
    macro_rules! check {
        ($($name:ident)*) => {$({
            let alone = map_row::<f32, f32>(&values, |core, a, out| core.pipes().vector.$name(a, out));
            let fused = map_row::<f32, f32>(&values, |core, a, out| core.pipes().vector.eval(a.expr().$name(), out));
            let expected = bits(view.$name().storage());
            assert!(bits(&alone) == expected && bits(&fused) == expected, stringify!($name));
        })*};
    }
    SimdLevel::available().for_each(|level| {
        level.force(|| {
            check!(recip rsqrt tanh erf sigmoid sin cos);
        })
    });
}

#[test]
fn a_buffer_or_a_window_may_be_borrowed_as_a_tile_is() {
    assert_writes::<f32>(
        [1, 8],
        0.0,
        |_| 12.0,
        |core, out| {
            let Pipes { vector, store, .. } = core.pipes();
            let (raw, tile) =
                (core.buffer::<f32, _>(Ub, "raw", (1, 8))?, core.scratch::<f32>("tile", (1, 8))?);
            let output = core.ring(Ub, "y", (1, 8), 1)?;
            vector.broadcast(2.0, (1, 8), raw)?;
            vector.broadcast(3.0, (1, 8), &tile)?;
            core.barrier()?;
            let (buffer, window) = (&raw, &tile.row(0)?);
            store.copy(vector.eval(tile.expr() * buffer + window + window, output.next())?, out)
        },
    );
}
