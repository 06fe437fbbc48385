//! Type-level `if` for the kinds of result that layouts are made of.

use crate::{
    int::{
        boolean::{No, Yes},
        natural::Natural,
    },
    layout::{
        Refusal,
        deferred::TreeFunction,
        flat::Flat,
        kind::Kind,
        locate::Picking,
        swizzle::{Lowered, Raised, SwizzleBase},
        tiler::Tiling,
        tree::Tree,
    },
};

pub type IfTree<Condition, Then, Else> = <Condition as Choose>::IfTree<Then, Else>;
pub type IfFlat<Condition, Then, Else> = <Condition as Choose>::IfFlat<Then, Else>;
pub type IfTiling<Condition, Then, Else> = <Condition as Choose>::IfTiling<Then, Else>;
pub type IfPicking<Condition, Then, Else> = <Condition as Choose>::IfPicking<Then, Else>;
pub type IfKind<Condition, Then, Else> = <Condition as Choose>::IfKind<Then, Else>;

/// Both arms are always computed, so neither may fail or panic.
pub trait Choose {
    type IfTree<Then: Tree, Else: Tree>: Tree;
    type IfFlat<Then: Flat, Else: Flat>: Flat;
    type IfKind<Then: Kind, Else: Kind>: Kind;
    type IfTiling<Then: Tiling, Else: Tiling>: Tiling;
    type IfPicking<Then: Picking, Else: Picking>: Picking;
    /// `Base` if `Self` holds, and else one step towards [`Raised`] or [`Lowered`]. Only the chosen arm is computed.
    type RaisedUnless<Base: SwizzleBase, Factor: Natural>: SwizzleBase;
    type LoweredUnless<Base: SwizzleBase, Factor: Natural>: SwizzleBase;
    /// `Function::Output<T>` either way, but only once `Self` is known.
    type Either<Function: TreeFunction, T: Tree>: Tree;

    fn either<Function: TreeFunction, T: Tree>(
        result: Function::Output<T>,
    ) -> Self::Either<Function, T>;
    /// `compute()`, or if `Self` holds the static `T`. No code is then generated for `compute`.
    fn blank_or<T: Tree>(compute: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal>;

    fn if_tree<Then: Tree, Else: Tree>(then: Then, otherwise: Else) -> Self::IfTree<Then, Else>;
    fn if_flat<Then: Flat, Else: Flat>(then: Then, otherwise: Else) -> Self::IfFlat<Then, Else>;
    fn if_kind<Then: Kind, Else: Kind>(then: Then, otherwise: Else) -> Self::IfKind<Then, Else>;
    fn if_tiling<Then: Tiling, Else: Tiling>(
        then: Then,
        otherwise: Else,
    ) -> Self::IfTiling<Then, Else>;
    fn if_picking<Then: Picking, Else: Picking>(
        then: Then,
        otherwise: Else,
    ) -> Self::IfPicking<Then, Else>;
}

impl Choose for Yes {
    type IfTree<Then: Tree, Else: Tree> = Then;
    type IfFlat<Then: Flat, Else: Flat> = Then;
    type IfKind<Then: Kind, Else: Kind> = Then;
    type IfTiling<Then: Tiling, Else: Tiling> = Then;
    type IfPicking<Then: Picking, Else: Picking> = Then;
    type RaisedUnless<Base: SwizzleBase, Factor: Natural> = Base;
    type LoweredUnless<Base: SwizzleBase, Factor: Natural> = Base;
    type Either<Function: TreeFunction, T: Tree> = Function::Output<T>;

    #[inline(always)]
    fn either<Function: TreeFunction, T: Tree>(result: Function::Output<T>) -> Function::Output<T> {
        result
    }
    #[inline(always)]
    fn blank_or<T: Tree>(_: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        Ok(T::BLANK)
    }

    #[inline(always)]
    fn if_tree<Then: Tree, Else: Tree>(then: Then, _: Else) -> Then {
        then
    }
    #[inline(always)]
    fn if_flat<Then: Flat, Else: Flat>(then: Then, _: Else) -> Then {
        then
    }
    #[inline(always)]
    fn if_kind<Then: Kind, Else: Kind>(then: Then, _: Else) -> Then {
        then
    }
    #[inline(always)]
    fn if_tiling<Then: Tiling, Else: Tiling>(then: Then, _: Else) -> Then {
        then
    }
    #[inline(always)]
    fn if_picking<Then: Picking, Else: Picking>(then: Then, _: Else) -> Then {
        then
    }
}

impl Choose for No {
    type IfTree<Then: Tree, Else: Tree> = Else;
    type IfFlat<Then: Flat, Else: Flat> = Else;
    type IfKind<Then: Kind, Else: Kind> = Else;
    type IfTiling<Then: Tiling, Else: Tiling> = Else;
    type IfPicking<Then: Picking, Else: Picking> = Else;
    type RaisedUnless<Base: SwizzleBase, Factor: Natural> = Raised<Base::Higher, Factor::Halved>;
    type LoweredUnless<Base: SwizzleBase, Factor: Natural> = Lowered<Base::Lower, Factor::Halved>;
    type Either<Function: TreeFunction, T: Tree> = Function::Output<T>;

    #[inline(always)]
    fn either<Function: TreeFunction, T: Tree>(result: Function::Output<T>) -> Function::Output<T> {
        result
    }
    #[inline(always)]
    fn blank_or<T: Tree>(compute: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        compute()
    }

    #[inline(always)]
    fn if_tree<Then: Tree, Else: Tree>(_: Then, otherwise: Else) -> Else {
        otherwise
    }
    #[inline(always)]
    fn if_flat<Then: Flat, Else: Flat>(_: Then, otherwise: Else) -> Else {
        otherwise
    }
    #[inline(always)]
    fn if_kind<Then: Kind, Else: Kind>(_: Then, otherwise: Else) -> Else {
        otherwise
    }
    #[inline(always)]
    fn if_tiling<Then: Tiling, Else: Tiling>(_: Then, otherwise: Else) -> Else {
        otherwise
    }
    #[inline(always)]
    fn if_picking<Then: Picking, Else: Picking>(_: Then, otherwise: Else) -> Else {
        otherwise
    }
}
