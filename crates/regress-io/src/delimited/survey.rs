//! Finding each column's type, and how it writes numbers and dates, from as many rows as that takes.

use std::fmt;

use regress_data::{Error, Kind};

use super::body::Body;
use super::chunks::{Chunk, Chunks};
use super::{Csv, footer, lock};
use crate::cell::number::{Numeral, Unit};
use crate::cell::{self, Class, Votes, date};
use crate::{DateOrder, Decimal};

/// A column's type rests on at least this many values, if it has them.
const FEWEST_VALUES: usize = 200;

/// Further values count only toward what these have left open.
const MOST_VALUES: usize = 1000;

/// How a column is written. What is `None` has not shown yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub(super) kind: Kind,
    pub(super) unit: Unit,
    pub(super) decimal: Option<Decimal>,
    pub(super) order: Option<DateOrder>,
}

/// What the rows so far have shown.
pub(super) struct Survey {
    chunks: Option<Chunks>,
    columns: Vec<Evidence>,
}

impl fmt::Debug for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.columns.iter().map(|column| column.style)).finish()
    }
}

#[derive(Default)]
struct Evidence {
    style: Option<Style>,
    votes: Votes,
    units: Vec<(Unit, usize)>,
    /// For each mark, the cells that are numbers only if it is the decimal one, and the first of them.
    proofs: [(usize, String); 2],
    /// For each mark, the first cell such as `1,234`, where it could be either.
    doubles: [Option<String>; 2],
    /// Whether there are cells like `987`, and like `1,200`. No way of writing fractions gives both.
    has_hundreds: bool,
    has_padded_group: bool,
    /// For each order, the cells that are dates under it, and whether any has two readings.
    orders: [usize; 3],
    orders_differ: bool,
    /// The first line on which this column calls a row a total.
    total: Option<usize>,
}

impl Csv {
    /// A column's style, once it meets a need or the file has ended.
    pub(super) fn style(
        &self,
        column: usize,
        is_enough: impl Fn(&Style) -> bool,
    ) -> Result<Style, Error> {
        let (mut survey, mut chunk) = (lock(&self.survey), Chunk::default());
        loop {
            let style = survey.columns.get(column).ok_or(Error::NoSuchColumn { column })?.style;
            if let Some(style) = style.filter(|style| survey.chunks.is_none() || is_enough(style)) {
                return Ok(style);
            }
            if let Err(error) = survey.read(self, &mut chunk) {
                // The same error must come again if the question does.
                *survey = Survey::new(self.layout.chunks(&self.text), survey.columns.len());
                return Err(error);
            }
        }
    }

    pub(super) fn is_stated_missing(&self, text: &[u8]) -> bool {
        let equals = |mark: &[u8]| {
            mark == text
                || cell::digits::plain(mark)
                    .is_some_and(|value| cell::digits::plain(text) == Some(value))
        };
        self.options.missing.iter().any(|mark| equals(mark.as_bytes()))
    }
}

impl Survey {
    pub(super) fn new(chunks: Chunks, width: usize) -> Self {
        Self { chunks: Some(chunks), columns: (0..width).map(|_| Evidence::default()).collect() }
    }

    /// Weighs one more chunk. What it decides is final, so no result depends on how far others ask.
    fn read(&mut self, csv: &Csv, chunk: &mut Chunk) -> Result<(), Error> {
        if self.chunks.as_mut().map_or(Ok(false), |chunks| chunks.read(chunk))? {
            let body = Body::new(csv, chunk)?;
            self.columns
                .iter_mut()
                .enumerate()
                .for_each(|(column, evidence)| evidence.weigh(csv, &body, column));
        }
        let is_last = chunk.is_last;
        self.chunks.take_if(|_| is_last);
        let shown = [Decimal::Point, Decimal::Comma]
            .map(|decimal| !csv.layout.is_sheet && self.example(decimal).is_some());
        for evidence in self
            .columns
            .iter_mut()
            .filter(|evidence| is_last || evidence.votes.rows() >= FEWEST_VALUES)
        {
            let kind = evidence.style.map_or_else(|| evidence.votes.kind(), |style| style.kind);
            let unit = evidence
                .units
                .iter()
                .max_by_key(|(unit, rows)| (matches!(unit, Unit::Currency(_)), *rows));
            let unit = unit.map_or(Unit::None, |&(unit, _)| unit);
            let earlier =
                evidence.style.unwrap_or(Style { kind, unit, decimal: None, order: None });
            evidence.style = Some(Style {
                decimal: earlier.decimal.or_else(|| evidence.decimal(csv, &earlier, shown)),
                order: earlier
                    .order
                    .or(csv.options.dates)
                    .or_else(|| evidence.order(kind, is_last)),
                ..earlier
            });
        }
        Ok(())
    }

    /// A column of numbers that proves a decimal mark, with a cell that does.
    fn example(&self, decimal: Decimal) -> Option<(usize, &str)> {
        let proves = |evidence: &Evidence| {
            evidence.proven() == Some(decimal) && evidence.votes.kind() == Kind::Number
        };
        let column = self.columns.iter().position(proves)?;
        Some((column, &self.columns[column].proofs[decimal as usize].1))
    }

    /// A warning, if a column's numbers could be a thousand times off under another's convention.
    pub(super) fn mixture(&self, names: &[String], column: usize) -> Option<String> {
        let (evidence, name) = (&self.columns[column], &names[column]);
        let decimal = evidence.proven()?;
        let (double, (other, proof)) =
            (evidence.doubles[decimal as usize].as_ref()?, self.example(decimal.other())?);
        Some(format!(
            "the file mixes conventions: `{}` has decimal {}s ({proof:?}), but `{name}` was read with decimal {}s, so {double:?} there is not in thousands",
            names[other],
            decimal.other().name(),
            decimal.name(),
        ))
    }

    /// The first line among the rows that is labelled as a total.
    pub(super) fn total(&self) -> Option<usize> {
        self.columns.iter().filter_map(|evidence| evidence.total).min()
    }
}

impl Evidence {
    fn weigh(&mut self, csv: &Csv, body: &Body<'_>, column: usize) {
        let mut values = self.votes.rows();
        let mut open =
            self.style.map(|style| (style.kind, style.decimal.is_none(), style.order.is_none()));
        for &row in &body.grid.rows {
            if open.is_none() && values >= MOST_VALUES {
                open = Some((self.votes.kind(), true, true));
            }
            let text = body.grid.cell(row, column);
            match open {
                _ if csv.is_stated_missing(text) => {}
                None => {
                    let class = Class::of(text);
                    self.votes.add(class, text, 1);
                    values += usize::from(class != Class::Missing);
                    match class {
                        Class::Number => self.add_number(text),
                        Class::Date => self.add_date(text),
                        Class::Word if self.total.is_none() && footer::is_total(text) => {
                            self.total = Some(body.line(row))
                        }
                        _ => {}
                    }
                }
                Some((Kind::Number, true, _)) if self.proven().is_none() => self.add_number(text),
                Some((Kind::Date, _, true)) => self.add_date(text),
                Some(_) => return,
            }
        }
    }

    fn add_number(&mut self, text: &[u8]) {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let is_whole = unsigned.iter().all(u8::is_ascii_digit);
        // Most cells are plain, and after a proof they have no more to show.
        let is_known = || {
            self.proofs[0].0 > 0 && self.doubles[0].is_some() && cell::digits::plain(text).is_some()
        };
        let numeral = if is_whole || is_known() { None } else { Numeral::new(text) };
        let unit = numeral.map_or(Unit::None, |numeral| numeral.unit);
        match self.units.iter_mut().find(|(known, _)| *known == unit) {
            Some((_, rows)) => *rows += 1,
            None => self.units.push((unit, 1)),
        }
        self.has_hundreds |= is_whole && unsigned.len() == 3;
        let Some(numeral) = numeral else {
            self.proofs[0].0 += usize::from(!is_whole && self.proofs[0].0 > 0);
            return;
        };
        match [Decimal::Point, Decimal::Comma].map(|decimal| numeral.value(decimal).is_some()) {
            _ if numeral.whole().is_some() => self.has_hundreds |= numeral.digits == 3,
            [true, true] => {
                self.doubles[usize::from(text.contains(&b','))]
                    .get_or_insert_with(|| cell::shown(text));
                self.has_padded_group |= numeral.ends_in_zero;
            }
            [_, is_comma] => {
                let (count, first) = &mut self.proofs[usize::from(is_comma)];
                *count += 1;
                if first.is_empty() {
                    *first = cell::shown(text);
                }
            }
        }
    }

    fn add_date(&mut self, text: &[u8]) {
        if date::needs_order(text) {
            let mut readings = date::readings(text);
            // Only with hyphens is a year of two digits usually put first.
            readings[DateOrder::YearFirst as usize].take_if(|_| text.get(2) != Some(&b'-'));
            self.orders
                .iter_mut()
                .zip(readings)
                .for_each(|(count, reading)| *count += usize::from(reading.is_some()));
            let mut values = readings.iter().flatten();
            self.orders_differ |=
                values.next().is_some_and(|first| values.any(|other| other != first));
        }
    }

    /// The decimal mark that the column's own cells prove.
    fn proven(&self) -> Option<Decimal> {
        match [self.proofs[0].0, self.proofs[1].0] {
            [0, 0] => None,
            [points, commas] => {
                Some(if points >= commas { Decimal::Point } else { Decimal::Comma })
            }
        }
    }

    /// The decimal mark, given those that other columns have proved.
    fn decimal(&self, csv: &Csv, style: &Style, shown: [bool; 2]) -> Option<Decimal> {
        let (delimiter, has_thousands) =
            (csv.layout.delimiter, self.has_hundreds && self.has_padded_group);
        let is_currency =
            |signs: &[&str]| matches!(style.unit, Unit::Currency(sign) if signs.contains(&sign));
        let doubles = self.doubles.each_ref().map(Option::is_some);
        let guess = match (doubles, shown) {
            _ if style.kind != Kind::Number => Some(Decimal::Point),
            ([false, false], _) => return self.proven(),
            // A sheet's own numbers are written with points.
            ([true, _], _) if csv.layout.is_sheet => return self.proven().or(Some(Decimal::Point)),
            (_, [true, false]) => Some(Decimal::Point),
            // Between commas, a program's decimal points may well stand beside a person's decimal commas.
            (_, [false, true]) if delimiter != b',' || !doubles[0] => Some(Decimal::Comma),
            ([true, false], [false, false])
                if delimiter != b';' && !has_thousands && !is_currency(&["€", "EUR", "R$"]) =>
            {
                Some(Decimal::Point)
            }
            ([false, true], [false, false])
                if has_thousands || is_currency(&["$", "£", "¥", "US$", "₹"]) =>
            {
                Some(Decimal::Point)
            }
            _ => None,
        };
        self.proven().or(csv.options.decimal).or(guess)
    }

    /// The one order that suits the most dates.
    fn order(&self, kind: Kind, is_last: bool) -> Option<DateOrder> {
        let most = self.orders.iter().max();
        let mut best =
            DateOrder::ALL.into_iter().filter(|&order| Some(&self.orders[order as usize]) == most);
        let (first, is_alone) = (best.next(), best.next().is_none());
        first.filter(|_| is_alone || kind != Kind::Date || is_last && !self.orders_differ)
    }
}
