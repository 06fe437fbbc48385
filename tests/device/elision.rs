//! The copies that the CPU skips or puts off, against a model that makes every one.

use tile_algebra::device::Output;
use tile_algebra::prelude::*;

use crate::support::*;

const ROOM: (usize, usize) = (18, 24);

type Pair = (usize, usize);
type Matrix = [[f32; ROOM.1]; ROOM.0];

/// One of three buffers, and an origin in it.
#[derive(Clone, Copy, Debug)]
struct Spot(usize, Pair);

#[derive(Clone, Copy, Debug)]
enum Action {
    Load {
        transposed: bool,
    },
    Copy,
    Add,
    /// Twice the source into a ring, which is stored at the end of the next step, if not at once too.
    Double {
        stores_at_once: bool,
    },
    /// A tile of the input into a ring, doubled into another, with the first freed before the store.
    Pass,
    Store,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    from: Spot,
    to: Spot,
    extent: Pair,
}

fn step(seed: usize, index: usize) -> Step {
    let pick = |field: usize, count: usize| {
        ((noise(seed, &[index, field]) + 1.0) / 2.0 * count as f64) as usize
    };
    let extent = [(18, 18), (16, 16), (16, 17), (3, 5)][pick(0, 4)];
    let spot = |field| match pick(field, 3) {
        0 => Spot(
            pick(field + 1, 3),
            (pick(field + 2, 19 - extent.0), pick(field + 3, 19 - extent.1)),
        ),
        _ => Spot(pick(field + 1, 3), (0, 0)),
    };
    let action = match pick(9, 9) {
        choice @ 0..2 => Action::Load { transposed: choice == 0 && pick(10, 2) == 0 },
        2 | 3 => Action::Copy,
        4 => Action::Add,
        5 => Action::Double { stores_at_once: pick(10, 2) == 0 },
        6 => Action::Pass,
        _ => Action::Store,
    };
    Step { action, from: spot(1), to: spot(5), extent }
}

fn input(i: usize, j: usize) -> f32 {
    (1 + i * ROOM.1 + j) as f32
}

/// What the steps store, in order, each as rows.
fn model(steps: &[Step]) -> Vec<Vec<Vec<f32>>> {
    let (mut buffers, mut stored, mut waiting) = ([Matrix::default(); 3], Vec::new(), None);
    for &Step { action, from: Spot(from, (top, left)), to: Spot(to, at), extent } in steps {
        let old = buffers;
        let value = |i: usize, j: usize| match action {
            Action::Load { transposed: true } => input(top + j, left + i),
            Action::Load { .. } => input(top + i, left + j),
            Action::Pass => 2.0 * input(top + i, left + j),
            Action::Copy | Action::Store => old[from][top + i][left + j],
            Action::Add => old[from][top + i][left + j] + old[to][at.0 + i][at.1 + j],
            Action::Double { .. } => 2.0 * old[from][top + i][left + j],
        };
        let rows: Vec<Vec<f32>> =
            (0..extent.0).map(|i| (0..extent.1).map(|j| value(i, j)).collect()).collect();
        let earlier = waiting.take();
        match action {
            Action::Store | Action::Pass => stored.push(rows),
            Action::Double { stores_at_once } => {
                stored.extend(stores_at_once.then(|| rows.clone()));
                waiting = Some(rows);
            }
            _ => indices(extent.into())
                .for_each(|[i, j]| buffers[to][at.0 + i][at.1 + j] = rows[i][j]),
        }
        stored.extend(earlier);
    }
    stored
}

#[test]
fn random_programs_mean_what_they_would_with_every_copy() {
    let x = Data::<f32, 2>::new([40, 40], Order::RowMajor, |[i, j]| input(i, j));
    let mut cpu = Cpu::new();
    for seed in 0..150 {
        let steps: Vec<Step> = (0..24).map(|index| step(seed, index)).collect();
        let expected = model(&steps);
        let mut y = Data::<f32, 2>::output([48 * ROOM.0, ROOM.1], ORDERS[seed % 5 / 4]);
        let mut view = y.view_mut();
        let mut view = Output::new(&mut view);
        let launched =
            cpu.launch_shared([view.tiles(ROOM).unwrap()], x.view(), |core, mut items, x| {
                let (Pipes { load, vector, store, .. }, mut tiles) =
                    (core.pipes(), items.next().unwrap().into_iter());
                let (input, output) =
                    (core.ring(Ub, "in", ROOM, 1)?, core.ring(Ub, "out", ROOM, 2)?);
                let buffers = [
                    core.buffer::<f32, _>(Ub, "a", ROOM)?,
                    core.buffer(Ub, "b", ROOM)?,
                    core.buffer(Ub, "c", ROOM)?,
                ];
                let (mut next, mut waiting) = (|| tiles.next().unwrap().1, None);
                for &Step { action, from: Spot(from, origin), to: Spot(to, at), extent } in &steps {
                    let (source, window) =
                        (buffers[from].window(origin, extent)?, buffers[to].window(at, extent)?);
                    let (target, earlier) =
                        (if at == (0, 0) { buffers[to] } else { window }, waiting.take());
                    match action {
                        Action::Load { transposed: true } => {
                            load.copy(x.slice(origin, (extent.1, extent.0))?.transpose(), target)?
                        }
                        Action::Load { .. } => load.copy(x.slice(origin, extent)?, target)?,
                        Action::Copy => vector.copy(source, target)?,
                        Action::Add => vector.add(source, window, target)?,
                        Action::Store => store.copy(source, next().window((0, 0), extent)?)?,
                        Action::Pass => {
                            let tile = load.copy(x.slice(origin, extent)?, input.next())?;
                            store.copy(
                                vector.mul(tile, 2.0, output.next())?,
                                next().window((0, 0), extent)?,
                            )?;
                        }
                        Action::Double { stores_at_once } => {
                            let tile =
                                waiting.insert(vector.eval(source.expr() * 2.0, output.next())?);
                            if stores_at_once {
                                store.copy(&*tile, next().window((0, 0), extent)?)?;
                            }
                        }
                    }
                    if let Some(tile) = earlier {
                        store.copy(&tile, next().window((0, 0), tile.extent())?)?;
                    }
                }
                Ok(())
            });
        launched.unwrap();
        for (tile, rows) in expected.iter().enumerate() {
            for [i, j] in indices([rows.len(), rows[0].len()]) {
                assert_eq!(
                    y.get([tile * ROOM.0 + i, j]),
                    rows[i][j],
                    "({i}, {j}) of store {tile}: {steps:?}"
                );
            }
        }
    }
}

#[test]
fn a_load_of_anything_but_an_input_is_made_at_once() {
    let mut y = [0.0_f32; 300];
    let launched = Cpu::new().launch([&mut y], |core, mut rows| {
        let (Pipes { load, store, .. }, ring) = (core.pipes(), core.ring(Ub, "ring", (1, 300), 1)?);
        let mut x = vec![1.0; 300];
        let tile = load.copy(&x, ring.next())?;
        x.fill(2.0);
        store.copy(tile, rows.next().unwrap())
    });
    assert_eq!((launched, y), (Ok(()), [1.0; 300]));
}

#[test]
fn a_reused_cpu_keeps_nothing_of_an_earlier_launch() {
    let mut cpu = Cpu::new();
    let mut run = |written: (usize, usize)| {
        let mut y = Data::<f32, 2>::output([4, 8], Order::RowMajor);
        let launched = cpu.launch([y.view_mut()], |core, mut outputs| {
            let (Pipes { vector, store, .. }, tile) =
                (core.pipes(), core.buffer(Ub, "tile", (4, 8))?);
            vector.broadcast(7.0, written, tile)?;
            store.copy(tile.window((0, 0), (4, 8))?, outputs.next().unwrap())
        });
        launched.unwrap();
        y.assert_close(0.0, |[i, j]| if i < written.0 && j < written.1 { 7.0 } else { 0.0 });
    };
    [(4, 8), (0, 0), (4, 8), (2, 3)].into_iter().for_each(&mut run);
}
