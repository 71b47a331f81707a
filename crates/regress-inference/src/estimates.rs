//! Named estimates with their uncertainty: the tests, intervals and table of any model.

use std::sync::Arc;

use regress_linalg::Basis;

use crate::report::{ResultTable, Style};
use crate::{Distribution, Error, Interval, Level, Test};

/// Estimates whose covariance is a dispersion times the inverse of a [`Basis`]'s cross-products.
#[derive(Clone, Debug)]
pub struct Estimates {
    names: Arc<[String]>,
    values: Vec<f64>,
    std_errors: Vec<f64>,
    basis: Arc<Basis>,
    dispersion: f64,
    distribution: Distribution,
}

impl Estimates {
    /// Gathers estimates, in the order of the basis's columns. `distribution` is that of an
    /// estimate's error divided by its standard error.
    pub fn new(
        names: Arc<[String]>,
        mut values: Vec<f64>,
        basis: Arc<Basis>,
        dispersion: f64,
        distribution: Distribution,
    ) -> Self {
        let mut std_errors = basis.inverse_diagonal();
        for (column, (value, error)) in values.iter_mut().zip(&mut std_errors).enumerate() {
            (*value, *error) = if basis.is_aliased(column) {
                (f64::NAN, f64::NAN)
            } else {
                (*value, dispersion.sqrt() * error.sqrt())
            };
        }
        Self { names, values, std_errors, basis, dispersion, distribution }
    }

    /// The names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The estimates, with NaN for those that are aliased.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The standard errors, with NaN for those that are aliased or undefined.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// The distribution of the test statistics.
    pub fn distribution(&self) -> Distribution {
        self.distribution
    }

    /// Every coefficient in order, aliased ones included.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Coefficient<'_>> {
        let numbers = self.values.iter().zip(&self.std_errors);
        self.names.iter().zip(numbers).map(|(name, (&estimate, &std_error))| Coefficient {
            name,
            estimate,
            std_error,
            distribution: self.distribution,
        })
    }

    /// The coefficient of a name. Spaces and backticks in the name do not matter.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownCoefficient`] or [`Error::Aliased`].
    pub fn get(&self, name: &str) -> Result<Coefficient<'_>, Error> {
        let essential = |name: &str| name.replace([' ', '`'], "");
        let loosely = || {
            let mut alike =
                self.iter().filter(|coefficient| essential(coefficient.name) == essential(name));
            alike.next().filter(|_| alike.next().is_none())
        };
        match self.iter().find(|coefficient| coefficient.name == name).or_else(loosely) {
            Some(coefficient) if coefficient.is_aliased() => {
                Err(Error::Aliased { name: name.to_owned() })
            }
            Some(coefficient) => Ok(coefficient),
            None => Err(Error::UnknownCoefficient {
                name: name.to_owned(),
                known: self.names.join(", "),
            }),
        }
    }

    /// The covariance of the estimates, row by row, with NaN for those that are aliased.
    pub fn covariance(&self) -> Vec<Vec<f64>> {
        self.scaled_inverse(self.dispersion)
    }

    /// The covariance without its dispersion: (X′X)⁻¹, or (X′WX)⁻¹ under weights.
    pub fn unscaled_covariance(&self) -> Vec<Vec<f64>> {
        self.scaled_inverse(1.0)
    }

    fn scaled_inverse(&self, scale: f64) -> Vec<Vec<f64>> {
        let mut matrix = self.basis.inverse();
        for (i, row) in matrix.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry *= if self.basis.is_aliased(i) || self.basis.is_aliased(j) {
                    f64::NAN
                } else {
                    scale
                };
            }
        }
        matrix
    }

    /// The table of estimates, standard errors, tests and intervals.
    pub fn table(&self, level: Level) -> ResultTable {
        let critical = level.critical_value(self.distribution);
        let intervals = self.iter().map(|coefficient| {
            Interval::around(coefficient.estimate, critical * coefficient.std_error)
        });
        let letter = if self.distribution == Distribution::Normal { "z" } else { "t" };
        ResultTable::new("coefficients", "Coefficients")
            .text("name", "Term", self.names.iter().cloned())
            .numbers("estimate", "Estimate", Style::Estimate, self.values.iter().copied())
            .numbers("std_error", "Std. error", Style::Estimate, self.std_errors.iter().copied())
            .tests(letter, self.iter().map(|coefficient| Some(coefficient.test())))
            .intervals(level, intervals)
    }
}

/// One estimate with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coefficient<'a> {
    name: &'a str,
    estimate: f64,
    std_error: f64,
    distribution: Distribution,
}

impl<'a> Coefficient<'a> {
    /// The name, as R spells it.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Whether the column was left out as a combination of earlier ones. Every number is then NaN.
    pub fn is_aliased(&self) -> bool {
        self.estimate.is_nan()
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
        Test::of_ratio(self.estimate, self.std_error, self.distribution)
    }

    /// The estimate divided by its standard error.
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
        Ok(Interval::around(
            self.estimate,
            Level::new(level)?.critical_value(self.distribution) * self.std_error,
        ))
    }
}
