//! From text to a syntax tree. It covers the stored notation of `docs/dynamic.md`, and calls.
//!
//! ```text
//! expression = swizzle ["o" [integer "o"] value] | integer "+" value | value
//! value      = name "(" list ")" | term [":" term]
//! term       = integer | "_" | ".." | "(" list ")" | "[" list "]" | "<" list ">"
//! list       = [expression {"," expression} [","]]
//! ```

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::{ParseError, ParseErrorKind};
use crate::dynamic::{MAX_DEPTH, MAX_TEXT_BYTES};

/// A piece of syntax, and the byte of `text` at which it starts.
pub(super) struct Node<'a> {
    text: &'a str,
    at: usize,
    pub form: Form<'a>,
}

pub(super) enum Form<'a> {
    Integer(isize),
    Placeholder,
    Tuple(Vec<Node<'a>>),
    Layout { shape: Box<Node<'a>>, stride: Box<Node<'a>> },
    Moved { offset: isize, layout: Box<Node<'a>> },
    Swizzle(Vec<Node<'a>>),
    Swizzled { swizzle: Box<Node<'a>>, origin: isize, layout: Box<Node<'a>> },
    Call { name: &'a str, arguments: Vec<Node<'a>> },
}

impl Node<'_> {
    pub(super) fn error(&self, kind: ParseErrorKind) -> ParseError {
        ParseError::new(self.text, self.at, kind)
    }
}

/// Parses a whole text, which may end in a comma.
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
    parser.eat(",");
    if parser.rest().is_empty() { Ok(node) } else { Err(parser.unexpected("the end of the text")) }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    open_tuples: usize,
    open_calls: usize,
}

/// Typeset documents use U+2212 for a minus.
const MINUS_SIGNS: [char; 2] = ['-', '\u{2212}'];

impl<'a> Parser<'a> {
    /// The text from the next token on.
    fn rest(&mut self) -> &'a str {
        let invisible = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        let rest = self.text[self.at..].trim_start_matches(invisible);
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn start(&mut self) -> usize {
        self.rest();
        self.at
    }

    fn node(&self, at: usize, form: Form<'a>) -> Node<'a> {
        Node { text: self.text, at, form }
    }

    fn unexpected(&mut self, expected: &'static str) -> ParseError {
        let kind = match self.rest().chars().next() {
            Some(found) => ParseErrorKind::UnexpectedCharacter { expected, found },
            None => ParseErrorKind::UnexpectedEnd { expected },
        };
        ParseError::new(self.text, self.at, kind)
    }

    fn expression(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        if ["Sw<", "Swizzle<", "S<"].iter().any(|name| self.eat(name)) {
            let parameters = self.tuple(">", "`,` or `>`")?;
            return self.after_swizzle(self.node(at, Form::Swizzle(parameters)));
        }
        let first = self.value()?;
        match first.form {
            Form::Integer(offset) if self.eat("+") => {
                let layout = Box::new(self.value()?);
                Ok(self.node(at, Form::Moved { offset, layout }))
            }
            _ => Ok(first),
        }
    }

    fn after_swizzle(&mut self, swizzle: Node<'a>) -> Result<Node<'a>, ParseError> {
        if !self.eat("o") {
            return Ok(swizzle);
        }
        let second = self.value()?;
        let (origin, layout) = match second.form {
            Form::Integer(origin) if self.eat("o") => (origin, self.value()?),
            _ => (0, second),
        };
        let (at, swizzle, layout) = (swizzle.at, Box::new(swizzle), Box::new(layout));
        Ok(self.node(at, Form::Swizzled { swizzle, origin, layout }))
    }

    fn value(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        if self.rest().starts_with(|c: char| c.is_ascii_alphabetic()) {
            return self.call();
        }
        let first = self.term()?;
        if !self.eat(":") {
            return Ok(first);
        }
        let (shape, stride) = (Box::new(first), Box::new(self.term()?));
        Ok(self.node(at, Form::Layout { shape, stride }))
    }

    fn call(&mut self) -> Result<Node<'a>, ParseError> {
        let (at, rest) = (self.start(), self.rest());
        let name =
            rest.split(|c: char| c != '_' && !c.is_ascii_alphanumeric()).next().unwrap_or(rest);
        self.at += name.len();
        if !self.eat("(") {
            let kind =
                ParseErrorKind::WrongKind { expected: "a number or a call", found: "a name" };
            return Err(ParseError::new(self.text, at, kind));
        }
        self.open_calls += 1;
        let arguments = self.list(")", "`,` or `)`")?;
        self.open_calls -= 1;
        Ok(self.node(at, Form::Call { name, arguments }))
    }

    fn term(&mut self) -> Result<Node<'a>, ParseError> {
        let at = self.start();
        let form = if self.eat("(") {
            Form::Tuple(self.tuple(")", "`,` or `)`")?)
        } else if self.eat("[") {
            Form::Tuple(self.tuple("]", "`,` or `]`")?)
        } else if self.eat("<") {
            Form::Tuple(self.tuple(">", "`,` or `>`")?)
        } else if let Some(integer) = self.integer()? {
            Form::Integer(integer)
        } else if self.eat("_") || self.eat("..") {
            Form::Placeholder
        } else {
            return Err(self.unexpected("an integer or `(`"));
        };
        Ok(self.node(at, form))
    }

    /// An integer, with or without CuTe's mark for a static one.
    fn integer(&mut self) -> Result<Option<isize>, ParseError> {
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

    fn tuple(&mut self, close: &str, expected: &'static str) -> Result<Vec<Node<'a>>, ParseError> {
        self.open_tuples += 1;
        let entries = self.list(close, expected)?;
        self.open_tuples -= 1;
        Ok(entries)
    }

    /// The entries after an opening bracket. All recursion passes through here.
    fn list(&mut self, close: &str, expected: &'static str) -> Result<Vec<Node<'a>>, ParseError> {
        if self.open_tuples.max(self.open_calls) > MAX_DEPTH {
            return Err(ParseError::new(self.text, self.at - 1, ParseErrorKind::TooDeep));
        }
        let mut entries = Vec::new();
        while !self.eat(close) {
            entries.push(self.expression()?);
            if !self.eat(",") && !self.rest().starts_with(close) {
                return Err(self.unexpected(expected));
            }
        }
        Ok(entries)
    }
}
