//! Values of expressions, and their conversion to the arguments of operations.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::operations::call;
use super::syntax::{Form, Node, parse};
use super::{EvalError, ParseErrorKind};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::tree::Tree;
use crate::dynamic::{DynLayout, DynPattern, DynSwizzle, DynSwizzled, DynTiler, DynTuple};
use crate::layout::LayoutError;

pub(super) type Evaluated<T = Value> = Result<T, EvalError>;

/// The value of an expression. `Display` prints it on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// An integer or a tuple of integers.
    Tuple(DynTuple),
    /// A layout.
    Layout(DynLayout),
    /// A layout and the offset at which it starts, printed as `OFFSET + LAYOUT`.
    Moved(DynLayout, isize),
    /// A swizzle.
    Swizzle(DynSwizzle),
    /// A swizzled layout.
    Swizzled(DynSwizzled),
    /// The answer to a query.
    Bool(bool),
    /// An attribute in MLIR's syntax.
    Mlir(String),
}

/// Evaluates an expression of literals and nested calls of the [`operations`](super::operations).
///
/// An operation that rearranges or narrows a layout keeps its offset and its swizzle.
///
/// # Errors
/// If the text is malformed or beyond the parser's limits, or an operation is refused.
///
/// ```
/// use tile_algebra::dynamic::evaluate;
/// assert_eq!(evaluate("composition((6,2):(8,2), (4,3):(3,1))")?.to_string(), "((2,2),3):((24,2),8)");
/// assert_eq!(evaluate("coalesce(slice((_,1), row_major((4,6))))")?.to_string(), "1 + 4:6");
/// # Ok::<(), tile_algebra::dynamic::EvalError>(())
/// ```
pub fn evaluate(expression: &str) -> Result<Value, EvalError> {
    parse(expression)?.value()
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tuple(tuple) => tuple.fmt(f),
            Self::Layout(layout) => layout.fmt(f),
            Self::Moved(layout, offset) => write!(f, "{offset} + {layout}"),
            Self::Swizzle(swizzle) => swizzle.fmt(f),
            Self::Swizzled(swizzled) => swizzled.fmt(f),
            Self::Bool(answer) => answer.fmt(f),
            Self::Mlir(text) => text.fmt(f),
        }
    }
}

/// Any value that has a layout inside.
pub(super) enum Placed {
    Plain(DynLayout, Option<isize>),
    Swizzled(DynSwizzled),
}

impl Placed {
    pub(super) fn layout(&self) -> &DynLayout {
        match self {
            Self::Plain(layout, _) => layout,
            Self::Swizzled(swizzled) => swizzled.layout(),
        }
    }

    pub(super) fn offset(&self, coordinate: DynTuple) -> Result<isize, LayoutError> {
        match self {
            Self::Plain(layout, origin) => Ok(origin.unwrap_or(0) + layout.try_offset(coordinate)?),
            Self::Swizzled(swizzled) => swizzled.try_offset(coordinate),
        }
    }

    /// Puts `layout` in the place of the one inside, `offset` further on.
    pub(super) fn replaced(&self, layout: DynLayout, offset: Option<isize>) -> Evaluated {
        let step = offset.unwrap_or(0);
        Ok(match *self {
            Self::Plain(_, None) if offset.is_none() => Value::Layout(layout),
            Self::Plain(_, origin) => {
                let origin = layout.placed_at(origin.unwrap_or(0), step)?;
                Value::Moved(layout, origin)
            }
            Self::Swizzled(ref swizzled) => {
                Value::Swizzled(swizzled.try_map(|_| Ok((layout, step)))?)
            }
        })
    }
}

impl Node<'_> {
    pub(super) fn value(&self) -> Evaluated {
        Ok(match &self.form {
            Form::Integer(value) => Value::Tuple((*value).into()),
            Form::Placeholder => return Err(self.wrong_kind("a value").into()),
            Form::Tuple(_) => Value::Tuple(self.tuple()?),
            Form::Layout { .. } => Value::Layout(self.read_layout()?),
            Form::Moved { offset, layout } => {
                let (layout, origin) = layout.strided()?;
                let origin = layout.placed_at(origin, *offset)?;
                Value::Moved(layout, origin)
            }
            Form::Swizzle(_) => Value::Swizzle(self.read_swizzle()?),
            Form::Swizzled { swizzle, origin, layout } => {
                Value::Swizzled(layout.swizzled(swizzle.read_swizzle()?)?.moved(*origin)?)
            }
            Form::Call { name, arguments } => call(self, name, arguments)?,
        })
    }

    pub(super) fn mismatch<T>(&self, expected: &'static str, value: &Value) -> Evaluated<T> {
        let found = match value {
            Value::Tuple(DynTuple(Tree::Leaf(..0))) => "a negative integer",
            Value::Tuple(DynTuple(Tree::Leaf(_))) => "an integer",
            Value::Tuple(_) => "a tuple",
            Value::Layout(_) => "a layout",
            Value::Moved(..) => "a layout with an offset",
            Value::Swizzle(_) => "a swizzle",
            Value::Swizzled(_) => "a swizzled layout",
            Value::Bool(_) => "a truth value",
            Value::Mlir(_) => "MLIR text",
        };
        Err(self.error(ParseErrorKind::WrongKind { expected, found }).into())
    }

    pub(super) fn tuple(&self) -> Evaluated<DynTuple> {
        let entries = self.nested(&|node| match node.value()? {
            Value::Tuple(tuple) => Ok(tuple.0),
            other => node.mismatch("an integer or a tuple", &other),
        });
        entries.map(DynTuple)
    }

    pub(super) fn integer(&self) -> Evaluated<isize> {
        let tuple = self.tuple()?;
        tuple.value().map_or_else(|| self.mismatch("an integer", &Value::Tuple(tuple)), Ok)
    }

    pub(super) fn count(&self) -> Evaluated<usize> {
        self.count_in(self.tuple()?)
    }

    /// A flat tuple of counts, or a single one.
    pub(super) fn counts(&self) -> Evaluated<Vec<usize>> {
        self.tuple()?.entries().map(|entry| self.count_in(entry)).collect()
    }

    fn count_in(&self, tuple: DynTuple) -> Evaluated<usize> {
        let count = tuple.value().and_then(|value| value.try_into().ok());
        count.map_or_else(|| self.mismatch("an integer from 0 up", &Value::Tuple(tuple)), Ok)
    }

    pub(super) fn pattern(&self) -> Evaluated<DynPattern> {
        let entries = self.nested(&|node| match node.form {
            Form::Placeholder => Ok(Tree::Leaf(None)),
            _ => node.tuple().map(|tuple| DynPattern::from(tuple).0),
        });
        entries.map(DynPattern)
    }

    pub(super) fn tiler(&self) -> Evaluated<DynTiler> {
        let entries = self.nested(&|node| match node.form {
            Form::Placeholder => Ok(Tree::Leaf(TilerEntry::Skip)),
            _ => match node.value()? {
                Value::Tuple(tuple) => Ok(DynTiler::from(tuple).0),
                Value::Layout(layout) | Value::Moved(layout, 0) => Ok(DynTiler::from(layout).0),
                other => node.mismatch("a tiler", &other),
            },
        });
        entries.map(DynTiler)
    }

    /// A layout and its offset, without a swizzle.
    pub(super) fn strided(&self) -> Evaluated<(DynLayout, isize)> {
        match self.value()? {
            Value::Layout(layout) => Ok((layout, 0)),
            Value::Moved(layout, offset) => Ok((layout, offset)),
            other => self.mismatch("a layout", &other),
        }
    }

    /// A layout for an operation that would lose an offset or a swizzle.
    pub(super) fn layout(&self) -> Evaluated<DynLayout> {
        match self.strided()? {
            (layout, 0) => Ok(layout),
            (layout, offset) => {
                self.mismatch("a layout that starts at 0", &Value::Moved(layout, offset))
            }
        }
    }

    pub(super) fn swizzled(&self, swizzle: DynSwizzle) -> Evaluated<DynSwizzled> {
        let (layout, offset) = self.strided()?;
        Ok(swizzle.over(layout).moved(offset)?)
    }

    pub(super) fn placed(&self) -> Evaluated<Placed> {
        self.place(self.value()?)
    }

    /// `value` is that of this node.
    pub(super) fn place(&self, value: Value) -> Evaluated<Placed> {
        match value {
            Value::Layout(layout) => Ok(Placed::Plain(layout, None)),
            Value::Moved(layout, offset) => Ok(Placed::Plain(layout, Some(offset))),
            Value::Swizzled(swizzled) => Ok(Placed::Swizzled(swizzled)),
            other => self.mismatch("a layout", &other),
        }
    }
}
