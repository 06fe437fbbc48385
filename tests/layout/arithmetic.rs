//! Type-level arithmetic agrees with the same operation on run-time values.

use crate::support::offsets;
use tile_algebra::{prelude::*, typenum::*};

/// Multiplies, divides, subtracts and compares `A` and `B` in types, through operations that show each result.
fn agrees<A: Static, B: Static>(a: A, b: B) {
    let (x, y) = (a.get(), b.get());
    let product = row_major((a, b)).coalesce_by((1,)).transpose().coalesce();
    assert_eq!((product.size(), size_of_val(&product)), (x * y, 0), "{x} * {y}");
    let divided = Layout::new(a, U1::new()).logical_divide(b);
    assert_eq!(divided.mode_sizes(), [y, x.div_ceil(y)], "{x} / {y}");
    assert_eq!(Layout::new(a, U1::new()).slice(U0::new(), b).0.size(), x.min(y), "min({x}, {y})");
    assert_eq!(product.tail(b).0.size(), x * y - y, "{x} * {y} - {y}");
}

macro_rules! pairs {
    ($($a:literal)*; $others:tt) => { $(pairs!(@each $a $others);)* };
    (@each $a:literal [$($b:literal)*]) => { $(agrees(ints!($a), ints!($b));)* };
}

#[test]
fn static_results_match_run_time_ones() {
    pairs!(1 6 255 3000 12288; [1 3 16 35 4095]);
}

#[test]
fn literals_cover_forty_bits_of_either_sign() {
    const BASE: usize = 1 << 20;
    assert_eq!(ints!(1023).get(), 1023);
    assert_eq!(ints!(1024).get(), 1024);
    assert_eq!(ints!(1_099_511_627_775).get() as u64, (1 << 40) - 1);
    assert_eq!(ints!(const { BASE * 3 + 1 }).get(), 3_145_729);
    assert_eq!(offsets(layout!((2, 2):(-70001, const { -3 }))), [0, -70001, -3, -70004]);
    let _: (U7, U1024, N5) = ints!((7, 1024, -5));
}
