//! Random kernels of rings and scratch tiles alone. None may draw a report, and each device must agree with plain Rust.

use std::sync::Mutex;

use tile_algebra::device::place::UbNz;
use tile_algebra::device::{Feed, Fix, Load, Ring, Store, Vector};
use tile_algebra::npu::{Chip, Npu};
use tile_algebra::prelude::*;

/// Large enough for the CPU to put off copies and stores.
const SHAPE: (usize, usize) = (16, 32);
const SIZE: usize = SHAPE.0 * SHAPE.1;
const PHASES: usize = 5;
const STEPS: usize = 60;

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn extent(&mut self) -> (usize, usize) {
        ([16, 16, 9, 1][self.below(4)], [32, 32, 32, 20][self.below(4)])
    }

    fn pick<'a, T>(&mut self, list: &'a [T]) -> Option<&'a T> {
        list.get(self.below(list.len().max(1)))
    }

    fn take<T>(&mut self, list: &mut Vec<T>) -> Option<T> {
        (!list.is_empty()).then(|| list.remove(self.below(list.len())))
    }
}

/// A tile, what it should hold, and which kind of ring it is from.
struct Held<'r, At = Ub, P = Vector> {
    tile: LocalTile<'r, f32, At, P>,
    values: Vec<f32>,
    ring: usize,
}

/// The rings of one vector core.
#[derive(Default)]
struct Rings<'c> {
    input: Option<Ring<'c, f32, Ub, Load, Vector>>,
    sums: Option<Ring<'c, f32, Ub, Fix, Vector>>,
    own: Option<Ring<'c, f32, Ub, Vector, Vector>>,
    output: Option<Ring<'c, f32, Ub, Vector, Store>>,
    packed: Option<Ring<'c, f32, UbNz, Vector, Store>>,
    left: Option<Ring<'c, f32, L1, Store, Feed>>,
    depths: [usize; 6],
}

const INPUT: usize = 0;
const SUMS: usize = 1;
const OWN: usize = 2;
const OUTPUT: usize = 3;
const PACKED: usize = 4;
const LEFT: usize = 5;
const SCRATCH: usize = 6;

impl<'c> Rings<'c> {
    /// Drops a ring, and makes it again if there is a `depth`.
    fn renew(&mut self, core: Core<'c>, kind: usize, depth: usize) -> Result<(), KernelError> {
        macro_rules! renew {
            ($ring:ident, $place:expr) => {{
                self.$ring = None;
                if depth > 0 {
                    self.$ring = Some(core.ring($place, stringify!($ring), SHAPE, depth)?);
                }
            }};
        }
        match kind {
            INPUT => renew!(input, Ub),
            SUMS => renew!(sums, Ub),
            OWN => renew!(own, Ub),
            OUTPUT => renew!(output, Ub),
            PACKED => renew!(packed, Ub.nz()),
            _ => renew!(left, L1),
        }
        self.depths[kind] = depth;
        Ok(())
    }
}

/// The tiles of one vector core.
#[derive(Default)]
struct Tiles<'r> {
    vector: Vec<Held<'r>>,
    store: Vec<Held<'r, Ub, Store>>,
    feed: Vec<Held<'r, L1, Feed>>,
}

impl Tiles<'_> {
    fn count(&self, ring: usize) -> usize {
        match ring {
            OUTPUT => self.store.len(),
            LEFT => self.feed.len(),
            _ => self.vector.iter().filter(|held| held.ring == ring).count(),
        }
    }
}

fn next<'r, At, P, C>(
    ring: &'r Option<Ring<'_, f32, At, P, C>>,
) -> tile_algebra::device::Slot<'r, f32, At, P, C> {
    ring.as_ref().expect("it has a free slot").next()
}

fn element(row: usize, column: usize) -> f32 {
    ((row * 7 + column * 3) % 23) as f32
}

/// Returns what the kernel stored, and what it should have.
fn run<D: Device>(device: &mut D, seed: u64) -> Result<[Vec<f32>; 2], KernelError> {
    let x = Owned::from_fn(row_major((64, SHAPE.1)), |(i, j)| element(i, j))?;
    let identity = Owned::from_fn(row_major((SHAPE.1, SHAPE.1)), |(i, j)| f32::from(i == j))?;
    let mut y = vec![0.0; PHASES * STEPS * SIZE];
    let expected = Mutex::new(Vec::new());
    device.launch_shared(
        [&mut y[..]],
        (x.view(), identity.view()),
        |core, mut items, (x, identity)| {
            let Pipes { load, feed, cube, fix, vector, store, .. } = core.pipes();
            let (dice, halves) = (&mut Dice(seed), core.vector_cores()?);
            let (y, expected) = (items.next().unwrap(), &mut *expected.lock().unwrap());
            let mut rings = [Rings::default(), Rings::default()];
            let mut kept: [Vec<Held<'_>>; 2] = Default::default();
            for _ in 0..PHASES {
                for _ in 0..dice.below(30) {
                    let half = dice.below(2);
                    let (kind, depth) = (dice.below(6), [0, 1, 1, 2, 2, 2][dice.below(6)]);
                    rings[half].renew(halves[half], kind, depth)?;
                }
                let (b1, a0) =
                    (core.ring(L1.zn(), "b1", (32, 32), 1)?, core.ring(L0A, "a0", SHAPE, 2)?);
                let (b0, c0) =
                    (core.ring(L0B, "b0", (32, 32), 1)?, core.ring(L0C, "c0", SHAPE, 2)?);
                let mut both = [Tiles::default(), Tiles::default()];
                for _ in 0..STEPS {
                    let half = dice.below(2);
                    let (core, rings, tiles) = (halves[half], &rings[half], &mut both[half]);
                    let is_free: [bool; 6] =
                        std::array::from_fn(|ring| tiles.count(ring) < rings.depths[ring]);
                    let source = match dice.below(4) {
                        0 => dice.pick(&kept[half]),
                        _ => dice.pick(&tiles.vector),
                    };
                    let source =
                        source.map(|held| (&held.tile, held.values.clone(), held.tile.extent()));
                    let step = dice.below(3) as f32;
                    let stepped = |values: &[f32]| {
                        values.iter().map(|value| value + step).collect::<Vec<_>>()
                    };
                    match (dice.below(16), source) {
                        (0 | 1, _) if is_free[INPUT] => {
                            let (top, extent @ (rows, columns)) = (dice.below(48), dice.extent());
                            let (slot, cut) = (next(&rings.input), rows / 2);
                            let tile = if dice.below(3) > 0 {
                                load.copy(x.slice((top, 0), extent)?, slot)?
                            } else {
                                for (first, count) in [(cut, rows - cut), (0, cut)] {
                                    let part = (count, columns);
                                    load.copy(
                                        x.slice((top + first, 0), part)?,
                                        slot.window((first, 0), part)?,
                                    )?;
                                }
                                if dice.below(4) == 0 {
                                    continue;
                                }
                                slot.finish(extent)?
                            };
                            let values = (0..rows * columns)
                                .map(|i| element(top + i / columns, i % columns));
                            tiles.vector.push(Held { tile, values: values.collect(), ring: INPUT });
                        }
                        (2, Some((from, values, _))) if is_free[OWN] => {
                            let tile = vector.copy(from, next(&rings.own))?;
                            tiles.vector.push(Held { tile, values, ring: OWN });
                        }
                        (3, Some((from, values, _))) => {
                            let tile = core.scratch("scratch", SHAPE)?;
                            vector.cast(from, &tile)?;
                            kept[half].push(Held { tile, values, ring: SCRATCH });
                        }
                        (4 | 5, Some((from, values, extent))) if is_free[OUTPUT] => {
                            let (slot, values) = (next(&rings.output), stepped(&values));
                            let tile = match dice.below(3) {
                                _ if step == 0.0 => vector.cast(from, slot)?,
                                0 => vector.add(from.reinterpret::<f32>(extent)?, step, slot)?,
                                _ => vector.add(from, step, slot)?,
                            };
                            tiles.store.push(Held { tile, values, ring: OUTPUT });
                        }
                        (6 | 7, _) => {
                            let Some(Held { tile, values, .. }) = dice.pick(&tiles.store) else {
                                continue;
                            };
                            let to = &mut y[expected.len()..][..values.len()];
                            store.copy(tile, ViewMut::new(to, row_major(tile.extent()))?)?;
                            expected.extend(values);
                            drop((dice.below(2) == 0).then(|| dice.take(&mut tiles.store)));
                        }
                        (8, Some((from, values, _))) if is_free[PACKED] && is_free[LEFT] => {
                            let tile = store
                                .copy(vector.pack(from, next(&rings.packed))?, next(&rings.left))?;
                            tiles.feed.push(Held { tile, values, ring: LEFT });
                        }
                        (9 | 10, _) if is_free[SUMS] => {
                            let from = &both[dice.below(2)].feed;
                            let Some(Held { tile, values, .. }) = dice.pick(from) else {
                                continue;
                            };
                            let extent @ (_, columns) = tile.extent();
                            let right =
                                load.copy(identity.slice((0, 0), (columns, columns))?, b1.next())?;
                            let mut sum = cube.zeroed(c0.next(), extent);
                            cube.mma(
                                &mut sum,
                                feed.copy(tile, a0.next())?,
                                feed.copy(right, b0.next())?,
                            )?;
                            let (sum, slot, values) =
                                (sum.finish(), next(&rings.sums), values.clone());
                            let tile = if dice.below(2) == 0 {
                                fix.store(sum, slot, Epilogue::cast())?
                            } else {
                                fix.store(sum, slot.window((0, 0), extent)?, Epilogue::cast())?;
                                if dice.below(4) == 0 {
                                    continue;
                                }
                                slot.finish(extent)?
                            };
                            both[half].vector.push(Held { tile, values, ring: SUMS });
                        }
                        (11, Some((from, values, (rows, columns)))) => {
                            let (row, column) = (dice.below(rows), dice.below(columns));
                            assert_eq!(
                                core.read(from, (row, column))?,
                                values[row * columns + column],
                                "seed {seed}"
                            );
                        }
                        (12 | 13, _) => {
                            let (in_kept, index) = (dice.below(3) == 0, dice.below(4));
                            let (tile, values) = match (
                                kept[half].get_mut(index),
                                tiles.vector.get_mut(index / 2),
                            ) {
                                (Some(held), _) if in_kept => (&held.tile, &mut held.values),
                                (_, Some(held)) => (&held.tile, &mut held.values),
                                _ => continue,
                            };
                            let (rows, columns) = tile.extent();
                            if dice.below(3) == 0 {
                                let (row, column) = (dice.below(rows), dice.below(columns));
                                core.write(tile, (row, column), step)?;
                                values[row * columns + column] = step;
                                continue;
                            } else if columns == SHAPE.1 && dice.below(2) == 0 {
                                let view = tile.reinterpret::<f32>((2 * rows, columns / 2))?;
                                vector.add(view, step, view)?;
                            } else {
                                vector.add(tile, step, tile)?;
                            }
                            *values = stepped(values);
                        }
                        (14, _) => drop(dice.take(&mut tiles.vector)),
                        (15, _) => match dice.below(3) {
                            0 => drop(dice.take(&mut tiles.store)),
                            1 => drop(dice.take(&mut tiles.feed)),
                            _ => drop(dice.take(&mut kept[half])),
                        },
                        _ => {}
                    }
                }
            }
            Ok(())
        },
    )?;
    let expected = expected.into_inner().unwrap();
    y.truncate(expected.len());
    Ok([y, expected])
}

#[test]
fn random_kernels_of_rings_pass_and_compute_what_they_say() {
    for seed in 0..40 {
        let check = |name: &str, outcome: Result<[Vec<f32>; 2], KernelError>| {
            let [found, expected] =
                outcome.unwrap_or_else(|error| panic!("seed {seed} on {name}: {error}"));
            assert!(found == expected, "seed {seed} on {name}: wrong values");
        };
        #[cfg(feature = "cpu")]
        check("the CPU", run(&mut Cpu::new(), seed));
        for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
            check(chip.name(), run(&mut Npu::new(chip.clone()), seed));
        }
    }
}
