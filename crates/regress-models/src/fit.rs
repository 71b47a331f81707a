//! What every fitted model has.

use std::fmt;
use std::sync::{Arc, OnceLock};

use regress_data::{Columns, Source};
use regress_formula::{DesignMatrix, DesignSpec, Purpose};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Coefficient, Estimates, Level};
use serde::{Deserialize, Serialize};

use crate::sample::Sample;
use crate::{Error, IntervalKind, Predictions, Residuals, Warning};

/// What a kind of model adds to a [`Fit`]. Users call these through the fit's own methods.
pub trait Fitted: Sized {
    /// The kind's name in JSON and on the command line.
    const KIND: &'static str;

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
}

/// A fitted model. It displays as a summary, and holds none of the rows that it was fitted to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<T>", bound(deserialize = "T: Fitted + Deserialize<'de>"))]
pub struct Fit<T> {
    pub(crate) design: Arc<DesignSpec>,
    pub(crate) sample: Sample,
    warnings: Vec<Warning>,
    pub(crate) parameters: T,
    #[serde(skip)]
    estimates: OnceLock<Estimates>,
}

#[derive(Deserialize)]
struct Unchecked<T> {
    design: Arc<DesignSpec>,
    sample: Sample,
    warnings: Vec<Warning>,
    parameters: T,
}

impl<T: Fitted> TryFrom<Unchecked<T>> for Fit<T> {
    type Error = &'static str;

    fn try_from(
        Unchecked { design, sample, warnings, parameters }: Unchecked<T>,
    ) -> Result<Self, Self::Error> {
        let suits = parameters.suits(&design);
        suits
            .then(|| Self::new(design, sample, warnings, parameters))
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
        Self { design, sample, warnings, parameters, estimates: OnceLock::new() }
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

    /// What to know before using the results.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// All the coefficients, with their standard errors and covariance.
    pub fn estimates(&self) -> &Estimates {
        self.estimates.get_or_init(|| T::estimates(self))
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
