//! The pictures of the calculator's values.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::{Picture, PictureError};
use crate::dynamic::threads::AXES;
use crate::dynamic::{DynCopyAtom, DynLayout, Value};

impl Value {
    /// What `tile-algebra show` draws: one picture of a layout or a tiled copy, and one of each operand
    /// of an atom. The cells of the last two are marked as by [`Picture::by_thread_value`].
    ///
    /// # Errors
    /// If the value is none of those or has basis strides, or as for [`Picture::new`].
    ///
    /// ```
    /// let pictures = tile_algebra::dynamic::evaluate("sm80_m16n8k16_f16")?.pictures()?;
    /// assert!(pictures[2].to_string().starts_with("C of sm80_m16n8k16_f16 (M x N)"));
    /// assert!(pictures[2].to_string().contains("33  T5V0"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn pictures(&self) -> Result<Vec<Picture>, PictureError> {
        match self {
            Self::MmaAtom(atom) => {
                let operands = ["A", "B", "C"].into_iter().zip(AXES).zip(atom.operands());
                let pictures = operands.map(|((operand, axes), thread_values)| {
                    let [down, across] = axes.map(|axis| ["M", "N", "K"][axis]);
                    let tile = DynLayout::try_col_major(axes.map(|axis| atom.shape()[axis]))?;
                    owners(format!("{operand} of {atom} ({down} x {across})"), &tile, thread_values)
                });
                pictures.collect()
            }
            Self::CopyAtom(atom) => {
                let sides = [("Source", atom.source()), ("Destination", atom.destination())];
                sides
                    .into_iter()
                    .map(|(side, thread_values)| side_of(atom, side, thread_values))
                    .collect()
            }
            Self::TiledCopy(copy) => {
                let tile = DynLayout::try_col_major(copy.tile())?;
                Ok([owners(copy.to_string(), &tile, copy.thread_values())?].into())
            }
            _ => {
                let layout = self.as_composed().ok_or(PictureError::NoLayout)?;
                let offset = |index| layout.offset_at(index).map_err(|reason| reason.of("show"));
                Ok([Picture::from_offsets(
                    self.to_string(),
                    &layout.layout().mode_sizes_vec(),
                    &offset,
                )?]
                .into())
            }
        }
    }
}

/// The elements in rows of 8, as `ldmatrix` numbers them.
fn side_of(
    atom: &DynCopyAtom,
    side: &str,
    thread_values: &DynLayout,
) -> Result<Picture, PictureError> {
    let size = thread_values.cosize();
    let columns = if size.is_multiple_of(8) { 8 } else { size };
    let tile = DynLayout::try_row_major((size / columns, columns))?;
    owners(format!("{side} of {atom}"), &tile, &tile.right_inverse().try_compose(thread_values)?)
}

fn owners(
    title: String,
    tile: &DynLayout,
    thread_values: &DynLayout,
) -> Result<Picture, PictureError> {
    // Where all threads share the tile, the first one alone is marked.
    let threads = thread_values.try_mode(0)?;
    let threads = if threads.cosize() == 1 { threads.filter() } else { threads };
    let thread_values = DynLayout::try_from_modes(&[threads, thread_values.try_mode(1)?])?;
    Picture { title, ..Picture::new(tile)? }.by_thread_value(&thread_values)
}
