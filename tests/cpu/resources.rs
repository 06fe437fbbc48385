//! Threads, SIMD levels and memory.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::allocator::largest_request_of;
use crate::samples::*;

#[cfg(feature = "rayon")]
fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "ours".into());
    pool.build().unwrap().install(work)
}

#[cfg(not(feature = "rayon"))]
fn on_threads<R>(_: usize, work: impl FnOnce() -> R) -> R {
    work()
}

fn noise(length: usize) -> Vec<f64> {
    let mut random = Random(5);
    (0..length).map(|_| random.below(1 << 20) as f64 / 77_777.0).collect()
}

#[test]
fn forms_with_an_output_allocate_only_a_tile() {
    let data = noise(2 * 200_000);
    let (source, mut out) =
        (View::new(&data, DynLayout::col_major((200_000, 2))).unwrap(), filled(0.0, &[200_000, 2]));
    let mut sums = filled(0.0, &[200_000]);
    let largest = on_threads(1, || {
        largest_request_of(|| {
            cpu::add_into(&source, &source, &mut out);
            cpu::softmax_into(&source, 0, &mut out);
            cpu::std_into(&source, 1, 0, &mut sums);
        })
    });
    assert!(largest < size_of_val(&data[..]) / 8, "{largest} bytes");
}

#[test]
fn a_broadcast_over_many_short_modes_stages_only_a_few_rows() {
    let (column, mut out) = (noise(16 * 16 * 8), filled(0.0, &[16, 16, 8, 512]));
    let column = View::new(&column, DynLayout::col_major((16, 16, 8, 1))).unwrap();
    let ones = filled(1.0, &[512]);
    let largest = on_threads(1, || {
        largest_request_of(|| {
            cpu::add_into(&column, &ones, &mut out);
        })
    });
    assert!(largest < 64 << 10, "{largest} bytes");
    assert_eq!(out[(3, 5, 7, 511)], column[(3, 5, 7, 0)] + 1.0);
}

#[test]
fn reductions_give_the_same_bits_on_any_pool_and_at_any_level() {
    let data = noise(300 * 1000);
    let results = || {
        let (wide, narrow) = (shaped(&data, &[300, 1000]), shaped(&data, &[100_000, 3]));
        let tensors = [wide.sum_over(0), wide.std_over(1, 1), narrow.variance_over(0, 0)];
        (tensors, wide.sum(), narrow.argmax())
    };
    let alone = on_threads(1, results);
    assert!((alone.1 / data.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    assert_eq!(shaped(&data, &[100_000, 3])[alone.2], data.iter().copied().fold(0.0, f64::max));
    for level in SimdLevel::available() {
        assert!(on_threads(3, || level.force(results)) == alone, "at {level}");
    }
}

#[test]
fn reductions_in_segments_count_and_place_each_element_once() {
    // Large enough for several segments, with rows left over from every size of group.
    for shape @ [rows, columns] in [[1303, 211], [91_003, 3], [280_001, 1]] {
        let data = noise(rows * columns);
        let input = shaped(&data, &shape);
        let (means, variances) = (input.mean_over(0), input.variance_over(0, 0));
        let places = input.argmax_over(0);
        for column in 0..columns {
            let values = data[column..].iter().step_by(columns);
            let mean = values.clone().sum::<f64>() / rows as f64;
            let variance = values.clone().map(|x| (x - mean).powi(2)).sum::<f64>() / rows as f64;
            assert!(
                (means[column] - mean).abs() < 1e-12
                    && (variances[column] - variance).abs() < 1e-12
            );
            assert_eq!(data[places[column] * columns + column], values.fold(0.0, |a, &b| b.max(a)));
        }
    }
}

#[test]
fn a_forced_level_ends_with_its_closure_and_must_exist() {
    let best = SimdLevel::current();
    assert!(std::panic::catch_unwind(|| SimdLevel::Scalar.force(|| panic!("inside"))).is_err());
    assert_eq!(SimdLevel::current(), best);
    assert!([SimdLevel::Neon, SimdLevel::Avx2].iter().any(|level| level.try_force(|| ()).is_err()));
}

#[cfg(feature = "rayon")]
#[test]
fn only_large_work_goes_to_the_callers_pool_and_it_keeps_the_level() {
    let caller = std::thread::current().id();
    assert!(
        vector(&[0_u8; 5000])
            .map(|_| std::thread::current().id() == caller)
            .iter()
            .all(|&same| same)
    );

    // Only the first element of each page looks, as looking is slow.
    let data: Vec<u64> = (0..300_000).map(|index| index % 512).collect();
    let holds = |test: fn() -> bool| {
        vector(&data).map(|value| value > 0 || test()).storage().iter().all(|&holds| holds)
    };
    if rayon::current_num_threads() > 1 {
        assert!(holds(|| rayon::current_thread_index().is_some()));
        assert!(SimdLevel::Scalar.force(|| holds(|| SimdLevel::current() == SimdLevel::Scalar)));
    }
    assert!(on_threads(3, || holds(|| std::thread::current().name() == Some("ours"))));
}
