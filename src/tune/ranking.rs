//! What a tuner found.

use core::fmt;
use core::time::Duration;
use std::format;
use std::prelude::rust_2024::*;

use crate::device::KernelError;

/// The candidates that a [`Tuner`](super::Tuner) tried, which has an example. An estimate can be off by a quarter, so
/// try the first few on the chip.
///
/// It prints as a table of the first ten of each list; `{:#}` prints them all.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ranking<C> {
    /// Those that ran, each with its time, the quickest first. Equal ones keep their order.
    pub ranked: Vec<(C, Duration)>,
    /// Those that failed or were given up, each with the reason.
    pub dropped: Vec<(C, KernelError)>,
    /// Those that the budget left no time for.
    pub untried: Vec<C>,
}

impl<C> Ranking<C> {
    pub(super) fn new(
        mut candidates: Vec<C>,
        outcomes: Vec<Result<Duration, KernelError>>,
    ) -> Self {
        let (mut ranked, mut dropped, untried) =
            (Vec::new(), Vec::new(), candidates.split_off(outcomes.len()));
        for (candidate, outcome) in candidates.into_iter().zip(outcomes) {
            match outcome {
                Ok(time) => ranked.push((candidate, time)),
                Err(error) => dropped.push((candidate, error)),
            }
        }
        ranked.sort_by_key(|&(_, time)| time);
        Self { ranked, dropped, untried }
    }

    /// The quickest.
    ///
    /// # Errors
    /// The first candidate's, if all were dropped. Also if there were none.
    pub fn best(&self) -> Result<&C, KernelError> {
        match (self.ranked.first(), self.dropped.first()) {
            (Some((best, _)), _) => Ok(best),
            (None, Some((_, error))) => Err(error.clone()),
            (None, None) => Err(KernelError::other("there are no candidates to choose from")),
        }
    }
}

impl<C: fmt::Debug> fmt::Display for Ranking<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ranked, dropped, untried } = self;
        let shown = if f.alternate() { usize::MAX } else { 10 };
        write!(
            f,
            "{} ranked, {} dropped, {} not tried",
            ranked.len(),
            dropped.len(),
            untried.len()
        )?;
        for (place, (candidate, time)) in (1..).zip(ranked.iter().take(shown)) {
            let ratio = if *time == ranked[0].1 { 1.0 } else { time.div_duration_f64(ranked[0].1) };
            write!(f, "\n{place:>4}{:>12}{ratio:>7.2}×  {candidate:?}", format!("{time:.2?}"))?;
        }
        for (candidate, error) in dropped.iter().take(shown) {
            write!(
                f,
                "\ndropped {candidate:?}: {}",
                error.to_string().lines().next().unwrap_or_default()
            )?;
        }
        Ok(())
    }
}
