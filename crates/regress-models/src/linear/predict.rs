//! Predictions and residuals of a least-squares fit.

use regress_data::Source;
use regress_formula::Encoded;
use regress_inference::{Interval, Level};
use regress_linalg::{Precision, Values};

use super::Linear;
use crate::{Error, Fit, IntervalKind, Prediction, Predictions, Residuals};

/// x′β plus any offset.
fn means(fit: &Fit<Linear>, rows: &Encoded<'_>) -> Result<Values<'static>, Error> {
    let means = fit.parameters.solution.fitted(fit.design.layout(), &rows.block)?;
    Ok(rows.offset.as_ref().map(|offset| means.plus(offset, Precision::Extended)).unwrap_or(means))
}

/// The mean at a row x has the variance σ²·x′(X′WX)⁻¹x. A new observation adds σ² / weight.
pub(super) fn predictions(
    fit: &Fit<Linear>,
    data: &dyn Source,
    kind: IntervalKind,
    level: Level,
) -> Result<Predictions, Error> {
    let basis = fit.parameters.solution.basis();
    let (sigma, critical) = (fit.sigma(), level.critical_value(fit.estimates().distribution()));
    Predictions::gather(fit, (basis.precision(), &[basis]), data, (kind, level), |rows| {
        let own_variance = |row: usize| match (kind, rows.precisions()) {
            (IntervalKind::Confidence, _) => 0.0,
            (IntervalKind::Prediction, None) => 1.0,
            (IntervalKind::Prediction, Some(weights)) if weights[row] > 0.0 => weights[row].recip(),
            (IntervalKind::Prediction, Some(_)) => f64::NAN,
        };
        let (means, leverage) =
            (means(fit, rows)?, basis.leverage(fit.design.layout(), &rows.block)?);
        let predict = |(row, (&mean, leverage)): (usize, (&f64, f64))| {
            let half_width = critical * sigma * (leverage + own_variance(row)).sqrt();
            Prediction::new(mean, sigma * leverage.sqrt(), Interval::around(mean, half_width))
        };
        Ok(means.rounded().iter().zip(leverage).enumerate().map(predict).collect())
    })
}

pub(super) fn residuals(fit: &Fit<Linear>, data: &dyn Source) -> Result<Residuals, Error> {
    Residuals::gather(fit, data, fit.parameters.solution.basis().precision(), |rows| {
        let (response, means) =
            (rows.response.first().ok_or(Error::NoResponse)?, means(fit, &rows)?);
        let residuals = response.minus(&means, Precision::Extended);
        Ok((means.into_rounded(), residuals.into_rounded()))
    })
}
