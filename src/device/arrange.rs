//! Other ways to see a global view as a matrix.

use super::global::Erasure;
use super::operand::sealed::{Erase, Fill, Sealed};
use super::place::GlobalMap;
use super::{Input, Misuse, Operand, OutputTile, Source, Target};
use crate::isa::{Arrangement, GlobalView};
use crate::layout::Mapping;
use crate::tensor::{Engine, Global, Tensor};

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

/// The operands that can have four modes.
pub trait Arrangeable: Operand {}

impl<E: Engine, L: Mapping> Arrangeable for Tensor<E, L> {}
impl<T> Arrangeable for Input<'_, T> {}
impl<T> Arrangeable for OutputTile<'_, T> {}

/// Checks that the view suits the arrangement, and cuts the rows of filters short at the last.
pub(super) fn arranged(
    view: GlobalView<'_>,
    arrangement: Arrangement,
) -> Result<GlobalView<'_>, Misuse> {
    let [outer, channels, height, width] = view.shape();
    let too_many = |what| Err(Misuse::TooLarge { what, most: 3, found: 4 });
    let arrangement = match arrangement {
        Arrangement::Matrices if outer != 1 => return too_many("the rank of a global operand"),
        Arrangement::Pixels if outer != 1 => return too_many("the rank of a feature map"),
        Arrangement::Filters { first, count } => {
            let c0 = view.element.c0();
            let all =
                [c0, height, width].into_iter().fold(channels.div_ceil(c0), usize::saturating_mul);
            let outside = Misuse::Outside { origin: (first, 0), extent: (all, outer).into() };
            Arrangement::Filters { first, count: count.min(all.checked_sub(first).ok_or(outside)?) }
        }
        other => other,
    };
    Ok(GlobalView { arrangement, ..view })
}

fn seen_as(mut erasure: Erasure<'_>, arrangement: Arrangement) -> Erasure<'_> {
    if let Erasure::Global(operand) = &mut erasure {
        (operand.arrangement, operand.traits.unit) = (arrangement, [false; 2]);
    }
    erasure
}

impl<V> Sealed for Pixels<V> {}

impl<V: Operand> Operand for Pixels<V> {
    type Element = V::Element;
    type Place = GlobalMap;
}

impl<V: Arrangeable + Erase> Erase for Pixels<V> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(seen_as(self.0.erase()?, Arrangement::Pixels))
    }
}

impl<V: Arrangeable + Erase, P> Source<P> for Pixels<V> {}

impl<V: Arrangeable + Fill<()>> Fill<()> for Pixels<V> {
    fn erase_mut(&mut self) -> Result<Erasure<'_>, Misuse> {
        Ok(seen_as(self.0.erase_mut()?, Arrangement::Pixels))
    }

    fn filled(self) {}
}

impl<V: Arrangeable + Fill<()>, P> Target<P> for Pixels<V> {
    type Output = ();
}

impl<V> Sealed for Filters<V> {}

impl<V: Operand> Operand for Filters<V> {
    type Element = V::Element;
    type Place = Global;
}

impl<V: Arrangeable + Erase> Erase for Filters<V> {
    fn erase(&self) -> Result<Erasure<'_>, Misuse> {
        Ok(seen_as(
            self.view.erase()?,
            Arrangement::Filters { first: self.first, count: self.count },
        ))
    }
}

impl<V: Arrangeable + Erase, P> Source<P> for Filters<V> {}
