//! The logarithm of an orthant probability that is too small for a sum of terms of both signs.

use super::super::normal::DENSITY_AT_ZERO;
use super::{Bound, MOST_INTEGRATED, correlations_of, legendre, log_probabilities};
use crate::log_normal_tail;

pub(super) fn log_probability(matrix: &[Vec<f64>], bounds: &[Bound<'_>], row: usize) -> f64 {
    // Reflected so that every variable is below its limit, with the lowest limit first.
    let limit = |k: usize| bounds[k].signs[row] * bounds[k].limits[row];
    let mut order: Vec<usize> = (0..bounds.len()).collect();
    order.sort_by(|&k, &l| limit(k).total_cmp(&limit(l)));
    let matrix =
        correlations_of(&order, |k, l| bounds[k].signs[row] * bounds[l].signs[row] * matrix[k][l]);
    let limits: Vec<f64> = order.into_iter().map(limit).collect();
    if limits.len() <= MOST_INTEGRATED {
        integrated(&matrix, &limits)
    } else {
        propagated(matrix, &limits)
    }
}

/// The points at which an integrand is taken at once.
const POINTS: usize = 16;

/// An integrand this far below its peak, in logarithms, is past the last bit of the integral.
const NEGLIGIBLE: f64 = 40.0;

/// Integrates the first variable's density times the conditional probability of the others. That
/// is positive and log-concave, so it has one peak and nothing cancels.
fn integrated(matrix: &[Vec<f64>], limits: &[f64]) -> f64 {
    let others: Vec<usize> = (1..limits.len()).collect();
    let covariance = |k: usize, l: usize| matrix[k][l] - matrix[0][k] * matrix[0][l];
    let conditional = correlations_of(&others, covariance);
    let log_integrand = |points: &[f64], scale: f64| {
        let bound = |&k: &usize| Bound {
            limits: points
                .iter()
                .map(|z| (limits[k] - matrix[0][k] * z) / covariance(k, k).sqrt())
                .collect(),
            signs: &[1.0; POINTS][..points.len()],
        };
        let scales: Vec<f64> = points.iter().map(|z| scale + z * z / 2.0).collect();
        let logs =
            log_probabilities(&conditional, &others.iter().map(bound).collect::<Vec<_>>(), &scales);
        logs.into_iter().zip(points).map(|(log, z)| log - z * z / 2.0).collect::<Vec<_>>()
    };

    // The integrand is nowhere above the density, which confines all that matters of it.
    let start = log_integrand(&[limits[0].min(0.0)], f64::NEG_INFINITY)[0];
    let reach = (2.0 * (NEGLIGIBLE - start)).sqrt();
    let (ends, peak) =
        narrowed([-reach, limits[0].min(reach)], |points| log_integrand(points, f64::NEG_INFINITY));
    let panel = |[from, to]: [f64; 2]| {
        let rule = legendre::rule(POINTS);
        let points: Vec<f64> = rule.iter().map(|(node, _)| from + node * (to - from)).collect();
        let terms = log_integrand(&points, peak)
            .into_iter()
            .zip(rule)
            .map(|(log, (_, weight))| weight * (log - peak).exp());
        (to - from) * terms.sum::<f64>()
    };
    // The logarithms' own rounding limits what agreement can be asked for.
    let (rough, tolerance) = (panel(ends), 1e-10 * (1.0 + 1e-4 * peak.abs()));
    peak + (DENSITY_AT_ZERO * refined(&panel, ends, rough, tolerance * rough, 0)).ln()
}

/// The part of an interval on which a concave function is not negligible, and about its peak.
fn narrowed(mut ends: [f64; 2], function: impl Fn(&[f64]) -> Vec<f64>) -> ([f64; 2], f64) {
    loop {
        let width = ends[1] - ends[0];
        let points: [f64; POINTS] =
            std::array::from_fn(|place| ends[0] + width * place as f64 / (POINTS - 1) as f64);
        let values = function(&points);
        let peak = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let matters = |value: &f64| *value >= peak - NEGLIGIBLE;
        let (first, last) = (
            values.iter().position(matters).unwrap_or(0),
            values.iter().rposition(matters).unwrap_or(POINTS),
        );
        ends = [points[first.saturating_sub(1)], points[(last + 1).min(POINTS - 1)]];
        let has_halved = width > 0.0 && ends[1] - ends[0] < width / 2.0;
        if !has_halved {
            return (ends, peak);
        }
    }
}

/// Halves an interval until the halves agree with the whole.
fn refined(
    panel: &impl Fn([f64; 2]) -> f64,
    [from, to]: [f64; 2],
    whole: f64,
    tolerance: f64,
    depth: usize,
) -> f64 {
    /// Enough for a cliff as steep as a correlation of 1 − 10⁻⁸ makes.
    const MOST_DEPTH: usize = 12;
    let halves = [[from, from.midpoint(to)], [from.midpoint(to), to]];
    let parts = halves.map(panel);
    if depth < MOST_DEPTH && (parts[0] + parts[1] - whole).abs() > tolerance {
        halves
            .into_iter()
            .zip(parts)
            .map(|(half, part)| refined(panel, half, part, tolerance, depth + 1))
            .sum()
    } else {
        parts[0] + parts[1]
    }
}

/// Expectation propagation (Minka, 2001): each limit is replaced by a normal factor that gives its
/// variable the mean and the variance that the limit would, given the other factors.
fn propagated(mut covariance: Vec<Vec<f64>>, limits: &[f64]) -> f64 {
    /// Each round gains about a digit. A fixed number keeps the result smooth in the arguments.
    const ROUNDS: usize = 10;
    let size = limits.len();
    // Each factor's precision, its precision times its mean, and the logarithm of its height.
    let (mut factors, mut means, mut log_volume) = (vec![[0.0; 3]; size], vec![0.0; size], 0.0);
    for i in (0..size).cycle().take(ROUNDS * size) {
        let (column, variance) = (covariance[i].clone(), covariance[i][i]);
        let free_variance = (variance.recip() - factors[i][0]).recip();
        let free_mean = free_variance * (means[i] / variance - factors[i][1]);
        let z = (limits[i] - free_mean) / free_variance.sqrt();
        let (log, ratio) = log_normal_tail(z);
        let new_mean = free_mean - free_variance.sqrt() * ratio;
        let new_variance = free_variance * (1.0 - ratio * (ratio + z)).max(1e-8);
        factors[i] = [
            new_variance.recip() - free_variance.recip(),
            new_mean / new_variance - free_mean / free_variance,
            log + ((free_variance / new_variance).ln() + free_mean.powi(2) / free_variance
                - new_mean.powi(2) / new_variance)
                / 2.0,
        ];
        let (shift, shrink) =
            ((new_mean - means[i]) / variance, (variance - new_variance) / variance.powi(2));
        for ((mean, row), with_i) in means.iter_mut().zip(&mut covariance).zip(&column) {
            *mean += shift * with_i;
            row.iter_mut()
                .zip(&column)
                .for_each(|(entry, other)| *entry -= shrink * with_i * other);
        }
        log_volume += (new_variance / variance).ln() / 2.0;
    }
    log_volume
        + factors
            .iter()
            .zip(means)
            .map(|([_, pull, height], mean)| height + pull * mean / 2.0)
            .sum::<f64>()
}
