//! The header, the delimiter, and the rows of a chunk.

use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};
use regress_data::Error;

use super::cell;
use super::chunks::{Chunk, Chunks, is_break, line_breaks};
use super::input::Input;

/// In order of preference, where several fit. A comma also occurs in numbers and in names.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    width: usize,
}

fn reader(text: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 15)
        .from_reader(text)
}

/// A value without its padding, and without quotes that padding kept the parser from seeing.
fn unpadded(field: &[u8]) -> &[u8] {
    match field.trim_ascii() {
        [b'"', inner @ .., b'"'] if field[0] == b' ' => inner,
        trimmed => trimmed,
    }
}

impl Dialect {
    /// Finds the delimiter that splits the header and the first rows alike, and reads the header.
    pub(super) fn detect(input: &Input) -> Result<(Self, Vec<String>), Error> {
        const SAMPLE_BYTES: u64 = 1 << 16;
        const SAMPLE_ROWS: usize = 20;
        let mut sample = Vec::new();
        input
            .text()
            .take(SAMPLE_BYTES)
            .read_to_end(&mut sample)
            .map_err(|cause| input.failed(cause))?;
        if sample.contains(&0) {
            return Err(input.malformed(
                None,
                "the file is not text",
                "export it, uncompressed, as CSV with the UTF-8 encoding",
            ));
        }
        let score = |&delimiter: &u8| {
            let records = reader(&sample, delimiter).into_byte_records().take(SAMPLE_ROWS);
            let widths: Vec<_> = records.flatten().map(|record| record.len()).collect();
            let agreeing = widths.iter().filter(|&&width| width > 1 && width == widths[0]).count();
            // A title has no delimiter, but the rows below it do, and should be refused for that.
            (agreeing, delimiter == b',' && agreeing == 0)
        };
        let delimiter = DELIMITERS.into_iter().rev().max_by_key(score).unwrap_or(b',');

        let empty =
            || input.malformed(None, "the file is empty", "its first row should name the columns");
        let chunk = Chunks::new(input, delimiter).next()?.ok_or_else(empty)?;
        let header = reader(&chunk.text, delimiter)
            .into_byte_records()
            .flatten()
            .next()
            .ok_or_else(empty)?;
        let name = |field| {
            str::from_utf8(unpadded(field))
                .map(|name| name.trim().to_owned())
                .map_err(|_| input.not_utf8(1))
        };
        let names: Vec<String> = header.iter().map(name).collect::<Result<_, _>>()?;
        check_header(input, &names, &sample)?;
        Ok((Self { delimiter, width: names.len() }, names))
    }
}

/// Refuses a first row that is data, and columns that only spaces separate.
fn check_header(input: &Input, names: &[String], sample: &[u8]) -> Result<(), Error> {
    let is_number = |text: &str| cell::number(text.as_bytes()).is_some_and(f64::is_finite);
    // pandas numbers its columns from 0 when they have no names.
    let is_numbered = names.iter().zip(0_usize..).all(|(name, place)| *name == place.to_string());
    if names.iter().all(|name| is_number(name)) && !(is_numbered && names.len() > 1) {
        return Err(input.malformed(
            Some(1),
            "the first row holds only numbers",
            "add a row above it that names the columns",
        ));
    }
    let text = String::from_utf8_lossy(sample);
    let second_row: Vec<_> = text.lines().nth(1).unwrap_or_default().split_whitespace().collect();
    if let [only] = names
        && second_row.len() > 1
        && second_row.len() == only.split_whitespace().count()
        && second_row.iter().filter(|word| is_number(word)).count() > 1
    {
        return Err(input.malformed(
            Some(1),
            "the columns are separated by spaces",
            "separate them by commas, semicolons or tabs",
        ));
    }
    Ok(())
}

/// The rows of one chunk, each as wide as the header.
pub(super) struct Records<'a> {
    pub(super) input: &'a Input,
    chunk: &'a Chunk,
    width: usize,
    reader: Reader<&'a [u8]>,
    record: ByteRecord,
    /// How many blank lines before `record` are still to be given as rows, the current one included.
    blanks: usize,
}

impl<'a> Records<'a> {
    pub(super) fn new(input: &'a Input, chunk: &'a Chunk, dialect: Dialect) -> Self {
        let reader = reader(&chunk.text, dialect.delimiter);
        let mut records = Self {
            input,
            chunk,
            width: dialect.width,
            reader,
            record: ByteRecord::new(),
            blanks: 0,
        };
        if chunk.is_first {
            records.read();
        }
        records
    }

    /// With records of any width allowed, reading from memory cannot fail.
    fn read(&mut self) -> bool {
        self.reader.read_byte_record(&mut self.record).unwrap_or(false)
    }

    /// Moves to the next row, if there is one.
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        if self.blanks > 0 {
            self.blanks -= 1;
            return Ok(true);
        }
        while self.read() {
            if self.width == 1 {
                // In a single column, a blank line is a missing value, and must keep its row.
                let before = &self.chunk.text[..self.start()];
                let gap = before.iter().rev().take_while(|byte| is_break(byte)).count();
                self.blanks = line_breaks(&before[before.len() - gap..]).saturating_sub(1);
            }
            let is_blank_from = |first: usize| {
                self.record.iter().skip(first).all(|field| field.trim_ascii().is_empty())
            };
            if self.record.len() == self.width
                || self.record.len() > self.width && is_blank_from(self.width)
            {
                return Ok(true);
            }
            if !is_blank_from(0) {
                let problem = format!(
                    "the header has {} columns, but this row has {}",
                    self.width,
                    self.record.len()
                );
                let help = "remove any title above the header or note below the rows, and quote values that contain the delimiter";
                return Err(self.input.malformed(Some(self.line()), problem, help));
            }
        }
        Ok(false)
    }

    /// A value of the current row.
    #[inline]
    pub(super) fn field(&self, column: usize) -> &[u8] {
        if self.blanks > 0 { &[] } else { unpadded(self.record.get(column).unwrap_or_default()) }
    }

    /// The record's first byte. The parser counts the line breaks before a record as part of it.
    fn start(&self) -> usize {
        let position = self.record.position().map_or(0, |position| position.byte() as usize);
        position + self.chunk.text[position..].iter().take_while(|byte| is_break(byte)).count()
    }

    /// The line of the current row. This takes time in proportion to the chunk.
    pub(super) fn line(&self) -> usize {
        self.chunk.line_at(self.start()) - self.blanks
    }
}
