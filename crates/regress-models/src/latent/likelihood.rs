//! Maximizing the likelihood of one pair, and how its correlation depends on what was held fixed.
//!
//! The parameters are the correlation, then the thresholds, and then anything else.

use regress_linalg::{Extended, symmetric};

use crate::Error;
use crate::solver::{Evaluation, Request, Search, Stop};

/// A log-likelihood with its gradient, and minus its second derivatives.
pub(super) struct Quadratic {
    pub(super) value: f64,
    pub(super) gradient: Vec<f64>,
    pub(super) curvature: Vec<Vec<f64>>,
}

impl Quadratic {
    pub(super) fn zero(parameters: usize) -> Self {
        Self {
            value: 0.0,
            gradient: vec![0.0; parameters],
            curvature: vec![vec![0.0; parameters]; parameters],
        }
    }
}

pub(super) struct Maximum {
    pub(super) point: Vec<f64>,
    /// Those of the free parameters, from the observed information.
    pub(super) variances: Vec<f64>,
    /// The change in the correlation for a unit more of each free parameter's score.
    pub(super) by_score: Vec<f64>,
    /// The change in it for a unit more of each parameter: zero for those that are free.
    pub(super) by_parameter: Vec<f64>,
}

/// A correlation closer than this to ±1 is ±1.
const EDGE: f64 = 1e-9;

pub(super) fn is_rising(thresholds: &[f64]) -> bool {
    thresholds.is_sorted_by(|a, b| a < b)
}

/// Maximizes over the first `free` parameters. `None` means that the correlation goes to ±1.
pub(super) fn maximize(
    likelihood: impl Fn(&[f64]) -> Result<Option<Quadratic>, Error>,
    start: &[f64],
    free: usize,
) -> Result<Option<Maximum>, Error> {
    /// A search that stops short with a correlation past this was on its way to ±1.
    const NEARLY_PERFECT: f64 = 0.99;
    /// At a true maximum, the last step is far below this share of the distance to ±1.
    const STILL: f64 = 1e-3;
    let whole = |point: &[Extended]| {
        point
            .iter()
            .map(|entry| entry.high)
            .chain(start[free..].iter().copied())
            .collect::<Vec<_>>()
    };
    let evaluate = |point: &[Extended], request: Request| {
        let at = if point[0].high.abs() < 1.0 - EDGE { likelihood(&whole(point))? } else { None };
        let at = at.filter(|at| {
            at.value >= request.floor && (at.value + at.gradient.iter().sum::<f64>()).is_finite()
        });
        at.map(|at| Evaluation::dense(at.value, &at.gradient[..free], &at.curvature)).transpose()
    };
    let failure = || Error::NotConverged {
        reason: "a pair's likelihood has no strict maximum\n  help: merge rare categories",
    };
    let mut search =
        Search::new(&evaluate, start[..free].iter().map(|&value| value.into()).collect(), None)?
            .ok_or_else(failure)?;
    let stop = search.finish(&evaluate, 1e-10)?;
    let point = whole(&search.point);
    if stop != Stop::Converged || search.step[0].high.abs() > STILL * (1.0 - point[0].abs()) {
        return if point[0].abs() > NEARLY_PERFECT { Ok(None) } else { Err(failure()) };
    }

    let curvature = likelihood(&point)?.ok_or_else(failure)?.curvature;
    let mut inverse = symmetric::inverse(&curvature[..free]).ok_or_else(failure)?;
    let variances = (0..free).map(|place| inverse[place][place]).collect();
    let by_score = inverse.swap_remove(0);
    let by_parameter = |(place, row): (usize, &Vec<f64>)| {
        if place < free {
            0.0
        } else {
            -row.iter().zip(&by_score).map(|(entry, factor)| entry * factor).sum::<f64>()
        }
    };
    Ok(Some(Maximum {
        point: whole(&search.next_point()),
        variances,
        by_parameter: curvature.iter().enumerate().map(by_parameter).collect(),
        by_score,
    }))
}
