//! Pearson's, Spearman's and partial correlations among the columns of some data.

use std::fmt;

use regress_data::{Columns, Kind, Source};
use regress_formula::{DesignMatrix, DesignSpec, Purpose, Reader, Weights, find_column};
use regress_inference::report::{Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Correlation, Level};
use regress_linalg::{Accumulator, Cloud, CrossProducts, Extended, Precision, symmetric};

use crate::sample::{Sample, data_warnings};
use crate::{Error, Warning};

/// The correlations of every pair of some columns, on the rows that are complete in all of them.
///
/// ```
/// use regress_models::Correlations;
///
/// let pair = Correlations::of_slices(&[1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 4.0])?;
/// assert_eq!((pair.sxx(), pair.sxy()), (5.0, 4.0));
/// assert!((pair.slope_y_on_x() * pair.slope_x_on_y() - pair.r().powi(2)).abs() < 1e-15);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Correlations {
    names: Vec<String>,
    frequencies: Option<Weights>,
    /// Of a constant and the columns.
    sums: CrossProducts,
    /// For each column, whether it has ties, if the sums are of ranks.
    ties: Option<Vec<bool>>,
    /// The inverse of the correlations, if each pair is to be given all the other columns.
    inverse: Option<Vec<Vec<f64>>>,
    sample: Sample,
    warnings: Vec<Warning>,
}

impl Correlations {
    /// Correlates the named columns or, if none is named, all that hold numbers. Booleans count as
    /// 0 and 1.
    ///
    /// # Errors
    ///
    /// If a column is unknown or holds text, there are fewer than two, or no row is complete.
    pub fn new(data: &impl Source, columns: &[&str]) -> Result<Self, Error> {
        Self::compute(data, columns, None)
    }

    /// As [`Self::new`], counting each row as many times as a column says.
    ///
    /// # Errors
    ///
    /// Those of [`Self::new`], and a frequency that is not a whole number.
    pub fn with_frequencies(
        data: &impl Source,
        columns: &[&str],
        frequencies: &str,
    ) -> Result<Self, Error> {
        Self::compute(data, columns, Some(Weights::Frequency(frequencies.to_owned())))
    }

    /// Spearman's correlations: those of the ranks, with ties sharing the mean of theirs. Rows count
    /// by a column of frequencies if one is named. This holds the columns in memory.
    ///
    /// # Errors
    ///
    /// Those of [`Self::with_frequencies`].
    pub fn spearman(
        data: &impl Source,
        columns: &[&str],
        frequencies: Option<&str>,
    ) -> Result<Self, Error> {
        let plain = Self::compute(
            data,
            columns,
            frequencies.map(|column| Weights::Frequency(column.to_owned())),
        )?;
        let design = DesignSpec::of_numbers(&plain.names, plain.frequencies.as_ref(), data)?;
        let matrix = DesignMatrix::encode(&design, data, Purpose::Fit)?;
        let counts = match frequencies {
            Some(column) => {
                design.load(data)?.take(matrix.rows()).numbers(column).unwrap_or_default().to_vec()
            }
            None => vec![1.0; matrix.rows().len()],
        };
        let (ranks, ties): (Vec<_>, _) =
            matrix.columns()[1..].iter().map(|values| ranks(values, &counts)).unzip();
        let ranked = Columns::numbered(&ranks.iter().map(Vec::as_slice).collect::<Vec<_>>())?
            .with("n", &counts)?;
        Ok(Self {
            sums: Self::with_frequencies(&ranked, &[], "n")?.sums,
            ties: Some(ties),
            ..plain
        })
    }

    /// The partial correlations: of each pair's residuals on all the other columns.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if a column is constant, or all but a combination of the others.
    pub fn partial(self) -> Result<Self, Error> {
        /// Beyond this variance inflation, fewer than six digits are left.
        const MOST_INFLATION: f64 = 1e10;
        let whole = Self { inverse: None, ..self };
        let is_accurate = |inverse: &Vec<Vec<f64>>| {
            inverse.iter().flatten().all(|entry| entry.abs() < MOST_INFLATION)
        };
        let inverse = symmetric::inverse(&whole.matrix()).filter(is_accurate).ok_or(Error::Unsupported(
            "a column is constant or a combination of the others, so there are no partial correlations\n  help: leave it out",
        ))?;
        Ok(Self { inverse: Some(inverse), ..whole })
    }

    /// Correlates two slices. NaN is missing.
    ///
    /// # Errors
    ///
    /// If they differ in length, or no row is complete.
    pub fn of_slices(x: &[f64], y: &[f64]) -> Result<Correlation, Error> {
        Ok(Self::new(&Columns::numbered(&[x, y])?, &[])?.between(0, 1))
    }

    fn compute(
        data: &dyn Source,
        columns: &[&str],
        frequencies: Option<Weights>,
    ) -> Result<Self, Error> {
        let names = chosen_columns(data, columns, frequencies.as_ref(), |_| false)?;
        let design = DesignSpec::of_numbers(&names, frequencies.as_ref(), data)?;
        if names.len() < 2 {
            return Err(Error::TooFewColumns { found: names.len() });
        }

        // The test of a correlation near ±1 needs 1 − r², which takes twice the digits.
        let mut sums = CrossProducts::default();
        let tally = Reader::new(&design, data, Purpose::Fit)?.fold(
            Precision::Extended,
            || Accumulator::new(design.layout(), Precision::Extended),
            |accumulator, blocks| {
                while let Some(rows) = blocks.advance()? {
                    accumulator.add(&rows.block)?;
                }
                Ok::<_, Error>(accumulator.finish())
            },
            |more| Ok(sums.merge(more)?),
        )?;
        sums.check_magnitudes().map_err(|error| Error::from(error).named(&design))?;

        let mut warnings = data_warnings(&design, &tally, data);
        let constant = names.iter().zip(1..).filter(|&(_, column)| sums.is_constant(column));
        warnings.extend(constant.map(|(name, _)| Warning::Constant { column: name.clone() }));
        Ok(Self {
            names,
            frequencies,
            sums,
            ties: None,
            inverse: None,
            sample: Sample::new(&design, &tally, Cloud::default()),
            warnings,
        })
    }

    /// The columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What to know before using the results.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The mean of a column, or `None` if it is not among those correlated.
    pub fn mean(&self, name: &str) -> Option<f64> {
        Some(self.sums.mean(self.place(name)? + 1))
    }

    /// The correlation of two columns, or `None` if either is not among those correlated.
    pub fn pair(&self, x: &str, y: &str) -> Option<Correlation> {
        Some(self.between(self.place(x)?, self.place(y)?))
    }

    /// The correlation of every pair, row by row.
    pub fn matrix(&self) -> Vec<Vec<f64>> {
        let places = 0..self.names.len();
        places.clone().map(|x| places.clone().map(|y| self.between(x, y).r()).collect()).collect()
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    fn between(&self, x: usize, y: usize) -> Correlation {
        let sum = |i: usize, j: usize| {
            if self.sums.is_constant(i + 1) || self.sums.is_constant(j + 1) {
                Extended::from(0.0)
            } else {
                self.sums.about_means(i + 1, j + 1)
            }
        };
        let (observations, mut sums) =
            (self.sample.observations, [sum(x, x), sum(y, y), sum(x, y)]);
        if let Some(inverse) = self.inverse.as_ref().filter(|_| x != y) {
            let shares = [inverse[y][y], inverse[x][x], -inverse[x][y]]
                .map(|entry| entry / (inverse[x][x] * inverse[y][y] - inverse[x][y].powi(2)));
            sums[2] = (sums[0].high.sqrt() * sums[1].high.sqrt()).into();
            sums.iter_mut().zip(shares).for_each(|(sum, share)| *sum = *sum * share.into());
        }
        let pair = Correlation::new(observations, sums[0], sums[1], sums[2])
            .partial(self.inverse.as_ref().map_or(0, |inverse| inverse.len() - 2));
        self.ties.as_ref().map_or(pair, |ties| pair.of_ranks(ties[x] || ties[y]))
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let count = self.names.len();
        let places: Vec<_> = (0..count).flat_map(|x| (x + 1..count).map(move |y| (x, y))).collect();
        let pairs: Vec<_> = places.iter().map(|&(x, y)| self.between(x, y)).collect();
        let mut table = ResultTable::new("pairs", "Pairs")
            .text("x", "x", places.iter().map(|&(x, _)| self.names[x].clone()))
            .text("y", "y", places.iter().map(|&(_, y)| self.names[y].clone()))
            .numbers("r", "r", Style::Estimate, pairs.iter().map(Correlation::r))
            .numbers(
                "statistic",
                "t",
                Style::Statistic,
                pairs.iter().map(|pair| pair.test().statistic),
            )
            .numbers("p_value", "p", Style::PValue, pairs.iter().map(Correlation::p_value))
            .intervals(level, pairs.iter().map(|pair| pair.interval_at(level)));
        for (key, _, value) in DETAILS {
            table = table.numbers(key, "", Style::Estimate, pairs.iter().map(value));
        }

        let mut report = self.sample.report(self.frequencies.as_ref(), &self.warnings);
        let (method, kind) = (
            if self.ties.is_some() { "Spearman" } else { "Pearson" },
            if self.inverse.is_some() { " partial" } else { "" },
        );
        report.title = format!("{method}{kind} correlation");
        report.notes.extend(
            self.inverse
                .as_ref()
                .map(|_| "Each pair is taken at fixed values of all the other columns.".to_owned()),
        );
        report.notes.extend(self.ties.as_ref().map(|_| {
            "Sums and slopes are of the ranks. For up to 14 rows without ties, p is exact."
                .to_owned()
        }));
        report.sections.push(Section::Table(table));
        report.notes.push("t tests are two-sided, and intervals use Fisher's z.".to_owned());
        if let [pair] = &pairs[..] {
            let details = DETAILS.map(|(key, label, value)| {
                Statistic::new(key, label, Style::Estimate, value(pair))
            });
            report.sections.push(Section::Statistics(details.into()));
        } else {
            report.sections.push(Section::Table(ResultTable::of_matrix(
                "matrix",
                "Correlation matrix",
                &self.names,
                &self.matrix(),
            )));
        }
        report
    }
}

/// The rank of each value, where each counts so many times, and whether any observations tie.
fn ranks(values: &[f64], counts: &[f64]) -> (Vec<f64>, bool) {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below, mut has_ties) = (vec![0.0; values.len()], 0.0, false);
    for equal in order.chunk_by(|a, b| a.0 == b.0) {
        let count: f64 = equal.iter().map(|&(_, row)| counts[row]).sum();
        equal.iter().for_each(|&(_, row)| ranks[row] = below + (count + 1.0) / 2.0);
        (below, has_ties) = (below + count, has_ties || count > 1.0);
    }
    (ranks, has_ties)
}

/// The named columns, once each. If none is named, all that hold numbers or are wanted anyway.
pub(crate) fn chosen_columns(
    data: &dyn Source,
    columns: &[&str],
    weights: Option<&Weights>,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>, Error> {
    let is_numeric = |column| match data.kind(column) {
        Err(regress_data::Error::Unsupported { .. }) => Ok(false),
        kind => kind.map(|kind| matches!(kind, Kind::Number | Kind::Boolean)),
    };
    let mut names: Vec<String> = Vec::new();
    for (column, name) in data.names().iter().enumerate().filter(|_| columns.is_empty()) {
        let is_counts = weights.is_some_and(|counts| {
            find_column(data.names(), counts.column()).is_ok_and(|found| found == column)
        });
        if !name.is_empty() && !is_counts && (is_wanted(name) || is_numeric(column)?) {
            names.push(name.clone());
        }
    }
    for &name in columns {
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}

/// Results that programs get for every pair, and people for a single pair: key, label and value.
type Detail = (&'static str, &'static str, fn(&Correlation) -> f64);
const DETAILS: [Detail; 7] = [
    ("sxx", "Sxx", Correlation::sxx),
    ("syy", "Syy", Correlation::syy),
    ("sxy", "Sxy", Correlation::sxy),
    ("covariance", "Covariance", Correlation::covariance),
    ("slope_y_on_x", "Slope of y on x", Correlation::slope_y_on_x),
    ("slope_x_on_y", "Slope of x on y", Correlation::slope_x_on_y),
    ("r_squared", "r², their product", |pair| pair.r().powi(2)),
];

impl fmt::Display for Correlations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report(Level::default()).fmt(f)
    }
}
