//! Every path, type and level, against a plain loop.

use std::vec::Vec;

use bytemuck::cast;
use half::{bf16, f16};
use pulp::{Scalar, Scalar512b};

use super::level::{Floats, Integers, Level};
use super::scaled::Task;
use super::{Multiplicand, Product, Scaled, THIN, Workspace, mma, mma_scaled};
use crate::compute::mat::{MatMut, MatRef};
use crate::compute::simd::SimdLevel;
use crate::tensor::Number;

fn each_lane<T>(lane: impl FnMut(usize) -> T) -> [T; 16] {
    core::array::from_fn(lane)
}

/// The lanes and the register blocks of AVX-512, on any processor.
impl Level for Scalar512b {
    type Simd = Self;

    fn simd(self) -> Self {
        self
    }
    fn load_f16(self, elements: &[f16]) -> Floats<Self> {
        cast(each_lane(|lane| elements[lane].to_f32()))
    }
    fn load_bf16(self, elements: &[bf16]) -> Floats<Self> {
        cast(each_lane(|lane| elements[lane].to_f32()))
    }
    fn load_i8(self, elements: &[i8]) -> Integers<Self> {
        cast(each_lane(|lane| Scalar.load_i8(&elements[2 * lane..])))
    }
    fn zip_i8(self, first: &[i8], second: &[i8]) -> Integers<Self> {
        cast(each_lane(|lane| Scalar.zip_i8(&first[lane..], &second[lane..])))
    }
    fn dot_pairs(
        self,
        a: Integers<Self>,
        b: Integers<Self>,
        sums: Integers<Self>,
    ) -> Integers<Self> {
        let [a, b, sums]: [[i32; 16]; 3] = cast([a, b, sums]);
        cast(each_lane(|lane| Scalar.dot_pairs(a[lane], b[lane], sums[lane])))
    }
}

#[derive(Clone, Copy, Debug)]
enum Order {
    Rows,
    Columns,
    /// Neither direction is contiguous: every row is the same, and its elements lie apart.
    Repeated,
}

fn window<T>(elements: &[T], [rows, columns]: [usize; 2], order: Order) -> MatRef<'_, T> {
    match order {
        Order::Rows => MatRef::new(elements, [rows, columns], columns + 1),
        Order::Columns => MatRef::new(elements, [columns, rows], rows + 1).transposed(),
        Order::Repeated => {
            MatRef::new(elements, [columns, 1], 2).transposed().broadcast([rows, columns])
        }
    }
}

/// Enough values for a [`window`]: the integers from -128 to 127, times `scale`.
fn values<T: Number>([rows, columns]: [usize; 2], seed: u32, scale: f64) -> Vec<T> {
    let step = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    let states = core::iter::successors(Some(seed), step).take((rows + 2) * (columns + 2));
    states.map(|state| (f64::from((state >> 24) as i8) * scale).cast()).collect()
}

/// The sums are integers that every type holds, so they are exact in any order.
fn check<T: Multiplicand>([m, k, n]: [usize; 3], orders: [Order; 2], workspace: &mut Workspace) {
    let (lhs, rhs) = (values::<T>([m, k], 1, 1.0), values::<T>([k, n], 2, 1.0));
    let (lhs, rhs) = (window(&lhs, [m, k], orders[0]), window(&rhs, [k, n], orders[1]));
    let (pitch, accumulate) = (n + 1, (m + k + n) % 2 == 0);
    let mut expected = std::vec![7_i32; (m + 1) * pitch];
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        let term = |k| lhs.get([i, k]).cast::<i32>() * rhs.get([k, j]).cast::<i32>();
        expected[i * pitch + j] = (0..k).map(term).sum::<i32>() + if accumulate { 7 } else { 0 };
    }
    for level in SimdLevel::available().map(Some).chain((m * k * n > 0).then_some(None)) {
        let mut sums = std::vec![7.cast::<T::Sum>(); expected.len()];
        let window = MatMut::new(&mut sums, [m, n], pitch);
        match level {
            Some(level) => level.force(|| mma(window, lhs, rhs, accumulate, workspace)),
            None => Product { sums: window, lhs, rhs, accumulate }.run(Scalar512b, workspace),
        }
        let found = sums.iter().map(|sum| sum.cast::<f64>());
        assert!(
            found.eq(expected.iter().map(|&sum| f64::from(sum))),
            "{m}×{k}×{n} of {} in {orders:?}, with {level:?}",
            core::any::type_name::<T>()
        );
    }
}

fn check_all_types(shapes: &[[usize; 3]]) {
    use Order::{Columns, Repeated, Rows};
    let workspace = &mut Workspace::default();
    for &shape in shapes {
        for orders in [[Rows, Rows], [Rows, Columns], [Columns, Rows], [Repeated, Repeated]] {
            check::<f64>(shape, orders, workspace);
            check::<f32>(shape, orders, workspace);
            check::<f16>(shape, orders, workspace);
            check::<bf16>(shape, orders, workspace);
            check::<i8>(shape, orders, workspace);
        }
    }
}

#[test]
fn empty_products_write_only_zeros() {
    check_all_types(&[[0, 3, 2], [2, 3, 0], [2, 0, 3], [2, 0, 2]]);
}

#[test]
fn register_blocks_of_every_shape_stay_within_their_sums() {
    let shapes = [1, 3, 9, 16, 17, 31, 40, 64, 69, 90].map(|n| [9 + n % 6, 1 + n % 4, n]);
    check_all_types(&shapes);
    check_all_types(&[[1, 1, 1], [5, 2, 7], [53, 3, 10], [10, 35, 9]]);
}

#[test]
fn thin_products_are_right_in_both_directions() {
    check_all_types(&[[1, 37, 35], [35, 38, 1], [1, 64, 1], [2, 33, 33], [50, 49, 3]]);
    check_all_types(&[[4, 67, 9], [5, 81, 5], [8, 129, 9], [8, 9, 130]]);
}

#[test]
fn blocks_join_along_the_depth_and_the_columns() {
    let workspace = &mut Workspace::default();
    let [plain, transposed] = [Order::Rows, Order::Columns].map(|rhs| [Order::Rows, rhs]);
    for shape in [[9, 771, 9], [3, 35, 77], [9, 1, 2100], [1, 771, 17], [1, 2, 4200]] {
        check::<f32>(shape, plain, workspace);
        check::<i8>(shape, plain, workspace);
    }
    check::<bf16>([9, 390, 9], transposed, workspace);
    check::<i8>([1, 4201, 3], transposed, workspace);
}

#[test]
fn integer_sums_are_exact_and_wrap() {
    let least = MatRef::of_row(&[i8::MIN]);
    for [m, k, n] in [[1, 3001, 1], [9, 5, 9]] {
        for level in SimdLevel::available() {
            let mut sums = std::vec![i32::MAX; m * n];
            let (lhs, rhs) = (least.broadcast([m, k]), least.broadcast([k, n]));
            let target = MatMut::new(&mut sums, [m, n], n);
            level.force(|| mma(target, lhs, rhs, true, &mut Workspace::default()));
            assert!(sums.iter().all(|&sum| sum == i32::MAX.wrapping_add(k as i32 * 128 * 128)));
        }
    }
}

#[test]
fn parts_larger_than_thin_keep_the_bits_of_the_whole() {
    let workspace = &mut Workspace::default();
    for ([m, k, n], order) in [
        ([19, 9, 29], Order::Rows),
        ([4, 70, 90], Order::Rows),
        ([2, 400, 45], Order::Rows),
        ([2, 70, 45], Order::Columns),
    ] {
        let (lhs, rhs) = (values::<f32>([m, k], 1, 0.37), values::<f32>([k, n], 2, 0.11));
        let (lhs, rhs) = (window(&lhs, [m, k], Order::Rows), window(&rhs, [k, n], order));
        let (mut whole, mut parts) = (std::vec![0.0; m * n], std::vec![0.0; m * n]);
        mma(MatMut::new(&mut whole, [m, n], n), lhs, rhs, false, workspace);
        let (left, right) = MatMut::new(&mut parts, [m, n], n).split_columns(THIN + 1);
        mma(left, lhs, rhs.split_columns(THIN + 1).0, false, workspace);
        mma(right, lhs, rhs.split_columns(THIN + 1).1, false, workspace);
        assert_eq!(whole, parts);
    }
}

/// Every product and sum here is exact in each type.
fn check_scaled<T: Multiplicand<Sum = f32>, S: Number>(bits: usize, group: usize, depth: usize) {
    const COLUMNS: usize = 18;
    let (bytes, groups) = (depth * bits / 8, depth.div_ceil(group));
    let values: Vec<i8> = (0..COLUMNS * bytes).map(|at| (at * 37 + at / 11) as i8).collect();
    let scales: Vec<S> = (0..COLUMNS * groups).map(|at| [0.5, -1.0, 2.0][at % 3].cast()).collect();
    let weight = |j: usize, k: usize| {
        let byte = i32::from(values[j * bytes + k * bits / 8]);
        let half = (byte >> (k % 2 * 4)) & 15;
        let value = if bits == 8 { byte } else { half - 16 * i32::from(half > 7) };
        value as f32 * scales[j * groups + k / group].cast::<f32>()
    };
    let whole = Scaled::new(
        MatRef::new(&values, [COLUMNS, bytes], bytes).erased(),
        MatRef::new(&scales, [COLUMNS, groups], groups).erased(),
        bits,
        group,
    );
    for (rows, first) in [(1, 0), (1, 32), (2, 3)] {
        let (columns, deep) = (COLUMNS - 1, depth - first - 1);
        let part = whole.slice([1, first], [columns, deep]);
        let lhs: Vec<T> = (0..rows * deep).map(|at| ((at % 5) as f32 - 2.0).cast()).collect();
        let dot = |at: usize| {
            let term = |k: usize| {
                lhs[at / columns * deep + k].cast::<f32>() * weight(1 + at % columns, first + k)
            };
            1.0 + (0..deep).map(term).sum::<f32>()
        };
        let expected: Vec<f32> = (0..rows * columns).map(dot).collect();
        for level in SimdLevel::available() {
            let (mut sums, lhs) =
                (std::vec![1.0; rows * columns], MatRef::new(&lhs, [rows, deep], deep));
            let to = MatMut::new(&mut sums, [rows, columns], columns);
            level.force(|| mma_scaled(to, lhs, part, true, &mut Workspace::default()));
            assert_eq!(sums, expected, "{level}, {bits} bits in groups of {group}, from {first}");
        }
        if rows == 1 && group.is_multiple_of(32) {
            let (mut sums, row) =
                (std::vec![1.0; columns], lhs.iter().map(|x| x.cast()).collect::<Vec<_>>());
            Task::Dot { sums: &mut sums, row: &row, accumulate: true }.run(Scalar512b, part);
            assert_eq!(sums, expected);
        }
    }
}

#[test]
fn scaled_products() {
    for bits in [8, 4] {
        check_scaled::<f32, f16>(bits, 32, 100);
        check_scaled::<f32, f32>(bits, 64, 194);
        check_scaled::<f32, bf16>(bits, 1, 36);
        check_scaled::<bf16, f16>(bits, 21, 70);
        check_scaled::<f16, bf16>(bits, 32, 66);
    }
    check_scaled::<f32, f16>(8, 96, 4200);
}
