//! The negative binomial's θ, estimated jointly with the coefficients.

use std::sync::OnceLock;

use regress_linalg::Extended;

use super::family::Variance;
use super::kernel::{Information, Kernel};
use super::maximize::{Likelihood, Maximum, STUCK};
use super::saturated::{TABULATED, negative_binomial};
use crate::Error;
use crate::solver::{Derivatives, Evaluation, Request, Stop, Sweep};

/// θ, and what the likelihood says about it.
pub(super) struct Theta {
    pub(super) value: f64,
    /// −∂²ℓ/∂(ln θ)² at fixed coefficients.
    pub(super) information: f64,
    /// The full log-likelihood.
    pub(super) log_likelihood: f64,
}

/// Moves a Poisson maximum to the negative binomial's. `None` means that there is no overdispersion,
/// so that the Poisson maximum is the answer.
pub(super) fn estimate(
    poisson: &Likelihood<'_>,
    maximum: &mut Maximum,
) -> Result<Option<Theta>, Error> {
    /// An excess variance below this share of the Poisson variance is lost in rounding.
    const NEGLIGIBLE: f64 = 1e-7;
    let (problem, link) = (poisson.problem, poisson.kernel.link);
    let sweep = poisson.sweep(&maximum.excluded, maximum.limits.as_ref());
    let mut start = maximum.search.next_point();

    // Twice the score for 1/θ at zero, and what it would be for each unit of 1/θ.
    let [excess, squares, total] = problem.sum(sweep.precision(), |rows| {
        let (predictors, weights, mut sums) =
            (sweep.predictors(rows, &start, sweep.precision())?, sweep.weights(rows)?, [0.0; 3]);
        for (row, (&y, &predictor)) in rows.response.iter().zip(&predictors).enumerate() {
            let (mean, weight) =
                (link.mean(predictor), weights.as_ref().map_or(1.0, |weights| weights[row]));
            if weight > 0.0 {
                sums = [
                    sums[0] + weight * ((y - mean).powi(2) - y),
                    sums[1] + weight * mean * mean,
                    sums[2] + weight * mean,
                ];
            }
        }
        Ok(sums)
    })?;
    if excess <= NEGLIGIBLE * total {
        return Ok(None);
    }

    start.push((squares / excess).ln().into());
    let objective = |sweep: &Sweep<'_>, point: &[Extended], request| {
        joint(poisson.kernel, sweep, point, request)
    };
    let failed = || Error::NotConverged { reason: STUCK };
    let mut search = problem.search(&sweep, &objective, start)?.ok_or_else(failed)?;
    if search.finish(&|point, request| objective(&sweep, point, request), 0.0)? != Stop::Converged {
        return Err(failed());
    }
    let (value, log_likelihood) =
        (search.next_point().last().map_or(f64::NAN, |log| log.high.exp()), search.next_value());
    let theta = Theta { value, information: search.at.last_curvature, log_likelihood };
    maximum.search = search;
    Ok(Some(theta))
}

/// The log-likelihood of the coefficients and, after them, ln θ.
fn joint(
    poisson: Kernel,
    sweep: &Sweep<'_>,
    point: &[Extended],
    request: Request,
) -> Result<Option<Evaluation>, Error> {
    let theta = point.last().map_or(f64::NAN, |log| log.high.exp());
    let kernel = Kernel { variance: Variance::NegativeBinomial(theta), ..poisson };
    let table: [OnceLock<[f64; 3]>; TABULATED] = std::array::from_fn(|_| OnceLock::new());
    sweep.evaluate(point, request, &|rows, predictors, out| {
        kernel.derive(&rows.response, predictors, Information::Observed, out);
        let Derivatives { values, scores, further, .. } = out;
        let [slopes, crosses, curvatures] = &mut further[0][..] else { return Ok(()) };
        for (row, (&y, &predictor)) in rows.response.iter().zip(predictors).enumerate() {
            let compute = || negative_binomial(y, theta);
            let saturated =
                table.get(y as usize).map_or_else(compute, |known| *known.get_or_init(compute));
            let mean = kernel.link.mean(predictor);
            let excess = (y - mean) / (mean + theta);
            let slope = theta * (excess.ln_1p() - excess);
            values[row] += saturated[0];
            slopes[row] = saturated[1] + slope;
            crosses[row] = -scores[row] * mean / (mean + theta);
            curvatures[row] = -saturated[2] - slope - (theta * excess).powi(2) / (y + theta);
        }
        Ok(())
    })
}
