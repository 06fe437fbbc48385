//! Indexing through static, mixed and run-time layouts, beside raw pointers and ndarray.
//!
//! Mixed layouts have run-time rows and static columns. Each loop by hand knows exactly what the layout's type does.
//! It prints a table of ratios, from the fastest of many interleaved rounds. An argument picks the cases whose names hold it.
#![allow(unsafe_code)]

#[path = "indexing/cases.rs"]
mod cases;
#[path = "indexing/masked.rs"]
mod masked;
#[path = "indexing/with_ndarray.rs"]
mod with_ndarray;

use cases::{BATCHES, Raw, SIDE, by_hand, typed};
use ndarray::{ArrayView2, ArrayView3, ArrayView4, ArrayViewMut2};
use std::{
    hint::black_box,
    time::{Duration, Instant},
};
use tile_algebra::prelude::*;

/// Reads the input, may write the output, and returns a total.
type Loop = fn(&[u32], &mut [u32]) -> u32;

struct Case {
    name: &'static str,
    typed: Loop,
    by_hand: Loop,
}

fn side() -> usize {
    black_box(SIDE)
}

fn mixed() -> Layout!((?, 64):(64, 1)) {
    layout!(({ side() }, 64):(64, 1))
}

fn run_time() -> Layout!((?, ?):(?, ?)) {
    black_box(Layout::new((SIDE, SIDE), (SIDE as isize, 1)))
}

fn mixed_raw() -> Raw {
    Raw { rows: side(), ..Raw::SQUARE }
}

fn view<L: Mapping>(data: &[u32], layout: L) -> View<'_, u32, L> {
    View::new(data, layout).expect("the input is large enough")
}

fn view_mut<L: Mapping>(data: &mut [u32], layout: L) -> ViewMut<'_, u32, L> {
    ViewMut::new(data, layout).expect("the output is large enough")
}

fn written(write: impl FnOnce()) -> u32 {
    write();
    0
}

macro_rules! case {
    ($name:expr, |$from:ident, $to:pat_param| $typed:expr, $by_hand:expr) => {
        // SAFETY: both buffers hold `BATCHES` matrices of `SIDE` by `SIDE`, which is the most that any case reads.
        Case { name: $name, typed: |$from, $to| $typed, by_hand: |$from, $to| unsafe { $by_hand } }
    };
}

/// The three cases of a loop that writes.
macro_rules! writing_cases {
    ($name:ident, $typed:ident, $by_hand:ident) => {
        [
            case!(
                concat!(stringify!($name), "/static"),
                |from, to| written(|| cases::$typed(view(from, layout!((64, 64):(64, 1))), view_mut(to, layout!((64, 64):(64, 1))))),
                written(|| cases::$by_hand(from.as_ptr(), to.as_mut_ptr()))
            ),
            case!(
                concat!(stringify!($name), "/mixed"),
                |from, to| written(|| typed::$name(view(from, mixed()), view_mut(to, mixed()))),
                written(|| by_hand::$name(from.as_ptr(), to.as_mut_ptr(), mixed_raw()))
            ),
            case!(
                concat!(stringify!($name), "/run-time"),
                |from, to| {
                    let layout = run_time();
                    written(|| typed::$name(view(from, layout), view_mut(to, layout)))
                },
                written(|| by_hand::$name(from.as_ptr(), to.as_mut_ptr(), black_box(Raw::SQUARE)))
            ),
        ]
    };
}

fn all_cases() -> Vec<Case> {
    let reading = [
        case!(
            "access/static",
            |from, _| cases::typed_access(view(from, layout!((64, 64):(64, 1)))),
            cases::by_hand_access(from.as_ptr())
        ),
        case!(
            "access/mixed",
            |from, _| typed::access(view(from, mixed())),
            by_hand::access(from.as_ptr(), mixed_raw())
        ),
        case!(
            "access/run-time",
            |from, _| typed::access(view(from, run_time())),
            by_hand::access(from.as_ptr(), black_box(Raw::SQUARE))
        ),
        case!(
            "nz_access/static",
            |from, _| cases::typed_nz_access(view(from, Nz::layout(ints!(64), ints!(64)))),
            cases::by_hand_nz_access(from.as_ptr())
        ),
        case!(
            "nz_access/mixed",
            |from, _| typed::access(view(from, Nz::<u32>::layout(side(), ints!(64)))),
            by_hand::nz_access(from.as_ptr(), side(), SIDE)
        ),
        case!(
            "nz_access/run-time",
            |from, _| typed::access(view(from, Nz::<u32>::layout(side(), side()))),
            by_hand::nz_access(from.as_ptr(), side(), side())
        ),
        case!(
            "chain/static",
            |from, _| cases::typed_chain(view(from, row_major(ints!((4, 1, 64, 64))))),
            cases::by_hand_chain(from.as_ptr())
        ),
        case!(
            "chain/mixed",
            |from, _| typed::chain(view(
                from,
                layout!(({ black_box(BATCHES) }, 1, { side() }, 64):(4096, 0, 64, 1))
            )),
            by_hand::chain(from.as_ptr(), black_box(BATCHES), 4096, mixed_raw())
        ),
        case!(
            "chain/run-time",
            |from, _| typed::chain(view(
                from,
                black_box(Layout::new((BATCHES, ints!(1), SIDE, SIDE), (4096, 0, 64, 1)))
            )),
            by_hand::chain(
                from.as_ptr(),
                black_box(BATCHES),
                black_box(4096),
                black_box(Raw::SQUARE)
            )
        ),
    ];
    let stencils = writing_cases!(stencil, typed_stencil, by_hand_stencil);
    let copies = writing_cases!(tile_copy, typed_tile_copy, by_hand_tile_copy);
    reading.into_iter().chain(stencils).chain(copies).chain(masked::cases()).collect()
}

fn ndarray_loop(name: &str) -> Loop {
    fn square(data: &[u32]) -> ArrayView2<'_, u32> {
        black_box(ArrayView2::from_shape((SIDE, SIDE), data).unwrap())
    }
    fn square_mut(data: &mut [u32]) -> ArrayViewMut2<'_, u32> {
        black_box(ArrayViewMut2::from_shape((SIDE, SIDE), data).unwrap())
    }
    match name.split('/').next() {
        Some("access") => |from, _| with_ndarray::access(square(from)),
        Some("stencil") => {
            |from, to| written(|| with_ndarray::stencil(square(from), square_mut(to)))
        }
        Some("tile_copy") => {
            |from, to| written(|| with_ndarray::tile_copy(square(from), square_mut(to)))
        }
        Some("masked_sum") => masked::NDARRAY_SUM,
        Some("masked_copy") => masked::NDARRAY_COPY,
        Some("nz_access") => |from, _| {
            with_ndarray::nz_access(black_box(ArrayView3::from_shape((8, SIDE, 8), from).unwrap()))
        },
        _ => |from, _| {
            with_ndarray::chain(black_box(
                ArrayView4::from_shape((BATCHES, 1, SIDE, SIDE), from).unwrap(),
            ))
        },
    }
}

/// Nanoseconds per call of each loop, in the fastest of many interleaved rounds.
fn fastest(loops: [Loop; 3], input: &[u32], output: &mut [u32]) -> [f64; 3] {
    const CALLS: u32 = 20;
    let mut best = [Duration::MAX; 3];
    for _ in 0..500 {
        for (run, best) in loops.iter().zip(&mut best) {
            let start = Instant::now();
            (0..CALLS).for_each(|_| _ = black_box(black_box(run)(input, output)));
            *best = start.elapsed().min(*best);
        }
    }
    best.map(|time| time.as_secs_f64() * 1e9 / f64::from(CALLS))
}

fn main() {
    let input: Vec<u32> =
        (0..(BATCHES * SIDE * SIDE) as u32).map(|at| at.wrapping_mul(2_654_435_761)).collect();
    let mut output = vec![0; input.len()];
    // Cargo passes `--bench`.
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();

    println!("{:20} {:>8} {:>14} {:>10}", "case", "ns", "/ raw pointers", "/ ndarray");
    for Case { name, typed, by_hand } in all_cases() {
        if !name.contains(&filter) {
            continue;
        }
        let loops = [typed, by_hand, ndarray_loop(name)];
        let results = loops.map(|run| {
            output.fill(0);
            (run(&input, &mut output), output.clone())
        });
        assert!(
            results[0] == results[1] && results[0] == results[2],
            "the loops of {name} disagree"
        );
        let [ours, raw, ndarray] = fastest(loops, &input, &mut output);
        println!("{name:20} {ours:8.0} {:14.2} {:10.2}", ours / raw, ours / ndarray);
    }
}
