//! The places of the greatest keys of a row. Of equal keys, the first ranks higher.

use core::hint::black_box;
use std::vec::Vec;

use bytemuck::cast_slice_mut;

use super::simd;

/// The keys that one comparison with their maximum can dismiss.
const GROUP: usize = 32;
/// The candidates in a vector of the sorting network.
const LANES: usize = 4;
/// Beyond this many candidates, a quicksort is faster than the network.
const MOST_IN_NETWORK: usize = 4096;
/// Up to this many keys, sorting them all is faster than selecting the best.
const MOST_UNSELECTED: usize = 64;
/// A row has at most 2³⁰ elements.
const PLACE_BITS: u32 = 30;
/// Added to a candidate, so that it has the bits of a normal `f64`, and sorts as one.
const NORMAL: u64 = 1 << 52;

/// Sets `places` to those of the greatest `keys`, in descending order. There are at least as many keys as places, and at
/// least one place.
pub fn top_k(keys: &[i32], places: &mut [u32], candidates: &mut Vec<u64>) {
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || match places {
            [place] => *place = argmax(keys) as u32,
            _ => {
                let count = if keys.len() <= MOST_UNSELECTED { keys.len() } else { places.len() };
                select(keys, count, candidates);
                let padded = count.next_power_of_two().max(2 * LANES);
                let place_of = |candidate: u64| (candidate % (1 << PLACE_BITS)) as u32;
                // The network is not worth it if much of it would sort padding.
                if count > MOST_IN_NETWORK || 8 * count <= 5 * padded {
                    candidates.sort_unstable();
                    return places
                        .iter_mut()
                        .zip(candidates)
                        .for_each(|(place, best)| *place = place_of(*best));
                }
                candidates.resize(padded, f64::MAX.to_bits());
                let vectors = candidates.as_chunks_mut().0;
                bitonic_sort(cast_slice_mut(vectors));
                for (lane, places) in places.chunks_mut(vectors.len()).enumerate() {
                    places.iter_mut().zip(&*vectors).for_each(
                        |(place, vector): (_, &[u64; LANES])| *place = place_of(vector[lane]),
                    );
                }
            }
        },
    );
}

#[inline(always)]
fn greatest(keys: &[i32]) -> i32 {
    keys.iter().fold(i32::MIN, |greatest, &key| key.max(greatest))
}

#[inline(always)]
fn argmax(keys: &[i32]) -> usize {
    let (best, mut first) = (greatest(keys), 0);
    for group in keys.as_chunks::<GROUP>().0 {
        if group.iter().fold(false, |found, &key| found | (key == best)) {
            break;
        }
        first += GROUP;
    }
    first + keys[first..].iter().position(|&key| key == best).expect("the row is not empty")
}

/// A key and its place as one number, which is less the higher they rank.
#[inline(always)]
fn candidate(key: i32, place: usize) -> u64 {
    NORMAL + (u64::from(i32::MAX.abs_diff(key)) << PLACE_BITS | place as u64)
}

/// Leaves the best `k` in `candidates`, in one pass. A key must beat the `k`-th best so far, which soon few groups do.
#[inline(always)]
fn select(keys: &[i32], k: usize, candidates: &mut Vec<u64>) {
    let keep_best = |candidates: &mut Vec<u64>| {
        let below_top = (*candidates.select_nth_unstable(k - 1).1 - NORMAL) >> PLACE_BITS;
        let least = i32::MAX.wrapping_sub_unsigned(below_top as u32);
        candidates.truncate(k);
        least
    };
    let (groups, start) = (keys[k..].as_rchunks::<GROUP>().1, k + (keys.len() - k) % GROUP);
    candidates.clear();
    candidates.resize(start, 0);
    for (place, (slot, &key)) in candidates.iter_mut().zip(keys).enumerate() {
        *slot = candidate(key, place);
    }
    if keys.len() == k {
        return;
    }
    let mut least = keep_best(candidates);
    for (index, group) in groups.iter().enumerate() {
        if group.iter().fold(false, |found, &key| found | (key > least)) {
            let better = (start + index * GROUP..).zip(group).filter(|&(_, &key)| key > least);
            candidates.extend(better.map(|(place, &key)| candidate(key, place)));
            if candidates.len() >= 2 * k {
                least = keep_best(candidates);
            }
        }
    }
    keep_best(candidates);
}

/// Sorts down lane 0 of the vectors, then down lane 1, and so on. So all but three stages compare whole vectors. Their
/// number is a power of two, from 2 up.
#[inline(always)]
fn bitonic_sort(vectors: &mut [[f64; LANES]]) {
    let count = vectors.len();
    for level in 1..=count.ilog2() {
        exchange(vectors, (1 << level) - 1);
        merge(vectors, 1 << (level - 1));
    }
    exchange_lanes::<1>(vectors, count - 1);
    merge(vectors, count);
    exchange_lanes::<3>(vectors, count - 1);
    exchange_lanes::<1>(vectors, 0);
    merge(vectors, count);
}

/// Sorts each bitonic run of `length` vectors, two stages at a time.
#[inline(always)]
fn merge(vectors: &mut [[f64; LANES]], mut length: usize) {
    while length >= 4 {
        length /= 4;
        for quarter in 0..vectors.len() / 4 {
            let first = quarter + 3 * (quarter & length.wrapping_neg());
            let at = [first, first + length, first + 2 * length, first + 3 * length];
            let [a, b, c, d] = [vectors[at[0]], vectors[at[1]], vectors[at[2]], vectors[at[3]]];
            let ([a, c], [b, d]) = (ordered(a, c), ordered(b, d));
            [vectors[at[0]], vectors[at[1]]] = ordered(a, b);
            [vectors[at[2]], vectors[at[3]]] = ordered(c, d);
        }
    }
    if length == 2 {
        exchange(vectors, 1);
    }
}

/// Orders each vector with the one whose number differs in the bits of `mask`.
#[inline(always)]
fn exchange(vectors: &mut [[f64; LANES]], mask: usize) {
    let top = 1_usize << mask.ilog2();
    for pair in 0..vectors.len() / 2 {
        let low = pair + (pair & top.wrapping_neg());
        [vectors[low], vectors[low ^ mask]] = ordered(vectors[low], vectors[low ^ mask]);
    }
}

/// As [`exchange`], where the lanes differ too, in the bits of `FLIP`. The lower lane gets the lesser.
#[inline(always)]
fn exchange_lanes<const FLIP: usize>(vectors: &mut [[f64; LANES]], mask: usize) {
    let flipped =
        |vector: [f64; LANES]| [vector[FLIP], vector[1 ^ FLIP], vector[2 ^ FLIP], vector[3 ^ FLIP]];
    for low in 0..if mask == 0 { vectors.len() } else { vectors.len() / 2 } {
        let [mut ours, mut theirs] = ordered(vectors[low], flipped(vectors[low ^ mask]));
        for lane in 0..LANES {
            if lane ^ FLIP < lane {
                (ours[lane], theirs[lane]) = (theirs[lane], ours[lane]);
            }
        }
        (vectors[low], vectors[low ^ mask]) = (ours, flipped(theirs));
    }
}

/// The lesser and the greater of each lane.
#[inline(always)]
fn ordered(a: [f64; LANES], b: [f64; LANES]) -> [[f64; LANES]; 2] {
    // Otherwise the compiler vectorises the calling loop again, across its vectors.
    black_box(());
    let (mut lesser, mut greater) = (a, b);
    for lane in 0..LANES {
        lesser[lane] = if a[lane] < b[lane] { a[lane] } else { b[lane] };
        greater[lane] = if a[lane] > b[lane] { a[lane] } else { b[lane] };
    }
    [lesser, greater]
}

#[cfg(test)]
mod tests {
    use std::vec;

    use super::*;

    #[test]
    fn every_length_ranks_as_a_stable_sort_does() {
        for length in (1..70).chain([257, 4096, 4097]) {
            let hash = |i: usize| {
                (i as u32 + length as u32)
                    .wrapping_mul(0x9e37_79b9)
                    .rotate_left(13)
                    .wrapping_mul(0x85eb_ca6b)
            };
            let key = |i| {
                [i32::MIN, i32::MAX, hash(i).cast_signed(), hash(i).cast_signed() >> 29]
                    [hash(i) as usize >> 8 & 3]
            };
            let (keys, mut expected): (Vec<i32>, Vec<u32>) =
                (0..length).map(|i| (key(i), i as u32)).unzip();
            expected.sort_by_key(|&place| !keys[place as usize]);
            for k in [1, length.div_ceil(3), length] {
                let mut places = vec![0; k];
                top_k(&keys, &mut places, &mut Vec::new());
                assert_eq!(places, expected[..k], "{k} of {length}");
            }
        }
    }
}
