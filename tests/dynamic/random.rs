//! Seeded small layouts, and a runner that insists on enough accepted cases.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tile_algebra::dynamic::DynLayout;

/// Runs `law`, which asserts and says whether the operation accepted the input.
#[track_caller]
pub fn check<S: Strategy<Value: Debug>>(inputs: S, law: impl Fn(S::Value) -> bool) {
    let config = Config { failure_persistence: None, cases: 600, ..Config::default() };
    let config = proptest::test_runner::contextualize_config(config);
    let cases = config.cases;
    let accepted = std::cell::Cell::new(0);
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let outcome = TestRunner::new_with_rng(config, seeded).run(&inputs, |input| {
        accepted.set(accepted.get() + u32::from(law(input)));
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() * 10 >= cases, "only {} of {cases} cases were accepted", accepted.get());
}

fn extents() -> impl Strategy<Value = usize> {
    select(&[1, 2, 2, 2, 3, 4, 4, 5, 6][..])
}

/// Any strides: overlapping, zero and negative ones too.
fn arbitrary_leaves(count: RangeInclusive<usize>) -> impl Strategy<Value = Vec<(usize, isize)>> {
    let strides = select(&[-4, -1, 0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 12, 16, 24][..]);
    vec((extents(), strides), count)
}

/// Leaves that follow each other in any order, some after padding.
fn stacked_leaves(count: RangeInclusive<usize>) -> impl Strategy<Value = Vec<(usize, isize)>> {
    let padding = select(&[(1, 0), (1, 0), (1, 0), (1, 0), (2, 0), (3, 0), (1, 1)][..]);
    let stacked = vec((extents(), padding), count).prop_map(|leaves| {
        let mut end = 1;
        let stack = |(extent, (factor, gap))| {
            let stride = end * factor + gap;
            end = stride * extent as isize;
            (extent, stride)
        };
        leaves.into_iter().map(stack).collect::<Vec<_>>()
    });
    stacked.prop_shuffle()
}

/// The extents and strides of that many leaves.
pub fn leaves(count: RangeInclusive<usize>) -> impl Strategy<Value = Vec<(usize, isize)>> {
    prop_oneof![arbitrary_leaves(count.clone()), stacked_leaves(count)]
}

fn flat(leaves: &[(usize, isize)]) -> DynLayout {
    let (shape, stride): (Vec<_>, Vec<_>) = leaves.iter().copied().unzip();
    DynLayout::new(shape, stride)
}

/// Layouts of up to `most` leaves, each a mode.
pub fn flat_layouts(most: usize) -> impl Strategy<Value = DynLayout> {
    leaves(1..=most).prop_map(|leaves| flat(&leaves))
}

/// Layouts of up to `most` leaves: bare, flat or nested.
pub fn layouts(most: usize) -> impl Strategy<Value = DynLayout> {
    (flat_layouts(most), 0..=most, 0..=most).prop_map(|(layout, start, end)| {
        let end = end.min(layout.rank());
        match layout.rank() {
            _ if start < end => layout.group(start..end),
            1 => layout.mode(0),
            _ => layout,
        }
    })
}

/// Flat layouts of that many modes that take each value in `0..size` once.
pub fn bijections(modes: RangeInclusive<usize>) -> impl Strategy<Value = DynLayout> {
    vec(1..=3_usize, modes).prop_flat_map(|shape| {
        let order = Just(Vec::from_iter(0..shape.len())).prop_shuffle();
        order.prop_map(move |order| DynLayout::ordered(&shape, order))
    })
}
