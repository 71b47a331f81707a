//! The bootstrap of whole rows, with percentile and BCa intervals (Efron, 1987).

use regress_data::{Source, Table};
use regress_inference::report::{Notice, Property, Report, ResultTable, Section, Style};
use regress_inference::{Distribution, Interval, Level};
use regress_models::{AnyFit, Error};

use super::{Resampling, Units, headline};

/// The estimates of a model on resamples of its rows.
#[derive(Clone, Debug)]
pub struct Bootstrap {
    names: Vec<String>,
    estimates: Vec<f64>,
    draws: Vec<Vec<f64>>,
    accelerations: Vec<f64>,
    report: Report,
}

/// The estimates on other rows, if the same coefficients have them. Where a column has become
/// aliased, the others no longer mean the same.
fn estimates_on(fit: &AnyFit, table: &Table) -> Result<Vec<f64>, String> {
    let again = fit.refit(table).map_err(|error| headline(&error))?;
    let (own, mut values) = (fit.estimates(), again.estimates().values().to_vec());
    // Counts that are no longer overdispersed have an infinite θ.
    values.resize(own.values().len(), f64::INFINITY);
    match own
        .iter()
        .zip(&values)
        .find(|(coefficient, value)| value.is_nan() && !coefficient.estimate().is_nan())
    {
        Some((lost, _)) => {
            Err(format!("{} had no estimate, as happens to a level of few rows", lost.name()))
        }
        None => Ok(values),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The skewness of the jackknife's estimates, over six.
fn acceleration(values: &[f64]) -> f64 {
    let centre = mean(values);
    let [squares, cubes] =
        [2, 3].map(|power| values.iter().map(|value| (centre - value).powi(power)).sum::<f64>());
    cubes / (6.0 * squares.powf(1.5))
}

/// The value of rank (n + 1)·share among some that are sorted, or the end that it is past.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = ((sorted.len() + 1) as f64 * share - 1.0).clamp(0.0, (sorted.len() - 1) as f64);
    let (below, above) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
    if below == above && !share.is_nan() {
        below
    } else {
        below * (1.0 - rank.fract()) + above * rank.fract()
    }
}

impl Bootstrap {
    pub(crate) fn new(
        fit: &AnyFit,
        data: &dyn Source,
        resamples: usize,
        settings: Resampling<'_>,
    ) -> Result<Self, Error> {
        /// The jackknife leaves out groups once there are more units than this. The acceleration
        /// falls with their number, and its error from grouping is about 0.002.
        const MOST_GROUPS: usize = 200;
        /// The estimates of all the resamples then take 800 MB.
        const MOST_DRAWS: usize = 100_000_000;
        let (own, units) = (fit.estimates(), Units::new(fit, data)?);
        if resamples < 20 || resamples.saturating_mul(own.names().len().max(100)) > MOST_DRAWS {
            return Err(Error::Unsupported(
                "the bootstrap takes from 20 to a million resamples, and at most 100 million estimates in all",
            ));
        }
        let (order, groups) = (units.shuffled(&settings), units.count.min(MOST_GROUPS));
        let mut results =
            settings.run(resamples + groups, |task| match task.checked_sub(resamples) {
                Some(group) => estimates_on(fit, &units.fold(&order, (group, groups), false)),
                None => {
                    let mut random = settings.random(task);
                    estimates_on(
                        fit,
                        &units.table_of(
                            (0..units.count).map(|_| random.u64(..units.count as u64) as usize),
                        ),
                    )
                }
            });
        let jackknife = results.split_off(resamples);
        let (failed, reason) = (
            results.iter().filter(|result| result.is_err()).count(),
            results.iter().find_map(|result| result.clone().err()),
        );
        let mut report = crate::report_on(fit, "Bootstrap");
        if let Some(reason) = reason {
            if 10 * failed > resamples {
                return Err(Error::Resampling { failed, total: resamples, reason });
            }
            report.warnings.push(Notice { code: "failed_resamples", message: format!("{failed} resamples could not be fitted and are left out; in the first, {reason}") });
        }
        report.properties.extend([
            ("resamples", Property::Count((resamples - failed) as f64)),
            ("seed", Property::Text(settings.seed.to_string())),
        ]);
        report.notes.push(format!("There were {resamples} resamples of the {}, with the seed {}. BCa corrects the percentiles for bias and skewness.", units.name(), settings.seed));

        let column = |results: &[Result<Vec<f64>, String>], place: usize| {
            results.iter().flatten().map(|values| values[place]).collect::<Vec<_>>()
        };
        let places = 0..own.names().len();
        Ok(Self {
            names: own.names().to_vec(),
            estimates: own.values().to_vec(),
            draws: places.clone().map(|place| column(&results, place)).collect(),
            accelerations: places.map(|place| acceleration(&column(&jackknife, place))).collect(),
            report,
        })
    }

    /// Each coefficient's estimates on the resamples, in the order of the fit's.
    pub fn draws(&self) -> &[Vec<f64>] {
        &self.draws
    }

    /// The standard deviation of each coefficient's draws.
    pub fn std_errors(&self) -> Vec<f64> {
        let deviation = |draws: &Vec<f64>| {
            let centre = mean(draws);
            (draws.iter().map(|draw| (draw - centre).powi(2)).sum::<f64>()
                / (draws.len() - 1) as f64)
                .sqrt()
        };
        self.draws.iter().map(deviation).collect()
    }

    /// Intervals between the quantiles that `adjusted` gives for a coefficient and a normal score.
    fn intervals(&self, level: Level, adjusted: impl Fn(usize, f64) -> f64) -> Vec<Interval> {
        let critical = level.critical_value(Distribution::Normal);
        let interval = |(place, draws): (usize, &Vec<f64>)| {
            let mut sorted = draws.clone();
            sorted.sort_by(f64::total_cmp);
            let end = |score| {
                if self.estimates[place].is_nan() {
                    f64::NAN
                } else {
                    quantile(&sorted, Distribution::Normal.lower_tail(adjusted(place, score)))
                }
            };
            Interval { lower: end(-critical), upper: end(critical) }
        };
        self.draws.iter().enumerate().map(interval).collect()
    }

    /// Each coefficient's interval between two percentiles of its draws.
    pub fn percentile_intervals(&self, level: Level) -> Vec<Interval> {
        self.intervals(level, |_, score| score)
    }

    /// The same, corrected for bias and accelerated. They need about 2,000 resamples.
    pub fn bca_intervals(&self, level: Level) -> Vec<Interval> {
        self.intervals(level, |place, score| {
            let below = |draw: &f64| {
                f64::from(*draw < self.estimates[place])
                    + f64::from(*draw == self.estimates[place]) / 2.0
            };
            let bias = Distribution::Normal
                .lower_quantile(mean(&self.draws[place].iter().map(below).collect::<Vec<_>>()));
            bias + (bias + score) / (1.0 - self.accelerations[place] * (bias + score))
        })
    }

    /// The results, for any output format, with intervals at a level.
    pub fn report(&self, level: Level) -> Report {
        let percentiles = self.percentile_intervals(level);
        let table = ResultTable::new("coefficients", "Coefficients")
            .text("name", "Term", self.names.clone())
            .numbers("estimate", "Estimate", Style::Estimate, self.estimates.clone())
            .numbers(
                "bias",
                "Bias",
                Style::Statistic,
                self.draws
                    .iter()
                    .zip(&self.estimates)
                    .map(|(draws, estimate)| mean(draws) - estimate),
            )
            .numbers("std_error", "Std. error", Style::Estimate, self.std_errors())
            .intervals(level, self.bca_intervals(level))
            .numbers(
                "percentile_lower",
                "Percentile lower",
                Style::Estimate,
                percentiles.iter().map(|interval| interval.lower),
            )
            .numbers(
                "percentile_upper",
                "Percentile upper",
                Style::Estimate,
                percentiles.iter().map(|interval| interval.upper),
            );
        let mut report = Report { sections: vec![Section::Table(table)], ..self.report.clone() };
        report.notes.push("The first interval is BCa.".to_owned());
        report
    }
}
