//! Penalized regression: ridge, the lasso and the elastic net.

mod descent;
mod path;
mod products;
mod report;
mod rows;

use std::sync::Arc;

use path::{Folds, Path, Standard};
use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Weights};
use regress_inference::report::Report;
use regress_inference::{Estimates, Level};
use regress_linalg::{Extended, Precision};
use serde::{Deserialize, Serialize};

use crate::sample::{Sample, data_warnings};
use crate::{
    Error, Family, Fit, Fitted, IntervalKind, Model, Prediction, Predictions, Residuals, Warning,
};

/// A linear, logit or Poisson model whose coefficients are shrunk towards zero. It may have more
/// columns than rows. The penalty is chosen by cross-validation, unless it is given.
///
/// The fit minimizes half the mean deviance plus λ·Σ(α|b| + (1 − α)b²/2), where each b is a coefficient
/// times its column's standard deviation. In a linear model, b² is also divided by the response's
/// standard deviation, so that its units do not matter. That is the scale of R's glmnet.
///
/// ```
/// use regress_models::{Model, Penalized};
///
/// let (x, z) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [1.0, -1.0, 0.0, 0.0, -1.0, 1.0]);
/// let y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.0];
/// let fit = Penalized::lasso().penalty(0.5).fit_columns(&[&x, &z], &y)?;
/// assert!(fit.estimates().values()[1] > 1.5 && fit.estimates().values()[2] == 0.0);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Penalized {
    alpha: f64,
    family: Family,
    penalty: Option<f64>,
    folds: usize,
    seed: u64,
    is_cautious: bool,
    weights: Option<Weights>,
}

impl Penalized {
    /// The penalty on squares, which shrinks correlated columns together.
    pub fn ridge() -> Self {
        Self::elastic_net(0.0)
    }

    /// The penalty on absolute values, which sets coefficients to zero.
    pub fn lasso() -> Self {
        Self::elastic_net(1.0)
    }

    /// A mix, with the lasso's share α from 0 to 1.
    pub fn elastic_net(alpha: f64) -> Self {
        Self {
            alpha,
            family: Family::Gaussian,
            penalty: None,
            folds: 10,
            seed: 0,
            is_cautious: false,
            weights: None,
        }
    }

    /// Fits [`Family::Binomial`] with the logit link, or [`Family::Poisson`] with the log link.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Fits one λ, with no cross-validation.
    pub fn penalty(self, penalty: f64) -> Self {
        Self { penalty: Some(penalty), ..self }
    }

    /// Cross-validates in so many folds, up to 1,000, in place of 10.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds, ..self }
    }

    /// Seeds the folds. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Chooses the greatest penalty whose loss is within a standard error of the least.
    pub fn one_standard_error(self) -> Self {
        Self { is_cautious: true, ..self }
    }

    fn check(&self, design: &DesignSpec) -> Result<(), Error> {
        design.response().ok_or(Error::NoResponse)?;
        Err(Error::Unsupported(match self.family {
            _ if !(0.0..=1.0).contains(&self.alpha) => "the lasso's share must be from 0 to 1",
            _ if self.penalty.is_some_and(|own| !own.is_normal() || own < 0.0) => {
                "the penalty must be a positive number"
            }
            _ if !(2..=1000).contains(&self.folds) => "there must be from 2 to 1,000 folds",
            _ if design.terms().len() == 0 => "the formula has no term to penalize",
            Family::Gaussian | Family::Binomial | Family::Poisson => {
                return self.family.check_design(design);
            }
            _ => "a penalized model is linear, logit or Poisson",
        }))
    }

    /// The path, unless the response or every column is constant.
    fn checked<R>(
        &self,
        design: &DesignSpec,
        standard: &Standard,
        folds: usize,
        path: impl FnOnce(f64) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (columns, response) = standard.rates.split_at(design.names().len());
        if response[0] == 0.0 {
            let (response, problem) =
                (design.response().unwrap_or_default().to_owned(), "is constant".to_owned());
            return Err(Error::UnsuitableResponse {
                response,
                problem,
                help: "there is nothing to explain",
            });
        }
        if columns.iter().skip(design.layout().has_constant().into()).all(|&rate| rate == 0.0) {
            return Err(Error::Unsupported("no predictor varies, so there is nothing to penalize"));
        }
        if self.penalty.is_none() && folds < self.folds.min(3) {
            return Err(Error::Unsupported(
                "there are too few rows to cross-validate\n  help: give the penalty",
            ));
        }
        path(response[0].recip())
    }
}

impl Model for Penalized {
    type Fitted = Shrunk;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Shrunk>, Error> {
        /// The most products of all the folds, which then take 200 MB on each thread.
        const MOST_PRODUCTS: usize = 25_000_000;
        self.check(&design)?;
        let folds =
            Folds { count: if self.penalty.is_some() { 1 } else { self.folds }, seed: self.seed };
        let width = design.names().len();
        let is_narrow = width <= 200 || data.rows().is_none_or(|rows| rows > width);
        let by_products = self.family == Family::Gaussian
            && design.layout().has_constant()
            && is_narrow
            && folds.count * width * width <= MOST_PRODUCTS;
        let (path, standard, tally, cloud, count) = if by_products {
            let (sums, standard, tally, cloud) = products::read(&design, data, folds)?;
            let (weights, is_wide) = (sums.weights(), tally.used <= width);
            let path = self.checked(&design, &standard, weights.len(), |unit| {
                self.path((unit, is_wide), &weights, |fold| sums.without(fold))
            })?;
            (path, standard, tally, cloud, weights.len())
        } else {
            let (rows, standard, tally, cloud) = rows::read(&design, data, self.family, folds)?;
            let (weights, is_wide) = (rows.weights(), tally.used <= width);
            let path =
                self.checked(&design, &standard, weights.len(), |unit| match rows.is_tall() {
                    true => {
                        self.path((unit, is_wide), &weights, |fold| rows.without(fold).summed())
                    }
                    false => self.path((unit, is_wide), &weights, |fold| rows.without(fold)),
                })?;
            (path, standard, tally, cloud, weights.len())
        };

        let (Path { mut steps, chosen }, Standard { mut centres, rates }) = (path, standard);
        let (level, size) = if self.family == Family::Gaussian {
            (centres[width], rates[width].recip())
        } else {
            (0.0, 1.0)
        };
        centres.truncate(width);
        for step in &mut steps {
            step.penalty *= size;
            step.validation = step.validation.map(|own| own.map(|own| own * size * size));
            step.coefficients.iter_mut().zip(&rates).for_each(|(own, rate)| *own *= size * rate);
            step.coefficients[0] += level;
        }
        steps[chosen].penalty = self.penalty.unwrap_or(steps[chosen].penalty);

        let mut warnings = data_warnings(&design, &tally, data);
        let constant = design.names().iter().zip(&rates).filter(|(_, rate)| **rate == 0.0);
        warnings.extend(constant.take(10).map(|(name, _)| Warning::Inert { column: name.clone() }));
        let is_at_end = self.penalty.is_none() && chosen + 1 == steps.len() && tally.used <= width;
        warnings.extend(is_at_end.then_some(Warning::LeastPenalty));
        let validation = self.penalty.is_none().then_some((count, self.seed, self.is_cautious));
        let own =
            Shrunk { alpha: self.alpha, family: self.family, centres, steps, chosen, validation };
        Ok(Fit::new(design.clone(), Sample::new(&design, &tally, cloud), warnings, own))
    }
}

/// The fit at one penalty.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step {
    penalty: f64,
    /// Of the columns less their centres.
    coefficients: Vec<f64>,
    /// The share of the null deviance.
    explained: f64,
    /// The mean deviance of the rows that were left out, and its standard error.
    validation: Option<[f64; 2]>,
}

/// The parameters of a penalized [`Fit`]: its whole path. Shrinkage biases the coefficients, and the
/// lasso selects them, so they have no standard errors, tests or intervals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shrunk {
    alpha: f64,
    family: Family,
    centres: Vec<f64>,
    steps: Vec<Step>,
    chosen: usize,
    /// The number of folds, their seed, and whether the choice allowed a standard error.
    validation: Option<(usize, u64, bool)>,
}

impl Shrunk {
    /// What a test or a resample of such a fit gives.
    pub const NO_INFERENCE: Error = Error::Unsupported(
        "a penalized fit is biased by design, so it has no tests, and resampling gives no valid interval",
    );

    /// A step's coefficients for the columns as they are.
    fn coefficients(&self, step: &Step) -> Vec<f64> {
        let mut coefficients = step.coefficients.clone();
        coefficients[0] -= step
            .coefficients
            .iter()
            .zip(&self.centres)
            .map(|(own, centre)| own * centre)
            .sum::<f64>();
        coefficients
    }

    fn means(&self, design: &DesignSpec, rows: &Encoded<'_>) -> Result<Vec<f64>, Error> {
        let (layout, own) = (design.layout(), &self.steps[self.chosen].coefficients);
        let mut point: Vec<Extended> = own.iter().map(|&own| own.into()).collect();
        // A block centres only its dense columns.
        for column in (0..own.len()).filter(|&column| layout.dense_place(column).is_none()) {
            point[0] += (-own[column] * self.centres[column]).into();
        }
        let mut means =
            rows.block.combination(layout, &self.centres, &point, Precision::Standard)?;
        means
            .iter_mut()
            .zip(rows.offset.iter().flat_map(|own| own.rounded()))
            .for_each(|(own, offset)| *own += offset);
        means.iter_mut().for_each(|own| *own = self.family.default_link().mean(*own));
        Ok(means)
    }
}

impl Fitted for Shrunk {
    const KIND: &'static str = "penalized";

    fn suits(&self, design: &DesignSpec) -> bool {
        let width = design.names().len();
        width > 0
            && self.centres.len() == width
            && self.chosen < self.steps.len()
            && self.steps.iter().all(|step| step.coefficients.len() == width)
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let values = fit.parameters.coefficients(&fit.parameters.steps[fit.parameters.chosen]);
        let unknown = vec![vec![f64::NAN]; values.len()];
        Estimates::of_root(fit.design.names().clone(), values, unknown)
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
        if kind != IntervalKind::Confidence {
            return Err(Error::Unsupported(
                "a penalized fit is biased by design, so its predictions have no intervals",
            ));
        }
        Predictions::gather(fit, (Precision::Standard, &[]), data, (kind, level), |rows| {
            Ok(fit.parameters.means(&fit.design, rows)?.into_iter().map(Prediction::bare).collect())
        })
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        if fit.design.response_columns().len() > 1 {
            return Err(Error::Unsupported(
                "for residuals, give the share of successes, with the trials as weights",
            ));
        }
        Residuals::of_fitted(fit, data, Precision::Standard, |rows| {
            fit.parameters.means(&fit.design, rows)
        })
    }

    fn refit(_: &Fit<Self>, _: &dyn Source) -> Result<Fit<Self>, Error> {
        Err(Self::NO_INFERENCE)
    }
}
