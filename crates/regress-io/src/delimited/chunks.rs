//! Cutting text into runs of whole records, which threads can parse on their own.

use std::io::Read;

use memchr::{memchr, memchr_iter, memrchr2};
use regress_data::Error;

use super::input::Input;

/// About 2 ms of parsing.
const CHUNK_BYTES: usize = 1 << 20;

/// No row of a real table is this long, but a quote that is never closed makes one.
const LONGEST_RECORD: usize = 16 << 20;

const QUOTE_HELP: &str =
    "a value that contains a quote goes in quotes, with its own quotes doubled";

/// Whole records. Each chunk but the first starts with the line break after the record before it.
pub(super) struct Chunk {
    pub(super) text: Vec<u8>,
    /// The line on which the text starts.
    first_line: usize,
    /// Whether its first record is the header.
    pub(super) is_first: bool,
}

impl Chunk {
    /// The line of a byte.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.first_line + line_breaks(&self.text[..offset])
    }
}

pub(super) fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Counts line feeds or, in text that has none, carriage returns.
pub(super) fn line_breaks(text: &[u8]) -> usize {
    Some(memchr_iter(b'\n', text).count())
        .filter(|&feeds| feeds > 0)
        .unwrap_or_else(|| memchr_iter(b'\r', text).count())
}

pub(super) struct Chunks<'a> {
    input: &'a Input,
    reader: Box<dyn Read + 'a>,
    delimiter: u8,
    /// What has been read but not handed out.
    rest: Chunk,
}

impl<'a> Chunks<'a> {
    pub(super) fn new(input: &'a Input, delimiter: u8) -> Self {
        Self {
            input,
            reader: input.text(),
            delimiter,
            rest: Chunk { text: Vec::new(), first_line: 1, is_first: true },
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Chunk>, Error> {
        loop {
            let text = &mut self.rest.text;
            text.reserve(CHUNK_BYTES);
            let read = self
                .reader
                .by_ref()
                .take(CHUNK_BYTES as u64)
                .read_to_end(text)
                .map_err(|cause| self.input.failed(cause))?;
            let end = self.last_boundary(read < CHUNK_BYTES)?;
            if end > 0 {
                let rest = Chunk {
                    first_line: self.rest.line_at(end),
                    text: self.rest.text.split_off(end),
                    is_first: false,
                };
                return Ok(Some(std::mem::replace(&mut self.rest, rest)));
            }
            if read < CHUNK_BYTES {
                return Ok(None);
            }
            if self.rest.text.len() > LONGEST_RECORD {
                let problem = format!("a row is longer than {} MB", LONGEST_RECORD >> 20);
                return Err(self.input.malformed(
                    Some(self.rest.first_line + usize::from(!self.rest.is_first)),
                    problem,
                    QUOTE_HELP,
                ));
            }
        }
    }

    /// Where the last whole record ends. Line breaks inside quotes end nothing.
    ///
    /// This is stricter than the parser, which would let a stray quote swallow the rows after it.
    fn last_boundary(&self, is_end: bool) -> Result<usize, Error> {
        let text = &self.rest.text[..];
        let is_separator = |byte: &u8| *byte == self.delimiter || is_break(byte);
        let malformed = |quote, problem| {
            self.input.malformed(Some(self.rest.line_at(quote)), problem, QUOTE_HELP)
        };
        // `outside` is the start of a stretch that no quotes enclose.
        let (mut boundary, mut outside) = (0, 0);
        loop {
            let quote = memchr(b'"', &text[outside..]).map(|found| outside + found);
            if let Some(found) = memrchr2(b'\n', b'\r', &text[outside..quote.unwrap_or(text.len())])
            {
                boundary = outside + found;
            }
            let Some(opening) = quote else {
                boundary = if is_end { text.len() } else { boundary };
                break;
            };
            outside = opening + 1;
            // A quote within a value, as in 5'10", is an ordinary character.
            if !text[..opening].last().is_none_or(is_separator) {
                continue;
            }
            match closing_quote(text, outside) {
                Some(closing)
                    if text[closing + 1..]
                        .iter()
                        .find(|&&byte| byte != b' ')
                        .is_none_or(is_separator) =>
                {
                    outside = closing + 1
                }
                None if !is_end => break,
                _ => {
                    return Err(malformed(
                        opening,
                        "a quote opens a value here, but does not end with it",
                    ));
                }
            }
        }
        Ok(text[..boundary].iter().rposition(|byte| !is_break(byte)).map_or(0, |last| last + 1))
    }
}

/// The first quote from `start` on that is not doubled.
fn closing_quote(text: &[u8], mut start: usize) -> Option<usize> {
    loop {
        let quote = start + memchr(b'"', &text[start..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        start = quote + 2;
    }
}
