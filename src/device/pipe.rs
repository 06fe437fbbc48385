//! The pipes of a core: copies and flags.

use core::marker::PhantomData;

use smallvec::SmallVec;

use super::example::{kernel_end, kernel_start};
use super::global::Erasure;
use super::place::L1Nc1hwc0;
use super::route::FactorPlace;
use super::state::{End, Local, State};
use super::{
    Core, Element, Img2Col, KernelError, MatrixInput, Misuse, PipeId, Route, Source, Target,
};
use crate::isa::{Call, Padding};
use crate::tensor::{Global, L0A, Ub};

mod sealed {
    pub trait Sealed {}
}

/// One of the six pipes, as a type. It is sealed.
pub trait PipeKind: sealed::Sealed + Copy {
    /// The same pipe as a value.
    const ID: PipeId;
}

macro_rules! pipes {
    ($($(#[$doc:meta])* $field:ident: $name:ident,)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $name {}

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
/// `load` stands for the load pipe of the core whose memory it fills.
///
/// An operation takes its inputs, then its target. If that is a ring's [`Slot`](super::Slot), it returns the filled tile.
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
    /// A global view of rank 1 is a row, of rank 2 a matrix, and of rank 3 a batch of matrices. [`Route`] lists the
    /// copies that compile.
    #[doc = kernel_start!(i32; 3)]
    /// let staging = core.ring(Ub, "staging", (1, 8), 2)?;
    /// let tile = load.copy(&[1, 2, 3], staging.next())?;
    /// assert_eq!(tile.extent(), (1, 3));
    /// store.copy(tile, y)?;
    #[doc = kernel_end!("[1, 2, 3]")]
    #[track_caller]
    pub fn copy<S: Source<P>, D: Target<P>>(
        &self,
        source: S,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        P: Route<S, D>,
    {
        self.transfer(&source, target, None, Call::here("copy"))
    }

    pub(super) fn transfer<D: Target<P>>(
        &self,
        source: &impl Source<P>,
        target: D,
        padding: Option<Padding>,
        call: Call,
    ) -> Result<D::Output, KernelError> {
        let source = source.erase();
        self.fill(target, call, &mut |state, to| {
            state.copy(P::ID, &end(&source, call)?, to, padding, call)
        })
    }

    /// Runs an operation that writes `target`, and passes the target on.
    pub(super) fn fill<D: Target<P>>(
        &self,
        mut target: D,
        call: Call,
        write: &mut Write<'_>,
    ) -> Result<D::Output, KernelError> {
        write_to(self.core, &target.erase_mut(), call, write)?;
        self.pass_on(target)
    }

    /// Handing a slot to its consumer can fail, and the core keeps that error.
    #[inline]
    pub(super) fn pass_on<D: Target<P>>(&self, target: D) -> Result<D::Output, KernelError> {
        let output = target.filled();
        if size_of::<D::Output>() > 0 {
            self.core.state.enter(&mut |_| Ok(()))?;
        }
        Ok(output)
    }
}

type Write<'a> = dyn FnMut(&mut State<'_>, &End<'_>) -> Result<(), KernelError> + 'a;

fn write_to(
    core: Core<'_>,
    target: &Result<Erasure<'_>, Misuse>,
    call: Call,
    write: &mut Write<'_>,
) -> Result<(), KernelError> {
    core.state.enter(&mut |state| write(state, &end(target, call)?))
}

#[inline]
fn end<'a>(operand: &'a Result<Erasure<'_>, Misuse>, call: Call) -> Result<End<'a>, KernelError> {
    operand.as_ref().map_err(Misuse::clone).and_then(Erasure::end).map_err(|misuse| misuse.at(call))
}

/// The erased form of an operand that is on the chip, which is always available.
#[inline]
pub(super) fn local<P>(source: &impl Source<P>) -> Local {
    source.erase().expect("only global views can be refused").local()
}

impl Pipe<'_, Load> {
    /// Copies `target(i, j) = source(indices[i], j)`: the rows of a matrix that an index picks. Each run of consecutive
    /// rows is one instruction. Indices that the kernel computed come from [`Core::read_all`].
    #[doc = kernel_start!(i32; 4)]
    /// let (table, rows) = (View::new(&[0, 1, 10, 11, 20, 21], row_major((3, 2)))?, core.ring(Ub, "rows", (2, 2), 1)?);
    /// store.copy(load.gather_rows(table, [2, 0], rows.next())?, ViewMut::new(y, row_major((2, 2)))?)?;
    #[doc = kernel_end!("[20, 21, 0, 1]")]
    ///
    /// # Errors
    /// Also if the source is a batch, or has no such row.
    #[track_caller]
    pub fn gather_rows<S, D: Target<Load>>(
        &self,
        source: S,
        indices: impl IntoIterator<Item = usize>,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        S: Source<Load, Element: Element, Place = Global>,
        Load: Route<S, D>,
    {
        let (source, call) = (source.erase(), Call::here("gather_rows"));
        let indices: SmallVec<[usize; 32]> = indices.into_iter().collect();
        self.fill(target, call, &mut |state, to| {
            state.gather_rows(&end(&source, call)?, &indices, to.local(), call)
        })
    }

    /// Copies into UB, with `(left, right)` columns of `value` around each row.
    #[doc = kernel_start!(i32; 5)]
    /// let staging = core.ring(Ub, "staging", (1, 8), 1)?;
    /// store.copy(load.copy_padded(&[1, 2], (1, 2), -1, staging.next())?, y)?;
    #[doc = kernel_end!("[-1, 1, 2, -1, -1]")]
    ///
    /// # Errors
    /// Also if the source has no columns, or, on the NPU, if either side is wider than 32 bytes.
    #[track_caller]
    pub fn copy_padded<T: Element, D>(
        &self,
        source: impl Source<Load, Element = T, Place = Global>,
        (left, right): (usize, usize),
        value: T,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Load, Element = T, Place = Ub>,
    {
        self.transfer(
            &source,
            target,
            Some(Padding { left, right, value: value.raw_bits() }),
            Call::here("copy_padded"),
        )
    }
}

impl Pipe<'_, Feed> {
    /// Copies `target(b, r, c) = source(b, c, r)` from L1 into L0A or L0B. Weights with a row for each output reach L0B this way.
    #[doc = kernel_start!(f32; 1)]
    /// let (l1, a0) = (core.ring(L1, "l1", (1, 2), 1)?, core.ring(L0A, "a0", (1, 2), 1)?);
    /// let (b0, c0) = (core.ring(L0B, "b0", (2, 1), 1)?, core.ring(L0C, "c0", (1, 1), 1)?);
    /// let (row, mut sum) = (load.copy(&[3.0_f32, 4.0], l1.next())?, cube.zeroed(c0.next(), (1, 1)));
    /// cube.mma(&mut sum, feed.copy(&row, a0.next())?, feed.copy_transposed(&row, b0.next())?)?;
    /// fix.store(sum.finish(), y, Epilogue::cast())?;
    #[doc = kernel_end!("[25.0]")]
    #[track_caller]
    pub fn copy_transposed<S: Source<Feed>, D: Target<Feed, Place: FactorPlace>>(
        &self,
        source: S,
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        Feed: Route<S, D>,
    {
        let (from, call) = (local(&source), Call::here("copy_transposed"));
        self.fill(target, call, &mut |state, to| state.copy_transposed(from, to.local(), call))
    }

    /// Unfolds a feature map, and copies the block at `origin` of the result, cut short at its edges, into L0A.
    ///
    /// With `C0` channels in 32 bytes, row `y · Wo + x` and column `((c1 · Kh + kh) · Kw + kw) · C0 + c0` of the result
    /// is channel `c1 · C0 + c0` of the pixel under tap `(kh, kw)` of window `(y, x)`. It is 0 outside the map, and for
    /// channels beyond the last. [`Filters`](super::Filters) orders the right operand to match.
    #[doc = kernel_start!(f32; 2)]
    /// let map = View::new(&[1.0_f32, 2.0, 3.0], row_major((1, 1, 3)))?;
    /// let filter = View::new(&[10.0_f32, 1.0], row_major((1, 1, 1, 2)))?;
    /// let (x1, x0) = (core.ring(L1.nc1hwc0(), "x1", (3, 1), 1)?, core.ring(L0A, "x0", (2, 16), 1)?);
    /// let (w1, w0) = (core.ring(L1.zn(), "w1", (16, 1), 1)?, core.ring(L0B, "w0", (16, 1), 1)?);
    /// let c0 = core.ring(L0C, "c0", (2, 1), 1)?;
    /// // Two windows of two taps, and each tap has 8 channels of `f32`.
    /// let pixels = load.copy(Pixels(map), x1.next())?;
    /// let lhs = feed.img2col(pixels, Img2Col::new((1, 2)), (0, 0), (2, 16), x0.next())?;
    /// let rhs = feed.copy(load.copy(Filters::rows(filter, 0, 16), w1.next())?, w0.next())?;
    /// let mut sum = cube.zeroed(c0.next(), (2, 1));
    /// cube.mma(&mut sum, lhs, rhs)?;
    /// fix.store(sum.finish(), Pixels(ViewMut::new(y, row_major((1, 1, 2)))?), Epilogue::cast())?;
    #[doc = kernel_end!("[12.0, 23.0]")]
    ///
    /// # Errors
    /// Also if the window is outside its limits, the origin's column is no multiple of `C0`, or the map is empty.
    #[track_caller]
    pub fn img2col<T: MatrixInput, D>(
        &self,
        map: impl Source<Feed, Element = T, Place = L1Nc1hwc0>,
        window: Img2Col,
        origin: (usize, usize),
        extent: (usize, usize),
        target: D,
    ) -> Result<D::Output, KernelError>
    where
        D: Target<Feed, Element = T, Place = L0A>,
    {
        let (from, call) = (local(&map), Call::here("img2col"));
        self.fill(target, call, &mut |state, to| {
            state.img2col(from, window, origin.into(), extent.into(), to.local(), call)
        })
    }
}
