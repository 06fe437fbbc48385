//! Fused expressions.

use core::marker::PhantomData;
use core::ops;

use self::sealed::{Named, Tree};
use super::example::{kernel_end, kernel_start};
use super::lower::{Argument, Reach};
use super::pipe::local;
use super::state::Local;
use super::vector::reduced;
use super::{
    Buffer, ElementType, ExprElement, KernelError, LocalTile, Pipe, Reduction, Vector, VectorFloat,
    VectorTarget, Window,
};
use crate::compute::formula::{
    Along, Apply, Formula, Leaf, MOST_INPUTS, kernel, operations as op, sum_kernel,
};
use crate::isa::{Call, Fused, Step, VectorOp};
use crate::tensor::Ub;

/// Arithmetic on tiles, rows, columns and scalars that [`vector.eval`](Pipe::eval) has yet to run.
///
/// Start one with a tile's [`expr`](LocalTile::expr), and go on with `+`, `-`, `*`, `/` and the methods here. The other
/// operand is an expression, a tile or an `f32`. Tiles hold floats, or integers of 8 or 16 bits. They are widened to
/// `f32`, and only the result is rounded, so on `f32` tiles an expression gives the bits of its single operations, but for the order of a sum.
///
/// The CPU makes one pass of it. The NPU checks and costs the instructions that it stands for.
#[doc = kernel_start!(f32 => f32; 2)]
/// let (row, scale) = (load.copy(&[3.0, 4.0], input.next())?, core.scratch::<f32>("scale", (1, 1))?);
/// let x = row.expr();
/// vector.eval(x.square().reduce_rows(Reduction::Sum), &scale)?;
/// vector.eval(10.0 / scale.expr().sqrt(), &scale)?;
/// store.copy(vector.eval(x * &scale + 0.5, output.next())?, y)?;
#[doc = kernel_end!("[6.5, 8.5]")]
#[derive(Clone, Copy, Debug)]
#[must_use = "an expression does nothing until `vector.eval` runs it"]
pub struct Expr<'t, N, const REDUCED: bool = false> {
    node: N,
    reduction: Option<(Along, Reduction)>,
    tiles: PhantomData<&'t ()>,
}

/// The tree of an [`Expr`]. It is sealed.
///
/// ```
/// use tile_algebra::device::{Expr, Node};
///
/// fn silu(x: Expr<impl Node>) -> Expr<impl Node> {
///     x / (1.0 + (-x).exp())
/// }
/// ```
pub trait Node: Tree {}

/// An operand in an [`Expr`]: another one, an `f32`, or a tile, window or buffer in UB. It is sealed.
#[diagnostic::on_unimplemented(
    message = "an expression takes expressions, `f32`s and `&tile`s in UB, but not `{Self}`"
)]
pub trait IntoExpr<'t>: sealed::Operand {
    /// Its tree.
    type Node: Node;

    #[doc(hidden)]
    fn node(self) -> Self::Node;
}

mod sealed {
    use super::{Argument, Formula, Step, VectorOp};

    pub trait Operand {}

    pub trait Tree: Formula + Copy {
        const IS_LEAF: bool = false;

        /// Fills the first of `arguments` with the leaves.
        fn leaves<'a>(&'a self, arguments: &mut [&'a Argument]);
        fn steps(visit: &mut dyn FnMut(Step));
    }

    /// An operation, with the instruction that stands for it.
    pub trait Named: Copy {
        const OP: VectorOp;
    }
}

type Input = Leaf<Argument>;
type Unary<'t, Op, A> = Expr<'t, Apply<Op, (A,)>>;
type Binary<'t, Op, A, B> = Expr<'t, Apply<Op, (A, <B as IntoExpr<'t>>::Node)>>;

impl Node for Input {}

impl Tree for Input {
    const IS_LEAF: bool = true;

    #[inline]
    fn leaves<'a>(&'a self, arguments: &mut [&'a Argument]) {
        arguments[0] = &self.0;
    }

    fn steps(visit: &mut dyn FnMut(Step)) {
        visit(Step::Input);
    }
}

macro_rules! arities {
    ($($arity:literal: $($argument:ident $index:tt)*;)*) => {$(
        impl<Op: Named, $($argument: Node),*> Node for Apply<Op, ($($argument,)*)> where Self: Formula {}

        impl<Op: Named, $($argument: Node),*> Tree for Apply<Op, ($($argument,)*)> where Self: Formula {
            #[inline]
            fn leaves<'a>(&'a self, mut arguments: &mut [&'a Argument]) {
                $(self.1.$index.leaves(arguments.split_off_mut(..$argument::INPUTS).expect("a place for each leaf"));)*
            }

            fn steps(visit: &mut dyn FnMut(Step)) {
                $($argument::steps(visit);)*
                visit(Step::Apply(Op::OP, $arity));
            }
        }
    )*};
}

arities!(1: A 0; 2: A 0 B 1; 3: A 0 B 1 C 2;);

macro_rules! instructions {
    ($($operation:ident: $instruction:ident),*) => {$(
        impl Named for op::$operation {
            const OP: VectorOp = VectorOp::$instruction;
        }
    )*};
}

instructions! {
    Neg: Mul, Square: Mul, Abs: Abs, Exp: Exp, Ln: Ln, Sqrt: Sqrt,
    Recip: Recip, Rsqrt: Rsqrt, Tanh: Tanh, Erf: Erf, Sigmoid: Sigmoid, Sin: Sin, Cos: Cos,
    Add: Add, Sub: Sub, Mul: Mul, Div: Div, Min: Min, Max: Max, MulAdd: MulAdd
}

fn expr<'t, N>(node: N) -> Expr<'t, N> {
    Expr { node, reduction: None, tiles: PhantomData }
}

fn apply<'t, Op, Arguments>(arguments: Arguments) -> Expr<'t, Apply<Op, Arguments>> {
    expr(Apply(PhantomData, arguments))
}

#[inline]
fn tile(local: Local) -> Input {
    Leaf(Argument::Local(local))
}

impl<N> sealed::Operand for Expr<'_, N> {}

impl<'t, 's: 't, N: Node> IntoExpr<'t> for Expr<'s, N> {
    type Node = N;

    fn node(self) -> N {
        self.node
    }
}

impl sealed::Operand for f32 {}

impl IntoExpr<'_> for f32 {
    type Node = Input;

    #[inline]
    fn node(self) -> Input {
        Leaf(Argument::Scalar(ElementType::F32, self.to_bits()))
    }
}

macro_rules! tiles {
    ($($tile:ty),*) => {$(
        impl<'s, T> sealed::Operand for $tile {}

        impl<'t, 's: 't, T: ExprElement> IntoExpr<'t> for $tile {
            type Node = Input;

            fn node(self) -> Input {
                tile(local::<Vector>(&self))
            }
        }
    )*};
}

tiles!(
    &'s LocalTile<'_, T>,
    Window<'s, T>,
    &'s Window<'_, T>,
    Buffer<'s, T, Ub>,
    &'s Buffer<'_, T, Ub>
);

impl<T> LocalTile<'_, T> {
    /// Starts an [`Expr`], which has an example.
    pub fn expr(&self) -> Expr<'_, impl Node + use<T>>
    where
        T: ExprElement,
    {
        expr(self.node())
    }
}

impl<'t, T> Window<'t, T> {
    /// Starts an [`Expr`], which has an example.
    pub fn expr(self) -> Expr<'t, impl Node + use<T>>
    where
        T: ExprElement,
    {
        expr(self.node())
    }
}

impl<'t, T> Buffer<'t, T, Ub> {
    /// Starts an [`Expr`], which has an example.
    pub fn expr(self) -> Expr<'t, impl Node + use<T>>
    where
        T: ExprElement,
    {
        expr(self.node())
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($other:literal)?) = $operation:ident, $row:literal => $expected:literal;)*) => {$(
        functions!(@one
            $(#[$doc])*
            #[doc = kernel_start!(f32 => f32; 2)]
            #[doc = concat!("let a = load.copy(&", $row, ", input.next())?;")]
            #[doc = concat!("store.copy(vector.eval(a.expr().", stringify!($name), "(", $($other,)? "), output.next())?, y)?;")]
            #[doc = kernel_end!($expected)]
            $name $operation $($other)?);
    )*};
    (@one $(#[$doc:meta])* $name:ident $operation:ident) => {
        $(#[$doc])*
        pub fn $name(self) -> Unary<'t, op::$operation, A> {
            apply((self.node,))
        }
    };
    (@one $(#[$doc:meta])* $name:ident $operation:ident $other:literal) => {
        $(#[$doc])*
        pub fn $name<B: IntoExpr<'t>>(self, other: B) -> Binary<'t, op::$operation, A, B> {
            apply((self.node, other.node()))
        }
    };
}

impl<'t, A: Node> Expr<'t, A> {
    functions! {
        /// `|self|`.
        abs() = Abs, "[-1.0, 2.0]" => "[1.0, 2.0]";
        /// `self · self`, which is computed once.
        square() = Square, "[-3.0, 2.0]" => "[9.0, 4.0]";
        /// The square root.
        sqrt() = Sqrt, "[4.0, 9.0]" => "[2.0, 3.0]";
        /// The exponential.
        exp() = Exp, "[0.0, f32::NEG_INFINITY]" => "[1.0, 0.0]";
        /// The natural logarithm.
        ln() = Ln, "[1.0, 0.0]" => "[0.0, f32::NEG_INFINITY]";
        /// `1 / self`.
        recip() = Recip, "[2.0, -0.25]" => "[0.5, -4.0]";
        /// `1 / √self`.
        rsqrt() = Rsqrt, "[4.0, 0.0]" => "[0.5, f32::INFINITY]";
        /// The hyperbolic tangent.
        tanh() = Tanh, "[0.0, -20.0]" => "[0.0, -1.0]";
        /// The error function.
        erf() = Erf, "[0.0, -5.0]" => "[0.0, -1.0]";
        /// `1 / (1 + exp(-self))`.
        sigmoid() = Sigmoid, "[0.0, 100.0]" => "[0.5, 1.0]";
        /// The sine, of radians.
        sin() = Sin, "[0.0, 1e-5]" => "[0.0, 1e-5]";
        /// The cosine, of radians.
        cos() = Cos, "[0.0, std::f32::consts::PI]" => "[1.0, -1.0]";
        /// The lesser, or NaN if either is.
        min("6.0") = Min, "[1.0, 8.0]" => "[1.0, 6.0]";
        /// The greater, or NaN if either is.
        max("0.0") = Max, "[-1.0, 2.0]" => "[0.0, 2.0]";
    }

    /// `self · factor + addend`, rounded once.
    #[doc = kernel_start!(f32 => f32; 2)]
    /// let a = load.copy(&[1.0, 2.0], input.next())?;
    /// store.copy(vector.eval(a.expr().mul_add(10.0, &a), output.next())?, y)?;
    #[doc = kernel_end!("[11.0, 22.0]")]
    #[expect(clippy::type_complexity, reason = "it is the tree")]
    pub fn mul_add<B: IntoExpr<'t>, C: IntoExpr<'t>>(
        self,
        factor: B,
        addend: C,
    ) -> Expr<'t, Apply<op::MulAdd, (A, B::Node, C::Node)>> {
        apply((self.node, factor.node(), addend.node()))
    }

    /// Reduces each row, giving one column. Nothing more can follow. See [`Expr`] for an example.
    pub fn reduce_rows(self, reduction: Reduction) -> Expr<'t, A, true> {
        Expr { node: self.node, reduction: Some((Along::Rows, reduction)), tiles: PhantomData }
    }

    /// Reduces each column, giving one row. Nothing more can follow.
    #[doc = kernel_start!(f32 => f32; 2)]
    /// let a = load.copy(View::new(&[1.0, -9.0, -5.0, 2.0], row_major((2, 2)))?, input.next())?;
    /// store.copy(vector.eval(a.expr().abs().reduce_columns(Reduction::Max), output.next())?, y)?;
    #[doc = kernel_end!("[5.0, 9.0]")]
    pub fn reduce_columns(self, reduction: Reduction) -> Expr<'t, A, true> {
        Expr { node: self.node, reduction: Some((Along::Columns, reduction)), tiles: PhantomData }
    }
}

impl<'t, A: Node> ops::Neg for Expr<'t, A> {
    type Output = Unary<'t, op::Neg, A>;

    fn neg(self) -> Self::Output {
        apply((self.node,))
    }
}

macro_rules! operators {
    ($($operation:ident $method:ident),*) => {$(
        impl<'t, A: Node, B: IntoExpr<'t>> ops::$operation<B> for Expr<'t, A> {
            type Output = Binary<'t, op::$operation, A, B>;

            fn $method(self, other: B) -> Self::Output {
                apply((self.node, other.node()))
            }
        }

        impl<'t, B: Node> ops::$operation<Expr<'t, B>> for f32 {
            type Output = Expr<'t, Apply<op::$operation, (Input, B)>>;

            fn $method(self, other: Expr<'t, B>) -> Self::Output {
                apply((self.node(), other.node))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Pipe<'_, Vector> {
    /// Evaluates an [`Expr`], which has an example, and rounds it to the target's type. Its operands broadcast as those
    /// of a single operation do, and the target may be one of them. It has at most 16, counting each use.
    #[track_caller]
    pub fn eval<T: VectorFloat, D: VectorTarget<T>, N: Node, const REDUCED: bool>(
        &self,
        expr: Expr<'_, N, REDUCED>,
        target: D,
    ) -> Result<D::Output, KernelError> {
        const {
            assert!(
                N::INPUTS <= MOST_INPUTS,
                "an expression has at most 16 operands: evaluate part of it into a tile first"
            );
        }
        let mut arguments = [&Argument::Scalar(ElementType::F32, 0); MOST_INPUTS];
        expr.node.leaves(&mut arguments);
        let fused = const {
            &Fused {
                kernel: kernel::<N>,
                sums: if REDUCED { Some(sum_kernel::<N>) } else { None },
                is_leaf: N::IS_LEAF,
                steps: N::steps,
            }
        };
        let reach = match expr.reduction {
            Some((along, reduction)) => reduced::<T>(along, reduction),
            None => Reach::Common,
        };
        self.compute(
            VectorOp::Fused(fused),
            &arguments[..N::INPUTS],
            reach,
            target,
            Call::here("eval"),
        )
    }
}
