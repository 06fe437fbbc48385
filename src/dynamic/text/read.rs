//! From a syntax tree without calls to values: the `FromStr` implementations.

use core::str::FromStr;

use super::evaluate::Value;
use super::operations::usage_of;
use super::syntax::{Form, Node, parse};
use super::{EvalError, ParseError, ParseErrorKind};
use crate::dynamic::argument::TilerEntry;
use crate::dynamic::basis::Basis;
use crate::dynamic::leaf::Leaf;
use crate::dynamic::threads::named_atom;
use crate::dynamic::tree::Tree;
use crate::dynamic::{
    DynBasisLayout, DynComposed, DynCopyAtom, DynLayout, DynMmaAtom, DynPattern, DynSwizzle,
    DynSwizzled, DynTiler, DynTuple,
};
use crate::layout::LayoutError;

const LAYOUT: &str = "a layout `SHAPE:STRIDE`";

impl Node<'_> {
    pub(super) fn wrong_kind(&self, expected: &'static str) -> ParseError {
        let found = match self.form {
            Form::Integer(..0) => "a negative integer",
            Form::Integer(_) => "an integer",
            Form::Placeholder => "`_`",
            Form::Tuple(_) => "a tuple",
            Form::Layout { .. } => "a layout",
            Form::Basis(..) => "a basis stride",
            Form::Moved { .. } => "a layout with an offset",
            Form::Swizzle(_) => "a swizzle",
            Form::Pointer(_) => "a pointer",
            Form::Composed(_) => "a composed layout",
            Form::Name(name) if named_atom(name).is_none() => return self.unknown(name),
            Form::Name(_) => "an atom",
            Form::Call { .. } => "a call",
        };
        self.error(ParseErrorKind::WrongKind { expected, found })
    }

    pub(super) fn unknown(&self, name: &str) -> ParseError {
        self.error(match usage_of(name) {
            Some(usage) => ParseErrorKind::NotCalled { usage },
            None => ParseErrorKind::UnknownName { name: name.into() },
        })
    }

    pub(super) fn invalid(&self, error: LayoutError) -> ParseError {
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

    pub(super) fn read_tuple(&self) -> Result<DynTuple, ParseError> {
        self.nested(&|node| Ok(Tree::Leaf(node.read_integer()? as i128))).map(DynTuple)
    }

    /// A layout whose strides may name a basis. `entry` reads the other integers.
    pub(super) fn paired<E: From<ParseError>>(
        &self,
        [shape, stride]: [&Self; 2],
        entry: impl Fn(&Self) -> Result<DynTuple, E>,
    ) -> Result<DynBasisLayout, E> {
        let extents = entry(shape)?;
        let strides = stride.nested(&|node| match &node.form {
            Form::Basis(factor, positions) => {
                let basis = positions.iter().try_fold(Basis::PLAIN, |basis, &at| basis.inside(at));
                Ok(Tree::Leaf((*factor as i128, basis.map_err(|r| node.invalid(r.of("new")))?)))
            }
            _ => Ok::<_, E>(entry(node)?.0.map(|&stride| (stride, Basis::PLAIN))),
        })?;
        let factors = DynLayout::try_new(extents, DynTuple(strides.map(|&(factor, _)| factor)));
        let factors =
            factors.map_err(|error| culprit(shape, stride).unwrap_or(self).invalid(error))?;
        let mut bases = strides.leaves().into_iter().map(|(_, basis)| basis);
        let root =
            factors.root().map(|&leaf| Leaf { basis: bases.next().unwrap_or(leaf.basis), ..leaf });
        let layout = DynBasisLayout::checked(DynLayout::rearranged(root), None);
        Ok(layout.map_err(|reason| stride.invalid(reason.of("new")))?)
    }

    /// Refuses a call where a layout may stand.
    fn check_literal(&self) -> Result<(), ParseError> {
        match &self.form {
            Form::Call { .. } => Err(self.wrong_kind(LAYOUT)),
            Form::Moved { offset, layout } => {
                offset.check_literal().and_then(|()| layout.check_literal())
            }
            Form::Tuple(parts) | Form::Composed(parts) => {
                parts.iter().try_for_each(Self::check_literal)
            }
            _ => Ok(()),
        }
    }

    /// The value of a text without calls, if `pick` takes it.
    fn read<T>(
        &self,
        expected: &'static str,
        pick: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T, ParseError> {
        if let Form::Placeholder | Form::Tuple(_) | Form::Call { .. } = self.form {
            return Err(self.wrong_kind(expected));
        }
        self.check_literal()?;
        let picked = self
            .value()
            .and_then(|value| pick(&value).map_or_else(|| self.mismatch(expected, &value), Ok));
        picked.map_err(|error| match error {
            EvalError::Parse(error) => error,
            EvalError::Layout(error) => self.invalid(error),
        })
    }

    fn read_layout(&self) -> Result<DynLayout, ParseError> {
        self.read(LAYOUT, |value| match value {
            Value::Layout(layout) | Value::Moved(layout, 0) => Some(layout.clone()),
            _ => None,
        })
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
        (Form::Integer(extent), Form::Integer(_) | Form::Basis(..)) => {
            (*extent < 0).then_some(shape)
        }
        (Form::Tuple(extents), Form::Tuple(strides)) if extents.len() == strides.len() => {
            extents.iter().zip(strides).find_map(|(shape, stride)| culprit(shape, stride))
        }
        _ => Some(stride),
    }
}

/// Reads `SHAPE:STRIDE` as `Display` and CuTe print it, after a pointer too.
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

/// Reads `Sw<BITS,BASE,SHIFT> o ORIGIN o LAYOUT`, in which the origin is optional, or a layout after
/// a swizzled pointer at which the pattern starts.
impl FromStr for DynSwizzled {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read("a swizzled layout", |value| match value {
            Value::Swizzled(swizzled) => Some(swizzled.clone()),
            _ => None,
        })
    }
}

impl FromStr for DynBasisLayout {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?
            .read(LAYOUT, |value| Some(value.as_composed().filter(|c| c.outer.is_empty())?.inner))
    }
}

/// Reads any layout that CuTe prints.
impl FromStr for DynComposed {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read(LAYOUT, Value::as_composed)
    }
}

impl FromStr for DynMmaAtom {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read("an MMA atom", |value| match value {
            Value::MmaAtom(atom) => Some(atom.clone()),
            _ => None,
        })
    }
}

impl FromStr for DynCopyAtom {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        parse(text)?.read("a copy atom", |value| match value {
            Value::CopyAtom(atom) => Some(atom.clone()),
            _ => None,
        })
    }
}
