//! Short rows that lie back to back, where vectors spill from one into the next. The inputs end with
//! their last element, so that the sanitizers see any read past it.

use std::fmt::Debug;

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

/// Runs `check` on every short width, with heights around those at which the vectors take over.
fn for_each_shape(check: impl Fn(usize, usize)) {
    for width in 2..=33_usize {
        for height in [1024_usize.div_ceil(width), 513 + width] {
            for_each_case(1, |_| check(height, width));
        }
    }
}

fn numbers<T: Number>(length: usize) -> Vec<T> {
    (0..length).map(|index| ((index * 7919 % 10_007 % 100) as u8).cast()).collect()
}

/// Copies `data`, seen through `strides`, into row-major order between two margins.
fn check_copy<T: CopyElement + PartialEq + Debug>(
    data: &[T],
    margin: T,
    (rows, columns): (usize, usize),
    (down, across): (usize, usize),
) {
    const MARGIN: usize = 67;
    let layout = DynLayout::new((rows, columns), (down as isize, across as isize));
    let mut found = vec![margin; rows * columns + 2 * MARGIN];
    let mut expected = found.clone();
    for (index, place) in expected[MARGIN..][..rows * columns].iter_mut().enumerate() {
        *place = data[index / columns * down + index % columns * across];
    }
    let mut out = ViewMut::new(&mut found[MARGIN..], row_major((rows, columns))).unwrap();
    cpu::copy(&View::new(data, layout.clone()).unwrap(), &mut out);
    assert!(found == expected, "from {layout}");
}

#[test]
fn they_are_transposed_both_ways() {
    fn check<T: Number>(height: usize, width: usize) {
        let (data, margin) = (numbers::<T>(height * width), 111_u8.cast());
        check_copy(&data, margin, (width, height), (1, width));
        check_copy(&data, margin, (height, width), (1, height));
    }
    for_each_shape(check::<u8>);
    for_each_shape(check::<i16>);
}

#[test]
fn a_column_of_any_type_fills_them() {
    fn check<T: Number>(height: usize, width: usize) {
        check_copy(&numbers::<T>(height), 111_u8.cast(), (height, width), (1, 0));
    }
    for_each_shape(check::<u8>);
    for_each_shape(check::<i16>);
    for_each_shape(check::<f32>);
    static TARGETS: [u8; 7] = [1, 2, 3, 4, 5, 6, 7];
    for_each_shape(|height, width| {
        let pointers: Vec<&u8> = TARGETS.iter().cycle().take(2 * height - 1).collect();
        check_copy(&pointers, &111, (height, width), (2, 0));
    });
}

#[test]
fn each_is_reduced_whole() {
    fn check<T: Number>(height: usize, width: usize) {
        let data = numbers::<T>(height * width);
        let input = shaped(&data, &[height, width]);
        let (sums, peaks, places) = (input.sum_over(1), input.max_over(1), input.argmax_over(1));
        for (row, values) in data.chunks(width).enumerate() {
            let values = values.iter().map(|value| value.cast::<u32>());
            let (sum, peak) = (values.clone().sum::<u32>(), values.clone().max().unwrap());
            let found = (sums[row].cast(), peaks[row].cast(), Some(places[row]));
            let place = values.clone().position(|value| value == peak);
            assert_eq!(found, (sum, peak, place), "row {row} of {height}x{width}");
        }
    }
    for_each_shape(check::<i16>);
    for_each_shape(check::<f32>);
}
