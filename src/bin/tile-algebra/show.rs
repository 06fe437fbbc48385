//! `tile-algebra show`.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tile_algebra::dynamic::{DynLayout, DynTuple, Picture, PictureError, Value, atoms, evaluate};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// A layout such as '(4,8):(8,1)' or 'Sw<2,0,2> o (4,4):(4,1)', an atom such as sm80_m16n8k16_f16,
    /// a tiled copy such as 'make_tiled_copy((4,8):(8,1), (1,4):(0,1))', or an expression that gives one
    #[arg(allow_hyphen_values = true)]
    layout: String,
    /// Write an SVG to this file in place of the text grid
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Mark the tiles of this shape, such as '(4,2)'
    #[arg(long, value_name = "SHAPE", group = "marking", value_parser = tile_shape)]
    tile: Option<(usize, usize)>,
    /// Mark the threads of this thread layout, as in local_partition
    #[arg(long, value_name = "LAYOUT", group = "marking", value_parser = layout)]
    threads: Option<DynLayout>,
    /// Mark the threads and values of this thread-value layout, as in thread_partition
    #[arg(long, value_name = "LAYOUT", group = "marking", value_parser = layout)]
    thread_values: Option<DynLayout>,
    /// Mark the memory banks, of which there are this many
    #[arg(long, value_name = "COUNT", group = "marking")]
    banks: Option<usize>,
    /// The width of a bank
    #[arg(long, value_name = "BYTES", default_value_t = 4, requires = "banks")]
    bank_bytes: usize,
    /// The width of an element, for finding its bank
    #[arg(long, value_name = "BYTES", default_value_t = 4, requires = "banks")]
    element_bytes: usize,
}

pub fn list_of_atoms() -> String {
    atoms().fold("Atoms:".to_owned(), |list, name| list + "\n  " + &name)
}

pub fn run(arguments: Arguments) -> Outcome {
    let pictures = evaluate(&arguments.layout)?.pictures()?.into_iter();
    let pictures =
        pictures.map(|picture| arguments.mark(picture)).collect::<Result<Vec<_>, _>>()?;
    match arguments.svg {
        Some(path) => fs::write(&path, Picture::stacked_svg(&pictures))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        None => {
            let grids: Vec<String> = pictures.iter().map(Picture::to_string).collect();
            writeln!(io::stdout(), "{}", grids.join("\n\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn mark(&self, picture: Picture) -> Result<Picture, PictureError> {
        if let Some((rows, columns)) = self.tile {
            picture.by_tile(rows, columns)
        } else if let Some(threads) = &self.threads {
            picture.by_thread(threads)
        } else if let Some(thread_values) = &self.thread_values {
            picture.by_thread_value(thread_values)
        } else if let Some(banks) = self.banks {
            picture.by_bank(self.element_bytes, self.bank_bytes, banks)
        } else {
            Ok(picture)
        }
    }
}

/// A layout, or an expression that gives one.
fn layout(text: &str) -> Result<DynLayout, Box<dyn Error + Send + Sync>> {
    match evaluate(text)? {
        Value::Layout(layout) => Ok(layout),
        other => Err(format!("expected a layout `SHAPE:STRIDE`, but found {other}").into()),
    }
}

/// Rows and columns. A single extent counts columns, since a layout of rank 1 is drawn as a row.
fn tile_shape(text: &str) -> Result<(usize, usize), Box<dyn Error + Send + Sync>> {
    match DynLayout::try_col_major(text.parse::<DynTuple>()?)?.mode_sizes_vec()[..] {
        [columns] => Ok((1, columns)),
        [rows, columns] => Ok((rows, columns)),
        _ => Err("expected (ROWS,COLUMNS)".into()),
    }
}
