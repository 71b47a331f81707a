//! The one way to fit every kind of model.

use std::sync::{Arc, OnceLock};

use regress_data::{Columns, Matrix, Source};
use regress_formula::{DesignSpec, Formula, Interpretation, Role, Weights};

use crate::{Error, Fit, Fitted};

/// The settings of an estimator.
pub trait Model: Sized {
    /// What a fit of this model holds.
    type Fitted: Fitted;

    /// The same settings with weights of either kind, in place of any before.
    fn weighted(self, weights: Weights) -> Self;

    /// The weights, if any.
    fn weighting(&self) -> Option<&Weights>;

    /// How the model reads a formula. A design for [`Self::fit_design`] must be learned under this.
    fn interpretation(&self) -> Interpretation {
        Interpretation::default()
    }

    /// Weighs rows by a column of precisions: a row's variance is the dispersion over its weight.
    fn weights(self, column: impl Into<String>) -> Self {
        self.weighted(Weights::Precision(column.into()))
    }

    /// Counts each row as many times as a column says.
    fn frequencies(self, column: impl Into<String>) -> Self {
        self.weighted(Weights::Frequency(column.into()))
    }

    /// Fits a design that is already frozen, with its own weights. The other methods all come here.
    ///
    /// # Errors
    ///
    /// If the design does not suit the data, the data cannot be read, or no fit exists.
    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Self::Fitted>, Error>;

    /// Fits a parsed formula.
    ///
    /// # Errors
    ///
    /// Those of [`Self::fit_design`].
    fn fit_formula(
        &self,
        formula: &Formula,
        data: &dyn Source,
    ) -> Result<Fit<Self::Fitted>, Error> {
        let formula = formula.clone().interpreted(self.interpretation());
        self.fit_design(Arc::new(DesignSpec::learn(&formula, self.weighting(), data)?), data)
    }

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
        fit_numbered(self, Columns::numbered(columns)?, y)
    }

    /// As [`Self::fit_columns`], for the columns of a matrix in any memory order.
    ///
    /// # Errors
    ///
    /// Those of [`Self::fit_columns`].
    fn fit_matrix(&self, matrix: &impl Matrix, y: &[f64]) -> Result<Fit<Self::Fitted>, Error> {
        fit_numbered(self, Columns::of_matrix(matrix), y)
    }
}

/// Fits `y ~ .` to columns named `x1`, `x2`, ….
fn fit_numbered<'a, M: Model>(
    model: &M,
    columns: Columns<'a>,
    y: &'a [f64],
) -> Result<Fit<M::Fitted>, Error> {
    /// Such a design depends only on its width, and making it would be a third of a small fit.
    static DESIGNS: [OnceLock<Arc<DesignSpec>>; 64] = [const { OnceLock::new() }; 64];

    if model.interpretation().role != Role::Response {
        return model.fit("y ~ .", &columns.with("y", y)?);
    }
    let slot = DESIGNS.get(columns.names().len()).filter(|_| model.weighting().is_none());
    let data = columns.with("y", y)?;
    let design = match slot.and_then(OnceLock::get) {
        Some(design) => design.clone(),
        None => {
            let design =
                Arc::new(DesignSpec::learn(&Formula::parse("y ~ .")?, model.weighting(), &data)?);
            slot.map_or(&design, |slot| slot.get_or_init(|| design.clone())).clone()
        }
    };
    model.fit_design(design, &data)
}
