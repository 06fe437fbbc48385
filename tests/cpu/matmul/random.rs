//! Random shapes and strides, for every element type.

use tile_algebra::cpu::MatmulElement;
use tile_algebra::prelude::*;

use super::support::{Random, check};

fn check_shape<T: MatmulElement, U: Number>(
    random: &mut Random,
    batches: usize,
    [m, k, n]: [usize; 3],
) {
    let (left, right) = random.pick(&[(batches, batches), (batches, 1), (1, batches)]);
    let layouts = [[left, m, k], [right, k, n], [batches, m, n]].map(|shape| random.layout(shape));
    let (lhs, rhs) = (random.tensor::<T, _>(layouts[0]), random.tensor::<T, _>(layouts[1]));
    let scaling = random.pick(&[(1, 0), (1, 0), (1, 1), (-2, 3), (3, 0)]);
    check(scaling, &lhs, &rhs, &random.tensor::<U, _>(layouts[2]));
}

fn check_type<T: MatmulElement, U: Number>(seed: u64, cases: usize) {
    let mut random = Random(seed);
    for _ in 0..cases {
        let extents =
            [(); 3].map(|()| random.pick(&[0, 1, 1, 1, 2, 3, 5, 7, 8, 13, 16, 17, 19, 32, 35]));
        let batches = random.pick(&[0, 1, 1, 1, 2, 2, 3]);
        check_shape::<T, U>(&mut random, batches, extents);
    }
    // Each crosses the edge of a cache block, of a packed strip, or of a chunk of a vector.
    for extents in
        [[13, 530, 3], [50, 3, 70], [2, 35, 2100], [1, 4200, 2], [1, 1030, 17], [4200, 2, 1]]
    {
        check_shape::<T, U>(&mut random, 1, extents);
    }
}

#[test]
fn f32_matches_the_naive_product() {
    check_type::<f32, f32>(1, 300);
}

#[test]
fn f64_matches_the_naive_product() {
    check_type::<f64, f64>(2, 80);
}

#[test]
fn f16_matches_the_naive_product() {
    check_type::<f16, f16>(3, 60);
    check_type::<f16, f32>(4, 60);
}

#[test]
fn bf16_matches_the_naive_product() {
    check_type::<bf16, bf16>(5, 60);
}

#[test]
fn i8_matches_the_naive_product() {
    check_type::<i8, i32>(6, 80);
}

#[test]
fn large_outputs_are_cut_into_blocks_both_ways() {
    let mut random = Random(7);
    let (lhs, rhs) =
        (random.tensor::<f16, _>(row_major((70, 1))), random.tensor(row_major((1, 2100))));
    check((1, 1), &lhs, &rhs, &random.tensor::<f16, _>(row_major((70, 2100))));
}

#[test]
fn a_matrix_times_a_vector_in_either_order() {
    let mut random = Random(8);
    for (k, n) in [(16, 16), (41, 9), (9, 41), (67, 83)] {
        let row = random.tensor::<f32, _>(row_major((1, k)));
        let out = random.tensor::<f32, _>(row_major((1, n)));
        for strides in [(n as isize, 1), (1, k as isize)] {
            check((2, 1), &row, &random.tensor(Layout::new((k, n), strides)), &out);
        }
    }
}

/// Every pair of row-major and column-major operands, with gaps between their lines.
fn check_orders<T: MatmulElement, U: Number>(random: &mut Random, [m, k, n]: [usize; 3]) {
    let orders = |rows: usize, columns: usize| {
        [(columns as isize + 1, 1), (1, rows as isize), (1, -(rows as isize + 2))]
            .map(|strides| Layout::new((rows, columns), strides))
    };
    for (left, right) in orders(m, k).into_iter().flat_map(|it| orders(k, n).map(|to| (it, to))) {
        let (lhs, rhs) = (random.tensor::<T, _>(left), random.tensor::<T, _>(right));
        let (scaling, out) = (random.pick(&[(1, 0), (-2, 3)]), random.pick(&orders(m, n)));
        check(scaling, &lhs, &rhs, &random.tensor::<U, _>(out));
    }
}

#[test]
fn deep_products_with_few_rows_or_columns() {
    let mut random = Random(9);
    // Each block of dot products, remainders of vectors and of elements, and two parts of the depth.
    for extents in [[1, 1083, 1], [1, 251, 7], [2, 123, 7], [3, 123, 7], [23, 91, 2], [2, 64, 19]] {
        check_orders::<f32, f32>(&mut random, extents);
    }
    check_orders::<f64, f64>(&mut random, [5, 523, 3]);
    check_orders::<f32, f16>(&mut random, [3, 99, 3]);
}

#[test]
fn small_run_time_products_of_whole_vectors_and_of_one_column_more() {
    let mut random = Random(11);
    for [m, k, n] in [[1, 1, 8], [8, 8, 8], [7, 5, 9], [13, 32, 16], [5, 3, 32]] {
        for scaling in [(1, 0), (-2, 3)] {
            let gapped = |rows, columns| Layout::new((rows, columns), (columns as isize + 3, 1));
            let (left, right, out) = (gapped(m, k), gapped(k, n), gapped(m, n));
            let (lhs, rhs) = (random.tensor::<f32, _>(left), random.tensor(right));
            check(scaling, &lhs, &rhs, &random.tensor::<f32, _>(out));
            check(scaling, &lhs, &rhs, &random.tensor::<f16, _>(out));
            let (lhs, rhs) = (random.tensor::<f64, _>(left), random.tensor(right));
            check(scaling, &lhs, &rhs, &random.tensor::<f64, _>(out));
        }
    }
}

#[test]
fn few_rows_read_the_right_operand_where_it_lies() {
    let mut random = Random(10);
    // The last is turned round if its left operand is column-major.
    for extents in [[3, 35, 83], [7, 33, 80], [5, 9, 21], [1, 13, 37], [99, 33, 3]] {
        check_orders::<f32, f32>(&mut random, extents);
    }
    check_orders::<f64, f64>(&mut random, [2, 35, 37]);
}
