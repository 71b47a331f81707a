//! Regression analysis: fast, accurate, and one interface for every kind of model.
//!
//! # Fit a formula
//!
//! ```
//! use regress_stats::prelude::*;
//!
//! let fit = Ols::new().fit("weight ~ height + I(height^3)", &datasets::women())?;
//! println!("{fit}");
//! let slope = fit.coefficient("height")?;
//! println!("{} ± {}, {}", slope.estimate(), slope.std_error(), slope.interval(0.95)?);
//! # assert_eq!(slope.interval(0.95)?.to_string(), "[-2.78271, -1.17957]");
//! # Ok::<(), regress_stats::Error>(())
//! ```
//!
//! # Fit slices, a matrix, a table or a file
//!
//! ```
//! use regress_stats::prelude::*;
//!
//! let (x, y) = (vec![1.0, 2.0, 3.0, 4.0, 5.0], vec![1.2, 1.9, 3.4, 3.9, 5.3]);
//! let line = Ols::new().fit_columns(&[&x], &y)?; // Nothing is copied.
//! let same = Ols::new().fit_matrix(&RowMajor::new(&x, 1)?, &y)?;
//! assert_eq!(line.estimates().values(), same.estimates().values());
//!
//! let table = Table::new().with("x", x)?.with("group", ["a", "b", "a", "b", "a"])?.with("y", y)?;
//! let lines = Ols::new().fit("y ~ x * group", &table)?;
//! let odds = Glm::logit().fit("group ~ x", &table)?;
//! # Ok::<(), regress_stats::Error>(())
//! ```
//!
//! ```no_run
//! # use regress_stats::prelude::*;
//! let claims = Csv::open("claims.csv")?; // Streamed: larger than memory is fine.
//! let rates = Glm::poisson().fit("claims ~ age + region + offset(log(years))", &claims)?;
//! # Ok::<(), regress_stats::Error>(())
//! ```
//!
//! The features `ndarray`, `nalgebra` and `faer` let [`Model::fit_matrix`] take those crates'
//! matrices, in either memory order. [`ReadOptions`] opens workbooks and Parquet files with the
//! features `xlsx` and `parquet`, and `arrow` adds record batches. [`Table::from_rows`] takes
//! whatever serde serializes.
//!
//! # Check a fit, and test it with robust errors
//!
//! ```
//! use regress_stats::prelude::*;
//!
//! let women = datasets::women();
//! let fit = Ols::new().fit("weight ~ height + I(height^3)", &women)?;
//! for finding in fit.checks(&women)? {
//!     println!("{}", finding.message);
//! }
//! let robust = fit.with_covariance(Covariance::Hc3, &women)?;
//! assert!(robust.test("height = 0, I(height^3) = 0")?.test().p_value() < 1e-6);
//! # Ok::<(), regress_stats::Error>(())
//! ```
//!
//! # Save, load and predict
//!
//! ```
//! use regress_stats::prelude::*;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("weight.json");
//! Ols::new().fit("weight ~ poly(height, 2)", &datasets::women())?.save(&path)?;
//!
//! let fit = AnyFit::load(&path)?;
//! let new = Table::new().with("height", [64.5, 80.0])?;
//! let predictions = fit.predict_interval(&new, IntervalKind::Prediction, 0.9)?;
//! assert!(!predictions[0].is_extrapolation() && predictions[1].is_extrapolation());
//! # Ok::<(), regress_stats::Error>(())
//! ```

pub mod datasets;
mod error;

pub use error::Error;
pub use prelude::*;
pub use regress_data as data;
pub use regress_diagnostics as diagnostics;
pub use regress_formula as formula;
pub use regress_inference as inference;
pub use regress_io as io;
pub use regress_models as models;

/// What most programs need: `use regress_stats::prelude::*`.
pub mod prelude {
    pub use regress_data::{Columns, Matrix, RowMajor, Source, Table};
    pub use regress_diagnostics::{Comparison, Diagnostics, Inverting, Resampling};
    pub use regress_formula::{DesignMatrix, Formula};
    pub use regress_inference::{Distribution, Level};
    pub use regress_io::{Csv, DateOrder, Decimal, Description, Format, ReadOptions, Saved};
    pub use regress_models::{
        AnovaType, AnyFit, Categorical, Correlations, Covariance, Density, Family, Fit,
        Generalized, Glm, Instrumented, IntervalKind, JointLinear, JointProbit, Latent, Linear,
        Link, MaximumLikelihood, MedianSlope, Model, Multinomial, MultivariateOls,
        MultivariateProbit, Nls, Nonlinear, Ols, Ordered, Penalized, Piecewise, Polychoric, Psi,
        Quantile, Quantiles, ResidualKind, Resistant, Robust, Segmented, Shrunk, Support, TheilSen,
        TwoStage, Warning,
    };

    pub use crate::datasets;
}

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/inference.md")]
#[doc = include_str!("../../../docs/files.md")]
#[doc = include_str!("../../../docs/nonlinear.md")]
#[doc = include_str!("../../../docs/segmented.md")]
#[doc = include_str!("../../../docs/robust.md")]
#[doc = include_str!("../../../docs/penalized.md")]
struct Manual;
