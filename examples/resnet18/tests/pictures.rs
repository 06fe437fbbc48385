//! How the program reads its picture, on files that are made here.

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{ExtendedColorType, ImageEncoder, Rgb, RgbImage};

#[path = "../src/picture.rs"]
mod picture;

const WIDTH: u32 = 32;
const HEIGHT: u32 = 16;

/// Red grows to the right, and green downwards.
fn upright(x: u32, y: u32) -> Rgb<u8> {
    Rgb([(x * 8) as u8, (y * 16) as u8, 90])
}

/// The PNG and the JPEG file of a camera that was held in one of EXIF's eight orientations.
fn files(orientation: u8) -> [Vec<u8>; 2] {
    let (right, bottom) = (WIDTH - 1, HEIGHT - 1);
    let (width, height) = if orientation < 5 { (WIDTH, HEIGHT) } else { (HEIGHT, WIDTH) };
    let stored = RgbImage::from_fn(width, height, |x, y| match orientation {
        1 => upright(x, y),
        2 => upright(right - x, y),
        3 => upright(right - x, bottom - y),
        4 => upright(x, bottom - y),
        5 => upright(y, x),
        6 => upright(right - y, x),
        7 => upright(right - y, bottom - x),
        _ => upright(y, bottom - x),
    });
    fn write(mut encoder: impl ImageEncoder, stored: &RgbImage, orientation: u8) {
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]];
        encoder.set_exif_metadata(exif.concat()).unwrap();
        encoder
            .write_image(stored, stored.width(), stored.height(), ExtendedColorType::Rgb8)
            .unwrap();
    }
    let [mut png, mut jpeg] = [Vec::new(), Vec::new()];
    write(PngEncoder::new(&mut png), &stored, orientation);
    write(JpegEncoder::new_with_quality(&mut jpeg, 95), &stored, orientation);
    [png, jpeg]
}

fn is_upright(picture: &RgbImage) -> bool {
    let is_close = |a: Rgb<u8>, b: Rgb<u8>| a.0.iter().zip(b.0).all(|(a, b)| a.abs_diff(b) <= 8);
    picture.dimensions() == (WIDTH, HEIGHT)
        && picture.enumerate_pixels().all(|(x, y, &pixel)| is_close(pixel, upright(x, y)))
}

#[test]
fn every_orientation_is_turned_upright() {
    for orientation in 1..=8 {
        for file in files(orientation) {
            assert!(is_upright(&picture::decode(&file).unwrap()), "orientation {orientation}");
        }
    }
}

#[test]
fn a_file_that_lacks_pixels_is_refused() {
    for file in files(1) {
        let whole = picture::decode(&file).unwrap();
        for length in 0..file.len() {
            let cut = picture::decode(&file[..length]).ok();
            assert!(cut.is_none_or(|cut| cut == whole), "{length} of {} bytes", file.len());
        }
    }
}

/// A phone appends a video or a depth map.
#[test]
fn data_after_the_picture_is_ignored() {
    for file in files(6) {
        let longer = [&file[..], b"\0\0\0\x18ftypmp42\xff\xda\0\0"].concat();
        assert!(is_upright(&picture::decode(&longer).unwrap()));
    }
}
