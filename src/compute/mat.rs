//! Borrowed 2-D windows of any strides: the operands of every primitive.
//!
//! A window is checked once, when it is made. It is then cut up by value, so mutable parts never overlap.
#![allow(unsafe_code)]

use core::any::TypeId;
use core::marker::PhantomData;
use core::slice;

use bytemuck::Pod;
use half::{bf16, f16};

/// A window whose elements are borrowed as the slice `Borrow` would be. `Tag` names their type if `Borrow` does not.
///
/// Invariants, for each `[i, j]` below `extent`:
/// 1. `origin + i · steps[0] + j · steps[1]` is an aligned, valid element, and all lie in one allocation.
/// 2. That element is borrowed as `Borrow` says.
/// 3. If `Borrow` is mutable, no other `[i, j]` has that element.
/// 4. The type that a tag names is `Copy + Send + Sync`.
#[derive(Clone, Copy, Debug)]
pub struct Mat<Borrow, Tag = ()> {
    origin: *mut u8,
    extent: [usize; 2],
    /// In bytes.
    steps: [isize; 2],
    tag: Tag,
    borrow: PhantomData<Borrow>,
}

pub type MatRef<'a, T> = Mat<&'a [T]>;
pub type MatMut<'a, T> = Mat<&'a mut [T]>;
/// A shared window whose element type is known only at run time.
pub type AnyRef<'a> = Mat<&'a [u8], &'static ElementInfo>;
/// A mutable window whose element type is known only at run time.
pub type AnyMut<'a> = Mat<&'a mut [u8], &'static ElementInfo>;

// SAFETY: by invariants 2 and 4 a window stands for a `Borrow`.
unsafe impl<Borrow: Send, Tag: Send> Send for Mat<Borrow, Tag> {}
// SAFETY: as above.
unsafe impl<Borrow: Sync, Tag: Sync> Sync for Mat<Borrow, Tag> {}

/// An element type as a value.
#[derive(Debug)]
pub struct ElementInfo {
    id: TypeId,
    size: usize,
    align: usize,
    is_pod: bool,
}

impl PartialEq for ElementInfo {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl ElementInfo {
    /// Of any type. Only the primitive numbers are known to be plain bits.
    #[inline]
    pub fn of<T: Copy + Send + Sync + 'static>() -> &'static Self {
        macro_rules! is_one_of {
            ($($type:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$type>())||* };
        }
        if is_one_of!(f64, f32, f16, bf16, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize) {
            const { &Self::new::<T>(true) }
        } else {
            const { &Self::new::<T>(false) }
        }
    }

    #[inline]
    pub fn of_pod<T: Pod + Send + Sync>() -> &'static Self {
        const { &Self::new::<T>(true) }
    }

    const fn new<T: 'static>(is_pod: bool) -> Self {
        Self { id: TypeId::of::<T>(), size: size_of::<T>(), align: align_of::<T>(), is_pod }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn align(&self) -> usize {
        self.align
    }

    /// Whether an element is known to hold neither padding nor pointers, and to be valid as zeros.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.is_pod || self.is::<bool>() || self.is::<char>()
    }

    #[inline]
    pub fn is<T: 'static>(&self) -> bool {
        self.id == TypeId::of::<T>()
    }

    /// Whether an element may be read and written as a `T`.
    #[inline]
    pub fn has_bits_of<T: Pod>(&self) -> bool {
        self.is_pod && self.size == size_of::<T>() && self.align >= align_of::<T>()
    }
}

impl<Borrow, Tag: Copy> Mat<Borrow, Tag> {
    /// # Safety
    /// The type's invariants must hold. `steps` count bytes.
    #[inline(always)]
    pub unsafe fn from_raw(
        origin: *mut u8,
        extent: [usize; 2],
        steps: [isize; 2],
        tag: Tag,
    ) -> Self {
        Self { origin, extent, steps, tag, borrow: PhantomData }
    }

    /// The same elements under other types. Each caller in this file says why the invariants carry over.
    #[inline(always)]
    fn retyped<B, U>(&self, tag: U) -> Mat<B, U> {
        let Self { origin, extent, steps, .. } = *self;
        Mat { origin, extent, steps, tag, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn extent(&self) -> [usize; 2] {
        self.extent
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.extent[0]
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.extent[1]
    }

    /// The bytes from a row to the next, and from a column to the next.
    #[inline(always)]
    pub fn steps(&self) -> [isize; 2] {
        self.steps
    }

    /// The address of `[row, column]`, which need not be an element.
    #[inline(always)]
    pub fn address(&self, [row, column]: [usize; 2]) -> *mut u8 {
        let down = self.steps[0].wrapping_mul(row as isize);
        self.origin.wrapping_offset(down.wrapping_add(self.steps[1].wrapping_mul(column as isize)))
    }

    #[inline(always)]
    #[must_use]
    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.extent, self.steps);
        Self { extent: [columns, rows], steps: [across, down], ..self }
    }

    /// # Panics
    /// If the part reaches outside.
    #[inline(always)]
    #[must_use]
    pub fn slice(self, origin: [usize; 2], extent: [usize; 2]) -> Self {
        let fits = |axis: usize| {
            origin[axis] <= self.extent[axis] && extent[axis] <= self.extent[axis] - origin[axis]
        };
        assert!(fits(0) && fits(1), "a slice reaches outside its window");
        Self { origin: self.address(origin), extent, ..self }
    }

    /// The rows before `row`, and the rest.
    #[inline(always)]
    pub fn split_rows(self, row: usize) -> (Self, Self) {
        // The two are disjoint, by invariant 3.
        let (twin, [rows, columns]): (Self, _) = (self.retyped(self.tag), self.extent);
        (twin.slice([0, 0], [row, columns]), self.slice([row, 0], [rows - row, columns]))
    }

    /// The columns before `column`, and the rest.
    #[inline(always)]
    pub fn split_columns(self, column: usize) -> (Self, Self) {
        let (left, right) = self.transposed().split_rows(column);
        (left.transposed(), right.transposed())
    }

    /// All the elements as one row, in row-major order, if one step leads through them. Otherwise it is unchanged.
    #[inline(always)]
    #[must_use]
    pub fn flattened(self) -> Self {
        let ([rows, columns], [down, across]) = (self.extent, self.steps);
        match rows.checked_mul(columns) {
            _ if columns == 1 => self.transposed(),
            Some(count) if across.checked_mul(columns.cast_signed()) == Some(down) => {
                Self { extent: [1, count], ..self }
            }
            _ => self,
        }
    }

    #[inline(always)]
    fn has_rows_of(&self, size: usize) -> bool {
        self.steps[1] == size as isize || self.extent[1] <= 1
    }

    /// The start of a row whose elements are adjacent.
    #[inline(always)]
    fn row_start<T>(&self, row: usize) -> *mut T {
        assert!(row < self.extent[0] && self.has_rows_of(size_of::<T>()));
        if self.extent[1] == 0 { core::ptr::dangling_mut() } else { self.address([row, 0]).cast() }
    }

    #[inline(always)]
    fn place<T>(&self, at: [usize; 2]) -> *mut T {
        assert!(at[0] < self.extent[0] && at[1] < self.extent[1]);
        self.address(at).cast()
    }
}

/// The steps of row-major rows, `pitch` apart, that `length` elements hold without overlap.
#[inline(always)]
fn row_major_steps<T>(length: usize, [rows, columns]: [usize; 2], pitch: usize) -> [isize; 2] {
    let end = || (rows - 1).saturating_mul(pitch).saturating_add(columns);
    assert!(rows == 0 || columns == 0 || (end() <= length && (columns <= pitch || rows == 1)));
    [pitch.wrapping_mul(size_of::<T>()) as isize, size_of::<T>() as isize]
}

impl<T, Tag: Copy> Mat<&[T], Tag> {
    /// Repeats a single row, a single column or both to reach `extent`, with a step of 0.
    #[inline(always)]
    #[must_use]
    pub fn broadcast(mut self, extent: [usize; 2]) -> Self {
        for axis in [0, 1] {
            if self.extent[axis] != extent[axis] {
                assert!(self.extent[axis] == 1);
                self.steps[axis] = 0;
            }
        }
        Self { extent, ..self }
    }
}

impl<'a, T, Tag: Copy> Mat<&'a mut [T], Tag> {
    #[inline(always)]
    pub fn into_ref(self) -> Mat<&'a [T], Tag> {
        self.retyped(self.tag)
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> Mat<&mut [T], Tag> {
        self.retyped(self.tag)
    }

    #[inline(always)]
    pub fn as_ref(&self) -> Mat<&[T], Tag> {
        self.retyped(self.tag)
    }
}

impl<'a, T> MatRef<'a, T> {
    /// Row-major rows that start `pitch` apart.
    #[inline(always)]
    pub fn new(elements: &'a [T], extent: [usize; 2], pitch: usize) -> Self {
        let steps = row_major_steps::<T>(elements.len(), extent, pitch);
        let origin = elements.as_ptr().cast_mut().cast();
        Self { origin, extent, steps, tag: (), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn of_row(row: &'a [T]) -> Self {
        Self::new(row, [1, row.len()], row.len())
    }

    /// Whether the elements of a row are adjacent, so that [`row`](Self::row) works.
    #[inline(always)]
    pub fn has_rows(&self) -> bool {
        self.has_rows_of(size_of::<T>())
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        // SAFETY: the row exists and has no gaps, so invariants 1 and 2 cover all of it.
        unsafe { slice::from_raw_parts(self.row_start(row), self.extent[1]) }
    }

    #[inline(always)]
    pub fn get(&self, at: [usize; 2]) -> &'a T {
        // SAFETY: the element exists, so invariants 1 and 2 cover it.
        unsafe { &*self.place(at) }
    }

    #[inline(always)]
    pub fn erased(self) -> AnyRef<'a>
    where
        T: Copy + Send + Sync + 'static,
    {
        self.retyped(ElementInfo::of::<T>())
    }
}

impl<'a, T> MatMut<'a, T> {
    /// Row-major rows that start `pitch` apart.
    #[inline(always)]
    pub fn new(elements: &'a mut [T], extent: [usize; 2], pitch: usize) -> Self {
        let steps = row_major_steps::<T>(elements.len(), extent, pitch);
        Self { origin: elements.as_mut_ptr().cast(), extent, steps, tag: (), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn of_row(row: &'a mut [T]) -> Self {
        let length = row.len();
        Self::new(row, [1, length], length)
    }

    /// Whether the elements of a row are adjacent, so that [`row_mut`](Self::row_mut) works.
    #[inline(always)]
    pub fn has_rows(&self) -> bool {
        self.has_rows_of(size_of::<T>())
    }

    #[inline(always)]
    pub fn into_row(self, row: usize) -> &'a mut [T] {
        // SAFETY: the row exists and has no gaps, so invariants 1 and 2 cover all of it.
        unsafe { slice::from_raw_parts_mut(self.row_start(row), self.extent[1]) }
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        self.reborrow().into_row(row)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, at: [usize; 2]) -> &mut T {
        // SAFETY: the element exists, so invariants 1 and 2 cover it.
        unsafe { &mut *self.place(at) }
    }

    #[inline(always)]
    pub fn erased(self) -> AnyMut<'a>
    where
        T: Copy + Send + Sync + 'static,
    {
        self.retyped(ElementInfo::of::<T>())
    }
}

impl<Borrow> Mat<Borrow, &'static ElementInfo> {
    #[inline(always)]
    pub fn element(&self) -> &'static ElementInfo {
        self.tag
    }

    /// Whether the elements of a row are adjacent.
    #[inline(always)]
    pub fn has_rows(&self) -> bool {
        self.has_rows_of(self.tag.size)
    }
}

impl<'a> AnyRef<'a> {
    /// # Panics
    /// Unless the elements are `T`s.
    #[inline(always)]
    pub fn typed<T: 'static>(self) -> MatRef<'a, T> {
        assert!(self.tag.is::<T>());
        self.retyped(())
    }

    /// # Panics
    /// Unless the elements are plain bits, as wide as a `T`.
    #[inline(always)]
    pub fn bits<T: Pod>(self) -> MatRef<'a, T> {
        assert!(self.tag.has_bits_of::<T>());
        self.retyped(())
    }
}

impl<'a> AnyMut<'a> {
    /// # Panics
    /// Unless the elements are `T`s.
    #[inline(always)]
    pub fn typed<T: 'static>(self) -> MatMut<'a, T> {
        assert!(self.tag.is::<T>());
        self.retyped(())
    }

    /// # Panics
    /// Unless the elements are plain bits, as wide as a `T`.
    #[inline(always)]
    pub fn bits<T: Pod>(self) -> MatMut<'a, T> {
        assert!(self.tag.has_bits_of::<T>());
        self.retyped(())
    }
}

impl<'a> AnyRef<'a> {
    /// Row-major rows of plain bits, which start `pitch` elements apart.
    #[inline(always)]
    pub fn of_bytes(
        bytes: &'a [u8],
        tag: &'static ElementInfo,
        extent: [usize; 2],
        pitch: usize,
    ) -> Self {
        let steps = tag.steps_in(bytes, extent, pitch);
        Self { origin: bytes.as_ptr().cast_mut(), extent, steps, tag, borrow: PhantomData }
    }
}

impl<'a> AnyMut<'a> {
    /// Row-major rows of plain bits, which start `pitch` elements apart.
    #[inline(always)]
    pub fn of_bytes(
        bytes: &'a mut [u8],
        tag: &'static ElementInfo,
        extent: [usize; 2],
        pitch: usize,
    ) -> Self {
        let steps = tag.steps_in(bytes, extent, pitch);
        Self { origin: bytes.as_mut_ptr(), extent, steps, tag, borrow: PhantomData }
    }
}

impl ElementInfo {
    /// The steps of row-major rows of this type, if `bytes` can hold them.
    #[inline(always)]
    fn steps_in(&self, bytes: &[u8], [rows, columns]: [usize; 2], pitch: usize) -> [isize; 2] {
        assert!(self.is_pod && bytes.as_ptr().addr() & (self.align - 1) == 0);
        let [columns, pitch] = [columns, pitch].map(|count| count.saturating_mul(self.size));
        [row_major_steps::<u8>(bytes.len(), [rows, columns], pitch)[0], self.size as isize]
    }
}

/// Cuts `extent` into parts of at most `most`, and gives the origin and the extent of each, row by row.
#[inline]
pub fn patches(
    [rows, columns]: [usize; 2],
    [high, wide]: [usize; 2],
) -> impl Iterator<Item = ([usize; 2], [usize; 2])> {
    let first = (rows > 0 && columns > 0).then_some([0, 0]);
    let after = move |&[i, j]: &[usize; 2]| match () {
        () if wide < columns - j => Some([i, j + wide]),
        () => (high < rows - i).then(|| [i + high, 0]),
    };
    core::iter::successors(first, after)
        .map(move |[i, j]| ([i, j], [high.min(rows - i), wide.min(columns - j)]))
}

impl<Borrow> Mat<Borrow, &'static ElementInfo> {
    /// The bytes of each row.
    ///
    /// # Panics
    /// Unless the elements are plain bits, and those of a row are adjacent.
    #[inline]
    pub fn bytes(self) -> Mat<Borrow>
    where
        Borrow: core::ops::Deref<Target = [u8]>,
    {
        assert!(self.tag.is_pod && self.has_rows());
        let (extent, steps) =
            ([self.extent[0], self.extent[1] * self.tag.size], [self.steps[0], 1]);
        Mat { extent, steps, ..self.retyped(()) }
    }
}
