//! The complete rows of each block of a source.

use std::borrow::Cow;

use regress_data::{Batch, Kind, Labels, Place, Reading, Request, Segments, Source, Stripes, View};
use regress_linalg::{Survey, sum_of_logs};

use xxhash_rust::xxh3::xxh3_64;

use super::{Purpose, Tally};
use crate::plan::{Index, Plan};
use crate::{Error, Weights};

/// A plan's inputs, found in a source.
#[derive(Clone)]
pub(crate) struct Scan<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) source: &'a dyn Source,
    pub(crate) purpose: Purpose,
    /// Whether an earlier pass found every row usable, so that this one need not look.
    pub(crate) is_replay: bool,
    /// One block in this many is read.
    pub(crate) stride: usize,
    requests: Vec<Request>,
    /// The input that each request is for.
    inputs: Vec<usize>,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        source: &'a dyn Source,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let (capacity, index) = (plan.inputs.len(), Index::new(source.names()));
        let mut scan = Self {
            plan,
            source,
            purpose,
            is_replay: false,
            stride: 1,
            requests: Vec::with_capacity(capacity),
            inputs: Vec::with_capacity(capacity),
        };
        for (place, input) in plan.inputs.iter().enumerate() {
            let is_optional_weight = purpose == Purpose::PredictObservations
                && matches!(plan.weights, Some((Weights::Precision(_), weights)) if weights == place)
                && index.find(&input.name).is_ok();
            if purpose == Purpose::Fit || input.is_predictor || is_optional_weight {
                let reading = match input.kind {
                    Kind::Label if purpose == Purpose::Fit && !input.is_declared_factor => {
                        Reading::Inferred
                    }
                    kind if kind.is_quantity() && !input.is_number => Reading::Levels(kind),
                    kind => Reading::As(kind),
                };
                let column = index.find(&input.name)?;
                let found = &source.names()[column];
                if *found != input.name && plan.inputs.iter().any(|other| other.name == *found) {
                    let help = format!("the model has both it and `{found}`");
                    return Err(Error::MissingColumn { column: input.name.clone(), help });
                }
                scan.requests.push(Request { column, reading });
                scan.inputs.push(place);
            }
        }
        Ok(scan)
    }

    pub(crate) fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// Whether the weights are among the columns read.
    pub(crate) fn has_weights(&self) -> bool {
        self.plan.weights.as_ref().is_some_and(|(_, input)| self.inputs.contains(input))
    }

    /// Folds the source, as [`Segments::fold`] does, in frames of `block_rows` rows.
    pub(crate) fn fold<S, T: Send, E: From<Error> + From<regress_data::Error> + Send>(
        &self,
        (block_rows, segment_rows): (usize, usize),
        scratch: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, &mut Frames<'_>) -> Result<T, E> + Sync,
        mut merge: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<Tally, E> {
        let mut tally = Tally::default();
        let stripes = Stripes { rows: block_rows, period: self.stride * block_rows };
        Segments { source: self.source, requests: &self.requests, rows: segment_rows, stripes }
            .fold(
                scratch,
                |scratch, batch, first| {
                    let mut frames = Frames {
                        scan: self,
                        batch,
                        first,
                        done: 0,
                        block_rows,
                        tally: Tally::new(self.plan),
                    };
                    Ok((map(scratch, &mut frames)?, frames.tally))
                },
                |(result, later)| {
                    tally.append(later);
                    merge(result)
                },
            )?;
        if self.purpose == Purpose::Fit && self.stride == 1 {
            tally.check_not_empty(self.plan)?;
        }
        Ok(tally)
    }
}

/// One input's values in a frame.
pub(crate) enum Cells<'a> {
    Numbers(Cow<'a, [f64]>),
    Labels {
        codes: Cow<'a, [u32]>,
        names: &'a [String],
    },
    /// The scan does not need this input.
    Unread,
}

impl Cells<'_> {
    fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(values) => values[row].is_nan(),
            Self::Labels { codes, names } => codes[row] as usize >= names.len(),
            Self::Unread => false,
        }
    }

    fn keep(&mut self, rows: &[u32]) {
        match self {
            Self::Numbers(values) => {
                *values = rows.iter().map(|&row| values[row as usize]).collect()
            }
            Self::Labels { codes, .. } => {
                *codes = rows.iter().map(|&row| codes[row as usize]).collect()
            }
            Self::Unread => {}
        }
    }
}

/// The complete rows among some consecutive rows of a source.
pub(crate) struct Frame<'a> {
    pub(crate) scan: &'a Scan<'a>,
    /// The values of each input. They are finite and none is missing.
    pub(crate) cells: Vec<Cells<'a>>,
    pub(crate) rows: usize,
    /// The rows of the source that this covers.
    pub(crate) covered: std::ops::Range<usize>,
    /// Which of those were kept, if not all.
    kept: Option<Vec<u32>>,
}

impl Frame<'_> {
    /// The index in the source of one of the frame's rows.
    pub(crate) fn index(&self, row: usize) -> usize {
        self.covered.start + self.kept.as_ref().map_or(row, |kept| kept[row] as usize)
    }

    pub(crate) fn place(&self, row: usize) -> Place {
        self.scan.source.locate(self.index(row))
    }

    /// The values of an input that is read as numbers.
    pub(crate) fn numbers(&self, input: usize) -> &[f64] {
        match self.cells.get(input) {
            Some(Cells::Numbers(values)) => values,
            _ => &[],
        }
    }

    pub(crate) fn weights(&self) -> Option<&[f64]> {
        let (_, input) = self.scan.plan.weights.as_ref()?;
        matches!(self.cells[*input], Cells::Numbers(_)).then(|| self.numbers(*input))
    }

    pub(crate) fn frequencies(&self) -> Option<&[f64]> {
        self.weights()
            .filter(|_| matches!(self.scan.plan.weights, Some((Weights::Frequency(_), _))))
    }

    /// Surveys values made from this frame, or names the first row at which they are not finite.
    pub(crate) fn survey(&self, term: &str, values: &[f64]) -> Result<Survey, Error> {
        Survey::of(values).ok_or_else(|| {
            let row = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
            Error::NotFinite { term: term.to_owned(), place: self.place(row), value: values[row] }
        })
    }
}

/// The frames of one segment.
pub(crate) struct Frames<'a> {
    pub(crate) scan: &'a Scan<'a>,
    batch: &'a Batch<'a>,
    /// The index in the source of the segment's first row.
    first: usize,
    done: usize,
    block_rows: usize,
    pub(crate) tally: Tally,
}

impl<'a> Frames<'a> {
    pub(crate) fn next(&mut self) -> Result<Option<Frame<'a>>, Error> {
        let period = self.scan.stride * self.block_rows;
        self.done = ((self.first + self.done).next_multiple_of(if period > self.block_rows {
            period
        } else {
            1
        }) - self.first)
            .min(self.batch.rows());
        let (scan, rows) = (self.scan, self.block_rows.min(self.batch.rows() - self.done));
        if rows == 0 {
            return Ok(None);
        }
        let mut cells: Vec<_> = scan.plan.inputs.iter().map(|_| Cells::Unread).collect();
        for (&input, view) in scan.inputs.iter().zip(self.batch.slice(self.done, rows)) {
            let described = &scan.plan.inputs[input];
            cells[input] = match (view, view.numbers()) {
                (_, Some(values)) => Cells::Numbers(values),
                (View::Labels { codes, names }, _) if !described.is_number => {
                    Cells::Labels { codes: codes.into(), names }
                }
                _ => return Err(Error::NotNumeric { column: described.name.clone() }),
            };
        }
        let start = self.first + self.done;
        let mut frame = Frame { scan, cells, rows, covered: start..start + rows, kept: None };
        self.done += rows;
        if scan.is_replay {
            self.tally.used += rows;
            return Ok(Some(frame));
        }

        // One vector pass finds out that a block is clean, and takes its ranges and checksums.
        let mut surveys: Vec<_> = frame.cells.iter().map(survey_if_complete).collect();
        let weights = scan.plan.weights.as_ref().filter(|_| scan.purpose == Purpose::Fit);
        let has_light_rows = weights
            .is_some_and(|(_, input)| surveys[*input].is_some_and(|survey| survey.least <= 0.0));
        if has_light_rows || surveys.iter().any(Option::is_none) {
            self.drop_rows(&mut frame, &surveys);
            for (input, survey) in surveys.iter_mut().enumerate() {
                *survey = if self.is_required(input) {
                    Some(frame.survey(&scan.plan.inputs[input].name, frame.numbers(input))?)
                } else {
                    None
                };
            }
        }
        for (tally, survey) in self.tally.inputs.iter_mut().zip(surveys) {
            tally.survey = tally.survey.then(survey.unwrap_or_default());
        }
        self.tally.used += frame.rows;
        self.tally.observations +=
            frame.frequencies().map_or(frame.rows as f64, |counts| counts.iter().sum());
        if let Some((weights, input)) = weights {
            self.check_weights(&frame, weights, *input)?;
        }
        Ok(Some(frame))
    }

    /// A prediction goes ahead without its row's weight, unless that is a predictor too.
    fn is_required(&self, input: usize) -> bool {
        self.scan.purpose == Purpose::Fit || self.scan.plan.inputs[input].is_predictor
    }

    /// Leaves out the incomplete rows and, in a fit, those of weight zero.
    fn drop_rows(&mut self, frame: &mut Frame<'_>, surveys: &[Option<Survey>]) {
        let mut complete = vec![true; frame.rows];
        for (input, cells) in frame.cells.iter().enumerate() {
            if surveys[input].is_none() && self.is_required(input) {
                for (row, complete) in complete.iter_mut().enumerate() {
                    let is_missing = cells.is_missing(row);
                    self.tally.inputs[input].missing += usize::from(is_missing);
                    *complete &= !is_missing;
                }
            }
        }
        let mut kept: Vec<u32> =
            (0..frame.rows as u32).filter(|&row| complete[row as usize]).collect();
        let complete = kept.len();
        if let Some(weights) = frame.weights().filter(|_| self.scan.purpose == Purpose::Fit) {
            kept.retain(|&row| weights[row as usize] != 0.0);
        }
        self.tally.incomplete += frame.rows - complete;
        self.tally.weightless += complete - kept.len();
        let mut rest = kept.iter().peekable();
        for row in (0..frame.rows as u32).filter(|row| rest.next_if_eq(&row).is_none()) {
            let index = (frame.covered.start + row as usize) as u64;
            self.tally.left_out =
                self.tally.left_out.wrapping_add(xxh3_64(&index.to_le_bytes()) as u32);
        }
        frame.cells.iter_mut().for_each(|cells| cells.keep(&kept));
        (frame.rows, frame.kept) = (kept.len(), Some(kept));
    }

    fn check_weights(
        &mut self,
        frame: &Frame<'_>,
        weights: &Weights,
        input: usize,
    ) -> Result<(), Error> {
        /// Adding and removing this rounds a number below it to a whole one.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        let values = frame.numbers(input);
        let (bad, rule) = match weights {
            Weights::Precision(_) => {
                (values.iter().position(|&weight| weight < 0.0), "a weight cannot be negative")
            }
            Weights::Frequency(_) => (
                values.iter().position(|&count| {
                    !(0.0..WHOLE).contains(&count) || (count + WHOLE) - WHOLE != count
                }),
                "a frequency must be a count of rows\n  help: if these are precisions, give them as weights",
            ),
        };
        if let Some(row) = bad {
            return Err(Error::BadWeight {
                column: weights.column().to_owned(),
                place: frame.place(row),
                value: values[row],
                rule,
            });
        }
        if let Weights::Precision(_) = weights {
            self.tally.log_weights += sum_of_logs(values);
        }
        Ok(())
    }
}

fn survey_if_complete(cells: &Cells<'_>) -> Option<Survey> {
    match cells {
        Cells::Numbers(values) => Survey::of(values),
        Cells::Labels { codes, names } => {
            let greatest = codes.iter().copied().max().unwrap_or(Labels::MISSING);
            ((greatest as usize) < names.len()).then(Survey::default)
        }
        Cells::Unread => Some(Survey::default()),
    }
}
