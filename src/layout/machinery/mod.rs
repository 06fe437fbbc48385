//! How layouts are held and checked in types. Nothing here is an operation.
//!
//! # Design
//!
//! - **Operations are total.** Each is an associated type, defined for every operand and bounded by the operand's own trait. That
//!   is why generic code needs no `where` clause. typenum's operator traits are not used, since each would need one.
//! - **One tree form.** A layout is a tree of `extent:stride` leaves, and a *kind* that dresses trees as plain, formatted, tile or
//!   swizzled layouts. A logical extent is a *clip* node in the tree. An operation is written once, on trees, with a value
//!   function beside each type function.
//! - **Laws are `const fn`s.** A law runs at compile time on what the types know, and again at run time if they left it undecided.
//!   Both print the text of one `Refusal`. The compile-time check stands in the public function, because the compiler shows only
//!   that function's caller.
//! - **Layouts and views share each operation.** Its `Access` says what the result must guarantee: nothing more for a layout,
//!   staying inside the parent for a shared view, and no repeats for a mutable one.
//! - **Results are deferred.** A result's type names its operand many times. Left to expand over type parameters, a chain of four
//!   operations takes minutes to compile, so results stay unexpanded until every leaf is known.
//!
//! The algebra by value in `dynamic/` is separate code: merging and sorting modes are decisions about types in the first. The tests
//! use each as the other's oracle, beside enumeration and C++ CuTe's results.
//!
//! # Adding a layout operation
//!
//! 1. Write the result as a type function of a tree, with the value function beside it. Most are a fold over modes (`mode_fold!`)
//!    or a map over leaves (`LeafMap`). Wrap it in `tree_function!`.
//! 2. Write its law as a `const fn` that returns a `Verdict`, with any new reason in `layout/error.rs`.
//! 3. Declare it with `fallible!`, which makes the plain and the `try_` form, and name its result in `layout::results`,
//!    inside `computed!`, which keeps the formula out of the documentation. Add a row to the file's `laws!` table,
//!    and `obey` it in `checks`.
//! 4. Add it to `DynLayout`, test the law by enumeration, and give each static misuse a case in `ui-tests/`.
//!
//! Refresh the snapshots with `TRYBUILD=overwrite cargo test --all-features --test ui`. They are compared only on the compiler
//! that `tests/ui.rs` names.
//!
//! # Glossary
//!
//! | Word | Means | In |
//! |---|---|---|
//! | Tree | Shape and stride zipped: a leaf `extent:stride`, a clip, or a `Cons` list of trees | [`tree`] |
//! | Clip | A leaf-like node that admits only the first indices of a padded tree: a logical extent | [`tree`] |
//! | Opened | A clip's padded tree; any other tree is itself | [`tree`] |
//! | Cover | A tree whose last leaf is resized to just hold a count | [`tree`] |
//! | Blank | The value of a type with 0 for whatever is not static | [`tree`] |
//! | Flat, run | A list of leaves, and one leaf before such a list | [`flat`] |
//! | Leaves | The same as plain numbers, for a law in a `const fn` | [`leaves`] |
//! | Outline | What a type knows of a tuple, as a value that a `const fn` can read and print | `tuple::outline` |
//! | Form | An argument with its tuples as lists. `Number`, `Keep` and `Whole` are an integer, `..` and a layout | [`form`] |
//! | Kind, dress | What a layout is besides its tree (plain, tagged, tiled or swizzling), and making a layout of both | [`kind`] |
//! | Untagged, bare | A kind without its format, and without its clips either | [`kind`] |
//! | Sum, scramble | An offset before any swizzle, and a swizzle with its origin by value | [`scramble`] |
//! | Arranged, owner | The operand of an operation: a layout or a view | [`arranged`] |
//! | Access, confined | What a result owes its owner, and that it must stay inside it | [`arranged`] |
//! | Verdict | A law holds, is refused, or is undecided until run time | [`verdict`] |
//! | Ruling | A verdict with its message | `checked` |
//! | Measured | Known not to overflow, as every layout is | [`measure`] |
//! | Deferred | A result type that is not expanded until all of its operand is known | [`deferred`] |
//! | Walk | The path of one leaf of the inner layout through the outer one's leaves | `compose` |
//! | Frame, period, gaps | What all complements of a layout share: the distance between its copies, and the leaves that fill its holes | `complement` |
//! | Weight | The flat index of a leaf's first step: the product of the extents before it | [`sorted`] |
//! | Trusted | A token that only this crate can make, for steps that check nothing | `sealed` |
//!
//! # One type, reduced
//!
//! `layout!((6, 2):(8, 2)).compose(layout!(4:3))` has the type `Composed<A, B>`. With `[a, b]` for `Cons` lists and `e:s` for
//! leaves, the compiler reduces it so:
//!
//! | Step | Gives |
//! |---|---|
//! | `Composed<A, B>` | `Bare<A, Applied<Compose, [6:8, 2:2], B>>` |
//! | Both operands are known, so `Deferred` expands, and `B`'s form `Whole<4:3>` applies `Compose` | `Composition<[6:8, 2:2], 4:3>` |
//! | `Outer` coalesces `A`, but 6 × 8 is not 2 | `4:3` mapped `Through<[6:8, 2:2]>` |
//! | `Walk` at `6:8`: `Here` is min(6 / 3, 4) = 2 steps, of stride 8 × 3. `Later` is 4 / 2 = 2 steps, of ⌈3 / 6⌉ = 1 | `[2:24, ..]` |
//! | `Walk` at the last leaf, `2:2`, which takes all that is left, with stride 2 × 1 | `[2:24, 2:2]` |
//! | The kind `Plain` dresses the tree | `Layout!((2, 2):(24, 2))` |
//!
//! No step can fail, which is why generic code needs no bound. Whether the result is right is a separate question, which the
//! `const fn` `compose::sound` answers from the outlines of the same trees.

pub(crate) mod arranged;
pub(crate) mod choose;
pub(crate) mod computed;
pub(crate) mod deferred;
pub(crate) mod fallible;
pub(crate) mod flat;
pub(crate) mod form;
pub(crate) mod kind;
pub(crate) mod leaves;
pub(crate) mod list;
pub(crate) mod locate;
pub(crate) mod measure;
pub(crate) mod notation;
pub(crate) mod reach;
pub(crate) mod scramble;
pub(crate) mod sorted;
pub(crate) mod tiler;
pub(crate) mod tree;
pub(crate) mod verdict;
pub(crate) mod window;
