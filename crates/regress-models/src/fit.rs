//! What every fitted model has.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use regress_data::{Columns, Source};
use regress_formula::{DesignMatrix, DesignSpec, Encoded, Purpose};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Coefficient, Distribution, Estimates, Level, Test};
use regress_linalg::{Basis, Block, Layout};
use serde::{Deserialize, Serialize};

use crate::examine::NO_SCORES;
use crate::sample::Sample;
use crate::sandwich::Sandwich;
use crate::{
    Contrast, Covariance, Error, Information, IntervalKind, Mean, Predictions, Residuals, Scores,
    Warning,
};

/// What a kind of model adds to a [`Fit`]. Users call these through the fit's own methods.
pub trait Fitted: Sized + Sync {
    /// The kind's name in JSON and on the command line.
    const KIND: &'static str;

    #[doc(hidden)]
    const IS_LEAST_SQUARES: bool = false;

    /// Whether parameters that were loaded belong with a design.
    #[doc(hidden)]
    fn suits(&self, design: &DesignSpec) -> bool;

    #[doc(hidden)]
    fn estimates(fit: &Fit<Self>) -> Estimates;

    /// Adds the title, and whatever follows the table of coefficients.
    #[doc(hidden)]
    fn describe(fit: &Fit<Self>, level: Level, report: &mut Report);

    #[doc(hidden)]
    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error>;

    #[doc(hidden)]
    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error>;

    #[doc(hidden)]
    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error>;

    #[doc(hidden)]
    fn information(_: &Fit<Self>) -> Result<Information, Error> {
        Err(NO_SCORES)
    }

    #[doc(hidden)]
    fn scores(_: &Fit<Self>, _: &Encoded<'_>) -> Result<Scores, Error> {
        Err(NO_SCORES)
    }

    #[doc(hidden)]
    fn means(_: &Fit<Self>, _: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        Err(Error::Unsupported("this model has no marginal effects"))
    }

    /// The layout of the [regressors](Fit::regressors), unless they are the design's columns.
    #[doc(hidden)]
    fn own_layout(_: &Fit<Self>) -> Option<Layout> {
        None
    }

    #[doc(hidden)]
    fn regressors<'a>(_: &Fit<Self>, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        Ok(rows.block.reweighted(rows.block.weights))
    }

    /// A basis and a dispersion that give the covariance in use.
    #[doc(hidden)]
    fn covariance_basis(fit: &Fit<Self>) -> Result<(Arc<Basis>, f64), Error> {
        let own = Self::information(fit)?;
        let (basis, dispersion) = fit.uncertainty(&own.basis, own.dispersion.unwrap_or(1.0));
        Ok((basis.clone(), dispersion))
    }

    /// Refuses a robust covariance where the scores do not define the estimates.
    #[doc(hidden)]
    fn check_for_sandwich(_: &Fit<Self>) -> Result<(), Error> {
        Ok(())
    }

    /// By default the estimates start with those of the design's columns.
    #[doc(hidden)]
    fn places(fit: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        vec![fit.places_of(0, 0..fit.design.names().len())]
    }

    #[doc(hidden)]
    fn restricted_deviances(
        _: &Fit<Self>,
        _: &dyn Source,
        _: &[Vec<Contrast>],
    ) -> Result<Option<Vec<f64>>, Error> {
        Ok(None)
    }
}

/// A fitted model. It displays as a summary, and holds none of the rows that it was fitted to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>", bound(deserialize = "T: Fitted + Deserialize<'de>"))]
pub struct Fit<T> {
    pub(crate) design: Arc<DesignSpec>,
    pub(crate) sample: Sample,
    warnings: Vec<Warning>,
    pub(crate) parameters: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) robust: Option<Sandwich>,
    #[serde(skip)]
    estimates: OnceLock<Estimates>,
}

#[derive(Deserialize)]
struct Unchecked<T> {
    design: Arc<DesignSpec>,
    sample: Sample,
    warnings: Vec<Warning>,
    parameters: T,
    robust: Option<Sandwich>,
}

impl<T: Fitted> TryFrom<Unchecked<T>> for Fit<T> {
    type Error = &'static str;

    fn try_from(
        Unchecked { design, sample, warnings, parameters, robust }: Unchecked<T>,
    ) -> Result<Self, Self::Error> {
        let suits = parameters.suits(&design);
        let is_alike = |own: &Basis, robust: &Basis| {
            (own.width(), own.has_constant()) == (robust.width(), robust.has_constant())
                && (0..own.width())
                    .all(|column| own.is_aliased(column) == robust.is_aliased(column))
        };
        suits
            .then(|| Self { robust, ..Self::new(design, sample, warnings, parameters) })
            .filter(|fit| {
                fit.robust.as_ref().is_none_or(|robust| {
                    T::information(fit).is_ok_and(|own| is_alike(&own.basis, &robust.basis))
                })
            })
            .ok_or("the parameters do not match the formula")
    }
}

impl<T: Fitted> Fit<T> {
    pub(crate) fn new(
        design: Arc<DesignSpec>,
        sample: Sample,
        warnings: Vec<Warning>,
        parameters: T,
    ) -> Self {
        Self { design, sample, warnings, parameters, robust: None, estimates: OnceLock::new() }
    }

    pub(crate) fn with_warning(mut self, warning: Warning) -> Self {
        self.warnings.push(warning);
        self
    }

    /// The same with a robust covariance or its own, and with warnings in place of any about it before.
    pub(crate) fn with_robust(mut self, robust: Option<Sandwich>, warnings: Vec<Warning>) -> Self {
        self.warnings.retain(|warning| {
            !matches!(
                warning,
                Warning::FewClusters { .. }
                    | Warning::IndefiniteCovariance
                    | Warning::UnknownVariance { .. }
            )
        });
        self.warnings.extend(warnings);
        Self { robust, estimates: OnceLock::new(), ..self }
    }

    /// The robust covariance that was chosen, if the fit does not use its own.
    pub fn covariance(&self) -> Option<&Covariance> {
        self.robust.as_ref().map(|robust| &robust.covariance)
    }

    /// A basis and a dispersion whose product with its inverse is the covariance in use, given the
    /// model's own.
    pub(crate) fn uncertainty<'a>(
        &'a self,
        basis: &'a Arc<Basis>,
        dispersion: f64,
    ) -> (&'a Arc<Basis>, f64) {
        self.robust.as_ref().map_or((basis, dispersion), |robust| (&robust.basis, 1.0))
    }

    /// The number of standard errors on each side of a prediction.
    pub(crate) fn critical_value(&self, kind: IntervalKind, level: Level) -> f64 {
        let estimates = self.estimates();
        match kind {
            IntervalKind::Simultaneous => estimates.simultaneous_critical_value(
                level,
                self.coefficients()
                    .filter(|coefficient| coefficient.statistic().is_finite())
                    .count(),
            ),
            _ => level.critical_value(estimates.distribution()),
        }
    }

    /// Under a robust covariance, Wald's test that every coefficient but the intercepts is zero.
    pub(crate) fn robust_null_test(&self) -> Option<Test> {
        let first = usize::from(self.design.layout().has_constant());
        self.robust.as_ref().map(|_| {
            self.estimates().test_of(
                self.places().iter().flat_map(|places| &places[first..]).flatten().copied(),
            )
        })
    }

    /// What the null model is tested by.
    pub(crate) fn null_test_name(&self) -> &'static str {
        if self.robust.is_some() { "Wald" } else { "Likelihood ratio" }
    }

    /// Says where the standard errors come from: `own`, unless they are robust.
    pub(crate) fn error_note(&self, own: &str) -> String {
        let Some(Sandwich { covariance, clusters, .. }) = &self.robust else {
            return own.to_owned();
        };
        let clusters = clusters
            .map_or(String::new(), |count| format!(", with t on {} df", count.saturating_sub(1)));
        format!(
            "Standard errors are robust ({covariance}), and every test and interval is Wald's with them{clusters}."
        )
    }

    /// The places of an equation's estimates, which start at `first` and belong to some columns.
    pub(crate) fn places_of(
        &self,
        first: usize,
        columns: impl IntoIterator<Item = usize>,
    ) -> Vec<Option<usize>> {
        let mut places = vec![None; self.design.names().len()];
        for (column, (place, coefficient)) in
            columns.into_iter().zip(self.coefficients().enumerate().skip(first))
        {
            places[column] = (!coefficient.is_aliased()).then_some(place);
        }
        places
    }

    /// Whether another fit has the same rows, response and weights, so that the two can be compared.
    pub fn has_rows_of<U>(&self, other: &Fit<U>) -> bool {
        self.sample.has_rows_of(&other.sample)
    }

    /// The formula, as it was written.
    pub fn formula(&self) -> &str {
        self.design.formula()
    }

    /// The columns of the model, with all that they learned from the training data.
    pub fn design(&self) -> &Arc<DesignSpec> {
        &self.design
    }

    /// The number of rows used, or the sum of their frequencies.
    pub fn observations(&self) -> usize {
        self.sample.observations as usize
    }

    /// Each numeric predictor, with the range that it had in the training data.
    pub fn ranges(&self) -> Vec<(&str, RangeInclusive<f64>)> {
        let names = self.design.numeric_predictors().map(|(name, _)| name);
        names.zip(self.sample.ranges().iter().cloned()).collect()
    }

    /// What to know before using the results.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// All the coefficients, with their standard errors and covariance.
    pub fn estimates(&self) -> &Estimates {
        self.estimates.get_or_init(|| {
            let estimates = T::estimates(self);
            let Some(Sandwich { clusters, unknown, .. }) = &self.robust else { return estimates };
            let of_clusters =
                clusters.map(|count| Distribution::StudentT { df: count as f64 - 1.0 });
            let distribution = of_clusters.unwrap_or(estimates.distribution());
            estimates.with_distribution(distribution).without_errors(unknown)
        })
    }

    /// Every coefficient in order, aliased ones included.
    pub fn coefficients(&self) -> impl ExactSizeIterator<Item = Coefficient<'_>> {
        self.estimates().iter()
    }

    /// The coefficient of a name, such as `"(Intercept)"`, `"x"` or `"groupb"`.
    ///
    /// # Errors
    ///
    /// [`Error::Inference`] if there is none of that name, or it is aliased.
    pub fn coefficient(&self, name: &str) -> Result<Coefficient<'_>, Error> {
        Ok(self.estimates().get(name)?)
    }

    /// Predicts the mean at each row of some data, with its 95% confidence interval.
    ///
    /// # Errors
    ///
    /// If the data lack a predictor, or have a level that the model does not know or a value that
    /// a transform makes infinite. A missing value is no error: its prediction is missing.
    pub fn predict(&self, data: &impl Source) -> Result<Predictions, Error> {
        T::predict(self, data, IntervalKind::Confidence, Level::default())
    }

    /// As [`Self::predict`], with a chosen kind of interval and level.
    ///
    /// # Errors
    ///
    /// Those of [`Self::predict`], and [`Error::Inference`] unless the level is between 0 and 1.
    pub fn predict_interval(
        &self,
        data: &impl Source,
        kind: IntervalKind,
        level: f64,
    ) -> Result<Predictions, Error> {
        T::predict(self, data, kind, Level::new(level)?)
    }

    /// As [`Self::predict`], for a model that was fitted to slices or to a matrix.
    ///
    /// # Errors
    ///
    /// Those of [`Self::predict`], and [`Error::TooManyColumns`] if there are columns to spare.
    pub fn predict_columns(&self, columns: &[&[f64]]) -> Result<Predictions, Error> {
        let expected = self.design.terms().len();
        if columns.len() > expected {
            return Err(Error::TooManyColumns { found: columns.len(), expected });
        }
        self.predict(&Columns::numbered(columns)?)
    }

    /// The fitted values and residuals of the training data, which must be given again.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted.
    pub fn residuals(&self, data: &impl Source) -> Result<Residuals, Error> {
        T::residuals(self, data)
    }

    /// The model's design matrix on the rows of some data that a fit would use.
    ///
    /// # Errors
    ///
    /// If the data do not suit the design.
    pub fn design_matrix(&self, data: &impl Source) -> Result<DesignMatrix, Error> {
        Ok(DesignMatrix::encode(&self.design, data, Purpose::Fit)?)
    }

    /// The same as a table of results, whose rows are counted from 1.
    ///
    /// # Errors
    ///
    /// Those of [`Self::design_matrix`].
    pub fn design_table(&self, data: &impl Source) -> Result<ResultTable, Error> {
        let matrix = self.design_matrix(data)?;
        let table = ResultTable::new("design", "Design matrix").row_numbers(matrix.rows());
        let columns = matrix.names().iter().zip(matrix.columns());
        Ok(columns.fold(table, |table, (name, values)| {
            table.numbers(name, name, Style::Estimate, values.iter().copied())
        }))
    }

    /// The summary, for any output format, with intervals and critical values at a level.
    pub fn report(&self, level: Level) -> Report {
        let mut report = self.sample.report(self.design.weights(), &self.warnings);
        let identity = [("model", T::KIND), ("formula", self.formula())];
        report
            .properties
            .splice(..0, identity.map(|(key, text)| (key, Property::Text(text.to_owned()))));
        report.properties.extend(
            self.covariance()
                .map(|covariance| ("covariance_type", Property::Text(covariance.to_string()))),
        );
        report.sections.push(Section::Table(self.estimates().table(level)));
        T::describe(self, level, &mut report);
        let references: Vec<_> = self
            .design
            .reference_levels()
            .map(|(factor, level)| format!("{factor} = {level}"))
            .collect();
        if !references.is_empty() {
            report.notes.push(format!("Reference levels: {}.", references.join(", ")));
        }
        report
    }
}

impl<T: Fitted> fmt::Display for Fit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report(Level::default()).fmt(f)
    }
}
