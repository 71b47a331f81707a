//! Blocks of rows as a likelihood sees them.

use std::borrow::Cow;

use regress_formula::{Blocks, DesignSpec, Encoded};
use regress_linalg::vector::sum;
use regress_linalg::{Basis, Block, Extended, Values};

use crate::Error;

type Column<'a> = Cow<'a, [f64]>;

/// A block of the design, with each row's response and weight.
pub(crate) struct Rows<'a> {
    pub(crate) block: Block<'a>,
    /// For `cbind(successes, failures)`, the share of successes.
    pub(crate) response: Column<'a>,
    /// The outcomes after the first, if there are several.
    others: Vec<Column<'a>>,
    pub(crate) offset: Option<Column<'a>>,
    /// Each row's precision, or its number of trials.
    pub(crate) sizes: Option<Column<'a>>,
    /// What each row's log-likelihood is multiplied by: its size times how often it counts.
    pub(crate) weights: Option<Column<'a>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(encoded: Encoded<'a>) -> Self {
        let (precisions, weights) =
            (encoded.precisions().map(Cow::from), encoded.block.weights.map(Cow::from));
        let has_trials = encoded.has_trials();
        let mut columns = encoded.response.into_iter().map(Values::into_cow);
        let response = columns.next().unwrap_or_default();
        let mut rows = Self {
            block: encoded.block,
            response,
            others: columns.collect(),
            offset: encoded.offset.map(Values::into_cow),
            sizes: precisions,
            weights,
        };
        let Some(failures) = rows.others.pop_if(|_| has_trials) else { return rows };

        let trials: Vec<f64> = rows
            .response
            .iter()
            .zip(&*failures)
            .map(|(successes, failures)| successes + failures)
            .collect();
        let share = |(successes, &trials): (&f64, &f64)| {
            if trials > 0.0 { successes / trials } else { 0.0 }
        };
        Self {
            response: rows.response.iter().zip(&trials).map(share).collect(),
            weights: Some(
                trials.iter().enumerate().map(|(row, trials)| trials * rows.weight(row)).collect(),
            ),
            sizes: Some(trials.into()),
            ..rows
        }
    }

    pub(super) fn into_owned(self) -> Rows<'static> {
        let own = |column: Column<'_>| Cow::from(column.into_owned());
        Rows {
            block: self.block.into_owned(),
            response: own(self.response),
            others: self.others.into_iter().map(own).collect(),
            offset: self.offset.map(own),
            sizes: self.sizes.map(own),
            weights: self.weights.map(own),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.block.rows
    }

    /// One of several outcomes.
    pub(crate) fn outcome(&self, place: usize) -> &[f64] {
        place.checked_sub(1).map_or(&self.response, |other| &self.others[other])
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn size(&self, row: usize) -> f64 {
        self.sizes.as_ref().map_or(1.0, |sizes| sizes[row])
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights.as_deref().map_or(self.len() as f64, sum)
    }

    /// Σ weight · value.
    pub(crate) fn weighted_sum(&self, values: &[f64]) -> f64 {
        match &self.weights {
            None => sum(values),
            Some(weights) => sum(&values
                .iter()
                .zip(&**weights)
                .map(|(value, weight)| value * weight)
                .collect::<Vec<_>>()),
        }
    }
}

/// x′β plus any offset, for a fitted point in the coordinates of its basis.
pub(crate) fn linear_predictors(
    design: &DesignSpec,
    basis: &Basis,
    point: &[Extended],
    rows: &Encoded<'_>,
) -> Result<Vec<f64>, Error> {
    let mut predictors = basis.combine(design.layout(), &rows.block, point, basis.precision())?;
    predictors
        .iter_mut()
        .zip(rows.offset.iter().flat_map(Values::rounded))
        .for_each(|(predictor, offset)| *predictor += offset);
    Ok(predictors)
}

/// The rows of one segment.
pub(crate) enum Segment<'a, 'b, 'c> {
    /// A small problem's rows, which are encoded once and kept.
    Held(&'a [Rows<'static>]),
    Streamed(&'a mut Blocks<'b, 'c>),
}

impl Segment<'_, '_, '_> {
    pub(crate) fn for_each(
        self,
        mut visit: impl FnMut(&Rows<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Held(blocks) => blocks.iter().try_for_each(visit),
            Self::Streamed(blocks) => {
                while let Some(encoded) = blocks.advance()? {
                    visit(&Rows::new(encoded))?;
                }
                Ok(())
            }
        }
    }
}

/// What the first pass learns of the response.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Responses {
    pub(crate) weight: f64,
    sum: f64,
    offset_sum: f64,
    /// The rows whose response is zero, and those whose response is one.
    pub(crate) zeros: usize,
    pub(crate) ones: usize,
    /// The rows without trials, and the observations that they stand for. They count as deleted.
    pub(super) empty_rows: usize,
    pub(super) empty_observations: f64,
}

impl Responses {
    pub(super) fn add(&mut self, rows: &Rows<'_>, frequencies: Option<&[f64]>) {
        self.weight += rows.total_weight();
        self.sum += rows.weighted_sum(&rows.response);
        self.offset_sum += rows.offset.as_ref().map_or(0.0, |offset| rows.weighted_sum(offset));
        self.zeros += rows.response.iter().filter(|&&response| response == 0.0).count();
        self.ones += rows.response.iter().filter(|&&response| response == 1.0).count();
        for (row, _) in rows
            .sizes
            .iter()
            .flat_map(|sizes| sizes.iter().enumerate())
            .filter(|&(_, &size)| size == 0.0)
        {
            self.zeros -= 1;
            self.empty_rows += 1;
            self.empty_observations += frequencies.map_or(1.0, |frequencies| frequencies[row]);
        }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.weight += later.weight;
        self.sum += later.sum;
        self.offset_sum += later.offset_sum;
        self.zeros += later.zeros;
        self.ones += later.ones;
        self.empty_rows += later.empty_rows;
        self.empty_observations += later.empty_observations;
    }

    /// Whether every one of so many rows has a response of zero or one.
    pub(crate) fn are_binary(&self, rows: usize) -> bool {
        self.zeros + self.ones == rows
    }

    pub(crate) fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    pub(crate) fn mean_offset(&self) -> f64 {
        self.offset_sum / self.weight
    }
}
