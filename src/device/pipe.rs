//! The pipes of a core: copies and flags.

use core::marker::PhantomData;
use core::panic::Location;

use super::backend::{Flag, Instruction, Padding, Site};
use super::format::{Nc1hwc0, Nd, Nz, Strided};
use super::route::{Converts, Holds, Route};
use super::state::{End, State};
use super::{Core, Element, Img2Col, KernelError, MatrixInput, Misuse, PipeId, Source, Target};
use crate::tensor::{Global, L0A, L1, Ub};

mod sealed {
    pub trait Sealed {}
}

/// One of the six pipes, as a type.
pub trait PipeKind: sealed::Sealed + Copy {
    /// The same pipe as a value.
    const ID: PipeId;
}

macro_rules! pipes {
    ($($(#[$doc:meta])* $field:ident: $name:ident,)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $name;

            impl sealed::Sealed for $name {}

            impl PipeKind for $name {
                const ID: PipeId = PipeId::$name;
            }
        )*

        /// The pipes of a core, from [`Core::pipes`].
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub struct Pipes<'c> {
            $($(#[$doc])* pub $field: Pipe<'c, $name>,)*
        }

        impl<'c> Pipes<'c> {
            pub(super) fn of(core: Core<'c>) -> Self {
                Self { $($field: Pipe { core, kind: PhantomData }),* }
            }
        }
    };
}

pipes! {
    /// The pipe that copies out of global memory (MTE2).
    load: Load,
    /// The pipe that copies out of L1 (MTE1).
    feed: Feed,
    /// The pipe that multiplies matrices (M).
    cube: Cube,
    /// The pipe that copies out of L0C (FIX).
    fix: Fix,
    /// The pipe that computes in UB (V).
    vector: Vector,
    /// The pipe that copies out of UB (MTE3).
    store: Store,
}

/// An instruction queue of a core.
///
/// A kernel means what it would do if its instructions ran one after another. Pipes run concurrently, so flags must
/// enforce that order wherever two of them touch the same bytes; the simulated NPU checks that they do.
///
/// Every operation takes its target last. If that is a ring's [`Slot`](super::Slot), it returns the filled tile.
///
/// # Errors
/// Every operation fails if its result does not fit an on-chip target, if it differs in extent from a global target,
/// or if the device finds a fault.
#[derive(Clone, Copy, Debug)]
pub struct Pipe<'c, P> {
    pub(super) core: Core<'c>,
    kind: PhantomData<P>,
}

impl<P: PipeKind> Pipe<'_, P> {
    /// Copies `target(b, r, c) = source(b, r, c)` over the source's extent. Only the storage order changes.
    ///
    /// A global view of rank 1 is a row, of rank 2 a matrix, and of rank 3 a batch of matrices. See [`Ring`](super::Ring)
    /// for an example, and [`Route`] for the copies that compile.
    #[track_caller]
    pub fn copy<S, D>(&self, source: S, target: D) -> Result<D::Output, KernelError>
    where
        S: Source<P>,
        D: Target<P, Location: Holds<S::Element, D::Format, Stored = D::Element>>,
        P: Route<S::Location, D::Location, Ends: Converts<S::Format, D::Format>>,
    {
        self.transfer(&source, target, None, Location::caller())
    }

    /// Raises flag `id` for the pipe `to`, once this pipe's earlier work is complete. Ids run from 0 to 5 per pair of
    /// pipes. See [`Buffer`](super::Buffer) for an example.
    #[track_caller]
    pub fn set_flag<To: PipeKind>(&self, _to: To, id: usize) -> Result<(), KernelError> {
        self.core
            .issue(Instruction::SetFlag(Flag { from: P::ID, to: To::ID, id }), Location::caller())
    }

    /// Stalls this pipe until the pipe `from` has raised flag `id`, then lowers it.
    #[track_caller]
    pub fn wait_flag<From: PipeKind>(&self, _from: From, id: usize) -> Result<(), KernelError> {
        self.core.issue(
            Instruction::WaitFlag(Flag { from: From::ID, to: P::ID, id }),
            Location::caller(),
        )
    }

    /// Makes this pipe finish its earlier work before it starts later work.
    #[track_caller]
    pub fn barrier(&self) -> Result<(), KernelError> {
        self.core.issue(Instruction::Barrier(Some(P::ID)), Location::caller())
    }

    pub(super) fn transfer<D: Target<P>>(
        &self,
        source: &impl Source<P>,
        target: D,
        padding: Option<Padding>,
        site: Site,
    ) -> Result<D::Output, KernelError> {
        self.fill(target, site, &mut |state, to| {
            state.copy(P::ID, &source.erase().map_err(|misuse| misuse.at(site))?, to, padding, site)
        })
    }

    /// Runs an operation that writes `target`, and passes the target on.
    pub(super) fn fill<D: Target<P>>(
        &self,
        mut target: D,
        site: Site,
        write: &mut Write<'_>,
    ) -> Result<D::Output, KernelError> {
        write_to(self.core, target.erase_mut(), site, write)?;
        let output = target.filled();
        self.core.state.enter(&mut |_| Ok(())).map(|()| output)
    }
}

type Write<'a> = dyn FnMut(&mut State<'_>, &End<'_>) -> Result<(), KernelError> + 'a;

fn write_to(
    core: Core<'_>,
    target: Result<End<'_>, Misuse>,
    site: Site,
    write: &mut Write<'_>,
) -> Result<(), KernelError> {
    core.state.enter(&mut |state| {
        write(state, target.as_ref().map_err(|misuse| misuse.clone().at(site))?)
    })
}

/// The erased form of an operand that is on the chip, which is always available.
pub(super) fn local<P>(source: &impl Source<P>) -> super::state::Local {
    source.erase().map(|end| end.local()).expect("only global views can be refused")
}

impl Pipe<'_, Load> {
    /// Copies into UB, with `(left, right)` columns of `value` around each row.
    ///
    /// # Errors
    /// Also if either side is wider than 32 bytes, or the source has no columns.
    #[track_caller]
    pub fn copy_padded<T: Element, D>(
        &self,
        source: impl Source<Load, Element = T, Location = Global, Format = Strided>,
        (left, right): (usize, usize),
        value: T,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Load, Element = T, Location = Ub, Format = Nd>,
    {
        self.transfer(
            &source,
            target,
            Some(Padding { left, right, value: value.raw_bits() }),
            Location::caller(),
        )
    }
}

impl Pipe<'_, Feed> {
    /// Unfolds a feature map, and copies the block at `origin` of the result, cut short at its edges, into L0A.
    ///
    /// With `C0` channels in 32 bytes, row `y · Wo + x` and column `((c1 · Kh + kh) · Kw + kw) · C0 + c0` of the result
    /// is channel `c1 · C0 + c0` of the pixel under tap `(kh, kw)` of window `(y, x)`. It is 0 outside the map, and for
    /// channels beyond the last. [`Filters`](super::Filters) orders the right operand to match.
    ///
    /// # Errors
    /// Also if the window is outside its limits, the origin's column is no multiple of `C0`, or the map is empty.
    #[track_caller]
    pub fn img2col<T: MatrixInput, D>(
        &self,
        map: impl Source<Feed, Element = T, Location = L1, Format = Nc1hwc0>,
        window: Img2Col,
        origin: (usize, usize),
        extent: (usize, usize),
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Feed, Element = T, Location = L0A, Format = Nz>,
    {
        let (from, site) = (local(&map), Location::caller());
        self.fill(target, site, &mut |state, to| {
            state.img2col(from, window, origin.into(), extent.into(), to.local(), site)
        })
    }
}
