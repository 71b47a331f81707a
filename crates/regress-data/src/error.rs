//! What can go wrong while building or reading data, and where.

use std::fmt;

use crate::Kind;

/// A row of the data, counted from 1, with its line if the data is a text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The row. A header is not a row.
    pub row: usize,
    /// The line on which the row starts.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {}", self.row)?;
        self.line.map_or(Ok(()), |line| write!(f, ", line {line}"))
    }
}

/// A failure to build or to read data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Columns differ in length.
    #[error("column `{column}` has {rows} rows, but the columns before it have {expected}")]
    Length {
        /// The column that differs.
        column: String,
        /// Its length.
        rows: usize,
        /// The length of the first column.
        expected: usize,
    },
    /// Two columns have one name.
    #[error("more than one column is named `{column}`\n  help: rename all but one of them")]
    RepeatedName {
        /// The name.
        column: String,
    },
    /// A slice does not divide into rows of the stated width.
    #[error("{values} values do not make whole rows of {width}")]
    Ragged {
        /// The length of the slice.
        values: usize,
        /// The stated width.
        width: usize,
    },
    /// A column was asked for by a position past the last.
    #[error("there is no column at position {column}")]
    NoSuchColumn {
        /// The position, from 0.
        column: usize,
    },
    /// A cell of a file does not have the type of its column.
    #[error(
        "column `{column}` has text among its {}\n  {file}, {place}: {value:?}\n  help: {help}",
        match expected {
            Kind::Boolean => "true and false values",
            Kind::Date => "dates",
            Kind::Time => "times",
            Kind::Number | Kind::Label => "numbers",
        }
    )]
    StrayText {
        /// The file.
        file: Box<str>,
        /// The column.
        column: String,
        /// The column's type.
        expected: Kind,
        /// The cell's row.
        place: Place,
        /// The cell's text.
        value: Box<str>,
        /// The way out.
        help: Box<str>,
    },
    /// A file can be read in more than one way, and an option must say which.
    #[error("{problem}\n  {file}, line {line}\n  help: {help}")]
    Ambiguous {
        /// The file.
        file: String,
        /// The first line that shows it.
        line: usize,
        /// The readings.
        problem: String,
        /// The option that settles it.
        help: String,
    },
    /// A column holds values that no model can use, such as lists.
    #[error("column `{column}` holds {held}, which a model cannot use")]
    Unsupported {
        /// The column.
        column: String,
        /// What it holds.
        held: String,
    },
    /// Rows given to [`Table::from_rows`](crate::Table::from_rows) do not make a table.
    #[error("the rows do not make a table: {problem}")]
    Rows {
        /// What is wrong.
        problem: String,
    },
    /// A file is not a table, or is past a limit.
    #[error("{problem}\n  {file}{}\n  help: {help}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Malformed {
        /// The file.
        file: String,
        /// The line, where the fault has one.
        line: Option<usize>,
        /// What is wrong.
        problem: String,
        /// The way out.
        help: String,
    },
    /// A file could not be read.
    #[error("cannot read {file}: {cause}")]
    Io {
        /// The file.
        file: String,
        /// The operating system's reason.
        cause: std::io::Error,
    },
}
