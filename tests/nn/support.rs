//! Tensors of any rank in several memory orders, and seeded data.

use tile_algebra::dynamic::{DynLayout, DynTuple};
use tile_algebra::prelude::*;

pub type Any<T> = Owned<T, DynLayout>;

#[derive(Clone, Copy, Debug)]
pub enum Order {
    RowMajor,
    /// Mode 1 runs fastest, as in NHWC. A matrix is column-major.
    ChannelsLast,
    /// Row-major, but backwards and with gaps.
    Scattered,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::RowMajor, Self::ChannelsLast, Self::Scattered];

    pub fn layout(self, shape: &[usize]) -> DynLayout {
        let mut modes: Vec<usize> = (0..shape.len()).collect();
        match (self, shape.len()) {
            (Self::ChannelsLast, 2) => modes.reverse(),
            (Self::ChannelsLast, 3..) => modes[1..].rotate_left(1),
            _ => {}
        }
        let (sign, gap) = if let Self::Scattered = self { (-1, 1) } else { (1, 0) };
        let (mut strides, mut next) = (vec![0; shape.len()], 1 + gap);
        for &mode in modes.iter().rev() {
            strides[mode] = sign * next as isize;
            next = next * shape[mode] + gap;
        }
        DynLayout::new(
            shape.iter().copied().collect::<DynTuple>(),
            strides.into_iter().collect::<DynTuple>(),
        )
    }
}

/// A shape and its values in row-major order.
#[derive(Clone, Debug)]
pub struct Data {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

impl Data {
    pub fn filled(shape: &[usize], value: f64) -> Self {
        Self { shape: shape.into(), values: vec![value; shape.iter().product()] }
    }

    pub fn of<T: Number>(tensor: &Any<T>) -> Self {
        let shape: Vec<usize> = (0..tensor.rank()).map(|mode| tensor.mode_size(mode)).collect();
        let mut data = Self::filled(&shape, 0.0);
        for (index, value) in tensor.iter().enumerate() {
            let position = data.position(index);
            data.values[position] = value.cast();
        }
        data
    }

    pub fn tensor<T: Number>(&self, order: Order) -> Any<T> {
        let mut tensor = Owned::zeros(order.layout(&self.shape)).unwrap();
        for (index, element) in tensor.iter_mut().enumerate() {
            *element = self.values[self.position(index)].cast();
        }
        tensor
    }

    /// Where the element is listed whose flat index, leftmost mode fastest, is `index`.
    fn position(&self, mut index: usize) -> usize {
        self.shape
            .iter()
            .fold(0, |position, size| (position * size + index % size, index /= size).0)
    }

    #[track_caller]
    pub fn assert_close(&self, expected: &Self, tolerance: f64, what: &str) {
        assert_eq!(self.shape, expected.shape, "{what}");
        for (index, (found, expected)) in self.values.iter().zip(&expected.values).enumerate() {
            let is_close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
            assert!(is_close, "{what}: element {index} is {found}, not {expected}");
        }
    }
}

/// An output full of NaNs, which show if it is read or not all written.
pub fn unwritten<T: Number>(shape: &[usize], order: Order) -> Any<T> {
    Data::filled(shape, f64::NAN).tensor(order)
}

pub struct Random(pub u64);

impl Random {
    pub fn within(&mut self, range: std::ops::RangeInclusive<usize>) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        range.start() + (self.0 >> 33) as usize % (range.end() - range.start() + 1)
    }

    pub fn pair(&mut self, range: std::ops::RangeInclusive<usize>) -> (usize, usize) {
        (self.within(range.clone()), self.within(range))
    }

    /// Values in `-1..=1`.
    pub fn data(&mut self, shape: &[usize]) -> Data {
        let mut data = Data::filled(shape, 0.0);
        data.values.fill_with(|| self.within(0..=2_000_000) as f64 / 1e6 - 1.0);
        data
    }
}
