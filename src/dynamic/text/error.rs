//! What can be wrong with a text, and where.

use alloc::string::String;
use core::fmt;

use crate::dynamic::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::layout::LayoutError;

/// A text that could not be read, and the place of the fault.
///
/// ```
/// let error = "(4,2):(1;4)".parse::<tile_algebra::dynamic::DynLayout>().unwrap_err();
/// assert_eq!(error.to_string(), "column 9: expected `,` or `)`, but found ';'");
/// assert_eq!((error.line(), error.column()), (1, 9));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    line: usize,
    column: usize,
    kind: ParseErrorKind,
}

/// The reason inside a [`ParseError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum ParseErrorKind {
    /// The text is longer than [`MAX_TEXT_BYTES`].
    #[error("the text is longer than the limit of {MAX_TEXT_BYTES} bytes")]
    TooLong,
    /// Brackets or calls nest deeper than [`MAX_DEPTH`].
    #[error("the nesting is deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// An integer does not fit an `isize`.
    #[error("the integer does not fit {} bits", isize::BITS)]
    IntegerTooLarge,
    /// A character that the notation does not allow here.
    #[error("expected {expected}, but found {found:?}")]
    #[non_exhaustive]
    UnexpectedCharacter { expected: &'static str, found: char },
    /// The text stops too early.
    #[error("expected {expected}, but the text ends")]
    #[non_exhaustive]
    UnexpectedEnd { expected: &'static str },
    /// A value of another kind than is needed, such as a tuple in place of a layout.
    #[error("expected {expected}, but found {found}")]
    #[non_exhaustive]
    WrongKind { expected: &'static str, found: &'static str },
    /// A call of something that is not among the [`operations`](super::operations).
    #[error("there is no operation `{name}`")]
    #[non_exhaustive]
    UnknownOperation { name: String },
    /// A name that is not among the [`atoms`](crate::dynamic::atoms).
    #[error("`{name}` is no known atom and has no value; write a variable's number in its place")]
    #[non_exhaustive]
    UnknownName { name: String },
    /// The name of an operation, without its arguments.
    #[error("the operation needs its arguments: {usage}")]
    #[non_exhaustive]
    NotCalled { usage: String },
    /// An argument `name=value` in the place of another parameter.
    #[error("`{name}=` does not name this argument of {usage}")]
    #[non_exhaustive]
    WrongKeyword { name: String, usage: &'static str },
    /// The `?` that CuTe's Python DSL prints for a number that it does not know yet.
    #[error("`?` stands for a run-time value; write its number in its place")]
    RunTimeValue,
    /// A call with too few or too many arguments.
    #[error("expected {usage}, but found {found} argument{}", if *.found == 1 { "" } else { "s" })]
    #[non_exhaustive]
    ArgumentCount { usage: String, found: usize },
    /// Well-formed text for a layout or a swizzle that cannot exist.
    #[error("{}", .0.reason())]
    Invalid(LayoutError),
}

impl ParseError {
    /// Locates the fault at a byte of `text`.
    pub(super) fn new(text: &str, at: usize, kind: ParseErrorKind) -> Self {
        let before = text[..text.floor_char_boundary(at)].trim_start_matches('\u{feff}');
        let line = before.rsplit('\n').next().unwrap_or_default();
        Self { line: 1 + before.matches('\n').count(), column: 1 + line.chars().count(), kind }
    }

    /// The line of the fault, counted from 1.
    #[must_use]
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the fault, counted in characters from 1.
    #[must_use]
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong there.
    #[must_use]
    pub fn kind(&self) -> &ParseErrorKind {
        &self.kind
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 1 {
            write!(f, "line {}, ", self.line)?;
        }
        write!(f, "column {}: {}", self.column, self.kind)
    }
}

impl core::error::Error for ParseError {}

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// The text is not a well-formed expression.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// An operation refused its arguments.
    #[error(transparent)]
    Layout(#[from] LayoutError),
}
