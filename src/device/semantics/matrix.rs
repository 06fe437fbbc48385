//! Matrix products and the unfolding of feature maps.

use std::vec;
use std::vec::Vec;

use super::{Storage, numbers};
#[cfg(feature = "cpu")]
use crate::cpu::simd;
use crate::device::backend::{Block, Region};
use crate::device::{ElementType, Img2Col};

/// The elements along `k` that share an MX scale.
const SCALE_GROUP: usize = 32;

/// A sum of this many products of `i8` values is exact in `f32`: each is at most 2¹⁴.
const EXACT_I8_TERMS: usize = 1024;

/// `sum += lhs · rhs`, with each group of terms scaled if there are scales.
pub(super) fn accumulate(
    sum: &mut Block,
    lhs: &Block,
    rhs: &Block,
    scales: Option<(Block, Block)>,
) {
    let (a, b, depth, columns) =
        (numbers::to_f32(lhs), numbers::to_f32(rhs), lhs.columns, rhs.columns);
    let part = |start: usize, terms: usize| {
        let mut part = vec![0.0; lhs.rows * columns];
        add_product(
            &mut part,
            &a[start..],
            depth,
            &b[start * columns..][..terms * columns],
            columns,
        );
        part
    };
    if let Some((left, right)) = scales {
        let (left, right) = (numbers::to_f32(&left), numbers::to_f32(&right));
        let groups = depth / SCALE_GROUP;
        for group in 0..groups {
            let part = part(group * SCALE_GROUP, SCALE_GROUP);
            for (index, (total, x)) in sum.values_mut::<f32>().iter_mut().zip(part).enumerate() {
                // Either scale alone may overflow `f32`.
                let scale = f64::from(left[index / columns * groups + group])
                    * f64::from(right[group * columns + index % columns]);
                *total += (f64::from(x) * scale) as f32;
            }
        }
    } else if sum.element == ElementType::I32 {
        for start in (0..depth).step_by(EXACT_I8_TERMS) {
            let part = part(start, EXACT_I8_TERMS.min(depth - start));
            sum.values_mut::<i32>()
                .iter_mut()
                .zip(part)
                .for_each(|(total, x)| *total = total.wrapping_add(x as i32));
        }
    } else {
        add_product(sum.values_mut(), &a, depth, &b, columns);
    }
}

/// `c += a · b` for row-major matrices. Nothing is fused, so wider vectors change no result.
fn add_product(c: &mut [f32], a: &[f32], a_pitch: usize, b: &[f32], columns: usize) {
    #[cfg(feature = "cpu")]
    simd::vectorize_narrow(
        simd::arch(),
        #[inline(always)]
        move || add_in_blocks(c, a, a_pitch, b, columns),
    );
    #[cfg(not(feature = "cpu"))]
    add_in_blocks(c, a, a_pitch, b, columns);
}

/// The compiler keeps such a block in vector registers on any target.
#[inline(always)]
fn add_in_blocks(c: &mut [f32], a: &[f32], a_pitch: usize, b: &[f32], columns: usize) {
    const ROWS: usize = 4;
    const LANES: usize = 8;
    let (rows, depth) = (c.len() / columns, b.len() / columns);
    let mut strip: Vec<[f32; LANES]> = vec![[0.0; LANES]; depth];
    for left in (0..columns).step_by(LANES) {
        let width = LANES.min(columns - left);
        strip
            .iter_mut()
            .zip(b.chunks(columns))
            .for_each(|(lanes, row)| lanes[..width].copy_from_slice(&row[left..][..width]));
        for top in (0..rows).step_by(ROWS) {
            let factors: [&[f32]; ROWS] =
                core::array::from_fn(|i| &a[(top + i).min(rows - 1) * a_pitch..][..depth]);
            let mut block = [[0.0; LANES]; ROWS];
            for k in 0..depth {
                for i in 0..ROWS {
                    let (x, y, s) = (factors[i][k], &strip[k], &block[i]);
                    // Spelled out because unoptimised builds, as in tests, pay for every loop.
                    block[i] = [
                        s[0] + x * y[0],
                        s[1] + x * y[1],
                        s[2] + x * y[2],
                        s[3] + x * y[3],
                        s[4] + x * y[4],
                        s[5] + x * y[5],
                        s[6] + x * y[6],
                        s[7] + x * y[7],
                    ];
                }
            }
            for (row, sums) in c[top * columns..].chunks_mut(columns).zip(block) {
                row[left..][..width].iter_mut().zip(sums).for_each(|(total, x)| *total += x);
            }
        }
    }
}

/// The block at `origin` of the unfolded map. See [`Pipe::img2col`](crate::device::Pipe::img2col) for the law.
pub(super) fn img2col(
    map: &Region,
    [height, width]: [usize; 2],
    window: &Img2Col,
    [first_row, first_column]: [usize; 2],
    [_, rows, columns]: [usize; 3],
    storage: &mut dyn Storage,
) -> Block {
    let (c0, bytes) = (map.element.c0(), map.element.unpacked_bytes());
    let taps = window.filter.0 * window.filter.1;
    let output_width = window.positions((height, width)).1;

    // Only the strips of channels that the block mentions are read.
    let first_channel = first_column / (taps * c0) * c0;
    let channels =
        map.extent[2].min((first_column + columns).div_ceil(taps * c0) * c0) - first_channel;
    let origin = [map.origin[0], map.origin[1], map.origin[2] + first_channel];
    let pixels = storage.read(&Region { origin, extent: [1, map.extent[1], channels], ..*map });

    let mut block = Block::zeros(map.element, rows, columns);
    for column in (0..columns).step_by(c0) {
        let strip = (first_column + column) / c0;
        let (channel, tap) = (strip / taps * c0 - first_channel, strip % taps);
        let (down, across) =
            (tap / window.filter.1 * window.dilation.0, tap % window.filter.1 * window.dilation.1);
        let length = c0.min(columns - column).min(channels - channel) * bytes;
        for row in 0..rows {
            let position = first_row + row;
            let y =
                (position / output_width * window.stride.0 + down).wrapping_sub(window.pad_rows.0);
            let x = (position % output_width * window.stride.1 + across)
                .wrapping_sub(window.pad_columns.0);
            if y < height && x < width {
                block.row_mut(row)[column * bytes..][..length]
                    .copy_from_slice(&pixels.row(y * width + x)[channel * bytes..][..length]);
            }
        }
    }
    block
}
