//! The places of the greatest keys of a row. Of equal keys, the first ranks higher.

use std::vec::Vec;

use super::simd;

/// The keys that one comparison with their maximum can dismiss.
const GROUP: usize = 32;

/// Sets `places` to those of the greatest `keys`, in descending order. There are at least as many keys as places, and at
/// least one place.
pub fn top_k(keys: &[i32], places: &mut [u32], candidates: &mut Vec<i64>) {
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || match places {
            [place] => *place = argmax(keys) as u32,
            _ => {
                select(keys, places.len(), candidates);
                candidates.sort_unstable();
                for (place, &candidate) in places.iter_mut().zip(&*candidates) {
                    *place = candidate as u32;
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
fn candidate(key: i32, place: usize) -> i64 {
    i64::from(!key) << 32 | place as i64
}

/// Leaves the best `k` in `candidates`, in one pass. A key must beat the `k`-th best so far, which soon few groups do.
#[inline(always)]
fn select(keys: &[i32], k: usize, candidates: &mut Vec<i64>) {
    let keep_best = |candidates: &mut Vec<i64>| {
        let least = !(*candidates.select_nth_unstable(k - 1).1 >> 32) as i32;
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
