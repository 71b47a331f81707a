//! The Theil–Sen line.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{Coordinate, DesignSpec, Encoded, Weights};
use regress_inference::report::{Property, Report, Section};
use regress_inference::{Distribution, Estimates, Interval, Level};
use regress_linalg::Precision;
use serde::{Deserialize, Serialize};

use super::pairs::Pairs;
use crate::order::median;
use crate::summary::residual_df;
use crate::{Error, Fit, Fitted, IntervalKind, Model, Ols, Prediction, Predictions, Residuals};

/// The line whose slope is the median of the slopes of all pairs of rows, for one predictor. Up to 29%
/// of the rows can be bad. It holds the rows in memory, but never the pairs.
///
/// ```
/// use regress_models::{Model, TheilSen};
///
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0], [2.0, 4.0, 6.0, 8.0, 99.0]);
/// assert_eq!(TheilSen::new().fit_columns(&[&x], &y)?.estimates().values(), [0.0, 2.0]);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TheilSen {
    level: Level,
    weights: Option<Weights>,
}

impl TheilSen {
    /// With a 95% interval for the slope.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the slope's interval at another level. It is exact at this one, and is scaled for others.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

impl Model for TheilSen {
    type Fitted = MedianSlope;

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
    ) -> Result<Fit<MedianSlope>, Error> {
        if !is_line(&design) || design.weights().is_some() {
            return Err(Error::Unsupported(
                "Theil-Sen takes an intercept and one predictor, with no weights or offset\n  help: MM-estimation takes any formula",
            ));
        }
        let (linear, mut points) = (Ols::new().fit_design(design.clone(), data)?, Vec::new());
        if linear.rank() < 2 {
            let (column, problem) =
                (design.names()[1].clone(), "is constant, so no pair of rows has a slope");
            return Err(Error::UnsuitableVariable {
                column,
                problem,
                help: "use another predictor",
            });
        }
        let of_block = |rows: &Encoded<'_>| {
            predictor(rows)
                .iter()
                .zip(rows.response[0].rounded())
                .map(|(&x, &y)| [x, y])
                .collect::<Vec<_>>()
        };
        linear.examine(
            data,
            |examined| Ok(of_block(examined.rows)),
            |more| {
                points.extend(more);
                Ok(())
            },
        )?;
        let [x, y] =
            [0, 1].map(|axis| median(points.iter().map(|point| point[axis]).collect(), None));
        points.iter_mut().for_each(|point| *point = [point[0] - x, point[1] - y]);

        let mut pairs = Pairs::new(points.clone());
        let count = pairs.count;
        let slope = f64::midpoint(pairs.ranked((count - 1) / 2), pairs.ranked(count / 2));
        let height = y + median(points.iter().map(|[x, y]| y - slope * x).collect(), None);
        // Sen (1968): the slopes at which Kendall's statistic of the residuals is just significant.
        let variance = |rows: f64| rows * (rows - 1.0) * (2.0 * rows + 5.0) / 18.0;
        let deviation =
            (variance(points.len() as f64) - pairs.ties().map(variance).sum::<f64>()).sqrt();
        let outside =
            ((count as f64 - self.level.critical_value(Distribution::Normal) * deviation) / 2.0)
                .round();
        let ends = (outside >= 1.0)
            .then(|| [pairs.ranked(outside as u64 - 1), pairs.ranked(count - outside as u64)]);
        let own = MedianSlope { centre: x, height, slope, level: self.level.fraction(), ends };
        let warnings = linear.warnings().to_vec();
        Ok(Fit::new(design, linear.sample, warnings, own))
    }
}

fn is_line(design: &DesignSpec) -> bool {
    design.names().len() == 2 && design.layout().has_constant() && !design.has_offset()
}

fn predictor<'a>(rows: &'a Encoded<'_>) -> &'a [f64] {
    rows.coordinate(Coordinate::Column(1))
}

/// The parameters of a Theil–Sen [`Fit`]. The intercept is the median of y − slope · x. Only the slope
/// has an interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MedianSlope {
    /// The median of the predictor, and the line there.
    centre: f64,
    height: f64,
    slope: f64,
    /// The level of the slope's interval, and its ends if there are enough rows.
    level: f64,
    ends: Option<[f64; 2]>,
}

impl MedianSlope {
    fn fitted(&self, rows: &Encoded<'_>) -> Vec<f64> {
        predictor(rows).iter().map(|x| self.height + self.slope * (x - self.centre)).collect()
    }

    fn level(&self) -> Level {
        Level::new(self.level).unwrap_or_default()
    }
}

impl Fitted for MedianSlope {
    const KIND: &'static str = "theil-sen";

    fn suits(&self, design: &DesignSpec) -> bool {
        is_line(design)
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let own = &fit.parameters;
        let [lower, upper] = own.ends.unwrap_or([f64::NAN; 2]);
        let error = (upper - lower) / 2.0 / own.level().critical_value(Distribution::Normal);
        let values = vec![own.height - own.slope * own.centre, own.slope];
        Estimates::of_root(fit.design.names().clone(), values, vec![vec![f64::NAN], vec![error]])
            .with_last_intervals(own.level(), &[Interval { lower, upper }])
    }

    fn describe(fit: &Fit<Self>, level: Level, report: &mut Report) {
        report.title = format!("Robust regression (Theil-Sen): {}", fit.formula());
        report.properties[0].1 = Property::Text("robust".to_owned());
        report.properties.push(("method", Property::Text(Self::KIND.to_owned())));
        report.sections.push(Section::Statistics(vec![residual_df(fit.sample.observations - 2.0)]));
        let own = fit.parameters.level();
        let scaled = if own == level { String::new() } else { format!(", scaled from {own}") };
        report.notes.push(format!(
            "The slope is the median over all pairs of rows. Its interval is Sen's{scaled}, and its standard error is what that width implies. The intercept is the median of what the slope leaves."
        ));
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        Predictions::gather(fit, (Precision::Standard, &[]), data, (kind, level), |rows| {
            Ok(fit.parameters.fitted(rows).into_iter().map(Prediction::bare).collect())
        })
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        Residuals::of_fitted(fit, data, Precision::Standard, |rows| Ok(fit.parameters.fitted(rows)))
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        TheilSen::new().level(fit.parameters.level()).fit_design(fit.design.clone(), data)
    }
}
