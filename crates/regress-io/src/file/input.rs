//! Bytes that can be read again, from any place, by several threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use positioned_io::ReadAt;
use regress_data::Error;
use tempfile::{SpooledData, SpooledTempFile};

use super::options::{Progress, ReadOptions};

/// A stream longer than this is copied to disk.
const MOST_IN_MEMORY: usize = 16 << 20;

#[derive(Debug)]
enum Bytes {
    Memory(Vec<u8>),
    /// A file, with the time of its last change when it was opened.
    File(File, Option<SystemTime>),
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) name: Arc<str>,
    bytes: Arc<Bytes>,
    length: u64,
    progress: Option<Progress>,
}

impl Input {
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let name = path.display().to_string();
        let failed = |cause| Error::Io { file: name.clone(), cause };
        let file = File::open(path).map_err(failed)?;
        if !file.metadata().map_err(failed)?.is_file() {
            return Self::copy(name, file, options);
        }
        Self::new(&name, SpooledData::OnDisk(file), options).map_err(failed)
    }

    pub(crate) fn copy(
        name: String,
        mut reader: impl Read,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        /// How often progress is told.
        const STEP: u64 = 4 << 20;
        let fill = |copy: &mut dyn Write| {
            let mut copy = io::BufWriter::with_capacity(1 << 18, copy);
            let mut done = 0;
            while let count @ 1.. = io::copy(&mut reader.by_ref().take(STEP), &mut copy)? {
                done += count;
                options.progress.iter().for_each(|progress| progress.0(done, None));
            }
            copy.flush()
        };
        Self::written(&name, options, fill).map_err(|cause| Error::Io { file: name, cause })
    }

    /// The bytes that a function writes.
    pub(super) fn written(
        name: &str,
        options: &ReadOptions,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut copy = SpooledTempFile::new(MOST_IN_MEMORY);
        fill(&mut copy)?;
        Self::new(name, copy.into_inner(), options)
    }

    fn new(name: &str, data: SpooledData, options: &ReadOptions) -> io::Result<Self> {
        let (length, bytes) = match data {
            SpooledData::InMemory(bytes) => {
                (bytes.get_ref().len() as u64, Bytes::Memory(bytes.into_inner()))
            }
            SpooledData::OnDisk(file) => {
                let metadata = file.metadata()?;
                (metadata.len(), Bytes::File(file, metadata.modified().ok()))
            }
        };
        Ok(Self {
            name: name.into(),
            bytes: Arc::new(bytes),
            length,
            progress: options.progress.clone(),
        })
    }

    /// The first bytes, which tell formats apart.
    pub(crate) fn signature(&self) -> Result<[u8; 4], Error> {
        let mut signature = [0; 4];
        io::copy(&mut self.reader(0).take(4), &mut &mut signature[..])
            .map_err(|cause| self.failed(cause))?;
        Ok(signature)
    }

    /// A reader that disturbs no other.
    pub(crate) fn reader(&self, position: u64) -> Cursor {
        Cursor { input: Self { progress: None, ..self.clone() }, position }
    }

    /// A reader from the start that tells its progress.
    pub(crate) fn whole(&self) -> Cursor {
        Cursor { input: self.clone(), position: 0 }
    }

    pub(super) fn tell(&self, done: u64) {
        self.progress.iter().for_each(|progress| progress.0(done, Some(self.length)));
    }

    /// Passes over different contents would mix into a fit of neither.
    pub(crate) fn check_unchanged(&self) -> Result<(), Error> {
        let Bytes::File(file, modified) = &*self.bytes else { return Ok(()) };
        let now = file.metadata().map_err(|cause| self.failed(cause))?;
        if (now.len(), now.modified().ok()) == (self.length, *modified) {
            return Ok(());
        }
        Err(self.malformed(
            None,
            "the file changed after it was opened",
            "try again once it is complete",
        ))
    }

    pub(crate) fn failed(&self, cause: io::Error) -> Error {
        Error::Io { file: self.name.to_string(), cause }
    }

    pub(crate) fn malformed(
        &self,
        line: Option<usize>,
        problem: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        Error::Malformed {
            file: self.name.to_string(),
            line,
            problem: problem.into(),
            help: help.into(),
        }
    }

    pub(crate) fn ambiguous(&self, line: usize, problem: String, help: String) -> Error {
        Error::Ambiguous { file: self.name.to_string(), line, problem, help }
    }

    pub(crate) fn too_wide(&self, line: Option<usize>) -> Error {
        let problem = format!("there are more than {} columns", super::MOST_COLUMNS);
        self.malformed(line, problem, "put the observations in rows, and keep the columns in use")
    }
}

#[cfg(feature = "parquet")]
impl Input {
    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn ends_with(&self, signature: &[u8; 4]) -> bool {
        let mut end = [0; 4];
        self.reader(self.length.saturating_sub(4)).read_exact(&mut end).is_ok() && end == *signature
    }
}

pub(crate) struct Cursor {
    input: Input,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &*self.input.bytes {
            Bytes::Memory(bytes) => bytes.read_at(self.position, buffer)?,
            Bytes::File(file, _) => file.read_at(self.position, buffer)?,
        };
        self.position += count as u64;
        self.input.tell(self.position);
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.input.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
