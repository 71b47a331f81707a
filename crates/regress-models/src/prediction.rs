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

use crate::{Error, Fit, Warning};

/// What an interval around a prediction is meant to contain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalKind {
    /// The mean of the response at that row.
    Confidence,
    /// A new observation at that row.
    Prediction,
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

    pub(crate) fn none(support: Support) -> Self {
        Self {
            estimate: f64::NAN,
            std_error: f64::NAN,
            interval: Interval::around(f64::NAN, 0.0),
            support,
        }
    }

    /// The predicted mean of the response, as the formula writes it.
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

/// A [`Prediction`] for each row of some data, in order. It dereferences to a slice of them.
#[derive(Clone, Debug)]
pub struct Predictions {
    rows: Vec<Prediction>,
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
        (precision, relations): (Precision, Option<&Basis>),
        data: &dyn Source,
        (kind, level): (IntervalKind, Level),
        predict: impl Fn(&Encoded<'_>) -> Result<Vec<Prediction>, Error> + Sync,
    ) -> Result<Self, Error> {
        let design = &fit.design;
        let purpose = if kind == IntervalKind::Prediction {
            Purpose::PredictObservations
        } else {
            Purpose::PredictMeans
        };
        let (reader, extent) = (Reader::new(design, data, purpose)?, fit.sample.extent(design));
        let mut rows = Vec::with_capacity(data.rows().unwrap_or(0));
        reader.fold(
            precision,
            || (),
            |(), blocks| {
                let mut rows = Vec::new();
                while let Some(encoded) = blocks.advance()? {
                    let (covered, start) = (encoded.covered(), rows.len());
                    rows.resize(start + covered.len(), Prediction::none(Support::MissingValue));
                    let departures = relations
                        .map(|basis| basis.departures(design.layout(), &encoded.block))
                        .transpose()?
                        .unwrap_or_default();
                    let broken = (0..).map(|row| {
                        departures
                            .iter()
                            .find(|(_, missed)| missed[row] != 0.0)
                            .map(|&(column, _)| column)
                    });
                    let judged = extent.support(&encoded)?.into_iter().zip(broken);
                    for ((index, prediction), (support, broken)) in
                        encoded.indexes().zip(predict(&encoded)?).zip(judged)
                    {
                        rows[start + index - covered.start] = match broken {
                            Some(aliased) => Prediction::none(Support::Undetermined { aliased }),
                            None if prediction.support != Support::Interpolation => prediction,
                            None if !prediction.estimate.is_finite() => {
                                Prediction::none(Support::OutsideModel)
                            }
                            None => Prediction { support, ..prediction },
                        };
                    }
                }
                Ok::<_, Error>(rows)
            },
            |later| {
                rows.extend(later);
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
        let response = design.response().unwrap_or_default().to_owned();
        Ok(Self { rows, kind, level, response, names: design.names().clone(), warnings })
    }

    /// The predicted means, with NaN where there is none.
    pub fn estimates(&self) -> Vec<f64> {
        self.iter().map(Prediction::estimate).collect()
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
        let table = ResultTable::new("predictions", "Predictions")
            .numbers("estimate", "Estimate", Style::Estimate, self.iter().map(Prediction::estimate))
            .intervals(self.level, self.iter().map(Prediction::interval))
            .flags("extrapolation", "Extrapolation", self.iter().map(flag))
            .text("note", "Note", self.iter().map(note));
        let kind = if self.kind == IntervalKind::Prediction { "prediction" } else { "confidence" };
        Report {
            title: format!(
                "Predictions of {}, with {} {kind} intervals",
                self.response, self.level
            ),
            properties: vec![
                ("response", Property::Text(self.response.clone())),
                ("interval", Property::Text(kind.to_owned())),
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
