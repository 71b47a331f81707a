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
mod correlation;
mod custom;
mod error;
mod fit;
mod glm;
mod linear;
mod model;
mod prediction;
mod residuals;
mod sample;
mod solver;
mod warning;

pub use any_fit::AnyFit;
pub use correlation::Correlations;
pub use custom::{Custom, Jet, MaximumLikelihood};
pub use error::Error;
pub use fit::{Fit, Fitted};
pub use glm::{Family, Generalized, Glm, Link, PseudoRSquared, ResidualKind, TermTest};
pub use linear::{Linear, Ols};
pub use model::Model;
pub use prediction::{IntervalKind, Prediction, Predictions, Support};
pub use residuals::Residuals;
pub use warning::Warning;
