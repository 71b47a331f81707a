//! Parsing the requested columns of a chunk.

use regress_data::{Batch, Column, Error, Kind, Labels, Place};

use regress_formula::quoted;

use super::chunks::{Chunk, line_breaks};
use super::records::Records;
use super::{Csv, cell};

/// A column to parse.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub(super) column: usize,
    pub(super) kind: Kind,
    /// Whether the column holds numbers, even if they are wanted as labels.
    pub(super) is_numeric: bool,
}

#[derive(Debug)]
pub(super) struct Parsed {
    pub(super) rows: usize,
    pub(super) columns: Vec<Column>,
}

impl Parsed {
    pub(super) fn batch(&self) -> Batch<'_> {
        Batch::new(self.rows, self.columns.iter().map(Column::view).collect())
    }
}

/// Parses a chunk. The rows in an error count from the chunk's start.
pub(super) fn parse(csv: &Csv, chunk: &Chunk, wanted: &[Wanted]) -> Result<Parsed, Error> {
    let capacity = line_breaks(&chunk.text).min(chunk.text.len() / csv.names.len()) + 1;
    let mut parsed = Parsed {
        rows: 0,
        columns: wanted.iter().map(|wanted| Column::with_capacity(wanted.kind, capacity)).collect(),
    };
    let mut records = Records::new(&csv.input, chunk, csv.dialect);
    while records.advance()? {
        parsed.rows += 1;
        for (column, wanted) in parsed.columns.iter_mut().zip(wanted) {
            let text = records.field(wanted.column);
            let stray = || {
                stray_text(
                    csv,
                    wanted.column,
                    wanted.kind,
                    text,
                    Place { row: parsed.rows, line: Some(records.line()) },
                )
            };
            match column {
                Column::Numbers(values) => values.push(cell::number(text).ok_or_else(stray)?),
                Column::Booleans(values) => values.push(cell::boolean(text).ok_or_else(stray)?),
                Column::Labels(labels) => push_label(labels, text, wanted, &records)?,
            }
        }
    }
    Ok(parsed)
}

fn push_label(
    labels: &mut Labels,
    text: &[u8],
    wanted: &Wanted,
    records: &Records<'_>,
) -> Result<(), Error> {
    let is_missing =
        if wanted.is_numeric { cell::is_missing_value(text) } else { cell::is_missing(text) };
    let name = str::from_utf8(text).map_err(|_| records.input.not_utf8(records.line()))?;
    labels.push((!is_missing).then_some(name));
    Ok(())
}

#[cold]
pub(super) fn stray_text(
    csv: &Csv,
    column: usize,
    expected: Kind,
    text: &[u8],
    place: Place,
) -> Error {
    /// Enough of a long cell to find it by.
    const SHOWN: usize = 60;
    let name = &csv.names[column];
    let help = match expected {
        Kind::Number if cell::looks_like_number(text) => {
            format!(
                "write numbers with a decimal point and no separators or signs of units, or fit factor({}) if these are categories",
                quoted(name)
            )
        }
        Kind::Number => {
            format!("correct the value, or fit factor({}) if these are categories", quoted(name))
        }
        _ => "correct the value".to_owned(),
    };
    let value = String::from_utf8_lossy(text).chars().take(SHOWN).collect::<String>().into();
    Error::StrayText {
        file: csv.input.name.as_str().into(),
        column: name.clone(),
        expected,
        place,
        value,
        help: help.into(),
    }
}
