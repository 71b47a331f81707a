//! The options of generalized linear models.

use clap::{Args, ValueEnum};
use regress_stats::prelude::*;

use crate::arguments::Fitting;
use crate::failure::Failure;

#[derive(Debug, Args)]
pub(crate) struct Correctable {
    #[command(flatten)]
    pub(crate) fitting: Fitting,
    /// Apply Firth's correction, which gives finite estimates under separation
    #[arg(long)]
    firth: bool,
}

impl Correctable {
    pub(crate) fn apply(&self, model: Glm) -> Glm {
        if self.firth { model.firth() } else { model }
    }
}

#[derive(Debug, Args)]
pub(crate) struct General {
    #[command(flatten)]
    pub(crate) rest: Correctable,
    /// The distribution of the response
    #[arg(long, ignore_case = true, default_value = "gaussian")]
    family: FamilyName,
    /// The link [default: the family's usual one]
    #[arg(long)]
    link: Option<LinkName>,
    /// The power of the mean that the Tweedie variance follows, such as 1.5
    #[arg(long)]
    power: Option<f64>,
}

impl General {
    pub(crate) fn model(&self) -> Result<Glm, Failure> {
        let family = match (self.family, self.power) {
            (FamilyName::Tweedie, Some(power)) => Family::Tweedie(power),
            (FamilyName::Tweedie, None) | (_, Some(_)) => {
                return Err(Failure::Usage("--family tweedie and --power go together".to_owned()));
            }
            (FamilyName::Gaussian, _) => Family::Gaussian,
            (FamilyName::Binomial, _) => Family::Binomial,
            (FamilyName::Poisson, _) => Family::Poisson,
            (FamilyName::Gamma, _) => Family::Gamma,
            (FamilyName::InverseGaussian, _) => Family::InverseGaussian,
            (FamilyName::QuasiBinomial, _) => Family::QuasiBinomial,
            (FamilyName::QuasiPoisson, _) => Family::QuasiPoisson,
            (FamilyName::NegativeBinomial, _) => Family::NegativeBinomial,
        };
        let link = self.link.map_or(family.default_link(), |name| match name {
            LinkName::Identity => Link::Identity,
            LinkName::Log => Link::Log,
            LinkName::Logit => Link::Logit,
            LinkName::Probit => Link::Probit,
            LinkName::Cloglog => Link::Cloglog,
            LinkName::Inverse => Link::Inverse,
            LinkName::InverseSquare => Link::InverseSquare,
            LinkName::Sqrt => Link::Sqrt,
        });
        Ok(self.rest.apply(Glm::new(family).link(link)))
    }
}

/// R's spellings work too.
#[derive(Clone, Copy, Debug, ValueEnum)]
enum FamilyName {
    Gaussian,
    Binomial,
    Poisson,
    Gamma,
    #[value(alias = "inverse.gaussian")]
    InverseGaussian,
    Tweedie,
    #[value(alias = "quasibinomial")]
    QuasiBinomial,
    #[value(alias = "quasipoisson")]
    QuasiPoisson,
    NegativeBinomial,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LinkName {
    Identity,
    Log,
    Logit,
    Probit,
    Cloglog,
    Inverse,
    #[value(alias = "1/mu^2")]
    InverseSquare,
    Sqrt,
}
