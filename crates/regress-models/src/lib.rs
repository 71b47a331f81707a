//! Regression estimators and their fitted models.
//!
//! Settings and results are different types. A [`Model`], such as [`Ols`], holds settings. Fitting
//! it gives a [`Fit`], which keeps no training rows.
//!
//! ```
//! use regress_models::{Model, Ols};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.8]);
//! let fit = Ols::new().fit_columns(&[&x], &y)?;
//! assert!((fit.coefficient("x1")?.estimate() - 1.94).abs() < 1e-12);
//! # Ok::<(), regress_models::Error>(())
//! ```

mod any_fit;
mod categorical;
mod cells;
mod correlation;
mod curved;
mod custom;
mod dense;
mod equations;
mod error;
mod examine;
mod fit;
mod glm;
mod instrumental;
mod jet;
mod latent;
mod linear;
mod model;
mod multivariate;
mod nonlinear;
mod order;
mod penalized;
mod planes;
mod prediction;
mod quantile;
mod residuals;
mod resistant;
mod sample;
mod sandwich;
mod segmented;
mod solver;
mod summary;
mod terms;
mod warning;

pub use any_fit::AnyFit;
pub use categorical::{Categorical, Multinomial, Ordered, ProportionalOdds};
pub use correlation::Correlations;
pub use curved::Curved;
pub use custom::{Custom, MaximumLikelihood};
pub use error::Error;
pub use examine::{Examined, Information, Mean, MeanTerms, Scores};
pub use fit::{Fit, Fitted};
pub use glm::{Family, Generalized, Glm, Link, ResidualKind, TermTest};
pub use instrumental::{Instrumented, TwoStage};
pub use jet::Jet;
pub use latent::{Latent, LatentCorrelations, LatentPair, PairKind, Polychoric, Threshold};
pub use linear::{JointLinear, Linear, MultivariateOls, Ols};
pub use model::Model;
pub use multivariate::{JointProbit, MultivariateProbit};
pub use nonlinear::{Nls, Nonlinear, Search};
pub use penalized::{Penalized, Shrunk};
pub use prediction::{IntervalKind, Prediction, Predictions, Support};
pub use quantile::{Density, Quantile, Quantiles};
pub use residuals::Residuals;
pub use resistant::{MedianSlope, Psi, Resistant, Robust, TheilSen};
pub use sandwich::{Covariance, LEVERAGE_ONE, cluster_codes};
pub use segmented::{BreakTest, MOST_BREAKS, Piecewise, Segmented};
pub use summary::PseudoRSquared;
pub use terms::{AnovaType, Contrast, TermHypothesis};
pub use warning::Warning;
