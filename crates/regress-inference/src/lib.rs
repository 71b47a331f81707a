//! Distributions, tests, intervals, analysis of variance and result tables.
//!
//! Everything here works on plain values and knows no model. A quantity that is undefined, such as
//! a t statistic of 0/0, is NaN.
//!
//! ```
//! use regress_inference::Distribution;
//!
//! let t = Distribution::StudentT { df: 2e7 };
//! assert!((t.upper_quantile(0.025) - 1.959964103).abs() < 1e-9);
//! assert!(t.upper_tail(37.0) > 0.0);
//! ```

mod anova;
mod correlation;
mod distribution;
mod error;
mod estimates;
mod interval;
mod likelihood;
mod manova;
mod normality;
pub mod report;
mod test;

pub use anova::{Anova, Variation};
pub use correlation::Correlation;
pub use distribution::{
    Bound, Distribution, MultivariateNormal, OrthantDerivatives, Outcome, log_normal_tail,
    log_normal_tail_inline, negative_probability, stirling_error,
};
pub use error::Error;
pub use estimates::{Coefficient, Estimates};
pub use interval::{Interval, Level};
pub use likelihood::Likelihood;
pub use manova::Manova;
pub use normality::{Shape, ShapiroWilk};
pub use test::Test;
