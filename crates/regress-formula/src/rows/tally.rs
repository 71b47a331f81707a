//! What a pass saw of the rows.

use regress_linalg::{Checksum, Survey};

use crate::Error;
use crate::error::list;
use crate::plan::Plan;

/// Counts, ranges and checksums from one pass over some data.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The rows that were used.
    pub used: usize,
    /// The rows left out for a missing value.
    pub incomplete: usize,
    /// The complete rows left out for a weight of zero.
    pub weightless: usize,
    /// A hash of the places in the data of the rows that were left out.
    pub left_out: u32,
    /// The number of observations: the used rows, or the sum of their frequencies.
    pub observations: f64,
    /// Σ ln weight over the used rows, for precision weights.
    pub log_weights: f64,
    pub(crate) inputs: Vec<InputTally>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct InputTally {
    pub(crate) missing: usize,
    /// Over the used rows, for an input that is read as numbers.
    pub(crate) survey: Survey,
    /// Of the levels of the first factor that is made of this input alone.
    pub(crate) levels: Checksum,
}

impl Tally {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { inputs: vec![InputTally::default(); plan.inputs.len()], ..Self::default() }
    }

    /// Adds the tally of the rows that follow.
    pub(crate) fn append(&mut self, later: Self) {
        if self.inputs.is_empty() {
            self.inputs = later.inputs;
        } else {
            for (input, later) in self.inputs.iter_mut().zip(later.inputs) {
                input.missing += later.missing;
                input.survey = input.survey.then(later.survey);
                input.levels = input.levels.then(later.levels);
            }
        }
        self.used += later.used;
        self.incomplete += later.incomplete;
        self.weightless += later.weightless;
        self.left_out = self.left_out.wrapping_add(later.left_out);
        self.observations += later.observations;
        self.log_weights += later.log_weights;
    }

    /// The columns that had missing values, with how many each had.
    pub(crate) fn missing<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = (&'a str, usize)> {
        let counts = plan
            .inputs
            .iter()
            .zip(&self.inputs)
            .map(|(input, tally)| (input.name.as_str(), tally.missing));
        counts.filter(|&(_, count)| count > 0)
    }

    pub(crate) fn check_not_empty(&self, plan: &Plan) -> Result<(), Error> {
        let reason = match (self.used, self.incomplete, self.weightless) {
            (1.., _, _) => return Ok(()),
            (_, 0, 0) => "the data are empty".to_owned(),
            (_, _, 1..) => "every complete row has a weight of zero".to_owned(),
            (_, rows, _) => {
                let counts =
                    list(self.missing(plan).map(|(name, count)| format!("`{name}` lacks {count}")));
                format!("each of the {rows} rows has a missing value ({counts})")
            }
        };
        Err(Error::NoRows { reason })
    }
}
