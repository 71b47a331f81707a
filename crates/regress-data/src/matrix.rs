//! Matrices from other libraries, in any memory order.

use std::ops::Range;

use crate::Error;

/// A matrix of numbers with a row per observation.
///
/// The `ndarray`, `nalgebra` and `faer` features implement it for those crates' matrices and views.
pub trait Matrix: Sync {
    /// The numbers of rows and of columns.
    fn shape(&self) -> (usize, usize);

    /// A column, if its values are adjacent in memory.
    fn contiguous(&self, _column: usize) -> Option<&[f64]> {
        None
    }

    /// A copy of some rows of a column. Callers stay within the shape.
    fn gather(&self, column: usize, rows: Range<usize>) -> Vec<f64>;
}

/// A flat slice seen as a matrix, one row after another.
#[derive(Clone, Copy, Debug)]
pub struct RowMajor<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> RowMajor<'a> {
    /// Views a slice as rows of `width` values.
    ///
    /// # Errors
    ///
    /// [`Error::Ragged`] if the slice does not divide into such rows.
    pub fn new(values: &'a [f64], width: usize) -> Result<Self, Error> {
        match values.len().checked_rem(width) {
            Some(0) => Ok(Self { values, width }),
            _ => Err(Error::Ragged { values: values.len(), width }),
        }
    }
}

impl Matrix for RowMajor<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.values.len() / self.width, self.width)
    }

    fn gather(&self, column: usize, rows: Range<usize>) -> Vec<f64> {
        let values = &self.values[rows.start * self.width..rows.end * self.width];
        values.chunks_exact(self.width).map(|row| row[column]).collect()
    }
}

#[cfg(feature = "ndarray")]
impl<S: ndarray::Data<Elem = f64> + Sync> Matrix for ndarray::ArrayBase<S, ndarray::Ix2> {
    fn shape(&self) -> (usize, usize) {
        self.dim()
    }

    fn contiguous(&self, column: usize) -> Option<&[f64]> {
        self.column(column).to_slice()
    }

    fn gather(&self, column: usize, rows: Range<usize>) -> Vec<f64> {
        let column = self.column(column);
        rows.map(|row| column[row]).collect()
    }
}

#[cfg(feature = "nalgebra")]
impl<R, C, S> Matrix for nalgebra::Matrix<f64, R, C, S>
where
    R: nalgebra::Dim,
    C: nalgebra::Dim,
    S: nalgebra::RawStorage<f64, R, C> + Sync,
{
    fn shape(&self) -> (usize, usize) {
        (self.nrows(), self.ncols())
    }

    fn gather(&self, column: usize, rows: Range<usize>) -> Vec<f64> {
        rows.map(|row| self[(row, column)]).collect()
    }
}

#[cfg(feature = "faer")]
macro_rules! faer_matrices {
    ($($matrix:ty),*) => {$(
        impl Matrix for $matrix {
            fn shape(&self) -> (usize, usize) {
                (self.nrows(), self.ncols())
            }

            fn contiguous(&self, column: usize) -> Option<&[f64]> {
                Some(self.col(column).try_as_col_major()?.as_slice())
            }

            fn gather(&self, column: usize, rows: Range<usize>) -> Vec<f64> {
                let column = self.col(column);
                rows.map(|row| column[row]).collect()
            }
        }
    )*};
}
#[cfg(feature = "faer")]
faer_matrices!(faer::Mat<f64>, faer::MatRef<'_, f64>);
