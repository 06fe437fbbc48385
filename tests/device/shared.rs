//! Many cores and one output.

use tile_algebra::device::Misuse;
use tile_algebra::npu::FaultKind;
use tile_algebra::prelude::*;

use crate::support::*;

// Each of these is only sound on the thread of the core that it belongs to.
static_assertions::assert_not_impl_any!(tile_algebra::device::Shared<'static, f32>: Send, Sync);
static_assertions::assert_not_impl_any!(Core<'static>: Send, Sync);

#[test]
fn split_k_by_atomic_add() {
    let (a, b) = (
        Data::<i8, 2>::random([17, 200], Order::RowMajor, 1, 128.0),
        Data::<i8, 2>::random([200, 15], Order::RowMajor, 2, 128.0),
    );
    let slabs = || a.view().tiles((32, 32)).into_iter().zip(b.view().tiles((32, 32)));
    on_both!(|device| {
        let mut c = Data::<i32, 2>::output([17, 15], Order::Scattered);
        let launched = device.launch_shared(slabs(), c.view_mut(), |core, slabs, c| {
            let (Pipes { load, feed, cube, fix, .. }, room) = (core.pipes(), (32, 32));
            let (a1, a0) = (core.ring(L1, "a1", room, 1)?, core.ring(L0A, "a0", room, 1)?);
            let (b1, b0, c0) = (
                core.ring(L1.zn(), "b1", room, 1)?,
                core.ring(L0B, "b0", room, 1)?,
                core.ring(L0C, "c0", room, 1)?,
            );
            let mut sum = cube.zeroed(c0.next(), c.extent());
            for ((_, a), (_, b)) in slabs {
                cube.mma(
                    &mut sum,
                    feed.copy(load.copy(a, a1.next())?, a0.next())?,
                    feed.copy(load.copy(b, b1.next())?, b0.next())?,
                )?;
            }
            fix.store(sum.finish(), c.adding(), Epilogue::cast())
        });
        launched.unwrap();
        c.assert_close(0.0, |at| 113.0 + dot(&a, &b, at));
    });
}

/// Item `i` writes `i` to the row that `row_of` picks.
fn scatter<D: Device>(
    device: &mut D,
    out: &mut Data<i32, 2>,
    row_of: fn(i32) -> usize,
) -> Result<D::Report, KernelError> {
    device.launch_shared(0..6, out.view_mut(), |core, mut items, out| {
        let (Pipes { vector, store, .. }, ring) = (core.pipes(), core.ring(Ub, "row", (1, 3), 2)?);
        items.try_for_each(|item| {
            store.copy(
                vector.broadcast(item, (1, 3), ring.next())?,
                out.window((row_of(item), 0), (1, 3))?,
            )
        })
    })
}

#[test]
fn scattered_rows() {
    on_both!(|device| {
        let mut out = Data::output([6, 3], Order::ColumnMajor);
        scatter(device, &mut out, |item| 5 - item as usize).unwrap();
        out.assert_close(0.0, |[i, _]| 5.0 - i as f64);
    });
}

#[test]
fn colliding_writes_are_reported_on_both_devices() {
    let mut out = Data::output([1, 3], Order::RowMajor);
    for threads in [1, 2, 5] {
        let error = on_threads(threads, || scatter(&mut Cpu::new(), &mut out, |_| 0)).unwrap_err();
        assert!(matches!(misuse(&error), Misuse::Collision { row: 0, column: 0, .. }), "{error}");
    }
    let error = scatter(&mut Npu::default(), &mut out, |_| 0).unwrap_err();
    assert!(matches!(error.fault().unwrap().kind, FaultKind::CoreConflict { .. }), "{error}");
}

#[test]
fn a_core_reads_its_own_writes() {
    on_both!(|device| {
        let mut out = Data::<f32, 2>::output([4, 3], Order::RowMajor);
        let launched = device.launch_shared([0, 2], out.view_mut(), |core, mut rows, out| {
            let (Pipes { load, vector, store, .. }, tile) =
                (core.pipes(), core.buffer(Ub, "tile", (2, 3))?);
            rows.try_for_each(|row| {
                let mine = out.window((row, 0), (2, 3))?;
                vector.broadcast(5.0, (1, 2), &tile).and(core.barrier())?;
                store.copy(&tile, mine.window((0, 0), (1, 2))?).and(core.barrier())?;
                store.copy(&tile, mine.window((0, 1), (1, 2))?.adding()).and(core.barrier())?;
                load.copy(&mine, &tile).and(core.barrier())?;
                store.copy(&tile, mine.adding()).and(core.barrier())
            })
        });
        launched.unwrap();
        out.assert_close(0.0, |[i, j]| {
            2.0 * if i % 2 == 0 { [5.0, 10.0, 118.0][j] } else { 113.0 }
        });
    });
}

#[test]
fn the_cpu_tells_each_contact_between_cores_apart() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Touch {
        Read,
        Write,
        Add,
    }
    use Touch::*;
    let mut programs = vec![vec![Read, Add], vec![Add, Read]];
    programs.extend([Read, Write, Add].map(|touch| vec![touch]));
    for (first, second) in programs.iter().flat_map(|a| programs.iter().map(move |b| (a, b))) {
        // The two windows share the column `overlap`, if there is one.
        for overlap in [None, Some(299)] {
            let mut out = Data::<f32, 2>::output([2, 600], Order::RowMajor);
            let items = [(first, 0), (second, overlap.unwrap_or(300))];
            let outcome = Cpu::new().launch_shared(items, out.view_mut(), |core, items, out| {
                let (Pipes { load, store, .. }, tile) =
                    (core.pipes(), core.buffer(Ub, "tile", (1, 300))?);
                for (touches, column) in items {
                    let part = out.window((1, column), (1, 300))?;
                    touches.iter().try_for_each(|touch| match touch {
                        Read => load.copy(&part, tile),
                        Write => store.copy(tile, &part),
                        Add => store.copy(tile, part.adding()),
                    })?;
                }
                Ok(())
            });
            let commutes = first == second && matches!(first[..], [Read] | [Add]);
            match outcome {
                Ok(()) => assert!(overlap.is_none() || commutes, "{first:?} {second:?}"),
                Err(error) => assert!(
                    !commutes
                        && matches!(misuse(&error), Misuse::Collision { row: 1, column: 299, .. }),
                    "{first:?} {second:?}: {error}"
                ),
            }
        }
    }
}

#[test]
fn sums_of_floats_have_the_same_bits_on_any_number_of_threads() {
    let x =
        Data::<f32, 2>::new([200, 700], Order::RowMajor, |at| (noise(1, &at) * 20.0).exp() as f32);
    let total = |threads| {
        let mut out = Data::<f32, 2>::output([1, 700], Order::Scattered);
        let launched = on_threads(threads, || {
            Cpu::new().launch_shared(
                0..200,
                (x.view(), out.view_mut()),
                |core, mut rows, (x, out)| {
                    let (Pipes { load, store, .. }, ring) =
                        (core.pipes(), core.ring(Ub, "row", (1, 700), 2)?);
                    rows.try_for_each(|row| {
                        store.copy(
                            load.copy(x.slice((row, 0), (1, 700))?, ring.next())?,
                            out.adding(),
                        )
                    })
                },
            )
        });
        launched.unwrap();
        out
    };
    total(1).assert_close(1e-5, |[_, j]| 113.0 + (0..200).map(|i| x.at([i, j])).sum::<f64>());
    assert!([2, 3, 7].into_iter().all(|threads| total(threads) == total(1)));
}

#[test]
fn several_outputs_and_an_optional_input() {
    on_both!(|device| for step in [None, Some(&[2_i32][..])] {
        let (mut rows, mut total) = (
            Data::<i32, 2>::output([4, 1], Order::RowMajor),
            Data::<f32, 2>::output([1, 1], Order::RowMajor),
        );
        let operands = (rows.view_mut(), step, total.view_mut());
        let launched =
            device.launch_vector_shared(0..4, operands, |core, items, (rows, step, total)| {
                let Pipes { load, vector, store, .. } = core.pipes();
                let (input, whole, real) = (
                    core.ring(Ub, "in", (1, 1), 1)?,
                    core.ring(Ub, "whole", (1, 1), 1)?,
                    core.ring(Ub, "real", (1, 1), 1)?,
                );
                for item in items {
                    let value = match step {
                        Some(step) => {
                            vector.mul(load.copy(step, input.next())?, item, whole.next())?
                        }
                        None => vector.broadcast(item, (1, 1), whole.next())?,
                    };
                    store.copy(value, rows.window((item as usize, 0), (1, 1))?)?;
                    store.copy(vector.broadcast(0.5, (1, 1), real.next())?, total.adding())?;
                }
                Ok(())
            });
        launched.unwrap();
        rows.assert_close(0.0, |[i, _]| i as f64 * step.map_or(1.0, |_| 2.0));
        total.assert_close(0.0, |_| 115.0);
    });
}
