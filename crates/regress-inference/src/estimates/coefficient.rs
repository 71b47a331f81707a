//! One estimate's test and interval.

use super::Status;
use crate::{Distribution, Error, Interval, Level, Test};

/// One estimate with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coefficient<'a> {
    pub(super) name: &'a str,
    pub(super) estimate: f64,
    pub(super) std_error: f64,
    pub(super) distribution: Distribution,
    pub(super) status: Status,
}

impl<'a> Coefficient<'a> {
    /// The name, as R spells it.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Whether the column was left out as a combination of earlier ones. Every number is then NaN.
    pub fn is_aliased(&self) -> bool {
        self.status == Status::Aliased
    }

    /// Whether the likelihood rises without limit as the coefficient grows. Every number is then NaN.
    pub fn is_unbounded(&self) -> bool {
        self.status == Status::Unbounded
    }

    /// The interval of so many standard errors on each side.
    pub fn within(&self, critical: f64) -> Interval {
        match self.status {
            Status::Positive => {
                Interval::around(self.estimate.ln(), critical * self.std_error / self.estimate)
                    .map(f64::exp)
            }
            Status::Correlation => {
                Interval::of_correlation(self.estimate, critical * self.std_error)
            }
            Status::Skewed([below, above]) => Interval {
                lower: self.estimate - critical * below,
                upper: self.estimate + critical * above,
            },
            _ => Interval::around(self.estimate, critical * self.std_error),
        }
    }

    /// The estimate.
    pub fn estimate(&self) -> f64 {
        self.estimate
    }

    /// The standard error.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// The test that the coefficient is zero.
    pub fn test(&self) -> Test {
        match self.status {
            Status::Positive | Status::Untested | Status::Skewed(_) => {
                Test { statistic: f64::NAN, distribution: self.distribution }
            }
            Status::Correlation => {
                Test::of_correlation(self.estimate, self.std_error, self.distribution)
            }
            _ => Test::of_ratio(self.estimate, self.std_error, self.distribution),
        }
    }

    /// The estimate divided by its standard error. For a correlation, both are of Fisher's z.
    pub fn statistic(&self) -> f64 {
        self.test().statistic
    }

    /// The two-sided p-value of the test that the coefficient is zero.
    pub fn p_value(&self) -> f64 {
        self.test().p_value()
    }

    /// The confidence interval at a level such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::Level`] unless the level is strictly between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval, Error> {
        Ok(self.within(Level::new(level)?.critical_value(self.distribution)))
    }
}
