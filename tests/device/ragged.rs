//! What depends on how the work happens to divide: edges of extent 1, and the items that a core gets.

use tile_algebra::device::Misuse;
use tile_algebra::prelude::*;

use crate::support::*;

type Step = fn(Core<'_>, &LocalTile<f32>, &LocalTile<f32>) -> Result<(), KernelError>;

/// Sums ones in tiles of 4 × 64, with `add` putting each tile into the totals.
fn sum_of_ones(npu: bool, shape: [usize; 2], add: Step) -> Result<f32, KernelError> {
    let (x, mut y) = (Data::filled(shape, Order::RowMajor, 1.0_f32), [0.0]);
    on_one_core(npu, &mut y, |core, y| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) = (core.ring(Ub, "in", (4, 64), 2)?, core.ring(Ub, "out", (1, 1), 1)?);
        let totals = core.scratch("totals", (4, 64))?;
        vector.broadcast(0.0, (4, 64), &totals)?;
        for (_, tile) in x.view().tiles((4, 64)) {
            add(core, &load.copy(tile, input.next())?, &totals)?;
        }
        let columns = core.scratch("columns", (4, 64))?;
        vector.reduce_columns(Reduction::Sum, &totals, &columns)?;
        store.copy(vector.reduce_rows(Reduction::Sum, &columns, output.next())?, y)
    })?;
    Ok(y[0])
}

#[test]
fn an_edge_of_extent_one_is_never_repeated() {
    let steps: [Step; 5] = [
        |core, tile, totals| core.pipes().vector.add(totals, tile, totals),
        |core, tile, totals| core.pipes().vector.eval(totals.expr() + tile, totals),
        |core, tile, totals| core.pipes().vector.add(totals, tile.window((0, 0), (4, 64))?, totals),
        |core, tile, totals| {
            core.pipes().vector.add(totals, tile.window((0, 0), tile.extent())?, totals)
        },
        |core, tile, totals| {
            let copy = core.scratch("copy", (4, 64))?;
            core.pipes().vector.abs(tile, &copy)?;
            core.pipes().vector.add(&copy, totals, totals)
        },
    ];
    for (npu, add) in [false, true].into_iter().flat_map(|npu| steps.map(|add| (npu, add))) {
        assert_eq!(sum_of_ones(npu, [8, 128], add), Ok(1024.0));
        for shape in [[8, 129], [9, 128]] {
            let error = sum_of_ones(npu, shape, add).unwrap_err();
            assert!(matches!(misuse(&error), Misuse::RaggedBroadcast { .. }), "{error}");
        }
    }
}

#[test]
fn nor_is_an_edge_whose_length_the_kernel_works_out() {
    fn check(device: &mut impl Device) {
        let x = [1.0_f32; 129];
        let outcome = device.launch_vector_shared([()], &x[..], |core, _, x| {
            let Pipes { load, vector, .. } = core.pipes();
            let (input, total) =
                (core.ring(Ub, "in", (1, 64), 2)?, core.scratch("total", (1, 64))?);
            vector.broadcast(0.0, (1, 64), &total)?;
            for first in (0..129).step_by(64) {
                let tile = load.copy(x.slice([first], [64.min(129 - first)])?, input.next())?;
                vector.add(&total, tile, &total)?;
            }
            Ok(())
        });
        assert!(matches!(misuse(&outcome.err().unwrap()), Misuse::RaggedBroadcast { .. }));
    }
    on_both!(|device| check(device));
}

#[test]
fn both_ways_to_accumulate_that_the_report_gives_work() {
    let steps: [Step; 2] = [
        |core, tile, totals| core.pipes().vector.accumulate(Reduction::Sum, tile, totals),
        |core, tile, totals| {
            let part = totals.window((0, 0), tile.extent())?;
            core.pipes().vector.add(part, tile, part)
        },
    ];
    for (npu, add) in [false, true].into_iter().flat_map(|npu| steps.map(|add| (npu, add))) {
        for shape @ [rows, columns] in [[8, 129], [9, 128], [9, 129], [6, 70], [1, 1]] {
            assert_eq!(sum_of_ones(npu, shape, add), Ok((rows * columns) as f32));
        }
    }
}

#[test]
fn what_is_one_by_construction_repeats_from_a_larger_buffer() {
    let x = Data::<f32, 2>::new([3, 2], Order::RowMajor, |[i, j]| (10 * i + j) as f32);
    assert_writes::<f32>(
        [3, 2],
        0.0,
        |[i, j]| (10 * i + j + 100 * (j + 1) + 10 * i + 1 + 1000 * i) as f64,
        |core, out| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (input, output, max) = (
                core.ring(Ub, "in", (8, 8), 3)?,
                core.ring(Ub, "out", (8, 8), 1)?,
                core.scratch("max", (8, 8))?,
            );
            let (x, row) =
                (load.copy(x.view(), input.next())?, load.copy(&[100.0_f32, 200.0], input.next())?);
            let column = load
                .copy(View::new(&[0.0_f32, 1e3, 2e3], row_major(ints!((3, 1))))?, input.next())?;
            vector.reduce_rows(Reduction::Max, &x, &max)?;
            vector.add(&max, &column, &max)?;
            store.copy(vector.eval(x.expr() + &row + &max, output.next())?, out)
        },
    );
}

#[test]
fn items_that_are_left_end_the_launch() {
    fn check(device: &mut impl Device) {
        let left = |outcome: Result<_, KernelError>| {
            matches!(misuse(&outcome.unwrap_err()), Misuse::ItemsLeft { core: 0, .. })
        };
        assert!(left(device.launch(0..1000, |_, mut items| Ok(_ = items.next()))));
        assert!(left(device.launch_vector(0..1, |_, _| Ok(()))));
        assert!(left(device.launch([(); 1000], |_, _| Ok(()))));
        assert!(device.launch([()], |_, _| Ok(())).is_ok());
        assert!(device.launch(0..1000, |_, items| Ok(_ = items.clone().last())).is_ok());
    }
    on_both!(|device| check(device));
}
