//! Many cores and one output.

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
fn colliding_writes_land_in_core_order_on_the_cpu_and_are_reported_on_the_npu() {
    let mut out = Data::output([1, 3], Order::RowMajor);
    scatter(&mut Cpu::new(), &mut out, |_| 0).unwrap();
    out.assert_close(0.0, |_| 5.0);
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
