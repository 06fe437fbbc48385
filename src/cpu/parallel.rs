//! The one place where work goes to rayon. Without that feature everything runs in order.

use core::ops::Range;

/// The number of threads in the caller's pool. Asking starts rayon's global pool, so small work
/// should not ask.
pub(crate) fn threads() -> usize {
    #[cfg(feature = "rayon")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "rayon"))]
    1
}

/// Runs `task(0)` to `task(count - 1)`, each once, in the caller's pool and at the caller's SIMD
/// level. A single task never touches rayon. A task's panic reaches the caller.
pub(crate) fn for_each_task(count: usize, task: &(dyn Fn(usize) + Sync)) {
    #[cfg(feature = "rayon")]
    if count > 1 && threads() > 1 {
        use rayon::prelude::*;

        let level = super::simd::Override::suspend();
        return (0..count).into_par_iter().with_max_len(1).for_each(|index| {
            let _restore = level.resume_here();
            task(index);
        });
    }
    (0..count).for_each(task);
}

/// Runs `lead` on this thread. If it calls its argument, up to `most` other threads of the caller's pool start on `help`,
/// at the caller's SIMD level. Until then nothing is woken.
#[cfg_attr(not(feature = "rayon"), expect(unused_variables, reason = "there is nobody to call"))]
pub(super) fn with_helpers(most: usize, help: &(dyn Fn() + Sync), lead: &dyn Fn(&dyn Fn())) {
    #[cfg(not(feature = "rayon"))]
    lead(&|| {});
    #[cfg(feature = "rayon")]
    {
        use core::sync::atomic::{AtomicUsize, Ordering};

        /// Going to sleep, and being woken, takes about as long as this many pauses.
        const PAUSES: usize = 2000;

        let (level, busy) = (super::simd::Override::suspend(), AtomicUsize::new(0));
        let leader = rayon::current_thread_index();
        rayon::in_place_scope(|scope| {
            let (uncalled, _restore) =
                (core::cell::Cell::new(most.min(threads() - 1)), level.resume_here());
            lead(&|| {
                for _ in 0..uncalled.take() {
                    busy.fetch_add(1, Ordering::Relaxed);
                    scope.spawn(|_| {
                        let _restore = level.resume_here();
                        help();
                        if leader.is_some() && rayon::current_thread_index() != leader {
                            linger();
                        }
                        busy.fetch_sub(1, Ordering::Relaxed);
                    });
                }
            });
            (0..PAUSES)
                .take_while(|_| busy.load(Ordering::Relaxed) > 0)
                .for_each(|_| core::hint::spin_loop());
        });
    }
}

/// Keeps this thread of the pool looking for work for a moment after its task. Launches often follow one another
/// closely, and rayon would put it to sleep between them, which costs more than a short launch gains.
#[cfg(feature = "rayon")]
fn linger() {
    use core::cell::Cell;
    use std::time::{Duration, Instant};

    const MOMENT: Duration = Duration::from_micros(100);
    std::thread_local!(static UNTIL: Cell<Option<Instant>> = const { Cell::new(None) });

    if UNTIL.get().is_some() {
        return UNTIL.set(Some(Instant::now() + MOMENT));
    }
    let home = rayon::current_thread_index();
    rayon::spawn(move || {
        if rayon::current_thread_index() == home && UNTIL.get().is_none() {
            UNTIL.set(Some(Instant::now() + MOMENT));
            while UNTIL.get().is_some_and(|end| Instant::now() < end) {
                if rayon::yield_now() != Some(rayon::Yield::Executed) {
                    std::thread::yield_now();
                }
            }
            UNTIL.set(None);
        }
    });
}

/// Work on fewer bytes than this is over before another thread could help.
pub(super) const TASK_BYTES: usize = 512 << 10;

/// Cuts `0..count` into ranges and runs `task` on each. `bytes` is the memory that all of them
/// touch together. The cuts depend on the number of threads, so the results must not depend on them.
pub(super) fn for_each_range(count: usize, bytes: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
    let worthwhile = count.min(bytes / TASK_BYTES);
    if worthwhile < 2 || threads() == 1 {
        return task(0..count);
    }
    let parts = worthwhile.min(most_ranges());
    for_each_task(parts, &|index| task(Share { index, parts }.of(count)));
}

/// The number of ranges that [`for_each_range`] cuts large work into.
pub(super) fn most_ranges() -> usize {
    match threads() {
        1 => 1,
        threads => 4 * threads,
    }
}

/// One of some nearly equal parts.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub parts: usize,
}

impl Share {
    /// Its part of `0..count`. The first parts are the longer ones.
    #[inline]
    pub fn of(self, count: usize) -> Range<usize> {
        let Self { index, parts } = self;
        if parts == 1 {
            return 0..count;
        }
        let boundary = |index: usize| count / parts * index + index.min(count % parts);
        boundary(index)..boundary(index + 1)
    }
}
