//! The paths of work that outgrows the cache, against naive loops. Real sizes would take minutes.

use core::marker::PhantomData;
use core::sync::atomic::{AtomicUsize, Ordering};
use std::vec::Vec;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::compute::map::{Apply, Assign, Cast, Identity, Kernel};
use crate::cpu::plan::Output;
use crate::cpu::processor::Processor;
use crate::dynamic::DynLayout;
use crate::erased::{Erased, ErasedMut};
use crate::prelude::*;

type Input<'a, T> = View<'a, T, DynLayout>;

/// Runs `kernel` as on a processor whose last cache holds nothing.
fn stream<T: Number>(
    out: &mut ViewMut<'_, T, DynLayout>,
    inputs: &[&Erased<'_>],
    kernel: &dyn Kernel,
) {
    let processor = Processor { last_cache_bytes: Some(0), tile_bytes: 160 << 10 };
    super::run(&processor, Output::new(&mut ErasedMut::new(out)), inputs, kernel);
}

fn zip<A: Number, B: Number, U: Number>(
    a: &Input<'_, A>,
    b: &Input<'_, B>,
    out: &mut ViewMut<'_, U, DynLayout>,
    function: impl Fn(A, B) -> U + Sync,
) {
    let kernel = Apply::new(Assign(|(a, b)| function(a, b)));
    stream(out, &[&Erased::new(a), &Erased::new(b)], &kernel);
}

fn cast<A: Number, U: Number>(source: &Input<'_, A>, out: &mut ViewMut<'_, U, DynLayout>) {
    let kernel: &dyn Kernel =
        if A::KIND == U::KIND { &Identity } else { &Cast::<A, U>(PhantomData) };
    stream(out, &[&Erased::new(source)], kernel);
}

/// Whole numbers below 100, which every type holds exactly.
fn numbers<T: Number>(length: usize, seed: usize) -> Vec<T> {
    (0..length).map(|index| (((index + seed) * 7919 % 10_007 % 100) as u8).cast()).collect()
}

fn view<'a, T>(data: &'a [T], shape: &[usize], strides: &[usize]) -> View<'a, T, DynLayout> {
    View::new(data, layout(shape, strides)).unwrap()
}

fn layout(shape: &[usize], strides: &[usize]) -> DynLayout {
    let strides: Vec<isize> = strides.iter().map(|&stride| stride as isize).collect();
    DynLayout::new(shape, &strides[..])
}

/// Lets `write` fill `rows` of `columns` that lie `pitch` apart and start `shift` elements into a
/// cache line. Each element must be as `expected` of its row and column, and all else untouched.
#[track_caller]
fn check<T: Number>(
    [rows, columns, pitch, shift]: [usize; 4],
    write: impl Fn(&mut [T]),
    expected: impl Fn(usize, usize) -> T,
) {
    let mut found = std::vec![255_u8.cast::<T>(); rows * pitch + 256];
    let start = found.as_ptr().align_offset(64) + shift;
    let mut wanted = found.clone();
    for row in 0..rows {
        for column in 0..columns {
            wanted[start + row * pitch + column] = expected(row, column);
        }
    }
    write(&mut found[start..]);
    let wrong = found.iter().zip(&wanted).position(|(found, wanted)| found != wanted);
    assert_eq!(wrong, None, "{rows}x{columns}, pitch {pitch}, from {start}, shift {shift}");
}

fn matrix<T>(out: &mut [T], [rows, columns, pitch, _]: [usize; 4]) -> ViewMut<'_, T, DynLayout> {
    ViewMut::new(out, layout(&[rows, columns], &[pitch, 1])).unwrap()
}

fn check_sums<T: Number>(case @ [rows, columns, ..]: [usize; 4]) {
    let (a, b) = (numbers::<T>(rows * columns, 1), numbers::<T>(rows * columns, 2));
    let shape = [rows, columns];
    for strides @ [down, across] in [[columns, 1], [0, 1], [1, 0], [1, rows]] {
        let (left, right) = (view(&a, &shape, &[columns, 1]), view(&b, &shape, &strides));
        check(
            case,
            |out| zip(&left, &right, &mut matrix(out, case), T::add_wrapping),
            |row, column| a[row * columns + column] + b[row * down + column * across],
        );
        check(
            case,
            |out| zip(&right, &left, &mut matrix(out, case), T::add_wrapping),
            |row, column| a[row * columns + column] + b[row * down + column * across],
        );
    }
}

#[test]
fn streamed_sums_broadcast_at_any_alignment() {
    for (rows, columns) in
        [(1, 17_001), (1, 33_333), (12_001, 3), (90, 101), (9, 509), (5, 1024), (3, 1100)]
    {
        for (gap, shift) in [(0, 0), (0, 5), (3, 15)] {
            let case = [rows, columns, columns + gap, shift];
            check_sums::<f32>(case);
            check_sums::<u8>(case);
        }
        check_sums::<f16>([rows, columns, columns, 9]);
        check_sums::<f64>([rows, columns, columns + 1, 3]);
    }
}

#[test]
fn streamed_fills_leave_gaps_alone() {
    fn check_fill<T: Number>(case: [usize; 4]) {
        let value = 7_u8.cast::<T>();
        check(
            case,
            |out| stream(&mut matrix(out, case), &[], &Apply::new(Assign(|()| value))),
            |_, _| value,
        );
    }
    for case in [[1, 70_001, 70_001, 3], [130, 531, 540, 1], [9001, 7, 8, 0], [67, 999, 999, 5]] {
        check_fill::<u8>(case);
        check_fill::<f32>(case);
        check_fill::<f64>(case);
    }
}

#[test]
fn streaming_computes_each_element_once() {
    for case @ [rows, columns, ..] in
        [[263, 513, 513, 1], [139, 528, 528, 4], [70, 530, 533, 9], [23, 1024, 1024, 4]]
    {
        let (a, b) = (numbers::<u16>(rows * columns, 1), numbers::<f32>(rows * columns, 2));
        for strides @ [down, across] in [[1, 0], [1, rows]] {
            let left = view(&a, &[rows, columns], &[columns, 1]);
            let (right, calls) = (view(&b, &[rows, columns], &strides), AtomicUsize::new(0));
            let difference = |a: u16, b: f32| {
                calls.fetch_add(1, Ordering::Relaxed);
                f32::from(a) - b
            };
            check(
                case,
                |out| zip(&left, &right, &mut matrix(out, case), difference),
                |row, column| {
                    f32::from(a[row * columns + column]) - b[row * down + column * across]
                },
            );
            assert_eq!(calls.into_inner(), rows * columns);
        }
    }
}

/// How an operand of three modes lies in memory.
#[derive(Clone, Debug)]
struct Placement {
    fastest_first: [usize; 3],
    padding: [usize; 3],
    /// The modes that an input is broadcast along.
    stands: [bool; 3],
    shift: usize,
}

impl Placement {
    fn any() -> impl Strategy<Value = Self> {
        let order = prop_oneof![Just([2, 1, 0]), Just([0, 1, 2]).prop_shuffle()];
        let padding = prop::array::uniform3(prop_oneof![4 => Just(0), 1 => 1..20_usize]);
        let stands = prop::array::uniform3(prop::bool::weighted(0.25));
        (order, padding, stands, 0..32_usize).prop_map(|(fastest_first, padding, stands, shift)| {
            Self { fastest_first, padding, stands, shift }
        })
    }

    /// The strides, and the elements that they need.
    fn strides(&self, shape: [usize; 3], is_input: bool) -> ([usize; 3], usize) {
        let (mut strides, mut span) = ([0; 3], 1);
        for mode in self.fastest_first.into_iter().filter(|&mode| !(is_input && self.stands[mode]))
        {
            strides[mode] = span;
            span = span * shape[mode] + self.padding[mode];
        }
        (strides, span + self.shift)
    }
}

fn check_difference<T: Number>(shape: [usize; 3], places: &[Placement; 3]) {
    let [(to, room), (left, in_a), (right, in_b)] =
        [0, 1, 2].map(|k| places[k].strides(shape, k > 0));
    let (a, b) = (numbers::<T>(in_a, 7), numbers::<T>(in_b, 8));
    let (a, b) = (&a[places[1].shift..], &b[places[2].shift..]);
    let mut found = std::vec![200_u8.cast::<T>(); room + 64];
    let (mut wanted, start) = (found.clone(), places[0].shift);
    for index in 0..shape.iter().product() {
        let point = [index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]];
        let at =
            |strides: [usize; 3]| (0..3).map(|mode| point[mode] * strides[mode]).sum::<usize>();
        wanted[start + at(to)] = (a[at(left)].cast::<i64>() - b[at(right)].cast::<i64>()).cast();
    }
    let mut output = ViewMut::new(&mut found[start..], layout(&shape, &to)).unwrap();
    zip(&view(a, &shape, &left), &view(b, &shape, &right), &mut output, T::sub_wrapping);
    assert_eq!(found.iter().zip(&wanted).position(|(found, wanted)| found != wanted), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn streamed_differences_match_a_naive_loop_on_any_layouts(
        shape in (1..4_usize, 1..70_usize, prop_oneof![1..600_usize, Just(128), Just(528)])
            .prop_flat_map(|(a, b, c)| Just([a, b, c]).prop_shuffle()),
        places in [Placement::any(), Placement::any(), Placement::any()],
        element in 0..4,
    ) {
        let check = [check_difference::<i8>, check_difference::<f16>, check_difference::<f32>, check_difference::<f64>];
        check[element as usize](shape, &places);
    }
}

fn check_transpose<A: Number, U: Number>(case @ [rows, columns, ..]: [usize; 4]) {
    let data = numbers::<A>(rows * columns, 3);
    let source = view(&data, &[rows, columns], &[1, rows]);
    check::<U>(
        case,
        |out| cast(&source, &mut matrix(out, case)),
        |row, column| data[column * rows + row].cast(),
    );
}

#[test]
fn streamed_transposes_end_anywhere_in_a_line() {
    // Tiles are cut at powers of two. The last is tiny, just under a line long, or a whole line.
    for (columns, pitch) in [(1024, 1024), (1025, 1025), (1039, 1039), (1040, 1041)] {
        check_transpose::<f32, f32>([70, columns, pitch, 4]);
        check_transpose::<f32, f16>([70, columns, pitch, 7]);
        check_transpose::<f64, f64>([20, columns, pitch, 1]);
    }
    check_transpose::<f32, f32>([530, 270, 271, 0]);
    // So few rows that a tile has long ones.
    check_transpose::<f32, f32>([5, 13_001, 13_001, 4]);
    check_transpose::<f64, f64>([2200, 140, 141, 2]);
    check_transpose::<u8, u8>([40, 4159, 4161, 33]);
    check_transpose::<u16, u16>([40, 2080, 2081, 3]);
}

/// Copies between two placements of `shape`. The source is reversed along its first mode.
fn check_permutation<T: Number>(shape: [usize; 4], [to, from]: [[usize; 4]; 2], shift: usize) {
    let span = |strides: [usize; 4]| 1 + (0..4).map(|k| (shape[k] - 1) * strides[k]).sum::<usize>();
    // It ends with its allocation, so that a sanitizer sees any read beyond.
    let data = numbers::<T>(shift + span(from), 10);
    let mut strides = from.map(|stride| stride as isize);
    let origin = shift + (shape[0] - 1) * from[0];
    strides[0] *= -1;
    let source = View::with_origin(&data, origin, DynLayout::new(shape, &strides[..])).unwrap();
    let mut wanted = std::vec![255_u8.cast::<T>(); span(to)];
    for index in 0..shape.iter().product() {
        let step = |k: usize| index / shape[..k].iter().product::<usize>() % shape[k];
        let offset: isize = (0..4).map(|k| step(k) as isize * strides[k]).sum();
        wanted[(0..4).map(|k| step(k) * to[k]).sum::<usize>()] =
            data[origin.strict_add_signed(offset)];
    }
    check(
        [1, span(to), span(to), shift],
        |out| cast(&source, &mut ViewMut::new(out, layout(&shape, &to)).unwrap()),
        |_, place| wanted[place],
    );
}

#[test]
fn rows_of_whole_lines_are_permuted_from_any_place_in_a_line() {
    let cases = [
        // Rows that run on through every mode, and a source that is contiguous along the slowest.
        ([16, 3, 7, 21], [[1, 16, 48, 336], [441, 21, 63, 1]]),
        // The source is contiguous along a mode that the rows run through.
        ([32, 17, 2, 3], [[1, 32, 544, 1120], [110, 1, 52, 17]]),
        // Padded rows, many columns, and a broadcast.
        ([261, 1, 70, 2], [[1, 1, 272, 19_040], [75, 1, 1, 0]]),
        ([272, 1543, 1, 1], [[1, 272, 1, 1], [1552, 1, 1, 1]]),
    ];
    for (shape, strides) in cases {
        let is_small = shape.iter().product::<usize>() < 50_000;
        for shift in (0..16).filter(|shift| is_small || shift % 9 == 0) {
            check_permutation::<f32>(shape, strides, shift);
            check_permutation::<f64>(shape, strides, shift / 2);
        }
    }
}

#[test]
fn many_short_rows_are_transposed_in_blocks() {
    for (width, height) in [(4, 33_001), (5, 27_000), (16, 9001), (19, 8191), (32, 4200)] {
        let case = [width, height, height + 3, 1];
        check_transpose::<u8, u8>(case);
        check_transpose::<u16, u16>(case);
        check_transpose::<f32, f32>(case);
        check_transpose::<f64, f64>(case);
    }
}

#[test]
fn few_long_rows_are_transposed_at_any_alignment() {
    // Rows of the source: fewer than a vector takes, no multiple of that, and many.
    for (length, rows) in [(11_003, 3), (4099, 9), (1301, 37), (529, 64), (1039, 128)] {
        for shift in [0, 1, 7] {
            let case = [length, rows, rows, shift];
            check_transpose::<u8, u8>(case);
            check_transpose::<u16, u16>(case);
            check_transpose::<f32, f32>(case);
            check_transpose::<f64, f64>(case);
        }
    }
    // More than one tile.
    check_transpose::<f32, f32>([12 * 336 + 1, 3, 3, 2]);
    check_transpose::<f64, f64>([2100, 33, 33, 5]);
}

#[test]
fn columns_of_whole_lines_are_transposed_from_any_place_in_a_line() {
    // Each remainder of the columns that are transposed together, and one line or several.
    for (shift, length) in (0..32).zip(1025..) {
        check_transpose::<u16, u16>([length, 32, 32, shift]);
        check_transpose::<f32, f32>([length, 16 << (shift % 2), 16 << (shift % 2), shift / 2]);
        check_transpose::<f64, f64>([length, 8 + 8 * (shift % 3), 8 + 8 * (shift % 3), shift / 4]);
    }
}

#[test]
fn batches_of_few_long_rows_are_transposed_from_any_strides() {
    let data = numbers::<f32>(50_000, 9);
    let sources = [(0, [13_000, 620]), (48_000, [-13_000, -611]), (5, [0, 0])];
    for (rows, (start, [batch, row])) in
        [21, 32].into_iter().flat_map(|rows| sources.map(|it| (rows, it)))
    {
        let shape = [3, 611, rows];
        let strides = [batch, 1, row];
        let source = View::with_origin(&data, start, DynLayout::new(shape, &strides[..])).unwrap();
        let (length, target) = (611 * rows, layout(&shape, &[611 * rows + 5, rows, 1]));
        check(
            [3, length, length + 5, 3],
            |out| cast(&source, &mut ViewMut::new(out, target.clone()).unwrap()),
            |image, place| {
                let offset = image as isize * batch + (place % rows) as isize * row;
                data[(start + place / rows).strict_add_signed(offset)]
            },
        );
    }
}

#[test]
fn short_runs_are_rearranged_at_any_alignment() {
    for (cell, rows, cells) in [(8, 70, 132), (16, 50, 402), (24, 3, 44), (64, 13, 101)] {
        let data = numbers::<u16>(rows * cells * cell, 4);
        let (shape, columns) = ([rows, cells, cell], cells * cell);
        let source = view(&data, &shape, &[cell, rows * cell, 1]);
        let target = layout(&shape, &[columns, cell, 1]);
        for shift in [0, 8, 24, 3] {
            check(
                [rows, columns, columns, shift],
                |out| cast(&source, &mut ViewMut::new(out, target.clone()).unwrap()),
                |row, column| data[(column / cell * rows + row) * cell + column % cell],
            );
        }
    }
}
