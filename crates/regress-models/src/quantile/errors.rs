//! The covariance of quantile fits: τ(1 − τ)·H⁻¹JH⁻¹, where J = X′X, and H weighs each row by the
//! density of its response at the quantile. The methods differ in how they estimate that density.
//! The `rare` rows, whose levels have too few to show their own, get that of all the rows.

use std::fmt;

use regress_inference::Distribution;
use regress_linalg::vector::{exp_or_zero, sum, sum_of_products};
use regress_linalg::{Gram, symmetric};
use serde::{Deserialize, Serialize};

use super::minimize::Minimum;
use crate::dense::Dense;
use crate::order::quantile;

/// How a quantile fit's standard errors estimate the density at each row. Both let it differ between
/// rows, and use Hall and Sheather's bandwidth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Density {
    /// From the distance between fits at a little above and below the quantile (Hendricks and
    /// Koenker, 1992). It is `se = "nid"` in R's quantreg.
    #[default]
    Difference,
    /// From a normal kernel on the residuals (Powell, 1991). It is `se = "ker"`, and needs no further fits.
    Kernel,
}

impl fmt::Display for Density {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Difference => "Hendricks and Koenker's sandwich (nid)",
            Self::Kernel => "Powell's kernel sandwich (ker)",
        })
    }
}

/// The distance in τ over which the density is estimated, halved until it fits between 0 and 1.
pub(super) fn bandwidth(tau: f64, observations: f64) -> f64 {
    let [x, z] = [tau, 0.975].map(|share| Distribution::Normal.lower_quantile(share));
    let density_squared = (-x * x).exp() / std::f64::consts::TAU;
    let mut width = (1.5 * z * z * density_squared / (2.0 * x * x + 1.0) / observations).cbrt();
    while width >= tau.min(1.0 - tau) {
        width /= 2.0;
    }
    width
}

/// Each row's count times its density, which is zero where the two fits meet or cross. Near such rows
/// it is far too high, so there is none if they are many.
pub(super) fn by_difference(
    dense: &Dense,
    [below, above]: [&Minimum; 2],
    width: f64,
    rare: &[usize],
) -> Option<Vec<f64>> {
    /// A distance below this share of the mean one is the rounding of fits that share a row.
    const MET: f64 = 1e-9;
    const MANY: f64 = 0.05;
    let mut distances: Vec<f64> =
        below.residuals.iter().zip(&above.residuals).map(|(below, above)| below - above).collect();
    let mean = sum(&dense.counted(&distances, |own| own)) / dense.observations();
    rare.iter().for_each(|&row| distances[row] = mean);
    let least = MET * mean.abs();
    let crossed = sum(&dense.counted(&distances, |own| f64::from(own <= least)));
    (crossed <= dense.columns.len() as f64 + MANY * dense.observations()).then(|| {
        dense.counted(
            &distances,
            |distance| if distance > least { 2.0 * width / distance } else { 0.0 },
        )
    })
}

pub(super) fn by_kernel(dense: &Dense, residuals: &[f64], tau: f64, rare: &[usize]) -> Vec<f64> {
    /// The interquartile range of a standard normal, to the digits that quantreg uses.
    const NORMAL_RANGE: f64 = 1.34;
    let observations = dense.observations();
    let mean = sum(&dense.counted(residuals, |own| own)) / observations;
    let deviation =
        (sum(&dense.counted(residuals, |own| (own - mean).powi(2))) / (observations - 1.0)).sqrt();
    let [low, high] =
        [0.25, 0.75].map(|share| quantile(residuals.to_vec(), dense.counts.as_deref(), share));
    let scale = if high > low { deviation.min((high - low) / NORMAL_RANGE) } else { deviation };
    let [low, high] = [-1.0, 1.0]
        .map(|side| Distribution::Normal.lower_quantile(tau + side * bandwidth(tau, observations)));
    let rate = ((high - low) * scale).recip();
    let mut densities = dense.counted(residuals, |own| {
        rate * exp_or_zero(-(own * rate).powi(2) / 2.0) / std::f64::consts::TAU.sqrt()
    });
    let mean = sum(&densities) / observations;
    rare.iter().for_each(|&row| densities[row] = dense.count(row) * mean);
    densities
}

/// H⁻¹ times a root of J, unless the rows that have a density leave some coefficient open.
pub(super) fn spread(dense: &Dense, densities: &[f64], root: &[Vec<f64>]) -> Option<Vec<Vec<f64>>> {
    /// An eigenvalue below this share of the greatest is zero.
    const SINGULAR: f64 = 1e-12;
    let curvature = Gram::of(&dense.columns, Some(densities)).into_rows();
    let eigenvalues = symmetric::eigenvalues(&curvature);
    let inverse = symmetric::inverse(&curvature)
        .filter(|_| eigenvalues[0] > SINGULAR * eigenvalues[eigenvalues.len() - 1])?;
    let columns: Vec<Vec<f64>> =
        (0..root.len()).map(|place| root.iter().map(|row| row[place]).collect()).collect();
    Some(
        inverse
            .iter()
            .map(|row| columns.iter().map(|column| sum_of_products(row, column)).collect())
            .collect(),
    )
}
