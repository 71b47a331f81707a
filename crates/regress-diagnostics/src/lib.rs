//! What can be asked of any fitted model: checks of its assumptions, the influence of its rows,
//! tests, marginal effects and resampling.
//!
//! Each is a method of [`Diagnostics`]. A fit keeps no rows, so most take its data again, and
//! refuse any other rows with [`Error::DifferentRows`].
//!
//! ```
//! use regress_data::Table;
//! use regress_diagnostics::Diagnostics;
//! use regress_models::{Model, Ols};
//!
//! let x = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
//! let table = Table::new().with("x", x)?.with("y", x.map(|x: f64| x * x + x.sin()))?;
//! let fit = Ols::new().fit("y ~ x", &table)?;
//! assert_eq!(fit.checks(&table)?[0].code, "curvature");
//! assert!(fit.test("x = 10")?.test().p_value() > 0.05);
//! # Ok::<(), regress_models::Error>(())
//! ```

mod anova;
mod assumptions;
mod comparison;
mod effects;
mod hypothesis;
mod influence;
mod inverse;
mod resampling;
mod standardized;

use std::borrow::Cow;

pub use anova::{TermRow, TermTable};
pub use assumptions::{Calibration, Check, Collinearity, Diagnosis, Inflation};
pub use comparison::Comparison;
pub use effects::Effects;
pub use hypothesis::Hypothesis;
pub use influence::Influence;
pub use inverse::{Crossing, Inverse, Inverting};
use regress_data::Source;
use regress_inference::report::Finding;
use regress_models::{AnovaType, AnyFit, Error, Fit, Fitted};
pub use resampling::{Bootstrap, CrossValidation, Resampling};
pub use standardized::Standardized;

/// The questions that every fit answers. A model that lacks what one needs gives
/// [`Error::Unsupported`].
pub trait Diagnostics {
    /// The fit in its tagged form.
    fn as_any(&self) -> Cow<'_, AnyFit>;

    /// The departures from the model's assumptions that are both significant at 1% and large enough
    /// to matter, each with its remedy. It takes one pass over the data.
    ///
    /// # Errors
    ///
    /// If these are not the rows that were fitted.
    fn checks(&self, data: &impl Source) -> Result<Vec<Finding>, Error> {
        assumptions::checks(&self.as_any(), data)
    }

    /// Every check that applies to the model, with its statistic.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`]. For several responses, diagnose each of `responses()`.
    fn diagnose(&self, data: &impl Source) -> Result<Diagnosis, Error> {
        Diagnosis::new(&self.as_any(), data, 1)
    }

    /// The same, with the Breusch–Godfrey test up to another lag than 1.
    ///
    /// # Errors
    ///
    /// Those of [`Self::diagnose`], and [`Error::Unsupported`] unless the lag is from 1 to 1,000.
    fn diagnose_up_to_lag(&self, data: &impl Source, lags: usize) -> Result<Diagnosis, Error> {
        Diagnosis::new(&self.as_any(), data, lags)
    }

    /// How much each row moves the fit.
    ///
    /// # Errors
    ///
    /// Those of [`Self::diagnose`].
    fn influence(&self, data: &impl Source) -> Result<Influence, Error> {
        Influence::new(&self.as_any(), data, true)
    }

    /// A test of each term: by F in a linear model, by likelihood ratio in a generalized linear or a
    /// categorical one, and by Wald's test in the others and under a robust covariance.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`] and of [`Fit::term_hypotheses`].
    fn term_table(&self, data: &impl Source, kind: AnovaType) -> Result<TermTable, Error> {
        TermTable::new(&self.as_any(), data, kind)
    }

    /// Estimates some functions of the coefficients by the delta method, and tests that all are
    /// zero. The text is a list such as `"a = b, c = 0"` or `"-x / (2 * I(x^2))"`.
    ///
    /// # Errors
    ///
    /// [`Error::Formula`] if the text is not such a list, and [`Error::Inference`] if it uses a
    /// coefficient that has no estimate.
    fn test(&self, text: &str) -> Result<Hypothesis, Error> {
        Hypothesis::new(&self.as_any(), text)
    }

    /// The values of a predictor at which the model predicts some responses, with intervals.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] unless the model has one mean and the settings leave one numeric
    /// predictor open, and those of a prediction.
    fn invert(&self, responses: &[f64], settings: &Inverting) -> Result<Inverse, Error> {
        Inverse::new(&self.as_any(), responses, settings)
    }

    /// The average over the rows of each predictor's effect on what the model predicts.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`].
    fn marginal_effects(&self, data: &impl Source) -> Result<Effects, Error> {
        Effects::new(&self.as_any(), data)
    }

    /// The coefficients for a standard deviation of each column.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`].
    fn standardized(&self, data: &impl Source) -> Result<Standardized, Error> {
        Standardized::new(&self.as_any(), data)
    }

    /// Fits the model to so many resamples of its rows, or of its clusters.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`], and [`Error::Resampling`] if over a tenth cannot be fitted.
    fn bootstrap(
        &self,
        data: &impl Source,
        resamples: usize,
        settings: Resampling<'_>,
    ) -> Result<Bootstrap, Error> {
        Bootstrap::new(&self.as_any(), data, resamples, settings)
    }

    /// Predicts each of so many random folds of the rows, or of the clusters, from the others.
    ///
    /// # Errors
    ///
    /// Those of [`Self::checks`], and [`Error::Resampling`] if a fold's fit fails.
    fn cross_validate(
        &self,
        data: &impl Source,
        folds: usize,
        settings: Resampling<'_>,
    ) -> Result<CrossValidation, Error> {
        CrossValidation::new(&self.as_any(), data, folds, settings)
    }
}

impl Diagnostics for AnyFit {
    fn as_any(&self) -> Cow<'_, AnyFit> {
        Cow::Borrowed(self)
    }
}

impl<T: Fitted + Clone> Diagnostics for Fit<T>
where
    Self: Into<AnyFit>,
{
    fn as_any(&self) -> Cow<'_, AnyFit> {
        Cow::Owned(self.clone().into())
    }
}

/// Displays some result types as their reports do.
macro_rules! display_reports {
    ($($kind:ty => ($($argument:expr)?)),* $(,)?) => {$(
        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.report($($argument)?).fmt(f)
            }
        }
    )*};
}
display_reports! {
    Bootstrap => (Default::default()),
    Comparison => (),
    CrossValidation => (),
    Diagnosis => (),
    Effects => (Default::default()),
    Hypothesis => (Default::default()),
    Inverse => (),
    Standardized => (Default::default()),
    TermTable => (),
}

/// Starts a report about a fit.
fn report_on(fit: &AnyFit, title: &str) -> regress_inference::report::Report {
    use regress_inference::report::{Property, Report};
    let covariance = fit.covariance().map(ToString::to_string);
    let mut properties = vec![
        ("formula", Property::Text(fit.formula().to_owned())),
        ("observations", Property::Count(fit.observations() as f64)),
    ];
    properties.extend(
        covariance.clone().map(|covariance| ("covariance_type", Property::Text(covariance))),
    );
    Report {
        title: format!("{title}: {}", fit.formula()),
        subtitle: format!(
            "{} observations{}",
            fit.observations(),
            covariance.map_or(String::new(), |kind| format!("; robust covariance, {kind}"))
        ),
        properties,
        ..Report::default()
    }
}
