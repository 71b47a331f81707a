//! Robust regression: M- and MM-estimation, and the median of slopes.

mod errors;
mod estimate;
mod loss;
mod pairs;
mod reweigh;
mod search;
mod theil_sen;

use std::sync::Arc;

use loss::Loss;
pub use loss::Psi;
use regress_data::Source;
use regress_formula::{DesignSpec, Weights};
use regress_inference::report::{Property, Report, ResultTable, Section, Statistic, Style};
use regress_inference::{Estimates, Level};
use serde::{Deserialize, Serialize};
pub use theil_sen::{MedianSlope, TheilSen};

use crate::planes::Planes;
use crate::summary::{estimate, residual_df};
use crate::{Error, Fit, Fitted, IntervalKind, Model, Predictions, Residuals};

/// Reweighting converges linearly, in tens of steps as a rule.
const MOST_STEPS: usize = 5000;

/// A row of less weight is discounted. Its residual is then over about 2.6 scales.
const DISCOUNTED: f64 = 0.5;

/// Regression that outliers do not pull far. The fit holds the rows in memory while it is found.
///
/// ```
/// use regress_models::{Model, Robust};
///
/// let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 90.0];
/// let y = [1.1, 1.9, 3.2, 3.9, 5.1, 5.8, 7.1, 8.0, 2.0];
/// let fit = Robust::mm().fit_columns(&[&x], &y)?;
/// assert!(fit.coefficient("x1")?.interval(0.95)?.contains(1.0));
/// assert_eq!(fit.discounted(), (1, &[(8, 0.0)][..]));
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Robust {
    /// That of an M-estimate.
    psi: Option<Psi>,
    seed: u64,
    weights: Option<Weights>,
}

impl Robust {
    /// MM-estimation, the default. Up to half of the rows can be bad, in the response or in the
    /// predictors, and it is 95% efficient for normal errors.
    pub fn mm() -> Self {
        Self::default()
    }

    /// M-estimation from the least-squares fit. It resists bad responses, but follows a row whose
    /// predictors are far out.
    pub fn m(psi: Psi) -> Self {
        Self { psi: Some(psi), ..Self::default() }
    }

    /// Seeds the search that MM-estimation starts with. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Model for Robust {
    type Fitted = Resistant;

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
    ) -> Result<Fit<Resistant>, Error> {
        self.estimate(design, data)
    }
}

/// The parameters of an M- or an MM-estimate's [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resistant {
    planes: Planes,
    psi: Option<Psi>,
    seed: u64,
    scale: f64,
    /// At a scale of zero, the greatest residual that counts as zero too.
    rounding: f64,
    discounted: usize,
    /// The indexes and the weights of those of them that are furthest out.
    lightest: Vec<(usize, f64)>,
}

impl Resistant {
    fn weight(&self, residual: f64) -> f64 {
        if self.scale == 0.0 {
            return f64::from(residual.abs() <= self.rounding);
        }
        self.psi.map_or(Loss::OF_MM, Loss::of).weight(residual / self.scale)
    }
}

impl Fit<Resistant> {
    /// The robust estimate of the errors' standard deviation.
    pub fn scale(&self) -> f64 {
        self.parameters.scale
    }

    /// The observations less the rank.
    pub fn residual_df(&self) -> f64 {
        self.sample.observations - self.parameters.planes.basis.rank() as f64
    }

    /// The number of observations whose weight is below a half, and the index and the weight of the ten
    /// such rows that are furthest out.
    pub fn discounted(&self) -> (usize, &[(usize, f64)]) {
        (self.parameters.discounted, &self.parameters.lightest)
    }

    /// The residuals of the training data, with the weight from 0 to 1 that the fit gave each row.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted.
    pub fn row_weights(&self, data: &impl Source) -> Result<(Residuals, Vec<f64>), Error> {
        let planes = &self.parameters.planes;
        let weights = Residuals::gather(self, data, planes.basis.precision(), |rows| {
            let (fitted, responses) = (
                planes.fitted(0, &self.design, &rows)?,
                rows.response.first().ok_or(Error::NoResponse)?,
            );
            let root = |row: usize| rows.precisions().map_or(1.0, |own| own[row].sqrt());
            let residuals = responses.rounded().iter().zip(&fitted).enumerate();
            let weights = residuals
                .map(|(row, (own, fitted))| self.parameters.weight((own - fitted) * root(row)))
                .collect();
            Ok((fitted, weights))
        })?;
        Ok((self.residuals(data)?, weights.values().to_vec()))
    }

    /// The same as a table of results, whose rows are counted from 1.
    ///
    /// # Errors
    ///
    /// Those of [`Self::row_weights`].
    pub fn residual_table(&self, data: &impl Source) -> Result<ResultTable, Error> {
        let (residuals, weights) = self.row_weights(data)?;
        Ok(residuals.table().numbers("weight", "Weight", Style::Estimate, weights))
    }
}

impl Fitted for Resistant {
    const KIND: &'static str = "robust";

    fn suits(&self, design: &DesignSpec) -> bool {
        self.planes.suits(design) && self.planes.planes.len() == 1
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        fit.parameters.planes.estimates(fit.design.names().clone(), fit.residual_df())
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        let Self { psi, seed, scale, discounted, lightest, .. } = &fit.parameters;
        let (method, name) = (
            if psi.is_some() { "M" } else { "MM" },
            if *psi == Some(Psi::Huber) { "Huber" } else { "bisquare" },
        );
        report.title = format!("Robust regression ({method}, {name}): {}", fit.formula());
        report.properties.extend(
            [("method", method), ("psi", name)]
                .map(|(key, text)| (key, Property::Text(text.to_lowercase()))),
        );
        report.sections.push(Section::Statistics(vec![
            estimate("sigma", "Robust scale", *scale),
            Statistic::new("discounted", "Weights below 0.5", Style::Count, *discounted as f64),
            residual_df(fit.residual_df()),
        ]));
        let title = if lightest.len() < *discounted {
            "The rows discounted most"
        } else {
            "The rows discounted"
        };
        let (indexes, weights): (Vec<_>, Vec<_>) = lightest.iter().copied().unzip();
        let table = ResultTable::new("discounted", title).row_numbers(&indexes).numbers(
            "weight",
            "Weight",
            Style::Estimate,
            weights,
        );
        report.sections.extend((!lightest.is_empty()).then_some(Section::Table(table)));
        report.notes.push(match psi {
            Some(_) => "The scale is the median absolute residual over 0.6745, and standard errors are Huber's, for a constant variance. An M-estimate follows rows whose predictors are far out; MM does not.".to_owned(),
            None => format!("The scale is an S-estimate's, from a search with the seed {seed}. Standard errors are a sandwich that allows for unequal variances."),
        });
        report.notes.push(format!(
            "t tests are on {} df. --table residuals gives every row's weight.",
            fit.residual_df()
        ));
    }

    /// A prediction interval is for a new row that is no outlier.
    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        fit.parameters.planes.predictions(fit, data, (kind, level), (Vec::new(), fit.scale()))
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        fit.parameters.planes.residuals(fit, data)
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        Robust { psi: fit.parameters.psi, seed: fit.parameters.seed, weights: None }
            .estimate(fit.design.clone(), data)
    }
}
