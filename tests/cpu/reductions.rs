//! Each reduction over random layouts, against loops in `f64`.

use tile_algebra::prelude::*;

use crate::samples::*;

/// The elements of each output, by flat index, for an output that broadcasts to the input.
fn groups<T: Number>(input: &Sample<T>, kept: &[usize]) -> Vec<Vec<f64>> {
    let mut groups = vec![Vec::new(); kept.iter().product()];
    for index in 0..input.places.len() {
        groups[unstretched(kept, &input.shape, index)].push(input.at(index).cast());
    }
    groups
}

fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

fn max(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

fn argmax(values: &[f64]) -> usize {
    let peak = max(values);
    values.iter().position(|&value| value == peak).unwrap()
}

fn argmin(values: &[f64]) -> usize {
    argmax(&values.iter().map(|value| -value).collect::<Vec<_>>())
}

fn variance(values: &[f64]) -> f64 {
    let mean = sum(values) / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
}

/// Compares whole buffers, so the gaps must be untouched.
#[track_caller]
fn assert_close<T: Number>(out: &Sample<T>, expected: &[T], tolerance: f64, input: &Sample<T>) {
    for (actual, expected) in out.data.iter().zip(expected) {
        let (error, scale) =
            (actual.cast::<f64>() - expected.cast::<f64>(), expected.cast::<f64>().abs());
        assert!(
            error.abs() <= tolerance * scale,
            "{actual}, not {expected}: {} to {}",
            input.layout,
            out.layout
        );
    }
}

/// An input of rank 1 or more, an axis, and the shape with that axis at 1.
fn case<T: Number>(random: &mut Random, value: fn(usize) -> f64) -> (Sample<T>, usize, Vec<usize>) {
    let mut shape = random.shape(12_000);
    shape.resize(shape.len().max(1), 1);
    let input = Sample::new(random, &shape, true, |seed| value(seed).cast());
    let axis = random.below(shape.len());
    shape[axis] = 1;
    (input, axis, shape)
}

fn exact_reductions<T: Number>(cases: u64) {
    for_each_case(cases, |random| {
        let (input, axis, kept) = case::<T>(random, |seed| (seed % 201) as f64 - 100.0);
        let (view, lanes) = (input.view(), groups(&input, &kept));
        let mut dropped = kept.clone();
        dropped.remove(axis);
        let mut out = Sample::new(random, &dropped, false, |_| T::one());

        let expected = out.overwritten(|index| sum(&lanes[index]).cast());
        cpu::sum_into(&view, axis, &mut out.view_mut());
        assert_close(&out, &expected, 0.0, &input);

        let mut out = Sample::new(random, &kept, false, |_| T::one());
        let expected = out.overwritten(|index| max(&lanes[index]).cast());
        cpu::max_into(&view, KeepDims(axis), &mut out.view_mut());
        assert_close(&out, &expected, 0.0, &input);

        let places = view.argmax_over(axis);
        assert!(
            places.iter().copied().eq(lanes.iter().map(|lane| argmax(lane))),
            "{} on {axis}",
            input.layout
        );

        let places = view.argmin_over(axis);
        assert!(
            places.iter().copied().eq(lanes.iter().map(|lane| argmin(lane))),
            "{}",
            input.layout
        );

        let all = &groups(&input, &[])[0];
        assert_eq!(view.argmin(), argmin(all), "{}", input.layout);
        assert_eq!(view.sum(), sum(all).cast(), "{}", input.layout);
        assert_eq!(
            view.min(),
            all.iter().copied().fold(f64::INFINITY, f64::min).cast(),
            "{}",
            input.layout
        );
        assert_eq!(view.argmax(), argmax(all), "{}", input.layout);
    });
}

#[test]
fn sums_and_extremes_of_whole_numbers_are_exact() {
    exact_reductions::<f32>(120);
    exact_reductions::<i64>(40);
    exact_reductions::<f16>(40);
}

#[test]
fn argmax_tells_apart_the_ends_of_every_integer_range() {
    fn check<T: Number>(ascending: [T; 4]) {
        // Each column has the least value, and another in one row.
        let (rows, columns) = (19, 44);
        let mut data = vec![ascending[0]; rows * columns];
        for column in 0..columns {
            data[column % rows * columns + column] = ascending[column % 4];
            data[(rows - 1) * columns + column] = ascending[(column % 4).saturating_sub(1)];
        }
        let first_greatest = |column: usize| {
            let at = |row: usize| data[row * columns + column];
            (0..rows).find(|&row| (0..rows).all(|other| at(other) <= at(row))).unwrap()
        };
        let view = View::new(&data, row_major((rows, columns))).unwrap();
        let expected: Vec<usize> = (0..columns).map(first_greatest).collect();
        assert_eq!(view.argmax_over(0).storage(), expected);
    }
    for_each_case(1, |_| {
        check([0, 127, 128, u8::MAX]);
        check([i16::MIN, -1, 0, i16::MAX]);
        check([0, (1 << 31) - 1, 1 << 31, u32::MAX]);
        check([i64::MIN, -1, i64::MAX - 1, i64::MAX]);
        check([0, (1 << 63) - 1, 1 << 63, u64::MAX]);
    });
}

#[test]
fn sum_to_undoes_any_broadcast() {
    for_each_case(120, |random| {
        let shape = random.shape(12_000);
        let input = Sample::new(random, &shape, true, |seed| (seed % 99) as f32);
        let small = random.stretchable(&shape);
        let (lanes, mut out) =
            (groups(&input, &small), Sample::new(random, &small, false, |seed| seed as f32));

        let expected = out.overwritten(|index| out.at(index) + sum(&lanes[index]) as f32);
        cpu::sum_to_accumulate(&input.view(), &mut out.view_mut());
        assert_close(&out, &expected, 0.0, &input);

        let expected = out.overwritten(|index| sum(&lanes[index]) as f32);
        cpu::sum_to_into(&input.view(), &mut out.view_mut());
        assert_close(&out, &expected, 0.0, &input);
    });
}

#[test]
fn spreads_survive_a_large_offset() {
    for_each_case(100, |random| {
        let (input, axis, kept) = case::<f32>(random, |seed| 10_000.0 + seed as f64 / 65_536.0);
        let (view, lanes) = (input.view(), groups(&input, &kept));
        let mut out = Sample::new(random, &kept, false, |_| 1.0);

        let expected = out.overwritten(|index| variance(&lanes[index]).sqrt() as f32);
        cpu::std_into(&view, KeepDims(axis), 0, &mut out.view_mut());
        assert_close(&out, &expected, 1e-5, &input);

        let expected =
            out.overwritten(|index| (sum(&lanes[index]) / lanes[index].len() as f64) as f32);
        cpu::mean_into(&view, KeepDims(axis), &mut out.view_mut());
        assert_close(&out, &expected, 1e-5, &input);

        let expected = variance(&groups(&input, &[])[0]);
        assert!(
            (f64::from(view.variance(0)) - expected).abs() <= 1e-5 * expected,
            "{}",
            input.layout
        );
    });
}

fn check_softmax<T: Float>(random: &mut Random, input: &Sample<T>, axis: usize, tolerance: f64) {
    let mut kept = input.shape.clone();
    kept[axis] = 1;
    let totals: Vec<f64> =
        groups(input, &kept).iter().map(|lane| lane.iter().map(|x| x.exp()).sum()).collect();
    let mut out = Sample::new(random, &input.shape, false, |_| T::one());
    let expected = out.overwritten(|index| {
        (input.at(index).cast::<f64>().exp() / totals[unstretched(&kept, &input.shape, index)])
            .cast()
    });
    cpu::softmax_into(&input.view(), axis, &mut out.view_mut());
    assert_close(&out, &expected, tolerance, input);
}

#[test]
fn softmax_matches_its_definition() {
    fn check<T: Float>(cases: u64, tolerance: f64) {
        for_each_case(cases, |random| {
            let (input, axis, _) = case::<T>(random, |seed| 100.0 + seed as f64 / 8192.0);
            check_softmax(random, &input, axis, tolerance);
        });
    }
    check::<f32>(80, 2e-6);
    check::<f64>(25, 1e-13);
    // A result that is nearly a tie may round the other way.
    check::<bf16>(25, 1.0 / 128.0);
}

#[test]
fn softmax_takes_lanes_too_long_to_stage() {
    for (seed, shape, axis) in [(1, [2, 70_000], 1), (2, [2400, 40], 0)] {
        let random = &mut Random(seed);
        let input = Sample::new(random, &shape, true, |seed| bf16::from_f32(seed as f32 / 8192.0));
        check_softmax(random, &input, axis, 1.0 / 128.0);
    }
}

/// A row is worked on together with its neighbours, in vectors of which the last may overlap.
#[test]
fn softmax_finds_a_peak_or_a_nan_anywhere_in_a_row() {
    fn check<T: Float>(length: usize, tolerance: f64) {
        // Without the peak taken off, the exponentials would overflow.
        let plain: Vec<f64> = (0..length).map(|index| (index % 7) as f64).collect();
        let places = (0..length).filter(|&place| place < 70 || length - place < 70);
        let rows: Vec<Vec<f64>> = places
            .flat_map(|place| [(place, 1000.0), (place, f64::NAN), (place, f64::NEG_INFINITY)])
            .map(|(place, value)| [&plain[..place], &[value], &plain[place + 1..]].concat())
            .collect();
        let input: Vec<T> = rows.concat().into_iter().map(Number::cast).collect();
        let result = View::new(&input, row_major((rows.len(), length))).unwrap().softmax(1);
        for (row, actual) in rows.iter().zip(result.storage().chunks(length)) {
            let peak = max(row);
            let terms: Vec<f64> = row.iter().map(|value| (value - peak).exp()).collect();
            let total = sum(&terms);
            for (term, actual) in terms.iter().zip(actual) {
                let (actual, expected) = (actual.cast::<f64>(), term / total);
                let is_close = (actual - expected).abs() <= tolerance * expected;
                assert!(is_close || actual.is_nan() && expected.is_nan(), "{actual} in {row:?}");
            }
        }
    }
    for_each_case(1, |_| {
        for length in [23, 24, 25, 31, 32, 33, 63, 64, 65, 79, 129] {
            check::<f32>(length, 2e-6);
            check::<f64>(length, 1e-13);
        }
        check::<f32>(2135, 2e-6);
        check::<bf16>(37, 1.0 / 128.0);
    });
}
