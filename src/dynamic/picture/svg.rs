//! A picture as an SVG document.

use alloc::format;
use alloc::string::String;
use core::fmt::{self, Write};

use super::{Picture, last_number_width};

/// In pixels, for a 12-pixel monospace font.
const CHARACTER_WIDTH: usize = 8;
const LINE_HEIGHT: usize = 14;
const PADDING: usize = 10;

impl Picture {
    /// The picture as an SVG document.
    ///
    /// Marked cells take the colour of their tile, thread or bank. Without marks, cells darken with
    /// their offset, which shows the order in memory.
    #[must_use]
    pub fn to_svg(&self) -> String {
        Self::stacked_svg(core::slice::from_ref(self))
    }

    /// One SVG document of several pictures, each below the last.
    ///
    /// ```
    /// use tile_algebra::dynamic::{Picture, evaluate};
    /// let svg = Picture::stacked_svg(&evaluate("ldmatrix_x1")?.pictures()?);
    /// assert!(svg.contains("Source of ldmatrix_x1") && svg.contains("Destination of ldmatrix_x1"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn stacked_svg(pictures: &[Self]) -> String {
        let (mut body, mut width, mut height) = (String::new(), 0, 0);
        for picture in pictures {
            let (right, bottom) =
                picture.write_svg(&mut body, height).expect("writing to a string cannot fail");
            (width, height) = (width.max(right), bottom);
        }
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="monospace" font-size="12" text-anchor="middle">
<rect width="{width}" height="{height}" fill="white"/>
{body}</svg>
"#
        )
    }

    /// Draws from `start` pixels down, and gives the right and the bottom edge.
    fn write_svg(&self, svg: &mut String, start: usize) -> Result<(usize, usize), fmt::Error> {
        let (digits, letters) = self.text_widths();
        let cell_width = digits.max(letters).max(2) * CHARACTER_WIDTH + PADDING;
        let cell_height = if letters == 0 { 1 } else { 2 } * LINE_HEIGHT + PADDING;
        let left = last_number_width(self.rows) * CHARACTER_WIDTH + 2 * PADDING;
        let top = start + 2 * (LINE_HEIGHT + PADDING);
        let title_end = PADDING + self.title.len() * CHARACTER_WIDTH;
        let width = (left + self.columns * cell_width).max(title_end) + PADDING;
        let height = top + self.rows * cell_height + PADDING;

        let title = self.title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let baseline = start + PADDING + LINE_HEIGHT - 2;
        writeln!(svg, r#"<text x="{PADDING}" y="{baseline}" text-anchor="start">{title}</text>"#)?;
        for column in 0..self.columns {
            let x = left + column * cell_width + cell_width / 2;
            writeln!(svg, r#"<text x="{x}" y="{}" fill="gray">{column}</text>"#, top - 6)?;
        }

        let offsets = || self.cells.iter().map(|cell| cell.offset);
        let (lowest, highest) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        for row in 0..self.rows {
            let y = top + row * cell_height;
            let (x, middle) = (left - 6, y + cell_height / 2 + 4);
            writeln!(
                svg,
                r#"<text x="{x}" y="{middle}" fill="gray" text-anchor="end">{row}</text>"#
            )?;
            for (column, cell) in self.row(row).enumerate() {
                let x = left + column * cell_width;
                let fill = match &cell.mark {
                    Some(mark) => group_colour(mark.group),
                    None if letters > 0 => WHITE,
                    None => shade(cell.offset.abs_diff(lowest), highest.abs_diff(lowest)),
                };
                write!(
                    svg,
                    r##"<rect x="{x}" y="{y}" width="{cell_width}" height="{cell_height}" fill="#{fill:06x}" stroke="gray"/>"##
                )?;
                let (x, y) = (x + cell_width / 2, y + LINE_HEIGHT + 2);
                write!(svg, r#"<text x="{x}" y="{y}">{}</text>"#, cell.offset)?;
                if let Some(mark) = &cell.mark {
                    let (y, label) = (y + LINE_HEIGHT, &mark.label);
                    write!(svg, r#"<text x="{x}" y="{y}" font-weight="bold">{label}</text>"#)?;
                }
                svg.push('\n');
            }
        }
        Ok((width, height))
    }
}

const WHITE: u32 = 0xff_ff_ff;

fn rgb([red, green, blue]: [u32; 3]) -> u32 {
    red << 16 | green << 8 | blue
}

/// From white at 0 to a blue at `span` on which black text is still legible.
fn shade(distance: usize, span: usize) -> u32 {
    rgb([150, 90, 20].map(|drop| 255 - (drop * distance as u128 / span.max(1) as u128) as u32))
}

/// A pale colour. Hues step by the golden angle, so that groups with nearby numbers differ.
fn group_colour(group: usize) -> u32 {
    let hue = (group % 360 * 137 + 210) as u32 % 360;
    let darkest = [150, 185, 125][group / 8 % 3];
    rgb([0, 120, 240].map(|primary| {
        let apart = hue.abs_diff(primary).min(360 - hue.abs_diff(primary));
        255 - (255 - darkest) * (apart.clamp(60, 120) - 60) / 60
    }))
}
