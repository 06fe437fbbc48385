//! The public operations. They reach the engines through `typed`.

mod arithmetic;
mod axes;
mod binary;
mod copy;
mod cow;
mod formulas;
mod functions;
mod map;
mod operators;
mod reduce;
mod reduction;
pub(super) mod shapes;
mod softmax;
mod sum_to;
mod typed;
mod unary;

pub use arithmetic::*;
pub use axes::{Axes, KeepDims};
pub use copy::*;
pub use cow::{CowEngine, CowTensor, Strided};
pub use functions::*;
pub use map::*;
pub use reduce::*;
pub use softmax::*;
pub use sum_to::*;
pub use unary::*;

use super::error::or_panic;
use typed::allocate;

/// An element that [`copy`](copy()) and [`map_into`] may move as bytes, and across threads.
///
/// Other elements have [`copy_cloned`] and [`map_ref`](crate::tensor::Tensor::map_ref).
#[diagnostic::on_unimplemented(
    message = "the fast operations need `Copy + Send + Sync + 'static` elements, not `{Self}`",
    note = "`copy_cloned` and `map_ref` take any element"
)]
pub trait CopyElement: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> CopyElement for T {}
