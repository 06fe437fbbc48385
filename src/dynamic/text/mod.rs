//! Reading CuTe's notation, and evaluating expressions over it.

mod chain;
mod error;
mod evaluate;
mod operations;
mod pasted;
mod read;
mod syntax;

pub use error::{EvalError, ParseError, ParseErrorKind};
pub use evaluate::{Value, evaluate};
pub use operations::operations;
