//! Predictions and residuals of a generalized linear fit.

use regress_data::Source;
use regress_formula::Encoded;
use regress_inference::report::{ResultTable, Style};
use regress_inference::{Distribution, Interval, Level, Outcome};
use regress_linalg::Precision;

use super::family::Variance;
use super::separation::Limit;
use super::{Family, Generalized, Link};
use crate::solver::{Rows, linear_predictors};
use crate::{Error, Fit, IntervalKind, Prediction, Predictions, Residuals, Support};

/// What a residual of a generalized linear model measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResidualKind {
    /// The response less the fitted mean. A binomial response is a share.
    Response,
    /// The same over its standard deviation, before any dispersion.
    Pearson,
    /// The signed root of the row's part in the deviance.
    Deviance,
    /// The normal score of the response in its fitted distribution: standard normal if the model is
    /// right. Counts are spread at random within their probability. It is NaN for the quasi
    /// families, which have no distribution.
    Quantile {
        /// The seed of that randomness.
        seed: u64,
    },
}

impl Fit<Generalized> {
    /// Residuals of a chosen kind, for the training data.
    ///
    /// # Errors
    ///
    /// Those of [`Self::residuals`].
    pub fn residuals_of_kind(
        &self,
        data: &impl Source,
        kind: ResidualKind,
    ) -> Result<Residuals, Error> {
        residuals(self, data, kind)
    }

    /// The fitted values and every kind of residual, as a table of results.
    ///
    /// # Errors
    ///
    /// Those of [`Self::residuals`].
    pub fn residual_table(&self, data: &impl Source, seed: u64) -> Result<ResultTable, Error> {
        let kinds = [
            ("pearson", "Pearson", ResidualKind::Pearson),
            ("deviance", "Deviance", ResidualKind::Deviance),
            ("quantile", "Quantile", ResidualKind::Quantile { seed }),
        ];
        kinds.into_iter().try_fold(self.residuals(data)?.table(), |table, (key, heading, kind)| {
            Ok(table.numbers(
                key,
                heading,
                Style::Estimate,
                residuals(self, data, kind)?.values().iter().copied(),
            ))
        })
    }

    pub(super) fn precision(&self) -> Precision {
        let has_relations = self.parameters.limits.is_some() || self.parameters.aliasing.is_some();
        if has_relations { Precision::Extended } else { self.parameters.basis.precision() }
    }

    /// Each row's linear predictor, and where separation takes it instead.
    pub(super) fn predictors(&self, rows: &Encoded<'_>) -> Result<Vec<(f64, Limit)>, Error> {
        let (Generalized { basis, point, limits, .. }, layout) =
            (&self.parameters, self.design.layout());
        let predictors = linear_predictors(&self.design, basis, point, rows)?;
        let departures = limits
            .as_ref()
            .map(|limits| limits.basis.departures(layout, &rows.block))
            .transpose()?
            .unwrap_or_default();
        let limit =
            |row| limits.as_ref().map_or(Limit::Finite, |limits| limits.of_row(&departures, row));
        Ok(predictors
            .into_iter()
            .enumerate()
            .map(|(row, predictor)| (predictor, limit(row)))
            .collect())
    }

    /// The distribution of an observation of some size, widened for a variance of its mean.
    fn outcome(&self, mean: f64, size: f64, mean_variance: f64) -> Outcome {
        let dispersion = self.dispersion() / size;
        match self.kernel().variance {
            Variance::Binomial => Outcome::Binomial { trials: size.round(), probability: mean },
            Variance::Power(power) if power != 1.0 => Outcome::Amount {
                mean,
                dispersion: dispersion + mean_variance / mean.powf(power),
                power,
            },
            // A count with an uncertain mean is close to negative binomial, with the variances added.
            _ => {
                let own =
                    self.theta().map_or((self.dispersion() - 1.0).max(0.0) / mean, f64::recip);
                Outcome::Count {
                    mean,
                    theta: (own + (1.0 + own) * mean_variance / (mean * mean)).recip(),
                }
            }
        }
    }

    /// The means of an interval of linear predictors, cut to those that the family can have.
    fn means_of(&self, predictors: Interval, centre: f64) -> Interval {
        let (least, most) = match self.kernel().variance {
            Variance::Binomial => (0.0, 1.0),
            Variance::Power(0.0) => (f64::NEG_INFINITY, f64::INFINITY),
            _ => (0.0, f64::INFINITY),
        };
        let link = self.link();
        let has_pole = matches!(link, Link::Inverse | Link::InverseSquare | Link::Sqrt);
        predictors.map(|eta| {
            link.mean(if has_pole && eta * centre < 0.0 { 0.0_f64.copysign(centre) } else { eta })
                .clamp(least, most)
        })
    }
}

/// A confidence interval is Wald's for the linear predictor, mapped to the mean. A prediction
/// interval comes from the response's own distribution.
pub(super) fn predictions(
    fit: &Fit<Generalized>,
    data: &dyn Source,
    kind: IntervalKind,
    level: Level,
) -> Result<Predictions, Error> {
    let (kernel, Generalized { basis, aliasing, .. }) = (fit.kernel(), &fit.parameters);
    match (kind, kernel.variance) {
        (_, Variance::Binomial) => kind.check_for_probability()?,
        (IntervalKind::Prediction, Variance::Power(power)) if power > 2.0 && power != 3.0 => {
            return Err(Error::Unsupported(
                "a Tweedie model has prediction intervals only for powers from 1 to 2, and for 0 and 3",
            ));
        }
        _ => {}
    }
    let (dispersion, critical) = (fit.dispersion(), fit.critical_value(kind, level));
    let (basis, scale) = fit.uncertainty(basis, dispersion);
    // With an estimated dispersion, the tails widen as t's do over the normal's.
    let widened =
        Level::new(1.0 - 2.0 * Distribution::Normal.upper_tail(critical)).unwrap_or(level);

    Predictions::gather(
        fit,
        (fit.precision(), aliasing.as_deref().as_slice()),
        data,
        (kind, level),
        |rows| {
            let variances = basis.leverage(fit.design.layout(), &rows.block)?;
            let predict = |(row, ((eta, limit), variance)): (usize, ((f64, Limit), f64))| {
                let [mean, slope, _] = kernel.link.curve(eta);
                let (eta_error, size) = (
                    (scale * variance).sqrt(),
                    rows.precisions().map_or(1.0, |weights| weights[row]),
                );
                let std_error = slope.abs() * eta_error;
                let interval = match (limit, kind, kernel.variance) {
                    (Limit::Unknown(aliased), ..) => {
                        return Prediction::none(Support::Undetermined { aliased });
                    }
                    (limit @ Limit::Infinite(_), ..) => {
                        let limit = fit.mean_at(&(eta, limit)).0;
                        return Prediction::new(limit, f64::NAN, Interval::around(f64::NAN, 0.0));
                    }
                    _ if kernel.is_bounded() && kernel.row(1.0, eta).value.is_nan() => {
                        return Prediction::none(Support::OutsideModel);
                    }
                    (_, IntervalKind::Confidence | IntervalKind::Simultaneous, _) => {
                        fit.means_of(Interval::around(eta, critical * eta_error), eta)
                    }
                    _ if size.is_nan() || size <= 0.0 => Interval::around(f64::NAN, 0.0),
                    (.., Variance::Power(0.0)) => Interval::around(
                        mean,
                        critical * (dispersion / size + std_error * std_error).sqrt(),
                    ),
                    _ if mean == 0.0 => Interval::around(0.0, 0.0),
                    _ => fit.outcome(mean, size, std_error * std_error).central_interval(widened),
                };
                Prediction::new(mean, std_error, interval)
            };
            Ok(fit.predictors(rows)?.into_iter().zip(variances).enumerate().map(predict).collect())
        },
    )
}

pub(super) fn residuals(
    fit: &Fit<Generalized>,
    data: &dyn Source,
    kind: ResidualKind,
) -> Result<Residuals, Error> {
    let (kernel, has_distribution) = (
        fit.kernel(),
        !matches!(
            fit.family(),
            Family::QuasiBinomial | Family::QuasiPoisson | Family::Tweedie(1.0)
        ),
    );
    Residuals::gather(fit, data, fit.precision(), |encoded| {
        let (predictors, indexes) =
            (fit.predictors(&encoded)?, encoded.indexes().collect::<Vec<_>>());
        let rows = Rows::new(encoded);
        let residual = |(row, (eta, limit)): (usize, (f64, Limit))| {
            let (y, size) = (rows.response[row], rows.size(row));
            // A separated row is fitted exactly.
            let is_finite = matches!(limit, Limit::Finite);
            let (mean, terms) =
                (if is_finite { kernel.link.mean(eta) } else { y }, kernel.row(y, eta));
            let signed = |square: f64| {
                if is_finite { (size * square).max(0.0).sqrt().copysign(y - mean) } else { 0.0 }
            };
            let residual = match kind {
                _ if size == 0.0 => f64::NAN,
                ResidualKind::Response => y - mean,
                ResidualKind::Pearson => signed(terms.score / terms.expected * terms.score),
                ResidualKind::Deviance => signed(-2.0 * terms.value),
                ResidualKind::Quantile { .. } if !has_distribution => f64::NAN,
                ResidualKind::Quantile { seed } => {
                    let count =
                        if kernel.variance == Variance::Binomial { (y * size).round() } else { y };
                    let outcome = if mean == 0.0 && y == 0.0 && !is_finite {
                        Outcome::Binomial { trials: 0.0, probability: 0.0 }
                    } else {
                        fit.outcome(mean, size, 0.0)
                    };
                    outcome.normal_score(count, uniform(seed, indexes[row]))
                }
            };
            (mean, residual)
        };
        Ok(predictors.into_iter().enumerate().map(residual).unzip())
    })
}

/// A number strictly between 0 and 1 that depends only on the seed and the row.
fn uniform(seed: u64, index: usize) -> f64 {
    const BITS: u32 = 52;
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&(index as u64).to_le_bytes(), seed);
    ((hash >> (u64::BITS - BITS)) as f64 + 0.5) / (1_u64 << BITS) as f64
}
