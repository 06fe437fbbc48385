//! Layouts that are more than a stride for each mode.

use tile_algebra::cpu;
use tile_algebra::prelude::*;

use super::support::{Random, check};

#[test]
fn fractal_formats_with_ragged_edges() {
    let mut random = Random(1);
    let lhs = random.tensor::<f16, _>(Nz::<f16>::layout(20, 35));
    let rhs = random.tensor::<f16, _>(Zn::<f16>::layout(35, 19));
    check((1, 2), &lhs, &rhs, &random.tensor::<f32, _>(Nz::<f32>::layout(20, 19)));
}

#[test]
fn nested_modes_and_nested_batches() {
    let mut random = Random(2);
    let lhs =
        random.tensor::<f32, _>(layout!(((2, 2), (3, 4), (5, 2)):((500, 1000), (5, 40), (1, 200))));
    let rhs = random.tensor::<f32, _>(layout!(((2, 5), (6, 3)):((100, 6), (1, 30))));
    let out = random.tensor::<f32, _>(layout!((4, (4, 3), (9, 2)):(300, (20, 100), (1, 10))));
    check((1, 1), &lhs, &rhs, &out);
}

#[test]
fn swizzled_operands() {
    let mut random = Random(3);
    let layout = Swizzle::<2, 1, 3>.over(row_major((2, 16, 16)));
    let (lhs, rhs) = (random.tensor::<f32, _>(layout), random.tensor::<f32, _>(layout));
    check((2, 1), &lhs, &rhs, &random.tensor::<f32, _>(layout));
}

#[test]
fn overlapping_and_repeated_inputs() {
    let mut random = Random(4);
    let data = random.tensor::<f32, _>(row_major(60));
    let view = |strides: (isize, isize)| {
        View::new(data.storage(), Layout::new((20, 20), strides)).unwrap()
    };
    let out = random.tensor::<f32, _>(row_major((20, 20)));
    check((1, 0), &view((1, 1)), &view((0, 1)), &out);
    check((1, 0), &view((0, 1)), &view((2, 0)), &out);
    check((1, 0), &view((1, 0)), &view((1, 0)), &out);
}

#[test]
fn deep_thin_inputs_that_repeat() {
    let mut random = Random(12);
    let data = random.tensor::<f32, _>(row_major(100));
    let view = |shape: (usize, usize), strides: (isize, isize)| {
        View::new(data.storage(), Layout::new(shape, strides)).unwrap()
    };
    let out = random.tensor::<f32, _>(row_major((3, 3)));
    for left in [(0, 1), (1, 0), (1, 1)] {
        for right in [(0, 1), (1, 0), (1, 1)] {
            check((1, 0), &view((3, 96), left), &view((96, 3), right), &out);
        }
    }
}

#[test]
fn batches_of_different_ranks_broadcast() {
    let mut random = Random(5);
    let lhs = random.tensor::<f32, _>(row_major((2, 1, 3, 4, 5)));
    let rhs = random.tensor::<f32, _>(col_major((4, 1, 5, 6)));
    check((1, 0), &lhs, &rhs, &random.tensor::<f32, _>(row_major((2, 4, 3, 4, 6))));
    assert_eq!(*lhs.matmul(&rhs).layout(), row_major((2, 4, 3, 4, 6)));
}

#[test]
fn a_mode_with_two_padded_axes_counts_as_one() {
    let mut random = Random(6);
    let lhs = random.tensor::<f32, _>(Nz::<f32>::batched(3, 5, 9));
    let rhs = random.tensor::<f32, _>(row_major((45, 4)));
    check((1, 0), &lhs, &rhs, &random.tensor::<f32, _>(row_major((3, 4))));
}

#[test]
fn sibling_tiles_of_the_output_keep_their_own_values() {
    let mut random = Random(7);
    let (lhs, rhs) =
        (random.tensor::<f32, _>(row_major((21, 9))), random.tensor(row_major((9, 37))));
    let mut out = Owned::<f32, _>::zeros(row_major((21, 37))).unwrap();
    let tiles: Vec<_> = out.view_mut().tiles_mut((8, 10)).into_iter().collect();
    for ((i, j), mut tile) in tiles.into_iter().rev() {
        let (rows, columns) = (lhs.slice((8 * i, 0), (8, 9)), rhs.slice((0, 10 * j), (9, 10)));
        cpu::matmul_into(&rows, &columns, &mut tile);
    }
    assert_eq!(out.storage(), lhs.matmul(&rhs).storage());
}

#[test]
fn a_vector_adds_no_mode() {
    let matrices =
        View::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], row_major((2, 2, 2))).unwrap();
    let vector = View::new(&[1.0, 10.0], row_major(2)).unwrap();
    let (right, left) = (matrices.matmul(&vector), vector.matmul(&matrices));
    assert_eq!((right.mode_sizes(), right.storage()), ([2, 2], &[21.0, 43.0, 65.0, 87.0][..]));
    assert_eq!((left.mode_sizes(), left.storage()), ([2, 2], &[31.0, 42.0, 75.0, 86.0][..]));
}

#[test]
fn nested_inputs_are_gathered_a_tile_at_a_time() {
    let mut random = Random(8);
    for (m, k, n) in [(2, 390, 170), (330, 390, 2), (3, 0, 3)] {
        let lhs = random.tensor::<f32, _>(Nz::<f32>::layout(m, k));
        let rhs = random.tensor::<f32, _>(Zn::<f32>::layout(k, n));
        check((1, 1), &lhs, &rhs, &random.tensor::<f32, _>(row_major((m, n))));
    }
}

#[test]
fn batches_that_share_an_input_become_rows_or_columns() {
    let mut random = Random(9);
    for ((a, b), (c, d)) in [((2, 3), (1, 1)), ((2, 3), (2, 1)), ((1, 3), (2, 1)), ((1, 1), (2, 3))]
    {
        for (m, n) in [(4, 1), (1, 4), (3, 2)] {
            let lhs = random.tensor::<f32, _>(row_major((a, b, m, 5)));
            let rhs = random.tensor::<f32, _>(row_major((c, d, 5, n)));
            check((1, 1), &lhs, &rhs, &random.tensor::<f32, _>(row_major((2, 3, m, n))));
        }
    }
}
