//! Predictions: one for each row of the data, whatever the model.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use regress_data::Source;
use regress_formula::{Encoded, Purpose, Reader, Weights};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Interval, Level};
use regress_linalg::{Basis, Precision};

use crate::{Error, Fit, Link, Warning};

/// What an interval around a prediction is meant to contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalKind {
    /// The mean of the response at that row.
    Confidence,
    /// A new observation at that row.
    Prediction,
    /// The mean at every row at once, even at rows not asked for (Working and Hotelling; Scheffé).
    Simultaneous,
}

impl IntervalKind {
    /// Refuses an interval for a new observation where what is predicted is a probability.
    pub(crate) fn check_for_probability(self) -> Result<(), Error> {
        match self {
            Self::Confidence | Self::Simultaneous => Ok(()),
            Self::Prediction => Err(Error::Unsupported(
                "this model predicts a probability, which has only a confidence interval",
            )),
        }
    }
}

impl fmt::Display for IntervalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Confidence => "confidence",
            Self::Prediction => "prediction",
            Self::Simultaneous => "simultaneous",
        })
    }
}

/// How a row stands to the data that the model was fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// It is among them.
    Interpolation,
    /// A predictor is outside the range that it had.
    OutsideRange,
    /// Every predictor is within its range, but their combination is far from the data.
    FarFromData,
    /// A predictor is missing, so there is no prediction.
    MissingValue,
    /// It breaks a relation that held among the columns of all the data, so they cannot determine
    /// a prediction.
    Undetermined {
        /// The position among the coefficients of the aliased column.
        aliased: usize,
    },
    /// The mean there is too large for `f64`, or is not one that the model's distribution can have.
    OutsideModel,
}

/// The prediction for one row. Its numbers are NaN if [`Self::support`] gives a reason for none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub(crate) estimate: f64,
    pub(crate) std_error: f64,
    pub(crate) interval: Interval,
    support: Support,
}

impl Prediction {
    pub(crate) fn new(estimate: f64, std_error: f64, interval: Interval) -> Self {
        Self { estimate, std_error, interval, support: Support::Interpolation }
    }

    /// One that has no standard error.
    pub(crate) fn bare(estimate: f64) -> Self {
        Self { estimate, ..Self::none(Support::Interpolation) }
    }

    pub(crate) fn none(support: Support) -> Self {
        Self {
            estimate: f64::NAN,
            std_error: f64::NAN,
            interval: Interval::around(f64::NAN, 0.0),
            support,
        }
    }

    /// A probability from its log-odds, with the interval that Wald's for those maps to.
    pub(crate) fn of_log_odds(log_odds: f64, error: f64, critical: f64) -> Self {
        let chance = |log_odds: f64| Link::Logit.mean(log_odds.clamp(-f64::MAX, f64::MAX));
        // Only separation makes an outcome certain, and then nothing says how nearly.
        let error = if log_odds.is_finite() { error } else { f64::NAN };
        let estimate = chance(log_odds);
        Self::new(
            estimate,
            estimate * chance(-log_odds) * error,
            Interval::around(log_odds, critical * error).map(chance),
        )
    }

    /// The predicted mean of the response, as the formula writes it, or the predicted probability.
    pub fn estimate(&self) -> f64 {
        self.estimate
    }

    /// The standard error of that mean.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// The interval of the kind and level that were asked for.
    pub fn interval(&self) -> Interval {
        self.interval
    }

    /// How the row stands to the training data.
    pub fn support(&self) -> Support {
        self.support
    }

    /// Whether the row is unlike the training data.
    pub fn is_extrapolation(&self) -> bool {
        !matches!(self.support, Support::Interpolation | Support::MissingValue)
    }
}

/// What a model predicts beside its one main number.
#[derive(Clone, Debug)]
pub(crate) enum Parts {
    None,
    /// The probability of each category. The main one is that of the likeliest.
    Categories(Vec<String>),
    /// The probability of each of some events, and what the main one is the probability of.
    Events(Vec<String>, String),
    /// The mean of each response. The main one is the first.
    Responses(Vec<String>),
}

impl Parts {
    fn labels(&self) -> &[String] {
        match self {
            Self::None => &[],
            Self::Categories(labels) | Self::Events(labels, _) | Self::Responses(labels) => labels,
        }
    }
}

/// A [`Prediction`] for each row of some data, in order. It dereferences to a slice of them.
#[derive(Clone, Debug)]
pub struct Predictions {
    rows: Vec<Prediction>,
    parts: Parts,
    /// Those of the parts, row after row.
    probabilities: Vec<Prediction>,
    kind: IntervalKind,
    level: Level,
    response: String,
    names: Arc<[String]>,
    warnings: Vec<Warning>,
}

impl Predictions {
    /// Reads the data and asks `predict` for each block. This adds what all models share: rows with
    /// missing values, rows that the data cannot determine, and the marks of extrapolation.
    pub(crate) fn gather<T>(
        fit: &Fit<T>,
        reading: (Precision, &[&Basis]),
        data: &dyn Source,
        interval: (IntervalKind, Level),
        predict: impl Fn(&Encoded<'_>) -> Result<Vec<Prediction>, Error> + Sync,
    ) -> Result<Self, Error> {
        Self::gather_parts(fit, reading, data, interval, Parts::None, predict)
    }

    /// As [`Self::gather`], where each row's main prediction is followed by those of the parts.
    pub(crate) fn gather_parts<T>(
        fit: &Fit<T>,
        (precision, relations): (Precision, &[&Basis]),
        data: &dyn Source,
        (kind, level): (IntervalKind, Level),
        parts: Parts,
        predict: impl Fn(&Encoded<'_>) -> Result<Vec<Prediction>, Error> + Sync,
    ) -> Result<Self, Error> {
        let design = &fit.design;
        let purpose = if kind == IntervalKind::Prediction {
            Purpose::PredictObservations
        } else {
            Purpose::PredictMeans
        };
        let (reader, extent) = (Reader::new(design, data, purpose)?, fit.sample.extent(design));
        let (expected, count) = (data.rows().unwrap_or(0), parts.labels().len());
        let (mut rows, mut probabilities) =
            (Vec::with_capacity(expected), Vec::with_capacity(expected * count));
        reader.fold(
            precision,
            || (),
            |(), blocks| {
                let (mut rows, mut probabilities) = (Vec::new(), Vec::new());
                while let Some(encoded) = blocks.advance()? {
                    let (covered, start) = (encoded.covered(), rows.len());
                    rows.resize(start + covered.len(), Prediction::none(Support::MissingValue));
                    probabilities
                        .resize(rows.len() * count, Prediction::none(Support::MissingValue));
                    let mut departures = Vec::new();
                    for basis in relations {
                        departures.extend(basis.departures(design.layout(), &encoded.block)?);
                    }
                    let (predicted, supports) = (predict(&encoded)?, extent.support(&encoded)?);
                    for (row, (index, predicted)) in
                        encoded.indexes().zip(predicted.chunks(1 + count)).enumerate()
                    {
                        let broken = departures.iter().find(|(_, missed)| missed[row] != 0.0);
                        let judged = |prediction: &Prediction| match broken {
                            Some(&(aliased, _)) => {
                                Prediction::none(Support::Undetermined { aliased })
                            }
                            None if prediction.support != Support::Interpolation => *prediction,
                            None if !prediction.estimate.is_finite() => {
                                Prediction::none(Support::OutsideModel)
                            }
                            None => Prediction { support: supports[row], ..*prediction },
                        };
                        let place = start + index - covered.start;
                        rows[place] = judged(&predicted[0]);
                        for (slot, part) in
                            probabilities[place * count..].iter_mut().zip(&predicted[1..])
                        {
                            *slot = judged(part);
                        }
                    }
                }
                Ok::<_, Error>((rows, probabilities))
            },
            |(later, their_parts)| {
                rows.extend(later);
                probabilities.extend(their_parts);
                Ok(())
            },
        )?;

        let warnings = match design.weights() {
            Some(Weights::Precision(column))
                if kind == IntervalKind::Prediction && !reader.has_weights() =>
            {
                vec![Warning::UnitWeight { column: column.clone() }]
            }
            _ => Vec::new(),
        };
        let response = match &parts {
            Parts::Events(_, main) => main.clone(),
            Parts::Responses(labels) => labels.join(", "),
            _ => design.response().unwrap_or_default().to_owned(),
        };
        Ok(Self {
            rows,
            parts,
            probabilities,
            kind,
            level,
            response,
            names: design.names().clone(),
            warnings,
        })
    }

    /// The predicted means, with NaN where there is none.
    pub fn estimates(&self) -> Vec<f64> {
        self.iter().map(Prediction::estimate).collect()
    }

    /// What [`Self::probabilities`] are the probabilities of: the categories of a multinomial or an
    /// ordered model, or each outcome's event in a multivariate probit. For several
    /// [responses](Self::responses), their names. Other models have none.
    pub fn labels(&self) -> &[String] {
        self.parts.labels()
    }

    /// One row's probability for each of the [labels](Self::labels): none past the last row.
    pub fn probabilities(&self, row: usize) -> &[Prediction] {
        self.probabilities.chunks(self.labels().len().max(1)).nth(row).unwrap_or_default()
    }

    /// The same for a linear model of several responses: one row's prediction of each. The row's own
    /// prediction is that of the first.
    pub fn responses(&self, row: usize) -> &[Prediction] {
        self.probabilities(row)
    }

    /// The likeliest category at a row, or the first of those that tie. The row's own prediction is
    /// its probability. There is none where the row has no prediction, or the model no categories.
    pub fn likeliest(&self, row: usize) -> Option<&str> {
        let Parts::Categories(labels) = &self.parts else { return None };
        let is_likeliest = |category: &Prediction| category.estimate == self.rows[row].estimate;
        Some(&labels[self.probabilities(row).iter().position(is_likeliest)?])
    }

    /// What to know before using the predictions.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The predictions, for any output format.
    pub fn report(&self) -> Report {
        let note = |row: &Prediction| match row.support {
            Support::Interpolation => "".into(),
            Support::OutsideRange => "a predictor is outside its range".into(),
            Support::FarFromData => "this combination of predictors is far from the data".into(),
            Support::MissingValue => "a predictor is missing".into(),
            Support::OutsideModel => "the model has no valid mean here".into(),
            Support::Undetermined { aliased } => Cow::from(format!(
                "the data cannot determine this: it depends on {}, which has no estimate",
                self.names[aliased]
            )),
        };
        let flag = |row: &Prediction| {
            (row.support != Support::MissingValue).then(|| row.is_extrapolation())
        };
        let mut table = ResultTable::new("predictions", "Predictions");
        if let Parts::Categories(_) = self.parts {
            let likeliest =
                (0..self.len()).map(|row| self.likeliest(row).unwrap_or_default().to_owned());
            table = table.text("category", "Likeliest", likeliest);
        }
        table = table
            .numbers("estimate", "Estimate", Style::Estimate, self.iter().map(Prediction::estimate))
            .intervals(self.level, self.iter().map(Prediction::interval));
        for (place, label) in self.labels().iter().enumerate() {
            let (key, heading) = match self.parts {
                Parts::Responses(_) => (format!("estimate_{label}"), label.clone()),
                _ => (format!("p_{label}"), format!("P({label})")),
            };
            let column = || self.probabilities.iter().skip(place).step_by(self.labels().len());
            table = table
                .numbers(&key, &heading, Style::Estimate, column().map(Prediction::estimate))
                .numbers(
                    &format!("lower_{label}"),
                    "Lower",
                    Style::Estimate,
                    column().map(|part| part.interval.lower),
                )
                .numbers(
                    &format!("upper_{label}"),
                    "Upper",
                    Style::Estimate,
                    column().map(|part| part.interval.upper),
                );
        }
        table = table.flags("extrapolation", "Extrapolation", self.iter().map(flag)).text(
            "note",
            "Note",
            self.iter().map(note),
        );
        let kind = self.kind;
        Report {
            title: format!(
                "Predictions of {}, with {} {kind} intervals",
                self.response, self.level
            ),
            properties: vec![
                ("response", Property::Text(self.response.clone())),
                ("interval", Property::Text(kind.to_string())),
                ("level", Property::Number(self.level.fraction())),
            ],
            sections: vec![Section::Table(table)],
            warnings: self.warnings.iter().map(Into::into).collect(),
            ..Report::default()
        }
    }
}

impl Deref for Predictions {
    type Target = [Prediction];

    fn deref(&self) -> &[Prediction] {
        &self.rows
    }
}

impl<'a> IntoIterator for &'a Predictions {
    type Item = &'a Prediction;
    type IntoIter = std::slice::Iter<'a, Prediction>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.iter()
    }
}

impl fmt::Display for Predictions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report().fmt(f)
    }
}
