//! Keeping the types of generic code small.
//!
//! The type of a result mentions its operand many times over. While a leaf is a type parameter the compiler cannot
//! simplify it, so in a chain of operations the types would grow exponentially, and compile times with them. A
//! deferred result is not expanded until every leaf is known, and mentions an unknown operand once.

use crate::{
    int::{
        arithmetic::Int,
        boolean::{Bool, Both},
    },
    layout::{choose::Choose, tree::Tree},
};

/// The type of an operation's result, as a function of its operand.
pub trait TreeFunction {
    /// Whether the operation's other arguments are static. All that counts is whether the compiler can tell.
    type IsStatic: Bool;
    type Output<T: Tree>: Tree;
}

/// `Function::Output<T>`, once all is known.
pub type Deferred<T, Function> = <T as Deferring>::Then<Function>;

/// Implemented for each kind of tree, and not for all at once, so that it stays unexpanded for an unknown one.
pub trait Deferring: Sized {
    type Then<Function: TreeFunction>: Tree;

    fn then<Function: TreeFunction>(result: Function::Output<Self>) -> Self::Then<Function>
    where
        Self: Tree;
}

#[inline(always)]
pub fn deferred<T: Tree, Function: TreeFunction>(
    result: Function::Output<T>,
) -> Deferred<T, Function> {
    T::then::<Function>(result)
}

macro_rules! deferring {
    ($(impl<$($Parameter:ident: $bound:path),*> for $Node:ty;)*) => {$(
        impl<$($Parameter: $bound),*> Deferring for $Node {
            type Then<Function: TreeFunction> =
                <Both<<Self as Tree>::IsStatic, Function::IsStatic> as Choose>::Either<Function, Self>;

            #[inline(always)]
            fn then<Function: TreeFunction>(result: Function::Output<Self>) -> Self::Then<Function> {
                Both::<<Self as Tree>::IsStatic, Function::IsStatic>::either::<Function, Self>(result)
            }
        }
    )*};
}
deferring! {
    impl<> for crate::tuple::Nil;
    impl<H: Tree, T: Tree> for crate::tuple::Cons<H, T>;
    impl<S: Int, D: Int> for crate::layout::tree::Leaf<S, D>;
    impl<V: Int, M: Int, P: Tree> for crate::layout::tree::Clip<V, M, P>;
}

/// Declares a [`TreeFunction`] of some parameters. `given` is a tuple of those that the user passes as arguments.
macro_rules! tree_function {
    ($Name:ident<$($Parameter:ident: $bound:path),*> given $Arguments:ty, |$T:ident| $Output:ty) => {
        pub struct $Name<$($Parameter),*>(core::marker::PhantomData<($($Parameter,)*)>);

        impl<$($Parameter: $bound),*> $crate::layout::deferred::TreeFunction for $Name<$($Parameter),*> {
            type IsStatic = <$crate::layout::form::FormOf<$Arguments> as $crate::layout::form::Form>::AllStatic;
            type Output<$T: $crate::layout::tree::Tree> = $Output;
        }
    };
}
pub(crate) use tree_function;
