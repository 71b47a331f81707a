//! Maximum likelihood for a log-density that the user writes.

mod estimate;

use std::fmt;
use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded, Weights};
use regress_inference::report::{Report, Section};
use regress_inference::{Distribution, Estimates, Interval, Level, Likelihood};
use regress_linalg::{Basis, Extended};
use serde::{Deserialize, Serialize};

use crate::summary::{OBSERVED_INFORMATION, criteria};
use crate::{
    Error, Fit, Fitted, Information, IntervalKind, Jet, Mean, Model, Prediction, Predictions,
    Residuals, Scores,
};

/// Any model whose log-density depends on a linear predictor and a few more parameters.
///
/// The density takes the response and `N` [`Jet`]s: the linear predictor first, and then the others.
/// Returning NaN marks parameters that are not allowed. This fits errors that follow Student's t
/// with four degrees of freedom:
///
/// ```
/// use regress_models::{MaximumLikelihood, Model};
///
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [1.1, 1.9, 3.2, 3.9, 15.0, 6.1, 6.8]);
/// let model = MaximumLikelihood::new(["centre", "scale"], |y, [centre, scale]| {
///     -scale.ln() - 2.5 * (((y - centre) / scale).powi(2) / 4.0).ln_1p()
/// });
/// let fit = model.start(|mean, deviation| [mean, deviation]).fit_columns(&[&x], &y)?;
/// assert!(fit.coefficient("x1")?.interval(0.95)?.contains(1.0));
/// assert!(fit.coefficient("scale")?.estimate() < 0.5);
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone)]
pub struct MaximumLikelihood<const N: usize> {
    names: [String; N],
    density: Arc<Density<N>>,
    start: Arc<Start<N>>,
    weights: Option<Weights>,
}

type Density<const N: usize> = dyn Fn(f64, [Jet<N>; N]) -> Jet<N> + Send + Sync;
type Start<const N: usize> = dyn Fn(f64, f64) -> [f64; N] + Send + Sync;

impl<const N: usize> MaximumLikelihood<N> {
    /// A model from the names of its parameters and the log-density of one response. The search
    /// starts with the linear predictor at 0 and the others at 1, unless [`Self::start`] says more.
    pub fn new(
        names: [&str; N],
        log_density: impl Fn(f64, [Jet<N>; N]) -> Jet<N> + Send + Sync + 'static,
    ) -> Self {
        const { assert!(N > 0, "the first parameter is the linear predictor") };
        let start = |_, _| std::array::from_fn(|place| f64::from(place > 0));
        Self {
            names: names.map(str::to_owned),
            density: Arc::new(log_density),
            start: Arc::new(start),
            weights: None,
        }
    }

    /// Chooses the starting values from the response's mean and standard deviation.
    pub fn start(self, start: impl Fn(f64, f64) -> [f64; N] + Send + Sync + 'static) -> Self {
        Self { start: Arc::new(start), ..self }
    }
}

impl MaximumLikelihood<2> {
    /// Normal errors. The coefficients are those of least squares, and σ² is RSS / n.
    pub fn normal() -> Self {
        let density = |y: f64, [mean, sigma]: [Jet<2>; 2]| {
            -sigma.ln() - (((y - mean) / sigma).powi(2) + std::f64::consts::TAU.ln()) / 2.0
        };
        Self::new(["mean", "sigma"], density).start(|mean, deviation| [mean, deviation])
    }
}

impl<const N: usize> Model for MaximumLikelihood<N> {
    type Fitted = Custom;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Custom>, Error> {
        self.estimate(design, data)
    }
}

/// The parameters of a [`Fit`] of the user's own likelihood. It predicts the linear predictor, and
/// can be saved and loaded without the density.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Custom {
    /// Of the linear predictor, and then of the other parameters.
    names: Vec<String>,
    /// The coefficients in the basis's coordinates, and then the other parameters.
    point: Vec<Extended>,
    /// Of the observed information.
    basis: Arc<Basis>,
    /// Of the design, if it has aliased columns.
    aliasing: Option<Arc<Basis>>,
    log_likelihood: f64,
    /// A saved fit does not have it.
    #[serde(skip)]
    model: Option<Arc<dyn AnyDensity>>,
}

/// A [`MaximumLikelihood`] of any number of parameters.
trait AnyDensity: fmt::Debug + Send + Sync {
    fn refit(&self, design: Arc<DesignSpec>, data: &dyn Source) -> Result<Fit<Custom>, Error>;

    fn scores(&self, responses: &[f64], predictors: &[f64], point: &[Extended]) -> Scores;
}

impl<const N: usize> fmt::Debug for MaximumLikelihood<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MaximumLikelihood").field("names", &self.names).finish_non_exhaustive()
    }
}

impl Custom {
    fn model(&self) -> Result<&dyn AnyDensity, Error> {
        self.model
            .as_deref()
            .ok_or(Error::Unsupported("this needs the density, which a saved model does not have"))
    }
}

impl Fit<Custom> {
    /// The likelihood, which gives AIC and BIC.
    pub fn likelihood(&self) -> Likelihood {
        Likelihood {
            log_value: self.parameters.log_likelihood,
            parameters: self.parameters.basis.rank(),
            observations: self.sample.observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }

    fn predictors(&self, rows: &Encoded<'_>) -> Result<Vec<f64>, Error> {
        crate::solver::linear_predictors(
            &self.design,
            &self.parameters.basis,
            &self.parameters.point,
            rows,
        )
    }
}

impl Fitted for Custom {
    const KIND: &'static str = "maximum-likelihood";

    fn suits(&self, design: &DesignSpec) -> bool {
        self.basis.suits(design.layout())
            && self.basis.width() == self.point.len()
            && self.point.len() + 1 == design.names().len() + self.names.len()
            && self.aliasing.as_ref().is_none_or(|basis| basis.width() == design.names().len())
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let Self { names, point, basis, .. } = &fit.parameters;
        let names = fit.design.names().iter().chain(&names[1..]).cloned().collect();
        Estimates::new(
            names,
            basis.coefficients(point),
            fit.uncertainty(basis, 1.0).0.clone(),
            1.0,
            Distribution::Normal,
        )
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        report.title = format!("Maximum likelihood: {}", fit.formula());
        report.sections.push(Section::Statistics(criteria(Some(fit.likelihood())).into()));
        report.notes.push(format!("The formula's terms make up {}.", fit.parameters.names[0]));
        report.notes.push(fit.error_note(OBSERVED_INFORMATION));
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        if kind == IntervalKind::Prediction {
            return Err(Error::Unsupported(
                "a fit of your own likelihood predicts its linear predictor, which has only a confidence interval",
            ));
        }
        let (Self { basis, aliasing, .. }, critical) =
            (&fit.parameters, fit.critical_value(kind, level));
        let (basis, _) = fit.uncertainty(basis, 1.0);
        Predictions::gather(
            fit,
            (basis.precision(), aliasing.as_deref().as_slice()),
            data,
            (kind, level),
            |rows| {
                let errors =
                    basis.leverage(fit.design.layout(), &rows.block)?.into_iter().map(f64::sqrt);
                Ok(fit
                    .predictors(rows)?
                    .into_iter()
                    .zip(errors)
                    .map(|(eta, error)| {
                        Prediction::new(eta, error, Interval::around(eta, critical * error))
                    })
                    .collect())
            },
        )
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        fit.parameters.model()?.refit(fit.design.clone(), data)
    }

    fn information(fit: &Fit<Self>) -> Result<Information, Error> {
        let Self { basis, point, .. } = &fit.parameters;
        Ok(Information::single(basis, point, basis.rank()))
    }

    fn scores(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Scores, Error> {
        let responses = rows.response.first().ok_or(Error::NoResponse)?.rounded();
        Ok(fit.parameters.model()?.scores(responses, &fit.predictors(rows)?, &fit.parameters.point))
    }

    fn means(fit: &Fit<Self>, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        Ok(vec![Mean::linear(&fit.parameters.names[0], 0, fit.predictors(rows)?)])
    }

    fn residuals(_: &Fit<Self>, _: &dyn Source) -> Result<Residuals, Error> {
        Err(Error::Unsupported(
            "a fit of your own likelihood has no residuals, because its linear predictor need not be a mean",
        ))
    }
}
