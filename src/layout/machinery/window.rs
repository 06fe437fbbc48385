//! Windows onto a mode: slices and tiles.
//!
//! A window keeps its parent's strides and moves the origin. That is right only if adding an index of the
//! window to the origin never carries from one leaf into a next that is not contiguous with it.

use crate::{
    int::{
        arithmetic::{Int, IsDivisible, Sub},
        boolean::IfInt,
    },
    layout::{
        Refusal,
        choose::{Choose, IfTree},
        form::{AtInteger, Form, Limit, same_rank},
        kind::ToMax,
        leaves::Leaves,
        locate::check_unpadded,
        tree::{Clip, SizeOf, Tree},
        verdict::{Verdict, attempt},
    },
    tuple::{MOST_MODES, outline::Outline},
};
use core::convert::Infallible;

/// Finds the block sizes of a mode: the counts of indices after which its offsets jump.
struct Blocks {
    size: usize,
    next_stride: Option<isize>,
}

impl Blocks {
    const NONE: Self = Self { size: 1, next_stride: None };

    /// Adds a leaf, and gives the size of the block that ends before it.
    #[inline(always)]
    const fn push(&mut self, extent: usize, stride: isize) -> Option<usize> {
        if extent <= 1 {
            return None;
        }
        let ended = match self.next_stride {
            Some(contiguous) if contiguous != stride => Some(self.size),
            _ => None,
        };
        *self = Self {
            size: self.size * extent,
            next_stride: Some(stride.saturating_mul(extent as isize)),
        };
        ended
    }
}

/// Indices of one mode that must share its strides.
#[derive(Clone, Copy)]
enum Cut {
    Window { origin: usize, extent: usize },
    Tiles { tile: usize, size: usize },
}

impl Cut {
    #[inline(always)]
    const fn check(self, block: usize) -> Result<(), Refusal> {
        match self {
            Self::Window { origin, extent }
                if origin % block != 0 && origin % block + extent > block =>
            {
                Err(Refusal::SplitsBlock { origin, extent, block })
            }
            Self::Tiles { tile, size }
                if size > tile
                    && size > block
                    && tile % block != 0
                    && !block.is_multiple_of(tile) =>
            {
                Err(Refusal::TileSplitsBlock { tile, block })
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn check_tree(self, mode: impl Tree) -> Result<(), Refusal> {
        let (mut blocks, mut result) = (Blocks::NONE, Ok(()));
        mode.for_each_leaf(&mut |extent, stride| {
            if let Some(block) = blocks.push(extent, stride) {
                result = result.and(self.check(block));
            }
        });
        result
    }

    const fn check_outline(self, shape: Outline, stride: Outline) -> Verdict {
        let (Ok(leaves), true) = (Leaves::of_outline(shape, stride), shape.opened().is_tuple())
        else {
            return Verdict::Holds;
        };
        let (mut blocks, mut leaf) = (Blocks::NONE, 0);
        while leaf < leaves.known_extents && leaf < leaves.known_strides {
            if let Some(block) = blocks.push(leaves.extents[leaf] as usize, leaves.strides[leaf]) {
                attempt!(self.check(block));
            }
            leaf += 1;
        }
        Verdict::Holds
    }
}

/// One integer cannot cut a mode that holds several logical axes.
const fn is_one_axis(shape: Outline) -> Verdict {
    Verdict::unless(
        shape.is_tuple() && shape.has_clips(),
        Refusal::LeafForTuple { modes: shape.modes() },
    )
}

/// What the types decide about a slice.
pub const fn sliceable(
    origin: Outline,
    window: Outline,
    shape: Outline,
    stride: Outline,
) -> Verdict {
    let window = if let Outline::Layout(window, _) = window { *window } else { window };
    let to_the_end = matches!(window, Outline::Keep);
    if origin.is_tuple() {
        let mut verdict = same_rank(origin, shape.opened());
        if !to_the_end {
            let one_entry = Refusal::LeafForTuple { modes: origin.modes() };
            verdict = verdict.and(if window.is_tuple() {
                same_rank(window, origin)
            } else {
                Verdict::Refused(one_entry)
            });
        }
        let mut mode = 0;
        while mode < origin.modes() {
            let window = if to_the_end { window } else { window.mode(mode) };
            verdict = verdict.and(sliceable(
                origin.mode(mode),
                window,
                shape.opened().mode(mode),
                stride.mode(mode),
            ));
            mode += 1;
        }
        return verdict;
    }
    let nesting = is_one_axis(shape)
        .and(Verdict::unless(window.is_tuple(), Refusal::TupleForLeaf { entries: window.modes() }));
    let (Verdict::Holds, Some(origin), Some(size)) = (nesting, origin.size(), shape.size()) else {
        return nesting;
    };
    if origin > size {
        return Verdict::Refused(Refusal::OutOfRange { index: origin as i128, extent: size });
    }
    let extent = match window.size() {
        Some(extent) if extent < size - origin => extent,
        None if !to_the_end => return Verdict::Holds,
        _ => size - origin,
    };
    let whole_blocks = match inner_size(shape) {
        Some(block) if block > 0 => {
            Verdict::unless(extent % block != 0, Refusal::SplitsBlock { origin, extent, block })
        }
        _ => Verdict::Holds,
    };
    Cut::Window { origin, extent }.check_outline(shape, stride).and(whole_blocks)
}

/// The product of all leaves of a plain tuple but the last.
const fn inner_size(shape: Outline) -> Option<usize> {
    match shape {
        Outline::Cons(head, Outline::Nil) => inner_size(*head),
        Outline::Cons(head, tail) => match (head.size(), inner_size(*tail)) {
            (Some(head), Some(tail)) => Some(head * tail),
            _ => None,
        },
        _ => Some(1),
    }
}

/// Cuts a window out of each mode, and adds up the offsets of their origins.
pub struct Slice {
    pub offset: isize,
}

type Count<Origin, Part, Window> = Limit<Window, Sub<SizeOf<Part>, Origin>>;
type MaxOf<Part> = SizeOf<<Part as Tree>::MapAxes<ToMax>>;
type Narrowed<Part, Count, Max> = IfTree<
    <Part as Tree>::IsClip,
    Clip<Count, Max, <<Part as Tree>::Opened as Tree>::Cover<Count>>,
    <Part as Tree>::Cover<Count>,
>;

impl AtInteger for Slice {
    type Error = Refusal;
    type Output<Origin: Int, Part: Tree, Window: Form> =
        Narrowed<Part, Count<Origin, Part, Window>, Limit<Window, MaxOf<Part>>>;

    #[inline(always)]
    fn apply<Origin: Int, Part: Tree, Window: Form>(
        &mut self,
        origin: Origin,
        part: Part,
        window: Window,
    ) -> Result<Self::Output<Origin, Part, Window>, Refusal> {
        let (origin, size): (usize, _) = (origin.cast(), part.count());
        let room = size
            .checked_sub(origin)
            .ok_or(Refusal::OutOfRange { index: origin as i128, extent: size })?;
        let count = window.limit(room.cast::<Sub<Part::Size, Origin>>());
        let extent = count.cast();
        Cut::Window { origin, extent }.check_tree(part)?;
        let max = window.limit(part.map_axes::<ToMax>(&mut |_, max| max).size());
        let narrowed = Part::IsClip::if_tree(
            Clip { valid: count, max, padded: part.opened().cover(count) },
            part.cover(count),
        );
        // A plain layout has no logical extent, so it can only hold whole blocks.
        if narrowed.count() != extent {
            return Err(Refusal::SplitsBlock { origin, extent, block: part.cover(1usize).count() });
        }
        self.offset = self.offset.wrapping_add(part.offset_at(origin));
        Ok(narrowed)
    }

    #[inline(always)]
    fn open(&mut self, part: impl Tree) -> Result<(), Refusal> {
        check_unpadded(part)
    }
}

/// A number for each integer of a tile shape.
pub type PerTileAxis = [usize; MOST_MODES];

/// What the types decide about cutting a layout into tiles.
pub const fn tileable(tile: Outline, shape: Outline, stride: Outline) -> Verdict {
    let modes = attempt!(Leaves::of_outline(tile, tile)).count;
    Verdict::unless(modes > MOST_MODES, Refusal::TooManyModes { modes, limit: MOST_MODES })
        .and(modes_tileable(tile, shape, stride))
}

const fn modes_tileable(tile: Outline, shape: Outline, stride: Outline) -> Verdict {
    if tile.is_tuple() {
        let (mut verdict, mut mode) = (same_rank(tile, shape), 0);
        while mode < tile.modes() {
            verdict =
                verdict.and(modes_tileable(tile.mode(mode), shape.mode(mode), stride.mode(mode)));
            mode += 1;
        }
        return verdict;
    }
    is_one_axis(shape).and(match (tile.size(), shape.size()) {
        (Some(0), _) => Verdict::Refused(Refusal::NotPositive { value: 0 }),
        (Some(tile), Some(size)) => Cut::Tiles { tile, size }.check_outline(shape, stride),
        _ => Verdict::Holds,
    })
}

/// Checks a tile shape against each mode, and counts the tiles along it.
#[derive(Default)]
pub struct CountTiles {
    pub grid: PerTileAxis,
    pub axes: usize,
}

impl AtInteger for CountTiles {
    type Error = Refusal;
    type Output<Max: Int, Part: Tree, Extra: Form> = Part;

    #[inline(always)]
    fn apply<Max: Int, Part: Tree, Extra: Form>(
        &mut self,
        max: Max,
        part: Part,
        _: Extra,
    ) -> Result<Part, Refusal> {
        let (tile, size): (usize, _) = (max.cast(), part.count());
        if tile == 0 {
            return Err(Refusal::NotPositive { value: 0 });
        }
        Cut::Tiles { tile, size }.check_tree(part)?;
        self.grid[self.axes] = size.div_ceil(tile);
        self.axes += 1;
        Ok(part)
    }
}

/// Cuts out the tile at a position inside the grid that [`CountTiles`] found.
pub struct CutTile {
    pub position: PerTileAxis,
    pub axes: usize,
    pub offset: isize,
}

/// Static where every tile is known to be full.
type Valid<Max, Part> = IfInt<IsDivisible<SizeOf<Part>, Max>, Max, usize>;

impl AtInteger for CutTile {
    type Error = Infallible;
    type Output<Max: Int, Part: Tree, Extra: Form> =
        Clip<Valid<Max, Part>, Max, <Part::Opened as Tree>::Cover<Valid<Max, Part>>>;

    #[inline(always)]
    fn apply<Max: Int, Part: Tree, Extra: Form>(
        &mut self,
        max: Max,
        part: Part,
        _: Extra,
    ) -> Result<Self::Output<Max, Part, Extra>, Infallible> {
        let tile: usize = max.cast();
        let origin = self.position[self.axes] * tile;
        self.axes += 1;
        self.offset = self.offset.wrapping_add(part.offset_at(origin));
        // The two forms are equal. The first shows the optimiser a bound, so it unrolls loops over the tile. That pays
        // with static strides; with run-time ones it spills an offset per element, and keeps the index checks.
        let valid = if const { Part::STRIDE.size().is_some() } {
            // No tile is empty, and saying so spares each loop its test for that.
            tile.min(part.count() - origin).max(1)
        } else {
            part.count().min(origin.saturating_add(tile)) - origin
        };
        let valid = valid.cast();
        Ok(Clip { valid, max, padded: part.opened().cover(valid) })
    }
}
