//! A picture as a grid of text.

use alloc::format;
use core::fmt;

use super::{Picture, last_number_width};

impl fmt::Display for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title)?;
        if self.cells.is_empty() {
            return Ok(());
        }
        let margin = last_number_width(self.rows);
        let (digits, letters) = self.text_widths();
        let label_width = if letters == 0 { 0 } else { letters + 1 };
        let dashes = format!("{}+", "-".repeat(digits + label_width + 2));
        let rule = format!("\n{:margin$} +{}", "", dashes.repeat(self.columns));

        write!(f, "\n{:margin$}", "")?;
        for column in 0..self.columns {
            let width = 3 + digits + if column == 0 { 0 } else { label_width };
            write!(f, "{column:width$}")?;
        }
        f.write_str(&rule)?;
        for row in 0..self.rows {
            write!(f, "\n{row:margin$} |")?;
            for cell in self.row(row) {
                let label = cell.mark.as_ref().map_or("", |mark| &mark.label);
                write!(f, " {:digits$}{label:>label_width$} |", cell.offset)?;
            }
            f.write_str(&rule)?;
        }
        Ok(())
    }
}
