//! What the types declare about an operator's arguments, and its checks at build time.
//!
//! A public function runs its checks in one `const` block, so that the compiler reports the first
//! mistake alone, at the caller's line. The sizes that the types leave open are checked at run time.

use crate::layout::Mapping;
use crate::layout::verdict::Message;
use crate::tuple::outline::Outline::{self, Text};

pub(super) const IMAGES: &str = "(images,channels,height,width)";
pub(super) const FILTERS: &str = "(filters,channels,height,width)";
pub(super) const FEATURES: &str = "(..,features)";
pub(super) const WEIGHTS: &str = "(outputs,inputs)";
pub(super) const SAMPLES: &str = "(samples,channels,..)";

/// An argument's name, and the static parts of its shape.
#[derive(Clone, Copy)]
pub(super) struct Declared(pub(super) &'static str, pub(super) Outline);

pub(super) const fn declared<L: Mapping>(argument: &'static str) -> Declared {
    Declared(argument, L::SHAPE)
}

impl Declared {
    /// Fails unless it has from `least` to `most` modes, which `pattern` names.
    #[track_caller]
    pub(super) const fn with_rank(self, least: usize, most: usize, pattern: &'static str) -> Self {
        if matches!(self.1.rank(), Some(rank) if rank < least || rank > most) {
            let parts = [Text(self.0), Text(pattern), self.1];
            Message::new("`{}` must have shape {}, but has {}", &parts).fail();
        }
        self
    }

    #[track_caller]
    pub(super) const fn images(self) -> Self {
        self.with_rank(4, 4, IMAGES)
    }

    /// The last mode. At run-time rank any will do, as no size is known.
    pub(super) const fn last(self) -> usize {
        self.1.modes().saturating_sub(1)
    }

    /// Fails if its `mode` and mode `theirs` of `other`, which both count `what`, differ in size.
    #[track_caller]
    pub(super) const fn shares(self, mode: usize, other: Self, theirs: usize, what: &'static str) {
        if let (Some(own), Some(their)) = (self.1.mode_size(mode), other.1.mode_size(theirs))
            && own != their
        {
            let (own, their) = (Outline::of(own), Outline::of(their));
            let parts = [Text(what), own, Text(self.0), self.1, their, Text(other.0), other.1];
            Message::new(
                "the {} differ: {} in `{}` of shape {}, but {} in `{}` of shape {}",
                &parts,
            )
            .fail();
        }
    }

    /// As [`shares`](Self::shares), but its own size may be a multiple of the other's.
    #[track_caller]
    pub(super) const fn repeats(self, mode: usize, other: Self, theirs: usize, what: &'static str) {
        if let (Some(own), Some(their)) = (self.1.mode_size(mode), other.1.mode_size(theirs))
            && !own.is_multiple_of(their)
        {
            self.shares(mode, other, theirs, what);
        }
    }

    /// Fails unless it is a vector with an entry for each of the `what` along a mode of `other`.
    #[track_caller]
    pub(super) const fn one_for_each(self, other: Self, mode: usize, what: &'static str) {
        if matches!(self.1.rank(), Some(0 | 2..)) {
            let parts = [Text(self.0), Text(what), self.1];
            Message::new("`{}` must have shape ({}), but has {}", &parts).fail();
        }
        self.shares(0, other, mode, what);
    }

    #[track_caller]
    pub(super) const fn like(self, other: Self) {
        self.like_before(0, other, "shape");
    }

    #[track_caller]
    pub(super) const fn like_but_last(self, other: Self) {
        self.like_before(1, other, "leading modes");
    }

    /// Fails if the ranks differ, or the sizes of any but the `skipped` last modes.
    #[track_caller]
    const fn like_before(self, skipped: usize, other: Self, demand: &'static str) {
        let (Some(rank), Some(expected)) = (self.1.rank(), other.1.rank()) else { return };
        let (mut differs, mut mode) = (rank != expected, 0);
        while mode + skipped < rank {
            let sizes = (self.1.mode_size(mode), other.1.mode_size(mode));
            differs |= matches!(sizes, (Some(own), Some(their)) if own != their);
            mode += 1;
        }
        if differs {
            let parts = [Text(self.0), Text(demand), Text(other.0), other.1, self.1];
            Message::new("`{}` must have the {} of `{}`, {}, but has {}", &parts).fail();
        }
    }
}
