//! What least squares for a mean that is not linear in its parameters has in every case.
//!
//! Near the estimates such a model is the linear one whose columns are the mean's derivatives. That
//! gives its covariance s²(J′WJ)⁻¹, its bands by the delta method, and every check and sandwich.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::Encoded;
use regress_inference::report::{Section, Statistic};
use regress_inference::{Distribution, Estimates, Level, Likelihood, Variation};
use regress_linalg::{Basis, Block, Precision, Values};
use serde::{Deserialize, Serialize};

use crate::linear::{normal_log_likelihood, normal_prediction, normal_scores};
use crate::summary::{criteria, estimate, residual_df};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Mean, Predictions, Residuals, Scores, Warning,
};

/// A fit of a curve by least squares: [`Nonlinear`](crate::Nonlinear) or [`Piecewise`](crate::Piecewise).
pub trait Curved: Fitted {
    #[doc(hidden)]
    fn tangent(&self) -> &Tangent;

    /// The means at some rows, and their derivatives in the parameters.
    #[doc(hidden)]
    fn linearize<'a>(
        fit: &Fit<Self>,
        rows: &'a Encoded<'_>,
    ) -> Result<(Values<'static>, Block<'a>), Error>;
}

/// The linear model that touches a curve at its estimates.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tangent {
    /// Of the derivatives. A parameter that was not estimated is aliased.
    pub(crate) basis: Arc<Basis>,
    pub(crate) residual_squares: f64,
    /// Σ ln weight, which the likelihood of precision weights needs.
    pub(crate) log_weights: f64,
    /// A typical mean.
    pub(crate) centre: f64,
}

impl Tangent {
    pub(crate) fn warning(&self, observations: f64) -> Option<Warning> {
        if self.basis.rank() as f64 == observations {
            Some(Warning::Saturated)
        } else {
            (self.residual_squares == 0.0).then_some(Warning::ExactFit)
        }
    }
}

impl<T: Curved> Fit<T> {
    /// The weighted residual sum of squares, with its degrees of freedom.
    pub fn residual_variation(&self) -> Variation {
        let Tangent { basis, residual_squares, .. } = self.parameters.tangent();
        Variation { squares: *residual_squares, df: self.sample.observations - basis.rank() as f64 }
    }

    /// The residual standard deviation: √(RSS / (n − parameters)).
    pub fn sigma(&self) -> f64 {
        self.residual_variation().mean_square().sqrt()
    }

    /// The likelihood under normal errors, which gives AIC and BIC. σ counts as a parameter.
    pub fn likelihood(&self) -> Likelihood {
        let (tangent, observations) = (self.parameters.tangent(), self.sample.observations);
        let sigma = (tangent.residual_squares / observations).sqrt();
        Likelihood {
            log_value: normal_log_likelihood(sigma, observations, tangent.log_weights),
            parameters: tangent.basis.rank() + 1,
            observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }
}

pub(crate) fn estimates<T: Curved>(
    fit: &Fit<T>,
    names: Arc<[String]>,
    values: &[f64],
) -> Estimates {
    let residual = fit.residual_variation();
    let (basis, dispersion) =
        fit.uncertainty(&fit.parameters.tangent().basis, residual.mean_square());
    let distribution = Distribution::StudentT { df: residual.df };
    Estimates::new(names, values.to_vec(), basis.clone(), dispersion, distribution)
        .with_constants(values)
}

/// Some statistics, and then those that every curve has.
pub(crate) fn statistics<T: Curved>(fit: &Fit<T>, r_squared: f64, more: Vec<Statistic>) -> Section {
    let Variation { squares, df } = fit.residual_variation();
    let own = [
        estimate("sigma", "Residual σ", fit.sigma()),
        estimate("residual_squares", "Residual sum of squares", squares),
        estimate("r_squared", "R²", r_squared),
        estimate("f_statistic", "", f64::NAN),
        residual_df(df),
    ];
    Section::Statistics(
        own.into_iter().chain(criteria(Some(fit.likelihood()))).chain(more).collect(),
    )
}

/// The mean at a row whose derivatives are j has the variance σ²·j′(J′WJ)⁻¹j.
pub(crate) fn predictions<T: Curved>(
    fit: &Fit<T>,
    relations: &[&Basis],
    data: &dyn Source,
    (kind, level): (IntervalKind, Level),
) -> Result<Predictions, Error> {
    let (own, sigma) = (&fit.parameters.tangent().basis, fit.sigma());
    let (basis, dispersion) = fit.uncertainty(own, sigma * sigma);
    let critical = match kind {
        IntervalKind::Simultaneous => {
            fit.estimates().simultaneous_critical_value(level, own.rank())
        }
        _ => fit.critical_value(kind, level),
    };
    let layout = fit.layout();
    Predictions::gather(fit, (own.precision(), relations), data, (kind, level), |rows| {
        let (means, slopes) = T::linearize(fit, rows)?;
        let predict = |(row, (&mean, leverage)): (usize, (&f64, f64))| {
            normal_prediction(
                (rows, row),
                (kind, critical),
                [mean, (dispersion * leverage).sqrt(), sigma],
            )
        };
        let leverages = basis.leverage(&layout, &slopes)?;
        Ok(means.rounded().iter().zip(leverages).enumerate().map(predict).collect())
    })
}

pub(crate) fn residuals<T: Curved>(fit: &Fit<T>, data: &dyn Source) -> Result<Residuals, Error> {
    Residuals::gather(fit, data, fit.parameters.tangent().basis.precision(), |rows| {
        let means = T::linearize(fit, &rows)?.0;
        let residuals =
            rows.response.first().ok_or(Error::NoResponse)?.minus(&means, Precision::Extended);
        Ok((means.into_rounded(), residuals.into_rounded()))
    })
}

pub(crate) fn information<T: Curved>(fit: &Fit<T>) -> Information {
    let Tangent { basis, centre, .. } = fit.parameters.tangent();
    Information {
        dispersion: Some(fit.residual_variation().mean_square()),
        centre: *centre,
        ..Information::single(basis, &[], basis.rank())
    }
}

pub(crate) fn scores<T: Curved>(fit: &Fit<T>, rows: &Encoded<'_>) -> Result<Scores, Error> {
    normal_scores(rows, 0, T::linearize(fit, rows)?.0)
}

pub(crate) fn means<T: Curved>(fit: &Fit<T>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
    let means = T::linearize(fit, rows)?.0.into_rounded();
    Ok(vec![Mean::linear(fit.design.response().unwrap_or_default(), 0, means)])
}
