//! The one place where work goes to rayon. Without that feature everything runs in order.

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
