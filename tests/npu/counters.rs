//! Cross-core flags are counters.

use tile_algebra::device::Cross::{
    self, BetweenVectors, CubeToVector, CubeToVectors, VectorToCube, VectorsToCube,
};
use tile_algebra::npu::{Chip, CounterFault, FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, assert_reads, fault, run, run_on};

const SOURCE: &str = include_str!("counters.rs");

#[track_caller]
fn cause(outcome: Outcome) -> CounterFault {
    match fault(outcome).kind {
        FaultKind::Counter { cause, .. } => cause,
        other => panic!("{other}"),
    }
}

#[test]
fn a_sender_may_run_fifteen_sets_ahead() {
    let kernel = |sets: usize, answers_every: usize| {
        run(|_, Pipes { fix, vector, .. }| {
            for set in 1..=sets {
                fix.set_cross_flag(CubeToVectors, 0)?; // set
                vector.wait_cross_flag(CubeToVectors, 0)?;
                if set % answers_every == 0 {
                    vector.set_cross_flag(VectorsToCube, 0)?;
                    fix.wait_cross_flag(VectorsToCube, 0)?;
                }
            }
            Ok(())
        })
    };
    kernel(15, 99).unwrap();
    kernel(100, 15).unwrap();
    let expected = "core 0: cross-core flag 0 of `CubeToVectors`, used by the cube core at <set>, can count beyond 15
        fix: keep a ring between cores less than 15 deep, or make the sender wait for a flag back at least every 15 sets";
    assert_reads(kernel(16, 16), SOURCE, expected);
}

#[test]
fn sets_and_waits_must_balance_on_both_vector_cores() {
    let kernel = |setters: &[usize], waiters: &[usize]| {
        run(|core, _| {
            let halves = core.vector_cores()?.map(|half| half.pipes());
            for &half in setters {
                halves[half].store.set_cross_flag(BetweenVectors, 3)?; // set
            }
            for &half in waiters {
                halves[half].vector.wait_cross_flag(BetweenVectors, 3)?; // wait
            }
            Ok(())
        })
    };
    kernel(&[0, 1], &[1, 0]).unwrap();
    let expected = "core 0: cross-core flag 3 of `BetweenVectors`, used by vector core 0 at <wait>, would hang, as it is not set
        fix: make vector core 1 call `set_cross_flag` earlier in the program, on the pipe to wait for";
    assert_reads(kernel(&[0], &[0]), SOURCE, expected);
    let expected = "core 0: cross-core flag 3 of `BetweenVectors`, used by vector core 0 at <set>, is left set, which would corrupt the next kernel
        fix: call `load.wait_cross_flag(Cross::BetweenVectors, 3)` with the pipes of vector core 1 before the program ends";
    assert_reads(kernel(&[0, 1], &[0]), SOURCE, expected);
}

#[test]
fn a_use_on_another_pipe_must_not_overtake() {
    let kernel = |chip, sets: bool, is_fixed: bool| {
        run_on(Npu::new(chip), |core, Pipes { load, fix, vector, store, .. }| {
            load.copy(&[1.0_f32; 8], core.buffer(L1, "a1", (1, 8))?)?;
            load.set_cross_flag(CubeToVectors, 0)?; // first
            vector.wait_cross_flag(CubeToVectors, 0)?;
            if is_fixed {
                core.barrier()?;
            }
            if sets {
                fix.set_cross_flag(CubeToVectors, 0)?; // second
                vector.wait_cross_flag(CubeToVectors, 0)
            } else {
                load.set_cross_flag(CubeToVectors, 0).and(store.wait_cross_flag(CubeToVectors, 0))
            }
        })
    };
    let expected = "core 0: cross-core flag 0 of `CubeToVectors`, used by the cube core at <second>, can overtake its use on another pipe at <first>
        fix: call `core.barrier()` before the second, or give it another id";
    assert_reads(kernel(Chip::default(), true, false), SOURCE, expected);
    assert!(matches!(cause(kernel(Chip::default(), false, false)), CounterFault::Overtakes { .. }));
    kernel(Chip::ascend_2201(), false, false).unwrap();
    kernel(Chip::default(), true, true).and(kernel(Chip::default(), false, true)).unwrap();
}

#[test]
fn an_id_changes_mode_only_when_its_earlier_uses_are_done() {
    let kernel = |id, is_done: bool| {
        run(|core, Pipes { fix, vector, store, .. }| {
            fix.set_cross_flag(CubeToVectors, 0).and(vector.wait_cross_flag(CubeToVectors, 0))?;
            if is_done {
                core.barrier()?;
            }
            store.set_cross_flag(BetweenVectors, id).and(store.wait_cross_flag(BetweenVectors, id))
        })
    };
    kernel(1, false).and(kernel(0, true)).unwrap();
    assert!(matches!(cause(kernel(0, false)), CounterFault::ModeChange { .. }));
}

#[test]
fn mode_4_has_ids_of_its_own_and_needs_the_3510() {
    let kernel = |chip, route: Cross, id| {
        run_on(Npu::new(chip), |_, Pipes { load, .. }| {
            load.set_cross_flag(route, id).and(load.wait_cross_flag(route, id))
        })
    };
    for (route, ids) in [(CubeToVectors, 11), (CubeToVector(1), 16), (VectorToCube(0), 16)] {
        kernel(Chip::default(), route, ids - 1).unwrap();
        assert!(
            matches!(cause(kernel(Chip::default(), route, ids)), CounterFault::OutOfIds { ids: found, .. } if found == ids)
        );
    }
    assert!(matches!(
        fault(kernel(Chip::ascend_2201(), CubeToVector(0), 0)).kind,
        FaultKind::Unsupported { .. }
    ));
}

#[test]
fn a_kernel_with_one_vector_core_is_not_blamed_for_the_other() {
    let outcome = run(|_, Pipes { fix, vector, store, .. }| {
        (0..20).try_for_each(|_| {
            fix.set_cross_flag(CubeToVectors, 0).and(vector.wait_cross_flag(CubeToVectors, 0))?;
            vector.set_flag(store, 0).and(store.wait_flag(vector, 0))?;
            store.set_cross_flag(VectorsToCube, 0).and(fix.wait_cross_flag(VectorsToCube, 0))
        })
    });
    outcome.unwrap();
}
