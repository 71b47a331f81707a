//! Joint, marginal and conditional probabilities of the outcomes.

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, quoted};
use regress_inference::{Bound, Level, MultivariateNormal};
use regress_linalg::Precision;

use super::{JointProbit, Subset, events, signs};
use crate::equations::{Indices, add_products, log_sum};
use crate::prediction::Parts;
use crate::{Error, Fit, IntervalKind, Link, Mean, Prediction, Predictions, Residuals, Scores};

/// Outcomes by their places, each with one of its two levels.
type Event = Vec<(usize, usize)>;

/// The log-odds of an event at some rows, and their derivatives in each of the solver's indices.
struct LogOdds {
    values: Vec<f64>,
    slopes: Vec<Vec<f64>>,
}

impl LogOdds {
    /// An event fails in one of several ways that exclude each other: at its first outcome, at its
    /// second but not its first, and so on. Their sum keeps the digits that 1 − P would lose, and
    /// the probability of what is given cancels from the odds.
    fn new(indices: &Indices, event: &Event, given: &Event) -> Result<Self, Error> {
        let (count, rows) = (indices.predictors.len(), indices.predictors[0].len());
        let failure =
            |place: usize| [&event[..place], &[(event[place].0, 1 - event[place].1)]].concat();
        let derivatives = |levels: Event| {
            let mut levels = [&levels[..], given].concat();
            levels.sort_unstable();
            let mut all_signs = vec![Vec::new(); count];
            levels.iter().for_each(|&(outcome, level)| {
                all_signs[outcome] = signs(&vec![level as f64; rows])
            });
            let subset = Subset::new(
                levels.iter().map(|&(outcome, _)| outcome).collect(),
                count,
                &indices.further,
            )?;
            Some((
                subset
                    .normal
                    .derivatives(&subset.bounds(&indices.predictors, &all_signs), false)?,
                subset.indices,
            ))
        };
        let ways: Option<Vec<_>> = [event.clone()]
            .into_iter()
            .chain((0..event.len()).map(failure))
            .map(derivatives)
            .collect();
        let ways = ways.ok_or(regress_linalg::Error::Shape)?;

        let against: Vec<f64> = (0..rows)
            .map(|row| log_sum(ways[1..].iter().map(|(way, _)| way.logs()[row])))
            .collect();
        let mut slopes = vec![vec![0.0; rows]; count + indices.further.len()];
        for (place, (way, indices)) in ways.iter().enumerate() {
            let share = |(log, against): (&f64, &f64)| {
                if place == 0 { 1.0 } else { -(log - against).exp() }
            };
            let shares: Vec<f64> = way.logs().iter().zip(&against).map(share).collect();
            indices.iter().enumerate().for_each(|(own, &index)| {
                add_products(&mut slopes[index], &shares, way.slopes(own))
            });
        }
        Ok(Self {
            values: ways[0]
                .0
                .logs()
                .iter()
                .zip(against)
                .map(|(log, against)| log - against)
                .collect(),
            slopes,
        })
    }

    fn linearized(&self, change: &Indices) -> Vec<f64> {
        let (in_predictors, in_correlations) = self.slopes.split_at(change.predictors.len());
        let mut changes = vec![0.0; self.values.len()];
        in_predictors
            .iter()
            .zip(&change.predictors)
            .for_each(|(slopes, change)| add_products(&mut changes, slopes, change));
        for (slopes, change) in
            in_correlations.iter().zip(&change.further).filter(|(_, change)| **change != 0.0)
        {
            changes.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope * change);
        }
        changes
    }
}

impl Fit<JointProbit> {
    /// The probability at each row that some outcomes have some levels, given that others have
    /// theirs, with Wald's interval for its log-odds. Each is named as in `("cough", "yes")`.
    ///
    /// One outcome gives a marginal probability, and several a joint one. With nothing `given`, it
    /// is conditional only on the predictors.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownEvent`] unless the event has an outcome, each outcome and level exists, and
    /// none is named twice. Also those of [`Self::predict_interval`].
    pub fn probability(
        &self,
        data: &impl Source,
        event: &[(&str, &str)],
        given: &[(&str, &str)],
        level: f64,
    ) -> Result<Predictions, Error> {
        let (mut both, mut descriptions) = (Event::new(), Vec::new());
        for &(outcome, category) in event.iter().chain(given) {
            let found = find(&self.design, outcome, category)?;
            if both.iter().any(|known| known.0 == found.0) {
                return Err(unknown(&self.design, format!("`{outcome}` is named twice")));
            }
            both.push(found);
            descriptions.push(format!("{outcome}={category}"));
        }
        if event.is_empty() {
            return Err(unknown(&self.design, "the event names no outcome".to_owned()));
        }
        let (given, conditions) =
            (both.split_off(event.len()), descriptions.split_off(event.len()));
        let bar = if given.is_empty() { "" } else { " | " };
        let parts = Parts::Events(
            Vec::new(),
            format!("P({}{bar}{})", descriptions.join(", "), conditions.join(", ")),
        );
        self.predict_events(
            data,
            (&[both], &given),
            parts,
            (IntervalKind::Confidence, Level::new(level)?),
        )
    }

    fn precision(&self) -> Precision {
        if self.parameters.aliasing.is_empty() {
            self.parameters.equations.precision()
        } else {
            Precision::Extended
        }
    }

    fn predict_events(
        &self,
        data: &dyn Source,
        (events, given): (&[Event], &Event),
        parts: Parts,
        (kind, level): (IntervalKind, Level),
    ) -> Result<Predictions, Error> {
        let (equations, critical) =
            (&self.parameters.equations.under(self), self.critical_value(kind, level));
        let predict = |rows: &Encoded<'_>| {
            let indices = equations.indices(&self.design, rows)?;
            let odds: Vec<_> = events
                .iter()
                .map(|event| LogOdds::new(&indices, event, given))
                .collect::<Result<_, _>>()?;
            let errors = equations.std_errors(&self.design, rows, odds.len(), |change| {
                odds.iter().map(|odds| odds.linearized(&change)).collect()
            })?;
            let at = |row: usize| {
                odds.iter().zip(&errors).map(move |(odds, errors)| {
                    Prediction::of_log_odds(odds.values[row], errors[row], critical)
                })
            };
            Ok((0..rows.block.rows).flat_map(at).collect())
        };
        let relations: Vec<_> = self.parameters.aliasing.iter().collect();
        Predictions::gather_parts(
            self,
            (self.precision(), &relations),
            data,
            (kind, level),
            parts,
            predict,
        )
    }
}

/// The places of an outcome and of one of its levels. The level may be in another case, as `true` is.
fn find(design: &DesignSpec, outcome: &str, category: &str) -> Result<(usize, usize), Error> {
    let mut columns = design.response_columns().enumerate();
    let (place, column) = columns
        .find(|(_, column)| [outcome, &quoted(outcome)].contains(&column.label))
        .ok_or_else(|| unknown(design, format!("the model has no outcome `{outcome}`")))?;
    let level = (column.levels.iter().position(|level| level == category))
        .or_else(|| column.levels.iter().position(|level| level.eq_ignore_ascii_case(category)))
        .ok_or_else(|| unknown(design, format!("`{outcome}` has no level {category:?}")))?;
    Ok((place, level))
}

fn unknown(design: &DesignSpec, problem: String) -> Error {
    let known: Vec<_> = design
        .response_columns()
        .map(|column| format!("{} ({})", column.label, column.levels.join(" or ")))
        .collect();
    Error::UnknownEvent { problem, known: known.join(", ") }
}

pub(super) fn predictions(
    fit: &Fit<JointProbit>,
    data: &dyn Source,
    interval: (IntervalKind, Level),
) -> Result<Predictions, Error> {
    let labels = events(&fit.design);
    let all: Event = (0..labels.len()).map(|outcome| (outcome, 1)).collect();
    let events: Vec<Event> =
        [all.clone()].into_iter().chain(all.chunks(1).map(Vec::from)).collect();
    let main = format!("P({})", labels.join(", "));
    fit.predict_events(data, (&events, &Event::new()), Parts::Events(labels, main), interval)
}

/// Applies a function to the distribution of all the outcomes, and the orthants that some rows are in.
fn observed<R>(
    fit: &Fit<JointProbit>,
    rows: &Encoded<'_>,
    function: impl Fn(&MultivariateNormal, &[Bound<'_>]) -> Option<R>,
) -> Result<R, Error> {
    let equations = &fit.parameters.equations;
    let Indices { predictors, further } = equations.indices(&fit.design, rows)?;
    let signs: Vec<_> = rows.response.iter().map(|levels| signs(levels.rounded())).collect();
    let all = Subset::new((0..equations.count).collect(), equations.count, &further)
        .filter(|_| signs.len() == equations.count);
    Ok(all
        .and_then(|all| function(&all.normal, &all.bounds(&predictors, &signs)))
        .ok_or(regress_linalg::Error::Shape)?)
}

pub(super) fn residuals(fit: &Fit<JointProbit>, data: &dyn Source) -> Result<Residuals, Error> {
    Residuals::gather(fit, data, fit.precision(), |rows| {
        Ok(observed(fit, &rows, MultivariateNormal::log_probabilities)?
            .into_iter()
            .map(|log| (log.exp(), -log.exp_m1()))
            .unzip())
    })
}

pub(super) fn scores(fit: &Fit<JointProbit>, rows: &Encoded<'_>) -> Result<Scores, Error> {
    let derivatives = observed(fit, rows, |normal, bounds| normal.derivatives(bounds, false))?;
    Ok(Scores::of_likelihood(
        rows,
        derivatives.logs(),
        (0..derivatives.parameters()).map(|index| derivatives.slopes(index).to_vec()).collect(),
    ))
}

pub(super) fn means(fit: &Fit<JointProbit>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
    let mean = |(outcome, (predictors, label)): (usize, (Vec<f64>, String))| {
        let (values, slopes) = predictors
            .into_iter()
            .map(|eta| Link::Probit.curve(eta))
            .map(|[mean, slope, _]| (mean, slope))
            .unzip();
        Mean { label, values, slopes: vec![(outcome, slopes)] }
    };
    Ok(fit
        .parameters
        .equations
        .indices(&fit.design, rows)?
        .predictors
        .into_iter()
        .zip(events(&fit.design))
        .enumerate()
        .map(mean)
        .collect())
}
