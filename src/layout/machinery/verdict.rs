//! Refusals at compile time. A law is a `const fn` that runs on whatever the types know; what they leave
//! undecided is checked again on the values.

use crate::{layout::Refusal, tuple::outline::Outline};

#[derive(Clone, Copy)]
#[must_use]
pub enum Verdict {
    Holds,
    Undecided,
    Refused(Refusal),
}

impl Verdict {
    pub const fn unless(broken: bool, refusal: Refusal) -> Self {
        if broken { Self::Refused(refusal) } else { Self::Holds }
    }

    pub const fn of<T: Copy>(result: Result<T, Refusal>) -> Self {
        match result {
            Ok(_) => Self::Holds,
            Err(refusal) => Self::Refused(refusal),
        }
    }

    /// The first refusal, if there is one.
    pub const fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Refused(_), _) | (Self::Undecided, Self::Holds) => self,
            _ => other,
        }
    }

    pub const fn is_refused(self) -> bool {
        matches!(self, Self::Refused(_))
    }

    pub const fn is_undecided(self) -> bool {
        matches!(self, Self::Undecided)
    }

    /// For a law that was given every value.
    #[inline(always)]
    pub fn into_result(self) -> Result<(), Refusal> {
        match self {
            Self::Holds => Ok(()),
            Self::Refused(refusal) => Err(refusal),
            Self::Undecided => unreachable!("a law with every value is decided"),
        }
    }
}

/// `?` for a `const fn` that returns a [`Verdict`].
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(refusal) => return $crate::layout::verdict::Verdict::Refused(refusal),
        }
    };
}
pub(crate) use attempt;

/// The leaves of the tree type `$Tree` if all are static; otherwise returns [`Verdict::Undecided`].
macro_rules! static_leaves {
    ($Tree:ty) => {
        match $crate::layout::verdict::attempt!($crate::layout::leaves::Leaves::of_type::<$Tree>())
        {
            leaves if leaves.is_known() => leaves,
            _ => return $crate::layout::verdict::Verdict::Undecided,
        }
    };
}
pub(crate) use static_leaves;

/// Fails the build, with a message in which each `{}` is the next [`Outline`].
///
/// It must stand in the public function itself: the compiler shows that function's caller, and no other. A `const` block
/// of one line, written out, gives a message half as long, so the common mistakes have a `must_` function or a [law](crate::layout::checked).
macro_rules! refuse {
    (if $broken:expr, $template:literal $(, $outline:expr)* $(,)?) => {
        const { $crate::layout::verdict::forbid($broken, $template, &[$($outline),*]) }
    };
    ($verdict:expr, $template:literal $(, $outline:expr)* $(,)?) => {
        const { $crate::layout::verdict::enforce($verdict, $template, &[$($outline),*]) }
    };
}
pub(crate) use refuse;

/// Panics with the message if the verdict is a refusal. In a constant, that fails the build.
#[track_caller]
pub const fn enforce(verdict: Verdict, template: &str, outlines: &[Outline]) {
    if let Verdict::Refused(refusal) = verdict {
        Message::new(template, outlines).because(refusal).fail()
    }
}

/// [`enforce`], where the template gives the reason.
#[track_caller]
pub const fn forbid(broken: bool, template: &str, outlines: &[Outline]) {
    if broken {
        Message::new(template, outlines).fail()
    }
}

/// Text built at compile time. What does not fit is cut off.
pub struct Message {
    bytes: [u8; 600],
    length: usize,
}

impl Message {
    pub const fn new(template: &str, outlines: &[Outline]) -> Self {
        let mut message = Self { bytes: [0; 600], length: 0 };
        let (mut rest, mut hole) = (template.as_bytes(), 0);
        while message.push_to_hole(&mut rest) {
            message.push_outline(outlines[hole]);
            hole += 1;
        }
        message
    }

    pub const fn because(mut self, refusal: Refusal) -> Self {
        let (text, numbers) = refusal.parts();
        let (mut rest, mut hole) = (text.as_bytes(), 0);
        self.push(b':');
        self.push(b' ');
        while self.push_to_hole(&mut rest) {
            self.push_number(numbers[hole]);
            hole += 1;
        }
        self
    }

    #[track_caller]
    pub const fn fail(&self) -> ! {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => panic!("{}", text),
            Err(_) => panic!("this operation is refused for these static values"),
        }
    }

    /// Copies text up to the next `{}`, and tells whether there was one.
    const fn push_to_hole(&mut self, text: &mut &[u8]) -> bool {
        loop {
            match *text {
                [] => return false,
                [b'{', b'}', rest @ ..] => {
                    *text = rest;
                    return true;
                }
                [byte, rest @ ..] => {
                    self.push(*byte);
                    *text = rest;
                }
            }
        }
    }

    const fn push(&mut self, byte: u8) {
        if self.length < self.bytes.len() {
            self.bytes[self.length] = byte;
            self.length += 1;
        }
    }

    const fn push_number(&mut self, number: i128) {
        if number < 0 {
            self.push(b'-');
        }
        if number.abs() >= 10 {
            self.push_number(number.abs() / 10);
        }
        self.push(b'0' + (number.abs() % 10) as u8);
    }

    const fn push_outline(&mut self, outline: Outline) {
        match outline {
            Outline::Int(Some(number)) | Outline::Clip(Some(number), _) => {
                self.push_number(number as i128)
            }
            Outline::Int(None) | Outline::Clip(None, _) | Outline::Unknown => self.push(b'?'),
            Outline::Keep => {
                self.push(b'.');
                self.push(b'.');
            }
            Outline::Layout(shape, stride) => {
                self.push_outline(*shape);
                if !shape.has_clips() {
                    self.push(b':');
                    self.push_outline(*stride);
                }
            }
            Outline::Text(text) => _ = self.push_to_hole(&mut text.as_bytes()),
            Outline::Named(name, shape) => {
                self.push_outline(Outline::Text(name));
                self.push_outline(*shape);
            }
            Outline::Nil | Outline::Cons(..) => {
                self.push(b'(');
                let mut mode = 0;
                while mode < outline.modes() {
                    if mode > 0 {
                        self.push(b',');
                    }
                    self.push_outline(outline.mode(mode));
                    mode += 1;
                }
                self.push(b')');
            }
        }
    }
}
