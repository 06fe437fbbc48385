//! The pieces of CuTe's printed tensors, from C++ and from the Python DSL.
//!
//! ```text
//! Sw<3,4,3>   Sw<3,4,3>_smem_ptr[16b](0x7f00)   gmem_ptr[32b](0x7f00)   smem_ptr[16b](unset)
//! counting_iter(4)   M_0|(72&456)=72
//! tensor<PIECES>   ptr<f16, smem, align<1024>, S<3,4,3>>   raw_ptr(0x7f00: f16, smem, align<16>)
//! ```

use alloc::boxed::Box;

use super::syntax::{Form, Node, Parser};
use super::{ParseError, ParseErrorKind};

pub(super) struct Pointer<'a> {
    /// The width of an element, if the text tells it.
    pub bits: Option<usize>,
    pub address: Address,
    /// It acts on the address, in bytes.
    pub swizzle: Option<Box<Node<'a>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Address {
    Bytes(u64),
    /// The text gives none.
    Unknown,
    /// `(unset)`: a swizzle just before the pointer belongs to it.
    Unset,
}

impl<'a> Parser<'a> {
    /// The next piece, if it is one of these.
    pub(super) fn pasted(&mut self) -> Result<Option<Node<'a>>, ParseError> {
        let at = self.start();
        let form = if let Some(swizzle) = self.swizzle()? {
            if !self.eat("_") {
                return Ok(Some(swizzle));
            }
            let pointer = self.pointer()?.ok_or_else(|| self.unexpected("a pointer"))?;
            Form::Pointer(Pointer { swizzle: Some(Box::new(swizzle)), ..pointer })
        } else if let Some(pointer) = self.pointer()? {
            Form::Pointer(pointer)
        } else if self.eat("ptr<") {
            Form::Pointer(self.pointer_type(Address::Unknown, ">", "`,` or `>`")?)
        } else if self.eat("raw_ptr(") {
            let address = self.address()?;
            self.expect(":", "`:`")?;
            Form::Pointer(self.pointer_type(address, ")", "`,` or `)`")?)
        } else if self.eat("tensor<") {
            let pieces = self.inside_call(Self::expression)?;
            self.expect(">", "` o ` or `>`")?;
            pieces.form
        } else if self.eat("counting_iter(") {
            let start = self.integer()?.ok_or_else(|| self.unexpected("an integer"))?;
            self.expect(")", "`)`")?;
            Form::Integer(start)
        } else if self.name().strip_prefix("M_").is_some_and(|bits| bits.parse::<usize>().is_ok()) {
            Form::Integer(self.mixed_bits()?)
        } else {
            return Ok(None);
        };
        Ok(Some(self.node(at, form)))
    }

    fn swizzle(&mut self) -> Result<Option<Node<'a>>, ParseError> {
        let at = self.start();
        if !["Sw<", "Swizzle<", "S<"].iter().any(|name| self.eat(name)) {
            return Ok(None);
        }
        let parameters = self.tuple(">", "`,` or `>`")?;
        Ok(Some(self.node(at, Form::Swizzle(parameters))))
    }

    /// `ptr[16b](ADDRESS)`, in any memory.
    fn pointer(&mut self) -> Result<Option<Pointer<'a>>, ParseError> {
        let name = self.name();
        if !name.ends_with("ptr") || !self.rest()[name.len()..].starts_with('[') {
            return Ok(None);
        }
        self.at += name.len() + 1;
        let bits = Some(self.natural("the bits of an element")?);
        self.expect("b]", "`b]`")?;
        self.expect("(", "`(`")?;
        let address = self.address()?;
        self.expect(")", "`)`")?;
        Ok(Some(Pointer { bits, address, swizzle: None }))
    }

    fn address(&mut self) -> Result<Address, ParseError> {
        if self.eat("unset") {
            return Ok(Address::Unset);
        }
        if self.eat("(nil)") {
            return Ok(Address::Bytes(0));
        }
        let _ = self.eat("0x") || self.eat("0X");
        let (at, rest) = (self.start(), self.rest());
        let length = rest.find(|c: char| !c.is_ascii_hexdigit()).unwrap_or(rest.len());
        if length == 0 {
            return Err(self.unexpected("a hexadecimal address"));
        }
        self.at += length;
        let address = u64::from_str_radix(&rest[..length], 16).map(Address::Bytes);
        address.map_err(|_| ParseError::new(self.text, at, ParseErrorKind::IntegerTooLarge))
    }

    /// `f16, smem, align<1024>, S<3,4,3>`, of which only the first is needed.
    fn pointer_type(
        &mut self,
        address: Address,
        close: &str,
        expected: &'static str,
    ) -> Result<Pointer<'a>, ParseError> {
        // The first number in `f16`, `bf16`, `i8` or `f8E4M3FN` is its width.
        let element = self.word("an element type")?.trim_start_matches(char::is_alphabetic);
        let bits =
            element.split(|c: char| !c.is_ascii_digit()).next().and_then(|bits| bits.parse().ok());
        let mut swizzle = None;
        while swizzle.is_none() && self.eat(",") {
            if self.eat("align<") {
                self.natural("an alignment")?;
                self.expect(">", "`>`")?;
            } else if let Some(found) = self.swizzle()? {
                swizzle = Some(Box::new(found));
            } else {
                self.word("a memory, an alignment or a swizzle")?;
            }
        }
        self.expect(close, expected)?;
        // A truth value is `i1`, but may take a byte.
        Ok(Pointer { bits: bits.filter(|&bits| bits != 1), address, swizzle })
    }

    fn word(&mut self, expected: &'static str) -> Result<&'a str, ParseError> {
        let word = self.name();
        self.at += word.len();
        if word.is_empty() { Err(self.unexpected(expected)) } else { Ok(word) }
    }

    /// `M_STATIC|(DYNAMIC&MASK)=VALUE`, an origin of which some bits are static.
    fn mixed_bits(&mut self) -> Result<isize, ParseError> {
        let mut value = 0;
        for (token, expected) in [("M_", "`M_`"), ("|(", "`|(`"), ("&", "`&`"), (")=", "`)=`")] {
            self.expect(token, expected)?;
            value = self.natural("an integer")?;
        }
        Ok(value as isize)
    }
}
