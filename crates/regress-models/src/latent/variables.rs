//! What each variable is on its own, and passes over the rows as categories and standard scores.

use regress_data::{Source, number_label};
use regress_formula::{
    DesignSpec, MOST_CATEGORIES, Purpose, Reader, ResponseColumn, Role, Tally, Weights, quoted,
};
use regress_inference::log_normal_tail;
use regress_linalg::{
    Accumulator, Block, CrossProducts, Layout, Origin, Precision, Storage, Values,
};

use super::{Polychoric, Threshold};
use crate::categorical::thresholds;
use crate::{Error, Link};

/// Whole numbers with up to this many values are taken for a rating scale.
const MOST_RATINGS: usize = 10;

/// The pairs of this many variables take about ten seconds, and 100 MB.
const MOST_VARIABLES: usize = 500;

#[derive(Clone, Debug)]
pub(super) enum Variable {
    Ordinal(Ordinal),
    Continuous { mean: f64, deviation: f64 },
}

#[derive(Clone, Debug)]
pub(super) struct Ordinal {
    labels: Vec<String>,
    /// The number that stands for each category in the data.
    values: Vec<f64>,
    counts: Vec<f64>,
    /// The normal quantiles of the cumulative shares.
    pub(super) thresholds: Vec<f64>,
}

impl Ordinal {
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// For each threshold, what one observation below it and one above it add to its estimate.
    fn influences(&self) -> impl Iterator<Item = [f64; 2]> {
        let total: f64 = self.counts.iter().sum();
        self.thresholds.iter().map(move |&threshold| {
            let (below, above) = (log_normal_tail(threshold).1, log_normal_tail(-threshold).1);
            [(total * above).recip(), -(total * below).recip()]
        })
    }

    /// What one observation of each category adds to a combination of the thresholds.
    pub(super) fn influence_on(&self, factors: &[f64]) -> Vec<f64> {
        let of_category = |category: usize| {
            let terms = self.influences().zip(factors).enumerate();
            terms
                .map(|(place, (sides, factor))| factor * sides[usize::from(category > place)])
                .sum()
        };
        (0..self.len()).map(of_category).collect()
    }

    /// The thresholds with their standard errors: those given, or else its own.
    pub(super) fn describe(&self, joint: Option<(&[f64], &[f64])>) -> Vec<Threshold> {
        let total: f64 = self.counts.iter().sum();
        let describe = |(place, [below, above]): (usize, [f64; 2])| {
            let (estimate, variance) = joint
                .map_or((self.thresholds[place], -total * below * above), |(values, variances)| {
                    (values[place], variances[place])
                });
            Threshold {
                name: self.labels[place..place + 2].join("|"),
                estimate,
                std_error: variance.sqrt(),
            }
        };
        self.influences().enumerate().map(describe).collect()
    }
}

/// The distinct values of a column in rising order, with their counts, unless it cannot be ordinal.
#[derive(Clone)]
struct Census {
    counts: Option<Vec<(f64, f64)>>,
    is_declared: bool,
}

impl Census {
    fn add(&mut self, value: f64, weight: f64) {
        let Some(counts) = &mut self.counts else { return };
        let place = counts.iter().filter(|(known, _)| *known < value).count();
        let has_room = |taken: usize| {
            if self.is_declared {
                taken < MOST_CATEGORIES
            } else {
                taken < MOST_RATINGS && value.fract() == 0.0
            }
        };
        match counts.get_mut(place).filter(|(known, _)| *known == value) {
            Some((_, count)) => *count += weight,
            None => {
                if has_room(counts.len()) {
                    counts.insert(place, (value, weight))
                } else {
                    self.counts = None
                }
            }
        }
    }

    fn merge(&mut self, later: Self) {
        match later.counts {
            Some(counts) => counts.into_iter().for_each(|(value, count)| self.add(value, count)),
            None => self.counts = None,
        }
    }
}

/// Some variables, on the rows that are complete in all of them.
pub(super) struct Variables<'a> {
    reader: Reader<'a>,
    pub(super) all: Vec<Variable>,
    pub(super) tally: Tally,
    /// Of a constant and the variables.
    sums: CrossProducts,
}

/// A block of rows of the variables.
pub(super) struct Observed<'a> {
    variables: &'a [Variable],
    columns: &'a [Values<'a>],
    pub(super) weights: &'a [f64],
}

impl Observed<'_> {
    /// A variable's categories, numbered from 0, or its standard scores.
    pub(super) fn column(&self, variable: usize) -> Vec<f64> {
        let values = self.columns[variable].rounded().iter();
        match &self.variables[variable] {
            Variable::Continuous { mean, deviation } => {
                values.map(|value| (value - mean) / deviation).collect()
            }
            Variable::Ordinal(Ordinal { values: known, .. }) => {
                let mut codes = vec![0.0; values.len()];
                for known in &known[1..] {
                    codes
                        .iter_mut()
                        .zip(values.clone())
                        .for_each(|(code, value)| *code += if value >= known { 1.0 } else { 0.0 });
                }
                codes
            }
        }
    }

    /// Σ weight · value².
    pub(super) fn squares(&self, values: &[f64]) -> f64 {
        values.iter().zip(self.weights).map(|(value, weight)| weight * value * value).sum()
    }

    pub(super) fn columns(&self) -> Vec<Vec<f64>> {
        (0..self.variables.len()).map(|variable| self.column(variable)).collect()
    }
}

fn unsuitable(column: &str, problem: &'static str, help: &'static str) -> Error {
    Error::UnsuitableVariable { column: column.to_owned(), problem, help }
}

fn censuses(settings: &Polychoric, columns: &[ResponseColumn<'_>]) -> Result<Vec<Census>, Error> {
    let is_for =
        |name: &str, column: &ResponseColumn<'_>| [name, &quoted(name)].contains(&column.label);
    if let Some((name, _)) = settings
        .declared
        .iter()
        .find(|(name, _)| !columns.iter().any(|column| is_for(name, column)))
    {
        return Err(unsuitable(
            name,
            "is called ordinal or continuous, but is not among the variables",
            "check its spelling",
        ));
    }
    let census = |column: &ResponseColumn<'_>| {
        let declared = settings
            .declared
            .iter()
            .rfind(|(name, _)| is_for(name, column))
            .map(|&(_, is_ordinal)| is_ordinal);
        match (column.levels.len(), declared) {
            (3.., _) if !column.is_ordered => Err(Error::Unordered {
                column: column.label.to_owned(),
                levels: column.levels.to_vec(),
            }),
            (1.., Some(false)) => Err(unsuitable(
                column.label,
                "holds categories, so it cannot be continuous",
                "give it as numbers",
            )),
            (levels, _) => Ok(Census {
                counts: (declared != Some(false)).then(Vec::new),
                is_declared: levels > 0 || declared.is_some_and(|is_ordinal| is_ordinal),
            }),
        }
    };
    columns.iter().map(census).collect()
}

impl<'a> Variables<'a> {
    pub(super) fn read(
        settings: &Polychoric,
        design: &'a DesignSpec,
        data: &'a dyn Source,
    ) -> Result<Self, Error> {
        let columns: Vec<_> = design.response_columns().collect();
        if design.role() != Role::Variables {
            return Err(Error::Uninterpreted);
        }
        if let Some(Weights::Precision(_)) = design.weights() {
            return Err(Error::Unsupported(
                "latent correlations count rows, so they take frequencies but not weights",
            ));
        }
        Self::check_count(columns.len())?;
        let (reader, empty, mut layout) = (
            Reader::new(design, data, Purpose::Fit)?,
            censuses(settings, &columns)?,
            Layout::new(true),
        );
        columns.iter().for_each(|_| layout.push(Storage::Dense, Origin::Given));
        let (mut censuses, mut sums) = (empty.clone(), CrossProducts::default());
        let tally = reader.fold(
            Precision::Standard,
            || Accumulator::new(&layout, Precision::Extended),
            |accumulator, blocks| {
                let mut censuses = empty.clone();
                while let Some(rows) = blocks.advance()? {
                    let weight =
                        |row: usize| rows.block.weights.map_or(1.0, |weights| weights[row]);
                    for (census, values) in censuses
                        .iter_mut()
                        .zip(&rows.response)
                        .filter(|(census, _)| census.counts.is_some())
                    {
                        values
                            .rounded()
                            .iter()
                            .enumerate()
                            .for_each(|(row, &value)| census.add(value, weight(row)));
                    }
                    accumulator.add(&Block { dense: rows.response, ..rows.block })?;
                }
                Ok::<_, Error>((censuses, accumulator.finish()))
            },
            |(later, more)| {
                censuses.iter_mut().zip(later).for_each(|(census, later)| census.merge(later));
                Ok(sums.merge(more)?)
            },
        )?;
        if let Err(regress_linalg::Error::Magnitude { column }) = sums.check_magnitudes() {
            return Err(regress_formula::Error::Magnitude {
                term: columns[column.saturating_sub(1)].label.to_owned(),
            }
            .into());
        }

        let variable =
            |((column, census), place): ((&ResponseColumn<'_>, Census), usize)| match census.counts
            {
                _ if sums.is_constant(place) => Err(unsuitable(
                    column.label,
                    "is constant in the rows used, so it has no correlations",
                    "leave it out",
                )),
                Some(counts) => Ok(Variable::Ordinal(ordinal(column, counts))),
                None if census.is_declared => {
                    Err(regress_formula::Error::TooManyCategories { term: column.label.to_owned() }
                        .into())
                }
                None => Ok(Variable::Continuous {
                    mean: sums.mean(place),
                    deviation: (sums.about_means(place, place).high / (tally.observations - 1.0))
                        .sqrt(),
                }),
            };
        let all = columns.iter().zip(censuses).zip(1..).map(variable).collect::<Result<_, _>>()?;
        Ok(Self { reader: reader.replaying(&tally), all, tally, sums })
    }

    pub(super) fn check_count(variables: usize) -> Result<(), Error> {
        if variables > MOST_VARIABLES {
            return Err(Error::Unsupported("latent correlations are limited to 500 variables"));
        }
        Ok(())
    }

    /// Pearson's correlation of the numbers as they are given.
    pub(super) fn pearson(&self, x: usize, y: usize) -> f64 {
        let sum = |i: usize, j: usize| self.sums.about_means(i + 1, j + 1).high;
        (sum(x, y) / sum(x, x).sqrt() / sum(y, y).sqrt()).clamp(-1.0, 1.0)
    }

    /// Makes a pass in which `add` adds each block's part to so many sums.
    pub(super) fn sum(
        &self,
        count: usize,
        add: impl Fn(&Observed<'_>, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>, Error> {
        let mut total = vec![0.0; count];
        self.reader.fold(
            Precision::Standard,
            Vec::new,
            |ones, blocks| {
                let mut sums = vec![0.0; count];
                while let Some(rows) = blocks.advance()? {
                    ones.resize(rows.block.rows, 1.0);
                    add(
                        &Observed {
                            variables: &self.all,
                            columns: &rows.response,
                            weights: rows.block.weights.unwrap_or(ones),
                        },
                        &mut sums,
                    );
                }
                Ok::<_, Error>(sums)
            },
            |sums| {
                total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
                Ok(())
            },
        )?;
        Ok(total)
    }
}

fn ordinal(column: &ResponseColumn<'_>, counts: Vec<(f64, f64)>) -> Ordinal {
    let (values, counts): (Vec<f64>, Vec<f64>) = counts.into_iter().unzip();
    let label = |&value: &f64| match column.levels.get(value as usize) {
        Some(level) => level.clone(),
        None if column.is_boolean => (value != 0.0).to_string().to_uppercase(),
        None => number_label(value),
    };
    Ordinal {
        labels: values.iter().map(label).collect(),
        thresholds: thresholds(&counts, Link::Probit),
        values,
        counts,
    }
}
