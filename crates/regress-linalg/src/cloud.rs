//! The joint spread of some columns, for telling whether a new row is like the old ones.

use std::sync::OnceLock;

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::decompose::inverse_cholesky;
use crate::kernel::vectorized;
use crate::{CrossProducts, Error};

/// Added to the diagonal of the correlations, so that dependent columns have an inverse. It is
/// well above their rounding error, and treats 10⁻⁵ standard deviations as no distance.
const RIDGE: f64 = 1e-10;

/// The means, standard deviations and correlations of some columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cloud {
    means: Vec<f64>,
    /// 1 / standard deviation, or zero for a constant column.
    scales: Vec<f64>,
    /// Below the diagonal, row by row.
    correlations: Vec<f64>,
    /// The inverse Cholesky factor of the correlations, which a fit that never predicts never needs.
    #[serde(skip)]
    whitening: OnceLock<Option<Mat<f64>>>,
}

impl PartialEq for Cloud {
    fn eq(&self, other: &Self) -> bool {
        (&self.means, &self.scales, &self.correlations)
            == (&other.means, &other.scales, &other.correlations)
    }
}

impl Cloud {
    /// The cloud of some of the columns of sums that have a constant.
    pub fn new(sums: &CrossProducts, columns: &[usize]) -> Self {
        let covariance = |i, j| sums.covariance(i, j);
        let scale = |&column: &usize| {
            Some(covariance(column, column).sqrt().recip()).filter(|scale| scale.is_finite())
        };
        let scales: Vec<f64> = columns.iter().map(|column| scale(column).unwrap_or(0.0)).collect();
        let mut correlations = Vec::with_capacity(columns.len().pow(2) / 2);
        for (i, &column) in columns.iter().enumerate() {
            correlations
                .extend((0..i).map(|j| covariance(column, columns[j]) * scales[i] * scales[j]));
        }
        let means = columns.iter().map(|&column| sums.mean(column)).collect();
        Self { means, scales, correlations, whitening: OnceLock::new() }
    }

    /// The cloud of some of the columns. It is empty if one of them is not there.
    pub fn of_columns(&self, columns: &[usize]) -> Self {
        let select = || {
            let each = |values: &[f64]| {
                columns.iter().map(|&column| values.get(column).copied()).collect::<Option<_>>()
            };
            let pairs = columns.iter().enumerate().flat_map(|(place, &i)| {
                columns[..place].iter().map(move |&j| (i.max(j), i.min(j)))
            });
            let correlations =
                pairs.map(|(i, j)| self.correlations.get(i * i.saturating_sub(1) / 2 + j).copied());
            Some(Self {
                means: each(&self.means)?,
                scales: each(&self.scales)?,
                correlations: correlations.collect::<Option<_>>()?,
                whitening: OnceLock::new(),
            })
        };
        select().unwrap_or_else(|| Self::new(&CrossProducts::default(), &[]))
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.means.len()
    }

    /// Each row's squared Mahalanobis distance from the centre, less that of its most extreme
    /// coordinate alone. That is the distance of the other coordinates given that one, so a rare
    /// value of one column does not by itself make a row distant.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there are as many columns as the cloud has, of `rows` values each.
    pub fn joint_distances(&self, columns: &[&[f64]], rows: usize) -> Result<Vec<f64>, Error> {
        let whitening =
            self.whitening.get_or_init(|| self.whiten()).as_ref().ok_or(Error::Shape)?;
        if columns.len() != self.width() || columns.iter().any(|column| column.len() != rows) {
            return Err(Error::Shape);
        }
        let mut standardized = Vec::with_capacity(rows * self.width());
        let (mut distances, mut extreme, mut whitened) =
            (vec![0.0; rows], vec![0.0_f64; rows], vec![0.0; rows]);
        vectorized(
            #[inline(always)]
            || {
                for (i, column) in columns.iter().enumerate() {
                    standardized.extend(
                        column.iter().map(|value| (value - self.means[i]) * self.scales[i]),
                    );
                    whitened.fill(0.0);
                    for j in 0..=i {
                        let coefficient = whitening[(i, j)];
                        for (sum, value) in whitened.iter_mut().zip(&standardized[j * rows..]) {
                            *sum += coefficient * value;
                        }
                    }
                    for (row, value) in standardized[i * rows..].iter().enumerate() {
                        distances[row] += whitened[row] * whitened[row];
                        extreme[row] = extreme[row].max(value * value);
                    }
                }
            },
        );
        Ok(distances.iter().zip(extreme).map(|(distance, extreme)| distance - extreme).collect())
    }

    fn whiten(&self) -> Option<Mat<f64>> {
        let width = self.width();
        if self.scales.len() != width || 2 * self.correlations.len() + width != width * width {
            return None;
        }
        inverse_cholesky(width, |i, j| {
            if i == j { 1.0 + RIDGE } else { self.correlations[i * (i - 1) / 2 + j] }
        })
    }
}
