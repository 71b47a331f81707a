//! A fit of any kind, for saving and for programs that learn the kind at run time.

use std::fmt;

use regress_data::Source;
use regress_inference::report::{Report, ResultTable};
use regress_inference::{Estimates, Level};
use serde::{Deserialize, Serialize};

use crate::{
    Categorical, Custom, Error, Fit, Fitted, Generalized, IntervalKind, JointProbit, Latent,
    Linear, Predictions, Residuals,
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
}

impl AnyFit {
    /// The kind's name, such as `"linear"`.
    pub fn kind(&self) -> &'static str {
        fn kind_of<T: Fitted>(_: &Fit<T>) -> &'static str {
            T::KIND
        }
        each!(self, fit => kind_of(fit))
    }

    /// See [`Fit::estimates`].
    pub fn estimates(&self) -> &Estimates {
        each!(self, fit => fit.estimates())
    }

    /// See [`Fit::report`].
    pub fn report(&self, level: Level) -> Report {
        each!(self, fit => fit.report(level))
    }

    /// See [`Fit::predict`].
    ///
    /// # Errors
    ///
    /// Those of [`Fit::predict`].
    pub fn predict(&self, data: &impl Source) -> Result<Predictions, Error> {
        each!(self, fit => fit.predict(data))
    }

    /// See [`Fit::predict_interval`].
    ///
    /// # Errors
    ///
    /// Those of [`Fit::predict_interval`].
    pub fn predict_interval(
        &self,
        data: &impl Source,
        kind: IntervalKind,
        level: f64,
    ) -> Result<Predictions, Error> {
        each!(self, fit => fit.predict_interval(data, kind, level))
    }

    /// See [`Fit::residuals`].
    ///
    /// # Errors
    ///
    /// Those of [`Fit::residuals`].
    pub fn residuals(&self, data: &impl Source) -> Result<Residuals, Error> {
        each!(self, fit => fit.residuals(data))
    }

    /// See [`Fit::design_table`].
    ///
    /// # Errors
    ///
    /// Those of [`Fit::design_table`].
    pub fn design_table(&self, data: &impl Source) -> Result<ResultTable, Error> {
        each!(self, fit => fit.design_table(data))
    }
}

impl fmt::Display for AnyFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        each!(self, fit => fit.fmt(f))
    }
}
