//! What a chip demands of a single instruction: room, alignment and size.

use tile_algebra::device::{Cube, Feed, Load, Memory, Start, Store};
use tile_algebra::npu::{Chip, FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, assert_reads, fault, matrix, run, run_on};

const SOURCE: &str = include_str!("rules.rs");

#[track_caller]
fn misalignment(outcome: Outcome) -> (&'static str, usize, usize) {
    match fault(outcome).kind {
        FaultKind::Misaligned { quantity, value, multiple, .. } => (quantity, value, multiple),
        other => panic!("{other}"),
    }
}

#[test]
fn an_overflow_names_the_memory_and_both_sizes() {
    let kernel = |rows| {
        run(|core, _| {
            core.ring::<f32, _, Feed, Cube>(L0A, "a0", (rows, 64), 2).map(drop) // ring
        })
    };
    assert_eq!(kernel(128).unwrap().peak_bytes(Memory::L0A), 65536);
    let expected = "core 0: L0A overflows: 73728 bytes are needed, but it holds 65536
        `a0[1]`, made at <ring>, takes 36864 bytes with its padding
        the buffers there are `a0` 2 × 36864
        fix: use smaller tiles or fewer buffers";
    assert_reads(kernel(129), SOURCE, expected);
}

#[test]
fn an_overflow_counts_the_buffers_after_the_one_that_does_not_fit() {
    let outcome = run(|core, Pipes { vector, .. }| {
        let small = core.scratch::<f32>("small", (1, 8))?;
        let _large = core.scratch::<f32>("large", (256, 256))?; // large
        let _other = core.buffer::<f32, _>(L1, "other", (16, 16))?;
        let _late = core.ring::<f32, _, Load, Store>(Ub, "late", (4, 8), 3)?;
        vector.broadcast(0.0, (1, 8), &small)
    });
    let expected = "core 0: UB overflows: 262560 bytes are needed, but it holds 253952
        `large`, made at <large>, takes 262144 bytes with its padding
        the buffers there are `small` 1 × 32, `large` 1 × 262144, `late` 3 × 128
        fix: use smaller tiles or fewer buffers";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn a_window_must_start_on_a_block() {
    let outcome = run(|core, Pipes { vector, .. }| {
        let x = core.buffer(Ub, "x", (4, 32))?;
        vector.broadcast(0.0_f32, (2, 8), x.window((1, 3), (2, 8))?) // fill
    });
    let expected = "core 0: misaligned operand from element (1, 3) of `x` in UB
        used by `broadcast` on vector (V) at <fill>
        fix: its first column is 3; make it a multiple of 8";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn the_cube_is_fed_from_any_row_but_from_whole_strips() {
    let a = matrix::<f16>(48, 48);
    let kernel = |origin| {
        run(|core, Pipes { load, feed, .. }| {
            let (a1, a0) = (core.buffer(L1, "a1", (48, 48))?, core.buffer(L0A, "a0", (16, 16))?);
            load.copy(a.view(), &a1).and(core.barrier())?;
            feed.copy(a1.window(origin, (16, 16))?, &a0)
        })
    };
    kernel((16, 32)).unwrap();
    kernel((9, 0)).unwrap();
    assert_eq!(misalignment(kernel((0, 8))), ("first column", 8, 16));
}

#[test]
fn a_transposing_copy_needs_room_for_whole_squares() {
    let b = matrix::<i8>(16, 32);
    let kernel = |rows| {
        run(|core, Pipes { load, feed, .. }| {
            let (b1, b0) = (core.buffer(L1, "b1", (rows, 32))?, core.buffer(L0B, "b0", (32, 32))?);
            load.copy(b.view(), &b1).and(core.barrier())?;
            feed.copy(&b1, &b0)
        })
    };
    kernel(32).unwrap();
    assert!(matches!(misalignment(kernel(16)), (_, 16, 32)));
}

#[test]
fn a_plain_copy_into_l1_moves_whole_blocks() {
    let kernel = |pitch, extent| {
        let x = matrix::<f32>(2, pitch);
        run(|core, pipes| {
            pipes.load.copy(x.view().slice((0, 0), extent), &core.buffer(L1.nd(), "x", (2, 16))?)
        })
    };
    kernel(16, (2, 8)).unwrap();
    kernel(16, (1, 9)).unwrap();
    assert_eq!(misalignment(kernel(16, (2, 9))), ("row length", 9, 8));
    assert_eq!(misalignment(kernel(12, (2, 8))), ("row pitch in global memory", 12, 8));
}

#[test]
fn a_chip_may_ask_for_more_alignment() {
    let chip = Chip::default().builder().alignment(Memory::Ub, 64).build().unwrap();
    let outcome = run_on(Npu::new(chip), |core, pipes| {
        pipes.vector.broadcast(0_i32, (1, 8), core.buffer(Ub, "x", (2, 8))?.window((1, 0), (1, 8))?)
    });
    assert_eq!(misalignment(outcome), ("byte address", 32, 64));
}

#[test]
fn an_input_may_be_the_target_but_not_part_of_it() {
    let kernel = |row| {
        run(|core, Pipes { vector, .. }| {
            let x = core.buffer(Ub, "x", (4, 8))?;
            vector.broadcast(1.0_f32, (4, 8), &x)?;
            vector.exp(x.window((0, 0), (2, 8))?, x.window((row, 0), (2, 8))?) // exp
        })
    };
    kernel(0).unwrap();
    kernel(2).unwrap();
    let expected = "core 0: an input partly overlaps the target on element (1, 0) of `x` in UB
        both belong to `exp` on vector (V) at <exp>
        fix: make them the same window, or disjoint";
    assert_reads(kernel(1), SOURCE, expected);
}

#[test]
fn a_copy_counts_at_most_4095_rows() {
    let kernel = |rows| {
        let x = matrix::<u8>(rows, 1);
        run_on(Npu::default().timing_only(), |core, pipes| {
            pipes.load.copy(x.view(), &core.buffer(Ub, "x", (rows, 1))?) // load
        })
    };
    kernel(4095).unwrap();
    let expected = "core 0: operand too large for `copy` on load (MTE2) at <load>
        fix: its number of rows or columns is 4096; split it into parts of at most 4095";
    assert_reads(kernel(4096), SOURCE, expected);
}

#[test]
fn a_product_takes_only_windows_that_are_one_run() {
    let a = matrix::<f16>(32, 32);
    let kernel = |chip, rows, origin, (m, k)| {
        run_on(Npu::new(chip), |core, Pipes { load, feed, cube, .. }| {
            let (a1, a0) = (core.ring(L1, "a1", (32, 32), 1)?, core.ring(L0A, "a0", (32, 32), 1)?);
            let (b0, c0) = (core.ring(L0B, "b0", (32, 32), 1)?, core.buffer(L0C, "c0", (32, 32))?);
            let tile = load.copy(a.view(), a1.next())?;
            let left = feed.copy(tile.window((0, 0), (rows, 32))?, a0.next())?;
            let right = feed.copy(tile.window((0, 0), (k, 32))?, b0.next())?;
            cube.mma_into(left.window(origin, (m, k))?, right, c0, Start::Zero) // mma
        })
    };
    // L0A is NZ on the 3510 and ZZ on the 2201. A ragged tile is packed tightly on both.
    let (nz, zz) = (Chip::ascend_3510, Chip::ascend_2201);
    let (lower, right) = (((16, 0), (16, 32)), ((0, 16), (32, 16)));
    kernel(nz(), 32, right.0, right.1).unwrap();
    kernel(zz(), 32, lower.0, lower.1).unwrap();
    kernel(nz(), 16, (0, 0), (16, 32)).unwrap();
    assert!(matches!(fault(kernel(zz(), 32, right.0, right.1)).kind, FaultKind::Strided { .. }));
    assert!(matches!(fault(kernel(nz(), 32, (0, 0), (16, 32))).kind, FaultKind::Strided { .. }));
    let expected = "core 0: the window of 16×32 from element (16, 0) of `a0[0]` in L0A is not one run of fractals
        used by `mma_into` on cube (M) at <mma>, which takes no strides
        fix: give that part a buffer of its own, and feed it from a window of L1";
    assert_reads(kernel(nz(), 32, lower.0, lower.1), SOURCE, expected);
}

/// `bias + 2 · 3`, quantised by these scales.
fn quantized(bias: [i32; 2], scales: [f32; 2]) -> Outcome {
    run(|core, Pipes { load, feed, cube, fix, .. }| {
        let (l1, a0) = (core.ring(L1, "l1", (32, 32), 2)?, core.ring(L0A, "a0", (32, 32), 1)?);
        let (b0, c0) = (core.ring(L0B, "b0", (32, 32), 1)?, core.ring(L0C, "c0", (1, 2), 1)?);
        let (bias1, table) =
            (core.ring(L1.nd(), "bias1", (1, 2), 1)?, core.ring(BiasTable, "bias", (1, 2), 1)?);
        let (words1, words) = (
            core.ring(L1.nd(), "words1", (1, 2), 1)?,
            core.ring(FixpipeBuffer, "words", (1, 2), 1)?,
        );
        let mut sum = cube.biased(
            c0.next(),
            (1, 2),
            feed.copy(load.copy(&bias, bias1.next())?, table.next())?,
        );
        let lhs = feed.copy(load.copy(&[2_i8], l1.next())?, a0.next())?;
        let rhs = feed.copy(load.copy(&[3_i8, -3], l1.next())?, b0.next())?;
        cube.mma(&mut sum, lhs, rhs)?; // mma
        let row = fix.copy(load.copy(&scales.map(Quantizer::new), words1.next())?, words.next())?;
        fix.store(sum.finish(), &mut [0_i8; 2], Epilogue::quantize_columns(row)) // store
    })
}

#[test]
fn an_integer_sum_must_fit() {
    quantized([i32::MAX - 6, i32::MIN + 6], [1.0; 2]).unwrap();
    let expected = "core 0: the sum at element (0, 1) of `c0[0]` in L0C comes to -2147483649, which a chip would saturate
        added by `mma` on cube (M) at <mma>
        fix: split the depth, or add the bias in a wider type";
    assert_reads(quantized([0, i32::MIN + 5], [1.0; 2]), SOURCE, expected);
    assert!(matches!(
        fault(quantized([i32::MAX - 5, 0], [1.0; 2])).kind,
        FaultKind::SumOverflow { .. }
    ));
}

#[test]
fn a_scale_must_be_finite_and_not_subnormal() {
    quantized([0; 2], [0.0, f32::MIN_POSITIVE]).unwrap();
    let expected = "core 0: the scale of column 1 is inf
        used by `store` on fix (FIX) at <store>
        fix: make it finite, and not subnormal";
    assert_reads(quantized([0; 2], [1.0, f32::INFINITY]), SOURCE, expected);
    for scale in [f32::NAN, f32::NEG_INFINITY, f32::MIN_POSITIVE / 2.0] {
        let outcome = run_on(Npu::default().timing_only(), |core, pipes| {
            let epilogue = Epilogue::quantize(Quantizer::new(scale));
            pipes.fix.store(core.buffer::<f32, _>(L0C, "c0", (1, 1))?, &mut [0_i8], epilogue)
        });
        assert!(matches!(fault(outcome).kind, FaultKind::BadScale { column: None, .. }), "{scale}");
    }
}

#[test]
fn a_sum_of_no_products_is_built_from_zeros() {
    let profile = run(|core, Pipes { cube, .. }| {
        drop(cube.zeroed::<f32>(core.ring(L0C, "c0", (1, 1), 1)?.next(), (1, 1)).finish());
        Ok(())
    });
    assert_eq!(
        profile.unwrap().built().collect::<Vec<_>>(),
        [("sum of no products, from zeros", 1)]
    );
}

#[test]
fn the_limits_of_padding_and_of_img2col_are_the_chips() {
    fn convolve<D: Device>(device: &mut D, stride: usize) -> Result<D::Report, KernelError> {
        let (x, mut y) = (
            Owned::<f32, _>::zeros(row_major((1, 1, 1, 1)))?,
            Owned::<f32, _>::zeros(row_major((1, 1, 1, 1)))?,
        );
        tile_algebra::kernels::conv2d(
            device,
            x.view(),
            x.view(),
            None,
            Img2Col::new((1, 1)).stride((1, stride)),
            y.view_mut(),
        )
    }
    let pad = |core: Core<'_>, right| {
        core.pipes().load.copy_padded(&[1_i32], (0, right), 0, core.buffer(Ub, "x", (1, 16))?)
    };
    convolve(&mut Npu::default(), 63).and(run(|core, _| pad(core, 8))).unwrap();
    for (outcome, most) in
        [(convolve(&mut Npu::default(), 64), 63), (run(|core, _| pad(core, 9)), 8)]
    {
        assert!(matches!(fault(outcome).kind, FaultKind::TooLarge { limit, .. } if limit == most));
    }
    #[cfg(feature = "cpu")]
    convolve(&mut Cpu::new(), 64).and(Cpu::new().launch([()], |core, _| pad(core, 9))).unwrap();
}
