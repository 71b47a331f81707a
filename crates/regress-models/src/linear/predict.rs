//! Predictions, residuals and scores of a least-squares fit.

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded};
use regress_inference::{Interval, Level};
use regress_linalg::{LeastSquares, Precision, Values};

use super::Linear;
use crate::{Error, Fit, IntervalKind, MeanTerms, Prediction, Predictions, Residuals, Scores};

/// x′β plus any offset.
pub(super) fn means(
    solution: &LeastSquares,
    design: &DesignSpec,
    rows: &Encoded<'_>,
) -> Result<Values<'static>, Error> {
    let means = solution.fitted(design.layout(), &rows.block)?;
    Ok(rows.offset.as_ref().map(|offset| means.plus(offset, Precision::Extended)).unwrap_or(means))
}

/// The prediction at a row, from its mean and that mean's standard error. A new observation adds the
/// variance σ² / weight.
pub(crate) fn normal_prediction(
    (rows, row): (&Encoded<'_>, usize),
    (kind, critical): (IntervalKind, f64),
    [mean, std_error, sigma]: [f64; 3],
) -> Prediction {
    let own_error = match (kind, rows.precisions().map_or(1.0, |weights| weights[row])) {
        (IntervalKind::Prediction, weight) if weight > 0.0 => sigma / weight.sqrt(),
        (IntervalKind::Prediction, _) => f64::NAN,
        _ => return Prediction::new(mean, std_error, Interval::around(mean, critical * std_error)),
    };
    Prediction::new(
        mean,
        std_error,
        Interval::around(mean, critical * (std_error * std_error + own_error * own_error).sqrt()),
    )
}

/// The mean at a row x has the variance σ²·x′(X′WX)⁻¹x.
pub(super) fn predictions(
    fit: &Fit<Linear>,
    data: &dyn Source,
    kind: IntervalKind,
    level: Level,
) -> Result<Predictions, Error> {
    let (solution, sigma, critical) =
        (&fit.parameters.solution, fit.sigma(), fit.critical_value(kind, level));
    let (own, (basis, dispersion)) =
        (solution.basis(), fit.uncertainty(solution.basis(), sigma * sigma));
    Predictions::gather(fit, (own.precision(), &[own]), data, (kind, level), |rows| {
        let (means, leverage) = (
            means(solution, &fit.design, rows)?,
            basis.leverage(fit.design.layout(), &rows.block)?,
        );
        let predict = |(row, (&mean, leverage)): (usize, (&f64, f64))| {
            normal_prediction(
                (rows, row),
                (kind, critical),
                [mean, (dispersion * leverage).sqrt(), sigma],
            )
        };
        Ok(means.rounded().iter().zip(leverage).enumerate().map(predict).collect())
    })
}

pub(super) fn residuals(fit: &Fit<Linear>, data: &dyn Source) -> Result<Residuals, Error> {
    let Linear { solution, response, .. } = &fit.parameters;
    Residuals::gather(fit, data, solution.basis().precision(), |rows| {
        let (response, means) = (
            rows.response.get(*response).ok_or(Error::NoResponse)?,
            means(solution, &fit.design, &rows)?,
        );
        let residuals = response.minus(&means, Precision::Extended);
        Ok((means.into_rounded(), residuals.into_rounded()))
    })
}

/// A row's score is its weight times its residual.
pub(crate) fn normal_scores(
    rows: &Encoded<'_>,
    response: usize,
    means: Values<'_>,
) -> Result<Scores, Error> {
    let responses = rows.response.get(response).ok_or(Error::NoResponse)?;
    let mut residuals = responses.minus(&means, Precision::Extended).into_rounded();
    let root_weights: Option<Vec<f64>> =
        rows.precisions().map(|weights| weights.iter().map(|weight| weight.sqrt()).collect());
    let weigh = |values: &mut [f64]| {
        values
            .iter_mut()
            .zip(root_weights.iter().flatten())
            .for_each(|(value, root)| *value *= root)
    };
    weigh(&mut residuals);
    let mut scores = residuals.clone();
    weigh(&mut scores);
    let deviances = residuals.iter().map(|residual| residual * residual).collect();
    let mean = MeanTerms {
        predictors: rows.offset.as_ref().map_or_else(
            || means.rounded().to_vec(),
            |offset| means.minus(offset, Precision::Standard).into_rounded(),
        ),
        responses: responses.rounded().to_vec(),
        fitted: means.into_rounded(),
        sizes: rows.precisions().map(Vec::from),
        root_weights,
        residuals,
    };
    Ok(Scores { scores: vec![scores], deviances, mean: Some(mean) })
}
