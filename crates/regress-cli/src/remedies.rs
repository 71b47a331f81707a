//! The options of robust, quantile and penalized fits.

use clap::{Args, ValueEnum};
use regress_stats::prelude::*;

use crate::arguments::Fitting;
use crate::failure::Failure;

#[derive(Debug, Args)]
pub(crate) struct Resisting {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The estimator [default: mm, or m with --psi huber]
    #[arg(long, ignore_case = true)]
    method: Option<MethodName>,
    /// How a residual's pull is bounded [default: huber for m, bisquare for mm]
    #[arg(long, ignore_case = true)]
    psi: Option<PsiName>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum MethodName {
    /// Resists bad responses and bad predictors
    Mm,
    /// Resists only bad responses
    M,
    /// The median of the slopes of all pairs, for one predictor
    TheilSen,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum PsiName {
    /// It stops growing
    Huber,
    /// It falls to zero
    Bisquare,
}

impl Resisting {
    /// None for Theil and Sen's line.
    pub(crate) fn model(&self) -> Result<Option<Robust>, Failure> {
        use MethodName::{M, Mm, TheilSen};
        Ok(match (self.method, self.psi) {
            (None | Some(Mm), None | Some(PsiName::Bisquare)) => {
                Some(Robust::mm().seed(self.fitting.seed))
            }
            (Some(M), Some(PsiName::Bisquare)) => Some(Robust::m(Psi::Bisquare)),
            (None | Some(M), _) => Some(Robust::m(Psi::Huber)),
            (Some(TheilSen), None) => None,
            _ => {
                return Err(Failure::Usage(
                    "mm takes only --psi bisquare, and theil-sen no --psi".to_owned(),
                ));
            }
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct Tilted {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The quantiles, as shares between 0 and 1
    #[arg(long, value_name = "SHARE", value_delimiter = ',', default_value = "0.5")]
    tau: Vec<f64>,
    /// The method of the standard errors
    #[arg(long, value_name = "METHOD", default_value = "nid")]
    errors: DensityName,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum DensityName {
    /// Hendricks and Koenker's sandwich, from fits on each side
    Nid,
    /// Powell's sandwich, from a kernel on the residuals
    #[value(alias = "kernel")]
    Ker,
}

impl Tilted {
    pub(crate) fn model(&self) -> Quantile {
        Quantile::new(self.tau.iter().copied()).density(match self.errors {
            DensityName::Nid => Density::Difference,
            DensityName::Ker => Density::Kernel,
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct Shrinking {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// The kind of response
    #[arg(long, default_value = "linear")]
    family: FamilyName,
    /// Fit this λ, with no cross-validation
    #[arg(long, alias = "lambda", value_name = "LAMBDA", conflicts_with_all = ["folds", "one_se"])]
    penalty: Option<f64>,
    /// The number of folds
    #[arg(long, default_value_t = 10)]
    folds: usize,
    /// Choose the greatest penalty within a standard error of the least loss
    #[arg(long)]
    one_se: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Mixing {
    #[command(flatten)]
    pub(crate) rest: Shrinking,
    /// The lasso's share of the penalty, from 0 to 1
    #[arg(long, default_value_t = 0.5)]
    pub(crate) alpha: f64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FamilyName {
    #[value(alias = "gaussian")]
    Linear,
    #[value(alias = "binomial")]
    Logit,
    Poisson,
}

impl Shrinking {
    pub(crate) fn model(&self, alpha: f64) -> Penalized {
        let model = Penalized::elastic_net(alpha).folds(self.folds).seed(self.fitting.seed).family(
            match self.family {
                FamilyName::Linear => Family::Gaussian,
                FamilyName::Logit => Family::Binomial,
                FamilyName::Poisson => Family::Poisson,
            },
        );
        let model = self.penalty.into_iter().fold(model, Penalized::penalty);
        if self.one_se { model.one_standard_error() } else { model }
    }
}
