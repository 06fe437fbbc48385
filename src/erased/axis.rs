//! The axes of a layout, as values.

use smallvec::SmallVec;

use crate::layout::Mapping;
use crate::layout::mapping::Part;
use crate::layout::swizzle::Scramble;

/// The size of each mode.
pub type Shape = SmallVec<[usize; 6]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub extent: usize,
    pub stride: isize,
}

/// Indices below `extent`, split over `leaves`: fastest first, none of extent 1, and no two that could be one. The
/// leaves may hold more indices, which are padding.
#[derive(Clone, Debug)]
pub struct Axis {
    pub mode: usize,
    pub extent: usize,
    pub leaves: SmallVec<[Leaf; 2]>,
}

impl Axis {
    pub fn straight(mode: usize, extent: usize, stride: isize) -> Self {
        Self { mode, extent, leaves: SmallVec::from_slice(&[Leaf { extent, stride }]) }
    }

    /// Appends a slower leaf.
    #[inline]
    pub fn push(&mut self, leaf: Leaf) {
        match self.leaves.last_mut() {
            _ if leaf.extent == 1 => {}
            Some(last) if last.stride.checked_mul(last.extent as isize) == Some(leaf.stride) => {
                last.extent = last.extent.saturating_mul(leaf.extent);
            }
            _ => self.leaves.push(leaf),
        }
    }
}

/// Where a layout puts each element: at the sum of its axes' offsets, swizzled.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    /// In the order of their modes. Every mode has at least one.
    pub axes: SmallVec<[Axis; 4]>,
    pub scramble: Option<Scramble>,
}

impl Axes {
    #[inline]
    pub fn of(layout: &impl Mapping) -> Self {
        let mut axes = Self { axes: SmallVec::new(), scramble: layout.scramble() };
        layout.for_each_part(|part| axes.push(part));
        axes
    }

    pub fn of_row(length: usize) -> Self {
        let mut axes = Self::default();
        axes.push(Part::Axis { mode: 0, extent: length });
        axes.push(Part::Leaf { extent: length, stride: 1 });
        axes
    }

    fn push(&mut self, part: Part) {
        match part {
            Part::Axis { mode, extent } => {
                self.axes.push(Axis { mode, extent, leaves: SmallVec::new() });
            }
            Part::Leaf { extent, stride } => {
                let axis = self.axes.last_mut().expect("an axis precedes its leaves");
                axis.push(Leaf { extent, stride });
            }
        }
    }

    /// The number of modes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.axes.last().map_or(0, |axis| axis.mode + 1)
    }

    /// The places of a mode's axes among all.
    #[inline]
    pub fn of_mode(&self, mode: usize) -> core::ops::Range<usize> {
        let before = |mode: usize| self.axes.iter().take_while(|axis| axis.mode < mode).count();
        before(mode)..before(mode + 1)
    }

    /// One axis for all the indices of two modes, in place of the faster, if a single stride leads through them.
    pub fn joined(&self, [slower, faster]: [usize; 2]) -> Option<Axis> {
        let mut joined = Axis { mode: faster, extent: 1, leaves: SmallVec::new() };
        for mode in [faster, slower] {
            let [Axis { extent, leaves, .. }] = &self.axes[self.of_mode(mode)] else { return None };
            match **leaves {
                [] if *extent == 1 => {}
                [Leaf { stride, .. }] => joined.push(Leaf { extent: *extent, stride }),
                _ => return None,
            }
            joined.extent = joined.extent.checked_mul(*extent)?;
        }
        (slower != faster && joined.leaves.len() <= 1).then_some(joined)
    }

    pub fn shape(&self) -> Shape {
        (0..self.rank()).map(|mode| size(&self.axes[self.of_mode(mode)])).collect()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        size(&self.axes)
    }

    /// The strides that show the elements, in row-major order, under a shape of the same size.
    pub fn strides_as(&self, shape: &[usize]) -> Option<SmallVec<[isize; 6]>> {
        let mut strides = SmallVec::from_elem(0, shape.len());
        if self.size() == 0 {
            return Some(strides);
        }
        let mut all = Axis { mode: 0, extent: self.size(), leaves: SmallVec::new() };
        for axis in (0..self.rank()).rev().flat_map(|mode| &self.axes[self.of_mode(mode)]) {
            let mut left = axis.extent;
            for leaf in &axis.leaves {
                let extent = leaf.extent.min(left);
                left = left.is_multiple_of(extent).then(|| left / extent)?;
                all.push(Leaf { extent, ..*leaf });
            }
        }
        let mut runs = all.leaves.into_iter();
        let mut run = Leaf { extent: 1, stride: 0 };
        for (stride, &size) in strides.iter_mut().zip(shape).rev().filter(|(_, size)| **size > 1) {
            if run.extent == 1 {
                run = runs.next()?;
            }
            let extent = run.extent.is_multiple_of(size).then(|| run.extent / size)?;
            *stride = run.stride;
            run = Leaf { extent, stride: run.stride.wrapping_mul(size as isize) };
        }
        self.scramble.is_none().then_some(strides)
    }
}

/// The extents and strides of the last two modes, if each is one axis of one leaf and there is no swizzle. For a
/// static layout this is a constant.
#[inline(always)]
pub fn last_matrix(layout: &impl Mapping) -> Option<([usize; 2], [isize; 2])> {
    let (mut extents, mut strides, mut parts, mut side) = ([0; 2], [0; 2], [[0; 2]; 2], None);
    layout.for_each_part(
        #[inline(always)]
        |part| match part {
            Part::Axis { mode, extent } => {
                side = (mode + 2).checked_sub(layout.rank());
                if let Some(side) = side {
                    (extents[side], parts[side][0]) = (extent, parts[side][0] + 1);
                }
            }
            Part::Leaf { stride, .. } => {
                if let Some(side) = side {
                    (strides[side], parts[side][1]) = (stride, parts[side][1] + 1);
                }
            }
        },
    );
    (matches!(parts, [[1, 1], [1, 1]]) && layout.scramble().is_none()).then_some((extents, strides))
}

/// The number of indices that some axes have together. It saturates only beside an axis that has none.
#[inline]
pub fn size(axes: &[Axis]) -> usize {
    axes.iter().fold(1, |size, axis| axis.extent.saturating_mul(size))
}

/// Consecutive indices whose offsets are evenly spaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub offset: isize,
    pub stride: isize,
    pub length: usize,
}

/// The run from `index` on, which is below the axes' [`size`] and splits over them with the first fastest.
#[inline]
pub fn run_at(axes: &[Axis], index: usize) -> Run {
    if let [Axis { extent, leaves, .. }] = axes
        && let [Leaf { stride, .. }] = **leaves
    {
        return Run { offset: index as isize * stride, stride, length: extent - index };
    }
    nested_run_at(axes, index)
}

fn nested_run_at(axes: &[Axis], mut index: usize) -> Run {
    let (mut offset, mut fastest) = (0, None);
    for axis in axes.iter().filter(|axis| axis.extent > 1) {
        let mut within = index % axis.extent;
        let left = axis.extent - within;
        index /= axis.extent;
        for leaf in &axis.leaves {
            let digit = within % leaf.extent;
            fastest.get_or_insert((leaf.stride, left.min(leaf.extent - digit)));
            offset += digit as isize * leaf.stride;
            within /= leaf.extent;
        }
    }
    let (stride, length) = fastest.unwrap_or((0, 1));
    Run { offset, stride, length }
}
