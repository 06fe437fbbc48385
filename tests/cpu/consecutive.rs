//! Row-major operands, which skip the planner if they are small and each has the output's last modes.

use tile_algebra::prelude::*;

use crate::samples::*;

/// The flat index in `part` that broadcasting gives to flat index `index` of `whole`.
fn source_of(mut index: usize, whole: &[usize], part: &[usize]) -> usize {
    let (mut source, mut stride) = (0, 1);
    for (&size, &own) in whole.iter().rev().zip(part.iter().rev()) {
        source += index % size % own * stride;
        (index, stride) = (index / size, stride * own);
    }
    source
}

#[test]
fn every_pair_of_broadcasts_gives_the_naive_sum() {
    for whole @ [a, b, c] in [[3, 3, 3], [2, 40, 5], [9, 8, 64], [1, 4, 1], [0, 2, 3]] {
        let parts: [&[usize]; 8] =
            [&whole, &[b, c], &[1, 1, c], &[c], &[], &[b, 1], &[a, 1, c], &[a, b, 1]];
        let data: Vec<i32> = (0..(a.max(1) * b * c) as i32).collect();
        let input = |shape: &[usize]| shaped(&data[..shape.iter().product()], shape);
        for (left, right) in parts.iter().flat_map(|&left| parts.map(|right| (left, right))) {
            let mut out = filled(-1, &whole);
            cpu::add_into(&input(left), &input(right), &mut out);
            let expected = (0..a * b * c)
                .map(|index| source_of(index, &whole, left) + source_of(index, &whole, right));
            assert!(
                out.storage().iter().map(|&sum| sum as usize).eq(expected),
                "{left:?} + {right:?}"
            );
        }
    }
}

#[test]
fn a_size_that_divides_the_output_is_no_broadcast() {
    let data = [1; 12];
    for shape in [&[2][..], &[6], &[3, 4], &[2, 3], &[1, 4, 3]] {
        let (mut out, other) = (filled(0, &[4, 3]), shaped(&data[..shape.iter().product()], shape));
        assert!(cpu::try_add_into(&shaped(&data, &[4, 3]), &other, &mut out).is_err(), "{shape:?}");
        assert!(out.iter().all(|&value| value == 0));
    }
}
