//! The rows of the table in a chunk: those as wide as the header, without what is not data.

use regress_data::Error;

use super::chunks::Chunk;
use super::grid::{Grid, Row};
use super::header::is_rule;
use super::layout::{Layout, stray_quote};
use super::notes::{Remarks, Skipped};
use super::{Csv, footer};
use crate::cell::{self, Class};

pub(super) struct Body<'a> {
    pub(super) chunk: &'a Chunk,
    /// Its rows are the table's alone.
    pub(super) grid: Grid<'a>,
    pub(super) remarks: Remarks,
}

impl<'a> Body<'a> {
    pub(super) fn new(csv: &Csv, chunk: &'a Chunk) -> Result<Self, Error> {
        let layout = &csv.layout;
        let mut body = Self {
            chunk,
            grid: Grid::new(&chunk.text, layout.delimiter),
            remarks: Remarks::default(),
        };
        if chunk.is_last && csv.options.last_line.is_none() && body.grid.stray_quote.is_none() {
            footer::remove(csv, &mut body)?;
        }

        // One comparison clears nearly every row of being the header again.
        let key = layout.header.iter().enumerate().find(|(_, name)| !name.is_empty());
        let (mut rows, mut kept) = (std::mem::take(&mut body.grid.rows), 0);
        for place in 0..rows.len() {
            let row = rows[place];
            let is_usual = row.width() == layout.names.len()
                && chunk.text.get(body.grid.start(row)) != Some(&b'#')
                && key.is_none_or(|(column, name)| body.grid.cell(row, column) != &name[..]);
            if is_usual || body.keeps(csv, row, rows[..kept].last().copied())? {
                rows[kept] = row;
                kept += 1;
            }
        }
        rows.truncate(kept);
        body.grid.rows = rows;
        body.grid
            .stray_quote
            .map_or(Ok(body), |quote| Err(stray_quote(&csv.text, chunk.line_at(quote))))
    }

    pub(super) fn line(&self, row: Row) -> usize {
        self.chunk.line_at(self.grid.start(row))
    }

    /// The cells of a row that are not empty, with their columns.
    pub(super) fn filled(&self, row: Row) -> impl Iterator<Item = (usize, &'a [u8])> + Clone {
        self.grid.cells(row).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// Whether a row has a number, date or boolean where such belong.
    pub(super) fn has_values(&self, csv: &Csv, row: Row) -> bool {
        self.grid
            .cells(row)
            .zip(&csv.layout.typed)
            .any(|(cell, &is_typed)| is_typed && Class::of(cell).is_value())
    }

    pub(super) fn skip(&mut self, reason: Skipped, row: Row) {
        let (chunk, start) = (self.chunk, self.grid.start(row));
        let text = self.filled(row).next().map_or(&[][..], |(_, cell)| cell);
        self.remarks.skip(reason, || (chunk.line_at(start), cell::shown(text)));
    }

    /// Whether a row that is unusual in some way is data.
    #[cold]
    fn keeps(&mut self, csv: &Csv, row: Row, before: Option<Row>) -> Result<bool, Error> {
        let Layout { names, header, least_width, is_sheet, typed, .. } = &csv.layout;
        let Some((_, first)) = self.filled(row).next() else {
            // In a single column, a blank line is a missing value, and must keep its row.
            return Ok(row.width() >= names.len());
        };
        let used = self.filled(row).last().map_or(0, |(last, _)| last + 1);
        let fits = row.width() >= *least_width && (used <= names.len() || *is_sheet);
        let is_comment =
            first.starts_with(b"#") && first.get(1).is_none_or(|next| b"# ".contains(next));
        if !header.is_empty()
            && header
                .iter()
                .enumerate()
                .all(|(column, name)| self.grid.cell(row, column) == &name[..])
        {
            if let Some(title) =
                before.filter(|&before| names.len() > 2 && self.filled(before).count() == 1)
            {
                let (title, header) = (self.line(title), self.line(row));
                let help = format!(
                    "choose the rows of one with --lines -{} or --lines {}-",
                    title - 1,
                    header + 1
                );
                return Err(csv.input().malformed(
                    Some(title),
                    "another table starts here, under a title of its own",
                    help,
                ));
            }
            self.skip(Skipped::Header, row);
        } else if is_comment && (!fits || typed.contains(&true) && !self.has_values(csv, row))
            || !fits && is_rule(self.grid.cells(row))
        {
            self.skip(Skipped::Comment, row);
        } else if fits {
            return Ok(true);
        } else {
            let (line, width) =
                (self.line(row), if used > names.len() { used } else { row.width() });
            let problem = format!(
                "the table has {} columns, but this row has {width}: {:?}",
                names.len(),
                cell::shown(first)
            );
            let help = if width == names.len() + 1 && line == csv.layout.first_line() {
                "if the first cells are row names, add a name for them to the header; if a value contains the delimiter, put it in quotes".to_owned()
            } else if width > names.len() {
                "put quotes around values that contain the delimiter; --delimiter, --header and --lines say how the table is laid out".to_owned()
            } else {
                format!(
                    "give each row a cell for every column or, if the table ends above, write --lines -{}",
                    line - 1
                )
            };
            return Err(csv.input().malformed(Some(line), problem, help));
        }
        Ok(false)
    }
}
