//! Fitting a multinomial or an ordered model, and gathering what is reported of it.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Mode, Role, Weights};
use regress_linalg::{Extended, Precision};

use super::{Categorical, Kind, Likelihood, Structure, categories, proportional};
use crate::equations::{Equations, check_size, select};
use crate::solver::{Problem, Sweep, constrained_maximum};
use crate::terms::split;
use crate::{Contrast, Error, Fit, Warning};

const SEPARATION_HELP: &str = "merge the categories that are told apart, or leave out those terms";

fn check_design(kind: Kind, design: &DesignSpec) -> Result<(), Error> {
    let response = design.response().ok_or(Error::NoResponse)?;
    let unsuitable = |problem: &str, help| {
        Err(Error::UnsuitableResponse {
            response: response.to_owned(),
            problem: problem.to_owned(),
            help,
        })
    };
    match (&design.response_columns().collect::<Vec<_>>()[..], kind) {
        ([_], _) if design.role() != Role::Categories => Err(Error::Uninterpreted),
        ([_], Kind::Multinomial) if design.has_offset() => Err(Error::Unsupported(
            "a multinomial model has an equation for each category, so one offset has no meaning in it",
        )),
        ([_], Kind::Multinomial) => Ok(()),
        ([only], _) if !only.is_ordered => {
            Err(Error::Unordered { column: response.to_owned(), levels: only.levels.to_vec() })
        }
        ([_], _) if !design.layout().has_constant() => Err(Error::Unsupported(
            "in an ordered model the thresholds take the place of the intercept, and cannot be removed\n  help: leave 0 and -1 out of the formula",
        )),
        ([_], _) => Ok(()),
        _ => unsuitable(
            "has several columns, but this model takes one",
            "give a row to each category, and its count as --frequencies",
        ),
    }
}

/// The weight of the rows in each category of an outcome.
pub(crate) fn count_categories(
    problem: &mut Problem<'_>,
    outcome: usize,
    categories: usize,
) -> Result<Vec<f64>, Error> {
    let counts = problem.reduce(
        Mode::from(Precision::Standard).without_terms(),
        vec![0.0; categories],
        |counts, rows| {
            rows.outcome(outcome)
                .iter()
                .enumerate()
                .for_each(|(row, &y)| counts[y as usize] += rows.weight(row));
            Ok(())
        },
        |counts, more| counts.iter_mut().zip(more).for_each(|(count, more)| *count += more),
    )?;
    let rarest = counts.iter().copied().fold(f64::INFINITY, f64::min);
    problem.rest_on(rarest / problem.responses.weight * problem.tally.used as f64);
    Ok(counts)
}

/// Whether weights, which count trials, are not all whole.
pub(crate) fn has_fractional_weights(problem: &Problem<'_>) -> Result<bool, Error> {
    if !matches!(problem.design.weights(), Some(Weights::Precision(_))) {
        return Ok(false);
    }
    let [fractions] = problem
        .sum_of_responses(|rows| Ok([(0..rows.len()).map(|row| rows.weight(row).fract()).sum()]))?;
    Ok(fractions > 0.0)
}

pub(super) fn fit(
    kind: Kind,
    design: Arc<DesignSpec>,
    data: &dyn Source,
) -> Result<Fit<Categorical>, Error> {
    check_design(kind, &design)?;
    let structure = Structure { kind, categories: categories(&design).len() };
    let mut problem = Problem::new(&design, data, |_| Ok(()))?;
    let size = structure.equations() * design.names().len() + structure.thresholds();
    check_size(&problem, size, size, "use fewer terms, or merge some categories")?;
    let counts = count_categories(&mut problem, 0, structure.categories)?;

    let likelihood = Likelihood::new(&problem, structure, 0);
    let start = likelihood.flat_point(&counts);
    let maximize = |columns: &[bool]| likelihood.maximize(&likelihood.spread(columns), &start);
    let separation = |complete: bool, is_separated: &dyn Fn(&[bool]) -> bool| Error::Separation {
        terms: problem
            .separating_terms((&problem.aliased, likelihood.equations.pow(2)), is_separated),
        complete,
        help: SEPARATION_HELP,
    };
    let maximum = maximize(&problem.aliased)?
        .ok_or_else(|| separation(true, &|columns| matches!(maximize(columns), Ok(None))))?;

    let mut parameters = Categorical {
        kind,
        equations: Equations::new(&problem, likelihood.equations, &maximum.search),
        unbounded: Vec::new(),
        log_likelihood: maximum.search.next_value().min(0.0),
        null_log_likelihood: null_log_likelihood(&likelihood, &counts, &start),
        proportional_odds: None,
        iterations: maximum.search.iterations,
        directions: maximum.directions,
    };
    let mut warnings = problem.warnings.clone();
    if parameters.directions.is_empty() {
        parameters.proportional_odds =
            proportional::overall_score(&likelihood, &parameters.equations.point)?;
    } else {
        let (places, columns) = unbounded(&parameters, &design, &maximum.null);
        if places.len() == likelihood.equations * problem.origin.rank() + structure.thresholds() {
            let is_separated = |columns: &[bool]| {
                maximize(columns)
                    .is_ok_and(|maximum| maximum.is_none_or(|maximum| !maximum.null.is_empty()))
            };
            return Err(separation(false, &is_separated));
        }
        parameters.unbounded = places;
        warnings.push(Warning::RuledOut { columns, rows: maximum.separated });
    }
    warnings.extend(has_fractional_weights(&problem)?.then_some(Warning::FractionalWeights));
    Ok(Fit::new(design.clone(), problem.sample(), warnings, parameters))
}

pub(super) fn deviances_under(
    fit: &Fit<Categorical>,
    data: &dyn Source,
    restrictions: &[Vec<Contrast>],
) -> Result<Vec<f64>, Error> {
    let (structure, mut problem) =
        (fit.parameters.structure(&fit.design), Problem::new(&fit.design, data, |_| Ok(()))?);
    problem.check_same_rows(&fit.sample)?;
    let counts = count_categories(&mut problem, 0, structure.categories)?;
    let likelihood = Likelihood::new(&problem, structure, 0);
    let deviance = |contrasts: &Vec<Contrast>| {
        let (columns, constraints) = split(&problem.aliased, contrasts);
        let (excluded, start) = (likelihood.spread(&columns), likelihood.flat_point(&counts));
        if constraints.is_empty() {
            return Ok(likelihood
                .maximize(&excluded, &start)?
                .map_or(0.0, |maximum| -2.0 * maximum.search.next_value()));
        }
        let model = likelihood.restricted(&excluded, &[]);
        let objective =
            |sweep: &Sweep<'_>, point: &[Extended], request| model.objective(sweep, point, request);
        Ok(-2.0
            * constrained_maximum(
                &model.sweep,
                &objective,
                (start, likelihood.equations),
                &constraints,
            )?)
    };
    restrictions.iter().map(deviance).collect()
}

/// The places and the names of the estimates that some null direction changes.
fn unbounded(
    parameters: &Categorical,
    design: &DesignSpec,
    null: &[Vec<Extended>],
) -> (Vec<usize>, Vec<String>) {
    /// An intercept's terms cancel to less than this share of them only if they cancel exactly.
    const CANCELLED: f64 = 1e-13;
    let moves = |selector| {
        null.iter()
            .map(|direction| select(selector, direction))
            .any(|(change, size)| change.abs() > CANCELLED * size)
    };
    let reported = parameters.reported(design);
    let moved = reported
        .iter()
        .enumerate()
        .filter(|(_, (_, selector))| selector.as_ref().is_some_and(moves));
    moved.map(|(place, (name, _))| (place, name.clone())).unzip()
}

/// That of the model with only the intercepts or thresholds, and the offset.
fn null_log_likelihood(
    likelihood: &Likelihood<'_>,
    counts: &[f64],
    start: &[Extended],
) -> Option<f64> {
    let (design, total) = (likelihood.problem.design, counts.iter().sum::<f64>());
    if design.has_offset() {
        let slopes: Vec<bool> = (0..design.names().len()).map(|column| column > 0).collect();
        return Some(
            likelihood.maximize(&likelihood.spread(&slopes), start).ok()??.search.next_value(),
        );
    }
    let share = |count: f64| {
        if design.layout().has_constant() { count / total } else { (counts.len() as f64).recip() }
    };
    Some(counts.iter().map(|&count| count * share(count).ln()).sum())
}
