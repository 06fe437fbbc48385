//! Conversions to and from other descriptions of memory, checked by the address of each element.

mod arrays;
mod bytes;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(feature = "ndarray")]
mod ndarray;
mod raw;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Small enough to fit around `ORIGIN`, and of every rank from 0 to 4.
fn shape_and_strides() -> impl Strategy<Value = (Vec<usize>, Vec<isize>)> {
    prop::collection::vec((0..5_usize, -20..21_isize), 0..5)
        .prop_map(|modes| modes.into_iter().unzip())
}

const ORIGIN: usize = 256;

/// Each element is its own offset from `ORIGIN`.
fn numbered() -> Vec<i32> {
    (-(ORIGIN as i32)..ORIGIN as i32).collect()
}
