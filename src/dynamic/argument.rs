//! Shapes, coordinates and tilers of run-time nesting, and the Rust values that convert to them.

use alloc::vec::Vec;
use core::fmt;
use core::ops::RangeFull;

use typenum::{NInt, NonZero, UInt, UTerm};

use super::DynLayout;
use super::tree::{Outcome, Tree};
use crate::int::{Static, arithmetic::Int};
use crate::layout::Refusal;

/// An integer or a nested tuple of integers: a shape, a stride, a coordinate or a list of modes.
///
/// It converts from integers, static ones too, and from tuples, arrays, slices and vectors of anything that converts.
///
/// ```
/// use tile_algebra::dynamic::DynTuple;
/// let shape = DynTuple::from((4, [2, 3]));
/// assert_eq!(shape.to_string(), "(4,(2,3))");
/// assert_eq!(shape, "(_4, (2, 3))".parse()?);
/// # Ok::<(), tile_algebra::dynamic::ParseError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynTuple(pub(super) Tree<i128>);

/// Nested integers in which `..`, written `_`, keeps a mode.
///
/// ```
/// use tile_algebra::dynamic::DynPattern;
/// assert_eq!(DynPattern::from((.., (1, ..))).to_string(), "(_,(1,_))");
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynPattern(pub(super) Tree<Option<i128>>);

/// What a layout is composed with, divided by or multiplied by.
///
/// A layout applies to the whole, an integer `n` stands for `n:1`, and `..` changes nothing. Entry
/// `k` of a tuple applies to mode `k`.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, DynTiler};
/// let every_other = DynLayout::new(4, 2);
/// assert_eq!(DynTiler::from((every_other, .., 8)).to_string(), "<4:2,_,8>");
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynTiler(pub(super) Tree<TilerEntry>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TilerEntry {
    Skip,
    Extent(i128),
    Layout(DynLayout),
}

impl DynTuple {
    /// The integer, unless this is a tuple or does not fit an `isize`.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynTuple;
    /// assert_eq!((DynTuple::from(4).value(), DynTuple::from([4]).value()), (Some(4), None));
    /// ```
    #[must_use]
    pub fn value(&self) -> Option<isize> {
        match self.0 {
            Tree::Leaf(value) => value.try_into().ok(),
            Tree::Tuple(_) => None,
        }
    }

    /// The top-level entries. A bare integer is its own single entry.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynTuple;
    /// assert!(DynTuple::from((4, (2, 3))).entries().eq([4.into(), (2, 3).into()]));
    /// ```
    pub fn entries(&self) -> impl ExactSizeIterator<Item = DynTuple> + '_ {
        self.0.modes().iter().cloned().map(Self)
    }

    /// The integers of a flat list, which `negative` refuses if they are below 0.
    fn naturals(&self, negative: impl Fn(i128) -> Refusal) -> Outcome<Vec<usize>> {
        let entries = self.0.modes().iter().map(|entry| match *entry {
            Tree::Leaf(value) => usize::try_from(value).map_err(|_| negative(value)),
            Tree::Tuple(ref entries) => Err(Refusal::TupleForLeaf { entries: entries.len() }),
        });
        entries.collect()
    }

    /// A flat list of indices, of which there are `extent`. The caller refuses those that are too large.
    pub(super) fn indices(&self, extent: usize) -> Outcome<Vec<usize>> {
        self.naturals(|index| Refusal::OutOfRange { index, extent })
    }

    /// A flat shape.
    pub(super) fn sizes(&self) -> Outcome<Vec<usize>> {
        self.naturals(|extent| Refusal::NegativeExtent { extent: extent as isize })
    }
}

impl fmt::Display for DynTuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write(f, ["(", ")"], |value, f| write!(f, "{value}"))
    }
}

impl fmt::Display for DynPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write(f, ["(", ")"], |entry, f| match entry {
            Some(index) => write!(f, "{index}"),
            None => f.write_str("_"),
        })
    }
}

impl fmt::Display for DynTiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.write(f, ["<", ">"], |entry, f| match entry {
            TilerEntry::Skip => f.write_str("_"),
            TilerEntry::Extent(extent) => write!(f, "{extent}"),
            TilerEntry::Layout(layout) => write!(f, "{layout}"),
        })
    }
}

impl From<DynTuple> for DynPattern {
    fn from(tuple: DynTuple) -> Self {
        Self(tuple.0.map(|&index| Some(index)))
    }
}

impl From<DynTuple> for DynTiler {
    fn from(tuple: DynTuple) -> Self {
        Self(tuple.0.map(|&extent| TilerEntry::Extent(extent)))
    }
}

impl From<RangeFull> for DynPattern {
    fn from(_: RangeFull) -> Self {
        Self(Tree::Leaf(None))
    }
}

impl From<RangeFull> for DynTiler {
    fn from(_: RangeFull) -> Self {
        Self(Tree::Leaf(TilerEntry::Skip))
    }
}

impl From<DynLayout> for DynTiler {
    fn from(layout: DynLayout) -> Self {
        Self(Tree::Leaf(TilerEntry::Layout(layout)))
    }
}

impl From<&DynLayout> for DynTiler {
    fn from(layout: &DynLayout) -> Self {
        layout.clone().into()
    }
}

macro_rules! from_integers {
    ($target:ty, $leaf:expr; $($integer:ty),*) => {$(
        impl From<$integer> for $target {
            fn from(value: $integer) -> Self {
                Self(Tree::Leaf($leaf(value as i128)))
            }
        }
    )*};
}

macro_rules! from_tuples {
    ($target:ty;) => {
        impl From<()> for $target {
            fn from((): ()) -> Self {
                Self(Tree::Tuple(Vec::new()))
            }
        }
    };
    ($target:ty; $first:ident $($rest:ident)*) => {
        impl<$first: Into<Self>, $($rest: Into<Self>),*> From<($first, $($rest,)*)> for $target {
            #[allow(non_snake_case, reason = "each value is named after its type")]
            fn from(($first, $($rest,)*): ($first, $($rest,)*)) -> Self {
                Self::from([$first.into(), $($rest.into()),*])
            }
        }
        from_tuples!($target; $($rest)*);
    };
}

macro_rules! nested_arguments {
    ($($target:ty => $leaf:expr),*) => {$(
        from_integers!($target, $leaf; i32, u32, i64, u64, isize, usize);
        from_tuples!($target; A B C D E F G H I J K L);

        impl From<UTerm> for $target {
            fn from(_: UTerm) -> Self {
                0.into()
            }
        }

        impl<U, B> From<UInt<U, B>> for $target
        where
            UInt<U, B>: Static,
        {
            fn from(number: UInt<U, B>) -> Self {
                number.value().into()
            }
        }

        impl<U: Static + NonZero> From<NInt<U>> for $target {
            fn from(number: NInt<U>) -> Self {
                number.value().into()
            }
        }

        impl<T: Into<Self>> FromIterator<T> for $target {
            fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
                Self(entries.into_iter().map(|entry| entry.into().0).collect())
            }
        }

        impl<T: Into<Self>, const N: usize> From<[T; N]> for $target {
            fn from(entries: [T; N]) -> Self {
                entries.into_iter().collect()
            }
        }

        impl<T: Into<Self>> From<Vec<T>> for $target {
            fn from(entries: Vec<T>) -> Self {
                entries.into_iter().collect()
            }
        }

        impl<T: Into<Self> + Clone> From<&[T]> for $target {
            fn from(entries: &[T]) -> Self {
                entries.iter().cloned().collect()
            }
        }

        impl<T: Into<Self> + Clone, const N: usize> From<&[T; N]> for $target {
            fn from(entries: &[T; N]) -> Self {
                entries[..].into()
            }
        }

        impl<T: Into<Self> + Clone> From<&Vec<T>> for $target {
            fn from(entries: &Vec<T>) -> Self {
                entries[..].into()
            }
        }

        impl From<&Self> for $target {
            fn from(borrowed: &Self) -> Self {
                borrowed.clone()
            }
        }

        impl fmt::Debug for $target {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

nested_arguments!(DynTuple => i128::from, DynPattern => Some, DynTiler => TilerEntry::Extent);
