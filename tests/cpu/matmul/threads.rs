//! Results do not depend on how the work is shared.

use tile_algebra::prelude::*;

use super::support::Random;

/// Values whose sums round, so that a change of order would show.
fn inexact<L: Mapping>(random: &mut Random, layout: L) -> Owned<f32, L> {
    Owned::from_iter(std::iter::repeat_with(|| random.below(2001) as f32 / 1000.0 - 1.0), layout)
        .unwrap()
}

fn assert_same_on_any_pool(product: impl Fn() -> Vec<f32> + Sync) {
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&product)
    };
    let alone = on(1);
    assert!(on(2) == alone && on(5) == alone);
}

#[test]
fn blocks_rows_and_batches_are_shared_without_changing_a_bit() {
    let mut random = Random(1);
    for (batches, m, k, n) in
        [(1, 30, 530, 270), (1, 230, 600, 31), (1, 1, 600, 610), (7, 50, 300, 41)]
    {
        let lhs = inexact(&mut random, row_major((batches, m, k)));
        let rhs = inexact(&mut random, row_major((batches, k, n)));
        assert_same_on_any_pool(|| lhs.matmul(&rhs).storage().to_vec());
    }
}

#[test]
fn thin_products_are_shared_without_changing_a_bit() {
    let mut random = Random(3);
    for (m, k, n) in [(2, 600, 611), (1103, 1290, 3), (5, 600, 611)] {
        let lhs = inexact(&mut random, row_major((m, k)));
        for strides in [(n as isize, 1), (1, k as isize)] {
            let rhs = inexact(&mut random, Layout::new((k, n), strides));
            assert_same_on_any_pool(|| lhs.matmul(&rhs).storage().to_vec());
        }
    }
}

#[test]
fn many_small_products_are_shared_too() {
    let batches = 8200_usize;
    let matrices = inexact(&mut Random(2), row_major(ints!((batches, 2, 2))));
    assert_same_on_any_pool(|| matrices.matmul(&matrices).storage().to_vec());
}

#[test]
fn neither_a_thin_last_part_nor_a_part_within_one_block_changes_a_bit() {
    let mut random = Random(4);
    let (m, k, n) = (40, 420, 259);
    let lhs = inexact(&mut random, row_major((m, k)));
    let transposed = inexact(&mut random, col_major((k, n)));
    assert_same_on_any_pool(|| lhs.matmul(&transposed).storage().to_vec());
    let blocks = Layout::new((k, (64_usize, 4_usize)), (64_isize, (1_isize, 64 * k as isize)));
    let blocked = inexact(&mut random, blocks);
    assert_same_on_any_pool(|| lhs.matmul(&blocked).storage().to_vec());
}

#[test]
fn the_width_of_a_gathered_tile_changes_no_bit() {
    let mut random = Random(5);
    let lhs = inexact(&mut random, row_major((4, 400)));
    let blocked = inexact(&mut random, Nz::<f32>::layout(400, 1380));
    assert_same_on_any_pool(|| lhs.matmul(&blocked).storage().to_vec());
}
