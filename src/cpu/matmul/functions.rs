//! The public forms of the matrix product.

use num_traits::{One, Zero};

use super::batches::Operands;
use super::element::MatmulElement;
use super::shapes::{cannot_hold, cannot_multiply, product_shape, shape_of};
use super::tiles::{Finish, Scaling};
use super::{range, small};
use crate::cpu::OperationError;
use crate::erased::{Erased, ErasedMut, window, window_mut};
use crate::layout::Mapping;
use crate::layout::extents::{Extents, MatrixProduct, ProductOf};
use crate::layout::fallible::fallible;
use crate::layout::mapping::Addressing;
use crate::layout::verdict::refuse;
use crate::tensor::{Engine, EngineMut, Number, Owned, Tensor};

/// Fails the build for static shapes that do not fit. The compiler shows only the direct caller of
/// the function in which this stands, so every public form has it.
macro_rules! refuse_misfits {
    ($Lhs:ident, $Rhs:ident $(, $Out:ident)?) => {
        refuse!(
            if cannot_multiply($Lhs::SHAPE, $Rhs::SHAPE),
            "cannot multiply shapes {} and {}: their inner extents or their batches differ", $Lhs::SHAPE, $Rhs::SHAPE
        );
        $(refuse!(
            if !cannot_multiply($Lhs::SHAPE, $Rhs::SHAPE) && cannot_hold($Out::SHAPE, MatrixProduct::<$Lhs, $Rhs>::SHAPE),
            "the product has shape {}, but the output {}", MatrixProduct::<$Lhs, $Rhs>::SHAPE, $Out::SHAPE
        );)?
    };
}

fallible! {
    /// Writes the matrix product of `a` and `b` to `out`.
    ///
    /// Shapes follow NumPy's `matmul`. The last two modes hold the matrices, and the modes before them
    /// are batches, which broadcast. A vector is a row on the left and a column on the right, and adds
    /// no mode to the product. Any layouts will do, so transpose by viewing.
    ///
    /// Sums are kept in [`T::Sum`](MatmulElement), and [`cast`](Number::cast) to the output's element
    /// at the end. Their order, and so their rounding, can depend on the shapes, the layouts and the
    /// [`SimdLevel`](crate::cpu::SimdLevel), but never on the number of threads. Strided matrices with
    /// static extents of at most 16 are unrolled, unless they hold `f16`, and need no packing or allocation.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let a = View::new(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], row_major((2, 3)))?;
    /// let mut gram = Owned::<f32, _>::zeros(row_major((2, 2)))?;
    /// cpu::matmul_into(&a, &a.transpose(), &mut gram);
    /// assert_eq!(gram.storage(), [14.0, 32.0, 32.0, 77.0]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn matmul_into / try_matmul_into [T: MatmulElement, A: Mapping, B: Mapping, O: Mapping] (
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        out: &mut Tensor<impl EngineMut<Element: Number>, O>,
    ) -> (),
    errors "If the inputs' shapes do not multiply, `out` does not have the shape of their product, or an integer total does not fit." => OperationError,
    checks { refuse_misfits!(A, B, O); }
    { multiply(One::one(), a, b, Zero::zero(), out) }
}

fallible! {
    /// Sets `out` to `alpha * a * b + beta * out`, with the product of [`matmul_into`].
    ///
    /// If `beta` is zero, `out` is not read, so NaNs in it are overwritten. The inputs are always read.
    ///
    /// ```
    /// # use tile_algebra::prelude::*;
    /// let matrix = View::new(&[1_i8, 2, 3, 4], row_major((2, 2)))?;
    /// let vector = View::new(&[100_i8, 100], row_major(2))?;
    /// let mut sums = [5_i32, 7];
    /// cpu::gemm(2, &matrix, &vector, -1, &mut ViewMut::new(&mut sums, row_major(2))?);
    /// assert_eq!(sums, [595, 1393]);
    /// # Ok::<(), LayoutError>(())
    /// ```
    pub fn gemm / try_gemm [T: MatmulElement, A: Mapping, B: Mapping, O: Mapping] (
        alpha: T::Sum,
        a: &Tensor<impl Engine<Element = T>, A>,
        b: &Tensor<impl Engine<Element = T>, B>,
        beta: T::Sum,
        out: &mut Tensor<impl EngineMut<Element: Number>, O>,
    ) -> (),
    errors "If the inputs' shapes do not multiply, `out` does not have the shape of their product, or an integer total does not fit." => OperationError,
    checks { refuse_misfits!(A, B, O); }
    { multiply(alpha, a, b, beta, out) }
}

impl<T: MatmulElement, E: Engine<Element = T>, L: Mapping> Tensor<E, L> {
    fallible! {
        /// The product of [`matmul_into`], in a new row-major tensor.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let batch = View::new(&[1.0, 2.0, 3.0, 4.0], row_major(ints!((2, 1, 2))))?;
        /// let shared = View::new(&[1.0, 0.0, 1.0, 0.0, 1.0, 1.0], row_major(ints!((2, 3))))?;
        /// let product: Owned<f64, _> = batch.matmul(&shared);
        /// assert_eq!(*product.layout(), row_major(ints!((2, 1, 3))));
        /// assert_eq!(product.storage(), [1.0, 2.0, 3.0, 3.0, 4.0, 7.0]);
        /// # Ok::<(), LayoutError>(())
        /// ```
        #[doc(alias = "dot")]
        #[must_use]
        pub fn matmul / try_matmul [B: Mapping] (
            &self,
            b: &Tensor<impl Engine<Element = T>, B>,
        ) -> Owned<T::Product, MatrixProduct<L, B>>,
        errors "If the shapes do not multiply, an integer total does not fit, or the product cannot be allocated." => OperationError,
        checks { refuse_misfits!(L, B); }
        { allocated_product(self, b) }
    }
}

fn allocated_product<T: MatmulElement, A: Mapping, B: Mapping>(
    lhs: &Tensor<impl Engine<Element = T>, A>,
    rhs: &Tensor<impl Engine<Element = T>, B>,
) -> Result<Owned<T::Product, MatrixProduct<A, B>>, OperationError> {
    let shape = product_shape(&shape_of(lhs.layout()), &shape_of(rhs.layout()))?;
    let layout = ProductOf::<A, B>::dense(shape.len(), |mode| shape[mode]);
    let zeros = layout.and_then(|layout| Owned::zeros(layout).map_err(|error| error.reason()));
    let mut out = zeros.map_err(|refusal| refusal.of("matmul"))?;
    multiply(One::one(), lhs, rhs, Zero::zero(), &mut out)?;
    Ok(out)
}

#[inline]
fn multiply<T: MatmulElement, U: Number, A: Mapping, B: Mapping, C: Mapping>(
    alpha: T::Sum,
    lhs: &Tensor<impl Engine<Element = T>, A>,
    rhs: &Tensor<impl Engine<Element = T>, B>,
    beta: T::Sum,
    out: &mut Tensor<impl EngineMut<Element = U>, C>,
) -> Result<(), OperationError> {
    let scaling = Scaling { alpha, beta };
    if const { !T::IS_FLOAT } {
        range::check(scaling, lhs, rhs, out, multiply)?;
    }
    // Three strided matrices are the common case, and need no lists of modes or broadcasting.
    if let (Some(left), Some(right), Some(target)) = (window(lhs), window(rhs), window_mut(out))
        && left.columns() == right.rows()
        && target.extent() == [left.rows(), right.columns()]
    {
        if const { small::suits::<T, (A, B)>() } {
            // Asked for again inside the dispatched code, static extents and strides become constants.
            small::multiply::<T, U, (A, B)>(
                scaling,
                #[inline(always)]
                move || Some(([window(lhs)?, window(rhs)?], window_mut(out)?)),
            );
            return Ok(());
        }
        if T::multiply_if_simple([left, right], target.erased(), scaling) {
            return Ok(());
        }
    }
    let out_layout = out.layout().clone();
    let mut operands = Operands::new([Erased::new(lhs), Erased::new(rhs)], ErasedMut::new(out))?;
    let is_unrolled =
        const { small::suits::<T, (A, B)>() && (A::SHAPE.modes() > 2 || B::SHAPE.modes() > 2) }
            && small::multiply_batches::<T, U, A, B>(
                &mut operands,
                (lhs.layout(), rhs.layout(), &out_layout),
                scaling,
            );
    if !is_unrolled {
        T::multiply_matrices(&mut operands, Finish::new::<U>(scaling));
    }
    Ok(())
}
