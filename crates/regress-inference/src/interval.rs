//! Confidence levels and intervals.

use std::fmt;

use crate::report::significant;
use crate::{Distribution, Error};

/// A confidence level, strictly between 0 and 1. The default is 0.95.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level(f64);

impl Level {
    /// Checks a level.
    ///
    /// # Errors
    ///
    /// [`Error::Level`] unless it is strictly between 0 and 1.
    pub fn new(level: f64) -> Result<Self, Error> {
        if level > 0.0 && level < 1.0 { Ok(Self(level)) } else { Err(Error::Level(level)) }
    }

    /// The level as a fraction.
    pub fn fraction(self) -> f64 {
        self.0
    }

    /// The value that a statistic stays within with this probability: in magnitude for a symmetric
    /// distribution, and from above for the others.
    pub fn critical_value(self, distribution: Distribution) -> f64 {
        distribution
            .upper_quantile((1.0 - self.0) / if distribution.is_symmetric() { 2.0 } else { 1.0 })
    }
}

impl Default for Level {
    fn default() -> Self {
        Self(0.95)
    }
}

/// As a percentage: `95%`.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Ten decimals hide the rounding of the product, as in 100 × 0.57.
        write!(
            f,
            "{}%",
            format!("{:.10}", 100.0 * self.0).trim_end_matches('0').trim_end_matches('.')
        )
    }
}

/// An interval estimate. Its ends are NaN if it is undefined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

impl Interval {
    /// The interval of a half-width around a centre.
    pub fn around(centre: f64, half_width: f64) -> Self {
        Self { lower: centre - half_width, upper: centre + half_width }
    }

    /// The same for a correlation, taken on the scale of Fisher's z so that it stays within ±1.
    pub fn of_correlation(centre: f64, half_width: f64) -> Self {
        Self::around(centre.atanh(), half_width / ((1.0 - centre) * (1.0 + centre))).map(f64::tanh)
    }

    /// The image of the interval under a monotone function.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let (a, b) = (function(self.lower), function(self.upper));
        if b < a { Self { lower: b, upper: a } } else { Self { lower: a, upper: b } }
    }

    /// Whether a value is inside, ends included.
    pub fn contains(self, value: f64) -> bool {
        (self.lower..=self.upper).contains(&value)
    }
}

/// As `[lower, upper]`, to six digits or to the formatter's number of decimals.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f.precision() {
            Some(decimals) => write!(f, "[{:.decimals$}, {:.decimals$}]", self.lower, self.upper),
            None => write!(f, "[{}, {}]", significant(self.lower, 6), significant(self.upper, 6)),
        }
    }
}
