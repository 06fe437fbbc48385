//! The storage formats of Ascend NPUs for matrices.
//!
//! In a name, the first letter is the order of the fractals and the second the order within one: Z is row-major
//! and N column-major. C0 is the number of elements in 32 bytes, and comes from the element type.

use crate::layout::computed::computed;
use crate::{
    int::{
        Extent, Static,
        arithmetic::{CeilDiv, Int, IsOne, Mul, ceil_div, mul},
        boolean::{Bool, IfInt, No, Yes},
        natural::Natural,
    },
    layout::{
        Formatted, IntTuple, Refusal,
        choose::{Choose, IfTree},
        clipped::{Tag, Tagged},
        fallible::fallible,
        form::{Numbers, ShapeTree, outline},
        kind::{Kind, PerAxis, ToValid},
        list::{AsList, Concat, Pair, Single, as_list, concat, pair},
        mapping::FormatRule,
        measure::{measured, representable},
        ordered::Compacting,
        sealed::TRUSTED,
        tree::{Clip, LayoutOf, Leaf, SizeOf, Tree},
        verdict::{Verdict, refuse},
    },
    tuple::{Cons, Nil, outline::Outline},
};
use core::marker::PhantomData;
use half::{bf16, f16};
use typenum::{U0, U1, U2, U4, U8, U16, U32};

/// An element type that fractal formats can hold.
#[diagnostic::on_unimplemented(message = "`{Self}` has no C0, so a fractal format cannot hold it")]
pub trait FractalElement: sealed::Width {
    /// The length of a fractal's short side, in elements.
    type C0: Static;
}

pub(crate) mod sealed {
    pub trait Width: 'static {
        const BITS: usize;
    }
}

/// The 32-bit `T` as the matrix unit accumulates it: fractals in L0C have C0 = 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Accumulated<T>(PhantomData<T>);

/// The 8-bit scale of a block-scaled (MX) operand: its fractals have C0 = 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BlockScale {}

macro_rules! fractal_elements {
    ($($bits:literal bits, $C0:ty: $($Element:ty),+;)*) => {$($(
        impl FractalElement for $Element {
            type C0 = $C0;
        }
        impl sealed::Width for $Element {
            const BITS: usize = $bits;
        }
    )+)*};
}
#[cfg(feature = "fp8")]
pub(super) use fractal_elements;

fractal_elements! {
    64 bits, U4: f64, i64, u64;
    32 bits, U8: f32, i32, u32;
    16 bits, U16: f16, bf16, i16, u16;
    8 bits, U32: i8, u8;
    32 bits, U16: Accumulated<f32>, Accumulated<i32>;
    8 bits, U2: BlockScale;
}

/// How a format blocks a matrix.
pub trait Blocking: Tag {
    type BlockRows: Static;
    type BlockColumns: Static;
    /// Whether rows run fastest within a block.
    type ColumnMajorInside: Bool;
    /// Whether rows run fastest from block to block.
    type ColumnMajorOutside: Bool;
    /// Whether a mode shows its two leaves. If not, blocks are 1×1.
    type IsNested: Bool;
    /// Whether sides of 2 must be filled: a scale pair cannot be padded.
    const WHOLE_PAIRS: bool;
}

type BlockSize<F> = Mul<<F as Blocking>::BlockRows, <F as Blocking>::BlockColumns>;

/// One side of a matrix: `Extent` in blocks of `Block`. It runs fastest inside a block if `FirstInside`,
/// and fastest across blocks if `FirstOutside`. The other side is `OtherExtent` in blocks of `OtherBlock`.
type Side<F, Extent, Block, FirstInside, FirstOutside, OtherExtent, OtherBlock> = Clip<
    Extent,
    Extent,
    IfTree<
        <F as Blocking>::IsNested,
        Pair<
            Leaf<Block, InnerStride<Block, FirstInside, OtherBlock>>,
            Outer<F, Extent, Block, FirstOutside, OtherExtent, OtherBlock>,
        >,
        Outer<F, Extent, Block, FirstOutside, OtherExtent, OtherBlock>,
    >,
>;
type InnerStride<Block, First, OtherBlock> = IfInt<IsOne<Block>, U0, IfInt<First, U1, OtherBlock>>;
type Outer<F, Extent, Block, First, OtherExtent, OtherBlock> = Leaf<
    CeilDiv<Extent, Block>,
    IfInt<First, BlockSize<F>, Mul<BlockSize<F>, CeilDiv<OtherExtent, OtherBlock>>>,
>;

#[inline(always)]
fn side<
    F: Blocking,
    E: Int,
    Block: Int,
    FirstInside: Bool,
    FirstOutside: Bool,
    OtherE: Int,
    OtherBlock: Int,
>(
    extent: E,
    other: OtherE,
) -> Side<F, E, Block, FirstInside, FirstOutside, OtherE, OtherBlock> {
    // Only a slower side's stride can be a run-time value; every other type ignores what it is given.
    let slower_stride = mul(BlockSize::<F>::BLANK, ceil_div(other, OtherBlock::BLANK));
    let outer = Leaf(ceil_div(extent, Block::BLANK), slower_stride.cast());
    Clip {
        valid: extent,
        max: extent,
        padded: F::IsNested::if_tree(pair(Tree::BLANK, outer), outer),
    }
}

type Rows<F> = <F as Blocking>::BlockRows;
type Columns<F> = <F as Blocking>::BlockColumns;
type Inside<F> = <F as Blocking>::ColumnMajorInside;
type Outside<F> = <F as Blocking>::ColumnMajorOutside;
type Not<B> = <B as Bool>::Not;

type Matrix<F, R, C> = Pair<
    Side<F, R, Rows<F>, Inside<F>, Outside<F>, C, Columns<F>>,
    Side<F, C, Columns<F>, Not<Inside<F>>, Not<Outside<F>>, R, Rows<F>>,
>;
#[inline(always)]
fn matrix<F: Blocking, R: Extent, C: Extent>(
    rows: R,
    columns: C,
) -> Result<Matrix<F, R, C>, Refusal> {
    measured(pair(Leaf(rows, U0::BLANK), Leaf(columns, U0::BLANK)))?;
    whole_pairs::<F>(Some(rows.value()), Some(columns.value())).into_result()?;
    measured(pair(
        side::<F, _, Rows<F>, Inside<F>, Outside<F>, _, Columns<F>>(rows, columns),
        side::<F, _, Columns<F>, Not<Inside<F>>, Not<Outside<F>>, _, Rows<F>>(columns, rows),
    ))
}

#[inline(always)]
const fn whole_pairs<F: Blocking>(rows: Option<isize>, columns: Option<isize>) -> Verdict {
    let paired = if matches!(F::BlockRows::KNOWN, Some(2)) { rows } else { columns };
    match paired {
        Some(value) if F::WHOLE_PAIRS => {
            Verdict::unless(value % 2 != 0, Refusal::NotDivisible { value, divisor: 2 })
        }
        _ => Verdict::Holds,
    }
}

type PaddedSize<M> = SizeOf<crate::layout::tree::LeavesOf<M>>;
type BatchModes<Batch, M> = <AsList<ShapeTree<Batch>> as Compacting>::RightFirst<PaddedSize<M>>;
type Batches<Batch, M> = Concat<BatchModes<Batch, M>, Single<M>>;

/// The layout that the format `F` gives to the tree `T`.
pub(super) type InFormat<F, T> = Formatted<F, LayoutOf<T>, PerAxis<T, ToValid>>;

computed! {
    /// The result of [`MatrixFormat::layout`].
    pub type MatrixLayout<F, R, C> = InFormat<F, Matrix<F, R, C>>;
    /// The result of [`MatrixFormat::batched`].
    pub type BatchedLayout<F, Batch, R, C> = InFormat<F, Batches<Batch, Matrix<F, R, C>>>;
}

/// A storage format for matrices. Static extents give a fully static layout.
pub trait MatrixFormat: Blocking + Sized {
    fallible! {
        /// The layout of one matrix, padded to whole fractals.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// let zn = Zn::<f32>::layout(ints!(20), ints!(40));
        /// assert_eq!(zn.to_string(), "ZN(_20,_40) in ((_8,_3),(_16,_3)):((_1,_384),(_8,_128))");
        /// ```
        fn layout / try_layout [R: Extent, C: Extent] (rows: R, columns: C) -> MatrixLayout<Self, R, C>,
        errors "If the size overflows, or a format that stores scales in pairs gets an odd extent.",
        checks {
            refuse!(
                whole_pairs::<Self>(R::KNOWN, C::KNOWN).and(representable::<Matrix<Self, R, C>>()),
                "{} cannot hold {} rows and {} columns", Outline::Text(Self::NAME), Outline::Int(R::KNOWN), Outline::Int(C::KNOWN)
            );
        }
        { Ok(Tagged::NEW.dress(matrix::<Self, _, _>(rows, columns)?, TRUSTED)) }
    }

    fallible! {
        /// The layout of densely packed matrices, with the shape `(batch, (rows, columns))`. A tuple gives
        /// several batch modes, in row-major order.
        ///
        /// ```
        /// # use tile_algebra::prelude::*;
        /// assert_eq!(Nd::batched(2, 3, 4).offset((1, (2, 3))), 23);
        /// assert_eq!(Nz::<f16>::batched((2, 3), 16, 16).offset((1, 1, (0, 0))), 4 * 256);
        /// ```
        fn batched / try_batched [Batch: IntTuple, R: Extent, C: Extent] (batch: Batch, rows: R, columns: C)
            -> BatchedLayout<Self, Batch, R, C>,
        errors "As for [`layout`](Self::layout).",
        checks {
            refuse!(
                whole_pairs::<Self>(R::KNOWN, C::KNOWN).and(representable::<Batches<Batch, Matrix<Self, R, C>>>()),
                "{} cannot hold {} batches of {} rows and {} columns",
                Outline::Text(Self::NAME), outline::<Batch>(), Outline::Int(R::KNOWN), Outline::Int(C::KNOWN)
            );
        }
        {
            let (matrix, batch) = (matrix::<Self, _, _>(rows, columns)?, as_list(batch.form().shape_tree()));
            measured(pair(batch, matrix))?;
            let batches = concat(batch.right_first(matrix.leaves(Nil).size()), Cons(matrix, Nil));
            Ok(Tagged::NEW.dress(measured(batches)?, TRUSTED))
        }
    }
}

impl<F: Blocking> MatrixFormat for F {}

pub(super) const fn rule<T: FractalElement>() -> Option<FormatRule> {
    Some(FormatRule { element_bits: T::BITS, c0: <T::C0 as Natural>::SATURATED as usize })
}

/// Declares the tag of a format.
macro_rules! tag {
    ($(#[$documentation:meta])* $Format:ident $(<$T:ident>)? = $name:literal, $rule:expr) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $Format$(<$T>)?(PhantomData<($($T,)?)>);

        impl$(<$T: FractalElement>)? Tag for $Format$(<$T>)? {
            const NAME: &'static str = $name;
            const RULE: Option<FormatRule> = $rule;
        }
    };
}
pub(super) use tag;

macro_rules! matrix_formats {
    ($(
        $(#[$documentation:meta])*
        $Format:ident $(<$T:ident>)? = $name:literal, $rule:expr,
        blocks($Rows:ty, $Columns:ty), column_major(inside: $Inside:ty, outside: $Outside:ty), nested: $Nested:ty, pairs: $pairs:literal;
    )*) => {$(
        tag!($(#[$documentation])* $Format $(<$T>)? = $name, $rule);

        impl$(<$T: FractalElement>)? Blocking for $Format$(<$T>)? {
            type BlockRows = $Rows;
            type BlockColumns = $Columns;
            type ColumnMajorInside = $Inside;
            type ColumnMajorOutside = $Outside;
            type IsNested = $Nested;
            const WHOLE_PAIRS: bool = $pairs;
        }
    )*};
}

matrix_formats! {
    /// Row-major: `(R,C):(C,1)`.
    Nd = "ND", None,
    blocks(U1, U1), column_major(inside: No, outside: No), nested: No, pairs: false;
    /// Column-major: `(R,C):(1,R)`.
    Dn = "DN", None,
    blocks(U1, U1), column_major(inside: No, outside: Yes), nested: No, pairs: false;
    /// Row-major, nested like a fractal format: `((1,R),(1,C)):((0,C),(0,1))`.
    NdExt = "ND_EXT", None,
    blocks(U1, U1), column_major(inside: No, outside: No), nested: Yes, pairs: false;
    /// Column-major, nested like a fractal format: `((1,R),(1,C)):((0,1),(0,R))`.
    DnExt = "DN_EXT", None,
    blocks(U1, U1), column_major(inside: No, outside: Yes), nested: Yes, pairs: false;
    /// Row-major fractals of 16×C0, in column-major order.
    Nz<T> = "NZ", rule::<T>(),
    blocks(U16, T::C0), column_major(inside: No, outside: Yes), nested: Yes, pairs: false;
    /// Column-major fractals of C0×16, in row-major order.
    Zn<T> = "ZN", rule::<T>(),
    blocks(T::C0, U16), column_major(inside: Yes, outside: No), nested: Yes, pairs: false;
    /// Row-major fractals of 16×C0, in row-major order.
    Zz<T> = "ZZ", rule::<T>(),
    blocks(U16, T::C0), column_major(inside: No, outside: No), nested: Yes, pairs: false;
    /// Block scales in column-major fractals of 2×16, in column-major order. The row count is even.
    Nn = "NN", rule::<BlockScale>(),
    blocks(U2, U16), column_major(inside: Yes, outside: Yes), nested: Yes, pairs: true;
    /// The left operand's block scales, row-major: the layout of [`NdExt`].
    ScaleANd = "SCALEA_ND", rule::<BlockScale>(),
    blocks(U1, U1), column_major(inside: No, outside: No), nested: Yes, pairs: false;
    /// The left operand's block scales, column-major by pairs of columns. The column count is even.
    ScaleADn = "SCALEA_DN", rule::<BlockScale>(),
    blocks(U1, U2), column_major(inside: No, outside: Yes), nested: Yes, pairs: true;
    /// The right operand's block scales, row-major by pairs of rows. The row count is even.
    ScaleBNd = "SCALEB_ND", rule::<BlockScale>(),
    blocks(U2, U1), column_major(inside: Yes, outside: No), nested: Yes, pairs: true;
    /// The right operand's block scales, column-major: the layout of [`DnExt`].
    ScaleBDn = "SCALEB_DN", rule::<BlockScale>(),
    blocks(U1, U1), column_major(inside: No, outside: Yes), nested: Yes, pairs: false;
}
