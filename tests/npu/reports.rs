//! Each kind of synchronisation bug, its report word for word, and that the advice in it works.

use tile_algebra::device::{Memory, PipeId, Start};
use tile_algebra::npu::{Chip, FaultKind, Hazard, Npu, Remedy};
use tile_algebra::prelude::*;

use crate::support::{assert_reads, fault, matrix, run, run_on};

const SOURCE: &str = include_str!("reports.rs");

#[test]
fn read_after_write() {
    let a = matrix::<f16>(32, 32);
    let kernel = |fixed| {
        run(|core, Pipes { load, feed, .. }| {
            let (a1, a0) = (core.buffer(L1, "a1", (32, 32))?, core.buffer(L0A, "a0", (32, 16))?);
            load.copy(a.view(), &a1)?; // load
            if fixed {
                load.set_flag(feed, 5)?;
                feed.wait_flag(load, 5)?;
            }
            feed.copy(a1.window((16, 16), (16, 16))?, &a0) // feed
        })
    };
    let expected = "core 0: read-after-write race on element (16, 16) of `a1` in L1
        first written by `copy` on load (MTE2) at <load>
        then read by `copy` on feed (MTE1) at <feed>, which does not wait for it
        fix: before the second, call `load.set_flag(feed, 5)` and `feed.wait_flag(load, 5)`
        in a loop, also call `feed.set_flag(load, 5)` and `load.wait_flag(feed, 5)` after it";
    assert_reads(kernel(false), SOURCE, expected);
    kernel(true).unwrap();

    let FaultKind::Race { hazard, position, earlier, later, remedy: Remedy::Flag(flag), .. } =
        fault(kernel(false)).kind
    else {
        panic!("not a race");
    };
    assert_eq!(
        (hazard, earlier.pipe, later.pipe),
        (Hazard::ReadAfterWrite, PipeId::Load, PipeId::Feed)
    );
    assert_eq!(
        (position.buffer.as_deref(), position.memory, position.row, position.column),
        (Some("a1"), Memory::L1, 16, 16)
    );
    assert_eq!((flag.from, flag.to, flag.id), (PipeId::Load, PipeId::Feed, 5));
}

#[test]
fn write_after_read_suggests_an_id_that_is_free() {
    let x = matrix::<f32>(4, 8);
    let kernel = |fixed| {
        run(|core, Pipes { load, vector, .. }| {
            let (input, output) = (core.buffer(Ub, "x", (4, 8))?, core.buffer(Ub, "y", (4, 8))?);
            vector.set_flag(load, 0)?;
            load.wait_flag(vector, 0)?;
            load.copy(x.view(), &input)?;
            load.set_flag(vector, 0)?;
            vector.wait_flag(load, 0)?;
            vector.exp(input.window((2, 0), (2, 8))?, &output)?; // use
            if fixed {
                vector.set_flag(load, 5)?;
                load.wait_flag(vector, 5)?;
            }
            load.copy(x.view(), &input) // refill
        })
    };
    let expected = "core 0: write-after-read race on element (2, 0) of `x` in UB
        first read by `exp` on vector (V) at <use>
        then written by `copy` on load (MTE2) at <refill>, which does not wait for it
        fix: before the second, call `vector.set_flag(load, 5)` and `load.wait_flag(vector, 5)`
        in a loop, also call `load.set_flag(vector, 5)` and `vector.wait_flag(load, 5)` after it";
    assert_reads(kernel(false), SOURCE, expected);
    kernel(true).unwrap();
}

#[test]
fn a_flag_that_is_set_already_needs_only_its_wait() {
    let x = matrix::<f32>(1, 8);
    let kernel = |sets_too_early| {
        run(|core, Pipes { load, vector, .. }| {
            let tile = core.buffer(Ub, "x", (1, 8))?;
            if sets_too_early {
                load.set_flag(vector, 0)?;
            }
            load.copy(x.view(), &tile)?; // load
            if !sets_too_early {
                load.set_flag(vector, 0)?;
            }
            vector.exp(&tile, &tile) // exp
        })
    };
    let expected = "core 0: read-after-write race on element (0, 0) of `x` in UB
        first written by `copy` on load (MTE2) at <load>
        then read by `exp` on vector (V) at <exp>, which does not wait for it
        fix: call `vector.wait_flag(load, 0)` before the second, and not later; that flag is already set";
    assert_reads(kernel(false), SOURCE, expected);
    assert!(
        matches!(fault(kernel(true)).kind, FaultKind::Race { remedy: Remedy::Flag(flag), .. } if flag.id == 5)
    );
}

#[test]
fn write_after_write_across_pipes() {
    let x = matrix::<f32>(4, 8);
    let outcome = run(|core, Pipes { load, vector, .. }| {
        let tile = core.buffer(Ub, "tile", (4, 16))?;
        vector.broadcast(0.0_f32, (4, 16), &tile)?; // clear
        load.copy(x.view(), tile.window((0, 8), (4, 8))?) // load
    });
    let expected = "core 0: write-after-write race on element (0, 8) of `tile` in UB
        first written by `broadcast` on vector (V) at <clear>
        then written by `copy` on load (MTE2) at <load>, which does not wait for it
        fix: before the second, call `vector.set_flag(load, 5)` and `load.wait_flag(vector, 5)`
        in a loop, also call `load.set_flag(vector, 5)` and `vector.wait_flag(load, 5)` after it";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn two_copies_of_one_pipe_need_a_barrier_only_if_they_overlap() {
    let x = matrix::<f32>(2, 8);
    let kernel = |row, barrier| {
        run(|core, Pipes { load, .. }| {
            let tile = core.buffer(Ub, "tile", (4, 8))?;
            load.copy(x.view(), tile.window((0, 0), (2, 8))?)?; // upper
            if barrier {
                load.barrier()?;
            }
            load.copy(x.view(), tile.window((row, 0), (2, 8))?) // lower
        })
    };
    let expected = "core 0: write-after-write race on element (1, 0) of `tile` in UB
        first written by `copy` on load (MTE2) at <upper>
        then written by `copy` on load (MTE2) at <lower>, which does not wait for it
        fix: call `load.barrier()` between them";
    assert_reads(kernel(1, false), SOURCE, expected);
    kernel(1, true).unwrap();
    kernel(2, false).unwrap();
}

#[test]
fn only_a_small_sum_needs_a_barrier_to_accumulate() {
    let kernel = |m, n, start| {
        let (a, b) = (matrix::<f16>(m, 16), matrix::<f16>(16, n));
        run(|core, Pipes { load, feed, cube, .. }| {
            let (a1, b1) = (core.buffer(L1, "a1", (m, 16))?, core.buffer(L1, "b1", (16, n))?);
            let (a0, b0) = (core.buffer(L0A, "a0", (m, 16))?, core.buffer(L0B, "b0", (16, n))?);
            let c0 = core.buffer(L0C, "c0", (m, n))?;
            load.copy(a.view(), &a1).and(load.copy(b.view(), &b1)).and(core.barrier())?;
            feed.copy(&a1, &a0).and(feed.copy(&b1, &b0)).and(core.barrier())?;
            cube.mma_into(&a0, &b0, &c0, Start::Zero)?; // first
            cube.mma_into(&a0, &b0, &c0, if start { Start::Zero } else { Start::Accumulate }) // second
        })
    };
    let expected = "core 0: read-after-write race on element (0, 0) of `c0` in L0C
        first written by `mma_into` on cube (M) at <first>
        then read by `mma_into` on cube (M) at <second>, which does not wait for it
        fix: call `cube.barrier()` between them";
    assert_reads(kernel(48, 48, false), SOURCE, expected);
    kernel(32, 80, false).unwrap();
    assert!(matches!(
        fault(kernel(32, 80, true)).kind,
        FaultKind::Race { hazard: Hazard::WriteAfterWrite, .. }
    ));
}

#[test]
fn vector_operations_need_a_barrier_on_2201_only() {
    let kernel = |chip, barrier| {
        run_on(Npu::new(chip), |core, Pipes { vector, .. }| {
            let x = core.buffer(Ub, "x", (1, 8))?;
            vector.broadcast(1.0_f32, (1, 8), &x)?;
            if barrier {
                vector.barrier()?;
            }
            vector.exp(&x, &x)
        })
    };
    kernel(Chip::ascend_3510(), false).unwrap();
    kernel(Chip::ascend_2201(), true).unwrap();
    let kind = fault(kernel(Chip::ascend_2201(), false)).kind;
    assert!(matches!(kind, FaultKind::Race { remedy: Remedy::Barrier(PipeId::Vector), .. }));
}

#[test]
fn a_core_races_with_itself_through_global_memory() {
    let mut y = matrix::<f32>(4, 8);
    let outcome = Npu::default().launch([y.view_mut()], |core, mut outputs| {
        let (Pipes { load, store, vector, .. }, mut y) = (core.pipes(), outputs.next().unwrap());
        let (old, new) = (core.buffer(Ub, "old", (4, 8))?, core.buffer(Ub, "new", (4, 8))?);
        vector.broadcast(1.0_f32, (4, 8), &new).and(core.barrier())?;
        load.copy(y.view().slice((3, 2), (1, 4)), &old)?; // read
        store.copy(&new, y.view_mut()) // write
    });
    let expected = "core 0: write-after-read race on element (3, 2) of the operand in GM
        first read by `copy` on load (MTE2) at <read>
        then written by `copy` on store (MTE3) at <write>, which does not wait for it
        fix: before the second, call `load.set_flag(store, 5)` and `store.wait_flag(load, 5)`
        in a loop, also call `store.set_flag(load, 5)` and `load.wait_flag(store, 5)` after it";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn a_wait_that_would_hang() {
    let outcome = run(|_, Pipes { feed, cube, .. }| {
        cube.wait_flag(feed, 2) // wait
    });
    let expected =
        "core 0: the wait at <wait> would hang: flag 2 from feed (MTE1) to cube (M) is not set
        fix: call `feed.set_flag(cube, 2)` earlier in the program";
    assert_reads(outcome, SOURCE, expected);

    let outcome = run(|_, Pipes { feed, cube, .. }| {
        feed.set_flag(cube, 0)?;
        cube.wait_flag(feed, 0)?; // first
        cube.wait_flag(feed, 0) // second
    });
    let expected =
        "core 0: the wait at <second> would hang: flag 0 from feed (MTE1) to cube (M) is not set
        its last set was taken by the wait at <first>
        fix: call `feed.set_flag(cube, 0)` earlier in the program";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn a_flag_set_twice() {
    let kernel = |waits, answers| {
        run(|_, Pipes { load, vector, .. }| {
            load.set_flag(vector, 0)?; // first
            if waits {
                vector.wait_flag(load, 0)?; // wait
            }
            if answers {
                vector.set_flag(load, 0).and(load.wait_flag(vector, 0))?;
            }
            load.set_flag(vector, 0)?; // second
            vector.wait_flag(load, 0)
        })
    };
    let expected = "core 0: flag 0 from load (MTE2) to vector (V) is set twice
        first at <first>
        again at <second>, with no wait in between
        fix: call `vector.wait_flag(load, 0)` and then `core.barrier()` before the second, or give it another id";
    assert_reads(kernel(false, false), SOURCE, expected);
    let expected = "core 0: flag 0 from load (MTE2) to vector (V) is set twice
        first at <first>
        again at <second>, which can run before the wait at <wait>
        fix: call `core.barrier()` before the second, or give it another id";
    assert_reads(kernel(true, false), SOURCE, expected);
    kernel(true, true).unwrap();
}

#[test]
fn a_flag_left_set() {
    let outcome = run(|_, Pipes { cube, fix, .. }| {
        fix.set_flag(cube, 1) // set
    });
    let expected =
        "core 0: flag 1 from fix (FIX) to cube (M) is left set, which would corrupt the next kernel
        set at <set>
        fix: call `cube.wait_flag(fix, 1)` before the program ends";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn a_store_races_with_a_load_however_many_came_between() {
    let kernel = |between, waits| {
        Npu::default().launch([&mut [7.0_f32; 8]], |core, mut rows| {
            let (Pipes { load, vector, store, .. }, y) = (core.pipes(), rows.next().unwrap());
            let (new, table) =
                (core.buffer(Ub, "new", (1, 8))?, core.buffer(Ub, "table", (601, 8))?);
            vector.broadcast(0.0_f32, (1, 8), new).and(core.barrier())?;
            load.copy(&*y, table.window((600, 0), (1, 8))?)?;
            for row in 0..between {
                load.copy(&[1.0_f32; 8], table.window((row, 0), (1, 8))?)?;
            }
            if waits {
                load.set_flag(store, 0).and(store.wait_flag(load, 0))?;
            }
            store.copy(new, y)
        })
    };
    for between in [0, 255, 256, 600] {
        let kind = fault(kernel(between, false)).kind;
        assert!(matches!(kind, FaultKind::Race { hazard: Hazard::WriteAfterRead, .. }), "{kind}");
        kernel(between, true).unwrap();
    }
}

#[test]
fn a_ring_runs_out_of_ids() {
    let x = matrix::<f32>(1, 8);
    let kernel = |depth, items| {
        run(|core, Pipes { load, vector, .. }| {
            let (ring, sum) = (core.ring(Ub, "x", (1, 8), depth)?, core.scratch("sum", (1, 8))?);
            for _ in 0..items {
                let tile = load.copy(x.view(), ring.next())?; // fill
                vector.abs(tile, &sum)?;
            }
            Ok(())
        })
    };
    kernel(6, 13).unwrap();
    kernel(7, 0).unwrap();
    let expected =
        "core 0: out of flag ids: flag 6 from load (MTE2) to vector (V) is used at <fill>
        fix: keep to ids below 6; rings between two pipes take one id per slot";
    assert_reads(kernel(7, 7), SOURCE, expected);
    assert_reads(kernel(7, 1), SOURCE, expected);
}

#[test]
fn advice_keeps_off_the_flags_of_rings() {
    let kernel = |depth, remedy| {
        Npu::default().launch_vector([&mut [0_i32; 8]], |core, mut items| {
            let (Pipes { load, store, .. }, workspace) = (core.pipes(), items.next().unwrap());
            let (ring, back) =
                (core.ring(Ub, "ring", (1, 8), depth)?, core.buffer(Ub, "back", (1, 8))?);
            store.copy(load.copy(&[1; 8], ring.next())?, &mut *workspace)?;
            match remedy {
                Some(Remedy::Flag(flag)) => {
                    store.set_flag(load, flag.id).and(load.wait_flag(store, flag.id))?
                }
                Some(Remedy::Wait(flag)) => load.wait_flag(store, flag.id)?,
                Some(_) => core.barrier()?,
                None => {}
            }
            load.copy(&*workspace, back)
        })
    };
    for depth in 1..=6 {
        let FaultKind::Race { remedy, .. } = fault(kernel(depth, None)).kind else { panic!() };
        assert_eq!(remedy == Remedy::CoreBarrier, depth == 6);
        kernel(depth, Some(remedy)).unwrap();
    }
}

#[test]
fn a_sum_that_is_never_started() {
    let a = matrix::<f16>(16, 16);
    let outcome = run(|core, Pipes { load, feed, cube, .. }| {
        let (a1, a0) = (core.buffer(L1, "a1", (16, 16))?, core.buffer(L0A, "a0", (16, 16))?);
        let b0 = core.buffer(L0B, "b0", (16, 16))?;
        let c0 = core.buffer(L0C, "c0", (16, 16))?; // made
        load.copy(a.view(), &a1).and(core.barrier())?;
        feed.copy(&a1, &a0).and(feed.copy(&a1, &b0)).and(core.barrier())?;
        cube.mma_into(&a0, &b0, &c0, Start::Accumulate) // mma
    });
    let expected = "core 0: read of unwritten bytes at element (0, 0) of `c0` in L0C
        read by `mma_into` on cube (M) at <mma>
        not written since it was made at <made>, or freed by its ring
        fix: write that element first, or read only the extent that was written";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn a_ragged_tile_leaves_padding_where_a_full_one_was() {
    let (full, ragged) = (matrix::<f16>(32, 32), matrix::<f16>(20, 20));
    let kernel = |extent| {
        run(|core, Pipes { load, feed, .. }| {
            let (a1, a0) = (core.buffer(L1, "a1", (32, 32))?, core.buffer(L0A, "a0", (32, 32))?);
            load.copy(full.view(), &a1).and(core.barrier())?;
            load.copy(ragged.view(), &a1).and(core.barrier())?; // edge
            feed.copy(a1.window((0, 0), extent)?, &a0) // feed
        })
    };
    kernel((20, 20)).unwrap();
    let expected = "core 0: read of unwritten bytes at element (20, 0) of `a1` in L1
        read by `copy` on feed (MTE1) at <feed>
        left as padding by `copy` on load (MTE2) at <edge>
        fix: write that element first, or read only the extent that was written";
    assert_reads(kernel((32, 20)), SOURCE, expected);
    assert_reads(kernel((20, 32)), SOURCE, &expected.replace("(20, 0)", "(0, 20)"));
}

#[test]
fn rows_can_be_gathered_into_l1_in_any_order() {
    let kernel = |rows: &[usize]| {
        run(|core, Pipes { load, feed, .. }| {
            let (l1, l0) = (core.buffer(L1, "l1", (16, 16))?, core.buffer(L0A, "l0", (16, 16))?);
            for &row in rows {
                load.copy(&[1.0_f32; 16], l1.window((row, 0), (1, 16))?)?;
            }
            core.barrier().and(feed.copy(l1, l0))
        })
    };
    for step in [1, 7, 15] {
        let rows: Vec<usize> = (1..=16).map(|k| k * step % 16).collect();
        kernel(&rows).unwrap();
        let kind = fault(kernel(&rows[1..])).kind;
        assert!(matches!(kind, FaultKind::Unwritten { position, .. } if position.row == step));
    }
}

#[test]
fn a_reduction_over_the_padding_of_a_row() {
    let x = matrix::<f32>(2, 5);
    let outcome = run(|core, Pipes { load, vector, .. }| {
        let (rows, sums) = (core.buffer(Ub, "rows", (2, 8))?, core.buffer(Ub, "sums", (2, 1))?);
        load.copy(x.view(), &rows).and(core.barrier())?; // load
        vector.reduce_rows(Reduction::Sum, rows.window((0, 0), (2, 8))?, &sums) // sum
    });
    let expected = "core 0: read of unwritten bytes at element (0, 5) of `rows` in UB
        read by `reduce_rows` on vector (V) at <sum>
        left as padding by `copy` on load (MTE2) at <load>
        fix: write that element first, or read only the extent that was written";
    assert_reads(outcome, SOURCE, expected);
}

#[test]
fn cores_conflict_only_on_the_same_bytes() {
    let kernel = |step: usize, adding: [bool; 2]| {
        let mut y = Owned::<i32, _>::zeros(row_major((4, 6))).unwrap();
        let outcome = Npu::default().launch_shared(0..2, y.view_mut(), |core, mut items, y| {
            let (Pipes { vector, store, .. }, index) = (core.pipes(), items.next().unwrap());
            let (ones, mine) =
                (core.buffer(Ub, "ones", (4, 3))?, y.window((0, index * step), (4, 3))?);
            vector.broadcast(1, (4, 3), &ones).and(core.barrier())?;
            store.copy(&ones, if adding[index] { mine.adding() } else { mine }) // store
        });
        (outcome, (0..6).map(|column| y[(3, column)]).collect::<Vec<_>>())
    };
    // The two tiles interleave in memory, and split a 32-byte block between them.
    assert!(matches!(kernel(3, [false; 2]), (Ok(_), row) if row == [1; 6]));
    assert!(matches!(kernel(2, [true; 2]), (Ok(_), row) if row == [1, 1, 2, 1, 1, 0]));
    let expected = "core 1: conflict with core 0 on element (0, 0) of the operand in GM
        written on core 0 by `copy` on store (MTE3) at <store>
        written on this core by `copy` on store (MTE3) at <store>
        fix: use disjoint tiles or only atomic adds, or let every core call `core.all_core_barrier()` between them";
    for adding in [[false, false], [false, true], [true, false]] {
        let (outcome, row) = kernel(2, adding);
        assert_reads(outcome, SOURCE, expected);
        assert_eq!(row, [1, 1, 1, 0, 0, 0], "the faulty store wrote nothing");
    }
}

#[test]
fn an_operation_in_place_does_not_hide_an_earlier_read() {
    let outcome = Npu::new(Chip::ascend_2201()).launch([()], |core, _| {
        let vector = core.pipes().vector;
        let (a, b) = (core.buffer(Ub, "a", (1, 8))?, core.buffer(Ub, "b", (1, 8))?);
        vector.broadcast(1.0_f32, (1, 8), a).and(vector.barrier())?;
        vector.abs(a, b)?; // reader
        vector.exp(a, a) // writer
    });
    let expected = "core 0: write-after-read race on element (0, 0) of `a` in UB
        first read by `abs` on vector (V) at <reader>
        then written by `exp` on vector (V) at <writer>, which does not wait for it
        fix: call `vector.barrier()` between them";
    assert_reads(outcome, SOURCE, expected);
}
