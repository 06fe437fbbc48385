//! Values of expressions, and their conversion to the arguments of operations.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::chain::chain;
use super::operations::call;
use super::syntax::{Form, Node, parse};
use super::{EvalError, ParseErrorKind};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::composed::Stage;
use crate::dynamic::threads::named_atom;
use crate::dynamic::tree::Tree;
use crate::dynamic::{
    DynBasisLayout, DynComposed, DynCopyAtom, DynLayout, DynMmaAtom, DynPattern, DynSwizzle,
    DynSwizzled, DynTiledCopy, DynTiler, DynTuple,
};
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
    /// A layout with basis strides.
    Basis(DynBasisLayout),
    /// A chain of functions that no other value can hold.
    Composed(DynComposed),
    /// An MMA atom, printed as its name.
    MmaAtom(DynMmaAtom),
    /// A copy atom, printed as its name.
    CopyAtom(DynCopyAtom),
    /// A tiled copy, printed as the call that makes it.
    TiledCopy(DynTiledCopy),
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
            Self::Basis(layout) => layout.fmt(f),
            Self::Composed(layout) => layout.fmt(f),
            Self::MmaAtom(atom) => atom.fmt(f),
            Self::CopyAtom(atom) => atom.fmt(f),
            Self::TiledCopy(copy) => copy.fmt(f),
        }
    }
}

impl Value {
    /// Any value that has a layout inside, in the one form that holds them all.
    pub(in crate::dynamic) fn as_composed(&self) -> Option<DynComposed> {
        let plain = |layout: &DynLayout, origin| {
            DynComposed::of(DynBasisLayout::plain(layout.clone(), origin))
        };
        Some(match self {
            Self::Layout(layout) => plain(layout, None),
            Self::Moved(layout, origin) => plain(layout, Some(*origin)),
            Self::Swizzled(swizzled) => DynComposed::of_swizzled(swizzled),
            Self::Basis(layout) => DynComposed::of(layout.clone()),
            Self::Composed(composed) => composed.clone(),
            _ => return None,
        })
    }

    /// The simplest value that holds `composed`.
    pub(super) fn simplest(composed: DynComposed) -> Result<Self, LayoutError> {
        Ok(match (&composed.outer[..], composed.inner.as_plain()) {
            ([], Some((layout, None))) => Self::Layout(layout.clone()),
            ([], Some((layout, Some(origin)))) => {
                Self::Moved(layout.clone(), layout.placed_at(origin, 0)?)
            }
            ([Stage::Swizzle(swizzle)], Some((layout, origin))) => {
                Self::Swizzled(swizzle.over(layout.clone()).moved(origin.unwrap_or(0))?)
            }
            ([], None) => Self::Basis(composed.inner),
            _ => Self::Composed(composed),
        })
    }
}

impl Node<'_> {
    pub(super) fn value(&self) -> Evaluated {
        match &self.form {
            Form::Integer(value) => Ok(Value::Tuple((*value).into())),
            Form::Placeholder | Form::Basis(..) | Form::Pointer(_) => {
                Err(self.wrong_kind("a value").into())
            }
            Form::Tuple(_) => self.tuple().map(Value::Tuple),
            Form::Layout { shape, stride } => self.literal([shape, stride]),
            Form::Moved { offset, layout } => chain(&[offset], layout),
            Form::Swizzle(_) => Ok(Value::Swizzle(self.read_swizzle()?)),
            Form::Composed(pieces) => {
                let (last, outer) = pieces.split_last().expect("there are two pieces or more");
                chain(&Vec::from_iter(outer), last)
            }
            Form::Name(name) => named_atom(name).ok_or_else(|| self.unknown(name).into()),
            Form::Call { name, arguments, value } => {
                if value.get().is_none() {
                    let _ = value.set(Box::new(call(self, name, arguments)?));
                }
                Ok(Value::clone(value.get().expect("it has just been set")))
            }
        }
    }

    fn literal(&self, shape_and_stride: [&Self; 2]) -> Evaluated {
        Ok(Value::simplest(DynComposed::of(self.paired(shape_and_stride, Node::read_tuple)?))?)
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
            Value::Basis(_) => "a layout with basis strides",
            Value::Composed(_) => "a composed layout",
            Value::MmaAtom(_) => "an MMA atom",
            Value::CopyAtom(_) => "a copy atom",
            Value::TiledCopy(_) => "a tiled copy",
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
            other @ Value::Basis(_) => {
                self.mismatch("integer strides, which have an order", &other)
            }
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

    pub(super) fn swizzle(&self) -> Evaluated<DynSwizzle> {
        match self.value()? {
            Value::Swizzle(swizzle) => Ok(swizzle),
            other => self.mismatch("a swizzle `Sw<BITS,BASE,SHIFT>`", &other),
        }
    }

    pub(super) fn mma_atom(&self) -> Evaluated<DynMmaAtom> {
        match self.value()? {
            Value::MmaAtom(atom) => Ok(atom),
            other => self.mismatch("an MMA atom", &other),
        }
    }

    pub(super) fn copy_atom(&self) -> Evaluated<DynCopyAtom> {
        match self.value()? {
            Value::CopyAtom(atom) => Ok(atom),
            other => self.mismatch("a copy atom", &other),
        }
    }

    pub(super) fn tiled_copy(&self) -> Evaluated<DynTiledCopy> {
        match self.value()? {
            Value::TiledCopy(copy) => Ok(copy),
            other => self.mismatch("a tiled copy", &other),
        }
    }

    /// A layout of any kind.
    pub(super) fn placed(&self) -> Evaluated<DynComposed> {
        let value = self.value()?;
        value.as_composed().map_or_else(|| self.mismatch("a layout", &value), Ok)
    }
}
