//! Tests of hypotheses.

use crate::Distribution;

/// A statistic with its distribution under the null hypothesis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    /// The statistic: NaN if it is undefined.
    pub statistic: f64,
    /// Its distribution.
    pub distribution: Distribution,
}

impl Test {
    /// The test that a signal is zero, from its ratio to the noise. Without noise it is undefined:
    /// the signal may then be rounding, which the ratio would turn into certainty.
    pub fn of_ratio(signal: f64, noise: f64, distribution: Distribution) -> Self {
        Self { statistic: if noise > 0.0 { signal / noise } else { f64::NAN }, distribution }
    }

    /// The same for a correlation, on the scale of Fisher's z, so that it agrees with the interval.
    pub fn of_correlation(r: f64, std_error: f64, distribution: Distribution) -> Self {
        Self::of_ratio(r.atanh() * (1.0 - r) * (1.0 + r), std_error, distribution)
    }

    /// A χ² test, which is undefined without degrees of freedom.
    pub fn chi_squared(statistic: f64, df: f64) -> Self {
        Self {
            statistic: if df > 0.0 { statistic } else { f64::NAN },
            distribution: Distribution::ChiSquared { df },
        }
    }

    /// The degrees of freedom of χ² or of t, or the two of F. Those that it lacks are NaN.
    pub fn df(&self) -> [f64; 2] {
        match self.distribution {
            Distribution::Normal => [f64::NAN; 2],
            Distribution::StudentT { df } | Distribution::ChiSquared { df } => [df, f64::NAN],
            Distribution::F { df1, df2 } => [df1, df2],
        }
    }

    /// The p-value: two-sided for t and the normal, and from the upper tail for F and χ².
    pub fn p_value(&self) -> f64 {
        if self.distribution.is_symmetric() {
            2.0 * self.distribution.upper_tail(self.statistic.abs())
        } else {
            self.distribution.upper_tail(self.statistic)
        }
    }
}
