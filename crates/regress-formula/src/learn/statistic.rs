//! Means, spreads and extremes of the training rows.

use regress_linalg::{Accumulator, Block, CrossProducts, Layout, Pass, Precision, Survey};

use crate::Error;
use crate::plan::{Expression, Plan, Statistic, Summary};
use crate::rows::Evaluator;

/// What every summary of one expression needs.
#[derive(Clone, Default)]
pub(super) struct Moments {
    sums: CrossProducts,
    survey: Survey,
}

impl Moments {
    /// `layout` has a constant and one column.
    pub(super) fn add(
        &mut self,
        layout: &Layout,
        evaluator: &Evaluator<'_>,
        argument: &Expression,
    ) -> Result<(), Error> {
        let (frame, values) = (evaluator.frame, evaluator.finite(argument)?);
        let survey = frame.survey(&argument.label, values.rounded())?;
        let mut accumulator = Accumulator::new(layout, Precision::Extended);
        accumulator.add(&Block {
            dense: vec![values],
            weights: frame.frequencies(),
            ..Block::new(frame.rows)
        })?;
        self.merge(Self { sums: accumulator.finish(), survey })
    }

    pub(super) fn merge(&mut self, later: Self) -> Result<(), Error> {
        self.survey = self.survey.then(later.survey);
        Ok(self.sums.merge(later.sums)?)
    }

    pub(super) fn value(&self, plan: &Plan, statistic: &Statistic) -> Result<f64, Error> {
        let Expression { label, span, .. } = &statistic.argument;
        self.sums.check_magnitudes().map_err(|_| Error::Magnitude { term: label.clone() })?;
        let (count, mean) = (self.sums.total_weight(), self.sums.mean(1));
        let squares = self.sums.about_means(1, 1).high.max(0.0);
        let value = match statistic.summary {
            Summary::Mean => mean,
            Summary::Variance => squares / (count - 1.0),
            Summary::StandardDeviation => (squares / (count - 1.0)).sqrt(),
            Summary::RootMeanSquare => ((squares + count * mean * mean) / (count - 1.0)).sqrt(),
            Summary::Least => self.survey.least,
            Summary::Greatest => self.survey.greatest,
        };
        // Dividing by a spread that is only rounding would blow that rounding up into a predictor.
        if !value.is_finite() || statistic.is_scale && value <= Pass::ROUNDING * mean.abs() {
            return Err(plan.invalid(
                span,
                format!("`{label}` has only one value in the rows used, so it has no spread"),
                "leave it out of the formula",
            ));
        }
        Ok(value)
    }
}
