//! Memory and flag ids that are freed, and used again.

use tile_algebra::device::{Load, Memory, Store};
use tile_algebra::npu::{FaultKind, Npu};
use tile_algebra::prelude::*;

use crate::cores::chips;
use crate::support::{fault, run, run_on};

/// Three phases, whose rings go between different pipes and sides, and all start at address 0 of UB. It writes eight
/// ones, eight twos and eight threes.
pub fn phases<D: Device>(device: &mut D, y: &mut [f32; 24]) -> Result<D::Report, KernelError> {
    device.launch([y], |core, mut outputs| {
        let Pipes { load, cube, fix, vector, store, .. } = core.pipes();
        let [first, second, third] = outputs.next().unwrap().as_chunks_mut::<8>().0 else {
            unreachable!()
        };
        store.copy(load.copy(&[1.0; 8], core.ring(Ub, "copied", (1, 8), 1)?.next())?, first)?;
        {
            let (ones, output) =
                (core.scratch::<f32>("ones", (1, 8))?, core.ring(Ub, "twos", (1, 8), 1)?);
            vector.broadcast(1.0, (1, 8), &ones)?;
            store.copy(vector.add(&ones, &ones, output.next())?, second)?;
        }
        let (sums, output) =
            (core.ring(Ub, "sums", (1, 8), 1)?, core.ring(Ub, "threes", (1, 8), 1)?);
        let c0 = core.ring(L0C, "c0", (1, 8), 1)?;
        let zeros = fix.store(
            cube.zeroed::<f32>(c0.next(), (1, 8)).finish(),
            sums.next(),
            Epilogue::cast(),
        )?;
        store.copy(vector.add(zeros, 3.0, output.next())?, third)
    })
}

#[test]
fn phases_share_their_memory() {
    let (expected, mut y) = (std::array::from_fn(|i| (1 + i / 8) as f32), [0.0; 24]);
    #[cfg(feature = "cpu")]
    assert_eq!(phases(&mut Cpu::new(), &mut y).map(|()| y), Ok(expected));
    for chip in chips() {
        y.fill(0.0);
        assert_eq!(phases(&mut Npu::new(chip), &mut y).unwrap().peak_bytes(Memory::Ub), 64);
        assert_eq!(y, expected);
    }
}

#[test]
fn a_race_between_two_lives_of_the_same_bytes_is_seen() {
    let syncs = phases(&mut Npu::default(), &mut [0.0; 24]).unwrap().syncs();
    let reports = (0..syncs).filter_map(|number| {
        phases(&mut Npu::default().omitting_syncs([number]), &mut [0.0; 24]).err()
    });
    let across_lives = reports.filter_map(|error| match fault(Err(error)).kind {
        FaultKind::Race { position, earlier, later, .. } => {
            Some((position.buffer?, earlier.name, later.name))
        }
        _ => None,
    });
    assert!(across_lives.collect::<Vec<_>>().contains(&("ones".into(), "copy", "broadcast")));
}

#[test]
fn a_new_life_starts_unwritten() {
    let outcome = run(|core, Pipes { vector, .. }| {
        vector.broadcast(1.0_f32, (1, 8), &core.scratch("old", (1, 8))?)?;
        let new = core.scratch::<f32>("new", (1, 8))?;
        vector.exp(&new, &new)
    });
    assert!(matches!(fault(outcome).kind, FaultKind::Unwritten { .. }));
}

#[test]
fn rings_made_in_a_loop_never_run_out() {
    for chip in chips() {
        let outcome =
            run_on(Npu::new(chip), |core, Pipes { load, feed, cube, fix, vector, store, .. }| {
                for round in 0..40 {
                    let staging = core.ring::<f32, _, Load, Store>(Ub, "staging", (100, 64), 3)?;
                    drop(load.copy(&[1.0; 8], staging.next())?);
                    if round % 3 == 0 {
                        let (packed, l1) = (
                            core.ring(Ub.nz(), "packed", (16, 8), 1)?,
                            core.ring(L1, "l1", (16, 8), 4)?,
                        );
                        let (x, a0) = (
                            core.scratch::<f32>("x", (16, 8))?,
                            core.ring::<_, _, _, tile_algebra::device::Cube>(
                                L0A,
                                "a0",
                                (16, 8),
                                1,
                            )?,
                        );
                        vector.broadcast(0.0, (16, 8), &x)?;
                        drop(feed.copy(
                            store.copy(vector.pack(&x, packed.next())?, l1.next())?,
                            a0.next(),
                        )?);
                    } else {
                        let (c0, sums) =
                            (core.ring(L0C, "c0", (1, 8), 1)?, core.ring(Ub, "sums", (1, 8), 2)?);
                        let tile: LocalTile<f32> = fix.store(
                            cube.zeroed::<f32>(c0.next(), (1, 8)).finish(),
                            sums.next(),
                            Epilogue::cast(),
                        )?;
                        vector.exp(&tile, &tile)?;
                    }
                }
                Ok(())
            });
        outcome.unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn a_gap_is_filled_and_scratch_tiles_need_no_barrier() {
    let profile = run(|core, Pipes { vector, .. }| {
        let (first, _kept) =
            (core.scratch::<f32>("first", (4, 8))?, core.scratch::<f32>("kept", (1, 8))?);
        drop(first);
        (1..=4).try_for_each(|rows| {
            vector.broadcast(0.0_f32, (rows, 8), &core.scratch("next", (rows, 8))?)
        })
    });
    assert_eq!(
        profile.map(|profile| (profile.peak_bytes(Memory::Ub), profile.syncs())),
        Ok((160, 0))
    );
}

#[test]
fn a_new_buffer_waits_for_the_intermediate_results_that_were_there() {
    let kernel = |npu| {
        run_on(npu, |core, Pipes { load, vector, .. }| {
            let x = core.buffer::<f32, _>(Ub, "x", (1, 8))?;
            vector.broadcast(1.0, (1, 8), x).and(vector.tanh(x, x))?;
            load.copy(&[1.0_f32; 8], core.buffer(Ub, "late", (1, 8))?)
        })
    };
    assert_eq!(kernel(Npu::default()).unwrap().syncs(), 1);
    let race = fault(kernel(Npu::default().omitting_syncs([0]))).kind;
    assert!(matches!(race, FaultKind::Race { earlier, .. } if earlier.name == "tanh"), "{race}");
}

#[test]
fn an_overflow_after_a_drop_lists_every_buffer() {
    let outcome = run(|core, _| {
        drop(core.ring::<u8, _, Load, Store>(Ub, "early", (1, 32), 1)?);
        let _large = core.scratch::<u8>("large", (300, 1024))?;
        core.ring::<u8, _, Load, Store>(Ub, "late", (200, 1024), 1).map(drop)
    });
    assert!(matches!(fault(outcome).kind, FaultKind::Overflow { needed: 512_000, .. }));
}
