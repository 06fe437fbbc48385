//! Seeded data, scattered layouts and the naive product.

use tile_algebra::cpu::{self, MatmulElement, SimdLevel};
use tile_algebra::prelude::*;

pub type Strided = Layout<(usize, usize, usize), (isize, isize, isize)>;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Small integers: every type holds them, and their sums are exact in any order.
    pub fn tensor<T: Number, L: Mapping>(&mut self, layout: L) -> Owned<T, L> {
        let values = std::iter::repeat_with(|| (self.below(9) as i32 - 4).cast());
        Owned::from_iter(values, layout).unwrap()
    }

    /// A batch of matrices in any order of modes, with gaps and reversed modes.
    pub fn layout(&mut self, shape: [usize; 3]) -> Strided {
        let order = self.pick(&[[2, 1, 0], [2, 1, 0], [1, 2, 0], [1, 2, 0], [2, 0, 1], [0, 1, 2]]);
        let (mut strides, mut next) = ([0; 3], self.pick(&[1, 1, 1, 1, 2]));
        for mode in order {
            strides[mode] = next as isize * self.pick(&[1, 1, 1, 1, 1, -1]);
            next = next * shape[mode].max(1) + self.pick(&[0, 0, 3]);
        }
        Layout::new(shape.into(), <(isize, isize, isize)>::from(strides))
    }
}

pub fn at_every_level(mut test: impl FnMut()) {
    SimdLevel::available().for_each(|level| level.force(&mut test));
}

/// A tensor's sizes, and its elements with the leftmost index running fastest.
struct Listed {
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Listed {
    fn of<T: Number>(tensor: &Tensor<impl Engine<Element = T>, impl Mapping>) -> Self {
        let shape = (0..tensor.rank()).map(|mode| tensor.mode_size(mode)).collect();
        Self { shape, values: tensor.iter().map(|value| value.cast()).collect() }
    }

    /// Lines the coordinate up from the right, and stretches modes of size 1.
    fn at(&self, coordinate: &[usize]) -> f64 {
        let modes = self.shape.iter().rev().zip(coordinate.iter().rev());
        self.values[modes.fold(0, |index, (size, entry)| index * size + entry % size)]
    }
}

fn naive(alpha: f64, lhs: &Listed, rhs: &Listed, beta: f64, out: &Listed) -> Vec<f64> {
    let rank = out.shape.len();
    let element = |(mut index, old): (usize, &f64)| {
        let digit = |size: &usize| (index % size, index /= size).0;
        let mut left: Vec<usize> = out.shape.iter().map(digit).collect();
        let mut right = left.clone();
        let mut sum = 0.0;
        for k in 0..lhs.shape[lhs.shape.len() - 1] {
            (left[rank - 1], right[rank - 2]) = (k, k);
            sum += lhs.at(&left) * rhs.at(&right);
        }
        alpha * sum + if beta == 0.0 { 0.0 } else { beta * old }
    };
    out.values.iter().enumerate().map(element).collect()
}

/// Checks `gemm` at every level: the elements must be exact, and the gaps between them untouched.
#[track_caller]
pub fn check<T: MatmulElement, U: Number, C: Mapping>(
    (alpha, beta): (i32, i32),
    lhs: &Tensor<impl Engine<Element = T>, impl Mapping>,
    rhs: &Tensor<impl Engine<Element = T>, impl Mapping>,
    out: &Owned<U, C>,
) {
    let values =
        naive(alpha.into(), &Listed::of(lhs), &Listed::of(rhs), beta.into(), &Listed::of(out));
    let mut expected = out.clone();
    expected.iter_mut().zip(values).for_each(|(element, value)| *element = value.cast());
    for level in SimdLevel::available() {
        let mut found = out.clone();
        level.force(|| cpu::gemm(alpha.cast(), lhs, rhs, beta.cast(), &mut found));
        let (a, b, c) = (lhs.layout(), rhs.layout(), out.layout());
        assert!(found.storage() == expected.storage(), "{a} by {b} into {c}, with {level}");
    }
}
