//! `tile-algebra show`.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tile_algebra::dynamic::{DynLayout, DynTuple, Picture, Value, evaluate};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// A layout such as '(4,8):(8,1)' or 'Sw<2,0,2> o (4,4):(4,1)', or an expression that gives one
    #[arg(allow_hyphen_values = true)]
    layout: String,
    /// Write an SVG to this file in place of the text grid
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Mark the tiles of this shape, such as '(4,2)'
    #[arg(long, value_name = "SHAPE", group = "marking", value_parser = tile_shape)]
    tile: Option<(usize, usize)>,
    /// Mark the threads of this thread layout, as in local_partition
    #[arg(long, value_name = "LAYOUT", group = "marking")]
    threads: Option<DynLayout>,
    /// Mark the threads and values of this thread-value layout, as in thread_partition
    #[arg(long, value_name = "LAYOUT", group = "marking")]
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

pub fn run(arguments: Arguments) -> Outcome {
    let mut picture = match evaluate(&arguments.layout)? {
        Value::Layout(layout) => Picture::new(&layout)?,
        Value::Moved(layout, offset) => Picture::new(&layout)?.moved(offset)?,
        Value::Swizzled(layout) => Picture::new(&layout)?,
        other => return Err(format!("expected a layout `SHAPE:STRIDE`, but found {other}").into()),
    };
    if let Some((rows, columns)) = arguments.tile {
        picture = picture.by_tile(rows, columns)?;
    } else if let Some(threads) = &arguments.threads {
        picture = picture.by_thread(threads)?;
    } else if let Some(thread_values) = &arguments.thread_values {
        picture = picture.by_thread_value(thread_values)?;
    } else if let Some(banks) = arguments.banks {
        picture = picture.by_bank(arguments.element_bytes, arguments.bank_bytes, banks)?;
    }
    match arguments.svg {
        Some(path) => fs::write(&path, picture.to_svg())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        None => writeln!(io::stdout(), "{picture}")?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Rows and columns. A single extent counts columns, since a layout of rank 1 is drawn as a row.
fn tile_shape(text: &str) -> Result<(usize, usize), Box<dyn Error + Send + Sync>> {
    match DynLayout::try_col_major(text.parse::<DynTuple>()?)?.mode_sizes_vec()[..] {
        [columns] => Ok((1, columns)),
        [rows, columns] => Ok((rows, columns)),
        _ => Err("expected (ROWS,COLUMNS)".into()),
    }
}
