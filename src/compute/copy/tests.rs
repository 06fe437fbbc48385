//! Copies and casts of windows, against a loop over their elements.

use std::vec::Vec;

use bytemuck::Pod;
use half::{bf16, f16};

use super::{copy, rows_in_l1d};
use crate::compute::convert::convert;
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::simd::SimdLevel;
use crate::tensor::Number;

const EXTENTS: [usize; 10] = [0, 1, 2, 3, 4, 7, 11, 16, 33, 70];

/// A window of `data`, in rows or in columns, that lie `gap` apart.
fn window<T>(data: &mut [T], extent: [usize; 2], gap: usize, is_transposed: bool) -> MatMut<'_, T> {
    match is_transposed {
        true => MatMut::new(data, [extent[1], extent[0]], extent[0] + gap).transposed(),
        false => MatMut::new(data, extent, extent[1] + gap),
    }
}

/// Checks `run` on each arrangement of both sides. Nothing around or between the targets may change.
fn check<A: Pod, U: Pod + PartialEq>(
    value: impl Fn(u8) -> A,
    run: impl Fn(MatRef<'_, A>, MatMut<'_, U>),
    each: impl Fn(A) -> U,
) {
    for extent @ [rows, columns] in EXTENTS.into_iter().flat_map(|i| EXTENTS.map(|j| [i, j])) {
        let length = (rows + 1) * (columns + 1) + 1;
        let mut data: Vec<A> = (0..length).map(|index| value((index * 37 % 101) as u8)).collect();
        for case in 0..12 {
            let (gap, is_transposed) = (case & 1, case & 2 != 0);
            let from = window(&mut data, extent, gap, case / 4 == 1);
            let from = match case / 4 {
                2 => from.as_ref().slice([0, 0], [rows, columns.min(1)]).broadcast(extent),
                _ => from.as_ref(),
            };
            let mut expected = std::vec![each(value(111)); length];
            let blank = expected.clone();
            let mut to = window(&mut expected[1..], extent, gap, is_transposed);
            for at in (0..rows).flat_map(|i| (0..columns).map(move |j| [i, j])) {
                *to.get_mut(at) = each(*from.get(at));
            }
            for level in SimdLevel::available() {
                let mut found = blank.clone();
                level.force(|| run(from, window(&mut found[1..], extent, gap, is_transposed)));
                assert!(found == expected, "{extent:?}, case {case}, at {level}");
            }
        }
    }
}

#[test]
fn cells_of_every_size_are_copied() {
    check(|x| x, copy, |x| x);
    check(|x| u16::from(x) * 257, copy, |x| x);
    check(|x| [x, !x, x ^ 5], copy, |x| x);
    check(f32::from, copy, |x| x);
    check(f64::from, copy, |x| x);
}

#[test]
fn a_pitch_near_a_fraction_of_a_page_has_as_few_sets() {
    let pitches = [4, 64, 256, 2048, 2052, 2728, 2000, 4092, 4096, 4100, 4160, 12_544];
    let sets = [64, 64, 16, 2, 2, 3, 64, 1, 1, 1, 64, 16];
    assert_eq!(pitches.map(rows_in_l1d), sets.map(|sets| 6 * sets));
}

#[test]
fn windows_are_cast() {
    fn check_cast<A: Number, U: Number>() {
        check(|x| (f32::from(x) * 3.3 - 150.0).cast::<A>(), convert::<A, U>, Number::cast);
    }
    check_cast::<f32, f16>();
    check_cast::<f16, i8>();
    check_cast::<bf16, f32>();
    check_cast::<f64, i32>();
}
