//! Tables of results, per parameter or per row.

use std::borrow::Cow;

use super::{Statistic, Style};
use crate::{Interval, Level, Test};

/// The values in a column of results.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// Numbers, with NaN where undefined.
    Numbers(Style, Vec<f64>),
    /// Text, which may be the user's own.
    Text(Vec<Cow<'static, str>>),
    /// Yes, no or undefined.
    Flags(Vec<Option<bool>>),
}

/// A column of results.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name for programs.
    pub key: String,
    /// Its name for people. If this is empty, only programs see the column.
    pub heading: String,
    /// Its values.
    pub cells: Cells,
}

impl Column {
    fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(_, values) => values.len(),
            Cells::Text(values) => values.len(),
            Cells::Flags(values) => values.len(),
        }
    }

    /// Whether the column holds numbers, which line up on the right.
    pub fn is_numeric(&self) -> bool {
        matches!(self.cells, Cells::Numbers(..))
    }
}

/// Named columns of results.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultTable {
    key: &'static str,
    title: String,
    columns: Vec<Column>,
    totals: usize,
}

impl ResultTable {
    /// A table with no columns yet, with its names for programs and for people.
    pub fn new(key: &'static str, title: impl Into<String>) -> Self {
        Self { key, title: title.into(), columns: Vec::new(), totals: 0 }
    }

    /// A square matrix, row by row, whose rows and columns have the same names.
    pub fn of_matrix(key: &'static str, title: &str, names: &[String], rows: &[Vec<f64>]) -> Self {
        let table = Self::new(key, title).text("name", " ", names.iter().cloned());
        names.iter().enumerate().fold(table, |table, (place, name)| {
            table.numbers(
                name,
                name,
                Style::Estimate,
                rows.iter().filter_map(|row| row.get(place).copied()),
            )
        })
    }

    pub(super) fn of_statistics(statistics: &[Statistic]) -> Self {
        statistics.iter().fold(Self::new("statistics", "Statistics"), |table, statistic| {
            table.numbers(statistic.key, &statistic.label, statistic.style, [statistic.value])
        })
    }

    fn with(mut self, key: &str, heading: &str, cells: Cells) -> Self {
        // A user's column may have the name of one of ours, and keys must differ.
        let mut key = key.to_owned();
        while self.columns.iter().any(|column| column.key == key) {
            key.push('_');
        }
        self.columns.push(Column { key, heading: heading.to_owned(), cells });
        self
    }

    /// Adds a column of numbers.
    pub fn numbers(
        self,
        key: &str,
        heading: &str,
        style: Style,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        self.with(key, heading, Cells::Numbers(style, values.into_iter().collect()))
    }

    /// Adds a column of text.
    pub fn text(
        self,
        key: &str,
        heading: &str,
        values: impl IntoIterator<Item: Into<Cow<'static, str>>>,
    ) -> Self {
        self.with(key, heading, Cells::Text(values.into_iter().map(Into::into).collect()))
    }

    /// Adds a column of yes and no.
    pub fn flags(
        self,
        key: &str,
        heading: &str,
        values: impl IntoIterator<Item = Option<bool>>,
    ) -> Self {
        self.with(key, heading, Cells::Flags(values.into_iter().collect()))
    }

    /// Adds the column `row`, which counts from 1 what the indexes count from 0.
    pub fn row_numbers(self, indexes: &[usize]) -> Self {
        self.numbers("row", "Row", Style::Count, indexes.iter().map(|&index| index as f64 + 1.0))
    }

    /// Adds the columns `statistic` and `p_value`.
    pub fn tests(self, heading: &str, tests: impl IntoIterator<Item = Option<Test>>) -> Self {
        let numbers = tests
            .into_iter()
            .map(|test| test.map_or((f64::NAN, f64::NAN), |test| (test.statistic, test.p_value())));
        let (statistics, p_values): (Vec<_>, Vec<_>) = numbers.unzip();
        self.numbers("statistic", heading, Style::Statistic, statistics).numbers(
            "p_value",
            "p",
            Style::PValue,
            p_values,
        )
    }

    /// Adds the columns `lower` and `upper`.
    pub fn intervals(self, level: Level, intervals: impl IntoIterator<Item = Interval>) -> Self {
        let (lower, upper): (Vec<_>, Vec<_>) =
            intervals.into_iter().map(|interval| (interval.lower, interval.upper)).unzip();
        self.numbers("lower", &format!("Lower {level}"), Style::Estimate, lower).numbers(
            "upper",
            &format!("Upper {level}"),
            Style::Estimate,
            upper,
        )
    }

    /// The same table with the columns of another before its own, whose keys stay as they are.
    pub fn beside(self, before: Self) -> Self {
        let own = self.columns.len();
        let mut table = before
            .columns
            .into_iter()
            .fold(self, |table, column| table.with(&column.key, &column.heading, column.cells));
        table.columns.rotate_left(own);
        table
    }

    /// The same table, of which people see only so many of the first columns.
    pub fn showing(mut self, columns: usize) -> Self {
        self.columns.iter_mut().skip(columns).for_each(|column| column.heading.clear());
        self
    }

    /// The same table under other names.
    pub fn renamed(self, key: &'static str, title: impl Into<String>) -> Self {
        Self { key, title: title.into(), ..self }
    }

    /// Marks the last rows as summing up the others. In them, a number that is NaN does not apply.
    pub fn with_totals(self, totals: usize) -> Self {
        Self { totals, ..self }
    }

    /// The name for programs.
    pub fn key(&self) -> &'static str {
        self.key
    }

    /// The name for people.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// All the columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns that people see.
    pub fn shown_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| !column.heading.is_empty())
    }

    /// The number of rows that every column has.
    pub fn rows(&self) -> usize {
        self.columns.iter().map(Column::len).min().unwrap_or(0)
    }

    /// The first of the rows that sum up the others, if there are both kinds.
    pub fn first_total(&self) -> Option<usize> {
        Some(self.rows().saturating_sub(self.totals)).filter(|&first| first > 0 && self.totals > 0)
    }

    /// A cell as people see it, before any escaping.
    pub fn show<'a>(&self, column: &'a Column, row: usize) -> Cow<'a, str> {
        let shown = match &column.cells {
            Cells::Numbers(style, values) => {
                values.get(row).and_then(|&value| style.show(value)).map(Cow::from)
            }
            Cells::Text(values) => values.get(row).map(|text| Cow::from(&**text)),
            Cells::Flags(values) => values
                .get(row)
                .copied()
                .flatten()
                .map(|flag| if flag { "yes" } else { "no" }.into()),
        };
        shown
            .unwrap_or(if row + self.totals >= column.len() { "" } else { super::UNDEFINED }.into())
    }
}
