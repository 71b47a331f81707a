//! Summing the curvature, whose rows need not all be positive.

use regress_linalg::{Accumulator, Block, CrossProducts, Pass};

use crate::Error;

/// How a pass sums the curvature.
#[derive(Clone, Copy)]
pub(super) struct Summing<'a> {
    pub(super) pass: &'a Pass<'a>,
    /// Whether to take every row's curvature as positive, which gives a direction of ascent.
    pub(super) absolute: bool,
}

/// Sums X′WX for each pair of equations. Weights may have either sign, so each is the difference
/// of two sums.
pub(super) struct Curvatures<'a> {
    summing: Summing<'a>,
    /// For each pair, those of the positive and of the negative weights, once there are any.
    accumulators: Vec<Option<Box<Accumulator<'a>>>>,
    /// The one that holds the buffers which they share.
    latest: usize,
    scratch: Vec<f64>,
}

/// The number of pairs k ≤ j with j below some equation.
pub(super) fn pairs_before(equation: usize) -> usize {
    equation * (equation + 1) / 2
}

impl<'a> Curvatures<'a> {
    pub(super) fn new(summing: Summing<'a>, equations: usize) -> Self {
        let accumulators = (0..2 * pairs_before(equations)).map(|_| None).collect();
        Self { summing, accumulators, latest: 0, scratch: Vec::new() }
    }

    pub(super) fn add(
        &mut self,
        pair: usize,
        block: &Block<'_>,
        (weights, has_negative): (&[f64], bool),
    ) -> Result<(), Error> {
        if !has_negative {
            return self.add_to(2 * pair, block, weights);
        }
        let absolute = self.summing.absolute;
        let mut add = |place: usize, part: fn(f64) -> f64| {
            let mut scratch = std::mem::take(&mut self.scratch);
            scratch.clear();
            scratch.extend(weights.iter().map(|&weight| part(weight)));
            let outcome = self.add_to(place, block, &scratch);
            self.scratch = scratch;
            outcome
        };
        if absolute {
            return add(2 * pair, f64::abs);
        }
        add(2 * pair, |weight| weight.max(0.0))?;
        add(2 * pair + 1, |weight| (-weight).max(0.0))
    }

    fn add_to(&mut self, place: usize, block: &Block<'_>, weights: &[f64]) -> Result<(), Error> {
        if weights.iter().all(|&weight| weight == 0.0) {
            return Ok(());
        }
        let mut accumulator = self.accumulators[place]
            .take()
            .unwrap_or_else(|| Box::new(self.summing.pass.accumulator()));
        if let Some(latest) = &mut self.accumulators[std::mem::replace(&mut self.latest, place)] {
            latest.lend_buffers(&mut accumulator);
        }
        Ok(self.accumulators[place].insert(accumulator).add(&block.reweighted(Some(weights)))?)
    }

    /// The sums of each pair since the last call.
    pub(super) fn finish(&mut self) -> Result<Vec<CrossProducts>, Error> {
        let difference = |[positive, negative]: &mut [Option<Box<Accumulator<'_>>>; 2]| {
            let mut sums = positive.as_mut().map(|sums| sums.finish()).unwrap_or_default();
            negative.as_mut().map_or(Ok(()), |negative| sums.subtract(negative.finish()))?;
            Ok(sums)
        };
        self.accumulators.as_chunks_mut().0.iter_mut().map(difference).collect()
    }
}
