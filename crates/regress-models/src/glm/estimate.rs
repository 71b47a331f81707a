//! Fitting a generalized linear model, and gathering what is reported of it.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Weights};
use regress_linalg::{Basis, Extended};

use super::family::Variance;
use super::kernel::{Information, Kernel, entropy};
use super::maximize::{Likelihood, Maximum, STUCK};
use super::{Family, Generalized, Glm, Link, negative_binomial};
use crate::solver::{Derivatives, Problem, Quality, ROUNDING, Request};
use crate::{Error, Fit, Warning};

pub(super) fn problem<'a>(
    family: Family,
    design: &'a DesignSpec,
    data: &'a dyn Source,
) -> Result<Problem<'a>, Error> {
    family.check_design(design)?;
    Problem::new(design, data, |rows| family.check_rows(design, rows))
}

pub(super) fn fit(
    settings: &Glm,
    design: Arc<DesignSpec>,
    data: &dyn Source,
) -> Result<Fit<Generalized>, Error> {
    let &Glm { family, link, is_firths, .. } = settings;
    if is_firths
        && !matches!((family, link), (Family::Binomial, Link::Logit) | (Family::Poisson, Link::Log))
    {
        return Err(Error::Unsupported(
            "Firth's correction is for logit models, and for Poisson models with the log link",
        ));
    }
    let problem = problem(family, &design, data)?;
    let mut likelihood = Likelihood {
        problem: &problem,
        kernel: Kernel { variance: family.variance(None), link },
        has_dispersion: family.has_dispersion(),
        is_firths,
    };
    let mut warnings = problem.warnings.clone();
    check_variation(&likelihood)?;
    let mut maximum = bounded_maximum(&likelihood, &mut warnings)?;

    let theta = if family == Family::NegativeBinomial {
        let poisson = log_likelihood(family, &problem, -2.0 * maximum.search.next_value())?;
        negative_binomial::estimate(&likelihood, &mut maximum, poisson)?
    } else {
        None
    };
    warnings.extend(
        (family == Family::NegativeBinomial && theta.is_none())
            .then_some(Warning::NoOverdispersion),
    );
    likelihood.kernel.variance = family.variance(theta.as_ref().map(|theta| theta.value));
    let mut summit = Summit::new(&likelihood, &maximum)?;
    if let Some(theta) = &theta {
        let mut border = vec![Extended::default(); summit.point.len()];
        border.push(theta.information.into());
        Arc::make_mut(&mut summit.basis).border(&border);
        summit.point.push(theta.value.ln().into());
    }

    let (rank, observations) = (problem.origin.rank(), problem.tally.observations);
    if family.has_dispersion()
        && (rank as f64 == observations
            || summit.may_be_exact && is_exact(&likelihood, &maximum, &summit.point)?)
    {
        warnings.push(if rank as f64 == observations {
            Warning::Saturated
        } else {
            Warning::ExactFit
        });
        (summit.deviance, summit.pearson) = (0.0, 0.0);
    }
    if family.has_dispersion() && !summit.pearson.is_finite() {
        return Err(Error::NotConverged {
            reason: "some fitted means are too small to give a dispersion\n  help: look for outliers among the predictors and the offsets",
        });
    }
    let log_likelihood = match &theta {
        Some(theta) => theta.log_likelihood,
        None => log_likelihood(family, &problem, summit.deviance)?,
    };
    if family == Family::Binomial && has_fractional_trials(&problem)? {
        warnings.push(Warning::FractionalTrials);
    }

    let finite = |value: f64| Some(value).filter(|value| value.is_finite());
    let parameters = Generalized {
        name: settings.name,
        family,
        link,
        is_firths,
        point: summit.point,
        basis: summit.basis,
        aliasing: (rank < design.names().len()).then(|| problem.origin.clone()),
        deviance: summit.deviance,
        null_deviance: finite(null_deviance(&likelihood)?),
        pearson: finite(summit.pearson),
        log_likelihood: finite(log_likelihood),
        iterations: maximum.search.iterations,
        limits: maximum.limits.map(Box::new),
    };
    let sample = problem.sample();
    drop(problem);
    Ok(Fit::new(design, sample, warnings, parameters))
}

/// A response that is always at one end of its range has no finite intercept.
fn check_variation(likelihood: &Likelihood<'_>) -> Result<(), Error> {
    let Likelihood { problem, kernel, .. } = likelihood;
    let ends = [(0.0, problem.responses.zeros), (1.0, problem.responses.ones)];
    let is_only = |&(end, rows): &(f64, usize)| {
        rows == problem.tally.used
            && (kernel.open_side(end) != 0.0 || kernel.variance == Variance::Binomial)
    };
    match ends.into_iter().find(is_only).filter(|_| !likelihood.is_firths) {
        Some((end, _)) => Err(Error::UnsuitableResponse {
            response: problem.design.response().unwrap_or_default().to_owned(),
            problem: format!("is {end} in every row used, so there is nothing to explain"),
            help: "check the column, and which rows were left out",
        }),
        None => Ok(()),
    }
}

/// The maximum, if at least one coefficient is finite there.
fn bounded_maximum(
    likelihood: &Likelihood<'_>,
    warnings: &mut Vec<Warning>,
) -> Result<Maximum, Error> {
    let (problem, design) = (likelihood.problem, likelihood.problem.design);
    let help = match likelihood.kernel.variance {
        Variance::Binomial => {
            "fit a logit model with Firth's correction (--firth, or .firth() in Rust), or leave out those terms"
        }
        _ => {
            "fit a Poisson model with Firth's correction (--firth, or .firth() in Rust), or merge the levels that have only zeros"
        }
    };
    let Some(maximum) = likelihood.maximize(&problem.aliased)? else {
        return Err(Error::Separation {
            terms: problem.separating_terms((&problem.aliased, 1), |without| {
                matches!(likelihood.maximize(without), Ok(None))
            }),
            complete: true,
            help,
        });
    };
    if let Some(limits) = &maximum.limits {
        if limits.columns.len() == problem.origin.rank() {
            return Err(Error::Separation {
                terms: design.terms().map(|(label, _)| label).collect(),
                complete: false,
                help,
            });
        }
        let columns = limits.columns.iter().map(|&column| design.names()[column].clone()).collect();
        warnings.push(Warning::Unbounded { columns, rows: limits.rows });
    }
    Ok(maximum)
}

/// The fit at a maximum, with the expected information there.
pub(super) struct Summit {
    pub(super) point: Vec<Extended>,
    pub(super) basis: Arc<Basis>,
    deviance: f64,
    pearson: f64,
    may_be_exact: bool,
}

impl Summit {
    pub(super) fn new(likelihood: &Likelihood<'_>, maximum: &Maximum) -> Result<Self, Error> {
        let (search, mut point) = (&maximum.search, maximum.search.next_point());
        point.truncate(maximum.excluded.len());
        // A dispersion needs the residuals after the last step, however small that was.
        let again;
        let (at, curvature, value) = if likelihood.kernel.is_canonical()
            && !likelihood.is_firths
            && !likelihood.has_dispersion
        {
            (&search.at, Some(&search.curvature), search.next_value())
        } else {
            let sweep = likelihood.sweep(&maximum.excluded, maximum.limits.as_ref());
            again = likelihood
                .plain(&sweep, &point, Request::CURVATURE, Information::Expected)?
                .ok_or(Error::NotConverged { reason: STUCK })?;
            (&again, again.curvature.as_ref(), again.value)
        };
        let curvature = curvature
            .filter(|curvature| curvature.quality == Quality::Exact)
            .ok_or(Error::NotConverged { reason: STUCK })?;
        let deviance = (-2.0 * value).max(0.0);
        // The Gaussian's is its deviance, which stays finite where a link's slope underflows.
        let pearson =
            if likelihood.kernel.variance == Variance::Power(0.0) { deviance } else { at.pearson };
        Ok(Self {
            point,
            basis: curvature.basis.clone(),
            deviance,
            pearson,
            may_be_exact: pearson <= ROUNDING * at.rounding,
        })
    }
}

/// Whether every residual is within the rounding of its own linear predictor and response.
fn is_exact(
    likelihood: &Likelihood<'_>,
    maximum: &Maximum,
    point: &[Extended],
) -> Result<bool, Error> {
    // The Gaussian's rows share one scale, so the sum over them has already told.
    if likelihood.kernel.variance == Variance::Power(0.0) {
        return Ok(true);
    }
    let sweep = likelihood.sweep(&maximum.excluded, maximum.limits.as_ref());
    let [misses] = likelihood.problem.sum(sweep.precision(), |rows| {
        let misses = |&(&y, eta): &(&f64, f64)| {
            let [mean, slope, _] = likelihood.kernel.link.curve(eta);
            (y - mean).abs() > ROUNDING.sqrt() * (y.abs() + (slope * eta).abs())
        };
        Ok([rows
            .response
            .iter()
            .zip(sweep.predictors(rows, point, sweep.precision())?)
            .filter(misses)
            .count() as f64])
    })?;
    Ok(misses == 0.0)
}

/// The deviance of the model with only the intercept, if there is one, and the offset.
fn null_deviance(likelihood: &Likelihood<'_>) -> Result<f64, Error> {
    let &Likelihood { problem, kernel, .. } = likelihood;
    let (responses, has_constant) = (&problem.responses, problem.design.layout().has_constant());
    let value = if has_constant && problem.design.has_offset() {
        let excluded: Vec<bool> = (0..problem.aliased.len()).map(|column| column > 0).collect();
        let maximum = Likelihood { is_firths: false, ..*likelihood }.maximize(&excluded);
        maximum.ok().flatten().map_or(f64::NAN, |maximum| maximum.search.next_value())
    } else if has_constant
        && kernel.variance == Variance::Binomial
        && responses.are_binary(problem.tally.used)
    {
        -responses.weight * entropy(responses.mean())
    } else {
        // Without an offset, the intercept alone fits the mean response.
        let level = if has_constant { kernel.link.predictor(responses.mean()) } else { 0.0 };
        problem.sum_of_responses(|rows| {
            let predictors = rows.offset.clone().unwrap_or_else(|| vec![level; rows.len()].into());
            let mut terms = Derivatives::default();
            terms.resize(rows.len());
            kernel.derive(&rows.response, &predictors, Information::Expected, &mut terms);
            Ok([rows.weighted_sum(&terms.values)])
        })?[0]
    };
    Ok((2.0 * value).abs())
}

/// As in R, a dispersion enters the likelihood as the mean deviance.
fn log_likelihood(family: Family, problem: &Problem<'_>, deviance: f64) -> Result<f64, Error> {
    let dispersion =
        if family.has_dispersion() { deviance / problem.tally.observations } else { 1.0 };
    let is_binary = family == Family::Binomial && problem.responses.are_binary(problem.tally.used);
    if !family.has_likelihood() || is_binary {
        return Ok(if is_binary { -deviance / 2.0 } else { f64::NAN });
    }
    let parameter = if family == Family::NegativeBinomial { f64::INFINITY } else { dispersion };
    let [saturated] = problem.sum_of_responses(|rows| {
        let term = |(row, &y): (usize, &f64)| match (rows.weight(row), rows.size(row)) {
            (0.0, _) => 0.0,
            (weight, size) => weight / size * family.saturated(y, size, parameter),
        };
        Ok([rows.response.iter().enumerate().map(term).sum()])
    })?;
    Ok(saturated - deviance / (2.0 * dispersion))
}

fn has_fractional_trials(problem: &Problem<'_>) -> Result<bool, Error> {
    /// Shares are often written to three decimals, and their products with the trials are not whole.
    const ROUNDED: f64 = 1e-3;
    if !matches!(problem.design.weights(), Some(Weights::Precision(_))) {
        return Ok(false);
    }
    let [count] = problem.sum_of_responses(|rows| {
        let is_fractional = |&(row, &y): &(usize, &f64)| {
            let trials = rows.weight(row);
            trials.fract() != 0.0 || (trials * y - (trials * y).round()).abs() > ROUNDED * trials
        };
        Ok([rows.response.iter().enumerate().filter(is_fractional).count() as f64])
    })?;
    Ok(count > 0.0)
}
