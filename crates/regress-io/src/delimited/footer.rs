//! Telling the last rows of a table from the notes and totals below them.

use regress_data::Error;

use super::Csv;
use super::body::Body;
use super::grid::Row;
use super::header::is_rule;
use super::notes::Skipped;
use crate::Decimal;
use crate::cell::number::Numeral;
use crate::cell::{self, Class};

/// The most lines with text that a footer may have.
const MOST_LINES: usize = 50;

/// Fewer rows than this add up to the next by chance too often.
const FEWEST_ADDED: usize = 5;

const TOTALS: [&str; 17] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "totalt",
    "somme",
    "suma",
    "soma",
    "итого",
    "合计",
    "合計",
    "总计",
];

const SUMMARIES: [&str; 18] = [
    "mean",
    "average",
    "avg",
    "median",
    "min",
    "max",
    "minimum",
    "maximum",
    "sd",
    "stdev",
    "std",
    "count",
    "n",
    "all",
    "overall",
    "mittelwert",
    "moyenne",
    "media",
];

/// Whether a cell calls its row a total.
pub(super) fn is_total(text: &[u8]) -> bool {
    text.len() < 40 && TOTALS.contains(&&*heading(text))
}

/// A row's label in lower case, without what may follow it in `Total (n = 15):`.
fn heading(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    text.split(['(', ':']).next().unwrap_or_default().trim_matches(['*', '.', ' ']).to_lowercase()
}

/// What a row near the end looks like on its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Blank,
    Note,
    /// Its label could also be a category.
    Total,
    Summary,
    Data,
}

struct Tail<'a, 'b> {
    csv: &'b Csv,
    body: &'b Body<'a>,
}

/// Takes the blank rows, notes and totals off the end of the last chunk.
pub(super) fn remove(csv: &Csv, body: &mut Body<'_>) -> Result<(), Error> {
    let (tail, rows) = (Tail { csv, body }, &body.grid.rows);
    let (mut looks, mut lines) = (Vec::new(), 0);
    for place in (0..rows.len()).rev() {
        let look = tail.look(place);
        lines += usize::from(look != Look::Blank);
        if look == Look::Data || lines > MOST_LINES {
            break;
        }
        looks.push((place, look));
    }

    // The footer starts at the first of these rows that cannot be data.
    let mut end = looks.last().map_or(rows.len(), |&(place, _)| place);
    while let Some(&(place, look)) = looks.last() {
        if look == Look::Note || look != Look::Blank && tail.sums_up(place, look)? {
            break;
        }
        end = if look == Look::Blank { end } else { place + 1 };
        looks.pop();
    }
    if looks.is_empty() && end > FEWEST_ADDED && tail.is_bare_total(end - 1) {
        end -= 1;
        looks.push((end, Look::Total));
    }

    for (row, place) in body.grid.rows.split_off(end).into_iter().zip(end..) {
        match looks.pop_if(|(own, _)| *own == place).map(|(_, look)| look) {
            Some(Look::Total | Look::Summary) => body.skip(Skipped::Total, row),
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
            Class::of(cell) == Class::Word && !self.csv.is_stated_missing(cell)
        };
        let (column, word) = self.body.filled(self.rows()[place]).find(is_word)?;
        self.rows()[..place]
            .iter()
            .all(|&other| self.body.grid.cell(other, column) != word)
            .then_some((column, word))
    }

    fn look(&self, place: usize) -> Look {
        let (row, width) = (self.rows()[place], self.csv.layout.names.len());
        let Some((start, _)) = self.body.filled(row).next() else { return Look::Blank };
        if is_rule(self.body.grid.cells(row)) {
            return Look::Note;
        }
        let Some((column, first)) = self.own_word(place) else { return Look::Data };
        let has_values = self
            .body
            .filled(row)
            .any(|(column, cell)| self.is_typed(column) && Class::of(cell).is_value());
        let (text, heading) = (String::from_utf8_lossy(first), heading(first));
        let is_marked = text.starts_with("# ")
            || text.starts_with("```")
            || text.contains(':') && ["source", "sources", "note", "notes"].contains(&&*heading);
        let is_prose = text.contains(": ")
            || text.ends_with(':')
            || text.split_whitespace().count() >= if self.is_typed(column) { 3 } else { 6 };
        let (is_narrow, is_alone) = (row.width() != width, self.body.filled(row).count() == 1);
        match () {
            () if has_values && TOTALS.contains(&&*heading) => Look::Total,
            () if has_values && SUMMARIES.contains(&&*heading) => Look::Summary,
            () if column > start => Look::Data,
            () if is_marked || is_prose && self.is_typed(column) && (is_narrow || !has_values) => {
                Look::Note
            }
            () if has_values
                || !self.csv.layout.typed.contains(&true) && !(is_alone && width > 1) =>
            {
                Look::Data
            }
            () if is_narrow && (is_alone || is_prose)
                || is_alone && (is_prose || self.is_after_blank(place)) =>
            {
                Look::Note
            }
            () => Look::Data,
        }
    }

    /// Whether a row that is labelled as a total or a summary is one.
    fn sums_up(&self, place: usize, look: Look) -> Result<bool, Error> {
        let row = self.rows()[place];
        let Some((column, label)) = self.own_word(place) else { return Ok(false) };
        let comparisons: Vec<_> =
            self.body.filled(row).filter_map(|(column, _)| self.compare(place, column)).collect();
        // One number may be near its column's mean by chance, but hardly at its sum.
        let agrees = match look {
            Look::Total => comparisons.iter().any(|&(is_sum, is_mean)| is_sum || is_mean),
            _ => !comparisons.is_empty() && comparisons.iter().all(|&(_, is_mean)| is_mean),
        };
        // A longer file has shown that no other row nearby has the label.
        let is_long = self.body.chunk.first_line > self.csv.layout.first_line();
        if self.is_typed(column)
            || self.is_after_blank(place)
            || is_long && look == Look::Total
            || agrees
        {
            return Ok(true);
        }
        if look == Look::Summary {
            return Ok(false);
        }
        let line = self.body.line(row);
        let problem = format!("the row {:?} may be a total or a category", cell::shown(label));
        let help =
            format!("write --lines -{} to leave it out, or --lines -{line} to use it", line - 1);
        Err(self.csv.input().ambiguous(line, problem, help))
    }

    /// Whether a row with no label holds only the sums of the rows above.
    fn is_bare_total(&self, place: usize) -> bool {
        let filled = self.body.filled(self.rows()[place]);
        (filled.clone().count() > 1 || self.body.filled(self.rows()[place - 1]).count() > 1)
            && filled
                .into_iter()
                .all(|(column, _)| self.compare(place, column).is_some_and(|(is_sum, _)| is_sum))
    }

    /// Whether a cell is the sum, and whether it is the mean, of several different numbers above it.
    fn compare(&self, place: usize, column: usize) -> Option<(bool, bool)> {
        let numeral = |&row: &Row| Numeral::new(self.body.grid.cell(row, column));
        let own = numeral(&self.rows()[place])?;
        let under = |decimal| {
            let (value, above) =
                (own.value(decimal)?, self.rows()[..place].iter().filter_map(numeral));
            let values = above.map(|numeral| numeral.value(decimal)).collect::<Option<Vec<_>>>()?;
            let sum: f64 = values.iter().sum();
            let mean = sum / values.len() as f64;
            let reach = values.iter().map(|other| (other - mean).abs()).fold(0.0, f64::max);
            // These allow for rounding.
            let is_sum = (value - sum).abs() <= 1e-4 * sum.abs();
            let is_mean = (value - mean).abs() <= 1e-2 * reach && values.len() >= FEWEST_ADDED;
            let is_new = values.len() > 1 && !values.contains(&value);
            is_new.then_some((is_sum, is_mean))
        };
        under(Decimal::Point)
            .filter(|&(is_sum, is_mean)| is_sum || is_mean)
            .or_else(|| under(Decimal::Comma))
    }
}
