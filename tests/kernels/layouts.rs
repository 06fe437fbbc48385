//! The library's kernels on layouts whose blocks their tiles cut, and on any number of threads.

use tile_algebra::kernels::{self, Mask};
use tile_algebra::prelude::*;

use crate::support::*;

fn check<A: FixedRank>(layout: A) {
    let [rows, columns] = layout.mode_sizes();
    let plain = Data::<f32, 2>::random([rows, columns], Order::RowMajor, 1, 1.0);
    let right = Data::<f32, 2>::random([columns, columns], Order::ColumnMajor, 2, 1.0);
    let mut x = Owned::<f32, _>::zeros(layout).unwrap();
    indices([rows, columns]).for_each(|[i, j]| x[(i, j)] = plain.get([i, j]));
    let read = |y: &Owned<f32, A>| Data::new([rows, columns], Order::RowMajor, |[i, j]| y[(i, j)]);
    on_both!(small_npu(), |device| {
        let mut y = Owned::<f32, _>::zeros(layout).unwrap();
        kernels::matmul(device, x.view(), right.view(), y.view_mut()).unwrap();
        read(&y).assert_close(1e-5, |at| dot(&plain, &right, at));
        kernels::matmul_with(device, x.view(), right.view(), y.view_mut(), Tiling::new(7, 5, 16))
            .unwrap();
        read(&y).assert_close(1e-5, |at| dot(&plain, &right, at));
        kernels::softmax(device, x.view(), y.view_mut()).unwrap();
        let sum = |i| (0..columns).map(|j| plain.at([i, j]).exp()).sum::<f64>();
        read(&y).assert_close(1e-6, |[i, j]| plain.at([i, j]).exp() / sum(i));
    });
}

#[test]
fn any_layout_on_any_device() {
    // Blocks of 12 × 6.
    check(Layout::new(((12, 3), (6, 4)), ((6, 288), (1, 72))));
    check(Nz::<f32>::layout(19, 21));
    check(Swizzle::<2, 2, 2>.over(row_major((24, 16))));
}

#[test]
fn a_mode_of_several_padded_axes() {
    let image = Owned::from_fn(Nc1hwc0::<f32>::layout((2, 3, 2, 2)), |(n, c, h, w)| {
        (n + c + 3 * h + 6 * w) as f32
    })
    .unwrap();
    let (flat, weights) = (
        image.view().group(ints!((1, 4))),
        Data::<f32, 2>::random([12, 5], Order::RowMajor, 1, 1.0),
    );
    on_both!(|device| {
        let mut y = Data::<f32, 2>::output([2, 5], Order::RowMajor);
        kernels::matmul(device, flat, weights.view(), y.view_mut()).unwrap();
        y.assert_close(1e-5, |[n, j]| (0..12).map(|k| (n + k) as f64 * weights.at([k, j])).sum());
    });
}

#[test]
fn results_have_the_same_bits_on_any_number_of_threads() {
    let (x, b) = (
        Data::<f32, 2>::random([300, 67], Order::RowMajor, 1, 3.0),
        Data::<f32, 2>::random([67, 140], Order::ColumnMajor, 2, 1.0),
    );
    let heads = Data::<f32, 3>::random([3, 100, 4], Order::RowMajor, 3, 1.0);
    let results = |threads| {
        let [mut powers, mut normed, mut product] = [[300, 67], [300, 67], [300, 140]]
            .map(|shape| Data::<f32, 2>::output(shape, Order::RowMajor));
        let mut attended = Data::<f32, 3>::output(heads.shape, Order::RowMajor);
        on_threads(threads, || {
            let cpu = &mut Cpu::new();
            kernels::softmax(cpu, x.view(), powers.view_mut()).unwrap();
            kernels::layer_norm(cpu, x.view(), &[1.5; 67], &[0.5; 67], 1e-5, normed.view_mut())
                .unwrap();
            kernels::matmul(cpu, x.view(), b.view(), product.view_mut()).unwrap();
            kernels::flash_attention(
                cpu,
                heads.view(),
                heads.view(),
                heads.view(),
                Mask::Causal,
                attended.view_mut(),
            )
            .unwrap();
        });
        (powers, normed, product, attended)
    };
    let alone = results(1);
    assert!([3, 16].into_iter().all(|threads| results(threads) == alone));
}
