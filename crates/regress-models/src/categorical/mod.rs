//! Models for one outcome of several categories: multinomial, and ordered.

mod estimate;
mod kernel;
mod maximize;
mod predict;
mod proportional;
mod report;
mod separation;
mod structure;

use std::sync::Arc;

pub(crate) use estimate::{count_categories, has_fractional_weights};
pub(crate) use maximize::{Likelihood, thresholds};
pub use proportional::ProportionalOdds;
use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Interpretation, Role, Weights};
use regress_inference::report::Report;
use regress_inference::{Estimates, Level};
use serde::{Deserialize, Serialize};
pub(crate) use structure::{Kind, Structure, Terms};

use crate::equations::{Equations, Selector};
use crate::{
    Contrast, Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals,
    Scores,
};

/// Multinomial logit: the log-odds of each category against a baseline are linear.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Model, Multinomial};
///
/// let trips = Table::new()
///     .with("km", [1.0, 2.0, 4.0, 2.0, 5.0, 9.0, 3.0, 8.0, 12.0])?
///     .with("mode", ["walk", "walk", "walk", "bus", "bus", "bus", "car", "car", "car"])?;
/// let fit = Multinomial::new().baseline("walk").fit("mode ~ km", &trips)?;
/// assert!(fit.coefficient("car:km")?.estimate() > 0.0);
///
/// let predictions = fit.predict(&trips)?;
/// assert_eq!(predictions.likeliest(0), Some("walk"));
/// assert_eq!(predictions.probabilities(0).len(), 3);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Multinomial {
    baseline: Option<String>,
    weights: Option<Weights>,
}

impl Multinomial {
    /// The model whose baseline is the first category.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compares the other categories with this one.
    pub fn baseline(self, category: impl Into<String>) -> Self {
        Self { baseline: Some(category.into()), ..self }
    }
}

impl Model for Multinomial {
    type Fitted = Categorical;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        Interpretation { baseline: self.baseline.clone(), ..Role::Categories.into() }
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Categorical>, Error> {
        estimate::fit(Kind::Multinomial, design, data)
    }
}

/// Ordered logit or probit: P(Y ≤ j) = F(thresholdⱼ − x′β).
///
/// Numbers are in their own order. Text needs its order stated, here or in the formula with
/// `factor(y, levels = c(…))`.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Model, Ordered};
///
/// let trial = Table::new()
///     .with("dose", [1.0, 2.0, 4.0, 2.0, 5.0, 9.0, 3.0, 8.0, 12.0])?
///     .with("relief", ["none", "none", "none", "some", "some", "some", "full", "full", "full"])?;
/// let fit = Ordered::logit().levels(["none", "some", "full"]).fit("relief ~ dose", &trial)?;
/// assert_eq!(fit.estimates().names(), ["dose", "none|some", "some|full"]);
/// assert!(fit.proportional_odds().p_value() > 0.05);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ordered {
    kind: Kind,
    levels: Option<Vec<String>>,
    weights: Option<Weights>,
}

impl Ordered {
    /// Ordered logit, the model of proportional odds.
    pub fn logit() -> Self {
        Self { kind: Kind::OrderedLogit, levels: None, weights: None }
    }

    /// Ordered probit.
    pub fn probit() -> Self {
        Self { kind: Kind::OrderedProbit, ..Self::logit() }
    }

    /// States the order of the categories, lowest first.
    pub fn levels(self, levels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { levels: Some(levels.into_iter().map(Into::into).collect()), ..self }
    }
}

impl Model for Ordered {
    type Fitted = Categorical;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn interpretation(&self) -> Interpretation {
        let orders = self.levels.iter().map(|levels| (None, levels.clone())).collect();
        Interpretation { orders, ..Role::Categories.into() }
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Categorical>, Error> {
        estimate::fit(self.kind, design, data)
    }
}

/// The parameters of a multinomial or an ordered [`Fit`].
///
/// It predicts every category's probability. Its fitted value at a row is the probability of the
/// category that the row has, and its residual is 1 less that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Categorical {
    kind: Kind,
    /// An ordered model keeps the intercept, and holds its first threshold at zero instead.
    equations: Equations,
    /// The ways to the maximum, if separation puts it at infinity.
    directions: Vec<separation::Direction>,
    /// The places among the estimates of those that go to infinity along them.
    unbounded: Vec<usize>,
    log_likelihood: f64,
    null_log_likelihood: Option<f64>,
    /// The statistic and the degrees of freedom of the score test.
    proportional_odds: Option<(f64, usize)>,
    iterations: usize,
}

fn categories(design: &DesignSpec) -> &[String] {
    design.response_columns().next().map_or(&[], |column| column.levels)
}

impl Categorical {
    fn structure(&self, design: &DesignSpec) -> Structure {
        Structure { kind: self.kind, categories: categories(design).len() }
    }

    /// The estimates that users see, each with its name.
    fn reported(&self, design: &DesignSpec) -> Vec<(String, Option<Selector>)> {
        let (equations, categories) = (&self.equations, categories(design));
        let selector = |equation, column| {
            (!equations.origin.is_aliased(column)).then(|| equations.selector(equation, column))
        };
        let columns = design.names().iter().enumerate();
        if self.kind == Kind::Multinomial {
            let equation = |(equation, category): (usize, &String)| {
                columns
                    .clone()
                    .map(|(column, name)| {
                        (format!("{category}:{name}"), selector(equation, column))
                    })
                    .collect::<Vec<_>>()
            };
            return categories[1..].iter().enumerate().flat_map(equation).collect();
        }
        let threshold = |(place, pair): (usize, &[String])| {
            let less_intercept =
                equations.selector(0, 0).into_iter().map(|(place, factor)| (place, -factor));
            let own = place.checked_sub(1).map(|place| equations.further_selector(place));
            (pair.join("|"), Some(less_intercept.chain(own.unwrap_or_default()).collect()))
        };
        let slopes = columns.skip(1).map(|(column, name)| (name.clone(), selector(0, column)));
        slopes.chain(categories.windows(2).enumerate().map(threshold)).collect()
    }
}

impl Fitted for Categorical {
    const KIND: &'static str = "categorical";

    fn suits(&self, design: &DesignSpec) -> bool {
        let structure = self.structure(design);
        structure.categories > 1
            && (self.kind == Kind::Multinomial || design.layout().has_constant())
            && self.equations.suits(design, structure.equations(), structure.thresholds())
            && self
                .directions
                .iter()
                .all(|direction| direction.vector.len() == self.equations.point.len())
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let Self { equations, unbounded, .. } = &fit.parameters;
        equations
            .under(fit)
            .estimates(fit.parameters.reported(&fit.design))
            .with_unbounded(unbounded)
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
        kind.check_for_probability()?;
        predict::predictions(fit, data, kind, level)
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        predict::residuals(fit, data)
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        estimate::fit(fit.parameters.kind, fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        Ok(Information { precision: fit.precision(), ..fit.parameters.equations.information() })
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        predict::scores(fit, rows)
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        predict::means(fit, rows)
    }

    fn places(fit: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        let (width, first) =
            (fit.design.names().len(), usize::from(fit.parameters.kind != Kind::Multinomial));
        (0..fit.parameters.equations.count)
            .map(|equation| fit.places_of(equation * width, first..width))
            .collect()
    }

    fn restricted_deviances(
        fit: &Fit<Self>,
        data: &dyn Source,
        restrictions: &[Vec<Contrast>],
    ) -> Result<Option<Vec<f64>>, Error> {
        estimate::deviances_under(fit, data, restrictions).map(Some)
    }
}
