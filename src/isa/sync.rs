//! The instructions that order others: event flags, cross-core flags and barriers.
#![allow(
    missing_docs,
    reason = "a field or a variant has its own text only where its name does not say it all"
)]

use core::fmt;

use super::PipeId;

/// One of the three cores behind a [`Core`](crate::device::Core). Each has pipes, event flags and barriers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// The cube core, which has L1 and the L0 memories.
    Cube,
    /// The first vector core, or the only one of `launch_vector`. It has a UB.
    Vector0,
    /// The second vector core, which has another UB.
    Vector1,
}

impl Unit {
    pub(crate) const ALL: [Self; 3] = [Self::Cube, Self::Vector0, Self::Vector1];
    pub(crate) const VECTORS: [Self; 2] = [Self::Vector0, Self::Vector1];

    pub(crate) fn has(self, pipe: PipeId) -> bool {
        match pipe {
            PipeId::Load | PipeId::Scalar => true,
            PipeId::Feed | PipeId::Cube | PipeId::Fix => self == Self::Cube,
            PipeId::Vector | PipeId::Store => self != Self::Cube,
        }
    }
}

/// A one-bit event between two pipes of one core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Flag {
    /// The core that it belongs to.
    pub unit: Unit,
    /// The pipe that sets it.
    pub from: PipeId,
    /// The pipe that waits for it.
    pub to: PipeId,
    /// Which of the pair's flags it is.
    pub id: usize,
}

/// Who sets a cross-core flag, and who waits for it. Once every sender has set it, each receiver's counter rises by
/// one. See [`Pipe::set_cross_flag`](crate::device::Pipe::set_cross_flag) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cross {
    /// Mode 0: among all the cube cores of the launch.
    AllCubes,
    /// Mode 0: among all the vector cores of the launch.
    AllVectors,
    /// Mode 1: between the two vector cores of a group, which both set and both wait.
    BetweenVectors,
    /// Mode 2: from the cube core to both of its vector cores.
    CubeToVectors,
    /// Mode 2: from both vector cores to their cube core.
    VectorsToCube,
    /// Mode 4, which the 2201 lacks: from the cube core to vector core 0 or 1. It has ids of its own.
    CubeToVector(usize),
    /// Mode 4: from vector core 0 or 1 to the cube core.
    VectorToCube(usize),
}

impl Cross {
    /// The number by which the hardware knows it.
    pub(crate) fn mode(self) -> usize {
        match self {
            Self::AllCubes | Self::AllVectors => 0,
            Self::BetweenVectors => 1,
            Self::CubeToVectors | Self::VectorsToCube => 2,
            Self::CubeToVector(_) | Self::VectorToCube(_) => 4,
        }
    }

    /// The senders and the receivers within one group. `launch_vector` has just one core in each.
    pub(crate) fn ends(self, vector_only: bool) -> [&'static [Unit]; 2] {
        let (cube, vectors): (&[Unit], &[Unit]) =
            (&[Unit::Cube], if vector_only { &[Unit::Vector0] } else { &Unit::VECTORS });
        match self {
            Self::AllCubes => [cube, cube],
            Self::AllVectors | Self::BetweenVectors => [vectors, vectors],
            Self::CubeToVectors => [cube, vectors],
            Self::VectorsToCube => [vectors, cube],
            Self::CubeToVector(index) => [cube, vectors.get(index..=index).unwrap_or_default()],
            Self::VectorToCube(index) => [vectors.get(index..=index).unwrap_or_default(), cube],
        }
    }
}

/// A counter between cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CrossFlag {
    /// Who sets it, and who waits.
    pub route: Cross,
    /// Which of their flags it is.
    pub id: usize,
}

/// A set of a cross-core flag, or a wait for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CrossOp {
    pub flag: CrossFlag,
    pub pipe: PipeId,
    /// The one sender or receiver that does it, if not each of them.
    pub only: Option<Unit>,
}

impl CrossOp {
    /// Those of the flag's senders, or of its receivers, that do it.
    pub(crate) fn among(self, units: &'static [Unit]) -> impl Iterator<Item = Unit> {
        units.iter().copied().filter(move |&unit| self.only.is_none_or(|only| only == unit))
    }
}

/// An instruction that only orders others. No id has been checked, nor whether one core has both pipes of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SyncOp {
    Set(Flag),
    Wait(Flag),
    CrossSet(CrossOp),
    CrossWait(CrossOp),
    /// On one core or each that has the pipe, and on one pipe or all of a core.
    Barrier(Option<Unit>, Option<PipeId>),
    /// On every pipe of every core of the launch.
    AllCoreBarrier,
}

/// How one end of a ring's slot tells the other that its turn has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    Event(Flag),
    /// The slots of a ring share the counter.
    Cross {
        flag: CrossFlag,
        from: PipeId,
        to: PipeId,
    },
}

impl Link {
    pub(crate) fn set(self) -> SyncOp {
        match self {
            Self::Event(flag) => SyncOp::Set(flag),
            Self::Cross { flag, from, .. } => {
                SyncOp::CrossSet(CrossOp { flag, pipe: from, only: None })
            }
        }
    }

    pub(crate) fn wait(self) -> SyncOp {
        match self {
            Self::Event(flag) => SyncOp::Wait(flag),
            Self::Cross { flag, to, .. } => {
                SyncOp::CrossWait(CrossOp { flag, pipe: to, only: None })
            }
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cube => "the cube core",
            Self::Vector0 => "vector core 0",
            Self::Vector1 => "vector core 1",
        })
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "flag {} from {} to {}", self.id, self.from, self.to)?;
        if self.unit == Unit::Vector1 { write!(f, " of {}", self.unit) } else { Ok(()) }
    }
}

impl fmt::Display for CrossFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cross-core flag {} of `{:?}`", self.id, self.route)
    }
}
