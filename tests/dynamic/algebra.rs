//! Each operation of the algebra obeys its law on every input that it accepts.

use proptest::collection::vec;
use proptest::prelude::*;
use tile_algebra::dynamic::{DynLayout, DynSwizzle};

use crate::law;
use crate::random::{check, flat_layouts, layouts};
use crate::reference::{extended, image, is_injective, moved_values, sorted, values};

#[test]
fn offsets_and_coordinates() {
    check(layouts(4), |a| {
        let all = values(&a);
        for (index, &offset) in all.iter().enumerate().step_by(7) {
            assert_eq!((a.offset(index), a.offset(a.coordinate(index))), (offset, offset));
        }
        assert!(a.try_offset(a.size()).is_err() && a.try_coordinate(-1).is_err());
        let all = sorted(all);
        assert_eq!(a.cosize() as isize, all[all.len() - 1] - all[0] + 1);
        true
    });
}

#[test]
fn coalesce_flatten_and_filter() {
    check(layouts(4), |a| {
        let (coalesced, by_mode) = (a.coalesce(), a.coalesce_by(vec![1; a.rank()]));
        for same in [&coalesced, &by_mode, &a.flatten()] {
            assert_eq!(values(same), values(&a));
        }
        assert_eq!(by_mode.mode_sizes_vec(), a.mode_sizes_vec());
        assert!(coalesced.depth() <= 1);
        assert!(coalesced.leaves().windows(2).all(|w| w[0].0 as isize * w[0].1 != w[1].1));
        assert_eq!(image(&a.filter()), image(&a));
        assert_eq!(image(&a.filter_by([1])), image(&a));
        assert!(a.filter().leaves().iter().all(|&(extent, stride)| stride != 0 || extent == 1));
        true
    });
}

#[test]
fn compose() {
    check((layouts(4), layouts(3)), |(a, b)| {
        a.try_compose(&b).inspect(|result| law::compose(&a, &b, result)).is_ok()
    });
}

#[test]
fn tuple_tilers_apply_mode_by_mode() {
    check((layouts(4), vec(layouts(1), 1..3)), |(a, tilers)| {
        let Ok(divided) = a.try_logical_divide(&tilers[..]) else { return false };
        let (composed, zipped) = (a.compose(&tilers[..]), a.zipped_divide(&tilers[..]));
        for (k, tiler) in tilers.iter().enumerate() {
            assert_eq!(composed.mode(k), a.mode(k).compose(tiler));
            assert_eq!(divided.mode(k), a.mode(k).logical_divide(tiler));
            assert_eq!(zipped.mode(1).mode(k), divided.mode(k).mode(1));
        }
        assert_eq!(zipped.mode(0), composed);
        assert_eq!(sorted(values(&zipped)), sorted(values(&divided)));
        assert_eq!(a.tiled_divide(&tilers[..]).leaves(), zipped.leaves());
        assert_eq!(a.flat_divide(&tilers[..]).leaves(), zipped.leaves());
        true
    });
}

#[test]
fn complement() {
    check((layouts(3), vec(1..12_usize, 1..3)), |(a, target)| {
        let result = a.try_complement_in(&target[..]);
        result.inspect(|result| law::complement(&a, target.iter().product(), result)).is_ok()
    });
}

#[test]
fn divide_reaches_each_element_once() {
    check((layouts(3), layouts(2)), |(a, tile)| {
        a.try_logical_divide(&tile).inspect(|result| law::divide(&a, &tile, result)).is_ok()
    });
}

#[test]
fn products_put_copies_in_disjoint_slots() {
    check((layouts(3), layouts(2)), |(a, grid)| {
        let Ok(result) = a.try_logical_product(&grid) else { return false };
        law::product(&a, &grid, &result);
        for regrouped in [a.zipped_product(&grid), a.tiled_product(&grid), a.flat_product(&grid)] {
            assert_eq!(regrouped.leaves(), result.leaves());
        }
        let (blocked, raked) = (a.blocked_product(&grid), a.raked_product(&grid));
        assert_eq!(sorted(values(&blocked)), sorted(values(&result)));
        for k in 0..a.rank() {
            assert_eq!(blocked.mode(k).mode(0).leaves(), a.mode(k).leaves());
            assert_eq!(raked.mode(k), blocked.mode(k).transpose());
        }
        true
    });
}

#[test]
fn ordered_layouts_and_tile_to_shape() {
    let orders = Just(vec![0, 1, 2]).prop_shuffle();
    check((flat_layouts(2), vec(1..4_usize, 3), orders), |(block, counts, order)| {
        let grid = DynLayout::ordered(&counts[..], &order[..]);
        let mut fastest_first = [0, 1, 2];
        fastest_first.sort_by_key(|&axis| order[axis]);
        assert!(values(&grid.permute(fastest_first)).into_iter().eq(0..grid.size() as isize));

        let sizes = block.mode_sizes_vec().into_iter().chain([1, 1]);
        let target: Vec<usize> = sizes.zip(&counts).map(|(size, count)| size * count).collect();
        let Ok(tiled) = block.try_tile_to_shape_ordered(&target[..], order) else { return false };
        assert_eq!(tiled.mode_sizes_vec(), target);
        assert_eq!(tiled, block.blocked_product(&grid));
        true
    });
}

#[test]
fn inverses() {
    check(layouts(4), |a| {
        law::right_inverse(&a, &a.right_inverse());
        if is_injective(&a)
            && values(&a).iter().all(|offset| (0..a.size() as isize).contains(offset))
        {
            assert_eq!(a.right_inverse().size(), a.size());
        }
        a.try_left_inverse().inspect(|result| law::left_inverse(&a, result)).is_ok()
    });
}

#[test]
fn common_vectors() {
    check((layouts(3), layouts(3)), |(a, b)| {
        law::common_vector(&a, &b, a.max_common_vector(&b));
        assert_eq!(a.max_common_vector(&a), a.right_inverse().size());
        true
    });
}

#[test]
fn upcast() {
    check((layouts(3), 1..9_usize), |(a, factor)| {
        a.try_upcast(factor).inspect(|result| law::upcast(&a, factor, result)).is_ok()
    });
}

#[test]
fn downcast() {
    check((layouts(3), 1..5_usize), |(a, factor)| {
        a.try_downcast(factor).inspect(|result| law::downcast(&a, factor, result)).is_ok()
    });
}

#[test]
fn tiles_and_threads_share_out_the_divide() {
    check((layouts(3), flat_layouts(2)), |(a, threads)| {
        let tiler = threads.mode_sizes_vec();
        let Ok(zipped) = a.try_zipped_divide(&tiler[..]) else { return false };
        let (all, tile_size) = (values(&zipped), threads.size());
        for (index, tile) in all.chunks(tile_size).enumerate().step_by(3) {
            assert_eq!(moved_values(&a.local_tile(&tiler[..], index)), tile);
        }
        assert!(a.try_local_tile(&tiler[..], all.len() / tile_size).is_err());

        let bijective = sorted(values(&threads)).into_iter().eq(0..tile_size as isize);
        assert_eq!(a.try_local_partition(&threads, 0).is_ok(), bijective);
        for (position, thread) in values(&threads).into_iter().enumerate().filter(|_| bijective) {
            let mine: Vec<_> = all[position..].iter().copied().step_by(tile_size).collect();
            assert_eq!(moved_values(&a.local_partition(&threads, thread as usize)), mine);
        }
        bijective
    });
}

#[test]
fn thread_values() {
    check((layouts(3), layouts(2), layouts(1)), |(a, threads, mine)| {
        let thread_values = DynLayout::from_modes(&[threads.clone(), mine.clone()]);
        let thread = threads.size() - 1;
        let Ok(share) = a.try_thread_partition(&thread_values, thread) else { return false };
        let indices = values(&mine).into_iter().map(|value| value + values(&threads)[thread]);
        assert!(indices.map(|index| extended(&a, index)).eq(moved_values(&share)));
        true
    });
}

#[test]
fn swizzles() {
    check((0..4_usize, 0..4_usize, -5..6_isize, -999..999_isize), |(bits, base, shift, offset)| {
        let Ok(swizzle) = DynSwizzle::try_new(bits, base, shift) else { return false };
        let (lower, upper) = (base, base + shift.unsigned_abs());
        let (from, to) = if shift < 0 { (lower, upper) } else { (upper, lower) };
        let flips: isize = (0..bits).map(|bit| (offset >> (from + bit) & 1) << (to + bit)).sum();
        assert_eq!(swizzle.apply(offset), offset ^ flips);
        assert_eq!(swizzle.apply(swizzle.apply(offset)), offset);
        true
    });
}
