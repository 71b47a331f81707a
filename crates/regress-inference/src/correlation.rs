//! Pearson's correlation of two variables, and their two regression lines.

use regress_linalg::Extended;

use crate::{Distribution, Error, Interval, Level, Test};

/// The sums of squares and products of two variables about their means, and what follows from them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correlation {
    observations: f64,
    sxx: f64,
    syy: f64,
    sxy: f64,
    /// 1 − r², which would lose its digits if it were taken from r.
    unexplained: f64,
}

impl Correlation {
    /// From the number of observations and Sxx, Syy and Sxy.
    pub fn new(observations: f64, sxx: Extended, syy: Extended, sxy: Extended) -> Self {
        /// The sums' own error: anything less is an exact line.
        const NOISE: f64 = 1e-28;
        let unexplained = (Extended::from(1.0) - sxy / sxx * (sxy / syy)).high;
        let unexplained = if unexplained < NOISE { 0.0 } else { unexplained };
        Self { observations, sxx: sxx.high, syy: syy.high, sxy: sxy.high, unexplained }
    }

    /// The number of observations.
    pub fn observations(&self) -> f64 {
        self.observations
    }

    /// Σ(x − x̄)².
    pub fn sxx(&self) -> f64 {
        self.sxx
    }

    /// Σ(y − ȳ)².
    pub fn syy(&self) -> f64 {
        self.syy
    }

    /// Σ(x − x̄)(y − ȳ).
    pub fn sxy(&self) -> f64 {
        self.sxy
    }

    /// The sample covariance, Sxy / (n − 1).
    pub fn covariance(&self) -> f64 {
        self.sxy / (self.observations - 1.0)
    }

    /// Pearson's r: NaN if either variable is constant.
    pub fn r(&self) -> f64 {
        if self.unexplained == 0.0 {
            self.sxy.signum()
        } else {
            (self.sxy / self.sxx.sqrt() / self.syy.sqrt()).clamp(-1.0, 1.0)
        }
    }

    /// The slope of the regression of y on x. Times [`Self::slope_x_on_y`], it is r².
    pub fn slope_y_on_x(&self) -> f64 {
        self.sxy / self.sxx
    }

    /// The slope of the regression of x on y.
    pub fn slope_x_on_y(&self) -> f64 {
        self.sxy / self.syy
    }

    /// The t test that the correlation is zero, on n − 2 degrees of freedom.
    pub fn test(&self) -> Test {
        let df = self.observations - 2.0;
        Test::of_ratio(self.r(), (self.unexplained / df).sqrt(), Distribution::StudentT { df })
    }

    /// The confidence interval for the correlation, by Fisher's z. It needs four observations.
    ///
    /// # Errors
    ///
    /// [`Error::Level`] unless the level is strictly between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval, Error> {
        Ok(self.interval_at(Level::new(level)?))
    }

    /// As [`Self::interval`], at a level that is already checked.
    pub fn interval_at(&self, level: Level) -> Interval {
        let std_error = if self.observations > 3.0 {
            (self.observations - 3.0).sqrt().recip()
        } else {
            f64::NAN
        };
        Interval::around(self.r().atanh(), level.critical_value(Distribution::Normal) * std_error)
            .map(f64::tanh)
    }
}
