//! The cube core and its two vector cores, and the barrier of all cores.

use std::collections::BTreeSet;

use tile_algebra::device::{Cross, Feed, Fix, Memory, Misuse, Store, Unit, Vector};
use tile_algebra::npu::{Chip, FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::support::{Outcome, assert_reads, events, fault, matrix, misuse, run, run_on};

const SOURCE: &str = include_str!("cores.rs");

pub fn chips() -> [Chip; 2] {
    [Chip::ascend_3510(), Chip::ascend_2201()]
}

/// `c = relu(a · top) · top` for 32 × 16 matrices, where `top` is the upper half of `a`. Each vector core takes 16 rows.
pub fn relu_between_products<D: Device>(
    device: &mut D,
    a: View<'_, f16, impl FixedRank + Sync>,
    mut c: ViewMut<'_, f32, impl FixedRank>,
    repeats: usize,
) -> Result<D::Report, KernelError> {
    device.launch_shared([()], (a, c.view_mut()), |core, _, (a, c)| {
        let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();
        let (a1, a0) = (core.ring(L1, "a1", (32, 16), 1)?, core.ring(L0A, "a0", (32, 16), 1)?);
        let (b0, c0) = (core.ring(L0B, "b0", (16, 16), 1)?, core.ring(L0C, "c0", (32, 16), 1)?);
        let p1 = core.ring(L1, "p1", (32, 16), 1)?;
        let mut halves = Vec::new();
        for half in core.vector_cores()? {
            halves.push((
                half.ring(Ub, "sums", (16, 16), 1)?,
                half.ring(Ub.nz(), "packed", (16, 16), 1)?,
            ));
        }
        let tile = load.copy(a, a1.next())?;
        let top = feed.copy(tile.window((0, 0), (16, 16))?, b0.next())?;
        for _ in 0..repeats {
            let mut sum = cube.zeroed(c0.next(), (32, 16));
            cube.mma(&mut sum, feed.copy(&tile, a0.next())?, &top)?;
            let (sum, slot) = (sum.finish(), p1.next());
            for (row, (sums, packed)) in [0, 16].into_iter().zip(&halves) {
                let sums: LocalTile<f16> =
                    fix.store(sum.window((row, 0), (16, 16))?, sums.next(), Epilogue::cast())?;
                vector.max(&sums, f16::ZERO, &sums)?;
                store.copy(vector.pack(sums, packed.next())?, slot.window((row, 0), (16, 16))?)?;
            }
            drop(sum);
            let mut sum = cube.zeroed(c0.next(), (32, 16));
            cube.mma(&mut sum, feed.copy(slot.finish((32, 16))?, a0.next())?, &top)?;
            fix.store(sum.finish(), &c, Epilogue::cast())?;
        }
        Ok(())
    })
}

fn check_relu_between_products<D: Device>(device: &mut D) -> D::Report {
    let (a, mut c) = (matrix::<f16>(32, 16), matrix::<f32>(32, 16));
    let report = relu_between_products(device, a.view(), c.view_mut(), 3).unwrap();
    let times_top =
        |row: &dyn Fn(usize) -> f32, j| (0..16).map(|k| row(k) * a[(k, j)].to_f32()).sum::<f32>();
    for (i, j) in (0..32).flat_map(|i| (0..16).map(move |j| (i, j))) {
        assert_eq!(
            c[(i, j)],
            times_top(&|k| times_top(&|p| a[(i, p)].to_f32(), k).max(0.0), j),
            "({i}, {j})"
        );
    }
    report
}

#[test]
fn rings_cross_sides_directly_or_through_the_workspace() {
    #[cfg(feature = "cpu")]
    check_relu_between_products(&mut Cpu::new());
    let [direct, staged] = chips().map(|chip| check_relu_between_products(&mut Npu::new(chip)));
    let routes = [
        (Memory::L0C, Memory::Ub),
        (Memory::Ub, Memory::L1),
        (Memory::Global, Memory::Ub),
        (Memory::Ub, Memory::Global),
    ];
    let moved =
        |profile: &tile_algebra::npu::Profile| routes.map(|(from, to)| profile.bytes(from, to));
    assert_eq!((moved(&direct), direct.peak_bytes(Memory::Global)), ([3072, 3072, 0, 0], 0));
    assert_eq!((moved(&staged), staged.peak_bytes(Memory::Global)), ([0, 0, 3072, 3072], 2048));
}

#[test]
fn the_trace_shows_the_three_cores() {
    let events = events(&check_relu_between_products(&mut Npu::default().tracing()));
    let named = events.iter().filter(|event| event["name"] == "process_name");
    let names: Vec<&str> = named.map(|event| event["args"]["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["core 0: the cube core", "core 0: vector core 0", "core 0: vector core 1"]);
    let busy = events.iter().filter(|event| event["ph"] == "X").map(|event| event["pid"].as_u64());
    assert_eq!(busy.collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn the_three_cores_overlap_and_each_vector_core_has_a_ub() {
    let time = |vectors: &[usize], with_cube: bool| {
        let profile = run_on(Npu::default().timing_only(), |core, Pipes { vector, cube, .. }| {
            for &index in vectors {
                let x = core.vector_cores()?[index].buffer::<f32, _>(Ub, "x", (100, 256))?;
                vector.exp(x, x)?;
            }
            let (a0, b0) = (
                core.buffer::<f32, _>(L0A, "a0", (64, 64))?,
                core.buffer::<f32, _>(L0B, "b0", (64, 64))?,
            );
            let c0 = core.buffer(L0C, "c0", (64, 64))?;
            if with_cube {
                cube.mma_into(a0, b0, c0, tile_algebra::device::Start::Zero)
            } else {
                Ok(())
            }
        });
        profile.map(|profile| profile.estimated_time())
    };
    let one = time(&[0], false).unwrap();
    assert_eq!(time(&[0, 0, 1, 1], true).unwrap(), time(&[0, 0], false).unwrap());
    assert!(time(&[0, 0], false).unwrap() > one * 3 / 2 && time(&[], true).unwrap() > one / 2);
    assert!(matches!(
        fault(time(&[1, 1, 1], false).map(|_| unreachable!())).kind,
        FaultKind::Overflow { .. }
    ));
}

/// The cube core stores a product, `between` runs, and a vector core loads it.
fn epilogue_through_global(
    chip: Chip,
    between: impl Fn(Core<'_>, Pipes<'_>) -> Result<(), KernelError> + Sync,
) -> Outcome {
    Npu::new(chip).launch([&mut [1.0_f32; 8]], |core, mut outputs| {
        let (pipes @ Pipes { load, cube, fix, vector, .. }, y) =
            (core.pipes(), outputs.next().unwrap());
        let (c0, input) = (core.ring(L0C, "c0", (1, 8), 1)?, core.ring(Ub, "input", (1, 8), 1)?);
        fix.store(cube.zeroed::<f32>(c0.next(), (1, 8)).finish(), &mut *y, Epilogue::cast())?; // store
        between(core, pipes)?;
        let tile = load.copy(&*y, input.next())?; // load
        vector.exp(&tile, &tile)
    })
}

#[test]
fn no_event_flag_or_barrier_reaches_the_other_side() {
    let expected = "core 0: read-after-write race on element (0, 0) of the operand in GM
        first written by `store` on fix (FIX) at <store>
        then read by `copy` on load (MTE2) at <load>, which does not wait for it
        they run on the cube core and vector core 0, and no event flag or barrier reaches from one to the other
        fix: before the second, call `fix.set_cross_flag(Cross::CubeToVectors, 10)` and `load.wait_cross_flag(Cross::CubeToVectors, 10)`, from `core.pipes()`
        in a loop, also call `load.set_cross_flag(Cross::VectorsToCube, 10)` and `fix.wait_cross_flag(Cross::VectorsToCube, 10)` after it";
    for chip in chips() {
        assert_reads(
            epilogue_through_global(chip.clone(), |core, _| core.barrier()),
            SOURCE,
            expected,
        );
        let by_event = epilogue_through_global(chip.clone(), |_, Pipes { fix, load, .. }| {
            fix.set_flag(load, 0).and(load.wait_flag(fix, 0))
        });
        assert_reads(by_event, SOURCE, expected);
        epilogue_through_global(chip.clone(), |core, _| core.all_core_barrier()).unwrap();
        let advised = epilogue_through_global(chip, |_, Pipes { fix, load, .. }| {
            fix.set_cross_flag(Cross::CubeToVectors, 10)
                .and(load.wait_cross_flag(Cross::CubeToVectors, 10))
        });
        advised.unwrap();
    }
}

#[test]
fn a_wait_holds_up_the_whole_core_on_the_2201_only() {
    let [by_pipe, by_core] = chips().map(|chip| {
        epilogue_through_global(chip, |_, Pipes { fix, store, .. }| {
            fix.set_cross_flag(Cross::CubeToVectors, 0)
                .and(store.wait_cross_flag(Cross::CubeToVectors, 0))
        })
    });
    assert!(matches!(fault(by_pipe).kind, FaultKind::Race { .. }));
    by_core.unwrap();
}

#[test]
fn an_event_needs_both_pipes_on_one_core() {
    let expected = "core 0: Ascend 3510 has no flags from store (MTE3) to feed (MTE1), which <set> needs
        fix: they are on different cores; use a ring, or `set_cross_flag` and `wait_cross_flag` with `Cross::VectorsToCube`";
    let outcome = run(|_, pipes| {
        pipes.store.set_flag(pipes.feed, 0) // set
    });
    assert_reads(outcome, SOURCE, expected);
    assert!(
        fault(run(|_, pipes| pipes.fix.set_flag(pipes.vector, 0)))
            .to_string()
            .contains("CubeToVectors")
    );
    let on_a_vector_core = Npu::default()
        .launch_vector([()], |core, _| core.pipes().cube.set_flag(core.pipes().fix, 0));
    assert!(fault(on_a_vector_core).to_string().contains("has no cube (M) pipe on a vector core"));
}

#[test]
fn the_vector_cores_share_no_flag_barrier_or_memory() {
    let kernel = |flags_of: usize, by_barrier: bool| {
        run(|core, Pipes { load, vector, .. }| {
            let halves = core.vector_cores()?;
            let (x, theirs) = (halves[1].buffer(Ub, "x", (1, 8))?, halves[flags_of].pipes());
            load.copy(&[1.0_f32; 8], x)?;
            match by_barrier {
                true => halves[flags_of].barrier()?,
                false => theirs
                    .load
                    .set_flag(theirs.vector, 0)
                    .and(theirs.vector.wait_flag(theirs.load, 0))?,
            }
            vector.exp(x, x)
        })
    };
    for by_barrier in [false, true] {
        kernel(1, by_barrier).unwrap();
        let report = fault(kernel(0, by_barrier));
        assert!(
            matches!(report.kind, FaultKind::Race { later, .. } if later.unit == Unit::Vector1)
        );
        assert!(
            report
                .to_string()
                .contains("`load.set_flag(vector, 5)` with the pipes of vector core 1"),
            "{report}"
        );
    }
}

#[test]
fn misuse_of_the_cores_is_refused_by_every_device() {
    type Kernel = fn(Core<'_>) -> Result<(), KernelError>;
    let cases: [(bool, Kernel, &str); 6] = [
        (true, |core| core.vector_cores().map(drop), "is a single vector core"),
        (
            true,
            |core| core.pipes().load.set_cross_flag(Cross::VectorsToCube, 0),
            "names a core that this launch lacks",
        ),
        (
            false,
            |core| core.pipes().fix.set_cross_flag(Cross::CubeToVector(2), 0),
            "names a core that this launch lacks",
        ),
        (
            false,
            |core| core.pipes().vector.set_cross_flag(Cross::CubeToVectors, 0),
            "is not on a core at that end",
        ),
        (
            false,
            |core| {
                core.vector_cores().and_then(|[a, b]| a.pipes().load.set_flag(b.pipes().store, 0))
            },
            "of different vector cores",
        ),
        (
            false,
            |core| {
                let [a, b] = core.vector_cores()?;
                core.pipes()
                    .vector
                    .copy(&a.scratch::<f32>("a", (1, 8))?, &b.scratch::<f32>("b", (1, 8))?)
            },
            "`a` and `b` are in the UBs of different vector cores",
        ),
    ];
    fn launch(device: &mut impl Device, vector_only: bool, kernel: Kernel) -> Misuse {
        let outcome = match vector_only {
            true => device.launch_vector([()], |core, _| kernel(core)),
            false => device.launch([()], |core, _| kernel(core)),
        };
        misuse(outcome)
    }
    for (vector_only, kernel, expected) in cases {
        let found = launch(&mut Npu::default(), vector_only, kernel);
        assert!(found.to_string().contains(expected), "{found}");
        #[cfg(feature = "cpu")]
        assert_eq!(launch(&mut Cpu::new(), vector_only, kernel), found);
    }
}

#[test]
fn tiles_of_a_ring_between_cores_may_be_read_and_freed_in_any_order() {
    for chip in chips() {
        let outcome = run_on(Npu::new(chip), |core, Pipes { cube, fix, vector, .. }| {
            let (c0, sums) = (core.ring(L0C, "c0", (1, 8), 1)?, core.ring(Ub, "sums", (1, 8), 3)?);
            for round in 0..20 {
                let fill = |_| {
                    fix.store(
                        cube.zeroed::<f32>(c0.next(), (1, 8)).finish(),
                        sums.next(),
                        Epilogue::cast(),
                    )
                };
                let mut tiles = (0..3).map(fill).collect::<Result<Vec<LocalTile<f32>>, _>>()?;
                tiles.rotate_left(round % 3);
                tiles.iter().rev().skip(round % 2).try_for_each(|tile| vector.exp(tile, tile))?;
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn a_ring_between_cores_is_reported_at_first_use_if_it_is_too_deep_or_has_no_id() {
    let kernel = |earlier_rings: usize, depth| {
        run(|core, Pipes { cube, fix, .. }| {
            let ring = |_| core.ring::<f32, _, Store, Feed>(L1, "other", (1, 8), 1);
            let _others = (0..earlier_rings).map(ring).collect::<Result<Vec<_>, _>>()?;
            let (c0, sums) = (
                core.ring(L0C, "c0", (1, 8), 1)?,
                core.ring::<f32, _, Fix, Vector>(Ub, "sums", (1, 8), depth)?,
            );
            fix.store(cube.zeroed::<f32>(c0.next(), (1, 8)).finish(), sums.next(), Epilogue::cast())
                .map(drop)
        })
    };
    kernel(10, 14).unwrap();
    assert!(fault(kernel(0, 15)).to_string().contains("can count beyond 15"));
    assert!(fault(kernel(11, 1)).to_string().contains("keep to ids below 11"));
}

/// In each round every item adds its left neighbour's number to its own, with `meet` before and after the write.
fn neighbours<D: Device>(
    device: &mut D,
    count: usize,
    meet: impl Fn(Core<'_>, usize) -> Result<(), KernelError> + Sync,
) -> Result<Vec<i32>, KernelError> {
    let mut x = Owned::from_fn(row_major((2, count, 1)), |(_, i, _)| i as i32)?;
    device.launch_vector_shared(0..count, x.view_mut(), |core, items, x| {
        let (Pipes { load, vector, store, .. }, items) = (core.pipes(), items.collect::<Vec<_>>());
        let (input, output) =
            (core.ring(Ub, "input", (1, 1), 2)?, core.ring(Ub, "output", (1, 1), 1)?);
        for round in 0..3 {
            let (old, new) = (x.batch(round % 2)?, x.batch(1 - round % 2)?);
            for &i in &items {
                let [own, left] = [i, (i + count - 1) % count]
                    .map(|i| load.copy(old.window((i, 0), (1, 1))?, input.next()));
                store.copy(vector.add(own?, left?, output.next())?, new.window((i, 0), (1, 1))?)?;
            }
            meet(core, round)?;
        }
        Ok(())
    })?;
    Ok((0..count).map(|i| x[(1, i, 0)]).collect())
}

fn check_meetings<D: Device>(device: &mut D) -> [KernelError; 2] {
    let by_flag = |core: Core<'_>, _| {
        let Pipes { load, store, .. } = core.pipes();
        store.set_cross_flag(Cross::AllVectors, 0)?;
        load.wait_cross_flag(Cross::AllVectors, 0)
    };
    for count in [1, 5, 70] {
        let mut expected: Vec<i32> = (0..count as i32).collect();
        for _ in 0..3 {
            expected =
                (0..count).map(|i| expected[i] + expected[(i + count - 1) % count]).collect();
        }
        assert_eq!(
            neighbours(device, count, |core, _| core.all_core_barrier()),
            Ok(expected.clone())
        );
        assert_eq!(neighbours(device, count, by_flag), Ok(expected));
    }
    let failing = |core: Core<'_>, round| match (core.index(), round) {
        (2.., 1) => Err(KernelError::other(format!("core {}", core.index()))),
        _ => core.all_core_barrier(),
    };
    assert_eq!(neighbours(device, 5, failing), Err(KernelError::other("core 2")));
    let panicking = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        neighbours(device, 5, |core, _| {
            if core.index() == 3 {
                std::panic::resume_unwind(Box::new(7))
            } else {
                core.all_core_barrier()
            }
        })
    }));
    assert_eq!(panicking.unwrap_err().downcast_ref(), Some(&7));
    let uneven = |core: Core<'_>, round| {
        if (core.index(), round) == (3, 2) { Ok(()) } else { core.all_core_barrier() }
    };
    [
        neighbours(device, 5, |core, _| core.barrier()).unwrap_err(),
        neighbours(device, 5, uneven).unwrap_err(),
    ]
}

#[test]
fn after_all_cores_have_met_each_may_read_what_the_others_wrote() {
    for chip in chips() {
        let [unmet, uneven] =
            check_meetings(&mut Npu::new(chip)).map(|error| fault(Err(error)).kind);
        assert!(matches!(unmet, FaultKind::CoreConflict { .. }), "{unmet}");
        assert!(matches!(uneven, FaultKind::Stranded { other_core: 3, .. }), "{uneven}");
    }
}

#[cfg(feature = "cpu")]
#[test]
fn the_cores_of_the_cpu_meet_too() {
    let check = || {
        let [unmet, uneven] = check_meetings(&mut Cpu::new()).map(|error| misuse::<()>(Err(error)));
        assert!(matches!(unmet, Misuse::Collision { .. }), "{unmet}");
        assert!(matches!(uneven, Misuse::Stranded { core: 0, other: 3, .. }), "{uneven}");
    };
    #[cfg(feature = "rayon")]
    for threads in [1, 3] {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(check);
    }
    check();
}

#[test]
fn a_flag_among_all_cores_covers_only_its_pipe() {
    let on_the_wrong_pipe = |core: Core<'_>, _| {
        let Pipes { load, vector, .. } = core.pipes();
        vector.set_cross_flag(Cross::AllVectors, 0).and(load.wait_cross_flag(Cross::AllVectors, 0))
    };
    let error = neighbours(&mut Npu::default(), 5, on_the_wrong_pipe).unwrap_err();
    assert!(matches!(
        fault(Err(error)).kind,
        FaultKind::CoreConflict { .. } | FaultKind::Race { .. }
    ));
}

#[test]
fn the_barrier_waits_for_the_slowest_core() {
    let time = |meets: bool| {
        let profile = Npu::default().launch_vector(0..2, |core, mut items| {
            let (x, vector) = (core.scratch::<f32>("x", (64, 256))?, core.pipes().vector);
            let mine = items.next().unwrap();
            (0..2).try_for_each(|turn| {
                if turn == mine {
                    vector.broadcast(0.0, (64, 256), &x)?
                }
                if meets { core.all_core_barrier() } else { Ok(()) }
            })
        });
        profile.unwrap().estimated_time().as_secs_f64()
    };
    assert!((time(true) / time(false) - 2.0).abs() < 0.02);
}

/// No flag is written, so the advice has to supply them all, at the same lines for every turn of the loop.
#[test]
fn advice_holds_in_a_long_loop() {
    let kernel = |npu: &mut Npu| {
        npu.launch([&mut [0.0_f32; 8]], |core, mut outputs| {
            let (Pipes { load, cube, fix, vector, store, .. }, y) =
                (core.pipes(), outputs.next().unwrap());
            let (c0, [first, second]) = (core.ring(L0C, "c0", (1, 8), 1)?, core.vector_cores()?);
            let (a, b) = (first.buffer(Ub, "a", (1, 8))?, second.buffer(Ub, "b", (1, 8))?);
            for _ in 0..40 {
                fix.store(
                    cube.zeroed::<f32>(c0.next(), (1, 8)).finish(),
                    &mut *y,
                    Epilogue::cast(),
                )?;
                load.copy(&*y, a)?;
                vector.exp(a, a)?;
                store.copy(a, &mut *y)?;
                load.copy(&*y, b)?;
                core.write(b, (0, 0), 1.0)?;
            }
            Ok(())
        })
    };
    for chip in chips() {
        let (mut npu, mut races) = (Npu::new(chip), Vec::new());
        while let Err(error) = kernel(&mut npu) {
            let fault = fault(Err(error));
            let FaultKind::Race { earlier, later, .. } = fault.kind else { panic!("{fault}") };
            assert!(!races.contains(&(earlier, later)), "{fault}");
            races.push((earlier, later));
            npu = npu.following(&fault);
        }
        assert!(races.len() >= 5);
    }
}

#[test]
fn a_slot_with_holes_crosses_sides_with_them() {
    for chip in chips() {
        let kernel = |row| {
            run_on(Npu::new(chip.clone()), |core, Pipes { cube, fix, vector, .. }| {
                let (c0, sums) =
                    (core.ring(L0C, "c0", (4, 16), 1)?, core.ring(Ub, "sums", (12, 16), 1)?);
                let (zeros, slot) = (cube.zeroed::<f32>(c0.next(), (4, 16)).finish(), sums.next());
                for row in [0, 8] {
                    fix.store(&zeros, slot.window((row, 0), (4, 16))?, Epilogue::cast())?;
                }
                let tile: LocalTile<f32> = slot.finish((12, 16))?;
                let rows = tile.window((row, 0), (4, 16))?;
                vector.exp(rows, rows)
            })
        };
        kernel(0).and(kernel(8)).unwrap();
        assert!(
            matches!(fault(kernel(7)).kind, FaultKind::Unwritten { read, position, .. } if read.name == "exp" && position.row == 7)
        );
    }
}
