//! Robust covariance: the inverse curvature on each side of the scores' own covariance.
//!
//! It is summed in the orthonormal coordinates of the curvature, and kept as a basis like the
//! model's own. So every test and interval that follows uses it, with no digits lost.

mod clusters;
mod meat;

use std::fmt;
use std::sync::Arc;

pub use clusters::cluster_codes;
pub use meat::LEVERAGE_ONE;
use regress_data::Source;
use regress_formula::Weights;
use regress_linalg::{Basis, symmetric};
use serde::{Deserialize, Serialize};

use crate::{Error, Fit, Fitted, Warning};

/// How the covariance of the estimates is estimated, in place of the model's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Covariance {
    /// White's sandwich, for rows that are independent but differ in variance.
    Hc0,
    /// The same times n / (n − k).
    Hc1,
    /// Each squared score over 1 − leverage.
    Hc2,
    /// Each over (1 − leverage)², which is the safest in small samples.
    Hc3,
    /// For rows that are related within the groups of one column, or of either of two.
    Clustered(Vec<String>),
    /// For rows in order of time that are related up to some lag apart, with Bartlett's weights.
    /// The default lag is ⌊4·(n/100)^(2/9)⌋.
    NeweyWest(Option<usize>),
}

impl Covariance {
    /// [`Self::Clustered`] by one or two columns.
    pub fn clustered(columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::Clustered(columns.into_iter().map(Into::into).collect())
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hc0 => f.write_str("HC0"),
            Self::Hc1 => f.write_str("HC1"),
            Self::Hc2 => f.write_str("HC2"),
            Self::Hc3 => f.write_str("HC3"),
            Self::Clustered(columns) => write!(f, "clustered by {}", columns.join(" and ")),
            Self::NeweyWest(None) => f.write_str("Newey-West"),
            Self::NeweyWest(Some(lags)) => write!(f, "Newey-West up to lag {lags}"),
        }
    }
}

/// A robust error under this share of the model's own is the rounding of a variance of zero.
pub(crate) const VANISHED: f64 = 1e-6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sandwich {
    pub(crate) covariance: Covariance,
    /// Its inverse is the covariance, with any dispersion.
    pub(crate) basis: Arc<Basis>,
    /// The fewest clusters that a column makes.
    pub(crate) clusters: Option<usize>,
    /// The places of the estimates whose variance the scores say nothing of.
    pub(crate) unknown: Vec<usize>,
}

impl<T: Fitted> Fit<T> {
    /// The same fit with a robust covariance, which every test and interval then uses. It is saved
    /// with the model.
    ///
    /// ```
    /// use regress_data::Table;
    /// use regress_models::{Covariance, Model, Ols};
    ///
    /// let table = Table::new()
    ///     .with("x", [1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?
    ///     .with("y", [1.0, 2.1, 2.8, 4.4, 4.1, 7.5])?;
    /// let fit = Ols::new().fit("y ~ x", &table)?;
    /// let robust = fit.clone().with_covariance(Covariance::Hc3, &table)?;
    /// assert!(robust.coefficient("x")?.std_error() > fit.coefficient("x")?.std_error());
    /// # Ok::<(), regress_models::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`], [`Error::LeverageOne`] for HC2 and HC3, [`Error::Clusters`], and
    /// [`Error::Unsupported`] if the model lacks what the estimator needs.
    pub fn with_covariance(
        self,
        covariance: Covariance,
        data: &impl Source,
    ) -> Result<Self, Error> {
        /// With fewer clusters, tests reject too often even on their own degrees of freedom.
        const FEW_CLUSTERS: usize = 20;
        T::check_for_sandwich(&self)?;
        let information = self.information()?;
        let (observations, rank) = (self.sample.observations, information.rank as f64);
        if observations <= rank || information.dispersion == Some(0.0) {
            return Err(Error::Unsupported(
                "the fit is exact, so it has no residuals to estimate a robust covariance from",
            ));
        }
        let (mut warnings, mut clusters) = (Vec::new(), None);
        let (covariance, mut meat, factor) = match covariance {
            Covariance::Hc0 => (covariance, meat::independent(&self, data, 0)?, 1.0),
            Covariance::Hc1 => (
                covariance,
                meat::independent(&self, data, 0)?,
                observations / (observations - rank),
            ),
            Covariance::Hc2 => (covariance, meat::independent(&self, data, 1)?, 1.0),
            Covariance::Hc3 => (covariance, meat::independent(&self, data, 2)?, 1.0),
            Covariance::NeweyWest(_)
                if matches!(self.design.weights(), Some(Weights::Frequency(_))) =>
            {
                return Err(Error::Unsupported(
                    "rows that have frequencies are not a series in time, which Newey-West needs",
                ));
            }
            Covariance::NeweyWest(lags) => {
                let lags = lags.unwrap_or((4.0 * (observations / 100.0).powf(2.0 / 9.0)) as usize);
                if lags as f64 >= observations {
                    return Err(Error::Unsupported("the lag must be less than the number of rows"));
                }
                (Covariance::NeweyWest(Some(lags)), meat::serial(&self, data, lags)?, 1.0)
            }
            Covariance::Clustered(ref columns) => {
                let (meat, count) = clusters::meat(&self, data, columns)?;
                clusters = Some(count);
                warnings.extend(
                    (count < FEW_CLUSTERS).then_some(Warning::FewClusters { clusters: count }),
                );
                (
                    covariance,
                    meat,
                    if T::IS_LEAST_SQUARES {
                        (observations - 1.0) / (observations - rank)
                    } else {
                        1.0
                    },
                )
            }
        };
        meat.iter_mut().flatten().for_each(|entry| *entry *= factor);
        if matches!(&covariance, Covariance::Clustered(columns) if columns.len() > 1)
            && is_indefinite(&meat)
        {
            meat = symmetric::of_root(&symmetric::root(&meat));
            warnings.push(Warning::IndefiniteCovariance);
        }
        let basis = Arc::new(information.basis.sandwiched(&meat)?);
        let mut robust = Sandwich { covariance, basis, clusters, unknown: Vec::new() };
        let fit = self.with_robust(None, Vec::new());
        let own = fit.estimates().std_errors().to_vec();
        let fit = fit.with_robust(Some(robust.clone()), Vec::new());
        let errors = fit.estimates().std_errors();
        robust.unknown =
            (0..own.len()).filter(|&place| errors[place] < VANISHED * own[place]).collect();
        if robust.unknown.len() == own.iter().filter(|error| !error.is_nan()).count() {
            return Err(Error::Unsupported(
                "the model fits the mean of every cluster, so none is left to show how clusters vary\n  help: cluster by smaller groups than the levels in the model",
            ));
        }
        let names = robust.unknown.iter().map(|&place| fit.estimates().names()[place].clone());
        let coefficients: Vec<_> = names.collect();
        warnings.extend(
            (!coefficients.is_empty()).then_some(Warning::UnknownVariance { coefficients }),
        );
        Ok(fit.with_robust(Some(robust), warnings))
    }
}

fn is_indefinite(matrix: &[Vec<f64>]) -> bool {
    /// A negative eigenvalue within this share of the greatest is rounding.
    const ROUNDING: f64 = 1e-12;
    let eigenvalues = symmetric::eigenvalues(matrix);
    eigenvalues
        .first()
        .zip(eigenvalues.last())
        .is_some_and(|(least, greatest)| *least < -ROUNDING * greatest.abs())
}
