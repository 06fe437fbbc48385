//! The pools against naive loops, with enough planes to fill several blocks and threads.

use tile_algebra::nn::{self, Sliding};
use tile_algebra::prelude::*;

use crate::support::{Data, Order, Random, unwritten};

/// The output and the input's gradient. `window` lists the rows and the columns under an output, and
/// `weights` what each value in it counts for.
fn naive(
    input: &Data,
    grad: &Data,
    window: impl Fn(usize, usize) -> [Vec<usize>; 2],
    weights: impl Fn(&[f64]) -> Vec<f64>,
) -> [Data; 2] {
    let ([height, width], [down, across]) =
        ([input.shape[2], input.shape[3]], [grad.shape[2], grad.shape[3]]);
    let [mut output, mut grad_input] = [grad, input].map(|like| Data::filled(&like.shape, 0.0));
    for at in 0..grad.values.len() {
        let (plane, [rows, columns]) =
            (at / across / down, window(at / across % down, at % across));
        let starts = rows.iter().map(|row| (plane * height + row) * width);
        let pixels: Vec<_> =
            starts.flat_map(|start| columns.iter().map(move |c| start + c)).collect();
        let values: Vec<_> = pixels.iter().map(|&pixel| input.values[pixel]).collect();
        for (pixel, weight) in pixels.into_iter().zip(weights(&values)) {
            output.values[at] += weight * input.values[pixel];
            grad_input.values[pixel] += weight * grad.values[at];
        }
    }
    [output, grad_input]
}

/// Random shapes, two with too few planes to fill lanes, and one that is shared among threads.
fn shapes(random: &mut Random) -> Vec<[usize; 4]> {
    let mut shape = |_| [1..=5, 1..=19, 5..=9, 5..=9].map(|range| random.within(range));
    (0..24).map(&mut shape).chain([[1, 1, 6, 7], [2, 1, 7, 5], [3, 21, 40, 37]]).collect()
}

fn in_each_order_and_level(case: usize, test: impl Fn(Order)) {
    for (turn, level) in SimdLevel::available().enumerate() {
        level.force(|| test(Order::ALL[(case + turn) % Order::ALL.len()]));
    }
}

#[test]
fn max_pool_agrees_with_loops() {
    let mut random = Random(11);
    for (case, shape @ [n, c, h, w]) in shapes(&mut random).into_iter().enumerate() {
        let (size, stride, dilation) = (random.pair(1..=3), random.pair(1..=3), random.pair(1..=2));
        let mut padding = (random.within(0..=size.0 / 2), random.within(0..=size.1 / 2));
        let mut sliding = Sliding::new().stride(stride).padding(padding).dilation(dilation);
        if case % 2 == 1 {
            let mut side = || (random.within(0..=size.0 - 1), random.within(0..=size.1 - 1));
            padding = side();
            sliding = sliding.padding(padding).padding_after(side());
        }
        let (down, across) = sliding.output_size((h, w), size);
        let (mut input, grad) = (random.data(&shape), random.data(&[n, c, down, across]));
        // Coarse values make ties.
        input.values.iter_mut().for_each(|value| *value = (*value * 3.0).round());

        let taps = |start: usize, count: usize, step: usize, padding: usize, end: usize| {
            let taps = (0..count).filter_map(|tap| (start + tap * step).checked_sub(padding));
            taps.filter(|&tap| tap < end).collect()
        };
        let window = |row, column| {
            let rows = taps(row * stride.0, size.0, dilation.0, padding.0, h);
            [rows, taps(column * stride.1, size.1, dilation.1, padding.1, w)]
        };
        let expected = naive(&input, &grad, window, |values| {
            let winner = values.iter().position(|value| values.iter().all(|other| value >= other));
            (0..values.len()).map(|tap| f64::from(Some(tap) == winner)).collect()
        });
        in_each_order_and_level(case, |order| {
            let (input, mut output) = (input.tensor::<f64>(order), unwritten(&grad.shape, order));
            let mut grad_input = unwritten(&shape, order);
            nn::max_pool2d(&input, size, sliding, &mut output);
            nn::max_pool2d_backward(&grad.tensor(order), &input, size, sliding, &mut grad_input);
            Data::of(&output).assert_close(&expected[0], 0.0, "output");
            Data::of(&grad_input).assert_close(&expected[1], 1e-12, "gradient");
        });
    }
}

#[test]
fn average_pool_agrees_with_loops() {
    let mut random = Random(12);
    for (case, shape @ [n, c, h, w]) in shapes(&mut random).into_iter().enumerate() {
        let (down, across) = if case % 5 == 0 { (1, 1) } else { random.pair(1..=11) };
        let (input, grad) = (random.data(&shape), random.data(&[n, c, down, across]));
        let share = |i: usize, count: usize, size: usize| {
            (i * size / count..((i + 1) * size).div_ceil(count)).collect()
        };
        let window = |row, column| [share(row, down, h), share(column, across, w)];
        let expected =
            naive(&input, &grad, window, |values| vec![1.0 / values.len() as f64; values.len()]);
        in_each_order_and_level(case, |order| {
            let (mut output, mut grad_input) =
                (unwritten(&grad.shape, order), unwritten(&shape, order));
            nn::adaptive_avg_pool2d(&input.tensor::<f32>(order), &mut output);
            nn::adaptive_avg_pool2d_backward(&grad.tensor::<f32>(order), &mut grad_input);
            Data::of(&output).assert_close(&expected[0], 1e-6, "output");
            Data::of(&grad_input).assert_close(&expected[1], 1e-5, "gradient");
        });
    }
}

#[test]
fn no_outputs_give_a_gradient_of_zero() {
    let mut grad_input = unwritten::<f32>(&[1, 2, 2, 2], Order::RowMajor);
    nn::adaptive_avg_pool2d_backward(&unwritten(&[1, 2, 0, 3], Order::RowMajor), &mut grad_input);
    assert_eq!(grad_input.storage(), [0.0; 8]);
}

#[test]
fn a_window_of_nothing_but_padding_has_no_winner() {
    let (pixel, sliding) =
        (row_major((1, 1, 1, 1)), Sliding::new().padding((0, 1)).dilation((1, 2)));
    let (one, mut result) = (View::new(&[1.0], pixel).unwrap(), Owned::zeros(pixel).unwrap());
    nn::max_pool2d(&one, (1, 2), sliding, &mut result);
    assert_eq!(result[0], f32::NEG_INFINITY);
    nn::max_pool2d_backward(&one, &one, (1, 2), sliding, &mut result);
    assert_eq!(result[0], 0.0);
}
