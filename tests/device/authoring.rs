//! What the author of a kernel relies on: short bounds, nameable tiles, and errors of their own.

use std::num::ParseIntError;

use tile_algebra::device::{Buffer, Items, Load, Ring, Vector};
use tile_algebra::npu::{Fault, Profile, Trace};
use tile_algebra::prelude::*;

use crate::support::*;

static_assertions::assert_impl_all!(KernelError: Clone, std::error::Error, Send, Sync);
static_assertions::assert_impl_all!(Fault: Clone, PartialEq, std::error::Error, Send, Sync);
static_assertions::assert_impl_all!(Profile: Clone, PartialEq, Send, Sync);
static_assertions::assert_impl_all!(Trace: Clone, PartialEq, Send, Sync);
static_assertions::assert_impl_all!(Items<u8>: ExactSizeIterator, Send, Sync);
static_assertions::assert_impl_all!(Buffer<'static, f32, Ub>: Copy);

#[test]
fn a_kernel_returns_errors_of_its_own() {
    let kernel = |_: Core<'_>, _| "x".parse::<u8>().map(drop).map_err(KernelError::other);
    for error in on_both!(|device| device.launch([()], kernel).unwrap_err()) {
        let KernelError::Other(own) = &error else { panic!("{error}") };
        assert!(own.is::<ParseIntError>() && error.fault().is_none());
        assert_eq!(error, KernelError::other("invalid digit found in string"));
        assert_ne!(error, KernelError::other("another"));
    }
}

#[test]
fn unwrapping_an_error_shows_its_report() {
    let error = on_one_core(true, (), |core, ()| {
        let Pipes { feed, cube, .. } = core.pipes();
        cube.wait_flag(feed, 0)
    });
    assert!(format!("{error:?}").contains("\n  fix: call `feed.set_flag(cube, 0)`"), "{error:?}");
}

#[test]
fn generic_code_can_print_and_compare_reports() {
    fn report(device: &mut impl Device) -> String {
        let [first, second] = [(); 2].map(|()| device.launch([()], |_, _| Ok(())).unwrap());
        assert_eq!(first, second);
        format!("{first:?}")
    }
    let [cpu, npu] = on_both!(|device| report(device));
    assert!(cpu == "()" && npu.starts_with("Profile"));
}

#[test]
fn slices_are_rows_and_shapes_may_be_static() {
    fn double<T: VectorFloat>(core: Core<'_>, x: &LocalTile<T>) -> Result<(), KernelError> {
        core.pipes().vector.mul(x, 2.cast::<T>(), x)
    }
    fn check<T: VectorFloat>(device: &mut impl Device, shape: (impl Extent, impl Extent)) {
        let x: Vec<T> = (0..5).map(Number::cast).collect();
        let mut y = [T::zero(); 10];
        let launch = device.launch_vector(y.chunks_mut(5), |core, rows| {
            let Pipes { load, vector, store, .. } = core.pipes();
            let input: Ring<T, Ub, Load, Vector> = core.ring(Ub, "input", shape, 1)?;
            let output = core.ring(Ub, "output", shape, 1)?;
            for row in rows {
                let tile = load.copy(&x, input.next())?;
                double(core, &tile)?;
                store.copy(vector.copy(tile, output.next())?, row)?;
            }
            Ok(())
        });
        launch.unwrap();
        assert_eq!(y.map(Number::cast::<u8>), [0, 2, 4, 6, 8, 0, 2, 4, 6, 8]);
    }
    on_both!(|device| check::<bf16>(device, ints!((1, 16))));
}

#[test]
fn a_window_of_a_raw_buffer_ends_at_its_own_edges() {
    assert_writes::<i32>(
        [1, 2],
        0.0,
        |[_, j]| 10.0 + j as f64,
        |core, out| {
            let Pipes { vector, store, .. } = core.pipes();
            let whole = core.buffer(Ub, "whole", (4, 8))?;
            vector.ramp(0, (5, 1), (4, 8), whole)?;
            core.barrier()?;
            store.copy(whole.window((1, 0), (2, 2))?.window((1, 0), (8, 8))?, out)
        },
    );
}

#[test]
fn limited_tilings_keep_whole_fractals() {
    for (m, n) in [(256, 256), (528, 256), (16, 4096), (17, 5), (usize::MAX, usize::MAX)] {
        for most in [0, 255, 1000, 21_162, usize::MAX] {
            let Tiling { m: rows, n: columns, l0_k, .. } =
                Tiling::new(m, n, 64).limit_outputs(most);
            assert!(rows.saturating_mul(columns) <= most || rows.max(columns) <= 16);
            assert!(m.saturating_mul(n) > most || (rows, columns) == (m, n));
            for (side, before) in [(rows, m), (columns, n)] {
                assert!(side == before || (side < before && side > 0 && side % 16 == 0));
            }
            assert_eq!(l0_k, 64);
        }
    }
}
