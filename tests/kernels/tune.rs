//! The tuner.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tile_algebra::kernels;
use tile_algebra::npu::FaultKind;
use tile_algebra::prelude::*;
use tile_algebra::tune::{Plan, Planned, Tuner};

use crate::support::*;

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/tune.rs"]
mod example;

/// Fills `rows` rows twice, in two launches. With 3 rows it forgets a flag.
fn fill<D: Device>(device: &mut D, rows: usize) -> Result<[D::Report; 2], KernelError> {
    let mut once = || {
        device.launch_vector([()], |core, _| {
            let (Pipes { load, vector, .. }, x) =
                (core.pipes(), core.buffer(Ub, "x", (rows, 256))?);
            if rows == 3 {
                load.copy(&[1.0; 8], x)?;
            }
            vector.broadcast(0.0_f32, (rows, 256), x)
        })
    };
    Ok([once()?, once()?])
}

#[test]
fn candidates_are_ranked_by_the_sum_of_their_estimates_or_dropped_with_the_reason() {
    let mut seen = Vec::new();
    let ranking = Tuner::new(Npu::default())
        .progress(|progress| seen.push((progress.tried, progress.candidates, progress.best)))
        .rank([1000, 64, 3, 8], |device, &rows| fill(device, rows));
    let time = |rows| {
        fill(&mut Npu::default(), rows)
            .unwrap()
            .iter()
            .map(|profile| profile.estimated_time())
            .sum()
    };
    assert_eq!(ranking.ranked, [(8, time(8)), (64, time(64))]);
    let faults: Vec<_> =
        ranking.dropped.iter().map(|(rows, error)| (*rows, &error.fault().unwrap().kind)).collect();
    assert!(matches!(
        faults[..],
        [(1000, FaultKind::Overflow { .. }), (3, FaultKind::Race { .. })]
    ));
    assert_eq!(
        seen,
        [(1, 4, None), (2, 4, Some(time(64))), (3, 4, Some(time(64))), (4, 4, Some(time(8)))]
    );
    assert!(ranking.to_string().contains("dropped 3: core 0: write-after-write race"), "{ranking}");
}

#[test]
fn with_no_time_it_stops_at_the_first_success() {
    let ranking = Tuner::new(Npu::default())
        .budget(Duration::ZERO)
        .rank([1000, 64, 8], |device, &rows| fill(device, rows));
    assert_eq!(
        (ranking.best(), ranking.dropped.len(), &ranking.untried[..]),
        (Ok(&64), 1, &[8][..])
    );
}

#[test]
fn a_candidate_that_never_ends_is_given_up() {
    let ranking = Tuner::new(Cpu::new())
        .budget(Duration::from_secs(3600))
        .rank([1, u64::MAX], |device, &steps| {
            device.launch([()], |core, _| (0..steps).try_for_each(|_| core.barrier()))
        });
    assert_eq!((ranking.best(), ranking.ranked.len()), (Ok(&1), 1));
    assert!(ranking.dropped[0].1.to_string().starts_with("given up after"));
}

#[test]
fn a_choice_is_remembered_for_its_key_and_its_chip_alone() {
    let runs = AtomicUsize::new(0);
    let choose = |chip, key: &str, candidates: &[usize]| {
        let chosen =
            Tuner::new(Npu::new(chip)).choose(key, candidates.to_vec(), |device, &rows| {
                runs.fetch_add(1, Ordering::Relaxed);
                fill(device, rows)
            });
        (chosen.map_err(|error| error.to_string()), runs.swap(0, Ordering::Relaxed))
    };
    assert_eq!(choose(Chip::ascend_3510(), "a", &[200, 240]), (Ok(200), 2));
    assert_eq!(choose(Chip::ascend_3510(), "a", &[200, 240]), (Ok(200), 0));
    assert_eq!(choose(Chip::ascend_3510(), "b", &[240]), (Ok(240), 1));
    assert!(
        choose(Chip::ascend_2201(), "a", &[200, 240])
            .0
            .is_err_and(|error| error.contains("UB overflows"))
    );
    assert_eq!(
        choose(Chip::ascend_2201(), "a", &[]),
        (Err("there are no candidates to choose from".into()), 0)
    );
}

#[test]
fn every_plan_of_a_product_gives_the_product() {
    let (a, b) = (
        Data::<f32, 2>::random([33, 40], Order::RowMajor, 1, 1.0),
        Data::<f32, 2>::random([40, 20], Order::RowMajor, 2, 1.0),
    );
    let mut c = Data::<f32, 2>::output([33, 20], Order::RowMajor);
    let plans = Tuner::new(Npu::default())
        .plans(|device| kernels::matmul(device, a.view(), b.view(), c.view_mut()))
        .unwrap();
    c.assert_close(0.0, |_| 113.0);
    assert!(plans[0] == Plan::default() && plans.len() > 20);
    let mut cores = Vec::new();
    for plan in plans {
        let mut c = Data::<f32, 2>::output([33, 20], Order::RowMajor);
        cores.push(
            kernels::matmul(
                Planned::new(Npu::default()).with(plan),
                a.view(),
                b.view(),
                c.view_mut(),
            )
            .unwrap()
            .cores(),
        );
        c.assert_close(1e-5, |at| dot(&a, &b, at));
    }
    assert_eq!((cores.iter().min(), cores.iter().max()), (Some(&1), Some(&6)));
    let refused = Tuner::new(Npu::default())
        .plans(|device| kernels::matmul(device, a.view(), a.view(), c.view_mut()));
    assert!(refused.is_err_and(|error| error.to_string().contains("the inner sizes differ")));
}

#[test]
fn the_example_matches_a_hand_picked_tiling() {
    let run = |words: &str| {
        let (words, mut out): (Vec<String>, _) =
            (words.split(' ').map(String::from).collect(), Vec::new());
        example::run(&words, &mut out)
            .map(|()| String::from_utf8(out).unwrap())
            .map_err(|error| error.to_string())
    };
    let text = run("1 4096 1024 --device npu").unwrap();
    let seconds = |name: &str| {
        text.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse::<f64>().unwrap()
    };
    assert!(seconds("tuned ") < 5.25e-6 && seconds("tuned ") <= seconds("default "), "{text}");
    assert_eq!(
        run("1 0 3"),
        Err("`0` is no positive size; expected: M K N [--device cpu|npu]".into())
    );
    assert_eq!(
        run("99999999999 99999999999 1"),
        Err("99999999999×99999999999 is more than 268435456 elements".into())
    );
}
