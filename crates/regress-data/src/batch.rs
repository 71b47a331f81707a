//! Borrowed runs of rows.

use std::borrow::Cow;
use std::ops::Range;

use crate::Matrix;

/// Some rows of one column, borrowed.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// Numbers or booleans. NaN is missing.
    Numbers(&'a [f64]),
    /// Numbers that are not adjacent in memory. They are copied a block at a time, when needed.
    Strided {
        /// The matrix that holds them.
        matrix: &'a dyn Matrix,
        /// Their column in it.
        column: usize,
        /// Their first row in it.
        start: usize,
        /// How many there are.
        rows: usize,
    },
    /// Categories.
    Labels {
        /// Each row's position in `names`, or [`Labels::MISSING`](crate::Labels::MISSING).
        codes: &'a [u32],
        /// The names. Some may be unused, and each batch may have its own.
        names: &'a [String],
    },
}

impl<'a> View<'a> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Strided { rows, .. } => *rows,
            Self::Labels { codes, .. } => codes.len(),
        }
    }

    /// Some of the rows, which must exist.
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(&values[range]),
            Self::Strided { matrix, column, start, .. } => {
                Self::Strided { matrix, column, start: start + range.start, rows: range.len() }
            }
            Self::Labels { codes, names } => Self::Labels { codes: &codes[range], names },
        }
    }

    /// The numbers, or `None` for categories.
    pub fn numbers(self) -> Option<Cow<'a, [f64]>> {
        match self {
            Self::Numbers(values) => Some(values.into()),
            Self::Strided { matrix, column, start, rows } => {
                Some(matrix.gather(column, start..start + rows).into())
            }
            Self::Labels { .. } => None,
        }
    }
}

/// Consecutive rows of the columns that were asked for.
#[derive(Clone)]
pub struct Batch<'a> {
    rows: usize,
    columns: Vec<View<'a>>,
}

impl<'a> Batch<'a> {
    /// A batch of `rows` rows, or of as many as the shortest column has.
    pub fn new(rows: usize, columns: Vec<View<'a>>) -> Self {
        Self { rows: columns.iter().map(View::rows).fold(rows, usize::min), columns }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns, in the order of the request.
    pub fn columns(&self) -> &[View<'a>] {
        &self.columns
    }

    /// The columns of up to `rows` rows from `start` on.
    pub fn slice(&self, start: usize, rows: usize) -> impl Iterator<Item = View<'a>> {
        let range = start.min(self.rows)..start.saturating_add(rows).min(self.rows);
        self.columns.iter().map(move |view| view.slice(range.clone()))
    }
}
