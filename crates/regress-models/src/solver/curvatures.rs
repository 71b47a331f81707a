//! Summing the curvature, whose rows need not all be positive.

use regress_linalg::{Accumulator, CrossProducts, Pass};

use super::Rows;
use crate::Error;

/// How a pass sums the curvature.
#[derive(Clone, Copy)]
pub(super) struct Summing<'a> {
    pub(super) pass: &'a Pass<'a>,
    /// Whether to take every row's curvature as positive, which gives a direction of ascent.
    pub(super) absolute: bool,
}

/// Sums X′WX for weights of either sign, as the difference of two sums.
pub(super) struct Curvatures<'a> {
    summing: Summing<'a>,
    positive: Accumulator<'a>,
    negative: Option<Accumulator<'a>>,
}

impl<'a> Curvatures<'a> {
    pub(super) fn new(summing: Summing<'a>) -> Self {
        Self { summing, positive: summing.pass.accumulator(), negative: None }
    }

    pub(super) fn add(
        &mut self,
        rows: &Rows<'_>,
        (weights, may_be_negative): (&[f64], bool),
        scratch: &mut Vec<f64>,
    ) -> Result<(), Error> {
        if !may_be_negative {
            return Ok(self.positive.add(&rows.block.reweighted(Some(weights)))?);
        }
        let mut add = |accumulator: &mut Accumulator<'_>, part: fn(f64) -> f64| {
            scratch.clear();
            scratch.extend(weights.iter().map(|&weight| part(weight)));
            accumulator.add(&rows.block.reweighted(Some(scratch)))
        };
        if self.summing.absolute {
            return Ok(add(&mut self.positive, f64::abs)?);
        }
        add(&mut self.positive, |weight| weight.max(0.0))?;
        Ok(add(self.negative.get_or_insert_with(|| self.summing.pass.accumulator()), |weight| {
            (-weight).max(0.0)
        })?)
    }

    pub(super) fn finish(&mut self) -> Result<CrossProducts, Error> {
        let mut sums = self.positive.finish();
        self.negative.as_mut().map_or(Ok(()), |negative| sums.subtract(negative.finish()))?;
        Ok(sums)
    }
}
