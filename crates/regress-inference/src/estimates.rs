//! Named estimates with their uncertainty: the tests, intervals and table of any model.

use std::sync::Arc;

use regress_linalg::{Basis, symmetric};

use crate::report::{ResultTable, Style};
use crate::{Distribution, Error, Interval, Level, Test};

/// Estimates whose covariance is a dispersion times a matrix, which is kept as a square root.
#[derive(Clone, Debug)]
pub struct Estimates {
    names: Arc<[String]>,
    values: Vec<f64>,
    std_errors: Vec<f64>,
    root: Root,
    dispersion: f64,
    distribution: Distribution,
    statuses: Vec<Status>,
}

#[derive(Clone, Debug)]
enum Root {
    /// The matrix is the inverse of this basis's cross-products.
    Basis(Arc<Basis>),
    /// The matrix is FF′, for the F that has these rows.
    Rows(Arc<[Vec<f64>]>),
}

/// What kind of number an estimate is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Ordinary,
    Aliased,
    Unbounded,
    /// It was estimated as its logarithm.
    Positive,
    Correlation,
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
        let statuses = (0..values.len())
            .map(|column| if basis.is_aliased(column) { Status::Aliased } else { Status::Ordinary })
            .collect();
        Self {
            names,
            values,
            std_errors,
            root: Root::Basis(basis),
            dispersion,
            distribution,
            statuses,
        }
    }

    /// Gathers estimates that are normal in large samples, with the covariance FF′ for the F whose
    /// rows are given. An estimate of NaN is aliased.
    pub fn of_root(names: Arc<[String]>, values: Vec<f64>, root: Vec<Vec<f64>>) -> Self {
        let describe = |(value, row): (&f64, &Vec<f64>)| match value.is_nan() {
            true => (f64::NAN, Status::Aliased),
            false => (row.iter().map(|entry| entry * entry).sum::<f64>().sqrt(), Status::Ordinary),
        };
        let (std_errors, statuses) = values.iter().zip(&root).map(describe).unzip();
        let (root, distribution) = (Root::Rows(root.into()), Distribution::Normal);
        Self { names, values, std_errors, root, dispersion: 1.0, distribution, statuses }
    }

    /// Marks the estimates from some place on as correlations, whose tests and intervals are by Fisher's z.
    pub fn with_correlations_from(mut self, first: usize) -> Self {
        self.statuses.iter_mut().skip(first).for_each(|status| *status = Status::Correlation);
        self
    }

    /// Marks the coefficients that have no finite estimate.
    pub fn with_unbounded(mut self, columns: &[usize]) -> Self {
        for &column in
            columns.iter().filter(|&&column| column < self.statuses.len()).collect::<Vec<_>>()
        {
            (self.values[column], self.std_errors[column], self.statuses[column]) =
                (f64::NAN, f64::NAN, Status::Unbounded);
        }
        self
    }

    /// Turns the last estimate from the logarithm of a parameter into that parameter. Its interval
    /// stays on the log scale, and it has no test against zero.
    pub fn with_last_exponentiated(mut self) -> Self {
        if let (Some(value), Some(error), Some(status)) =
            (self.values.last_mut(), self.std_errors.last_mut(), self.statuses.last_mut())
        {
            (*value, *error, *status) = (value.exp(), *error * value.exp(), Status::Positive);
        }
        self
    }

    /// The names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The estimates, with NaN for those that are aliased or unbounded.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The standard errors, with NaN for those that are aliased, unbounded or undefined.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// The distribution of the test statistics.
    pub fn distribution(&self) -> Distribution {
        self.distribution
    }

    /// Every coefficient in order, aliased ones included.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Coefficient<'_>> {
        let numbers = self.values.iter().zip(&self.std_errors).zip(&self.statuses);
        self.names.iter().zip(numbers).map(|(name, ((&estimate, &std_error), &status))| {
            Coefficient { name, estimate, std_error, distribution: self.distribution, status }
        })
    }

    /// The coefficient of a name. Spaces and backticks in the name do not matter.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownCoefficient`], [`Error::Aliased`] or [`Error::Unbounded`].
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
            Some(coefficient) if coefficient.is_unbounded() => {
                Err(Error::Unbounded { name: name.to_owned() })
            }
            Some(coefficient) => Ok(coefficient),
            None => Err(Error::UnknownCoefficient {
                name: name.to_owned(),
                known: self.names.join(", "),
            }),
        }
    }

    /// The covariance of the estimates, row by row, with NaN for those that are aliased or unbounded.
    pub fn covariance(&self) -> Vec<Vec<f64>> {
        self.scaled_inverse(self.dispersion)
    }

    /// The covariance without its dispersion: (X′X)⁻¹, or (X′WX)⁻¹ under weights.
    pub fn unscaled_covariance(&self) -> Vec<Vec<f64>> {
        self.scaled_inverse(1.0)
    }

    fn scaled_inverse(&self, scale: f64) -> Vec<Vec<f64>> {
        let factor = |column: usize| match self.statuses.get(column) {
            Some(Status::Ordinary | Status::Correlation) => 1.0,
            Some(Status::Positive) => self.values[column],
            _ => f64::NAN,
        };
        let mut matrix = match &self.root {
            Root::Basis(basis) => basis.inverse(),
            Root::Rows(rows) => symmetric::of_root(rows),
        };
        for (i, row) in matrix.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry *= scale * factor(i) * factor(j);
            }
        }
        matrix
    }

    /// The table of estimates, standard errors, tests and intervals.
    pub fn table(&self, level: Level) -> ResultTable {
        let critical = level.critical_value(self.distribution);
        let intervals = self.iter().map(|coefficient| coefficient.within(critical));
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
    status: Status,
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
            Status::Positive => Test { statistic: f64::NAN, distribution: self.distribution },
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
