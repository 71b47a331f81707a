//! Passes over a source under a design.

use regress_data::Source;

use super::{Blocks, Mode, Scan, Tally};
use crate::{DesignSpec, Error};

/// What rows are read for, which decides the columns that they need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Fitting, or examining a fit: every column. Rows of weight zero are left out.
    Fit,
    /// Predicting means: only the predictors and offsets.
    PredictMeans,
    /// Predicting observations: also the precision weights, if the data have them. They are passed
    /// on unchecked, and may be missing.
    PredictObservations,
}

/// A design and some data to encode under it.
#[derive(Clone)]
pub struct Reader<'a> {
    design: &'a DesignSpec,
    scan: Scan<'a>,
    block_rows: usize,
    segment_rows: usize,
}

impl<'a> Reader<'a> {
    /// Finds the design's columns in the data.
    ///
    /// # Errors
    ///
    /// [`Error::MissingColumn`] if one is not there.
    pub fn new(
        design: &'a DesignSpec,
        source: &'a dyn Source,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        Ok(Self {
            design,
            scan: Scan::new(&design.plan, source, purpose)?,
            block_rows: design.layout().block_rows(),
            segment_rows: design.layout().segment_rows(),
        })
    }

    /// A reader that skips the checks that a whole pass, with this tally, showed to be needless.
    /// The tallies of its own passes mean nothing.
    pub fn replaying(mut self, tally: &Tally) -> Self {
        self.scan.is_replay = tally.incomplete + tally.weightless == 0;
        self
    }

    /// A reader for a solver's many light passes, of one block in every `stride`. A sample keeps
    /// short blocks, so that it spreads over the data.
    pub fn thinned(mut self, stride: usize) -> Self {
        let layout = self.design.layout();
        self.block_rows = if stride > 1 { layout.block_rows() } else { layout.long_block_rows() };
        self.scan.stride = stride.max(1);
        self
    }

    /// A reader for passes whose results are as large as their rows, which must not pile up.
    pub fn in_short_segments(self) -> Self {
        /// 1 MB, if each row gives a number for each column. They are then still in the cache when merged.
        const MOST_VALUES: usize = 1 << 17;
        let segment_rows =
            (MOST_VALUES / self.design.layout().width().max(32)).next_multiple_of(self.block_rows);
        Self { segment_rows, ..self }
    }

    /// Whether blocks will have weights.
    pub fn has_weights(&self) -> bool {
        self.scan.has_weights()
    }

    /// Makes one pass. `map` turns each segment's blocks into a result, on any thread, with that
    /// thread's `scratch`; `merge` takes the results in row order. The outcome depends neither on
    /// the number of threads nor on how the source batches its rows.
    ///
    /// # Errors
    ///
    /// The error at the earliest rows, or [`Error::NoRows`] if a fit has no row to use.
    pub fn fold<S, T: Send, E: From<Error> + From<regress_data::Error> + Send>(
        &self,
        mode: impl Into<Mode>,
        scratch: impl Fn() -> S + Sync,
        map: impl Fn(&mut S, &mut Blocks<'_, '_>) -> Result<T, E> + Sync,
        merge: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<Tally, E> {
        let mode = mode.into();
        self.scan.fold(
            (self.block_rows, self.segment_rows),
            scratch,
            |scratch, frames| map(scratch, &mut Blocks::new(self.design, frames, mode)),
            merge,
        )
    }
}
