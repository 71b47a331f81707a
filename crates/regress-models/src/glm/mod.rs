//! Generalized linear models, by maximum likelihood.

mod estimate;
mod family;
mod firth;
mod kernel;
mod link;
mod maximize;
mod negative_binomial;
mod predict;
mod refit;
mod report;
mod results;
mod saturated;
mod scores;
mod separation;
mod vector;

use std::sync::Arc;

pub use family::Family;
pub use link::Link;
pub use predict::ResidualKind;
pub use refit::TermTest;
use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Weights};
use regress_inference::report::Report;
use regress_inference::{Distribution, Estimates, Level};
use regress_linalg::{Basis, Extended};
pub(crate) use report::describe_event;
use serde::{Deserialize, Serialize};

use crate::{
    Contrast, Error, Fit, Fitted, Information, IntervalKind, Mean, Model, Predictions, Residuals,
    Scores,
};

/// A generalized linear model: a [`Family`] for the response and a [`Link`] for its mean.
///
/// ```
/// use regress_data::Table;
/// use regress_models::{Family, Glm, Link, Model};
///
/// let table = Table::new()
///     .with("dose", [1.0, 2.0, 3.0, 4.0])?
///     .with("dead", [1, 4, 9, 13])?
///     .with("alive", [19, 16, 11, 7])?;
/// let fit = Glm::logit().fit("cbind(dead, alive) ~ dose", &table)?;
/// assert!(fit.coefficient("dose")?.p_value() < 0.001);
///
/// let amounts = Glm::new(Family::Gamma).link(Link::Log).fit("dead ~ dose", &table)?;
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Glm {
    name: Name,
    family: Family,
    link: Link,
    is_firths: bool,
    weights: Option<Weights>,
}

/// What the model was asked for as, which is what its reports call it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Name {
    Logit,
    Probit,
    Poisson,
    NegativeBinomial,
    Glm,
}

impl Glm {
    /// A family, with its [default link](Family::default_link).
    pub fn new(family: Family) -> Self {
        Self {
            name: Name::Glm,
            family,
            link: family.default_link(),
            is_firths: false,
            weights: None,
        }
    }

    /// Logistic regression. It models the second of two levels: 1, true or "yes".
    pub fn logit() -> Self {
        Self { name: Name::Logit, ..Self::new(Family::Binomial) }
    }

    /// Probit regression.
    pub fn probit() -> Self {
        Self { name: Name::Probit, link: Link::Probit, ..Self::new(Family::Binomial) }
    }

    /// Poisson regression, with the log link.
    pub fn poisson() -> Self {
        Self { name: Name::Poisson, ..Self::new(Family::Poisson) }
    }

    /// Negative binomial regression, with the log link and θ estimated.
    pub fn negative_binomial() -> Self {
        Self { name: Name::NegativeBinomial, ..Self::new(Family::NegativeBinomial) }
    }

    /// The same family with another link.
    pub fn link(self, link: Link) -> Self {
        Self { name: if link == self.link { self.name } else { Name::Glm }, link, ..self }
    }

    /// Applies Firth's correction, which reduces bias and gives finite estimates under separation.
    /// It is for logit models, and for Poisson models with the log link.
    pub fn firth(self) -> Self {
        Self { is_firths: true, ..self }
    }
}

impl Model for Glm {
    type Fitted = Generalized;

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
    ) -> Result<Fit<Generalized>, Error> {
        estimate::fit(self, design, data)
    }
}

/// The parameters of a generalized linear [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generalized {
    name: Name,
    family: Family,
    link: Link,
    is_firths: bool,
    /// The coefficients in the basis's coordinates, and then ln θ if there is one.
    point: Vec<Extended>,
    /// Of the expected information.
    basis: Arc<Basis>,
    /// Of the design, if it has aliased columns.
    aliasing: Option<Arc<Basis>>,
    limits: Option<Box<separation::Limits>>,
    deviance: f64,
    /// These are absent where they are not finite.
    null_deviance: Option<f64>,
    pearson: Option<f64>,
    log_likelihood: Option<f64>,
    iterations: usize,
}

impl Fitted for Generalized {
    const KIND: &'static str = "glm";

    fn suits(&self, design: &DesignSpec) -> bool {
        let further = self.point.len().checked_sub(design.names().len());
        self.basis.suits(design.layout())
            && self.basis.width() == self.point.len()
            && further.is_some_and(|further| {
                further <= usize::from(self.family == Family::NegativeBinomial)
            })
            && self
                .aliasing
                .iter()
                .map(|basis| &**basis)
                .chain(self.limits.iter().map(|limits| &limits.basis))
                .all(|basis| basis.width() == design.names().len())
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let Self { family, point, basis, limits, .. } = &fit.parameters;
        let distribution = if family.has_dispersion() {
            Distribution::StudentT { df: fit.residual_df() }
        } else {
            Distribution::Normal
        };
        let mut names = fit.design.names().clone();
        if fit.theta().is_some() {
            names = names.iter().cloned().chain(["theta".to_owned()]).collect();
        }
        let (basis, dispersion) = fit.uncertainty(basis, fit.dispersion());
        let estimates = Estimates::new(
            names,
            basis.coefficients(point),
            basis.clone(),
            dispersion,
            distribution,
        );
        let estimates =
            estimates.with_unbounded(limits.as_ref().map_or(&[], |limits| &limits.columns));
        if fit.theta().is_some() { estimates.with_last_exponentiated() } else { estimates }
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
        predict::predictions(fit, data, kind, level)
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        predict::residuals(fit, data, ResidualKind::Response)
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        let &Self { name, family, link, is_firths, .. } = &fit.parameters;
        estimate::fit(
            &Glm { name, family, link, is_firths, weights: None },
            fit.design.clone(),
            data,
        )
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        let (Self { basis, point, family, .. }, precision) = (&fit.parameters, fit.precision());
        let dispersion = family.has_dispersion().then(|| fit.dispersion());
        Ok(Information { dispersion, precision, ..Information::single(basis, point, fit.rank()) })
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        scores::scores(fit, rows)
    }

    fn check_for_sandwich(fit: &Fit<Self>) -> Result<(), Error> {
        if fit.parameters.is_firths {
            return Err(Error::Unsupported(
                "Firth's estimates do not solve the score equations, so they have no robust covariance",
            ));
        }
        Ok(())
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        Ok(vec![scores::mean(fit, rows)?])
    }

    fn restricted_deviances(
        fit: &Fit<Self>,
        data: &dyn Source,
        restrictions: &[Vec<Contrast>],
    ) -> Result<Option<Vec<f64>>, Error> {
        fit.deviances_under(data, restrictions).map(Some)
    }
}
