//! The fitted parameters of a likelihood with several equations, or with thresholds.

use std::sync::Arc;

use regress_formula::{DesignSpec, Encoded, MOST_COLUMNS};
use regress_inference::Estimates;
use regress_linalg::{Basis, Extended, Precision};
use serde::{Deserialize, Serialize};

use crate::solver::{Problem, Search, linear_predictors};
use crate::{Error, Fit, Fitted, Information};

/// A reported number as a combination of a point's entries: their places, and their factors.
pub(crate) type Selector = Vec<(usize, f64)>;

/// What a likelihood depends on at some rows.
pub(crate) struct Indices {
    /// The linear predictors of each equation.
    pub(crate) predictors: Vec<Vec<f64>>,
    /// The parameters that have no column.
    pub(crate) further: Vec<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Equations {
    /// Of the design. Every equation's coefficients are in its coordinates.
    pub(crate) origin: Arc<Basis>,
    pub(crate) count: usize,
    /// One equation after another, and then the further parameters.
    pub(crate) point: Vec<Extended>,
    /// Of the observed information.
    pub(crate) basis: Arc<Basis>,
}

/// Refuses a model with more coefficients than observations, or whose point is past the limit.
pub(crate) fn check_size(
    problem: &Problem<'_>,
    coefficients: usize,
    entries: usize,
    help: &str,
) -> Result<(), Error> {
    if entries > MOST_COLUMNS {
        return Err(Error::TooManyCoefficients { coefficients: entries });
    }
    let observations = problem.tally.observations.max(problem.responses.weight.floor());
    if coefficients as f64 > observations {
        return Err(Error::TooFewRows { observations, coefficients, help: help.to_owned() });
    }
    Ok(())
}

/// The entries of a point after those of its equations.
pub(crate) fn further(point: &[Extended], equations: usize, width: usize) -> Vec<f64> {
    point.iter().skip(equations * width).map(|entry| entry.high).collect()
}

/// The value that a selector takes at a point, and the size of its terms.
pub(crate) fn select(selector: &Selector, point: &[Extended]) -> (f64, f64) {
    let terms =
        selector.iter().filter_map(|&(place, factor)| Some(*point.get(place)? * factor.into()));
    let (sum, size) = terms
        .fold((Extended::default(), 0.0), |(sum, size), term| (sum + term, size + term.high.abs()));
    (sum.high, size)
}

impl Equations {
    pub(crate) fn new(problem: &Problem<'_>, count: usize, search: &Search) -> Self {
        Self {
            origin: problem.origin.clone(),
            count,
            point: search.next_point(),
            basis: search.curvature.basis.clone(),
        }
    }

    pub(crate) fn suits(&self, design: &DesignSpec, count: usize, further: usize) -> bool {
        let width = design.names().len();
        self.origin.suits(design.layout())
            && (self.origin.width(), self.count) == (width, count)
            && [self.point.len(), self.basis.width()] == [count * width + further; 2]
    }

    /// The same with a fit's robust covariance, if it has one.
    pub(crate) fn under<T: Fitted>(&self, fit: &Fit<T>) -> Self {
        Self { basis: fit.uncertainty(&self.basis, 1.0).0.clone(), ..self.clone() }
    }

    pub(crate) fn information(&self) -> Information {
        Information {
            basis: self.basis.clone(),
            equations: self.count,
            precision: self.precision(),
            ..Information::single(&self.origin, &self.point, self.basis.rank())
        }
    }

    pub(crate) fn precision(&self) -> Precision {
        self.origin.precision().max(self.basis.precision())
    }

    /// That of the coefficient of a column as it was given.
    pub(crate) fn selector(&self, equation: usize, column: usize) -> Selector {
        let entries = self
            .origin
            .selector(column)
            .into_iter()
            .enumerate()
            .filter(|(_, entry)| entry.high != 0.0);
        entries.map(|(place, entry)| (equation * self.origin.width() + place, entry.high)).collect()
    }

    /// That of a further parameter.
    pub(crate) fn further_selector(&self, place: usize) -> Selector {
        vec![(self.count * self.origin.width() + place, 1.0)]
    }

    /// The estimates of some named numbers. Those without a selector are aliased.
    pub(crate) fn estimates(&self, reported: Vec<(String, Option<Selector>)>) -> Estimates {
        let at = |selector: &Option<Selector>, point: &[Extended]| {
            selector.as_ref().map_or(f64::NAN, |selector| select(selector, point).0)
        };
        let (names, selectors): (Vec<_>, Vec<_>) = reported.into_iter().unzip();
        let mut root = vec![Vec::with_capacity(self.point.len()); names.len()];
        for change in self.basis.root_columns() {
            root.iter_mut()
                .zip(&selectors)
                .for_each(|(row, selector)| row.push(at(selector, &change)));
        }
        Estimates::of_root(
            names.into(),
            selectors.iter().map(|selector| at(selector, &self.point)).collect(),
            root,
        )
    }

    /// The indices of the fit. Any offset belongs to the first equation.
    pub(crate) fn indices(
        &self,
        design: &DesignSpec,
        rows: &Encoded<'_>,
    ) -> Result<Indices, Error> {
        let mut indices = self.changes(design, rows, &self.point, self.precision())?;
        if design.has_offset() {
            indices.predictors[0] = linear_predictors(design, &self.origin, &self.point, rows)?;
        }
        Ok(indices)
    }

    /// What a change in the point does to the indices.
    pub(crate) fn changes(
        &self,
        design: &DesignSpec,
        rows: &Encoded<'_>,
        change: &[Extended],
        precision: Precision,
    ) -> Result<Indices, Error> {
        let width = self.origin.width();
        let combine = |equation: usize| {
            self.origin.combine(
                design.layout(),
                &rows.block,
                &change[equation * width..],
                precision,
            )
        };
        Ok(Indices {
            predictors: (0..self.count).map(combine).collect::<Result<_, _>>()?,
            further: further(change, self.count, width),
        })
    }

    /// The standard errors of some columns of results, by the delta method. `linearized` says what
    /// a change in the indices does to those columns.
    pub(crate) fn std_errors(
        &self,
        design: &DesignSpec,
        rows: &Encoded<'_>,
        columns: usize,
        linearized: impl Fn(Indices) -> Vec<Vec<f64>>,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let mut variances = vec![vec![0.0; rows.block.rows]; columns];
        for change in self.basis.root_columns() {
            let changes = linearized(self.changes(design, rows, &change, self.precision())?);
            for (variances, changes) in variances.iter_mut().zip(changes) {
                variances
                    .iter_mut()
                    .zip(changes)
                    .for_each(|(variance, change)| *variance += change * change);
            }
        }
        variances.iter_mut().flatten().for_each(|variance| *variance = variance.sqrt());
        Ok(variances)
    }
}

/// ln Σ exp, which is −∞ for no terms.
pub(crate) fn log_sum(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let most = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if most.is_finite() {
        most + logs.map(|log| (log - most).exp()).sum::<f64>().ln()
    } else {
        most
    }
}

/// targetᵢ += factorᵢ · sourceᵢ.
pub(crate) fn add_products(target: &mut [f64], factors: &[f64], source: &[f64]) {
    target
        .iter_mut()
        .zip(factors)
        .zip(source)
        .for_each(|((target, factor), source)| *target += factor * source);
}
