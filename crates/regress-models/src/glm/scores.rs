//! Each row's scores and mean in a generalized linear fit.

use regress_formula::Encoded;

use super::Generalized;
use super::negative_binomial::theta_slope;
use super::saturated::negative_binomial;
use super::separation::Limit;
use crate::solver::Rows;
use crate::{Error, Fit, Mean, MeanTerms, Scores};

impl Fit<Generalized> {
    /// The mean at a linear predictor and its slope there, or at the limit that separation gives.
    pub(super) fn mean_at(&self, (eta, limit): &(f64, Limit)) -> (f64, f64) {
        match limit {
            Limit::Finite => {
                let [mean, slope, _] = self.link().curve(*eta);
                (mean, slope)
            }
            Limit::Infinite(way) => (f64::from(*way != self.link().towards_zero()), 0.0),
            Limit::Unknown(_) => (f64::NAN, f64::NAN),
        }
    }
}

pub(super) fn mean(fit: &Fit<Generalized>, rows: &Encoded<'_>) -> Result<Mean, Error> {
    let (values, slopes) = fit.predictors(rows)?.iter().map(|at| fit.mean_at(at)).unzip();
    Ok(Mean {
        label: fit.design.response().unwrap_or_default().to_owned(),
        values,
        slopes: vec![(0, slopes)],
    })
}

pub(super) fn scores(fit: &Fit<Generalized>, encoded: &Encoded<'_>) -> Result<Scores, Error> {
    let (kernel, theta, rows) = (fit.kernel(), fit.theta(), Rows::new(encoded.borrowed()));
    let mut all = Scores {
        scores: vec![Vec::with_capacity(rows.len()); 1 + usize::from(theta.is_some())],
        ..Scores::default()
    };
    let (mut terms, mut root_weights) = (MeanTerms::default(), Vec::with_capacity(rows.len()));
    for (row, (at, &y)) in fit.predictors(encoded)?.iter().zip(&*rows.response).enumerate() {
        let (size, mean) = (rows.size(row), fit.mean_at(at).0);
        // A separated row is fitted exactly, and has no weight.
        let [value, score, weight] = match at.1 {
            Limit::Finite if size > 0.0 => {
                let terms = kernel.row(y, at.0);
                [terms.value, terms.score, terms.expected].map(|term| size * term)
            }
            _ => [
                if size > 0.0 && (y - mean).abs() > 0.0 { f64::NEG_INFINITY } else { 0.0 },
                0.0,
                0.0,
            ],
        };
        all.scores[0].push(score);
        if let Some(theta) = theta {
            all.scores[1].push(if weight > 0.0 {
                size * (negative_binomial(y, theta)[1] + theta_slope(y, mean, theta))
            } else {
                0.0
            });
        }
        all.deviances.push((-2.0 * value).max(0.0));
        terms.predictors.push(at.0 - rows.offset.as_ref().map_or(0.0, |offset| offset[row]));
        terms.fitted.push(if mean.is_nan() { y } else { mean });
        terms.residuals.push(if score == 0.0 { 0.0 } else { score / weight.sqrt() });
        root_weights.push(weight.sqrt());
    }
    let (responses, sizes) = (rows.response.into_owned(), rows.sizes.map(Vec::from));
    Ok(Scores {
        mean: Some(MeanTerms { responses, sizes, root_weights: Some(root_weights), ..terms }),
        ..all
    })
}
