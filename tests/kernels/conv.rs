//! Convolution.

use tile_algebra::device::CastFrom;
use tile_algebra::kernels::conv2d;
use tile_algebra::prelude::*;

use crate::support::*;

fn check<T: MatrixInput + Number>(
    input: [usize; 4],
    count: usize,
    window: Img2Col,
    case: usize,
    amplitude: f64,
    tolerance: f64,
) where
    T::Accumulator: CastFrom<T::Accumulator>,
{
    let ([images, channels, height, width], (high, wide)) = (input, window.filter);
    let x = Data::<T, 4>::random(input, ORDERS[case % 3], 1, amplitude);
    let w = Data::<T, 4>::random([count, channels, high, wide], ORDERS[case / 3 % 3], 2, amplitude);
    let bias: Vec<T::Accumulator> =
        (0..count).map(|o| (o % 5).cast_signed() as i32).map(Number::cast).collect();
    let bias = case.is_multiple_of(2).then_some(&bias[..]);
    let fits = |size: usize, (before, after), taps: usize, dilation: usize, stride| {
        (0..)
            .step_by(stride)
            .take_while(|start| start + (taps - 1) * dilation < before + size + after)
            .count()
    };
    let down = fits(height, window.pad_rows, high, window.dilation.0, window.stride.0);
    let across = fits(width, window.pad_columns, wide, window.dilation.1, window.stride.1);
    let expected = |[n, o, y, x0]: [usize; 4]| {
        let mut sum = bias.map_or(0.0, |bias| bias[o].cast());
        for [i, j] in indices([high, wide]) {
            let row = (y * window.stride.0 + i * window.dilation.0).wrapping_sub(window.pad_rows.0);
            let column =
                (x0 * window.stride.1 + j * window.dilation.1).wrapping_sub(window.pad_columns.0);
            if row < height && column < width {
                sum += (0..channels)
                    .map(|c| x.at([n, c, row, column]) * w.at([o, c, i, j]))
                    .sum::<f64>();
            }
        }
        sum
    };
    on_both!(small_npu(), |device| {
        let mut y =
            Data::<T::Accumulator, 4>::output([images, count, down, across], ORDERS[case / 2 % 3]);
        conv2d(device, x.view(), w.view(), bias, window, y.view_mut()).unwrap();
        y.assert_close(tolerance, expected);
    });
}

const SAME: Img2Col = Img2Col::new((3, 3)).padding((1, 1), (1, 1));

#[test]
fn at_every_size() {
    for (case, size) in SIZES.into_iter().enumerate() {
        let window = SAME.padding((2, 1), (1, 2));
        check::<f32>([1, size, 3, 2], 3, SAME, case, 1.0, 1e-5);
        check::<f16>([2, 3, 2, 3], size, SAME, case, 1.0, 1e-5);
        check::<i8>([1, 2, size, 2], 2, window, case, 128.0, 0.0);
        check::<f32>([1, 2, 2, size], 2, window, case, 1.0, 1e-5);
        check::<i8>([case % 3, size, 2, 2], 2, Img2Col::new((1, 2)), case, 128.0, 0.0);
    }
}

#[test]
fn strides_dilations_and_four_pads() {
    for case in 0..24 {
        let pick = |seed, least: usize, most: usize| {
            least + ((noise(seed, &[case]) + 1.0) * 1e3) as usize % (most - least + 1)
        };
        let window = Img2Col::new((pick(1, 1, 3), pick(2, 1, 4)))
            .stride((pick(3, 1, 3), pick(4, 1, 2)))
            .dilation((pick(5, 1, 3), pick(6, 1, 2)))
            .padding((pick(7, 0, 4), pick(8, 0, 4)), (pick(9, 0, 4), pick(10, 0, 4)));
        check::<f32>(
            [1, pick(11, 1, 10), pick(12, 7, 12), pick(13, 7, 12)],
            2,
            window,
            case,
            1.0,
            1e-5,
        );
    }
}

#[test]
fn tiles_that_lie_wholly_in_the_padding() {
    check::<f32>([1, 2, 2, 2], 2, Img2Col::new((2, 2)).padding((3, 4), (40, 40)), 0, 1.0, 1e-5);
}

#[test]
fn inputs_that_outgrow_l1() {
    check::<f32>([1, 2, 36, 36], 1, Img2Col::new((2, 2)).dilation((34, 34)), 0, 1.0, 1e-5);
    check::<f32>([1, 150, 6, 6], 2, SAME, 0, 1.0, 1e-5);
    check::<f32>(
        [1, 9, 40, 60],
        1,
        Img2Col::new((2, 2)).stride((9, 7)).dilation((9, 9)),
        1,
        1.0,
        1e-5,
    );
}

#[test]
fn taps_that_are_far_apart_go_one_by_one() {
    for (case, dilation) in [(9, 1), (1, 40), (13, 36)].into_iter().enumerate() {
        let window = SAME.dilation(dilation).padding((dilation.0, dilation.0), (dilation.1, 2));
        check::<f32>([1, 3, 15, 83], 2, window, case, 1.0, 1e-5);
    }
}

#[test]
fn dilation_costs_little() {
    let x = Data::<f32, 4>::filled([1, 32, 97, 97], Order::RowMajor, 0.0);
    let (w, mut y) = (Data::filled([32, 32, 3, 3], Order::RowMajor, 0.0), x.clone());
    let [plain, dilated @ ..] = [1, 12, 24, 36].map(|d| {
        let window = SAME.dilation((d, d)).padding((d, d), (d, d));
        conv2d(&mut Npu::default().timing_only(), x.view(), w.view(), None, window, y.view_mut())
            .unwrap()
            .estimated_time()
    });
    assert!(dilated.iter().all(|&time| time < 3 * plain), "{plain:?} and {dilated:?}");
}
