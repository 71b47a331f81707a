//! The interface between data and fits.

use std::ops::{ControlFlow, Range};

use crate::{Batch, Error, Kind, Place};

/// How a source of text should read a column. A source of typed columns hands over what it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// As the type that [`Source::kind`] gave. The source checks that this holds for every row.
    Inferred,
    /// As a type that the user or a fitted model has settled.
    As(Kind),
    /// As labels, for values of a type that serve as categories. Ways of writing one value give one
    /// label, and any other text is a label too.
    Levels(Kind),
    /// As labels that are each cell's own text, with only the empty ones missing.
    Verbatim,
    /// As the type that [`Source::kind`] gave, with [`Reading::UNREADABLE`] and a [`Note`] in place
    /// of an error for a cell of another type.
    Tolerant,
}

impl Reading {
    /// The NaN that a tolerant reading gives for a cell that is neither a value nor missing.
    pub const UNREADABLE: f64 = f64::from_bits(f64::NAN.to_bits() | 1);
}

/// Something that a source skipped or interpreted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What was done, for people.
    pub message: String,
    /// Whether the data could have been meant otherwise. A fit keeps such a note as a warning.
    pub is_doubt: bool,
}

/// A column to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// The column's position in [`Source::names`].
    pub column: usize,
    /// How to read it.
    pub reading: Reading,
}

/// The first `rows` of every `period` rows, which is all that a pass over a sample looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stripes {
    /// The rows in a stripe.
    pub rows: usize,
    /// The rows from the start of one stripe to the start of the next.
    pub period: usize,
}

impl Stripes {
    /// Every row.
    pub const ALL: Self = Self { rows: usize::MAX, period: usize::MAX };

    /// The stripes among some rows, counted from the first of those.
    pub fn within(self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let period = if self.rows < self.period { self.period } else { usize::MAX };
        let length = if self.rows < self.period { self.rows } else { usize::MAX };
        let starts = (rows.start / period * period..rows.end).step_by(period);
        let inside = move |row: usize| row.clamp(rows.start, rows.end) - rows.start;
        starts.map(move |start| inside(start)..inside(start.saturating_add(length)))
    }
}

/// Receives batches in order, and may stop the scan.
pub type Visitor<'a> = &'a mut dyn FnMut(&Batch<'_>) -> ControlFlow<()>;

/// Named columns whose rows can be read more than once, the same each time.
pub trait Source: Sync {
    /// The columns' names.
    fn names(&self) -> &[String];

    /// The type of a column.
    ///
    /// # Errors
    ///
    /// If there is no such column, or finding out takes reading and that fails.
    fn kind(&self, column: usize) -> Result<Kind, Error>;

    /// The number of rows, if it is known without reading them.
    fn rows(&self) -> Option<usize>;

    /// Hands every row to `visit`, in order, in batches of any size. A request names a column at
    /// most once.
    ///
    /// # Errors
    ///
    /// If the data cannot be read as requested.
    fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error>;

    /// As [`Self::scan`], for a visitor that looks only at some rows. The others may hold anything,
    /// which spares a source on disk from reading them.
    ///
    /// # Errors
    ///
    /// Those of [`Self::scan`].
    fn scan_stripes(
        &self,
        requests: &[Request],
        _stripes: Stripes,
        visit: Visitor<'_>,
    ) -> Result<(), Error> {
        self.scan(requests, visit)
    }

    /// Where the row at an index (from 0) is, for a message. This may be slow.
    fn locate(&self, index: usize) -> Place {
        Place { row: index + 1, line: self.lines(&[index]).pop() }
    }

    /// The line on which each of some rows starts, for indexes in rising order. A source that is
    /// not text has none.
    fn lines(&self, _indexes: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    /// What was skipped or interpreted in the rows and columns that have been read so far.
    fn notes(&self) -> Vec<Note> {
        Vec::new()
    }
}

/// References and smart pointers to sources are sources.
macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            fn names(&self) -> &[String] {
                (**self).names()
            }

            fn kind(&self, column: usize) -> Result<Kind, Error> {
                (**self).kind(column)
            }

            fn rows(&self) -> Option<usize> {
                (**self).rows()
            }

            fn scan(&self, requests: &[Request], visit: Visitor<'_>) -> Result<(), Error> {
                (**self).scan(requests, visit)
            }

            fn scan_stripes(
                &self,
                requests: &[Request],
                stripes: Stripes,
                visit: Visitor<'_>,
            ) -> Result<(), Error> {
                (**self).scan_stripes(requests, stripes, visit)
            }

            fn lines(&self, indexes: &[usize]) -> Vec<usize> {
                (**self).lines(indexes)
            }

            fn notes(&self) -> Vec<Note> {
                (**self).notes()
            }
        }
    )*};
}
pointers!(&S, Box<S>);
