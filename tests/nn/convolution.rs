//! Convolution and linear against naive loops, on the CPU and through the kernels.

use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::operators::{Named, Operator, run};
use crate::support::{Data, Order, Random, unwritten};

struct Case {
    inputs: Named,
    sliding: Sliding,
    grad_output: Data,
    output: Data,
    grad_input: Data,
    grad_weight: Data,
}

impl Case {
    fn new(
        random: &mut Random,
        shape @ [n, c, h, w]: [usize; 4],
        [f, kh, kw]: [usize; 3],
        sliding: Sliding,
    ) -> Self {
        let (down, across) = sliding.output_size((h, w), (kh, kw));
        let seen = c / sliding.groups;
        let (input, weight, bias) =
            (random.data(&shape), random.data(&[f, seen, kh, kw]), random.data(&[f]));
        let grad_output = random.data(&[n, f, down, across]);
        let [mut output, mut grad_input, mut grad_weight] =
            [&grad_output, &input, &weight].map(|like| Data::filled(&like.shape, 0.0));
        for (at, sum) in output.values.iter_mut().enumerate() {
            let (image, filter) = (at / across / down / f, at / across / down % f);
            *sum = bias.values[filter];
            let first = filter / (f / sliding.groups) * seen;
            for tap in 0..seen * kh * kw {
                let row =
                    at / across % down * sliding.stride.0 + tap / kw % kh * sliding.dilation.0;
                let column = at % across * sliding.stride.1 + tap % kw * sliding.dilation.1;
                let (row, column) =
                    (row.wrapping_sub(sliding.padding.0), column.wrapping_sub(sliding.padding.1));
                if row < h && column < w {
                    let (pixel, tap) = (
                        ((image * c + first + tap / kw / kh) * h + row) * w + column,
                        filter * seen * kh * kw + tap,
                    );
                    *sum += input.values[pixel] * weight.values[tap];
                    grad_input.values[pixel] += grad_output.values[at] * weight.values[tap];
                    grad_weight.values[tap] += grad_output.values[at] * input.values[pixel];
                }
            }
        }
        let inputs =
            [("input".into(), input), ("weight".into(), weight), ("bias".into(), bias)].into();
        Self { inputs, sliding, grad_output, output, grad_input, grad_weight }
    }

    fn random(random: &mut Random) -> Self {
        let (channels, filters) = random.pair(1..=9);
        Self::grouped(random, 1, channels, filters)
    }

    /// Each group has so many channels and filters.
    fn grouped(random: &mut Random, groups: usize, channels: usize, filters: usize) -> Self {
        let mut sliding = Sliding::new()
            .stride(random.pair(1..=3))
            .padding(random.pair(0..=3))
            .dilation(random.pair(1..=2))
            .groups(groups);
        if random.within(0..=1) == 1 {
            sliding = sliding.padding_after(random.pair(0..=3));
        }
        let ((h, w), (kh, kw), images) =
            (random.pair(5..=11), random.pair(1..=3), random.within(1..=3));
        Self::new(random, [images, groups * channels, h, w], [groups * filters, kh, kw], sliding)
    }

    fn check(&self) {
        for order in Order::ALL {
            let results =
                run::<f64>(Operator::Conv2d(self.sliding), &self.inputs, &self.grad_output, order);
            let what = format!("{:?}, {:?}, {order:?}", self.grad_input.shape, self.sliding);
            results.outputs["output"].assert_close(&self.output, 1e-11, &what);
            results.grads["input"].assert_close(&self.grad_input, 1e-11, &what);
            results.grads["weight"].assert_close(&self.grad_weight, 1e-11, &what);
        }
    }

    fn check_on(&self, device: &mut impl Device, order: Order) {
        let [input, weight, bias] =
            ["input", "weight", "bias"].map(|name| self.inputs[name].tensor::<f32>(order));
        let mut output = unwritten::<f32>(&self.output.shape, order);
        nn::conv2d_on(device, &input, &weight, Some(&bias), self.sliding, &mut output).unwrap();
        Data::of(&output).assert_close(
            &self.output,
            1e-5,
            &format!("{:?}, {order:?}", self.sliding),
        );
    }
}

#[test]
fn random_geometries_match_naive_loops() {
    let mut random = Random(1);
    (0..25).for_each(|_| Case::random(&mut random).check());
}

#[test]
fn groups_match_naive_loops() {
    let mut random = Random(7);
    for (groups, channels, filters) in
        [(2, 3, 2), (3, 1, 2), (4, 2, 1), (2, 5, 7), (3, 0, 1), (2, 1, 0)]
    {
        (0..2).for_each(|_| Case::grouped(&mut random, groups, channels, filters).check());
    }
}

#[test]
fn depthwise_matches_naive_loops() {
    let mut random = Random(8);
    for level in SimdLevel::available() {
        for groups in [2, 2, 3, 8, 11, 17] {
            level.force(|| Case::grouped(&mut random, groups, 1, 1).check());
        }
    }
    let padded = Sliding::new().padding((2, 3)).groups(3);
    for shape in [[0, 3, 2, 2], [2, 3, 0, 2], [2, 3, 2, 0], [2, 3, 1, 1]] {
        Case::new(&mut random, shape, [3, 3, 5], padded).check();
    }
}

#[test]
fn padding_may_lie_on_one_side_alone() {
    let (after, before) = (Sliding::new().padding_after((1, 2)), Sliding::new().padding((1, 2)));
    for sliding in [after, before.padding_after((0, 0))] {
        assert_eq!(sliding.output_size((4, 5), (2, 3)), (4, 5));
        let case = Case::new(&mut Random(9), [2, 2, 4, 5], [3, 2, 3], sliding);
        case.check();
        case.check_on(&mut Cpu::new(), Order::RowMajor);
    }
}

#[test]
fn several_batches_of_images_share_one_frame() {
    Case::new(&mut Random(2), [5, 2, 14, 13], [2, 3, 2], Sliding::new().padding((1, 2))).check();
}

#[test]
fn windows_deeper_than_a_cache_block() {
    Case::new(&mut Random(3), [1, 37, 5, 6], [14, 3, 3], Sliding::new().padding((1, 1))).check();
}

#[test]
fn no_images_channels_filters_or_pixels() {
    for (input, filters) in
        [([0, 2, 3, 3], 2), ([2, 0, 3, 3], 2), ([2, 2, 3, 3], 0), ([1, 2, 0, 3], 2)]
    {
        Case::new(&mut Random(4), input, [filters, 2, 2], Sliding::new().padding((1, 0))).check();
    }
}

#[test]
fn a_stride_or_dilation_that_is_never_taken_may_be_huge() {
    let sliding = Sliding::new().stride((usize::MAX, 1)).dilation((1, usize::MAX));
    Case::new(&mut Random(5), [2, 2, 3, 3], [2, 2, 1], sliding).check();
    Case::new(&mut Random(5), [2, 2, 3, 3], [2, 2, 1], sliding.groups(2)).check();
}

fn check_device(mut device: impl Device) {
    let mut random = Random(6);
    for order in Order::ALL {
        (0..3).for_each(|_| Case::random(&mut random).check_on(&mut device, order));

        let (input, weight, bias) =
            (random.data(&[2, 3, 19]), random.data(&[5, 19]), random.data(&[5]));
        let term =
            |at: usize, k: usize| input.values[at / 5 * 19 + k] * weight.values[at % 5 * 19 + k];
        let values =
            (0..30).map(|at| bias.values[at % 5] + (0..19).map(|k| term(at, k)).sum::<f64>());
        let expected = Data { shape: vec![2, 3, 5], values: values.collect() };
        let [input, weight, bias] = [input, weight, bias].map(|data| data.tensor::<f32>(order));
        let [mut direct, mut launched] = [(); 2].map(|()| unwritten::<f32>(&expected.shape, order));
        nn::linear(&input, &weight, Some(&bias), &mut direct);
        nn::linear_on(&mut device, &input, &weight, Some(&bias), &mut launched).unwrap();
        Data::of(&direct).assert_close(&expected, 1e-5, "linear");
        Data::of(&launched).assert_close(&expected, 1e-5, "linear_on");
    }
}

#[test]
fn through_the_kernels_on_the_cpu() {
    check_device(Cpu::new());
}

#[cfg(feature = "npu")]
#[test]
fn through_the_kernels_on_the_npu() {
    check_device(tile_algebra::npu::Npu::default());
}
