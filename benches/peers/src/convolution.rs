//! Convolution, against `gemm` on a matrix that was unfolded beforehand.

use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::limits::Limit;
use crate::matmul::row_major_peer;
use crate::race::{Outcome, Row, race, values};

pub const ROWS: &[Row] = &[
    Row::new("conv3x3", Limit::MultiplyAdds(25088 * 576 * 64), || {
        convolve(Channels::First, [8, 64, 56], [64, 3, 1])
    }),
    Row::nearby("conv3x3-nhwc", || convolve(Channels::Last, [8, 64, 56], [64, 3, 1])),
    Row::nearby("conv3x3-odd", || convolve(Channels::First, [7, 61, 53], [67, 3, 1])),
    Row::nearby("conv3x3-deep", || convolve(Channels::First, [8, 512, 7], [512, 3, 1])),
    Row::nearby("conv3x3-stride-2", || convolve(Channels::First, [8, 64, 56], [128, 3, 2])),
    Row::nearby("conv1x1", || convolve(Channels::First, [8, 256, 28], [128, 1, 1])),
    Row::nearby("conv7x7", || convolve(Channels::First, [2, 3, 224], [64, 7, 2])),
];

#[derive(Clone, Copy)]
enum Channels {
    First,
    Last,
}

impl Channels {
    fn layout(self, images: usize, channels: usize, size: usize) -> impl PlainLayout {
        let (c, s) = (channels as isize, size as isize);
        let strides = match self {
            Self::First => (c * s * s, s * s, s, 1),
            Self::Last => (c * s * s, 1, c * s, c),
        };
        Layout::new((images, channels, size, size), strides)
    }
}

fn convolve(
    order: Channels,
    [images, channels, size]: [usize; 3],
    [filters, window, stride]: [usize; 3],
) -> Outcome {
    let sliding = Sliding::new().stride((stride, stride)).padding((window / 2, window / 2));
    let side = sliding.output_size((size, size), (window, window)).0;
    let [m, k, n] = [images * side * side, channels * window * window, filters];
    let (pixels, taps) =
        (values::<f32>(images * channels * size * size, 1), values::<f32>(n * k, 2));
    let input = View::new(&pixels, order.layout(images, channels, size)).unwrap();
    let weight = View::new(&taps, row_major((filters, channels, window, window))).unwrap();
    let output = order.layout(images, filters, side);

    let unfolded = Owned::from_fn(
        row_major((images, side, side, channels, window, window)),
        |(image, y, x, channel, i, j)| {
            let [row, column] =
                [y * stride + i, x * stride + j].map(|padded| padded.wrapping_sub(window / 2));
            input.get([image, channel, row, column]).copied().unwrap_or(0.0)
        },
    );
    let (unfolded, columns) =
        (unfolded.unwrap(), View::new(&taps, col_major((k, n))).unwrap().to_dense());
    let mut ours = |out: &mut [f32]| {
        nn::conv2d(&input, &weight, nn::NoBias, sliding, &mut ViewMut::new(out, output).unwrap())
    };
    let mut peer =
        |out: &mut [f32]| row_major_peer([m, k, n], unfolded.storage(), columns.storage(), out);

    // The peer always writes channels last, so the results are compared here, by coordinate.
    let (mut found, mut expected) = (vec![0.0; m * n], vec![0.0; m * n]);
    ours(&mut found);
    peer(&mut expected);
    let found = View::new(&found, output).unwrap();
    let expected = View::new(&expected, Channels::Last.layout(images, filters, side)).unwrap();
    assert!(
        found.iter().zip(expected.iter()).all(|(found, expected)| (found - expected).abs() < 1e-3)
    );
    race(m * n, f64::INFINITY, &mut ours, &mut [("gemm", &mut peer)])
}
