//! Owned data in memory.

use std::ops::ControlFlow;

use crate::columns::{new_name, scan_whole};
use crate::{Cell, Column, Error, Kind, Reading, Request, Source, View, Visitor};

/// Named, typed columns of one length.
///
/// ```
/// use regress_data::Table;
///
/// let table = Table::new()
///     .with("dose", vec![1.5, 2.0, 2.5])?
///     .with("site", [Some("north"), None, Some("south")])?
///     .with("treated", [true, false, true])?;
/// assert_eq!(table.numbers("dose"), Some(&[1.5, 2.0, 2.5][..]));
/// # Ok::<(), regress_data::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Table {
    names: Vec<String>,
    columns: Vec<Column>,
}

impl Table {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers, booleans, strings, dates or times. `None` and NaN are missing.
    ///
    /// # Errors
    ///
    /// [`Error::RepeatedName`], or [`Error::Length`] if it differs in length from the others.
    pub fn with(
        self,
        name: impl Into<String>,
        cells: impl IntoIterator<Item: Cell>,
    ) -> Result<Self, Error> {
        self.with_column(name, cells.into_iter().collect())
    }

    /// Adds a column that is already built.
    ///
    /// # Errors
    ///
    /// Those of [`Self::with`].
    pub fn with_column(mut self, name: impl Into<String>, column: Column) -> Result<Self, Error> {
        self.names.push(new_name(&self, name.into(), column.view())?);
        self.columns.push(column);
        Ok(self)
    }

    /// Reads every column of a source that has a name into memory.
    ///
    /// # Errors
    ///
    /// If the source cannot be read, or two of its columns have one name.
    pub fn read(source: &impl Source) -> Result<Self, Error> {
        let inferred = |column| Request { column, reading: Reading::Inferred };
        let named = (0..source.names().len()).filter(|&column| !source.names()[column].is_empty());
        Self::select(source, &named.map(inferred).collect::<Vec<_>>())
    }

    /// Reads some columns of a source into memory.
    ///
    /// # Errors
    ///
    /// Those of [`Self::read`].
    pub fn select(source: &dyn Source, requests: &[Request]) -> Result<Self, Error> {
        let mut columns = requests.iter().zip(Self::columns_of(source, requests)?);
        columns.try_fold(Self::new(), |table, (request, column)| {
            table.with_column(&source.names()[request.column], column)
        })
    }

    /// As [`Self::select`], without the names.
    ///
    /// # Errors
    ///
    /// If the source cannot be read.
    pub fn columns_of(source: &dyn Source, requests: &[Request]) -> Result<Vec<Column>, Error> {
        let empty = |request: &Request| {
            Ok(Column::with_capacity(source.kind(request.column)?, source.rows().unwrap_or(0)))
        };
        let mut columns = requests.iter().map(empty).collect::<Result<Vec<_>, Error>>()?;
        source.scan(requests, &mut |batch| {
            for (column, &view) in columns.iter_mut().zip(batch.columns()) {
                column.append(view.slice(0..batch.rows()));
            }
            ControlFlow::Continue(())
        })?;
        Ok(columns)
    }

    /// The rows at some indexes, which may repeat. One past the last gives missing values.
    pub fn take(&self, indexes: &[usize]) -> Self {
        Self {
            names: self.names.clone(),
            columns: self.columns.iter().map(|column| column.take(indexes)).collect(),
        }
    }

    /// Puts a column in place of the one that has a name, and returns that one. Nothing changes if
    /// there is none, or if they differ in length.
    pub fn replace(&mut self, name: &str, column: Column) -> Option<Column> {
        let place = self
            .names
            .iter()
            .position(|known| known == name)
            .filter(|_| self.rows() == Some(column.view().rows()))?;
        Some(std::mem::replace(&mut self.columns[place], column))
    }

    /// The column of a name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.names.iter().position(|known| known == name).map(|column| &self.columns[column])
    }

    /// The values of a numeric or boolean column.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.column(name)?.view() {
            View::Numbers(values) => Some(values),
            _ => None,
        }
    }
}

impl Source for Table {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn kind(&self, column: usize) -> Result<Kind, Error> {
        self.columns.get(column).map(Column::kind).ok_or(Error::NoSuchColumn { column })
    }

    fn rows(&self) -> Option<usize> {
        self.columns.first().map(|column| column.view().rows())
    }

    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
        scan_whole(
            self.rows(),
            requests,
            |column| self.columns.get(column).map(Column::view),
            visit,
        )
    }
}
