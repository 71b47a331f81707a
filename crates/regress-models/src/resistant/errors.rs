//! The covariance of M- and MM-estimates, in the orthonormal coordinates of their rows.

use regress_linalg::vector::{sum, sum_of_products};
use regress_linalg::{Gram, symmetric};

use super::loss::Loss;
use super::reweigh::Estimate;
use crate::cells::{Cells, in_rare_cells};
use crate::dense::Dense;

type Matrix = Vec<Vec<f64>>;

fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| sum_of_products(row, vector)).collect()
}

impl Estimate {
    /// A function of each residual over the scale, times its row's count.
    #[inline(always)]
    fn each(&self, dense: &Dense, function: impl Fn(f64) -> f64) -> Vec<f64> {
        let rate = self.scale.recip();
        dense.counted(
            &self.residuals,
            #[inline(always)]
            |own| function(own * rate),
        )
    }
}

/// A root of Huber's (1981) covariance with his correction for small samples. It is a multiple of
/// (X′X)⁻¹, which is the identity here.
pub(super) fn of_m(dense: &Dense, loss: Loss, fit: &Estimate) -> Option<Matrix> {
    let (count, width) = (dense.observations(), dense.columns.len());
    let mean = sum(&fit.each(dense, |u| loss.slope(u))) / count;
    let variance = sum(&fit.each(dense, |u| (loss.slope(u) - mean).powi(2))) / (count - 1.0);
    let correction = 1.0 + width as f64 * variance / (count * mean * mean);
    let squares = sum(&fit.each(dense, |u| (u * loss.weight(u)).powi(2)));
    let error = fit.scale * (squares / (count - width as f64)).sqrt() * correction / mean;
    (mean > 0.0).then(|| {
        (0..width).map(|i| (0..width).map(|j| if i == j { error } else { 0.0 }).collect()).collect()
    })
}

/// A root of the sandwich of Croux, Dhaene and Hoorelbeke (2003), which allows for unequal variances,
/// and for the scale being estimated. A row moves the estimate by A·ψx − a·(χ − ½), where χ is its
/// share in the scale's equation.
pub(super) fn of_mm(
    dense: &Dense,
    cells: &Cells,
    fit: &Estimate,
    first: &Estimate,
) -> Option<Matrix> {
    let (loss, count) = (Loss::OF_MM, dense.observations());
    let gram = |weights: &[f64]| Gram::of(&dense.columns, Some(weights)).into_rows();
    let [mut curvature, negative] =
        [1.0, -1.0].map(|sign| gram(&fit.each(dense, |u| (sign * loss.slope(u)).max(0.0))));
    curvature
        .iter_mut()
        .flatten()
        .zip(negative.iter().flatten())
        .for_each(|(own, other)| *own = (*own - other) / fit.scale);
    let bread = symmetric::inverse(&curvature)?;

    let rate = sum(&first.each(dense, |u| Loss::OF_S.share_slope(u))).recip();
    let by_scale = times(&bread, &dense.products(&fit.each(dense, |u| rate * u * loss.slope(u))));
    let (pulls, shares) =
        (fit.each(dense, |u| u * loss.weight(u)), first.each(dense, |u| Loss::OF_S.share(u)));
    let both = pulls
        .iter()
        .zip(&shares)
        .enumerate()
        .map(|(row, (pull, share))| pull * share / dense.count(row));
    let crossed = times(&bread, &dense.products(&both.collect::<Vec<_>>()));
    let meat =
        gram(&squared_pulls(dense, cells, fit, &gram(&fit.each(dense, |u| loss.weight(u))))?);
    let halves: Matrix = bread.iter().map(|row| times(&meat, row)).collect();

    // The paper takes the mean share to be a half. In a small sample that can leave a variance
    // negative, which its actual mean never does.
    let squares = sum(&first.each(dense, |u| Loss::OF_S.share(u).powi(2)));
    let covariance = |mean: f64| -> Matrix {
        let entry = |i: usize, j: usize| {
            sum_of_products(&halves[i], &bread[j])
                - by_scale[i] * crossed[j]
                - crossed[i] * by_scale[j]
                + (squares - count * mean * mean) * by_scale[i] * by_scale[j]
        };
        (0..bread.len()).map(|i| (0..=i).map(|j| entry(i, j)).collect()).collect()
    };
    let own = Some(covariance(0.5)).filter(|own| symmetric::least_eigenvalue(own) > 0.0);
    Some(symmetric::root(&own.unwrap_or_else(|| covariance(sum(&shares) / count))))
}

/// Each row's count times ψ². The fit all but passes through a row of high leverage, and would hide its
/// error, so such a row adds that share of the mean square. A row of a rare level has that mean instead.
fn squared_pulls(
    dense: &Dense,
    cells: &Cells,
    fit: &Estimate,
    weighted: &Matrix,
) -> Option<Vec<f64>> {
    const RARE: f64 = 10.0;
    const HIGH: f64 = 0.45;
    let mut squares = fit.each(dense, |u| (u * Loss::OF_MM.weight(u)).powi(2));
    let mean = sum(&squares) / (dense.observations() - dense.columns.len() as f64);
    let (inverse, mut lengths) = (symmetric::inverse(weighted)?, vec![0.0; dense.rows()]);
    dense.columns.iter().for_each(|column| {
        lengths.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * value)
    });
    let greatest = symmetric::least_eigenvalue(weighted).recip();
    for row in (0..dense.rows()).filter(|&row| lengths[row] * greatest > HIGH) {
        let (own, weight) = (dense.row(row), Loss::OF_MM.weight(fit.residuals[row] / fit.scale));
        let leverage = weight * sum_of_products(&own, &times(&inverse, &own));
        squares[row] += if leverage > HIGH { dense.count(row) * leverage * mean } else { 0.0 };
    }
    let weight = |row: usize| dense.count(row) * Loss::OF_MM.weight(fit.residuals[row] / fit.scale);
    let rare = in_rare_cells(dense, cells, RARE);
    if !rare.is_empty() {
        let rate = mean * dense.observations() / sum(&fit.each(dense, |u| Loss::OF_MM.weight(u)));
        rare.into_iter().for_each(|row| squares[row] = rate * weight(row));
    }
    Some(squares)
}
