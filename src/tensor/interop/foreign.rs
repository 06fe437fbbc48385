//! Tensors over memory that someone else vouches for: a caller with a pointer, `ndarray`, or DLPack.
#![allow(unsafe_code)]

use super::{StridedLayout, strides::row_major_stride};
#[cfg(feature = "cpu")]
use crate::tensor::Owned;
use crate::{
    layout::{
        Congruent, Layout, LayoutError, Mapping, Refusal, StrideTuple,
        kind::{TreeOf, described},
        measure::representable,
        modes::is_flat,
        sealed::TRUSTED,
        verdict::refuse,
    },
    tensor::{
        CacheHint, View, ViewEngine, ViewMut, ViewMutEngine,
        placement::{check_aligned, suits},
    },
};
use core::ptr;

impl<S: Congruent<D>, D: StrideTuple> Layout<S, D> {
    /// [`new`](Self::new), without looking at the run-time values.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// // SAFETY: nothing so small overflows.
    /// assert_eq!(unsafe { Layout::new_unchecked((2, 3), (3, ints!(1))) }, row_major((2, 3)));
    /// ```
    ///
    /// # Safety
    /// [`try_new`](Self::try_new) must accept them: the size and the span of the offsets are below `isize::MAX`.
    #[inline(always)]
    #[must_use]
    pub const unsafe fn new_unchecked(shape: S, stride: D) -> Self {
        refuse!(representable::<TreeOf<Self>>(), "{} is no layout", described::<Self>());
        Self::from_parts(shape, stride, TRUSTED)
    }
}

impl<T, L: Mapping> View<'_, T, L> {
    /// Views the elements at the offsets of `layout` from `origin`, with no check at run time.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let data = [1, 2, 3, 4];
    /// // SAFETY: the four elements lie in `data`, which outlives the view.
    /// assert_eq!(unsafe { View::from_ptr(data.as_ptr(), col_major((2, 2))) }[(0, 1)], 3);
    /// ```
    ///
    /// # Safety
    /// `origin` must be aligned, and each element must be initialised and lie in the allocation that it may read, for the
    /// view's lifetime, which is the caller's choice. A view holds no reference: nothing may change an element, but through an
    /// `UnsafeCell`, while it is read through the view or borrowed from it.
    #[inline(always)]
    #[must_use]
    pub unsafe fn from_ptr(origin: *const T, layout: L) -> Self {
        refuse!(suits::<T, L>(false), "cannot view these elements through {}", L::DESCRIPTION);
        // SAFETY: the caller promises invariants 1 and 2.
        unsafe { Self::from_parts(ViewEngine::new(origin, CacheHint::Normal), layout) }
    }
}

impl<T, L: Mapping> ViewMut<'_, T, L> {
    /// [`View::from_ptr`], mutably.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let mut data = [0; 4];
    /// // SAFETY: the four elements are distinct and lie in `data`, which is not used while the view lives.
    /// let mut matrix = unsafe { ViewMut::from_ptr(data.as_mut_ptr(), col_major((2, 2))) };
    /// matrix[(0, 1)] = 7;
    /// assert_eq!(data, [0, 0, 7, 0]);
    /// ```
    ///
    /// # Safety
    /// As for a shared view, in an allocation that `origin` may write, and no two coordinates may share an offset. Nothing
    /// else may touch an element while it is borrowed mutably from the view. So each thread of a GPU may view a whole matrix,
    /// if it writes only its own share and barriers order what it reads.
    #[inline(always)]
    #[must_use]
    pub unsafe fn from_ptr(origin: *mut T, layout: L) -> Self {
        refuse!(
            suits::<T, L>(true),
            "cannot view these elements mutably through {}",
            L::DESCRIPTION
        );
        // SAFETY: the caller promises all three invariants.
        unsafe { Self::from_parts(ViewMutEngine::new(origin, CacheHint::Normal), layout) }
    }
}

impl<T, L: StridedLayout> View<'_, T, L> {
    /// Views the element of each index at `pointer` plus the sum of `index[k] * byte_strides[k]` bytes.
    ///
    /// The layout's type says what is accepted: `DynLayout` takes any rank, and `Layout!((?, ?):(?, 1))` only matrices
    /// with contiguous rows. A stride that takes no step is ignored, and so is the pointer of an empty shape.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// type Matrix<'a> = View<'a, i32, Layout!((?, ?):(?, 1))>;
    /// let data = [1, 2, 3, 4, 5, 6];
    /// // SAFETY: both rows lie in `data`, which outlives the view.
    /// let upside_down = unsafe { Matrix::from_raw_parts(data.as_ptr().add(3), &[2, 3], &[-12, 4]) }?;
    /// assert_eq!(upside_down[(1, 2)], 3);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// If the two lists differ in length or contradict `L`, a stride is no whole number of elements, the pointer is
    /// null or misaligned, or the size or an address overflows.
    ///
    /// # Safety
    /// If this returns a view, its elements must be initialised and lie in the allocation that `pointer` may read, and
    /// nothing may change them, but through an `UnsafeCell`, for the view's lifetime. That lifetime is the caller's
    /// choice. The bytes between the elements are never touched.
    pub unsafe fn from_raw_parts(
        pointer: *const T,
        shape: &[usize],
        byte_strides: &[isize],
    ) -> Result<Self, LayoutError> {
        refuse!(is_flat(L::SHAPE), "a shape and strides cannot describe {}", L::DESCRIPTION);
        let (origin, layout) = interpret(pointer.cast_mut(), shape, byte_strides)
            .map_err(|refusal| refusal.of("View::from_raw_parts"))?;
        // SAFETY: the origin is aligned, and the caller promises the rest of invariants 1 and 2.
        Ok(unsafe { Self::from_parts(ViewEngine::new(origin, CacheHint::Normal), layout) })
    }
}

impl<T, L: StridedLayout> ViewMut<'_, T, L> {
    /// [`View::from_raw_parts`], mutably.
    ///
    /// ```
    /// # use tile_algebra::{dynamic::DynLayout, prelude::*};
    /// let mut data = [0_u16; 4];
    /// // SAFETY: both elements lie in `data`, which is not used while the view lives.
    /// let mut even = unsafe { ViewMut::<_, DynLayout>::from_raw_parts(data.as_mut_ptr(), &[2], &[4]) }?;
    /// even[1] = 7;
    /// assert_eq!(data, [0, 0, 7, 0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    ///
    /// # Errors
    /// As for a shared view, or if two indices might share an element, by the test of [`ViewMut::new`].
    ///
    /// # Safety
    /// If this returns a view, its elements must be initialised and lie in the allocation that `pointer` may write, and
    /// nothing else may read or change them for the view's lifetime.
    pub unsafe fn from_raw_parts(
        pointer: *mut T,
        shape: &[usize],
        byte_strides: &[isize],
    ) -> Result<Self, LayoutError> {
        refuse!(
            is_flat(L::SHAPE).and(suits::<T, L>(true)),
            "a shape and strides cannot describe a mutable view through {}",
            L::DESCRIPTION
        );
        let refused = |refusal: Refusal| refusal.of("ViewMut::from_raw_parts");
        let (origin, layout) = interpret::<T, L>(pointer, shape, byte_strides).map_err(refused)?;
        layout.check_injective().map_err(refused)?;
        // SAFETY: the origin is aligned, the check gives invariant 3, and the caller promises the rest.
        Ok(unsafe { Self::from_parts(ViewMutEngine::new(origin, CacheHint::Normal), layout) })
    }
}

/// The origin and the layout of raw parts, after every check that needs no knowledge of the allocation.
fn interpret<T, L: StridedLayout>(
    pointer: *mut T,
    shape: &[usize],
    byte_strides: &[isize],
) -> Result<(*mut T, L), Refusal> {
    if byte_strides.len() != shape.len() {
        return Err(Refusal::RankMismatch { expected: shape.len(), found: byte_strides.len() });
    }
    let element_size = size_of::<T>();
    let layout = L::assemble(TRUSTED, shape, |mode| match byte_strides[mode] {
        // Elements without bytes share an address, yet they are distinct.
        0 if element_size == 0 => Ok(row_major_stride(shape, mode)),
        bytes if bytes.checked_rem(element_size as isize) == Some(0) => {
            Ok(bytes / element_size as isize)
        }
        bytes => Err(Refusal::PartialStride { mode, bytes, element_size }),
    })?;
    Ok((checked_origin(pointer, &layout)?, layout))
}

/// An aligned origin from which the layout reaches only addresses that an allocation could have.
fn checked_origin<T>(pointer: *mut T, layout: &impl StridedLayout) -> Result<*mut T, Refusal> {
    if layout.size() == 0 {
        return Ok(ptr::dangling_mut());
    }
    if pointer.is_null() {
        return Err(Refusal::NullPointer { size: layout.size() });
    }
    check_aligned(pointer)?;
    let (measure, address, element_size) = (layout.measure()?, pointer.addr(), size_of::<T>());
    let start = measure.lowest as i128 * element_size as i128;
    let end = (measure.highest as i128 + 1) * element_size as i128;
    let is_addressable = address as i128 + start > 0 && address as i128 + end <= usize::MAX as i128;
    if !is_addressable || end - start > isize::MAX as i128 {
        return Err(Refusal::OutsideMemory { start, end, address });
    }
    Ok(pointer)
}

#[cfg(feature = "cpu")]
impl<T, L: Mapping> Owned<T, L> {
    /// Skips zeroing a buffer that is about to be overwritten. `write` gets the start of the storage.
    ///
    /// # Safety
    /// If `write` returns, it must have initialised the whole storage: for a dense layout, every element.
    pub(crate) unsafe fn init_with(
        layout: L,
        write: impl FnOnce(*mut T),
    ) -> Result<Self, LayoutError>
    where
        T: Copy,
    {
        Self::filled(layout, "allocation", |buffer, length| {
            write(buffer.as_mut_ptr());
            // SAFETY: there is room for `length` elements, and the caller promises that they were written.
            unsafe { buffer.set_len(length) }
        })
    }
}

#[cfg(feature = "ndarray")]
mod ndarray_views {
    use ndarray::{ArrayView, ArrayViewMut, Dimension};

    use crate::layout::{LayoutError, Mapping};
    use crate::tensor::interop::ndarray::{Rank, Upwards, layout_of};
    use crate::tensor::{CacheHint, Location, View, ViewEngine, ViewMut, ViewMutEngine};

    /// A fixed rank gives a flat [`Layout`](struct@crate::layout::Layout) of run-time values, and `IxDyn` a [`DynLayout`](crate::dynamic::DynLayout).
    /// Only a size or a span of `isize::MAX` is refused.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// use ndarray::{array, s};
    /// let array = array![[1, 2, 3], [4, 5, 6]];
    /// let view = View::try_from(array.slice(s![.., ..;-2]))?;
    /// assert_eq!((view.layout().to_string().as_str(), view[(1, 0)]), ("(2,2):(3,-2)", 6));
    /// # Ok::<(), LayoutError>(())
    /// ```
    impl<'a, T, D: Rank> TryFrom<ArrayView<'a, T, D>> for View<'a, T, D::Layout> {
        type Error = LayoutError;

        fn try_from(array: ArrayView<'a, T, D>) -> Result<Self, LayoutError> {
            let layout = layout_of(array.shape(), array.strides())
                .map_err(|refusal| refusal.of("View::try_from"))?;
            // SAFETY: the layout reaches the array's elements, which it borrowed for `'a` (invariants 1 and 2).
            Ok(unsafe {
                Self::from_parts(ViewEngine::new(array.as_ptr(), CacheHint::Normal), layout)
            })
        }
    }

    /// As for a shared view.
    impl<'a, T, D: Rank> TryFrom<ArrayViewMut<'a, T, D>> for ViewMut<'a, T, D::Layout> {
        type Error = LayoutError;

        fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self, LayoutError> {
            let layout = layout_of(array.shape(), array.strides())
                .map_err(|refusal| refusal.of("ViewMut::try_from"))?;
            let engine = ViewMutEngine::new(array.as_mut_ptr(), CacheHint::Normal);
            // SAFETY: the layout reaches the array's elements, which are distinct and were its alone for `'a`.
            Ok(unsafe { Self::from_parts(engine, layout) })
        }
    }

    /// Each mode becomes an axis. Another rank than `D`'s, a swizzle, and a mode whose elements are not evenly spaced are
    /// refused.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// use ndarray::{ArrayView2, array};
    /// let edge = View::from(&[[1, 2, 3], [4, 5, 6]]).tiles((2, 2)).tile((0, 1));
    /// assert_eq!(ArrayView2::try_from(edge)?, array![[3], [6]]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    impl<'a, T, L: Mapping, Memory: Location, D: Dimension> TryFrom<View<'a, T, L, Memory>>
        for ArrayView<'a, T, D>
    {
        type Error = LayoutError;

        fn try_from(view: View<'a, T, L, Memory>) -> Result<Self, LayoutError> {
            let upwards =
                Upwards::of(view.layout()).map_err(|refusal| refusal.of("ArrayView::try_from"))?;
            let start = upwards.start(view.as_ptr().cast_mut());
            // SAFETY: these strides are not negative, and from `start` they reach the view's elements, which lie in one
            // allocation and are borrowed for `'a` (invariants 1 and 2). A layout's size and span fit an `isize`.
            let mut array = unsafe { Self::from_shape_ptr(upwards.stride_shape(), start) };
            upwards.invert(array.as_mut());
            Ok(array)
        }
    }

    /// As for a shared view. Modes that interleave, as in `(3,2):(2,3)`, are refused too, because ndarray forbids them.
    impl<'a, T, L: Mapping, Memory: Location, D: Dimension> TryFrom<ViewMut<'a, T, L, Memory>>
        for ArrayViewMut<'a, T, D>
    {
        type Error = LayoutError;

        fn try_from(mut view: ViewMut<'a, T, L, Memory>) -> Result<Self, LayoutError> {
            let upwards = Upwards::of(view.layout())
                .and_then(Upwards::without_interleaving)
                .map_err(|refusal| refusal.of("ArrayViewMut::try_from"))?;
            let start = upwards.start(view.as_mut_ptr());
            // SAFETY: as for a shared view, and the elements are distinct and were the view's alone (invariants 2 and 3).
            let mut array = unsafe { Self::from_shape_ptr(upwards.stride_shape(), start) };
            upwards.invert(array.as_mut());
            Ok(array)
        }
    }
}

#[cfg(feature = "dlpack")]
mod dlpack_tensors {
    use dlpark::{DlpackFlags, Managed, ManagedTensorBase, versioned::Dlpack};

    use super::checked_origin;
    use crate::layout::{Mapping, modes::is_flat, verdict::refuse};
    use crate::tensor::interop::dlpack::{describe, interpret};
    use crate::tensor::{
        CacheHint, DlpackElement, DlpackError, Owned, StridedLayout, View, ViewEngine, ViewMut,
        ViewMutEngine, placement::suits,
    };

    /// The origin and the layout of a DLPack tensor, after every check that needs no knowledge of the allocation.
    fn import<T: DlpackElement, L: StridedLayout>(
        managed: &Managed<impl ManagedTensorBase>,
        operation: &'static str,
    ) -> Result<(*mut T, L), DlpackError> {
        // `Managed::validate` would refuse absent strides from version 1.2 on, although they can mean only one thing.
        // SAFETY: a `Managed` keeps its descriptor, shape and strides readable and unchanged while it is borrowed.
        let (tensor, shape, strides) = unsafe {
            let tensor = managed.tensor();
            (tensor, tensor.shape()?, tensor.strides()?)
        };
        let (pointer, layout) = interpret(tensor, shape, strides, operation)?;
        Ok((checked_origin(pointer, &layout).map_err(|refusal| refusal.of(operation))?, layout))
    }

    // Methods carry the bound on `T` themselves: on their `impl`, the compiler would not print its message.
    impl<'a, T, L: StridedLayout> View<'a, T, L> {
        /// Views the elements of a DLPack tensor, of version 1 or older, at the same indices. The tensor keeps them
        /// alive, and calls its deleter when it is dropped, whether or not this succeeds.
        ///
        /// The layout's type says what is accepted, as for [`from_raw_parts`](Self::from_raw_parts). Absent strides are
        /// row-major.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let tensor = Owned::from_vec(vec![1_i32, 2, 3, 4], col_major((2, 2)))?.into_dlpack()?;
        /// // SAFETY: the tensor owns its elements, and no one else has it.
        /// let view = unsafe { View::<i32, Layout!((?, ?):(?, ?))>::from_dlpack(&tensor) }?;
        /// assert_eq!(view[(0, 1)], 3);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        /// If the tensor is malformed, is not in the CPU's memory, has another element type, or for what
        /// `from_raw_parts` refuses.
        ///
        /// # Safety
        /// The tensor must describe its memory truly: its elements are values of their type, in one allocation. Nothing
        /// may change them while the view lives. DLPack shares memory, so the producer usually still could.
        pub unsafe fn from_dlpack(
            tensor: &'a Managed<impl ManagedTensorBase>,
        ) -> Result<Self, DlpackError>
        where
            T: DlpackElement,
        {
            refuse!(is_flat(L::SHAPE), "a shape and strides cannot describe {}", L::DESCRIPTION);
            let (origin, layout) = import(tensor, "View::from_dlpack")?;
            // SAFETY: the origin is aligned, the elements are `T`s, and the tensor keeps them for `'a`. The caller
            // promises the rest of invariants 1 and 2.
            Ok(unsafe { Self::from_parts(ViewEngine::new(origin, CacheHint::Normal), layout) })
        }
    }

    impl<'a, T, L: StridedLayout> ViewMut<'a, T, L> {
        /// [`View::from_dlpack`], mutably.
        ///
        /// ```
        /// # use tile_algebra::{dynamic::DynLayout, prelude::*};
        /// let mut tensor = Owned::<f16, _>::zeros(row_major((2, 3)))?.into_dlpack()?;
        /// // SAFETY: the tensor owns its elements, and no one else has it.
        /// let mut view = unsafe { ViewMut::<f16, DynLayout>::from_dlpack(&mut tensor) }?;
        /// view[(1, 2)] = f16::ONE;
        /// assert_eq!(view.as_slice().unwrap()[5], f16::ONE);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        /// As for a shared view, or if the tensor is read-only, or two indices might share an element.
        ///
        /// # Safety
        /// As for a shared view, and nothing else may read the elements either, through another DLPack tensor for
        /// instance. They must be writable, which a tensor from before version 1 has no flag to deny.
        pub unsafe fn from_dlpack(
            tensor: &'a mut Managed<impl ManagedTensorBase>,
        ) -> Result<Self, DlpackError>
        where
            T: DlpackElement,
        {
            refuse!(
                is_flat(L::SHAPE).and(suits::<T, L>(true)),
                "a shape and strides cannot describe a mutable view through {}",
                L::DESCRIPTION
            );
            const OPERATION: &str = "ViewMut::from_dlpack";
            let (origin, layout) = import::<T, L>(tensor, OPERATION)?;
            if tensor.flags().contains(DlpackFlags::READ_ONLY) {
                return Err(DlpackError::ReadOnly);
            }
            layout.check_injective().map_err(|refusal| refusal.of(OPERATION))?;
            // SAFETY: as for a shared view, and the check gives invariant 3.
            Ok(unsafe { Self::from_parts(ViewMutEngine::new(origin, CacheHint::Normal), layout) })
        }
    }

    impl<T, L: Mapping> Owned<T, L> {
        /// Hands the buffer to a writable DLPack tensor, whose deleter frees it. Each mode becomes a dimension.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let tensor = Owned::<bf16, _>::zeros(col_major((2, 3)))?.into_dlpack()?;
        /// assert_eq!(tensor.validate()?.strides().unwrap(), [1, 2]);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        /// If the layout has a swizzle, or a mode whose elements are not evenly spaced.
        pub fn into_dlpack(mut self) -> Result<Dlpack, DlpackError>
        where
            T: DlpackElement,
        {
            let (origin, layout) = (self.as_mut_ptr(), self.layout().clone());
            let (owner, flags) = (self.into_engine(), DlpackFlags::empty());
            let tensor = describe(origin, &layout, flags, owner, "Owned::into_dlpack")?;
            // SAFETY: the engine owns the elements (invariant 2), and moving it leaves them where they are.
            Ok(unsafe { tensor.finish() })
        }
    }

    impl<T, L: Mapping> View<'_, T, L> {
        /// Lends the elements as a read-only DLPack tensor. Its deleter drops `owner`, on any thread, and so does a
        /// refusal. That is whatever keeps the elements alive, or `()` if they outlive the tensor anyway.
        ///
        /// ```
        /// # use tile_algebra::{dlpark::DlpackFlags, prelude::*};
        /// let weights = std::sync::Arc::new(Owned::<f32, _>::zeros(row_major((2, 3)))?);
        /// // SAFETY: the clone keeps the elements alive, and they cannot be changed while it does.
        /// let tensor = unsafe { weights.view().transpose().lend_dlpack(weights.clone()) }?;
        /// assert_eq!((tensor.validate()?.shape(), tensor.flags()), (&[3, 2][..], DlpackFlags::READ_ONLY));
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        /// If the layout has a swizzle, or a mode whose elements are not evenly spaced.
        ///
        /// # Safety
        /// The elements must stay alive and unchanged until the deleter runs. The consumer must therefore honour the
        /// flag, which PyTorch does not enforce.
        pub unsafe fn lend_dlpack(self, owner: impl Send + 'static) -> Result<Dlpack, DlpackError>
        where
            T: DlpackElement,
        {
            let (origin, flags) = (self.as_ptr().cast_mut(), DlpackFlags::READ_ONLY);
            let tensor = describe(origin, self.layout(), flags, owner, "View::lend_dlpack")?;
            // SAFETY: it describes the view's elements (invariant 1), whose borrow the caller extends.
            Ok(unsafe { tensor.finish() })
        }
    }

    impl<T, L: Mapping> ViewMut<'_, T, L> {
        /// [`View::lend_dlpack`], as a writable tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let mut matrix = Array::from([[1_u8, 2], [3, 4]]);
        /// // SAFETY: the tensor is dropped before the matrix is used again.
        /// let column = unsafe { matrix.view_mut().fix((.., 1)).lend_dlpack(()) }?;
        /// assert!(column.flags().is_empty());
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        /// As for a shared view.
        ///
        /// # Safety
        /// Until the deleter runs, the elements must stay alive, and be used only through the tensor.
        pub unsafe fn lend_dlpack(
            mut self,
            owner: impl Send + 'static,
        ) -> Result<Dlpack, DlpackError>
        where
            T: DlpackElement,
        {
            let (origin, flags) = (self.as_mut_ptr(), DlpackFlags::empty());
            let tensor = describe(origin, self.layout(), flags, owner, "ViewMut::lend_dlpack")?;
            // SAFETY: it describes the view's elements (invariant 1), whose exclusive borrow the caller extends.
            Ok(unsafe { tensor.finish() })
        }
    }
}
