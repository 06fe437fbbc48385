//! The profile and the trace.

use serde_json::Value;
use tile_algebra::device::{Memory, PipeId};
use tile_algebra::kernels;
use tile_algebra::npu::{Bottleneck, Chip, Npu, Profile};
use tile_algebra::prelude::*;

use crate::support::{events, matrix, run, run_on};

/// A product of 64 × 256 and 256 × 32, in 32 × 32 × 64 tiles.
fn product(mut npu: Npu, depth: usize) -> (Profile, Vec<f32>) {
    let (a, b, mut c) = (matrix::<f16>(64, 256), matrix::<f16>(256, 32), matrix::<f32>(64, 32));
    let mut tiling = Tiling::new(32, 32, 64);
    (tiling.l1_depth, tiling.l0_depth) = (depth, depth);
    let profile = kernels::matmul_with(&mut npu, a.view(), b.view(), c.view_mut(), tiling).unwrap();
    (profile, c.iter().copied().collect())
}

#[test]
fn bytes_and_peaks_follow_from_the_tiling() {
    use Memory::{Global, L0A, L0B, L0C, L1, Ub};
    let (profile, _) = product(Npu::default(), 2);
    let (tile, steps) = (32 * 64 * 2, 2 * 4);
    let routes = [(Global, L1), (L1, L0A), (L1, L0B), (L0C, Global), (Global, Ub)];
    assert_eq!(
        routes.map(|(from, to)| profile.bytes(from, to)),
        [2 * steps * tile, steps * tile, steps * tile, 64 * 32 * 4, 0]
    );
    assert_eq!(
        [L1, L0A, L0B, L0C, Ub].map(|memory| profile.peak_bytes(memory) as u64),
        [4 * tile, 2 * tile, 2 * tile, 4096, 0]
    );
    assert_eq!(
        (profile.cores(), profile.operations(), profile.gathered_bytes()),
        (2, 5 * steps + 2, 0)
    );
    assert_eq!(profile.bottleneck(), Bottleneck::Pipe(PipeId::Load));
    // Each of a core's four products takes 2 × 2 × 4 steps, and 92 cycles more for its result.
    assert_eq!(
        profile.busy_time(PipeId::Cube).as_nanos(),
        (4.0 * (16.0 + 92.0) / 1.65_f64).round() as u128
    );
    assert!(profile.trace().is_none());
}

#[test]
fn the_table() {
    let expected = "\
Ascend 3510, 2 cores: about 1.46 µs, bound by load (MTE2)

pipe                            busy    of total
load (MTE2)                  0.95 µs         65%
feed (MTE1)                  0.21 µs         14%
cube (M)                     0.26 µs         18%
fix (FIX)                    0.41 µs         28%

memory                          peak    capacity
L1                          16.0 KiB   512.0 KiB
L0A                          8.0 KiB    64.0 KiB
L0B                          8.0 KiB    64.0 KiB
L0C                          4.0 KiB   256.0 KiB

route                          moved
GM -> L1                    64.0 KiB
L1 -> L0A                   32.0 KiB
L1 -> L0B                   32.0 KiB
L0C -> GM                    8.0 KiB

42 operations, 142 syncs, 0 cycles of UB bank conflicts
No core had a second item, so the flags between one item and the next were not tried.";
    assert_eq!(product(Npu::default(), 2).0.to_string(), expected);
}

#[test]
fn timing_only_gives_the_same_profile_and_leaves_the_output_alone() {
    let ((full, product_values), (timed, untouched)) =
        (product(Npu::default(), 2), product(Npu::default().timing_only(), 2));
    assert_eq!(full, timed);
    assert_eq!(untouched, matrix::<f32>(64, 32).iter().copied().collect::<Vec<_>>());
    assert_ne!(untouched, product_values);
}

#[test]
fn a_launch_without_work_takes_no_time() {
    let profile = Npu::new(Chip::ascend_2201()).tracing().launch([(); 0], |_, _| Ok(())).unwrap();
    assert_eq!(
        (profile.cores(), profile.estimated_time().as_nanos(), events(&profile).len()),
        (0, 0, 0)
    );
}

/// The slices of a pipe on core 0, in nanoseconds.
fn slices(events: &[Value], pipe: PipeId) -> Vec<(i64, i64)> {
    let is_track = |event: &&Value| {
        event["name"] == "thread_name" && event["args"]["name"] == pipe.to_string()
    };
    let track = &events.iter().find(is_track).expect("each pipe has a track")["tid"];
    let nanoseconds = |value: &Value| (value.as_f64().unwrap() * 1e3).round() as i64;
    let slices = events
        .iter()
        .filter(|event| event["ph"] == "X" && event["pid"] == 0 && event["tid"] == *track);
    slices
        .map(|event| {
            (nanoseconds(&event["ts"]), nanoseconds(&event["ts"]) + nanoseconds(&event["dur"]))
        })
        .collect()
}

/// The share of the first pipe's busy time during which the second is busy too.
fn overlap(events: &[Value], first: PipeId, second: PipeId) -> f64 {
    let (first, second) = (slices(events, first), slices(events, second));
    let common =
        |a: &(i64, i64)| second.iter().map(|b| (a.1.min(b.1) - a.0.max(b.0)).max(0)).sum::<i64>();
    first.iter().map(common).sum::<i64>() as f64
        / first.iter().map(|(start, end)| end - start).sum::<i64>() as f64
}

#[test]
fn double_buffering_shows_as_overlap_in_the_trace() {
    let (a, b, mut c) =
        (vec![f16::ZERO; 256 * 1024], vec![f16::ZERO; 1024 * 256], vec![0.0_f32; 256 * 256]);
    let mut traced = |depth| {
        let (a, b) = (View::new(&a, row_major((256, 1024))), View::new(&b, row_major((1024, 256))));
        let c = ViewMut::new(&mut c, row_major((256, 256))).unwrap();
        let (mut npu, mut tiling) =
            (Npu::default().timing_only().tracing(), Tiling::new(256, 256, 64));
        (tiling.l1_k, tiling.l1_depth, tiling.l0_depth) = (128, depth, depth);
        let profile = kernels::matmul_with(&mut npu, a.unwrap(), b.unwrap(), c, tiling).unwrap();
        let events = events(&profile);
        for pipe in [PipeId::Load, PipeId::Feed, PipeId::Cube, PipeId::Fix] {
            let slices = slices(&events, pipe);
            assert!(
                slices.windows(2).all(|pair| pair[0].1 <= pair[1].0),
                "slices of {pipe} overlap"
            );
            let busy: i64 = slices.iter().map(|(start, end)| end - start).sum();
            assert!(
                busy.abs_diff(profile.busy_time(pipe).as_nanos() as i64) <= slices.len() as u64
            );
        }
        let behind_cube =
            [PipeId::Load, PipeId::Feed].map(|pipe| overlap(&events, pipe, PipeId::Cube));
        (behind_cube, profile.estimated_time())
    };
    let ((single, single_time), (double, double_time)) = (traced(1), traced(2));
    assert!(single[0] < 0.5 && single[1] == 0.0, "{single:?}");
    assert!(double[0] > 0.75 && double[1] > 0.75, "{double:?}");
    assert!(double_time < single_time);
}

#[test]
fn names_stay_text_in_the_trace() {
    let name = "\"quoted\"\n\\</script>";
    let profile = run_on(Npu::default().tracing(), |core, pipes| {
        pipes.vector.broadcast(0_i32, (1, 8), &core.buffer(Ub, name, (1, 8))?)
    });
    let events = events(&profile.unwrap());
    let slice = events.iter().find(|event| event["ph"] == "X").unwrap();
    assert_eq!(slice["args"]["operands"][0]["buffer"], name);
    assert!(slice["args"]["line"].as_str().unwrap().starts_with(file!()));
}

#[test]
fn an_odd_pitch_avoids_bank_conflicts() {
    let pack = |chip, pitch| {
        let packed = run_on(Npu::new(chip).timing_only(), |core, pipes| {
            let x = core.buffer(Ub, "x", (64, pitch))?;
            pipes.vector.broadcast(0.0_f32, (64, 8), x.window((0, 0), (64, 8))?)
        });
        packed.unwrap().bank_conflict_cycles()
    };
    for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
        // 64 blocks make 8 steps, and with a pitch of 16 blocks each takes 8 cycles instead of 1.
        assert_eq!(pack(chip.clone(), 16 * 8), 8 * 7);
        assert_eq!(pack(chip, 17 * 8), 0);
    }
}

#[test]
fn strides_without_a_route_are_gathered_slowly() {
    let data = vec![1.0_f32; 64 * 64];
    let (rows, columns) = (
        View::new(&data, row_major((64, 64))).unwrap(),
        View::new(&data, col_major((64, 64))).unwrap(),
    );
    let direct =
        run(|core, pipes| pipes.load.copy(rows, &core.buffer(Ub, "x", (64, 64))?)).unwrap();
    let gathered =
        run(|core, pipes| pipes.load.copy(columns, &core.buffer(Ub, "x", (64, 64))?)).unwrap();
    assert_eq!((direct.gathered_bytes(), gathered.gathered_bytes()), (0, 64 * 64 * 4));
    assert!(gathered.estimated_time() > 5 * direct.estimated_time());
}

#[test]
fn the_stride_of_a_single_row_does_not_matter() {
    let data = [1.0_f32; 8];
    let load = |stride: isize| {
        let row = View::new(&data, layout!((1, 8):(stride, 1))).unwrap();
        run(|core, pipes| pipes.load.copy(row, &core.buffer(Ub, "x", (1, 8))?)).unwrap()
    };
    for stride in [0, -3, isize::MAX, isize::MIN] {
        assert_eq!(load(stride), load(8), "{stride}");
    }
}

#[test]
fn the_profile_says_when_no_core_had_a_second_item() {
    for (items, most) in [(1, 1), (32, 1), (33, 2)] {
        let profile =
            Npu::default().launch(0..items, |_, mut items| items.try_for_each(|_| Ok(()))).unwrap();
        assert_eq!(
            (profile.most_items(), profile.to_string().contains("second item")),
            (most, most == 1)
        );
    }
}
