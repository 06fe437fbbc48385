//! The vector unit.

use tile_algebra::device::{LocalTile, OutOfRange, Rounding, VectorElement};
use tile_algebra::prelude::*;

use crate::support::*;

type Tile<'a, T> = &'a LocalTile<'a, T>;
type Operation<'a, T, U> =
    &'a (dyn Fn(Core<'_>, Tile<'_, T>, Tile<'_, T>, Tile<'_, U>) -> Result<(), KernelError> + Sync);

/// Checks what `operation` leaves in its last tile. The buffers are larger than the data, so stale elements lie beside it.
#[track_caller]
fn check<T: VectorElement, U: VectorElement>(
    inputs: [&Data<T, 2>; 2],
    shape: [usize; 2],
    tolerance: f64,
    expected: &dyn Fn([usize; 2]) -> f64,
    operation: Operation<'_, T, U>,
) {
    assert_writes::<U>(shape, tolerance, expected, |core, out| {
        let (Pipes { load, vector, store, .. }, room) = (core.pipes(), (8, 40));
        let (input, output, result) = (
            core.ring(Ub, "input", room, 2)?,
            core.ring(Ub, "output", room, 1)?,
            core.scratch("result", room)?,
        );
        let (a, b) = (
            load.copy(inputs[0].view(), input.next())?,
            load.copy(inputs[1].view(), input.next())?,
        );
        operation(core, &a, &b, &result)?;
        store.copy(vector.copy(&result, output.next())?, out)
    });
}

/// Each line is an operation on `a` and `b`, and its value for one pair of elements.
macro_rules! elementwise {
    ($type:ty, $tolerance:expr, $inputs:expr, $cast:ty; |$a:ident, $b:ident| $($name:ident($($argument:expr),*) = $value:expr;)*) => {$({
        let [first, second]: [&Data<$type, 2>; 2] = $inputs;
        #[allow(unused_variables, reason = "not every operation takes both")]
        check::<$type, $type>([first, second], first.shape, $tolerance, &|at| {
            let ($a, $b): ($cast, $cast) = (first.get(at).cast(), second.get(at).cast());
            f64::from($value)
        }, &|core, $a, $b, out| core.pipes().vector.$name($($argument,)* out));
    })*};
}

fn row<T: Copy>(values: &[T]) -> Data<T, 2> {
    Data::new([1, values.len()], Order::RowMajor, |[_, j]| values[j])
}

#[test]
fn floats() {
    let [a, b] = [1, 2].map(|seed| Data::<f32, 2>::random([3, 17], Order::RowMajor, seed, 3.0));
    elementwise! { f32, 1e-6, [&a, &b], f64; |a, b|
        abs(a) = a.abs();
        exp(a) = a.exp();
        ln(a) = a.ln();
        sqrt(a) = a.sqrt();
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        div(a, b) = a / b;
        min(a, b) = a.min(b);
        max(a, b) = a.max(b);
        prelu(a, b) = a.max(0.0) + a.min(0.0) * b;
        abs_diff(a, b) = (a - b).abs();
        exp_diff(a, b) = (a - b).exp();
        mul_add(a, b, a) = a * b + a;
        mul_add(a, 2.5, b) = a * 2.5 + b;
        sub(1.0, b) = 1.0 - b;
        max(a, f32::NAN) = f64::NAN;
        min(f32::NAN, a) = f64::NAN;
    }
    let [a, b] = [1, 2].map(|seed| Data::<f16, 2>::random([3, 17], Order::RowMajor, seed, 3.0));
    elementwise! { f16, 0.0, [&a, &b], f32; |a, b| mul(a, b) = f16::from_f32(a * b); add(a, f16::ONE) = f16::from_f32(a + 1.0); }
    let [a, b] = [1, 2].map(|seed| Data::<bf16, 2>::random([3, 17], Order::RowMajor, seed, 3.0));
    elementwise! { bf16, 0.0, [&a, &b], f32; |a, b| div(a, b) = bf16::from_f32(a / b); }
}

#[test]
fn integers_wrap() {
    let (a, b) =
        (row(&[i32::MIN, i32::MAX, -7, 7, 5, -5, 123_456]), row(&[-1, 2, 2, 0, 31, 32, 98_765]));
    elementwise! { i32, 0.0, [&a, &b], i32; |a, b|
        abs(a) = a.wrapping_abs();
        not(a) = !a;
        add(a, b) = a.wrapping_add(b);
        sub(a, b) = a.wrapping_sub(b);
        mul(a, b) = a.wrapping_mul(b);
        div(a, b) = if b == 0 { 0 } else { a.wrapping_div(b) };
        min(a, b) = a.min(b);
        max(a, 6) = a.max(6);
        and(a, b) = a & b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        shift_left(a, b) = a.unbounded_shl(b as u32);
        shift_right(a, b) = a.unbounded_shr(b as u32);
        prelu(a, b) = if a < 0 { a.wrapping_mul(b) } else { a };
        abs_diff(a, b) = a.abs_diff(b) as i32;
        mul_add(a, b, a) = a.wrapping_mul(b).wrapping_add(a);
    }
    let (a, b) = (row(&[u32::MAX, 3]), row(&[u32::MAX, 1]));
    elementwise! { u32, 0.0, [&a, &b], u32; |a, b| mul(a, b) = a.wrapping_mul(b); shift_right(a, 1) = a >> 1; }
    let (a, b) = (row(&[200_u8, 3]), row(&[100, 4]));
    elementwise! { u8, 0.0, [&a, &b], u8; |a, b| add(a, b) = a.wrapping_add(b); abs_diff(a, b) = a.abs_diff(b); }
}

#[track_caller]
fn casts<T: VectorElement, U: VectorElement>(
    values: &[T],
    rounding: Rounding,
    saturate: bool,
    expected: &[f64],
) {
    let a = row(values);
    let out_of_range = if saturate { OutOfRange::Saturate } else { OutOfRange::Overflow };
    check::<T, U>([&a, &a], a.shape, 0.0, &|[_, j]| expected[j], &|core, a, _, out| {
        core.pipes().vector.cast_with(rounding, out_of_range, a, out)
    });
}

#[test]
fn each_rounding() {
    use Rounding::*;
    let values = [0.5_f32, 1.5, 2.25, -2.5, -0.75, 4.0];
    let cases = [
        (NearestEven, [0.0, 2.0, 2.0, -2.0, -1.0, 4.0]),
        (NearestAway, [1.0, 2.0, 2.0, -3.0, -1.0, 4.0]),
        (Floor, [0.0, 1.0, 2.0, -3.0, -1.0, 4.0]),
        (Ceil, [1.0, 2.0, 3.0, -2.0, 0.0, 4.0]),
        (Truncate, [0.0, 1.0, 2.0, -2.0, 0.0, 4.0]),
        (Odd, [1.0, 1.0, 3.0, -3.0, -1.0, 4.0]),
    ];
    for (rounding, expected) in cases {
        casts::<f32, i16>(&values, rounding, true, &expected);
        // From 1024 to 2048, the values of `f16` are the integers.
        let far = |x: f64, of: f32| x + 1024.0_f64.copysign(of.into());
        let shifted = values.map(|x| far(x.into(), x) as f32);
        casts::<f32, f16>(
            &shifted,
            rounding,
            false,
            &[0, 1, 2, 3, 4, 5].map(|j| far(expected[j], values[j])),
        );
    }
    casts::<i32, f32>(&[(1 << 24) + 1], Ceil, false, &[16777218.0]);
}

#[test]
fn saturation() {
    let values = [300.0, -1e6, f32::NAN];
    casts::<f32, i8>(&values, Rounding::NearestEven, true, &[127.0, -128.0, 0.0]);
    casts::<f32, i8>(&values, Rounding::NearestEven, false, &[44.0, -64.0, 0.0]);
    casts::<f32, f16>(&values, Rounding::NearestEven, true, &[300.0, -65504.0, f64::NAN]);
    casts::<f32, f16>(&values, Rounding::NearestEven, false, &[300.0, f64::NEG_INFINITY, f64::NAN]);
    casts::<f32, f16>(&values, Rounding::Truncate, false, &[300.0, -65504.0, f64::NAN]);
}

#[test]
fn compare_and_select() {
    use Comparison::*;
    let (a, b) = (row(&[1.0, 2.0, 3.0, f32::NAN]), row(&[2.0; 4]));
    let cases = [
        (Less, "1000"),
        (LessOrEqual, "1100"),
        (Equal, "0100"),
        (NotEqual, "1011"),
        (GreaterOrEqual, "0110"),
        (Greater, "0010"),
    ];
    for (comparison, holds) in cases {
        let expected = |[_, j]: [usize; 2]| if &holds[j..=j] == "1" { a.at([0, j]) } else { -1.0 };
        check::<f32, f32>([&a, &b], a.shape, 0.0, &expected, &|core, a, b, out| {
            let (vector, mask) = (core.pipes().vector, core.scratch("mask", (1, 4))?);
            vector.compare(a, comparison, b, &mask)?;
            vector.select(&mask, a, -1.0, out)
        });
    }
}

#[test]
fn reductions_see_only_the_valid_extent() {
    type Fold = (Reduction, f64, fn(f64, f64) -> f64);
    let folds: [Fold; 3] = [
        (Reduction::Sum, 0.0, |a, b| a + b),
        (Reduction::Min, f64::INFINITY, f64::min),
        (Reduction::Max, f64::NEG_INFINITY, f64::max),
    ];
    for (reduction, start, fold) in folds {
        for [rows, columns] in [[5, 17], [1, 1], [3, 0], [0, 3]] {
            let a = Data::<f32, 2>::new([rows, columns], Order::RowMajor, |at| {
                noise(1, &at) as f32 - 2.0
            });
            let of_row = |[i, _]: [usize; 2]| (0..columns).map(|j| a.at([i, j])).fold(start, fold);
            check::<f32, f32>([&a, &a], [rows, 1], 1e-6, &of_row, &|core, a, _, out| {
                core.pipes().vector.reduce_rows(reduction, a, out)
            });
            let of_column = |[_, j]: [usize; 2]| (0..rows).map(|i| a.at([i, j])).fold(start, fold);
            check::<f32, f32>([&a, &a], [1, columns], 1e-6, &of_column, &|core, a, _, out| {
                core.pipes().vector.reduce_columns(reduction, a, out)
            });
        }
    }
    let a = row(&[i32::MAX, 1, 1]);
    check::<i32, i32>([&a, &a], [1, 1], 0.0, &|_| f64::from(i32::MIN + 1), &|core, a, _, out| {
        core.pipes().vector.reduce_rows(Reduction::Sum, a, out)
    });
}

#[test]
fn broadcasts_and_ramps() {
    let (column, row) =
        (Data::new([3, 1], Order::RowMajor, |[i, _]| 10 * i as i32), row(&[0, 1, 2, 3, 4]));
    let grid = |[i, j]: [usize; 2]| (10 * i + j) as f64;
    check::<i32, i32>([&column, &row], [3, 5], 0.0, &grid, &|core, a, b, out| {
        core.pipes().vector.add(a.column(0)?, b.row(0)?, out)
    });
    check::<i32, i32>([&column, &row], [3, 5], 0.0, &|[i, _]| grid([i, 0]), &|core, a, _, out| {
        core.pipes().vector.broadcast(a.column(0)?, (3, 5), out)
    });
    check::<i32, i32>([&column, &row], [3, 5], 0.0, &|[_, j]| grid([0, j]), &|core, _, b, out| {
        core.pipes().vector.broadcast(b.row(0)?, (3, 5), out)
    });
    check::<i32, i32>([&column, &row], [3, 5], 0.0, &|at| 4.0 - grid(at), &|core, _, _, out| {
        core.pipes().vector.ramp(4, (-10, -1), (3, 5), out)
    });
}
