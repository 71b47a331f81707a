//! The families: how the variance follows the mean, and which responses each can have.

use std::fmt;

use regress_formula::{DesignSpec, Encoded};
use regress_linalg::vector::vectorized;
use serde::{Deserialize, Serialize};

use super::Link;
use super::kernel::{Information, Kernel};
use crate::Error;
use crate::sample::numeric_response;
use crate::solver::Derivatives;

/// The distribution of the response in a generalized linear model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Constant variance.
    Gaussian,
    /// Successes in trials: 0 and 1, two labels, `cbind(successes, failures)`, or shares with the
    /// trials as weights.
    Binomial,
    /// Counts whose variance is their mean.
    Poisson,
    /// Positive amounts whose variance grows as mean².
    Gamma,
    /// Positive amounts whose variance grows as mean³.
    InverseGaussian,
    /// Amounts whose variance grows as this power of the mean, which is 0 or at least 1. Between 1
    /// and 2, they may be zero.
    Tweedie(f64),
    /// The binomial variance times an estimated dispersion.
    QuasiBinomial,
    /// The Poisson variance times an estimated dispersion.
    QuasiPoisson,
    /// Counts whose variance is mean + mean²/θ, with θ estimated.
    NegativeBinomial,
}

/// The variance of a response, as a function of its mean μ, before any dispersion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Variance {
    /// μ(1 − μ).
    Binomial,
    /// μ to a power.
    Power(f64),
    /// μ + μ²/θ.
    NegativeBinomial(f64),
}

impl Family {
    /// The link that the family has unless another is chosen, as in R. Tweedie's is the log.
    pub fn default_link(self) -> Link {
        match self {
            Self::Gaussian => Link::Identity,
            Self::Binomial | Self::QuasiBinomial => Link::Logit,
            Self::Gamma => Link::Inverse,
            Self::InverseGaussian => Link::InverseSquare,
            Self::Poisson | Self::QuasiPoisson | Self::NegativeBinomial | Self::Tweedie(_) => {
                Link::Log
            }
        }
    }

    /// Whether the dispersion is estimated. If not, it is 1.
    pub fn has_dispersion(self) -> bool {
        !matches!(self, Self::Binomial | Self::Poisson | Self::NegativeBinomial)
    }

    /// The variance function. Without a θ, the negative binomial's is Poisson's.
    pub(super) fn variance(self, theta: Option<f64>) -> Variance {
        match self {
            Self::Binomial | Self::QuasiBinomial => Variance::Binomial,
            Self::Gaussian => Variance::Power(0.0),
            Self::Poisson | Self::QuasiPoisson => Variance::Power(1.0),
            Self::Gamma => Variance::Power(2.0),
            Self::InverseGaussian => Variance::Power(3.0),
            Self::Tweedie(power) => Variance::Power(power),
            Self::NegativeBinomial => {
                theta.map_or(Variance::Power(1.0), Variance::NegativeBinomial)
            }
        }
    }

    /// Each row's −deviance / 2 under the default link, with its derivatives in the linear predictor.
    pub(crate) fn derive(self, responses: &[f64], predictors: &[f64], out: &mut Derivatives) {
        out.resize(responses.len());
        let kernel = Kernel { variance: self.variance(None), link: self.default_link() };
        kernel.derive(responses, predictors, Information::Expected, out);
    }

    /// Refuses a response whose columns do not suit the family.
    pub(crate) fn check_design(self, design: &DesignSpec) -> Result<(), Error> {
        if matches!(self, Self::Tweedie(power) if power != 0.0 && !(1.0..f64::INFINITY).contains(&power))
        {
            return Err(Error::Unsupported("a Tweedie power must be 0, or 1 or more"));
        }
        let levels: Vec<_> = design.response_columns().map(|column| column.levels.len()).collect();
        let (problem, help) = match (self.variance(None), &levels[..]) {
            (Variance::Binomial, [0 | 2] | [0, 0]) => return Ok(()),
            (Variance::Binomial, [count]) => (
                format!("has {count} categories, but a binomial model takes two"),
                "fit a multinomial or an ordered model, or compare one with the rest: I(y == \"label\") ~ x",
            ),
            (Variance::Binomial, [_, ..]) => (
                "is not cbind(successes, failures)".to_owned(),
                "give two columns of counts, or fit a multivariate probit to separate outcomes",
            ),
            _ => return numeric_response(design).map(drop),
        };
        Err(Error::UnsuitableResponse {
            response: design.response().unwrap_or_default().to_owned(),
            problem,
            help,
        })
    }

    /// Refuses a block that has a response that the family cannot have.
    pub(crate) fn check_rows(self, design: &DesignSpec, rows: &Encoded<'_>) -> Result<(), Error> {
        let (tiny, any) = (f64::MIN_POSITIVE, f64::INFINITY);
        let (range, is_whole, rule, help) = match (self, self.variance(None)) {
            (_, Variance::Binomial) if rows.response.len() == 2 => (
                0.0..=any,
                self == Self::Binomial,
                "must be counts",
                "the second column is the failures, not the total; for fractions, fit a quasi-binomial model",
            ),
            (Self::Binomial, _) if rows.precisions().is_none() => (
                0.0..=1.0,
                true,
                "must be 0 or 1",
                "for two other codes write factor(y); for shares give the trials as weights, or write cbind(successes, failures)",
            ),
            (_, Variance::Binomial) => (
                0.0..=1.0,
                false,
                "must be between 0 and 1",
                "for counts, write cbind(successes, failures)",
            ),
            (Self::Poisson | Self::NegativeBinomial, _) => (
                0.0..=any,
                true,
                "must be a count",
                "for a rate, fit the count with offset(log(exposure)); for other amounts, fit a quasi-Poisson model",
            ),
            (_, Variance::Power(0.0)) => return Ok(()),
            (_, Variance::Power(2.0..)) => (
                tiny..=any,
                false,
                "must be positive",
                "for amounts that may be zero, fit a Tweedie model with a power between 1 and 2",
            ),
            _ => (0.0..=any, false, "cannot be negative", "correct or remove that row"),
        };
        for values in rows.response.iter().map(|column| column.rounded()) {
            let is_bad = |&value: &f64| {
                (value < *range.start())
                    | (value > *range.end())
                    | (is_whole & (value.floor() != value))
            };
            let any_bad = vectorized(
                #[inline(always)]
                || values.iter().fold(false, |any, value| any | is_bad(value)),
            );
            if any_bad && let Some(row) = values.iter().position(is_bad) {
                let problem = format!("{rule}, but has {} at {}", values[row], rows.place(row));
                return Err(Error::UnsuitableResponse {
                    response: design.response().unwrap_or_default().to_owned(),
                    problem,
                    help,
                });
            }
        }
        Ok(())
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gaussian => "gaussian",
            Self::Binomial => "binomial",
            Self::Poisson => "poisson",
            Self::Gamma => "gamma",
            Self::InverseGaussian => "inverse-gaussian",
            Self::Tweedie(_) => "tweedie",
            Self::QuasiBinomial => "quasi-binomial",
            Self::QuasiPoisson => "quasi-poisson",
            Self::NegativeBinomial => "negative-binomial",
        })
    }
}
