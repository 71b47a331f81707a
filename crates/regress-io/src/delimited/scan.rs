//! One pass over the text: reading, parsing and keeping, all at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use regress_data::{Column, Error, Kind, Reading, Request, Visitor};

use super::chunks::{Chunk, Chunks};
use super::notes::{Remarks, Taken};
use super::parse::{Fault, Parser, parse};
use super::survey::Style;
use super::{Csv, lock};
use crate::cell::{Class, Votes};
use crate::file::{Kept, PAGE_VALUES, Page};

/// A page ends after this much text, however few of its cells are wanted.
const PAGE_TEXT: usize = 32 << 20;

/// What it takes to have a column at all, in cells.
const COLUMN_COST: usize = 16;

/// A parsed chunk, after its place in the file.
type Piece = (usize, Result<(Page, Remarks), Error>);

/// What the threads share.
struct Work<'a> {
    csv: &'a Csv,
    requests: Vec<(Request, Style)>,
    /// The chunks, and how many have been taken.
    chunks: Mutex<(Chunks, usize)>,
    pieces: Mutex<Vec<Piece>>,
    /// How much of a page they fill.
    filled: AtomicUsize,
}

impl Work<'_> {
    /// Parses the next chunk, and tells whether there may be more.
    fn step(&self, chunk: &mut Chunk) -> bool {
        let (place, read) = {
            let (chunks, taken) = &mut *lock(&self.chunks);
            *taken += 1;
            (*taken, chunks.read(chunk))
        };
        if matches!(read, Ok(false)) {
            return false;
        }
        let piece = read.and_then(|_| parse(self.csv, chunk, &self.requests));
        let cells = piece
            .as_ref()
            .map_or(PAGE_VALUES, |(page, _)| (page.rows + COLUMN_COST) * self.requests.len());
        self.filled
            .fetch_add(cells.max(chunk.text.len() / (PAGE_TEXT / PAGE_VALUES)), Ordering::Relaxed);
        lock(&self.pieces).push((place, piece));
        !chunk.is_last
    }

    /// What has been parsed since the last page, if anything.
    fn take_pieces(&self) -> Option<Vec<Piece>> {
        self.filled.store(0, Ordering::Relaxed);
        Some(std::mem::take(&mut *lock(&self.pieces))).filter(|pieces| !pieces.is_empty())
    }

    fn fill_page(&self) {
        let mut chunk = Chunk::default();
        while self.filled.load(Ordering::Relaxed) < PAGE_VALUES && self.step(&mut chunk) {}
    }
}

/// The rows that have been joined into pages so far.
struct Pages {
    page: Arc<Page>,
    rows: usize,
    remarks: Remarks,
    /// For each column of labels whose type is in question, all of its cells.
    votes: Vec<Option<Votes>>,
    kept: Option<Kept>,
}

impl Pages {
    /// Makes the next page of some pieces.
    fn join(&mut self, mut pieces: Vec<Piece>) -> Result<(), Error> {
        // A page that went to disk leaves its room to the next.
        let mut page = Arc::into_inner(std::mem::take(&mut self.page)).unwrap_or_default();
        page.columns.iter_mut().for_each(Column::clear);
        page.rows = 0;
        pieces.sort_unstable_by_key(|&(place, _)| place);
        let rows = pieces.iter().flat_map(|(_, piece)| piece).map(|(piece, _)| piece.rows).sum();
        for (_, piece) in pieces {
            let (piece, remarks) =
                piece.map_err(|error| after_rows(error, self.rows + page.rows))?;
            if page.columns.is_empty() {
                page.columns.extend(
                    piece.columns.iter().map(|column| Column::with_capacity(column.kind(), rows)),
                );
            }
            page.columns
                .iter_mut()
                .zip(&piece.columns)
                .for_each(|(column, piece)| column.append(piece.view()));
            page.rows += piece.rows;
            self.remarks.append(remarks);
        }
        for (votes, column) in self.votes.iter_mut().zip(&page.columns) {
            votes.iter_mut().for_each(|votes| votes.add_labels(column.view()));
        }
        (self.rows, self.page) = (self.rows + page.rows, Arc::new(page));
        self.kept.iter_mut().for_each(|kept| kept.push(&self.page));
        Ok(())
    }
}

pub(super) fn scan(csv: &Csv, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
    let styled =
        requests.iter().map(|&request| Ok((request, csv.style(request.column, |_| true)?)));
    let work = Work {
        csv,
        requests: styled.collect::<Result<_, Error>>()?,
        chunks: Mutex::new((csv.layout.chunks(&csv.text), 0)),
        pieces: Mutex::default(),
        filled: AtomicUsize::new(0),
    };
    let is_fitted =
        |request: &Request| !matches!(request.reading, Reading::Tolerant | Reading::Verbatim);
    let mut pages = Pages {
        page: Arc::default(),
        rows: 0,
        remarks: Remarks::default(),
        votes: work
            .requests
            .iter()
            .map(|(request, style)| {
                (matches!(request.reading, Reading::Inferred | Reading::Tolerant)
                    && style.kind == Kind::Label)
                    .then(Votes::default)
            })
            .collect(),
        kept: requests.iter().all(is_fitted).then(|| csv.cache.start(requests)),
    };

    // A file of one chunk does not pay for starting threads.
    let has_more = work.step(&mut Chunk::default());
    while let Some(pieces) = work.take_pieces() {
        if has_more {
            // The other threads start on the next page while this one joins and stores the last.
            rayon::in_place_scope(|scope| {
                (1..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| work.fill_page()));
                pages.join(pieces).map(|()| work.fill_page())
            })?;
        } else {
            pages.join(pieces)?;
        }
        if visit(&pages.page.batch()).is_break() {
            return csv.input().check_unchanged();
        }
    }
    csv.input().check_unchanged()?;

    // A column that starts with text may still be mostly numbers, which only the whole of it shows.
    for (&(request, style), votes) in work.requests.iter().zip(&pages.votes) {
        if let Some(kind) = votes
            .as_ref()
            .filter(|votes| votes.rows() > 0)
            .map(Votes::kind)
            .filter(|kind| kind.is_quantity())
        {
            match first_word(csv, request.column, Style { kind, ..style }) {
                Err(error) if request.reading == Reading::Tolerant => {
                    pages.remarks.take(Taken::Unreadable, request.column, || error.to_string())
                }
                checked => checked?,
            }
        }
    }
    lock(&csv.remarks).renew(pages.remarks);
    pages.kept.into_iter().for_each(|kept| csv.cache.keep(kept));
    Ok(())
}

/// Counts an error's row from the start of the file.
fn after_rows(mut error: Error, rows: usize) -> Error {
    if let Error::StrayText { place, .. } = &mut error {
        place.row += rows;
    }
    error
}

/// Fails at the first cell of a column that is not of a type.
fn first_word(csv: &Csv, column: usize, style: Style) -> Result<(), Error> {
    let mut rows = 0;
    let error = csv.walk(|body| {
        let is_word = |&row: &_| {
            let text = body.grid.cell(row, column);
            !csv.options.is_missing(text)
                && !matches!(
                    Class::of(text),
                    Class::Missing | Class::Number | Class::Date | Class::Time
                )
        };
        let parser = Parser {
            csv,
            body,
            column,
            style,
            remarks: &mut Remarks::default(),
            seen: Default::default(),
        };
        let error = body
            .grid
            .rows
            .iter()
            .position(is_word)
            .map(|place| after_rows(parser.error(Fault::Stray, style.kind, place), rows));
        rows += body.grid.rows.len();
        error
    })?;
    error.map_or(Ok(()), Err)
}
