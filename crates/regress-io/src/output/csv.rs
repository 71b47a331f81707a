//! Tables as CSV.

use std::fmt::Write as _;
use std::io::{self, Write};

use regress_inference::report::{Cells, ResultTable, Style, printable};

use crate::cell::number::Numeral;

pub(super) fn write(table: &ResultTable, out: &mut dyn Write) -> io::Result<()> {
    // The crate's own conversion hides the kind of an I/O error, such as a closed pipe.
    let io_error = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer
        .write_record(table.columns().iter().map(|column| inert(&column.key)))
        .map_err(io_error)?;
    let mut field = String::new();
    for row in 0..table.rows() {
        for column in table.columns() {
            field.clear();
            match &column.cells {
                Cells::Numbers(_, values) if values[row].is_nan() => Ok(()),
                Cells::Numbers(Style::Count, values) => write!(field, "{}", values[row]),
                Cells::Numbers(_, values) => write!(field, "{:?}", values[row]),
                Cells::Text(values) => field.write_str(&inert(&values[row])),
                Cells::Flags(values) => values[row].map_or(Ok(()), |flag| write!(field, "{flag}")),
            }
            .map_err(io::Error::other)?;
            writer.write_field(&field).map_err(io_error)?;
        }
        writer.write_record(None::<&str>).map_err(io_error)?;
    }
    writer.flush()
}

/// Text that neither a terminal nor a spreadsheet takes for a command.
fn inert(text: &str) -> String {
    let mut cell = String::with_capacity(text.len());
    // Where the decimal mark is a comma, spreadsheets start a new cell at each semicolon.
    for (place, part) in text.split(';').enumerate() {
        cell.extend((place > 0).then_some(';'));
        cell.extend(is_command(part).then_some('\''));
        cell.push_str(&printable(part));
    }
    cell
}

fn is_command(text: &str) -> bool {
    let is_number = text.starts_with(['+', '-'])
        && Numeral::new(text.as_bytes()).is_some_and(|_| !text.contains(['(', ' ']));
    text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number
}
