//! Inputs on which other libraries have gone wrong, through every layer and backend that could repeat the fault.
//!
//! Those that concern one layer are in its own suite, such as `core/sizes.rs` and `ops/hazards.rs`.
#![cfg(all(feature = "cpu", feature = "npu"))]

mod algebra;
mod devices;
mod operations;
mod ownership;

use tile_algebra::prelude::*;

fn at_every_level(test: impl Fn()) {
    SimdLevel::available().for_each(|level| level.force(&test));
}

/// One type for every matrix, which keeps this suite quick to build.
type Strided = Layout!((?, ?):(?, ?));

fn matrix<T>(data: &[T], rows: usize, columns: usize) -> View<'_, T, Strided> {
    View::new(data, layout!((rows, columns):(columns, { 1 }))).unwrap()
}

fn filled<T: Copy>(value: T, rows: usize, columns: usize) -> Owned<T, Strided> {
    Owned::from_vec(vec![value; rows * columns], layout!((rows, columns):(columns, { 1 }))).unwrap()
}
