//! Checks of counts and of trials: overdispersion, and excess zeros.

use regress_inference::{Distribution, Test};
use regress_models::{AnyFit, Family, MeanTerms};

use super::survey::{LAST, Survey};

/// Whether a model fixes the variance of a count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Counts {
    No,
    Binomial,
    Poisson,
    NegativeBinomial(f64),
}

#[derive(Clone, Copy, Default)]
pub(super) struct CountSums {
    /// The observations that have more than one trial.
    grouped: f64,
    /// The sum of ((y − μ)² − y) / μ, and that of its square.
    excess: [f64; 2],
    /// The zeros that there are, the number expected, and its variance at known parameters.
    zeros: [f64; 3],
}

impl CountSums {
    pub(super) fn add(&mut self, other: Self) {
        self.grouped += other.grouped;
        (self.excess.iter_mut().chain(&mut self.zeros))
            .zip(other.excess.iter().chain(&other.zeros))
            .for_each(|(sum, more)| *sum += more);
    }
}

/// The zeros of a model of counts.
pub(super) struct Zeros {
    pub(super) observed: f64,
    pub(super) expected: f64,
    pub(super) z: f64,
    pub(super) p_value: f64,
}

impl Counts {
    pub(super) fn of(fit: &AnyFit) -> Self {
        let AnyFit::Generalized(fit) = fit else { return Self::No };
        match (fit.family(), fit.theta()) {
            (Family::Binomial, _) => Self::Binomial,
            (_, Some(theta)) => Self::NegativeBinomial(theta),
            (Family::Poisson | Family::NegativeBinomial, _) => Self::Poisson,
            _ => Self::No,
        }
    }

    /// A block's sums. For counts it adds a column: the covariance of a zero with the residual.
    pub(super) fn sum(
        self,
        mean: &MeanTerms,
        frequencies: Option<&[f64]>,
        columns: &mut Vec<Vec<f64>>,
    ) -> CountSums {
        let (mut sums, count) =
            (CountSums::default(), |row: usize| frequencies.map_or(1.0, |counts| counts[row]));
        let theta = match self {
            Self::No => return sums,
            Self::Binomial => {
                let sizes = mean.sizes.iter().flatten().enumerate();
                return CountSums {
                    grouped: sizes
                        .filter(|(_, size)| **size > 1.0)
                        .map(|(row, _)| count(row))
                        .sum(),
                    ..sums
                };
            }
            Self::Poisson => f64::INFINITY,
            Self::NegativeBinomial(theta) => theta,
        };
        let covariance = |(row, (&y, &fitted)): (usize, (&f64, &f64))| {
            // A weighted row is the mean of that many counts, and is zero if they all are.
            let size = mean.sizes.as_ref().map_or(1.0, |sizes| sizes[row]);
            let zero = (-size
                * if theta.is_finite() { theta * (fitted / theta).ln_1p() } else { fitted })
            .exp();
            let excess =
                if fitted > 0.0 { (size * (y - fitted).powi(2) - y) / fitted } else { 0.0 };
            let (excess, zeros) =
                ([excess, excess * excess], [f64::from(y == 0.0), zero, zero * (1.0 - zero)]);
            sums.add(CountSums {
                grouped: 0.0,
                excess: excess.map(|term| count(row) * term),
                zeros: zeros.map(|term| count(row) * term),
            });
            zero * (size * fitted / (1.0 + fitted / theta)).sqrt()
        };
        columns.push(mean.responses.iter().zip(&mean.fitted).enumerate().map(covariance).collect());
        sums
    }
}

impl Survey {
    /// Pearson's statistic as a test, and over its degrees of freedom. Single trials have none.
    pub(super) fn pearson(&self) -> Option<(Test, f64)> {
        let applies = self.counts == Counts::Poisson
            || 2.0 * self.count_sums().grouped > self.yardstick.observations;
        applies.then(|| {
            (
                Test::chi_squared(self.squares(), self.yardstick.df()),
                self.squares() / self.yardstick.df(),
            )
        })
    }

    /// The test of Cameron and Trivedi (1990) that a Poisson variance is above the mean. Unlike
    /// Pearson's, it keeps its level where the means are small.
    pub(super) fn cameron_trivedi(&self) -> Option<(f64, f64)> {
        let ([sum, squares], count) = (self.count_sums().excess, self.yardstick.observations);
        let z = sum / ((squares - sum * sum / count) * count / (count - 1.0)).sqrt();
        (self.counts == Counts::Poisson).then(|| (z, Distribution::Normal.upper_tail(z)))
    }

    /// The zeros against the number expected. The variance allows for the coefficients, which follow
    /// the zeros, but not for θ, so for the negative binomial the test is cautious.
    pub(super) fn zeros(&self) -> Option<Zeros> {
        if matches!(self.counts, Counts::No | Counts::Binomial) {
            return None;
        }
        let ([observed, expected, variance], [own, left]) =
            (self.count_sums().zeros, &self.products);
        let z = (observed - expected) / (variance - (own[LAST][LAST] - left[LAST][LAST])).sqrt();
        Some(Zeros { observed, expected, z, p_value: Distribution::Normal.upper_tail(z) })
    }
}
