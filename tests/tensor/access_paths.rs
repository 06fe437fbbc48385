//! Every way to reach an element agrees, on views derived from each kind of layout.

use crate::support::seeded;
use proptest::prelude::*;
use std::collections::HashSet;
use tile_algebra::prelude::*;

/// Flat indices, coordinates, per-mode indices and both ways of iterating give the same distinct elements of `parent`.
fn agree(view: View<u64, impl FixedRank>, parent: &HashSet<u64>) {
    let by_index: Vec<u64> = (0..view.size()).map(|index| view[index]).collect();
    assert!(
        view.layout().coordinates().map(|at| view[at]).eq(by_index.iter().copied()),
        "{view:?}"
    );
    assert!(view.iter().eq(&by_index), "{view:?}");
    assert_eq!(
        view.iter().fold(Vec::new(), |all, &element| [all, vec![element]].concat()),
        by_index
    );
    for (index, element) in by_index.iter().enumerate() {
        let digits = (0..view.rank()).scan(index, |rest, mode| {
            let digit = *rest % view.mode_size(mode);
            *rest /= view.mode_size(mode);
            Some(digit)
        });
        assert_eq!(&view[digits.collect::<Vec<_>>()], element, "{view:?}");
    }
    let distinct: HashSet<u64> = by_index.into_iter().collect();
    assert!(distinct.len() == view.size() && distinct.is_subset(parent), "{view:?}");
    assert_eq!(view.get(view.size()), None);
}

fn derived_views_agree(matrix: View<u64, impl FixedRank>, (one, other): (usize, usize)) {
    let parent: HashSet<u64> = matrix.layout().coordinates().map(|at| matrix[at]).collect();
    agree(matrix, &parent);
    agree(matrix.transpose().unsqueeze(ints!(1)).group(ints!((0, 3))), &parent);
    matrix.try_tail((one, other)).into_iter().for_each(|tail| agree(tail, &parent));
    matrix.try_fix((.., other)).into_iter().for_each(|column| agree(column, &parent));
    matrix.try_flip(ints!(1)).into_iter().for_each(|flipped| agree(flipped, &parent));
    matrix.try_zipped_divide((one, other)).into_iter().for_each(|divided| agree(divided, &parent));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..seeded() })]

    #[test]
    fn on_formats_swizzles_and_their_tiles(shape in (1..19usize, 1..10usize), numbers in (0..5usize, 0..5usize)) {
        let data: Vec<u64> = (0..2048).collect();
        let fractal = View::new(&data, Zz::<u64>::batched(2, shape.0, shape.1)).unwrap();
        agree(fractal, &data.iter().copied().collect());
        derived_views_agree(fractal.batch(1), numbers);
        for (_, tile) in fractal.batch(1).tiles(ints!((16, 8))) {
            derived_views_agree(tile, numbers);
        }
        let swizzled = View::new(&data, Swizzle::<2, 0, 3>.over(row_major(shape))).unwrap();
        for (_, tile) in swizzled.tiles((7, 4)) {
            derived_views_agree(tile, numbers);
        }
    }
}
