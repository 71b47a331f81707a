//! The correlation of two variables or of their ranks, and their two regression lines.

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
    /// The number of other variables that are held fixed.
    held: f64,
    /// Whether the variables are ranks and, if so, whether any tie.
    ties: Option<bool>,
}

impl Correlation {
    /// From the number of observations and Sxx, Syy and Sxy.
    pub fn new(observations: f64, sxx: Extended, syy: Extended, sxy: Extended) -> Self {
        /// The sums' own error: anything less is an exact line.
        const NOISE: f64 = 1e-28;
        let unexplained = (Extended::from(1.0) - sxy / sxx * (sxy / syy)).high;
        let unexplained = if unexplained < NOISE { 0.0 } else { unexplained };
        Self {
            observations,
            sxx: sxx.high,
            syy: syy.high,
            sxy: sxy.high,
            unexplained,
            held: 0.0,
            ties: None,
        }
    }

    /// Marks the sums as those of residuals on so many other variables.
    pub fn partial(self, held: usize) -> Self {
        Self { held: held as f64, ..self }
    }

    /// Marks the sums as those of ranks, which makes this Spearman's correlation.
    pub fn of_ranks(self, has_ties: bool) -> Self {
        Self { ties: Some(has_ties), ..self }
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
        self.sxy / (self.observations - self.held - 1.0)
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

    /// The t test that the correlation is zero, on n − 2 degrees of freedom less those held.
    pub fn test(&self) -> Test {
        let df = self.observations - self.held - 2.0;
        Test::of_ratio(self.r(), (self.unexplained / df).sqrt(), Distribution::StudentT { df })
    }

    /// The two-sided p-value. It is that of [`Self::test`], but for the ranks of up to 14 untied
    /// observations, where it counts the permutations.
    pub fn p_value(&self) -> f64 {
        const MOST_COUNTED: f64 = 14.0;
        if self.ties != Some(false)
            || self.held > 0.0
            || self.observations > MOST_COUNTED
            || self.r().is_nan()
        {
            return self.test().p_value();
        }
        let counts = squared_displacements(self.observations as usize);
        let nearer = (2.0 * self.sxx * (1.0 - self.r().abs())).round() as usize;
        (2.0 * counts.iter().take(nearer + 1).sum::<f64>() / counts.iter().sum::<f64>()).min(1.0)
    }

    /// The confidence interval for the correlation, by Fisher's z, which for ranks has the variance
    /// of Bonett and Wright (2000). It needs four observations.
    ///
    /// # Errors
    ///
    /// [`Error::Level`] unless the level is strictly between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval, Error> {
        Ok(self.interval_at(Level::new(level)?))
    }

    /// As [`Self::interval`], at a level that is already checked.
    pub fn interval_at(&self, level: Level) -> Interval {
        let (df, inflation) = (
            self.observations - self.held - 3.0,
            self.ties.map_or(1.0, |_| 1.0 + self.r().powi(2) / 2.0),
        );
        let std_error = if df > 0.0 { (inflation / df).sqrt() } else { f64::NAN };
        Interval::around(self.r().atanh(), level.critical_value(Distribution::Normal) * std_error)
            .map(f64::tanh)
    }
}

/// The number of permutations of so many items that have each value of Σ(place − item)².
fn squared_displacements(items: usize) -> Vec<f64> {
    // By the set of items that the first places hold.
    let mut counts = vec![Vec::new(); 1 << items];
    counts[0] = vec![1.0];
    for set in 0..counts.len() - 1 {
        let (own, place) = (std::mem::take(&mut counts[set]), set.count_ones() as usize);
        for item in (0..items).filter(|item| set >> item & 1 == 0) {
            let (next, square) = (&mut counts[set | 1 << item], item.abs_diff(place).pow(2));
            next.resize(next.len().max(own.len() + square), 0.0);
            next[square..].iter_mut().zip(&own).for_each(|(sum, count)| *sum += count);
        }
    }
    counts.pop().unwrap_or_default()
}
