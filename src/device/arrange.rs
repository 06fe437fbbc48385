//! Other ways to see a global view as a matrix.

use super::backend::Offsets;
use super::global::sealed::{Read, Write};
use super::global::{Erased, LONGEST_TABLE};
use super::operand::sealed::{Erase, Fill, Sealed};
use super::place::GlobalMap;
use super::state::End;
use super::{Misuse, Operand, Source, Target};
use crate::tensor::Global;

/// A `(channels, height, width)` view as a feature map: row `y · width + x` holds the channels of a pixel.
///
/// It is copied into an `L1.nc1hwc0()` buffer for [`img2col`](super::Pipe::img2col), and is the target of the sums
/// that result. Any strides will do. Leading modes of size 1 are ignored. `img2col` has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels<V>(pub V);

/// A `(filters, channels, height, width)` view as the right operand of [`img2col`](super::Pipe::img2col)'s result: a
/// column per filter, and a row per column of that result. Rows for channels beyond the last are zero.
/// `img2col` has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filters<V> {
    view: V,
    first: usize,
    count: usize,
}

impl<V> Filters<V> {
    /// The `count` rows from `first` on, cut short at the last.
    #[must_use]
    pub fn rows(view: V, first: usize, count: usize) -> Self {
        Self { view, first, count }
    }
}

fn pixels(mut tensor: Erased<'_>) -> Result<End<'_>, Misuse> {
    let [channels, down, across] = tensor.take_axes("the rank of a feature map")?;
    let (height, width) = (down.extent(), across.extent());
    let count = tabulable("the number of pixels", height.saturating_mul(width))?;
    let rows = Offsets::of_table(
        (0..count).map(|pixel| down.at(pixel / width) + across.at(pixel % width)).collect(),
    );
    // SAFETY: each row is a sum over two of the tensor's axes, and the columns are the third.
    Ok(End::Global(
        unsafe { tensor.arranged([Offsets::POINT, rows, channels]) },
        Some([height, width]),
    ))
}

fn filters(mut tensor: Erased<'_>, first: usize, count: usize) -> Result<End<'_>, Misuse> {
    let [filters, channels, down, across] = tensor.take_axes("the rank of a set of filters")?;
    let (c0, width, taps) =
        (tensor.element.c0(), across.extent(), down.extent().saturating_mul(across.extent()));
    let all = channels.extent().div_ceil(c0).saturating_mul(c0).saturating_mul(taps);
    let outside = Misuse::Outside { origin: (first, 0), extent: (all, filters.extent()).into() };
    let count =
        tabulable("the number of filter rows", count.min(all.checked_sub(first).ok_or(outside)?))?;
    let offset = |row: usize| {
        let (channel, tap) = (row / c0 / taps * c0 + row % c0, row / c0 % taps);
        if channel < channels.extent() {
            channels.at(channel) + down.at(tap / width) + across.at(tap % width)
        } else {
            Offsets::HOLE
        }
    };
    let rows = Offsets::of_table((first..first + count).map(offset).collect());
    // SAFETY: each row is a hole or a sum over three of the tensor's axes, and the columns are the fourth.
    Ok(End::Global(unsafe { tensor.arranged([Offsets::POINT, rows, filters]) }, None))
}

fn tabulable(what: &'static str, found: usize) -> Result<usize, Misuse> {
    if found <= LONGEST_TABLE {
        Ok(found)
    } else {
        Err(Misuse::TooLarge { what, most: LONGEST_TABLE, found })
    }
}

macro_rules! sources {
    ($($name:ident in $place:ident: |$this:ident| $end:expr;)*) => {$(
        impl<V> Sealed for $name<V> {}

        impl<V: Operand> Operand for $name<V> {
            type Element = V::Element;
            type Place = $place;
        }

        impl<V: Read> Erase for $name<V> {
            fn erase(&self) -> Result<End<'_>, Misuse> {
                let $this = self;
                $end
            }
        }

        impl<V: Operand + Read, P> Source<P> for $name<V> {}
    )*};
}

sources! {
    Pixels in GlobalMap: |this| pixels(this.0.erased()?);
    Filters in Global: |this| filters(this.view.erased()?, this.first, this.count);
}

impl<V: Write> Fill<()> for Pixels<V> {
    fn erase_mut(&mut self) -> Result<End<'_>, Misuse> {
        pixels(self.0.erased_mut()?)
    }

    fn filled(self) {}
}

impl<V: Operand + Write, P> Target<P> for Pixels<V> {
    type Output = ();
}
