//! Bank conflicts and sectors, against a count of every byte.

use std::collections::BTreeSet;

use proptest::sample::select;
use tile_algebra::dynamic::{DynLayout, DynSwizzle};
use tile_algebra::layout::WarpAccess;
use tile_algebra::prelude::*;

use crate::random::{check, leaves};

/// The conflicts and the sectors.
fn counted(thread_values: &impl Mapping, origin: isize, bytes: usize) -> (usize, usize) {
    let (threads, width) = (thread_values.mode_size(0).min(32), thread_values.mode_size(1) * bytes);
    let addresses = |thread: usize| {
        let first = (origin + thread_values.offset((thread, 0))) as usize * bytes;
        first..first + width
    };
    let mut worst = 0;
    for phase in Vec::from_iter(0..threads).chunks(32.min(128 / width)) {
        let words: BTreeSet<_> =
            phase.iter().flat_map(|&thread| addresses(thread)).map(|a| a / 4).collect();
        worst = (0..32)
            .map(|bank| words.iter().filter(|&word| word % 32 == bank).count())
            .fold(worst, usize::max);
    }
    (worst, BTreeSet::from_iter((0..threads).flat_map(addresses).map(|a| a / 32)).len())
}

#[test]
fn counts_agree_with_every_byte_and_a_found_swizzle_removes_the_conflict() {
    let sizes = || select(&[1, 2, 4_usize][..]);
    check(
        (leaves(1..=4), sizes(), sizes(), select(&[1, 4, 16][..]), 0..3_isize),
        |(threads, values, bytes, pitch, origin)| {
            let scaled =
                |(extent, stride): (usize, isize)| (extent, stride.abs() * pitch * values as isize);
            let (shape, stride): (Vec<_>, Vec<_>) = threads.into_iter().map(scaled).unzip();
            let (plain, origin) =
                (DynLayout::new((shape, values), (stride, 1)), origin * values as isize);
            let access = WarpAccess::new(&plain, origin, bytes);
            assert_eq!((access.bank_conflicts(), access.sectors()), counted(&plain, origin, bytes));

            let Some(swizzle) = DynSwizzle::find(&[access]) else { return false };
            let swizzled =
                swizzle.over(plain).try_map(|inner| Ok((inner.clone(), origin))).unwrap();
            assert_eq!(counted(&swizzled, 0, bytes).0, 1);
            assert_eq!(WarpAccess::new(&swizzled, 0, bytes).bank_conflicts(), 1);
            assert_eq!(swizzle.bits() == 0, access.bank_conflicts() == 1);
            swizzle.bits() > 0
        },
    );
}

#[test]
fn one_swizzle_serves_the_store_and_the_load_of_a_typed_tile() {
    let tile = layout!((16, 64):(64, 1));
    let store = tile.compose(layout!(((8, 4), 8):((128, 1), 16)));
    let load = tile.compose(layout!(((16, 2), 8):((1, 128), 16)));
    let accesses = [WarpAccess::new(&store, 0, 2), WarpAccess::new(&load, 0, 2)];
    assert_eq!(accesses.map(|access| access.bank_conflicts()), [1, 8]);
    assert_eq!(DynSwizzle::find(&accesses), Some(DynSwizzle::new(3, 3, 3)));
}

#[test]
fn an_access_that_is_no_vector_is_refused() {
    let refusal =
        |result: Result<WarpAccess, LayoutError>| result.unwrap_err().reason().to_string();
    assert!(
        refusal(WarpAccess::try_new(&layout!((32, 3):(3, 1)), 0, 4))
            .contains("3 values of 4 bytes")
    );
    assert!(refusal(WarpAccess::try_new(&layout!(32:1), 0, 0)).contains("of 0 bytes"));
    assert!(
        refusal(WarpAccess::try_new(&layout!(32:-1), 0, 4))
            .contains("thread 1 starts at address -4")
    );
    assert!(
        refusal(WarpAccess::try_new(&layout!((32, 2):(2, 64)), 0, 4))
            .contains("value 1 of thread 0 is at offset 64")
    );
    assert!(refusal(WarpAccess::try_new(&layout!(32:1), isize::MAX, 1)).contains("overflows"));
}
