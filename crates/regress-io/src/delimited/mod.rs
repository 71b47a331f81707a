//! Delimited text as a source of rows.
//!
//! The first lines give the [`Layout`], and the first rows each column's [`Style`](survey::Style).
//! A pass cuts the text into [chunks], splits each into a [`Body`] of rows, and [parses](parse) the
//! columns in use. A later cell that breaks its column's style is an error.

mod body;
mod chunks;
mod conventions;
mod delimiter;
mod footer;
mod grid;
mod header;
mod layout;
mod notes;
mod parse;
mod scan;
mod survey;
mod totals;

use std::io::Read;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use body::Body;
use chunks::{Chunk, Text, line_breaks};
use layout::Layout;
use notes::Remarks;
use regress_data::{Error, Kind, Note, Request, Source, Stripes, Visitor};
use survey::Survey;

use crate::ReadOptions;
use crate::file::{Cache, Input};

/// A table in a text file, as spreadsheets, instruments and databases export them.
///
/// The delimiter, the encoding, the header, and each column's type and way of writing numbers and
/// dates are found from the file. [`Source::notes`] tells what was skipped or interpreted. What
/// could be read in two ways is an error, which one of the [`ReadOptions`] settles.
///
/// Only the columns in use are parsed, once and on all threads. They are kept in memory up to a
/// limit and then on disk, so the file may be of any size. A column has one type throughout: text
/// among numbers is an error that names its line, and only if that column is used.
#[derive(Debug)]
pub struct Csv {
    text: Text,
    options: ReadOptions,
    layout: Layout,
    survey: Mutex<Survey>,
    remarks: Mutex<Remarks>,
    /// What the rows before the last chunk add up to, if a footer has had to be compared with them.
    sums: OnceLock<Vec<totals::Sums>>,
    cache: Cache,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Csv {
    /// Opens a file, which may be compressed with gzip, and reads its first rows.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or does not start like a table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let options = ReadOptions::new();
        Self::new(Input::open(path.as_ref(), &options)?, options, None)
    }

    /// Reads a stream, such as standard input, which messages will call `name`. A long stream is
    /// copied to a temporary file that has no name.
    ///
    /// # Errors
    ///
    /// Those of [`Self::open`].
    pub fn from_reader(name: impl Into<String>, reader: impl Read) -> Result<Self, Error> {
        let options = ReadOptions::new();
        Self::new(Input::copy(name.into(), reader, &options)?, options, None)
    }

    /// `sheet` has the notes on the workbook, if the text stands for a sheet of one.
    pub(crate) fn new(
        input: Input,
        options: ReadOptions,
        sheet: Option<Vec<String>>,
    ) -> Result<Self, Error> {
        let text = Text::new(input, &options)?;
        let mut layout = Layout::find(&text, &options, sheet.is_some())?;
        layout.notes.extend(sheet.into_iter().flatten().map(notes::fact));
        Ok(Self {
            survey: Mutex::new(Survey::new(layout.chunks(&text), layout.names.len())),
            remarks: Mutex::default(),
            sums: OnceLock::new(),
            cache: Cache::new(&options),
            text,
            options,
            layout,
        })
    }

    fn input(&self) -> &Input {
        &self.text.input
    }

    /// Calls `visit` on each chunk's rows, on one thread, until it returns something.
    fn walk<T>(&self, mut visit: impl FnMut(&Body<'_>) -> Option<T>) -> Result<Option<T>, Error> {
        let (mut chunks, mut chunk) = (self.layout.chunks(&self.text), Chunk::default());
        while chunks.read(&mut chunk)? {
            if let Some(found) = visit(&Body::new(self, &chunk)?) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl Source for Csv {
    fn names(&self) -> &[String] {
        &self.layout.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        Ok(self.style(column, |_| true)?.kind)
    }

    fn rows(&self) -> Option<usize> {
        None
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        self.scan_stripes(requests, Stripes::ALL, visit)
    }

    fn scan_stripes(
        &self,
        requests: &[Request],
        stripes: Stripes,
        visit: Visitor<'_>,
    ) -> Result<(), Error> {
        match self.cache.replay(requests, stripes, visit) {
            Some(replayed) => replayed.map_err(|cause| self.input().failed(cause)),
            None => scan::scan(self, requests, visit),
        }
    }

    fn lines(&self, indexes: &[usize]) -> Vec<usize> {
        let known = |&index: &usize| lock(&self.remarks).line(index);
        if let Some(lines) = indexes.iter().map(known).collect() {
            return lines;
        }
        let mut lines = Vec::with_capacity(indexes.len());
        let mut passed = 0;
        // If the file can no longer be read, the results that this is for go without lines.
        let _ = self.walk(|body| {
            let (mut line, mut counted) = (body.chunk.first_line, 0);
            while let Some(&row) = indexes
                .get(lines.len())
                .and_then(|index| body.grid.rows.get(index.checked_sub(passed)?))
            {
                let start = body.grid.start(row).max(counted);
                (line, counted) = (line + line_breaks(&body.chunk.text[counted..start]), start);
                lines.push(line);
            }
            passed += body.grid.rows.len();
            (lines.len() == indexes.len()).then_some(())
        });
        lines
    }

    fn notes(&self) -> Vec<Note> {
        notes::all(self)
    }
}
