//! The law of each operation, checked by enumeration. Both algebras answer to these.

use std::collections::BTreeSet;

use tile_algebra::dynamic::DynLayout;

use crate::reference::{extended, image, is_injective, sorted, values};

pub fn compose(a: &DynLayout, b: &DynLayout, result: &DynLayout) {
    let expected: Vec<_> = values(b).into_iter().map(|index| extended(a, index)).collect();
    assert_eq!(values(result), expected);
    assert!(b.depth() == 0 || result.mode_sizes_vec() == b.mode_sizes_vec());
}

pub fn complement(a: &DynLayout, target: usize, result: &DynLayout) {
    assert!(values(result).windows(2).all(|pair| pair[0] < pair[1]));
    let both = DynLayout::from_modes(&[a.filter(), result.clone()]);
    assert!(is_injective(&both));
    assert!(both.cosize() >= target);
    let mut leaves = a.filter().leaves();
    leaves.sort_by_key(|&(_, stride)| stride);
    if leaves.windows(2).all(|w| w[1].1 % (w[0].0 as isize * w[0].1) == 0) {
        assert_eq!(both.cosize(), both.size(), "no holes");
    }
}

pub fn divide(a: &DynLayout, tile: &DynLayout, result: &DynLayout) {
    compose(a, tile, &result.mode(0));
    let one_tile: Vec<_> = values(&tile.filter()).into_iter().map(|i| extended(a, i)).collect();
    let starts = values(&result.mode(1));
    let mut unmatched: Vec<_> =
        starts.iter().flat_map(|start| one_tile.iter().map(move |o| start + o)).collect();
    for offset in values(a) {
        unmatched.swap_remove(unmatched.iter().position(|&o| o == offset).expect("lost element"));
    }
    // Whatever else is reached overhangs: it is the layout's value at an index past its size.
    let beyond = a.size()..2 * (a.size() + tile.cosize());
    let overhang: BTreeSet<_> = beyond.map(|index| extended(a, index as isize)).collect();
    assert!(unmatched.iter().all(|offset| overhang.contains(offset)));
}

pub fn product(a: &DynLayout, grid: &DynLayout, result: &DynLayout) {
    assert_eq!((&result.mode(0), result.mode(1).size()), (a, grid.size()));
    let slots: BTreeSet<_> = values(grid).into_iter().zip(values(&result.mode(1))).collect();
    assert_eq!(slots.len(), image(grid).len(), "one offset for each slot");
    assert!(slots.iter().map(|&(_, offset)| offset).is_sorted());
    assert_eq!(image(result).len(), image(a).len() * slots.len());
}

pub fn right_inverse(a: &DynLayout, result: &DynLayout) {
    let all = values(a);
    assert!(values(result).iter().map(|&index| all[index as usize]).eq(0..result.size() as isize));
}

pub fn left_inverse(a: &DynLayout, result: &DynLayout) {
    let all = values(a);
    assert!(all.iter().all(|&offset| all[result.offset(offset) as usize] == offset));
}

pub fn common_vector(a: &DynLayout, b: &DynLayout, result: usize) {
    let shared = values(a).into_iter().zip(values(b)).filter(|(left, right)| left == right);
    let shared: BTreeSet<isize> = shared.map(|(offset, _)| offset).collect();
    assert!(result > 0 && (0..result as isize).all(|offset| shared.contains(&offset)));
}

pub fn upcast(a: &DynLayout, factor: usize, result: &DynLayout) {
    let touched = values(a).into_iter().map(|offset| offset.div_euclid(factor as isize));
    assert_eq!(image(result), touched.collect());
}

pub fn downcast(a: &DynLayout, factor: usize, result: &DynLayout) {
    let factor = factor as isize;
    let parts = values(a).into_iter().flat_map(|offset| offset * factor..(offset + 1) * factor);
    assert_eq!(sorted(values(result)), sorted(parts.collect()));
}
