//! Estimates against published measurements that no constant was fitted on.
//!
//! Every core of a product has the same timeline, and an unoptimised build is slow, so it runs one core's block.
//! `cargo test --release` runs the whole 8192³.

#[allow(dead_code, reason = "the example also prints the rows that the constants were fitted on")]
#[path = "../../examples/npu_estimates/rows.rs"]
mod rows;

use tile_algebra::device::PipeId;
use tile_algebra::npu::Bottleneck;

use self::rows::{Part, SIDE};

fn extent(part: Part) -> (usize, usize) {
    if cfg!(debug_assertions) { rows::block(part) } else { (SIDE, SIDE) }
}

#[track_caller]
fn assert_within(tolerance: f64, published: f64, outcome: rows::Outcome) -> Bottleneck {
    let profile = outcome.unwrap();
    let error = profile.estimated_time().as_secs_f64() * 1e6 / published - 1.0;
    assert!(error.abs() <= tolerance, "published: {published} µs\n{profile}");
    profile.bottleneck()
}

#[test]
fn matmul_on_950pr() {
    let bottleneck = assert_within(0.10, 2572.0, rows::matmul(Part::Pr950, extent(Part::Pr950)));
    assert_eq!(bottleneck, Bottleneck::Pipe(PipeId::Cube));
}

#[cfg(feature = "fp8")]
#[test]
fn scaled_matmul_on_950pr() {
    assert_within(0.10, 682.3, rows::scaled_matmul(extent(Part::Pr950)));
}

#[test]
fn matmul_on_a2() {
    assert_within(0.35, 4121.2, rows::matmul(Part::A2, extent(Part::A2)));
}

#[test]
fn all_core_adds() {
    for part in [Part::A2, Part::Pr950] {
        for (_, add, published) in rows::all_core_adds(part) {
            assert_eq!(
                assert_within(0.35, published, rows::add(part, add)),
                Bottleneck::GlobalMemory
            );
        }
    }
}
