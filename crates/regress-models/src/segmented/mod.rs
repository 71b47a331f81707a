//! Segmented regression: a linear model whose slope in one predictor changes at unknown breaks.

mod estimate;
mod line;
mod report;
mod search;
mod sweep;

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Weights};
use regress_inference::report::Report;
use regress_inference::{Estimates, Interval, Level};
use regress_linalg::{Block, Layout, LeastSquares, Origin, Precision, Storage, Values};
use serde::{Deserialize, Serialize};

use crate::curved::{self, Curved, Tangent};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals, Scores,
};

/// The most breaks that a fit may have.
pub const MOST_BREAKS: usize = 10;

/// Straight segments that join at breaks, beside any other terms. One break is found exactly, and
/// needs no start. The fit holds the rows in memory while it searches.
///
/// ```
/// use regress_models::{Model, Segmented};
///
/// let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
/// let y = [1.1, 1.9, 3.0, 4.0, 4.4, 4.6, 4.5, 4.5];
/// let fit = Segmented::new().fit_columns(&[&x], &y)?;
/// assert!((fit.breaks()[0] - 4.5).abs() < 0.1 && fit.break_test().p_value < 0.01);
/// assert!(fit.slopes().values()[1].abs() < 0.1);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Segmented {
    along: Option<String>,
    breaks: usize,
    chooses: bool,
    shortest: usize,
    /// That of the breaks' profile intervals, unless they are not wanted.
    level: Option<Level>,
    weights: Option<Weights>,
}

impl Default for Segmented {
    fn default() -> Self {
        Self {
            along: None,
            breaks: 1,
            chooses: false,
            shortest: 2,
            level: Some(Level::default()),
            weights: None,
        }
    }
}

impl Segmented {
    /// One break, in the formula's first numeric term.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts the breaks in another term, such as `"log(dose)"`.
    pub fn along(self, term: impl Into<String>) -> Self {
        Self { along: Some(term.into()), ..self }
    }

    /// Fits so many breaks, up to [`MOST_BREAKS`].
    pub fn breaks(self, breaks: usize) -> Self {
        Self { breaks, chooses: false, ..self }
    }

    /// Fits the number of breaks, from none to so many, that has the least BIC.
    pub fn breaks_up_to(self, breaks: usize) -> Self {
        Self { breaks, chooses: true, ..self }
    }

    /// Gives each segment at least so many distinct values of the predictor, its ends included. The
    /// default and the least is 2, which rules out no fit.
    pub fn shortest_segment(self, values: usize) -> Self {
        Self { shortest: values.max(2), ..self }
    }

    /// Profiles the breaks at another level than 95%. Their intervals are exact at this one, and are
    /// scaled for others.
    pub fn level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }
}

impl Model for Segmented {
    type Fitted = Piecewise;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Piecewise>, Error> {
        self.estimate(design, data)
    }
}

/// The test of a straight line against one that breaks anywhere.
///
/// A line has no break to estimate, so the F of the best break does not follow the F distribution.
/// The p-value is Hotelling's (1939) bound for the greatest F along the way, from the exact length of
/// that way. With normal errors it is never too small, at any number of rows, and is sharp in the tail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BreakTest {
    /// The greatest F of a change in slope, over all its places.
    pub statistic: f64,
    /// The p-value.
    pub p_value: f64,
}

/// Where a line bends. Breaks are measured from an origin among the data, so that those between
/// timestamps keep their digits.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Bends {
    /// The column of the design.
    column: usize,
    origin: f64,
    /// In rising order.
    breaks: Vec<f64>,
}

impl Bends {
    /// Some columns, with so many more that are dense.
    fn widened(layout: &Layout, more: usize) -> Layout {
        let mut layout = layout.clone();
        (0..more).for_each(|_| layout.push(Storage::Dense, Origin::Given));
        layout
    }

    /// Adds a column for each break to a block of the design, from each row's distance past it.
    fn add(&self, layout: &Layout, block: &mut Block<'_>, value: impl Fn(usize, f64) -> f64) {
        let Some(place) = layout.dense_place(self.column) else { return };
        for (number, at) in self.breaks.iter().enumerate() {
            let values =
                block.dense[place].rounded().iter().map(|x| value(number, x - self.origin - at));
            block.dense.push(values.collect::<Vec<_>>().into());
        }
    }

    /// Adds the columns whose coefficients are the changes in slope.
    fn add_hinges(&self, layout: &Layout, block: &mut Block<'_>) {
        self.add(layout, block, |_, past| past.max(0.0));
    }

    /// Adds the derivatives in the breaks. A row at a break counts half on each side, so that
    /// reversing the predictor changes nothing.
    fn add_steps(&self, layout: &Layout, block: &mut Block<'_>, changes: &[f64]) {
        self.add(layout, block, |number, past| {
            -changes[number] * (f64::from(past > 0.0) + f64::from(past >= 0.0)) / 2.0
        });
    }
}

/// The parameters of a segmented [`Fit`]. Its coefficients are the formula's, the change in slope at
/// each break (`U1.x`, …), and the breaks (`psi1.x`, …).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Piecewise {
    bends: Bends,
    /// Of the design's columns and the hinges.
    solution: LeastSquares,
    tangent: Tangent,
    shortest: usize,
    /// The least residual sum of squares with no break, with one, and so on as far as was searched.
    squares: Vec<f64>,
    was_chosen: bool,
    /// A level, and the ends of each break's profile interval at it.
    profile: Option<(f64, Vec<[f64; 2]>)>,
    /// The angle that a hinge's residual on the design turns through as its break crosses the data.
    path_length: f64,
}

impl Fit<Piecewise> {
    /// The profile intervals, unless a robust covariance says that their assumptions fail.
    fn profile(&self) -> Option<(Level, Vec<Interval>)> {
        let (level, ends) =
            self.parameters.profile.as_ref().filter(|_| self.covariance().is_none())?;
        let intervals = ends.iter().map(|&[lower, upper]| Interval { lower, upper });
        Some((Level::new(*level).ok()?, intervals.collect()))
    }
}

impl Curved for Piecewise {
    fn tangent(&self) -> &Tangent {
        &self.tangent
    }

    fn linearize<'a>(
        fit: &Fit<Self>,
        rows: &'a Encoded<'_>,
    ) -> Result<(Values<'static>, Block<'a>), Error> {
        let (Self { bends, solution, .. }, layout) = (&fit.parameters, fit.design.layout());
        let mut block = rows.block.reweighted(rows.block.weights);
        bends.add_hinges(layout, &mut block);
        let means = solution.fitted(&Bends::widened(layout, bends.breaks.len()), &block)?;
        bends.add_steps(layout, &mut block, &solution.coefficients()[layout.width()..]);
        let offset = rows.offset.as_ref();
        Ok((offset.map(|offset| means.plus(offset, Precision::Extended)).unwrap_or(means), block))
    }
}

impl Fitted for Piecewise {
    const KIND: &'static str = "segmented";
    const IS_LEAST_SQUARES: bool = true;

    fn suits(&self, design: &DesignSpec) -> bool {
        let (layout, count) = (design.layout(), self.bends.breaks.len());
        let has = |basis: &regress_linalg::Basis, more| {
            basis.suits(layout) && basis.width() == layout.width() + more
        };
        has(self.solution.basis(), count)
            && has(&self.tangent.basis, 2 * count)
            && layout.dense_place(self.bends.column).is_some()
            && self.solution.basis().rank() >= count
            && self.squares.len() > count
            && count <= MOST_BREAKS
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (own, design) = (&fit.parameters, fit.design.names());
        let numbered = |prefix| {
            (1..=own.bends.breaks.len())
                .map(move |number| format!("{prefix}{number}.{}", fit.along()))
        };
        let names = design.iter().cloned().chain(numbered("U")).chain(numbered("psi"));
        let coefficients = own.solution.coefficients().into_iter().enumerate();
        let values = coefficients.map(|(column, value)| {
            if own.solution.basis().is_aliased(column) { f64::NAN } else { value }
        });
        let values: Vec<f64> = values.chain(fit.breaks()).collect();
        let wald =
            curved::estimates(fit, names.collect(), &values).without_tests_from(design.len());
        fit.profile()
            .into_iter()
            .fold(wald, |all, (level, own)| all.with_last_intervals(level, &own))
    }

    fn describe(fit: &Fit<Self>, level: Level, report: &mut Report) {
        report::describe(fit, level, report);
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        curved::predictions(fit, &[fit.parameters.solution.basis()], data, (kind, level))
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        curved::residuals(fit, data)
    }

    /// Resampling needs only the estimates, so the breaks are not profiled.
    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        let model = Segmented::new().along(fit.along()).shortest_segment(fit.parameters.shortest);
        Segmented { level: None, ..model }
            .breaks(fit.parameters.bends.breaks.len())
            .estimate(fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        Ok(curved::information(fit))
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        curved::scores(fit, rows)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        curved::means(fit, rows)
    }

    fn own_layout(fit: &Fit<Self>) -> Option<Layout> {
        Some(Bends::widened(fit.design.layout(), 2 * fit.parameters.bends.breaks.len()))
    }

    fn regressors<'a>(fit: &Fit<Self>, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        Ok(Self::linearize(fit, rows)?.1)
    }
}
