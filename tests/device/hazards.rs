//! Inputs on which other vector units have gone wrong.

use crate::strided::*;
use tile_algebra::prelude::*;

/// The maximum of each row, or of each column.
fn maxima(device: &mut impl Device, x: View<f32, Strided>, of_rows: bool) -> Vec<f32> {
    let [rows, columns] = x.mode_sizes();
    let mut peaks = if of_rows { filled(0.0, rows, 1) } else { filled(0.0, 1, columns) };
    let launched = device.launch_vector([peaks.view_mut()], |core, outputs| {
        let Pipes { load, vector, store, .. } = core.pipes();
        let input = core.ring(Ub, "input", (rows, columns), 1)?;
        let output = core.ring(Ub, "output", (rows, columns), 1)?;
        for result in outputs {
            let tile = load.copy(x, input.next())?;
            let reduced = match of_rows {
                true => vector.reduce_rows(Reduction::Max, tile, output.next())?,
                false => vector.reduce_columns(Reduction::Max, tile, output.next())?,
            };
            store.copy(reduced, result)?;
        }
        Ok(())
    });
    launched.unwrap();
    peaks.into_vec()
}

#[test]
fn nan_is_the_maximum_in_every_lane() {
    for length in 1..=34 {
        // Row `i` counts up from 1, but for a NaN in place `i`. The last row is all minus infinity.
        let mut x = filled(f32::NEG_INFINITY, length + 1, length);
        for (i, j) in row_major((length, length)).coordinates() {
            x[(i, j)] = if i == j { f32::NAN } else { j as f32 + 1.0 };
        }
        on_every_backend!(|device| {
            let of_rows = maxima(device, x.view(), true);
            assert!(of_rows[..length].iter().all(|peak| peak.is_nan()), "{of_rows:?}");
            assert_eq!(of_rows[length], f32::NEG_INFINITY);
            assert!(maxima(device, x.view(), false).iter().all(|peak| peak.is_nan()));
        });
    }
}

#[test]
fn the_vector_unit_keeps_the_sign_of_zero() {
    let zeros = filled(0.0_f32, 1, 70);
    on_every_backend!(|device| {
        let mut negated = filled(1.0_f32, 1, 70);
        let launched = device.launch_vector([negated.view_mut()], |core, outputs| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let input = core.ring(Ub, "input", (1, 70), 1)?;
            let output = core.ring(Ub, "output", (1, 70), 1)?;
            for result in outputs {
                let tile = load.copy(zeros.view(), input.next())?;
                store.copy(vector.mul(-1.0, tile, output.next())?, result)?;
            }
            Ok(())
        });
        launched.unwrap();
        assert!(negated.iter().all(|zero| zero.to_bits() == (-0.0_f32).to_bits()));
    });
}
