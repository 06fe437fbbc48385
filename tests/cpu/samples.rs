//! Seeded random layouts and data, with offsets worked out apart from the crate.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// A shape of rank 0 to 4 with at most `most` elements.
    pub fn shape(&mut self, most: usize) -> Vec<usize> {
        const SIZES: [usize; 18] =
            [1, 2, 3, 4, 5, 6, 8, 12, 16, 17, 24, 33, 48, 64, 70, 130, 600, 2100];
        let rank = [0, 1, 2, 2, 2, 2, 3, 3, 3, 4][self.below(10)];
        loop {
            let shape: Vec<usize> = (0..rank).map(|_| SIZES[self.below(SIZES.len())]).collect();
            if shape.iter().product::<usize>() <= most {
                return shape;
            }
        }
    }

    /// `shape` with some sizes set to 1, and perhaps without its leading modes.
    pub fn stretchable(&mut self, shape: &[usize]) -> Vec<usize> {
        let skipped = if self.one_in(4) { self.below(shape.len() + 1) } else { 0 };
        shape[skipped..].iter().map(|&size| if self.one_in(4) { 1 } else { size }).collect()
    }
}

/// Runs `case` at each SIMD level, with the same sequence of seeds.
pub fn for_each_case(cases: u64, case: impl Fn(&mut Random)) {
    for level in SimdLevel::available() {
        level.force(|| {
            (0..cases).for_each(|seed| case(&mut Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))))
        });
    }
}

/// A buffer that ends with the last element of its layout.
#[derive(Clone)]
pub struct Sample<T> {
    pub data: Vec<T>,
    pub shape: Vec<usize>,
    pub layout: DynLayout,
    origin: usize,
    /// The place in `data` of each flat index.
    pub places: Vec<usize>,
}

impl<T: Copy> Sample<T> {
    /// Nested, permuted, padded and reversed at random. An input may also repeat elements.
    pub fn new(
        random: &mut Random,
        shape: &[usize],
        is_input: bool,
        mut value: impl FnMut(usize) -> T,
    ) -> Self {
        let mut leaves: Vec<(usize, usize, isize)> = Vec::new();
        for (mode, &size) in shape.iter().enumerate() {
            let factor = 2 + random.below(4);
            match size.is_multiple_of(factor) && random.one_in(2) {
                true => leaves.extend([(mode, factor, 0), (mode, size / factor, 0)]),
                false => leaves.push((mode, size, 0)),
            }
        }
        let mut order: Vec<usize> = (0..leaves.len()).collect();
        order.sort_by_key(|&leaf| usize::MAX - leaves[leaf].0);
        if random.one_in(2) {
            (1..order.len()).for_each(|last| order.swap(last, random.below(last + 1)));
        }
        let (mut span, mut origin) = (1, random.below(4));
        let lead = origin;
        for leaf in order {
            if is_input && random.one_in(12) {
                continue;
            }
            let stride = span + if random.one_in(6) { 1 + random.below(2) } else { 0 };
            let reach = stride * (leaves[leaf].1 - 1);
            let is_reversed = random.one_in(8);
            leaves[leaf].2 = if is_reversed { -(stride as isize) } else { stride as isize };
            origin += if is_reversed { reach } else { 0 };
            span += reach;
        }
        let mut places = vec![origin];
        for &(_, extent, stride) in &leaves {
            let step = |index: usize| {
                places.iter().map(move |place| place.wrapping_add_signed(index as isize * stride))
            };
            places = (0..extent).flat_map(step).collect();
        }
        let text = |field: fn(&(usize, usize, isize)) -> String| {
            let mode = |mode| {
                leaves.iter().filter(|leaf| leaf.0 == mode).map(field).collect::<Vec<_>>().join(",")
            };
            (0..shape.len()).map(|index| format!("({})", mode(index))).collect::<Vec<_>>().join(",")
        };
        let notation =
            format!("({}):({})", text(|leaf| leaf.1.to_string()), text(|leaf| leaf.2.to_string()));
        let data = (0..lead + span).map(|_| value(random.below(1 << 16))).collect();
        Self { data, shape: shape.to_vec(), layout: notation.parse().unwrap(), origin, places }
    }

    pub fn view(&self) -> View<'_, T, DynLayout> {
        View::with_origin(&self.data, self.origin, self.layout.clone()).unwrap()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T, DynLayout> {
        ViewMut::with_origin(&mut self.data, self.origin, self.layout.clone()).unwrap()
    }

    pub fn at(&self, index: usize) -> T {
        self.data[self.places[index]]
    }

    /// The element that flat index `index` of `shape` sees, when this is broadcast to it.
    pub fn stretched(&self, shape: &[usize], index: usize) -> T {
        self.at(unstretched(&self.shape, shape, index))
    }

    /// The whole buffer after each flat index was set to `value` of it.
    pub fn overwritten(&self, value: impl Fn(usize) -> T) -> Vec<T> {
        let mut data = self.data.clone();
        self.places.iter().enumerate().for_each(|(index, &place)| data[place] = value(index));
        data
    }
}

/// The flat index in `small` that broadcasts to flat index `index` of `large`.
pub fn unstretched(small: &[usize], large: &[usize], mut index: usize) -> usize {
    let (lead, rest) = large.split_at(large.len() - small.len());
    index /= lead.iter().product::<usize>();
    let (mut result, mut step) = (0, 1);
    for (&own, &size) in small.iter().zip(rest) {
        result += index % size % own * step;
        (index, step) = (index / size, step * own);
    }
    result
}

pub fn vector<T>(data: &[T]) -> View<'_, T, DynLayout> {
    shaped(data, &[data.len()])
}

pub fn shaped<'a, T>(data: &'a [T], shape: &[usize]) -> View<'a, T, DynLayout> {
    View::new(data, DynLayout::row_major(shape)).unwrap()
}

pub fn filled<T: Clone>(value: T, shape: &[usize]) -> Owned<T, DynLayout> {
    Owned::from_iter(std::iter::repeat(value), DynLayout::row_major(shape)).unwrap()
}
