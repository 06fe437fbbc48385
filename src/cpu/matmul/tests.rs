//! Register blocks of every shape, including those of levels that this processor lacks.

use std::vec::Vec;

use half::f16;
use pulp::Simd;

use super::kernel::Update;
use super::real::Widen;
use super::{Gather, Panels, mma_i8};
use crate::cpu::SimdLevel;

/// Small integers, whose sums are exact in any order.
fn value(seed: usize, i: usize, j: usize) -> f32 {
    ((seed + 7 * i + 13 * j + i * j) % 11) as f32 - 5.0
}

fn gather<'a, T>(data: &'a [T], rows: &'a [isize], columns: &'a [isize]) -> Gather<'a, T> {
    let mut sums = rows.iter().flat_map(|row| columns.iter().map(move |column| row + column));
    assert!(sums.all(|sum| (sum as usize) < data.len()));
    // SAFETY: every sum was just shown to index `data`.
    unsafe { Gather::new(data.as_ptr(), rows, columns) }
}

fn panels(seed: usize, width: usize, rows: usize, columns: usize) -> Panels<f32> {
    let mut panels = Panels::default();
    panels.reshape_in_panels_of(width, rows, columns);
    for i in 0..rows {
        panels.write_row(i, 0, &(0..columns).map(|j| value(seed, i, j)).collect::<Vec<_>>());
    }
    panels
}

/// Multiplies blocks that start inside a panel, and checks the elements around the result too.
fn check_blocks(simd: impl Simd, width: usize) {
    let (origin, depth, pitch) = (width - 1, 3, 2 * width + 3);
    let lhs = panels(1, width, 14, origin + depth);
    let rhs = panels(2, width, depth + 1, 3 * width + 1);
    for rows in [0, 1, 3, 5, 7, 8, 13] {
        for columns in (0..=2 * width + 1).step_by(width.div_ceil(16) | 1).chain([width]) {
            for (first, beta) in [(0, 0.0), (origin, 3.0)] {
                let mut out = std::vec![7.0; (rows + 1) * pitch];
                let left = lhs.block().slice((1, origin), (rows, depth));
                let right = rhs.block().slice((1, first), (depth, columns));
                simd.vectorize(Update::of_slice(&mut out, pitch, left, right, 2.0, beta));
                for (index, &found) in out.iter().enumerate() {
                    let (i, j) = (index / pitch, index % pitch);
                    let term = |k| value(1, 1 + i, origin + k) * value(2, 1 + k, first + j);
                    let expected = match i < rows && j < columns {
                        true => 2.0 * (0..depth).map(term).sum::<f32>() + beta * 7.0,
                        false => 7.0,
                    };
                    assert_eq!(found, expected, "({i}, {j}) of {rows} x {columns}");
                }
            }
        }
    }
}

#[test]
fn register_blocks_have_the_right_sums_at_every_vector_width() {
    check_blocks(pulp::Scalar::new(), 4);
    // These have the lanes and the register blocks of NEON and AVX-512.
    check_blocks(pulp::Scalar128b, 16);
    check_blocks(pulp::Scalar512b, 64);
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = pulp::x86::V3::try_new() {
        check_blocks(avx2, 16);
    }
}

#[test]
fn packing_follows_any_offset_tables() {
    let data: Vec<f32> = (0..12_000).map(|index| index as f32).collect();
    let runs = |count: isize, run: isize, step: isize, jump: isize| -> Vec<isize> {
        (0..count).map(|index| index % run * step + index / run * jump).collect()
    };
    let tables = [
        runs(70, 70, 1, 0),
        runs(45, 5, 1, 9),
        runs(37, 37, 100, 0),
        runs(600, 9, 1, 11),
        runs(0, 1, 1, 1),
    ];
    for level in SimdLevel::available() {
        for (rows, columns) in tables.iter().flat_map(|a| tables.iter().map(move |b| (a, b))) {
            let rows = &rows[..rows.len().min(70)];
            let mut panels = Panels::default();
            level.force(|| panels.pack(gather(&data, rows, columns)));
            assert_eq!(panels.extent(), (rows.len(), columns.len()));
            let mut found = std::vec![0.0; columns.len()];
            for (i, row) in rows.iter().enumerate() {
                panels.block().read_row(i, 0, &mut found);
                assert!(
                    columns.iter().map(|column| (row + column) as f32).eq(found.iter().copied())
                );
            }
        }
    }
}

#[test]
fn every_f16_widens_exactly() {
    for half in (0..=u16::MAX).map(f16::from_bits) {
        let (found, expected) = (half.widen(), half.to_f32());
        assert!(found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()));
    }
}

#[test]
fn integer_sums_stay_exact_beyond_the_precision_of_f32() {
    let depth = 3001;
    let (mut lhs, mut rhs, same) = (Panels::default(), Panels::default(), std::vec![0; depth]);
    lhs.pack(gather(&[127_i8], &[0], &same));
    rhs.pack(gather(&[127_i8, -128], &same, &[0, 1]));
    let mut sums = [1, 2];
    mma_i8(&mut sums, 2, lhs.block(), rhs.block(), true);
    assert_eq!(sums, [1 + 127 * 127 * 3001, 2 - 127 * 128 * 3001]);
}
