//! For the tests of hazards.
#![allow(dead_code, unused_macros, reason = "each suite uses a part")]

use tile_algebra::prelude::*;

pub fn at_every_level(test: impl Fn()) {
    SimdLevel::available().for_each(|level| level.force(&test));
}

/// One type for every matrix, which keeps these tests quick to build.
pub type Strided = Layout!((?, ?):(?, ?));

pub fn matrix<T>(data: &[T], rows: usize, columns: usize) -> View<'_, T, Strided> {
    View::new(data, layout!((rows, columns):(columns, { 1 }))).unwrap()
}

pub fn filled<T: Copy>(value: T, rows: usize, columns: usize) -> Owned<T, Strided> {
    Owned::from_vec(vec![value; rows * columns], layout!((rows, columns):(columns, { 1 }))).unwrap()
}

/// Runs the block on the CPU, with each set of SIMD instructions, and on the simulated NPU.
macro_rules! on_every_backend {
    (|$device:ident| $body:block) => {{
        at_every_level(|| {
            let $device = &mut Cpu::new();
            $body
        });
        let $device = &mut Npu::default();
        $body
    }};
}
