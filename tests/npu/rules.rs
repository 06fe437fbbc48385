//! What a chip demands of a single instruction: room, alignment and size.

use tile_algebra::device::{Cube, Feed, Load, Memory, Store};
use tile_algebra::npu::{FaultKind, Npu};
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
fn the_cube_is_fed_whole_fractals() {
    let a = matrix::<f16>(48, 48);
    let kernel = |origin| {
        run(|core, Pipes { load, feed, .. }| {
            let (a1, a0) = (core.buffer(L1, "a1", (48, 48))?, core.buffer(L0A, "a0", (16, 16))?);
            load.copy(a.view(), &a1).and(core.barrier())?;
            feed.copy(a1.window(origin, (16, 16))?, &a0)
        })
    };
    kernel((16, 32)).unwrap();
    assert_eq!(misalignment(kernel((8, 0))), ("first row", 8, 16));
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
