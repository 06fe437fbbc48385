//! Kernels as a user writes them, with one vector operation for each step, and their fixed costs.

use std::hint::black_box;

use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, SumSquare};
use tile_algebra::prelude::*;

use crate::kernels::for_each_row;
use crate::limits::Limit;
use crate::race::{Outcome, Row, race, values};

pub const ROWS: &[Row] = &[
    Row::new("rms-norm", Limit::copying(16.0), || rms_norm([4096, 1024])),
    Row::new("vector-instruction", Limit::MultiplyAdds(TINY), instruction),
    Row::new("launch", Limit::MultiplyAdds(TINY), || additions(1, 1)),
    Row::nearby("launch-8-items", || additions(8, 1)),
    Row::nearby("rms-norm-one-row", || rms_norm([1, 576])),
];

const EPSILON: f32 = 1e-5;
/// The elements of a tile whose arithmetic takes next to no time.
const TINY: usize = 16;

fn rms_norm_kernel<D: Device>(
    device: &mut D,
    x: View<f32, impl FixedRank>,
    gamma: &[f32],
    y: ViewMut<f32, impl FixedRank>,
) -> Result<D::Report, KernelError> {
    let band = (8, gamma.len());
    let x = x.try_tiles(band)?;
    device.launch_vector(y.try_tiles_mut(band)?, |core, bands| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let (input, output) = (core.ring(Ub, "input", band, 2)?, core.ring(Ub, "output", band, 2)?);
        let weights = core.ring(Ub, "gamma", (1, band.1), 1)?;
        let work = core.scratch::<f32>("work", band)?;
        let root = core.scratch::<f32>("root", (band.0, 1))?;
        let gamma = load.copy(gamma, weights.next())?;
        for (at, out) in bands {
            let tile = load.copy(x.tile(at), input.next())?;
            vector.mul(&tile, &tile, &work)?;
            vector.reduce_rows(Reduction::Sum, &work, &root)?;
            vector.div(&root, band.1 as f32, &root)?;
            vector.add(&root, EPSILON, &root)?;
            vector.sqrt(&root, &root)?;
            vector.div(tile, &root, &work)?;
            store.copy(vector.mul(&work, &gamma, output.next())?, out)?;
        }
        Ok(())
    })
}

fn rms_norm([rows, width]: [usize; 2]) -> Outcome {
    let (input, gamma) = (values::<f32>(rows * width, 1), values::<f32>(width, 2));
    let (mut device, layout) = (Cpu::new(), row_major((rows, width)));
    let x = View::new(&input, layout).unwrap();
    race::<f32>(
        rows * width,
        1e-5,
        &mut |out| {
            rms_norm_kernel(&mut device, x, &gamma, ViewMut::new(out, layout).unwrap()).unwrap();
        },
        // SAFETY: `rten` writes only initialised values.
        &mut [("rten-vecmath", &mut |out| unsafe {
            for_each_row(&input, out, width, |row, out| {
                let mean_square = SumSquare::new(row).dispatch() / width as f32;
                let options = NormalizeOptions {
                    scale: (mean_square + EPSILON).sqrt().recip(),
                    element_scale: Some(&gamma),
                    ..NormalizeOptions::default()
                };
                Normalize::new(row, out, options).dispatch();
            });
        })],
    )
}

/// The time of one addition, among so many that the launch does not show.
fn instruction() -> Outcome {
    const COUNT: usize = 10_000;
    let Outcome { ours_ns, peer_ns, peer } = additions(1, COUNT);
    Outcome { ours_ns: ours_ns / COUNT as f64, peer_ns: peer_ns / COUNT as f64, peer }
}

/// One launch, which loads each of `items` tiny rows, adds 1 to it `count` times, and stores it.
fn additions(items: usize, count: usize) -> Outcome {
    let (input, layout, row) =
        (values::<f32>(items * TINY, 1), row_major((items, TINY)), (1, TINY));
    let (mut device, x) = (Cpu::new(), View::new(&input, layout).unwrap().tiles(row));
    let mut launch = |out: &mut [f32]| {
        let y = ViewMut::new(out, layout).unwrap();
        let launched = device.launch_vector(y.tiles_mut(row), |core, rows| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let (input, output) =
                (core.ring(Ub, "input", row, 1)?, core.ring(Ub, "output", row, 1)?);
            for (at, out) in rows {
                let tile = load.copy(x.tile(at), input.next())?;
                for _ in 1..count {
                    vector.add(&tile, 1.0_f32, &tile)?;
                }
                store.copy(vector.add(tile, 1.0_f32, output.next())?, out)?;
            }
            Ok(())
        });
        launched.unwrap();
    };
    let mut plain = |out: &mut [f32]| {
        out.copy_from_slice(&input);
        for _ in 0..count {
            black_box(&mut *out).iter_mut().for_each(|value| *value += 1.0);
        }
    };
    race(items * TINY, 0.0, &mut launch, &mut [("loop", &mut plain)])
}
