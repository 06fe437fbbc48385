//! Every storage format, against its table and against its definition in words.

use crate::support::{refusal, seeded};
use proptest::prelude::*;
use tile_algebra::prelude::*;

#[test]
fn static_inputs_give_the_tabulated_static_layouts() {
    let (r, c) = ints!((20, 40));
    assert_eq!(Nd::layout(r, c).plain(), layout!((20, 40):(40, 1)));
    assert_eq!(Dn::layout(r, c).plain(), layout!((20, 40):(1, 20)));
    assert_eq!(NdExt::layout(r, c).plain(), layout!(((1, 20), (1, 40)):((0, 40), (0, 1))));
    assert_eq!(DnExt::layout(r, c).plain(), layout!(((1, 20), (1, 40)):((0, 1), (0, 20))));
    assert_eq!(Nz::<f32>::layout(r, c).plain(), layout!(((16, 2), (8, 5)):((8, 128), (1, 256))));
    assert_eq!(Zn::<f32>::layout(r, c).plain(), layout!(((8, 3), (16, 3)):((1, 384), (8, 128))));
    assert_eq!(Zz::<i8>::layout(r, c).plain(), layout!(((16, 2), (32, 2)):((32, 1024), (1, 512))));
    assert_eq!(Nn::layout(r, c).plain(), layout!(((2, 10), (16, 3)):((1, 32), (2, 320))));
    assert_eq!(ScaleANd::layout(r, c).plain(), NdExt::layout(r, c).plain());
    assert_eq!(ScaleBDn::layout(r, c).plain(), DnExt::layout(r, c).plain());
    assert_eq!(ScaleADn::layout(r, c).plain(), layout!(((1, 20), (2, 20)):((0, 2), (1, 40))));
    assert_eq!(ScaleBNd::layout(r, c).plain(), layout!(((2, 10), (1, 40)):((1, 80), (0, 2))));
}

#[test]
fn run_time_inputs_keep_what_is_static() {
    assert_eq!(
        Nz::<f16>::layout(20, 40).to_string(),
        "NZ(20,40) in ((_16,2),(_16,3)):((_16,_256),(_1,512))"
    );
    assert_eq!(
        Nz::<f16>::layout(ints!(20), 40).plain().to_string(),
        "((_16,_2),(_16,3)):((_16,_256),(_1,_512))"
    );
    assert_eq!(Nd::layout(3, 4).plain(), row_major((3, 4)));
}

#[test]
fn c0_comes_from_the_element_type_and_the_memory() {
    fn c0<T: tile_algebra::tensor::FractalElement>() -> usize {
        Nz::<T>::layout(1, 1).plain().mode_size(1)
    }
    assert_eq!([c0::<f64>(), c0::<i32>(), c0::<bf16>(), c0::<u8>()], [4, 8, 16, 32]);
    assert_eq!([c0::<Accumulated<f32>>(), c0::<BlockScale>()], [16, 2]);
    let accumulator =
        Owned::<f32, _>::zeros(Nz::<Accumulated<f32>>::layout(20, 20)).unwrap().into_local(L0C);
    assert_eq!(accumulator.storage().len(), 32 * 32);
}

#[test]
fn batches_are_spaced_by_the_padded_size() {
    assert_eq!(
        Nz::<f16>::batched(ints!(3), ints!(20), ints!(40)).plain(),
        layout!((3, ((16, 2), (16, 3))):(1536, ((16, 256), (1, 512))))
    );
    assert_eq!(
        Dn::batched(ints!((2, 3)), ints!(4), ints!(5)).plain(),
        layout!((2, 3, (4, 5)):(60, 20, (1, 4)))
    );
    let batches = Zn::<f32>::batched((2, 3), 9, 17);
    assert_eq!((batches.size(), batches.extent()), (6 * 9 * 17, (2, 3, (9, 17))));
    assert_eq!(batches.batch(1).0.batch(2), (Zn::<f32>::layout(9, 17), 2 * 16 * 32));
}

#[test]
fn scale_pairs_refuse_odd_extents() {
    assert_eq!(refusal(Nn::try_layout(3, 16)), "layout: 3 is not divisible by 2");
    assert!(ScaleBNd::try_layout(5, 4).is_err() && ScaleADn::try_batched(2, 4, 7).is_err());
    assert!(Nn::try_layout(4, 15).is_ok() && ScaleADn::try_layout(3, 4).is_ok());
}

#[test]
fn padding_is_allocated_but_has_no_coordinates() {
    let nz = Nz::<f16>::layout(20, 40);
    assert_eq!(refusal(nz.try_offset((20, 0))), "offset: index 20 is out of range for extent 20");
    assert_eq!(
        refusal(nz.try_offset(((4, 1), (0, 0)))),
        "offset: index 20 is out of range for extent 20"
    );
    assert_eq!(nz.offset(((3, 1), (7, 2))), nz.offset((19, 39)));
    assert!(View::new(&[f16::ZERO; 1535], nz).is_err());
    let tensor = Owned::from_fn(nz, |_| f16::ONE).unwrap();
    assert_eq!(
        (tensor.iter().count(), tensor.storage().iter().filter(|&&x| x == f16::ONE).count()),
        (800, 800)
    );
    assert_eq!(
        refusal(tensor.view().try_plain()),
        "plain: a mode of extent 20 is padded to 32, and the padding is not part of it"
    );
}

#[test]
fn flat_indices_skip_the_padding() {
    fn skips(layout: impl Mapping) -> bool {
        layout
            .coordinates()
            .enumerate()
            .all(|(index, at)| layout.offset(index) == layout.offset(at))
    }
    assert_eq!(Nz::<f32>::layout(3, 10).offset(4), 9);
    assert!(skips(Nz::<f32>::layout(3, 10)) && skips(Zn::<f32>::layout(ints!(9), ints!(17))));
    assert!(skips(Nc1hwc0::<f32>::layout((2, 11, 2, 3))));
    let batches = Nz::<f32>::batched(2, 3, 10);
    assert!(skips(batches) && batches.offset((1, 4)) == batches.offset((1, (1, 1))));
    let matrix = Owned::<f32, _>::zeros(Nz::<f32>::layout(21, 10)).unwrap();
    assert!(matrix.view().tiles(ints!((16, 8))).into_iter().all(|(_, tile)| skips(*tile.layout())));
}

#[test]
fn image_formats() {
    assert_eq!(Nchw::layout(ints!((2, 3, 4, 5))).plain(), row_major(ints!((2, 3, 4, 5))));
    assert_eq!(Nhwc::layout((2, 4, 5, 3)).plain(), row_major((2, 4, 5, 3)));
    assert_eq!(Ncdhw::layout((2, 3, 6, 4, 5)).plain(), row_major((2, 3, 6, 4, 5)));
    let (blocked, stored) = (Nc1hwc0::<f32>::layout((2, 19, 4, 5)), row_major((2, 3, 4, 5, 8)));
    assert!(
        blocked
            .coordinates()
            .all(|(n, c, h, w)| blocked.offset((n, c, h, w))
                == stored.offset((n, c / 8, h, w, c % 8)))
    );
    let (blocked, stored) =
        (Ndc1hwc0::<f16>::layout((2, 3, 19, 4, 5)), row_major((2, 3, 2, 4, 5, 16)));
    assert_eq!((blocked.size(), blocked.cosize()), (2 * 3 * 19 * 20, stored.size()));
    assert!(
        blocked.coordinates().all(|at @ (n, d, c, h, w)| blocked.offset(at)
            == stored.offset((n, d, c / 16, h, w, c % 16)))
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, ..seeded() })]

    #[test]
    fn fractals_follow_their_names(rows in 0..40usize, columns in 0..40usize) {
        let (nz, zn, zz) = (Nz::<f32>::layout(rows, columns), Zn::<f32>::layout(columns, rows), Zz::<f32>::layout(rows, columns));
        for (r, c) in row_major((rows, columns)).coordinates() {
            let inside = r % 16 * 8 + c % 8;
            prop_assert_eq!(nz.offset((r, c)) as usize, (c / 8 * rows.div_ceil(16) + r / 16) * 128 + inside);
            prop_assert_eq!(zz.offset((r, c)) as usize, (r / 16 * columns.div_ceil(8) + c / 8) * 128 + inside);
            prop_assert_eq!(zn.offset((c, r)), nz.offset((r, c)));
        }
    }
}
