//! Typed layouts that the random ones do not reach: ragged formats, batches, tiles, swizzles and
//! small static shapes. Indexing is the oracle.

use tile_algebra::dynamic::DynLayout;
use tile_algebra::prelude::*;

use crate::samples::*;

/// Copies into and out of `tensor`, updates it and reduces it.
fn exercise(tensor: &mut Tensor<impl EngineMut<Element = f32>, impl Mapping>) {
    let shape: Vec<usize> = (0..tensor.rank()).map(|mode| tensor.mode_size(mode)).collect();
    for seed in 0..4 {
        let random = &mut Random(seed);
        let mut other = Sample::new(random, &shape, false, |seed| (seed % 64) as f32);
        cpu::copy(&other.view(), tensor);
        assert!(tensor.iter().eq(&other.view()), "{} from {}", tensor.layout(), other.layout);

        *tensor += other.view();
        let expected = other.overwritten(|index| 2.0 * other.at(index));
        cpu::copy(tensor, &mut other.view_mut());
        assert!(other.data == expected, "{} to {}", tensor.layout(), other.layout);

        let (plain, axis) = (other.view(), random.below(shape.len()));
        assert!(tensor.sum_over(axis) == plain.sum_over(axis), "{} on {axis}", tensor.layout());
        assert_eq!(tensor.argmax(), plain.argmax(), "{}", tensor.layout());
        assert!(
            tensor.softmax(axis).approx_eq(&plain.softmax(axis), 1e-6, 1e-30),
            "{}",
            tensor.layout()
        );
    }
}

/// As [`exercise`], and no gap or padding may be written.
fn exercise_layout(layout: impl Mapping) {
    let mut data = vec![f32::NAN; layout.cosize()];
    exercise(&mut ViewMut::new(&mut data, layout.clone()).unwrap());
    assert_eq!(data.iter().filter(|value| !value.is_nan()).count(), layout.size(), "{layout}");
}

#[test]
fn ragged_formats_keep_their_padding() {
    for (rows, columns) in [(1, 1), (16, 8), (20, 40), (33, 7), (48, 100)] {
        exercise_layout(Nz::<f32>::layout(rows, columns));
        exercise_layout(Zz::<f32>::layout(rows, columns));
    }
}

#[test]
fn batched_formats_have_two_axes_in_a_mode() {
    for (rows, columns) in [(1, 9), (16, 16), (20, 12), (33, 1)] {
        exercise_layout(Zz::<f32>::batched(3, rows, columns));
    }
}

#[test]
fn a_mode_of_three_axes_skips_the_padding_of_each() {
    for shape in [(1, 3, 2, 2), (2, 8, 1, 3), (2, 17, 3, 2), (3, 1, 2, 5), (1, 32, 2, 2)] {
        let layout = Nc1hwc0::<f32>::layout(shape);
        let mut data = vec![f32::NAN; layout.cosize()];
        exercise(&mut ViewMut::new(&mut data, layout).unwrap().group(ints!((1, 4))));
        assert_eq!(data.iter().filter(|value| !value.is_nan()).count(), layout.size(), "{layout}");
    }
}

#[test]
fn filling_a_grouped_tile_stays_inside_it() {
    let mut image = Owned::<f32, _>::zeros(Nc1hwc0::<f32>::layout((1, 8, 2, 2))).unwrap();
    let mut tiles = image.tiles_mut((1, 4, 2, 2)).into_iter();
    let (first, second) = (tiles.next().unwrap().1, tiles.next().unwrap().1);
    cpu::fill(&mut first.group(ints!((1, 4))), 7.0);
    assert!(second.iter().all(|&x| x == 0.0));

    // The padding of this row ends past the allocation.
    let mut data = vec![0_f32; 2 * 16 * 8];
    let batch = ViewMut::new(&mut data, Nz::<f32>::batched(2, 16, 8)).unwrap();
    cpu::fill(&mut batch.tail((0, (15, 0))).group(ints!((0, 2))), 7.0);
    assert_eq!(data.iter().filter(|&&x| x == 7.0).count(), 16);
}

#[test]
fn one_format_converts_to_another() {
    let nz = Owned::from_fn(Nz::<f16>::batched(2, 37, 50), |(b, (i, j))| {
        f16::from_f32((b * 999 + i * 50 + j) as f32)
    })
    .unwrap();
    let mut zn = Owned::<f32, _>::zeros(Zn::<f32>::batched(2, 37, 50)).unwrap();
    cpu::cast_into(&nz, &mut zn);
    assert!(zn.iter().copied().eq(nz.iter().map(|value| value.to_f32())));
}

#[test]
fn swizzles_are_followed() {
    exercise_layout(Swizzle::<3, 0, 3>.over(row_major((24, 64))));
}

#[test]
#[expect(clippy::op_ref, reason = "it tests the operators on references")]
fn small_static_shapes_agree_with_planned_ones() {
    exercise_layout(col_major(ints!((3, (2, 4)))));
    let a = Array::from_fn(row_major(ints!((3, 3))), |(i, j)| 3 * i as i32 + j as i32);
    assert_eq!((&a + &a).storage(), [0, 2, 4, 6, 8, 10, 12, 14, 16]);
    assert_eq!((&a - a.transpose()).storage(), [0, -2, -4, 2, 0, -2, 4, 2, 0]);
}

#[test]
fn an_edge_tile_touches_only_its_valid_part() {
    let mut matrix = Owned::<f32, _>::zeros(row_major((5, 7))).unwrap();
    for ((i, j), mut tile) in matrix.view_mut().tiles_mut(ints!((4, 4))) {
        tile += (1 + 2 * i + j) as f32;
    }
    assert!(matrix.indexed_iter().all(|((i, j), &value)| value == (1 + i / 4 * 2 + j / 4) as f32));
}

#[test]
fn reshaping_keeps_the_order_and_borrows_when_it_can() {
    for seed in 0..200 {
        let random = &mut Random(seed);
        let source = Sample::new(random, &[4, 6, 2], true, |seed| seed);
        let shape =
            [(48, 1, 1), (2, 12, 2), (4, 6, 2), (6, 4, 2), (24, 1, 2), (4, 3, 4)][random.below(6)];
        let view = source.view();
        let (reshaped, dense) = (view.to_shape(shape), view.to_dense());
        assert!(
            reshaped == shaped(dense.storage(), &[shape.0, shape.1, shape.2]),
            "{}",
            source.layout
        );

        // A view exists exactly if the steps away from the first element explain all the others.
        let places = View::new(&source.places, DynLayout::col_major((4, 6, 2))).unwrap().to_dense();
        let places = View::new(places.storage(), row_major(shape)).unwrap();
        let step = |at: (usize, usize, usize)| {
            places.get(at).map_or(0, |&place| place as isize - places[0] as isize)
        };
        let is_affine = places.indexed_iter().all(|((i, j, k), _)| {
            step((i, j, k))
                == i as isize * step((1, 0, 0))
                    + j as isize * step((0, 1, 0))
                    + k as isize * step((0, 0, 1))
        });
        assert_eq!(reshaped.is_borrowed(), is_affine, "{} as {shape:?}", source.layout);
    }
}
