//! The loops of a convolution in which each channel has its own filter, over a block of planes.
//!
//! As matrix products, such filters would be single rows, too short to pay for packing the windows.

use std::vec::Vec;

use super::Real;
use super::geometry::Geometry;
use super::grid::{COLUMN, ROW};
use super::planes::PlaneKernel;

/// From the input, the weight and the bias, the output.
pub(super) struct Convolve(pub(super) Runs);
/// From the output's gradient and the weight, the input's gradient.
pub(super) struct InputGradient(pub(super) Runs);
/// From the output's gradient and the input, each image's share of the weight's gradient.
pub(super) struct WeightGradient(pub(super) Runs);

/// The `count` outputs from `output` on, along one axis, for which a tap lies inside the image, first at `input`.
#[derive(Clone, Copy)]
struct Reach {
    output: usize,
    input: usize,
    count: usize,
}

/// For each tap and each row of the output, the run of pixels at which that tap is no padding.
pub(super) struct Runs {
    rows: Vec<Reach>,
    columns: Vec<Reach>,
    stride: (usize, usize),
    input_width: usize,
    output_size: (usize, usize),
}

impl Runs {
    pub(super) fn new(geometry: &Geometry) -> Self {
        let Geometry { input, weight, output, sliding } = *geometry;
        let along = |mode: usize, stride: usize, dilation: usize, padding: usize| {
            let reach = |tap: usize| {
                let outputs_before =
                    |pixel: usize| pixel.saturating_sub(tap * dilation).div_ceil(stride);
                let first = outputs_before(padding);
                match outputs_before(padding + input[mode]).min(output[mode]).saturating_sub(first)
                {
                    0 => Reach { output: 0, input: 0, count: 0 },
                    count => Reach {
                        output: first,
                        input: first * stride + tap * dilation - padding,
                        count,
                    },
                }
            };
            (0..weight[mode]).map(reach).collect()
        };
        Self {
            rows: along(ROW, sliding.stride.0, sliding.dilation.0, sliding.padding.0),
            columns: along(COLUMN, sliding.stride.1, sliding.dilation.1, sliding.padding.1),
            stride: sliding.stride,
            input_width: input[COLUMN],
            output_size: (output[ROW], output[COLUMN]),
        }
    }

    /// Visits each run with its tap. The taps of one output row come together, so that the row stays in L1d.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, Reach)) {
        for row in 0..self.output_size.0 {
            for (tap_row, down) in self.rows.iter().enumerate() {
                let steps = row.wrapping_sub(down.output);
                if steps >= down.count {
                    continue;
                }
                let input = (down.input + steps * self.stride.0) * self.input_width;
                for (tap_column, across) in self.columns.iter().enumerate() {
                    let output = row * self.output_size.1 + across.output;
                    let run = Reach { output, input: input + across.input, count: across.count };
                    visit(tap_row * self.columns.len() + tap_column, run);
                }
            }
        }
    }
}

#[inline(always)]
fn add_products<T: Real, const L: usize>(sums: &mut [T; L], a: [T; L], b: [T; L]) {
    *sums = core::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
}

impl<T: Real> PlaneKernel<T, 3> for Convolve {
    #[inline(always)]
    fn run<const L: usize>(&self, [input, weight, bias]: [&[[T; L]]; 3], output: &mut [[T; L]]) {
        output.fill(bias[0]);
        let step = self.0.stride.1;
        self.0.for_each(
            #[inline(always)]
            |tap, run| {
                let (weight, input) = (weight[tap], &input[run.input..]);
                for (index, sums) in output[run.output..][..run.count].iter_mut().enumerate() {
                    add_products(sums, input[index * step], weight);
                }
            },
        );
    }
}

impl<T: Real> PlaneKernel<T, 2> for InputGradient {
    #[inline(always)]
    fn run<const L: usize>(&self, [grad, weight]: [&[[T; L]]; 2], grad_input: &mut [[T; L]]) {
        grad_input.fill([T::zero(); L]);
        let step = self.0.stride.1;
        self.0.for_each(
            #[inline(always)]
            |tap, run| {
                let (weight, sums) = (weight[tap], &mut grad_input[run.input..]);
                for (index, &grad) in grad[run.output..][..run.count].iter().enumerate() {
                    add_products(&mut sums[index * step], grad, weight);
                }
            },
        );
    }
}

impl<T: Real> PlaneKernel<T, 2> for WeightGradient {
    #[inline(always)]
    fn run<const L: usize>(&self, [grad, input]: [&[[T; L]]; 2], grad_weight: &mut [[T; L]]) {
        grad_weight.fill([T::zero(); L]);
        let step = self.0.stride.1;
        self.0.for_each(
            #[inline(always)]
            |tap, run| {
                let (mut sums, input) = ([T::zero(); L], &input[run.input..]);
                for (index, &grad) in grad[run.output..][..run.count].iter().enumerate() {
                    add_products(&mut sums, grad, input[index * step]);
                }
                add_products(&mut grad_weight[tap], sums, [T::one(); L]);
            },
        );
    }
}
