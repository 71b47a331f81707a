//! Orthant probabilities by the recursion of Plackett (1954).
//!
//! The derivative of a probability in one correlation is that pair's density at its limits, times
//! the conditional probability of the other variables. So start with one variable independent of
//! the rest, and integrate as its correlations grow in proportion to their values. The rest have
//! one dimension less, and the integrands two. Every row shares the matrices along the way.

use std::f64::consts::{FRAC_PI_4, TAU};

use regress_linalg::symmetric;
use regress_linalg::vector::{exp_or_zero, vectorized};

use super::super::normal::normal_cdf;
use super::{Bound, correlations_of, legendre};

pub(super) fn probabilities(matrix: &[Vec<f64>], bounds: &[Bound<'_>]) -> Vec<f64> {
    let (pivot, multiple) = least_correlated(matrix);
    let (own, mut chances) = (&bounds[pivot], bounds[pivot].limits.clone());
    vectorized(
        #[inline(always)]
        || {
            for (chance, sign) in chances.iter_mut().zip(own.signs) {
                *chance = normal_cdf(sign * *chance);
            }
        },
    );
    let others: Vec<usize> = (0..bounds.len()).filter(|&other| other != pivot).collect();
    if others.is_empty() {
        return chances;
    }
    let rest: Vec<_> = others.iter().map(|&other| bounds[other].clone()).collect();
    let independent = probabilities(&correlations_of(&others, |k, l| matrix[k][l]), &rest);
    chances.iter_mut().zip(independent).for_each(|(chance, rest)| *chance *= rest);

    for (share, weight) in path(multiple) {
        for &partner in others.iter().filter(|&&partner| matrix[pivot][partner] != 0.0) {
            let step = Step { matrix, bounds, pivot, partner, share };
            step.add(weight * matrix[pivot][partner], &mut chances);
        }
    }
    chances
}

/// The variable that the others explain least, which has the shortest path, and its multiple
/// correlation with them.
fn least_correlated(matrix: &[Vec<f64>]) -> (usize, f64) {
    let inverse = match matrix {
        [_] => return (0, 0.0),
        [first, _] => return (0, first[1].abs()),
        _ => symmetric::inverse(matrix).unwrap_or_default(),
    };
    let inflations = inverse.iter().enumerate().map(|(place, row)| (place, row[place]));
    let least = inflations.min_by(|a, b| a.1.total_cmp(&b.1));
    least.map_or((0, 1.0), |(place, inflation)| (place, (1.0 - inflation.recip()).max(0.0).sqrt()))
}

/// Nodes and weights for the share t of the correlations, from 0 to 1.
///
/// The matrix is singular at t = 1/R, for the multiple correlation R. With t = tanh(v)/R the
/// integrand is analytic and bounded within π/4 of the real line, so n nodes leave an error of
/// ρ⁻²ⁿ, where ρ measures the largest ellipse about the interval that fits in that strip.
fn path(multiple: f64) -> impl Iterator<Item = (f64, f64)> {
    /// ln 10¹⁶ / 2.
    const EXPONENT: f64 = 18.5;
    // Correlations too small for the multiple correlation to show still have a first-order effect.
    let multiple = if multiple < 1e-4 { 1e-4 } else { multiple.min(1.0 - f64::EPSILON) };
    let length = multiple.atanh();
    let ellipse = (FRAC_PI_4 + FRAC_PI_4.hypot(length / 2.0)) / (length / 2.0);
    let count = ((EXPONENT / ellipse.ln()).ceil() as usize).clamp(1, legendre::MOST_NODES);
    legendre::rule(count).iter().map(move |&(node, weight)| {
        let v = node * length;
        (v.tanh() / multiple, weight * length / (v.cosh().powi(2) * multiple))
    })
}

/// One pair's term of the integrand, where the pivot's correlations are at a share of their values.
struct Step<'a> {
    matrix: &'a [Vec<f64>],
    bounds: &'a [Bound<'a>],
    pivot: usize,
    partner: usize,
    share: f64,
}

impl Step<'_> {
    fn add(&self, weight: f64, chances: &mut [f64]) {
        let (first, second) = (&self.bounds[self.pivot], &self.bounds[self.partner]);
        let r = self.share * self.matrix[self.pivot][self.partner];
        let variance = (1.0 - r) * (1.0 + r);
        let (factor, precision) = (weight / (TAU * variance.sqrt()), variance.recip());
        let conditional = self.conditional(r, variance);
        vectorized(
            #[inline(always)]
            || {
                let rows = chances.len();
                let (x, y) = (&first.limits[..rows], &second.limits[..rows]);
                let (x_signs, y_signs, rest) =
                    (&first.signs[..rows], &second.signs[..rows], &conditional[..rows]);
                for (row, chance) in chances.iter_mut().enumerate() {
                    let error = y[row] - r * x[row];
                    let density = exp_or_zero(-0.5 * (x[row] * x[row] + error * error * precision));
                    *chance += factor * x_signs[row] * y_signs[row] * density * rest[row];
                }
            },
        );
    }

    /// The probability of the other variables, given that the pair is at its limits.
    fn conditional(&self, r: f64, variance: f64) -> Vec<f64> {
        let &Self { matrix, bounds, pivot, partner, share } = self;
        let (x, y) = (&bounds[pivot].limits, &bounds[partner].limits);
        let others: Vec<usize> =
            (0..bounds.len()).filter(|&k| k != pivot && k != partner).collect();
        if others.is_empty() {
            return vec![1.0; x.len()];
        }
        // The slopes on the pivot, and on the part of its partner that is independent of it.
        let on_pivot = |k: usize| share * matrix[pivot][k];
        let on_error = |k: usize| (matrix[partner][k] - on_pivot(k) * r) / variance;
        let covariance = |k: usize, l: usize| {
            let left =
                matrix[k][l] - on_pivot(k) * on_pivot(l) - on_error(k) * on_error(l) * variance;
            if k == l { left.max(f64::EPSILON) } else { left }
        };
        let bound = |&k: &usize| {
            let (on_x, on_y, scale) =
                (on_pivot(k) - on_error(k) * r, on_error(k), covariance(k, k).sqrt().recip());
            let limits = bounds[k].limits.iter().zip(x).zip(y);
            Bound {
                limits: limits
                    .map(|((limit, x), y)| (limit - on_x * x - on_y * y) * scale)
                    .collect(),
                signs: bounds[k].signs,
            }
        };
        probabilities(
            &correlations_of(&others, covariance),
            &others.iter().map(bound).collect::<Vec<_>>(),
        )
    }
}
