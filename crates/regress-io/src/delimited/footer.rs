//! Telling the last rows of a table from the notes and totals below them.

use regress_data::Error;

use super::Csv;
use super::body::Body;
use super::grid::{Row, is_break};
use super::header::is_rule;
use super::notes::Skipped;
use super::totals::{self, Agreement, Summary, heading};
use crate::cell::{self, Class};

/// The most lines with text that a footer may have.
const MOST_LINES: usize = 50;

/// Fewer rows than this add up to the next by chance too often.
const FEWEST_ADDED: usize = 5;

/// What a row near the end looks like on its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Blank,
    Note,
    /// Its label could also be a category.
    Summary(Summary),
    Data,
}

struct Tail<'a, 'b> {
    csv: &'b Csv,
    body: &'b Body<'a>,
}

/// Takes the blank rows, notes and totals off the end of the last chunk.
pub(super) fn remove(csv: &Csv, body: &mut Body<'_>) -> Result<(), Error> {
    let (tail, rows) = (Tail { csv, body }, body.grid.rows.len());
    let (mut looks, mut lines) = (Vec::new(), 0);
    for place in (0..rows).rev() {
        let look = tail.look(place);
        lines += usize::from(look != Look::Blank);
        if look == Look::Data || lines > MOST_LINES {
            break;
        }
        looks.push(look);
    }
    looks.reverse();

    // The footer starts at the first of these rows that cannot be data.
    let first = rows - looks.len();
    let mut end = first;
    for (place, &look) in (first..).zip(&looks) {
        match look {
            Look::Blank => {}
            Look::Summary(_) if !tail.sums_up(place, &looks[place - first..])? => end = place + 1,
            _ => break,
        }
    }
    let has_bare_total = end == first && end > FEWEST_ADDED && tail.is_bare_total(end - 1)?;
    end -= usize::from(has_bare_total);

    for (row, place) in body.grid.rows.split_off(end).into_iter().zip(end..) {
        match place.checked_sub(first).map(|place| looks[place]) {
            Some(Look::Summary(_)) | None => body.skip(Skipped::Total, row),
            Some(Look::Note) => body.skip(Skipped::Footer, row),
            _ if row.width() > 1 => body.skip(Skipped::Empty, row),
            _ => {}
        }
    }
    Ok(())
}

impl Tail<'_, '_> {
    fn rows(&self) -> &[Row] {
        &self.body.grid.rows
    }

    fn is_typed(&self, column: usize) -> bool {
        self.csv.layout.typed.get(column) == Some(&true)
    }

    /// Whether a blank line sets a row apart, in a file that does not have one after every row.
    fn is_after_blank(&self, place: usize) -> bool {
        let is_blank = |back| {
            place
                .checked_sub(back)
                .is_some_and(|place| self.body.filled(self.rows()[place]).next().is_none())
        };
        is_blank(1) && (is_blank(2) || !is_blank(3) && place > 2)
    }

    /// A row's first word and its column, unless that is a label of other rows too.
    fn own_word(&self, place: usize) -> Option<(usize, &[u8])> {
        let is_word = |(_, cell): &(_, &[u8])| {
            Class::of(cell) == Class::Word && !self.csv.options.is_missing(cell)
        };
        let (column, word) = self.body.filled(self.rows()[place]).find(is_word)?;
        self.rows()[..place]
            .iter()
            .all(|&other| self.body.grid.cell(other, column) != word)
            .then_some((column, word))
    }

    /// Whether a row is a line drawn in characters, or a count such as `(15 rows)`.
    fn is_closing(&self, row: Row) -> bool {
        let line = self.body.grid.text[self.body.grid.start(row)..]
            .split(is_break)
            .next()
            .unwrap_or_default()
            .trim_ascii();
        let has_rows = line.windows(4).any(|four| four == b" row");
        is_rule(self.body.grid.cells(row))
            || has_rows && matches!(line, [b'(' | b'[', b'0'..=b'9', .., b')' | b']'])
    }

    fn look(&self, place: usize) -> Look {
        let (row, width) = (self.rows()[place], self.csv.layout.names.len());
        let Some((start, _)) = self.body.filled(row).next() else { return Look::Blank };
        if self.is_closing(row) {
            return Look::Note;
        }
        let Some((column, word)) = self.own_word(place) else { return Look::Data };
        let has_values = self.body.has_values(self.csv, row);
        if let Some(summary) = Summary::of(word).filter(|_| has_values) {
            return Look::Summary(summary);
        }

        let text = String::from_utf8_lossy(word);
        let is_marked = text.starts_with("# ")
            || text.starts_with("```")
            || text.contains(':')
                && ["source", "sources", "note", "notes"].contains(&&*heading(word));
        let is_prose = text.contains(": ")
            || text.ends_with(':')
            || text.split_whitespace().count() >= if self.is_typed(column) { 3 } else { 6 };
        let (is_narrow, is_alone) = (row.width() != width, self.body.filled(row).count() == 1);
        let is_note = if is_marked
            || is_prose && self.is_typed(column) && (is_narrow || !has_values)
        {
            true
        } else if has_values || !(self.csv.layout.typed.contains(&true) || is_alone && width > 1) {
            false
        } else {
            is_narrow && (is_alone || is_prose)
                || is_alone && (is_prose || self.is_after_blank(place))
        };
        if is_note && column == start { Look::Note } else { Look::Data }
    }

    /// Whether the rows from one on sum up those above it. `looks` are theirs.
    fn sums_up(&self, place: usize, looks: &[Look]) -> Result<bool, Error> {
        let Some((column, label)) = self.own_word(place) else { return Ok(false) };
        let is_total = looks[0] == Look::Summary(Summary::Total);
        // In a long file, a category would have been seen in the rows nearby.
        if self.is_typed(column) || self.is_after_blank(place) || is_total && self.is_long() {
            return Ok(true);
        }
        for (&row, look) in self.rows()[place..].iter().zip(looks) {
            let Look::Summary(summary) = look else { continue };
            let cells = totals::agreements(self.csv, self.body, row, place)?;
            // One number may be near its column's middle by chance, but hardly at its sum.
            let all = |is: fn(&Agreement) -> bool| !cells.is_empty() && cells.iter().all(is);
            let agrees = match summary {
                Summary::Total | Summary::Sum => {
                    cells.iter().any(|cell| cell.sum) || all(|cell| cell.mean)
                }
                Summary::Mean => all(|cell| cell.mean),
                Summary::Median => all(|cell| cell.median),
                Summary::Other => false,
            };
            if agrees {
                return Ok(true);
            }
        }
        if !is_total {
            return Ok(false);
        }
        let line = self.body.line(self.rows()[place]);
        let problem = format!("the row {:?} may be a total or a category", cell::shown(label));
        let help =
            format!("write --lines -{} to leave it out, or --lines -{line} to use it", line - 1);
        Err(self.csv.input().ambiguous(line, problem, help))
    }

    /// Whether rows come before this chunk.
    fn is_long(&self) -> bool {
        self.body.chunk.first_line > self.csv.layout.first_line()
    }

    /// Whether a row that no label marks holds only the sums, or only the means, of the rows above.
    fn is_bare_total(&self, place: usize) -> Result<bool, Error> {
        let (row, before) = (self.rows()[place], self.rows()[place - 1]);
        let lacks_label = self.body.filled(before).any(|(column, _)| !self.is_typed(column))
            && self.body.filled(row).all(|(column, _)| self.is_typed(column));
        if !lacks_label
            && !totals::stands_out(self.body, place, if self.is_long() { 4.0 } else { 1.0 })
        {
            return Ok(false);
        }
        let cells = totals::agreements(self.csv, self.body, row, place)?;
        let is_lone = cells.len() == 1
            && self.body.filled(row).count() == 1
            && self.body.filled(before).count() > 1;
        Ok((cells.len() > 1 || is_lone) && cells.iter().all(|cell| cell.sum)
            || cells.len() > 1 && lacks_label && cells.iter().all(|cell| cell.mean))
    }
}
