//! Pictures of layouts: which cell holds what. The two ways to draw them have a file each.

mod grid;
mod svg;
mod values;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::DynLayout;
use super::leaf::{add, positive};
use crate::layout::{LayoutError, Mapping, Refusal};

/// The offsets of a layout of rank 1 or 2 in a grid, optionally marked by tile, thread or bank.
///
/// Mode 0 runs down and mode 1 across; a layout of rank 1 is one row. `Display` prints the grid as
/// text, and [`Self::to_svg`] draws it.
///
/// ```
/// use tile_algebra::dynamic::{DynLayout, Picture};
/// let picture = Picture::new(&DynLayout::col_major((2, 3)))?;
/// let grid = "\
/// (2,3):(1,2)
///     0   1   2
///   +---+---+---+
/// 0 | 0 | 2 | 4 |
///   +---+---+---+
/// 1 | 1 | 3 | 5 |
///   +---+---+---+";
/// assert_eq!(picture.to_string(), grid);
/// assert!(picture.by_tile(2, 2)?.to_svg().starts_with("<svg"));
/// # Ok::<(), tile_algebra::dynamic::PictureError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    title: String,
    rows: usize,
    columns: usize,
    /// In the order of the layout's indices: down each column.
    cells: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Cell {
    offset: isize,
    mark: Option<Mark>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Mark {
    /// Cells of one group share a colour.
    group: usize,
    label: String,
}

/// Why a layout was not drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's text explains its fields")]
pub enum PictureError {
    /// The layout is neither a vector nor a matrix.
    #[error("only a layout of rank 1 or 2 can be drawn, but this has rank {rank}; group its modes")]
    #[non_exhaustive]
    Rank { rank: usize },
    /// The picture would have more than [`Picture::MAX_CELLS`] cells.
    #[error("{rows} x {columns} cells exceed the limit of {}; take a slice", Picture::MAX_CELLS)]
    #[non_exhaustive]
    TooManyCells { rows: usize, columns: usize },
    /// The value is no layout, atom or tiled copy.
    #[error("expected a layout `SHAPE:STRIDE`, an atom or a tiled copy")]
    NoLayout,
    /// An origin or the arguments of a marking do not fit the picture.
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

impl Picture {
    /// The most cells that a picture has.
    pub const MAX_CELLS: usize = 128 * 128;

    /// The picture of any layout: typed, formatted, swizzled or of run-time rank.
    ///
    /// # Errors
    /// If the rank is not 1 or 2, or there are more than [`Self::MAX_CELLS`] cells.
    pub fn new(layout: &impl Mapping) -> Result<Self, PictureError> {
        let sizes: Vec<usize> = (0..layout.rank()).map(|mode| layout.mode_size(mode)).collect();
        Self::from_offsets(layout.to_string(), &sizes, &|index| Ok(layout.offset(index)))
    }

    fn from_offsets(
        title: String,
        sizes: &[usize],
        offset: &dyn Fn(usize) -> Result<isize, LayoutError>,
    ) -> Result<Self, PictureError> {
        let (rows, columns) = grid_of(sizes)?;
        let cells =
            (0..rows * columns).map(|index| Ok(Cell { offset: offset(index)?, mark: None }));
        Ok(Self { title, rows, columns, cells: cells.collect::<Result<_, LayoutError>>()? })
    }

    /// The picture of the layout placed at `origin`, which is added to each offset.
    ///
    /// # Errors
    /// If an offset overflows.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, Picture};
    /// let picture = Picture::new(&DynLayout::row_major(4))?.moved(5)?;
    /// assert!(picture.to_string().contains("| 5 | 6 | 7 | 8 |"));
    /// # Ok::<(), tile_algebra::dynamic::PictureError>(())
    /// ```
    pub fn moved(mut self, origin: isize) -> Result<Self, PictureError> {
        for cell in &mut self.cells {
            cell.offset = add(origin, cell.offset).map_err(|reason| reason.of("moved"))?;
        }
        self.title = format!("{origin} + {}", self.title);
        Ok(self)
    }

    /// Marks each cell `#n` with its tile of `rows` by `columns`, counting the tiles down first.
    ///
    /// # Errors
    /// If an extent is 0.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, Picture};
    /// let picture = Picture::new(&DynLayout::row_major(4))?.by_tile(1, 2)?;
    /// assert!(picture.to_string().contains("| 1 #0 | 2 #1 |"));
    /// # Ok::<(), tile_algebra::dynamic::PictureError>(())
    /// ```
    pub fn by_tile(self, rows: usize, columns: usize) -> Result<Self, PictureError> {
        all_positive("by_tile", &[rows, columns])?;
        let tiles_down = self.rows.div_ceil(rows);
        Ok(self.marked("#", |row, column, _| row / rows + column / columns * tiles_down))
    }

    /// Marks each cell `Tn` with the thread that gets it from [`DynLayout::local_partition`].
    ///
    /// # Errors
    /// If `threads` has more than two modes or is no bijection onto `0..size`.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, Picture};
    /// let picture = Picture::new(&DynLayout::row_major(4))?.by_thread(&DynLayout::new(2, 1))?;
    /// assert!(picture.to_string().contains("| 1 T1 | 2 T0 |"));
    /// # Ok::<(), tile_algebra::dynamic::PictureError>(())
    /// ```
    pub fn by_thread(self, threads: &DynLayout) -> Result<Self, PictureError> {
        threads.check_threads().map_err(|reason| reason.of("by_thread"))?;
        let (down, across) = match threads.mode_sizes_vec()[..] {
            [across] if self.rows == 1 => (1, across),
            [down] => (down, 1),
            [down, across] => (down, across),
            ref sizes => {
                let rank = Refusal::RankMismatch { expected: 2, found: sizes.len() };
                return Err(rank.of("by_thread").into());
            }
        };
        Ok(self.marked("T", |row, column, _| {
            threads.offset(row % down + column % across * down).unsigned_abs()
        }))
    }

    /// Marks each cell `TnVm` with the first thread that gets it from
    /// [`DynLayout::thread_partition`], and with its place among that thread's values.
    ///
    /// # Errors
    /// If `thread_values` does not have rank 2, reaches outside the picture, or has more than
    /// [`Self::MAX_CELLS`] entries.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, Picture};
    /// let picture = Picture::new(&DynLayout::row_major(4))?.by_thread_value(&DynLayout::col_major((2, 2)))?;
    /// assert!(picture.to_string().contains("| 1 T1V0 | 2 T0V1 |"));
    /// # Ok::<(), tile_algebra::dynamic::PictureError>(())
    /// ```
    pub fn by_thread_value(mut self, thread_values: &DynLayout) -> Result<Self, PictureError> {
        let refused = |reason: Refusal| reason.of("by_thread_value");
        thread_values.root().modes_for(2).map_err(refused)?;
        let (threads, values) = grid_of(&thread_values.mode_sizes_vec())?;
        let size = self.cells.len();
        self.cells.iter_mut().for_each(|cell| cell.mark = None);
        for (thread, value) in (0..threads).flat_map(|t| (0..values).map(move |v| (t, v))) {
            let index = thread_values.offset((thread, value));
            let cell = usize::try_from(index).ok().and_then(|index| self.cells.get_mut(index));
            let cell = cell.ok_or(refused(Refusal::Overhang { reach: index as i128, size }))?;
            cell.mark.get_or_insert(Mark { group: thread, label: format!("T{thread}V{value}") });
        }
        Ok(self)
    }

    /// Marks each cell `Bn` with the memory bank of its first byte, where `banks` banks of
    /// `bank_bytes` each follow one another from offset 0.
    ///
    /// # Errors
    /// If an argument is 0.
    ///
    /// ```
    /// # use tile_algebra::dynamic::{DynLayout, Picture};
    /// let picture = Picture::new(&DynLayout::row_major(4))?.by_bank(2, 4, 32)?;
    /// assert!(picture.to_string().contains("| 1 B0 | 2 B1 |"));
    /// # Ok::<(), tile_algebra::dynamic::PictureError>(())
    /// ```
    pub fn by_bank(
        self,
        element_bytes: usize,
        bank_bytes: usize,
        banks: usize,
    ) -> Result<Self, PictureError> {
        all_positive("by_bank", &[element_bytes, bank_bytes, banks])?;
        Ok(self.marked("B", |_, _, offset| {
            let word = (offset as i128 * element_bytes as i128).div_euclid(bank_bytes as i128);
            word.rem_euclid(banks as i128) as usize
        }))
    }

    fn marked(mut self, prefix: &str, group: impl Fn(usize, usize, isize) -> usize) -> Self {
        for (index, cell) in self.cells.iter_mut().enumerate() {
            let group = group(index % self.rows, index / self.rows, cell.offset);
            cell.mark = Some(Mark { group, label: format!("{prefix}{group}") });
        }
        self
    }

    fn row(&self, row: usize) -> impl Iterator<Item = &Cell> {
        self.cells.iter().skip(row).step_by(self.rows)
    }

    /// The most characters of an offset or a column's number, and of a label.
    fn text_widths(&self) -> (usize, usize) {
        let offsets = self.cells.iter().map(|cell| cell.offset.to_string().len());
        let labels = self.cells.iter().flat_map(|cell| &cell.mark).map(|mark| mark.label.len());
        (offsets.fold(last_number_width(self.columns), usize::max), labels.max().unwrap_or(0))
    }
}

fn last_number_width(count: usize) -> usize {
    count.saturating_sub(1).to_string().len()
}

fn grid_of(sizes: &[usize]) -> Result<(usize, usize), PictureError> {
    let (rows, columns) = match *sizes {
        [columns] => (1, columns),
        [rows, columns] => (rows, columns),
        _ => return Err(PictureError::Rank { rank: sizes.len() }),
    };
    // An empty layout has no cells, but its rows and columns are still numbered.
    if rows.max(1).saturating_mul(columns.max(1)) > Picture::MAX_CELLS {
        return Err(PictureError::TooManyCells { rows, columns });
    }
    Ok((rows, columns))
}

fn all_positive(operation: &'static str, values: &[usize]) -> Result<(), LayoutError> {
    values.iter().try_for_each(|&value| positive(value).map(drop).map_err(|r| r.of(operation)))
}
