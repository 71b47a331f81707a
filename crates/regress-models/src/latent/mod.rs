//! Correlations of the normal variables that ordinal ones are cut from, and regression on them.

mod correlations;
mod likelihood;
mod pair;
mod regression;
mod serial;
mod table;
mod variables;

use std::sync::Arc;

pub use correlations::LatentCorrelations;
pub use pair::{LatentPair, PairKind, Threshold};
use regress_data::Source;
use regress_formula::{DesignSpec, Interpretation, Role, Weights};
pub use regression::Latent;

use crate::{Error, Fit, Model};

/// Polychoric, polyserial and Pearson correlations, each pair by what its variables are, and linear
/// regression on their matrix.
///
/// A variable is ordinal if it is text, boolean or a `factor()`, or has at most ten values that are
/// all whole. Text of more than two categories needs its [order](Self::levels).
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Model, Polychoric};
///
/// let answers = Table::new()
///     .with("calm", [1, 1, 1, 2, 2, 2, 3, 3, 3])?
///     .with("happy", [1, 2, 3, 1, 2, 3, 1, 2, 3])?
///     .with("n", [30, 15, 5, 14, 40, 16, 4, 17, 33])?;
/// let model = Polychoric::new().frequencies("n");
/// let correlations = model.correlate(&answers, &["calm", "happy"])?;
/// let pair = correlations.pair("calm", "happy").unwrap();
/// assert!(pair.r > 0.6 && pair.normality.p_value() > 0.05);
///
/// let fit = model.fit("happy ~ calm", &answers)?;
/// assert!((fit.coefficient("calm")?.estimate() - pair.r).abs() < 1e-12);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Polychoric {
    /// Columns that are declared ordinal (true) or continuous.
    declared: Vec<(String, bool)>,
    orders: Vec<(String, Vec<String>)>,
    is_full: bool,
    is_pairwise: bool,
    weights: Option<Weights>,
}

impl Polychoric {
    /// The two-step estimator: thresholds from each variable alone, and then each correlation by
    /// maximum likelihood. It uses the rows that are complete in every variable.
    pub fn new() -> Self {
        Self::default()
    }

    /// Estimates each pair's correlation together with its thresholds.
    pub fn full_likelihood(self) -> Self {
        Self { is_full: true, ..self }
    }

    /// Uses for each pair all the rows that are complete in it. This is for [`Self::correlate`].
    pub fn pairwise(self) -> Self {
        Self { is_pairwise: true, ..self }
    }

    /// Treats a column of numbers as ordinal, with up to 100 values.
    pub fn ordinal(mut self, column: impl Into<String>) -> Self {
        self.declared.push((column.into(), true));
        self
    }

    /// Treats a column of numbers as continuous.
    pub fn continuous(mut self, column: impl Into<String>) -> Self {
        self.declared.push((column.into(), false));
        self
    }

    /// States the order of a column's categories, lowest first.
    pub fn levels(
        mut self,
        column: impl Into<String>,
        levels: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.orders.push((column.into(), levels.into_iter().map(Into::into).collect()));
        self
    }

    /// Correlates the named columns or, if none is named, all that hold numbers or have an order.
    ///
    /// # Errors
    ///
    /// If a column is unknown, constant or text without an order, or if there are fewer than two.
    pub fn correlate(
        &self,
        data: &impl Source,
        columns: &[&str],
    ) -> Result<LatentCorrelations, Error> {
        LatentCorrelations::new(self, data, columns)
    }

    fn method(is_full: bool) -> &'static str {
        if is_full { "full-likelihood" } else { "two-step" }
    }
}

impl Model for Polychoric {
    type Fitted = Latent;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        let orders =
            self.orders.iter().map(|(column, levels)| (Some(column.clone()), levels.clone()));
        Interpretation { orders: orders.collect(), ..Role::Variables.into() }
    }

    fn fit_design(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Latent>, Error> {
        regression::fit(self, design, data)
    }
}
