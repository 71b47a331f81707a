//! Splitting text into rows and cells.
//!
//! The `csv` crate looks at each byte in turn and copies each cell, which alone would take longer
//! than all the rest of a fit. This finds the separators 64 bytes at a time, and copies nothing.

use std::ops::Range;

use memchr::{memchr, memchr2};
use wide::u8x16;

/// As a delimiter, this stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

pub(super) fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

pub(super) fn is_separator(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || is_break(&byte) || (byte, delimiter) == (b'\t', SPACES)
}

/// What a quote does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quote {
    /// It is an ordinary character, as in `5'10"` and `"Al" Smith`.
    Literal,
    /// It opens a value that the quote at this place closes.
    Closed(usize),
    /// It opens a value that does not end in this text.
    Open,
    /// It would swallow lines up to a quote that ends no value.
    Stray,
}

impl Quote {
    /// The role of a quote that no others enclose.
    #[inline]
    pub(super) fn at(text: &[u8], place: usize, delimiter: u8) -> Self {
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| is_separator(byte, delimiter));
        let is_solid = |byte: &&u8| **byte != b' ' || delimiter == SPACES;
        if !is_edge(text[..place].iter().rfind(is_solid)) {
            return Self::Literal;
        }
        let mut start = place + 1;
        while let Some(found) = memchr(b'"', &text[start..]) {
            let (quote, after) = (start + found, &text[start + found + 1..]);
            match after.first() {
                Some(b'"') => start = quote + 2,
                _ if is_edge(after.iter().find(is_solid)) => return Self::Closed(quote),
                _ if memchr2(b'\n', b'\r', &text[place..quote]).is_some() => return Self::Stray,
                _ => return Self::Literal,
            }
        }
        Self::Open
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// The place of its first cell among all the cells.
    first: u32,
    width: u32,
}

impl Row {
    pub(super) fn width(self) -> usize {
        self.width as usize
    }
}

/// The cells of some text, which is shorter than 4 GB.
pub(super) struct Grid<'a> {
    pub(super) text: &'a [u8],
    /// Where each cell starts. It ends one byte before the next.
    starts: Vec<u32>,
    pub(super) rows: Vec<Row>,
    /// The place of a quote that is not closed properly. The rows stop before it.
    pub(super) stray_quote: Option<usize>,
}

impl<'a> Grid<'a> {
    pub(super) fn new(text: &'a [u8], delimiter: u8) -> Self {
        let mut starts = Vec::with_capacity(text.len() / 6 + 2);
        starts.push(0);
        let mut grid = Self { text, starts, rows: Vec::new(), stray_quote: None };
        let (mut first, mut block) = (0, 0);
        while block < text.len() {
            let (delimiters, others) = find(&text[block..], delimiter);
            let (mut marks, mut next) = (delimiters | others, block + 64);
            while marks != 0 {
                let bit = marks.trailing_zeros();
                let place = block + bit as usize;
                marks &= marks - 1;
                if others >> bit & 1 == 0 {
                    grid.starts.push(place as u32 + 1);
                } else if text[place] == b'"' {
                    match Quote::at(text, place, delimiter) {
                        Quote::Literal => {}
                        Quote::Closed(end) if end < block + 63 => {
                            marks &= u64::MAX << (end + 1 - block)
                        }
                        Quote::Closed(end) => (marks, next) = (0, end + 1),
                        Quote::Open | Quote::Stray => {
                            return Self { stray_quote: Some(place), ..grid };
                        }
                    }
                } else if is_break(&text[place]) {
                    grid.end_row(&mut first, place, delimiter);
                } else if place > 0 && !is_separator(text[place - 1], SPACES) {
                    grid.starts.push(place as u32 + 1);
                }
            }
            block = next;
        }
        if !text.last().is_none_or(is_break) {
            grid.end_row(&mut first, text.len(), delimiter);
        }
        grid
    }

    /// Ends the row whose first cell is `first` at a line break.
    #[inline]
    fn end_row(&mut self, first: &mut u32, place: usize, delimiter: u8) {
        let before = place.checked_sub(1).map(|before| self.text[before]);
        let width = self.starts.len() as u32 - *first;
        if (before, self.text.get(place)) != (Some(b'\r'), Some(&b'\n')) {
            let is_padded =
                delimiter == SPACES && width > 1 && matches!(before, Some(b' ' | b'\t'));
            self.rows.push(Row { first: *first, width: width - u32::from(is_padded) });
        }
        *first += width;
        self.starts.push(place as u32 + 1);
    }

    /// The bytes of a cell that the row has, with any padding and quotes.
    #[inline(always)]
    pub(super) fn raw_span(&self, row: Row, column: usize) -> Range<usize> {
        let cell = row.first as usize + column;
        self.starts[cell] as usize..self.starts[cell + 1] as usize - 1
    }

    /// The same without them, and whether there were quotes. A cell that the row lacks is empty.
    #[inline]
    pub(super) fn span(&self, row: Row, column: usize) -> (Range<usize>, bool) {
        if column >= row.width() {
            return (0..0, false);
        }
        let span = self.trimmed(self.raw_span(row, column));
        match self.text[span.clone()] {
            [b'"', .., b'"'] => (self.trimmed(span.start + 1..span.end - 1), true),
            _ => (span, false),
        }
    }

    #[inline]
    fn trimmed(&self, span: Range<usize>) -> Range<usize> {
        let text = self.text[span.clone()].trim_ascii_start();
        let start = span.end - text.len();
        start..start + text.trim_ascii_end().len()
    }

    /// A cell's value. Any quotes within it are still doubled.
    #[inline]
    pub(super) fn cell(&self, row: Row, column: usize) -> &'a [u8] {
        &self.text[self.span(row, column).0]
    }

    pub(super) fn cells(&self, row: Row) -> impl Iterator<Item = &'a [u8]> + Clone {
        (0..row.width()).map(move |column| self.cell(row, column))
    }

    /// Where a row starts in the text.
    pub(super) fn start(&self, row: Row) -> usize {
        self.starts[row.first as usize] as usize
    }
}

/// Bits for the first 64 bytes: the delimiters, and the quotes, line breaks and aligning spaces.
#[inline(always)]
fn find(text: &[u8], delimiter: u8) -> (u64, u64) {
    let mut padded = [b'0'; 64];
    let block = text.first_chunk().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        &padded
    });
    let bits = |wanted: &[u8]| {
        block.as_chunks().0.iter().rev().fold(0, |bits, &bytes| {
            let found =
                wanted.iter().map(|&byte| u8x16::from_array(bytes).simd_eq(u8x16::splat(byte)));
            bits << 16
                | u64::from(found.fold(u8x16::splat(0), |all, found| all | found).to_bitmask())
        })
    };
    if delimiter == SPACES {
        (0, bits(b"\"\n\r \t"))
    } else {
        (bits(&[delimiter]), bits(b"\"\n\r"))
    }
}
