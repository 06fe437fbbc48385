//! Slots filled piece by piece, rows loaded by index, and tiles seen under another shape or type.

use tile_algebra::device::{Misuse, OutOfRange, Rounding};
use tile_algebra::npu::FaultKind;
use tile_algebra::prelude::*;

use crate::support::*;

#[test]
fn rows_are_loaded_by_index_into_ub_and_l1() {
    let indices = [7, 0, 1, 2, 2, 19, 18, 3];
    for order in ORDERS {
        let table = Data::<f32, 2>::random([20, 19], order, 1, 1.0);
        assert_writes::<f32>(
            [8, 19],
            0.0,
            |[i, j]| table.at([indices[i], j]),
            |core, y| {
                let (Pipes { load, store, .. }, rows) =
                    (core.pipes(), core.ring(Ub, "rows", (10, 24), 1)?);
                drop(load.gather_rows(table.view(), 0..10, rows.next())?);
                store.copy(load.gather_rows(table.view(), indices, rows.next())?, y)
            },
        );
        let products = |[i, j]: [usize; 2]| dot(&table, &table, [indices[i], j]);
        assert_writes::<f32>([8, 19], 1e-5, products, |core, y| {
            let Pipes { load, feed, cube, fix, .. } = core.pipes();
            let (a1, a0) = (core.ring(L1, "a1", (8, 19), 1)?, core.ring(L0A, "a0", (8, 19), 1)?);
            let (b1, b0) =
                (core.ring(L1.zn(), "b1", (19, 19), 1)?, core.ring(L0B, "b0", (19, 19), 1)?);
            let (c0, slot) = (core.ring(L0C, "c0", (8, 19), 1)?, b1.next());
            for (first, count) in [(12, 7), (0, 5), (5, 7)] {
                load.copy(
                    table.view().slice((0, first), (19, count)),
                    slot.window((0, first), (19, count))?,
                )?;
            }
            let lhs = feed.copy(load.gather_rows(table.view(), indices, a1.next())?, a0.next())?;
            let mut sum = cube.zeroed(c0.next(), (8, 19));
            cube.mma(&mut sum, lhs, feed.copy(slot.finish((19, 19))?, b0.next())?)?;
            fix.store(sum.finish(), y, Epilogue::cast())
        });
    }
}

#[test]
fn an_index_beyond_the_rows_is_named() {
    for npu in [false, true] {
        let outcome = on_one_core(npu, (), |core, ()| {
            let table = View::new(&[0; 6], row_major((3, 2)))?;
            core.pipes().load.gather_rows(table, [2, usize::MAX], core.buffer(Ub, "rows", (2, 2))?)
        });
        assert!(matches!(
            misuse(&outcome.unwrap_err()),
            Misuse::NoSuchLine { index: usize::MAX, count: 3, .. }
        ));
    }
}

#[test]
fn a_part_that_is_left_out_reads_as_zero_or_is_reported() {
    let kernel = |core: Core<'_>, y: &mut [f32; 24]| {
        let (Pipes { vector, store, .. }, output) =
            (core.pipes(), core.ring(Ub, "output", (1, 24), 1)?);
        drop(vector.broadcast(9.0, (1, 24), output.next())?);
        let slot = output.next();
        vector.broadcast(1.0, (1, 8), slot.window((0, 0), (1, 8))?)?;
        vector.broadcast(3.0, (1, 8), slot.window((0, 16), (1, 8))?)?;
        store.copy(slot.finish((1, 24))?, y)
    };
    let mut y = [5.0; 24];
    on_one_core(false, &mut y, kernel).unwrap();
    assert_eq!(y, std::array::from_fn(|i| [1.0, 0.0, 3.0][i / 8]));
    let error = on_one_core(true, &mut y, kernel).unwrap_err();
    assert!(
        matches!(&error.fault().unwrap().kind, FaultKind::Unwritten { position, .. } if position.column == 8)
    );
}

#[test]
fn a_reshaped_tile_shares_its_bytes() {
    // Each group of 32 loses its mean. The last band is ragged.
    let x = Data::<f32, 2>::random([11, 64], Order::RowMajor, 1, 1.0);
    let mean = |i, j: usize| (0..32).map(|k| x.at([i, j / 32 * 32 + k])).sum::<f64>() / 32.0;
    on_both!(|device| {
        let mut y = Data::<f32, 2>::output(x.shape, Order::RowMajor);
        let outcome =
            device.launch_vector_shared([y.view_mut()], x.view(), |core, mut outputs, x| {
                let (Pipes { load, vector, store, .. }, y) =
                    (core.pipes(), outputs.next().unwrap());
                let (input, output) =
                    (core.ring(Ub, "input", (8, 64), 1)?, core.ring(Ub, "output", (8, 64), 1)?);
                for ((band, _), out) in y.tiles_mut((8, 64)) {
                    let (tile, sums) = (
                        load.copy(x.slice((8 * band, 0), (8, 64))?, input.next())?,
                        core.scratch("sums", (16, 1))?,
                    );
                    let groups = tile.reinterpret::<f32>((2 * tile.extent().0, 32))?;
                    vector.reduce_rows(Reduction::Sum, groups, &sums)?;
                    vector.eval(groups.expr() - sums.expr() / 32.0, groups)?;
                    store.copy(vector.copy(&tile, output.next())?, out)?;
                }
                Ok(())
            });
        outcome.unwrap();
        y.assert_close(1e-6, |[i, j]| x.at([i, j]) - mean(i, j));
    });
}

#[test]
fn another_type_sees_the_same_bits_and_can_be_cast_in_place() {
    let x = Data::<f32, 2>::random([3, 5], Order::RowMajor, 1, 100.0);
    let halves =
        |[i, j]: [usize; 2]| f64::from((x.get([i, j / 2]) as i32 >> (16 * (j % 2))) as i16);
    assert_writes::<i16>([3, 10], 0.0, halves, |core, y| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) =
            (core.ring(Ub, "input", (4, 7), 1)?, core.ring(Ub, "output", (3, 10), 1)?);
        let tile = load.copy(x.view(), input.next())?;
        vector.cast_with(
            Rounding::Truncate,
            OutOfRange::Saturate,
            &tile,
            tile.reinterpret::<i32>((3, 5))?,
        )?;
        store.copy(vector.copy(tile.reinterpret::<i16>((3, 10))?, output.next())?, y)
    });
}

#[test]
fn a_shape_that_a_chip_would_pad_differently_is_refused() {
    let cases = [
        ((2, 8), (2, 8), (3, 8), "the bytes of the new shape must be 64, but is 96"),
        ((2, 8), (2, 8), (4, 4), "the bytes of a new row must be a multiple of 32, but is 16"),
        ((2, 4), (2, 4), (1, 8), "the bytes of an old row must be a multiple of 32, but is 16"),
        (
            (2, 16),
            (2, 8),
            (1, 16),
            "the valid columns of a tile whose rows change must be 16, but is 8",
        ),
    ];
    for (npu, (room, extent, shape, expected)) in
        [false, true].into_iter().flat_map(|npu| cases.map(|case| (npu, case)))
    {
        let outcome = on_one_core(npu, (), |core, ()| {
            let tile = core.scratch::<f32>("tile", room)?;
            core.pipes().vector.broadcast(0.0, extent, &tile)?;
            tile.reinterpret::<u32>(shape).map(drop)
        });
        assert_eq!(misuse(&outcome.unwrap_err()).to_string(), expected);
    }
}

#[test]
fn the_checker_follows_the_bytes_through_a_view() {
    let overlap = on_one_core(true, (), |core, ()| {
        let x = core.buffer::<f32, _>(Ub, "x", (2, 16))?;
        core.pipes()
            .vector
            .exp(x.reinterpret::<f32>((4, 8))?.window((0, 0), (2, 8))?, x.window((0, 8), (2, 8))?)
    });
    assert!(matches!(overlap.unwrap_err().fault().unwrap().kind, FaultKind::Overlap { .. }));
    let race = on_one_core(true, (), |core, ()| {
        let (Pipes { load, vector, .. }, x) =
            (core.pipes(), core.buffer::<f32, _>(Ub, "x", (1, 16))?);
        let bits = x.reinterpret::<i32>((2, 8))?.row(1)?;
        load.copy(&[1.0; 16], x).and(vector.add(bits, 1, bits))
    });
    assert!(matches!(race.unwrap_err().fault().unwrap().kind, FaultKind::Race { .. }));
}
