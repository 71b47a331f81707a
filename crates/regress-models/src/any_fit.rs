//! A fit of any kind, for saving and for programs that learn the kind at run time.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded};
use regress_inference::report::{Report, ResultTable};
use regress_inference::{Estimates, Level, Likelihood, Variation};
use regress_linalg::{Block, Extended, Layout};
use serde::{Deserialize, Serialize};

use crate::{
    AnovaType, Categorical, Contrast, Covariance, Custom, Error, Examined, Fit, Fitted,
    Generalized, Information, Instrumented, IntervalKind, JointLinear, JointProbit, Latent, Linear,
    Mean, MedianSlope, Nonlinear, Piecewise, Predictions, Quantiles, Residuals, Resistant, Scores,
    Shrunk, TermHypothesis, Warning,
};

/// Declares [`AnyFit`] from the list of kinds, with its conversions and `each!` to dispatch on it.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident),* $(,)?) => {
        /// A [`Fit`] of any kind. Convert with `into` and `try_into`.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum AnyFit {
            $($(#[$doc])* $kind(Fit<$kind>),)*
        }

        macro_rules! each {
            ($any:expr, $fit:ident => $body:expr) => {
                match $any {
                    $(AnyFit::$kind($fit) => $body,)*
                }
            };
        }

        $(
            impl From<Fit<$kind>> for AnyFit {
                fn from(fit: Fit<$kind>) -> Self {
                    Self::$kind(fit)
                }
            }

            impl TryFrom<AnyFit> for Fit<$kind> {
                type Error = Error;

                fn try_from(any: AnyFit) -> Result<Self, Error> {
                    match any {
                        AnyFit::$kind(fit) => Ok(fit),
                        other => Err(Error::WrongKind { found: other.kind(), expected: $kind::KIND }),
                    }
                }
            }
        )*
    };
}

kinds! {
    /// Least squares.
    Linear,
    /// Least squares for several responses.
    JointLinear,
    /// A generalized linear model.
    Generalized,
    /// A multinomial or an ordered model.
    Categorical,
    /// A multivariate probit.
    JointProbit,
    /// A regression on polychoric correlations.
    Latent,
    /// The user's own likelihood.
    Custom,
    /// Nonlinear least squares.
    Nonlinear,
    /// A segmented regression.
    Piecewise,
    /// An M- or an MM-estimate.
    Resistant,
    /// The Theil–Sen line.
    MedianSlope,
    /// Quantile regression.
    Quantiles,
    /// Ridge, the lasso or the elastic net.
    Shrunk,
    /// Two-stage least squares.
    Instrumented,
}

/// Declares methods that every [`Fit`] has.
macro_rules! forward {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("See [`Fit::", stringify!($method), "`].")]
        pub fn $method(&self, $($argument: $kind),*) -> $output {
            each!(self, fit => fit.$method($($argument),*))
        }
    )*};
}

impl AnyFit {
    /// The kind's name, such as `"linear"`.
    pub fn kind(&self) -> &'static str {
        fn kind_of<T: Fitted>(_: &Fit<T>) -> &'static str {
            T::KIND
        }
        each!(self, fit => kind_of(fit))
    }

    forward! {
        formula() -> &str;
        design() -> &Arc<DesignSpec>;
        observations() -> usize;
        ranges() -> Vec<(&str, RangeInclusive<f64>)>;
        warnings() -> &[Warning];
        has_own_regressors() -> bool;
        layout() -> Cow<'_, Layout>;
        estimates() -> &Estimates;
        covariance() -> Option<&Covariance>;
        report(level: Level) -> Report;
        predict(data: &impl Source) -> Result<Predictions, Error>;
        predict_interval(data: &impl Source, kind: IntervalKind, level: f64) -> Result<Predictions, Error>;
        residuals(data: &impl Source) -> Result<Residuals, Error>;
        design_table(data: &impl Source) -> Result<ResultTable, Error>;
        information() -> Result<Information, Error>;
        scores(rows: &Encoded<'_>) -> Result<Scores, Error>;
        means(rows: &Encoded<'_>) -> Result<Vec<Mean>, Error>;
        derived(functions: Vec<(String, f64, Vec<Extended>)>) -> Result<Estimates, Error>;
        rows_used(data: &dyn Source) -> Result<Vec<usize>, Error>;
        places() -> Vec<Vec<Option<usize>>>;
        term_hypotheses(kind: AnovaType) -> Result<Vec<TermHypothesis>, Error>;
        restricted_deviances(data: &dyn Source, restrictions: &[Vec<Contrast>]) -> Result<Option<Vec<f64>>, Error>;
    }

    /// See [`Fit::with_covariance`], which lists the errors.
    pub fn with_covariance(
        self,
        covariance: Covariance,
        data: &impl Source,
    ) -> Result<Self, Error> {
        each!(self, fit => fit.with_covariance(covariance, data).map(Into::into))
    }

    /// See [`Fit::refit`], which lists the errors.
    pub fn refit(&self, data: &dyn Source) -> Result<Self, Error> {
        each!(self, fit => fit.refit(data).map(Into::into))
    }

    /// See [`Fit::examine`], which lists the errors.
    pub fn examine<R: Send>(
        &self,
        data: &dyn Source,
        map: impl Fn(Examined<'_>) -> Result<R, Error> + Sync,
        merge: impl FnMut(R) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        each!(self, fit => fit.examine(data, map, merge))
    }

    /// See [`Fit::regressors`], which lists the errors.
    pub fn regressors<'a>(&self, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        each!(self, fit => fit.regressors(rows))
    }

    /// The residual sum of squares, if the model is of one mean by least squares.
    pub fn residual_variation(&self) -> Option<Variation> {
        match self {
            Self::Linear(fit) => Some(fit.residual_variation()),
            Self::Nonlinear(fit) => Some(fit.residual_variation()),
            Self::Piecewise(fit) => Some(fit.residual_variation()),
            _ => None,
        }
    }

    /// See [`Fit::has_rows_of`].
    pub fn has_rows_of(&self, other: &Self) -> bool {
        each!(self, fit => each!(other, other => fit.has_rows_of(other)))
    }

    /// The likelihood, if the model has one.
    pub fn likelihood(&self) -> Option<Likelihood> {
        match self {
            Self::Linear(fit) => Some(fit.likelihood()),
            Self::JointLinear(fit) => Some(fit.likelihood()),
            Self::Generalized(fit) => fit.likelihood(),
            Self::Categorical(fit) => Some(fit.likelihood()),
            Self::JointProbit(fit) => Some(fit.likelihood()),
            Self::Custom(fit) => Some(fit.likelihood()),
            Self::Nonlinear(fit) => Some(fit.likelihood()),
            Self::Piecewise(fit) => Some(fit.likelihood()),
            _ => None,
        }
    }
}

impl fmt::Display for AnyFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        each!(self, fit => fit.fmt(f))
    }
}
