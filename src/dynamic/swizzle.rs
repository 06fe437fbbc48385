//! XOR swizzles, and layouts seen through them.

use core::fmt;
use core::hash::{Hash, Hasher};

use super::layout::offset;
use super::leaf::add;
use super::{DynLayout, DynPattern, DynTiler, DynTuple};
use crate::layout::fallible::fallible;
use crate::layout::swizzle::Scramble;
use crate::layout::{LayoutError, WarpAccess};

/// CuTe's `Sw<bits,base,shift>`, which XORs one field of an offset into another.
///
/// For a positive `shift`, the field at bit `base + shift` goes into the one at `base`. For a
/// negative one, the field at `base` goes into the one at `base - shift`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DynSwizzle {
    bits: usize,
    base: usize,
    shift: isize,
    scramble: Scramble,
}

impl DynSwizzle {
    fallible! {
        /// The swizzle of two fields of `bits` bits, the lower at bit `base`.
        ///
        /// ```
        /// # use tile_algebra::dynamic::DynSwizzle;
        /// assert_eq!(DynSwizzle::new(3, 3, 3).to_string(), "Sw<3,3,3>");
        /// assert!(DynSwizzle::try_new(3, 3, 2).is_err());
        /// ```
        pub fn new / try_new(bits: usize, base: usize, shift: isize) -> Self,
        errors "If the fields overlap, or reach the top two bits of an `isize`.",
        {
            let scramble = Scramble::new(bits, base, shift)?;
            Ok(Self { bits, base, shift, scramble })
        }
    }

    /// The simplest swizzle under which none of `accesses` has a bank conflict, if there is one.
    ///
    /// Give it every access to the tile, such as the store and the load, with offsets that are not
    /// swizzled yet. It keeps their vectors whole. Where there is no conflict, it has no bits.
    ///
    /// ```
    /// # use tile_algebra::{dynamic::DynSwizzle, layout::WarpAccess, prelude::*};
    /// let row = WarpAccess::new(&layout!(32:1), 0, 4);
    /// let column = WarpAccess::new(&layout!(32:32), 0, 4);
    /// assert_eq!(DynSwizzle::find(&[row, column]), Some(DynSwizzle::new(5, 0, 5)));
    /// ```
    #[must_use]
    pub fn find(accesses: &[WarpAccess]) -> Option<Self> {
        // Only the low 7 bits of an address choose its bank. Offsets that conflict agree in those, so
        // the bits that tell them apart lie higher, and the shift is positive.
        let top = accesses.iter().map(WarpAccess::offset_bits).max().unwrap_or(0);
        let fields = (0..=5).flat_map(|bits| (0..=7 - bits).map(move |base| (bits, base)));
        let mut all = fields.flat_map(|(bits, base)| {
            (bits..=top).filter_map(move |shift| Self::try_new(bits, base, shift as isize).ok())
        });
        all.find(|swizzle| {
            accesses.iter().all(|access| {
                let swizzled = access.through(swizzle.base, |offset| swizzle.apply(offset));
                swizzled.is_some_and(|access| access.bank_conflicts() == 1)
            })
        })
    }

    /// The width of each field.
    #[must_use]
    pub fn bits(self) -> usize {
        self.bits
    }

    /// The number of low bits that stay as they are.
    #[must_use]
    pub fn base(self) -> usize {
        self.base
    }

    /// How far the source field lies above the target.
    #[must_use]
    pub fn shift(self) -> isize {
        self.shift
    }

    /// The swizzled offset.
    ///
    /// Law: applying the swizzle twice gives the offset back.
    ///
    /// ```
    /// # use tile_algebra::dynamic::DynSwizzle;
    /// assert_eq!(DynSwizzle::new(2, 0, 2).apply(0b0110), 0b0111);
    /// ```
    #[must_use]
    pub fn apply(self, offset: isize) -> isize {
        self.scramble.apply(offset)
    }

    /// The layout whose offsets are those of `layout`, swizzled.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
    /// assert_eq!(DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4))).offset((1, 2)), 7);
    /// ```
    #[must_use]
    pub fn over(self, layout: DynLayout) -> DynSwizzled {
        DynSwizzled { swizzle: self, origin: 0, layout }
    }
}

/// The layout `c -> swizzle(origin + layout(c))`.
///
/// A swizzle does not distribute over a sum, so a part of a swizzled layout keeps its offset inside,
/// as `origin`. Any operation on the inner layout is available through [`Self::try_map`].
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, DynSwizzle};
/// let tile = DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4)));
/// let row = tile.fix((1, ..));
/// assert_eq!(row.to_string(), "Sw<2,0,2> o 4 o (4):(1)");
/// assert_eq!((row.swizzle(), row.origin(), row.layout().size()), (tile.swizzle(), 4, 4));
/// assert_eq!([0, 1, 2, 3].map(|j| row.offset(j)), [5, 4, 7, 6]);
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DynSwizzled {
    swizzle: DynSwizzle,
    /// Adding any offset of `layout` to this does not overflow.
    origin: isize,
    layout: DynLayout,
}

impl DynLayout {
    /// `origin + offset`, if the layout's own offsets can be added to that.
    pub(super) fn placed_at(&self, origin: isize, offset: isize) -> Result<isize, LayoutError> {
        let (lowest, highest) = self.root().bounds();
        let origin = add(origin, offset).and_then(|origin| {
            add(origin, lowest)?;
            add(origin, highest)?;
            Ok(origin)
        });
        origin.map_err(|reason| reason.of("offset"))
    }
}

impl DynSwizzled {
    /// The swizzle.
    #[must_use]
    pub fn swizzle(&self) -> DynSwizzle {
        self.swizzle
    }

    /// What is added to each offset before it is swizzled.
    #[must_use]
    pub fn origin(&self) -> isize {
        self.origin
    }

    /// The layout inside the swizzle, which has the same shape.
    #[must_use]
    pub fn layout(&self) -> &DynLayout {
        &self.layout
    }

    fallible! {
        /// The value at a coordinate.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4)));
        /// assert_eq!(tile.offset((1, 2)), 7);
        /// ```
        pub fn offset / try_offset(&self, coordinate: impl Into<DynTuple>) -> isize,
        errors "As for [`DynLayout::offset`].",
        { Ok(self.swizzle.apply(self.origin + offset(self.layout.root(), &coordinate.into().0)?)) }
    }

    /// Replaces the inner layout by the layout and offset that `operation` makes of it.
    ///
    /// # Errors
    /// If `operation` fails, or the offsets overflow.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
    /// let atom = DynSwizzle::new(3, 0, 3).over(DynLayout::row_major((8, 8)));
    /// let tall = atom.try_map(|atom| Ok((atom.try_tile_to_shape((16, 8))?, 0)))?;
    /// assert_eq!(tall.offset((9, 0)), 64 + 9);
    /// # Ok::<(), tile_algebra::layout::LayoutError>(())
    /// ```
    pub fn try_map(
        &self,
        operation: impl FnOnce(&DynLayout) -> Result<(DynLayout, isize), LayoutError>,
    ) -> Result<Self, LayoutError> {
        let (layout, offset) = operation(&self.layout)?;
        Ok(Self { swizzle: self.swizzle, origin: layout.placed_at(self.origin, offset)?, layout })
    }

    pub(super) fn placed_scramble(&self) -> Scramble {
        self.swizzle.scramble.with_origin(self.origin)
    }

    pub(super) fn moved(&self, offset: isize) -> Result<Self, LayoutError> {
        self.try_map(|layout| Ok((layout.clone(), offset)))
    }

    fallible! {
        /// [`DynLayout::fix`] inside the swizzle.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4)));
        /// assert_eq!(tile.fix((1, ..)).to_string(), "Sw<2,0,2> o 4 o (4):(1)");
        /// ```
        pub fn fix / try_fix(&self, coordinate: impl Into<DynPattern>) -> Self,
        errors "As for [`DynLayout::fix`].",
        { self.try_map(|layout| layout.try_fix(coordinate)).map_err(|error| error.reason()) }
    }

    fallible! {
        /// [`DynLayout::slice`] inside the swizzle.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4)));
        /// assert_eq!(tile.slice((2, 0), (2, ..)).to_string(), "Sw<2,0,2> o 8 o (2,4):(4,1)");
        /// ```
        pub fn slice / try_slice(&self, origin: impl Into<DynTuple>, extent: impl Into<DynPattern>) -> Self,
        errors "As for [`DynLayout::slice`].",
        { self.try_map(|layout| layout.try_slice(origin, extent)).map_err(|error| error.reason()) }
    }

    fallible! {
        /// [`DynLayout::compose`] inside the swizzle.
        ///
        /// ```
        /// # use tile_algebra::dynamic::{DynLayout, DynSwizzle};
        /// let tile = DynSwizzle::new(2, 0, 2).over(DynLayout::row_major((4, 4)));
        /// assert_eq!(tile.compose(4).to_string(), "Sw<2,0,2> o 0 o 4:4");
        /// ```
        pub fn compose / try_compose(&self, tiler: impl Into<DynTiler>) -> Self,
        errors "As for [`DynLayout::compose`].",
        { self.try_map(|layout| Ok((layout.try_compose(tiler)?, 0))).map_err(|error| error.reason()) }
    }
}

impl Hash for DynSwizzle {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.bits, self.base, self.shift).hash(state);
    }
}

impl fmt::Display for DynSwizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sw<{},{},{}>", self.bits, self.base, self.shift)
    }
}

impl fmt::Display for DynSwizzled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} o {} o {}", self.swizzle, self.origin, self.layout)
    }
}

impl fmt::Debug for DynSwizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for DynSwizzled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
