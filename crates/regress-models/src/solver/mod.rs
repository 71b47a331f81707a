//! The one likelihood solver.
//!
//! It maximizes a sum over rows of any function of a linear predictor and of a few more parameters.
//! A model supplies that function's derivatives for a block of rows. A [`Problem`] holds the data, a
//! [`Sweep`] turns one pass into a value, a gradient and a curvature, and a [`Search`] takes
//! Newton's steps.

mod curvatures;
mod newton;
mod problem;
mod profile;
mod rows;
mod sweep;
mod totals;

pub(crate) use newton::{Curvature, Evaluation, Quality, ROUNDING, Request, Search, Stop};
pub(crate) use problem::{Objective, Problem};
pub(crate) use profile::profile_interval;
pub(crate) use rows::{Responses, Rows, linear_predictors};
pub(crate) use sweep::{Scale, Sweep};
pub(crate) use totals::Derivatives;
