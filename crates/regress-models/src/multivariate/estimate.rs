//! Fitting a multivariate probit.
//!
//! Separate probits start the coefficients. With more than two outcomes, the sum of the likelihoods
//! of all the pairs comes next: it is cheap, and its maximum is within a standard error or so of the
//! joint one, so that the joint likelihood is evaluated only a few times.

use std::cell::Cell;
use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Role};
use regress_inference::MultivariateNormal;
use regress_linalg::{Basis, Extended, symmetric};

use super::{JointProbit, Subset, outcomes, signs};
use crate::categorical::{Kind, Likelihood, Structure, count_categories, has_fractional_weights};
use crate::equations::{Equations, check_size, further};
use crate::solver::{Evaluation, Problem, Request, Search, Stop, Sweep};
use crate::{Error, Fit, Warning};

/// A correlation matrix with a smaller eigenvalue counts as singular.
const SINGULAR: f64 = 1e-6;

/// Near a singular matrix the likelihood can be flat to every digit while it still rises. At a true
/// maximum, the last step is far below this share of the distance to one.
const STILL: f64 = 1e-3;

fn check_design(design: &DesignSpec) -> Result<(), Error> {
    let response = design.response().ok_or(Error::NoResponse)?;
    let unsuitable = |response: &str, problem, help| {
        Err(Error::UnsuitableResponse { response: response.to_owned(), problem, help })
    };
    let count = design.response_columns().len();
    if design.role() != Role::Outcomes {
        return Err(Error::Uninterpreted);
    }
    if !(2..=MultivariateNormal::MOST_VARIABLES).contains(&count) {
        let problem = format!(
            "has {count} outcome{}, but this model takes 2 to 8",
            if count == 1 { "" } else { "s" }
        );
        return unsuitable(response, problem, "write cbind(a, b) ~ x");
    }
    if let Some(column) = design.response_columns().find(|column| column.levels.len() != 2) {
        let problem =
            format!("has {} categories, but each outcome must have two", column.levels.len());
        return unsuitable(
            column.label,
            problem,
            "compare one with the rest, as in I(y == \"label\")",
        );
    }
    if design.has_offset() {
        return Err(Error::Unsupported("a multivariate probit takes no offset"));
    }
    Ok(())
}

/// The outcomes' separate probits, side by side.
#[derive(Default)]
struct Separate {
    point: Vec<Extended>,
    excluded: Vec<bool>,
    log_likelihood: f64,
    aliasing: Vec<Basis>,
    warnings: Vec<Warning>,
}

impl Separate {
    /// Marks the columns that an outcome does without, because they are not its own or are aliased.
    fn exclusions(&mut self, problem: &Problem<'_>, outcome: usize) -> Result<Vec<bool>, Error> {
        let mut excluded = vec![true; problem.aliased.len()];
        problem.design.columns_for(outcome).into_iter().for_each(|column| excluded[column] = false);
        if !problem.aliased.contains(&true) {
            return Ok(excluded);
        }
        let own = problem.decompose_without(&excluded)?;
        for warning in own
            .dependencies()
            .iter()
            .map(|dependency| Warning::aliased(problem.design.names(), dependency))
        {
            self.warnings.extend((!self.warnings.contains(&warning)).then_some(warning));
        }
        let excluded = (0..excluded.len()).map(|column| own.basis.is_aliased(column)).collect();
        self.aliasing.extend((!self.aliasing.contains(&own.basis)).then_some(own.basis));
        Ok(excluded)
    }

    fn add(&mut self, problem: &mut Problem<'_>, outcome: usize, label: &str) -> Result<(), Error> {
        let (counts, excluded) =
            (count_categories(problem, outcome, 2)?, self.exclusions(problem, outcome)?);
        let likelihood = Likelihood::new(
            problem,
            Structure { kind: Kind::OrderedProbit, categories: 2 },
            outcome,
        );
        let start = likelihood.flat_point(&counts);
        match likelihood.maximize(&excluded, &start)? {
            Some(maximum) if maximum.null.is_empty() => {
                self.point.extend(maximum.search.next_point());
                self.excluded.extend(excluded);
                self.log_likelihood += maximum.search.next_value();
                Ok(())
            }
            separated => {
                let terms = problem.separating_terms((&excluded, 1), |without| {
                    likelihood.maximize(without, &start).is_ok_and(|maximum| {
                        maximum
                            .is_none_or(|maximum| separated.is_some() && !maximum.null.is_empty())
                    })
                });
                Err(Error::Separation {
                    terms: terms.into_iter().map(|term| format!("{label}:{term}")).collect(),
                    complete: separated.is_none(),
                    help: "leave those terms out of that outcome's predictors: cbind(a, b) ~ x | x + z",
                })
            }
        }
    }
}

pub(super) fn fit(design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<JointProbit>, Error> {
    check_design(&design)?;
    let (labels, mut problem) = (outcomes(&design), Problem::new(&design, data, |_| Ok(()))?);
    let (count, pairs) = (labels.len(), MultivariateNormal::pairs(labels.len()).count());
    let coefficients: usize = (0..count).map(|outcome| design.columns_for(outcome).len()).sum();
    check_size(
        &problem,
        coefficients + pairs,
        count * design.names().len() + pairs,
        "use fewer terms, or fewer outcomes",
    )?;

    let mut separate = Separate::default();
    // What is aliased among all the outcomes' columns need not be among those of any one.
    separate.warnings.extend(
        problem
            .warnings
            .iter()
            .filter(|warning| !matches!(warning, Warning::Aliased { .. }))
            .cloned(),
    );
    labels
        .iter()
        .enumerate()
        .try_for_each(|(outcome, label)| separate.add(&mut problem, outcome, label))?;
    let Separate { mut point, mut excluded, log_likelihood, aliasing, mut warnings } = separate;
    point.resize(point.len() + pairs, Extended::default());
    excluded.resize(point.len(), false);

    let search = Joint { sweep: Sweep::stacked(&problem, count, &excluded), labels: &labels }
        .maximize(point)?;
    warnings.extend(has_fractional_weights(&problem)?.then_some(Warning::FractionalWeights));
    let parameters = JointProbit {
        equations: Equations::new(&problem, count, &search),
        aliasing,
        log_likelihood: search.next_value(),
        independent_log_likelihood: log_likelihood,
        iterations: search.iterations,
    };
    Ok(Fit::new(design.clone(), problem.sample(), warnings, parameters))
}

struct Joint<'a> {
    sweep: Sweep<'a>,
    labels: &'a [String],
}

impl Joint<'_> {
    fn correlations(&self, point: &[Extended]) -> Vec<f64> {
        further(point, self.labels.len(), self.sweep.problem.origin.width())
    }

    fn matrix(&self, point: &[Extended]) -> Vec<Vec<f64>> {
        MultivariateNormal::matrix_of(self.labels.len(), &self.correlations(point))
    }

    /// The sum of the log-likelihoods of some groups of the outcomes.
    fn objective(
        &self,
        groups: &[Vec<usize>],
        sweep: &Sweep<'_>,
        point: &[Extended],
        request: Request,
    ) -> Result<Option<Evaluation>, Error> {
        let (count, correlations) = (self.labels.len(), self.correlations(point));
        let subsets: Option<Vec<_>> =
            groups.iter().map(|group| Subset::new(group.clone(), count, &correlations)).collect();
        let Some(subsets) =
            subsets.filter(|_| correlations.iter().all(|r| r.abs() < 1.0 - SINGULAR))
        else {
            return Ok(None);
        };
        sweep.evaluate_all(point, request, &|rows, predictors, sink| {
            let signs: Vec<_> = (0..count).map(|outcome| signs(rows.outcome(outcome))).collect();
            for subset in &subsets {
                let derivatives = subset
                    .normal
                    .derivatives(&subset.bounds(predictors, &signs), sink.wants_curvature());
                let derivatives = derivatives.ok_or(regress_linalg::Error::Shape)?;
                sink.value(&mut derivatives.logs().to_vec());
                if sink.wants_curvature() && subset.outcomes.len() > 2 {
                    sink.noise(
                        &mut derivatives
                            .logs()
                            .iter()
                            .map(|&log| subset.normal.error_of(log))
                            .collect::<Vec<_>>(),
                    );
                }
                for (own, &j) in subset.indices.iter().enumerate() {
                    sink.score(j, &mut derivatives.slopes(own).to_vec())?;
                    for (other, &k) in subset.indices
                        [..if sink.wants_curvature() { own + 1 } else { 0 }]
                        .iter()
                        .enumerate()
                    {
                        sink.curvature(j, k, &mut derivatives.curvatures(own, other))?;
                    }
                }
            }
            Ok(())
        })
    }

    fn maximize(&self, start: Vec<Extended>) -> Result<Search, Error> {
        /// A decrement that leaves the pairs' maximum as good a start as it can be.
        const ROUGH: f64 = 1e-2;
        /// A search that stops with a correlation short of this has some other trouble.
        const NEARLY_PERFECT: f64 = 0.8;
        let (problem, count) = (self.sweep.problem, self.labels.len());
        let pairs: Vec<_> = MultivariateNormal::pairs(count).map(|(i, j)| vec![i, j]).collect();
        let search = problem.search(
            &self.sweep,
            &|sweep, point, request| self.objective(&pairs, sweep, point, request),
            start,
        )?;
        let mut search = search.ok_or(Error::NotConverged { reason: STUCK })?;
        let evaluate =
            |point: &[Extended], request| self.objective(&pairs, &self.sweep, point, request);
        if count > 2 {
            search.run(&evaluate, ROUGH, 0.0)?;
            if let Some(joint) = self.maximize_jointly(search.point.clone())? {
                return Ok(joint);
            }
        }
        let stop = search.finish(&evaluate, 1e-12)?;
        let (correlations, steps) =
            (self.correlations(&search.point), self.correlations(&search.step));
        let restless = pairs
            .iter()
            .zip(correlations)
            .zip(steps)
            .filter(|((_, r), step)| step.abs() > STILL * (1.0 - r.abs()));
        // Pairs that each have a valid maximum can still make no valid matrix together.
        let outcomes = match restless.max_by(|((_, a), _), ((_, b), _)| a.abs().total_cmp(&b.abs()))
        {
            None if stop == Stop::Converged && count == 2 => return Ok(search),
            None if stop == Stop::Converged => self.labels.to_vec(),
            Some(((pair, r), _)) if r.abs() > NEARLY_PERFECT => {
                pair.iter().map(|&outcome| self.labels[outcome].clone()).collect()
            }
            _ => {
                return Err(self
                    .sweep
                    .unresolved(&search)
                    .unwrap_or(Error::NotConverged { reason: STUCK }));
            }
        };
        Err(Error::SingularCorrelations { outcomes })
    }

    /// `None` means that the search did not come to rest among the valid matrices.
    fn maximize_jointly(&self, mut start: Vec<Extended>) -> Result<Option<Search>, Error> {
        /// The least eigenvalue of a start that has to be made valid.
        const INSIDE: f64 = 0.05;
        /// From so good a start, a search that leaves the valid matrices this often is at their edge.
        const MOST_EXITS: usize = 12;
        let (count, matrix) = (self.labels.len(), self.matrix(&start));
        if symmetric::least_eigenvalue(&matrix) < INSIDE / 10.0 {
            let (nearest, first) = (
                symmetric::nearest_correlations(&matrix, INSIDE),
                count * self.sweep.problem.origin.width(),
            );
            start[first..]
                .iter_mut()
                .zip(MultivariateNormal::pairs(count))
                .for_each(|(entry, (i, j))| *entry = nearest[i][j].into());
        }
        let (all, exits) = ([(0..count).collect()], Cell::new(0));
        let evaluate = |point: &[Extended], request| {
            let is_inside = symmetric::least_eigenvalue(&self.matrix(point)) > SINGULAR;
            exits.set(exits.get() + usize::from(!is_inside));
            if is_inside && exits.get() < MOST_EXITS {
                self.objective(&all, &self.sweep, point, request)
            } else {
                Ok(None)
            }
        };
        let mut search =
            Search::new(&evaluate, start, None)?.ok_or(Error::NotConverged { reason: STUCK })?;
        let stop = search.finish(&evaluate, 1e-6)?;
        let room = symmetric::least_eigenvalue(&self.matrix(&search.point));
        let is_at_rest =
            self.correlations(&search.step).iter().all(|step| step.abs() < STILL * room);
        Ok(Some(search).filter(|_| stop == Stop::Converged && is_at_rest))
    }
}

const STUCK: &str = "the search ended where the likelihood has no strict maximum\n  help: use fewer terms, or fewer outcomes";
