//! Named estimates with their uncertainty: the tests, intervals and table of any model.

mod coefficient;

use std::sync::Arc;

pub use coefficient::Coefficient;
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
#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    Ordinary,
    Aliased,
    Unbounded,
    /// It was estimated as its logarithm.
    Positive,
    Correlation,
    /// Its ratio to its standard error is no test.
    Untested,
    /// Nor is it, and its interval reaches so far below and above for each unit of the critical value.
    Skewed([f64; 2]),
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

    /// The same estimates, with another distribution of their errors.
    pub fn with_distribution(self, distribution: Distribution) -> Self {
        Self { distribution, ..self }
    }

    /// Marks the estimates from some place on as correlations, whose tests and intervals are by Fisher's z.
    pub fn with_correlations_from(mut self, first: usize) -> Self {
        self.statuses.iter_mut().skip(first).for_each(|status| *status = Status::Correlation);
        self
    }

    /// Leaves some estimates with no standard error, and so with no test or interval.
    pub fn without_errors(mut self, places: &[usize]) -> Self {
        for &place in places {
            self.std_errors.get_mut(place).into_iter().for_each(|error| *error = f64::NAN);
        }
        self
    }

    /// Leaves the estimates from some place on with no test against zero.
    pub fn without_tests_from(mut self, first: usize) -> Self {
        self.statuses.iter_mut().skip(first).for_each(|status| *status = Status::Untested);
        self
    }

    /// Gives the last estimates no test, and intervals that were found otherwise, at a level. At other
    /// levels, each side is scaled by the ratio of the critical values.
    pub fn with_last_intervals(mut self, level: Level, intervals: &[Interval]) -> Self {
        let critical = level.critical_value(self.distribution);
        let last = self.statuses.iter_mut().rev().zip(self.values.iter().rev());
        for ((status, value), own) in last.zip(intervals.iter().rev()) {
            *status =
                Status::Skewed([value - own.lower, own.upper - value].map(|side| side / critical));
        }
        self
    }

    /// Gives the coefficients that the basis left out their values, where those are not NaN. They are
    /// then constants, with no standard error.
    pub fn with_constants(mut self, values: &[f64]) -> Self {
        for ((own, status), &value) in self.values.iter_mut().zip(&mut self.statuses).zip(values) {
            if *status == Status::Aliased && !value.is_nan() {
                (*own, *status) = (value, Status::Ordinary);
            }
        }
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

    /// The derivative of an estimate in the parameter that the root is for.
    fn slope(&self, column: usize) -> f64 {
        match self.statuses.get(column) {
            Some(Status::Ordinary | Status::Correlation | Status::Untested | Status::Skewed(_)) => {
                1.0
            }
            Some(Status::Positive) => self.values[column],
            _ => f64::NAN,
        }
    }

    /// The rows of an F for which FF′ is the [covariance](Self::covariance).
    pub fn covariance_root(&self) -> Vec<Vec<f64>> {
        let mut root = match &self.root {
            Root::Basis(basis) => basis.inverse_root(),
            Root::Rows(rows) => rows.to_vec(),
        };
        for (column, row) in root.iter_mut().enumerate() {
            row.iter_mut().for_each(|entry| *entry *= self.dispersion.sqrt() * self.slope(column));
        }
        root
    }

    /// The estimates of some functions of these, by the delta method. Each comes with its name, its
    /// value, and its derivative in each estimate that it uses.
    pub fn derived<'a>(
        &self,
        functions: impl IntoIterator<Item = (String, f64, &'a [(usize, f64)])>,
    ) -> Self {
        let root = self.covariance_root();
        let derive = |(name, value, slopes): (String, f64, &[(usize, f64)])| {
            let mut row = vec![0.0; root.first().map_or(0, Vec::len)];
            for (other, slope) in
                slopes.iter().filter_map(|&(place, slope)| Some((root.get(place)?, slope)))
            {
                row.iter_mut().zip(other).for_each(|(entry, other)| *entry += slope * other);
            }
            // What rests only on estimates that have no standard error has none either.
            let is_unknown =
                |place: usize| self.std_errors.get(place).is_some_and(|error| error.is_nan());
            let mut used = slopes.iter().filter(|(_, slope)| *slope != 0.0).peekable();
            if used.peek().is_some() && used.all(|&(place, _)| is_unknown(place)) {
                row.fill(f64::NAN);
            }
            (name, value, row)
        };
        let (names, values, rows): (Vec<_>, _, _) = functions.into_iter().map(derive).collect();
        Self::of_root(names.into(), values, rows).with_distribution(self.distribution)
    }

    /// Each estimate less what those before it predict of it, in units of its remaining standard
    /// error. It is NaN where the earlier ones determine it. Their squares add up to Wald's statistic.
    pub fn standardized(&self) -> Vec<f64> {
        /// A variance that falls to the square of this is rounding.
        const ROUNDING: f64 = 1e-13;
        let rows = self.covariance_root().into_iter().zip(self.values.iter().copied());
        symmetric::orthogonalized(rows, ROUNDING).into_iter().map(|[_, score]| score).collect()
    }

    /// Wald's statistic on some degrees of freedom as a test: F if the errors follow t, and else χ².
    pub fn joint_test(&self, statistic: f64, df: f64) -> Test {
        match self.distribution {
            Distribution::StudentT { df: df2 } => {
                Test { statistic: statistic / df, distribution: Distribution::F { df1: df, df2 } }
            }
            _ => Test::chi_squared(statistic, df),
        }
    }

    /// Wald's test that the estimates at some places are zero. Aliased ones do not count.
    pub fn test_of(&self, places: impl IntoIterator<Item = usize>) -> Test {
        let is_kept = |place: &usize| {
            self.statuses.get(*place).is_some_and(|status| *status != Status::Aliased)
        };
        let chosen: Vec<_> =
            places.into_iter().filter(is_kept).map(|place| [(place, 1.0)]).collect();
        let scores = self
            .derived(
                chosen.iter().map(|slope| (String::new(), self.values[slope[0].0], &slope[..])),
            )
            .standardized();
        self.joint_test(scores.iter().map(|score| score * score).sum(), scores.len() as f64)
    }

    /// The number of standard errors within which every combination of so many estimates lies at
    /// once, with the probability of a level (Scheffé).
    pub fn simultaneous_critical_value(&self, level: Level, count: usize) -> f64 {
        let unit = self.joint_test(1.0, count as f64);
        (level.critical_value(unit.distribution) / unit.statistic).sqrt()
    }

    fn scaled_inverse(&self, scale: f64) -> Vec<Vec<f64>> {
        let mut matrix = match &self.root {
            Root::Basis(basis) => basis.inverse(),
            Root::Rows(rows) => symmetric::of_root(rows),
        };
        for (i, row) in matrix.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry *= scale * self.slope(i) * self.slope(j);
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
