//! Prints tensors as nested, aligned rows.

use core::fmt::{self, Debug, Display, Formatter, Write};

use super::{Engine, Location, Tensor};
use crate::layout::Mapping;

/// A tensor with more elements shows only the ends of its long modes.
const MOST_IN_FULL: usize = 1000;
/// How many indices are shown at each end.
const EDGE: usize = 3;
/// However many modes there are, no more elements than this are shown.
const MOST_SHOWN: usize = 2000;

/// One bracket for each top-level mode, with the last mode along a line, as in NumPy.
///
/// Of more than 1000 elements only the first and last three along each mode are shown, and never
/// more than 2000 in all. The alternate form `{:#}` shows everything. A precision or a width
/// applies to each element.
///
/// ```
/// # use tile_algebra::prelude::*;
/// let matrix = View::new(&[1.0, -2.5, 30.0, 4.0], row_major((2, 2)))?;
/// assert_eq!(format!("{matrix:.1}"), "[[ 1.0, -2.5],\n [30.0,  4.0]]");
/// # Ok::<(), LayoutError>(())
/// ```
impl<E: Engine<Element: Display>, L: Mapping> Display for Tensor<E, L> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.size() == 0 {
            return f.write_str("[]");
        }
        let is_shortened = self.size() > MOST_IN_FULL && !f.alternate();
        let outline =
            Printer { rank: self.rank(), mode_size: &|mode| self.mode_size(mode), is_shortened };
        outline.print(f, &|index| &self[index])
    }
}

/// The location, the layout and the first 64 elements, with the leftmost index running fastest.
impl<E: Engine<Element: Debug>, L: Mapping> Debug for Tensor<E, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        write!(f, "{} {} ", E::Location::NAME, self.layout())?;
        let mut list = f.debug_list();
        list.entries(self.iter().take(SHOWN));
        if self.size() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}

/// A piece of the printed form.
enum Token {
    Text(&'static str),
    Indent(usize),
    /// The element at a flat index.
    Element(usize),
}

struct Printer<'a> {
    rank: usize,
    mode_size: &'a dyn Fn(usize) -> usize,
    is_shortened: bool,
}

impl Printer<'_> {
    fn print<'e>(
        &self,
        f: &mut Formatter<'_>,
        element: &dyn Fn(usize) -> &'e dyn Display,
    ) -> fmt::Result {
        let (precision, is_signed) = (f.precision(), f.sign_plus());
        let width_of = |index| width(element(index), precision, is_signed);
        // With a width of the caller's, the elements pad themselves.
        let mut widest = 0;
        if f.width().is_none() {
            self.walk(&mut |token| {
                if let Token::Element(index) = token {
                    widest = widest.max(width_of(index)?);
                }
                Ok(())
            })?;
        }
        self.walk(&mut |token| match token {
            Token::Text(text) => f.write_str(text),
            Token::Indent(depth) => write!(f, "{:depth$}", ""),
            Token::Element(index) => {
                (width_of(index)?..widest).try_for_each(|_| f.write_char(' '))?;
                element(index).fmt(f)
            }
        })
    }

    fn walk(&self, emit: &mut dyn FnMut(Token) -> fmt::Result) -> fmt::Result {
        let mut budget = if self.is_shortened { MOST_SHOWN } else { usize::MAX };
        self.walk_mode(0, (0, 1), &mut budget, emit)
    }

    /// Index `i` of this mode adds `i * step` to the flat index `start`.
    fn walk_mode(
        &self,
        mode: usize,
        (start, step): (usize, usize),
        budget: &mut usize,
        emit: &mut dyn FnMut(Token) -> fmt::Result,
    ) -> fmt::Result {
        if mode == self.rank {
            *budget -= 1;
            return emit(Token::Element(start));
        }
        let size = (self.mode_size)(mode);
        emit(Token::Text("["))?;
        let mut index = 0;
        while index < size {
            match self.rank - mode {
                _ if index == 0 => {}
                1 => emit(Token::Text(", "))?,
                below => {
                    emit(Token::Text(if below == 2 { ",\n" } else { ",\n\n" }))?;
                    emit(Token::Indent(mode + 1))?;
                }
            }
            if *budget == 0 || (self.is_shortened && index == EDGE && size > 2 * EDGE) {
                emit(Token::Text("..."))?;
                index = if *budget == 0 { size } else { size - EDGE };
            } else {
                self.walk_mode(mode + 1, (start + index * step, step * size), budget, emit)?;
                index += 1;
            }
        }
        emit(Token::Text("]"))
    }
}

/// The number of characters that `value` prints as.
fn width(
    value: &dyn Display,
    precision: Option<usize>,
    is_signed: bool,
) -> Result<usize, fmt::Error> {
    struct Counter(usize);

    impl Write for Counter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.chars().count();
            Ok(())
        }
    }

    let mut counter = Counter(0);
    match (precision, is_signed) {
        (Some(precision), true) => write!(counter, "{value:+.precision$}"),
        (Some(precision), false) => write!(counter, "{value:.precision$}"),
        (None, true) => write!(counter, "{value:+}"),
        (None, false) => write!(counter, "{value}"),
    }?;
    Ok(counter.0)
}
