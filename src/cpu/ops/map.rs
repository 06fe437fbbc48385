//! Closures over one, two or three tensors.

use super::shapes::{common, must_broadcast, must_stretch};
use super::typed::{self, Sink};
use super::{CopyElement, allocate, or_panic};
use crate::cpu::OperationError;
use crate::layout::fallible::fallible;
use crate::layout::mapping::Addressing;
use crate::layout::results::{Broadcast, Dense};
use crate::layout::{Mapping, ResultLayouts};
use crate::tensor::{Engine, EngineMut, Owned, Tensor};

fallible! {
    /// `out = function(a)` at each position, with `a` broadcast to the shape of `out`.
    ///
    /// The closure is called once for each position, in no particular order, and for large tensors on
    /// several threads. If it panics, the output is left with a mix of old and new values.
    ///
    /// The loop is vectorised only if the closure is inlined into it. **Mark a large closure, and the
    /// functions that it calls, `#[inline(always)]`**, or it may run many times slower.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[-1.5_f32, 2.5], row_major(2))?;
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::map_into(&a, &mut out, #[inline(always)] |x| x.max(0.0) as u8);
    /// assert_eq!(out.storage(), [0, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn map_into / try_map_into [T: CopyElement, U: CopyElement, A: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        out: &mut Tensor<impl EngineMut<Element = U>, O>,
        function: impl Fn(T) -> U + Sync,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::map("map", &mut Sink::new(out), (a,), #[inline(always)] move |(a,)| function(a)) }
}

fallible! {
    /// `out = function(a, b)`, with broadcasting. See [`map_into`] for how the closure is called.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let (a, b) = (View::new(&[1, 5], row_major((2, 1)))?, View::new(&[2, 4], row_major(2))?);
    /// let mut out = Owned::zeros(row_major((2, 2)))?;
    /// cpu::zip_into(&a, &b, &mut out, i32::max);
    /// assert_eq!(out.storage(), [2, 4, 5, 5]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn zip_into / try_zip_into [T: CopyElement, U: CopyElement, V: CopyElement, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = U>, B>,
        out: &mut Tensor<impl EngineMut<Element = V>, O>,
        function: impl Fn(T, U) -> V + Sync,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B => O); }
    {
        typed::map("zip", &mut Sink::new(out), (a, b), #[inline(always)] move |(a, b)| function(a, b))
    }
}

fallible! {
    /// `out = function(a, b, c)`, with broadcasting. See [`map_into`] for how the closure is called.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mask = View::new(&[true, false], row_major(2))?;
    /// let (yes, no) = (View::new(&[1, 2], row_major(2))?, Tensor::scalar(-1));
    /// let mut out = Owned::zeros(row_major(2))?;
    /// cpu::zip3_into(&mask, &yes, &no, &mut out, |mask, yes, no| if mask { yes } else { no });
    /// assert_eq!(out.storage(), [1, -1]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn zip3_into / try_zip3_into [T: CopyElement, U: CopyElement, V: CopyElement, W: CopyElement, A: Mapping, B: Mapping, C: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = U>, B>,
        c: &Tensor<impl Engine<Element = V>, C>,
        out: &mut Tensor<impl EngineMut<Element = W>, O>,
        function: impl Fn(T, U, V) -> W + Sync,
    ) -> (),
    errors "If an input does not broadcast to the shape of the output." => OperationError,
    checks { must_stretch!(A, B, C => O); }
    {
        let sink = &mut Sink::new(out);
        typed::map("zip3", sink, (a, b, c), #[inline(always)] move |(a, b, c)| function(a, b, c))
    }
}

/// `target = function(target)`. See [`map_into`] for how the closure is called.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let mut data = [1, 0, 2, 0, 3];
/// cpu::map_in_place(&mut ViewMut::new(&mut data, layout!(3:2))?, |x| x + 10);
/// assert_eq!(data, [11, 0, 12, 0, 13]);
/// # Ok::<(), LayoutError>(())
/// ```
#[doc(alias = "mapv_inplace")]
#[inline]
pub fn map_in_place<T: CopyElement>(
    target: &mut Tensor<impl EngineMut<Element = T>, impl Mapping>,
    function: impl Fn(T) -> T + Sync,
) {
    or_panic(typed::update(
        "map",
        target,
        (),
        #[inline(always)]
        move |old, ()| function(old),
    ));
}

fallible! {
    /// `target = function(target, a)`, with broadcasting. See [`map_into`] for how the closure is called.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut target = Owned::from_vec(vec![1, 5], row_major(2))?;
    /// cpu::zip_in_place(&mut target, &Tensor::scalar(3), i32::min);
    /// assert_eq!(target.storage(), [1, 3]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn zip_in_place / try_zip_in_place [T: CopyElement, U: CopyElement, O: Mapping, A: Mapping] (
        target: &mut Tensor<impl EngineMut<Element = T>, O>,
        a: &Tensor<impl Engine<Element = U>, A>,
        function: impl Fn(T, U) -> T + Sync,
    ) -> (),
    errors "If an input does not broadcast to the shape of the target." => OperationError,
    checks { must_stretch!(A => O); }
    { typed::update("zip", target, (a,), #[inline(always)] move |old, (a,)| function(old, a)) }
}

fallible! {
    /// `target = function(target, a, b)`, with broadcasting. See [`map_into`] for how the closure is
    /// called.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut target = Owned::from_vec(vec![1, 9], row_major(2))?;
    /// cpu::zip3_in_place(&mut target, &Tensor::scalar(2), &Tensor::scalar(7), i32::clamp);
    /// assert_eq!(target.storage(), [2, 7]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn zip3_in_place / try_zip3_in_place [T: CopyElement, U: CopyElement, V: CopyElement, O: Mapping, A: Mapping, B: Mapping] (
        target: &mut Tensor<impl EngineMut<Element = T>, O>,
        a: &Tensor<impl Engine<Element = U>, A>,
        b: &Tensor<impl Engine<Element = V>, B>,
        function: impl Fn(T, U, V) -> T + Sync,
    ) -> (),
    errors "If an input does not broadcast to the shape of the target." => OperationError,
    checks { must_stretch!(A, B => O); }
    {
        typed::update("zip3", target, (a, b), #[inline(always)] move |old, (a, b)| function(old, a, b))
    }
}

impl<T: CopyElement, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    /// [`map_into`], into a new row-major tensor.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// assert_eq!(View::new(&[1, 2], row_major(2))?.map(|x| x > 1).storage(), [false, true]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    #[doc(alias = "mapv")]
    pub fn map<U: CopyElement>(&self, function: impl Fn(T) -> U + Sync) -> Owned<U, Dense<L>> {
        or_panic(allocate("map", self.layout().dense(), |sink| {
            typed::map(
                "map",
                sink,
                (self,),
                #[inline(always)]
                move |(a,)| function(a),
            )
        }))
    }

    fallible! {
        /// [`zip_into`], into a new row-major tensor of the common shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let column = View::new(&[1, 2], row_major((2, 1)))?;
        /// let table = column.zip(&View::new(&[1, 10], row_major(2))?, |a, b| a * b);
        /// assert_eq!(table.storage(), [1, 10, 2, 20]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn zip / try_zip [U: CopyElement, V: CopyElement, B: Mapping] (
            &self,
            b: &Tensor<impl Engine<Element = U>, B>,
            function: impl Fn(T, U) -> V + Sync,
        ) -> Owned<V, Broadcast<L, B>>,
        errors "If the shapes do not broadcast together, or the result cannot be allocated." => OperationError,
        checks { must_broadcast!(L, B); }
        {
            allocate("zip", common("zip", self.layout(), b.layout())?, |sink| {
                typed::map("zip", sink, (self, b), #[inline(always)] move |(a, b)| function(a, b))
            })
        }
    }

    fallible! {
        /// [`zip3_into`], into a new row-major tensor of the common shape.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let a = View::new(&[1, 9], row_major(2))?;
        /// assert_eq!(a.zip3(&Tensor::scalar(2), &Tensor::scalar(7), i32::clamp).storage(), [2, 7]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[must_use]
        pub fn zip3 / try_zip3 [U: CopyElement, V: CopyElement, W: CopyElement, B: Mapping, C: Mapping] (
            &self,
            b: &Tensor<impl Engine<Element = U>, B>,
            c: &Tensor<impl Engine<Element = V>, C>,
            function: impl Fn(T, U, V) -> W + Sync,
        ) -> Owned<W, Broadcast<Broadcast<L, B>, C>>,
        errors "If the shapes do not broadcast together, or the result cannot be allocated." => OperationError,
        checks { must_broadcast!(L, B); must_broadcast!(Broadcast<L, B>, C); }
        {
            let first_two = common("zip3", self.layout(), b.layout())?;
            allocate("zip3", common("zip3", &first_two, c.layout())?, |sink| {
                typed::map("zip3", sink, (self, b, c), #[inline(always)] move |(a, b, c)| function(a, b, c))
            })
        }
    }
}

impl<E: Engine, L: Mapping> Tensor<E, L> {
    /// A new row-major tensor of `function` at each element, for elements of any type.
    ///
    /// The elements are visited in row-major order, on this thread, without SIMD. If the closure
    /// panics, the results so far are dropped.
    ///
    /// # Panics
    /// If the result cannot be allocated.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let words = View::new(&[1, 20], row_major(2))?.map_ref(i32::to_string);
    /// assert_eq!(words.map_ref(String::len).storage(), [1, 2]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    #[must_use]
    #[track_caller]
    pub fn map_ref<'a, U>(
        &'a self,
        function: impl FnMut(&'a E::Element) -> U,
    ) -> Owned<U, Dense<L>> {
        let flat_index = |mut position: usize| {
            (0..self.rank()).rev().map(|mode| self.mode_size(mode)).fold(0, |index, size| {
                let digit = position % size;
                position /= size;
                index * size + digit
            })
        };
        let elements = (0..self.size()).map(|position| &self[flat_index(position)]);
        let mapped = Owned::from_iter(elements.map(function), self.layout().dense());
        or_panic(mapped.map_err(|error| error.reason().of("map_ref")))
    }
}
