//! Weighted least squares, as the last step of Gram–Schmidt on the predictors and the response.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::decompose::Task;
use crate::kernel::vector::add_multiple;
use crate::kernel::vectorized;
use crate::{
    Basis, Block, CrossProducts, Decomposition, Dependency, Error, Extended, Layout, Pass,
    Precision, Values,
};

/// The least-squares fit of a matrix's last column on the columns before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct LeastSquares(Parts);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    basis: Arc<Basis>,
    /// The coefficients of the shifted response on the shifted predictors.
    coefficients: Vec<Extended>,
    response_shift: f64,
    residual_squares: f64,
}

impl TryFrom<Parts> for LeastSquares {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        if parts.coefficients.len() == parts.basis.width() {
            Ok(Self(parts))
        } else {
            Err(Error::Shape)
        }
    }
}

impl LeastSquares {
    /// Fits the layout's last column, which must be dense. The arguments are those of
    /// [`Decomposition::of`].
    ///
    /// # Errors
    ///
    /// Those of [`Decomposition::of`], and [`Error::Shape`] if the last column is not dense.
    pub fn solve<E: From<Error>>(
        layout: &Layout,
        rows: Option<usize>,
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<Self, E> {
        Ok(Self::solve_in_detail(layout, rows, fold)?.0)
    }

    /// As [`Self::solve`], and also returns the sums and the relations of the aliased predictors.
    ///
    /// # Errors
    ///
    /// Those of [`Self::solve`].
    pub fn solve_in_detail<E: From<Error>>(
        layout: &Layout,
        rows: Option<usize>,
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<(Self, CrossProducts, Vec<Dependency>), E> {
        let response =
            *layout.dense.last().filter(|&&last| last + 1 == layout.width()).ok_or(Error::Shape)?;
        let mut whole = Decomposition::solve(
            Task { response: Some(response), rows, ..Task::new(layout) },
            fold,
        )?;
        let basis = &whole.basis;
        let mut coefficients: Vec<Extended> =
            basis.relation(response)[..response].iter().map(|&entry| -entry).collect();
        let (response_shift, residual_squares) =
            (basis.shifts()[response], basis.squares(response));

        // The slopes of a response that varies only in its last bit would be rounding.
        if residual_squares == 0.0 && whole.sums.is_constant(response) {
            coefficients.fill(Extended::ZERO);
        }
        whole.basis.pop();
        let dependencies = whole.dependencies();
        let parts =
            Parts { basis: Arc::new(whole.basis), coefficients, response_shift, residual_squares };
        Ok((Self(parts), whole.sums, dependencies))
    }

    /// The orthogonal basis of the predictors.
    pub fn basis(&self) -> &Arc<Basis> {
        &self.0.basis
    }

    /// The coefficients, with zeros for aliased columns.
    pub fn coefficients(&self) -> Vec<f64> {
        self.0.basis.unshifted(&self.0.coefficients, self.0.response_shift)
    }

    /// The weighted residual sum of squares. It is zero if the residuals are within the rounding
    /// of the response.
    pub fn residual_squares(&self) -> f64 {
        self.0.residual_squares
    }

    /// For each column, the sum of squares that it explains beyond the columns before it.
    /// The entry of a constant is zero: the response's mean is not counted as explained.
    pub fn sequential_squares(&self) -> Vec<f64> {
        let basis = &self.0.basis;
        let mut remaining = self.0.coefficients.clone();
        let mut squares = vec![0.0; remaining.len()];
        vectorized(
            #[inline(always)]
            || {
                // Back-substitution turns coefficients on the columns into coefficients on the basis.
                for column in (usize::from(basis.has_constant())..remaining.len()).rev() {
                    let coefficient = remaining[column];
                    squares[column] = (coefficient.high * basis.squares(column).sqrt()).powi(2);
                    add_multiple(&mut remaining[..column], -coefficient, basis.relation(column));
                }
            },
        );
        squares
    }

    /// The fitted values for a block of the predictors, whose layout lacks the response. They carry
    /// low-order parts, so that residuals taken from them do not lose digits.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the block does not have the predictors' columns.
    pub fn fitted(&self, layout: &Layout, block: &Block<'_>) -> Result<Values<'static>, Error> {
        let basis = &self.0.basis;
        basis.check(layout, block)?;
        let shifted =
            block.combine(layout, basis.shifts(), &self.0.coefficients, basis.precision());
        Ok(shifted.plus(&vec![self.0.response_shift; block.rows].into(), Precision::Extended))
    }
}
