//! Linear regression by least squares.

mod estimate;
mod joint;
mod predict;
mod report;
mod results;

use std::sync::Arc;

pub use joint::{JointLinear, MultivariateOls};
pub(crate) use predict::{normal_prediction, normal_scores};
use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Weights};
use regress_inference::report::Report;
use regress_inference::{Distribution, Estimates, Level};
use regress_linalg::LeastSquares;
pub(crate) use results::normal_log_likelihood;
use serde::{Deserialize, Serialize};

use crate::sample::numeric_response;
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals, Scores,
};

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
        numeric_response(&design)?;
        Ok(estimate::fit_each(design, data)?.0.swap_remove(0))
    }
}

/// The parameters of a least-squares [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linear {
    solution: LeastSquares,
    /// Σ ln weight, which the likelihood of precision weights needs.
    log_weights: f64,
    /// Which of the design's responses it is of.
    #[serde(default)]
    response: usize,
}

impl Fitted for Linear {
    const KIND: &'static str = "linear";
    const IS_LEAST_SQUARES: bool = true;

    fn suits(&self, design: &DesignSpec) -> bool {
        let basis = self.solution.basis();
        basis.suits(design.layout())
            && basis.width() == design.names().len()
            && self.response < design.response_columns().len()
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (solution, residual) = (&fit.parameters.solution, fit.residual_variation());
        let (names, distribution) =
            (fit.design.names().clone(), Distribution::StudentT { df: residual.df });
        let (basis, dispersion) = fit.uncertainty(solution.basis(), residual.mean_square());
        Estimates::new(names, solution.coefficients(), basis.clone(), dispersion, distribution)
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

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        Ok(estimate::fit_each(fit.design.clone(), data)?.0.swap_remove(fit.parameters.response))
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        let (solution, dispersion) =
            (&fit.parameters.solution, Some(fit.residual_variation().mean_square()));
        Ok(Information {
            dispersion,
            ..Information::single(solution.basis(), &solution.point(), fit.rank())
        })
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        let means = predict::means(&fit.parameters.solution, &fit.design, rows)?;
        normal_scores(rows, fit.parameters.response, means)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        let means = predict::means(&fit.parameters.solution, &fit.design, rows)?.into_rounded();
        Ok(vec![Mean::linear(fit.response(), 0, means)])
    }
}
