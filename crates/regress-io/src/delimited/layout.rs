//! Where the table is in a file, and what its columns are called.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use regress_data::{Error, Note};

use super::chunks::{Chunk, Chunks, QUOTE_HELP, Text, line_breaks};
use super::delimiter;
use super::grid::{Grid, Row};
use super::header::{Line, Sample};
use super::notes::{doubt, fact};
use crate::file::MOST_COLUMNS;
use crate::{ReadOptions, cell};

/// The header is looked for in this many lines, or in the fewest if they are long.
const SAMPLE_LINES: RangeInclusive<usize> = 8..=200;

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) delimiter: u8,
    pub(super) names: Vec<String>,
    /// The fewest cells that a row may have. It may lack those of unnamed columns at the end.
    pub(super) least_width: usize,
    /// The header's cells, unless a row could equal them.
    pub(super) header: Vec<Vec<u8>>,
    /// Whether each column holds mostly numbers, dates or booleans.
    pub(super) typed: Vec<bool>,
    lines: RangeInclusive<usize>,
    /// Whether the text stands for a sheet, where no stray delimiter can shift a cell.
    pub(super) is_sheet: bool,
    pub(super) notes: Vec<Note>,
}

impl Layout {
    pub(super) fn chunks(&self, text: &Text) -> Chunks {
        text.chunks(self.delimiter, self.lines.clone())
    }

    /// Whether a cell is one of a sheet's own numbers, which owe nothing to how its text is written.
    pub(super) fn is_typed_number(&self, grid: &Grid<'_>, row: Row, column: usize) -> bool {
        self.is_sheet && !grid.span(row, column).1
    }

    /// The line on which the rows start.
    pub(super) fn first_line(&self) -> usize {
        *self.lines.start()
    }

    pub(super) fn find(text: &Text, options: &ReadOptions, is_sheet: bool) -> Result<Self, Error> {
        let (input, mut start) = (&text.input, options.header.flatten().unwrap_or(1).max(1));
        let mut head = head(text, start)?;
        let declared = delimiter::declared(&head.text);
        if declared.is_some() {
            head.text.drain(..head.start_of(start + 1));
            start += 1;
        }
        let delimiter = match options.delimiter {
            Some(stated) => u8::try_from(stated)
                .ok()
                .filter(|byte| {
                    byte.is_ascii() && !b"\"\n\r".contains(byte) && !byte.is_ascii_alphanumeric()
                })
                .ok_or_else(|| {
                    input.malformed(
                        None,
                        format!("{stated:?} cannot be a delimiter"),
                        "give a space, a tab or an ASCII punctuation mark",
                    )
                })?,
            None => declared.unwrap_or_else(|| delimiter::find(&head.text)),
        };

        let grid = Grid::new(&head.text, delimiter);
        let line_at = |place: usize| start + line_breaks(&head.text[..place]);
        if let Some(&row) = grid.rows.iter().find(|row| row.width() > MOST_COLUMNS) {
            return Err(input.too_wide(Some(line_at(grid.start(row)))));
        }
        let sample = Sample::new(&grid, start, delimiter, options);
        if sample.lines.is_empty() {
            return Err(match grid.stray_quote {
                Some(quote) => stray_quote(text, line_at(quote)),
                None if start > 1 => input.malformed(
                    None,
                    format!("there is nothing from line {start} on"),
                    "check --header",
                ),
                None => input.malformed(
                    None,
                    "the file is empty",
                    "its first row should name the columns",
                ),
            });
        }
        let header = match options.header {
            Some(stated) => stated.map(|_| 0),
            None => sample.header(),
        };

        let mut layout = Self {
            delimiter,
            names: Vec::new(),
            least_width: 0,
            header: Vec::new(),
            typed: sample.typed.clone(),
            lines: 0..=0,
            is_sheet,
            notes: Vec::new(),
        };
        let after = |line: &Line<'_>| {
            let end = grid.raw_span(line.row, line.row.width() - 1).end;
            line.number + line_breaks(&head.text[grid.start(line.row)..end]) + 1
        };
        let (rows, first_line) = match header {
            Some(header) => {
                let below = sample.lines[header + 1..]
                    .iter()
                    .take_while(|line| options.first_line.is_none() && sample.is_subheading(line));
                let rows = header + 1 + below.count();
                layout.note_skipped("above the header", &sample.lines[..header]);
                if options.header.is_none()
                    && sample.words(&sample.lines[header]) == 0
                    && sample.typed.contains(&true)
                {
                    let number = sample.lines[header].number;
                    layout.notes.push(fact(format!("The numbers on line {number} were taken for names. If they are a row, write --header none.")));
                }
                layout.note_skipped("below the header", &sample.lines[header + 1..rows]);
                (rows, after(&sample.lines[rows - 1]))
            }
            None => {
                let is_title = |line: &&Line<'_>| options.header.is_none() && sample.is_title(line);
                let rows =
                    sample.lines.iter().take_while(is_title).count().min(sample.lines.len() - 1);
                layout.note_skipped("above the rows", &sample.lines[..rows]);
                layout.notes.push(fact(
                    "There is no header, so the columns are named V1, V2, and so on.".to_owned(),
                ));
                (rows, sample.lines[rows].number)
            }
        };
        layout.lines = first_line.max(options.first_line.unwrap_or(0))
            ..=options.last_line.unwrap_or(usize::MAX);
        layout.name_columns(&grid, &sample, header, &sample.lines[rows..]);
        Ok(layout)
    }

    fn note_skipped(&mut self, place: &str, lines: &[Line<'_>]) {
        let Some((first, last)) = lines.first().zip(lines.last()) else { return };
        let text = first
            .cells
            .iter()
            .find(|cell| !cell.is_empty())
            .map(|text| cell::shown(text))
            .unwrap_or_default();
        self.notes.push(fact(match lines.len() {
            1 => format!("Line {}, {place}, was skipped: {text:?}.", first.number),
            _ => format!(
                "Lines {} to {}, {place}, were skipped: {text:?}, ….",
                first.number, last.number
            ),
        }));
    }

    fn name_columns(
        &mut self,
        grid: &Grid<'_>,
        sample: &Sample<'_>,
        header: Option<usize>,
        rows: &[Line<'_>],
    ) {
        let mut cells = match header {
            Some(header) => sample.lines[header].cells.clone(),
            None => vec![&[][..]; rows[0].cells.len()],
        };
        let mut is_shifted = false;
        if let Some(header) = header {
            let line = &sample.lines[header];
            if sample.words(line) > 0 {
                self.header = cells.iter().map(|cell| cell.to_vec()).collect();
            }
            for (cell, upper) in cells
                .iter_mut()
                .zip(sample.upper_header(header).iter().flat_map(|upper| &upper.cells))
            {
                *cell = if cell.is_empty() { upper } else { cell };
            }
            is_shifted = !self.is_sheet && self.has_row_names(grid, line, rows);
            if is_shifted {
                cells.insert(0, b"");
                self.notes.push(doubt("the rows have one more cell than the header, so their first cells were taken for row names, as R writes them".to_owned()));
            }
        }
        self.least_width = match header {
            Some(_) if !is_shifted => {
                cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
            }
            _ => cells.len(),
        };

        let name = |(column, text): (usize, &&[u8])| {
            let text = String::from_utf8_lossy(text)
                .replace("\"\"", "\"")
                .replace("\r\n", " ")
                .replace(['\n', '\r'], " ");
            let name = cell::label(&text).into_owned();
            // An unnamed first column numbers or names the rows, and `.` in a formula leaves it out.
            let is_index = column == 0 && header.is_some() && cells.len() > 1 && !sample.is_date(0);
            let has_values = || {
                header.is_none()
                    || rows
                        .iter()
                        .any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
            };
            if name.is_empty() && !is_index && has_values() {
                format!("V{}", column + 1)
            } else {
                name
            }
        };
        self.names = cells.iter().enumerate().map(name).collect();
        let unnamed = self
            .names
            .iter()
            .zip(&cells)
            .find(|(name, cell)| header.is_some() && cell.is_empty() && !name.is_empty());
        self.notes.extend(unnamed.map(|(name, _)| {
            fact(format!("A column with no name is called by its place, as in `{name}`."))
        }));
        self.typed.resize(self.names.len(), false);
        self.number_repeated_names();
    }

    /// R leaves the header a cell short. So does a row with a stray delimiter, but R quotes or counts.
    fn has_row_names(&self, grid: &Grid<'_>, header: &Line<'_>, rows: &[Line<'_>]) -> bool {
        let is_quoted = |line: &Line<'_>| grid.span(line.row, 0).1;
        let count_from = |first: usize| {
            rows.iter()
                .zip(first..)
                .all(|(row, number)| row.cells[0] == number.to_string().as_bytes())
        };
        let are_names = is_quoted(header) && rows.iter().all(is_quoted)
            || self.delimiter != b',' && (count_from(0) || count_from(1));
        let width = header.cells.len() + 1;
        are_names
            && rows.iter().all(|row| row.cells.len() == width)
            && rows.iter().any(|row| row.used() == width)
    }

    /// No column keeps a name that several have, so that a formula never picks one by chance.
    fn number_repeated_names(&mut self) {
        let mut counts = HashMap::<String, (usize, usize)>::default();
        self.names
            .iter()
            .filter(|name| !name.is_empty())
            .for_each(|name| counts.entry(name.clone()).or_default().0 += 1);
        let mut example = None;
        for name in &mut self.names {
            if let Some((2.., seen)) = counts.get_mut(name) {
                *seen += 1;
                example.get_or_insert_with(|| name.clone());
                *name = format!("{name}.{seen}");
            }
        }
        self.notes.extend(example.map(|name| {
            fact(format!(
                "Columns that share a name are numbered, as in `{name}.1` and `{name}.2`."
            ))
        }));
    }
}

pub(super) fn stray_quote(text: &Text, line: usize) -> Error {
    text.input.malformed(
        Some(line),
        "a quote opens a value here, but does not end with it",
        QUOTE_HELP,
    )
}

/// The first lines from one on, which must be text.
fn head(text: &Text, start: usize) -> Result<Chunk, Error> {
    let mut chunks = text.chunks(b',', start..=start.saturating_add(*SAMPLE_LINES.end()));
    let (mut head, mut chunk) = (Chunk { first_line: start, ..Chunk::default() }, Chunk::default());
    while line_breaks(&head.text) < *SAMPLE_LINES.start()
        && head.text.len() < 4 << 20
        && chunks.read(&mut chunk)?
    {
        head.text.append(&mut chunk.text);
    }
    let controls =
        head.text.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    if 20 * controls > head.text.len()
        && head.text.iter().take(200).any(|byte| matches!(byte, 0..=8))
    {
        let help = "give CSV, plain or in gzip, xlsx or Parquet; UTF-16 without a byte-order mark needs --encoding utf-16le";
        return Err(text.input.malformed(None, "the file is not text", help));
    }
    Ok(head)
}
