//! The normalised 224 x 224 image that the network takes.

use std::io::Cursor;
use std::path::Path;

use tile_algebra::prelude::*;
use zune_jpeg::JpegDecoder;

use crate::{Images, Result};

const SIZE: usize = 224;
/// The preprocessing that the weights' `config.json` asks for.
const CROP: f32 = 0.95;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const MOST_PIXELS: usize = 1 << 27;

pub fn pattern() -> Result<Images> {
    Ok(Owned::from_fn(row_major((1, 3, SIZE, SIZE)), |(_, c, h, w)| {
        (((3 * h + 7 * w + 31 * c + h * w / 16) % 64) as f32 - 32.0) / 16.0
    })?)
}

/// Takes the central square and resizes it, which is a matrix product on each side.
pub fn from_file(path: &Path) -> Result<Images> {
    let (bytes, height, width) = decode(&std::fs::read(path)?)?;
    let samples = bytes.len().checked_div(height * width).ok_or("the image has no pixels")?;
    // A stride of zero repeats a grey value as red, green and blue.
    let strides = (isize::from(samples >= 3), (width * samples) as isize, samples as isize);
    let planes = View::new(&bytes, Layout::new((3, height, width), strides))?.cast::<f32>();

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

/// Interleaved 8-bit samples, the height and the width.
fn decode(file: &[u8]) -> Result<(Vec<u8>, usize, usize)> {
    let checked = |height: usize, width: usize| match height.saturating_mul(width) {
        ..=MOST_PIXELS => Ok((height, width)),
        _ => Err(format!("{width} x {height} is more than {MOST_PIXELS} pixels")),
    };
    if file.starts_with(b"\x89PNG") {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info()?;
        checked(reader.info().height as usize, reader.info().width as usize)?;
        let mut bytes = vec![0; reader.output_buffer_size().ok_or("the image is too large")?];
        let frame = reader.next_frame(&mut bytes)?;
        bytes.truncate(frame.buffer_size());
        Ok((bytes, frame.height as usize, frame.width as usize))
    } else if file.starts_with(b"\xff\xd8") {
        let mut decoder = JpegDecoder::new(Cursor::new(file));
        let one_line = |error: zune_jpeg::errors::DecodeErrors| error.to_string().trim().to_owned();
        decoder.decode_headers().map_err(one_line)?;
        let (width, height) = decoder.dimensions().ok_or("the image has no size")?;
        let (height, width) = checked(height, width)?;
        Ok((decoder.decode().map_err(one_line)?, height, width))
    } else {
        Err("neither a PNG nor a JPEG file".into())
    }
}
