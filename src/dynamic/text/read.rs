//! From a syntax tree without calls to values: the `FromStr` implementations.

use core::str::FromStr;

use super::syntax::{Form, Node, parse};
use super::{ParseError, ParseErrorKind};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::tree::Tree;
use crate::dynamic::{DynLayout, DynPattern, DynSwizzle, DynSwizzled, DynTiler, DynTuple};
use crate::layout::LayoutError;

impl Node<'_> {
    pub(super) fn wrong_kind(&self, expected: &'static str) -> ParseError {
        let found = match self.form {
            Form::Integer(..0) => "a negative integer",
            Form::Integer(_) => "an integer",
            Form::Placeholder => "`_`",
            Form::Tuple(_) => "a tuple",
            Form::Layout { .. } => "a layout",
            Form::Moved { .. } => "a layout with an offset",
            Form::Swizzle(_) => "a swizzle",
            Form::Swizzled { .. } => "a swizzled layout",
            Form::Call { .. } => "a call",
        };
        self.error(ParseErrorKind::WrongKind { expected, found })
    }

    fn invalid(&self, error: LayoutError) -> ParseError {
        self.error(ParseErrorKind::Invalid(error))
    }

    /// Follows the tuples, and reads whatever else there is with `entry`.
    pub(super) fn nested<T, E>(
        &self,
        entry: &impl Fn(&Self) -> Result<Tree<T>, E>,
    ) -> Result<Tree<T>, E> {
        match &self.form {
            Form::Tuple(entries) => entries.iter().map(|node| node.nested(entry)).collect(),
            _ => entry(self),
        }
    }

    fn read_integer(&self) -> Result<isize, ParseError> {
        match self.form {
            Form::Integer(value) => Ok(value),
            _ => Err(self.wrong_kind("an integer")),
        }
    }

    fn read_count(&self) -> Result<usize, ParseError> {
        self.read_integer()?.try_into().map_err(|_| self.wrong_kind("a count"))
    }

    fn read_tuple(&self) -> Result<DynTuple, ParseError> {
        self.nested(&|node| Ok(Tree::Leaf(node.read_integer()? as i128))).map(DynTuple)
    }

    pub(super) fn read_layout(&self) -> Result<DynLayout, ParseError> {
        let Form::Layout { shape, stride } = &self.form else {
            return Err(self.wrong_kind("a layout `SHAPE:STRIDE`"));
        };
        let layout = DynLayout::try_new(shape.read_tuple()?, stride.read_tuple()?);
        layout.map_err(|error| culprit(shape, stride).unwrap_or(self).invalid(error))
    }

    pub(super) fn read_swizzle(&self) -> Result<DynSwizzle, ParseError> {
        match &self.form {
            Form::Swizzle(parameters) if parameters.len() == 3 => {
                let (bits, base) = (parameters[0].read_count()?, parameters[1].read_count()?);
                let swizzle = DynSwizzle::try_new(bits, base, parameters[2].read_integer()?);
                swizzle.map_err(|error| self.invalid(error))
            }
            Form::Swizzle(parameters) => {
                let (usage, found) = ("Sw<BITS,BASE,SHIFT>".into(), parameters.len());
                Err(self.error(ParseErrorKind::ArgumentCount { usage, found }))
            }
            _ => Err(self.wrong_kind("a swizzle `Sw<BITS,BASE,SHIFT>`")),
        }
    }
}

/// The first negative extent, or the first stride that nests unlike its shape.
fn culprit<'n, 'a>(shape: &'n Node<'a>, stride: &'n Node<'a>) -> Option<&'n Node<'a>> {
    match (&shape.form, &stride.form) {
        (Form::Integer(extent), Form::Integer(_)) => (*extent < 0).then_some(shape),
        (Form::Tuple(extents), Form::Tuple(strides)) if extents.len() == strides.len() => {
            extents.iter().zip(strides).find_map(|(shape, stride)| culprit(shape, stride))
        }
        _ => Some(stride),
    }
}

/// Reads `SHAPE:STRIDE` as `Display` and CuTe print it.
///
/// Static marks, white space and trailing commas are ignored. Text longer than
/// [`MAX_TEXT_BYTES`](crate::dynamic::MAX_TEXT_BYTES) or nested deeper than
/// [`MAX_DEPTH`](crate::dynamic::MAX_DEPTH) is refused.
impl FromStr for DynLayout {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read_layout()
    }
}

impl FromStr for DynTuple {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read_tuple()
    }
}

impl FromStr for DynPattern {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let entries = parse(text)?.nested(&|node| match node.form {
            Form::Placeholder => Ok(Tree::Leaf(None)),
            _ => Ok(Tree::Leaf(Some(node.read_integer()? as i128))),
        });
        entries.map(Self)
    }
}

impl FromStr for DynTiler {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let entries = parse(text)?.nested(&|node| match node.form {
            Form::Placeholder => Ok(Tree::Leaf(TilerEntry::Skip)),
            Form::Integer(extent) => Ok(Tree::Leaf(TilerEntry::Extent(extent as i128))),
            _ => Ok(Tree::Leaf(TilerEntry::Layout(node.read_layout()?))),
        });
        entries.map(Self)
    }
}

impl FromStr for DynSwizzle {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read_swizzle()
    }
}

/// Reads `Sw<BITS,BASE,SHIFT> o ORIGIN o LAYOUT`, in which the origin is optional.
impl FromStr for DynSwizzled {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let node = parse(text)?;
        let Form::Swizzled { swizzle, origin, layout } = &node.form else {
            return Err(node.wrong_kind("a swizzled layout"));
        };
        let swizzled = swizzle.read_swizzle()?.over(layout.read_layout()?);
        swizzled.moved(*origin).map_err(|error| node.invalid(error))
    }
}
