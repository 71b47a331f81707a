//! The negative binomial's θ, estimated jointly with the coefficients.

use std::sync::OnceLock;

use regress_linalg::Extended;

use super::family::Variance;
use super::kernel::{Information, Kernel, shifted_log_ratio};
use super::maximize::{Likelihood, Maximum, STUCK};
use super::saturated::{TABULATED, negative_binomial};
use crate::Error;
use crate::solver::{Evaluation, Request, Search, Stop, Sweep};

/// θ, and what the likelihood says about it.
pub(super) struct Theta {
    pub(super) value: f64,
    /// −∂²ℓ/∂(ln θ)² at fixed coefficients.
    pub(super) information: f64,
    /// The full log-likelihood.
    pub(super) log_likelihood: f64,
}

/// Values of θ from which to look for maxima that the Poisson fit gives no sign of.
const LADDER: [f64; 7] = [0.01, 0.1, 0.5, 3.0, 20.0, 200.0, 3000.0];

/// Moves a Poisson maximum, whose log-likelihood is given, to the negative binomial's. `None` means
/// that there is no overdispersion, so that the Poisson maximum is the answer.
///
/// The likelihood can have more than one peak in θ: a few large counts that happen to fit well make
/// the Poisson limit a local maximum, however widely the others scatter.
pub(super) fn estimate(
    poisson: &Likelihood<'_>,
    maximum: &mut Maximum,
    poisson_value: f64,
) -> Result<Option<Theta>, Error> {
    /// An excess variance below this share of the Poisson variance is lost in rounding.
    const NEGLIGIBLE: f64 = 1e-7;
    /// Up to this many rows, the ladder is always tried.
    const FEW_ROWS: usize = 10_000;
    let (problem, link) = (poisson.problem, poisson.kernel.link);
    let sweep = poisson.sweep(&maximum.excluded, maximum.limits.as_ref());
    let start = maximum.search.next_point();

    // `excess` is twice the score for 1/θ at zero. It gives a moment estimate of 1/θ that follows the
    // large counts, and `relative` gives one that follows the small ones.
    let [excess, squares, relative, total] = problem.sum(sweep.precision(), |rows| {
        let (predictors, weights, mut sums) =
            (sweep.predictors(rows, &start, sweep.precision())?, sweep.weights(rows)?, [0.0; 4]);
        for (row, (&y, &predictor)) in rows.response.iter().zip(&predictors).enumerate() {
            let (mean, weight) =
                (link.mean(predictor), weights.as_ref().map_or(1.0, |weights| weights[row]));
            if weight > 0.0 {
                let excess = (y - mean).powi(2) - y;
                sums.iter_mut()
                    .zip([excess, mean * mean, excess / mean, mean])
                    .for_each(|(sum, term)| *sum += weight * term);
            }
        }
        Ok(sums)
    })?;
    let is_overdispersed = excess > NEGLIGIBLE * total;

    let objective = |sweep: &Sweep<'_>, point: &[Extended], request| {
        joint(poisson.kernel, sweep, point, request)
    };
    let with_theta = |point: &[Extended], theta: f64| [point, &[theta.ln().into()]].concat();
    let climb = |start: Vec<Extended>| -> Result<Option<Search>, Error> {
        let Some(mut search) = problem.search(&sweep, &objective, start)? else { return Ok(None) };
        let stop = search.finish(&|point, request| objective(&sweep, point, request), 1e-8)?;
        Ok((stop == Stop::Converged).then_some(search))
    };
    let mut peaks = Vec::new();
    if is_overdispersed {
        peaks.extend(climb(with_theta(&start, squares / excess))?);
    }

    let estimates_agree = (0.5..2.0).contains(&(excess / squares * total / relative));
    if peaks.is_empty() || !estimates_agree || problem.tally.used <= FEW_ROWS {
        let mut rungs = Vec::new();
        for theta in LADDER {
            let fixed = Likelihood {
                kernel: Kernel { variance: Variance::NegativeBinomial(theta), link },
                ..*poisson
            };
            let found = fixed
                .maximize(&problem.aliased)
                .ok()
                .flatten()
                .filter(|found| found.excluded == maximum.excluded);
            if let Some(point) = found.map(|found| with_theta(&found.search.next_point(), theta)) {
                rungs
                    .extend(objective(&sweep, &point, Request::VALUE)?.map(|at| (at.value, point)));
            }
        }
        for (place, (value, point)) in rungs.iter().enumerate() {
            let above = rungs
                .get(place + 1)
                .map_or(if is_overdispersed { f64::NEG_INFINITY } else { poisson_value }, |rung| {
                    rung.0
                });
            if *value > above && rungs[..place].last().is_none_or(|below| *value >= below.0) {
                peaks.extend(climb(point.clone())?);
            }
        }
        if peaks.is_empty() && (is_overdispersed || rungs.iter().any(|rung| rung.0 > poisson_value))
        {
            return Err(Error::NotConverged { reason: STUCK });
        }
    }

    // The same peak may be found twice. Its first finding stays, so that rounding decides nothing.
    let is_higher = |value: f64, than: f64| value - than > 1e-9 * (1.0 + than.abs());
    let best = peaks.into_iter().reduce(|best, other| {
        if is_higher(other.next_value(), best.next_value()) { other } else { best }
    });
    let Some(search) =
        best.filter(|best| is_overdispersed || is_higher(best.next_value(), poisson_value))
    else {
        return Ok(None);
    };
    let value = search.next_point().last().map_or(f64::NAN, |log| log.high.exp());
    let theta =
        Theta { value, information: search.at.last_curvature, log_likelihood: search.next_value() };
    maximum.search = search;
    Ok(Some(theta))
}

/// The derivative of minus half a row's deviance in ln θ.
pub(super) fn theta_slope(y: f64, mean: f64, theta: f64) -> f64 {
    theta * (shifted_log_ratio(y, mean, theta) - (y - mean) / (mean + theta))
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
    sweep.evaluate_all(point, request, &|rows, predictors, sink| {
        let [mut slopes, mut crosses, mut curvatures] = [(); 3].map(|()| vec![0.0; rows.len()]);
        sink.first(|out| {
            kernel.derive(&rows.response, &predictors[0], Information::Observed, out);
            for (row, (&y, &predictor)) in rows.response.iter().zip(&predictors[0]).enumerate() {
                let compute = || negative_binomial(y, theta);
                let saturated =
                    table.get(y as usize).map_or_else(compute, |known| *known.get_or_init(compute));
                let mean = kernel.link.mean(predictor);
                let excess = (y - mean) / (mean + theta);
                let slope = theta_slope(y, mean, theta);
                out.values[row] += saturated[0];
                slopes[row] = saturated[1] + slope;
                crosses[row] = -out.scores[row] * mean / (mean + theta);
                curvatures[row] = -saturated[2] - slope - (theta * excess).powi(2) / (y + theta);
            }
            Ok(())
        })?;
        sink.score(1, &mut slopes)?;
        sink.curvature(1, 0, &mut crosses)?;
        sink.curvature(1, 1, &mut curvatures)
    })
}
