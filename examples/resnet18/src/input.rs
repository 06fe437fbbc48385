//! The normalised 224 x 224 image that the network takes.

use std::path::Path;

use tile_algebra::prelude::*;

use crate::{Images, Result, picture};

const SIZE: usize = 224;
/// The preprocessing that the weights' `config.json` asks for.
const CROP: f32 = 0.95;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

pub fn pattern() -> Result<Images> {
    Ok(Owned::from_fn(row_major((1, 3, SIZE, SIZE)), |(_, c, h, w)| {
        (((3 * h + 7 * w + 31 * c + h * w / 16) % 64) as f32 - 32.0) / 16.0
    })?)
}

/// Takes the central square and resizes it, which is a matrix product on each side.
pub fn from_file(path: &Path) -> Result<Images> {
    let picture = picture::decode(&std::fs::read(path)?)?;
    let (height, width) = (picture.height() as usize, picture.width() as usize);
    let planes =
        View::new(&picture, layout!((3, height, width):(1, { 3 * width }, 3)))?.cast::<f32>();

    let side = height.min(width) as f32 * CROP;
    let resized = bicubic(height, side)?.matmul(&planes).matmul(&bicubic(width, side)?.transpose());
    Ok(Owned::from_fn(row_major((1, 3, SIZE, SIZE)), |(_, c, h, w)| {
        (resized[(c, h, w)].clamp(0.0, 255.0) / 255.0 - MEAN[c]) / DEVIATION[c]
    })?)
}

/// The weights that resample the middle `side` of `length` pixels, a row for each new pixel.
fn bicubic(length: usize, side: f32) -> Result<Owned<f32, impl PlainLayout>> {
    let step = side / SIZE as f32;
    let mut weights = Owned::from_fn(row_major((SIZE, length)), |(new, old)| {
        let centre = (length as f32 - side) / 2.0 + (new as f32 + 0.5) * step;
        match (old as f32 + 0.5 - centre).abs() / step.max(1.0) {
            x @ ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            x @ ..2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
            _ => 0.0,
        }
    })?;
    let totals = weights.sum_to((SIZE, 1));
    weights /= &totals;
    Ok(weights)
}
