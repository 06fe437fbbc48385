//! Checks that the contenders agree, then times them in turn.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tile_algebra::tensor::Number;

use crate::limits::Limit;

/// One workload.
pub struct Row {
    pub id: &'static str,
    /// The least that the work takes. Rows without one only run when they are named.
    pub limit: Option<Limit>,
    pub run: fn() -> Outcome,
}

impl Row {
    pub const fn new(id: &'static str, limit: Limit, run: fn() -> Outcome) -> Self {
        Self { id, limit: Some(limit), run }
    }

    /// A variation on another row, to show that speed does not hang on one shape.
    pub const fn nearby(id: &'static str, run: fn() -> Outcome) -> Self {
        Self { id, limit: None, run }
    }

    pub fn matches(&self, pattern: &str) -> bool {
        pattern.strip_suffix('*').map_or(self.id == pattern, |prefix| self.id.starts_with(prefix))
    }
}

/// The best time of our side, and that of the fastest peer.
pub struct Outcome {
    pub ours_ns: f64,
    pub peer_ns: f64,
    pub peer: &'static str,
}

/// Computes the workload into a preallocated output.
pub type Contender<'a, T> = &'a mut dyn FnMut(&mut [T]);

const LEAST_ROUNDS: usize = 7;
const LEAST_TIME: Duration = Duration::from_millis(600);
/// Quicker work is repeated within a sample, so that the clock does not show.
const LEAST_SAMPLE: Duration = Duration::from_micros(200);

/// Races contenders that each write `length` elements.
///
/// # Panics
/// If a peer's element differs from ours by more than `tolerance` times our largest magnitude.
pub fn race<T: Number>(
    length: usize,
    tolerance: f64,
    ours: Contender<'_, T>,
    peers: &mut [(&'static str, Contender<'_, T>)],
) -> Outcome {
    let mut our_output = vec![T::one(); length];
    ours(&mut our_output);
    let mut peer_output = vec![T::zero(); length];
    for (name, peer) in peers.iter_mut() {
        peer_output.fill(T::zero());
        peer(&mut peer_output);
        assert_agree(name, &our_output, &peer_output, tolerance);
    }

    let mut our_timer = Timer::new();
    let mut peer_timers = vec![Timer::new(); peers.len()];
    let (start, mut rounds) = (Instant::now(), 0);
    while rounds < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        our_timer.sample(ours, &mut our_output);
        for (timer, (_, peer)) in peer_timers.iter_mut().zip(peers.iter_mut()) {
            timer.sample(*peer, &mut peer_output);
        }
        rounds += 1;
    }
    let times = peer_timers.iter().zip(peers).map(|(timer, (name, _))| (timer.best_ns, *name));
    let (peer_ns, peer) = times.min_by(|a, b| a.0.total_cmp(&b.0)).expect("at least one peer");
    Outcome { ours_ns: our_timer.best_ns, peer_ns, peer }
}

fn assert_agree<T: Number>(peer: &str, ours: &[T], theirs: &[T], tolerance: f64) {
    let scale = ours.iter().fold(0.0, |scale, value| value.cast::<f64>().abs().max(scale));
    for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        let error = (ours.cast::<f64>() - theirs.cast::<f64>()).abs();
        assert!(error <= tolerance * scale, "element {index} is {ours}, but {theirs} in {peer}");
    }
}

#[derive(Clone)]
struct Timer {
    repeats: u32,
    best_ns: f64,
}

impl Timer {
    fn new() -> Self {
        Self { repeats: 1, best_ns: f64::INFINITY }
    }

    fn sample<T>(&mut self, contender: Contender<'_, T>, output: &mut [T]) {
        let start = Instant::now();
        for _ in 0..self.repeats {
            contender(black_box(&mut *output));
        }
        let elapsed = start.elapsed();
        self.best_ns = self.best_ns.min(elapsed.as_nanos() as f64 / f64::from(self.repeats));
        if elapsed < LEAST_SAMPLE {
            self.repeats *= 2;
        }
    }
}

/// Reproducible values: in `-1..1` for floats, in `0..100` for integers.
pub fn values<T: Number>(length: usize, seed: u64) -> Vec<T> {
    let is_float = 0.5_f64.cast::<T>() != T::zero();
    let mut state = seed;
    let mut next = move || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let unit = (state >> 40) as f64 / f64::from(1 << 24);
        if is_float { 2.0 * unit - 1.0 } else { 100.0 * unit }.cast()
    };
    (0..length).map(|_| next()).collect()
}
