//! What a generalized linear fit says about itself.

use regress_inference::{Distribution, Likelihood, Test};

use super::kernel::Kernel;
use super::{Family, Generalized, Link};
use crate::{Fit, PseudoRSquared};

/// Statistics that are undefined are NaN.
impl Fit<Generalized> {
    /// The family.
    pub fn family(&self) -> Family {
        self.parameters.family
    }

    /// The link.
    pub fn link(&self) -> Link {
        self.parameters.link
    }

    /// Whether the estimates have Firth's correction.
    pub fn is_firths(&self) -> bool {
        self.parameters.is_firths
    }

    /// The negative binomial's θ, unless the counts were not overdispersed. It is also the last of
    /// the [estimates](Self::estimates), with its standard error and interval.
    pub fn theta(&self) -> Option<f64> {
        self.parameters.point.get(self.design.names().len()).map(|log| log.high.exp())
    }

    pub(super) fn kernel(&self) -> Kernel {
        Kernel { variance: self.family().variance(self.theta()), link: self.link() }
    }

    /// The number of coefficients that are not aliased.
    pub fn rank(&self) -> usize {
        self.parameters.aliasing.as_ref().map_or(self.design.names().len(), |basis| basis.rank())
    }

    /// The observations less the rank.
    pub fn residual_df(&self) -> f64 {
        self.sample.observations - self.rank() as f64
    }

    /// The rank, without any intercept.
    pub(super) fn model_df(&self) -> f64 {
        self.rank() as f64 - f64::from(self.design.layout().has_constant())
    }

    /// Twice the log-likelihood by which the fit falls short of a perfect one, before any dispersion.
    pub fn deviance(&self) -> f64 {
        self.parameters.deviance
    }

    /// The deviance of the model with only the intercept, if there is one, and the offset.
    pub fn null_deviance(&self) -> f64 {
        self.parameters.null_deviance.unwrap_or(f64::NAN)
    }

    /// The sum of the squared Pearson residuals.
    pub fn pearson_statistic(&self) -> f64 {
        self.parameters.pearson.unwrap_or(f64::INFINITY)
    }

    /// Pearson's statistic over its degrees of freedom, or 1 if the family fixes the dispersion.
    pub fn dispersion(&self) -> f64 {
        if self.family().has_dispersion() {
            self.pearson_statistic() / self.residual_df()
        } else {
            1.0
        }
    }

    /// The likelihood, which gives AIC and BIC. A dispersion or θ counts as a parameter. The quasi
    /// and Tweedie families have none.
    pub fn likelihood(&self) -> Option<Likelihood> {
        self.family().has_likelihood().then(|| Likelihood {
            log_value: self.parameters.log_likelihood.unwrap_or(f64::INFINITY),
            parameters: self.rank()
                + usize::from(self.family().has_dispersion() || self.theta().is_some()),
            observations: self.sample.observations,
            fingerprint: self.sample.fingerprint.outcome,
        })
    }

    /// A χ² statistic, before the dispersion, as a test: χ² if that is fixed, and F if it is estimated.
    pub(super) fn test_of(&self, statistic: f64, df: f64) -> Test {
        if self.family().has_dispersion() {
            Test::of_ratio(
                statistic / df,
                self.dispersion(),
                Distribution::F { df1: df, df2: self.residual_df() },
            )
        } else {
            Test::chi_squared(statistic, df)
        }
    }

    /// The likelihood-ratio test against the null model. For Firth's estimates, which do not
    /// maximize the likelihood, it is undefined: use [`Self::test_terms`]. Under a robust
    /// covariance it is Wald's.
    pub fn null_test(&self) -> Test {
        let fall = if self.parameters.is_firths {
            f64::NAN
        } else {
            self.null_deviance() - self.deviance()
        };
        self.robust_null_test().unwrap_or_else(|| self.test_of(fall, self.model_df()))
    }

    /// The pseudo-R² measures.
    pub fn pseudo_r_squared(&self) -> PseudoRSquared {
        let fitted = self
            .likelihood()
            .filter(|_| !self.family().has_dispersion())
            .map_or(f64::NAN, |likelihood| likelihood.log_value);
        PseudoRSquared::new(
            [self.deviance(), self.null_deviance()],
            fitted,
            self.sample.observations,
        )
    }
}
