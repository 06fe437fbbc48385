//! Reads a PNG or JPEG file.

use std::error::Error;
use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

const MOST_PIXELS: u64 = 1 << 27;

/// The picture in a file, turned upright as its EXIF data says.
pub fn decode(file: &[u8]) -> Result<RgbImage, Box<dyn Error>> {
    let format = match image::guess_format(file) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
        _ => return Err("neither a PNG nor a JPEG file".into()),
    };
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        return Err(format!("{width} x {height} is more than {MOST_PIXELS} pixels").into());
    }
    if format == ImageFormat::Jpeg {
        // `image` paints what a JPEG file lacks grey, and has no option to refuse it.
        let strict = DecoderOptions::default()
            .set_strict_mode(true)
            .set_max_width(usize::MAX)
            .set_max_height(usize::MAX);
        JpegDecoder::new_with_options(Cursor::new(file), strict)
            .decode()
            .map_err(|error| format!("the file is truncated or damaged: {error}"))?;
    }
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgb8())
}
