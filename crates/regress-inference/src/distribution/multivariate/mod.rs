//! The probabilities of orthants under a multivariate normal distribution.

mod derivatives;
mod legendre;
mod plackett;
mod tail;

pub use derivatives::OrthantDerivatives;
use regress_linalg::symmetric;
use regress_linalg::vector::{ln, vectorized};

use super::log_normal_tail_inline;

/// A bound on the absolute error of Plackett's recursion.
const ABSOLUTE_ERROR: f64 = 2e-15;

/// Up to this many dimensions, small probabilities are integrated to full precision.
const MOST_INTEGRATED: usize = 3;

/// Standard normal variables with given correlations.
///
/// Probabilities are deterministic, with an absolute error below 2·10⁻¹⁵ that grows to the effect
/// of a correlation's last bit as the matrix nears singularity. In two and three dimensions the
/// relative error is also below 10⁻⁹, however small the probability is. In more, a probability
/// below 10⁻¹² is approximated, and its logarithm is within 0.1.
///
/// ```
/// use regress_inference::MultivariateNormal;
///
/// let normal = MultivariateNormal::new(3, &[0.5, 0.5, 0.5]).unwrap();
/// assert!((normal.cdf(&[0.0, 0.0, 0.0]) - 0.25).abs() < 1e-15);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MultivariateNormal {
    matrix: Vec<Vec<f64>>,
}

/// Where one variable lies, in each of some orthants.
#[derive(Clone, Debug)]
pub struct Bound<'a> {
    /// The limits, which must be finite.
    pub limits: Vec<f64>,
    /// 1 where the variable is below its limit, and −1 where it is above.
    pub signs: &'a [f64],
}

impl MultivariateNormal {
    /// The most variables. Each one more takes about eight times as long.
    pub const MOST_VARIABLES: usize = 8;

    /// The pairs of so many variables, in the order of their correlations: (0, 1), (0, 2), …, (1, 2), ….
    pub fn pairs(variables: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        (0..variables).flat_map(move |i| (i + 1..variables).map(move |j| (i, j)))
    }

    /// The matrix, row by row, that has the correlations of those pairs.
    pub fn matrix_of(variables: usize, correlations: &[f64]) -> Vec<Vec<f64>> {
        let mut matrix = vec![vec![1.0; variables]; variables];
        for ((i, j), &correlation) in Self::pairs(variables).zip(correlations) {
            (matrix[i][j], matrix[j][i]) = (correlation, correlation);
        }
        matrix
    }

    /// From the correlation of each of the [pairs](Self::pairs). `None` means that they are not
    /// those of a positive definite matrix of 1 to 8 variables.
    pub fn new(variables: usize, correlations: &[f64]) -> Option<Self> {
        let is_valid = (1..=Self::MOST_VARIABLES).contains(&variables)
            && correlations.len() == Self::pairs(variables).count()
            && correlations.iter().all(|correlation| correlation.abs() < 1.0);
        let matrix = is_valid.then(|| Self::matrix_of(variables, correlations))?;
        symmetric::inverse(&matrix).map(|_| Self { matrix })
    }

    /// The probability that every variable is below its limit: NaN unless there is one for each.
    pub fn cdf(&self, limits: &[f64]) -> f64 {
        /// Beyond this, a tail is too small for `f64`.
        const FAR: f64 = 40.0;
        let bound = |limit: &f64| Bound { limits: vec![limit.clamp(-FAR, FAR)], signs: &[1.0] };
        let bounds: Vec<_> = limits.iter().map(bound).collect();
        self.log_probabilities(&bounds).map_or(f64::NAN, |logs| logs[0].exp())
    }

    fn suits(&self, bounds: &[Bound<'_>]) -> bool {
        let has_rows = |bound: &Bound<'_>| {
            [bound.limits.len(), bound.signs.len()] == [bounds[0].limits.len(); 2]
        };
        bounds.len() == self.matrix.len() && bounds.iter().all(has_rows)
    }

    /// The logarithm of the probability of each of some orthants. `None` means that there is not
    /// one bound for each variable, or that they differ in length.
    pub fn log_probabilities(&self, bounds: &[Bound<'_>]) -> Option<Vec<f64>> {
        self.suits(bounds).then(|| log_probabilities(&self.matrix, bounds, &[]))
    }

    /// The same with their derivatives: the first, and the second too if `with_second`.
    pub fn derivatives(
        &self,
        bounds: &[Bound<'_>],
        with_second: bool,
    ) -> Option<OrthantDerivatives> {
        let logs = self.log_probabilities(bounds)?;
        Some(OrthantDerivatives::new(&self.matrix, bounds, logs, with_second))
    }

    /// A bound on the error of a log-probability.
    pub fn error_of(&self, log: f64) -> f64 {
        let variables = self.matrix.len();
        match log >= least_trusted(variables).ln() {
            true => ABSOLUTE_ERROR / log.exp(),
            false if variables <= MOST_INTEGRATED => 1e-9,
            false => 0.1,
        }
    }
}

/// Below this probability, a method for the tail is more accurate than the recursion.
fn least_trusted(variables: usize) -> f64 {
    if variables <= MOST_INTEGRATED { 1e-5 } else { 1e-12 }
}

/// The logarithms. Where a row has a `scale`, its probability need only be accurate relative to
/// the exponential of that.
fn log_probabilities(matrix: &[Vec<f64>], bounds: &[Bound<'_>], scales: &[f64]) -> Vec<f64> {
    if let [Bound { limits, signs }] = bounds {
        let mut logs = limits.clone();
        vectorized(
            #[inline(always)]
            || {
                for (log, sign) in logs.iter_mut().zip(*signs) {
                    *log = log_normal_tail_inline(sign * *log).0;
                }
            },
        );
        return logs;
    }
    let mut logs = plackett::probabilities(matrix, bounds);
    vectorized(
        #[inline(always)]
        || {
            for log in &mut logs {
                *log = ln(log.clamp(f64::MIN_POSITIVE, 1.0));
            }
        },
    );
    let least = least_trusted(bounds.len()).ln();
    for (row, log) in logs.iter_mut().enumerate() {
        if *log < least && scales.get(row).is_none_or(|&scale| scale < least) {
            *log = tail::log_probability(matrix, bounds, row);
        }
    }
    logs
}

/// The correlations among some variables, from their covariances.
fn correlations_of(variables: &[usize], covariance: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
    let correlation = |k, l| covariance(k, l) / (covariance(k, k) * covariance(l, l)).sqrt();
    variables.iter().map(|&k| variables.iter().map(|&l| correlation(k, l)).collect()).collect()
}
