//! Fitting a curve: from the start or from a search, on a sample and then on all the rows.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::DesignSpec;
use regress_inference::report::significant;

use super::descent::{Outcome, Point, Problem};
use super::function::Function;
use super::rows::{OVERFLOW, Rows};
use super::{Nls, Nonlinear, Parameter, Search};
use crate::curved::Tangent;
use crate::sample::{Sample, data_warnings, numeric_response};
use crate::{Error, Fit, Warning};

/// The plain steps and then the projected ones of a descent, in memory and by passes over the data.
pub(super) const STEPS: [usize; 2] = [60, 1000];
const PASSES: [usize; 2] = [20, 100];

/// Residuals within this many times their rounding make a fit exact.
const EXACT: f64 = 4.0;

impl Nls {
    /// The curve's parameters in order, each with what was said of it.
    fn parameters_of(&self, function: Function<'_>) -> Result<Vec<Parameter>, Error> {
        let unsuitable = |parameter: &Parameter, problem| Error::UnsuitableParameter {
            name: parameter.name.clone(),
            problem,
        };
        for (place, parameter) in self.parameters.iter().enumerate() {
            let (limits, start) = (parameter.limits(), parameter.value);
            let given = [start, parameter.lower, parameter.upper];
            let is_known = match function {
                Function::Expression(curve) => curve.parameters().contains(&parameter.name),
                Function::Closure(closure) => place < closure.parameters,
            };
            let problem = match () {
                _ if !is_known => "is not one of the curve's",
                _ if self.parameters[..place].iter().any(|other| other.name == parameter.name) => {
                    "is named twice"
                }
                _ if !given.into_iter().flatten().all(f64::is_finite) => {
                    "has a start or a bound that is not a finite number"
                }
                _ if limits.lower > limits.upper => "has a lower bound above its upper bound",
                _ if start.is_some_and(|start| !limits.contains(start)) => {
                    "starts outside its bounds"
                }
                _ => continue,
            };
            return Err(unsuitable(parameter, problem));
        }
        let Some(curve) = function.curve() else { return Ok(self.parameters.clone()) };
        let described = |name: &String| {
            let given = self.parameters.iter().find(|parameter| parameter.name == *name);
            given
                .cloned()
                .unwrap_or_else(|| Parameter { name: name.clone(), ..Parameter::default() })
        };
        Ok(curve.parameters().iter().map(described).collect())
    }

    pub(super) fn estimate(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
        may_search: bool,
    ) -> Result<Fit<Nonlinear>, Error> {
        numeric_response(&design)?;
        let function = Function::new(&design, self.closure.as_ref())?;
        let mut parameters = self.parameters_of(function)?;
        let rows = Rows::read(&design, data)?;
        let fitting = Fitting::new(function, &parameters, &rows);
        let (observations, kept) =
            (rows.tally.observations, fitting.on_all(|all| all.estimated().collect::<Vec<_>>()));
        if kept.is_empty() {
            return Err(Error::Unsupported(
                "every parameter is fixed, so there is nothing to estimate",
            ));
        }
        if kept.len() as f64 > observations {
            let help = "use fewer parameters, fix some, or get more rows".to_owned();
            return Err(Error::TooFewRows { observations, coefficients: kept.len(), help });
        }

        let mut warnings = data_warnings(&design, &rows.tally, data);
        let (at, search) = fitting.solve(may_search.then_some(self.seed), &mut warnings)?;
        let rounding = fitting.on_all(|all| all.rounding(&at));

        let tangent = Tangent {
            basis: Arc::new(at.factor.basis(parameters.len(), &kept)),
            residual_squares: if at.squares().sqrt() > EXACT * rounding {
                at.squares()
            } else {
                0.0
            },
            log_weights: rows.tally.log_weights,
            centre: rows.subset.mean_response(),
        };
        parameters.iter_mut().zip(&at.values).for_each(|(own, &value)| own.value = Some(value));
        let at_bounds = parameters.iter().filter(|parameter| parameter.is_at_bound());
        warnings.extend(
            at_bounds.map(|parameter| Warning::AtBound { parameter: parameter.name.clone() }),
        );
        warnings.extend(tangent.warning(observations));
        let sample = Sample::new(&design, &rows.tally, rows.cloud.clone());
        let own = Nonlinear { parameters, tangent, search, closure: self.closure.clone() };
        Ok(Fit::new(design.clone(), sample, warnings, own))
    }
}

/// A curve with its rows.
pub(super) struct Fitting<'a> {
    function: Function<'a>,
    parameters: &'a [Parameter],
    fixed: Vec<Option<f64>>,
    rows: &'a Rows<'a>,
}

impl<'a> Fitting<'a> {
    pub(super) fn new(
        function: Function<'a>,
        parameters: &'a [Parameter],
        rows: &'a Rows<'a>,
    ) -> Self {
        Self {
            function,
            parameters,
            fixed: parameters.iter().map(Parameter::fixed).collect(),
            rows,
        }
    }

    pub(super) fn on_all<R>(&self, work: impl FnOnce(Problem<'_>) -> R) -> R {
        let (rows, limits): (_, Vec<_>) =
            (self.rows, self.parameters.iter().map(Parameter::limits).collect());
        work(Problem {
            function: self.function,
            factor: &|point| rows.factor((self.function, &self.fixed), point),
            limits: &limits,
            observations: rows.tally.observations,
            response_length: rows.subset.response_length(rows.tally.used),
        })
    }

    fn on_subset<R>(&self, work: impl FnOnce(Problem<'_>) -> R) -> R {
        let subset = &self.rows.subset;
        self.on_all(|all| {
            work(Problem {
                factor: &|point| Ok(subset.factor((self.function, &self.fixed), point)),
                observations: all.observations * subset.rows as f64 / self.rows.tally.used as f64,
                response_length: subset.response_length(subset.rows),
                ..all
            })
        })
    }

    fn describe(&self, values: &[f64]) -> String {
        let pairs = self.parameters.iter().zip(values).take(12);
        let pairs = pairs
            .map(|(parameter, value)| format!("{} = {}", parameter.name, significant(*value, 4)));
        pairs.collect::<Vec<_>>().join(", ")
    }

    fn fault(&self, values: &[f64]) -> Error {
        self.rows.fault((self.function, &self.fixed), values, &self.describe(values))
    }

    /// Works on the sample first. That can lack the few rows that settle a parameter, so where it
    /// leads nowhere all the rows are tried.
    fn solve(
        &self,
        seed: Option<u64>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Point, Option<Search>), Error> {
        /// A search on more rows than this would take many seconds.
        const MOST_SEARCHED: usize = 1 << 18;
        let is_whole = self.parameters.iter().all(|own| own.value.or(own.fixed()).is_some());
        let mut attempts = Vec::new();
        if is_whole && !self.rows.are_in_memory() {
            attempts.extend([(true, None), (false, None)]);
        }
        attempts.push((true, seed));
        if seed.is_some() && !self.rows.are_in_memory() && self.rows.tally.used <= MOST_SEARCHED {
            attempts.push((false, seed));
        }
        let mut result = Err(Error::NoCoefficients);
        for (is_sampled, seed) in attempts {
            let mut doubts = Vec::new();
            let explore =
                |problem: Problem<'_>| self.explore(problem, is_sampled, seed, &mut doubts);
            let (outcome, search) =
                if is_sampled { self.on_subset(explore) } else { self.on_all(explore) }?;
            let outcome = match self.on_all(|all| self.finish(all, outcome)) {
                Ok(outcome) => outcome,
                Err(error) => {
                    result = result.or(Err(error));
                    continue;
                }
            };
            let is_faint = search.as_ref().is_some_and(|search| search.guesses > 1) && {
                let total = self.rows.total_squares()?;
                self.on_all(|all| all.is_faint(&outcome, total))
            };
            doubts.extend(is_faint.then_some(Warning::FaintCurve));
            result = Ok((outcome.at, search, doubts));
            if !is_faint {
                break;
            }
        }
        let (at, search, doubts) = result?;
        warnings.extend(doubts);
        Ok((at, search))
    }

    /// Descends from the start. Where there is none, or it leads nowhere, it searches, given a seed.
    fn explore(
        &self,
        problem: Problem<'_>,
        is_sampled: bool,
        seed: Option<u64>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(Outcome, Option<Search>), Error> {
        let known = |value: fn(&Parameter) -> Option<f64>| {
            self.parameters.iter().map(|own| value(own).unwrap_or(f64::NAN)).collect::<Vec<_>>()
        };
        let (start, mut outcomes) = (known(|own| own.value.or(own.fixed())), Vec::new());
        let (is_whole, steps) =
            (!start.iter().any(|value| value.is_nan()), if is_sampled { STEPS } else { PASSES });
        if is_whole {
            let point = problem.at(start.clone())?.ok_or_else(|| self.fault(&start))?;
            // A first step from a poor start can land on a plateau, which projection steers clear of.
            for steps in [steps, [0, steps[1]]] {
                let outcome = problem.descend(point.clone(), steps)?;
                if problem.is_sound(&outcome) {
                    return Ok((outcome, None));
                }
                outcomes.push(outcome);
            }
        }

        let (mut search, mut last) = (None, start.clone());
        if let Some((curve, seed)) = self.function.curve().zip(seed) {
            let total = if is_sampled {
                self.rows.subset.total_squares()
            } else {
                self.rows.total_squares()?
            };
            let known = if is_whole { known(Parameter::fixed) } else { start };
            let (own, guess) =
                problem.search((curve, &self.rows.subset), (&known, seed, total), &mut outcomes)?;
            warnings.extend(is_whole.then_some(Warning::StartAbandoned));
            warnings.extend((own.agreeing == 1 && own.guesses > 1).then_some(Warning::LoneMinimum));
            let rows = if is_sampled { own.rows } else { self.rows.tally.used };
            (search, last) = (Some(Search { rows, ..own }), guess);
        }
        let best = problem.best(&outcomes).ok_or_else(|| self.fault(&last))?.0.clone();
        let best = if best.has_converged { best } else { problem.descend(best.at, steps)? };
        Ok((problem.with_plain_signs(best)?, search))
    }

    /// Goes on to the minimum over all the rows, and refuses an outcome that is none.
    fn finish(&self, problem: Problem<'_>, mut outcome: Outcome) -> Result<Outcome, Error> {
        if !self.rows.are_in_memory() {
            let values = outcome.at.values;
            let start = problem.at(values.clone())?.ok_or_else(|| self.fault(&values))?;
            outcome = problem.descend(start, PASSES)?;
        }
        let point = self.describe(&outcome.at.values);
        match problem.dependent(&outcome).first() {
            Some(&dependent) => Err(Error::Unidentified {
                parameters: self.involved(problem, &outcome, dependent),
                point,
            }),
            None if outcome.has_converged => Ok(outcome),
            None if outcome
                .at
                .values
                .iter()
                .any(|value| *value != 0.0 && value.abs().log10().abs() > 120.0) =>
            {
                Err(OVERFLOW)
            }
            None => Err(Error::NoMinimum { point }),
        }
    }

    /// The names of a parameter and of the earlier ones whose derivatives make up its own.
    fn involved(&self, problem: Problem<'_>, outcome: &Outcome, dependent: usize) -> Vec<String> {
        /// A part below this share of the derivative is an artefact of rounding.
        const ARTEFACT: f64 = 1e-4;
        let factor = &outcome.at.factor;
        let columns: Vec<usize> =
            problem.estimated().take_while(|&place| place <= dependent).collect();
        let relation = factor.of_columns(columns.iter().copied()).solve();
        let parts = columns.iter().copied().zip(relation);
        let involved = parts.filter(|&(place, part)| {
            part.abs() * factor.length(place) > ARTEFACT * factor.length(dependent)
        });
        let places = involved.map(|(place, _)| place).chain([dependent]);
        places.map(|place| self.parameters[place].name.clone()).collect()
    }
}
