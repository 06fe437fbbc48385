//! The nesting that shapes, coordinates, tilers and layouts share.

use alloc::vec::Vec;
use core::{fmt, slice};

use crate::layout::Refusal;

/// A result that does not yet name its operation.
pub(super) type Outcome<T> = Result<T, Refusal>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Tree<T> {
    Leaf(T),
    Tuple(Vec<Tree<T>>),
}

impl<T> Tree<T> {
    pub(super) fn flat(leaves: impl IntoIterator<Item = T>) -> Self {
        Self::Tuple(leaves.into_iter().map(Self::Leaf).collect())
    }

    pub(super) fn pair(first: Self, second: Self) -> Self {
        Self::Tuple([first, second].into())
    }

    /// The top-level entries. A bare leaf is its own single mode.
    pub(super) fn modes(&self) -> &[Self] {
        match self {
            Self::Leaf(_) => slice::from_ref(self),
            Self::Tuple(modes) => modes,
        }
    }

    pub(super) fn rank(&self) -> usize {
        self.modes().len()
    }

    pub(super) fn mode(&self, mode: usize) -> Outcome<&Self> {
        self.modes().get(mode).ok_or(Refusal::NoSuchMode { mode, rank: self.rank() })
    }

    /// The modes, if there is one for each of `entries`.
    pub(super) fn modes_for(&self, entries: usize) -> Outcome<&[Self]> {
        match self {
            _ if self.rank() == entries => Ok(self.modes()),
            Self::Leaf(_) => Err(Refusal::TupleForLeaf { entries }),
            Self::Tuple(modes) => {
                Err(Refusal::RankMismatch { expected: modes.len(), found: entries })
            }
        }
    }

    /// The first `entries` modes, and the others.
    pub(super) fn split_modes(&self, entries: usize) -> Outcome<(&[Self], &[Self])> {
        let too_long = Refusal::TilerTooLong { entries, rank: self.rank() };
        self.modes().split_at_checked(entries).ok_or(too_long)
    }

    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Leaf(_) => 0,
            Self::Tuple(modes) => 1 + modes.iter().map(Self::depth).max().unwrap_or(0),
        }
    }

    /// Visits the leaves from left to right.
    pub(super) fn for_each(&self, visit: &mut impl FnMut(&T)) {
        match self {
            Self::Leaf(leaf) => visit(leaf),
            Self::Tuple(modes) => modes.iter().for_each(|mode| mode.for_each(visit)),
        }
    }

    pub(super) fn leaves(&self) -> Vec<T>
    where
        T: Copy,
    {
        let mut leaves = Vec::new();
        self.for_each(&mut |&leaf| leaves.push(leaf));
        leaves
    }

    /// Replaces each leaf, from left to right, by a tree.
    pub(super) fn graft<U, E>(
        &self,
        branch: &mut impl FnMut(&T) -> Result<Tree<U>, E>,
    ) -> Result<Tree<U>, E> {
        match self {
            Self::Leaf(leaf) => branch(leaf),
            Self::Tuple(modes) => modes.iter().map(|mode| mode.graft(branch)).collect(),
        }
    }

    pub(super) fn try_map<U, E>(
        &self,
        mut change: impl FnMut(&T) -> Result<U, E>,
    ) -> Result<Tree<U>, E> {
        self.graft(&mut |leaf| change(leaf).map(Tree::Leaf))
    }

    pub(super) fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Tree<U> {
        let Ok(tree) = self.try_map(|leaf| Ok::<_, core::convert::Infallible>(change(leaf)));
        tree
    }

    /// Prints the nesting between the given brackets.
    pub(super) fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        brackets: [&str; 2],
        write_leaf: fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
    ) -> fmt::Result {
        match self {
            Self::Leaf(leaf) => write_leaf(leaf, f),
            Self::Tuple(modes) => {
                f.write_str(brackets[0])?;
                for (position, mode) in modes.iter().enumerate() {
                    if position > 0 {
                        f.write_str(",")?;
                    }
                    mode.write(f, brackets, write_leaf)?;
                }
                f.write_str(brackets[1])
            }
        }
    }
}

impl<T> FromIterator<Tree<T>> for Tree<T> {
    fn from_iter<I: IntoIterator<Item = Self>>(modes: I) -> Self {
        Self::Tuple(modes.into_iter().collect())
    }
}

/// Marks the named modes among `rank`, refusing one that is missing or named twice.
pub(super) fn distinct_modes(named: &[usize], rank: usize) -> Outcome<Vec<bool>> {
    let mut marks = alloc::vec![false; rank];
    for &mode in named {
        let mark = marks.get_mut(mode).ok_or(Refusal::NoSuchMode { mode, rank })?;
        if core::mem::replace(mark, true) {
            return Err(Refusal::RepeatedMode { mode });
        }
    }
    Ok(marks)
}
