//! Matrix products, and the unfolding of feature maps.

use half::{bf16, f16};
use smallvec::SmallVec;

use super::buffers::Sources;
use super::transfer::fill;
use super::{Buffers, Workspace, copy_any};
use crate::compute::mat::{AnyMut, AnyRef};
use crate::compute::mma::{mma, mma_scaled};
use crate::isa::{ElementType, Img2Col, Init, Product, Region};

pub(super) fn multiply(
    product: Option<&Product>,
    init: Init,
    target: &Region,
    buffers: &mut Buffers<'_>,
    workspace: &mut Workspace,
) {
    let mut regions = SmallVec::<[Region; 6]>::new();
    match init {
        Init::Zero => {}
        Init::Accumulate => regions.push(*target),
        Init::Bias(bias) => regions.push(bias),
    }
    let quantized = product.and_then(|product| buffers.transposed_scaled(&product.rhs));
    if let Some(product) = product {
        regions.extend(product.regions().take(if quantized.is_some() { 1 } else { usize::MAX }));
    }
    buffers.update(target, regions.iter(), true, |sources, mut sums| {
        if let Init::Bias(bias) = init {
            copy_any(sources.get(&bias).broadcast(sums.extent()), sums.reborrow());
        }
        let accumulate = !matches!(init, Init::Zero);
        match (product, quantized) {
            (Some(Product { lhs, .. }), Some(weights)) => {
                let (sums, rows, packed) = (sums.bits(), sources.get(lhs), &mut workspace.packed);
                match lhs.element {
                    ElementType::F16 => {
                        mma_scaled::<f16>(sums, rows.bits(), weights, accumulate, packed)
                    }
                    ElementType::Bf16 => {
                        mma_scaled::<bf16>(sums, rows.bits(), weights, accumulate, packed)
                    }
                    _ => mma_scaled::<f32>(sums, rows.bits(), weights, accumulate, packed),
                }
            }
            (Some(product), None) => add_product(product, sources, sums, accumulate, workspace),
            (None, _) if !accumulate => fill(0, sums),
            (None, _) => {}
        }
    });
}

fn add_product(
    product: &Product,
    sources: &Sources<'_, '_>,
    sums: AnyMut<'_>,
    accumulate: bool,
    workspace: &mut Workspace,
) {
    let (lhs, rhs, packed) =
        (sources.get(&product.lhs), sources.get(&product.rhs), &mut workspace.packed);
    match product.lhs.element {
        ElementType::F32 => mma::<f32>(sums.bits(), lhs.bits(), rhs.bits(), accumulate, packed),
        ElementType::F16 => mma::<f16>(sums.bits(), lhs.bits(), rhs.bits(), accumulate, packed),
        ElementType::Bf16 => mma::<bf16>(sums.bits(), lhs.bits(), rhs.bits(), accumulate, packed),
        ElementType::I8 => mma::<i8>(sums.bits(), lhs.bits(), rhs.bits(), accumulate, packed),
        #[cfg(feature = "fp8")]
        _ => add_narrow_product(product, sources, sums, accumulate, workspace),
        #[cfg(not(feature = "fp8"))]
        other => unreachable!("the typed interface does not multiply {other}"),
    }
}

/// The product of fp8 or fp4 factors, with each group of terms scaled if there are scales.
#[cfg(feature = "fp8")]
fn add_narrow_product(
    product: &Product,
    sources: &Sources<'_, '_>,
    mut sums: AnyMut<'_>,
    accumulate: bool,
    Workspace { packed, staging: [left, right, part], .. }: &mut Workspace,
) {
    use super::microfloats::{values, widen};
    use crate::compute::mat::MatRef;

    /// The elements along `k` that share an MX scale.
    const GROUP: usize = 32;

    let widened = [(&product.lhs, left), (&product.rhs, right)].map(|(region, storage)| {
        let mut wide = storage.matrix(ElementType::F32.info(), region.matrix()).bits();
        widen(region.element, sources.get(region).bits(), wide.reborrow());
        wide
    });
    let [lhs, rhs]: [MatRef<'_, f32>; 2] = widened.each_ref().map(|wide| wide.as_ref());
    let Some((left, right)) = product.scales else {
        return mma::<f32>(sums.bits(), lhs, rhs, accumulate, packed);
    };
    if !accumulate {
        fill(0, sums.reborrow());
    }
    let (extent @ [rows, columns], mut sums) = (sums.extent(), sums.bits::<f32>());
    let mut part = part.matrix(ElementType::F32.info(), extent).bits::<f32>();
    let (left, right) = (sources.get(&left).bits::<u8>(), sources.get(&right).bits::<u8>());
    let scales = values(ElementType::ScaleE8M0);
    // Either scale alone may overflow `f32`.
    let scale = |code: &u8| f64::from(scales[usize::from(*code)]);
    for group in 0..lhs.columns() / GROUP {
        let (lhs, rhs) = (
            lhs.slice([0, group * GROUP], [rows, GROUP]),
            rhs.slice([group * GROUP, 0], [GROUP, columns]),
        );
        mma::<f32>(part.reborrow(), lhs, rhs, false, packed);
        for row in 0..rows {
            let (terms, factor) = (part.as_ref().row(row), scale(left.get([row, group])));
            for (column, (sum, &term)) in sums.row_mut(row).iter_mut().zip(terms).enumerate() {
                *sum += (f64::from(term) * (factor * scale(right.get([group, column])))) as f32;
            }
        }
    }
}

/// The bytes of the channels that img2col takes from a pixel at a time.
const STRIP: usize = 32;

/// Writes the block at `origin` of the unfolded map. `Pipe::img2col` has the law.
pub(super) fn img2col(
    map: AnyRef<'_>,
    [height, width]: [usize; 2],
    window: &Img2Col,
    [first_row, first_column]: [usize; 2],
    to: AnyMut<'_>,
) {
    let (first_strip, (filter_height, filter_width)) =
        (first_column * map.element().size() / STRIP, window.filter);
    let (taps, output_width) = (filter_height * filter_width, window.positions((height, width)).1);
    let (map, mut to) = (map.bytes(), to.bytes());
    let (mut row, length) = (0, to.columns());
    // The windows of one output row at a time: under each tap their pixels are evenly spaced.
    while row < to.rows() {
        let (y, x) = ((first_row + row) / output_width, (first_row + row) % output_width);
        let count = (output_width - x).min(to.rows() - row);
        for (strip, start) in (first_strip..).zip((0..length).step_by(STRIP)) {
            let (channel, tap) = (strip / taps * STRIP, strip % taps);
            let down = (y * window.stride.0 + tap / filter_width * window.dilation.0)
                .wrapping_sub(window.pad_rows.0);
            let across = x * window.stride.1 + tap % filter_width * window.dilation.1;
            // The windows whose tap lies left of the map, and left of its right edge.
            let before =
                |edge: usize| edge.saturating_sub(across).div_ceil(window.stride.1).min(count);
            let left = window.pad_columns.0;
            let inside = if down < height { before(left)..before(left + width) } else { 0..0 };
            let wide = STRIP.min(length - start);
            let (above, rest) =
                to.reborrow().slice([row, start], [count, wide]).split_rows(inside.start);
            let (within, below) = rest.split_rows(inside.len());
            let (mut within, beyond) = within.split_columns(wide.min(map.columns() - channel));
            for mut zeros in [above, below, beyond].into_iter().filter(|zeros| zeros.columns() > 0)
            {
                (0..zeros.rows()).for_each(|row| zeros.row_mut(row).fill(0));
            }
            if inside.is_empty() {
                continue;
            }
            let first = down * width + across + inside.start * window.stride.1 - left;
            let pixels = map.slice([first, channel], [map.rows() - first, within.columns()]);
            for position in 0..within.rows() {
                let (pixel, place) =
                    (pixels.row(position * window.stride.1), within.row_mut(position));
                match (pixel.first_chunk::<STRIP>(), place.first_chunk_mut()) {
                    (Some(pixel), Some(place)) => *place = *pixel,
                    _ => place.copy_from_slice(pixel),
                }
            }
        }
        row += count;
    }
}
