//! Shows that a run of the other suites covered AVX-512. `scripts/emulate-avx512.sh` runs it beside them.
#![allow(unsafe_code)]
#![cfg(all(feature = "cpu", target_arch = "x86_64"))]

use tile_algebra::prelude::*;

/// Whether this thread has written any of the registers `zmm16` to `zmm31`, which only AVX-512 can name.
fn upper_registers_are_in_use() -> bool {
    // SAFETY: every processor with AVX-512 has this register, which lists the kinds of state in use.
    unsafe { std::arch::x86_64::_xgetbv(1) & (1 << 7) != 0 }
}

#[test]
#[ignore = "needs AVX-512, and a C library that does not use it"]
fn avx512_is_detected_and_used() {
    assert_eq!(SimdLevel::current(), SimdLevel::Avx512);
    let ones = Owned::from_fn(row_major((64, 64)), |_| 1.0_f32).unwrap();
    let square = || assert!(ones.matmul(&ones).iter().all(|&sum| sum == 64.0));
    SimdLevel::Avx2.force(square);
    assert!(!upper_registers_are_in_use());
    square();
    assert!(upper_registers_are_in_use());
}
