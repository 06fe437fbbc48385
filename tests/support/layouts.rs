//! For the suites `layout` and `tensor`.
#![allow(dead_code, reason = "each suite uses a part")]

use proptest::test_runner::{Config, RngSeed};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tile_algebra::prelude::*;

pub fn seeded() -> Config {
    Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The offset of every flat index.
pub fn offsets(layout: impl Mapping) -> Vec<isize> {
    (0..layout.size()).map(|index| layout.offset(index)).collect()
}

/// A buffer whose elements are their own positions, and an origin that suits any small layout.
pub fn numbered() -> (Vec<isize>, usize) {
    ((-4096..4096).collect(), 4096)
}

#[track_caller]
pub fn refusal<T>(result: Result<T, LayoutError>) -> String {
    result.err().expect("this should have been refused").to_string()
}

#[track_caller]
pub fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(action)).err().expect("this should have panicked");
    payload.downcast_ref::<String>().cloned().unwrap_or_default()
}
