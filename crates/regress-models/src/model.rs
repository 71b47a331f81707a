//! The one way to fit every kind of model.

use regress_data::{Columns, Matrix, Source};
use regress_formula::{Formula, Weights};

use crate::{Error, Fit, Fitted};

/// The settings of an estimator.
pub trait Model: Sized {
    /// What a fit of this model holds.
    type Fitted: Fitted;

    /// The same settings with weights of either kind, in place of any before.
    fn weighted(self, weights: Weights) -> Self;

    /// Weighs rows by a column of precisions: a row's variance is the dispersion over its weight.
    fn weights(self, column: impl Into<String>) -> Self {
        self.weighted(Weights::Precision(column.into()))
    }

    /// Counts each row as many times as a column says.
    fn frequencies(self, column: impl Into<String>) -> Self {
        self.weighted(Weights::Frequency(column.into()))
    }

    /// Fits a parsed formula. The other methods all come here.
    ///
    /// # Errors
    ///
    /// If the formula does not suit the data, the data cannot be read, or no fit exists.
    fn fit_formula(&self, formula: &Formula, data: &dyn Source)
    -> Result<Fit<Self::Fitted>, Error>;

    /// Fits a formula, such as `"y ~ x * group"`, to a table, to borrowed columns or to a file.
    ///
    /// # Errors
    ///
    /// Those of [`Self::fit_formula`], and [`Error::Formula`] if the formula is not valid.
    fn fit(&self, formula: &str, data: &impl Source) -> Result<Fit<Self::Fitted>, Error> {
        self.fit_formula(&Formula::parse(formula)?, data)
    }

    /// Fits `y` to an intercept and some slices, whose coefficients are named `x1`, `x2`, ….
    /// Nothing is copied, and NaN is missing. For weights, powers or no intercept, give
    /// [`Self::fit`] a formula and [`Columns`].
    ///
    /// # Errors
    ///
    /// Those of [`Self::fit_formula`], and [`Error::Data`] if the slices differ in length.
    fn fit_columns(&self, columns: &[&[f64]], y: &[f64]) -> Result<Fit<Self::Fitted>, Error> {
        self.fit_formula(Formula::all_predictors(), &Columns::numbered(columns)?.with("y", y)?)
    }

    /// As [`Self::fit_columns`], for the columns of a matrix in any memory order.
    ///
    /// # Errors
    ///
    /// Those of [`Self::fit_columns`].
    fn fit_matrix(&self, matrix: &impl Matrix, y: &[f64]) -> Result<Fit<Self::Fitted>, Error> {
        self.fit_formula(Formula::all_predictors(), &Columns::of_matrix(matrix).with("y", y)?)
    }
}
