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

/// The least-squares fits of a matrix's last columns on the columns before them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointLeastSquares {
    /// The fit of each response. They share one basis.
    pub fits: Vec<LeastSquares>,
    /// The rows of an F for which FF′ holds the weighted sums of products of the residuals.
    pub residual_root: Vec<Vec<f64>>,
}

impl JointLeastSquares {
    /// Fits so many of the layout's last columns from one decomposition, as
    /// [`LeastSquares::solve_in_detail`] fits one.
    ///
    /// # Errors
    ///
    /// Those of [`LeastSquares::solve`].
    pub fn solve<E: From<Error>>(
        layout: &Layout,
        responses: usize,
        rows: Option<usize>,
        fold: impl FnMut(&Pass<'_>) -> Result<CrossProducts, E>,
    ) -> Result<(Self, CrossProducts, Vec<Dependency>), E> {
        let are_dense = |&first: &usize| {
            responses > 0 && layout.dense.iter().rev().nth(responses - 1) == Some(&first)
        };
        let first = layout.width().checked_sub(responses).filter(are_dense).ok_or(Error::Shape)?;
        let mut whole =
            Decomposition::solve(Task { response: Some(first), rows, ..Task::new(layout) }, fold)?;

        // A response's relation leans on the earlier responses, whose own fits take them out of it.
        let (mut all, mut residual_root) =
            (Vec::<(Vec<Extended>, f64, f64)>::new(), Vec::<Vec<f64>>::new());
        for column in first..layout.width() {
            let (relation, own) = (whole.basis.relation(column), whole.basis.squares(column));
            let mut coefficients: Vec<Extended> =
                relation[..first].iter().map(|&entry| -entry).collect();
            let mut root = vec![0.0; responses];
            for ((&factor, (earlier, ..)), earlier_root) in
                relation[first..].iter().zip(&all).zip(&residual_root)
            {
                add_multiple(&mut coefficients, -factor, earlier);
                root.iter_mut()
                    .zip(earlier_root)
                    .for_each(|(entry, other)| *entry -= factor.high * other);
            }
            let squares = own + root.iter().map(|entry| entry * entry).sum::<f64>();
            root[column - first] = own.sqrt();
            // The slopes of a response that varies only in its last bit would be rounding.
            if squares == 0.0 && whole.sums.is_constant(column) {
                coefficients.fill(Extended::ZERO);
            }
            all.push((coefficients, whole.basis.shifts()[column], squares));
            residual_root.push(root);
        }
        (0..responses).for_each(|_| whole.basis.pop());
        let (dependencies, basis) = (whole.dependencies(), Arc::new(whole.basis));
        let fit = |(coefficients, response_shift, residual_squares)| {
            LeastSquares(Parts {
                basis: basis.clone(),
                coefficients,
                response_shift,
                residual_squares,
            })
        };
        Ok((
            Self { fits: all.into_iter().map(fit).collect(), residual_root },
            whole.sums,
            dependencies,
        ))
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
        let (mut joint, sums, dependencies) = JointLeastSquares::solve(layout, 1, rows, fold)?;
        Ok((joint.fits.remove(0), sums, dependencies))
    }

    /// The coefficients of the shifted columns, as a point in the coordinates of the basis.
    pub fn point(&self) -> Vec<Extended> {
        let mut point = self.0.coefficients.clone();
        point.iter_mut().take(1).for_each(|constant| *constant += self.0.response_shift.into());
        point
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
