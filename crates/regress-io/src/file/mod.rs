//! Opening a data file of any format.

mod cache;
mod input;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "xlsx")]
mod workbook;

use std::io::Read;
use std::path::Path;

pub(crate) use cache::{Cache, Kept, PAGE_VALUES, Page};
pub(crate) use input::Input;
pub use options::{DateOrder, Decimal, ReadOptions};
use regress_data::{Error, Source};

use crate::Csv;

/// The most columns that a file may have.
pub(crate) const MOST_COLUMNS: usize = 100_000;

impl ReadOptions {
    /// Opens delimited text, which may be compressed with gzip, an xlsx workbook or a Parquet file.
    /// The contents say which it is. The last two need the features `xlsx` and `parquet`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, does not start like a table, or has no use for an option.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Box<dyn Source + Send>, Error> {
        self.source(Input::open(path.as_ref(), self)?)
    }

    /// As [`Self::open`], for a stream such as standard input, which messages will call `name`.
    /// A long stream is copied to a temporary file that has no name.
    ///
    /// # Errors
    ///
    /// Those of [`Self::open`].
    pub fn read(
        &self,
        name: impl Into<String>,
        reader: impl Read,
    ) -> Result<Box<dyn Source + Send>, Error> {
        self.source(Input::copy(name.into(), reader, self)?)
    }

    fn source(&self, input: Input) -> Result<Box<dyn Source + Send>, Error> {
        let refuse = |format: &str, is_useless: fn(&str) -> bool| match self
            .given()
            .find(|name| is_useless(name))
        {
            Some(name) => Err(input.malformed(
                None,
                format!("--{name} does not apply to {format}"),
                "leave it out",
            )),
            None => Ok(()),
        };
        match &input.signature()? {
            #[cfg(feature = "xlsx")]
            b"PK\x03\x04" => {
                refuse("a workbook", |name| ["delimiter", "encoding"].contains(&name))?;
                Ok(Box::new(workbook::open(&input, self)?))
            }
            #[cfg(feature = "parquet")]
            b"PAR1" if input.ends_with(b"PAR1") => {
                refuse("a Parquet file", |_| true)?;
                Ok(Box::new(parquet::Parquet::new(input, self)?))
            }
            _ => {
                refuse("delimited text", |name| name == "sheet")?;
                Ok(Box::new(Csv::new(input, self.clone(), None)?))
            }
        }
    }
}
