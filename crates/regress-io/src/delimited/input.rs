//! Bytes that can be read again from the start.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use regress_data::Error;
use tempfile::SpooledTempFile;

/// A stream longer than this is copied to disk.
const MOST_IN_MEMORY: usize = 16 << 20;

trait Bytes: Read + Seek + Send + std::fmt::Debug {}
impl<T: Read + Seek + Send + std::fmt::Debug> Bytes for T {}

/// A file's length and the time of its last change.
type Stamp = (u64, Option<SystemTime>);

#[derive(Debug)]
pub(super) struct Input {
    pub(super) name: String,
    bytes: Mutex<Box<dyn Bytes>>,
    /// A file that others may write to, and how it was when it was opened.
    watched: Option<(File, Stamp)>,
}

fn stamp(file: &File) -> io::Result<Stamp> {
    file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()))
}

impl Input {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let failed = |cause| Error::Io { file: name.clone(), cause };
        let file = File::open(path).map_err(failed)?;
        if !file.metadata().map_err(failed)?.is_file() {
            return Self::copy(name, file);
        }
        let watched = Some((file.try_clone().map_err(failed)?, stamp(&file).map_err(failed)?));
        Ok(Self { name, bytes: Mutex::new(Box::new(file)), watched })
    }

    pub(super) fn copy(name: String, mut reader: impl Read) -> Result<Self, Error> {
        let mut copy = SpooledTempFile::new(MOST_IN_MEMORY);
        match io::copy(&mut reader, &mut copy) {
            Ok(_) => Ok(Self { name, bytes: Mutex::new(Box::new(copy)), watched: None }),
            Err(cause) => Err(Error::Io { file: name, cause }),
        }
    }

    /// The text from its start. Readers do not disturb each other.
    pub(super) fn text(&self) -> Box<dyn Read + '_> {
        Box::new(crate::decoded(Cursor { input: self, position: 0 }))
    }

    /// Passes over different contents would mix into a fit of neither.
    pub(super) fn check_unchanged(&self) -> Result<(), Error> {
        match &self.watched {
            Some((file, opened)) if stamp(file).map_err(|cause| self.failed(cause))? != *opened => {
                Err(self.malformed(
                    None,
                    "the file changed after it was opened",
                    "try again once it is complete",
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn failed(&self, cause: io::Error) -> Error {
        Error::Io { file: self.name.clone(), cause }
    }

    pub(super) fn malformed(
        &self,
        line: Option<usize>,
        problem: impl Into<String>,
        help: &str,
    ) -> Error {
        Error::Malformed {
            file: self.name.clone(),
            line,
            problem: problem.into(),
            help: help.to_owned(),
        }
    }

    pub(super) fn not_utf8(&self, line: usize) -> Error {
        self.malformed(
            Some(line),
            "the text is not UTF-8 or UTF-16",
            "save the file as CSV with the UTF-8 encoding",
        )
    }
}

struct Cursor<'a> {
    input: &'a Input,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut bytes = self.input.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.seek(SeekFrom::Start(self.position))?;
        let count = bytes.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}
