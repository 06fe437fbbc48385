//! The vector operations that move elements between lanes, or work along rows.

use super::example::{kernel_end, kernel_start};
use super::lower::{Argument, Reach};
use super::{
    Int4Pair, KernelError, Pipe, Target, Vector, VectorElement, VectorFloat, VectorInput,
    VectorTarget,
};
use crate::isa::{Call, CrossLane, VectorOp};

/// Operations along rows. Columns are counted from 0, in `u32`.
impl Pipe<'_, Vector> {
    /// `target(i, j) = a(i, indices(i, j))`. A single row of either repeats, so `a` may be a table.
    #[doc = kernel_start!(f32 => f32; 4)]
    /// let indices = core.ring(Ub, "indices", (1, 4), 1)?;
    /// let (a, at) = (load.copy(&[0.5, 1.5, 2.5], input.next())?, load.copy(&[2, 0, 0, 1], indices.next())?);
    /// store.copy(vector.gather(a, at, output.next())?, y)?;
    #[doc = kernel_end!("[2.5, 0.5, 0.5, 1.5]")]
    ///
    /// # Errors
    /// Also if an index is not a column of `a`.
    #[track_caller]
    pub fn gather<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        indices: impl VectorInput<u32>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(
            CrossLane::Gather,
            &[&a.argument(), &indices.argument()],
            target,
            Call::here("gather"),
        )
    }

    /// Writes `a`, except that `target(i, indices(i, j)) = values(i, j)`. The target may be `a`.
    #[doc = kernel_start!(f32 => f32; 4)]
    /// let indices = core.ring(Ub, "indices", (1, 2), 1)?;
    /// let (a, at) = (load.copy(&[1.0, 2.0, 3.0, 4.0], input.next())?, load.copy(&[3, 1], indices.next())?);
    /// store.copy(vector.scatter(a, at, 0.0, output.next())?, y)?;
    #[doc = kernel_end!("[1.0, 0.0, 3.0, 0.0]")]
    ///
    /// # Errors
    /// Also if an index is not a column of `a`, or stands twice in a row, as a chip may then keep either value.
    #[track_caller]
    pub fn scatter<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        indices: impl VectorInput<u32>,
        values: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let inputs = [&a.argument(), &indices.argument(), &values.argument()];
        self.cross_lane(CrossLane::Scatter, &inputs, target, Call::here("scatter"))
    }

    /// `target(i, j) = a(j, i)`.
    #[doc = kernel_start!(i32 => i32; 2)]
    /// let column = load.copy(View::new(&[1, 2], row_major((2, 1)))?, input.next())?;
    /// store.copy(vector.transpose(column, output.next())?, y)?;
    #[doc = kernel_end!("[1, 2]")]
    #[track_caller]
    pub fn transpose<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(CrossLane::Transpose, &[&a.argument()], target, Call::here("transpose"))
    }

    /// `target(i, 2j) = even(i, j)` and `target(i, 2j + 1) = odd(i, j)`.
    #[doc = kernel_start!(i32 => i32; 4)]
    /// let even = load.copy(&[1, 2], input.next())?;
    /// store.copy(vector.interleave(even, 0, output.next())?, y)?;
    #[doc = kernel_end!("[1, 0, 2, 0]")]
    #[track_caller]
    pub fn interleave<T: VectorElement, D: VectorTarget<T>>(
        &self,
        even: impl VectorInput<T>,
        odd: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let inputs = [&even.argument(), &odd.argument()];
        self.cross_lane(CrossLane::Interleave, &inputs, target, Call::here("interleave"))
    }

    /// The inverse of [`interleave`](Self::interleave).
    #[doc = kernel_start!(i32 => i32; 2)]
    /// let (a, even) = (load.copy(&[1, 2, 3, 4], input.next())?, core.scratch("even", (1, 2))?);
    /// let ((), odd) = vector.deinterleave(a, &even, output.next())?;
    /// store.copy(odd, y)?;
    #[doc = kernel_end!("[2, 4]")]
    ///
    /// # Errors
    /// Also if the number of columns is odd, or `odd` overlaps another operand.
    #[track_caller]
    pub fn deinterleave<T: VectorElement, E: VectorTarget<T>, O: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        even: E,
        odd: O,
    ) -> Result<(E::Output, O::Output), KernelError> {
        let (even, odd) = ((CrossLane::EvenColumns, even), (CrossLane::OddColumns, odd));
        self.pair(&a.argument(), even, odd, Call::here("deinterleave"))
    }

    /// The column of the first greatest element of each row. NaN is the greatest, and zeros are equal.
    #[doc = kernel_start!(f32 => u32; 1)]
    /// let a = load.copy(&[1.0, 7.0, 7.0, 2.0], input.next())?;
    /// store.copy(vector.argmax(a, output.next())?, y)?;
    #[doc = kernel_end!("[1]")]
    ///
    /// # Errors
    /// Also if the rows are empty.
    #[track_caller]
    pub fn argmax<T: VectorElement, D: VectorTarget<u32>>(
        &self,
        a: impl VectorInput<T>,
        indices: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(CrossLane::Argmax, &[&a.argument()], indices, Call::here("argmax"))
    }

    /// The first `k` columns of what [`sort`](Self::sort) gives, or all if there are fewer.
    #[doc = kernel_start!(f32 => u32; 2)]
    /// let (a, values) = (load.copy(&[1.0, 7.0, 9.0, 7.0], input.next())?, core.scratch("values", (1, 2))?);
    /// let ((), indices) = vector.top_k(2, a, &values, output.next())?;
    /// store.copy(indices, y)?;
    #[doc = kernel_end!("[2, 1]")]
    ///
    /// # Errors
    /// Also if `indices` overlaps another operand.
    #[track_caller]
    pub fn top_k<T: VectorElement, V: VectorTarget<T>, I: VectorTarget<u32>>(
        &self,
        k: usize,
        a: impl VectorInput<T>,
        values: V,
        indices: I,
    ) -> Result<(V::Output, I::Output), KernelError> {
        let (values, indices) =
            ((CrossLane::TopValues, values), (CrossLane::TopIndices(k), indices));
        self.pair(&a.argument(), values, indices, Call::here("top_k"))
    }

    /// Sorts each row in descending order, and gives the column that each value came from. Equal values keep their
    /// order, zeros are equal, and NaN comes first. `values` may be `a`.
    #[doc = kernel_start!(f32 => f32; 3)]
    /// let (a, indices) = (load.copy(&[1.0, 9.0, 7.0], input.next())?, core.scratch("indices", (1, 3))?);
    /// let (sorted, ()) = vector.sort(a, output.next(), &indices)?;
    /// store.copy(sorted, y)?;
    #[doc = kernel_end!("[9.0, 7.0, 1.0]")]
    ///
    /// # Errors
    /// Also if `indices` overlaps another operand.
    #[track_caller]
    pub fn sort<T: VectorElement, V: VectorTarget<T>, I: VectorTarget<u32>>(
        &self,
        a: impl VectorInput<T>,
        values: V,
        indices: I,
    ) -> Result<(V::Output, I::Output), KernelError> {
        let (values, indices) =
            ((CrossLane::TopValues, values), (CrossLane::TopIndices(usize::MAX), indices));
        self.pair(&a.argument(), values, indices, Call::here("sort"))
    }

    /// `target(i, j) = a(i, 0) + … + a(i, j)`. Floats are added in `f64` and rounded once; integers wrap.
    #[doc = kernel_start!(f32 => f32; 3)]
    /// let a = load.copy(&[1.0, 2.0, 4.0], input.next())?;
    /// store.copy(vector.cumsum(a, output.next())?, y)?;
    #[doc = kernel_end!("[1.0, 3.0, 7.0]")]
    #[track_caller]
    pub fn cumsum<T: VectorElement, D: VectorTarget<T>>(
        &self,
        a: impl VectorInput<T>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(CrossLane::Cumsum, &[&a.argument()], target, Call::here("cumsum"))
    }

    /// Splits each byte into two 4-bit integers, the low half first, and [casts](Self::cast) them to the target's type.
    /// An `i8` holds two from -8 to 7, and a `u8` two from 0 to 15.
    #[doc = kernel_start!(i8 => f32; 4)]
    /// let bytes = load.copy(&[0x21, 0x7f], input.next())?;
    /// store.copy(vector.unpack_int4(bytes, output.next())?, y)?;
    #[doc = kernel_end!("[1.0, 2.0, -1.0, 7.0]")]
    #[track_caller]
    pub fn unpack_int4<B: Int4Pair, T: VectorElement, D: VectorTarget<T>>(
        &self,
        bytes: impl VectorInput<B>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(
            CrossLane::UnpackInt4,
            &[&bytes.argument()],
            target,
            Call::here("unpack_int4"),
        )
    }

    /// The inverse of [`unpack_int4`](Self::unpack_int4). It rounds and saturates as [`cast`](Self::cast) does.
    #[doc = kernel_start!(f32 => u8; 2)]
    /// let a = load.copy(&[1.0, 2.5, -3.0, 99.0], input.next())?;
    /// store.copy(vector.pack_int4(a, output.next())?, y)?;
    #[doc = kernel_end!("[0x21, 0xf0]")]
    ///
    /// # Errors
    /// Also if the number of columns is odd.
    #[track_caller]
    pub fn pack_int4<T: VectorElement, B: Int4Pair, D: VectorTarget<B>>(
        &self,
        a: impl VectorInput<T>,
        bytes: D,
    ) -> Result<D::Output, KernelError> {
        self.cross_lane(CrossLane::PackInt4, &[&a.argument()], bytes, Call::here("pack_int4"))
    }

    /// `target(i, j) = values(i, j) · scales(i, j / group)`, multiplied in `f32`. With 8 `bits` each `i8` is a value, and
    /// with 4 it holds two, as for [`unpack_int4`](Self::unpack_int4).
    #[doc = kernel_start!(f32 => f32; 4)]
    /// let bytes = core.ring(Ub, "bytes", (1, 2), 1)?;
    /// let (values, scales) = (load.copy(&[0x21, 0x7f], bytes.next())?, load.copy(&[0.5, 10.0], input.next())?);
    /// store.copy(vector.dequantize(values, scales, 4, 2, output.next())?, y)?;
    #[doc = kernel_end!("[0.5, 1.0, -10.0, 70.0]")]
    ///
    /// # Errors
    /// Also unless `bits` is 4 or 8, and there is a scale for each group. The last may be short.
    #[track_caller]
    pub fn dequantize<S: VectorFloat, T: VectorFloat, D: VectorTarget<T>>(
        &self,
        values: impl VectorInput<i8>,
        scales: impl VectorInput<S>,
        bits: usize,
        group: usize,
        target: D,
    ) -> Result<D::Output, KernelError> {
        let (op, inputs) =
            (CrossLane::Dequantize { bits, group }, [&scales.argument(), &values.argument()]);
        self.cross_lane(op, &inputs, target, Call::here("dequantize"))
    }

    #[inline]
    fn cross_lane<D: Target<Vector>>(
        &self,
        op: CrossLane,
        inputs: &[&Argument],
        target: D,
        call: Call,
    ) -> Result<D::Output, KernelError> {
        self.compute(VectorOp::CrossLane(op), inputs, Reach::Common, target, call)
    }

    /// The second target is written first, so that the first may be the input.
    fn pair<A: Target<Vector>, B: Target<Vector>>(
        &self,
        a: &Argument,
        (late, first): (CrossLane, A),
        (early, mut second): (CrossLane, B),
        call: Call,
    ) -> Result<(A::Output, B::Output), KernelError> {
        let other = second.erase_mut().expect("only global views can be refused").local();
        let first = self.fill(first, call, &mut |state, to| {
            state.vector_pair(a, [(early, other), (late, to.local())], call)
        })?;
        Ok((first, self.pass_on(second)?))
    }
}
