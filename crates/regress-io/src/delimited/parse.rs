//! Parsing the requested columns of a chunk.

use foldhash::HashMap;
use regress_data::{Column, Error, Kind, Labels, Place, Reading, Request};
use regress_formula::quoted;

use super::Csv;
use super::body::Body;
use super::chunks::Chunk;
use super::grid::{Grid, Row};
use super::notes::{Remarks, Taken};
use super::survey::Style;
use crate::cell::number::{Numeral, Unit};
use crate::cell::{self, Class, date, digits};
use crate::file::Page;
use crate::{DateOrder, Decimal};

/// The longest text that can be a label.
const LONGEST_LABEL: usize = 1 << 20;

/// Parses a chunk. The rows in an error count from the chunk's start.
pub(super) fn parse(
    csv: &Csv,
    chunk: &Chunk,
    requests: &[(Request, Style)],
) -> Result<(Page, Remarks), Error> {
    let mut body = Body::new(csv, chunk)?;
    let mut remarks = std::mem::take(&mut body.remarks);
    remarks.place(&body);
    let columns = requests.iter().map(|&(Request { column, reading }, style)| {
        let mut parser = Parser {
            csv,
            body: &body,
            column,
            style,
            remarks: &mut remarks,
            seen: Default::default(),
        };
        match (reading, style.kind) {
            (Reading::As(kind), _) | (Reading::Inferred | Reading::Tolerant, kind)
                if kind != Kind::Label =>
            {
                parser.values(kind, reading == Reading::Tolerant)
            }
            _ => parser.labels(reading),
        }
    });
    Ok((Page { rows: body.grid.rows.len(), columns: columns.collect::<Result<_, _>>()? }, remarks))
}

/// A column that every row has, with NaN for each cell that is not a plain number.
#[inline(always)]
fn plain_numbers(grid: &Grid<'_>, column: usize, decimal: Option<Decimal>) -> Vec<f64> {
    let mut values = vec![0.0; grid.rows.len()];
    for (value, &row) in values.iter_mut().zip(&grid.rows) {
        *value = digits::quick(grid.text, grid.raw_span(row, column), decimal).unwrap_or(f64::NAN);
    }
    values
}

/// Why a cell has no value.
pub(super) enum Fault {
    Stray,
    /// It has another unit or decimal mark than its column.
    Mixed,
    Ambiguous,
    /// Reading on to settle it failed.
    Source(Box<Error>),
}

pub(super) struct Parser<'a> {
    pub(super) csv: &'a Csv,
    pub(super) body: &'a Body<'a>,
    pub(super) column: usize,
    pub(super) style: Style,
    pub(super) remarks: &'a mut Remarks,
    /// Whether each way of taking a cell has its example.
    pub(super) seen: [bool; Taken::Unreadable as usize + 1],
}

impl Parser<'_> {
    fn values(&mut self, kind: Kind, is_tolerant: bool) -> Result<Column, Error> {
        let (grid, column) = (&self.body.grid, self.column);
        let is_quick = kind == Kind::Number
            && self.style.unit != Unit::Percent
            && self.csv.options.missing.is_empty()
            && column < self.csv.layout.least_width.max(1);
        let mut values = match self.style.decimal {
            _ if !is_quick || self.csv.layout.is_sheet => vec![f64::NAN; grid.rows.len()],
            // Each mark gets a loop of its own.
            None => plain_numbers(grid, column, None),
            Some(Decimal::Point) => plain_numbers(grid, column, Some(Decimal::Point)),
            Some(Decimal::Comma) => plain_numbers(grid, column, Some(Decimal::Comma)),
        };
        let is_done = !values.iter().fold(false, |has_rest, value| has_rest | value.is_nan());
        let cells = grid.rows.iter().zip(&mut values).enumerate().take(if is_done {
            0
        } else {
            usize::MAX
        });
        for (place, (&row, value)) in cells.filter(|(_, (_, value))| value.is_nan()) {
            *value = match self.value(kind, row) {
                Ok(number) => number,
                Err(Fault::Source(error)) => return Err(*error),
                Err(fault) if !is_tolerant => return Err(self.error(fault, kind, place)),
                Err(fault) => {
                    self.take(Taken::Unreadable, |parser| {
                        parser.error(fault, kind, place).to_string()
                    });
                    Reading::UNREADABLE
                }
            };
        }
        if kind == Kind::Number {
            self.remarks.numeric.insert(column);
            let has_comma = |(row, value): &(&Row, &f64)| {
                !value.is_nan() && grid.cell(**row, column).contains(&b',')
            };
            let mut cells = grid
                .rows
                .iter()
                .zip(&values)
                .take(if self.style.decimal == Some(Decimal::Comma) { 100 } else { 0 });
            if let Some((&row, &value)) = cells.find(has_comma) {
                self.take_value(kind, grid.cell(row, column), value);
            }
        }
        Ok(Column::Values(kind, values))
    }

    /// The value of any cell, or NaN if it is missing.
    #[inline(never)]
    pub(super) fn value(&mut self, kind: Kind, row: Row) -> Result<f64, Fault> {
        let (grid, span) = (&self.body.grid, self.body.grid.span(row, self.column).0);
        let text = &grid.text[span.clone()];
        if self.csv.options.is_missing(text) || cell::is_missing(text) {
            return Ok(f64::NAN);
        }
        let plain = match kind {
            Kind::Number if self.csv.layout.is_typed_number(grid, row, self.column) => {
                digits::plain(text)
            }
            Kind::Number if self.style.unit != Unit::Percent => {
                digits::quick(grid.text, span, self.style.decimal)
            }
            Kind::Boolean => cell::boolean(text),
            _ => None,
        };
        if let Some(value) = plain {
            return Ok(value);
        }
        if cell::is_missing_value(text)
            || str::from_utf8(text).is_ok_and(|text| text.trim().is_empty())
        {
            self.take(Taken::Missing, |_| format!("{:?}", cell::shown(text)));
            return Ok(f64::NAN);
        }
        let value = match kind {
            Kind::Number => self.number(text)?,
            Kind::Date => self.date(text)?,
            Kind::Time => date::time(text).ok_or(Fault::Stray)?,
            Kind::Boolean | Kind::Label => return Err(Fault::Stray),
        };
        if digits::plain(text) != Some(value) {
            self.take_value(kind, text, value);
        }
        Ok(value)
    }

    fn number(&mut self, text: &[u8]) -> Result<f64, Fault> {
        let Some(numeral) = Numeral::new(text) else {
            return digits::plain(text).ok_or(Fault::Stray);
        };
        let value = match numeral.whole() {
            Some(value) => value,
            None => numeral.value(self.settle(|style| style.decimal)?).ok_or(Fault::Mixed)?,
        };
        // Accounts put the currency on some rows only, but 12 beside 12% could be either.
        let fits = numeral.unit == self.style.unit
            || numeral.unit == Unit::None && (self.style.unit != Unit::Percent || value == 0.0);
        if fits { Ok(value) } else { Err(Fault::Mixed) }
    }

    fn date(&mut self, text: &[u8]) -> Result<f64, Fault> {
        let is_date = || date::readings(text).iter().any(Option::is_some);
        let is_open = self.style.order.is_none() && date::needs_order(text) && is_date();
        let order = if is_open {
            self.settle(|style| style.order)?
        } else {
            self.style.order.unwrap_or(DateOrder::YearFirst)
        };
        date::date(text, order).ok_or_else(|| if is_date() { Fault::Mixed } else { Fault::Stray })
    }

    /// Some part of the column's style, for which the file is read on if it has not shown yet.
    fn settle<T>(&mut self, part: impl Fn(&Style) -> Option<T>) -> Result<T, Fault> {
        if part(&self.style).is_none() {
            self.style = self
                .csv
                .style(self.column, |style| part(style).is_some())
                .map_err(|error| Fault::Source(error.into()))?;
        }
        part(&self.style).ok_or(Fault::Ambiguous)
    }

    fn take(&mut self, how: Taken, example: impl FnOnce(&Self) -> String) {
        if !std::mem::replace(&mut self.seen[how as usize], true) {
            let example = example(self);
            self.remarks.take(how, self.column, || example);
        }
    }

    fn take_value(&mut self, kind: Kind, text: &[u8], value: f64) {
        self.take(Taken::value_of(kind), |_| {
            format!("{:?} as {}", cell::shown(text), kind.label(value))
        });
    }

    fn labels(&mut self, reading: Reading) -> Result<Column, Error> {
        let grid = &self.body.grid;
        let (mut labels, mut codes) = (Labels::default(), HashMap::default());
        for &row in &grid.rows {
            let raw = if self.column < row.width() {
                &grid.text[grid.raw_span(row, self.column)]
            } else {
                &[]
            };
            let code = match codes.get(raw) {
                Some(&code) => code,
                None => {
                    let code = self
                        .label(reading, row)?
                        .map_or(Labels::MISSING, |name| labels.code(&name));
                    *codes.entry(raw).or_insert(code)
                }
            };
            labels.push_code(code);
        }
        Ok(Column::Labels(labels))
    }

    fn label(&mut self, reading: Reading, row: Row) -> Result<Option<String>, Error> {
        let (span, is_quoted) = self.body.grid.span(row, self.column);
        let refuse = |problem: &str, help| {
            let problem =
                format!("a cell of `{}` is {problem}", self.csv.layout.names[self.column]);
            self.csv.input().malformed(Some(self.body.line(row)), problem, help)
        };
        if span.len() > LONGEST_LABEL {
            return Err(refuse("longer than 1 MB", "check the quotes around it"));
        }
        let text = str::from_utf8(&self.body.grid.text[span]).map_err(|_| {
            refuse(
                "not UTF-8, as the text above it is",
                "save the file in one encoding, or give --encoding",
            )
        })?;
        let text = cell::label(text);
        match reading {
            Reading::Verbatim if !text.is_empty() => {}
            _ if cell::is_missing(text.as_bytes())
                || self.csv.options.is_missing(text.as_bytes()) =>
            {
                return Ok(None);
            }
            Reading::Inferred | Reading::Tolerant | Reading::Levels(Kind::Label)
                if cell::is_missing_value(text.as_bytes()) =>
            {
                self.take(Taken::Category, |_| format!("{text:?}"));
            }
            // Whole numbers stay as they are, because identifiers may be too long for a double.
            Reading::Levels(kind)
                if kind != Kind::Label
                    && !text.bytes().all(|byte| {
                        byte.is_ascii_digit() || byte == b'-' && kind == Kind::Number
                    }) =>
            {
                match self.value(kind, row) {
                    Ok(value) => return Ok((!value.is_nan()).then(|| kind.label(value))),
                    Err(Fault::Source(error)) => return Err(*error),
                    Err(_) => {}
                }
            }
            _ => {}
        }
        Ok(Some(if is_quoted { text.replace("\"\"", "\"") } else { text.into_owned() }))
    }

    /// The error for the cell of the row at a place in the chunk.
    #[cold]
    pub(super) fn error(&self, fault: Fault, expected: Kind, place: usize) -> Error {
        let (row, input, name) =
            (self.body.grid.rows[place], self.csv.input(), &self.csv.layout.names[self.column]);
        let (text, line) = (self.body.grid.cell(row, self.column), self.body.line(row));
        let value = cell::shown(text);
        let help = match (fault, expected) {
            (Fault::Source(error), _) => return *error,
            (Fault::Ambiguous, Kind::Date) => {
                let orders: Vec<_> = DateOrder::ALL
                    .into_iter()
                    .filter(|&order| date::date(text, order).is_some())
                    .map(DateOrder::name)
                    .collect();
                let problem = format!(
                    "the dates in `{name}`, such as {value:?}, could be {}",
                    orders.join(" or ")
                );
                return input.ambiguous(
                    line,
                    problem,
                    format!("write --dates {}", orders.join(" or --dates ")),
                );
            }
            (Fault::Ambiguous, _) => {
                let under = |decimal| {
                    Numeral::new(text)
                        .and_then(|numeral| numeral.value(decimal))
                        .unwrap_or(f64::NAN)
                };
                let problem = format!(
                    "in `{name}`, {value:?} could be {} or {}",
                    under(Decimal::Point),
                    under(Decimal::Comma)
                );
                return input.ambiguous(
                    line,
                    problem,
                    "write --decimal point for the first, or --decimal comma for the second"
                        .to_owned(),
                );
            }
            (Fault::Mixed, _) => {
                let others = match (expected, self.style.unit, self.style.order, self.style.decimal)
                {
                    (Kind::Date, _, Some(order), _) => format!("are {}", order.name()),
                    (_, _, _, Some(decimal))
                        if Numeral::new(text)
                            .is_some_and(|numeral| numeral.value(decimal).is_none()) =>
                    {
                        format!("have a decimal {}", decimal.name())
                    }
                    (_, Unit::Percent, ..) => "are percentages".to_owned(),
                    (_, Unit::Currency(sign), ..) => format!("are in {sign}"),
                    _ => "have no unit".to_owned(),
                };
                let problem = format!(
                    "column `{name}` mixes ways of writing: the others {others}, but {value:?} differs"
                );
                return input.malformed(Some(line), problem, "write the whole column in one way");
            }
            (Fault::Stray, Kind::Boolean) => "correct the value".to_owned(),
            (Fault::Stray, _) => {
                let fix = match Class::of(text) {
                    Class::Measurement => "remove the unit".to_owned(),
                    Class::Word if !text.iter().any(u8::is_ascii_digit) => {
                        format!("correct the value, give --missing {value:?} if it stands for none")
                    }
                    _ => "correct the value".to_owned(),
                };
                format!("{fix}, or write factor({}) if these are categories", quoted(name))
            }
        };
        let place = Place { row: place + 1, line: Some(line) };
        Error::StrayText {
            file: (*input.name).into(),
            column: name.clone(),
            expected,
            place,
            value: value.into(),
            help: help.into(),
        }
    }
}
