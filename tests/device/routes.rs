//! Every copy route and format, with each width of element.

use tile_algebra::device::{Pixels, Start};
use tile_algebra::prelude::*;

use crate::support::*;

const SHAPE: (usize, usize) = (19, 37);

#[test]
fn every_type_through_ub() {
    fn check<T: tile_algebra::device::Element + Number>() {
        for order in ORDERS {
            let x = Data::<T, 2>::random(SHAPE.into(), order, 1, 100.0);
            assert_writes::<T>(
                x.shape,
                0.0,
                |at| x.at(at),
                |core, out| {
                    let Pipes { load, store, .. } = core.pipes();
                    store.copy(load.copy(x.view(), core.ring(Ub, "x", (32, 48), 1)?.next())?, out)
                },
            );
        }
    }
    let checks: [fn(); _] = [
        check::<i8>,
        check::<u8>,
        check::<i16>,
        check::<u16>,
        check::<i32>,
        check::<u32>,
        check::<i64>,
        check::<u64>,
        check::<f16>,
        check::<bf16>,
        check::<f32>,
    ];
    checks.iter().for_each(|check| check());
}

/// Global → UB → UB → L1 → UB → global, in one format.
macro_rules! round_trip {
    ($type:ty, $ub:expr, $l1:expr) => {{
        let x = Data::<$type, 2>::random(SHAPE.into(), Order::RowMajor, 1, 100.0);
        assert_writes::<$type>(
            x.shape,
            0.0,
            |at| x.at(at),
            |core, out| {
                let Pipes { load, feed, vector, store, .. } = core.pipes();
                let (first, second) =
                    (core.ring($ub, "first", SHAPE, 1)?, core.ring($ub, "second", SHAPE, 1)?);
                let (staged, last) =
                    (core.ring($l1, "staged", SHAPE, 1)?, core.ring($ub, "last", SHAPE, 1)?);
                let tile = vector.copy(load.copy(x.view(), first.next())?, second.next())?;
                store.copy(feed.copy(store.copy(tile, staged.next())?, last.next())?, out)
            },
        );
    }};
}

#[test]
fn formats_are_kept_between_ub_and_l1() {
    round_trip!(i8, Ub, L1.nd());
    round_trip!(f16, Ub.dn(), L1.dn());
    round_trip!(f32, Ub.nz(), L1);
}

#[test]
fn l1_to_ub_after_packing() {
    let x = Data::<bf16, 2>::random(SHAPE.into(), Order::ColumnMajor, 1, 100.0);
    assert_writes::<bf16>(
        x.shape,
        0.0,
        |at| x.at(at),
        |core, out| {
            let Pipes { load, feed, store, .. } = core.pipes();
            let (staged, ub) =
                (core.ring(L1, "staged", SHAPE, 1)?, core.ring(Ub.nz(), "ub", SHAPE, 1)?);
            store.copy(feed.copy(load.copy(x.view(), staged.next())?, ub.next())?, out)
        },
    );
}

#[test]
fn transposing_routes_keep_logical_coordinates() {
    let (a, b) = (
        Data::<f16, 2>::random([19, 37], Order::RowMajor, 1, 1.0),
        Data::<f16, 2>::random([21, 37], Order::RowMajor, 2, 1.0),
    );
    let expected = |[j, i]: [usize; 2]| (0..37).map(|k| a.at([i, k]) * b.at([j, k])).sum();
    assert_writes::<f32>([21, 19], 1e-5, expected, |core, out| {
        let (Pipes { load, feed, cube, fix, store, .. }, room) = (core.pipes(), (48, 48));
        let (a_ub, a1) = (core.ring(Ub.zn(), "a", room, 1)?, core.ring(L1.zn(), "a1", room, 1)?);
        let (b1, c0) = (core.ring(L1, "b1", room, 1)?, core.ring(L0C, "c0", room, 1)?);
        let (a0, b0) = (core.ring(L0A, "a0", room, 1)?, core.ring(L0B, "b0", room, 1)?);
        let lhs =
            feed.copy(store.copy(load.copy(a.view(), a_ub.next())?, a1.next())?, a0.next())?;
        let rhs = feed.copy(load.copy(b.view().transpose(), b1.next())?, b0.next())?;
        let mut sum = cube.zeroed(c0.next(), (19, 21));
        cube.mma(&mut sum, lhs, rhs)?;
        fix.store(sum.finish(), out.transpose(), Epilogue::cast())
    });
}

#[test]
fn batches_move_in_one_copy() {
    let (a, b) = (
        Data::<f32, 3>::random([3, 5, 9], Order::Scattered, 1, 1.0),
        Data::<f32, 3>::random([3, 9, 7], Order::RowMajor, 2, 1.0),
    );
    for npu in [false, true] {
        let mut c = Data::<f32, 3>::output([3, 5, 7], Order::ColumnMajor);
        on_one_core(npu, c.view_mut(), |core, out| {
            let Pipes { load, feed, cube, fix, .. } = core.pipes();
            let (a1, a0) =
                (core.ring(L1, "a1", (3, 5, 9), 1)?, core.ring(L0A, "a0", (3, 5, 9), 1)?);
            let (b1, b0) =
                (core.ring(L1.zn(), "b1", (3, 9, 7), 1)?, core.ring(L0B, "b0", (3, 9, 7), 1)?);
            let c0 = core.buffer(L0C, "c0", (3, 5, 7))?;
            let lhs = feed.copy(load.copy(a.view(), a1.next())?, a0.next())?;
            let rhs = feed.copy(load.copy(b.view(), b1.next())?, b0.next())?;
            (0..3).try_for_each(|p| {
                cube.mma_into(lhs.batch(p)?, rhs.batch(p)?, c0.batch(p)?, Start::Zero)
            })?;
            let id = core.reserve_flag(cube, fix);
            cube.set_flag(fix, id)?;
            fix.wait_flag(cube, id)?;
            fix.store(&c0, out, Epilogue::cast())
        })
        .unwrap();
        c.assert_close(1e-5, |[p, i, j]| (0..9).map(|k| a.at([p, i, k]) * b.at([p, k, j])).sum());
    }
}

#[test]
fn padding_on_the_way_into_ub() {
    let x = Data::<i16, 2>::random([3, 5], Order::RowMajor, 1, 100.0);
    assert_writes::<i16>(
        [3, 23],
        0.0,
        |[i, j]| if (2..7).contains(&j) { x.at([i, j - 2]) } else { -7.0 },
        |core, out| {
            let Pipes { load, store, .. } = core.pipes();
            store.copy(
                load.copy_padded(x.view(), (2, 16), -7, core.ring(Ub, "x", (3, 32), 1)?.next())?,
                out,
            )
        },
    );
}

#[test]
fn swizzled_views() {
    let layout = Swizzle::<2, 0, 3>.over(row_major((8, 8)));
    let x = Owned::from_fn(layout, |(i, j)| (8 * i + j) as f32).unwrap();
    assert_writes::<f32>(
        [8, 8],
        0.0,
        |[i, j]| (8 * i + j) as f64,
        |core, out| {
            let Pipes { load, store, .. } = core.pipes();
            store.copy(load.copy(&x, core.ring(Ub, "x", (8, 8), 1)?.next())?, out)
        },
    );
}

/// The example of the architecture's manual: 32 channels of 5 × 5 pixels under a padded 3 × 3 filter.
#[test]
fn img2col_follows_its_law() {
    let map = Data::<f16, 3>::random([32, 5, 5], Order::RowMajor, 1, 1.0);
    let identity = Data::new([48, 48], Order::RowMajor, |[i, j]| f16::from(u8::from(i == j)));
    let expected = |[row, column]: [usize; 2]| {
        let (row, column) = (row + 16, column + 128);
        let (c0, kw, kh, c1) = (column % 16, column / 16 % 3, column / 48 % 3, column / 144);
        let (y, x) = ((row / 5 + kh).wrapping_sub(1), (row % 5 + kw).wrapping_sub(1));
        if y < 5 && x < 5 { map.at([16 * c1 + c0, y, x]) } else { 0.0 }
    };
    assert_writes::<f32>([9, 48], 0.0, expected, |core, out| {
        let (Pipes { load, feed, cube, fix, .. }, room) = (core.pipes(), (48, 48));
        let (x1, x0) =
            (core.ring(L1.nc1hwc0(), "x1", (25, 32), 1)?, core.ring(L0A, "x0", room, 1)?);
        let (b1, b0, c0) = (
            core.ring(L1.zn(), "b1", room, 1)?,
            core.ring(L0B, "b0", room, 1)?,
            core.ring(L0C, "c0", room, 1)?,
        );
        // The slot has held a transposed operand before.
        let a1 = core.ring(L1, "a1", room, 1)?;
        drop(feed.copy(load.copy(identity.view().transpose(), a1.next())?, x0.next())?);
        let window = Img2Col::new((3, 3)).padding((1, 1), (1, 1));
        let lhs = feed.img2col(
            load.copy(Pixels(map.view()), x1.next())?,
            window,
            (16, 128),
            room,
            x0.next(),
        )?;
        let mut sum = cube.zeroed(c0.next(), lhs.extent());
        cube.mma(&mut sum, lhs, feed.copy(load.copy(identity.view(), b1.next())?, b0.next())?)?;
        fix.store(sum.finish(), out, Epilogue::cast())
    });
}

/// On the CPU a copy into L0A is put off, and a whole-buffer copy into L1 changes the storage's form.
#[test]
fn refilling_l1_changes_neither_l0_nor_the_rest_of_the_buffer() {
    let [old, new] = [([32, 16], 1), ([16, 16], 2)]
        .map(|(shape, seed)| Data::<f32, 2>::random(shape, Order::RowMajor, seed, 1.0));
    let b = Data::<f32, 2>::random([16, 16], Order::RowMajor, 3, 1.0);
    let expected = |[i, j]: [usize; 2]| {
        dot(&old, &b, [i, j]) + dot(if i < 16 { &new } else { &old }, &b, [i, j])
    };
    assert_writes::<f32>([32, 16], 1e-5, expected, |core, out| {
        let (Pipes { load, feed, cube, fix, .. }, room) = (core.pipes(), (32, 16));
        let (a1, early, late) = (
            core.buffer(L1, "a1", room)?,
            core.buffer(L0A, "early", room)?,
            core.buffer(L0A, "late", room)?,
        );
        let (b1, b0, c0) = (
            core.buffer(L1.zn(), "b1", room)?,
            core.buffer(L0B, "b0", room)?,
            core.buffer(L0C, "c0", room)?,
        );
        let steps: [&dyn Fn() -> Result<(), KernelError>; _] = [
            &|| load.copy(old.view(), &a1).and(load.copy(b.view(), &b1)),
            &|| feed.copy(&a1, &early).and(feed.copy(&b1, &b0)),
            &|| load.copy(new.view(), &a1),
            &|| feed.copy(a1.window((0, 0), room)?, &late),
            &|| cube.mma_into(&early, &b0, &c0, Start::Zero),
            &|| cube.mma_into(&late, &b0, &c0, Start::Accumulate),
        ];
        steps.iter().try_for_each(|step| step().and(core.barrier()))?;
        fix.store(&c0, out, Epilogue::cast())
    });
}

#[test]
fn a_ring_lends_as_many_tiles_as_it_is_deep_in_any_order() {
    let rows = [[1, 2], [10, 20], [100, 200]];
    assert_writes::<i32>(
        [1, 2],
        0.0,
        |[_, j]| [101.0, 202.0][j],
        |core, out| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (input, output) =
                (core.ring(Ub, "input", (1, 2), 2)?, core.ring(Ub, "output", (1, 2), 1)?);
            let kept = load.copy(&rows[0][..], input.next())?;
            drop(input.next());
            drop(load.copy(&rows[1][..], input.next())?);
            store
                .copy(vector.add(kept, load.copy(&rows[2][..], input.next())?, output.next())?, out)
        },
    );
}
