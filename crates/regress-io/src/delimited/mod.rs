//! Delimited text files as a source of rows.

mod cell;
mod chunks;
mod input;
mod kept;
mod parse;
mod records;
mod scan;
mod types;

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use chunks::Chunks;
use input::Input;
use kept::Kept;
use records::{Dialect, Records};
use regress_data::{Error, Kind, Request, Source, Visitor};

/// A file of values separated by commas, semicolons, tabs or bars, whose first row names the columns.
///
/// The file is streamed: each pass parses the columns in use, on all threads, so it may be larger
/// than memory. A column holds numbers, true and false, or text, throughout. Text among numbers is
/// an error that names its line, and only if that column is used.
#[derive(Debug)]
pub struct Csv {
    input: Input,
    dialect: Dialect,
    names: Vec<String>,
    /// The types that the first rows show. A column that is empty there has none.
    early_kinds: Vec<Option<Kind>>,
    /// The types of those columns, if one of them has been asked for.
    late_kinds: OnceLock<Vec<Option<Kind>>>,
    kept: Mutex<Option<Arc<Kept>>>,
}

impl Csv {
    /// Opens a file, and reads its first rows.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or does not start like a table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Input::open(path.as_ref())?)
    }

    /// Reads a stream, such as standard input, which messages will call `name`. A fit may need
    /// several passes, so a long stream is copied to a temporary file that has no name.
    ///
    /// # Errors
    ///
    /// Those of [`Self::open`].
    pub fn from_reader(name: impl Into<String>, reader: impl Read) -> Result<Self, Error> {
        Self::new(Input::copy(name.into(), reader)?)
    }

    fn new(input: Input) -> Result<Self, Error> {
        let (dialect, names) = Dialect::detect(&input)?;
        let mut csv = Self {
            input,
            dialect,
            names,
            early_kinds: Vec::new(),
            late_kinds: OnceLock::new(),
            kept: Mutex::default(),
        };
        csv.early_kinds = types::early(&csv)?;
        Ok(csv)
    }

    fn chunks(&self) -> Chunks<'_> {
        Chunks::new(&self.input, self.dialect.delimiter)
    }

    /// Calls `visit` on each row in turn, on one thread, until it returns false.
    fn walk(&self, mut visit: impl FnMut(&Records<'_>) -> bool) -> Result<(), Error> {
        let mut chunks = self.chunks();
        while let Some(chunk) = chunks.next()? {
            let mut records = Records::new(&self.input, &chunk, self.dialect);
            while records.advance()? {
                if !visit(&records) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Source for Csv {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        if let Some(kind) = *self.early_kinds.get(column).ok_or(Error::NoSuchColumn { column })? {
            return Ok(kind);
        }
        let kinds = match self.late_kinds.get() {
            Some(kinds) => kinds,
            None => types::late(self).map(|kinds| self.late_kinds.get_or_init(|| kinds))?,
        };
        Ok(kinds[column].unwrap_or(Kind::Number))
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        scan::scan(self, requests, visit)
    }

    fn lines(&self, indexes: &[usize]) -> Vec<usize> {
        let (mut passed, mut lines) = (0, Vec::with_capacity(indexes.len()));
        // If the file can no longer be read, the results that this is for go without lines.
        let _ = self.walk(|records| {
            while indexes.get(lines.len()) == Some(&passed) {
                lines.push(records.line());
            }
            passed += 1;
            lines.len() < indexes.len()
        });
        lines
    }
}
