//! From text to a syntax tree. It covers the stored notation of `docs/dynamic.md`, and calls.
//!
//! ```text
//! expression = piece {("o" | "∘") piece}
//! piece      = swizzle | pointer | tensor | [value "+"] value
//! value      = term [":" term]
//! term       = integer {"@" integer} | "_" | ".." | "(" list ")" | "[" list "]" | "<" list ">"
//!            | name | name "(" list ")"
//! list       = [expression {"," expression} [","]]
//! ```
//!
//! An argument of a call may start with `name=`. Pointers and tensors are in [`super::pasted`].

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::OnceCell;

use super::evaluate::Value;
use super::pasted::Pointer;
use super::{ParseError, ParseErrorKind};
use crate::dynamic::{MAX_DEPTH, MAX_TEXT_BYTES};

/// A piece of syntax, and the byte of `text` at which it starts.
pub(super) struct Node<'a> {
    text: &'a str,
    at: usize,
    /// What stands before `=`, in an argument.
    pub keyword: Option<&'a str>,
    pub form: Form<'a>,
}

pub(super) enum Form<'a> {
    Integer(isize),
    Placeholder,
    Tuple(Vec<Node<'a>>),
    Layout {
        shape: Box<Node<'a>>,
        stride: Box<Node<'a>>,
    },
    /// The factor, and the positions from the innermost.
    Basis(isize, Vec<usize>),
    Moved {
        offset: Box<Node<'a>>,
        layout: Box<Node<'a>>,
    },
    Swizzle(Vec<Node<'a>>),
    Pointer(Pointer<'a>),
    /// Two or more pieces, from left to right.
    Composed(Vec<Node<'a>>),
    Name(&'a str),
    /// An operation may ask for an argument many times, so a call keeps its value.
    Call {
        name: &'a str,
        arguments: Vec<Node<'a>>,
        value: OnceCell<Box<Value>>,
    },
}

impl Node<'_> {
    pub(super) fn error(&self, kind: ParseErrorKind) -> ParseError {
        ParseError::new(self.text, self.at, kind)
    }
}

/// Parses a whole text, which may end in a comma, or in the colon that `print_tensor` puts after a layout.
pub(super) fn parse(text: &str) -> Result<Node<'_>, ParseError> {
    if text.len() > MAX_TEXT_BYTES {
        // Of the two limits, name the one that the text passes first.
        let start = parse(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
        let too_deep = start.err().filter(|error| *error.kind() == ParseErrorKind::TooDeep);
        let too_long = || ParseError::new(text, MAX_TEXT_BYTES, ParseErrorKind::TooLong);
        return Err(too_deep.unwrap_or_else(too_long));
    }
    let mut parser = Parser { text, at: 0, open_tuples: 0, open_calls: 0 };
    let node = parser.expression()?;
    let _ = parser.eat(",") || parser.eat(":");
    if parser.rest().is_empty() { Ok(node) } else { Err(parser.unexpected("the end of the text")) }
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub at: usize,
    open_tuples: usize,
    open_calls: usize,
}

/// Typeset documents use U+2212 for a minus.
const MINUS_SIGNS: [char; 2] = ['-', '\u{2212}'];

impl<'a> Parser<'a> {
    /// The text from the next token on.
    pub(super) fn rest(&mut self) -> &'a str {
        let invisible = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        let rest = self.text[self.at..].trim_start_matches(invisible);
        self.at = self.text.len() - rest.len();
        rest
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub(super) fn start(&mut self) -> usize {
        self.rest();
        self.at
    }

    pub(super) fn node(&self, at: usize, form: Form<'a>) -> Node<'a> {
        Node { text: self.text, at, keyword: None, form }
    }

    pub(super) fn unexpected(&mut self, expected: &'static str) -> ParseError {
        let kind = match self.rest().chars().next() {
            Some('?') => ParseErrorKind::RunTimeValue,
            Some(found) => ParseErrorKind::UnexpectedCharacter { expected, found },
            None => ParseErrorKind::UnexpectedEnd { expected },
        };
        ParseError::new(self.text, self.at, kind)
    }

    pub(super) fn expect(&mut self, token: &str, expected: &'static str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// The name that comes next, if any. It is not consumed.
    pub(super) fn name(&mut self) -> &'a str {
        let rest = self.rest();
        let after = rest.trim_start_matches(|c: char| c == '_' || c.is_ascii_alphanumeric());
        let is_name = rest.starts_with(|c: char| c.is_ascii_alphabetic());
        if is_name { &rest[..rest.len() - after.len()] } else { "" }
    }

    /// Skips the modules before a name.
    fn skip_modules(&mut self) {
        while ["cutlass.", "cute.", "cute::"].iter().any(|module| self.eat(module)) {}
    }

    pub(super) fn expression(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        let mut pieces = Vec::from([self.piece()?]);
        while self.eat("o") || self.eat("∘") {
            pieces.push(self.piece()?);
        }
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { self.node(at, Form::Composed(pieces)) })
    }

    fn piece(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        self.skip_modules();
        if let Some(piece) = self.pasted()? {
            return Ok(piece);
        }
        let first = self.value()?;
        if !matches!(first.form, Form::Integer(_) | Form::Tuple(_)) || !self.eat("+") {
            return Ok(first);
        }
        let (offset, layout) = (Box::new(first), Box::new(self.value()?));
        Ok(self.node(at, Form::Moved { offset, layout }))
    }

    fn value(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        let first = self.term()?;
        if !self.eat(":") {
            return Ok(first);
        }
        let (shape, stride) = (Box::new(first), Box::new(self.term()?));
        Ok(self.node(at, Form::Layout { shape, stride }))
    }

    fn named(&mut self, name: &'a str) -> Result<Form<'a>, ParseError> {
        self.at += name.len();
        if name == "None" {
            return Ok(Form::Placeholder);
        }
        if !self.eat("(") {
            return Ok(Form::Name(name));
        }
        if let "ArithTuple" | "make_shape" | "make_stride" | "make_coord" | "make_tile" = name {
            return Ok(Form::Tuple(self.tuple(")", "`,` or `)`")?));
        }
        let arguments =
            self.inside_call(|parser| parser.list(")", "`,` or `)`", Self::argument))?;
        Ok(Form::Call { name, arguments, value: OnceCell::new() })
    }

    fn argument(&mut self) -> Result<Node<'a>, ParseError> {
        let (at, name) = (self.start(), self.name());
        self.at += name.len();
        let keyword = (!name.is_empty() && self.eat("=")).then_some(name);
        if keyword.is_none() {
            self.at = at;
        }
        Ok(Node { at, keyword, ..self.expression()? })
    }

    fn term(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        self.skip_modules();
        let name = self.name();
        let form = if !name.is_empty() {
            self.named(name)?
        } else if self.eat("(") {
            Form::Tuple(self.tuple(")", "`,` or `)`")?)
        } else if self.eat("[") {
            Form::Tuple(self.tuple("]", "`,` or `]`")?)
        } else if self.eat("<") {
            Form::Tuple(self.tuple(">", "`,` or `>`")?)
        } else if let Some(integer) = self.integer()? {
            self.after_integer(integer)?
        } else if self.eat("_") || self.eat("..") {
            Form::Placeholder
        } else {
            return Err(self.unexpected("an integer or `(`"));
        };
        Ok(self.node(at, form))
    }

    fn after_integer(&mut self, integer: isize) -> Result<Form<'a>, ParseError> {
        let mut positions = Vec::new();
        while self.eat("@") {
            positions.push(self.natural("the position of an entry")?);
        }
        Ok(if positions.is_empty() {
            Form::Integer(integer)
        } else {
            Form::Basis(integer, positions)
        })
    }

    pub(super) fn natural(&mut self, expected: &'static str) -> Result<usize, ParseError> {
        if !self.rest().starts_with(|c: char| c.is_ascii_digit()) {
            return Err(self.unexpected(expected));
        }
        Ok(self.integer()?.map_or(0, isize::unsigned_abs))
    }

    /// An integer, with or without CuTe's mark for a static one.
    pub(super) fn integer(&mut self) -> Result<Option<isize>, ParseError> {
        let rest = self.rest();
        let signed = rest.strip_prefix('_').unwrap_or(rest);
        let unsigned = signed.strip_prefix(MINUS_SIGNS).unwrap_or(signed);
        let after = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &unsigned[..unsigned.len() - after.len()];
        if digits.is_empty() {
            return Ok(None);
        }
        let sign = if unsigned.len() < signed.len() { -1 } else { 1 };
        let value =
            digits.parse::<i128>().ok().and_then(|value| isize::try_from(sign * value).ok());
        let too_large = || ParseError::new(self.text, self.at, ParseErrorKind::IntegerTooLarge);
        let value = value.ok_or_else(too_large)?;
        self.at = self.text.len() - after.len();
        Ok(Some(value))
    }

    pub(super) fn tuple(
        &mut self,
        close: &str,
        expected: &'static str,
    ) -> Result<Vec<Node<'a>>, ParseError> {
        self.open_tuples += 1;
        self.check_depth()?;
        let entries = self.list(close, expected, Self::expression)?;
        self.open_tuples -= 1;
        Ok(entries)
    }

    /// Runs `parse` after the bracket that opens a call or a tensor.
    pub(super) fn inside_call<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, ParseError>,
    ) -> Result<T, ParseError> {
        self.open_calls += 1;
        self.check_depth()?;
        let inside = parse(self)?;
        self.open_calls -= 1;
        Ok(inside)
    }

    /// All recursion passes through here, just after an opening bracket.
    fn check_depth(&self) -> Result<(), ParseError> {
        if self.open_tuples.max(self.open_calls) > MAX_DEPTH {
            return Err(ParseError::new(self.text, self.at - 1, ParseErrorKind::TooDeep));
        }
        Ok(())
    }

    /// The entries after an opening bracket.
    fn list(
        &mut self,
        close: &str,
        expected: &'static str,
        entry: fn(&mut Self) -> Result<Node<'a>, ParseError>,
    ) -> Result<Vec<Node<'a>>, ParseError> {
        let mut entries = Vec::new();
        while !self.eat(close) {
            entries.push(entry(self)?);
            if !self.eat(",") && !self.rest().starts_with(close) {
                return Err(self.unexpected(expected));
            }
        }
        Ok(entries)
    }
}
