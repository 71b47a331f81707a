//! Cutting a file's text into runs of whole rows, which threads can parse on their own.

use std::borrow::Cow;
use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr, memchr_iter, memchr2_iter, memrchr_iter, memrchr2};
use regress_data::Error;

use super::grid::{Quote, is_break, is_separator};
use crate::ReadOptions;
use crate::file::Input;

/// A chunk and its cells fit in the processor's cache.
const CHUNK_BYTES: usize = 1 << 18;

/// The last chunk is at least this long, so that it has the whole of a footer.
const HELD_BACK: usize = 1 << 13;

/// No row of a real table is this long, but a quote that is never closed makes one.
const LONGEST_ROW: usize = 16 << 20;

pub(super) const QUOTE_HELP: &str =
    "a value that contains a quote goes in quotes, with its own quotes doubled";

/// A file that holds text, perhaps compressed.
#[derive(Clone, Debug)]
pub(super) struct Text {
    pub(super) input: Input,
    is_gzip: bool,
    stated: Option<&'static Encoding>,
    /// The encoding, which the first bytes beyond ASCII show.
    pub(super) detected: Arc<OnceLock<&'static Encoding>>,
}

impl Text {
    pub(super) fn new(input: Input, options: &ReadOptions) -> Result<Self, Error> {
        let named = |name: &String| {
            let unknown = || {
                input.malformed(
                    None,
                    format!("there is no encoding {name:?}"),
                    "name one such as windows-1252 or utf-16le",
                )
            };
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(unknown)
        };
        let stated = options.encoding.as_ref().map(named).transpose()?;
        Ok(Self {
            is_gzip: input.signature()?.starts_with(b"\x1f\x8b"),
            input,
            // Decoding UTF-8 would hide its invalid bytes.
            stated: stated.filter(|&encoding| encoding != UTF_8),
            detected: Arc::new(stated.map_or_else(OnceLock::new, |_| UTF_8.into())),
        })
    }

    /// The chunks of some lines.
    pub(super) fn chunks(&self, delimiter: u8, lines: RangeInclusive<usize>) -> Chunks {
        let bytes: Box<dyn Read + Send> = match self.input.whole() {
            bytes if self.is_gzip => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
            bytes => Box::new(bytes),
        };
        let reader = Box::new(crate::decoded(bytes, self.stated));
        Chunks {
            text: self.clone(),
            reader,
            delimiter,
            lines,
            rest: Vec::new(),
            line: 1,
            is_done: false,
        }
    }

    fn decode(&self, bytes: &mut Vec<u8>) {
        /// Enough to tell encodings apart.
        const SAMPLE: usize = 1 << 14;
        let detect = || {
            let ascii = Encoding::ascii_valid_up_to(bytes);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes[..bytes.len().min(ascii + SAMPLE)], bytes.len() <= ascii + SAMPLE);
            detector.guess(None, Utf8Detection::Allow)
        };
        if !bytes.is_ascii()
            && let encoding = *self.detected.get_or_init(detect)
            && encoding != UTF_8
            && let (Cow::Owned(text), _) = encoding.decode_without_bom_handling(bytes)
        {
            *bytes = text.into_bytes();
        }
    }
}

/// Whole rows, in UTF-8.
#[derive(Default)]
pub(super) struct Chunk {
    pub(super) text: Vec<u8>,
    /// The line on which the text starts.
    pub(super) first_line: usize,
    pub(super) is_last: bool,
}

impl Chunk {
    /// The line of a byte. This takes time in proportion to the chunk.
    pub(super) fn line_at(&self, place: usize) -> usize {
        self.first_line + line_breaks(&self.text[..place])
    }

    /// Where a line starts, or the chunk's end if it starts later.
    pub(super) fn start_of(&self, line: usize) -> usize {
        let ends = memchr2_iter(b'\n', b'\r', &self.text)
            .filter(|&end| !self.text[end..].starts_with(b"\r\n"));
        let mut starts = [0].into_iter().chain(ends.map(|end| end + 1));
        starts.nth(line.saturating_sub(self.first_line)).unwrap_or(self.text.len())
    }
}

/// Counts line feeds, and carriage returns that none follows.
pub(super) fn line_breaks(text: &[u8]) -> usize {
    let feeds = memchr_iter(b'\n', text).count();
    let Some(first) = memchr(b'\r', text) else { return feeds };
    // Counts that fit a byte are added 16 or more at a time.
    let runs = text[first..].chunks(128).zip(text[first + 1..].chunks(128));
    let alone =
        runs.map(|(run, next)| {
            usize::from(run.iter().zip(next).fold(0, |count, (&byte, &next)| {
                count + u8::from((byte == b'\r') & (next != b'\n'))
            }))
        });
    feeds + alone.sum::<usize>() + usize::from(text.ends_with(b"\r"))
}

pub(super) struct Chunks {
    text: Text,
    reader: Box<dyn Read + Send>,
    delimiter: u8,
    lines: RangeInclusive<usize>,
    /// What has been read but not handed out, and its first line.
    rest: Vec<u8>,
    line: usize,
    is_done: bool,
}

impl Chunks {
    /// Puts the next chunk in place of an earlier one. After the last, or an error, there is none.
    pub(super) fn read(&mut self, chunk: &mut Chunk) -> Result<bool, Error> {
        while !std::mem::replace(&mut self.is_done, true) {
            chunk.first_line = self.line;
            chunk.is_last = self.fill(&mut chunk.text)?;
            self.line += line_breaks(&chunk.text);
            if self.line > *self.lines.end() {
                chunk.text.truncate(chunk.start_of(self.lines.end() + 1));
                chunk.is_last = true;
            }
            if chunk.first_line < *self.lines.start() {
                chunk.text.drain(..chunk.start_of(*self.lines.start()));
                chunk.first_line = *self.lines.start();
            }
            self.is_done = chunk.is_last;
            if chunk.is_last || !chunk.text.is_empty() {
                self.text.decode(&mut chunk.text);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads whole rows over some old text, and tells whether they are the last.
    fn fill(&mut self, text: &mut Vec<u8>) -> Result<bool, Error> {
        let (mut filled, mut wanted) = (self.rest.len(), self.rest.len() + CHUNK_BYTES);
        text.resize(text.len().max(filled), 0);
        text[..filled].copy_from_slice(&self.rest);
        loop {
            // The room grows with the text, so that a small file does not pay for a whole chunk.
            text.resize(text.len().max(2 * filled + HELD_BACK).min(wanted), 0);
            match self.reader.read(&mut text[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.text.input.failed(cause)),
            }
            if filled < wanted {
                continue;
            }
            if let Some(end) = self.boundary(text, filled - HELD_BACK) {
                text[end..].clone_into(&mut self.rest);
                text.truncate(end);
                return Ok(false);
            }
            if filled > LONGEST_ROW {
                let problem = format!("a row is longer than {} MB", LONGEST_ROW >> 20);
                return Err(self.text.input.malformed(Some(self.line), problem, QUOTE_HELP));
            }
            wanted = (2 * wanted).min(LONGEST_ROW + 2 * HELD_BACK);
        }
        text.truncate(filled);
        Ok(true)
    }

    /// Where the last row that ends before a limit does. Line breaks inside quotes end nothing.
    fn boundary(&self, text: &[u8], limit: usize) -> Option<usize> {
        let last_break = memrchr2(b'\n', b'\r', &text[..limit])?;
        // Whatever came before, no value is open after a quote that follows text and is not doubled.
        let is_final = |&quote: &usize| {
            quote > 0
                && text[quote + 1] != b'"'
                && !b"\" ".contains(&text[quote - 1])
                && !is_separator(text[quote - 1], self.delimiter)
        };
        let near = memrchr_iter(b'"', &text[..last_break]).find(is_final).map(|quote| quote + 1);
        let end = near
            .into_iter()
            .chain([0])
            .find_map(|start| self.last_break(text, start, last_break + 1))?;
        Some(end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
    }

    /// The last line break that no quotes enclose, from a place that none do up to a limit.
    fn last_break(&self, text: &[u8], mut start: usize, limit: usize) -> Option<usize> {
        let mut found = None;
        while start < limit {
            let end = memchr(b'"', &text[start..limit]).map_or(limit, |quote| start + quote);
            found =
                text[start..end].iter().rposition(is_break).map(|place| start + place).or(found);
            start = match (end < limit).then(|| Quote::at(text, end, self.delimiter)) {
                Some(Quote::Closed(closing)) => closing + 1,
                Some(Quote::Literal | Quote::Stray) => end + 1,
                Some(Quote::Open) | None => break,
            };
        }
        found
    }
}
