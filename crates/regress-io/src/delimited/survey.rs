//! Finding each column's type, and how it writes numbers and dates, from as many rows as that takes.

use std::fmt;

use regress_data::{Error, Kind};

use super::body::Body;
use super::chunks::{Chunk, Chunks};
use super::conventions::{Dates, Numbers};
use super::{Csv, lock, totals};
use crate::cell::number::Unit;
use crate::cell::{Class, Votes};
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
    numbers: Numbers,
    dates: Dates,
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
        let shown = Decimal::BOTH.map(|decimal| self.proof(decimal).is_some());
        let known = self
            .columns
            .iter_mut()
            .filter(|evidence| is_last || evidence.votes.rows() >= FEWEST_VALUES);
        known.for_each(|evidence| evidence.decide(csv, shown, is_last));
        Ok(())
    }

    /// A column of numbers that proves a decimal mark, with a cell that does.
    fn proof(&self, decimal: Decimal) -> Option<(usize, &str)> {
        self.columns.iter().enumerate().find_map(|(column, evidence)| {
            let (own, cell) = evidence.numbers.proof()?;
            (own == decimal && evidence.votes.kind() == Kind::Number).then_some((column, cell))
        })
    }

    /// A warning, if a column's numbers could be a thousand times off under another's convention.
    pub(super) fn mixture(&self, names: &[String], column: usize) -> Option<String> {
        let (numbers, name) = (&self.columns[column].numbers, &names[column]);
        let (decimal, _) = numbers.proof()?;
        let (double, (other, proof)) = (numbers.double(decimal)?, self.proof(decimal.other())?);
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
        let (mut values, mut kind) = (self.votes.rows(), self.style.map(|style| style.kind));
        for &row in &body.grid.rows {
            let text = body.grid.cell(row, column);
            kind = kind.or_else(|| (values >= MOST_VALUES).then(|| self.votes.kind()));
            let class = match kind {
                _ if csv.options.is_missing(text) => continue,
                None => Class::of(text),
                Some(Kind::Number)
                    if self.numbers.proof().is_none()
                        && self.style.is_none_or(|style| style.decimal.is_none()) =>
                {
                    Class::Number
                }
                Some(Kind::Date) if self.style.is_none_or(|style| style.order.is_none()) => {
                    Class::Date
                }
                Some(_) => return,
            };
            if kind.is_none() && class != Class::Missing {
                self.votes.add(class, text, 1);
                values += 1;
            }
            match class {
                Class::Number if !csv.layout.is_typed_number(&body.grid, row, column) => {
                    self.numbers.add(text)
                }
                Class::Date => self.dates.add(text),
                Class::Word if self.total.is_none() && totals::is_subtotal(text) => {
                    self.total = Some(body.line(row))
                }
                _ => {}
            }
        }
    }

    /// Settles what can be settled, given the decimal marks that some columns have proved.
    fn decide(&mut self, csv: &Csv, shown: [bool; 2], is_last: bool) {
        let new = || Style {
            kind: self.votes.kind(),
            unit: self.numbers.unit(),
            decimal: None,
            order: None,
        };
        let style = self.style.unwrap_or_else(new);
        // A column of another type has a use for these only on its way to an error.
        let decimal = || match style.kind {
            Kind::Number => self.numbers.infer(shown, csv.layout.delimiter),
            _ => Some(Decimal::Point),
        };
        let order = || {
            if style.kind == Kind::Date {
                self.dates.order(is_last)
            } else {
                Some(DateOrder::YearFirst)
            }
        };
        let has_doubles = Decimal::BOTH.iter().any(|&mark| self.numbers.double(mark).is_some());
        let stated = csv.options.decimal.filter(|_| has_doubles);
        self.style = Some(Style {
            decimal: style
                .decimal
                .or(self.numbers.proof().map(|(decimal, _)| decimal))
                .or(stated)
                .or_else(decimal),
            order: style.order.or(csv.options.dates).or_else(order),
            ..style
        });
    }
}
