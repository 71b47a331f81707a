//! Linear regression by least squares.

mod estimate;
mod predict;
mod report;
mod results;

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Weights};
use regress_inference::report::Report;
use regress_inference::{Distribution, Estimates, Level};
use regress_linalg::LeastSquares;
use serde::{Deserialize, Serialize};

use crate::{Error, Fit, Fitted, IntervalKind, Model, Predictions, Residuals};

/// Least squares: simple, multiple, polynomial or weighted.
///
/// ```
/// use regress_data::Columns;
/// use regress_models::{Model, Ols};
///
/// let (x, y, w) = ([0.0, 1.0, 2.0, 3.0], [0.9, 2.1, 4.9, 10.2], [1.0, 2.0, 2.0, 1.0]);
/// let data = Columns::new().with("x", &x)?.with("y", &y)?.with("w", &w)?;
/// let fit = Ols::new().weights("w").fit("y ~ I(x^2)", &data)?;
/// assert!(fit.r_squared() > 0.99);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Ols {
    weights: Option<Weights>,
}

impl Ols {
    /// Ordinary least squares.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Model for Ols {
    type Fitted = Linear;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights) }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Linear>, Error> {
        estimate::fit(design, data)
    }
}

/// The parameters of a least-squares [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linear {
    solution: LeastSquares,
    /// Σ ln weight, which the likelihood of precision weights needs.
    log_weights: f64,
}

impl Fitted for Linear {
    const KIND: &'static str = "linear";

    fn suits(&self, design: &DesignSpec) -> bool {
        let basis = self.solution.basis();
        basis.suits(design.layout()) && basis.width() == design.names().len()
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (solution, residual) = (&fit.parameters.solution, fit.residual_variation());
        let (names, distribution) =
            (fit.design.names().clone(), Distribution::StudentT { df: residual.df });
        Estimates::new(
            names,
            solution.coefficients(),
            solution.basis().clone(),
            residual.mean_square(),
            distribution,
        )
    }

    fn describe(fit: &Fit<Self>, level: Level, report: &mut Report) {
        report::describe(fit, level, report);
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        predict::predictions(fit, data, kind, level)
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        predict::residuals(fit, data)
    }
}
