//! Finding the maximum of a categorical likelihood, which is concave, or the way to it at infinity.

use regress_linalg::{Extended, Precision};

use super::separation::{self, Direction, Finding};
use super::structure::{Kind, Slots, Structure};
use crate::equations::further;
use crate::solver::{Evaluation, Problem, Request, Rows, Search, Stop, Sweep};
use crate::{Error, Link};

/// A model's likelihood for one outcome of some data.
#[derive(Clone, Copy)]
pub(crate) struct Likelihood<'a> {
    pub(crate) problem: &'a Problem<'a>,
    pub(crate) structure: Structure,
    pub(crate) outcome: usize,
    /// More than the structure's own, if each threshold has an equation.
    pub(crate) equations: usize,
}

/// The same with some parameters held, and with the margins that separation makes infinite.
pub(super) struct Restricted<'a> {
    pub(super) likelihood: Likelihood<'a>,
    pub(super) sweep: Sweep<'a>,
    pub(super) directions: &'a [Direction],
}

/// A maximum, which may be at infinity in some directions.
pub(crate) struct Maximum {
    pub(crate) search: Search,
    pub(super) directions: Vec<Direction>,
    /// The changes in the point that leave every finite margin as it is.
    pub(crate) null: Vec<Vec<Extended>>,
    /// The number of rows that have an infinite margin.
    pub(super) separated: usize,
}

impl<'a> Likelihood<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, structure: Structure, outcome: usize) -> Self {
        Self { problem, structure, outcome, equations: structure.equations() }
    }

    /// Marks the parameters that belong to some of the design's columns.
    pub(super) fn spread(&self, columns: &[bool]) -> Vec<bool> {
        [columns.repeat(self.equations), vec![false; self.structure.thresholds()]].concat()
    }

    /// The point at which the intercepts or the thresholds alone give the categories their shares.
    pub(crate) fn flat_point(&self, counts: &[f64]) -> Vec<Extended> {
        if self.structure.kind == Kind::Multinomial {
            return counts[1..]
                .iter()
                .flat_map(|count| self.problem.flat_point((count / counts[0]).ln()))
                .collect();
        }
        let thresholds = thresholds(counts, self.structure.link());
        let mut point = self.problem.flat_point(-thresholds[0]);
        point.extend(
            thresholds[1..].iter().map(|threshold| Extended::from(threshold - thresholds[0])),
        );
        point
    }

    pub(super) fn restricted(
        self,
        excluded: &'a [bool],
        directions: &'a [Direction],
    ) -> Restricted<'a> {
        Restricted {
            likelihood: self,
            sweep: Sweep::stacked(self.problem, self.equations, excluded),
            directions,
        }
    }

    /// Maximizes over the parameters that are not excluded. `None` means complete separation.
    pub(crate) fn maximize(
        &self,
        excluded: &[bool],
        start: &[Extended],
    ) -> Result<Option<Maximum>, Error> {
        let (mut held, mut directions, mut null, mut separated) =
            (excluded.to_vec(), Vec::new(), Vec::new(), 0);
        // Each round makes at least one more margin infinite, and holds at least one more parameter.
        loop {
            match self.restricted(&held, &directions).climb(start)? {
                Ok(search) => return Ok(Some(Maximum { search, directions, null, separated })),
                Err(Finding::Complete) => return Ok(None),
                Err(Finding::Partial(direction)) => directions.push(direction),
            }
            let limit = self.restricted(excluded, &directions);
            (null, separated) = (limit.null_directions(start, None)?, limit.separated_rows(start)?);
            let before = std::mem::replace(&mut held, holding(excluded, &null));
            if held == before {
                return Err(Error::NotConverged { reason: DIVERGING });
            }
        }
    }
}

const DIVERGING: &str = "the likelihood keeps rising as some coefficients grow\n  help: merge rare categories, or use fewer terms";

/// Excludes, as well, one parameter for each null direction.
fn holding(excluded: &[bool], null: &[Vec<Extended>]) -> Vec<bool> {
    let mut held = excluded.to_vec();
    null.iter().for_each(|direction| held[direction.len() - 1] = true);
    held
}

/// The thresholds that give ordered categories their shares, each from its nearer tail.
pub(crate) fn thresholds(counts: &[f64], link: Link) -> Vec<f64> {
    let threshold = |place: usize| {
        let (below, above) =
            (counts[..place].iter().sum::<f64>(), counts[place..].iter().sum::<f64>());
        link.predictor(below.min(above) / (below + above)).copysign(below - above)
    };
    (1..counts.len()).map(threshold).collect()
}

impl Restricted<'_> {
    fn margins_from(&self, rows: &Rows<'_>, predictors: &[Vec<f64>], point: &[Extended]) -> Slots {
        let Likelihood { problem, structure, outcome, equations } = self.likelihood;
        structure.margins(
            predictors,
            &further(point, equations, problem.origin.width()),
            rows.outcome(outcome),
        )
    }

    /// What a change in the point does to each margin.
    pub(super) fn movements(
        &self,
        rows: &Rows<'_>,
        change: &[Extended],
        precision: Precision,
    ) -> Result<Slots, Error> {
        let width = self.likelihood.problem.origin.width();
        let equation = |place: usize| self.sweep.combine(rows, &change[place * width..], precision);
        let changes: Vec<_> =
            (0..self.likelihood.equations).map(equation).collect::<Result<_, _>>()?;
        Ok(self.margins_from(rows, &changes, change))
    }

    /// The margins at a point, given its linear predictors.
    pub(super) fn margins(
        &self,
        rows: &Rows<'_>,
        predictors: &[Vec<f64>],
        point: &[Extended],
    ) -> Result<Slots, Error> {
        let mut margins = self.margins_from(rows, predictors, point);
        for direction in self.directions {
            separation::follow(
                &mut margins,
                &self.movements(rows, &direction.vector, Precision::Extended)?,
            );
        }
        Ok(margins)
    }

    pub(super) fn objective(
        &self,
        sweep: &Sweep<'_>,
        point: &[Extended],
        request: Request,
    ) -> Result<Option<Evaluation>, Error> {
        let Likelihood { structure, outcome, .. } = self.likelihood;
        sweep.evaluate_all(point, request, &|rows, predictors, sink| {
            structure.emit(
                structure.terms(self.margins(rows, predictors, point)?),
                rows.outcome(outcome),
                sink,
            )
        })
    }

    /// Runs a search until it has found a maximum, or proved separation.
    fn climb(&self, start: &[Extended]) -> Result<Result<Search, Finding>, Error> {
        let (problem, sweep) = (self.likelihood.problem, &self.sweep);
        let search = problem.search(
            sweep,
            &|sweep, point, request| self.objective(sweep, point, request),
            start.to_vec(),
        )?;
        let mut search = search.ok_or(Error::NotConverged {
            reason: "the likelihood is not finite where the search starts\n  help: look for extreme weights or offsets",
        })?;
        // Separated rows fade first, and rows that are merely extreme later.
        for suspicion in [1e-5, 1e-8, 1e-11, 1e-14, 0.0] {
            let stop = search
                .finish(&|point, request| self.objective(sweep, point, request), suspicion)?;
            let is_over = stop == Stop::Converged || stop == Stop::Creeping && suspicion == 0.0;
            if is_over && search.is_newtons() && self.is_at_rest(&search)? {
                return Ok(Ok(search));
            }
            if let Some(finding) = self.find_separation(&search)? {
                return Ok(Err(finding));
            }
            if stop != Stop::Creeping {
                break;
            }
        }
        Err(sweep.unresolved(&search).unwrap_or(Error::NotConverged { reason: DIVERGING }))
    }
}
